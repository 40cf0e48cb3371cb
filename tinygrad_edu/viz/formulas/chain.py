"""The chain rule, one edge of the graph at a time: what every picture and explanation shows."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, cast

import numpy as np

from ...engine.node import Node
from ...engine.shares import acts_elementwise, run_rule
from ...inspection import Network
from ...inspection.folds import Fold, outline
from ...inspection.names import neuron_weights
from ...inspection.numbers import Numbers
from ...ops import Op, indexing, products
from ...ops.arrays import Array, unwrap
from ...ops.quiet import quietly
from ...ops.reductions import sum_to
from .digits import digits_needed
from .notation import Formula, Partial, Quantity, plain
from .symbols import Symbol, named, partial_symbol, spell, symbol

LONGEST_CAPTION = 18  # characters


@dataclass(eq=False)
class Step:
    """One edge of the backward pass: `node` hands `contribution` back to `input`."""

    node: Node = field(repr=False)
    input: Node = field(repr=False)
    position: int = field(repr=False)  # of the input, among the op's operands
    name: str  # of the local derivative, such as "∂y/∂x"
    upstream: Numbers  # the gradient at `node`
    local: Numbers | None  # None if the op mixes elements, so that this is a whole Jacobian
    contribution: Numbers | None  # None in forward mode
    summed: bool  # whether the input was broadcast, so that its share was summed back
    zero_rule: bool  # whether the zero rule made it 0 where arithmetic would give NaN
    _chain: "Chain" = field(repr=False)

    @property
    def op(self) -> Op:
        return _op_of(self.node)

    @property
    def formula(self) -> str | None:
        """The local derivative; if there is none, the contribution in terms of the upstream g.

        It is None for a rule that works only on numbers.
        """
        spelled = self._chain.formula(self)
        return None if spelled is None else plain(spelled.formula)


class Chain(Network):
    """A graph with steps, formulas and short names. `last` keeps only that many ops."""

    word, letter, arriving = "grad", "g", "the upstream gradient"  # what pictures call a `rate`

    def __init__(self, root: Node, last: int | None = None) -> None:
        super().__init__(root)
        if last is not None and (not isinstance(last, int | np.integer) or last < 1):
            raise ValueError(f"last must be a positive number of ops, not {last!r}")
        self.ops = [node for node in self.order if node.op is not None][
            -(last or len(self.order)) :
        ]
        self.shown_ops = set(self.ops)
        shown = {root, *self.ops, *(source for node in self.ops for source in node.inputs)}
        self.nodes = [node for node in self.order if node in shown]
        self._steps: dict[Node, list[Step]] = {}
        self._formulas: dict[Hashable, dict[int, Any]] = {}

    def refuse_above(self, limit: int, what: str) -> None:
        if len(self.nodes) > limit:
            raise too_large(what, f"{limit:,} nodes", f"{len(self.nodes):,}")
        edges = sum(source is not None for node in self.ops for source in node.inputs)
        if edges > 5 * limit:
            raise too_large(what, f"{5 * limit:,} edges", f"{edges:,}")

    @cached_property
    def outline(self) -> Fold:
        return outline(self, self.ops)

    def name(self, node: Node) -> str:
        """The name, less the path to a parameter's module if the picture or a heading gives it."""
        return self._short_names.get(node) or self.names[node]

    @cached_property
    def _short_names(self) -> dict[Node, str]:
        short = {}
        for node, name in self.parameter_names.items():
            places = {self.place(user) for user in self.users.get(node, ())}
            if len(places) == 1 and not node.label:
                short[node] = name.removeprefix(f"{places.pop()}.")
        return short | self._neuron_weights

    @cached_property
    def _neuron_weights(self) -> dict[Node, str]:
        return {w: name for w, name in neuron_weights(self.scopes).items() if not w.label}

    def caption(self, node: Node) -> str:
        """The full name, unless it is too long to repeat."""
        is_short = len(self.names[node]) <= LONGEST_CAPTION and node not in self._neuron_weights
        return self.names[node] if is_short else self.name(node)

    def place(self, node: Node) -> str:
        """The dotted name of the module that made the node, or ""."""
        return self.scope_of[node].name if node in self.scope_of else ""

    @cached_property
    def constant_names(self) -> dict[tuple[Node, int], str]:
        """Constants that are labelled, or are arrays, go by a name. Plain numbers are written."""
        names, roles, taken = {}, Counter[str](), set(self.names.values())
        seen: dict[int, str] = {}  # a tensor that is used twice keeps its name
        for node in self.ops:
            for i, (source, value) in enumerate(zip(node.inputs, node.saved[1:], strict=True)):
                if source is None and (name := self.given_name(self.constant(node, i))):
                    names[node, i] = self.versions.get((node, i), name)
                elif source is None and np.ndim(value):
                    role, name = _role(node.op, i, value), seen.get(id(value), "")
                    while not name or name in taken:
                        roles[role] += 1
                        name = role if roles[role] == 1 else f"{role}{roles[role]}"
                    names[node, i] = seen[id(value)] = name
        return names

    def operands(self, node: Node) -> list[Symbol | Numbers]:
        """(out, *inputs) as symbols, except that an unnamed number stays a number."""
        names = [self.name(node)] + [
            self.constant_names.get((node, i)) if source is None else self.name(source)
            for i, source in enumerate(node.inputs)
        ]
        known: dict[tuple[str, int], Symbol] = {}  # so that both sides of x·x are one symbol
        return [
            known.setdefault((name, id(value)), named(name, value)) if name else value
            for name, value in zip(names, node.saved, strict=True)
        ]

    def definition(self, node: Node) -> Formula:
        """How the node was computed from its operands."""
        return self.spelled(node, {}).formula

    @quietly
    def spelled(self, node: Node, inner: Mapping[Node, Symbol]) -> Symbol:
        """The same, with the formulas of the `inner` operands in place of their names."""
        terms = [symbol(x) for x in self.operands(node)[1:]]
        for i, source in enumerate(node.inputs):
            if source is not None and source in inner:
                terms[i] = Symbol(inner[source].formula, terms[i].value, inner[source].binding)
        return spell(_op_of(node), terms, node.options)

    def local_digits(self, step: Step) -> int:
        """The extra digits that the operands need, for the local derivative to follow from them."""
        node, i = step.node, step.position
        return digits_needed(lambda *x: _run_rules(node, [i], 1.0, x)[i], node.saved)

    def rate(self, node: Node) -> Numbers:
        """What the pass finds at the node: its gradient, or in forward mode its tangent."""
        gradient: Numbers = self.grad(node)
        return gradient

    def rate_name(self, node: Node) -> Partial:
        return Partial(self.caption(self.root), self.caption(node), self.grad(node))

    def meaning(self) -> str:
        """What any node's rate is, for a legend."""
        root = self.name(self.root)
        return f"∂{root if np.size(self.seed) == 1 else f'sum({root})'}/∂node"

    def steps(self, node: Node) -> list[Step]:
        """A step for each operand that gets a share of the node's gradient."""
        if node not in self._steps:
            self._steps[node] = self._find_steps(node)
        return self._steps[node]

    @quietly
    def _find_steps(self, node: Node) -> list[Step]:
        op, g = _op_of(node), self.grad(node)
        shares = {i: share for i, share in enumerate(self.shares(node)) if share is not None}
        due = list(shares)
        untidied = _run_rules(node, due, g, node.saved)
        has_slopes = op.elementwise or np.size(g) == 1
        slopes = _run_rules(node, due, _ones(g), node.saved) if has_slopes else {}
        steps = []
        for i, source in enumerate(node.inputs):
            if source is None or i not in shares:
                continue
            local = unwrap(slopes.get(i))
            if local is not None and not (
                _is_product(g, local, shares[i]) and (np.size(g) < 2 or acts_elementwise(node, i))
            ):
                local = None
            untidied_share = unwrap(untidied[i])
            naive = untidied_share if local is None else _times(g, local)
            acted = _nans(naive, shares[i]) > _nans(shares[i], shares[i])
            name = plain((Partial(self.caption(node), self.caption(source)),))
            summed = np.size(untidied_share) != np.size(shares[i])
            steps.append(Step(node, source, i, name, g, local, shares[i], summed, acted, self))
        return steps

    @quietly
    def formula(self, step: Step, upstream: Partial | None = None) -> Symbol | None:
        """What the op's rule spells: with g = 1 if the step has a local derivative."""
        node = step.node
        key = (node, step.local is None, upstream is None, step.op.joint or step.position)
        if key not in self._formulas:
            if step.local is not None:
                g = Symbol((Quantity(1),), _ones(self.grad(node)))
            elif upstream is None:
                g = named("g", step.upstream)
            else:
                g = partial_symbol(upstream)
            due = list(range(len(node.inputs))) if step.op.joint else [step.position]
            try:
                self._formulas[key] = _run_rules(node, due, g, self.operands(node))
            except Exception:  # a user's rule may do anything that numbers allow and symbols don't
                self._formulas[key] = {}
        spelled = self._formulas[key].get(step.position)
        return spelled if isinstance(spelled, Symbol) else None


