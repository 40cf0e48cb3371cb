"""Hypothesis strategies for the arguments of an op."""

import math
from typing import Any

import numpy as np
from hypothesis import strategies as st
from numpy.typing import ArrayLike

from ..ops.arrays import Shape

Strategy = st.SearchStrategy[Any]


class Call:
    """The arguments of one call of an op. Float arrays are differentiated by; integers and booleans
    are constants.

    >>> Call(np.array([1.0, 2.0]), dim=0)
    Call([1.0, 2.0], dim=0)
    """

    def __init__(self, *operands: ArrayLike, **options: object) -> None:
        self.operands, self.options = tuple(map(np.array, operands)), options

    def spell(self, name: str) -> str:
        """The call on one line, as it would be typed."""
        parts = [str(x.tolist()) if x.size else f"np.zeros({x.shape})" for x in self.operands]
        parts += [f"{key}={option!r}" for key, option in self.options.items()]
        return f"{name}({', '.join(parts)})"

    def __repr__(self) -> str:
        return self.spell("Call")


def numbers(low: float = -3.0, high: float = 3.0) -> Strategy:
    """Floats from `low` to `high`, which shrink towards round ones.

    They lie on a binary grid of one or two hundred points. So kinks and ties are hit exactly, and
    float32 takes the same branch as float64.
    """
    if not -math.inf < low < high < math.inf:
        raise ValueError(f"numbers needs finite bounds with low < high, not {low} and {high}")
    step = 2.0 ** math.floor(math.log2((high - low) / 100))
    grid = [k * step for k in range(math.ceil(low / step), math.floor(high / step) + 1)]
    return st.sampled_from(sorted(grid, key=lambda x: (x.as_integer_ratio()[1], abs(x), -x)))


def shapes(min_dims: int = 0, max_dims: int = 3, empty: bool = True) -> Strategy:
    """Small shapes. Unless `empty` is false, a few have a side of 0."""
    sides = st.sampled_from([1, 2, 3, 2, 1, 2, 3, 2] + [0] * empty)
    counts = st.integers(min_dims, max_dims)
    return counts.flatmap(lambda count: st.tuples(*[sides] * count))


def arrays(shape: Shape | Strategy | None = None, elements: Strategy | None = None) -> Strategy:
    """Arrays of a shape, or of a strategy for shapes, filled from `elements` or `numbers()`."""
    items = numbers() if elements is None else elements

    def filled(shape: Shape) -> Strategy:
        size = math.prod(shape)  # one more is drawn, so that an empty array has the right dtype
        drawn = st.lists(items, min_size=max(size, 1), max_size=max(size, 1))
        return drawn.map(lambda found: np.array(found)[:size].reshape(shape))

    return _strategy(shapes() if shape is None else shape).flatmap(filled)


def calls(*operands: object, **options: object) -> Strategy:
    """Calls with these operands and options, each of which is a strategy or a fixed value."""
    keywords = {key: _strategy(option) for key, option in options.items()}
    return st.builds(Call, *map(_strategy, operands), **keywords)


def elementwise(*elements: Strategy, **options: object) -> Strategy:
    """Calls with an array for each strategy of `elements`, in shapes that broadcast together."""

    def operands(shape: Shape) -> Strategy:
        sizes = _broadcastable(shape) if len(elements) > 1 else shape
        return calls(*[arrays(sizes, items) for items in elements], **options)

    return shapes().flatmap(operands)


@st.composite
def matmul_calls(draw: st.DrawFn) -> Any:
    """Calls with two arrays that `@` accepts: vectors, matrices, and batches that broadcast."""
    (n, k, m), batch = draw(shapes(3, 3)), _broadcastable(draw(shapes(0, 2)))
    left = st.one_of(batch.map(lambda sizes: (*sizes, n, k)), st.just((k,)))
    right = st.one_of(batch.map(lambda sizes: (*sizes, k, m)), st.just((k,)))
    return draw(calls(arrays(left), arrays(right)))


def _strategy(x: object) -> Strategy:
    return x if isinstance(x, st.SearchStrategy) else st.just(x)


def _broadcastable(shape: Shape) -> Strategy:
    """The shape, with some sides shrunk to 1 and some leading ones dropped."""
    sides = st.tuples(*[st.sampled_from([side, side, 1]) for side in shape])
    dropped = st.sampled_from([0, *range(len(shape) + 1)])
    return st.builds(lambda sizes, start: sizes[start:], sides, dropped)
