"""One update of the perceptron algorithm, w ← w + lr · y x, drawn over the decision regions."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ..inspection.numbers import number
from ..models import LinearClassifier, PerceptronRun
from ..nn.data import outputs
from ..ops.arrays import Array
from . import style

LONGEST_ARROW = 0.3  # of the picture's side, for the largest w of the run


def show_update(ax: Axes, model: LinearClassifier, run: PerceptronRun, i: int) -> str:
    """Draw w after i updates, and ring what the next one corrects. Return words for the title."""
    corners = np.array([ax.get_xlim(), ax.get_ylim()]).T
    ax.set_aspect(np.divide(*_units(corners)))
    w, b = run.weights[i], run.biases[i]
    if len(model.network) == 1:  # with a basis, w is not an arrow in this plane
        longest = np.linalg.norm(run.weights, axis=-1).max() or 1.0
        for k, z in enumerate(outputs(model, corners.mean(axis=0) + np.eye(3, 2)).T):
            length = LONGEST_ARROW * np.linalg.norm(w[k]) / longest
            color = style.INK if len(w) == 1 else style.color(k)
            _arrow(ax, corners, z[2], z[:2] - z[2], length, color)
    ring: dict[str, Any] = {
        "s": 330,
        "facecolors": "none",
        "edgecolors": style.INK,
        "linewidths": 2,
        "zorder": 4,
    }
    corrected = run.x[run.corrected[i] if i < run.updates else []]
    rings = ax.scatter(*corrected.T, label="corrected next", **ring)
    legend = ax.get_legend()
    style.legend(ax, [*filter(None, legend.legend_handles if legend else ()), rings], "beside")
    if w.size > 3:
        return ""
    return f":  w = ({', '.join(number(x, 3) for x in w[0])}),  b = {number(b[0], 3)}"


def _units(corners: Array) -> Array:
    """What is equally long on the two axes: 1 and 1, unless that makes the picture a sliver."""
    sides: Array = corners[1] - corners[0]
    return np.ones(2) if sides.max() < 3 * sides.min() else sides


def _arrow(ax: Axes, corners: Array, z: float, slope: Array, length: float, color: str) -> None:
    """From the boundary's point nearest to the centre, where z is given, at right angles to it."""
    if not length:
        return
    centre, sides = corners.mean(axis=0), corners[1] - corners[0]
    room = (0.5 - LONGEST_ARROW / 2) * sides
    normal = slope * _units(corners) ** 2
    step = length * normal / np.linalg.norm(normal / sides)
    tail = centre + np.clip(-z * normal / (slope @ normal), -room - step / 2, room - step / 2)
    look = {"arrowstyle": "-|>", "color": color, "lw": 2, "shrinkA": 0, "shrinkB": 0}
    ax.annotate("", tail + step, tail, arrowprops=look, zorder=5)
    across, up = tail + step * (1 + 0.03 / length)
    ax.text(across, up, "w", color=color, weight="bold", ha="center", va="center")
