"""A loss as a landscape over two weights, and the ways that optimizers take down it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from ..engine.grad_mode import enable_grad, no_grad
from ..engine.value import Value
from ..errors import ShapeError
from ..ops.arrays import Array, as_array
from ..optim import Optimizer
from . import plane, style

Loss = Callable[[Any, Any], Any]
MakeOptimizer = Callable[[list[Value]], Optimizer]
Range = tuple[float, float]


def loss_surface(
    loss: Loss,
    optimizers: Mapping[str, MakeOptimizer] | None = None,
    start: Sequence[float] = (1.0, 1.0),
    steps: int = 50,
    *,
    xlim: Range | None = None,
    ylim: Range | None = None,
    names: tuple[str, str] = ("w₁", "w₂"),
    resolution: int = 60,
    ax: Axes | None = None,
) -> Axes:
    """Contours of `loss(w1, w2)`, a function of Values, and each optimizer's path from `start`.

    Each of the `optimizers` is a function from the parameters to an optimizer. Without limits,
    the picture covers the paths, but does not follow one that diverges: that ends in an arrow.

    >>> from tinygrad_edu.optim import SGD
    >>> ax = loss_surface(lambda a, b: a * a + b * b, {"SGD": lambda p: SGD(p, 0.25)}, steps=2)
    >>> ax.get_lines()[0].get_xdata()
    array([1.  , 0.5 , 0.25])
    """
    origin = as_array(start).astype(float)
    if origin.shape != (2,) or not np.isfinite(origin).all():
        raise ShapeError(f"start must be two finite weights, not {start!r}")
    if steps < 0:
        raise ValueError(f"steps must be 0 or more, not {steps}")
    makers = style.named(optimizers) if optimizers else {}
    paths = {name or "path": _descend(loss, make, origin, steps) for name, make in makers.items()}
    across, up = (
        np.linspace(*limits, resolution) if limits else fitted
        for limits, fitted in zip(
            (xlim, ylim), _frame(loss, origin, paths, resolution), strict=True
        )
    )
    surface = np.ma.masked_invalid(_heights(loss, plane.grid(across, up)).reshape(len(up), -1))

    ax = style.axes(ax, *names, grid=False)
    _contours(ax, across, up, surface)
    corners = np.array([across[[0, -1]], up[[0, -1]]]).T
    entries = [_path(ax, i, name, path, corners) for i, (name, path) in enumerate(paths.items())]
    if paths:
        entries += ax.plot(*origin, "*", color=style.INK, markersize=11, label="start")
        style.legend(ax, entries)
    ax.set(xlim=across[[0, -1]], ylim=up[[0, -1]])
    return ax


@no_grad()
def _heights(loss: Loss, points: Array) -> Array:
    return np.array([loss(Value(a), Value(b)).item() for a, b in points.tolist()])


def _lowest(heights: Array) -> int:
    return int(np.argmin(np.nan_to_num(heights, nan=np.inf)))


def _path(ax: Axes, i: int, name: str, path: Array, corners: Array) -> Line2D:
    """Draw a path until it leaves for good. Later jumps would only stripe the picture."""
    (low, high), points = corners, path[:, :2]
    inside = ((low <= points) & (points <= high)).all(axis=1)
    exits = np.flatnonzero(inside[:-1] & ~inside[1:])
    has_diverged = not path[-1, 2] <= path[0, 2]
    if len(exits) and (has_diverged or not inside[-1]):
        last = min(exits[exits >= _lowest(path[:, 2])], default=exits[-1])
        name += " (diverges)" if has_diverged else " (goes on)"
        points = points[: last + 1]
        step = np.nan_to_num(path[last + 1, :2] - points[-1])
        if (moved := step != 0).any():
            share = ((np.where(step > 0, high, low) - points[-1])[moved] / step[moved]).min()
            points = np.vstack([points, points[-1] + share * step])
            arrow = {"arrowstyle": "-|>", "color": style.color(i), "mutation_scale": 24, "lw": 0}
            tail = points[-1] - step / np.abs(step / (high - low)).max() / 20
            ax.annotate("", points[-1], tail, arrowprops=arrow, annotation_clip=False)
    look = style.line(i, linewidth=1.2, marker=style.marker(i), markersize=3)
    return ax.plot(*points.T, label=name, **look)[0]


@enable_grad()
def _descend(loss: Loss, make: MakeOptimizer, start: Array, steps: int) -> Array:
    """(w₁, w₂, loss) at the start and after each step, unless the numbers run away."""
    if not callable(make):
        raise TypeError("give each optimizer as a function, such as lambda p: optim.SGD(p, lr=0.1)")
    weights = [Value(w) for w in start]
    optimizer, path = make(weights), []
    for _ in range(steps + 1):
        height = loss(*weights)
        path.append([weights[0].data, weights[1].data, height.item()])
        if not np.all(np.abs(path[-1]) < 1e100):
            break
        optimizer.zero_grad()
        height.backward()
        optimizer.step()
    return np.array(path)


def _frame(loss: Loss, start: Array, paths: dict[str, Array], resolution: int) -> list[Array]:
    """Ticks around the start, around each path's lowest point, and over the way between them."""
    seen = [start[None]]
    for path in paths.values():
        if lowest := _lowest(path[:, 2]):
            beyond = path[lowest, :2] + (path[lowest, :2] - start) / 3
            seen += [path[: lowest + 1, :2], beyond[None]]
    for path in paths.values() if len(seen) == 1 else ():  # none fell: show what they jumped over
        if len(path) > 1 and np.isfinite(path[1, :2]).all():
            line = start + np.geomspace(1e-9, 1, 200)[:, None] * (path[1, :2] - start)
            floor = line[_lowest(_heights(loss, line))]
            if (reach := 2.5 * np.abs(floor - start).max()) > 1e-6:
                seen.append(np.array([floor - reach, floor + reach]))
    if len(seen) == 1:
        seen += [-start[None], np.array([[-1, -1], [1, 1]])]
    return plane.ticks(np.vstack(seen), resolution)


def _contours(ax: Axes, across: Array, up: Array, surface: np.ma.MaskedArray[Any, Any]) -> None:
    """Levels at quantiles of the loss show the floor of a valley as well as its walls."""
    if not surface.count():
        raise ValueError("the loss is not finite anywhere in the picture. Choose xlim and ylim")
    levels = np.unique(np.quantile(surface.compressed(), np.linspace(0, 1, 13) ** 2))
    levels = levels if len(levels) > 1 else levels[0] + np.array([-1, 1])
    shades = style.GREYS(np.linspace(0, 0.85, len(levels) - 1))
    filled = ax.contourf(across, up, surface, levels, colors=shades)
    ax.contour(across, up, surface, levels, colors="0.55", linewidths=0.4, linestyles="-")
    style.colorbar(ax, filled, "loss")
