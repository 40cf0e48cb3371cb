"""The function being checked, seen as a map from one flat vector to another."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ...engine.node import Node, next_order
from ...engine.random import Generator, using
from ...engine.shares import as_saved, operands_as_nodes
from ...engine.sums import Grads
from ...engine.tensor import Tensor, as_tensor
from ...engine.value import Value
from ...ops.arrays import Array, Shape, dtype_of
from ...ops.numeric import Numeric
from ...ops.shapes import cat, reshape, stack
from ...transforms.reverse import between, pull_back
from .differences import Gauge

Named = list[tuple[str, Any]]


def variable(data: float | Array) -> Node:
    """A new leaf in float64: a Value for a number, and a Tensor for an array."""
    if isinstance(data, int | float | np.number):
        return Value(data)
    return Tensor(data, requires_grad=True, dtype=np.float64)


def flattened(arrays: Sequence[Any]) -> Array:
    return np.concatenate([np.zeros(0), *map(np.ravel, arrays)])


def upstream(shape: int | Shape, seed: int) -> Array:
    """A gradient to send back. It is never near 1, which would hide a rule that forgets g."""
    random = np.random.default_rng(seed)
    return random.uniform(1.25, 2.0, shape).round(2) * (1 - 2 * random.integers(2, size=shape))


class Layout:
    """Where each element of some named nodes lies in the flat vector."""

    def __init__(self, named: Named) -> None:
        self.names = [name for name, _ in named]
        self.shapes: list[Shape] = [node.shape for _, node in named]
        self.edges = np.cumsum([0, *map(math.prod, self.shapes)]).tolist()

    def locate(self, element: int) -> tuple[int, Shape]:
        """Which node an element belongs to, and its index there."""
        which = int(np.searchsorted(self.edges, element, side="right")) - 1
        index = np.unravel_index(element - self.edges[which], self.shapes[which])
        return which, tuple(map(int, index))

    def spell(self, element: int) -> str:
        which, index = self.locate(element)
        return self.names[which] + (str(list(index)) if index else "")


class Run:
    """One evaluation, with its graph. Nodes from before the call count as constants."""

    def __init__(self, call: Callable[[], Named], leaves: list[Node]) -> None:
        self.leaves, self._start = leaves, next_order()
        self.parts = [(name, as_tensor(part)) for name, part in call()]
        nodes = [node for _, node in self.parts]
        if len(nodes) == 1:
            self.output: Node = nodes[0]
        elif any(node.shape for node in nodes):
            self.output = cat(*[reshape(node, shape=(-1,)) for node in nodes], dim=0)
        else:
            self.output = stack(*nodes, dim=0)
        self.values = np.array(self.output.raw, np.float64).ravel()

    @cached_property
    def order(self) -> list[Node]:
        """The leaves that were used, and the nodes on the way from them to the output."""
        return between(self.leaves, self.output, since=self._start)

    @cached_property
    def nodes(self) -> list[Node]:
        return [node for node in self.order if node.op is not None]

    @cached_property
    def wanted(self) -> set[Node]:
        return {*self.leaves, *self.nodes}

    def grads(self, seed: Array) -> Grads:
        """Every node's gradient, when the flat vector `seed` is the output's."""
        output = self.output
        g = seed.item() if isinstance(output, Value) else seed.reshape(output.shape).copy()
        try:
            return pull_back(self.order, g)
        except Exception:  # go the slower way, which knows whose rule it was
            advice = "If shapes do not fit, look for a missing transpose."
            self._walk(g, as_saved, advice)
            raise

    def gradient(self, seed: Array) -> Array:
        """The leaves' gradients, as a flat vector."""
        return flattened(self._at_leaves(self.grads(seed)))

    def gradient_nodes(self, g: Node) -> list[Any]:
        """The leaves' gradients, as a graph that can be differentiated again."""
        advice = "For higher derivatives it is given nodes, so it may use only operators and ops."
        return self._at_leaves(self._walk(g, operands_as_nodes, advice))

    def _at_leaves(self, grads: Grads) -> list[Any]:
        return [grads[x] if x in grads else np.zeros(x.shape) for x in self.leaves]

    def _walk(self, g: Numeric, operands_of: Callable[[Node], Any], advice: str) -> Grads:
        """A backward pass that names the op if a rule raises."""
        visited: list[Any] = []

        def visit(node: Node) -> Any:
            visited.append(node.op)
            return operands_of(node)

        try:
            return pull_back(self.order, g, visit)
        except Exception as error:
            error.add_note(f"This came from a rule of the op {visited[-1].name!r}. {advice}")
            raise error from None


class Subject:
    """`call()` returns named outputs, which it computes from the named leaves."""

    def __init__(self, call: Callable[[], Named], leaves: Named, point: Array | None = None):
        self.call, self.named, self.inputs = call, leaves, Layout(leaves)
        self.leaves: list[Any] = [leaf for _, leaf in leaves]
        self.point = flattened([x.raw for x in self.leaves]) if point is None else point

    @classmethod
    def of_node(cls, node: Any, scale: float = 1.0) -> "Subject":
        """One node's op, on its own, at `scale` times the operands that it had."""

        def scaled(x: float | Array) -> float | Array:  # a 0-d array must not turn into a number
            return x * scale if type(x) is float else np.asarray(x * scale)

        operands = [
            x if source is None else variable(scaled(x))
            for source, x in zip(node.inputs, node.saved[1:], strict=True)
        ]
        leaves = [(f"input {i}", x) for i, x in enumerate(operands) if isinstance(x, Node)]
        return cls(lambda: [("out", node.op(*operands, **node.options))], leaves)

    def spell(self, elements: Array) -> str:
        """Some elements of the flat vector, by the names that the user knows them by."""
        first, last = (self.inputs.spell(int(element)) for element in elements[[0, -1]])
        if len(elements) > 1:
            return f"{len(elements)} elements from {first} to {last}"
        return f"{first} = {self.point[elements[0]]:.10g}"

    def place(self, point: Array) -> None:
        """Give the leaves these numbers."""
        edges = self.inputs.edges
        for i, (leaf, shape) in enumerate(zip(self.leaves, self.inputs.shapes, strict=True)):
            part = point[edges[i] : edges[i + 1]]
            leaf.replace(part.item() if isinstance(leaf, Value) else part.reshape(shape).copy())

    def run(self, point: Array) -> Run:
        self.place(point)
        with using(Generator(0)):  # so that dropout drops the same units every time
            return Run(self.call, self.leaves)

    def values(self, point: Array) -> Array:
        return self.run(point).values

    @cached_property
    def centre(self) -> Run:
        """The evaluation at the point itself."""
        return self.run(self.point)

    def gauge(self, weights: Array) -> Gauge:
        return Gauge(self.values, self.point, weights, dtype_of(self.centre.output))

    def derivative(self, g_name: str = "g") -> "Subject":
        """The gradient, as a function of the leaves and of the g that is sent back."""
        output, values = self.centre.output, self.centre.values
        seed = (upstream(values.size, 2) if values.size > 1 else 1.0) * np.isfinite(values)
        g = variable(seed.item() if isinstance(output, Value) else seed.reshape(output.shape))
        names = [f"the gradient at {name}" for name in self.inputs.names]

        def call() -> Named:
            return list(zip(names, Run(self.call, self.leaves).gradient_nodes(g), strict=True))

        return Subject(call, [*self.named, (g_name, g)], flattened([self.point, seed]))
