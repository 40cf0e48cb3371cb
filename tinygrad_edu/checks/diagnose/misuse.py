"""Code that runs, and even trains a little, but computes something other than was meant."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...engine.node import Node
from ...inspection.network import REARRANGEMENTS, Network
from ...ops import (
    activations,
    arithmetic,
    elementary,
    indexing,
    losses,
    products,
    reductions,
    shapes,
)
from ...ops.arrays import Array
from ..wording import describe, layer_name
from .costs import Costs
from .findings import Finding
from .wiring import is_made_of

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


def wrong_sign(costs: Costs) -> Iterator[Finding]:
    """A loss that is minus a cost, so that descent makes the cost grow."""
    if costs.is_negated:
        yield Finding(
            "ascending",
            "The loss has the wrong sign: it is lower the worse the predictions are, so going "
            "downhill makes the model worse.",
            "Negate the loss. An error is minimised as it is, and a log-probability needs a minus: "
            "-log(p).",
            costs.terms[0].node,
            None,
        )


def wrong_axis(network: Network) -> Iterator[Finding]:
    """Normalising down the columns where each row was meant. A loop is reported once."""
    for node in network.order:
        if len(node.shape) == 2 and min(node.shape) > 1 and (fault := _axis_fault(network, node)):
            layer = layer_name(network.scope_of.get(node))
            yield Finding("axis", f"{describe(network, node)} {fault[0]}", fault[1], node, layer)
            return


_OVER_THE_BATCH = (
    "normalises over dimension 0, which is the batch. Each class then sums to 1 over the samples, "
    "and a sample's prediction depends on the others.",
    "Normalise over the classes, with dim=1 or dim=-1.",
)
_NO_KEEPDIM = (
    "combines a square matrix with one number for each of its rows. Without keepdim those numbers "
    "broadcast as a row, so column j gets the number that was meant for row j.",
    "Keep the dimension, as in c / c.sum(1, keepdim=True).",
)


def _axis_fault(network: Network, node: Any) -> tuple[str, str] | None:
    if node.op in (activations.softmax, activations.log_softmax):
        is_wrong = node.options["dims"] == (0,) and _has_samples_in_rows(network, node.inputs[0])
        return _OVER_THE_BATCH if is_wrong else None
    if node.op not in (arithmetic.div, arithmetic.sub):
        return None
    whole, part = node.inputs
    if whole is None or part is None or not is_made_of(part, whole):
        return None
    dims = part.options.get("dims")
    if dims == (1,) and len(part.shape) == 1:
        return _NO_KEEPDIM
    is_softmax = whole.op is elementary.exp and part.op is reductions.reduce_sum
    if is_softmax and dims == (0,) and _has_samples_in_rows(network, whole.inputs[0]):
        return _OVER_THE_BATCH
    return None


def _has_samples_in_rows(network: Network, node: Any) -> bool:
    """True of x Wᵀ + b and x @ W + b, but not of W @ x."""
    while node is not None and node.op is not None and node.op.elementwise:
        node = max(node.inputs, key=lambda x: (network.depth[x], x is not None and bool(x.op)))
    if node is None or len(node.shape) != 2 or not (weights := network.weights(node)):
        return False
    if node.op is products.matmul:
        return is_made_of(node.inputs[1], weights[0])
    return node.op in (products.linear, indexing.index)
