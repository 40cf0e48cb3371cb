"""What there is to say about each node, as equations that text, HTML and LaTeX all share."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...engine.node import Node
from ...ops.products import weighted_sum
from ..formulas.chain import Chain, Step
from ..formulas.notation import Formula, Name, Partial, Quantity, Raised, grid, plain, substituted
from ..formulas.symbols import NEGATION, PRODUCT, joined, symbol

ZERO_RULE = "zero rule: a 0 from a selection or an overflow stays 0, even times inf or NaN"
MOST_TERMS = 12  # of a sum of contributions, each of which has a line of its own already


@dataclass
class Equation:
    sides: list[Formula]  # all equal, from the most general to the answer
    note: str = ""
    kind: str = "working"  # or a "node"'s heading, a finished "gradient", or a zero-rule "warning"


@dataclass
class Passage:
    """One node's turn in the backward pass."""

    node: Node
    heading: Equation
    equations: list[Equation]
    completed: list[Node]  # the inputs whose gradients are now known


def equation(*sides: Formula, note: str = "", kind: str = "working") -> Equation:
    """A side that only repeats the one before it is left out."""
    kept = [sides[0]]
    for side in sides[1:]:
        if plain(side) != plain(kept[-1]):
            kept.append(side)
    return Equation(kept, note, kind)


def given(chain: Chain) -> list[Equation]:
    """The numbers that the forward pass starts from. A neuron's weights show in its own sum."""
    ops = set(chain.ops)
    values = [
        (chain.names[node], chain.value(node))
        for node in chain.nodes
        if node not in ops and (node.label or node.shape or node not in chain.parameter_names)
    ]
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
    sides = ((chain.gradient_name(chain.root),), (Quantity(chain.seed),))
    return equation(*sides, note=note or "the backward pass starts here", kind="gradient")


def backward(chain: Chain) -> list[Passage]:
    """A passage for each op, in the order of the engine's walk."""
    received: dict[Node, list[Any]] = {node: [] for node in chain.nodes}
    passages = []
    for node in reversed(chain.ops):
        equations, completed = [], []
        for step in chain.steps(node):
            paths = len(chain.users[step.input])
            received[step.input].append(step.contribution)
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


def _chain_rule(chain: Chain, step: Step, path: int, paths: int) -> list[Equation]:
    """The local derivative, and then upstream × local = contribution."""
    upstream, target = chain.gradient_name(step.node), chain.gradient_name(step.input)
    spelled = chain.formula(step, upstream)
    lines, working = [], []
    notes = [f"in numbers only, from the rule of {step.op.name}"] if spelled is None else []
    if step.local is not None:
        times = " ⊙ " if np.size(step.upstream) > 1 and np.ndim(step.local) else " × "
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
    answer = (Quantity(step.contribution),)
    return [*lines, equation(name, *working, answer, note="; ".join(notes), kind=kind)]


def _total(chain: Chain, node: Node, contributions: list[Any]) -> Equation:
    return equation(
        (chain.gradient_name(node),),
        *([_sum(contributions)] if len(contributions) <= MOST_TERMS else []),
        (Quantity(chain.grad(node)),),
        note=f"the sum of its {len(contributions)} paths",
        kind="gradient",
    )


def _sum(terms: list[Any]) -> Formula:
    first, *rest = map(symbol, terms)
    return joined([first.formula, *(term.inside(PRODUCT) for term in rest)], " + ")


def _with_numbers(formula: Formula) -> list[Formula]:
    return [formula, substituted(formula)] if _is_small(formula) else [formula]


def _is_small(formula: Formula) -> bool:
    """Whether every number in the formula can be shown."""
    for piece in formula:
        value: Any = getattr(piece, "value", None)
        if np.ndim(value) and grid(value) is None:
            return False
    return all(_is_small(piece.exponent) for piece in formula if isinstance(piece, Raised))
