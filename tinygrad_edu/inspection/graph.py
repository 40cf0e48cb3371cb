"""A graph with its gradients and names, found by the engine's own walk. No `.grad` is touched."""

from collections import defaultdict
from contextlib import suppress
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..engine.backward import seed, topological_order, walk
from ..engine.node import Node
from ..engine.shares import shares
from ..engine.sums import NOTHING, Grads
from ..engine.tensor import Tensor
from ..engine.value import Value
from ..engine.zero_rule import ZeroRule
from ..ops.arrays import unwrap
from ..ops.quiet import has_nan, quietly
from .names import Variable, after_variables
from .numbers import Numbers, subscripted
from .scopes import Scope, find_scopes, name_scopes

Place = tuple[Node, int]  # of a constant: the node that used it, and as which operand


class Inspection:
    """Everything known about the graph behind `root`. Each part is worked out when first needed.

    `gradient` is what flows into the root, as in `backward`. A root with several elements and no
    `gradient` is treated as its sum.
    """

    def __init__(self, root: Node, gradient: ArrayLike | Node | None = None) -> None:
        if not isinstance(root, Node):
            raise TypeError(
                f"expected a Value or a Tensor, such as a computed loss, not {type(root).__name__}"
            )
        self.root = root
        self.seed = seed(root, np.ones(root.shape) if gradient is None else gradient)
        self.order = topological_order(root)  # the order of the forward pass

    @cached_property
    def _backward_pass(self) -> tuple[Grads, ZeroRule | None]:
        """The gradients; and if it took a careful pass to find them, that pass."""
        with suppress(ArithmeticError):
            grads = walk(self.order, self.seed)
            if not any(map(has_nan, grads.values())):
                return grads, None
        careful = ZeroRule(self.root, self.seed)
        return walk(self.order, self.seed, careful.pass_back), careful

    @cached_property
    def _forward_values(self) -> dict[Node | None, Numbers]:
        seen = (zip((n, *n.inputs), n.saved, strict=True) for n in self.order if n.op is not None)
        return {node: value for pairs in seen for node, value in pairs}

    def value(self, node: Node) -> Numbers:
        """The node's float or array, as the forward pass saw it. It must not be written to."""
        now: Numbers = unwrap(node)
        return self._forward_values.get(node, now)

    def grad(self, node: Node) -> Any:
        """∂root/∂node, as a float or an array. It must not be written to."""
        g = self._backward_pass[0].get(node, NOTHING)
        if isinstance(node, Value):
            return g or 0.0
        return np.zeros_like(self.value(node)) if g is NOTHING else np.asarray(g)

    @quietly
    def shares(self, node: Node) -> list[Numbers | None]:
        """What the node hands back to each of its operands; None for a constant."""
        grads, careful = self._backward_pass
        if node.op is None:
            return []
        if careful is None and grads[node] is not NOTHING:
            return shares(node, self.grad(node), node.saved, grads)
        return (careful or ZeroRule(self.root, self.seed)).shares(node, self.grad(node), grads)

    def constant(self, node: Node, position: int) -> Node | None:
        """The untracked tensor at that position among the node's operands, if there was one."""
        given = node.given[position] if isinstance(node, Tensor) else None
        return given if isinstance(given, Tensor) and node.inputs[position] is None else None

    @cached_property
    def _modules(self) -> tuple[list[Scope], dict[Node, str]]:
        scopes = find_scopes(self.order)
        return scopes, name_scopes(scopes)

    @property
    def scopes(self) -> list[Scope]:
        """The module calls that made the graph, outer before inner and earlier before later."""
        return self._modules[0]

    @property
    def parameter_names(self) -> dict[Node, str]:
        """Each parameter's dotted name in its model."""
        return self._modules[1]

    @cached_property
    def scope_of(self) -> dict[Node, Scope]:
        """The innermost module call that made each node, for the nodes that one did."""
        return {node: scope for scope in self.scopes for node in scope.nodes}

    def given_name(self, node: Node | None) -> str:
        """The node's label, or its name as a parameter; "" if it has neither."""
        return "" if node is None else str(node.label) or self.parameter_names.get(node, "")

    @cached_property
    def versions(self) -> dict[Node | Place, str]:
        """Names for what would otherwise share a label: out₀, out₁, …, and out for the latest.

        A write leaves the tensor's earlier self in the graph, as a node or as a constant.
        """
        # For each label and each of its versions, by age, the places where that version is.
        found: dict[str, dict[object, list[Node | Place]]] = defaultdict(lambda: defaultdict(list))
        labelled: list[tuple[Node, object, Node | Place]] = []
        for node in self.order:
            labelled += [(node, id(node), node)] if node.label else []
            for i, value in enumerate(node.saved[1:]):
                if (constant := self.constant(node, i)) is not None and constant.label:
                    labelled.append((constant, np.asarray(value).tobytes(), (node, i)))
        for tensor, version, place in sorted(labelled, key=lambda entry: entry[0].order):
            found[str(tensor.label)][version].append(place)
        names: dict[Node | Place, str] = {}
        for label, versions in found.items():
            *earlier, latest = versions.values()
            if isinstance(latest[0], Node) and latest[0].op is None:
                continue  # no write makes a tracked leaf, so these only happen to be called alike
            free = (name for i in count() if (name := subscripted(label, i)) not in found)
            for places in earlier:
                names |= dict.fromkeys(places, next(free))
        return names

    @cached_property
    def names(self) -> dict[Node, str]:
        """Each node's given name. Without one, the result is J, and the others are v1, v2, ..."""
        given = {node: self.versions.get(node) or self.given_name(node) for node in self.order}
        taken = set(given.values())
        if self.root.op is not None and "J" not in taken:
            given[self.root] = given[self.root] or "J"
        if any(isinstance(node.label, Variable) for node in self.order):
            return after_variables(given, self.users, self.scopes)
        unused = (f"v{i}" for i in range(1, 2 * len(given) + 1) if f"v{i}" not in taken)
        return {node: name or next(unused) for node, name in given.items()}

    @cached_property
    def users(self) -> dict[Node, list[Node]]:
        """The nodes that hand each node a share of the gradient, once for every edge."""
        users: dict[Node, list[Node]] = {node: [] for node in self.order}
        for node in self.order:
            for i, source in enumerate(node.inputs):
                if source is not None and node.op and node.op.rules[i : i + 1] != (None,):
                    users[source].append(node)
        return users
