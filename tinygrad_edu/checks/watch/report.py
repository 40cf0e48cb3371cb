"""What `watch` gives: the findings, and pictures of the run."""

from base64 import b64encode
from io import BytesIO
from typing import TYPE_CHECKING, Any

import numpy as np

from ...inspection.network import ACTIVATIONS, Network
from ...ops.arrays import Array
from ...ops.quiet import quietly
from ..diagnose.findings import Diagnosis
from ..wording import layer_name
from .record import Record
from .verdict import Run

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LINES = 8  # the most layers that a panel shows
_LIMIT = 1e100  # beyond this an axis overflows


class Report(Diagnosis):
    """A list of findings. In a notebook it is shown with its `figure()`."""

    def __init__(self, record: Record) -> None:
        self.record = record

    @property
    @quietly
    def all_clear(self) -> str:  # type: ignore[override]
        if self.record.is_open:
            return "Still watching. The findings come when the `with` block ends."
        if not self.record.steps:
            return "Saw no backward() into this model. A compiled step is hidden from watch."
        run = Run(self.record)
        steps = f"{self.record.steps:,} step" + "s" * (self.record.steps > 1)
        return (
            f"No problems found in {steps}. Looked for: a missing or misplaced "
            "zero_grad, backward or step; a learning rate far too low or too high; the wrong sign; "
            "the wrong mode; and the faults that tg.diagnose finds in a graph."
        ) + (
            "\nBut the loss is no better than a constant guess's. Train for longer or at a "
            "higher rate, and check that each input is paired with its own target."
        ) * (run.late > 0.9 * run.chance)

    @quietly
    def figure(self) -> "Figure":
        """The loss; and by layer, the activations, the gradients and the updates."""
        from matplotlib.figure import Figure

        record, figure = self.record, Figure((9.6, 6.2), layout="constrained")
        loss, activations, gradients, updates = figure.subplots(2, 2).flat
        curve = record.curve
        steps = (np.arange(len(curve.points)) + 0.5) * curve.stride + 0.5
        points = np.clip(curve.points, -_LIMIT, _LIMIT)
        loss.plot(steps, points, linewidth=1)
        is_wide = len(points) and 0 < 30 * points.min() < points.max()
        loss.set(title="Loss", xlabel="step", yscale="log" if is_wide else "linear")

        layers = _activations(record) if record.steps else {}
        for row, name in enumerate(names := _some(list(layers))):
            low, lower, median, upper, high = np.percentile(layers[name], [1, 25, 50, 75, 99])
            activations.plot([low, high], [row, row], "C0", linewidth=1)
            activations.plot([lower, upper], [row, row], "C0", linewidth=8, solid_capstyle="butt")
            activations.plot(median, row, "k|", markersize=14)
        activations.set_yticks(range(len(names)), map(_plain, names))
        activations.set(title="Activations at the last step", ylim=(max(len(names), 1) - 0.5, -0.5))
        activations.set_xlabel("median, middle half, and 1% to 99%")

        when = [look.step for look in record.looks]
        for i in _some(list(range(len(record.layers)))) if when else []:
            g, change, w = np.array(
                [(x.gradient[i], x.update[i], x.weight[i]) for x in record.looks]
            ).T
            for axes, y in (gradients, g / record.counts[i] ** 0.5), (updates, change / w):
                y = np.where((y > 1 / _LIMIT) & (y < _LIMIT), y, np.nan)
                axes.plot(when, y, ".-", linewidth=1, label=" " + _plain(record.layers[i]))
        updates.axhspan(1e-3, 1e-2, color="0.9", zorder=0)
        for axes, title in (gradients, "Gradient size (RMS)"), (updates, "Update ÷ weight"):
            axes.set(title=title, xlabel="step")
            if any(np.isfinite(line.get_ydata()).any() for line in axes.lines):
                axes.set(xscale="log", yscale="log")
            else:
                axes.text(0.5, 0.5, "no update was seen", ha="center", transform=axes.transAxes)
        if when:
            updates.legend(title="layer", loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
        return figure

    def _repr_html_(self) -> str:
        if not self.record.steps:
            return super()._repr_html_()
        self.figure().savefig(png := BytesIO(), format="png", dpi=90)
        return (
            f'{super()._repr_html_()}<img style="max-width: 100%" alt="The loss, and by layer the '
            f'activations, gradients and updates" src="data:image/png;base64,'
            f'{b64encode(png.getvalue()).decode()}">'
        )


def _activations(record: Record) -> dict[str, Array]:
    """The finite outputs of each activation function; or if there is none, of each layer."""
    network, found = Network(record.last), dict[Any, list[Any]]()
    nodes = [node for node in network.order if node.op in ACTIVATIONS]
    for node in nodes or [use.node for use in network.uses]:
        scope = network.layer_of(node)
        name = layer_name(scope) if scope is not None and scope.name else None
        name = name or f"{node.op.name} at depth {network.depth[node]}"  # type: ignore[union-attr]
        found.setdefault(name, []).append(np.ravel(network.value(node)))
    joined = {name: np.concatenate(parts, dtype=float) for name, parts in found.items()}
    return {name: x[finite] for name, x in joined.items() if (finite := abs(x) < _LIMIT).any()}


def _some(layers: list[Any]) -> list[Any]:
    """Evenly spaced, with the first and the last."""
    places = np.linspace(0, len(layers) - 1, min(len(layers), LINES))
    return [layers[round(place)] for place in places]


def _plain(name: str) -> str:
    """Short, and not to be read as mathematics."""
    return (name if len(name) <= 28 else "…" + name[-27:]).replace("$", r"\$")
