"""Indexing and its adjoint, scatter-add. Each is the other's derivative.

An index such as [rows, 1:, columns] is split in two. Its arrays are operands, so they are copied
and traced like any other; the rest is the `pattern`, (ARRAY, slice(1, None), ARRAY).
"""

import math
from typing import Any

import numpy as np

from .arrays import Array, Shape, shape_of
from .op import ArrayOp, Op

ARRAY = "array"
Pattern = tuple[Any, ...]


def fill(pattern: Pattern, arrays: tuple[Any, ...]) -> Pattern:
    """Put the arrays back into their places, giving an index that NumPy understands."""
    if not arrays:
        return pattern
    remaining = iter(arrays)
    return tuple([next(remaining) if part == ARRAY else part for part in pattern])


def add_at(total: Array, values: Any, *arrays: Any, pattern: Pattern) -> Array:
    """total[index] += values, in place. An element that is indexed twice is added to twice."""
    if not arrays:
        total[pattern] += values
    elif pattern == (ARRAY,) and total.ndim > 1 and arrays[0].dtype != bool:
        # Whole rows, as in an embedding. NumPy's add.at is many times quicker on a flat array.
        width = math.prod(total.shape[1:])
        places = arrays[0].astype(np.intp).reshape(-1, 1) * width + np.arange(width)
        np.add.at(total.reshape(-1), places.reshape(-1), values.reshape(-1))
    else:
        np.add.at(total, fill(pattern, arrays), values)
    return total


def _scatter_add(values: Any, *arrays: Any, pattern: Pattern, shape: Shape) -> Array:
    return add_at(np.zeros(shape, values.dtype), values, *arrays, pattern=pattern)


index: Op = ArrayOp(
    "index",
    lambda x, *arrays, pattern: x[fill(pattern, arrays)],
    lambda g, out, x, *arrays, pattern: scatter_add(g, *arrays, pattern=pattern, shape=shape_of(x)),
    integers=True,
)

scatter_add: Op = ArrayOp(
    "scatter_add",
    _scatter_add,
    lambda g, out, values, *arrays, pattern, shape: index(g, *arrays, pattern=pattern),
    integers=True,
)
