"""What the functions of this package accept."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ...engine.node import Node
from ...engine.tensor import Tensor
from ...errors import LabelError
from ...functions.shaping import stacked
from ...ops.arrays import Array, numbers
from ...ops.checks import all_below, require
from ...ops.numeric import Data
from ...ops.shapes import cast

# `f(x: AnyNode | Data) -> AnyNode` returns a Value for a Value, and a Tensor for any other data.
if TYPE_CHECKING:
    from typing_extensions import TypeVar  # Python's own takes a default only from 3.13

    AnyNode = TypeVar("AnyNode", bound=Node, default=Tensor)
else:
    from typing import TypeVar

    AnyNode = TypeVar("AnyNode", bound=Node)


def as_node(x: AnyNode | Data) -> AnyNode:
    """A node as it is, a list of nodes stacked, and any other data as a constant tensor."""
    if isinstance(x, Node):
        return x
    x = stacked(x)
    return x if isinstance(x, Node) else Tensor(x)  # type: ignore[return-value]


def as_float(x: Data, like: Node) -> Tensor:
    """x as a tensor in the dtype of `like`, or in float64 if that holds integers."""
    return as_node(x).to(arithmetic_dtype(like))


def arithmetic_dtype(x: Node) -> np.dtype[Any]:
    """The dtype in which arithmetic on x is done."""
    return np.dtype(x.dtype if x.dtype.kind == "f" else np.float64)


def whole_numbers(x: Node | Data, limit: int, what: str, also: int | None = None) -> Array:
    """x as an array of integers, each from 0 to limit - 1 or equal to `also`."""
    array: Array = numbers(x)
    if all_below(array, limit=limit):
        return array
    ok = (array >= 0) & (array < limit)
    if array.dtype.kind == "f":
        ok = ok & (np.floor(array) == array)
    if also is not None:
        ok = ok | (array == also)
    require(
        ok,
        array,
        complaint=lambda bad: LabelError(
            f"{what} must be whole numbers from 0 to {limit - 1}, but one is {bad}"
        ),
    )
    return cast(array, dtype=np.dtype(np.int64))


def written(x: object, result: AnyNode) -> AnyNode:
    """What `inplace=True` asks for: a tensor x takes the result's place."""
    if not isinstance(x, Tensor) or x is result:
        return result
    x.overwrite(result)  # type: ignore[arg-type]
    return x  # type: ignore[return-value]
