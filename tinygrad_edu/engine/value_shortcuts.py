"""The commonest cases of `Value`, written out for speed. Skip this file on a first reading.

Nothing here changes a result. The forwards and the rules are the ops' own, and whatever is unusual
is handed to `Value._apply` and `pass_back`.
"""

from collections.abc import Callable
from typing import Any

from ..ops import arithmetic, elementary, piecewise
from ..ops.op import Options
from .backward import Walk, pass_back
from .grad_mode import current_mode
from .node import NO_OPTIONS, Node, next_order

_new = object.__new__
_weighted_sum: Any = arithmetic.weighted_sum


def _binary(op: Any, reflected: bool = False) -> Callable[["QuickScalar", Any], Any]:
    """An operator such as `+`. It is `op(self, other)`, with the commonest case written out."""
    forward = op.scalar

    def operator(self: "QuickScalar", other: Any) -> Any:
        if type(other) is type(self) and other._tracked:
            left, right, x, y = self, other, self._data, other._data
        elif type(other) is not float and type(other) is not int:
            return op(other, self) if reflected else op(self, other)
        elif reflected:
            left, right, x, y = None, self, other, self._data
        else:
            left, right, x, y = self, None, self._data, other
        if not (self._tracked and current_mode()[0]):
            return op(other, self) if reflected else op(self, other)
        node = _new(type(self))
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


def _unary(op: Any, general: Callable[[Any], Any]) -> Callable[["QuickScalar"], "QuickScalar"]:
    """The same for a method such as `tanh`."""
    forward = op.scalar

    def method(self: "QuickScalar") -> "QuickScalar":
        if not (isinstance(self, QuickScalar) and self._tracked and current_mode()[0]):
            return general(self)  # type: ignore[no-any-return]
        node = _new(type(self))
        try:
            node._data = node._out = forward(self._data)
        except (ArithmeticError, ValueError):
            node._data = node._out = op(self._data)
        node.op, node._left, node._x, node._order = op, self, self._data, next_order()
        node._tracked, node._grad, node.label = True, 0.0, ""
        node._inputs = node._call = node._right = node._y = None
        return node

    method.__name__, method.__doc__ = general.__name__, f"`tg.{op.name}`, as a method."
    method.__qualname__ = f"QuickScalar.{general.__name__}"
    return method


class QuickScalar(Node):
    """The base of `Value`."""

    # Most of a scalar graph is arithmetic on two numbers. Such a node keeps its record in these
    # slots, with `_inputs` None: one object instead of three takes a third of the time.
    __slots__ = ("_left", "_out", "_right", "_x", "_y")
    _left: "QuickScalar | None"
    _right: "QuickScalar | None"
    _x: float
    _y: float | None  # None if the op has one input
    _out: float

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
