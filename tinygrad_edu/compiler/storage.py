"""Arrays that the machine code overwrites in place: weights, buffers and an optimizer's state.

A tensor holds such an array read-only and unsealed. So a graph takes a copy of it, `.data` moves
the tensor to a copy, and anything else that changes the tensor gives it another array.
"""

import math
from typing import Any

import numpy as np

from ..ops.arrays import Array, Shape

CACHE_LINE = 64  # bytes


class _Storage(np.ndarray[Any, Any]):
    pass


def is_storage(array: Array) -> bool:
    return type(array.base) is _Storage


def allocate(shape: Shape, dtype: np.dtype[Any]) -> Array:
    memory = _Storage(math.prod(shape) * dtype.itemsize + CACHE_LINE, np.int8)
    return np.ndarray(shape, dtype, memory, -memory.ctypes.data % CACHE_LINE)


def own(array: Array) -> Array:
    """The array if it is one of these, and otherwise a copy that is."""
    if is_storage(array):
        return array
    copy = allocate(array.shape, array.dtype)
    copy[...] = array
    return copy
