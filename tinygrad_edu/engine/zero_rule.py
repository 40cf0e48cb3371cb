"""A gradient of exactly zero stays zero, even through an infinite or undefined slope.

In `where(x > 0, sqrt(x), x)` at x = -2, the square root is not chosen, so its gradient is 0. But
its slope is NaN, and 0 · NaN would spoil the gradient of x. The rule acts only where a share has
come out as NaN: zeroing whatever has g = 0 would be wrong for second derivatives.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..ops.arrays import shape_of
from ..ops.op import Options, ieee
from ..ops.piecewise import gate, where


def _numbers(x: Any) -> Any:
    return x._data if hasattr(x, "_tracked") else x


def has_nan(share: Any) -> bool:
    if type(share) is np.ndarray:  # the sum of squares is NaN only if an element is, and is quick
        return math.isnan(np.vdot(share, share))
    if isinstance(share, float | np.floating):
        return math.isnan(share)
    return hasattr(share, "_tracked") and has_nan(share._data)


def keep_zeros(
    share: Any, op: Any, i: int, g: Any, operands: Sequence[Any], options: Options
) -> Any:
    """Input i's share, without the NaNs that come from outputs whose gradient is zero."""
    live, is_number = _numbers(g) != 0, _numbers(share) == _numbers(share)
    if np.all(live):
        return share
    if not np.any(live) or (op.elementwise and shape_of(share) == shape_of(g)):
        return gate(share, is_number | (live if np.any(live) else False))

    # This op mixes elements. If the outputs that count stay the same when every non-finite input is
    # replaced by 1, then those inputs do not matter, and the rule can be run without them.
    out, *inputs = operands
    inputs = [
        x if np.all(np.isfinite(_numbers(x))) else where(np.isfinite(_numbers(x)), x, 1.0)
        for x in inputs
    ]
    new_out = op(*inputs, **options)
    if not np.array_equal(_numbers(new_out)[live], _numbers(out)[live]):
        return share
    clean = op.rules[0 if op.joint else i](g, new_out, *map(ieee, inputs), **options)
    return where(is_number, share, clean[i] if op.joint else clean)
