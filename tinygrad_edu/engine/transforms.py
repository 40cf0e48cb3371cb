"""Gradients as functions, to any order.

A rule that is given nodes instead of numbers builds a graph of the gradient, and that graph can be
differentiated like any other. Nothing more is needed for second and higher derivatives.
"""

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from functools import partial
from typing import Any

import numpy as np

from ..errors import GraphError
from ..functions.shaping import numbers, stack, stacked
from ..ops.arithmetic import identity
from ..ops.arrays import as_array, dtype_of, shape_of
from ..ops.shapes import reshape
from .backward import backpropagate, seed, topological_order
from .grad_mode import enable_grad, is_grad_enabled
from .node import Node
from .tensor import Tensor, as_tensor
from .value import Value

Function = Callable[..., Any]
Argnums = int | Sequence[int]

# True while a function is being differentiated: a gradient taken inside it must be a graph.
_differentiating: ContextVar[bool] = ContextVar("differentiating", default=False)


def gradients(
    output: Node, inputs: Node | Sequence[Node], create_graph: bool = False, gradient: Any = None
) -> list[Any]:
    """∂output/∂input for each input, leaving every `.grad` alone.

    They are floats and arrays; or with `create_graph`, nodes that can be differentiated again.
    An input that the output does not depend on gets zeros. `gradient` is as in `backward`.

    >>> x = Value(2.0)
    >>> (slope,) = gradients(x**3, [x], create_graph=True)
    >>> slope.data, gradients(slope, [x])
    (12.0, [12.0])
    """
    inputs = [inputs] if isinstance(inputs, Node) else list(inputs)
    if not isinstance(output, Node):
        raise TypeError(
            f"gradients needs a Value or a Tensor as the output, not {type(output).__name__}"
        )
    for i, x in enumerate(inputs):
        if not getattr(x, "requires_grad", False):
            raise GraphError(
                f"input {i} is not tracked. Make it a Value, or a Tensor with requires_grad=True"
            )
    g = seed(output, gradient)
    found = _pullback(output, inputs, create_graph)(
        gradient if create_graph and isinstance(gradient, Node) else g
    )
    return (
        [_tracked_node(share, x) for share, x in zip(found, inputs, strict=True)]
        if create_graph
        else found
    )


def _pullback(output: Node, inputs: list[Node], create_graph: bool) -> Callable[[Any], list[Any]]:
    """The function from a gradient at the output to the gradients at the inputs."""
    # Only the nodes on a path from an input to the output take part.
    wanted, order = set(inputs), []
    oldest = min((x._order for x in inputs), default=0)
    for node in topological_order(output, follow=lambda node: node._order > oldest):
        if not wanted.isdisjoint(node.inputs):
            wanted.add(node)
            order.append(node)

    def pull_back(g: Any) -> list[Any]:
        grads = {output: g}
        if order and create_graph:
            with enable_grad():
                grads = backpropagate(order, g, wanted, operands_as_nodes)
        elif order:
            grads = backpropagate(order, g, wanted)
        return [_result(grads.get(x), x) for x in inputs]

    return pull_back


def _result(g: Any, x: Node) -> Any:
    if isinstance(g, Node):
        return g
    if isinstance(x, Value):
        return 0.0 if g is None else float(g)
    return np.zeros(x.shape, dtype_of(x)) if g is None else as_array(g).copy()


def operands_as_nodes(node: Node) -> list[Any]:
    """`node.saved` with each tracked operand as a node, so that a rule builds a graph."""
    pairs = zip((node, *node.inputs), node.saved, strict=True)
    return [then if x is None else x._as_it_was(then) for x, then in pairs]


def _tracked_node(g: Any, x: Node) -> Node:
    """A gradient that is constant is still a function of x, with slope 0."""
    return (
        g
        if getattr(g, "requires_grad", False)
        else _variable(g._data if isinstance(g, Node) else g)
    )


def _variable(x: Any) -> Node:
    """A node to differentiate by. It is always a new one: that keeps nested calls apart."""
    x = stacked(x)
    if isinstance(x, Node):
        if x._tracked:
            return identity(x)
        x = x._data
    return Value(x) if isinstance(x, float | int | np.integer) else Tensor(x, requires_grad=True)


def _nodes_in(x: Any) -> list[Node]:
    if isinstance(x, list | tuple | dict):
        return [
            node for item in (x.values() if isinstance(x, dict) else x) for node in _nodes_in(item)
        ]
    return [x] if isinstance(x, Node) else []


