"""Looking behind a sigmoid. σ(60) rounds to exactly 1, but its input still knows the truth."""

from typing import Any

import numpy as np

from ..ops import arithmetic, elementary, indexing, shapes
from .node import Node
from .tensor import Tensor
from .transforms import as_it_was
from .value import Value

# It makes no difference whether these come before a sigmoid or after it.
_MOVES = {shapes.reshape, shapes.permute, shapes.broadcast, shapes.cast, shapes.clone}
_MOVES |= {indexing.index, arithmetic.identity, arithmetic.detach}
_JOINS = {shapes.stack, shapes.cat}


def logit_behind(p: Any, depth: int = 16) -> Any:
    """The node z if p is σ(z), perhaps reshaped, indexed or joined since; otherwise None."""
    if not isinstance(p, Node) or depth == 0:
        return None
    if p.op is not None:
        op, inputs, saved, options = p.op, p.inputs, p.saved, p.options
    elif p._origin is not None:
        op, base, saved, options = p._origin
        inputs = (base,)
    else:
        return None
    if p._data is not saved[0] and not np.array_equal(p._data, saved[0]):
        return None  # p has been written to

    if op is elementary.sigmoid:
        if inputs[0] is None:
            return (Value if isinstance(p, Value) else Tensor)._make(saved[1])
        return as_it_was(inputs[0], saved[1])
    if op not in _MOVES and op not in _JOINS:
        return None
    moved = len(inputs) if op in _JOINS else 1
    logits = [logit_behind(x, depth - 1) for x in inputs[:moved]]
    if any(z is None for z in logits):
        return None
    z = op(*logits, *saved[1 + moved :], **options)
    return z if p._tracked else z.detach()
