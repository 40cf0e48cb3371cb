"""A gradient of exactly zero stays zero, even through an infinite or undefined slope.

In `where(x > 0, sqrt(x), x)` at x = -2, the square root is not chosen, so its gradient is 0. But
its slope is NaN, and 0 · NaN would spoil the gradient of x. The rule acts only where a share has
come out as NaN: zeroing whatever has g = 0 would be wrong for second derivatives.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..ops import arithmetic, indexing, piecewise, reductions, shapes
from ..ops.arrays import Wrapper, shape_of
from ..ops.op import Options, ieee
from ..ops.piecewise import gate, where

# The rules of these only move or drop elements of g, so there is nothing to look for.
PASS_G_ON = {arithmetic.add, arithmetic.sub, arithmetic.neg, reductions.reduce_sum, reductions.mean}
PASS_G_ON |= {shapes.reshape, shapes.permute, shapes.cat, shapes.stack, indexing.index}
PASS_G_ON |= {gate, where, piecewise.relu, piecewise.clamp}


def _numbers(x: Any) -> Any:
    return x._data if hasattr(x, "_tracked") else x


def has_nan(share: Any) -> bool:
    if type(share) is np.ndarray:
        flat = share if share.flags.c_contiguous else share.ravel("K")
        return flat.size > 0 and math.isnan(flat.item(flat.argmax()))  # argmax finds a NaN first
    if isinstance(share, float | np.floating):
        return math.isnan(share)
    return hasattr(share, "_data") and has_nan(share._data)  # a node, or a tracer's example


def keep_zeros(
    share: Any, op: Any, i: int, g: Any, operands: Sequence[Any], options: Options
) -> Any:
    """Input i's share, without the NaNs that come from outputs whose gradient is zero."""
    is_number = _numbers(share) == _numbers(share)
    if op.elementwise and shape_of(g) in ((), shape_of(share)):
        return gate(share, is_number | (_numbers(g) != 0))
    if isinstance(is_number, Wrapper):
        return share  # a compiled step leaves this rare case to the eager engine
    live = _numbers(g) != 0
    if np.all(live):
        return share
    if not np.any(live):
        return gate(share, is_number)

    # This op mixes elements. If the outputs that count stay the same when some non-finite inputs
    # are replaced by 1, then those inputs do not matter, and the rule can be run without them.
    out, *inputs = operands
    finite = [np.isfinite(_numbers(x)) for x in inputs]
    attempts = [finite]
    if shape_of(share) == shape_of(inputs[i]):  # first spare those that did no harm, as masks do
        attempts.insert(0, [ok | is_number if j == i else True for j, ok in enumerate(finite)])
    for keep in attempts:
        cleaned = [
            x if np.all(ok) else where(ok, x, 1.0) for x, ok in zip(inputs, keep, strict=True)
        ]
        new_out = op(*cleaned, **options)
        if np.array_equal(_numbers(new_out)[live], _numbers(out)[live]):
            clean = op.rules[0 if op.joint else i](g, new_out, *map(ieee, cleaned), **options)
            share = where(is_number, share, clean[i] if op.joint else clean)
            if not has_nan(share):
                break
    return share
