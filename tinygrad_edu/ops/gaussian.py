"""The standard normal distribution. GELU needs its integral Φ, which NumPy lacks."""

import math
from functools import cache
from typing import Any

import numpy as np

from .arrays import Array
from .elementary import exp
from .op import Op
from .quiet import quietly

_LIMIT = 9  # beyond it, Φ is within 1e-18 of 0 or 1
_KNOTS_PER_UNIT = 256
_BLOCK = 2**14  # so many numbers at a time stay in the processor's cache

# Φ(x) = σ(x Q(x²)) to within 3e-8, for this polynomial Q, which was fitted by least squares.
_LOGIT = (
    3.5126343e-9,
    -2.6453425e-7,
    7.9295521e-6,
    -1.1061257e-4,
    -6.518989e-5,
    0.07266617,
    1.5957699,
)


def normal_density(x: Any) -> Any:
    power = x * x
    power *= -0.5
    density = exp(power)
    density *= (2 * math.pi) ** -0.5
    return density


def _scalar_cdf(x: float) -> float:
    return 0.5 * math.erfc(x * -(0.5**0.5))


@cache
def _taylor_coefficients() -> Array:
    """Φ's Taylor polynomial at every knot, highest power first, to the precision of float64."""
    c = np.linspace(-_LIMIT, _LIMIT, 2 * _LIMIT * _KNOTS_PER_UNIT + 1)
    slope = normal_density(c)
    derivatives = [list(map(_scalar_cdf, c)), slope, -c * slope, (c * c - 1) * slope]
    derivatives.append((3 * c - c**3) * slope)
    table = np.array(derivatives) / [[math.factorial(k) * _KNOTS_PER_UNIT**k] for k in range(5)]
    table[:, 0] = 0  # the left tail is exactly 0, so that x Φ(x) vanishes however large -x is
    return np.array(table[::-1])


def _fitted(x: Array) -> Array:
    square = x * x
    power: Array = square * -_LOGIT[0]
    for coefficient in _LOGIT[1:-1]:
        power -= coefficient
        power *= square
    power -= _LOGIT[-1]
    power *= x
    share: Array = np.reciprocal(1 + np.exp(power))
    return share


def _tabled(x: Array) -> Array:
    position = np.minimum(np.maximum(x, -_LIMIT), _LIMIT) * _KNOTS_PER_UNIT
    knot = np.rint(position)
    offset, column = position - knot, (knot + _LIMIT * _KNOTS_PER_UNIT).astype(np.intp)
    highest, *others = _taylor_coefficients()
    total: Array = highest.take(column, mode="clip")
    for coefficient in others:  # Horner's scheme
        total *= offset
        total += coefficient.take(column, mode="clip")
    return total


@quietly
def _cdf(x: Array) -> Array:
    formula = _tabled if x.dtype == np.float64 else _fitted
    if x.size <= _BLOCK or not x.flags.c_contiguous:
        return formula(x)
    out = np.empty_like(x)
    for start in range(0, x.size, _BLOCK):
        out.reshape(-1)[start : start + _BLOCK] = formula(x.reshape(-1)[start : start + _BLOCK])
    return out


normal_cdf = Op("normal_cdf", _cdf, lambda g, out, x: g * normal_density(x), scalar=_scalar_cdf)
