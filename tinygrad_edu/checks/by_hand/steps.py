"""Both passes as the steps that a person takes, each with the slips that it invites.

A step computes with the engine's own ops and rules. So it can be redone from a student's numbers,
and from symbols, which gives its formula.
"""

import operator
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial, reduce
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from ...engine.node import Node
from ...engine.shares import acts_elementwise, run_rule, shares
from ...inspection import Inspection
from ...ops import arithmetic, elementary, piecewise, powers
from ...ops.quiet import quietly

MOST_OPERANDS = 25  # a wider op is not worked by hand, and is taken as the engine found it
ALSO_RIGHT = "also right"  # the kind of a slip that is just another way to take the step


class Slip(NamedTuple):
    """A way to get a step wrong."""

    kind: str  # a few words, by which a class's slips are counted
    words: str
    compute: Callable[..., Any]


@dataclass(eq=False)
class Step:
    """A number or an array, which `compute` finds from those of `inputs`. With none it is given."""

    true: Any
    inputs: tuple["Step", ...] = ()
    compute: Callable[..., Any] = float
    slips: Callable[[], Iterable[Slip]] = tuple  # made on the way to an answer
    last_slips: Callable[[], Iterable[Slip]] = tuple  # made to the finished answer
    is_backward: bool = False
    order: int = field(default_factory=count().__next__)


class Path(NamedTuple):
    """One use of a node. Its share of the gradient is upstream × slope, if it has a slope."""

    user: Node
    slope: Step | None
    share: Step


