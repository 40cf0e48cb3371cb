"""Matrix products, which are reductions like any other: outᵢⱼ = Σₖ aᵢₖ bₖⱼ.

Vector instructions need neighbours in memory along i, j or k. If there are none, or too few, it
pays to copy an operand first.
"""

import math
from collections.abc import Iterator

from ...ops.arrays import Shape
from ..native.target import TARGET
from ..storage import CACHE_LINE
from .graph import Graph, Piece, View
from .layout import composed, loops, merged, packed


def product(graph: Graph, a: View, b: View, batch: Shape) -> View:
    """a @ b, for matrices or batches of them."""
    (m, k), n = a.shape[-2:], b.shape[-1]
    lanes, outputs = TARGET.vector_bytes // a.node.dtype.itemsize, math.prod(batch) * m * n
    is_large = min(m, n, k) >= 256

    def flipped(x: View) -> View:
        return graph.permute(x, [*range(len(x.shape) - 2), -1, -2])

    def ways() -> Iterator[tuple[float, int, list[View]]]:
        """(about how many cycles it takes, the loop to vectorise, the reads)"""
        rows, columns = graph.packed(a), graph.packed(flipped(b))
        tall, wide = flipped(graph.packed(flipped(a))), flipped(graph.packed(b))
        given = a, flipped(b)
        pairs = [given, (a, wide), (tall, given[1]), (rows, wide), (rows, columns)]
        for pair in pairs[-2:] if is_large else pairs:  # a large a is read many times, row by row
            copied = [x for x, old in zip(pair, given, strict=True) if x.node is not old.node]
            reads = [
                graph.broadcast(x._replace(shape=(*x.shape[:-2], *dims, k)), (*batch, m, n, k))
                for x, dims in zip(pair, [(m, 1), (1, n)], strict=True)
            ]
            sizes, strides = loops([x.layout for x in reads], k) or ([], [])
            for d, size in enumerate(sizes):
                after = math.prod(sizes[d + 1 :])
                # A sum along a vector ends slowly, and a transposed result will have to be copied.
                finish = 5 if after < k else 0.5 if after > k else 0
                each = k * math.ceil(size / lanes) / size / 2 + finish
                each *= 1 if {s[d] for s in strides} <= {0, 1} else 2 * lanes
                yield outputs * each + sum(x.node.size / 2 + 30 for x in copied), d, reads

    _, last, reads = min(ways(), key=lambda way: way[0])
    reads = [_staggered(graph, x) if is_large else x for x in reads]
    return graph.reduce("dot", (*batch, m, n), *reads, last=last)


def _staggered(graph: Graph, x: View) -> View:
    """Rows should start on cache lines. But if they lie a multiple of a kilobyte apart, they fight
    over the same few places in the cache."""
    row, size = max(stride for _, stride in x.layout.runs[-3:]), x.node.size
    line = CACHE_LINE // x.node.dtype.itemsize
    is_well_spaced = row % line == 0 and row % (16 * line) != 0
    if not row or is_well_spaced or size % row:
        return x
    step = (math.ceil(row / line) | 1) * line
    apart = merged(0, [(size // row, step), (row, 1)])
    whole = Piece(View(x.node, packed(size), (size,)), apart)
    layout = composed(apart, x.layout)
    copy = graph.assemble((size // row, step), x.node.dtype, None, whole)
    return x if layout is None else View(copy.node, layout, x.shape)
