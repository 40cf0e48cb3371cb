"""Taking elementwise ops apart, into the formulas that native/elementary.py knows."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ...errors import CompileError
from ...ops import Op, gaussian, piecewise, powers
from ...ops.piecewise import absolute, maximum, where
from ..native.elementary import FORMULAS, IN_C
from ..tracing.forms import Form, tiny
from .graph import View

if TYPE_CHECKING:
    from .lowering import Lowering

# fmt: off
_NAMES = {
    "negative": "neg", "subtract": "sub", "multiply": "mul", "divide": "div", "absolute": "abs",
    "less": "<", "less_equal": "<=", "greater": ">", "greater_equal": ">=", "equal": "==",
    "not_equal": "!=", "bitwise_and": "and", "bitwise_or": "or", "bitwise_xor": "xor",
    "float_power": "pow", "fabs": "abs", "invert": "not",
}
# fmt: on


def _formula(name: str, low: "Lowering", out: Form, *operands: Any) -> View:
    common = out.dtype if out.dtype.kind == "f" else np.result_type(*map(tiny, operands))
    is_comparison = not name.isidentifier()
    if common.kind in "iu" and is_comparison and any(type(tiny(x)) is int for x in operands):
        common = np.dtype(np.int64)  # NumPy compares a byte with 256 or -1 without wrapping
    elif common.kind == "b":
        name = {"add": "or", "mul": "and"}.get(name, name)
    views = [low.view(x, common) for x in operands]
    return low.graph.formula(name, bool if is_comparison else common, *views)


def _select(low: "Lowering", out: Form, condition: Any, x: Any, y: Any) -> View:
    views = low.view(condition, bool), low.view(x, out.dtype), low.view(y, out.dtype)
    return low.graph.formula("where", out.dtype, *views)


def _power(low: "Lowering", out: Form, x: Any, y: Any) -> Any:
    if type(y) not in (int, float) or abs(y) not in (0.5, 1, 2, 3):
        return _formula("pow", low, out, x, y)
    if y < 0:
        return 1 / x**-y
    if y == 0.5:
        return where(x == -np.inf, -x, np.sqrt(x))
    return x if y == 1 else x * x if y == 2 else x * x * x


def _remainder(x: Any, y: Any) -> Any:
    rest = np.fmod(x, y)  # which has x's sign, and not y's
    return where((rest != 0) & ((rest < 0) != (y < 0)), rest + y, rest)


def _floor_divide(low: "Lowering", out: Form, x: Any, y: Any) -> Any:
    if out.dtype.kind != "f":
        return _formula("div", low, out, x - x % y, y)
    return where(y == 0, x / y, np.rint((x - x % y) / y))  # 1 // 0.1 is 9, though 1 / 0.1 is 10


def _logaddexp(x: Any, y: Any) -> Any:
    return maximum(x, y) + np.log1p(np.exp(-absolute(where(x == y, 0.0, x - y))))


_MADE_OF_OTHERS: dict[str, Callable[..., Any]] = {
    "sign": lambda x: where(x > 0, 1, where(x < 0, -1, x)),
    "remainder": _remainder,
    "reciprocal": lambda x: 1 / x,
    "isnan": lambda x: x != x,
    "isinf": lambda x: absolute(x) == np.inf,
    "isfinite": lambda x: absolute(x) < np.inf,
    "logical_not": lambda x: np.invert(x) if x.dtype.kind == "b" else x == 0,
    "logical_and": lambda x, y: (x != 0) & (y != 0),
    "logical_or": lambda x, y: (x != 0) | (y != 0),
    "logical_xor": lambda x, y: (x != 0) != (y != 0),
    "logaddexp": _logaddexp,
    "heaviside": lambda x, y: where(x == 0, y, where(x > 0, 1, where(x < 0, 0, x))),
    **dict.fromkeys(["deg2rad", "radians"], lambda x: x * (np.pi / 180)),
    **dict.fromkeys(["rad2deg", "degrees"], lambda x: x * (180 / np.pi)),
}

_OWN: dict[Op, Callable[..., Any]] = {
    piecewise.where: _select,
    piecewise.gate: lambda low, out, x, is_open: _select(low, out, is_open, x, 0),
    piecewise.relu: lambda low, out, x: _formula("maximum", low, out, x, 0),
    powers.power: _power,
    powers.floor_divide: _floor_divide,
    gaussian.normal_cdf: partial(_formula, "normal_cdf"),
}


def lowering_of(op: Op) -> Callable[..., Any] | None:
    """How to take an op apart, unless running its `forward` will do."""
    if op in _OWN or not isinstance(op.forward, np.ufunc):
        return _OWN.get(op)
    name = _NAMES.get(op.forward.__name__, op.forward.__name__)
    if name in _MADE_OF_OTHERS:
        return lambda low, out, *operands: _MADE_OF_OTHERS[name](*operands)
    if name not in FORMULAS and name not in IN_C:
        raise CompileError(f"NumPy's {name} has no compiled form")
    return partial(_formula, name)
