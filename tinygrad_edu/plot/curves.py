"""Figures made of curves: of training, of functions and their slopes, and of gradients by depth."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ..checks.layer_gradients import gradients_by_layer
from ..engine.node import Node
from ..engine.tensor import Tensor
from ..functions.shaping import reshape
from ..nn import Module
from ..nn import functional as F
from ..nn.data import in_mode
from ..ops import Op
from ..ops.arrays import Array
from ..transforms.reverse import grad, value_and_grad
from . import style

Function = Callable[..., Any]

# Each as a function of the score z and the target y = +1, for which z is the margin.
MARGIN_LOSSES: dict[str, Function] = {
    "0-1": F.zero_one_loss,
    "perceptron": F.perceptron_loss,
    "hinge": F.hinge_loss,
    "square": F.mse_loss,
    "logistic, in bits": lambda z, y: F.binary_cross_entropy_with_logits(z, y) / math.log(2),
}


def training_curves(history: Any, *, log: bool = False, ax: Axes | None = None) -> Axes:
    """The training loss of each epoch, and any validation loss, with its lowest point marked.

    `history` is what `fit` returned, a list of losses from your own loop, or a dict of those by
    name. `log` makes the loss axis logarithmic.

    >>> training_curves([3.0, 2.0]).get_xlabel()
    'epoch'
    """
    runs = style.named(history)
    ax, entries = style.axes(ax, "epoch", "loss"), []
    is_validated = any(len(getattr(run, "validation_loss", ())) for run in runs.values())
    solid = {"linestyle": "-"} if is_validated else {}  # then dashes are kept for validation
    for i, (name, run) in enumerate(runs.items()):
        losses = [x.item() if isinstance(x, Node) else x for x in getattr(run, "loss", run)]
        held_out = np.array(getattr(run, "validation_loss", ()), float)
        label = f"{name}, training" if name and held_out.size else name or "training"
        look = style.line(i, marker="." if len(losses) < 30 else "", **solid)
        entries += ax.plot(range(1, len(losses) + 1), losses, label=label, **look)
        if held_out.size:
            look = style.line(i if name else 1, linestyle="--", marker="o")
            best = int(np.argmin(np.nan_to_num(held_out, nan=np.inf)))
            label = f"{name}{', ' * bool(name)}validation (lowest at {best + 1})"
            epochs = range(1, len(held_out) + 1)
            entries += ax.plot(epochs, held_out, markevery=[best], label=label, **look)
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    if log:
        ax.set_yscale("log")
    style.legend(ax, entries)
    return ax


def derivative(
    f: Function, low: float = -5.0, high: float = 5.0, *, order: int = 1, ax: Axes | None = None
) -> Axes:
    """f beside its derivatives up to `order`, which autograd finds at each point.

    `f` is a function of one number, an activation such as `nn.Tanh`, or a network with one input
    and one output, which is drawn as it predicts: with no dropout.

    >>> [curve.get_label() for curve in derivative(F.tanh, order=2).get_lines()]
    ['tanh(x)', 'tanh′(x)', 'tanh″(x)']
    """
    if not isinstance(order, int) or order < 0:
        raise ValueError(f"order is the number of derivatives to draw, not {order!r}")
    f = f() if isinstance(f, type) else f
    name = f.name if isinstance(f, Op) else getattr(f, "__name__", type(f).__name__)
    name = name if name.isidentifier() else "f"
    x, curves, g = _range(low, high), [], _of_one_number(f)
    with in_mode(f.modules() if isinstance(f, Module) else [], training=False):
        for _ in range(order + 1):
            curves.append([value_and_grad(g)(point)[0] for point in x.tolist()])
            g = grad(g)

    ax, entries = style.axes(ax, "x", "value and slope" if order else "value"), []
    for n, curve in enumerate(curves):
        label = name + "″" * (n // 2) + "′" * (n % 2) + "(x)"
        entries += ax.plot(*_broken_at_jumps(x, curve), label=label, **style.line(n))
    style.legend(ax, entries)
    return ax


def margin_losses(
    losses: Mapping[str, Function] | None = None,
    low: float = -2.0,
    high: float = 3.0,
    *,
    ax: Axes | None = None,
) -> Axes:
    """What a sample costs under each `loss(score, target)`, against its margin y z.

    >>> len(margin_losses({"hinge": F.hinge_loss, "0-1": F.zero_one_loss}).get_lines())
    2
    """
    z = _range(low, high)
    curves = {
        name or "loss": [loss(Tensor([margin]), Tensor([1.0])).item() for margin in z]
        for name, loss in style.named(MARGIN_LOSSES if losses is None else losses).items()
    }
    ax, entries = style.axes(ax, "margin y z (a mistake is at or below 0)", "loss"), []
    for i, (name, curve) in enumerate(curves.items()):
        entries += ax.plot(*_broken_at_jumps(z, curve), label=name, **style.line(i))
    if losses is None:
        ax.set_ylim(-0.1, 4)  # or the square would dwarf the others
    style.legend(ax, entries)
    return ax


def gradient_sizes(loss: Node | Mapping[str, Node], *, ax: Axes | None = None) -> Axes:
    """The size of each layer's gradient, on a logarithmic scale. No `.grad` is changed.

    `loss` is a computed loss, or a dict of them by name.

    >>> from tinygrad_edu import nn
    >>> network = nn.Sequential(nn.Linear(1, 4), nn.Sigmoid(), nn.Linear(4, 1))
    >>> len(gradient_sizes(network([[1.0]]).sum()).get_lines()[0].get_xdata())
    2
    """
    sizes = {
        name or "weights": np.array([layer.norm for layer in gradients_by_layer(each)])
        for name, each in style.named(loss).items()
    }
    if not all(map(len, sizes.values())):
        raise ValueError("the loss was not computed by any layer with weights, such as nn.Linear")
    ax, entries = style.axes(ax, "layer, counted from the input", "‖∂loss / ∂W‖"), []
    for i, (name, norms) in enumerate(sizes.items()):
        layers, fits = np.arange(1, len(norms) + 1), (norms > 0) & np.isfinite(norms)
        look = style.line(i, marker=style.marker(i), markersize=5)
        entries += ax.plot(layers, np.where(fits, norms, np.nan), label=name, **look)
        # A logarithmic axis has no place for these, so they go on its edges.
        for edge, marker, label, off in (
            (0, "v", "exactly 0", norms == 0),
            (1, "^", "not finite", ~np.isfinite(norms)),
        ):
            if off.any():
                look = {"color": style.color(i), "label": f"{name}: {label}", "clip_on": False}
                place = ax.get_xaxis_transform()
                entries += ax.plot(layers[off], [edge] * off.sum(), marker, transform=place, **look)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    if not any(np.any(np.isfinite(norms) & (norms > 0)) for norms in sizes.values()):
        ax.set_ylim(0.1, 10)  # there is nothing to scale the axis by
    ax.set(yscale="log", ymargin=0.1)
    style.legend(ax, entries)
    return ax


def _range(low: float, high: float) -> Array:
    if not -math.inf < low < high < math.inf:
        raise ValueError(f"the range must be finite, with low < high, not {low} to {high}")
    return np.linspace(low, high, 401)


def _of_one_number(f: Function) -> Function:
    """A network of Tensors takes a batch of rows, and any other function takes the Value itself."""
    if isinstance(f, Module) and any(p.shape for p in f.parameters()):
        return lambda x: f(reshape(x, 1, 1))
    return f


def _broken_at_jumps(x: Array, curve: list[Any]) -> tuple[Array, Array]:
    """The curve, with a gap wherever it jumps: a vertical line there would look like a slope."""
    y = np.array(curve, float).reshape(len(x))
    y[~np.isfinite(y)] = np.nan
    rise = np.pad(np.abs(np.diff(y)), 2)
    # Compare with two places away: a jump through a middle value, as sign's is, takes two places.
    around = np.fmax(rise[:-4], rise[4:])
    jumps = np.flatnonzero(rise[2:-2] > 20 * around + 1e-9 * np.abs(y[1:])) + 1
    return np.insert(x, jumps, np.nan), np.insert(y, jumps, np.nan)
