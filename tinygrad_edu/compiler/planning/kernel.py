"""A kernel says what a nest of loops computes, but not on which arrays. So every block of a
transformer, and every time step of an RNN, runs the same few."""

import math
from typing import NamedTuple

import numpy as np

from .fusion import Nest, Term
from .graph import REDUCTIONS, View
from .layout import loops, merged

STORES = ("store", "add to")


class Line(NamedTuple):
    op: str
    dtype: str
    args: tuple[int, ...]  # earlier lines
    strides: tuple[int, ...] = ()  # if it touches memory: how far each loop moves it
    literal: bytes = b""


class Kernel(NamedTuple):
    sizes: tuple[int, ...]  # of the loops
    kept: int  # how many of them are over the results. The rest are over a reduction's terms
    lines: tuple[Line, ...]

    @property
    def reduction(self) -> int | None:
        return next((i for i, line in enumerate(self.lines) if line.op in REDUCTIONS), None)

    @property
    def work(self) -> float:
        """Roughly, in operations on single numbers."""
        if self.reduction is not None and self.lines[self.reduction].op == "dot":
            return math.prod(self.sizes) / 2
        weights = {"exp": 12, "tanh": 24, "normal_cdf": 30, "div": 6, "sqrt": 8, "pack": 6}
        return math.prod(self.sizes) * sum(weights.get(line.op, 1) for line in self.lines)

    def loops_of(self) -> list[set[int]]:
        """For each line, the loops that its value depends on."""
        found: list[set[int]] = []
        for line in self.lines:
            own = {d for d, stride in enumerate(line.strides) if stride}
            own = own.union(*[found[i] for i in line.args])
            found.append(set(range(self.kept)) if line.op in REDUCTIONS else own)
        return found


def kernel_of(nest: Nest) -> tuple[Kernel, list[View]]:
    """The kernel, and the array for each of its lines that touches memory."""
    numbers: dict[Term, int] = {}

    def visit(term: Term) -> None:
        if term not in numbers:
            for arg in term.args:
                visit(arg)
            numbers[term] = len(numbers)

    for term in [arg for root in nest.roots for arg in root.args] + nest.roots:
        visit(term)
    places = {term: term.place for term in numbers if term.place}
    layouts = [
        x.layout if term.within else merged(x.layout.offset, [*x.layout.runs, (nest.terms, 0)])
        for term, x in places.items()
    ]
    found = loops(layouts, nest.terms, nest.size * nest.terms)
    assert found is not None
    first = [1] * (nest.size == 1)  # there is always a loop over the results
    sizes = (*first, *found[0])
    strides = {term: (*[0] * len(first), *s) for term, s in zip(places, found[1], strict=True)}
    lines = [
        Line(
            "copy" if term.op == "pack" else term.op,
            term.dtype.name,
            tuple([numbers[arg] for arg in term.args]),
            strides.get(term, ()),
            np.array(term.value, term.dtype).tobytes() if term.op == "literal" else b"",
        )
        for term in numbers
    ]
    kept = len(first) or sum(math.prod(sizes[d:]) > nest.terms for d in range(len(sizes)))
    return Kernel(sizes, kept, tuple(lines)), list(places.values())