def too_large(what: str, limit: str, size: str) -> ValueError:
    return ValueError(
        f"tg.{what} shows at most {limit}, and this graph has {size}. Use one sample or a smaller "
        f"network, or see the end of the graph with tg.{what}(node, last=20)"
    )


def _role(op: Op | None, position: int, value: Array) -> str:
    if op is products.linear:
        return ("x", "W", "b")[position]
    if value.dtype == bool:
        return "mask"
    if op is indexing.index or (op is indexing.put and position > 1):
        return "i"
    return "target" if op and op.kind == "loss" and position == 1 else "c"


def _op_of(node: Node) -> Op:
    return cast(Op, node.op)  # only ever asked of a result


def _run_rules(
    node: Node, due: list[int], g: Symbol | Numbers, operands: Sequence[Symbol | Numbers]
) -> dict[int, Any]:
    if (op := _op_of(node)).joint:
        return dict(enumerate(run_rule(op, 0, g, operands, node.options)))
    return {i: run_rule(op, i, g, operands, node.options) for i in due}


def _ones(g: Numbers) -> Numbers:
    return 1.0 if type(g) is float else np.ones_like(g)


def _nans(share: Numbers, like: Numbers) -> int:
    return int(np.isnan(sum_to(np.asarray(share), np.shape(like))).sum())


def _times(g: Numbers, local: Numbers) -> Array:
    return np.asarray(np.multiply(np.squeeze(g) if np.size(g) == 1 else g, local))


def _is_product(g: Numbers, local: Numbers, share: Numbers) -> bool:
    """Whether the share is upstream times local."""
    if type(share) is float and type(local) is float and g * local == share:
        return True
    try:
        terms = _times(g, local)
        product, scale = (sum_to(x, np.shape(share)) for x in (terms, np.abs(terms)))
        return not np.any(np.abs(product - share) > 1e-4 * scale + 1e-30)
    except (ValueError, IndexError):
        return False
