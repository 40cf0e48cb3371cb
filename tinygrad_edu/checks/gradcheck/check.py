"""`gradcheck` and its report."""

from collections.abc import Callable
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from ...engine.grad_mode import enable_grad
from ...ops.quiet import quietly
from .arguments import subject_of
from .blame import SUSPECTS, Detective, Leak, is_custom
from .comparison import Agreement, Comparison, Discrepancy, Doubt
from .mismatch import mismatch
from .subject import Subject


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


def gradcheck(f: Callable[..., Any], *inputs: object, order: int = 1) -> Report:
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
    for verdict in comparison.verdicts():
        if isinstance(verdict, Discrepancy):
            cause = detective.cause(comparison, verdict)
            if not isinstance(cause, Doubt):
                if isinstance(cause, Leak) and order > 1:  # was it a rule that left the graph?
                    kinds = {node.op: node for node in original.centre.nodes if is_custom(node)}
                    cause = detective.wrong_rule(kinds.values(), order) or cause
                raise mismatch(comparison, verdict, cause, order)
            verdict = cause
        if isinstance(verdict, Agreement) and not connected:
            verdict = Doubt(verdict.elements, "f's result is not computed from it")
        certain = certain and isinstance(verdict, Agreement) and verdict.precise
        if verdict.elements[0] >= original.point.size:
            continue  # g is moved too, but it is none of the user's inputs
        size = int(np.count_nonzero(verdict.elements < original.point.size))
        if isinstance(verdict, Agreement):
            judged += size
        else:
            where = subject.spell(verdict.elements[:size])
            report.unjudged.append(Unjudged(order, where, size, verdict.reason))
    report.judged.append(judged)

    # What cannot be seen through the whole of f, as in op(x) + 1e20, may be plain at the op itself.
    if not certain and order == 1 and len(subject.centre.nodes) > 1:
        custom = list(filter(is_custom, subject.centre.nodes))
        if wrong := detective.wrong_rule(custom[:SUSPECTS]):
            raise mismatch(wrong.comparison, wrong.discrepancy, wrong, order)
