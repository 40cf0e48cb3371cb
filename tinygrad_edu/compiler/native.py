"""From Python to machine code."""

import math
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import numpy as np

from ..errors import CompileError, MissingExtra
from .builder import type_name

try:
    import numba
    import scipy  # noqa: F401  (Numba's np.dot calls SciPy's BLAS)
    from numba import types
    from numba.np import ufunc_db

    from . import elementary, small_products
except ImportError as error:
    raise MissingExtra.of("tg.compile", "fast") from error


NAMES = {"np": np, "math": math, "select": elementary.select}
for real in (np.float32, np.float64):
    NAMES |= {f"{name}_{type_name(real)}": f for name, f in elementary.for_dtype(real).items()}
NAMES |= {type_name(code): np.dtype(code).type for code in "fdbhiqBHIQ"}
# a_b(a, b, out, bias) is a @ b + bias; aT_b is a.T @ b + bias; and so on.
PRODUCTS = {f"a{'T' * a}_b{'T' * b}": (a, b) for a in (False, True) for b in (False, True)}
NAMES |= {name: small_products.product(*flips) for name, flips in PRODUCTS.items()}


def has_loop_for(ufunc: Any) -> bool:
    """Whether Numba can compile one of NumPy's elementwise functions."""
    return ufunc in ufunc_db.get_ufuncs()


@lru_cache(maxsize=64)
def to_machine_code(source: str, weights: Any, scratch: Any, x: Any, y: Any) -> Callable[..., int]:
    """Compile the generated `train` for these four dtypes. It does not check its arguments."""
    names = dict(NAMES)
    exec(source, names)
    arrays = [
        types.Array(numba.from_dtype(np.dtype(kind)), 1, "C")
        for kind in (weights, scratch, x, y, float)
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
    call: Any = partial(entry)
    call.owner = dispatcher  # the machine code lives as long as this does
    return call  # type: ignore[no-any-return]
