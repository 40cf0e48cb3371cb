"""Python's operators, written once for tensors, symbols and tracers. Each only applies an op."""

from collections.abc import Callable
from typing import Any, TypeVar

from ..ops import Op, arithmetic, piecewise, powers
from ..ops.arrays import Wrapper

T = TypeVar("T")


def binary(op: Op) -> Callable[[T, Any], T]:
    """The method for `self * other`, or the like."""

    def operator(self: Any, other: Any) -> Any:
        leader = other if getattr(other, "precedence", 0) > self.precedence else self
        return leader.apply(op, (self, other), {})

    return operator


def reflected(op: Op) -> Callable[[T, Any], T]:
    """The method for `other * self`."""
    return lambda self, other: op(other, self)


def _equality(op: Op) -> Any:
    def compare(self: Any, other: Any) -> Any:
        is_numeric = isinstance(other, Wrapper | int | float | list | tuple)
        return op(self, other) if is_numeric or hasattr(other, "__array__") else NotImplemented

    return compare


class Operators(Wrapper):
    __slots__ = ()
    __pandas_priority__ = 5000  # so that `series * x` comes to us

    __add__, __radd__ = binary(arithmetic.add), reflected(arithmetic.add)
    __sub__, __rsub__ = binary(arithmetic.sub), reflected(arithmetic.sub)
    __mul__, __rmul__ = binary(arithmetic.mul), reflected(arithmetic.mul)
    __truediv__, __rtruediv__ = binary(arithmetic.div), reflected(arithmetic.div)
    __floordiv__, __rfloordiv__ = binary(powers.floor_divide), reflected(powers.floor_divide)
    __mod__, __rmod__ = binary(powers.remainder), reflected(powers.remainder)
    __pow__, __rpow__ = binary(powers.power), reflected(powers.power)
    __lt__, __le__ = binary(piecewise.less), binary(piecewise.less_equal)
    __gt__, __ge__ = binary(piecewise.greater), binary(piecewise.greater_equal)
    __and__, __rand__ = binary(piecewise.both), reflected(piecewise.both)
    __or__, __ror__ = binary(piecewise.either), reflected(piecewise.either)
    __eq__, __ne__ = _equality(piecewise.equal), _equality(piecewise.not_equal)
    __hash__ = object.__hash__  # == compares values, but sets and dicts go by identity
