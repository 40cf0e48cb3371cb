"""Reading a loss: which costs it adds up, with what sign, and what a constant guess would score."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ...inspection.network import Network
from ...ops import activations, arithmetic, elementary, losses, piecewise
from ...ops.powers import power

BATCH = 8  # the fewest samples whose mean cost says much

_CLASS_LOSSES = (losses.cross_entropy, losses.soft_cross_entropy, losses.nll_loss)
_BINARY_LOSSES = (losses.binary_cross_entropy, losses.binary_cross_entropy_with_logits)
_SUMS = (arithmetic.add, arithmetic.sub, arithmetic.neg)


class Term(NamedTuple):
    """Costs cᵢ ≥ 0 that the loss adds up as Σ gᵢ cᵢ."""

    node: Any
    total: float  # Σ gᵢ cᵢ
    weight: float  # Σ gᵢ, which is 1 for a mean and negative for the wrong sign
    samples: int
    classes: int = 0  # K, for a cross-entropy
    targets: Any = None  # for a squared error


class Costs:
    """The terms of a loss, apart from penalties on the weights. Unknown numbers are NaN."""

    def __init__(self, network: Network) -> None:
        is_loss = bool(network.uses) and not network.root.shape
        found = [_term(network, node) for node in _summands(network)] if is_loss else []
        self.terms = [] if None in found else [term for term in found if term and term.weight]
        self.samples = sum(term.samples for term in self.terms)
        self.weight = sum(term.weight for term in self.terms)
        self.is_negated = bool(self.terms) and all(term.weight < 0 for term in self.terms)
        self.mean = sum(t.total for t in self.terms) / self.weight if self.weight else math.nan
        counts = {term.classes for term in self.terms}
        self.classes = counts.pop() if len(counts) == 1 else 0
        self.chance = math.log(self.classes) if self.classes > 1 else math.nan
        if self.samples >= BATCH and all(term.targets is not None for term in self.terms):
            # The best constant is the mean, and its squared error is the variance.
            self.chance = float(np.hstack([np.ravel(t.targets) for t in self.terms]).var())
            self.chance = self.chance or math.nan


def _summands(network: Network) -> Iterator[Any]:
    """The nodes that the root is a weighted sum of."""
    reached: set[Any] = {network.root}
    for node in reversed(network.order):
        if node not in reached or node.op is None:
            continue
        sources = [source for source in node.inputs if source is not None]
        if node.op.linear or node.op in _SUMS or _is_scaling(node):
            reached.update(sources)
        elif any(source.op is not None for source in sources):
            yield node


def _is_scaling(node: Any) -> bool:
    """Times or over a constant. One of mixed signs, as rewards are, makes no sum of costs."""
    if node.op is arithmetic.mul and None in node.inputs:
        factor = node.saved[1 + node.inputs.index(None)]
        return np.size(factor) == 1 or bool(np.all(factor >= 0))
    return node.op is arithmetic.div and node.inputs[1] is None


def _term(network: Network, node: Any) -> Term | None:
    op, (out, x, *others), g = node.op, node.saved, network.grad(node)
    classes, targets, samples = 0, None, int(np.count_nonzero(g))
    weight, total = float(np.sum(g)), float(np.sum(np.where(g == 0, 0.0, g * out)))
    if op.kind == "loss" and op is not losses.gaussian_nll_loss:
        classes = x.shape[1] if op in _CLASS_LOSSES else 2 * (op in _BINARY_LOSSES)
        targets = others[0] if op is losses.mse_loss else None
        if (reduction := node.options.get("reduction", "none")) != "none":
            samples = len(x) if op in _CLASS_LOSSES else np.size(x)
            weight *= samples if reduction == "sum" else 1
    elif op is activations.log_softmax or (op is elementary.log and not np.any(x > 1.001)):
        weight, classes = -weight, _classes(node)  # the cost is -ln p
        if op is elementary.log and not classes:
            return None
    elif _is_square(node):
        error = node.inputs[0]
        if error.op in _SUMS and None in error.inputs:
            targets = error.saved[1 + error.inputs.index(None)]
    elif op not in (piecewise.absolute, piecewise.relu):
        return None
    return Term(node, total, weight, samples, classes, targets)


def _is_square(node: Any) -> bool:
    if node.op is power:
        return node.inputs[1] is None and bool(np.all(node.saved[2] == 2))
    return node.op is arithmetic.mul and node.inputs[0] is node.inputs[1]


def _classes(node: Any) -> int:
    """How many classes the probability behind this logarithm is shared among, or 0."""
    while node is not None and node.op is not None:
        if node.op in (activations.softmax, activations.log_softmax):
            return math.prod(node.shape[d] for d in node.options["dims"])
        if node.op is elementary.sigmoid:
            return 2
        if node.op is arithmetic.div:  # a softmax by hand
            return node.shape[-1] if node.shape else _addends(node.inputs[1])
        if not (node.op.moves or node.op in (*_SUMS, elementary.log, piecewise.clamp)):
            break
        node = node.inputs[0] if node.inputs[0] is not None else node.inputs[-1]
    return 0


def _addends(node: Any) -> int:
    """The number of exponentials in e₁ + e₂ + …"""
    count = 0
    while node is not None and node.op is arithmetic.add:
        count += sum(x is not None and x.op is elementary.exp for x in node.inputs)
        node = node.inputs[0]
    return count
