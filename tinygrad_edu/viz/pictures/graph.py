"""The picture of a graph: which boxes and edges there are, and how Graphviz is to place them."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ...engine.node import Node
from ...inspection.folds import Fold
from ...inspection.numbers import Numbers
from ...ops.products import weighted_sum
from ..formulas.chain import Chain, too_large
from ..formulas.folding import MOST_FOLDED, Box, Folding, checked_depth
from ..formulas.overview import ON_A_SLIDE, shut_at, slide_depth
from .boxes import Labels
from .colours import ALARM_LINE, Scale
from .dot import FAINT, cell, faint, new_graph, table
from .groups import Collapse, Groups
from .picture import Picture
from .rows import Edge, crossed, rows, too_long

if TYPE_CHECKING:
    from graphviz import Digraph

MOST_NODES, MOST_EDGES = 600, 1500
ROOMY = 150  # edges and the columns that they cross. Past this, Graphviz gets less time to polish
IN_ONE_ROW = 60  # boxes


class GraphPicture:
    """With no `direction`, it runs from left to right in as many rows as a slide's width needs."""

    def __init__(self, chain: Chain, shut: Iterable[Fold], direction: str | None) -> None:
        self.chain, self.direction, self.folding = chain, direction, Folding(chain, shut)
        self.groups, self.inlined = Groups(chain), self._weights_to_inline()
        self.boxes = [box for box in self.folding.boxes if box not in self.inlined]
        self.ids = {box: f"n{i}" for i, box in enumerate(self.boxes)}
        self.hint = ""

    @classmethod
    def of(
        cls, chain: Chain, collapse: Collapse | None, depth: int | None, direction: str | None
    ) -> "GraphPicture":
        """Folded as asked; or if nothing is asked, as much as it takes to fit a slide."""
        if len(chain.nodes) > MOST_FOLDED:
            raise too_large("draw", f"{MOST_NODES} nodes", f"{len(chain.nodes):,}")
        shut = [] if collapse is None else Groups(chain).chosen(collapse)
        if collapse is None and depth is None and not cls(chain, [], None).is_small():
            depth = slide_depth(chain)
        if depth is None:
            return cls(chain, shut, direction)
        found = cls(chain, [*shut, *shut_at(chain, checked_depth(depth))], direction)
        if found.folding.outputs:
            found.hint = f"a double outline is a folded part, which depth={depth + 1} opens"
        return found

    def is_small(self) -> bool:
        if len(self.boxes) > IN_ONE_ROW or self.folding.edge_count() > MOST_EDGES:
            return False
        size = sum(1.5 if isinstance(box, Node) and box.shape else 0.5 for box in self.boxes)
        has_repeats = any(fold.repeated for fold in self.chain.outline.everything())
        is_one_row = not any(rows(self.boxes, self.edges).values())
        return is_one_row or (size <= ON_A_SLIDE and not has_repeats)

    def _weights_to_inline(self) -> set[Node]:
        """In a network of scalar neurons, each weight's box sits in the row of its product."""
        chain = self.chain
        if sum(node.op is weighted_sum for node in chain.ops) < 2:
            return set()
        weights: set[Node] = set()
        others: set[Node] = set()
        for node in chain.ops:
            n = len(node.inputs) // 2
            is_neuron = node.op is weighted_sum and node not in self.folding.folded
            for i, source in enumerate(node.inputs):
                if source is not None and source.op is None:
                    (weights if is_neuron and not n <= i < 2 * n else others).add(source)
        return weights - others

    @cached_property
    def edges(self) -> list[Edge]:
        edges, box_of = [], self.folding.box_of
        for box in self.boxes:
            if isinstance(box, Fold):
                edges += [Edge(box_of(source), box, None) for source in self.folding.inputs(box)]
            elif box in self.chain.shown_ops:
                steps = {step.position: step for step in self.chain.steps(box)}
                for i in _in_reading_order(box):
                    if (source := box.inputs[i]) is not None and source not in self.inlined:
                        edges.append(Edge(box_of(source), box, steps.get(i)))
        return list(dict.fromkeys(edges))

    def rate(self, box: Box) -> Numbers:
        return self.folding.shown(box, self.chain.rate)

    @cached_property
    def labels(self) -> Labels:
        scale = Scale(map(self.rate, self.folding.boxes))
        return Labels(self.folding, scale, self.inlined)

    def picture(self) -> Picture:
        chain = self.chain
        if len(self.folding.boxes) > MOST_NODES:
            raise too_large("draw", f"{MOST_NODES} nodes", f"{len(chain.nodes):,}")
        if (count := self.folding.edge_count()) > MOST_EDGES:
            raise too_large("draw", f"{MOST_EDGES:,} edges", f"{count:,}")
        long = too_long(self.edges)
        lines = [edge for edge in self.edges if edge not in long]
        written: dict[Box, list[Edge]] = defaultdict(list)
        for edge in (edge for edge in self.edges if edge in long):
            written[edge.head].append(edge)
        row_of = dict.fromkeys(self.boxes, 0) if self.direction else rows(self.boxes, lines)

        graph = new_graph(rankdir=self.direction or "LR", nodesep="0.16", ranksep="0.35")
        graph.node_attr.update(shape="box", margin="0.1,0.04")
        graph.edge_attr.update(fontsize="13", fontcolor=FAINT)
        if len(lines) + sum(crossed(lines)) > ROOMY:
            graph.graph_attr.update(splines="line", mclimit="0.1", nslimit="0.5")
        elif not any(map(self.groups.frames, self.boxes)) and not self.inlined:
            graph.graph_attr["ordering"] = "in"  # operands from top to bottom, as they are written
        if any(row_of.values()):  # no edge joins the rows, so Graphviz piles them up, first lowest
            for row in reversed(range(max(row_of.values()) + 1)):
                with graph.subgraph(name=f"cluster_row{row}") as part:
                    part.attr(peripheries="0", margin="2", label="")
                    self._add_row(part, row, row_of, lines, written)
        else:
            self._add_row(graph, 0, row_of, lines, written)
        graph.graph_attr["label"] = self.legend()
        root = chain.name(chain.root)
        return Picture(graph, f"The gradient graph of {root}, with {len(chain.nodes):,} nodes")

    def legend(self) -> str:
        chain, steps = self.chain, [edge.step for edge in self.edges if edge.step]
        note = f"on each edge: {chain.arriving} {chain.letter} × the local derivative"
        if any(step.local is None for step in steps):
            note += f", or a matrix rule in {chain.letter}"
        if any(np.size(self.rate(box)) > 1 for box in self.boxes):
            note += ". A tensor's box is shaded by its norm"
        notes = [note if steps else "", *self.labels.notes(), self.hint]
        return self.labels.scale.legend(f"{chain.word} = {chain.meaning()}", *notes)

    def _add_row(
        self,
        graph: "Digraph",
        row: int,
        row_of: dict[Box, int],
        lines: list[Edge],
        written: dict[Box, list[Edge]],
    ) -> None:
        """An edge between rows ends at a tag in the one, and goes on from a tag in the other."""
        framed = [(self._frames(box), box) for box in self.boxes if row_of[box] == row]
        self._add_boxes(graph, framed, written)
        tags: set[str] = set()
        for edge in lines:
            tail, tag = self.ids[edge.tail], f"{self.ids[edge.tail]}_in_row{row}"
            ends = row_of[edge.tail] == row, row_of[edge.head] == row
            if ends[0] != ends[1] and tag not in tags:
                tags.add(tag)
                name = faint("goes on below" if ends[0] else f"from {self.tag(edge)}")
                graph.node(tag, f"<{name}>", shape="cds", margin="0.12,0.1", height="0.4")
                if ends[0]:
                    graph.edge(tail, tag, arrowhead="none")
            if ends[1]:
                self.add_edge(graph, tail if ends[0] else tag, edge)

    def _frames(self, box: Box) -> list[Fold]:
        return [fold for fold in self.groups.frames(box) if self._is_open(fold)]

    def _is_open(self, fold: Fold) -> bool:
        box = self.folding.box_of(fold.ops[0])
        return isinstance(box, Node) or len(box.ops) < len(fold.ops) or box in fold.everything()

    def _add_boxes(
        self, graph: "Digraph", framed: list[tuple[list[Fold], Box]], written: dict[Box, list[Edge]]
    ) -> None:
        members: dict[Fold | None, list[tuple[list[Fold], Box]]] = defaultdict(list)
        for frames, box in framed:
            members[frames[0] if frames else None].append((frames[1:], box))
        for frame, inside in members.items():
            if frame is None or (len(frame.ops) == 1 and not frame.leaves):
                for _, box in inside:
                    self.add_box(graph, box, written[box])
                continue
            name = f"cluster_{self.ids[inside[0][1]]}_{len(inside[0][0])}"
            with graph.subgraph(name=name) as part:
                part.attr(label=f"<{faint(frame.title)}>", labelloc="t", labeljust="l")
                part.attr(style="rounded,filled", fillcolor="#f5f6f8", color="#d5d9df")
                part.attr(peripheries="1", margin="8")
                self._add_boxes(part, inside, written)

    def add_box(self, graph: "Digraph", box: Box, written: list[Edge]) -> None:
        look = self.labels.scale.node(self.rate(box))
        if isinstance(box, Fold):
            graph.node(self.ids[box], self.labels.folded_box(box, written), peripheries="2", **look)
        else:
            i, label = self.labels.index[box], self.labels.box(box, written)
            graph.node(self.ids[box], label, id=f"box-{i} tint-{i}", **look)

    def tag(self, edge: Edge) -> str:
        return self.labels.tag(edge)

    def add_edge(self, graph: "Digraph", tail: str, edge: Edge) -> None:
        step, arrival = edge.step, self.ids[edge.head]
        if step is None:
            graph.edge(tail, arrival)
            return
        i = self.labels.index[step.node]
        look = {"color": ALARM_LINE, "style": "dashed"} if step.zero_rule else {}
        if self.direction != "TB" and self.labels.has_row(step):
            arrival += f":r{step.position}:w"
        if self.labels.is_in_row(step):
            look["minlen"] = "2" if step.input.op is None else "1"  # inputs need room to fan out
        else:
            look["label"] = f"<{table([cell(self.labels.edge(step))])}>"
        graph.edge(tail, arrival, id=f"edge-{i} slope-{i}", **look)


def _in_reading_order(node: Node) -> list[int]:
    """The positions of the operands. A neuron's are read as w₁, x₁, w₂, x₂, …, b."""
    n = len(node.inputs) // 2
    if node.op is weighted_sum:
        return [*(i + half for i in range(n) for half in (0, n)), 2 * n]
    return list(range(len(node.inputs)))
