"""Backpropagation: the chain rule, applied to a graph from its result back to its leaves.

The gradient at a node is the sum of the shares that its users hand back to it. So a node must wait
until all its users have had their turn, which visiting in reverse topological order guarantees.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from operator import attrgetter
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import GraphError, ShapeError
from ..ops.arrays import numbers
from ..ops.quiet import has_nan, quietly
from .shares import Operands, Wanted, as_saved, pass_back_with
from .sums import NOTHING, Grads, RunningTotal
from .zero_rule import ZeroRule

if TYPE_CHECKING:
    from .node import Node

Step = Callable[["Node", Any, Grads], None]  # does what Node.pass_back does


def topological_order(root: "Node", follow: Callable[["Node"], bool] | None = None) -> list["Node"]:
    """`root` and all the tracked nodes that it depends on, each one after its inputs.

    A node that `follow` rejects is listed, but its inputs are not looked at.
    """
    seen: set[Any] = {root, None}
    nodes: list[Any] = [root]
    for node in nodes:  # the list grows as we go, so there is no recursion, and no limit on depth
        if node.op is not None and (follow is None or follow(node)):
            for source in node.inputs:
                if source not in seen:
                    seen.add(source)
                    nodes.append(source)
    nodes.sort(key=attrgetter("order"))
    return nodes


@quietly
def walk(order: Sequence["Node"], g: Any, step: Step | None = None) -> Grads:
    """Send g back from the last node of `order`, and return the gradient at each of its nodes.

    `step` replaces the nodes' own `pass_back`.
    """
    grads: Grads = dict.fromkeys(order, NOTHING)
    grads[order[-1]] = g
    for node in reversed(order):
        g = grads[node]
        if type(g) is RunningTotal:
            g = grads[node] = g.result()
        if node.op is not None and g is not NOTHING:
            node.pass_back(g, grads) if step is None else step(node, g, grads)
    return grads


def backpropagate(
    order: Sequence["Node"], g: Any, operands_of: Operands | None = None, ends: Wanted = frozenset()
) -> Grads:
    """Walk back. After a NaN or a division by zero, which is rare, do it again more carefully.

    `operands_of` gives the rules something other than the saved numbers, such as nodes. A NaN
    travels on to a leaf, a selection that drops it, or one of the `ends`, so those are looked at.
    """
    try:
        grads = walk(order, g, operands_of and partial(pass_back_with, operands_of))
        last = [grads[x] for x in order if x.op is None or x.op.kind == "selection" or x in ends]
        if not any(map(has_nan, last)):
            return grads
    except ArithmeticError:
        pass
    return walk(order, g, ZeroRule(order[-1], g, operands_of or as_saved).pass_back)


def seed(root: "Node", gradient: Any = None) -> Any:
    """The gradient that a backward pass starts from: ∂root/∂root = 1, unless one is given."""
    if not root._tracked:
        raise GraphError(
            "this result tracks no gradients: it was made under no_grad, or from constants alone. "
            "Make its inputs with requires_grad=True"
        )
    out = root.raw if root.op is None else root.saved[0]
    shape = () if type(out) is float else out.shape
    if gradient is not None:
        given = numbers(gradient)
        if given.shape != shape:
            raise ShapeError(f"the gradient has shape {given.shape} but the node has {shape}")
        return float(given) if type(out) is float else given.astype(out.dtype)
    if math.prod(shape) != 1:
        raise GraphError(
            f"a gradient is the slope of one number, but this has shape {shape}. Reduce it with "
            ".sum() or .mean(), or pass a gradient of that shape"
        )
    return 1.0 if type(out) is float else np.ones(shape, out.dtype) if shape else out.dtype.type(1)
