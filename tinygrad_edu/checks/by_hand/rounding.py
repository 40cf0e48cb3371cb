"""Whether a number that was worked out by hand agrees with another.

A computed answer must agree closely, or a slip such as 1 / (n - 1) for 1 / n would pass. An answer
with few digits was rounded, and so were the steps that led to it.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...ops.arrays import Array

DIGITS = 6  # a number with more significant digits than this was not typed


class Habit(NamedTuple):
    """How a person rounds: to so many decimal places, or significant digits, or a mixture."""

    places: float
    digits: float

    def error(self, x: Array, is_exact: ArrayLike) -> Array:
        """The most that rounding moves x, or cutting it short. An exact 0.25 needs neither."""
        places = np.fmin(self.places, self.digits - 1 - _leading(x))
        unit = 10.0**-places
        most = np.where((places >= 3) & (np.abs(x) > unit), unit, unit / 2)
        return np.where(is_exact & (decimals(x) <= np.fmax(places, 2)), 0.0, most)


def _leading(x: Array) -> Any:
    return np.floor(np.log10(np.abs(x)))


def decimals(x: Array) -> Array:
    """How many decimal places each element shows: 2 for 0.25, -1 for 30, and NaN if too many."""
    places = np.arange(DIGITS) - _leading(x)[..., None]
    whole = x[..., None] * 10.0**places
    fits = np.abs(whole - np.rint(whole)) <= 1e-13 * np.abs(whole)
    return np.where(x == 0, 0.0, np.fmin.reduce(np.where(fits, places, np.nan), axis=-1))


def is_typed(x: Array) -> bool:
    return not np.isnan(decimals(x[np.isfinite(x)])).any()


def habit_of(answers: Iterable[ArrayLike]) -> Habit:
    """The most places and digits that any of these shows. Without a sign of fewer, 4 of each."""
    x = np.concatenate([[0.0], *map(np.ravel, answers)])
    places, digits = np.nanmax(shown := decimals(x)), shown + _leading(x) + 1
    fewest = 3 if np.sum(digits == 3) >= 3 else 4  # one 0.0191 may well have had four decimals
    return Habit(places if places >= 2 else 4, np.nanmax(digits, initial=fewest))


def last_place(answer: Array, habit: Habit) -> Array:
    """The decimal place to which each element was rounded, or 0.25 was written for 0.2500."""
    places = np.where(answer == 0, habit.places, decimals(answer))
    # Two decimals or two significant digits are the least that count: 0.4 is not 0.42.
    places = np.where(np.abs(answer) * 10.0**places > 9.5, places, np.maximum(places, 2))
    return np.where((places < 0) & (np.abs(answer) < 1e4), 0, places)  # 120 is not 123


def is_close(answer: ArrayLike, true: ArrayLike) -> Any:
    """For each element, whether they differ by no more than a computer's own rounding."""
    is_single = np.float32 in (np.asarray(answer).dtype, np.asarray(true).dtype)
    answer, true = np.asarray(answer, float), np.asarray(true, float)
    largest = np.abs(true[np.isfinite(true)]).max(initial=0.0)
    relative, noise = (1e-4, 1e-5 * largest + 1e-8) if is_single else (1e-6, 1e-9 * largest + 1e-13)
    return np.isclose(answer, true, relative, noise, equal_nan=True)
