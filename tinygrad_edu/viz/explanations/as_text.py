"""An explanation for a terminal."""

from itertools import zip_longest
from textwrap import indent

import numpy as np

from ..formulas.notation import Formula, Piece, Quantity, aligned, grid, plain, printable, summary
from .document import Writer
from .lesson import Equation, Passage

WIDTH = 96


class TextWriter(Writer):
    def heading(self, words: str) -> str:
        return f"\n{words}"

    def equation(self, equation: Equation) -> str:
        name, *sides = map(_blocks, equation.sides)
        lines = _beside([*name, *(block for side in sides for block in ([" = "], *side))])
        if max(map(len, lines)) > WIDTH:
            first, lines = plain(equation.sides[0]), []
            for side in sides:
                lines += _wrapped([[f"{first} = "], *side])
                first = " " * len(first)
        if equation.note and len(lines) > 1 and len(lines[-1] + equation.note) > WIDTH:
            lines.append("")
        lines[-1] += f"   ({printable(equation.note)})" if equation.note else ""
        return indent("\n".join(lines), "  ")

    def passage(self, count: int, passage: Passage) -> str:
        heading = self.equation(passage.heading).strip()
        lines = [indent(self.equation(equation), "     ") for equation in passage.equations]
        return "\n".join([f"\n{count:>3}. " + heading.replace("\n", "\n   "), *lines])

    def table(self, heads: list[Formula], rows: list[list[Formula]]) -> str:
        blocks = [list(zip_longest(*map(_cell, row), fillvalue="")) for row in (heads, *rows)]
        gap = [("",) * len(heads)] * any(len(block) > 1 for block in blocks)  # between tall rows
        lines = [line for block in blocks[1:] for line in (*gap, *block)][len(gap) :]
        lines[:0] = blocks[0]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        lines.insert(1, tuple("-" * width for width in widths))
        padded = ("   ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
        return indent("\n".join(padded), "  ")


def _cell(formula: Formula) -> list[str]:
    piece = formula[0] if formula else ""
    if not isinstance(piece, Quantity) or not np.ndim(piece.value):
        return [plain(formula)]
    if (rows := grid(piece.value)) is None:
        return summary(piece.value)
    return [f"[{row}]" for row in aligned(rows, " ")]


def _is_matrix(piece: Piece) -> bool:
    return (
        isinstance(piece, Quantity)
        and np.ndim(piece.value) > 1
        and len(grid(piece.value) or ()) > 1
    )


def _blocks(formula: Formula) -> list[list[str]]:
    """The formula from left to right: a matrix has a line for each row, and the rest has one."""
    return [_matrix(piece) if _is_matrix(piece) else [plain((piece,))] for piece in formula]


def _matrix(piece: Piece) -> list[str]:
    assert isinstance(piece, Quantity)
    return [f"[{row}]" for row in aligned(grid(piece.value, piece.extra) or [], " ")]


def _beside(blocks: list[list[str]]) -> list[str]:
    widths = [len(block[0]) for block in blocks]
    lines = zip_longest(*blocks, fillvalue="")
    return ["".join(map(str.ljust, line, widths)).rstrip() for line in lines]


def _wrapped(blocks: list[list[str]]) -> list[str]:
    """A block that would pass the margin starts a new line."""
    rows = [blocks[:2]]
    for block in blocks[2:]:
        if len(block[0]) > 3 and sum(len(each[0]) for each in [*rows[-1], block]) > WIDTH - 8:
            rows.append([[" " * (len(blocks[0][0]) + 2)]])
        rows[-1].append(block)
    return [line for row in rows for line in _beside(row)]
