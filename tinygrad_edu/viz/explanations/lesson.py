"""What there is to say about each node, as equations that text, HTML and LaTeX all share."""

from collections.abc import Container
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from ...engine.node import Node
from ...inspection.folds import Fold
from ...inspection.numbers import Numbers
from ...ops import Op
from ...ops.products import weighted_sum
from ..formulas.chain import Chain, Step
from ..formulas.digits import digits_needed
from ..formulas.folding import Folding, together
from ..formulas.notation import (
    Formula,
    Function,
    Name,
    Partial,
    Quantity,
    Raised,
    grid,
    plain,
    substituted,
)
from ..formulas.symbols import NEGATION, PRODUCT, Symbol, joined, partial_symbol, symbol
from ..formulas.tangents import TangentChain

ZERO_RULE = "zero rule: a 0 from a selection or an overflow stays 0, even times inf or NaN"
MOST_TERMS = 12  # of a sum of contributions, each of which has a line of its own already


@dataclass
class Equation:
    sides: list[Formula]  # all equal, from the most general to the answer
    note: str = ""
    kind: str = "working"  # or a "node"'s heading, a finished "gradient", or a zero-rule "warning"


@dataclass
class Passage:
    """One node's turn in the backward pass, or in forward mode."""

    node: Node
    heading: Equation
    equations: list[Equation]
    completed: list[Node]  # the nodes whose gradients or tangents are now known


def equation(*sides: Formula, note: str = "", kind: str = "working") -> Equation:
    """A side that only repeats the one before it is left out."""
    kept = [sides[0]]
    for side in sides[1:]:
        if plain(side) != plain(kept[-1]):
            kept.append(side)
    return Equation(kept, note, kind)


def given(chain: Chain, hidden: Container[Node] = ()) -> list[Equation]:
    """The numbers that the forward pass starts from."""
    values = [(chain.names[node], chain.value(node)) for node in _sources(chain, hidden)]
    constants = {
        name: node.saved[i + 1]
        for (node, i), name in chain.constant_names.items()
        if node not in hidden
    }
    return [equation((Name(name),), (Quantity(x),)) for name, x in [*constants.items(), *values]]


def forward(chain: Chain, node: Node) -> Equation:
    """The node's name, its definition, the same with numbers, and its value."""
    op, extra = cast(Op, node.op), 0
    if op.elementwise or op is weighted_sum:
        extra = digits_needed(lambda *x: op(*x, **node.options), node.saved[1:])
    sides = [(Name(chain.caption(node)),), *_with_numbers(chain.definition(node), extra)]
    if node.op is weighted_sum:
        *factors, bias = node.saved[1:]
        n = len(factors) // 2
        sides.append(_sum([*(w * x for w, x in zip(factors[:n], factors[n:], strict=True)), bias]))
    note = f"in {chain.scope_of[node].title}" if chain.place(node) else ""
    return equation(*sides, (Quantity(chain.value(node)),), note=note)


def forward_through(folding: Folding, fold: Fold) -> Equation:
    """A folded part, as one function of what comes into it."""
    chain, outputs = folding.chain, folding.outputs[fold]
    inputs = _listed(chain, folding.inputs(fold)) or ("…",)  # data has no node
    call = (Function(fold.title),) + (() if fold.is_formula else ("(", *inputs, ")"))
    value = [(Quantity(chain.value(outputs[0])),)] if len(outputs) == 1 else []
    return equation(_listed(chain, outputs), call, *value, note=f"{len(fold.ops):,} ops")


def _listed(chain: Chain, nodes: list[Node]) -> Formula:
    names: list[Formula] = [(Name(chain.caption(node)),) for node in nodes]
    return joined(names if len(names) <= 6 else [*names[:2], ("…",), names[-1]], ", ")


def start(chain: Chain) -> Equation:
    """∂J/∂J = 1."""
    many = np.size(chain.seed) != 1
    note = "it has several elements, so these are the gradients of their sum" if many else ""
    sides = ((chain.rate_name(chain.root),), (Quantity(chain.seed),))
    return equation(*sides, note=note or "the backward pass starts here", kind="gradient")


