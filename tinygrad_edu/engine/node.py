"""A node is a number or an array that remembers which op made it, and from what."""

from itertools import count
from operator import attrgetter
from typing import Any, Self

from ..errors import GraphError
from ..ops import Op, arithmetic, shapes
from ..ops.op import Options
from . import heap
from .backward import backpropagate, seed, topological_order
from .number_like import NumberLike
from .sums import NOTHING, Grads

# Every node takes the next number. An input is older than its result, so sorting by this number
# is a topological sort.
next_order = count().__next__

NO_OPTIONS: Options = {}


class Node(NumberLike):
    """What `Value` and `Tensor` share.

    A node points only at its inputs, so a graph has no cycles, and is freed as soon as it is
    dropped. It keeps the numbers that its op saw, so no later write can change a gradient.
    """

    __slots__ = ("__weakref__", "_tracked", "label", "op", "order", "raw", "raw_grad", "scope")
    is_node = True

    op: Op | None  # what made this node; None for a leaf
    inputs: tuple["Node | None", ...]  # each operand's node, or None for a constant
    saved: tuple[Any, ...]  # (out, *operands), as the forward pass saw them
    options: Options  # the op's keyword arguments
    order: int
    label: str
    scope: Any  # the module call that returned this node, which nn.Module fills in
    raw_grad: Any  # the gradient, for reading only, as `raw` is; None until one arrives

    def backward(self, gradient: Any = None) -> None:
        """Find the gradient of this node with respect to everything that it was computed from.

        A leaf adds the result to its `.grad`; any other node's `.grad` is replaced. A node with
        several elements needs `gradient`, the gradient that flows into it.
        """
        grads = backpropagate(topological_order(self), seed(self, gradient))
        for node, g in grads.items():
            if node.op is None:
                node._accumulate(g)
            else:
                node.raw_grad = None if g is NOTHING else g
        if type(self.raw) is not float:
            heap.keep_room(grads)

    def _accumulate(self, g: Any) -> None:
        raise NotImplementedError

    def pass_back(self, g: Any, grads: Grads) -> None:
        """One step of the chain rule: add each input's share of g to that input's total."""
        raise NotImplementedError

    @property
    def is_leaf(self) -> bool:
        """True unless the node is a recorded op's result."""
        return self.op is None

    requires_grad = property(
        attrgetter("_tracked"),
        lambda node, wanted: node.requires_grad_(wanted),
        doc="Whether ops on this node are recorded. Set it to False to freeze a parameter.",
    )

    def requires_grad_(self, wanted: bool = True) -> Self:
        """Set `requires_grad`, and return the node."""
        if self.op is not None and not wanted:
            raise GraphError("only a leaf can stop being tracked. For this node, use .detach()")
        self._tracked = bool(wanted)
        return self

    def detach(self) -> Self:
        """The same numbers, as a constant: no gradient flows back through the result."""
        return arithmetic.detach(self)

    def clone(self) -> Self:
        """A copy, through which gradients do flow."""
        return shapes.clone(self)
