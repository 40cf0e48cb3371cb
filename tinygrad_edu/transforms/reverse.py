"""Gradients as functions, to any order.

A rule that is given nodes instead of numbers builds a graph of the gradient, and that graph can be
differentiated like any other. Nothing more is needed for second and higher derivatives.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

from ..engine import heap
from ..engine.backward import backpropagate, seed, topological_order, walk
from ..engine.grad_mode import enable_grad
from ..engine.node import Node
from ..engine.shares import Operands, as_saved, operands_as_nodes
from ..engine.sums import NOTHING, Grads
from ..errors import GraphError
from ..ops import JointOp, Op
from ..ops.arrays import is_node, unwrap
from ..ops.quiet import has_nan
from . import batch
from .calls import Argnums, Call, Function, shaped_like, variable


def between(inputs: Sequence[Node], output: Node, since: int = 0) -> list[Node]:
    """The nodes on the paths from any of the inputs to the output, in order. Apart from the inputs,
    a node that is no newer than the number `since` counts as a constant."""
    reached, order = set(inputs), []
    oldest = max(since, min((x.order for x in inputs), default=0))
    for node in topological_order(output, follow=lambda node: node.order > oldest):
        if node in reached or (node.order > oldest and not reached.isdisjoint(node.inputs)):
            reached.add(node)
            order.append(node)
    return order


def pull_back(
    order: Sequence[Node], g: Any, operands_of: Operands | None = None, inputs: Iterable[Node] = ()
) -> Grads:
    """The gradient at each node that g reaches from the last of them. No `.grad` is touched.

    `inputs` must name any whose gradient is wanted and that is not a leaf.
    """
    if not order:
        return {}
    ends = set(inputs)
    if isinstance(g, batch.Batch):
        grads = walk(order, g, partial(batch.pass_back, operands_of or as_saved))
        if any(has_nan(grads[x]) for x in order if x.op is None or x in ends):
            raise FloatingPointError("the careful pass takes one row at a time")
    else:
        grads = backpropagate(order, g, operands_of, ends)
    return {node: total for node, total in grads.items() if total is not NOTHING}


def as_one_op(f: Function) -> Op:
    """A function of arrays as a single op, whose rule runs f again and walks back through it."""

    def rule(g: Any, out: Any, *operands: Any, **options: Any) -> list[Any]:
        call = Call(f, range(len(operands)), operands, options)
        operands_of = operands_as_nodes if any(map(is_node, operands)) else as_saved
        grads = pull_back(between(call.variables, *call.outputs), g, operands_of, call.variables)
        return [grads[x] for x in call.variables]

    op = JointOp(f.__name__, f, rule)
    op.builtin = True
    return op


def gradients(
    output: Node, inputs: Node | Sequence[Node], create_graph: bool = False, gradient: Any = None
) -> list[Any]:
    """∂output/∂input for each input, leaving every `.grad` alone.

    They are floats and arrays; or with `create_graph`, nodes that can be differentiated again.
    An input that the output does not depend on gets zeros. `gradient` is as in `backward`.

    >>> from tinygrad_edu import Value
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
    if not create_graph:
        grads = pull_back(between(inputs, output), g, None, inputs)
        return [shaped_like(grads.get(x), x) for x in inputs]
    with enable_grad():
        g = gradient if isinstance(gradient, Node) else g
        grads = pull_back(between(inputs, output), g, operands_as_nodes, inputs)
        found = [shaped_like(grads.get(x), x) for x in inputs]
        # A gradient that is constant is still a function of the inputs, with slope 0.
        return [x if getattr(x, "requires_grad", False) else variable(unwrap(x)) for x in found]


def _gradient_of(f: Function, argnums: Argnums) -> Callable[[Any, Any], tuple[Call, Any]]:
    def evaluate(arguments: Any, options: Any) -> tuple[Call, Any]:
        call = Call(f, argnums, arguments, options)
        (output,), inputs = call.outputs, call.variables
        if math.prod(output.shape) != 1:
            raise GraphError(
                f"grad needs a function that returns one number, not shape {output.shape}. Use "
                "jacobian"
            )
        g = seed(output) if output.requires_grad else None
        grads = pull_back(between(inputs, output), g, call.operands_of, inputs)
        heap.keep_room(grads)
        return call, call.like_arguments([shaped_like(grads.get(x), x) for x in inputs])

    return evaluate


def value_and_grad(f: Function, argnums: Argnums = 0) -> Function:
    """Like `grad`, but the new function returns f's value too.

    >>> value_and_grad(lambda x, y: x * y, argnums=(0, 1))(2.0, 5.0)
    (10.0, (5.0, 2.0))
    """
    evaluate = _gradient_of(f, argnums)

    def value_and_gradient(*arguments: Any, **options: Any) -> tuple[Any, Any]:
        call, slopes = evaluate(arguments, options)
        return call.value(), slopes

    return value_and_gradient


def grad(f: Function, argnums: Argnums = 0) -> Function:
    """The function that gives ∂f/∂x, where x is argument number `argnums` (or a tuple of them).

    It takes and returns floats and arrays, or dicts, lists and tuples of arrays. It can be nested
    to any order.

    >>> grad(grad(lambda x: x**3))(2.0)
    12.0
    >>> grad(lambda p: p["w"] * 3 + p["b"])({"w": 2.0, "b": 1.0})
    {'w': 3.0, 'b': 1.0}
    """
    evaluate = _gradient_of(f, argnums)
    return lambda *arguments, **options: evaluate(arguments, options)[1]
