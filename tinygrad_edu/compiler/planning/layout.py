"""Where an array's elements lie in memory.

Count the elements row by row. A layout writes that count in digits, one for each *run*, and gives
each digit a stride. It knows no shape, so a reshape never copies: the transpose of a 2 × 3 matrix
has the runs (3, 1), (2, 3), even when it is flattened.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...ops.arrays import Array, Shape

Run = tuple[int, int]  # (size, stride)


class Layout(NamedTuple):
    offset: int
    runs: tuple[Run, ...]

    @property
    def size(self) -> int:
        return math.prod([size for size, _ in self.runs])

    @property
    def repeats(self) -> bool:
        """Whether it is a broadcast."""
        return any(stride == 0 for _, stride in self.runs)

    def cuts(self) -> list[int]:
        """1, and each count at which a run starts again."""
        found = [1]
        for size, _ in reversed(self.runs):
            found.append(found[-1] * size)
        return found

    def at(self, count: int) -> int:
        place = self.offset
        for size, stride in reversed(self.runs):
            count, digit = divmod(count, size)
            place += digit * stride
        return place

    def covers(self, size: int) -> bool:
        """Whether it names each of the first `size` places exactly once."""
        return merged(self.offset, sorted(self.runs, key=lambda run: -run[1])) == packed(size)


def merged(offset: int, runs: Iterable[Run]) -> Layout:
    """A layout in its simplest form, so that equal layouts compare as equal."""
    kept: list[Run] = []
    for size, stride in runs:
        if kept and kept[-1][1] == size * stride:
            kept[-1] = kept[-1][0] * size, stride
        elif size != 1:
            kept.append((size, stride))
    return Layout(offset, tuple(kept))


def packed(size: int, offset: int = 0) -> Layout:
    return merged(offset, [(size, 1)])


def of_view(shape: Shape, view_of: Callable[[Array], Array]) -> Layout:
    """Let NumPy work a view out. In an array of bytes, which is never read, a stride is a count."""
    base = np.empty(shape, np.int8)
    return within(base, view_of(base))


def within(base: Array, view: Array) -> Layout:
    return merged(view.ctypes.data - base.ctypes.data, zip(view.shape, view.strides, strict=True))


def reordered(sizes: Sequence[int], order: Sequence[int]) -> Layout:
    """The layout of an array that is stored with its dimensions in this order."""
    strides = {d: math.prod([sizes[e] for e in order[i + 1 :]]) for i, d in enumerate(order)}
    return merged(0, [(size, strides[d]) for d, size in enumerate(sizes)])


@lru_cache(maxsize=4096)
def composed(outer: Layout, inner: Layout) -> Layout | None:
    """count ↦ outer.at(inner.at(count)), if that is a layout: no digit of outer's may carry."""
    units, digits = outer.cuts()[:-1], outer.runs[::-1]
    low = [inner.offset // unit % size for unit, (size, _) in zip(units, digits, strict=True)]
    high, runs = low.copy(), list[Run]()
    for left, step in reversed(inner.runs):
        while step and left > 1:
            d = sum(unit <= abs(step) for unit in units) - 1
            (size, stride), (jump, rest) = digits[d], divmod(step, units[d])
            n = left if abs(jump) * (left - 1) < size else size // abs(jump)
            if rest or n < 2 or left % n:
                return None
            (high if jump > 0 else low)[d] += jump * (n - 1)
            runs.append((n, jump * stride))
            left, step = left // n, step * n
        runs.append((left, 0))
    if min(low, default=0) < 0 or any(top >= size for top, (size, _) in zip(high, digits)):  # noqa: B905
        return None
    return merged(outer.at(inner.offset), reversed(runs))


def nested(cuts: Iterable[int]) -> bool:
    """Whether one nest of loops can make all these cuts."""
    return all(b % a == 0 for a, b in pairwise(sorted(cuts)))


def loops(layouts: Sequence[Layout], *also: int) -> tuple[list[int], list[list[int]]] | None:
    """Loops that go through all the layouts together: their sizes, and each layout's strides."""
    cuts = sorted({1, *also, *[cut for x in layouts for cut in x.cuts()]}, reverse=True)
    strides = [[x.at(cut) - x.offset for cut in cuts[1:]] for x in layouts]
    return ([a // b for a, b in pairwise(cuts)], strides) if nested(cuts) else None
