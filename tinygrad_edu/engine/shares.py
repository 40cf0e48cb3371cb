"""Running a node's rules, and tidying up after them so that each rule can stay one line long."""

from collections.abc import Container, Sequence
from typing import Any

import numpy as np

from ..errors import GraphError, ShapeError
from ..ops import Op
from ..ops.arrays import Shape, as_array, shape_of
from ..ops.op import Options, ieee, own_copies
from ..ops.reductions import sum_to, total
from ..ops.shapes import cast
from .zero_rule import PASS_G_ON, has_nan, keep_zeros

_NUMPY = (np.ndarray, np.generic)


def shares(
    node: Any, g: Any, operands: Sequence[Any], wanted: Container[Any] | None = None
) -> list[Any]:
    """Each input's share of g, the gradient at `node`, or None where none is due.

    `operands` is (out, *inputs): `node.saved` gives numbers, and nodes give a graph.
    """
    op, options, saved = node.op, node.options, node.saved
    together = run_rule(op, 0, g, operands, options) if op.joint else None
    is_simple = op.builtin and isinstance(g, _NUMPY)
    # The zero rule can act only if g holds a zero, which the g of a loss does not.
    may_make_nan = op not in PASS_G_ON and not (is_simple and not g.ndim and g)
    found: list[Any] = []
    for i, source in enumerate(node.inputs):
        if (
            source is None
            or (wanted is not None and source not in wanted)
            or (together is None and i < len(op.rules) and op.rules[i] is None)
        ):
            share = None
        else:
            if together is not None:
                share = together[i]
            elif is_simple:
                share = op.rules[i](g, *operands, **options)
            else:
                share = run_rule(op, i, g, operands, options)
            if may_make_nan and share is not g and has_nan(share):
                share = keep_zeros(share, op, i, g, operands, options)
            x = saved[i + 1]
            if not (
                type(share) is type(x) is np.ndarray
                and share.shape == x.shape
                and share.dtype == x.dtype
            ):
                share = _fit(share, op, i, saved, operands is saved)
        found.append(share)
    return found


def run_rule(op: Any, i: int, g: Any, operands: Sequence[Any], options: Options) -> Any:
    """Run rule i, with the inf or NaN of IEEE where Python's floats would raise or turn complex."""
    if not op.builtin:
        if i >= len(op.rules):
            raise GraphError(
                f"the op {op.name!r} has no rule for input {i}. Give it one rule per input"
            )
        g, *operands = own_copies([g, *operands])
    try:
        share = op.rules[i](g, *operands, **options)
        if type(share) is not complex:
            return share
    except ArithmeticError:
        pass
    return op.rules[i](ieee(g), *map(ieee, operands), **options)


def _fit(share: Any, op: Op, i: int, saved: Sequence[Any], raw: bool) -> Any:
    """Give a share the shape and the dtype of its input."""
    x = saved[i + 1]
    if type(share) is type(x) is float:
        return share
    is_arrays = type(share) is type(x) is np.ndarray and share.dtype == x.dtype
    if is_arrays and op.builtin and share.shape[1:] == x.shape and x.ndim:
        return total(share, (0,), False)  # the usual case, a bias
    if share is None:
        raise GraphError(f"the rule for input {i} of the op {op.name!r} returned nothing")
    share = as_array(share._data if raw and hasattr(share, "_tracked") else share)
    shape = shape_of(x)
    if share.shape != shape:
        if not _was_broadcast(shape, share.shape, saved):
            raise ShapeError(
                f"the rule for input {i} of the op {op.name!r} returned shape {share.shape}, "
                f"but that input has shape {shape}"
            )
        share = as_array(sum_to(share, shape))
    if type(x) is float:
        return float(share) if type(share) is np.ndarray else share
    return share if share.dtype == x.dtype else cast(share, dtype=x.dtype)


def _was_broadcast(shape: Shape, to: Shape, saved: Sequence[Any]) -> bool:
    """Whether the forward pass can have stretched an input of this shape to that one."""
    if to == shape_of(saved[0]) and to[len(to) - len(shape) :] == shape:
        return True  # the usual case, without NumPy's slow broadcast_shapes
    try:
        stretched = np.broadcast_shapes(shape, to) == to
        return stretched and (
            to == shape_of(saved[0]) or to == np.broadcast_shapes(*map(shape_of, saved[1:]))
        )
    except ValueError:
        return False
