"""A graph in which some folds are shut: what is still seen of it, in pictures and explanations."""

import math
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from ...engine.node import Node
from ...inspection.folds import Fold
from ...inspection.numbers import Numbers
from .chain import Chain

MOST_FOLDED = 20_000  # nodes, beyond which folding is not even tried

Box = Node | Fold


class Folding:
    def __init__(self, chain: Chain, shut: Iterable[Fold] = ()) -> None:
        self.chain = chain
        by_size = sorted(shut, key=lambda fold: len(fold.ops))  # the outermost has the last word
        self.folded = {op: fold for fold in by_size for op in fold.ops}
        self.outputs = {fold: fold.outputs(chain) for fold in dict.fromkeys(self.folded.values())}
        self.parameters = {
            fold: [leaf for leaf in fold.leaves if self._is_inside(leaf, fold)]
            for fold in self.outputs
        }
        self.folded |= {leaf: fold for fold, own in self.parameters.items() for leaf in own}
        # A fold takes the place of its last op, by when all its inputs have had theirs.
        last = {fold.ops[-1] for fold in self.outputs}
        self.boxes = [self.box_of(x) for x in chain.nodes if x in last or x not in self.folded]
        self.turns = [x for x in self.boxes if isinstance(x, Fold) or x in chain.shown_ops]

    def _is_inside(self, leaf: Node, fold: Fold) -> bool:
        """A module's parameters are inside it, as are those that one hand-written block uses."""
        if fold.is_formula:
            return False
        homes = {self.folded.get(user) for user in self.chain.users[leaf]}
        if leaf in self.chain.parameter_names:
            return None not in homes
        return homes == {fold} and fold.module is None and not fold.title.startswith("step ")

    def box_of(self, node: Node) -> Box:
        return self.folded.get(node, node)

    def inputs(self, fold: Fold) -> list[Node]:
        """What comes into the fold from outside."""
        sources = dict.fromkeys(x for op in fold.ops for x in op.inputs if x is not None)
        own = {*fold.ops, *self.parameters[fold]}
        return [source for source in sources if source not in own]

    def shown(self, box: Box, find: Callable[[Node], Numbers]) -> Numbers:
        """What stands for a box: its main output; or if they are all numbers, a vector of them."""
        outputs = self.outputs[box] if isinstance(box, Fold) else [box]
        if len(outputs) > 1 and not any(node.shape for node in outputs):
            return together(map(find, outputs))
        return find(main_first(outputs)[0])

    def paths(self, node: Node) -> int:
        """How many shares of its gradient the node gets. A folded part hands back just one."""
        users = [self.box_of(user) for user in self.chain.users[node]]
        folds = {user for user in users if isinstance(user, Fold)} - {self.box_of(node)}
        return len(folds) + sum(isinstance(user, Node) for user in users)

    def edge_count(self) -> int:
        sources = (self.inputs(x) if isinstance(x, Fold) else x.inputs for x in self.turns)
        return sum(source is not None for each in sources for source in each)


def checked_depth(depth: int) -> int:
    if isinstance(depth, bool) or not isinstance(depth, int | np.integer) or depth < 0:
        raise ValueError(f"depth must be a number of levels to open, such as 2, not {depth!r}")
    return depth


def main_first(outputs: Sequence[Node]) -> Sequence[Node]:
    """The largest and latest, such as an LSTM's h, and then the others."""
    if not any(node.shape for node in outputs):
        return outputs
    return sorted(outputs, key=lambda node: (math.prod(node.shape), node.order), reverse=True)


def together(parts: Iterable[Numbers]) -> Numbers:
    """One vector of all their elements."""
    return np.concatenate([np.ravel(part) for part in parts])
