"""`Value`: one number in the graph."""

from collections.abc import Callable
from operator import mul
from typing import Any

import numpy as np

from ..errors import ShapeError
from ..ops import Op, arithmetic, elementary, piecewise
from ..ops.arrays import NUMBERS, as_array
from ..ops.op import Options
from .backward import Walk, pass_back
from .grad_mode import current_mode, is_grad_enabled
from .logits import note_logit
from .node import NO_OPTIONS, Node, next_order
from .tensor import Tensor

_new = object.__new__
_weighted_sum: Any = arithmetic.weighted_sum


def _binary(op: Any, reflected: bool = False) -> Callable[["Value", Any], Any]:
    """An operator such as `+`. It is `op(self, other)`, with the commonest case written out."""
    forward = op.scalar

    def operator(self: "Value", other: Any) -> Any:
        if type(other) is Value and other._tracked:
            left, right, x, y = self, other, self._data, other._data
        elif type(other) is not float and type(other) is not int:
            return op(other, self) if reflected else op(self, other)
        elif reflected:
            left, right, x, y = None, self, other, self._data
        else:
            left, right, x, y = self, None, self._data, other
        if not (self._tracked and current_mode()[0]):
            return op(other, self) if reflected else op(self, other)
        node = _new(Value)
        try:
            node._data = node._out = forward(x, y)
        except (ArithmeticError, ValueError):
            node._data = node._out = op(x, y)
        node.op, node._left, node._right = op, left, right
        node._x, node._y, node._order = x, y, next_order()
        node._tracked, node._grad, node.label = True, 0.0, ""
        node._inputs = node._call = None
        return node

    return operator


def _unary(op: Any, general: Callable[[Any], Any]) -> Callable[["Value"], "Value"]:
    """The same for a method such as `tanh`."""
    forward = op.scalar

    def method(self: "Value") -> "Value":
        if not (self._tracked and current_mode()[0]):
            return general(self)  # type: ignore[no-any-return]
        node = _new(Value)
        try:
            node._data = node._out = forward(self._data)
        except (ArithmeticError, ValueError):
            node._data = node._out = op(self._data)
        node.op, node._left, node._x, node._order = op, self, self._data, next_order()
        node._tracked, node._grad, node.label = True, 0.0, ""
        node._inputs = node._call = node._right = node._y = None
        return node

    method.__name__, method.__doc__ = general.__name__, f"`tg.{op.name}`, as a method."
    method.__qualname__ = f"Value.{general.__name__}"
    return method


def weighted_sums(x: list[Any]) -> Callable[[list[Any], Any], Any]:
    """The same for `weighted_sum(*w, *x, b)`. All the neurons of a layer share x, which is read
    once: this returns the function of w and b."""
    op = _weighted_sum
    sources = [v if type(v) is Value and v._tracked else None for v in x]
    numbers = [v if source is None else v._data for v, source in zip(x, sources, strict=True)]
    is_usual = current_mode()[0] and NUMBERS.issuperset(map(type, numbers))

    def weighted_sum(w: list[Any], b: Any) -> Any:
        weights = [v._data for v in w if type(v) is Value and v._tracked]
        if not (is_usual and len(weights) == len(x) and type(b) is Value and b._tracked):
            return op(*w, *x, b)
        out = sum(map(mul, weights, numbers), b._data)
        node = _new(Value)
        node._start(out, op, (*w, *sources, b), (out, *weights, *numbers, b._data), NO_OPTIONS)
        return node

    return weighted_sum


