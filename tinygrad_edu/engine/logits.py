"""Looking behind a sigmoid. σ(60) rounds to exactly 1, but its input still knows the truth."""

from typing import Any

import numpy as np

from ..ops import Op, arithmetic, elementary, indexing, shapes
from ..ops.op import Options, own_copies
from .node import Node

# It makes no difference whether these come before a sigmoid or after it.
_MOVES = {shapes.reshape, shapes.permute, shapes.broadcast, shapes.cast, shapes.clone}
_MOVES |= {indexing.index, arithmetic.identity, arithmetic.detach}
_JOINS = {shapes.stack, shapes.cat}


def note_logit(result: Node, op: Op, x: Any, values: list[Any], options: Options) -> None:
    """An untracked result has no graph to look through, so it keeps its logit, if it has one."""
    if op is elementary.sigmoid:
        is_private = isinstance(x, Node) and getattr(x, "_writer", None) is None
        result._logit = result._data, values[0] if is_private else own_copies(values)[0]
    elif op in _MOVES and isinstance(x, Node) and (z := logit_behind(x)) is not None:
        result._logit = result._data, op(z._data, *values[1:], **options)


def logit_behind(p: Any, depth: int = 16) -> Any:
    """The node z if p is σ(z), perhaps reshaped, indexed or joined since; otherwise None."""
    if p is None or depth == 0:
        return None
    if p.op is None:
        return p._make(p._logit[1]) if p._logit and _is_still(p, p._logit[0]) else None
    if p.op is elementary.sigmoid:
        return p.inputs[0]._as_it_was(p.saved[1]) if _is_still(p, p.saved[0]) else None
    if p.op not in _MOVES and p.op not in _JOINS:
        return None
    logits = []
    for x in p.inputs if p.op in _JOINS else p.inputs[:1]:
        logits.append(logit_behind(x, depth - 1))
        if logits[-1] is None:
            return None
    return (
        p.op(*logits, *p.saved[1 + len(logits) :], **p.options)
        if _is_still(p, p.saved[0])
        else None
    )


def _is_still(node: Node, then: Any) -> bool:
    """Whether a node's numbers have not been written to."""
    return node._data is then or (type(then) is np.ndarray and np.array_equal(node._data, then))
