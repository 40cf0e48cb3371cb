"""Code that runs, and even trains a little, but computes something other than was meant."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...engine.node import Node
from ...inspection.network import REARRANGEMENTS, Network
from ...ops import activations, arithmetic, elementary, indexing, losses, shapes
from ...ops.arrays import Array
from ..wording import describe, layer_name
from .findings import Finding

_MOVES = {*REARRANGEMENTS, indexing.index, shapes.stack, shapes.cat}

_SOFTMAX_TWICE = (
    "softmax",
    "which applies a softmax itself. The second one flattens the probabilities, so the loss cannot "
    "fall to 0 and the gradients are weak",
    "Remove the softmax, and pass the raw scores.",
)
_SOFTMAX_WITHOUT_LOG = (
    "softmax",
    "which expects the logarithms of probabilities",
    "Use log_softmax, or pass the raw scores to cross_entropy.",
)
_SIGMOID_TWICE = (
    "sigmoid",
    "which applies a sigmoid itself. The second one keeps every probability from 0.5 to 0.73",
    "Remove the sigmoid, and pass the raw scores.",
)
_MISTAKES = {
    losses.cross_entropy: _SOFTMAX_TWICE,
    losses.soft_cross_entropy: _SOFTMAX_TWICE,
    losses.nll_loss: _SOFTMAX_WITHOUT_LOG,
    losses.binary_cross_entropy_with_logits: _SIGMOID_TWICE,
}


def applied_twice(network: Network) -> Iterator[Finding]:
    """Probabilities given to a loss that wants scores. A loop over samples is reported once."""
    origin: dict[Any, Any] = {}  # what each node is a rearrangement of
    reported = set()
    for node in network.order:
        if node.op in _MOVES:
            origin[node] = origin.get(node.inputs[0], node.inputs[0])
        elif node.op in _MISTAKES and node.op not in reported:
            kind, consequence, advice = _MISTAKES[node.op]
            source = origin.get(node.inputs[0], node.inputs[0])
            if source is not None and _function(source, node.saved[1]) == kind:
                reported.add(node.op)
                what = describe(network, source)
                what = what if source.op.name == kind else f"a {kind} that ends in {what}"
                loss = node.op.name.removeprefix("soft_")
                message = f"The output of {what} goes into {loss}, {consequence}."
                layer = layer_name(network.scope_of.get(source))
                yield Finding(kind, message, advice, source, layer)


def _function(source: Any, scores: Array) -> str | None:
    if source.op in (activations.softmax, elementary.sigmoid):
        return str(source.op.name)
    by_hand = source.op in (arithmetic.div, elementary.exp) and np.ndim(scores) == 2
    if by_hand and scores.size and np.all(scores >= 0) and np.allclose(scores.sum(1), 1):
        return "softmax"
    return None


def accidental_broadcasts(network: Network) -> Iterator[Finding]:
    """A column of shape (n, 1) that met a vector of shape (n,). A loop is reported once."""
    reported = set()
    for node in network.order:
        shape = node.shape
        if len(shape) != 2 or shape[0] != shape[1] or shape[0] < 2 or node.op is None:
            continue
        n, given = shape[0], [np.shape(x) for x in node.saved[1:]]
        if not node.op.elementwise or shape in given or not {(n, 1), (n,)} <= set(given):
            continue
        column, vector = given.index((n, 1)), given.index((n,))
        layer = layer_name(network.scope_of.get(node))
        if (node.op, layer) in reported or _is_meant(network, node, column, vector):
            continue
        reported.add((node.op, layer))
        first, second = (_operand(network, node, i) for i in (column, vector))
        yield Finding(
            "broadcast",
            f"{describe(network, node)} combines {first} with {second}. They broadcast to {shape}, "
            "which pairs every element of one with every element of the other.",
            "To pair them one to one, use .squeeze(1) on the first or .unsqueeze(1) on the second. "
            "If you do mean all the pairs, say so with [None, :] on the second.",
            node,
            layer,
        )


def _is_meant(network: Network, node: Node, column_at: int, vector_at: int) -> bool:
    """As in a[:, None] * b, a.unsqueeze(1) - a, or one feature times a parameter for each unit."""
    column, vector = node.inputs[column_at], node.inputs[vector_at]
    if vector in network.parameter_names:
        return True
    if column is None or column.op not in (indexing.index, shapes.reshape):
        return False
    return column.inputs[0] is vector or None in column.options.get("pattern", ())


def _operand(network: Network, node: Any, position: int) -> str:
    source = node.inputs[position]
    name = network.given_name(network.constant(node, position) if source is None else source)
    if not name and (layer := layer_name(network.scope_of.get(source))):
        name = f"the output of layer {layer}"
    name = name or network.names.get(source, "a constant")
    return f"{name} of shape {np.shape(node.saved[position + 1])}"