def backward(chain: Chain, folding: Folding | None = None) -> list[Passage]:
    """A passage for each op or folded part, in the order of the engine's walk."""
    folding = folding or Folding(chain)
    received: dict[Node, list[Numbers]] = {node: [] for node in chain.nodes}
    passages = []
    for box in reversed(folding.turns):
        equations, completed = [], []
        for source, share, step in _shares(folding, box):
            received[source].append(share)
            path, paths = len(received[source]), folding.paths(source)
            if step is not None:
                equations += _chain_rule(chain, step, path, paths)
            elif paths == 1:
                equations.append(
                    equation((chain.rate_name(source),), (Quantity(share),), kind="gradient")
                )
            else:
                name: Formula = (chain.rate_name(source), " via ", Function(cast(Fold, box).title))
                equations.append(equation(name, (Quantity(share),), note=f"path {path} of {paths}"))
            if path == paths:
                completed.append(source)
                equations += [_total(chain, source, received[source])] if paths > 1 else []
        if isinstance(box, Fold):
            node, heading = box.ops[-1], forward_through(folding, box)
            if own := folding.parameters[box]:
                name = (Partial(chain.caption(chain.root), "θ"),)
                gradient = (Quantity(together(map(chain.grad, own))),)
                is_shared = any(folding.box_of(u) is not box for p in own for u in chain.users[p])
                note = "θ is its parameters" + ", over all their uses" * is_shared
                equations.append(equation(name, gradient, note=note, kind="gradient"))
            heading.sides[2:], heading.note = [], ""
        else:
            node, heading = box, forward(chain, box)
            heading.sides[2:-1] = []
        passages.append(Passage(node, replace(heading, kind="node"), equations, completed))
    return passages


def _shares(folding: Folding, box: Node | Fold) -> list[tuple[Node, Numbers, Step | None]]:
    """What goes back to each input. From a folded part, that is the sum of its paths there."""
    chain = folding.chain
    if isinstance(box, Node):
        return [(step.input, cast(Numbers, step.contribution), step) for step in chain.steps(box)]
    outside, sums = set(folding.inputs(box)), dict[Node, Numbers]()
    for op in (op for op in box.ops if not outside.isdisjoint(op.inputs)):
        for source, share in zip(op.inputs, chain.shares(op), strict=False):
            if source in outside and share is not None:
                sums[source] = sums.get(source, 0.0) + share
    return [(source, share, None) for source, share in sums.items()]


def results(chain: Chain, hidden: Container[Node] = ()) -> list[Equation]:
    """The gradient of each leaf: a tensor under its full name, and a weight as its sum has it."""
    root, leaves = chain.caption(chain.root), (x for x in chain.nodes if x.op is None)
    names = {x: chain.names[x] if x.shape else chain.caption(x) for x in leaves if x not in hidden}
    return [
        equation((Partial(root, name),), (Quantity(chain.grad(node)),), kind="gradient")
        for node, name in names.items()
    ]


def first_tangents(chain: TangentChain, hidden: Container[Node] = ()) -> list[Equation]:
    """The tangents of the nodes that the pass starts from, with ∂x/∂x = 1 first."""
    others = [node for node in _sources(chain, hidden) if node is not chain.x]
    first = [] if chain.x in set(chain.ops) else [chain.x]  # an op has a passage of its own
    return [_tangent(chain, node, []) for node in first + others]


def forward_mode(chain: TangentChain, folding: Folding | None = None) -> list[Passage]:
    """A passage for each op, in the order of the forward pass: its value, and then its tangent."""
    passages, folding = [], folding or Folding(chain)
    for node in folding.turns:
        if isinstance(node, Fold):
            heading, outputs = forward_through(folding, node), folding.outputs[node]
            tangents = [_tangent(chain, output, []) for output in outputs]
            passages.append(Passage(outputs[-1], replace(heading, kind="node"), tangents, outputs))
            continue
        heading = replace(forward(chain, node), kind="node")
        steps = [step for step in chain.steps(node) if step.input in chain.moving]
        passages.append(Passage(node, heading, [_tangent(chain, node, steps)], [node]))
    return passages


def _tangent(chain: TangentChain, node: Node, steps: list[Step]) -> Equation:
    """The sum, over the inputs that depend on x, of local derivative × the input's tangent."""
    x, name = chain.caption(chain.x), (chain.rate_name(node),)
    if node not in chain.moving:
        return equation(name, (Quantity(0),), note=f"it does not depend on {x}")
    working, notes = [], []
    tangents = {step.position: partial_symbol(chain.rate_name(step.input)) for step in steps}
    slopes = [symbol(step.local) for step in steps if step.local is not None]
    if node is chain.x:
        notes.append("forward mode starts here")
        notes += [f"{x} moves by ε times this"] if chain.by_epsilon else []
    elif steps and (terms := chain.applied(steps[0], tangents)):
        working = _with_numbers(joined([term.formula for term in terms], " + "))
        if steps[0].op.kind == "product" and steps[0].position > 1:  # only the bias moves
            notes += ["broadcast"] if steps[0].input.shape != node.shape else []
    elif len(slopes) < len(steps):
        notes.append(f"in numbers only: the Jacobian of {steps[0].op.name} times the tangents")
    elif steps:
        formulas = [chain.formula(step) for step in steps]
        spelled = [s if f is None else f for f, s in zip(formulas, slopes, strict=True)]
        extra = max(map(chain.local_digits, steps))
        working = _with_numbers(_products(steps, spelled, tangents), extra)
        if all(len(s.formula) == 1 for s in spelled):  # a name's number is the slope itself
            del working[1:]
        working += _with_numbers(_products(steps, slopes, tangents))[1:]
    acted = any(step.zero_rule for step in steps)
    note = "; ".join(notes + [ZERO_RULE] * acted)
    answer = (Quantity(chain.rate(node)),)
    return equation(name, *working, answer, note=note, kind="warning" if acted else "gradient")


