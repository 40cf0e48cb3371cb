"""Powers, and the divisions that need more care than `div`."""

import math
from typing import Any

import numpy as np

from .arithmetic import div
from .arrays import NUMBERS, Array
from .elementary import log
from .numeric import Numeric
from .op import Op
from .piecewise import flat, gate, isfinite, logical_not, where


def _power(x: Array | float, y: Array | float) -> Any:
    # For y = ½ NumPy takes a square root, which is NaN at -∞, where IEEE's power is +∞.
    if y == 0.5 if type(y) in NUMBERS else np.any(y == 0.5):
        return np.where((x == -math.inf) & (y == 0.5), math.inf, x**y)
    return x**y


def _base_rule(g: Numeric, out: Numeric, x: Numeric, y: Numeric) -> Numeric:
    # y xʸ⁻¹, except that x⁰ is flat even so near 0 that this formula reads 0 · ∞.
    if type(y) in NUMBERS:
        return g * y * x ** (y - 1) if y else flat(g)
    base: Numeric = where((y == 0) & logical_not(isfinite(div(1.0, x))), 1.0, x)
    return g * y * base ** (y - 1)


def _exponent_rule(g: Numeric, out: Numeric, x: Numeric, y: Numeric) -> Numeric:
    # xʸ ln x, except that 0ʸ is flat.
    base: Numeric = where((x == 0) & (y >= 0), 1.0, x)
    return g * out * log(base)


power = Op("pow", _power, _base_rule, _exponent_rule, scalar=math.pow)

# Whole-number arithmetic, mostly for indices.
floor_divide = Op("floor_divide", np.floor_divide, flat, flat, integers=True)
remainder = Op(
    "remainder",
    np.remainder,
    lambda g, out, x, y: g,
    lambda g, out, x, y: -g * floor_divide(x, y),
    integers=True,
)

# x / y, taken as 0 where y is 0: the slope of a length at its kink. The rules are still those of a
# division, so a second derivative there meets the pole that it has, and is not taken for 0.
ratio = Op("ratio", lambda x, y: gate(x / y, y != 0), *div.rules)
