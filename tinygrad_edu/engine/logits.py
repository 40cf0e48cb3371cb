"""Looking behind a sigmoid. σ(60) rounds to exactly 1, but its input still knows the truth."""

from typing import Any

import numpy as np

from ..ops import Op, elementary
from ..ops.op import Options
from .node import Node

_DEPTH = 16  # how many ops that merely move elements to look through


def note_logit(result: Node, op: Op, operands: Any, values: Any, options: Options) -> None:
    """An untracked result has no graph to look through, so it keeps its logit, if it has one."""
    if op is elementary.sigmoid:
        x = operands[0]
        z = x.snapshot() if x.raw is values[0] else values[0]
        result._logit = (
            result.raw,
            z if type(z) is float else z.astype(result.raw.dtype, copy=False),
        )
    elif op.moves and (logits := _logits_moved_by(op, operands, _DEPTH)):
        moved = op(*[z.raw for z in logits], *values[len(logits) :], **options)
        result._logit = result.raw.copy() if type(result.raw) is np.ndarray else result.raw, moved


def _logits_moved_by(op: Op, operands: Any, depth: int) -> list[Node]:
    """The logit behind each operand that op merely moves, or nothing unless they all have one."""
    logits = []
    for x in operands[: None if op.joint else 1] if op.moves else ():
        logits.append(logit_behind(x, depth))
        if logits[-1] is None:
            return []
    return logits


def logit_behind(p: Any, depth: int = _DEPTH) -> Any:
    """The node z if p is σ(z), perhaps reshaped, indexed or joined since; otherwise None."""
    if not isinstance(p, Node) or depth == 0:
        return None
    if p.op is None:
        noted = None if p._tracked else p._logit
        return p.wrap(noted[1]) if noted and _is_still(p, noted[0]) else None
    if p.op is elementary.sigmoid:
        z = p.inputs[0]
        return z.as_it_was(p.saved[1]) if z is not None and _is_still(p, p.saved[0]) else None
    logits = _logits_moved_by(p.op, p.inputs, depth - 1)
    if logits and _is_still(p, p.saved[0]):
        return p.op(*logits, *p.saved[1 + len(logits) :], **p.options)
    return None


def _is_still(node: Node, then: Any) -> bool:
    """Whether a node's numbers have not been written to."""
    return node.raw is then or (type(then) is np.ndarray and np.array_equal(node.raw, then))
