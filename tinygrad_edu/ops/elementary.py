"""The smooth functions of one variable."""

import math

import numpy as np

from .op import Op
from .quiet import quietly

exp = Op("exp", np.exp, lambda g, out, x: g * out, scalar=math.exp)
log = Op("log", np.log, lambda g, out, x: g / x, scalar=math.log)
sqrt = Op("sqrt", np.sqrt, lambda g, out, x: g / (2 * out), scalar=math.sqrt)

# eˣ - 1 and ln(1 + x), exact for tiny x, which adding 1 would round away.
expm1 = Op("expm1", np.expm1, lambda g, out, x: g * exp(x), scalar=math.expm1)
log1p = Op("log1p", np.log1p, lambda g, out, x: g / (1 + x), scalar=math.log1p)

sin: Op = Op("sin", np.sin, lambda g, out, x: g * cos(x), scalar=math.sin)
cos: Op = Op("cos", np.cos, lambda g, out, x: -g * sin(x), scalar=math.cos)
tanh = Op("tanh", np.tanh, lambda g, out, x: g * (1 - out * out), scalar=math.tanh)

sigmoid = Op(
    "sigmoid",
    quietly(lambda x: 1 / (1 + np.exp(-x))),  # if e⁻ˣ overflows, 1 / ∞ is the right answer
    lambda g, out, x: g * out * (1 - out),
    scalar=lambda x: 1 / (1 + math.exp(-x)),
)
