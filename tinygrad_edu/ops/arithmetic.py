"""Arithmetic. Read each rule as: the upstream gradient g, times the local derivative."""

import operator

import numpy as np

from .op import Op

identity = Op(
    "identity", lambda x: x, lambda g, out, x: g, scalar=float, integers=True, kind="copy"
)

# With no rule, the graph stops here.
detach = Op("detach", lambda x: x, scalar=float, integers=True, kind="copy")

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
    kind="product",
)

div = Op(
    "div",
    np.divide,
    lambda g, out, x, y: g / y,
    lambda g, out, x, y: -g * out / y,  # -x / y², without squaring y, which could overflow
    scalar=operator.truediv,
)
