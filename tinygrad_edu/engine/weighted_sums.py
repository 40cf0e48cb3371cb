"""A scalar neuron's sum is one node. A layer's neurons share their inputs, which are read once."""

from collections.abc import Callable
from typing import Any

from ..ops.products import dot, weighted_sum
from .grad_mode import is_recording
from .node import NO_OPTIONS
from .value import Value
from .wide import read


def weighted_sums(x: list[Any]) -> Callable[[list[Any], Any], Any]:
    """The function from w and b to `weighted_sum(*w, *x, b)`."""
    sources, numbers = read(x)

    def of(w: list[Any], b: Any) -> Any:
        weights = [v.raw for v in w if type(v) is Value and v._tracked]
        is_usual = len(weights) == len(w) and type(b) is Value and b._tracked and is_recording()
        if numbers is None or not is_usual:
            return weighted_sum(*w, *x, b)
        z = Value.wrap(dot(weights, numbers, b.raw))
        z.remember(weighted_sum, (*w, *sources, b), (z.raw, *weights, *numbers, b.raw), NO_OPTIONS)
        return z

    return of
