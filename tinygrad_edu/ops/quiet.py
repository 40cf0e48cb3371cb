"""Overflow and 0 / 0 give inf and NaN without a warning. `diagnose` finds their source."""

import math
from collections.abc import Callable
from contextvars import Context, copy_context
from functools import wraps
from typing import ParamSpec, TypeVar

import numpy as np

from .arrays import Wrapper

P = ParamSpec("P")
R = TypeVar("R")

# NumPy keeps its settings in a context variable, which np.errstate takes a microsecond to set.
# QUIET.copy().run(f, *arrays) is quickest, but f sees no other context variable.
QUIET = Context().run(np.errstate(all="ignore")(copy_context))
((_errors, _ignored),) = QUIET.items()


def quietly(function: Callable[P, R]) -> Callable[P, R]:
    @wraps(function)
    def without_warnings(*arguments: P.args, **options: P.kwargs) -> R:
        token = _errors.set(_ignored)
        try:
            return function(*arguments, **options)
        finally:
            _errors.reset(token)

    return without_warnings


def has_nan(x: object) -> bool:
    """Whether a number, an array, or what a wrapper holds, has a NaN in it."""
    if type(x) is float:
        return x != x
    if type(x) is np.ndarray and x.size:
        flat = x if x.ndim < 3 else x.ravel("K")
        return math.isnan(flat.item(flat.argmax()))  # argmax stops at a NaN
    if isinstance(x, Wrapper):
        return x.has_nan() if x.is_array else has_nan(x.raw)  # type: ignore[attr-defined]
    return isinstance(x, np.floating) and math.isnan(x)
