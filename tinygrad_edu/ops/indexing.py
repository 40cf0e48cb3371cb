"""Indexing; its adjoint, scatter-add; and `put`, which is an assignment as an op.

An index such as [rows, 1:, columns] is split in two. Its arrays are operands, so they are copied
and traced like any other; the rest is the `pattern`, (ARRAY, slice(1, None), ARRAY).
"""

import math
from typing import Any

import numpy as np

from .arrays import LONG_SUM, Array, Shape, shape_of
from .numeric import Shaped
from .op import ArrayOp, Op
from .piecewise import gate
from .shapes import copied

ARRAY = "array"
Pattern = tuple[Any, ...]


def fill(pattern: Pattern, arrays: tuple[Any, ...]) -> Pattern:
    """Put the arrays back into their places, giving an index that NumPy understands."""
    if not arrays:
        return pattern
    remaining = iter(arrays)
    return tuple([next(remaining) if part == ARRAY else part for part in pattern])


def add_at(total: Array, values: Array, *arrays: Array, pattern: Pattern) -> Array:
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


def _scatter_add(values: Array, *arrays: Array, pattern: Pattern, shape: Shape) -> Array:
    is_long = values.dtype == np.float32 and any(places.size > LONG_SUM for places in arrays)
    wide = values.astype(np.float64) if is_long else values
    total = add_at(np.zeros(shape, wide.dtype), wide, *arrays, pattern=pattern)
    return total.astype(values.dtype, copy=False)


def _index(x: Array, *arrays: Array, pattern: Pattern) -> Array:
    picked = x[fill(pattern, arrays)]
    if arrays:
        return np.asarray(picked, order="C")  # as PyTorch lays it out
    # NumPy copies a single element, unless the index ends in "...". Then that is a view as well.
    return picked if type(picked) is np.ndarray else x[(*pattern, ...)]


index: Op = ArrayOp(
    "index",
    _index,
    lambda g, out, x, *arrays, pattern: scatter_add(g, *arrays, pattern=pattern, shape=shape_of(x)),
    integers=True,
    kind="pick",
)

scatter_add: Op = ArrayOp(
    "scatter_add",
    _scatter_add,
    lambda g, out, values, *arrays, pattern, shape: index(g, *arrays, pattern=pattern),
    integers=True,
    kind="linear",
)


def _put(x: Array, values: Array | float, *arrays: Array, pattern: Pattern) -> Array:
    out: Array = copied(x)
    out[fill(pattern, arrays)] = values
    return out


def _written_rule(
    g: Shaped, out: Shaped, x: Shaped, values: Shaped, *arrays: Shaped, pattern: Pattern
) -> Shaped:
    share = index(g, *arrays, pattern=pattern)
    if all(places.dtype == bool for places in arrays):
        return share
    # Of several values for one place only the last stays, so the others have no gradient.
    turns = np.arange(math.prod(share.shape)).reshape(share.shape)
    last = put(np.zeros(x.shape, turns.dtype), turns, *arrays, pattern=pattern)
    return gate(share, index(last, *arrays, pattern=pattern) == turns)


# x, after x[index] = values. What was overwritten no longer matters, so its gradient is 0.
put: Op = ArrayOp(
    "put",
    _put,
    lambda g, out, x, values, *arrays, pattern: put(g, 0.0, *arrays, pattern=pattern),
    _written_rule,
    integers=True,
    kind="selection",
)
