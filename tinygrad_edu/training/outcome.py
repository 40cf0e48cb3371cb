"""Whether a run that finished has learnt anything."""

import math
import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from ..engine.grad_mode import no_grad
from ..engine.tensor import Tensor
from ..ops.arrays import Array, Shape
from ..ops.quiet import quietly
from .epoch import Batches, Objective
from .history import History

_LEAST_STEPS = 20  # nothing is expected of a shorter run
_NUMBERS = 2**16  # of the sample that is looked at


class TrainingWarning(UserWarning):
    """Training ended no better than a constant guess."""


def has_exploded(losses: list[float]) -> bool:
    """Whether the loss is on its way to infinity, though it has not got there."""
    return bool(losses) and losses[-1] > min(1e6 * max(abs(losses[0]), 1), 1e50)


@no_grad()
@quietly
def warn_if_useless(objective: Objective, batches: Batches, history: History, shape: Shape) -> None:
    """`shape` is that of the model's output for one row."""
    if history.epochs * len(batches.spans) < _LEAST_STEPS:
        return
    y, guesses = batches.y[_some_rows(batches, math.prod(shape))], []
    for constant in _constants(y, shape):
        with suppress(ValueError, TypeError, IndexError):  # this loss takes no such output
            out = Tensor(np.broadcast_to(constant, (len(y), *shape)))
            share = batches.spans[0].stop / len(y) if objective.is_summed(out, y) else 1
            guesses.append(objective.loss(out, Tensor(y)).item() * share)
    guess = min(filter(math.isfinite, guesses), default=math.inf)
    if history.loss[-1] <= guess - 0.01 * abs(guess) or not np.ptp(y, axis=0).any():
        return
    model: Any = objective.model
    rows = _some_rows(batches, math.prod(batches.x.shape[1:]))
    x, y = batches.x[rows], batches.y[rows]
    if hasattr(model, "guesses") and y.size == len(y):  # the perceptron's loss says little
        commonest = np.unique(y, return_counts=True)[1].max()
        if np.count_nonzero(model.guesses(x) == y.reshape(-1)) > commonest + len(y) // 50:
            return
    warnings.warn(
        f"training ended no better than a constant guess: the loss is {history.loss[-1]:.4g}, and "
        f"a constant gets {guess:.4g}. {_cause(x, y, history.loss)}",
        TrainingWarning,
        stacklevel=5,
    )


def _some_rows(batches: Batches, width: int) -> Array:
    count = len(batches.x)
    return np.linspace(0, count - 1, min(count, _NUMBERS // max(width, 16) + 2), dtype=int)


def _constants(y: Array, shape: Shape) -> Iterator[Any]:
    """What the best constant is for the usual losses: a mean, or the logs of frequencies."""
    if y[0].size == math.prod(shape):
        mean = y.mean(axis=0).reshape(shape)
        yield from (mean, 2 * mean - 1, np.log(mean / (1 - mean)), 0.0)
    elif len(shape) == 1 and y.size == len(y):
        yield np.log((y.reshape(-1, 1) == np.arange(shape[0])).mean(axis=0) + 1e-9)


def _cause(x: Array, y: Array, losses: list[float]) -> str:
    fix = "with datasets.standardize, or let one of tg.models do it, with model.fit(x, y)"
    sizes = np.sqrt(np.square(x, dtype=float).mean(axis=0))
    if x.ndim > 1 and (sizes.max() > 30 or 0 < sizes.max() < 0.03):
        return f"The inputs are unscaled: a column's size is {sizes.max():.3g}. Scale them {fix}"
    if y.dtype.kind == "f" and (size := np.sqrt(np.square(y, dtype=float).mean())) > 10:
        return f"The targets are unscaled: their size is {size:.3g}. Scale them {fix}"
    rises = np.mean(np.diff(losses) > 0) if len(losses) > 1 else 0
    if losses[-1] > 1.1 * min(losses) and rises > 0.2:
        return "The loss rose or jumped about, so the learning rate is too high. Divide it by 10"
    if losses[-1] < 0.999 * losses[len(losses) * 3 // 4 - 1]:
        return "The loss was still falling. Train for more epochs, or raise the learning rate"
    return (
        "The loss had stopped moving: the rate may be far too low, or the model unable to fit this "
        "data. tg.watch and tg.diagnose look for the cause"
    )
