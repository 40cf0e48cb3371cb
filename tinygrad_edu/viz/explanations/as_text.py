"""An explanation for a terminal."""

from itertools import zip_longest
from textwrap import indent

import numpy as np

from ..formulas.notation import Formula, Quantity, grid, plain, printable, summary
from .document import Writer
from .lesson import Equation, Passage

WIDTH = 96


class TextWriter(Writer):
    def heading(self, words: str) -> str:
        return f"\n{words}"

    def equation(self, equation: Equation) -> str:
        name, *sides = map(plain, equation.sides)
        line = " = ".join([name, *sides])
        if len(line) > WIDTH:
            line = f"{name} = " + f"\n{' ' * len(name)} = ".join(sides)
        return indent(line + (f"   ({printable(equation.note)})" if equation.note else ""), "  ")

    def passage(self, count: int, passage: Passage) -> str:
        heading = self.equation(passage.heading).strip()
        lines = [indent(self.equation(equation), "     ") for equation in passage.equations]
        return "\n".join([f"\n{count:>3}. " + heading.replace("\n", "\n   "), *lines])

    def table(self, heads: list[Formula], rows: list[list[Formula]]) -> str:
        lines: list[tuple[str, ...]] = []
        for row in (heads, *rows):
            lines += [*zip_longest(*map(_cell, row), fillvalue=""), ("",) * len(heads)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        lines[1] = tuple("-" * width for width in widths)
        padded = ("   ".join(map(str.ljust, line, widths)).rstrip() for line in lines[:-1])
        return indent("\n".join(padded), "  ")


def _cell(formula: Formula) -> list[str]:
    piece = formula[0]
    if not isinstance(piece, Quantity) or not np.ndim(piece.value):
        return [plain(formula)]
    if (rows := grid(piece.value)) is None:
        return list(summary(piece.value))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [f"[{' '.join(map(str.rjust, row, widths))}]" for row in rows]
