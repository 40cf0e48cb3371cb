"""Backpropagation: the chain rule, applied to a graph from its result back to its leaves.

The gradient at a node is the sum of the shares that its users hand back to it. So a node must wait
until all its users have had their turn, which visiting in reverse topological order guarantees.
"""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import GraphError, ShapeError
from ..functions.shaping import numbers
from ..ops.arrays import quietly
from ..ops.indexing import add_at, index
from .shares import shares

if TYPE_CHECKING:
    from .node import Node

Grads = dict["Node", Any]


def topological_order(root: "Node", follow: Callable[["Node"], bool] | None = None) -> list["Node"]:
    """`root` and all the tracked nodes that it depends on, each one after its inputs.

    A node that `follow` rejects is listed, but its inputs are not looked at.
    """
    seen: set[Any] = {root, None}
    nodes = [root]
    for node in nodes:  # the list grows as we go, so there is no recursion, and no limit on depth
        if node.op is not None and (follow is None or follow(node)):
            inputs = node.inputs
            if len(inputs) > 2 and seen.issuperset(inputs):
                continue  # only for speed: a neuron's many inputs have usually all been seen
            for source in inputs:
                if source not in seen:
                    seen.add(source)
                    nodes.append(source)
    nodes.sort(key=attrgetter("_order"))
    return nodes


@quietly
def backpropagate(
    order: Sequence["Node"],
    g: Any,
    wanted: Container["Node"] | None = None,
    operands_of: Callable[["Node"], Sequence[Any]] | None = None,
) -> Grads:
    """Send the gradient g back from the last node of `order`, and return every node's gradient.

    A node that nothing reached is left out. No `.grad` is touched. Only `wanted` nodes need a
    gradient, if that is given; `operands_of` replaces `node.saved` as what the rules are given.
    """
    walk = Walk(grads := {order[-1]: g}, wanted, operands_of, {})
    for node in reversed(order):
        if node.op is not None and node in grads:
            if operands_of is None:
                node._pass_back(grads[node], walk)  # pass_back, or a Value's short cut to it
            else:
                pass_back(node, grads[node], walk)
    return grads


@dataclass(slots=True)
class Walk:
    """The running totals of one backward pass."""

    grads: Grads
    wanted: Container["Node"] | None
    operands_of: Callable[["Node"], Sequence[Any]] | None
    buffers: Grads  # the totals that no one else holds, which may be added to in place


def pass_back(node: Any, g: Any, walk: Walk) -> None:
    """One step of the chain rule: add each input's share of g to that input's total."""
    grads = walk.grads
    if node.op is index and _add_in_place(node, g, walk):
        return
    operands = node.saved if walk.operands_of is None else walk.operands_of(node)
    for source, share in zip(node.inputs, shares(node, g, operands, walk.wanted)):  # noqa: B905
        if share is not None:
            grads[source] = grads[source] + share if source in grads else share


def _add_in_place(node: Any, g: Any, walk: Walk) -> bool:
    """Picking n elements one by one would cost n² if each share were a whole array of zeros."""
    source = node.inputs[0]
    total: Any = walk.grads.get(source)
    if walk.operands_of is not None or type(total) is not np.ndarray:
        return False
    if total is not walk.buffers.get(source):
        total = walk.grads[source] = walk.buffers[source] = total.copy()
    add_at(total, g, *node.saved[2:], **node.options)
    return True


def seed(root: "Node", gradient: Any = None) -> Any:
    """The gradient that a backward pass starts from: ∂root/∂root = 1, unless one is given."""
    if not root._tracked:
        raise GraphError(
            "this result tracks no gradients: it was made under no_grad, or from constants alone. "
            "Make its inputs with requires_grad=True"
        )
    data = root._data if root.op is None else root.saved[0]
    if gradient is not None:
        given = numbers(gradient)
        if given.shape != np.shape(data):
            raise ShapeError(
                f"the gradient has shape {given.shape} but the node has {np.shape(data)}"
            )
        return float(given) if type(data) is float else given.astype(data.dtype)
    if type(data) is float:
        return 1.0
    if data.size != 1:
        raise GraphError(
            f"a gradient is the slope of one number, but this has shape {data.shape}. Reduce it "
            "with .sum() or .mean(), or pass a gradient of that shape"
        )
    return np.ones(data.shape, data.dtype) if data.shape else data.dtype.type(1)
