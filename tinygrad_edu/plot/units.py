"""What each hidden unit responds to."""

import math
from collections.abc import Iterator
from copy import deepcopy
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from ..datasets import Dataset
from ..errors import ShapeError
from ..models import Model
from ..nn import Maxout, Module, Sequential
from ..nn.activations import Activation
from ..nn.data import outputs
from ..ops.arrays import Array
from ..ops.numeric import Data
from ..transforms.jacobians import jacobian
from . import plane, style


def hidden_units(
    model: Module,
    x: Dataset | Data,
    y: Data | None = None,
    *,
    layer: int = 0,
    max_units: int = 16,
    ax: Axes | None = None,
) -> Axes:
    """The first `max_units` units of a hidden layer of a model or a Sequential.

    With one feature, each unit's output is a curve, and with two it is a map of the plane, with
    a line where its z is 0, as at a ReLU's kink. With more, the picture is of its weights: as an
    image if the features make a square one.

    >>> from tinygrad_edu import datasets, models
    >>> hidden_units(models.LogicGate("xor"), datasets.gate("xor")).get_xlabel()
    'x₁ (-0.4 to 1.4)'
    """
    if max_units < 1:
        raise ValueError(f"max_units must be at least 1, not {max_units}")
    data, front = plane.samples(x, y, model), _up_to(model, layer)
    if data.x.shape[1] == 1:
        return _curves(ax, front, data, max_units)
    if data.x.shape[1] == 2:
        return _maps(ax, front, data, max_units)
    return _weights(ax, front, data, max_units)


def _in_order(network: Any) -> Iterator[Any]:
    if isinstance(network, Model):
        network = network.network
    if isinstance(network, Sequential):
        for part in network:
            yield from _in_order(part)
    else:
        yield network


def _up_to(model: Module, layer: int) -> Sequential:
    """The part of the network whose output is hidden layer number `layer`."""
    parts = list(_in_order(model))
    weighted = [i for i, part in enumerate(parts) if isinstance(part, Module) and part.parameters()]
    ends = [
        i + 1
        for i in range(min(weighted, default=0), max(weighted, default=0))
        if isinstance(parts[i], Activation | Maxout) or not isinstance(parts[i], Module)
    ]
    if not -len(ends) <= layer < len(ends):
        raise ValueError(
            f"there is no hidden layer {layer}: this {type(model).__name__} shows {len(ends)}, "
            "counted from 0. Give a model or a Sequential with an activation between two layers"
        )
    if isinstance(model, Model) and model.x_mean is not None:
        return Sequential(model.standardized, *parts[: ends[layer]])
    return Sequential(*parts[: ends[layer]])


def _curves(ax: Axes | None, front: Sequential, data: Dataset, count: int) -> Axes:
    (x,) = plane.ticks(data.x, 400)
    curves = outputs(front, x[:, None]).T
    ax, entries = style.axes(ax, data.feature_names[0], "the unit's output"), []
    for i, output in enumerate(curves[:count]):
        entries += ax.plot(x, output, label=f"unit {i}", **style.line(i))
    style.legend(ax, entries, "beside")
    return ax


def _maps(ax: Axes | None, front: Sequential, data: Dataset, count: int) -> Axes:
    ticks = plane.ticks(data.x, 120)
    maps = outputs(front, plane.grid(*ticks)).T[:count].reshape(-1, 120, 120)
    across, up = (
        f"{name} ({values[0]:.3g} to {values[-1]:.3g})"
        for name, values in zip(data.feature_names, ticks, strict=True)
    )
    ax = style.axes(ax, across, up, grid=False, figsize=_size(len(maps)))
    look = {"cmap": style.GREYS, "vmin": maps.min(), "vmax": maps.max()}
    corners = _tiles(ax, maps, "the unit's output", look)

    tile = np.linspace(0, 1, maps.shape[1])
    for (left, bottom), sums in zip(corners, _turning(front, plane.grid(*ticks)), strict=False):
        for z in sums:
            plane.level(ax, left + tile, bottom + tile, z.reshape(maps.shape[1:]), 0)

    low, high = np.array(ticks)[:, [0, -1]].T
    places = (corners[:, None] + (data.x - low) / (high - low)).reshape(-1, 2)
    classes, names = _classes(data)
    size = 50 if len(data.x) <= 10 else 3
    style.legend(ax, plane.scatter(ax, places, np.tile(classes, len(maps)), names, size), "above")
    return ax