def _evaluate(
    f: Function, argnums: Argnums, arguments: Any, options: Any
) -> tuple[Node, list[Node], bool]:
    """Call f on fresh variables. Return the result, the variables, and whether the caller is
    itself being differentiated, and so needs nodes."""
    positions = [argnums] if isinstance(argnums, int) else list(argnums)
    if not all(-len(arguments) <= i < len(arguments) for i in positions):
        raise TypeError(f"argnums={argnums}, but there are {len(arguments)} positional arguments")
    arguments = list(arguments)
    given = _nodes_in([*arguments, *options.values()])
    token = _differentiating.set(True)
    try:
        with enable_grad():
            for i in set(positions):
                arguments[i] = _variable(arguments[i])
            output = as_tensor(stacked(f(*arguments, **options)))
    finally:
        _differentiating.reset(token)
    variables = [arguments[i] for i in positions]
    nested = _differentiating.get() or any(node._tracked for node in given)
    if given and not nested:  # a constant Tensor went in, but f may use a model's parameters
        leaves = {node for node in topological_order(output) if node.op is None and node._tracked}
        nested = not leaves <= set(variables)
    return output, variables, nested and is_grad_enabled()


def _plain(x: Any) -> Any:
    """A float or an array."""
    array = numbers(x)
    return np.array(array) if array.shape else float(array)


def value_and_grad(f: Function, argnums: Argnums = 0) -> Function:
    """Like `grad`, but the new function returns f's value too.

    >>> value_and_grad(lambda x, y: x * y, argnums=(0, 1))(2.0, 5.0)
    (10.0, (5.0, 2.0))
    """

    def value_and_gradient(*arguments: Any, **options: Any) -> tuple[Any, Any]:
        output, variables, nested = _evaluate(f, argnums, arguments, options)
        if output.shape and output._data.size != 1:
            raise GraphError(
                f"grad needs a function that returns one number, not shape {output.shape}. Use "
                "jacobian"
            )
        found = _pullback(output, variables, nested)(seed(output) if output._tracked else None)
        slopes = found[0] if isinstance(argnums, int) else tuple(found)
        return output if nested else _plain(output), slopes

    return value_and_gradient


def grad(f: Function, argnums: Argnums = 0) -> Function:
    """The function that gives ∂f/∂x, where x is argument number `argnums` (or a tuple of them).

    It takes and returns floats and arrays, and can be nested to any order.

    >>> grad(grad(lambda x: x**3))(2.0)
    12.0
    """
    both = value_and_grad(f, argnums)
    return lambda *arguments, **options: both(*arguments, **options)[1]


def jacobian(f: Function, argnums: Argnums = 0) -> Function:
    """The function that gives every ∂fᵢ/∂xⱼ, with f's shape followed by x's.

    It makes one backward pass for each element of f.

    >>> jacobian(lambda x: x * x)([1.0, 3.0])
    array([[2., 0.],
           [0., 6.]])
    """

    def all_slopes(*arguments: Any, **options: Any) -> Any:
        output, variables, nested = _evaluate(f, argnums, arguments, options)
        pull_back = _pullback(output, variables, nested)
        rows = [pull_back(_unit(output, place)) for place in np.ndindex(output.shape)]
        blocks = [_assemble([row[i] for row in rows], output, x) for i, x in enumerate(variables)]
        return blocks[0] if isinstance(argnums, int) else tuple(blocks)

    return all_slopes


def _unit(output: Node, place: tuple[int, ...]) -> Any:
    """The gradient that picks out one element of the output."""
    if isinstance(output, Value):
        return 1.0
    g = np.zeros_like(output._data)
    g[place] = 1
    return g


def _assemble(rows: list[Any], output: Node, x: Node) -> Any:
    if not output.shape:
        return rows[0]
    shape = output.shape + shape_of(x)
    return reshape(stack(rows), shape=shape) if rows else np.zeros(shape)


def hessian(f: Function, argnums: Argnums = 0) -> Function:
    """The function that gives every ∂²f/∂xᵢ∂xⱼ: the Jacobian of the Jacobian.

    With a tuple of `argnums`, it gives a tuple of rows of blocks.

    >>> hessian(lambda x: x[0] ** 2 * x[1])([1.0, 3.0])
    array([[6., 2.],
           [2., 0.]])
    """
    if isinstance(argnums, int):
        return jacobian(jacobian(f, argnums), argnums)
    rows = list(map(partial(jacobian, argnums=argnums), [jacobian(f, i) for i in argnums]))
    return lambda *arguments, **options: tuple(row(*arguments, **options) for row in rows)
