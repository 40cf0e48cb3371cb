"""Epochs for a compiled step, which is so quick that coming back to Python would be the cost.

The batches, and the random draws, are exactly those that `run_epoch` would make.
"""

import math
from typing import TYPE_CHECKING

import numpy as np

from .epoch import Batches

if TYPE_CHECKING:
    from ..compiler.step import CompiledStep

_NUMBERS_AT_ONCE = 2**18  # how much of a table is gathered for one call


def run_compiled_epochs(step: "CompiledStep", batches: Batches, count: int) -> list[float]:
    """The mean loss of each of `count` epochs. The list ends early at one that is not finite."""
    means: list[float] = []
    while len(means) < count and (not means or math.isfinite(means[-1])):
        means += _several_epochs(step, batches, count - len(means)) or [_one_epoch(step, batches)]
    return means


def _rows_at_once(batches: Batches) -> int:
    return _NUMBERS_AT_ONCE // math.prod(batches.x.shape[1:])


def _several_epochs(step: "CompiledStep", batches: Batches, count: int) -> list[float]:
    """Whole epochs in one call, if all the batches are alike and there is room."""
    x, y, size, each = batches.x, batches.y, batches.spans[0].stop, len(batches.spans)
    room = _rows_at_once(batches) // len(x)
    if batches.whole is not None:
        data = batches.whole
    elif size * each != len(x) or not room or (batches.shuffle and step.may_draw):
        return []
    elif batches.shuffle:
        count = min(count, room)
        rows = np.concatenate([batches.order() for _ in range(count)])
        data = x[rows], y[rows]
    else:
        data = x[:], y[:]
    losses = step.many(*data, size, count * each)
    if not math.isfinite(losses[-1]):
        return [float(losses[-1])]
    return (losses.reshape(count, each) / each).sum(axis=1).tolist()  # type: ignore[no-any-return]


def _one_epoch(step: "CompiledStep", batches: Batches) -> float:
    order, size, last = batches.order(), batches.spans[0].stop, batches.spans[-1]
    stride = max(_rows_at_once(batches) // size, 1) * size
    runs = [
        (slice(start, min(start + stride, last.start)), size)
        for start in range(0, last.start, stride)
    ]
    mean = 0.0
    for span, rows in [*runs, (last, last.stop - last.start)]:
        x, y = batches.x[order[span]], batches.y[order[span]]
        losses = step.many(x, y, rows, len(x) // rows)
        mean += float((losses * (rows / len(order))).sum())
        if not math.isfinite(mean):
            break
    return mean