class Passes:
    """A step for each node's value and gradient. `describe` says what to call a result."""

    @quietly
    def __init__(self, graph: Inspection, describe: Callable[[Node], str]) -> None:
        self.graph, self.describe = graph, describe
        self.values: dict[Node, Step] = {}
        self.gradients: dict[Node, Step] = {}
        self.paths: dict[Node, list[Path]] = {node: [] for node in graph.order}
        self._operands: dict[Node, tuple[Step, ...]] = {}
        for node in graph.order:
            self._forward(node)
        for node in reversed(graph.order):
            self._backward(node)

    def _forward(self, node: Any) -> None:
        step = Step(self.graph.value(node))
        if node.op is not None and len(node.inputs) <= MOST_OPERANDS:
            pairs = zip(node.inputs, node.saved[1:], strict=True)
            inputs = tuple(self.values.get(source) or Step(x) for source, x in pairs)
            slips = partial(self._forward_slips, node)
            step = Step(step.true, inputs, partial(node.op, **node.options), slips)
            self._operands[node] = (step, *inputs)
        self.values[node] = step

    def _backward(self, node: Any) -> None:
        terms = tuple(path.share for path in self.paths[node])
        slips = partial(self._path_slips, node), partial(self._gradient_slips, node)
        upstream = self.gradients[node] = Step(self.graph.grad(node), terms, _sum, *slips, True)
        operands = self._operands.get(node, ())
        for i, share in enumerate(self.graph.shares(node)):
            if share is None:
                continue
            slope, inputs, compute = None, (upstream, *operands), partial(_share, node, i)
            is_plain = operands and not node.op.joint and np.shape(share) == node.shape
            if is_plain and acts_elementwise(node, i):
                rule, slope_slips = partial(_slope, node, i), partial(self._slope_slips, node, i)
                slope = Step(rule(*node.saved), operands, rule, slope_slips, is_backward=True)
            step = Step(
                share,
                (upstream, slope) if slope else inputs,
                operator.mul if slope else compute,
                partial(self._share_slips, node, slope is not None),
                is_backward=True,
            )
            self.paths[node.inputs[i]].append(Path(node, slope, step))

    def _forward_slips(self, node: Any) -> Iterator[Slip]:
        op, where = node.op, self.describe(node)
        if op in (arithmetic.add, arithmetic.sub):
            for kept in (lambda x, y: x, lambda x, y: op(0.0, y)):
                yield Slip("term left out", f"You left out a term of {where}.", kept)
        elif op is arithmetic.mul:
            yield Slip("sign", f"A product in {where} has the wrong sign.", lambda x, y: -x * y)
        elif op is not arithmetic.neg and (len(node.inputs) == 1 or op is powers.power):
            words = (
                f"You did not apply the {'power' if op is powers.power else op.name} in {where}."
            )
            yield Slip("function left out", words, lambda x, *_: x)

    def _path_slips(self, node: Node) -> Iterator[Slip]:
        paths, name = self.paths[node], self.graph.names[node]
        rule = f"{name} is used {len(paths)} times, and its gradient is the sum over all the paths."
        for i, path in enumerate(paths if len(paths) > 1 else []):
            which = f"the path through {self.describe(path.user)}."
            others = (x.share.true for x in paths if x.user is not path.user)
            if any(np.array_equal(share, path.share.true) for share in others):
                which += " Or it was another path with an equal share."
            yield Slip("path left out", f"You forgot {which} {rule}", partial(_weighted, i, 0))
            if len(paths) > 2:
                yield Slip("path left out", f"You counted only {which} {rule}", partial(_only, i))
            yield Slip("sign", f"Look at the sign of {which}", partial(_weighted, i, -1))

    def _share_slips(self, node: Node, has_slope: bool) -> Iterator[Slip]:
        where = self.describe(node)
        words = f"You passed the gradient through {where} without its local derivative."
        yield Slip("no local derivative", words, partial(_only, 0))
        if has_slope:
            words = f"You took the local derivative of {where} without the upstream gradient."
            yield Slip("no upstream gradient", words, partial(_only, 1))

    def _slope_slips(self, node: Any, i: int) -> Iterator[Slip]:
        op, slope = node.op, partial(_slope, node, i)
        wrong: list[tuple[str, Callable[..., Any]]] = []
        if op is piecewise.relu:  # h > 0 is as good a test as z > 0
            yield Slip(ALSO_RIGHT, "", lambda out, x: slope(out, out))
        elif len(node.inputs) == 1:
            wrong.append(("You mixed up its input and its output", lambda out, x: slope(x, out)))
        if op is elementary.tanh:
            wrong.append(("You left out the square", lambda out, x: 1 - out))
            wrong.append(("You took that of the sigmoid", lambda out, x: out * (1 - out)))
        if op is arithmetic.mul:
            wrong.append(("It is the other factor", partial(_slope, node, 1 - i)))
        if op is powers.power and i == 0:
            wrong.append(("The exponent comes down as a factor", lambda *x: slope(*x) / x[2]))
        for words, compute in wrong:
            words = f"Look again at the local derivative of {self.describe(node)}. {words}."
            yield Slip("wrong local derivative", words, compute)

    def _gradient_slips(self, node: Node) -> Iterator[Slip]:
        name, value = self.graph.names[node], self.graph.value(node)
        words = "The sign is wrong. The gradient points uphill; it is the update that subtracts it."
        yield Slip("sign", words, operator.neg)
        yield Slip("transpose", "Yours is the transpose.", np.transpose)
        words = f"That is the value of {name}, not its gradient."
        yield Slip("value for gradient", words, lambda _: value)
        counts = self._counts()
        for n in dict.fromkeys([2, *counts]):
            look = "Look for the 2 from a square, or" if n == 2 else "Look for"
            for size, factor in (("large", n), ("small", 1 / n)):
                words = f"Yours is {n} times too {size}. {look} the 1/n of a mean."
                yield Slip("factor", words, partial(operator.mul, factor))
        for n in counts:
            for used, due in ((n, n - 1), (n - 1, n)) if n > 2 else ():
                mix = "1/n where 1/(n − 1)" if used == n else "1/(n − 1) where 1/n"
                words = f"Yours is off by a factor of {due}/{used}: {mix} belongs, with n = {n}."
                yield Slip("factor", words, partial(operator.mul, due / used))

    def _counts(self) -> list[int]:
        """Each n that a mean may be over: a side or a size of an array, or a divisor."""
        found = []
        for node in reversed(self.graph.order):
            found += [*node.shape, np.size(self.graph.value(node))]
            for source, x in zip(node.inputs, node.saved[1:], strict=True):
                is_constant = source is None and not np.ndim(x)
                if is_constant and node.op in (arithmetic.mul, arithmetic.div):
                    n = np.float64(x) if node.op is arithmetic.div else 1 / np.float64(x)
                    found += [round(n), round(n) + 1] if abs(n - np.rint(n)) < 1e-9 else []
        return [n for n in dict.fromkeys(found) if n > 1][:8]


def _sum(*terms: Any) -> Any:
    return reduce(operator.add, terms)


def _weighted(i: int, weight: int, *terms: Any) -> Any:
    return _sum(*terms[:i], weight * terms[i], *terms[i + 1 :])


def _only(i: int, *terms: Any) -> Any:
    return terms[i]


def _slope(node: Any, i: int, *operands: Any) -> Any:
    """The local derivative: what the op's rule makes of an upstream gradient of 1."""
    one = 1.0 if type(node.saved[0]) is float else np.ones_like(node.saved[0])
    return run_rule(node.op, i, one, operands, node.options)


def _share(node: Any, i: int, upstream: Any, *operands: Any) -> Any:
    return shares(node, upstream, operands or node.saved, {node.inputs[i]})[i]
