"""Functions that work on each element separately."""

import math
from typing import Any

import numpy as np

from ..ops import arithmetic, elementary, piecewise, powers
from ..ops.arrays import dtype_of
from ..ops.numeric import Data, Numeric, Same


def exp(x: Same) -> Same:
    """eˣ.

    >>> exp(0.0)
    1.0
    """
    return elementary.exp(x)


def log(x: Same) -> Same:
    """The natural logarithm: -inf at 0, and NaN below.

    >>> log(0.0)
    -inf
    """
    return elementary.log(x)


def log10(x: Same) -> Same:
    """ln x / ln 10.

    >>> log10(100.0)
    2.0
    """
    return elementary.log(x) / math.log(10)  # type: ignore[return-value]


def log1p(x: Same) -> Same:
    """ln(1 + x), accurate for tiny x.

    >>> log1p(1e-20)
    1e-20
    """
    return elementary.log1p(x)


def expm1(x: Same) -> Same:
    """eˣ - 1, accurate for tiny x.

    >>> expm1(1e-20)
    1e-20
    """
    return elementary.expm1(x)


def square(x: Same) -> Same:
    """x².

    >>> square([2, -3])
    array([4, 9])
    """
    return arithmetic.mul(x, x)


def sqrt(x: Same) -> Same:
    """√x, and NaN below 0.

    >>> sqrt([4, 9])
    array([2., 3.])
    """
    return elementary.sqrt(x)


def sin(x: Same) -> Same:
    """The sine of x radians.

    >>> sin(math.pi / 2)
    1.0
    """
    return elementary.sin(x)


def cos(x: Same) -> Same:
    """The cosine of x radians.

    >>> cos(math.pi)
    -1.0
    """
    return elementary.cos(x)


def tanh(x: Same) -> Same:
    """(eˣ - e⁻ˣ) / (eˣ + e⁻ˣ), between -1 and 1.

    >>> tanh(800.0)
    1.0
    """
    return elementary.tanh(x)


def sigmoid(x: Same) -> Same:
    """σ(x) = 1 / (1 + e⁻ˣ), between 0 and 1.

    >>> sigmoid([-800, 0])
    array([0. , 0.5])
    """
    return elementary.sigmoid(x)


def relu(x: Same) -> Same:
    """max(x, 0). The slope at 0 is taken as 0.

    >>> relu([-1.0, 2.0])
    array([0., 2.])
    """
    return piecewise.relu(x)


def abs(x: Same) -> Same:
    """|x|. The slope at 0 is taken as 0.

    >>> abs(-2.0)
    2.0
    """
    return piecewise.absolute(x)


def sign(x: Same) -> Same:
    """-1, 0 or +1. The slope is 0 everywhere.

    >>> sign([-3.0, 0.0, 2.0])
    array([-1.,  0.,  1.])
    """
    return piecewise.sign(x)


def floor(x: Same) -> Same:
    """The whole number at or below x. The slope is 0 everywhere, as for `ceil` and `round`."""
    return piecewise.floor(x)


def ceil(x: Same) -> Same:
    """The whole number at or above x."""
    return arithmetic.neg(piecewise.floor(arithmetic.neg(x)))


def round(x: Any, decimals: int = 0) -> Any:
    """The nearest number with so many decimals. A half goes to the even neighbour.

    >>> round([0.5, 1.5, 2.6])
    array([0., 2., 3.])
    """
    if dtype_of(x).kind != "f" and decimals >= 0:
        return piecewise.floor(x)
    return piecewise.rint(arithmetic.mul(x, 10.0**decimals)) / 10.0**decimals


def pow(x: Numeric | Data, exponent: Numeric | Data) -> Any:
    """x ** exponent, and NaN where that is not a real number.

    >>> pow(-4.0, 0.5)
    nan
    """
    return powers.power(x, exponent)


def clamp(x: Same, min: Numeric | Data | None = None, max: Numeric | Data | None = None) -> Same:
    """x, held between two bounds. The slope at a bound is taken as 1.

    >>> clamp([-2.0, 0.5, 3.0], 0, 1)
    array([0. , 0.5, 1. ])
    """
    if min is None and max is None:
        raise TypeError("clamp needs min, max or both")
    dtype = dtype_of(x)
    lowest, highest = -math.inf, math.inf
    if dtype.kind in "iu":
        lowest, highest = np.iinfo(dtype).min, np.iinfo(dtype).max
    return piecewise.clamp(x, lowest if min is None else min, highest if max is None else max)


def maximum(x: Numeric | Data, other: Numeric | Data) -> Any:
    """The larger of each pair. A tie shares the gradient evenly.

    >>> maximum([1, 5], 3)
    array([3, 5])
    """
    return piecewise.maximum(x, other)


def minimum(x: Numeric | Data, other: Numeric | Data) -> Any:
    """The smaller of each pair. A tie shares the gradient evenly.

    >>> minimum([1, 5], 3)
    array([1, 3])
    """
    return piecewise.minimum(x, other)


def where(condition: Numeric | Data, x: Numeric | Data, other: Numeric | Data) -> Any:
    """x where the condition holds, and `other` elsewhere. Only the chosen one gets a gradient.

    >>> where([True, False], 1.0, -1.0)
    array([ 1., -1.])
    """
    if dtype_of(condition).kind != "b":
        raise TypeError(f"where needs a boolean condition such as x > 0, not {dtype_of(condition)}")
    return piecewise.where(condition, _beside(x, other), _beside(other, x))


def _beside(x: Any, other: Any) -> Any:
    """NumPy would wrap 300 round to 44, to put it among bytes."""
    if type(x) is int and (dtype := dtype_of(other)).kind in "iu":
        return x if np.iinfo(dtype).min <= x <= np.iinfo(dtype).max else np.asarray(x)
    return x


def masked_fill(x: Numeric | Data, mask: Numeric | Data, value: Numeric | Data) -> Any:
    """x, with `value` wherever the mask is true.

    >>> masked_fill([1.0, 2.0], [True, False], 0.0)
    array([0., 2.])
    """
    return where(mask, value, x)
