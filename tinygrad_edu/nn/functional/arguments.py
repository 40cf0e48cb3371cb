"""What the functions of this package accept."""

from typing import Any

import numpy as np

from ...engine.node import Node
from ...engine.tensor import Tensor
from ...errors import LabelError
from ...functions.shaping import stacked
from ...ops.arrays import as_array
from ...ops.checks import all_below, require
from ...ops.shapes import cast


def as_node(x: Any) -> Any:
    """A node as it is, a list of nodes stacked, and any other data as a constant tensor."""
    if isinstance(x, Node):
        return x
    x = stacked(x)
    return x if isinstance(x, Node) else Tensor(x)


def numbers(x: Any) -> Any:
    """The array inside x, for checking it. It must not be written to."""
    return as_array(x._data if isinstance(x, Node) else x)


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
