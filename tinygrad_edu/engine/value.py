"""`Value`: one number in the graph."""

from collections.abc import Callable
from typing import Any

from ..ops import Op, elementary, piecewise
from ..ops.arithmetic import add, div, mul, neg, sub
from ..ops.powers import power
from .grad_mode import is_recording
from .node import next_order
from .sums import NOTHING, Grads
from .wide import WideValue, as_float

_new = object.__new__


def binary(op: Op, reflected: bool = False) -> Callable[["Value", Any], Any]:
    """The method for `self * other`, or the like. It computes the result, and notes how."""
    forward: Any = op.scalar

    def operator(self: "Value", other: Any) -> Any:
        left: Value | None
        right: Value | None
        if type(other) is Value and other._tracked:
            left, right, x, y = self, other, self.raw, other.raw
        elif type(other) is float or type(other) is int:  # a constant has no node
            left, right, x, y = self, None, self.raw, other
        else:
            return op(other, self) if reflected else op(self, other)
        if reflected:
            left, right, x, y = right, left, y, x
        if self._tracked and is_recording():
            try:
                return record(op, forward(x, y), left, right, x, y)
            except (ArithmeticError, ValueError):
                pass  # 1 / 0, say, which is inf
        return op(other, self) if reflected else op(self, other)

    return operator


def unary(op: Op) -> Callable[["Value"], "Value"]:
    """The same for a method such as `tanh`."""
    forward: Any = op.scalar

    def method(self: "Value") -> "Value":
        if self._tracked and is_recording():
            try:
                return record(op, forward(self.raw), self, None, self.raw, None)
            except (ArithmeticError, ValueError):
                pass
        return op(self)

    method.__name__, method.__qualname__ = op.name, f"Value.{op.name}"
    method.__doc__ = f"`tg.{op.name}`, as a method."
    return method


def record(op: Op, out: float, left: Any, right: Any, x: float, y: float | None) -> "Value":
    """The node for out = op(x, y), where x and y are the numbers of `left` and `right`."""
    node = _new(Value)
    node.op, node.order, node._tracked = op, next_order(), True
    node._left, node._right = left, right
    node._x, node._y = x, y
    node.raw = node._out = out
    node.raw_grad = node.scope = node._wide = None
    node.label = ""
    return node


class Value(WideValue):
    """A number that records how it is used, so that `backward` can find its gradient.

    >>> x, w = Value(2.0, label="x"), Value(-3.0, label="w")
    >>> y = (w * x + 7).relu()
    >>> y.backward()
    >>> y.data, x.grad, w.grad
    (1.0, -3.0, 2.0)
    """

    # The inputs' nodes, their numbers at the time, and the result. They are slots, and not tuples,
    # because a scalar graph spends most of its time making objects and collecting them.
    __slots__ = ("_left", "_out", "_right", "_x", "_y")
    _left: "Value | None"
    _right: "Value | None"
    _x: float
    _y: float | None  # None if the op has one input
    _out: float

    def __init__(self, data: Any, label: str = "") -> None:
        self._start(data if type(data) is float else as_float(data))
        self._tracked, self.label = True, label

    __add__, __radd__ = binary(add), binary(add, reflected=True)
    __sub__, __rsub__ = binary(sub), binary(sub, reflected=True)
    __mul__, __rmul__ = binary(mul), binary(mul, reflected=True)
    __truediv__, __rtruediv__ = binary(div), binary(div, reflected=True)
    __pow__, __rpow__ = binary(power), binary(power, reflected=True)
    __neg__, exp, log = unary(neg), unary(elementary.exp), unary(elementary.log)
    tanh, sigmoid, relu = unary(elementary.tanh), unary(elementary.sigmoid), unary(piecewise.relu)

    def pass_back(self, g: float, grads: Grads) -> None:
        """One step of the chain rule: add each input's share of g to that input's total."""
        rules: Any = self.op.rules  # type: ignore[union-attr]
        if self._wide is not None:
            self.pass_back_wide(g, grads)
        elif self._y is None:
            share = rules[0](g, self._out, self._x)
            if share is not NOTHING and self._left in grads:  # a ReLU that is off sends nothing
                grads[self._left] += share
        else:
            if self._left in grads:
                grads[self._left] += rules[0](g, self._out, self._x, self._y)
            if self._right in grads:
                grads[self._right] += rules[1](g, self._out, self._x, self._y)

    def _accumulate(self, g: float) -> None:
        self.raw_grad = g + (self.raw_grad or 0.0)

    @property
    def inputs(self) -> tuple[Any, ...]:  # type: ignore[override]
        """Each operand's node, or None for a constant."""
        if self._wide is not None:
            return self._wide[0]
        return (self._left,) if self._y is None else (self._left, self._right)

    @property
    def saved(self) -> tuple[Any, ...]:  # type: ignore[override]
        """(out, *operands), as the forward pass saw them."""
        if self._wide is not None:
            return self._wide[1]
        return (self._out, self._x) if self._y is None else (self._out, self._x, self._y)

    @property
    def data(self) -> float:
        """The number."""
        return self.raw  # type: ignore[no-any-return]

    @data.setter
    def data(self, number: float) -> None:
        self.raw = number if type(number) is float else as_float(number)

    @property
    def grad(self) -> float:
        """The gradient that `backward` found. It starts at 0.0."""
        return self.raw_grad or 0.0

    @grad.setter
    def grad(self, number: float | None) -> None:
        self.raw_grad = number if number is None or type(number) is float else as_float(number)

    def __repr__(self) -> str:
        label = f", label={self.label!r}" if self.label else ""
        return f"Value(data={self.raw}, grad={self.grad}{label})"
