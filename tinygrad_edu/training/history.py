"""The record of a call to `fit`."""

from dataclasses import dataclass, field

from ..ops.arrays import Array


@dataclass(repr=False, eq=False)
class History:
    """What happened in each finished epoch. Epochs count from 1, so `loss[0]` is epoch 1's.

    >>> History(loss=[0.9, 0.5], validation_loss=[1.0, 0.75])
    History(2 epochs, loss 0.5, validation loss 0.75)
    """

    loss: list[float] = field(default_factory=list)  # the mean over the epoch's rows
    validation_loss: list[float] = field(default_factory=list)  # after the epoch, in eval mode
    lr: list[float] = field(default_factory=list)  # the first group's rate during the epoch
    snapshots: list[dict[str, Array]] = field(default_factory=list)  # state dicts
    snapshot_epochs: list[int] = field(default_factory=list)  # 0 is before training
    best_epoch: int | None = None  # the one with the lowest validation loss
    stopped_early: bool = False  # by `patience` or by the callback
    interrupted: bool = False  # by Ctrl-C

    @property
    def epochs(self) -> int:
        """How many epochs were finished."""
        return len(self.loss)

    def losses_text(self) -> str:
        """The latest losses, in words."""
        series = {"loss": self.loss, "validation loss": self.validation_loss}
        return ", ".join(f"{name} {losses[-1]:.4g}" for name, losses in series.items() if losses)

    def cut_to(self, epochs: int) -> None:
        """Forget whatever was recorded after that many epochs."""
        del self.loss[epochs:], self.validation_loss[epochs:], self.lr[epochs:]
        kept = sum(epoch <= epochs for epoch in self.snapshot_epochs)
        del self.snapshots[kept:], self.snapshot_epochs[kept:]

    def __repr__(self) -> str:
        parts = [
            f"{self.epochs} epoch{'s' * (self.epochs != 1)}",
            self.losses_text(),
            "stopped early" * self.stopped_early,
            "interrupted" * self.interrupted,
        ]
        return f"History({', '.join(filter(None, parts))})"
