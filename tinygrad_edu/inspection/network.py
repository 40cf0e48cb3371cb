"""Recognising a neural network in a graph, whether it was made of modules or written by hand."""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from ..engine.node import Node
from ..engine.value import Value
from ..nn.scalar import Neuron
from ..ops import activations, arithmetic, elementary, indexing, piecewise, products, shapes
from ..ops.recurrent import rnn_relu, rnn_tanh
from ..ops.reductions import mean, reduce_sum
from ..ops.windows import conv2d
from .graph import Inspection
from .scopes import Scope

RECURRENT = {rnn_tanh, rnn_relu}
ACTIVATIONS = {elementary.tanh, elementary.sigmoid, piecewise.relu, *RECURRENT}
ACTIVATIONS |= {activations.leaky_relu, activations.elu, activations.gelu, activations.softplus}
REARRANGEMENTS = {shapes.reshape, shapes.permute, shapes.cast, shapes.clone}

# The ops that weigh their inputs, and which operands can be the weights.
WEIGHING = {
    products.linear: slice(1, 2),
    conv2d: slice(1, 2),
    products.matmul: slice(2),
    products.einsum: slice(2),
    rnn_tanh: slice(2, 3),
    rnn_relu: slice(2, 3),
}
_STAGES = {*ACTIVATIONS, *WEIGHING, products.weighted_sum}


class Use(NamedTuple):
    """A node that multiplies by weights."""

    node: Node
    weights: list[Node]


class Network(Inspection):
    """A graph, with its weights and its depth."""

    @cached_property
    def uses(self) -> list[Use]:
        """Every use of weights, in the order of the forward pass."""
        found = (Use(node, self.weights(node)) for node in self.order if node.op is not None)
        return [use for use in found if use.weights]

    def weights(self, node: Node) -> list[Node]:
        """The leaves that the node uses as weights."""
        if node.op is products.weighted_sum:
            return _leaves(node.inputs[: len(node.inputs) // 2])
        if node.op is indexing.index:  # an embedding
            tables = _leaves(node.inputs[:1]) if len(node.inputs) > 1 else []
            return [table for table in tables if table in self.parameter_names]
        if node.op in WEIGHING:
            candidates = [_rearranged(x) for x in node.inputs[WEIGHING[node.op]]]
        elif node.op is arithmetic.mul and isinstance(node, Value):
            candidates = list(node.inputs)
        else:
            return []
        is_square = len(candidates) == 2 and candidates[0] is candidates[1]  # as in a penalty
        return [] if is_square or (weight := self.parameter_in(candidates)) is None else [weight]

    def parameter_in(self, nodes: Iterable[Node | None]) -> Node | None:
        """The leaf among these that is likeliest to be a parameter, rather than tracked data."""
        leaves = _leaves(nodes)
        if len(leaves) > 1:
            leaves.sort(key=lambda leaf: (leaf not in self.parameter_names, leaf.order))
        return leaves[0] if leaves else None

    @cached_property
    def depth(self) -> dict[Node | None, int]:
        """The most activations and weighted sums on any path to each node, itself included."""
        depth: dict[Node | None, int] = {None: 0}
        for node in self.order:
            depth[node] = max(map(depth.__getitem__, node.inputs), default=0) + (node.op in _STAGES)
        return depth

    def upstream_of(self, nodes: Iterable[Node]) -> set[Node | None]:
        """All that these nodes were computed from."""
        found = {source for node in nodes for source in node.inputs}
        for node in reversed(self.order):
            if node in found:
                found.update(node.inputs)
        return found

    @cached_property
    def hidden(self) -> set[Node | None]:
        """The nodes that go on into a later layer."""
        layers = [node for node in self.order if node.op in ACTIVATIONS or node.op in WEIGHING]
        return self.upstream_of(layers + [use.node for use in self.uses])

    def layer_of(self, node: Node) -> Scope | None:
        """The module call that made a node, where a scalar neuron counts as part of its layer."""
        scope = self.scope_of.get(node)
        while scope is not None and scope.parent is not None:
            if not any(isinstance(s.module, Neuron) for s in (scope, scope.parent)):
                break
            scope = scope.parent
        return scope

    def scalar_layer(self, node: Node) -> str | int:
        """What the scalar nodes of one layer have in common: its name, or else their depth."""
        scope = self.layer_of(node)
        return scope.name if scope and scope.name else self.depth[node]

    @cached_property
    def result(self) -> Node:
        """The root, or what the root is the sum or the mean of."""
        node = self.root
        while node.op in (reduce_sum, mean) and node.inputs[0] is not None:
            node = node.inputs[0]
        return node

    @cached_property
    def is_solved(self) -> bool:
        """Whether the root looks like a loss that is near zero, so that little is left to learn."""
        is_output = self.result.op in _STAGES
        return not is_output and not self.root.shape and 0 <= float(self.value(self.root)) < 0.05


def _leaves(nodes: Iterable[Node | None]) -> list[Node]:
    return [node for node in nodes if node is not None and node.op is None]


def _rearranged(node: Node | None) -> Node | None:
    """W, given W.T."""
    for _ in range(3):
        if node is not None and node.op in REARRANGEMENTS:
            node = node.inputs[0]
    return node
