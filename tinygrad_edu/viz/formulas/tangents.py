"""Forward mode's chain: the same edges, which now carry ∂node/∂x from x towards the result."""

from collections.abc import Mapping, Sequence
from copy import copy
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ...engine.node import Node
from ...errors import GraphError
from ...inspection.numbers import Numbers
from ...ops import indexing
from ...ops.quiet import quietly
from ...transforms.forward import direction, push_forward
from ...transforms.reverse import between
from .chain import LONGEST_CAPTION, Chain, Step
from .notation import Partial
from .symbols import Symbol, named, spell, symbol

Forward = Node | tuple[Node, ArrayLike | Node]  # x, or x and the direction in which it moves


class TangentChain(Chain):
    """A step's `upstream` is its input's tangent. Only the sum of the contributions is known."""

    word, letter, arriving = "tangent", "t", "the input's tangent"

    def __init__(self, root: Node, forward: Forward, last: int | None = None) -> None:
        super().__init__(root, last)
        x, dx = forward if isinstance(forward, tuple) and len(forward) == 2 else (forward, None)
        if not isinstance(x, Node):
            raise TypeError(
                "forward= takes one Value or Tensor of the graph, as in forward=x, or that and a "
                f"direction, as in forward=(x, dx); not a {type(x).__name__}"
            )
        if x not in self.users:
            why = "The result was not computed from it" if x.requires_grad else "It is not tracked"
            raise GraphError(
                f"{x.label or 'the node'}, given as forward=, is not in the graph. {why}: give a "
                "Value, or a Tensor with requires_grad=True, from the same forward pass"
            )
        if isinstance(dx, Node) and dx in self.users:
            raise TypeError(
                "forward mode follows one node at a time, and forward=(x, dx) got two. If the "
                "second is meant as a direction, give its .data"
            )
        self.x, self._dx = x, copy(direction(np.ones(x.shape) if dx is None else dx, x))
        # As x moves to x + ε·dx, a tangent is ∂node/∂ε. For one number at rate 1, that is ∂node/∂x.
        is_long = len(self.names[x]) > LONGEST_CAPTION
        self.by_epsilon = dx is not None or np.size(self._dx) != 1 or is_long
        self.variable = "ε" if self.by_epsilon else self.names[x]

    @cached_property
    def moving(self) -> dict[Node, Numbers | None]:
        """The tangents of the nodes that depend on x. None stands for zeros."""
        reached = set(between([self.x], self.root))
        # Each node that is shown is an output, so that the zero rule applies to each.
        return push_forward({self.x: self._dx}, [node for node in self.nodes if node in reached])

    def rate(self, node: Node) -> Numbers:
        tangent = self.moving.get(node)
        return np.zeros_like(self.value(node))[()] if tangent is None else tangent

    def caption(self, node: Node) -> str:
        """x goes by its full name, since its short one may be that of other weights too."""
        return self.names[node] if node is self.x else super().caption(node)

    def rate_name(self, node: Node) -> Partial:
        return Partial(self.caption(node), self.variable, self.rate(node))

    def meaning(self) -> str:
        how = f", as {self.names[self.x]} moves by ε times its tangent" if self.by_epsilon else ""
        return f"∂node/∂{self.variable}{how}"

    @quietly
    def _find_steps(self, node: Node) -> list[Step]:
        steps = super()._find_steps(node)
        for step in steps:
            t, out, i = self.rate(step.input), self.rate(node), step.position
            local = None if is_own_jacobian(step) else step.local
            naive, summed = out, False  # what the edge adds to the tangent, by arithmetic alone
            if local is not None:
                terms = np.multiply(local, t)
                summed = terms.size != np.size(out)
                naive = terms.sum() if summed else terms
            elif step.op.kind == "product" and i < 2:
                a, b, *bias = node.saved[1:]
                naive = step.op(*((a, t) if i else (t, b)), *bias, **node.options)
            acted = step.input in self.moving and bool(np.any(np.isnan(naive) & ~np.isnan(out)))
            step.upstream, step.local, step.contribution = t, local, None
            step.summed, step.zero_rule = summed, acted
        return steps

    def formula(self, step: Step, upstream: Partial | None = None) -> Symbol | None:
        """The local derivative; if there is none, the contribution in terms of the tangent t."""
        if step.local is not None:
            return super().formula(step)
        terms = self.applied(step, {step.position: named("t", step.upstream)})
        return terms[0] if terms else None

    def applied(self, step: Step, tangents: Mapping[int, Symbol]) -> Sequence[Symbol]:
        """The terms of J t, given some operands' tangents; none, if J has no such formula."""
        op, options = step.op, step.node.options
        operands = [symbol(x) for x in self.operands(step.node)[1:]]
        if not is_own_jacobian(step):
            return []
        if op.kind == "product":  # the product rule, for two factors and perhaps a bias
            a, b = operands[:2]
            return [
                t if i > 1 else spell(op, [a, t] if i else [t, b], options)
                for i, t in tangents.items()
            ]
        still = [
            symbol(np.zeros_like(x.value)) if op.has_rule(i) else x for i, x in enumerate(operands)
        ]
        return [spell(op, [tangents.get(i, x) for i, x in enumerate(still)], options)]


def is_own_jacobian(step: Step) -> bool:
    """Whether the op mixes elements, but is linear in each operand, so that J t is op(t)."""
    op = step.op
    return not op.elementwise and (op.linear or op.kind == "product" or op is indexing.put)


def chain_of(root: Node, forward: Forward | None, last: int | None) -> Chain:
    return Chain(root, last) if forward is None else TangentChain(root, forward, last)
