"""The loop over epochs. Each epoch counts whole or not at all, however it ends."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from ..engine.grad_mode import enable_grad, no_grad
from ..nn.data import in_mode
from ..optim import Optimizer, Scheduler
from .divergence import error_for, replay
from .epoch import Batches, Objective, Step, run_epoch
from .history import History
from .moment import Moment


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
        # Walking the module tree takes as long as a small step, so it is done only here.
        self.modules = self.objective.model.modules()
        self.state = self.objective.model._state()
        self.nodes = list(dict.fromkeys([*self.state.values(), *self.optimizer.parameters]))
        self.settled = self.now()  # where an epoch that fails or is interrupted goes back to
        self.previous: Moment | None = None  # the start of the epoch before
        self.best: Moment | None = None
        self.snapshot()

    def now(self, epoch: int = 0) -> Moment:
        return Moment(self.nodes, self.optimizer, self.scheduler, epoch)

    @enable_grad()
    def train(self, epochs: int, report: Callable[[History], None]) -> None:
        """Run epochs until there have been enough, or there is a reason to stop."""
        for epoch in range(1, epochs + 1):
            try:
                finished = self.one_epoch(epoch)
            except Exception:
                self.back_to_settled()  # so a bad label in the last batch has changed nothing
                raise
            if not finished:
                self.diverge()
            report(self.history)
            if self.callback_says_stop() or self.is_out_of_patience():
                self.history.stopped_early = epoch < epochs
                return

    def one_epoch(self, epoch: int) -> bool:
        """Train, validate and record. False if the loss or a weight stopped being finite."""
        history, lr = self.history, self.optimizer.lr
        loss = run_epoch(self.step, self.batches)
        if not math.isfinite(loss):
            return False
        if self.validation is not None:
            with in_mode(self.modules, training=False), no_grad():
                history.validation_loss.append(run_epoch(self.objective.measure, self.validation))
        if self.scheduler is not None:
            self.scheduler.step()
        end = self.now(epoch)
        if not end.is_finite():
            return False
        history.loss.append(loss)
        history.lr.append(lr)
        self.previous, self.settled = self.settled, end
        self.note_if_best()
        if self.snapshot_every and epoch % self.snapshot_every == 0:
            self.snapshot()
        return True

    def note_if_best(self) -> None:
        losses = self.history.validation_loss
        lowest = math.inf if self.best is None else losses[self.best.epoch - 1]
        if losses and losses[-1] < lowest:
            self.best = self.settled
        self.history.best_epoch = None if self.best is None else self.best.epoch

    def snapshot(self) -> None:
        """Keep the settled weights, if snapshots are wanted and the last one is older."""
        history, moment = self.history, self.settled
        if self.snapshot_every and moment.epoch not in history.snapshot_epochs[-1:]:
            history.snapshots.append(
                {name: np.array(moment.data[node], order="C") for name, node in self.state.items()}
            )
            history.snapshot_epochs.append(moment.epoch)

    def is_out_of_patience(self) -> bool:
        waited = self.history.epochs - (self.history.best_epoch or 0)
        return self.patience is not None and waited >= self.patience

    def callback_says_stop(self) -> bool:
        if self.callback is None:
            return False
        with in_mode(self.modules, training=True):  # it may well call .eval()
            answer = self.callback(self.history)
        self.settled = self.now(self.settled.epoch)  # it may have changed weights or settings
        return answer is True or answer is np.True_

    def back_to_settled(self) -> None:
        self.settled.restore()
        self.optimizer.zero_grad()
        self.history._cut_to(self.settled.epoch)

    def diverge(self) -> NoReturn:
        """Raise, leaving the last weights that gave a finite loss."""
        self.history._cut_to(self.settled.epoch)
        sound, failure = replay(self.settled, self.step, self.batches, self.now)
        if sound is None and self.previous is not None:
            sound, _ = replay(self.previous, self.step, self.batches, self.now)
        try:
            raise error_for(failure, self.objective, self.history)
        finally:
            (sound or self.settled).restore()
            self.optimizer.zero_grad()

    def finish(self, interrupted: bool) -> None:
        """Leave the model as it should stay. If this is interrupted, it can be run again."""
        if interrupted:
            self.history.interrupted = True
            self.back_to_settled()
            self.note_if_best()
        self.snapshot()
        if self.patience is not None and self.best is not None:
            self.best.restore()
