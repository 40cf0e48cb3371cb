"""A tensor that is too large for numbers, as a small heat map."""

import numpy as np

from ...ops.arrays import Array
from .colours import heat
from .dot import cell, table

WHOLE, SAMPLED = 16, 12  # cells along a side: all of a short one, and this many of a longer one
SIDE = 48  # points


def heat_map(x: Array) -> str:
    """Its first matrix, such as the first sample's, coloured against its own largest element."""
    x = np.atleast_2d(x)
    x = x.reshape(len(x), -1) if x.shape[-2:] == (1, 1) else x[(0,) * (x.ndim - 2)]
    x = x[np.ix_(*map(_picked, x.shape))].astype(float)
    top = np.abs(x[np.isfinite(x)]).max(initial=0) or 1.0
    height, width = (min(SIDE // n, 12) for n in x.shape)
    size = {"width": width, "height": height, "fixedsize": "true"}
    cells = ([cell("", "", bgcolor=heat(item / top), **size) for item in row] for row in x.tolist())
    return table(*cells, cellpadding=0, border=1, cellborder=0, color="#aab1ba")


def _picked(n: int) -> Array:
    return np.arange(n) if n <= WHOLE else np.linspace(0, n - 1, SAMPLED).round().astype(int)