class Value(Node):
    """A number that records how it is used, so that `backward` can find its gradient.

    >>> x, w = Value(2.0, label="x"), Value(-3.0, label="w")
    >>> y = (w * x + 7).relu()
    >>> y.backward()
    >>> y.data, x.grad, w.grad
    (1.0, -3.0, 2.0)
    """

    # Most of a scalar graph is arithmetic on two numbers. Such a node keeps its record in these
    # slots, with `_inputs` None: one object instead of three takes a third of the time.
    __slots__ = ("_left", "_out", "_right", "_x", "_y")
    _left: "Value | None"
    _right: "Value | None"
    _x: float
    _y: float | None  # None if the op has one input
    _out: float

    _precedence = 2
    ndim = 0
    dtype = np.dtype(np.float64)

    def __init__(self, data: Any, label: str = "") -> None:
        self._start(data if type(data) is float else _as_float(data), None, (), (), NO_OPTIONS)
        self._tracked, self._grad, self.label = True, 0.0, label

    @property
    def data(self) -> float:
        """The number."""
        return self._data  # type: ignore[no-any-return]

    @data.setter
    def data(self, number: float) -> None:
        self._data = number if type(number) is float else _as_float(number)

    @property
    def grad(self) -> float:
        """The gradient that `backward` found. It starts at 0.0."""
        return self._grad or 0.0

    @grad.setter
    def grad(self, number: float | None) -> None:
        self._grad = number if type(number) is float else _as_float(number or 0.0)

    def _apply(self, op: Op, operands: tuple[Any, ...], options: Options) -> Any:
        """Evaluate op, and record the call if any operand is tracked."""
        numbers, inputs, tracked = [], [], False
        for x in operands:
            if isinstance(x, Value):
                numbers.append(x._data)
                inputs.append(x if x._tracked else None)
                tracked = tracked or x._tracked
            elif type(x) in NUMBERS or isinstance(x, np.number | np.bool_):
                numbers.append(x if type(x) in NUMBERS else as_array(x).item())
                inputs.append(None)
            else:
                return Tensor._apply(op, operands, options)
        out = op.on_floats(numbers, options)
        if type(out) is np.ndarray:
            return Tensor._apply(op, operands, options)
        if type(out) is bool and not op.rules:
            return out  # a comparison
        saved = (float(out), *numbers)
        if tracked and op.rules and is_grad_enabled():
            return Value._make(saved[0], op, tuple(inputs), saved, options)
        node = Value._make(saved[0], None, (), saved)
        note_logit(node, op, operands, numbers, options)
        return node

    __add__, __radd__ = _binary(arithmetic.add), _binary(arithmetic.add, reflected=True)
    __sub__, __rsub__ = _binary(arithmetic.sub), _binary(arithmetic.sub, reflected=True)
    __mul__, __rmul__ = _binary(arithmetic.mul), _binary(arithmetic.mul, reflected=True)
    __truediv__, __rtruediv__ = _binary(arithmetic.div), _binary(arithmetic.div, reflected=True)
    __pow__, __rpow__ = _binary(arithmetic.power), _binary(arithmetic.power, reflected=True)

    __neg__ = _unary(arithmetic.neg, Node.__neg__)
    exp, log = _unary(elementary.exp, Node.exp), _unary(elementary.log, Node.log)
    tanh, relu = _unary(elementary.tanh, Node.tanh), _unary(piecewise.relu, Node.relu)
    sigmoid = _unary(elementary.sigmoid, Node.sigmoid)

    @property
    def inputs(self) -> tuple[Node | None, ...]:
        if self._inputs is not None:
            return self._inputs  # type: ignore[no-any-return]
        return (self._left,) if self._y is None else (self._left, self._right)

    @property
    def saved(self) -> tuple[Any, ...]:
        if self._inputs is not None:
            return self._saved
        return (self._out, self._x) if self._y is None else (self._out, self._x, self._y)

    @property
    def options(self) -> Options:
        return NO_OPTIONS if self._inputs is None else self._options

    def _pass_back(self, g: Any, walk: Walk) -> None:
        """The chain rule on plain floats. Anything unusual, such as 1 / 0, goes the general way."""
        if not g:
            return  # every share of zero is zero
        op: Any = self.op
        grads = walk.grads
        try:
            if self._inputs is None:
                left, right, out, x, y = self._left, self._right, self._out, self._x, self._y
                if y is None:
                    a, b = op.rules[0](g, out, x), 0.0
                else:
                    a = 0.0 if left is None else op.rules[0](g, out, x, y)
                    b = 0.0 if right is None else op.rules[1](g, out, x, y)
                if type(a + b) is float:
                    if left is not None:
                        grads[left] = grads[left] + a if left in grads else a
                    if right is not None:
                        grads[right] = grads[right] + b if right in grads else b
                    return
            elif op is _weighted_sum:
                so_far = grads.get
                for source, share in zip(self._inputs, op.rules[0](g, *self._saved), strict=True):
                    grads[source] = so_far(source, 0.0) + share  # a constant's goes to None
                return
        except ArithmeticError:
            pass
        pass_back(self, g, walk)

    def _receive(self, g: Any) -> None:
        self._grad = (g or 0.0) + self._grad if self.op is None and self._grad else g

    def _update(self, result: Any) -> Any:
        if not isinstance(result, Value):
            return result
        self._data = result._data
        return self

    def __format__(self, spec: str) -> str:
        return format(self._data, spec) if spec else repr(self)

    def __repr__(self) -> str:
        label = f", label={self.label!r}" if self.label else ""
        return f"Value(data={self._data}, grad={self.grad}{label})"


def _as_float(data: Any) -> float:
    array = as_array(data)
    if array.shape:
        raise ShapeError(
            f"a Value holds one number, but this has shape {array.shape}. Use a Tensor"
        )
    return float(array)
