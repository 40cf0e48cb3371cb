"""Checks on the values in an array, written as ops so that a compiled step makes them too."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Array
from .op import ArrayOp

_INT64 = np.dtype(np.int64)


def _require(ok: ArrayLike, x: ArrayLike, complaint: Callable[[Any], Exception]) -> bool:
    if np.count_nonzero(ok) < np.size(ok):
        raise complaint(np.broadcast_to(x, np.shape(ok))[np.logical_not(ok)][0].item())
    return True


# require(ok, x, complaint=...) raises complaint(the first element of x that is not ok).
require = ArrayOp("require", _require, integers=True)


def _all_below(x: Array, limit: int) -> bool:
    if x.dtype != _INT64 or not x.size:
        return False
    return bool(x.item(x.argmin()) >= 0 and x.item(x.argmax()) < limit)  # quicker than min and max


# Quickly, whether x holds only 64-bit integers from 0 to limit - 1, as labels nearly always do.
all_below = ArrayOp("all_below", _all_below, integers=True)
