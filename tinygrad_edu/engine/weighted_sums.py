"""A layer of scalar neurons, quickly: a short cut to `weighted_sum(*w, *x, b)` for each."""

from collections.abc import Callable
from operator import mul
from typing import Any

from ..ops import arithmetic
from ..ops.arrays import NUMBERS
from .grad_mode import current_mode
from .node import NO_OPTIONS
from .value import Value

_new = object.__new__


def weighted_sums(x: list[Any]) -> Callable[[list[Any], Any], Any]:
    """All the neurons share x, so it is read once. Return the function of w and b."""
    op = arithmetic.weighted_sum
    sources = [v if type(v) is Value and v._tracked else None for v in x]
    numbers = [v if source is None else v._data for v, source in zip(x, sources, strict=True)]
    is_usual = current_mode()[0] and NUMBERS.issuperset(map(type, numbers))

    def weighted_sum(w: list[Any], b: Any) -> Any:
        weights = [v._data for v in w if type(v) is Value and v._tracked]
        if not (is_usual and len(weights) == len(x) and type(b) is Value and b._tracked):
            return op(*w, *x, b)
        out = sum(map(mul, weights, numbers), b._data)
        node = _new(Value)
        node._start(out, op, (*w, *sources, b), (out, *weights, *numbers, b._data), NO_OPTIONS)
        return node

    return weighted_sum
