"""What the functions of this package accept."""

from typing import Any

import numpy as np

from ...engine.node import Node
from ...engine.tensor import Tensor
from ...errors import LabelError
from ...functions.shaping import stacked
from ...ops.arrays import numbers as numbers
from ...ops.checks import all_below, require
from ...ops.shapes import cast


def as_node(x: Any) -> Any:
    """A node as it is, a list of nodes stacked, and any other data as a constant tensor."""
    if isinstance(x, Node):
        return x
    x = stacked(x)
    return x if isinstance(x, Node) else Tensor(x)


def as_float(x: Any, like: Any) -> Any:
    """x as a tensor in the dtype of `like`, or in float64 if that holds integers."""
    return as_node(x).to(float_dtype(like))


def float_dtype(x: Any) -> np.dtype[Any]:
    """The dtype in which arithmetic on x is done."""
    return np.dtype(x.dtype if x.dtype.kind == "f" else np.float64)


def whole_numbers(x: Any, limit: int, what: str, also: int | None = None) -> Any:
    """x as an array of integers, each from 0 to limit - 1 or equal to `also`."""
    x = numbers(x)
    if all_below(x, limit=limit):
        return x
    ok = (x >= 0) & (x < limit)
    if x.dtype.kind == "f":
        ok = ok & (np.floor(x) == x)
    if also is not None:
        ok = ok | (x == also)
    require(
        ok,
        x,
        complaint=lambda bad: LabelError(
            f"{what} must be whole numbers from 0 to {limit - 1}, but one is {bad}"
        ),
    )
    return cast(x, dtype=np.dtype(np.int64))
