"""Keeping a long graph readable: which edges are too long to draw, and where its rows break."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from ...inspection.folds import Fold
from ..formulas.chain import Step
from ..formulas.folding import Box

ROW, OP, FOLD = 1650, 270, 200  # points: a slide's width, and about what a box and its edge take
TAG, MOST_COLUMNS = 130, 13  # a tag says where a row goes on
HUB = 4  # boxes that one box is joined to, on one side

# Graphviz's time grows steeply with the columns that all the edges cross.
MOST_CROSSED = 400


class Edge(NamedTuple):
    tail: Box
    head: Box
    step: Step | None  # None into a folded box, where it stands for several or for a Jacobian


def spans(pairs: Sequence[tuple[Box, Box]]) -> list[int]:
    """How many columns each edge passes over, if every box is as far left as it can be."""
    column: dict[Box, int] = defaultdict(int)
    for tail, head in pairs:
        column[head] = max(column[head], column[tail] + 1)
    return [column[head] - column[tail] - 1 for tail, head in pairs]


def crossed(edges: Sequence[Edge]) -> list[int]:
    """The same, if every box is as far right as it can be."""
    return spans([(edge.head, edge.tail) for edge in reversed(edges)])[::-1]


def too_long(edges: Sequence[Edge]) -> set[Edge]:
    """The edges that would make a tangle, such as those from a weight to every time step."""
    pairs = [(edge.tail, edge.head) for edge in edges]
    tails, heads = (Counter(pair[side] for pair in set(pairs)) for side in (0, 1))
    early, late = spans(pairs), crossed(edges)
    fans = {edge.tail for edge, span in zip(edges, late, strict=True) if span > 3}
    funnels = {edge.head for edge, span in zip(edges, early, strict=True) if span > 3}
    found = {
        edge
        for edge, before, after in zip(edges, early, late, strict=True)
        if (after and edge.tail in fans and tails[edge.tail] >= HUB)
        or (before and edge.head in funnels and heads[edge.head] >= HUB and tails[edge.tail] > 1)
    }
    rest = sorted(
        (pair for pair in zip(late, edges, strict=True) if pair[1] not in found), key=_span
    )
    total = sum(map(_span, rest))
    while total > MOST_CROSSED:
        span, edge = rest.pop()
        total -= span
        found.add(edge)
    return found


def _span(pair: tuple[int, Edge]) -> int:
    return pair[0]


def _width(box: Box) -> int:
    if isinstance(box, Fold):
        return OP if box.is_formula else FOLD if box.ops[-1].shape or box.module else FOLD * 3 // 4
    return OP if (box.op and box.shape) or len(box.inputs) > 2 else FOLD


def rows(boxes: Sequence[Box], edges: Sequence[Edge]) -> dict[Box, int]:
    """Each box's row. Rows follow the forward pass, as lines follow a text, and are about equal."""
    tails: dict[Box, list[Box]] = defaultdict(list)
    for edge in edges:
        tails[edge.head].append(edge.tail)

    def broken(columns: int) -> tuple[int, dict[Box, int]]:
        """The picture's width and the rows. The rows share their columns, as in a table."""
        row, row_of, column_of = 0, dict[Box, int](), dict[Box, int]()
        for box in (box for box in boxes if box in tails):
            before = [column_of[tail] for tail in tails[box] if row_of.get(tail) == row]
            if (column := max(before, default=0) + 1) == columns:
                row, column = row + 1, 1
            for new in (x for x in (*tails[box], box) if x not in row_of):
                # A box that nothing leads to goes just before its first user.
                row_of[new], column_of[new] = row, column - (new is not box)
        widths = Counter[int]()
        for box, column in column_of.items():
            widths[column] = max(widths[column], _width(box))
        return widths.total() + TAG * bool(row), {box: row_of.get(box, 0) for box in boxes}

    fitting = [found for width, found in map(broken, range(2, MOST_COLUMNS)) if width <= ROW]
    return min(fitting, key=lambda found: max(found.values()))
