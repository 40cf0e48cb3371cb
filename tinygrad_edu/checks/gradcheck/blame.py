"""Finding the node that is to blame for a discrepancy.

Move the input a little. At each node, g · Δout should equal the sum of share · Δinput. What is left
over at all the nodes adds up to the whole discrepancy, so the largest leftovers are the suspects.
Each suspect's op is then checked on its own.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from ...engine.node import Node
from ...engine.zero_rule import careful_shares
from ...ops.arrays import dtype_of, shape_of
from .comparison import KINK, ROUNDING, Comparison, Discrepancy, Doubt
from .differences import EPSILON
from .subject import Run, Subject

SUSPECTS = 8  # the most nodes that are checked on their own, for one discrepancy


class WrongRule(NamedTuple):
    """An op that fails on its own."""

    node: Any
    order: int
    comparison: Comparison
    discrepancy: Discrepancy


class Leak(NamedTuple):
    """Something changes with the input, but the graph has it as a constant."""

    node: Any  # the node that it is an operand of; None if it is the result itself


class Unexplained(NamedTuple):
    """Every node does its part, yet the total is wrong."""


Cause = WrongRule | Leak | Unexplained


class Detective:
    """Remembers which nodes have been cleared, so that none is checked twice."""

    def __init__(self) -> None:
        self._cleared: set[tuple[Node, int]] = set()

    def wrong_rule(self, nodes: Iterable[Node], order: int = 1) -> WrongRule | None:
        """The first of these nodes whose op fails on its own, at the operands that it had."""
        for node in nodes:
            if (node, order) not in self._cleared:
                subject = Subject.of_node(node)
                for _ in range(order - 1):
                    subject = subject.derivative()
                comparison = Comparison(subject)
                for verdict in comparison.verdicts():
                    if isinstance(verdict, Discrepancy):
                        return WrongRule(node, order, comparison, verdict)
                self._cleared.add((node, order))
        return None

    def cause(self, comparison: Comparison, found: Discrepancy) -> Cause | Doubt:
        """Why the two numbers differ; or a doubt, if it is no one's fault."""
        subject = comparison.subject
        centre = subject.centre
        if centre.output not in centre.wanted:
            return Leak(None)
        below, above = (
            subject.run(comparison.gauge.moved(found.elements, side * found.step))
            for side in (-1, 1)
        )
        if not _outline(below) == _outline(centre) == _outline(above):
            return Doubt(found.elements, KINK)  # an `if` went the other way

        grads = centre.grads(found.seed)
        trios = zip(centre.nodes, below.nodes, above.nodes, strict=True)
        sides = {node: (low, high) for node, low, high in trios if node in grads}
        terms = {node: _terms(node, grads[node], *sides[node], centre) for node in sides}
        leftover = {node: np.nan_to_num(sum(terms[node]), nan=np.inf) for node in terms}
        suspects = sorted(filter(leftover.get, leftover), key=lambda node: -abs(leftover[node]))
        suspects = suspects[:SUSPECTS]
        if wrong := self.wrong_rule(suspects):
            return wrong

        gap = 2 * found.step.item() * (found.numeric - found.analytic)
        for node in suspects:
            matters = abs(leftover[node]) >= 1e-2 * abs(leftover[suspects[0]])
            if matters and all(_constant_moved(node, side) for side in sides[node]):
                return Leak(node)
        rounding = 100 * EPSILON * sum(abs(term) for node in terms for term in terms[node])
        if abs(sum(leftover.values()) - gap) > abs(gap) / 2 + rounding:
            return Unexplained()
        if not suspects:
            return Doubt(found.elements, ROUNDING)
        op: Any = suspects[0].op
        reason = f"inside f, the op {op.name!r} is at a kink or loses the slope in rounding"
        return Doubt(found.elements, reason)


def is_custom(node: Any) -> bool:
    return not node.op.builtin


def _outline(run: Run) -> list[Any]:
    return [(getattr(node.op, "name", ""), *map(shape_of, node.saved)) for node in run.nodes]


def _terms(node: Node, g: Any, low: Node, high: Node, run: Run) -> list[float]:
    """g · Δout, and then -share · Δinput for each input."""
    if not np.all(np.isfinite(g)):
        return []  # the trouble began nearer to the output
    slopes = [-g, *careful_shares(node, g, node.saved, run.wanted)]
    terms = []
    for slope, before, after in zip(slopes, low.saved, high.saved, strict=True):
        if slope is not None:
            change = np.subtract(after, before, dtype=np.float64)
            terms.append(
                -float(np.sum(np.where((slope == 0) | np.isnan(change), 0, slope * change)))
            )
    return terms


def _constant_moved(node: Node, other: Node) -> bool:
    operands = zip(node.inputs, node.saved[1:], other.saved[1:], strict=True)
    constants = [(x, y) for source, x, y in operands if source is None]
    constants += [(x, other.options.get(name)) for name, x in node.options.items()]
    return any(
        isinstance(x, float | np.ndarray)
        and dtype_of(x).kind == "f"
        and not np.array_equal(x, y, equal_nan=True)
        for x, y in constants
    )
