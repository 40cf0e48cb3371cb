"""What an op can be given: a number, an array, or a wrapper around one."""

from contextvars import Context, copy_context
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

# A decorator. Overflow and 0 / 0 give inf and NaN without a warning; `diagnose` finds their source.
quietly = np.errstate(all="ignore")

# The same for the hot paths, in a tenth of the time: QUIET.copy().run(f, *arguments). NumPy keeps
# its settings in the context. f sees no other context variable, so it must work on raw arrays only.
QUIET = Context().run(quietly(copy_context))

# glibc hands freed memory back to the system, and faults it in again at the next step, unless it
# has once seen a larger block freed. This block is never touched, so it costs nothing.
np.empty(2**25 - 2**16, np.uint8)


class Wrapper:
    """Stands in for a number or an array, and decides what applying an op to it means."""

    __slots__ = ()
    _precedence: ClassVar[int] = 0  # among an op's operands, the highest one is asked

    def _apply(self, op: "Op", operands: tuple[Any, ...], options: "Options") -> Any:
        raise NotImplementedError


def as_array(data: Any) -> Any:
    """View `data` as an array of float64, float32, integers or booleans. Nothing is copied
    needlessly, and a wrapper is returned as it is."""
    if (type(data) is np.ndarray and data.dtype in FLOATS) or isinstance(data, Wrapper):
        return data
    try:
        array = np.asarray(data)
    except ValueError as error:
        raise DataError("the data is ragged: its rows must all have the same length") from error
    if array.dtype in FLOATS or array.dtype.kind in "iub":
        return array
    if array.dtype.kind == "f":
        return array.astype(np.float64)
    items = [_number(item) for item in array.flat]
    return np.array(items, dtype=np.float64).reshape(array.shape)


def _number(item: Any) -> Any:
    if isinstance(item, Wrapper):
        if getattr(item, "requires_grad", True):
            raise TrackedError(
                "an array made of tracked nodes would lose their gradients. "
                "Join them with tg.stack(nodes), or take each one's .data"
            )
    elif not isinstance(item, Real | np.bool_):
        shown = item.item() if isinstance(item, np.generic) else item
        raise DataError(f"expected real numbers but found {shown!r} ({type(shown).__name__})")
    return float(item)


def shape_of(x: Any) -> Shape:
    """The shape of a number, a list, an array or a wrapper."""
    shape: Shape = x.shape if hasattr(x, "shape") else as_array(x).shape
    return shape


def dtype_of(x: Any) -> np.dtype[Any]:
    """The dtype of a number, a list, an array or a wrapper."""
    dtype: np.dtype[Any] = x.dtype if hasattr(x, "dtype") else as_array(x).dtype
    return dtype
