"""The standard normal distribution. GELU needs its integral Φ, which NumPy lacks."""

import math
from functools import cache
from typing import Any

import numpy as np

from .arrays import Array
from .elementary import exp
from .op import Op

_LIMIT = 9  # beyond it, Φ is within 1e-18 of 0 or 1
_KNOTS_PER_UNIT = 256


def normal_density(x: Any) -> Any:
    return exp(-0.5 * x * x) * (2 * math.pi) ** -0.5


def _scalar_cdf(x: float) -> float:
    return 0.5 * math.erfc(x * -(0.5**0.5))


@cache
def _taylor_coefficients(dtype: np.dtype[Any]) -> Array:
    """Φ's Taylor polynomial at every knot, highest power first, to the precision of `dtype`."""
    c = np.linspace(-_LIMIT, _LIMIT, 2 * _LIMIT * _KNOTS_PER_UNIT + 1)
    slope = normal_density(c)
    derivatives = [list(map(_scalar_cdf, c)), slope, -c * slope, (c * c - 1) * slope]
    derivatives.append((3 * c - c**3) * slope)
    table = np.array(derivatives) / [[math.factorial(k) * _KNOTS_PER_UNIT**k] for k in range(5)]
    table[:, 0] = 0  # the left tail is exactly 0, so that x Φ(x) vanishes however large -x is
    return np.array(table[: 5 if dtype == np.float64 else 3][::-1], dtype)


def _cdf(x: Array) -> Array:
    position = np.minimum(np.maximum(x, -_LIMIT), _LIMIT) * _KNOTS_PER_UNIT
    knot = np.rint(position)
    offset, column = position - knot, (knot + _LIMIT * _KNOTS_PER_UNIT).astype(np.intp)
    highest, *others = _taylor_coefficients(x.dtype)
    total: Array = highest.take(column, mode="clip")
    for coefficient in others:  # Horner's scheme
        total *= offset
        total += coefficient.take(column, mode="clip")
    return total


normal_cdf = Op("normal_cdf", _cdf, lambda g, out, x: g * normal_density(x), scalar=_scalar_cdf)
