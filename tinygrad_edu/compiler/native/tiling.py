"""How to go through a kernel's loops.

One loop is done a vector at a time. A reduction works on a *tile* of results at once, in registers:
with a tile of 6 by 4, a matrix product loads 10 things for every 24 that it multiplies.
"""

import math
from itertools import product
from typing import NamedTuple

import numpy as np

from ..planning.kernel import STORES, Kernel
from .target import Target


class Tiling(NamedTuple):
    order: list[int]  # of the loops over the results
    middle: int  # where the first of them is split between the two threads
    vector: int  # the loop that a vector's lanes go along, or -1
    lanes: int
    extents: list[int]  # of a tile, along each loop
    across: int  # for a transposing copy, the loop along which it reads; otherwise -1


def tiling_of(kernel: Kernel, target: Target) -> Tiling:
    sizes, kept, lines = kernel
    widths = [np.dtype(x.dtype).itemsize for x in lines if "float" in x.dtype and x.op != "load"]
    uses, reduction = kernel.loops_of(), kernel.reduction
    widest = widths if reduction is None else [np.dtype(lines[reduction].dtype).itemsize]
    lanes = target.vector_bytes // max([4, *widest])
    # Lanes that are added to or scattered must not land on one another.
    barred = {d for x in lines if x.op in STORES for shift in x.args[1:] for d in uses[shift]}
    barred |= {d for x in lines if x.op == "add to" for d in range(kept) if not x.strides[d]}
    choices = [d for d in range(len(sizes)) if d not in barred]
    vector = min(reversed(choices), key=lambda d: _cost(kernel, d, lanes), default=-1)
    extents, across = [1] * len(sizes), -1

    moves = [x for x in lines if x.op != "copy"]
    if [x.op for x in moves] == ["load", "store"] and all(1 in x.strides for x in moves):
        read, written = (x.strides.index(1) for x in moves)
        if read != written and min(sizes[read], sizes[written]) > 2:
            across, vector, extents[read] = read, written, lanes
    if vector >= 0:
        is_short = reduction is None and across < 0 and sizes[vector] * len(lines) <= 48 * lanes
        extents[vector] = sizes[vector] if is_short else lanes
    order = sorted(range(kept), key=lambda d: d == vector)
    if reduction is not None:
        extents, order = _tile(kernel, vector, extents, lanes, target.registers)
    first = max(order, key=lambda d: min(_balance(kernel, d, extents), 0.42))
    order.sort(key=lambda d: d != first)
    is_split = _balance(kernel, first, extents) > 0
    middle = _middle(sizes[first], extents[first]) if is_split else sizes[first]
    return Tiling(order, middle, vector, lanes, extents, across)


def _cost(kernel: Kernel, d: int, lanes: int) -> float:
    """Roughly the instructions for each result, if the lanes go along loop d."""
    sizes, kept, lines = kernel
    uses, terms, total = kernel.loops_of(), math.prod(sizes[kept:]), 24.0 * (d >= kept)
    vectors = math.ceil(sizes[d] / lanes) / sizes[d]
    for i, line in enumerate(lines):
        times = terms if i == kernel.reduction or max(uses[i], default=0) >= kept else 1
        is_scattered = line.strides and line.strides[d] not in (0, 1)
        if is_scattered or (line.op == "take" and d in uses[line.args[0]]):
            total += 3 * times
        elif uses[i]:
            total += times * (vectors if d < kept or times > 1 else 1)
    return total


def _middle(size: int, extent: int) -> int:
    return min(max(round(size / extent / 2), 1) * extent, size)


def _balance(kernel: Kernel, d: int, extents: list[int]) -> float:
    """The smaller thread's share of loop d. They must never write to the same place."""
    for op, _, args, strides, _ in kernel.lines:
        reach = sum(abs(s) * (kernel.sizes[e] - 1) for e, s in enumerate(strides) if e != d)
        if (op in STORES and len(args) > 1) or (op == "add to" and abs(strides[d]) <= reach):
            return 0
    share = _middle(kernel.sizes[d], extents[d]) / kernel.sizes[d]
    return min(share, 1 - share)


def _tile(
    kernel: Kernel, vector: int, least: list[int], lanes: int, registers: int
) -> tuple[list[int], list[int]]:
    """The best extents for a reduction, and the order of its loops."""
    sizes, kept, lines = kernel
    uses, results = kernel.loops_of(), set(range(kept))
    operands = [uses[i] for i in lines[kernel.reduction or 0].args]
    if len(operands) == 2:  # along a loop that only one factor follows, the other is used again
        groups = [results & operands[0] - operands[1], results & operands[1] - operands[0]]
    else:  # a few sums side by side, so that none waits for its last addition
        groups, registers = [results & {vector}, results - {vector}], 7 if len(lines) < 16 else 4
    picks = [max(g, key=lambda d: (d == vector, sizes[d], d)) for g in groups if g]
    counts = [math.ceil(sizes[d] / least[d]) for d in picks]

    # The larger factor is gone through once, while the smaller one stays in the cache. If neither
    # can stay, a strip of the one that the vectors follow does.
    spans = [math.prod([sizes[d] for d in loops]) for loops in operands]
    is_by_strips = min(spans) > 2**16 and vector < kept
    depth = math.prod(sizes[kept:]) * np.dtype(lines[kernel.reduction or 0].dtype).itemsize

    def extents_for(units: tuple[int, ...]) -> list[int]:
        return [n * dict(zip(picks, units, strict=True)).get(d, 1) for d, n in enumerate(least)]

    def cycles(units: tuple[int, ...]) -> float:
        # (how many tiles, of how many units) along each loop: whole ones, and then what is left
        tiles = [[(n // u, u), (n % u > 0, n % u)] for n, u in zip(counts, units, strict=True)]
        total = 0.0
        for kinds in product(*tiles):
            shape = [u for _, u in kinds]
            each = max(math.prod(shape), 8) + sum(shape) / 3
            total += math.prod([n for n, _ in kinds]) * each
        extents = extents_for(units)
        shared = max(_balance(kernel, d, extents) for d in results) * (kernel.work > 1e5)
        # A product's strip should fit in a good part of the second-level cache.
        if is_by_strips and len(operands) == 2:
            total *= max(extents[vector] * depth / 2**18, 1) ** 0.25
        return total * (1 - shared) * (1.03 ** sum(sizes[d] % extents[d] > 0 for d in picks))

    shapes = product(*[range(1, min(n, 12) + 1) for n in counts])
    fitting = [u for u in shapes if math.prod(u) + min(u, default=0) * (len(u) > 1) < registers]
    outermost = operands[spans.index(max(spans))]
    if is_by_strips:
        outermost = next((loops for loops in operands if vector in loops), outermost)
    order = sorted(results, key=lambda d: (not all(d in x for x in operands), d not in outermost))
    return extents_for(min(fitting, key=cycles)), order
