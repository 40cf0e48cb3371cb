"""Numbers of the wrong size: in the inputs, in the scores, and in the weights."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...inspection.network import Network
from ...ops import products
from ...ops.arrays import Array
from ...ops.windows import conv2d
from ..wording import called, shown
from .costs import BATCH, Costs
from .findings import Finding
from .wiring import by_unit, layers_of

LARGE_INPUT = 50.0  # a column's root mean square
UNEVEN = 100.0  # the same, over the spread of a typical column


def unscaled_inputs(network: Network) -> Iterator[Finding]:
    """A column's size multiplies its weight's gradient. That is a fault only if harm is seen."""
    for name, uses in layers_of(network)[:1]:
        tables = [x for use in uses if (x := _data(use.node)) is not None]
        if not tables or not (x := np.vstack(tables).astype(float)).size:
            return
        if not np.isfinite(x).all():
            return  # which is another fault
        sizes, spreads = np.sqrt(np.mean(x**2, 0)), np.sort(x.std(0))
        spreads = spreads[spreads > 1e-9 * sizes.max()]
        is_uneven = len(x) >= BATCH and len(spreads) > 1
        is_uneven = is_uneven and sizes.max() > UNEVEN * spreads[(len(spreads) - 1) // 2]
        if is_uneven or sizes.max() > LARGE_INPUT:
            large, small = sizes.argmax(), np.where(sizes > 0, sizes, np.inf).argmin()
            other = f", and column {small} about {shown(sizes[small], 2)}" * bool(large != small)
            yield Finding(
                "unscaled",
                f"The inputs of {called(name)} are not scaled: column {large} is about "
                f"{shown(sizes[large], 3)}{other}. A weight's gradient grows with its input, so "
                "no one learning rate suits all the weights.",
                "Standardise each column, x = (x - x.mean(0)) / x.std(0), and use the training "
                "set's mean and deviation for the test set too. Divide pixels by 255.",
                uses[0].node,
                name,
            )


def _data(node: Any) -> Array | None:
    """The untracked inputs of a layer, with a row for each sample."""
    if node.op is products.weighted_sum:
        n = len(node.inputs) // 2
        return np.array([node.saved[1 + n : 1 + 2 * n]]) if node.inputs[n] is None else None
    if None not in node.inputs[:2]:
        return None
    position = node.inputs.index(None)
    x = np.atleast_2d(node.saved[1 + position].T if position else node.saved[1])
    x = np.moveaxis(x, -3, -1) if node.op is conv2d else x
    return x.reshape(-1, x.shape[-1]) if x.size else None


def overconfident(costs: Costs) -> Iterator[Finding]:
    """Scores near 0 give each of K classes the probability 1 / K, and so a loss of ln K."""
    limit = (3 * costs.chance + 1) * (1 if costs.samples >= BATCH else 3)
    if costs.classes and costs.weight > 0 and costs.mean > limit:
        yield Finding(
            "overconfident",
            f"The loss is {shown(costs.mean, 3)} a sample, where an even guess among "
            f"{costs.classes} classes gives ln {costs.classes} = {costs.chance:.3g}. The scores "
            "are large, so the network is sure of wrong answers.",
            "Start from smaller weights, of about 1 / √inputs, above all in the last layer, and "
            "from biases of 0. The first loss should be near ln K.",
            costs.terms[0].node,
            None,
        )


def spoilt_weights(network: Network, costs: Costs) -> Iterator[Finding]:
    """A step adds δ aᵀ, so huge steps leave large weights that point mostly one way.

    Random weights, however large, spread over all directions.
    """
    if not (costs.samples >= BATCH and costs.mean > 0.9 * costs.chance):
        return
    for name, uses in layers_of(network):
        w = by_unit(uses, network.value).astype(float)
        if min(w.shape) < 8 or not 2 < (gain := math.sqrt(np.sum(w**2) / len(w))) < 1e150:
            continue
        if np.linalg.norm(w, 2) ** 2 > (0.15 + 3 / min(w.shape)) * np.sum(w**2):
            yield Finding(
                "diverging",
                f"The loss is {shown(costs.mean, 3)}, where a constant guess gives "
                f"{shown(costs.chance, 3)}, and the weights of {called(name)} are {shown(gain, 2)} "
                "times 1 / √inputs and point mostly one way. Steps that are too large do that.",
                "Make the model afresh, and train it with a tenth of the learning rate.",
                uses[0].node,
                name,
            )
            return
