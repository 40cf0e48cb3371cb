"""`gradcheck`: is the gradient that `backward` finds the slope that the function really has?"""

from collections.abc import Callable
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from ..engine.grad_mode import enable_grad
from ..ops.arrays import Shape, quietly
from .arguments import subject_of
from .blame import SUSPECTS, Cause, Detective, Leak, WrongRule, is_custom
from .comparison import Agreement, Comparison, Discrepancy, Doubt
from .slips import recognise
from .subject import Layout, Subject


class GradientMismatch(AssertionError):
    """A gradient differs from finite differences. The message says where, and why."""

    order: int
    input: str  # the name of the input
    index: Shape  # the element of it
    analytic: float  # the slope according to the backward pass
    numeric: float  # the slope according to finite differences
    op: str | None  # the name of the op whose rule is at fault, if one is


class Unjudged(NamedTuple):
    """An element, or a stretch of `size` of them, whose gradient could not be measured."""

    order: int
    where: str
    size: int
    reason: str


@dataclass(repr=False)
class Report:
    """What `gradcheck` found. It is true if, at every order, some gradient could be judged."""

    judged: list[int] = field(default_factory=list)  # how many elements agreed, at each order
    unjudged: list[Unjudged] = field(default_factory=list)

    def __bool__(self) -> bool:
        return all(self.judged)

    def __repr__(self) -> str:
        lines = []
        for order, judged in enumerate(self.judged, 1):
            doubts = [doubt for doubt in self.unjudged if doubt.order == order]
            total = judged + sum(doubt.size for doubt in doubts)
            agrees = f"the gradient agrees with finite differences at {judged} of {total} elements"
            lines.append(f"Order {order}: {agrees if judged else 'nothing could be judged'}.")
            lines += [f"  Could not judge {doubt.where}: {doubt.reason}." for doubt in doubts[:8]]
            if doubts[8:]:
                lines.append(f"  And {len(doubts[8:])} more, which are in .unjudged.")
        return "\n".join(lines)


def gradcheck(f: Callable[..., Any], *inputs: Any, order: int = 1) -> Report:
    """Check f's derivatives at `inputs`, up to `order`, against finite differences in float64.

    It returns a report, or raises `GradientMismatch`. Every input that holds floats is checked, and
    so are the parameters of any module that f is, is given, or mentions. Labels, indices and
    options are passed on as they are. No input and no `.grad` is changed.

    >>> gradcheck(lambda x: x.relu() * 3, [2.0, 0.0, -1.0])
    Order 1: the gradient agrees with finite differences at 2 of 3 elements.
      Could not judge x[1] = 0: f has a kink or a jump here, or changes too fast to measure.
    """
    if not callable(f):
        raise TypeError(
            f"gradcheck needs a function and its inputs, as in gradcheck(lambda x: x * x, 3.0), "
            f"not a {type(f).__name__}"
        )
    if not isinstance(order, Integral) or order < 1:
        raise ValueError(f"order must be a whole number, 1 or more, not {order!r}")
    return _check(f, inputs, order)


@quietly
def _check(f: Callable[..., Any], inputs: tuple[Any, ...], highest: int) -> Report:
    report = Report()
    with enable_grad(), subject_of(f, inputs) as original:
        if not original.leaves:
            raise ValueError(
                "gradcheck found nothing to differentiate by. Give it f's inputs as floats, as in "
                "gradcheck(f, 2.0), or a module that has parameters"
            )
        if not np.array_equal(original.centre.values, original.values(original.point), True):
            raise ValueError(
                "f gave two different results for the same inputs, so it has no slope to measure. "
                "Draw its random numbers outside it, or with tg.rand and the like"
            )
        subject = original
        for order in range(1, highest + 1):
            if order > 1:
                subject = subject.derivative("g" + "'" * (order - 2))
            _check_order(subject, original, order, report)
    return report


def _check_order(subject: Subject, original: Subject, order: int, report: Report) -> None:
    comparison, detective = Comparison(subject), Detective()
    connected = original.centre.output in original.centre.wanted and original.centre.values.size
    judged, certain = 0, True
    for finding in comparison.findings():
        if isinstance(finding, Discrepancy):
            cause = detective.cause(comparison, finding)
            if not isinstance(cause, Doubt):
                if isinstance(cause, Leak) and order > 1:  # was it a rule that left the graph?
                    kinds = {node.op: node for node in original.centre.nodes if is_custom(node)}
                    cause = detective.wrong_rule(kinds.values(), order) or cause
                raise _mismatch(comparison, finding, cause, order)
            finding = cause
        if isinstance(finding, Agreement) and not connected:
            finding = Doubt(finding.elements, "f's result is not computed from it")
        certain = certain and isinstance(finding, Agreement) and finding.precise
        if finding.elements[0] >= original.point.size:
            continue  # g is moved too, but it is none of the user's inputs
        size = int(np.count_nonzero(finding.elements < original.point.size))
        if isinstance(finding, Agreement):
            judged += size
        else:
            where = _spell(subject, finding.elements[:size])
            report.unjudged.append(Unjudged(order, where, size, finding.reason))
    report.judged.append(judged)

    # What cannot be seen through the whole of f, as in op(x) + 1e20, may be plain at the op itself.
    if not certain and order == 1 and len(subject.centre.nodes) > 1:
        custom = list(filter(is_custom, subject.centre.nodes))
        if wrong := detective.wrong_rule(custom[:SUSPECTS]):
            raise _mismatch(wrong.comparison, wrong.discrepancy, wrong, order)


def _spell(subject: Subject, elements: Any) -> str:
    first, last = (subject.inputs.spell(int(element)) for element in elements[[0, -1]])
    if len(elements) > 1:
        return f"{len(elements)} elements from {first} to {last}"
    return f"{first} = {subject.point[elements[0]]:.10g}"


def _mismatch(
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
        f"{derivative} is wrong at {_spell(subject, found.elements)}. For the slope of {output}:\n"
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
