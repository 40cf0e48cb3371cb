"""Each elementwise formula, on vectors. C's exp, tanh and erfc take one number at a time, which is
ten times slower, so those three are written out."""

import math
import operator
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from .ir import Vector, type_of

_LN2_HIGH = 0.693145751953125  # it has so few digits that n times it is exact
_LN2_LOW = 1.42860682030941723212e-6


def _polynomial(x: Vector, coefficients: Sequence[float]) -> Vector:
    """Horner's scheme. The lowest power comes first."""
    total = x.beside(coefficients[-1])[1]
    for c in coefficients[-2::-1]:
        total = total.call("fmuladd", x, c)
    return total


def _split(x: Vector) -> tuple[Vector, Vector]:
    """n and eʳ - 1, where x = n ln 2 + r, and r is so small that Taylor's series is short."""
    info, whole = np.finfo(x.dtype), f"i{x.dtype.itemsize}"
    large = x.beside(1.5 * 2.0**info.nmant)[1]  # adding it rounds to a whole number
    shifted = x.call("fmuladd", 1 / math.log(2), large)
    n = shifted - large
    r = n.call("fmuladd", -_LN2_LOW, n.call("fmuladd", -_LN2_HIGH, x))
    series = [1 / math.factorial(k) for k in range(1, 8 if info.bits == 32 else 14)]
    bits = shifted.converted("bitcast", whole) - large.converted("bitcast", whole)
    return bits, r * _polynomial(r, series)


def _two_to(n: Vector, dtype: np.dtype[Any]) -> Vector:
    info = np.finfo(dtype)
    return ((n + (info.maxexp - 1)) << info.nmant).converted("bitcast", dtype)


def exp(x: Vector) -> Vector:
    info = np.finfo(x.dtype)
    # A masked score of -∞ must not go through subnormal numbers, on which processors are slow.
    vanishes = x < math.log(info.smallest_subnormal) - 1
    n, rest = _split(_at_most(vanishes.choose(x.beside(0)[1], x), math.log(info.max) + 1))
    half = n >> 1  # 2ⁿ alone might overflow
    power = (rest + 1) * _two_to(half, x.dtype) * _two_to(n - half, x.dtype)
    return vanishes.choose(x.beside(0)[1], power)


def tanh(x: Vector) -> Vector:
    n, rest = _split(_at_most(x.call("fabs"), 20) * 2)
    scale = _two_to(n, x.dtype)
    grown = scale.call("fmuladd", rest, scale - 1)  # e²ˣ - 1, with all its digits even near 0
    return (grown / (grown + 2)).call("copysign", x)


@cache
def _tail_coefficients(degree: int) -> list[float]:
    """Φ(-z) e^(z²/2) is smooth in u = (13 / (z + 4) - 2.125) / 1.125, which is ±1 at z = 0, 9."""

    def smooth(u: float) -> float:
        z = 13 / (u * 1.125 + 2.125) - 4
        return math.erfc(z / math.sqrt(2)) / 2 * math.exp(z * z / 2)

    series = np.polynomial.chebyshev.chebinterpolate(np.vectorize(smooth), degree)
    return list(np.polynomial.chebyshev.cheb2poly(series))


def normal_cdf(x: Vector) -> Vector:
    z, one = x.call("fabs").beside(1)
    u = (one / (_at_most(z, 9) + 4)).call("fmuladd", 13 / 1.125, -2.125 / 1.125)
    tail = exp(x * x * -0.5) * _polynomial(
        u, _tail_coefficients(8 if x.dtype == np.float32 else 19)
    )
    return (x < 0).choose(tail, one - tail)


def _at_most(x: Vector, limit: float) -> Vector:
    return (x > limit).choose(x.beside(limit)[1], x)


def _dividing(divide: Callable[[Vector, Vector], Vector]) -> Callable[[Vector, Vector], Vector]:
    """A processor stops at a whole number divided by 0, where NumPy gives 0."""

    def safely(x: Vector, y: Vector) -> Vector:
        if x.dtype.kind == "f":
            return divide(x, y)
        is_safe = y.differs(0) & y.differs(-(y.dtype.kind == "i"))  # so does the lowest over -1
        found = divide(x, is_safe.choose(y, 1))
        return is_safe.choose(found, found * y)

    return safely


def in_c(name: str, *operands: Vector) -> Vector:
    """Call C's function on each lane."""
    out, *_ = vectors = operands[0].beside(*operands[1:])
    code, kind = out.code, type_of(out.dtype)
    function = f"{kind} @{name.replace('arc', 'a')}{'f' * (kind == 'float')}"
    code.declarations.add(f"declare {function}({', '.join([kind] * len(vectors))}) readnone")
    for i in range(out.width):
        lanes = [f"{kind} " + code.let(f"extractelement {x}, i32 {i}") for x in vectors]
        found = code.let(f"call {function}({', '.join(lanes)})")
        out = out.then(f"insertelement {out}, {kind} {found}, i32 {i}")
    return out


# fmt: off
IN_C = {
    "log", "log2", "log10", "log1p", "expm1", "exp2", "pow", "cbrt", "hypot", "sin", "cos", "tan",
    "sinh", "cosh", "arcsin", "arccos", "arctan", "arctan2", "arcsinh", "arccosh", "arctanh",
    "fmax", "fmin", "nextafter",
}
FORMULAS: dict[str, Callable[..., Vector]] = {
    "add": operator.add, "sub": operator.sub, "mul": operator.mul, "and": operator.and_,
    "or": operator.or_, "xor": operator.xor, "<": operator.lt, "<=": operator.le, ">": operator.gt,
    ">=": operator.ge, "==": Vector.equals, "!=": Vector.differs, "where": Vector.choose,
    "exp": exp, "tanh": tanh, "normal_cdf": normal_cdf,
    "div": _dividing(operator.truediv), "fmod": _dividing(operator.mod),
    "copy": lambda x: x,
    "neg": lambda x: x * -1,
    "not": lambda x: x ^ -1,
    "abs": lambda x: x.call("fabs") if x.dtype.kind == "f" else (x < 0).choose(x * -1, x),
    "maximum": lambda x, y: ((x > y) | x.differs(x)).choose(x, y),  # NaN wins, as in NumPy
    "minimum": lambda x, y: ((x < y) | x.differs(x)).choose(x, y),
    **{
        name: lambda x, *others, name=name: x.call(name, *others) if x.dtype.kind == "f" else x
        for name in ("sqrt", "floor", "ceil", "trunc", "rint", "copysign")
    },
}
# fmt: on
