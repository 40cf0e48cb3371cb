"""Whether a number that was worked out by hand agrees with the engine's.

A computed answer must agree closely, or a slip such as 1 / (n - 1) for 1 / n would pass. An answer
with few digits was rounded, and is held only to the digits that it shows.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...ops.arrays import Array
from ...ops.quiet import quietly

_DIGITS = 6  # a number with more significant digits than this was not typed


def _decimals(x: Array) -> Array:
    """How many decimal places each element shows: 2 for 0.25, -1 for 30, and NaN if too many."""
    leading = np.floor(np.log10(np.abs(x)))
    found = np.where(x == 0, 0.0, np.nan)
    for digits in range(_DIGITS, 0, -1):
        places = digits - 1 - leading
        whole = x * 10.0**places
        found = np.where(np.abs(whole - np.rint(whole)) <= 1e-13 * np.abs(whole), places, found)
    return found


@quietly
def agrees(
    answer: ArrayLike, true: ArrayLike, rtol: float | None = None, atol: float | None = None
) -> Any:
    """For each element, whether the answer is right. A tolerance replaces the rules below."""
    is_single = np.float32 in (np.asarray(answer).dtype, np.asarray(true).dtype)
    answer, true = np.asarray(answer, float), np.asarray(true, float)
    if rtol is not None or atol is not None:
        return np.isclose(answer, true, rtol or 0.0, atol or 0.0, equal_nan=True)

    largest = np.abs(true[np.isfinite(true)]).max(initial=0.0)
    relative, noise = (1e-4, 1e-5 * largest + 1e-8) if is_single else (1e-6, 1e-9 * largest + 1e-13)
    close = np.isclose(answer, true, relative, noise, equal_nan=True)
    if close.all() or not np.any(answer):
        return close
    places = _decimals(answer)
    if np.isnan(places[np.isfinite(answer)]).any():
        return close

    # A 0 in an array was rounded as its neighbours were. Two decimals or two significant digits
    # are the least that count: 0.4 is not 0.42.
    places = np.where(answer == 0, np.nanmax(places, initial=0), places)
    has_two_digits = np.abs(answer) * 10.0**places > 9.5
    places = np.where(has_two_digits, places, np.maximum(places, 2))
    places = np.where((places < 0) & (np.abs(true) < 1e4), 0, places)  # 120 is not 123
    error = np.abs(answer - true)
    rounded = error <= 0.500001 * 10.0**-places
    # Rounding the earlier steps moves the last digits, unless there was nothing to round.
    carried = (_decimals(answer) >= 2) & (error <= 0.01 * np.abs(true)) & np.isfinite(true)
    carried &= ~(_decimals(true) <= places)
    return close | rounded | carried
