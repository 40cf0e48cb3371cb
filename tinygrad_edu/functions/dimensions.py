"""Reading the arguments that give dimensions, sizes and counts."""

import operator
from collections.abc import Callable, Sequence
from functools import wraps
from numbers import Integral
from typing import Any

from ..ops.arrays import Shape, shape_of
from ..ops.numeric import Data, Numeric

Dims = int | Sequence[int] | None
Sizes = int | Sequence[int]  # one of several arguments, or all of them together


def one_dim(dim: int, ndim: int) -> int:
    """A dimension counted from the front: -1 is the last."""
    if not -ndim <= operator.index(dim) < ndim:
        raise IndexError(f"dimension {dim} is out of range for a tensor with {ndim} dimensions")
    return int(dim) % ndim


def many_dims(dim: Dims, x: Numeric | Data) -> Shape:
    """The dimensions of x that `dim` names, sorted. None names them all."""
    ndim = len(shape_of(x))
    if dim is None or (ndim == 0 and dim in (0, -1)):
        return tuple(range(ndim))
    if not isinstance(dim, tuple | list | range):
        return (one_dim(dim, ndim),)  # type: ignore[arg-type]
    dims = sorted(one_dim(d, ndim) for d in dim)
    if len(set(dims)) < len(dims):
        raise ValueError(f"dim={dim} names a dimension twice")
    return tuple(dims)


def sizes(arguments: tuple[Any, ...]) -> Shape:
    """Accept both f(2, 3) and f((2, 3))."""
    if len(arguments) == 1 and isinstance(arguments[0], tuple | list):
        arguments = tuple(arguments[0])
    return tuple(map(operator.index, arguments))


def check_count(owner: str, name: str, count: object, least: int = 1) -> int:
    """The count as a Python integer, if it is an integer of at least `least`."""
    if not isinstance(count, Integral) or int(count) < least:
        wanted = "a positive integer" if least == 1 else f"an integer of at least {least}"
        raise ValueError(f"{owner} needs {wanted} for {name}, not {count!r}")
    return int(count)


def numpy_names_too(function: Callable[..., Any]) -> Callable[..., Any]:
    """Let `axis` and `keepdims` stand for `dim` and `keepdim`, as PyTorch does."""

    @wraps(function)
    def translated(*arguments: Any, **options: Any) -> Any:
        renamed = {}
        if "axis" in options:
            renamed["dim"] = options.pop("axis")
        if "keepdims" in options:
            renamed["keepdim"] = options.pop("keepdims")
        return function(*arguments, **options, **renamed)

    return translated
