"""`diagnose`: which faults are looked for, and in what order."""

from ...engine.node import Node
from ...inspection import Network
from ...ops.quiet import quietly
from .costs import Costs
from .depth import vanishing_or_exploding
from .findings import Diagnosis, Finding
from .misuse import accidental_broadcasts, applied_twice, wrong_axis, wrong_sign
from .non_finite import in_backward_pass, in_forward_pass
from .scale import overconfident, spoilt_weights, unscaled_inputs
from .units import dead_or_saturated
from .wiring import identical_units, stacked_linear_layers, without_gradient


@quietly
def diagnose(node: Node) -> Diagnosis:
    """Look for the common faults in the graph behind `node`, which is usually a loss.

    The result lists the findings, and is empty if there are none. No `.grad` changes.

    >>> from tinygrad_edu import Value
    >>> x = Value(-1.0, label="x")
    >>> [finding] = diagnose((x.log() + 1) ** 2)
    >>> finding.message
    'log (node v1) made the first NaN in the forward pass, from x = -1.'
    >>> bool(diagnose(x.exp()))
    False
    """
    network = Network(node)
    costs = Costs(network)
    slips = [*without_gradient(network), *slips_in(network, costs)]
    # Once there is a NaN, the sizes of activations and gradients mean nothing.
    if non_finite := in_forward_pass(network) or in_backward_pass(network):
        return Diagnosis([*non_finite, *slips])
    if any(slip.kind in ("symmetric", "ascending") for slip in slips):
        return Diagnosis(slips)  # stuck units and odd gradients follow from these
    harm = blocked_gradients(network, costs)
    if spoilt := [*spoilt_weights(network, costs)]:
        harm = [*spoilt, *harm[:1]]  # the cause, and the first place where it shows
    harm = harm or [*overconfident(costs)]
    if costs.mean > (0.5 if harm else 10) * costs.chance:
        harm = [*unscaled_inputs(network)] or harm
    return Diagnosis([*harm, *slips])


def slips_in(network: Network, costs: Costs) -> list[Finding]:
    """The faults in how the graph was put together, which no training will mend."""
    return [
        *wrong_sign(costs),
        *identical_units(network),
        *wrong_axis(network),
        *accidental_broadcasts(network),
        *applied_twice(network),
        *stacked_linear_layers(network),
    ]


def blocked_gradients(network: Network, costs: Costs) -> list[Finding]:
    """The faults in how the gradient passes back, at today's weights."""
    return [*dead_or_saturated(network), *vanishing_or_exploding(network, costs)]
