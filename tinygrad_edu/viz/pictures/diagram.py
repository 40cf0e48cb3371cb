"""A model that is no stack of neurons, such as a CNN: a box for each layer, in the order of use."""

import math
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ...engine.node import Node
from ...inspection.folds import Fold
from ...inspection.numbers import Numbers, number, size_of
from ..formulas.folding import Box
from .dot import PAPER, bold, cell, faint, table, text
from .graph import GraphPicture
from .heat import heat_map
from .picture import Picture
from .rows import Edge
from .trial import Trial

if TYPE_CHECKING:
    from graphviz import Digraph


class Diagram(GraphPicture):
    def __init__(self, trial: Trial, depth: int) -> None:
        chain, self.trial = trial.chain, trial
        layers = [fold for fold in chain.outline.everything() if fold.module and not fold.inner]
        super().__init__(chain, [*chain.outline.at_depth(depth), *layers], None)

    @cached_property
    def edges(self) -> list[Edge]:
        return list(dict.fromkeys(edge._replace(step=None) for edge in super().edges))

    def picture(self) -> Picture:
        words = f"The layers of a {type(self.trial.model).__name__} and their {self.trial.show}"
        return Picture(super().picture().graph, words)

    def legend(self) -> str:
        notes = [
            f"each box gives the shape of its output, for an input of shape {self.trial.shape}",
            f"heat maps: part of a layer's {self.trial.show}, blue above 0 and orange below",
        ]
        return f"<{table([cell(height=10)], *([cell(faint(note))] for note in notes))}>"

    def add_box(self, graph: "Digraph", box: Box, written: list[Edge]) -> None:
        if isinstance(box, Fold):
            title, out, own = box.title, self.folding.outputs[box][-1], self.folding.parameters[box]
        else:
            title = box.op.name if box.op else self.chain.given_name(box) or "input"
            out, own = box, [box] if box in self.chain.parameter_names else []
        lines = [bold(title), text(str(out.shape)), *self._parameters(own)]
        lines += [self.labels.sources(written)] if written else []
        label = table(*([cell(line)] for line in lines))
        fill = "#eef0f3" if own else PAPER
        graph.node(self.ids[box], f"<{label}>", style="rounded,filled", fillcolor=fill)

    def tag(self, edge: Edge) -> str:
        return edge.tail.title if isinstance(edge.tail, Fold) else "above"

    def _parameters(self, own: list[Node]) -> list[str]:
        if not own:
            return []
        arrays: list[Numbers] = list(map(self.trial.read, own))
        largest = np.atleast_2d(max(arrays, key=np.size))
        norm = size_of(np.array(list(map(size_of, arrays))))
        return [
            table([cell(), cell(heat_map(largest.reshape(len(largest), -1))), cell()]),
            faint(f"{sum(math.prod(p.shape) for p in own):,} parameters"),
            faint(f"{'norm' if self.trial.show == 'weights' else 'grad norm'} {number(norm)}"),
        ]
