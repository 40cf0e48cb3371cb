"""Samples as the figures take them, and the part of the plane that they lie in."""

from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ..datasets import Dataset
from ..datasets.columns import in_order, names_of
from ..errors import ShapeError
from ..inspection.numbers import feature_name
from ..models import Model
from ..nn.data import Table
from ..ops.arrays import Array
from ..ops.numeric import Data
from . import style


def samples(x: Any, y: Data | None = None, model: object = None) -> Dataset:
    """A Dataset, arrays or frames, checked, with a name for each feature, in the model's order."""
    known = model.recall("features") if isinstance(model, Model) else None
    x = in_order(x, known)
    data = x if isinstance(x, Dataset) else None
    if data is not None:
        x, y = data.x, data.y if y is None else y
    names = data.feature_names if data else tuple(names_of(x) or known or ())
    x = Table(x)[:]
    if x.ndim != 2:
        raise ShapeError(f"x needs shape (samples, features), not {x.shape}")
    y = np.zeros(len(x), int) if y is None else np.asarray(y)
    names = names or tuple(map(feature_name, range(x.shape[1])))
    found = Dataset(x, y[:, 0] if y.shape[1:] == (1,) else y, names)
    return replace(found, target_names=data.target_names) if data else found


def ticks(x: Array, resolution: int) -> list[Array]:
    """For each feature, evenly spaced values that cover the samples with some room to spare."""
    if resolution < 2:
        raise ValueError(f"resolution is the number of points along an axis, not {resolution}")
    low, high = x.min(axis=0).astype(float), x.max(axis=0).astype(float)
    room = np.where(high > low, high - low, 1) * (0.1 if len(x) > 10 else 0.4)
    return list(np.linspace(low - room, high + room, resolution).T)


def grid(*values: Array) -> Array:
    """Every combination of the values, as rows. The first feature changes fastest."""
    return np.column_stack([part.ravel() for part in np.meshgrid(*values)])


def scatter(ax: Axes, x: Array, classes: Array, names: list[str], size: float) -> list[Any]:
    """Draw each class's samples, and return their legend entries."""
    entries = []
    for k, name in enumerate(map(style.literal, names)):
        across, up = x[classes == k].T
        entries.append(ax.scatter(across, up, label=name, zorder=3, **style.points(k, size)))
    return entries


def lead(scores: Array, k: int) -> Array:
    """How far score k is above all the others. A tie goes to the earlier one."""
    gap = scores[k] - np.delete(scores, k, axis=0).max(axis=0)
    return np.where(gap == 0, np.where(scores.argmax(axis=0) == k, 1e-12, -1e-12), gap)


def level(
    ax: Axes,
    across: Array,
    up: Array,
    z: Array,
    height: float,
    color: str = style.INK,
    dashes: str = "-",
) -> None:
    """The line where z has that height, if there is one."""
    if z.min() < height < z.max():
        ax.contour(across, up, z, [height], colors=color, linestyles=dashes, linewidths=1)