def _products(steps: list[Step], slopes: list[Symbol], tangents: dict[int, Symbol]) -> Formula:
    terms = []
    for step, slope in zip(steps, slopes, strict=True):
        times = _times(step.upstream, cast(Numbers, step.local))
        term = (*slope.inside(PRODUCT), times, *tangents[step.position].formula)
        terms.append(("Σ ", "(", *term, ")") if step.summed else term)
    return joined(terms, " + ")


def _sources(chain: Chain, hidden: Container[Node]) -> list[Node]:
    """The nodes that no shown op made, except for a neuron's weights, which show in its sum."""
    return [
        node
        for node in chain.nodes
        if node not in chain.shown_ops and node not in hidden
        if node.label or node.shape or node not in chain.parameter_names
    ]


def _times(upstream: Numbers, local: Numbers) -> str:
    return " ⊙ " if np.size(upstream) > 1 and np.ndim(local) else " × "


def _chain_rule(chain: Chain, step: Step, path: int, paths: int) -> list[Equation]:
    """The local derivative, and then upstream × local = contribution."""
    upstream, target = chain.rate_name(step.node), chain.rate_name(step.input)
    spelled = chain.formula(step, upstream)
    lines, working = [], []
    notes = [f"in numbers only, from the rule of {step.op.name}"] if spelled is None else []
    if step.local is not None:
        times, extra = _times(step.upstream, step.local), chain.local_digits(step)
        local = Partial(chain.caption(step.node), chain.caption(step.input))
        if step.node is chain.root:  # here the local derivative has the same name as the gradient
            working = (
                _with_numbers((upstream, times, *spelled.inside(PRODUCT)), extra)
                if spelled is not None
                else []
            )
        else:
            formulas = [] if spelled is None else _with_numbers(spelled.formula, extra)
            lines.append(equation((local,), *formulas, (Quantity(step.local),)))
            working = [(upstream, times, local)]
        numbers = (Quantity(step.upstream), times, *symbol(step.local).inside(PRODUCT))
        if _is_small(numbers) and not (step.node is chain.root and working and np.ndim(step.local)):
            working.append(numbers)
    elif spelled is not None:
        working = _with_numbers(spelled.inside(NEGATION) if step.summed else spelled.formula)
    if step.summed:
        working = [("Σ ", *side) for side in working]
        notes.append("Σ undoes the broadcasting")
    if paths > 1:
        notes.append(f"path {path} of {paths}")
    if step.zero_rule:
        notes.append(ZERO_RULE)
    kind = "warning" if step.zero_rule else "gradient" if paths == 1 else "working"
    name: Formula = (target,) if paths == 1 else (target, " via ", Name(chain.caption(step.node)))
    answer = (Quantity(cast(Numbers, step.contribution)),)
    return [*lines, equation(name, *working, answer, note="; ".join(notes), kind=kind)]


def _total(chain: Chain, node: Node, contributions: list[Numbers]) -> Equation:
    return equation(
        (chain.rate_name(node),),
        *(
            [_sum(contributions)]
            if len(contributions) <= MOST_TERMS and _is_small((Quantity(contributions[0]),))
            else []
        ),
        (Quantity(chain.grad(node)),),
        note=f"the sum of its {len(contributions)} paths",
        kind="gradient",
    )


def _sum(terms: list[Numbers]) -> Formula:
    first, *rest = map(symbol, terms)
    formula = joined([first.formula, *(term.inside(PRODUCT) for term in rest)], " + ")
    return substituted(formula, digits_needed(lambda *x: sum(x), terms))


def _with_numbers(formula: Formula, extra: int = 0) -> list[Formula]:
    return [formula, substituted(formula, extra)] if _is_small(formula) else [formula]


def _is_small(formula: Formula) -> bool:
    """Whether every number in the formula can be shown."""
    for piece in formula:
        value = getattr(piece, "value", 0.0)
        if np.ndim(value) and grid(value) is None:
            return False
    return all(_is_small(piece.exponent) for piece in formula if isinstance(piece, Raised))
