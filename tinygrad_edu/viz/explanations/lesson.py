"""What there is to say about each node, as equations that text, HTML and LaTeX all share."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from ...engine.node import Node
from ...inspection.numbers import Numbers
from ...ops.products import weighted_sum
from ..formulas.chain import Chain, Step
from ..formulas.notation import Formula, Name, Partial, Quantity, Raised, grid, plain, substituted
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


def given(chain: Chain) -> list[Equation]:
    """The numbers that the forward pass starts from."""
    values = [(chain.names[node], chain.value(node)) for node in _sources(chain)]
    constants = {name: node.saved[i + 1] for (node, i), name in chain.constant_names.items()}
    return [equation((Name(name),), (Quantity(x),)) for name, x in [*constants.items(), *values]]


def forward(chain: Chain, node: Node) -> Equation:
    """The node's name, its definition, the same with numbers, and its value."""
    sides = [(Name(chain.caption(node)),), *_with_numbers(chain.definition(node))]
    if node.op is weighted_sum:
        *factors, bias = node.saved[1:]
        n = len(factors) // 2
        sides.append(_sum([*(w * x for w, x in zip(factors[:n], factors[n:], strict=True)), bias]))
    note = f"in {chain.scope_of[node].title}" if chain.place(node) else ""
    return equation(*sides, (Quantity(chain.value(node)),), note=note)


def start(chain: Chain) -> Equation:
    """∂J/∂J = 1."""
    many = np.size(chain.seed) != 1
    note = "it has several elements, so these are the gradients of their sum" if many else ""
    sides = ((chain.rate_name(chain.root),), (Quantity(chain.seed),))
    return equation(*sides, note=note or "the backward pass starts here", kind="gradient")


def backward(chain: Chain) -> list[Passage]:
    """A passage for each op, in the order of the engine's walk."""
    received: dict[Node, list[Numbers]] = {node: [] for node in chain.nodes}
    passages = []
    for node in reversed(chain.ops):
        equations, completed = [], []
        for step in chain.steps(node):
            paths = len(chain.users[step.input])
            received[step.input].append(cast(Numbers, step.contribution))
            equations += _chain_rule(chain, step, len(received[step.input]), paths)
            if len(received[step.input]) == paths:
                completed.append(step.input)
                if paths > 1:
                    equations.append(_total(chain, step.input, received[step.input]))
        heading = forward(chain, node)
        heading.sides[2:-1], heading.kind = [], "node"
        passages.append(Passage(node, heading, equations, completed))
    return passages


def results(chain: Chain) -> list[Equation]:
    """The gradient of each leaf, under its full name."""
    root = chain.caption(chain.root)
    return [
        equation(
            (Partial(root, chain.names[node]),), (Quantity(chain.grad(node)),), kind="gradient"
        )
        for node in chain.nodes
        if node.op is None
    ]


def first_tangents(chain: TangentChain) -> list[Equation]:
    """The tangents of the nodes that the pass starts from, with ∂x/∂x = 1 first."""
    others = [node for node in _sources(chain) if node is not chain.x]
    first = [] if chain.x in set(chain.ops) else [chain.x]  # an op has a passage of its own
    return [_tangent(chain, node, []) for node in first + others]


def forward_mode(chain: TangentChain) -> list[Passage]:
    """A passage for each op, in the order of the forward pass: its value, and then its tangent."""
    passages = []
    for node in chain.ops:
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
        working = _with_numbers(_products(steps, spelled, tangents))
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


def _sources(chain: Chain) -> list[Node]:
    """The nodes that no shown op made, except for a neuron's weights, which show in its sum."""
    ops = set(chain.ops)
    return [
        node
        for node in chain.nodes
        if node not in ops and (node.label or node.shape or node not in chain.parameter_names)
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
        times = _times(step.upstream, step.local)
        local = Partial(chain.caption(step.node), chain.caption(step.input))
        if step.node is chain.root:  # here the local derivative has the same name as the gradient
            working = (
                _with_numbers((upstream, times, *spelled.inside(PRODUCT)))
                if spelled is not None
                else []
            )
        else:
            formulas = [] if spelled is None else _with_numbers(spelled.formula)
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
        *([_sum(contributions)] if len(contributions) <= MOST_TERMS else []),
        (Quantity(chain.grad(node)),),
        note=f"the sum of its {len(contributions)} paths",
        kind="gradient",
    )


def _sum(terms: list[Numbers]) -> Formula:
    first, *rest = map(symbol, terms)
    return joined([first.formula, *(term.inside(PRODUCT) for term in rest)], " + ")


def _with_numbers(formula: Formula) -> list[Formula]:
    return [formula, substituted(formula)] if _is_small(formula) else [formula]


def _is_small(formula: Formula) -> bool:
    """Whether every number in the formula can be shown."""
    for piece in formula:
        value = getattr(piece, "value", 0.0)
        if np.ndim(value) and grid(value) is None:
            return False
    return all(_is_small(piece.exponent) for piece in formula if isinstance(piece, Raised))
