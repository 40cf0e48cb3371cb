"""The error that says which gradient is wrong, and why."""

import numpy as np

from ...ops.arrays import Shape
from .blame import Cause, Leak, WrongRule
from .comparison import Comparison, Discrepancy
from .slips import recognise
from .subject import Layout


class GradientMismatch(AssertionError):
    """A gradient differs from finite differences. The message says where, and why."""

    order: int
    input: str  # the name of the input
    index: Shape  # the element of it
    analytic: float  # the slope according to the backward pass
    numeric: float  # the slope according to finite differences
    op: str | None  # the name of the op whose rule is at fault, if one is


def mismatch(
    comparison: Comparison, found: Discrepancy, cause: Cause, order: int
) -> GradientMismatch:
    subject = comparison.subject
    found, output = comparison.sharpened(found)
    if output is None:
        names = Layout(subject.centre.parts).names
        g = np.array2string(found.seed, threshold=6, edgeitems=3, separator=", ")
        output = f"{names[0] if len(names) == 1 else 'the outputs'}, weighted by g = {g}"
    elif found.seed.sum() != 1:
        output += f", times g = {found.seed.sum():g}"
    derivative = "The gradient" if order == 1 else f"The derivative of order {order}"
    numeric = found.numeric if abs(found.numeric) > found.error else 0.0
    error = GradientMismatch(
        f"{derivative} is wrong at {subject.spell(found.elements)}. For the slope of {output}:\n"
        f"  backward gives           {found.analytic:.8g}\n"
        f"  finite differences give  {numeric:.8g} (± {found.error:.0e})\n"
        f"{_explanation(cause)}"
    )
    which, error.index = subject.inputs.locate(int(found.elements[0]))
    error.input, error.order = subject.inputs.names[which], order
    error.analytic, error.numeric = found.analytic, numeric
    error.op = cause.node.op.name if isinstance(cause, WrongRule) else None
    return error


def _explanation(cause: Cause) -> str:
    if isinstance(cause, Leak):
        what = f"an operand of {cause.node.op.name!r}" if cause.node is not None else "the result"
        return (
            f"The graph is cut: {what} changes with this input, but is not tracked. Look for "
            ".data, .item(), .detach() or no_grad, or for an op that has no rules."
        )
    if not isinstance(cause, WrongRule):
        return "Each op's rule is right on its own, so the fault is in how their shares are added."
    node, subject = cause.node, cause.comparison.subject
    op = f"the op {node.op.name!r}" + (f" (at the node {node.label!r})" if node.label else "")
    if cause.order > 1:
        return (
            f"The rule of {op} gives the right numbers, but cannot be differentiated again. It "
            "must use only operators and other ops, with no .data, .item() or saved array."
        )
    element = int(cause.discrepancy.elements[0])
    which, _ = subject.inputs.locate(element)
    position = [i for i, source in enumerate(node.inputs) if source is not None][which]
    slip = recognise(node, position, element - subject.inputs.edges[which])
    return f"The rule for input {position} of {op} is at fault. {slip or ''}".rstrip()
