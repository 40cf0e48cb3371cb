"""`diagnose`: which faults are looked for, and in what order."""

from ...engine.node import Node
from ...inspection import Network
from ...ops.quiet import quietly
from .depth import vanishing_or_exploding
from .findings import Diagnosis
from .misuse import accidental_broadcasts, applied_twice
from .non_finite import in_backward_pass, in_forward_pass
from .units import dead_or_saturated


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
    # Once there is a NaN, the sizes of activations and gradients mean nothing.
    findings = in_forward_pass(network) or in_backward_pass(network)
    findings = findings or [*dead_or_saturated(network), *vanishing_or_exploding(network)]
    return Diagnosis([*findings, *accidental_broadcasts(network), *applied_twice(network)])
