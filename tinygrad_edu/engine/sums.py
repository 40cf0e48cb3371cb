"""Adding up the shares of a node that was used more than once."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ..ops.arrays import LONG_SUM, Array
from ..ops.indexing import add_at
from ..ops.piecewise import NOTHING as NOTHING
from ..ops.shapes import cast

if TYPE_CHECKING:
    from .node import Node

Grads = dict["Node", Any]  # a node that no share has reached has NOTHING


class RunningTotal:
    """Shares added in pairs, those pairs in pairs, and so on. Added one after another, a million
    times 0.1 in float32 would come to 100958."""

    __slots__ = ("_picked", "_picks", "_sums", "_terms")

    def __init__(self, first: Any) -> None:
        self._sums, self._terms = [first], 1  # a sum for each 1 in the binary digits of `_terms`
        self._picked: Array | None = None
        self._picks = 0

    def add(self, share: Any) -> Self:
        carries = self._terms
        while carries % 2:
            share, carries = self._sums.pop() + share, carries // 2
        self._sums.append(share)
        self._terms += 1
        return self

    def add_pick(self, pick: "Node", g: Array) -> Self:
        """Add the share of x[index] in place. As whole arrays, n picks would cost n²."""
        _, x, *arrays = pick.saved
        self._picks += 1 + sum(places.size for places in arrays)
        if self._picked is None:
            self._picked = np.zeros(x.shape, x.dtype)
        if self._picks > LONG_SUM:
            self._picked = self._picked.astype(np.float64, copy=False)
        add_at(self._picked, g.astype(self._picked.dtype, copy=False), *arrays, **pick.options)
        return self

    def result(self) -> Any:
        total = self._sums[-1]
        for part in self._sums[-2::-1]:
            total = part + total
        return total if self._picked is None else cast(total + self._picked, dtype=total.dtype)


def running(total: Any) -> RunningTotal:
    return total if type(total) is RunningTotal else RunningTotal(total)


def added(total: Any, share: Any) -> Any:
    """A node's total, after one more share."""
    if total is NOTHING:
        return share
    return total + share if type(total) is type(share) is float else running(total).add(share)
