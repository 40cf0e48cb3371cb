"""exp and tanh for compiled loops. The C library's take one number at a time; these are plain
arithmetic, so a loop can work on eight at once. They are right to within a few units in the last
place.

Write x = k ln 2 + r, with k whole and |r| ≤ (ln 2) / 2. Then eˣ = 2ᵏ eʳ, where 2ᵏ is made by
writing k into a float's exponent, and eʳ - 1 by a short Taylor series.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numba import njit, types
from numba.extending import intrinsic

jit = njit(
    error_model="numpy",
    fastmath={"contract"},
    no_cfunc_wrapper=True,
    no_cpython_wrapper=True,
    forceinline=True,
)


@intrinsic  # type: ignore[untyped-decorator]
def select(context: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """`if_true if condition else if_false`, as one instruction."""
    kind = context.unify_pairs(types.unliteral(if_true), types.unliteral(if_false))
    return kind(types.boolean, kind, kind), lambda _, builder, __, values: builder.select(*values)


@intrinsic  # type: ignore[untyped-decorator]
def power_of_two(context: Any, k: Any) -> Any:
    """2ᵏ, for a float k that is whole and within the range of the exponent."""
    info = np.finfo(k.name)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        # Adding 2^(mantissa bits) leaves the biased k in the lowest bits, ready to be shifted up.
        integer = context.get_value_type(types.Integer(f"int{k.bitwidth}"))
        biased = builder.fadd(values[0], values[0].type(2.0**info.nmant + info.maxexp - 1))
        return builder.bitcast(
            builder.shl(builder.bitcast(biased, integer), integer(info.nmant)), values[0].type
        )

    return k(k), generate


@cache
def for_dtype(real: Any) -> dict[str, Callable[..., Any]]:
    """The two functions, for np.float32 or np.float64."""
    info = np.finfo(real)
    half, one, two, log2_e = real(0.5), real(1), real(2), real(1 / math.log(2))
    ln2_high, ln2_low = real(355 / 512), real(-2.1219444005469057e-4)  # k · ln2_high is exact
    lowest, highest = (
        real((info.minexp - info.nmant - 2) * math.log(2)),
        real(info.maxexp * math.log(2) + 1),
    )
    series = tuple(
        real(1 / math.factorial(n)) for n in range(7 if real is np.float32 else 13, 0, -1)
    )

    @jit  # type: ignore[untyped-decorator]
    def split(x: Any) -> Any:
        k = np.rint(x * log2_e)
        r = x - k * ln2_high - k * ln2_low
        total = real(0)
        for i in range(len(series)):
            total = (total + series[i]) * r
        return k, total

    @jit  # type: ignore[untyped-decorator]
    def exp(x: Any) -> Any:
        k, excess = split(select(x < lowest, lowest, select(x > highest, highest, x)))
        first = np.rint(k * half)  # in two factors, so that the result can overflow or underflow
        return (one + excess) * power_of_two(first) * power_of_two(k - first)

    @jit  # type: ignore[untyped-decorator]
    def tanh(x: Any) -> Any:
        k, excess = split(two * select(abs(x) > 20, real(20), abs(x)))
        grown = power_of_two(k) * excess + (power_of_two(k) - one)  # exp(2 |x|) - 1
        return math.copysign(grown / (grown + two), x)

    return {"exp": exp, "tanh": tanh}
