"""Learning rates that change with the epoch. Call `step()` after each epoch."""

import math
from collections.abc import Mapping
from typing import Any

from ..functions.dimensions import check_count
from .optimizer import Optimizer, in_range


class Scheduler:
    """What all schedules share. A subclass supplies only `next_lr`."""

    def __init__(self, optimizer: Optimizer) -> None:
        if not isinstance(optimizer, Optimizer):
            raise TypeError(
                f"{type(self).__name__} needs an optimizer, not a {type(optimizer).__name__}"
            )
        self.optimizer = optimizer
        self.initial_lr = optimizer.lr
        self.last_epoch = 0
        optimizer.scheduler = self  # so that saving the optimizer saves its schedule too

    def next_lr(self, lr: float) -> float:
        """The rate after `last_epoch` epochs, given the rate before."""
        raise NotImplementedError

    def step(self) -> None:
        """Count one epoch, and set the optimizer's learning rate."""
        self.last_epoch += 1
        self.optimizer.lr = self.next_lr(self.optimizer.lr)

    def get_last_lr(self) -> list[float]:
        """The current rate, in a list as PyTorch gives it."""
        return [self.optimizer.lr]

    def state_dict(self) -> dict[str, Any]:
        """The settings, and the number of epochs so far."""
        return {name: value for name, value in vars(self).items() if name != "optimizer"}

    def load_state_dict(self, saved: Mapping[str, Any]) -> None:
        """Go on from where `state_dict` was taken."""
        if set(saved) != set(self.state_dict()):
            raise ValueError(
                f"the saved settings {list(saved)} are not those of {type(self).__name__}"
            )
        vars(self).update(saved)


def _epochs(name: str, count: float) -> int:
    """A whole float will do too, such as `epochs / 2`."""
    return check_count("a schedule", name, int(count) if count % 1 == 0 else count)


class StepLR(Scheduler):
    """Multiply the rate by `gamma` after every `step_size` epochs.

    >>> from tinygrad_edu import Value, optim
    >>> schedule = StepLR(optim.SGD([Value(0.0)], lr=1.0), step_size=1, gamma=0.5)
    >>> schedule.step()
    >>> schedule.optimizer.lr
    0.5
    """

    def __init__(self, optimizer: Optimizer, step_size: int, gamma: float = 0.1) -> None:
        self.step_size, self.gamma = _epochs("step_size", step_size), in_range("gamma", gamma)
        super().__init__(optimizer)

    def next_lr(self, lr: float) -> float:
        return lr if self.last_epoch % self.step_size else lr * self.gamma


class CosineAnnealingLR(Scheduler):
    """Lower the rate along half a cosine wave, reaching `eta_min` after `T_max` epochs.

    >>> from tinygrad_edu import Value, optim
    >>> schedule = CosineAnnealingLR(optim.SGD([Value(0.0)], lr=1.0), T_max=2)
    >>> schedule.step()
    >>> schedule.optimizer.lr
    0.5
    """

    def __init__(self, optimizer: Optimizer, T_max: int, eta_min: float = 0.0) -> None:
        self.T_max, self.eta_min = _epochs("T_max", T_max), in_range("eta_min", eta_min)
        super().__init__(optimizer)

    def next_lr(self, lr: float) -> float:
        epochs = self.last_epoch - 1, self.last_epoch
        before, now = ((1 + math.cos(math.pi * epoch / self.T_max)) / 2 for epoch in epochs)
        # Scaling the current rate, as PyTorch does, respects a rate that was set by hand.
        if before == 0:
            return lr + (self.initial_lr - self.eta_min) * now
        return self.eta_min + (lr - self.eta_min) * now / before
