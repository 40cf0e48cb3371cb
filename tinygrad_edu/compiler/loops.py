"""One nest of loops, as lines of Python."""

import re
from typing import Any

import numpy as np

from ..ops.arrays import Shape
from .builder import type_name
from .instructions import Layout
from .memory import Field

INDENT = "    "


def literal(value: Any, dtype: np.dtype[Any]) -> str:
    """A number in generated code, with its type."""
    number = dtype.type(value)
    text = str(number).replace("inf", "np.inf").replace("nan", "np.nan")
    return text if dtype in (np.float64, np.int64, np.bool_) else f"{type_name(dtype)}({text})"


def fill(template: str, arguments: list[str]) -> str:
    """Put expressions into a formula, in brackets where they need them."""

    def argument(match: re.Match[str]) -> str:
        text = arguments[int(match[1])]
        before, after = template[: match.start()][-2:], template[match.end() :][:1]
        is_alone = (before in ("", ", ") or before.endswith("(")) and after in ("", ",", ")")
        return text if is_alone or is_atom(text) else f"({text})"

    return re.sub(r"\{(\d)\}", argument, template)


def is_atom(text: str) -> bool:
    """Whether an expression is a name, a number, an element or a call."""
    while (flat := re.sub(r"\([^()]*\)|\[[^\[\]]*\]", "", text)) != text:
        text = flat
    return re.fullmatch(r"[\w.]+", text) is not None


class Loop:
    """Statements to be run for every element of a shape."""

    def __init__(self, shape: Shape) -> None:
        self.shape = shape
        self.before: list[str] = []
        self.body: list[str] = []
        self._layouts: list[Layout] = []

    def element(self, field: Field, layout: Layout, shift: str = "") -> str:
        """The current element of a field. Its index is filled in when the loops are written."""
        self._layouts.append(layout.broadcast(len(self.shape)))
        return f"{field}[<{len(self._layouts) - 1}>{f' + {shift}' if shift else ''}]"

    def _dimensions(self) -> list[tuple[int, list[int]]]:
        """(size, every layout's stride) for each loop. Two that all walk straight on are merged."""
        loops: list[tuple[int, list[int]]] = []
        for d, size in enumerate(self.shape):
            strides = [layout.strides[d] for layout in self._layouts]
            if size == 1:
                continue
            if loops and loops[-1][1] == [size * stride for stride in strides]:
                size *= loops.pop()[0]
            loops.append((size, strides))
        return loops

    def lines(self, total: tuple[str, str, Layout] | None = None) -> list[str]:
        """The code. `total` is (start, finish, layout): two statements to put around the innermost
        loops, those in which that layout stands still."""
        if total:
            self._layouts.append(total[2])
        loops = self._dimensions()
        letters = ["ijklnopq"[d] if d < 8 else f"i{d}" for d in range(len(loops))]

        def index(match: re.Match[str]) -> str:
            n = int(match[1])
            steps = [
                (strides[n], letter) for (_, strides), letter in zip(loops, letters, strict=True)
            ]
            terms = [
                letter if step == 1 else f"{step} * {letter}" for step, letter in steps if step
            ]
            offset = self._layouts[n].offset
            return " + ".join([str(offset), *terms] if offset or not terms else terms)

        code = self.body
        for depth in reversed(range(len(loops))):
            if total and loops[depth][1][-1]:
                code, total = [total[0], *code, total[1]], None
            code = [
                f"for {letters[depth]} in range({loops[depth][0]}):",
                *[INDENT + line for line in code],
            ]
        if total:
            code = [total[0], *code, total[1]]
        return [
            re.sub(r"<(\d+)>", index, line).replace("[0 + ", "[") for line in self.before + code
        ]
