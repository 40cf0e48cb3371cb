"""Handing out a tensor's array, and keeping its views attached.

A graph must keep the arrays that the forward pass saw, so it never shares one that can still be
written to. A tensor's array is private, and shared freely, until `.data` or a write lends it to
the user. That makes a copy, and from then on graphs copy it in turn.

An untracked slice, reshape or transpose of a leaf is a view of it, as in NumPy, so that
`counts[i][j] += 1` reaches `counts`. When the leaf moves to its copy, its views move with it.
"""

from collections.abc import Sequence
from sys import getrefcount
from typing import Any, NamedTuple
from weakref import WeakSet

import numpy as np

from ..ops import Op, indexing, shapes
from ..ops.op import Options

USER = "user"
VIEW_OPS = {indexing.index, shapes.reshape, shapes.permute}


class Link(NamedTuple):
    """`array` is op(`source`), which is `base`'s array. Giving either a new array cuts the link."""

    base: Any
    op: Op
    options: Options
    source: Any
    array: Any


def settle(result: Any, op: Op, x: Any, values: Sequence[Any], options: Options) -> bool:
    """An untracked result may share the memory of its first operand, x. Make it a proper view, and
    return True; or, where x can be written to behind its back, a copy."""
    out = result._data
    if type(out) is not np.ndarray:  # a tracer, which refuses writes to a view
        return getattr(out, "is_view", False) and getattr(x, "op", op) is None
    if out.base is None and out is not values[0]:
        return False
    writer = getattr(x, "_writer", USER)
    if not np.may_share_memory(out, values[0]):
        return False
    if op not in VIEW_OPS or len(values) > 1 or getattr(x, "op", op) is not None:
        result._data = out if writer is None else out.copy()
        return False
    if writer is USER:
        result._writer = USER
        return True
    if writer is not None:  # take it back from a compiled step
        x._rebind(x._data.copy())
        result._data = op.forward(x._data, **options)
    result._link = Link(x, op, options, x._data, result._data)
    x._views = x._views or WeakSet()
    x._views.add(result)
    return True


def is_linked(view: Any) -> bool:
    found = view._link
    return found is not None and found.array is view._data and found.source is found.base._data


def capture(tensor: Any) -> Any:
    """The tensor's array, in a form that nothing will ever write to."""
    is_own = tensor._writer is USER and getattr(tensor._data, "base", True) is None
    if is_own and getrefcount(tensor._data) == 2:  # the tensor's reference, and this call's
        tensor._writer = None  # the user has let go of it, so it is private again
    return tensor._data if tensor._writer is None else tensor._data.copy()


def lend(tensor: Any) -> None:
    """Make the tensor's array one that the user may write to."""
    while is_linked(tensor):
        tensor = tensor._link.base
    is_dense = type(tensor._data) is np.ndarray and 0 not in tensor._data.strides
    moves = [(tensor, tensor._data.copy("K" if is_dense else "C"))]
    for owner, array in moves:
        for view in filter(is_linked, owner._views or ()):
            moves.append((view, view._link.op.forward(array, **view._link.options)))
        owner._views = None
    for owner, array in moves:
        owner._data, owner._writer, owner._link = array, USER, None
