"""Which nodes share a loop, and so never pass through memory.

The nodes are visited from last to first. By then every use of a node is known, as a `load` in some
kernel. A load is either replaced by the node's own formula, or the node is stored.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from .graph import REDUCTIONS, Graph, Node, Piece, View
from .layout import Layout, composed, loops, merged, nested, packed

# These cost less to work out again than to fetch, if they read only one whole array.
_CHEAP = {"copy", "cast", "neg", "add", "sub", "mul", "not", "<", "<=", ">", ">=", "==", "!="}
_MOST_TERMS = 48  # in a kernel
_MOST_AFTER_REDUCING = 10  # since they are written out for every element of a tile


@dataclass(eq=False)
class Term:
    """One line of a kernel. Those that touch memory have a `place`."""

    op: str
    dtype: np.dtype[Any]
    args: list["Term"] = field(default_factory=list)
    place: View | None = None
    value: Any = None
    within: str = ""  # the reduction whose terms it helps to make, if any


@dataclass(eq=False)
class Nest:
    """A kernel in the making: `size` elements, each of which may be a reduction of `terms`."""

    turn: tuple[float, int]  # when it runs
    size: int
    cuts: set[int]  # where its loops must be split
    terms: int = 1
    roots: list[Term] = field(default_factory=list)
    loads: dict[object, Term] = field(default_factory=dict)
    is_closed: bool = False  # to fusion
    has_reduction: bool = False


class Fusion:
    """`outputs` and `writes` are (target, value). Writes overwrite inputs, so they come last."""

    def __init__(self, graph: Graph, outputs: Sequence[Any], writes: Sequence[Any]) -> None:
        self.graph, self.nests = graph, list[Nest]()
        self._uses: dict[Node, list[tuple[Nest, Term]]] = defaultdict(list)
        self._overwritten = {target.node for target, _ in writes}
        for turn, groups in ((1e9, [[x] for x in outputs]), (2e9, self._grouped(writes))):
            for i, group in enumerate(groups):
                self._fill((turn, i), [(x.node, Piece(value, x.layout)) for x, value in group])
        for turn, node in reversed(list(enumerate(graph.nodes.values()))):
            if node.op == "check":
                self._compute(node, turn)
            elif self._uses[node] and node.op == "assemble":
                for i, piece in enumerate(self._pieces(node)):
                    self._fill((turn, i), [(node, piece)])
            elif self._uses[node] and node.op not in ("input", "constant") and not self._fuse(node):
                self._compute(node, turn)
        self.nests.sort(key=lambda nest: nest.turn)

    def _grouped(self, writes: Sequence[Any]) -> list[list[tuple[View, View]]]:
        """Writes that read one another's targets, as Adam's three do, go in one kernel."""
        groups = {}
        for whole, value in [write for write in writes if write[0].node.size]:
            parts = value.node.parts if value.layout == packed(value.node.size) else {}
            for at, x in (parts or {whole.layout: value}).items():
                # The copy can be made earlier, if x is in an input that is overwritten first.
                copy = self.graph.new("copy", (at.size,), x.node.dtype, reads=(x,))
                groups[View(whole.node, at)] = [(View(whole.node, at), copy)]
        for target, (_, value) in [(target, group[0]) for target, group in groups.items()]:
            for other in _leaves(value) & groups.keys():
                if other.layout.size == target.layout.size and groups[other] is not groups[target]:
                    groups[target] += groups[other]
                    groups |= {member: groups[target] for member, _ in groups[other]}
        return list({id(group): group for group in groups.values()}.values())

    def _pieces(self, node: Node) -> list[Piece]:
        """An array need not be filled first if its pieces cover it exactly."""
        is_set = np.zeros(node.size, bool)
        if sum(piece.target.size for piece in node.pieces) == node.size:
            for offset, runs in [piece.target for piece in node.pieces if not piece.shift]:
                sizes, strides = zip(*runs, (1, 0), strict=True)
                as_strided(is_set[offset:], sizes, strides)[...] = True
        if is_set.all():
            return [piece._replace(adds=False) for piece in node.pieces]
        if node.value is None:
            return list(node.pieces)
        fill = Node("literal", 1, node.dtype, value=node.value)
        return [Piece(View(fill, merged(0, [(node.size, 0)])), packed(node.size)), *node.pieces]

    def _fill(self, turn: tuple[float, int], pieces: list[tuple[Node, Piece]]) -> None:
        nest = Nest(turn, pieces[0][1].target.size, {1})
        for node, (source, target, adds, shift) in pieces:
            if adds and not shift:  # go in the source's order, so that a product can be fused
                sizes, strides = loops([source.layout, target]) or ([], [])
                order = sorted(range(len(sizes)), key=lambda d: -abs(strides[0][d]))
                read, target = (
                    merged(x.offset, [(sizes[d], s[d]) for d in order])
                    for x, s in zip((source.layout, target), strides, strict=True)
                )
                source = View(source.node, read)
            args = [self._load(nest, x.node, x.layout, "") for x in (source, shift) if x]
            nest.cuts |= set(target.cuts())
            nest.has_reduction = shift is not None  # which keeps one out
            nest.roots.append(
                Term("add to" if adds else "store", node.dtype, args, View(node, target))
            )
        self.nests += [nest] if nest.size else []

    def _compute(self, node: Node, turn: int) -> None:
        """Give the node a kernel of its own."""
        nest = Nest((turn, 0), node.size, {1, node.size}, is_closed=node.op == "pack")
        term = Term("load", node.dtype, place=View(node, packed(node.size)))
        store = Term("store", node.dtype, [term], term.place)
        self._inline(nest, term, node)
        nest.roots.append(term if node.op == "check" else store)
        self.nests.append(nest)

    def _load(self, nest: Nest, node: Node, layout: Layout, within: str) -> Term:
        if node.op == "literal":
            return Term("literal", node.dtype, value=node.value)
        if (node, layout, within) not in nest.loads:
            term = Term("load", node.dtype, place=View(node, layout), within=within)
            nest.loads[node, layout, within] = term
            nest.cuts |= {cut * (1 if within else nest.terms) for cut in layout.cuts()}
            self._uses[node].append((nest, term))
        return nest.loads[node, layout, within]

    def _fuse(self, node: Node) -> bool:
        """Compute the node where it is used, if that is possible and pays."""
        uses = sorted(self._uses[node], key=lambda use: use[0].turn)
        is_cheap = node.op in _CHEAP and sum(x.node.size >= node.size for x in node.reads) < 2
        if (is_cheap or len(uses) == 1) and all(self._fits(*use, node) for use in uses):
            for nest, term in uses:
                self._inline(nest, term, node)
            return True
        # Otherwise its first user can store it in passing, for the others.
        (nest, term), *others = uses
        place: Any = term.place
        is_alone = all(other is not nest for other, _ in others)
        if not (is_alone and place.layout.covers(node.size) and self._fits(nest, term, node)):
            return False
        if place.layout.size != nest.size * (nest.terms if term.within else 1):
            return False
        inner = Term("load", node.dtype, place=place, within=term.within)
        self._inline(nest, inner, node)
        term.op, term.args = "keep", [inner]
        return True

    def _fits(self, nest: Nest, term: Term, node: Node) -> bool:
        if term.op != "load" or nest.is_closed or term.within == "dot" or node.op == "pack":
            return False
        layout: Layout = term.place.layout  # type: ignore[union-attr]
        scale, reads = 1 if term.within else nest.terms, _reads(node, layout)
        if node.op in REDUCTIONS:
            is_short = len(nest.loads) <= _MOST_AFTER_REDUCING
            if nest.has_reduction or layout != packed(node.size) or not is_short:
                return False
            cuts, scale = {cut * node.terms for cut in nest.cuts}, 1
        else:
            is_repeated = node.size > 1 and (layout.repeats or layout.size > node.size)
            most = _MOST_AFTER_REDUCING if nest.has_reduction and not term.within else _MOST_TERMS
            if reads is None or is_repeated or (len(nest.loads) > most and node.size > 1):
                return False
            cuts = nest.cuts
        if nest.turn[0] == 2e9:  # an input that is overwritten may be read only just where it is
            own = (
                [root.place for root in nest.roots] if node.op not in (*REDUCTIONS, "take") else []
            )
            if any(x.node in self._overwritten and (x not in own or term.within) for x in reads):
                return False
        return nested(cuts | {cut * scale for x in reads for cut in x.layout.cuts()})

    def _inline(self, nest: Nest, term: Term, node: Node) -> None:
        reads, within = _reads(node, term.place.layout), term.within  # type: ignore[union-attr]
        term.op, term.place, term.value = node.op, None, node.value
        if node.op in REDUCTIONS:
            nest.terms, nest.has_reduction, within = node.terms, True, node.op
            nest.cuts = {cut * node.terms for cut in nest.cuts}
        elif node.op == "take":  # what it takes from must be in memory
            term.place, *reads = reads
            nest.cuts |= {cut * (1 if within else nest.terms) for cut in term.place.layout.cuts()}
            self._uses[term.place.node].append((nest, term))
        term.args = [self._load(nest, x.node, x.layout, within) for x in reads]


def _reads(node: Node, layout: Layout) -> Any:
    """What must be read for these elements of the node, or None if no layout can say."""
    if node.op in REDUCTIONS:
        return node.reads
    reads = [(x.node, composed(x.layout, layout)) for x in node.reads]
    return None if any(at is None for _, at in reads) else [View(x, at) for x, at in reads if at]


def _leaves(x: View) -> set[View]:
    """What x reads, element for element, through a few formulas."""
    found = [View(x.node, x.layout)]
    for node, layout, _ in found:
        if node.op not in REDUCTIONS and node.size > 1 and len(found) < 4 * _MOST_TERMS:
            found += [read for read in _reads(node, layout) or () if read not in found]
    return set(found)
