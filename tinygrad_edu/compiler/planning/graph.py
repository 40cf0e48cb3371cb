"""The few kinds of work that are left when every op is taken apart.

A node is a flat array. Each of its `reads` says which element of another node goes into each of its
own; or in a reduction, into each term of each. A node keeps its elements in the order in which its
operands have theirs, so a transpose costs nothing until two orders meet.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ...ops.arrays import Array, Shape
from .layout import Layout, composed, loops, merged, of_view, packed, reordered

REDUCTIONS = {"sum": "add", "dot": "add", "prod": "mul", "max": "maximum", "min": "minimum"}


@dataclass(eq=False)
class Node:
    """Besides reductions and elementwise formulas, `op` may be:

    input, constant  given from outside
    literal          one number
    pack             a copy in another order, which is never fused away
    take             reads[0], further on by reads[1] places
    assemble         `value` everywhere, unless that is None, and then the `pieces`
    check            stops the program unless reads[0] is true throughout
    """

    op: str
    size: int
    dtype: np.dtype[Any]
    reads: tuple["View", ...] = ()
    terms: int = 1
    value: Any = None
    pieces: tuple["Piece", ...] = ()
    name: str = ""
    parts: dict[Layout, "View"] = field(default_factory=dict)  # see `Graph.side_by_side`


class View(NamedTuple):
    node: Node
    layout: Layout
    shape: Shape = ()


class Piece(NamedTuple):
    """Elements to put in their places, or to add there. A `shift` moves each of them on."""

    source: View
    target: Layout
    adds: bool = False
    shift: View | None = None


class Graph:
    """Makes nodes, each only once, in an order in which they can be computed."""

    def __init__(self) -> None:
        self.nodes: dict[object, Node] = {}

    def new(self, op: str, shape: Shape, dtype: DTypeLike, key: object = None, **more: Any) -> View:
        node = Node(op, math.prod(shape), np.dtype(dtype), **more)
        key = key or (op, node.size, node.dtype, node.terms, node.pieces, node.value, node.reads)
        return View(self.nodes.setdefault(key, node), packed(node.size), shape)

    def constant(self, values: Any) -> View:
        array = np.asarray(values, order="C")
        op, value = ("literal", array.item()) if array.size == 1 else ("constant", array)
        return self.new(op, array.shape, array.dtype, (array.dtype, array.tobytes()), value=value)

    def view(self, x: View, shape: Shape, layout: Layout) -> View:
        """Some of x's elements. The layout counts them row by row."""
        if (found := composed(x.layout, layout)) is None:
            x, found = self.packed(x), layout
        return x.node.parts.get(found, View(x.node, found))._replace(shape=shape)

    def numpy_view(self, x: View, shape: Shape, view_of: Callable[[Array], Array]) -> View:
        return self.view(x, shape, of_view(x.shape, view_of))

    def broadcast(self, x: View, shape: Shape) -> View:
        if x.shape == shape:
            return x
        return self.numpy_view(x, shape, lambda array: np.broadcast_to(array, shape))

    def permute(self, x: View, dims: Sequence[int]) -> View:
        return self.numpy_view(x, tuple([x.shape[d] for d in dims]), lambda a: a.transpose(dims))

    def packed(self, x: View) -> View:
        """x, row after row in memory."""
        size = x.layout.size
        if x.layout == packed(size):
            return x
        copy = self.new("pack", (size,), x.node.dtype, reads=(x._replace(shape=()),))
        return copy._replace(shape=x.shape)

    def cast(self, x: View, dtype: DTypeLike) -> View:
        if x.node.dtype == dtype:
            return x
        if x.node.op == "literal":
            return self.broadcast(self.constant(np.array(x.node.value).astype(dtype)), x.shape)
        return self.formula("cast", dtype, x)

    def take(self, x: View, shape: Shape, layout: Layout, shift: View) -> View:
        """The elements of x at the layout's places, each moved on by its shift."""
        shift = shift if loops([layout, shift.layout]) else self.packed(shift)
        reads = View(self.packed(x).node, layout), shift._replace(shape=())
        return self.new("take", shape, x.node.dtype, reads=reads)

    def together(self, shape: Shape, *operands: View) -> list[View]:
        """The operands, broadcast, and laid out so that one nest of loops can read them all."""
        reads = [self.broadcast(x, shape) for x in operands]
        if loops([x.layout for x in reads]) is None:
            return [self.broadcast(self.packed(x), shape) for x in operands]
        return reads

    def formula(self, op: str, dtype: DTypeLike, *operands: View, value: Any = None) -> View:
        shape = np.broadcast_shapes(*[x.shape for x in operands])
        reads = self.together(shape, *operands)
        whole = [x.node for x in reads if x.layout == packed(x.node.size)]
        if op != "check" and (parts := next((x.parts for x in whole if x.parts), None)):
            split = [[self.view(x, (at.size,), at) for x in reads] for at in parts]
            return self.side_by_side(*[self.formula(op, dtype, *x) for x in split])._replace(
                shape=shape
            )
        if op == "add" and len(whole) == 2 and all(map(_is_scattered, whole)):
            # The gradient of n picks from one array must not be a sum of n whole arrays.
            return self.assemble(shape, dtype, 0, *whole[0].pieces, *whole[1].pieces)
        reads, layout = self._in_memory_order(reads)
        reads = [self.packed(x) if _is_crosswise(x.layout) else x for x in reads]
        node = self.new(op, shape, dtype, reads=tuple(reads), value=value).node
        return View(node, layout, shape)

    def reduce(self, op: str, shape: Shape, *operands: View, last: int | None = None) -> View:
        """Collapse the operands' last dimensions, so that `shape` is left."""
        terms = operands[0].layout.size // math.prod(shape)
        reads, layout = self._in_memory_order(operands, terms, last)
        node = self.new(op, shape, reads[0].node.dtype, reads=tuple(reads), terms=terms).node
        return View(node, layout, shape)

    def _in_memory_order(
        self, reads: Sequence[View], terms: int = 1, last: int | None = None
    ) -> tuple[list[View], Layout]:
        """Sort the loops by the strides of the first whole operand; or else put one of them `last`.
        Return the reads in that order, and the layout of the result."""
        found = loops([x.layout for x in reads], terms)
        assert found is not None
        sizes, strides = found
        kept = sum(math.prod(sizes[d:]) > terms for d in range(len(sizes)))
        lead = next((s for s in strides if 0 not in s and last is None), [0] * len(sizes))
        order = sorted(range(len(sizes)), key=lambda d: (d >= kept, d == last, -abs(lead[d])))
        return [
            View(x.node, merged(x.layout.offset, [(sizes[d], s[d]) for d in order]))
            for x, s in zip(reads, strides, strict=True)
        ], reordered(sizes[:kept], order[:kept])

    def assemble(self, shape: Shape, dtype: DTypeLike, fill: float | None, *pieces: Piece) -> View:
        pieces = tuple([self._readable(piece) for piece in pieces if piece.target.size])
        if len(pieces) == 1 and not pieces[0].shift and pieces[0].target.covers(math.prod(shape)):
            source, target, _, _ = pieces[0]  # it only rearranges the elements
            sizes, strides = zip(*target.runs, (1, 0), strict=True)
            order = sorted(range(len(sizes)), key=lambda d: -strides[d])
            return self.permute(source._replace(shape=sizes), order)._replace(shape=shape)
        return self.new("assemble", shape, dtype, value=fill, pieces=pieces)

    def _readable(self, piece: Piece) -> Piece:
        source, target, adds, shift = piece
        if loops([source.layout, target, (shift or source).layout]) is None:
            return Piece(self.packed(source), target, adds, shift and self.packed(shift))
        return piece

    def side_by_side(self, *parts: View) -> View:
        """Arrays laid end to end, as an optimizer has them. A formula of the whole is computed part
        by part, and a slice of it is one part, so the whole is seldom made at all."""
        pieces, size = [], 0
        for x in parts:
            x = self.packed(x) if _is_crosswise(x.layout) else x
            pieces.append(Piece(x, packed(x.layout.size, size)))
            size += x.layout.size
        whole = self.assemble((size,), parts[0].node.dtype, 0, *pieces)
        if len(parts) > 1:
            whole.node.parts = {x.target: x.source for x in whole.node.pieces}
        return whole


def _is_scattered(node: Node) -> bool:
    return node.op == "assemble" and node.value == 0 and all(x.adds for x in node.pieces)


def _is_crosswise(layout: Layout) -> bool:
    """Whether it is a large transpose, which is quicker in a loop of its own."""
    strides = [stride for _, stride in layout.runs]
    return layout.size >= 64 and 1 in strides and strides[-1] != 1 and not layout.repeats
