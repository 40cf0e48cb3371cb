"""Arithmetic. Read each rule as: the upstream gradient g, times the local derivative."""

import math
import operator
from typing import Any

import numpy as np

from .arrays import NUMBERS
from .elementary import log
from .op import JointOp, Op
from .piecewise import flat, where

identity = Op("identity", lambda x: x, lambda g, out, x: g, scalar=float, integers=True)

# With no rule, the graph stops here.
detach = Op("detach", lambda x: x, scalar=float, integers=True)

neg = Op("neg", np.negative, lambda g, out, x: -g, scalar=operator.neg, integers=True)

add = Op(
    "add",
    np.add,
    lambda g, out, x, y: g,
    lambda g, out, x, y: g,
    scalar=operator.add,
    integers=True,
)

sub = Op(
    "sub",
    np.subtract,
    lambda g, out, x, y: g,
    lambda g, out, x, y: -g,
    scalar=operator.sub,
    integers=True,
)

mul = Op(
    "mul",
    np.multiply,
    lambda g, out, x, y: g * y,
    lambda g, out, x, y: g * x,
    scalar=operator.mul,
    integers=True,
)

div = Op(
    "div",
    np.divide,
    lambda g, out, x, y: g / y,
    lambda g, out, x, y: -g * out / y,  # -x / y², without squaring y, which could overflow
    scalar=operator.truediv,
)


def _base_rule(g: Any, out: Any, x: Any, y: Any) -> Any:
    # y xʸ⁻¹, except that x⁰ is flat even at 0, where that formula reads 0 · ∞.
    if type(y) in NUMBERS:
        return g * y * x ** (y - 1) if y else flat(g)
    return g * y * where((x == 0) & (y == 0), 1.0, x) ** (y - 1)


def _exponent_rule(g: Any, out: Any, x: Any, y: Any) -> Any:
    # xʸ ln x, except that 0ʸ is flat.
    return g * out * log(where((x == 0) & (y >= 0), 1.0, x))


power = Op("pow", operator.pow, _base_rule, _exponent_rule, scalar=math.pow)

# Whole-number arithmetic, mostly for indices.
floor_divide = Op("floor_divide", np.floor_divide, flat, flat, integers=True)
remainder = Op(
    "remainder",
    np.remainder,
    lambda g, out, x, y: g,
    lambda g, out, x, y: -g * floor_divide(x, y),
    integers=True,
)


def _weighted_sum(*terms: Any) -> Any:
    n = len(terms) // 2
    return sum(map(operator.mul, terms[:n], terms[n:-1]), terms[-1])


def _weighted_sum_rule(g: Any, out: Any, *terms: Any) -> list[Any]:
    n = len(terms) // 2  # each weight's slope is its input, each input's its weight, the bias's 1
    return [g * partner for partner in terms[n:-1] + terms[:n]] + [g]


# A scalar neuron's w₁x₁ + … + wₙxₙ + b as one node. The operands are w₁ … wₙ, x₁ … xₙ, b.
weighted_sum = JointOp("weighted_sum", _weighted_sum, _weighted_sum_rule, scalar=_weighted_sum)
weighted_sum.elementwise = True
