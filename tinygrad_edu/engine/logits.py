"""Looking behind a sigmoid. σ(60) rounds to exactly 1, but its input still knows the truth."""

from typing import Any

import numpy as np

from ..ops import Op, arithmetic, elementary, indexing, shapes
from ..ops.op import Options
from .node import Node

# It makes no difference whether these come before a sigmoid or after it.
_MOVES = {shapes.reshape, shapes.permute, shapes.broadcast, shapes.cast, shapes.clone}
_MOVES |= {indexing.index, arithmetic.identity, arithmetic.detach}
_JOINS = {shapes.stack, shapes.cat}
_DEPTH = 16  # how many of them to look through


def note_logit(result: Node, op: Op, operands: Any, values: Any, options: Options) -> None:
    """An untracked result has no graph to look through, so it keeps its logit, if it has one."""
    if op is elementary.sigmoid:
        x = operands[0]
        z = x._snapshot() if x._data is values[0] else values[0]
        result._logit = (
            result._data,
            z if type(z) is float else z.astype(result._data.dtype, copy=False),
        )
    elif logits := _logits_moved_by(op, operands, _DEPTH):
        moved = op(*[z._data for z in logits], *values[len(logits) :], **options)
        result._logit = result._snapshot(), moved


def _logits_moved_by(op: Op, operands: Any, depth: int) -> list[Node]:
    """The logit behind each operand that op merely moves, or nothing unless they all have one."""
    logits = []
    for x in operands if op in _JOINS else operands[:1] if op in _MOVES else ():
        logits.append(logit_behind(x, depth))
        if logits[-1] is None:
            return []
    return logits


def logit_behind(p: Any, depth: int = _DEPTH) -> Any:
    """The node z if p is σ(z), perhaps reshaped, indexed or joined since; otherwise None."""
    if not isinstance(p, Node) or depth == 0:
        return None
    if p.op is None:
        return p._make(p._logit[1]) if p._logit and _is_still(p, p._logit[0]) else None
    if p.op is elementary.sigmoid:
        return p.inputs[0]._as_it_was(p.saved[1]) if _is_still(p, p.saved[0]) else None
    logits = _logits_moved_by(p.op, p.inputs, depth - 1)
    if logits and _is_still(p, p.saved[0]):
        return p.op(*logits, *p.saved[1 + len(logits) :], **p.options)
    return None


def _is_still(node: Node, then: Any) -> bool:
    """Whether a node's numbers have not been written to."""
    return node._data is then or (type(then) is np.ndarray and np.array_equal(node._data, then))
