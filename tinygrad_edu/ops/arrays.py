"""What an op can be given: a number, an array, or a wrapper around one."""

import math
from numbers import Real
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ..errors import DataError, TrackedError

if TYPE_CHECKING:
    from .op import Op, Options

Array = NDArray[Any]
Shape = tuple[int, ...]

NUMBERS = frozenset({float, int, bool})
FLOATS = (np.dtype(np.float64), np.dtype(np.float32))
LONG_SUM = 1024  # with more terms than this, a running total in float32 would lose too many digits


class Wrapper:
    """Stands in for a number or an array, and decides what applying an op to it means."""

    __slots__ = ()
    precedence: ClassVar[int] = 0  # among an op's operands, the highest one is asked
    is_node: ClassVar[bool] = False
    is_array: ClassVar[bool] = False  # whether it stands for a NumPy array, and has no numbers
    raw: Any  # what it wraps. This is for reading: it must not be written to, or kept

    def apply(self, op: "Op", operands: tuple[Any, ...], options: "Options") -> Any:
        """What op(*operands, **options) means, with this wrapper among the operands."""
        raise NotImplementedError


def is_node(x: object) -> bool:
    """Whether x is a Value or a Tensor."""
    return isinstance(x, Wrapper) and x.is_node


def unwrap(x: object) -> Any:
    """What a node holds, and anything else as it is. It must not be written to."""
    return x.raw if isinstance(x, Wrapper) and x.is_node else x


def numbers(x: object) -> Any:
    """The same, as an array."""
    return as_array(unwrap(x))


def as_array(data: object) -> Any:
    """View `data` as an array of float64, float32, integers or booleans. Nothing is copied
    needlessly, and a wrapper is returned as it is."""
    if (type(data) is np.ndarray and data.dtype in FLOATS) or isinstance(data, Wrapper):
        return data
    try:
        array = np.asarray(data)
    except ValueError as error:
        raise DataError("the data is ragged: its rows must all have the same length") from error
    if array.dtype.kind in "iub" or array.dtype in FLOATS:
        return array
    if array.dtype.kind == "f":
        return array.astype(np.float64)
    items = [_number(item) for item in array.flat]
    return np.array(items, dtype=np.float64).reshape(array.shape)


def _number(item: Any) -> float:
    if isinstance(item, Wrapper):
        if getattr(item, "requires_grad", True):
            raise TrackedError(
                "an array made of tracked nodes would lose their gradients. "
                "Join them with tg.stack(nodes), or take each one's .data"
            )
    elif not isinstance(item, Real | np.bool_):
        shown = item.item() if isinstance(item, np.generic) else item
        raise DataError(f"expected real numbers but found {shown!r} ({type(shown).__name__})")
    return nearest_float(item)


def nearest_float(number: Any) -> float:
    """As IEEE rounds: an integer too large for a float is infinite, where Python would raise."""
    try:
        return float(number)
    except OverflowError:
        return math.inf if number > 0 else -math.inf


def shape_of(x: Any) -> Shape:
    """The shape of a number, a list, an array or a wrapper."""
    shape: Shape = x.shape if hasattr(x, "shape") else () if type(x) is float else as_array(x).shape
    return shape


def dtype_of(x: Any) -> np.dtype[Any]:
    """The dtype of a number, a list, an array or a wrapper."""
    dtype: np.dtype[Any] = x.dtype if hasattr(x, "dtype") else as_array(x).dtype
    return dtype
