"""How many digits to show, so that a calculator confirms the arithmetic.

Four are too few where a subtraction cancels: tanh(5) is 0.9999, but 1 − tanh²(5) is not 0.0002.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...inspection.numbers import Numbers, number
from ...ops.arrays import unwrap
from ...ops.quiet import quietly
from .notation import SMALL, digits_of

MOST_EXTRA = 13  # with which a float64 is exact


@quietly
def digits_needed(compute: Callable[..., Any], operands: Sequence[Numbers]) -> int:
    """The fewest extra digits with which the operands, as shown, give nearly the same result.

    >>> digits_needed(lambda y: 1 - y * y, [0.5]), digits_needed(lambda y: 1 - y * y, [0.9999092])
    (0, 3)
    """
    if max(map(np.size, operands)) > SMALL:
        return 0
    try:
        for extra in range(MOST_EXTRA + 1):
            exact, rough = (
                unwrap(compute(*(_shown(x, digits) for x in operands)))
                for digits in (MOST_EXTRA + 1, extra)
            )
            tolerance = 2 * 10.0 ** (1 - digits_of(exact))
            if np.allclose(rough, exact, rtol=tolerance, atol=4e-16, equal_nan=True):
                return extra
    except Exception:  # a user's op may refuse numbers that it was never given
        return 0
    return 0


def _shown(x: Numbers, extra: int) -> Numbers:
    if np.asarray(x).dtype.kind != "f":
        return x
    items = [float(number(item, digits_of(x) + extra)) for item in np.ravel(x)]
    return items[0] if type(x) is float else np.reshape(items, np.shape(x))
