"""Operands that an op cannot take as they are: lists, integers, and arrays that could change."""

import math
from collections.abc import Callable, Sequence
from contextvars import copy_context
from functools import partial
from typing import Any, NoReturn

import numpy as np
from numpy.typing import DTypeLike

from ..errors import DataError, GraphError, ShapeError, TrackedError
from ..ops import Op
from ..ops.arrays import FLOATS, NUMBERS, Wrapper, as_array
from ..ops.quiet import quietly
from .node import Node

_SMALL = 1024  # elements


def prepare(op: Op, given: Sequence[Any], is_recorded: bool) -> tuple[Callable[..., Any], Any]:
    """The function to call, and the numbers to call it on. A graph keeps those, so it copies
    whatever could be written to."""
    seen, has_array, is_plain, is_converted = [], False, op.builtin, True
    for i, x in enumerate(given):
        if isinstance(x, Node):
            # A pick's rule reads only the shape, and n picks must not make n copies.
            is_picked_from = op.kind == "pick" and i == 0 and math.prod(x.shape) > _SMALL
            x = x.snapshot() if is_recorded and not is_picked_from else x.raw
        elif type(x) not in NUMBERS:
            x = as_array(x).copy() if is_recorded else as_array(x)
        if type(x) is np.ndarray:
            has_array = True
            is_converted = is_converted and (x.dtype.kind == "f" or not op.has_rule(i))
        else:
            is_plain, is_converted = is_plain and not isinstance(x, Wrapper), False
        seen.append(x)
    seen = seen if is_converted else op.prepare(seen)
    if is_plain and has_array:
        return op.saving or op.forward, seen
    return partial(copy_context().run, _call, op, is_recorded), seen


@quietly
def _call(op: Op, is_recorded: bool, /, *seen: Any, **options: Any) -> Any:
    """Call an op on numbers, wrappers or a user's function, any of which may not give an array."""
    out = op(*seen, **options)
    if isinstance(out, Node):  # a custom forward that calls `F.softplus`, say
        if out._tracked:
            raise GraphError(f"the forward of {op.name!r} uses a tracked node. Pass it as an input")
        out = out.snapshot()
    out = as_array(out)
    return out.astype(np.float64) if is_recorded and out.dtype.kind != "f" else out


def blame_shapes(op: Op, seen: Sequence[Any], error: ValueError) -> NoReturn:
    """NumPy's ValueError does not say which op it came from."""
    if type(error) is not ValueError:
        raise error
    given = " and ".join(str(getattr(value, "shape", ())) for value in seen[:4])
    raise ShapeError(f"{op.name} failed on shape {given}: {error}") from error


def checked_dtype(dtype: DTypeLike) -> np.dtype[Any]:
    """`dtype` as a NumPy dtype, if a tensor can have it."""
    found = np.dtype(dtype)
    if found not in FLOATS and found.kind not in "iub":
        raise DataError(f"a tensor holds float64, float32, integers or booleans, not {found}")
    return found


def check_device(device: object) -> None:
    if device is not None and str(device) not in ("cpu", "cpu:0"):
        raise RuntimeError(f'this library runs only on the CPU, not on {device!r}. Use "cpu"')


def own_array(data: Any, dtype: DTypeLike | None) -> Any:
    """A private copy of the user's data."""
    if isinstance(data, Node):
        if data._tracked:
            raise TrackedError(
                "this is already a tracked node. Use it as it is, or .clone() or .detach() it"
            )
        data = data.raw
    array = as_array(data)
    return array.copy() if dtype is None else array.astype(checked_dtype(dtype), order="C")


def first_array(data: Any, requires_grad: bool, dtype: DTypeLike | None, device: object) -> Any:
    """The array of a new `Tensor`."""
    check_device(device)
    if not isinstance(requires_grad, bool | np.bool_):
        raise TypeError(
            "Tensor takes its data first, as in Tensor([2, 3]). For a shape, use tg.zeros(2, 3)"
        )
    array = own_array(data, dtype)
    if requires_grad and dtype is not None and array.dtype.kind != "f":
        raise DataError(f"only floats can have gradients, not {array.dtype}")
    return array
