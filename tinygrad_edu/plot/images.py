"""Images beside what a model makes of them."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ..datasets import Dataset
from ..errors import ShapeError
from ..nn.data import Table, outputs
from ..nn.module import Module
from ..ops.arrays import Array
from . import style


def reconstructions(
    model: Module | Mapping[str, Module],
    x: Any,
    count: int = 8,
    *,
    shape: tuple[int, int] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The first `count` images, above their reconstructions, all on one grey scale.

    `model` is an autoencoder, or a dict of them by name. `shape` is an image's (height, width),
    and is needed only if the images are flat and not square.

    >>> from tinygrad_edu import datasets, models
    >>> ax = reconstructions(models.Autoencoder(64, 4), datasets.digits())
    >>> [label.get_text() for label in ax.get_yticklabels()]
    ['original', 'reconstructed']
    """
    if count < 1:
        raise ValueError(f"count is the number of images to show, not {count}")
    x = Table((x.x if isinstance(x, Dataset) else x)[:count])[:]
    shape = shape or (x.shape[-2:] if x.ndim > 2 else (math.isqrt(x[0].size),) * 2)
    if math.prod(shape) != x[0].size:
        raise ShapeError(
            f"a sample of shape {x.shape[1:]} is not one image of {shape}. Give its height and "
            "width as shape="
        )
    rows = [("original", x)]
    for name, network in style.named(model).items():
        output = outputs(network, x)
        if output.size != x.size:
            raise ShapeError(f"an output of shape {output.shape} cannot reconstruct {x.shape}")
        rows.append((name or "reconstructed", output))

    size = (1.6 + 0.6 * min(len(x), 16), 0.7 + 0.6 * len(rows))
    ax = style.axes(ax, "sample", "", grid=False, figsize=size)
    tiles = np.array([images.reshape(-1, *shape) for _, images in rows], float)
    _show(ax, tiles, cmap="gray_r", vmin=x.min(), vmax=x.max())
    ax.set_xticks(range(len(x)))
    ax.set_yticks(range(len(rows)), [name for name, _ in rows])
    return ax


def _show(ax: Axes, tiles: Array, **look: Any) -> None:
    """Draw tiles[row, column] centred on (column, row), with a thin frame between them."""
    rows, columns, height, width = tiles.shape
    framed = np.pad(tiles, [(0, 0), (0, 0), (1, 1), (1, 1)], constant_values=np.nan)
    sheet = framed.swapaxes(1, 2).reshape(rows * (height + 2), -1)
    extent = (-0.5, columns - 0.5, rows - 0.5, -0.5)
    ax.imshow(sheet, extent=extent, aspect=height / width, interpolation="nearest", **look)
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
