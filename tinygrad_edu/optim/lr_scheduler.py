"""Learning rates that change with the epoch. Call `step()` after each epoch."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from ..functions.dimensions import check_count
from ..ops.arrays import unwrap
from .groups import in_range
from .optimizer import Optimizer
from .scheduler import Scheduler, groups_of

__all__ = [
    "CosineAnnealingLR",
    "ExponentialLR",
    "LambdaLR",
    "LinearLR",
    "MultiStepLR",
    "OneCycleLR",
    "ReduceLROnPlateau",
    "Scheduler",
    "StepLR",
]

Factor = Callable[[int], float]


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


class MultiStepLR(Scheduler):
    """Multiply the rate by `gamma` at each of the epochs in `milestones`.

    >>> from tinygrad_edu import Value, optim
    >>> schedule = MultiStepLR(optim.SGD([Value(0.0)], lr=1.0), [1, 5], gamma=0.5)
    >>> schedule.step()
    >>> schedule.optimizer.lr
    0.5
    """

    def __init__(self, optimizer: Optimizer, milestones: Iterable[int], gamma: float = 0.1) -> None:
        self.milestones, self.gamma = sorted(milestones), in_range("gamma", gamma)
        super().__init__(optimizer)
        self._set_rates()

    def next_lr(self, lr: float) -> float:
        return lr * self.gamma ** self.milestones.count(self.last_epoch)


class ExponentialLR(StepLR):
    """Multiply the rate by `gamma` after every epoch.

    >>> from tinygrad_edu import Value, optim
    >>> schedule = ExponentialLR(optim.SGD([Value(0.0)], lr=1.0), gamma=0.5)
    >>> schedule.step()
    >>> schedule.optimizer.lr
    0.5
    """

    def __init__(self, optimizer: Optimizer, gamma: float) -> None:
        super().__init__(optimizer, 1, gamma)


class LinearLR(Scheduler):
    """Scale the rate by a factor that goes straight from `start_factor` to `end_factor`.

    >>> from tinygrad_edu import Value, optim
    >>> schedule = LinearLR(optim.SGD([Value(0.0)], lr=1.0), 0.5, total_iters=2)
    >>> schedule.step()
    >>> schedule.optimizer.lr
    0.75
    """

    def __init__(
        self,
        optimizer: Optimizer,
        start_factor: float = 1 / 3,
        end_factor: float = 1.0,
        total_iters: int = 5,
    ) -> None:
        if not (0 < start_factor <= 1 and 0 <= end_factor <= 1):
            raise ValueError("start_factor must be in (0, 1], and end_factor in [0, 1]")
        self.start_factor, self.end_factor = start_factor, end_factor
        self.total_iters = _epochs("total_iters", total_iters)
        super().__init__(optimizer)
        self._set_rates()

    def next_lr(self, lr: float) -> float:
        if not 0 < self.last_epoch <= self.total_iters:
            return lr if self.last_epoch else lr * self.start_factor
        shares = (epoch / self.total_iters for epoch in (self.last_epoch - 1, self.last_epoch))
        before, now = ((1 - x) * self.start_factor + x * self.end_factor for x in shares)
        return lr * now / before


class LambdaLR(Scheduler):
    """The rate is the initial one times `lr_lambda(epoch)`. The function is not saved.

    >>> from tinygrad_edu import Value, optim
    >>> schedule = LambdaLR(optim.SGD([Value(0.0)], lr=1.0), lambda t: 1 / (1 + t))
    >>> schedule.step()
    >>> schedule.optimizer.lr
    0.5
    """

    _unsaved = (*Scheduler._unsaved, "lr_lambda")

    def __init__(self, optimizer: Optimizer, lr_lambda: Factor | Sequence[Factor]) -> None:
        self.lr_lambda = lr_lambda
        super().__init__(optimizer)
        self._set_rates()

    def next_lr(self, lr: float) -> float:
        return self.initial_lr * float(self._own(self.lr_lambda)(self.last_epoch))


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
        if not (eta_min or any(group["lr"] for group in groups_of(optimizer))):
            raise ValueError(
                "the learning rate is 0, as a finished schedule leaves it, so nothing would be "
                "learned. Set optimizer.lr first"
            )
        super().__init__(optimizer)

    def next_lr(self, lr: float) -> float:
        epochs = self.last_epoch - 1, self.last_epoch
        before, now = ((1 + math.cos(math.pi * epoch / self.T_max)) / 2 for epoch in epochs)
        # Scaling the current rate, as PyTorch does, respects a rate that was set by hand.
        if before == 0:
            return lr + (self.initial_lr - self.eta_min) * now
        return self.eta_min + (lr - self.eta_min) * now / before


class OneCycleLR(Scheduler):
    """Raise the rate to `max_lr` along half a cosine wave, and lower it along another.

    Step it after each batch. The momentum, or Adam's β₁, goes the opposite way.

    >>> from tinygrad_edu import Value, optim
    >>> schedule = OneCycleLR(optim.SGD([Value(0.0)]), 1.0, total_steps=4, pct_start=0.5)
    >>> schedule.step()
    >>> schedule.optimizer.lr, schedule.optimizer.momentum
    (1.0, 0.85)
    """

    def __init__(
        self,
        optimizer: Optimizer,
        max_lr: float | Sequence[float],
        total_steps: int | None = None,
        epochs: int = 0,
        steps_per_epoch: int = 0,
        pct_start: float = 0.3,
        *,
        cycle_momentum: bool = True,
        base_momentum: float | Sequence[float] = 0.85,
        max_momentum: float | Sequence[float] = 0.95,
        div_factor: float = 25.0,
        final_div_factor: float = 1e4,
    ) -> None:
        if cycle_momentum and not groups_of(optimizer)[0].keys() & {"momentum", "betas"}:
            raise ValueError("this optimizer has no momentum. Pass cycle_momentum=False")
        self.total_steps = _epochs("total_steps", total_steps or epochs * steps_per_epoch)
        self.peak = in_range("pct_start", pct_start, below=1) * self.total_steps - 1
        self.max_lr, self.div_factor, self.final_div_factor = max_lr, div_factor, final_div_factor
        self.momenta = [base_momentum, max_momentum] * cycle_momentum
        super().__init__(optimizer)
        self._set_rates()

    def next_lr(self, lr: float) -> float:
        if self.last_epoch > self.total_steps:
            raise ValueError(f"OneCycleLR was stepped more than its {self.total_steps} total_steps")
        is_rising, away = self.last_epoch <= self.peak, self.last_epoch - self.peak
        width = self.peak if is_rising else self.total_steps - 1 - self.peak
        height = (1 + math.cos(math.pi * away / width)) / 2 if away else 1  # 0 at the two ends
        group, top = self.optimizer.param_groups[self._place], float(self._own(self.max_lr))
        if self.momenta:
            low, high = map(self._own, self.momenta)
            beta = high + (low - high) * height
            has_two = "betas" in group
            group.update({"betas": (beta, group["betas"][1])} if has_two else {"momentum": beta})
        bottom = top / self.div_factor / (1 if is_rising else self.final_div_factor)
        return bottom + (top - bottom) * height


class ReduceLROnPlateau(Scheduler):
    """Multiply the rate by `factor` when more than `patience` epochs bring no better metric.

    >>> from tinygrad_edu import Value, optim
    >>> schedule = ReduceLROnPlateau(optim.SGD([Value(0.0)], lr=1.0), patience=0)
    >>> for loss in (0.7, 0.8):
    ...     schedule.step(loss)
    >>> schedule.optimizer.lr
    0.1
    """

    def __init__(
        self,
        optimizer: Optimizer,
        mode: str = "min",
        factor: float = 0.1,
        patience: int = 10,
        threshold: float = 1e-4,
        threshold_mode: str = "rel",
        cooldown: int = 0,
        min_lr: float | Sequence[float] = 0,
        eps: float = 1e-8,
    ) -> None:
        if mode not in ("min", "max") or threshold_mode not in ("rel", "abs"):
            raise ValueError('mode is "min" or "max", and threshold_mode is "rel" or "abs"')
        self.mode, self.threshold, self.threshold_mode = mode, threshold, threshold_mode
        self.factor, self.min_lr, self.eps = in_range("factor", factor, below=1), min_lr, eps
        self.patience, self.cooldown = patience, cooldown
        self.best = math.inf if mode == "min" else -math.inf
        self.num_bad_epochs = self.cooldown_counter = 0
        super().__init__(optimizer)
        self._own(min_lr)  # a list of the wrong length should not wait for a plateau to be found

    def step(self, metrics: Any) -> None:  # type: ignore[override]
        """Count one epoch, which ended with this metric, such as the validation loss."""
        now, sign = np.asarray(unwrap(metrics)).item(), 1 if self.mode == "max" else -1
        margin = sign * self.threshold
        bar = self.best * (1 + margin) if self.threshold_mode == "rel" else self.best + margin
        self.last_epoch += 1
        self.num_bad_epochs += 1
        if sign * now > sign * bar:
            self.best, self.num_bad_epochs = now, 0
        if self.cooldown_counter:
            self.cooldown_counter, self.num_bad_epochs = self.cooldown_counter - 1, 0
        if self.num_bad_epochs > self.patience:
            self.cooldown_counter, self.num_bad_epochs = self.cooldown, 0
            self._set_rates()

    def next_lr(self, lr: float) -> float:
        lower: float = max(lr * self.factor, self._own(self.min_lr))
        return lower if lr - lower > self.eps else lr
