"""Finding numbers that suit a pencil, by drawing them until none of the objections below holds.

These rules decide which problem an id gets. To change one is to change every student's homework.
"""

import math
from collections.abc import Container, Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

from ..cli.expression import evaluate
from ..engine.backward import topological_order
from ..engine.grad_mode import enable_grad
from ..engine.node import Node
from ..engine.value import Value
from ..inspection import Inspection
from ..transforms.reverse import between
from .dice import Dice

# For the smallest number allowed, the largest. If none are found in one range, the next is tried.
RANGES = {0.05: 50, 0.02: 500, 0.005: 100_000}
TRIES, TRIES_OF_A_BLOCK = 60, 20
KINK_AT_ZERO = ("relu", "leaky_relu", "elu", "abs", "sign")
KINK_AT_A_TIE = ("maximum", "minimum", "clamp")

Lines = Mapping[str, tuple[str, list[str]]]  # for each result, its formula and the names in that
Pools = Mapping[str, Sequence[float]]


@enable_grad()
def find_numbers(dice: Dice, lines: Lines, pools: Pools, wanted: list[str]) -> dict[str, Value]:
    """Every variable and result, by name. The gradients of the `wanted` variables are usable."""
    blocks = _blocks(lines)
    for attempt in range(TRIES * len(RANGES)):
        least, known = [*RANGES][attempt // TRIES], dict[str, Value]()
        for variables, block in blocks:
            for turn in range(TRIES_OF_A_BLOCK):
                known |= {x: Value(dice.choose(pools[x], x, attempt, turn), x) for x in variables}
                if not (objection := next(_work_out(block, known, wanted, least), None)):
                    break
            else:
                break  # the numbers before this block may be to blame
        else:
            if not (objection := next(_to_gradients(known[[*lines][-1]], wanted, least), None)):
                return known
    raise ValueError(
        f"found no numbers that suit a pencil: at the last try, {objection}. Make the problem "
        "shallower, or give an expression other numbers to choose from"
    )


def _blocks(lines: Lines) -> list[tuple[list[str], Lines]]:
    """New variables, with the lines that they settle: a unit's weights, with its z and its h."""
    blocks: list[tuple[list[str], Any]] = []
    seen = set(lines)
    for name, (formula, uses) in lines.items():
        if (new := [x for x in uses if x not in seen]) or not blocks:
            blocks.append((new, {}))
        seen.update(new)
        blocks[-1][1][name] = formula, uses
    return blocks


def _work_out(
    lines: Lines, known: dict[str, Value], wanted: list[str], least: float
) -> Iterator[str]:
    """Add each line's result to what is known, and say what is wrong with its numbers."""
    for name, (formula, uses) in lines.items():
        known[name] = result = evaluate(formula, {x: known[x] for x in uses})
        if result.label:
            raise ValueError(f"{name} = {formula} computes nothing")
        result.label = name
        yield from (f"in {name} = {formula}, {x}" for x in _to_values(result, wanted, least))


def downstream(root: Node, wanted: Container[str]) -> list[Any]:
    """The wanted variables, and all that is computed from them, in forward order."""
    return between([x for x in topological_order(root) if x.label in wanted], root)


def _size(x: float) -> float:
    """|x|, rounded so that the last bits of a machine's tanh, or of a sum, decide nothing."""
    return round(abs(x), 9)


def _to_values(result: Value, wanted: list[str], least: float) -> Iterator[str]:
    if not math.isfinite(result.data):
        yield f"the result is {result.data}"
    for node in reversed(downstream(result, wanted)):
        if node.op is None:
            continue
        op, (out, *operands) = node.op, node.saved
        if not (least <= _size(out) <= RANGES[least] or (out == 0 and 0 in operands)):
            yield f"{op.name} gives {out:.3g}"
        gaps = operands if op.name in KINK_AT_ZERO else []
        gaps = [x - y for x, y in combinations(operands, 2)] if op.name in KINK_AT_A_TIE else gaps
        if any(_size(gap) < 0.1 for gap in gaps):
            yield f"{op.name} is at its kink"
        if len(operands) == 1:
            slope = _size(op.rules[0](1.0, *node.saved, **node.options))
            if slope < 3 * least:
                yield f"{op.name} is flat"
            if least == max(RANGES) and 0 < _size(slope - 1) < 0.1:  # leaving it out would not show
                yield f"{op.name} is nearly straight"


def _to_gradients(root: Value, wanted: list[str], least: float) -> Iterator[str]:
    graph, nodes = Inspection(root), downstream(root, wanted)
    # The loser of a max gets no gradient, nor does what a label of 0 switches off.
    must_lose = any(node.op and node.op.name in KINK_AT_A_TIE for node in nodes)
    has_zeros = any(node.data == 0 for node in nodes)
    if not any(graph.grad(node) for node in nodes if node.is_leaf):
        yield "every gradient is 0"
    for node in nodes:
        size = _size(graph.grad(node))
        may_be_zero = must_lose or (has_zeros and not node.is_leaf)
        if node.label and not (least <= size <= RANGES[least] or (size == 0 and may_be_zero)):
            yield f"the gradient of {node.label} is {graph.grad(node):.3g}"
