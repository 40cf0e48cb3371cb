"""Comparisons, and the functions that choose between pieces. Kinks follow PyTorch's conventions."""

import math
import operator
from functools import cache
from typing import Any

import numpy as np

from .arrays import Array
from .numeric import Numeric
from .op import Op

# These have no rules: their results are booleans.
less = Op("less", np.less, scalar=operator.lt, integers=True)
less_equal = Op("less_equal", np.less_equal, scalar=operator.le, integers=True)
greater = Op("greater", np.greater, scalar=operator.gt, integers=True)
greater_equal = Op("greater_equal", np.greater_equal, scalar=operator.ge, integers=True)
equal = Op("equal", np.equal, scalar=operator.eq, integers=True)
not_equal = Op("not_equal", np.not_equal, scalar=operator.ne, integers=True)
both = Op("and", np.bitwise_and, scalar=operator.and_, integers=True)
either = Op("or", np.bitwise_or, scalar=operator.or_, integers=True)
logical_not = Op("not", np.logical_not, scalar=operator.not_, integers=True)
isfinite = Op("isfinite", np.isfinite, scalar=math.isfinite, integers=True)


# No gradient at all. It adds as 0 does, and `is` tells it from a 0 that arithmetic gave.
NOTHING = float(0)

_BITS = {size: np.dtype(f"i{size}") for size in (1, 2, 4, 8)}


def _gate(x: Array | float, is_open: Array | bool) -> Any:
    # Multiply the bits rather than the numbers: as quick as x * is_open, but ∞ and NaN give 0 too.
    x = np.asarray(x)
    return (x.view(_BITS[x.itemsize]) * is_open).view(x.dtype)


# x where the gate is open, and exactly 0 where it is shut.
gate: Op = Op(
    "gate",
    _gate,
    lambda g, out, x, is_open: gate(g, is_open),
    None,
    scalar=lambda x, is_open: x if is_open else NOTHING,
    integers=True,
    kind="selection",
)


def flat(g: Numeric, *values: Numeric) -> Numeric:
    """The rule of a function whose slope is zero."""
    return gate(g, False)


where = Op(
    "where",
    np.where,
    None,
    lambda g, out, condition, x, y: gate(g, condition),
    lambda g, out, condition, x, y: gate(g, logical_not(condition)),
    scalar=lambda condition, x, y: x if condition else y,
    integers=True,
    kind="selection",
)

sign = Op(
    "sign",
    np.sign,
    flat,
    scalar=lambda x: math.copysign(1.0, x) if abs(x) > 0 else x + 0.0,
    integers=True,
)
step = Op("step", lambda x: np.sign(np.maximum(x, 0.0)), flat)
floor = Op("floor", np.floor, flat, integers=True)
rint = Op("rint", np.rint, flat)  # a half goes to the even neighbour
absolute = Op("abs", np.abs, lambda g, out, x: g * sign(x), scalar=abs, integers=True)


_zero = cache(lambda dtype: np.zeros((), dtype))  # NumPy is slow to convert a Python 0


def _relu(x: Array) -> Array:
    if x.size < 512:
        return np.maximum(x, _zero(x.dtype))
    zeros = np.zeros_like(x) if x.ndim > 2 else np.zeros(x.shape, x.dtype)
    return np.maximum(x, zeros, out=zeros)  # NumPy vectorises a maximum of two arrays only


relu = Op(
    "relu",
    _relu,
    lambda g, out, x: gate(g, x > 0),
    scalar=lambda x: 0.0 if x <= 0 else x,  # in this order, NaN stays NaN
    integers=True,
    kind="selection",
)

# The winner takes the gradient, and a tie shares it.
maximum = Op(
    "maximum",
    np.maximum,
    lambda g, out, x, y: gate(g, x > y) + gate(g / 2, x == y),
    lambda g, out, x, y: gate(g, y > x) + gate(g / 2, x == y),
    scalar=lambda x, y: float(x if x >= y or x != x else y),
    integers=True,
    kind="selection",
)
minimum = Op(
    "minimum",
    np.minimum,
    lambda g, out, x, y: gate(g, x < y) + gate(g / 2, x == y),
    lambda g, out, x, y: gate(g, y < x) + gate(g / 2, x == y),
    scalar=lambda x, y: float(x if x <= y or x != x else y),
    integers=True,
    kind="selection",
)

clamp = Op(
    "clamp",
    lambda x, low, high: np.minimum(np.maximum(x, low), high),
    lambda g, out, x, low, high: gate(g, (low <= x) & (x <= high)),
    lambda g, out, x, low, high: gate(g, (x < low) & (low <= high)),
    lambda g, out, x, low, high: gate(g, (high < x) | (high < low)),
    integers=True,
    kind="selection",
)
