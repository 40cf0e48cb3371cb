"""The second, careful backward pass, which decides what 0 · ∞ and 0 · NaN are.

In `where(x > 0, sqrt(x), x)` at x = -2, the square root is not chosen, so its gradient is 0, and
its slope of NaN must not spoil the gradient of x. But in `sqrt(x) ** 2` at 0, the gradient that
reaches the root is 0 only by arithmetic, and 0 · ∞ could be anything: here it is 1. So a zero stays
zero in just two cases, and otherwise the product is NaN:

- it comes from a selection: `where`, an index, a ReLU that is off, or a constant factor of 0;
- the infinity is an overflow, which a later op absorbed, as in 1 / (1 + e⁻ˣ) at -800.

An element is *live* if some path from it to the result passes every selection.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..functions import reducing
from ..ops.arrays import Wrapper, shape_of, unwrap
from ..ops.checks import require
from ..ops.op import ieee
from ..ops.piecewise import both, either, gate, isfinite, logical_not, where
from ..ops.quiet import has_nan, quietly
from .shares import Operands, Wanted, as_saved, hand_back, shares
from .sums import Grads

if TYPE_CHECKING:
    from .node import Node


class ZeroRule:
    """The steps of one careful pass, which starts with the gradient g at `root`."""

    def __init__(self, root: "Node", g: Any, operands_of: Operands = as_saved) -> None:
        self._operands_of = operands_of
        self._live: dict[Node | None, Any] = {root: unwrap(g) != 0}
        result = root.saved[0] if root.op else root.raw
        self._absorbs_overflow = reducing.all(either(isfinite(result), unwrap(g) == 0))

    @quietly
    def shares(self, node: "Node", g: Any, wanted: Wanted) -> list[Any]:
        """Each input's share of g, once the pass has reached this node."""
        live = self._live.get(node, False)
        if has_nan(node.saved[0] * 0.0):  # so it may be infinite
            is_absorbed = both(_overflowed(node), self._absorbs_overflow)
            live = both(live, either(unwrap(g) != 0, logical_not(is_absorbed)))
        return careful_shares(node, g, self._operands_of(node), wanted, live)

    def pass_back(self, node: "Node", g: Any, grads: Grads) -> None:
        found = self.shares(node, g, grads)
        reaches = _reach(node, self._live[node], grads)
        for source, share, reach in zip(node.inputs, found, reaches, strict=True):
            if share is not None:
                is_live = either(reach != 0, unwrap(share) != 0)
                self._live[source] = either(self._live.get(source, False), is_live)
        hand_back(node, found, grads)


def _overflowed(node: Any) -> Any:
    """Where the result is infinite, and stays so nearby. Beside a pole it would be finite."""
    out, *operands = node.saved
    pairs = zip(node.inputs, operands, strict=True)
    nearby = [x if source is None else x * (1 + 1e-6) + 1e-6 for source, x in pairs]
    return both(abs(out) == np.inf, out == node.op(*nearby, **node.options))


def _reach(node: Any, live: Any, wanted: Wanted) -> list[Any]:
    """For each input, something that is 0 exactly where it is not live. The op's own rules say."""
    op, (out, *operands) = node.op, node.saved
    if op.kind == "product":  # with the variables at 1, only a constant can make a term 0
        pairs = zip(node.inputs, operands, strict=True)
        saved = [out, *[_ones(x) if v is not None else where(x != 0, 1.0, 0.0) for v, x in pairs]]
        return shares(node, where(live, 1.0, 0.0), saved, wanted)
    # Send NaN back from the live elements: arithmetic cannot get rid of it, but a selection does.
    taint = where(live, np.nan, 0.0)
    if _is_aligned(node):
        return shares(node, taint, node.saved, wanted, mend=lambda share, i: gate(share, live))
    tamed = [np.nan_to_num(x) if hasattr(x, "shape") else x for x in node.saved]
    return [unwrap(share) for share in shares(node, taint, tamed, wanted)]


def _ones(x: Any) -> Any:
    return 1.0 if type(x) is float else np.ones(x.shape)


def _is_aligned(node: Any) -> bool:
    """Whether an element of a share comes from just the same element of g, or from all of g."""
    shapes = [shape_of(x) for x in node.saved]
    try:
        return node.op.elementwise and shapes[0] in ((), np.broadcast_shapes(*shapes[1:]))
    except ValueError:  # a custom op that mixes elements without saying so
        return False


@quietly
def careful_shares(
    node: "Node", g: Any, operands: Sequence[Any], wanted: Wanted | None = None, live: Any = None
) -> list[Any]:
    """The shares, without the NaNs that come from outputs that are not live: by default, from
    those whose gradient is 0. Only a NaN is replaced, so that higher derivatives stay right."""
    live = unwrap(g) != 0 if live is None else live

    def mend(share: Any, i: int) -> Any:
        if not has_nan(share):
            return share
        if _is_aligned(node):
            return gate(share, either(live, unwrap(share) == unwrap(share)))
        if isinstance(unwrap(share), Wrapper):
            # There are no numbers to experiment on.
            require(unwrap(share) == unwrap(share), 0, complaint=FloatingPointError)
            return share
        return _without_dead_outputs(share, node, i, g, operands, live)

    wanted = {*node.inputs} - {None} if wanted is None else wanted
    return shares(node, g, operands, wanted, mend=mend)


def _without_dead_outputs(
    share: Any, node: Any, i: int, g: Any, operands: Sequence[Any], live: Any
) -> Any:
    """For an op that mixes elements. If the live outputs stay the same when some non-finite inputs
    are replaced by 1, then those inputs do not matter, and the rule can be run without them."""
    is_number = unwrap(share) == unwrap(share)
    if np.all(live):
        return share
    if not np.any(live):
        return gate(share, is_number)
    op, (out, *inputs) = node.op, operands
    finite = [isfinite(unwrap(x)) for x in inputs]
    attempts = [finite]
    if shape_of(share) == shape_of(inputs[i]):  # first spare those that did no harm, as masks do
        attempts.insert(0, [ok | is_number if j == i else True for j, ok in enumerate(finite)])
    for keep in attempts:
        cleaned = [
            x if np.all(ok) else where(ok, x, 1.0) for x, ok in zip(inputs, keep, strict=True)
        ]
        new_out = op(*cleaned, **node.options)
        if np.array_equal(unwrap(new_out)[live], unwrap(out)[live]):
            clean = op.rules[0 if op.joint else i](g, new_out, *map(ieee, cleaned), **node.options)
            share = where(is_number, share, clean[i] if op.joint else clean)
            if not has_nan(share):
                break
    return share
