"""The loop over epochs. Each epoch counts whole or not at all, however it ends."""

import math
from collections.abc import Callable
from contextvars import copy_context
from dataclasses import dataclass
from time import perf_counter
from typing import Any, NoReturn

import numpy as np

from ..engine.grad_mode import enable_grad, no_grad
from ..nn.data import in_mode
from ..optim import Optimizer, ReduceLROnPlateau, Scheduler
from .compiled_epochs import run_compiled_epochs
from .divergence import error_for, explosion, replay
from .epoch import Batches, Objective, Step, run_epoch
from .history import History
from .outcome import has_exploded
from .restore_point import RestorePoint


@dataclass
class Run:
    """One call of `fit`."""

    objective: Objective
    optimizer: Optimizer
    step: Step
    batches: Batches
    validation: Batches | None
    patience: int | None
    scheduler: Scheduler | None
    callback: Callable[[History], Any] | None
    snapshot_every: int  # 0 for never

    def __post_init__(self) -> None:
        self.history = History()
        self.is_compiled = hasattr(self.step, "many")
        # Walking the module tree takes as long as a small step, so it is done only here.
        self.modules = self.objective.model.modules()
        model = self.objective.model
        self.state = (
            None if model.has_buffers() else model.state_nodes()
        )  # forward may assign those
        self.first = self.latest = self.now()  # an epoch that fails goes back to the latest
        self.previous: RestorePoint | None = None  # the start of the epoch before
        self.best: RestorePoint | None = None
        self.snapshot()

    def now(self, epoch: int = 0) -> RestorePoint:
        return RestorePoint(self.objective.model, self.optimizer, self.scheduler, epoch, self.state)

    @enable_grad()
    def train(self, epochs: int, report: Callable[[History], None]) -> None:
        """Run epochs until there have been enough, or there is a reason to stop."""
        if self.is_compiled and not self.has_work_between_epochs():
            self.train_in_bursts(epochs, report)
        for epoch in range(self.history.epochs + 1, epochs + 1):
            try:
                finished = self.one_epoch(epoch)
            except Exception:
                self.roll_back()  # so a bad label in the last batch has changed nothing
                raise
            if not finished:
                self.diverge()
            report(self.history)
            if self.callback_says_stop() or self.is_out_of_patience():
                self.history.stopped_early = epoch < epochs
                return

    def has_work_between_epochs(self) -> bool:
        hooks = (self.validation, self.scheduler, self.callback)
        return self.snapshot_every > 0 or any(hook is not None for hook in hooks)

    def train_in_bursts(self, epochs: int, report: Callable[[History], None]) -> None:
        """Run as many epochs at a time as fit in a blink. If anything goes wrong, step back, and
        leave it to be found again one epoch at a time."""
        history, count = self.history, 1
        while history.epochs < epochs:
            started = perf_counter()
            try:
                losses = self.epoch_losses(min(count, epochs - history.epochs))
            except Exception:
                self.roll_back()
                raise
            end = self.now(history.epochs + len(losses))
            if not (math.isfinite(losses[-1]) and end.is_finite()):
                self.previous, self.latest = None, self.previous or self.latest
                return self.roll_back()
            history.loss += losses
            history.lr += [self.optimizer.lr] * len(losses)
            self.previous, self.latest = self.latest, end
            report(history)
            count *= 2 if perf_counter() - started < 0.05 else 1

    def epoch_losses(self, count: int) -> list[float]:
        if self.is_compiled:
            return run_compiled_epochs(self.step, self.batches, count)  # type: ignore[arg-type]
        return [run_epoch(self.step, self.batches) for _ in range(count)]

    def one_epoch(self, epoch: int) -> bool:
        """Train, validate and record. False if the loss or a weight stopped being finite."""
        history, lr = self.history, self.optimizer.lr
        (loss,) = self.epoch_losses(1)
        if not math.isfinite(loss):
            return False
        if self.validation is not None:
            with in_mode(self.modules, training=False), no_grad():
                history.validation_loss.append(self.objective.measure(self.validation))
        if isinstance(self.scheduler, ReduceLROnPlateau):
            self.scheduler.step(history.validation_loss[-1] if self.validation else loss)
        elif self.scheduler is not None:
            self.scheduler.step()
        end = self.now(epoch)
        if not end.is_finite():
            return False
        history.loss.append(loss)
        history.lr.append(lr)
        self.previous, self.latest = self.latest, end
        self.note_if_best()
        if self.snapshot_every and epoch % self.snapshot_every == 0:
            self.snapshot()
        return True

    def note_if_best(self) -> None:
        losses = self.history.validation_loss
        lowest = math.inf if self.best is None else losses[self.best.epoch - 1]
        if losses and losses[-1] < lowest:
            self.best = self.latest
        self.history.best_epoch = None if self.best is None else self.best.epoch

    def snapshot(self) -> None:
        """Keep the latest weights, if snapshots are wanted and the last one is older."""
        history, point = self.history, self.latest
        if self.snapshot_every and point.epoch not in history.snapshot_epochs[-1:]:
            history.snapshots.append(point.state_dict())
            history.snapshot_epochs.append(point.epoch)

    def is_out_of_patience(self) -> bool:
        waited = self.history.epochs - (self.history.best_epoch or 0)
        return self.patience is not None and waited >= self.patience

    def callback_says_stop(self) -> bool:
        if self.callback is None:
            return False
        with in_mode(self.modules, training=True):  # it may well call .eval()
            answer = copy_context().run(self.callback, self.history)  # or leave no_grad on
        self.latest = self.now(self.latest.epoch)  # it may have changed weights or settings
        return answer is True or answer is np.True_

    def roll_back(self) -> None:
        self.latest.restore()
        self.optimizer.zero_grad()
        self.history.cut_to(self.latest.epoch)

    def diverge(self) -> NoReturn:
        """Raise, leaving the last weights that gave a finite loss."""
        self.history.cut_to(self.latest.epoch)
        last_finite, failure = replay(self.latest, self.step, self.batches, self.now)
        if last_finite is None and self.previous is not None:
            last_finite, _ = replay(self.previous, self.step, self.batches, self.now)
        try:
            raise error_for(failure, self.objective, self.history)
        finally:
            (last_finite or self.latest).restore()
            self.optimizer.zero_grad()

    def finish(self, interrupted: bool) -> None:
        """Leave the model as it should stay. If this is interrupted, it can be run again."""
        if interrupted:
            self.history.interrupted = True
            self.roll_back()
            self.note_if_best()
        self.snapshot()
        if self.patience is not None and self.best is not None:
            self.best.restore()
        elif has_exploded(self.history.loss) and not interrupted:
            self.first.restore()
            self.optimizer.zero_grad()
            raise explosion(self.history)
