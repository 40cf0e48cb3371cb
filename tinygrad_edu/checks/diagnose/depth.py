"""Gradients that shrink or grow on their way back through the layers.

The measure is δ = ∂J/∂z. In ∂J/∂W = δ aᵀ the effect can hide, because weights that shrink δ on the
way back shrink a on the way forward just as much.
"""

from collections.abc import Iterator
from typing import Any

from ...inspection.network import RECURRENT, Network
from ...ops.elementary import sigmoid
from ..layer_gradients import LayerGradient, gradient_norm, measure, uses_by_layer
from ..wording import called, layer_name, shown
from .costs import Costs
from .findings import Finding

VANISHING = 1e-4  # the first layer's δ, as a fraction of the last layer's
STALLED = 0.05  # the same, in a deep network that does no better than a constant guess
EXPLODING = 100.0  # the same ratio, when some weights' gradient is also LARGE
LARGE = 10.0
DEEP = 3  # the fewest layers that show a trend


def vanishing_or_exploding(network: Network, costs: Costs) -> Iterator[Finding]:
    """Compare the gradient in the early layers with that in the last."""
    layers = [(measure(network, name, uses), uses) for name, uses in uses_by_layer(network)]
    layers = [(size, uses) for size, uses in layers if size.delta]
    sizes = [size for size, _ in layers]
    # A shallow network that has solved its task may pass little back, and has no need to.
    if len(sizes) >= (2 * DEEP - 1 if network.is_solved else DEEP):
        first, last = sizes[0], sizes[-1]
        is_stalled = len(sizes) >= 2 * DEEP and 0.9 < costs.mean / costs.chance < 1.1
        if first.delta < (STALLED if is_stalled else VANISHING) * last.delta:
            guess = f"ln {costs.classes} = " * bool(costs.classes) + shown(costs.chance, 3)
            stall = f"The loss is about that of a constant guess, {guess}. " * is_stalled
            yield Finding(
                "vanishing",
                f"The gradient shrinks on its way back: in {called(first.name)} it is "
                f"{shown(first.delta / last.delta, 2)} times that in {called(last.name)}, so the "
                f"early layers hardly learn. {stall}{_table(sizes)}",
                _against_vanishing(network),
                layers[0][1][0].node,
                first.name,
            )
            return
    if any(size.norm > LARGE for size in sizes):
        yield from _exploding(network, layers)


def _against_vanishing(network: Network) -> str:
    usual = (
        "weights of about √(2 / inputs), which nn.init.kaiming_normal_ gives, fewer layers, "
        "normalisation layers or skip connections"
    )
    if any(node.op is sigmoid and node in network.hidden for node in network.order):
        return f"Use ReLU or tanh rather than sigmoid, {usual}."
    return f"If this began during training, lower the learning rate. Otherwise use {usual}."


def _exploding(network: Network, layers: list[Any]) -> Iterator[Finding]:
    """A recurrent layer is met at many depths, and counts once for each."""
    stages: dict[int, tuple[str, list[Any]]] = {}
    for size, uses in layers:
        for use in uses:
            stages.setdefault(network.depth[use.node], (size.name, []))[1].append(use.node)
    found = [(gradient_norm(network, stages[d][1]), *stages[d]) for d in sorted(stages)]
    found = [stage for stage in found if stage[0]]
    if len(found) < DEEP:
        return
    # One late step may have almost no error by chance, so several stand for the end.
    late, late_name, late_nodes = max(found[-max(len(found) // 8, 1) :], key=lambda stage: stage[0])
    peak, name, nodes = max(found, key=lambda stage: stage[0])
    if peak > EXPLODING * late:
        start, end, scope = called(name), called(late_name), network.scope_of.get(nodes[0])
        if late_nodes[0].op in RECURRENT and scope is network.scope_of.get(late_nodes[0]):
            name = late_name = layer_name(scope) or name
        if name == late_name:
            start, end = f"the early steps of {called(name)}", "its last steps"
        yield Finding(
            "exploding",
            f"The gradient grows on its way back: in {start} it reaches "
            f"{shown(peak / late, 2)} times that in {end}, so one step can wreck the weights. "
            f"{_table([size for size, _ in layers])}",
            "Start from smaller weights, of about 1 / √inputs; or add normalisation layers, or "
            "clip the gradient.",
            nodes[0],
            name,
        )


def _table(sizes: list[LayerGradient]) -> str:
    entries = [f"{size.name}: {shown(size.delta, 2)}" for size in sizes]
    entries = entries if len(entries) <= 12 else [*entries[:6], "...", *entries[-6:]]
    return f"The norm of ∂J/∂z by layer is {', '.join(entries)}."
