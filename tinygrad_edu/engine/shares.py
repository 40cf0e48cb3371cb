"""The chain rule's step in full generality: for a user's op, whose rules may have slips; for ops
with one rule for all their inputs; and for rules that are given nodes in place of numbers."""

from collections.abc import Callable, Container, Sequence
from operator import attrgetter
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import GraphError, ShapeError
from ..ops import Op
from ..ops.arrays import Shape, as_array, is_node, numbers, shape_of, unwrap
from ..ops.op import Options, ieee, own_copies
from ..ops.reductions import sum_to, total
from ..ops.shapes import cast
from .sums import NOTHING, Grads, added, running

if TYPE_CHECKING:
    from .node import Node

Operands = Callable[["Node"], Sequence[Any]]  # what a node's rules are given: (out, *inputs)
Wanted = Container["Node | None"]

as_saved: Operands = attrgetter("saved")


def operands_as_nodes(node: "Node") -> list[Any]:
    """`node.saved` with each tracked operand as a node, so that a rule builds a graph."""
    pairs = zip((node, *node.inputs), node.saved, strict=True)
    return [then if x is None else x.as_it_was(then) for x, then in pairs]


def pass_back_with(operands_of: Operands, node: Any, g: Any, grads: Grads) -> None:
    """Add each input's share of g to that input's total."""
    first = node.inputs[0]
    is_repeated_pick = node.op.kind == "pick" and grads.get(first, NOTHING) is not NOTHING
    if is_repeated_pick and all(isinstance(x, np.ndarray | np.generic) for x in (g, *node.saved)):
        grads[first] = running(grads[first]).add_pick(node, g)
    else:
        hand_back(node, shares(node, g, operands_of(node), grads), grads)


def hand_back(node: Any, found: Sequence[Any], grads: Grads) -> None:
    for i, source in enumerate(node.inputs):
        if found[i] is not None:
            grads[source] = added(grads[source], found[i])


def shares(
    node: Any,
    g: Any,
    operands: Sequence[Any],
    wanted: Wanted,
    mend: Callable[[Any, int], Any] | None = None,
) -> list[Any]:
    """Each input's share of g, the gradient at `node`; or None, if it is not `wanted`."""
    op, saved, options = node.op, node.saved, node.options
    together = run_rule(op, 0, g, operands, options) if op.joint else None
    found = [None] * len(node.inputs)
    for i, source in enumerate(node.inputs):
        if source in wanted and (op.joint or op.rules[i : i + 1] != (None,)):
            share = run_rule(op, i, g, operands, options) if together is None else together[i]
            if not op.builtin:
                share = _checked(share, node, i, keep_nodes=is_node(g) or operands is not saved)
            found[i] = fitted(share if mend is None else mend(share, i), saved[i + 1])
    return found


def run_rule(op: Op, i: int, g: Any, operands: Sequence[Any], options: Options) -> Any:
    """Run rule i, with the inf or NaN of IEEE where Python's floats would raise or turn complex."""
    if not op.builtin:
        if i >= len(op.rules):
            raise GraphError(
                f"the op {op.name!r} has no rule for input {i}. Give it one rule per input"
            )
        g, *operands = map(_own_node, own_copies([g, *operands]))
    rule: Any = op.rules[i]
    try:
        share = rule(g, *operands, **options)
        if type(share) is not complex:
            return share
    except ArithmeticError:
        pass
    except Exception as error:
        if not op.builtin:
            error.add_note(f"That was in the rule for input {i} of the op {op.name!r}")
        raise
    return rule(ieee(g), *map(ieee, operands), **options)


def _own_node(x: Any) -> Any:
    """A user's rule may write to a tensor that it is given, just as it may to an array."""
    return x.clone() if is_node(x) and type(x.raw) is not float else x


def fitted(share: Any, x: Any) -> Any:
    """Give a share the shape and the dtype of its input, x. An input that was broadcast was used
    many times, so it gets the sum of those shares."""
    if type(x) is float:
        share = share if type(share) is float else sum_to(as_array(share), ())
        return float(share) if isinstance(share, np.ndarray | np.generic) else share
    if type(share) is np.ndarray and share.ndim == 2 and share.shape[1:] == x.shape:
        share = total(share, (0,), False)  # the usual case, a bias
    else:
        share = sum_to(as_array(share), x.shape)
    return share if share.dtype == x.dtype else cast(share, dtype=x.dtype)


def _checked(share: Any, node: Any, i: int, keep_nodes: bool) -> Any:
    """What a user's rule returned, if it makes sense."""
    rule = f"the rule for input {i} of the op {node.op.name!r}"
    if share is None:
        raise GraphError(f"{rule} returned nothing")
    share = share if keep_nodes else unwrap(share)
    share = share if type(share) is float else as_array(share)
    given, shape = shape_of(share), shape_of(node.saved[i + 1])
    if given != shape and not _was_broadcast(shape, given, node.saved):
        raise ShapeError(f"{rule} returned shape {given}, but that input has shape {shape}")
    return share


def _was_broadcast(shape: Shape, to: Shape, saved: Sequence[Any]) -> bool:
    """Whether the forward pass can have stretched an input of this shape to that one."""
    try:
        return np.broadcast_shapes(shape, to) == to and (
            to == shape_of(saved[0]) or to == np.broadcast_shapes(*map(shape_of, saved[1:]))
        )
    except ValueError:
        return False


def acts_elementwise(node: Any, i: int) -> bool:
    """Whether rule i multiplies each element of g by a slope of its own. A custom op may mix
    elements without saying so, which an uneven g shows."""
    op, (out, *operands) = node.op, node.saved
    if not op.elementwise or (op.kind == "loss" and node.options["reduction"] != "none"):
        return False
    if op.builtin or type(out) is float:
        return True
    if not _was_broadcast(shape_of(operands[i]), out.shape, node.saved):
        return False
    uneven = np.random.default_rng(0).uniform(1, 2, out.shape).astype(out.dtype)
    slopes, share = (
        numbers(run_rule(op, i, g, node.saved, node.options)) for g in (np.ones_like(out), uneven)
    )
    return share.shape == out.shape and np.allclose(uneven * slopes, share, 1e-4, 0, True)
