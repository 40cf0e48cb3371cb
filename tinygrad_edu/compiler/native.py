"""From Python to machine code. This is the only file that knows about Numba."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from ..errors import CompileError, MissingExtra
from .builder import type_name

try:
    import numba
    import scipy  # noqa: F401  (Numba's np.dot calls SciPy's BLAS)
    from numba import types
    from numba.extending import intrinsic
except ImportError as error:
    raise MissingExtra.of("tg.compile", "fast") from error


@intrinsic  # type: ignore[untyped-decorator]
def select(context: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """`if_true if condition else if_false`, as one instruction."""
    kind = context.unify_pairs(types.unliteral(if_true), types.unliteral(if_false))
    return kind(types.boolean, kind, kind), lambda _, builder, __, values: builder.select(*values)


NAMES = {"np": np, "math": math, "select": select, "exp": math.exp, "tanh": math.tanh}
NAMES |= {type_name(code): np.dtype(code).type for code in "fdbhiqBHIQ"}


@lru_cache(maxsize=64)
def to_machine_code(source: str, weights: Any, scratch: Any, x: Any, y: Any) -> Callable[..., int]:
    """Compile the generated `train` for these four dtypes. It does not check its arguments."""
    names = dict(NAMES)
    exec(source, names)
    arrays = [
        types.Array(numba.from_dtype(np.dtype(kind)), 1, "C")
        for kind in (weights, scratch, x, y, np.int64, float)
    ]
    jit = numba.njit(error_model="numpy", fastmath={"contract"}, no_cfunc_wrapper=True)
    dispatcher = jit(names["train"])
    try:
        entry = dispatcher.compile((*arrays, types.float64))
    except numba.core.errors.TypingError as error:
        reason = next(
            (
                line.strip()
                for line in str(error).splitlines()
                if "ufunc" in line or "function" in line
            ),
            error,
        )
        raise CompileError(f"Numba cannot compile this step: {reason}") from error
    return lambda *arguments, keep_alive=dispatcher: entry(*arguments)
