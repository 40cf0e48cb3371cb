"""The picture of a graph: which boxes and edges there are, and how Graphviz is to place them."""

from collections import defaultdict
from typing import TYPE_CHECKING

import numpy as np

from ...engine.node import Node
from ...inspection import Scope
from ...ops.products import weighted_sum
from ..formulas.chain import Chain, Step, too_large
from .boxes import Labels, together
from .colours import ALARM_LINE, Scale
from .dot import FAINT, cell, faint, new_graph, table
from .groups import Collapse, Groups
from .picture import Picture

if TYPE_CHECKING:
    from graphviz import Digraph

MOST_NODES = 600
MOST_EDGES = 1500
MOST_FOLDED = 20_000  # nodes, beyond which folding the layers is not even tried

# Graphviz's time grows steeply with the columns that all the edges cross. Past ROOMY, it gets less
# time to polish; past MOST_CROSSED, the longest edges are written in their boxes instead.
ROOMY, MOST_CROSSED = 150, 400

Box = Node | Scope


class GraphPicture:
    def __init__(self, chain: Chain, collapse: Collapse | None, direction: str) -> None:
        if len(chain.nodes) > MOST_FOLDED:
            raise too_large("draw", f"{MOST_NODES} nodes", f"{len(chain.nodes):,}")
        self.chain, self.groups, self.direction = chain, Groups(chain), direction
        if collapse is None:
            collapse = len(chain.nodes) > MOST_NODES or self._edge_count({}) > MOST_EDGES
        self.folded = self.groups.folded(collapse)
        boxes = dict.fromkeys(map(self.box_of, chain.nodes))
        if len(boxes) > MOST_NODES:
            raise too_large("draw", f"{MOST_NODES} nodes", f"{len(chain.nodes):,}")
        if (edges := self._edge_count(self.folded)) > MOST_EDGES:
            raise too_large("draw", f"{MOST_EDGES:,} edges", f"{edges:,}")
        self.inlined = self._weights_to_inline()
        self.boxes = [box for box in boxes if box not in self.inlined]
        self.ids = {box: f"n{i}" for i, box in enumerate(self.boxes)}
        self.outputs = self._outputs()
        self.rates = {
            box: chain.rate(box)
            if isinstance(box, Node)
            else together([chain.rate(node) for node in self.outputs[box]])
            for box in boxes
        }
        self.labels = Labels(chain, Scale(self.rates.values()), self.inlined)

    def box_of(self, node: Node) -> Box:
        return self.folded.get(node, node)

    def _edge_count(self, folded: dict[Node, Scope]) -> int:
        return len(
            {
                (folded.get(source, source), folded.get(node, (node, i)))
                for node in self.chain.ops
                for i, source in enumerate(node.inputs)
                if source is not None and not (source in folded and source.op is None)
            }
        )

    def _weights_to_inline(self) -> set[Node]:
        """In a network of scalar neurons, each weight's box sits in the row of its product."""
        chain = self.chain
        if sum(node.op is weighted_sum for node in chain.ops) < 2:
            return set()
        weights: set[Node] = set()
        others: set[Node] = set()
        for node in chain.ops:
            n = len(node.inputs) // 2
            for i, source in enumerate(node.inputs):
                is_weight = (
                    node.op is weighted_sum and not n <= i < 2 * n and node not in self.folded
                )
                if source is not None and source.op is None:
                    (weights if is_weight else others).add(source)
        return weights - others

    def _outputs(self) -> dict[Box, list[Node]]:
        outputs: dict[Box, list[Node]] = defaultdict(list)
        for node, scope in self.folded.items():
            leaves_it = any(self.box_of(user) is not scope for user in self.chain.users[node])
            if node.op is not None and (leaves_it or node is self.chain.root):
                outputs[scope].append(node)
        for node, scope in reversed(self.folded.items()):
            outputs.setdefault(scope, [node])
        return dict(outputs)

    def _edges(self) -> list[tuple[Box, Box, Step | None]]:
        """An edge into a folded box has no step: it stands for several, or for a whole Jacobian."""
        edges: list[tuple[Box, Box, Step | None]] = []
        for node in self.chain.ops:
            head = self.box_of(node)
            steps = {} if node in self.folded else {s.position: s for s in self.chain.steps(node)}
            for i in _in_reading_order(node):
                source = node.inputs[i]
                if source is None or source in self.inlined or self.box_of(source) is head:
                    continue
                if not (source in self.folded and source.op is None):
                    edges.append((self.box_of(source), head, steps.get(i)))
        return list(dict.fromkeys(edges))

    def picture(self) -> Picture:
        edges = self._edges()
        crossed = _columns_crossed(edges)
        longest = max(crossed, default=0)
        while sum(n for n in crossed if n <= longest) > MOST_CROSSED:
            longest = max((n for n in crossed if n < longest), default=0)

        graph = new_graph(rankdir=self.direction, nodesep="0.16", ranksep="0.35")
        graph.node_attr.update(shape="box", margin="0.1,0.04")
        graph.edge_attr.update(fontsize="13", fontcolor=FAINT)
        if len(edges) + sum(crossed) > ROOMY:
            graph.graph_attr.update(splines="line", mclimit="0.1", nslimit="0.5")
        elif not any(map(self._frames, self.boxes)) and not self.inlined:
            graph.graph_attr["ordering"] = "in"  # operands from top to bottom, as they are written
        chain = self.chain
        note = f"on each edge: {chain.arriving} {chain.letter} × the local derivative"
        if any(step is not None and step.local is None for _, _, step in edges):
            note += f", or a matrix rule in {chain.letter}"
        if any(np.size(rate) > 1 for rate in self.rates.values()):
            note += ". A tensor's box is shaded by its norm"
        heading = f"{chain.word} = {chain.meaning()}"
        graph.graph_attr["label"] = self.labels.scale.legend(heading, note)

        distant: dict[Box, list[Step]] = defaultdict(list)
        lines = []
        for (tail, head, step), span in zip(edges, crossed, strict=True):
            if span > longest and step is not None:
                distant[head].append(step)
            else:
                lines.append((tail, head, step))
        framed = [(self._frames(box), box) for box in self.boxes]
        self._add_boxes(graph, framed, distant)
        for tail, head, step in lines:
            self._add_edge(graph, tail, head, step)
        root = chain.name(chain.root)
        return Picture(graph, f"The gradient graph of {root}, with {len(chain.nodes):,} nodes")

    def _frames(self, box: Box) -> list[Scope]:
        if isinstance(box, Node):
            return self.groups.frames(box)
        frames = self.groups.frames(self.outputs[box][0])
        inner = list(self.groups.around(self.outputs[box][0]))
        return [frame for frame in frames if frame not in inner[: inner.index(box) + 1]]

    def _add_boxes(
        self,
        graph: "Digraph",
        framed: list[tuple[list[Scope], Box]],
        distant: dict[Box, list[Step]],
    ) -> None:
        members: dict[Scope | None, list[tuple[list[Scope], Box]]] = defaultdict(list)
        for frames, box in framed:
            members[frames[0] if frames else None].append((frames[1:], box))
        for frame, inside in members.items():
            if frame is None or (len(inside) == 1 and not frame.module.parameters()):
                for _, box in inside:
                    self._add_box(graph, box, distant[box])
                continue
            with graph.subgraph(
                name=f"cluster_{self.ids[inside[0][1]]}_{len(inside[0][0])}"
            ) as part:
                part.attr(label=f"<{faint(frame.title)}>", labelloc="t", labeljust="l")
                part.attr(style="rounded,filled", fillcolor="#f5f6f8", color="#d5d9df")
                self._add_boxes(part, inside, distant)

    def _add_box(self, graph: "Digraph", box: Box, distant: list[Step]) -> None:
        look = self.labels.scale.node(self.rates[box])
        if isinstance(box, Scope):
            label = self.labels.folded_box(box, self.outputs[box])
            graph.node(self.ids[box], label, peripheries="2", **look)
        else:
            i, label = self.labels.index[box], self.labels.box(box, distant)
            graph.node(self.ids[box], label, id=f"box-{i} tint-{i}", **look)

    def _add_edge(self, graph: "Digraph", tail: Box, head: Box, step: Step | None) -> None:
        if step is None:
            graph.edge(self.ids[tail], self.ids[head])
            return
        i, arrival = self.labels.index[step.node], self.ids[head]
        look = {"color": ALARM_LINE, "style": "dashed"} if step.zero_rule else {}
        if self.direction == "LR" and self.labels.has_row(step):
            arrival += f":r{step.position}:w"
        if self.labels.is_in_row(step):
            look["minlen"] = "2" if step.input.op is None else "1"  # inputs need room to fan out
        else:
            look["label"] = f"<{table([cell(self.labels.edge(step))])}>"
        graph.edge(self.ids[tail], arrival, id=f"edge-{i} slope-{i}", **look)


def _in_reading_order(node: Node) -> list[int]:
    """The positions of the operands. A neuron's are read as w₁, x₁, w₂, x₂, …, b."""
    n = len(node.inputs) // 2
    if node.op is weighted_sum:
        return [*(i + half for i in range(n) for half in (0, n)), 2 * n]
    return list(range(len(node.inputs)))


def _columns_crossed(edges: list[tuple[Box, Box, Step | None]]) -> list[int]:
    """How many columns each edge passes over, if every box is as far right as it can be."""
    from_right: dict[Box, int] = defaultdict(int)
    for tail, head, _ in reversed(edges):
        from_right[tail] = max(from_right[tail], from_right[head] + 1)
    return [max(from_right[tail] - from_right[head] - 1, 0) for tail, head, _ in edges]
