"""What all schedules share. The schedules themselves are in lr_scheduler.py."""

from collections.abc import Mapping
from typing import Any

from ..engine.interpreter import note
from .groups import Group
from .optimizer import Optimizer


class Scheduler:
    """What all schedules share. A subclass supplies only `next_lr`."""

    _unsaved: tuple[str, ...] = ("optimizer", "_place")
    _place = 0  # the position of the group that `next_lr` is being asked about

    def __init__(self, optimizer: Optimizer) -> None:
        for group in groups_of(optimizer):
            group.setdefault("initial_lr", group["lr"])
        self.optimizer = optimizer
        self.last_epoch = 0
        optimizer.scheduler = self  # so that saving the optimizer saves its schedule too

    def next_lr(self, lr: float) -> float:
        """A group's rate after `last_epoch` epochs, given its rate before."""
        raise NotImplementedError

    @property
    def initial_lr(self) -> float:
        """That group's rate when its first schedule began."""
        return float(self.optimizer.param_groups[self._place]["initial_lr"])

    def step(self) -> None:
        """Count one epoch, and set each group's learning rate."""
        note(self, "last_epoch")
        self.last_epoch += 1
        self._set_rates()

    def _set_rates(self) -> None:
        for place, group in enumerate(self.optimizer.param_groups):
            self._place = place
            group.setdefault("initial_lr", group["lr"])  # the group may have been added since
            group["lr"] = self.next_lr(group["lr"])
        self._place = 0

    def _own(self, setting: Any) -> Any:
        """That group's value of a setting, which may be given as a list with one for each."""
        if not isinstance(setting, list | tuple):
            return setting
        if len(setting) != (count := len(self.optimizer.param_groups)):
            raise ValueError(f"the schedule has {len(setting)} values for {count} parameter groups")
        return setting[self._place]

    def get_last_lr(self) -> list[float]:
        """The current rate of each group."""
        return [group["lr"] for group in self.optimizer.param_groups]

    def state_dict(self) -> dict[str, Any]:
        """The settings, the number of epochs so far, and the initial rate or rates."""
        rates = [group.get("initial_lr", group["lr"]) for group in self.optimizer.param_groups]
        saved = {name: value for name, value in vars(self).items() if name not in self._unsaved}
        return saved | {"initial_lr": rates if len(rates) > 1 else rates[0]}

    def load_state_dict(self, saved: Mapping[str, Any]) -> None:
        """Go on from where `state_dict` was taken."""
        if set(saved) != set(self.state_dict()):
            raise ValueError(
                f"the saved settings {list(saved)} are not those of {type(self).__name__}"
            )
        saved, groups = dict(saved), self.optimizer.param_groups
        rates = rates if isinstance(rates := saved.pop("initial_lr"), list) else [rates]
        if len(rates) != len(groups):
            raise ValueError(f"the saved schedule had {len(rates)} groups, not {len(groups)}")
        for group, rate in zip(groups, rates, strict=True):
            group["initial_lr"] = rate
        vars(self).update(saved)


def groups_of(optimizer: Optimizer) -> list[Group]:
    if not isinstance(optimizer, Optimizer):
        raise TypeError(f"a schedule needs an optimizer, not a {type(optimizer).__name__}")
    return optimizer.param_groups
