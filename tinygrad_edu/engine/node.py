"""A node is a number or an array that remembers which op made it, and from what."""

import math
from collections.abc import Callable
from itertools import count
from operator import attrgetter
from typing import Any, Self

from ..errors import GraphError, ShapeError, TrackedError
from ..functions.operand import Operand
from ..ops import Op, arithmetic, shapes
from ..ops.arrays import Shape
from ..ops.op import Options
from . import copying
from .backward import backpropagate, pass_back, seed, topological_order
from .grad_mode import is_grad_enabled

# Every node takes the next number. An input is older than its result, so sorting by this number
# is a topological sort.
next_order = count().__next__

NO_OPTIONS: Options = {}


def _in_place(op: Op) -> Callable[[Any, Any], Any]:
    """`x += y` makes a new node, as `x = x + y` does. Under no_grad, it updates a leaf."""

    def update(self: "Node", other: Any) -> Any:
        result = op(self, other)
        # An intermediate result has `_saved`, with or without a graph, so both modes agree on it.
        is_leaf = self.op is None and (self._tracked or not self._saved)
        return self._update(result) if is_leaf and not is_grad_enabled() else result

    return update


class Node(Operand):
    """What `Value` and `Tensor` share.

    A node points only at its inputs, so a graph has no cycles, and is freed as soon as it is
    dropped. It keeps the numbers that its op saw, so no later write can change a gradient.
    """

    __slots__ = (
        "__weakref__",
        "_call",
        "_data",
        "_grad",
        "_inputs",
        "_logit",
        "_options",
        "_order",
        "_saved",
        "_tracked",
        "label",
        "op",
    )

    label: str
    op: Op | None  # what made this node; None for a leaf
    _data: Any
    _grad: Any
    _tracked: bool  # whether gradients are wanted here
    _order: int
    _inputs: Any
    _saved: tuple[Any, ...]
    _options: Options
    _call: Any  # the module call that returned this node, if one did: see nn/module.py
    _logit: Any  # for an untracked sigmoid, (its output, its input): see logits.py

    @classmethod
    def _make(
        cls,
        data: Any,
        op: Op | None = None,
        inputs: tuple["Node | None", ...] = (),
        saved: tuple[Any, ...] = (),
        options: Options = NO_OPTIONS,
    ) -> Self:
        """Make a node from data that needs no checking: op's result, or else an untracked leaf."""
        node = object.__new__(cls)
        node._start(data, op, inputs, saved, options)
        return node

    def _start(self, data: Any, op: Op | None, inputs: Any, saved: Any, options: Options) -> None:
        self._data, self._grad, self.label = data, None, ""
        self.op, self._tracked, self._order = op, op is not None, next_order()
        self._inputs, self._saved, self._options = inputs, saved, options
        self._call = self._logit = None

    inputs = property(attrgetter("_inputs"), doc="Each operand's node, or None for a constant.")
    saved = property(attrgetter("_saved"), doc="(out, *operands), as the forward pass saw them.")
    options = property(attrgetter("_options"), doc="The op's keyword arguments.")

    @property
    def shape(self) -> Shape:
        """A single number has no dimensions."""
        return ()

    @property
    def is_leaf(self) -> bool:
        """True unless the node is a recorded op's result."""
        return self.op is None

    @property
    def requires_grad(self) -> bool:
        """Whether ops on this node are recorded. Set it to False to freeze a parameter."""
        return self._tracked

    @requires_grad.setter
    def requires_grad(self, wanted: bool) -> None:
        self.requires_grad_(wanted)

    def requires_grad_(self, wanted: bool = True) -> Self:
        """Set `requires_grad`, and return the node."""
        if self.op is not None and not wanted:
            raise GraphError("only a leaf can stop being tracked. For this node, use .detach()")
        self._tracked, self._logit = bool(wanted), None
        return self

    def backward(self, gradient: Any = None) -> None:
        """Find the gradient of this node with respect to everything that it was computed from.

        A leaf adds the result to its `.grad`; any other node's `.grad` is replaced. A node with
        several elements needs `gradient`, the gradient that flows into it.

        >>> from tinygrad_edu import Value
        >>> x = Value(3.0)
        >>> (x * x + x).backward()
        >>> x.grad
        7.0
        """
        order = topological_order(self)
        grads = backpropagate(order, seed(self, gradient))
        for node in order:
            node._receive(grads.get(node))

    _pass_back = pass_back

    def _receive(self, g: Any) -> None:
        """Store what a backward pass found. None means that no gradient arrived."""
        raise NotImplementedError

    def _update(self, result: Any) -> Any:
        """Take on the data of `result`, for an augmented assignment."""
        raise NotImplementedError

    def _snapshot(self) -> Any:
        """The data, in a form that nothing will ever write to."""
        return self._data

    def _as_it_was(self, then: Any) -> "Node":
        """This node with the numbers that an op saw, even if it has been changed since."""
        if self._data is then and self._tracked:
            return self
        return self._make(then, arithmetic.identity, (self,), (then, then))

    __iadd__ = _in_place(arithmetic.add)
    __isub__ = _in_place(arithmetic.sub)
    __imul__ = _in_place(arithmetic.mul)
    __itruediv__ = _in_place(arithmetic.div)
    __ipow__ = _in_place(arithmetic.power)

    def detach(self) -> Self:
        """The same numbers, as a constant: no gradient flows back through the result."""
        return arithmetic.detach(self)

    def clone(self) -> Self:
        """A copy, through which gradients do flow."""
        return shapes.clone(self)

    def item(self) -> Any:
        """The one number in this node, as a Python number."""
        if self.shape and self._data.size != 1:
            raise ShapeError(f"expected a single number, but the shape is {self.shape}")
        return self._data if type(self._data) is float else self._data.item()

    def _untracked_item(self) -> Any:
        if self._tracked:
            raise TrackedError(
                "turning a tracked node into a plain number would drop its gradient. Use x.exp() "
                "rather than math.exp(x), and so on; or x.item() if you only want the number"
            )
        return self.item()

    def __float__(self) -> float:
        return float(self._untracked_item())

    def __int__(self) -> int:
        return int(self._untracked_item())

    def __round__(self, digits: int | None = None) -> Any:
        return round(self._untracked_item(), digits)

    def __bool__(self) -> bool:
        return bool(self._data if math.prod(self.shape) == 1 else self.item())

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        def unwrap(x: Any) -> Any:
            if isinstance(x, list | tuple):
                return type(x)(map(unwrap, x))
            if isinstance(x, Node) and x._tracked:
                raise TrackedError(
                    f"NumPy's {function.__name__} would drop the gradient of a tracked node. "
                    "Use the node's own methods, or its .data if you only want the numbers"
                )
            return x.data if isinstance(x, Node) else x  # type: ignore[attr-defined]

        return function(*unwrap(arguments), **{name: unwrap(x) for name, x in options.items()})

    __reduce__ = copying.reduce

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            setattr(self, name, value)
        self._order = next_order()  # its inputs have just been rebuilt, so they are older
