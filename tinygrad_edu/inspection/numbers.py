"""How large an array is, and how a number is written, in every picture and message alike."""

import numpy as np

from ..ops.arrays import Array
from ..ops.quiet import quietly
from ..ops.reductions import norm

Numbers = float | Array  # what a Value holds, or a Tensor


def number(x: Numbers, digits: int = 4) -> str:
    """x to that many significant digits.

    >>> number(-0.0), number(2 / 3), number(1.5e-7), number(12345.6), number(float("nan"))
    ('0', '0.6667', '1.5e-7', '12346', 'NaN')
    """
    x = float(x) + 0.0  # which turns -0.0 into 0.0
    if 10**digits - 1 <= abs(x) < 1e6:
        return f"{x:.0f}"
    mantissa, _, exponent = f"{x:.{digits}g}".replace("nan", "NaN").partition("e")
    return f"{mantissa}e{int(exponent)}" if exponent else mantissa


@quietly
def size_of(x: Numbers) -> float:
    """The Euclidean norm of all the elements. No square overflows or underflows."""
    if np.ndim(x) == 0:
        return abs(float(x))
    return float(norm(np.ravel(x).astype(float), p=2, dims=(0,), keepdim=False))


def feature_name(i: int) -> str:
    """What an unnamed input is called.

    >>> feature_name(0), feature_name(11)
    ('x₁', 'x₁₂')
    """
    return subscripted("x", i + 1)


def subscripted(name: str, i: int) -> str:
    """
    >>> subscripted("out", 0), subscripted("h₁", 0)
    ('out₀', 'h₁,₀')
    """
    return f"{name},{lowered(i)}" if name[-1:].isdigit() else name + lowered(i)


def lowered(digits: int | str) -> str:
    return str(digits).translate(str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉"))


def raised(text: str) -> str:
    return text.translate(str.maketrans("-0123456789T()", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹ᵀ⁽⁾"))
