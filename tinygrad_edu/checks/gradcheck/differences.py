"""Measuring a slope from a function's values alone, with an error bar.

No one step size suits every function: a long step sees curvature and kinks, and a short one sees
rounding. So a cubic is fitted through seven points, and how badly it fits says how far its slope
can be trusted. If that is not far enough, the next step size is tried.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ...ops.arrays import Array

EPSILON = float(np.finfo(np.float64).eps)

# In units of the step. They are uneven, so that no wave or staircase can pass for a straight line.
_OFFSETS = np.array([0.0, -1.0, -0.6823, -0.2929, 0.3679, 0.7321, 0.9566])
_SAFETY = 30  # enough for the error bar at a kink to cover the slopes on both sides


class Slopes(NamedTuple):
    """The slope of each of several functions, in one direction, measured with one step size."""

    step: Array  # how far each of the moved elements went
    slope: Array
    error: Array  # NaN if the function is not finite all along the step
    flat: Array  # whether it did not change at all
    smooth: Array  # whether the cubic fits, as it does not at a kink or a jump

    @property
    def length(self) -> float:
        return float(np.abs(self.step).max())


def step_sizes(x: Array) -> Iterator[Array]:
    """Steps for the elements x, the likeliest first.

    Some are in proportion to x and some are not: ln x at 1e-9 needs the first kind, and eˣ at 1e-9
    the second; x³ at 1e9 needs the first, and sin x at 1e9 the second.
    """
    size = np.where(x == 0, 1.0, np.abs(x))
    long, short = np.maximum(size, 1.0), np.minimum(size, 1.0)
    steps = [long * fraction for fraction in (1e-4, 1e-6, 3e-3, 1e-8, 1e-1, 1e-10, 1e-13)]
    if np.any(long > 100 * short):
        steps.insert(1, short * 1e-4)
        steps += [short * 3e-2, short * 1e-7]
    return (step for step in steps if np.all(step >= 64 * np.spacing(np.abs(x))))


class Gauge:
    """Measures the slopes, at `point`, of the weighted sums `weights @ f(point)`."""

    def __init__(
        self, f: Callable[[Array], Array], point: Array, weights: Array, dtype: DTypeLike
    ) -> None:
        self._coarseness = 2.0**29 if dtype == np.float32 else 1.0  # it has 29 bits fewer
        self.f, self.point, self.weights = f, point, weights
        self.centre = f(point)
        self.defined = np.isfinite(self.centre)
        self._used = weights != 0
        # Rounding errors add up like a random walk.
        largest = np.abs(weights * np.where(self.defined, self.centre, 0)).max(axis=1, initial=0)
        self._size = largest * np.sqrt(self._used.sum(axis=1))

    def moved(self, elements: Array, step: Array) -> Array:
        point = self.point.copy()
        point[elements] += step
        return point

    def changes(self, elements: Array, step: Array) -> Array:
        """How much each output changes; NaN if f refuses the new point, as a loss does a label."""
        try:
            values = self.f(self.moved(elements, step))
        except (ValueError, ArithmeticError):
            return self.centre * np.nan
        if values.shape != self.centre.shape:
            return self.centre * np.nan
        return np.where(self.defined, values - self.centre, 0)

    def measure(self, elements: Array, step: Array) -> Slopes:
        """Move the given elements together, by fractions of `step`, and fit the cubic."""
        x, length = self.point[elements], np.abs(step).max()
        rises = np.zeros((len(_OFFSETS), len(self.weights)))
        for rise, offset in zip(rises[1:], _OFFSETS[1:], strict=True):
            changes = self.changes(elements, offset * step)
            lost = ~np.isfinite(changes)
            rise[:] = self.weights @ np.where(lost, 0, changes)
            if lost.any():
                rise[self._used @ lost] = np.nan

        # x + step is rounded, so fit against the distances that were really gone.
        gone = ((x + _OFFSETS[:, None] * step - x) / step).mean(axis=1)
        powers = np.vander(gone if np.isfinite(gone).all() else _OFFSETS, 4, increasing=True)
        cubic = np.linalg.solve(powers.T @ powers, powers.T) @ rises
        misfit = np.abs(rises - powers @ cubic).max(axis=0)
        flat, rounding = self._rounding(reach := np.abs(rises).max(axis=0), np.abs(x).max())
        smooth = misfit <= 1e-3 * reach + 16 * rounding
        error = _SAFETY * (misfit + rounding / 2) / length
        return Slopes(step, cubic[1] / length, error, flat, smooth)

    def survey(self, elements: Array) -> Slopes:
        """A first look, from one step to each side. Each field has a row for each element."""
        x = self.point[elements, None]
        steps = (x + 1e-5 * np.maximum(np.abs(x), 1)) - x
        below, above = (
            np.array(
                [
                    self.weights @ self.changes(*move)
                    for move in zip(elements[:, None], side * steps, strict=True)
                ]
            )
            for side in (-1, 1)
        )
        flat, rounding = self._rounding(
            reach := np.maximum(np.abs(below), np.abs(above)), np.abs(x)
        )
        smooth = np.abs(above + below) <= 1e-3 * reach  # the two sides have the same slope
        return Slopes(
            steps, (above - below) / (2 * steps), _SAFETY * rounding / 2 / steps, flat, smooth
        )

    def _rounding(self, reach: Array, x: Array) -> tuple[Array, Array]:
        """Where nothing changed; and how much rounding there may be in a change of that size."""
        flat = reach == 0
        # ln(1 + eˣ) is exactly 0 at -40: a flat result may have been rounded among larger numbers.
        size = np.where(flat, np.maximum(self._size, np.maximum(x, 1)), self._size + reach)
        return flat, np.spacing(size) * self._coarseness