def _turning(front: Sequential, x: Array) -> Array:
    """For each unit, what is 0 where it bends or turns: its z, or each Maxout piece's lead."""
    last = front[-1]
    if not isinstance(last, Maxout):
        return outputs(front[:-1], x).T[:, None]
    z = outputs(Sequential(*front[:-1], last.linear), x).T.reshape(-1, last.pieces, len(x))
    return np.array([[plane.lead(unit, k) for k in range(1, last.pieces)] for unit in z])


def _classes(data: Dataset) -> tuple[Array, list[str]]:
    """A group for each of a few labels; or one for all the samples, if y is not like that."""
    labels, classes = np.unique(data.y, return_inverse=True)
    if data.y.ndim != 1 or not 2 <= len(labels) <= 10:
        return np.zeros(len(data.y), int), ["samples"]
    names = dict(enumerate(data.target_names))
    return classes, [names.get(label, f"y = {label}") for label in labels.tolist()]


def _weights(ax: Axes | None, front: Sequential, data: Dataset, count: int) -> Axes:
    """∂z/∂x at the mean sample, for each unit's z. In the first layer that is its weights."""
    centre = data.x.mean(axis=0)
    summing = deepcopy(front if isinstance(front[-1], Maxout) else front[:-1]).eval()
    slopes = jacobian(lambda x: summing(x[None])[0, :count])(centre)
    if slopes.ndim != 2:
        raise ShapeError("the hidden layer must be a row of units, as Linear gives")
    label = "weight" if len(summing) == 1 else "slope of the unit's z at the mean sample"
    side = math.isqrt(len(centre))
    if side > 3 and side * side == len(centre):
        ax = style.axes(ax, "pixel column", "pixel row", grid=False, figsize=_size(len(slopes)))
        _tiles(ax, slopes.reshape(-1, side, side)[:, ::-1], label, _signed(slopes))
        return ax

    ax = style.axes(ax, "unit", "feature", grid=False)
    style.colorbar(ax, ax.imshow(slopes.T, aspect="auto", **_signed(slopes)), label)
    ax.set_xticks(range(len(slopes)))
    if len(centre) <= 25:
        ax.set_yticks(range(len(centre)), map(style.literal, data.feature_names))
    return ax


def _columns(count: int) -> int:
    return 2 if count == 4 else min(count, max(4, math.ceil(math.sqrt(count))))


def _size(count: int) -> tuple[float, float]:
    rows = math.ceil(count / _columns(count))
    return 6.4, 1.0 + 5.4 * min(
        rows / _columns(count), 0.5 if rows == 1 else 0.7 if count == 4 else 1
    )


def _tiles(ax: Axes, pictures: Array, label: str, look: dict[str, Any]) -> Array:
    """Draw a titled unit square for each picture, and return their lower left corners."""
    rows, columns = np.divmod(np.arange(len(pictures)), _columns(len(pictures)))
    corners = np.column_stack([1.06 * columns, -1.2 * rows])
    for i, (picture, (left, bottom)) in enumerate(zip(pictures, corners, strict=True)):
        extent = (left, left + 1, bottom, bottom + 1)
        image = ax.imshow(picture, extent=extent, origin="lower", interpolation="nearest", **look)
        ax.add_patch(Rectangle((left, bottom), 1, 1, fill=False, edgecolor=style.FAINT))
        ax.text(left + 0.5, bottom + 1.02, f"unit {i}", ha="center", va="bottom", fontsize=9)
    right, bottom = corners[:, 0].max() + 1.02, corners[-1, 1] - 0.02
    ax.set(xlim=(-0.02, right), ylim=(bottom, 1.18), xticks=[], yticks=[])
    ax.spines[:].set_visible(False)
    style.colorbar(ax, image, label)
    return corners


def _signed(values: Array) -> dict[str, Any]:
    """White for zero, red above it and blue below."""
    largest = float(np.abs(values).max()) or 1.0
    return {"cmap": style.SIGNED, "vmin": -largest, "vmax": largest}
