"""How `model.fit` trains: `tg.fit`, on standardised numbers, with settings chosen from the data."""

import math
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

from ..engine.random import source
from ..functions.dimensions import check_count
from ..ops.arrays import Array
from ..optim import Adam, CosineAnnealingLR, Optimizer
from ..training.fit import fit
from ..training.history import History

_LEAST_EPOCHS, _LEAST_STEPS = 30, 500  # thirty passes over a small table are too few steps
_SMALL_TABLE = range(40, 5000)  # with fewer rows none can be spared; with more, noise averages out


@dataclass
class Recipe:
    """The options of `model.fit`."""

    optimizer: Callable[..., Optimizer] | None = None  # by default Adam, with `weight_decay`
    lr: float | None = None  # by default, the model's `rate`
    weight_decay: float | None = None  # by default, more for a smaller and noisier table
    epochs: int | None = None
    batch_size: int | None = 32
    anneal: bool = True  # lower the rate to zero, along a cosine
    compile: bool = False
    progress: bool | None = None

    def __post_init__(self) -> None:
        if not (self.optimizer is None or callable(self.optimizer)):
            raise TypeError(f"optimizer must be a class such as optim.Adam, not {self.optimizer!r}")
        for name in ("epochs", "batch_size"):
            if getattr(self, name) is not None:
                check_count("fit", name, getattr(self, name))

    def train(self, model: Any, x: Array, y: Array, **more: Any) -> History:
        decay = self.weight_decay
        if decay is None and self.optimizer is None:
            decay = self._decay(model, x, y) if model.prior and len(x) in _SMALL_TABLE else 0.0
        options: Any = {} if decay is None else {"weight_decay": decay}
        rate = model.rate if self.lr is None else self.lr
        optimizer = (self.optimizer or Adam)(model.parameters(), lr=rate, **options)
        batches = math.ceil(len(x) / (self.batch_size or len(x)))
        epochs = self.epochs or max(_LEAST_EPOCHS, math.ceil(_LEAST_STEPS / batches))
        schedule = CosineAnnealingLR(optimizer, epochs) if self.anneal else None
        return fit(
            model, optimizer, x, y, model.loss, epochs, self.batch_size, progress=self.progress,
            compile=self.compile, scheduler=schedule, **more,
        )  # fmt: skip

    def _decay(self, model: Any, x: Array, y: Array) -> float:
        """A normal prior on the weights gives a decay of (the noise) / (the number of rows).

        The noise is taken to be the lowest loss that a trial run gets on unseen rows. That may be
        a curve that is not yet learnt, so the decay must cure overfitting in a second trial."""
        order = source().permutation(len(x))
        unseen, seen = order[: len(x) // 4], order[len(x) // 4 :]

        def losses(decay: float) -> list[float]:
            history = replace(self, weight_decay=decay, progress=False).train(
                deepcopy(model), x[seen], y[seen], validation=(x[unseen], y[unseen]), warn=False
            )
            if history.interrupted:
                raise KeyboardInterrupt
            return history.validation_loss

        free = losses(0.0)
        decay: float = model.prior * min(free) / len(x)
        is_overfitted = free[-1] > 1.05 * min(free)
        return decay if is_overfitted and losses(decay)[-1] < free[-1] else 0.0
