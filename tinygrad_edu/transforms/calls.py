"""Calling a function on fresh variables, so that it can be differentiated by them."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from contextvars import ContextVar
from typing import Any

import numpy as np

from ..engine.backward import topological_order
from ..engine.grad_mode import enable_grad, is_grad_enabled
from ..engine.interpreter import interpreting
from ..engine.node import Node
from ..engine.shares import Operands, operands_as_nodes
from ..engine.tensor import Tensor, as_tensor
from ..engine.value import Value
from ..functions.shaping import stacked
from ..ops.arithmetic import identity
from ..ops.arrays import as_array, numbers, unwrap
from .trees import IsBranch, holds_arrays, is_container, leaves, rebuilt

Function = Callable[..., Any]
Argnums = int | Sequence[int]

# True while a function is being differentiated: a gradient taken inside it must be a graph.
_differentiating: ContextVar[bool] = ContextVar("differentiating", default=False)


class Call:
    """f, called with a new variable in place of each array in the arguments at `argnums`.

    `is_branch` says which results are collections of outputs. `also` may hold more nodes on which
    the answer will depend.
    """

    def __init__(
        self,
        f: Function,
        argnums: Argnums,
        arguments: Sequence[Any],
        options: Mapping[str, Any],
        is_branch: IsBranch = lambda result: False,
        also: Sequence[Any] = (),
    ) -> None:
        positions = [argnums] if isinstance(argnums, int) else list(argnums)
        if not all(-len(arguments) <= i < len(arguments) for i in positions):
            raise TypeError(
                f"argnums={argnums}, but there are {len(arguments)} positional arguments"
            )
        positions = [i % len(arguments) for i in positions]
        self._argnums, self._trees = argnums, [arguments[i] for i in positions]
        self._is_branch, passed, own = is_branch, list(arguments), {}
        token = _differentiating.set(True)
        try:
            with nullcontext() if is_grad_enabled() else enable_grad():
                for i in dict.fromkeys(positions):
                    own[i] = [variable(x) for x in leaves(arguments[i])]
                    passed[i] = rebuilt(arguments[i], map(_stand_in, own[i]))
                self._result = f(*passed, **options)
                self.outputs = [as_tensor(stacked(y)) for y in leaves(self._result, is_branch)]
        finally:
            _differentiating.reset(token)
        self.variables = [x for i in positions for x in own[i]]
        given = (*arguments, *options.values(), *also)
        self.is_nested = is_grad_enabled() and (_differentiating.get() or self._is_tracked(given))
        self.operands_of: Operands | None = operands_as_nodes if self.is_nested else None

    def _is_tracked(self, arguments: tuple[Any, ...]) -> bool:
        """Whether the caller has a graph of its own, and so needs nodes."""
        given = [x for x in leaves(arguments, is_container) if isinstance(x, Node)]
        if not given or any(node.requires_grad for node in given):
            return bool(given)
        # A constant Tensor went in, but f may use a model's parameters.
        nodes = {node for output in self.outputs for node in topological_order(output)}
        return any(x.op is None and x.requires_grad for x in nodes.difference(self.variables))

    def like_arguments(self, found: Sequence[Any]) -> Any:
        """Something for each variable, in the form in which the arguments were given."""
        remaining = iter(found)
        trees = tuple([rebuilt(tree, remaining) for tree in self._trees])
        return trees[0] if isinstance(self._argnums, int) else trees

    def like_result(self, found: Sequence[Any]) -> Any:
        """Something for each output, in the form of f's result."""
        return rebuilt(self._result, found, self._is_branch)

    def value(self) -> Any:
        """f's result: nodes if the caller needs them, and otherwise floats and arrays."""
        return self.like_result(self.outputs if self.is_nested else list(map(plain, self.outputs)))


def variable(x: Any) -> Node:
    """A node to differentiate by. It is always a new one: that keeps nested calls apart."""
    x = stacked(x)
    if isinstance(x, Node) and x.requires_grad:
        return identity(x)
    x = unwrap(x)
    is_number = isinstance(x, float | int | np.integer) and not interpreting()
    return Value(x) if is_number else Tensor(x, requires_grad=True)


def _stand_in(x: Node) -> Node:
    """What f is given for a variable. If f writes to it, the variable stays as it was."""
    return x if isinstance(x, Value) else identity(x)


def plain(x: Any) -> Any:
    """A float or an array."""
    array = numbers(x)
    return array.copy() if array.shape else array.astype(float).item()


def shaped_like(derivative: Any, x: Node) -> Any:
    """A derivative as the user gets it: a node, or else of x's kind. None stands for zeros."""
    if isinstance(derivative, Node):
        return derivative
    if isinstance(x, Value):
        return 0.0 if derivative is None else float(derivative)
    return np.zeros(x.shape, x.dtype) if derivative is None else as_array(derivative).copy()


def is_collection(result: Any) -> bool:
    """Whether a result is several outputs. A list of things of one shape is stacked into one."""
    if isinstance(result, list | tuple) and holds_arrays(result):
        shapes = {x.shape if hasattr(x, "shape") else None for x in result}
        return len(shapes) > 1 or any(map(is_collection, result))
    return isinstance(result, dict)
