"""A check on the values in an array, written as an op so that a compiled step makes it too."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .op import ArrayOp


def _require(ok: Any, x: Any, complaint: Callable[[Any], Exception]) -> bool:
    if np.count_nonzero(ok) < np.size(ok):
        raise complaint(np.broadcast_to(x, np.shape(ok))[np.logical_not(ok)][0].item())
    return True


# require(ok, x, complaint=...) raises complaint(the first element of x that is not ok).
require = ArrayOp("require", _require, integers=True)
