"""When training blows up: find the step that did it, say why, and go back to before it.

Keeping every step's state just in case would slow all training down. Training is repeatable,
so the epoch that failed is run again instead, this time one watched step after another.
"""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from ..ops.arrays import Array
from .epoch import Batches, Objective, Step
from .history import History
from .restore_point import RestorePoint

if TYPE_CHECKING:
    from ..checks.diagnose.findings import Diagnosis


class DivergenceError(RuntimeError, FloatingPointError):
    """The loss or a weight ran away to infinity. It carries the `history` and the `diagnosis`."""

    history: History
    diagnosis: "Diagnosis | None" = None

    def __reduce__(self) -> tuple[Any, ...]:
        # The diagnosis holds a graph. Its text, which is in the message, is enough to send on.
        return type(self), self.args, {"history": self.history}


class Failure(NamedTuple):
    """A step whose loss, or whose updated weights, were not finite."""

    before: RestorePoint
    number: int
    batch: tuple[Array, Array]
    loss: float


def replay(
    start: RestorePoint, step: Step, batches: Batches, now: Callable[[], RestorePoint]
) -> tuple[RestorePoint | None, Failure | None]:
    """Run an epoch again: its last point that gave a finite loss, and the step that failed."""
    start.restore()
    last_finite = None
    for number, batch in enumerate(batches, start=1):
        before = now()
        loss = step(*batch)
        if math.isfinite(loss):
            last_finite = before
        if not (math.isfinite(loss) and now().is_finite()):
            return last_finite, Failure(before, number, batch, loss)
    return last_finite, None


def error_for(failure: Failure | None, objective: Objective, history: History) -> DivergenceError:
    """The error to raise. The failed forward pass is run once more, for `diagnose` to read."""
    from ..checks.diagnose import diagnose

    what, diagnosis = "the loss or a weight stopped being finite", None
    where = f"epoch {history.epochs + 1}"
    if failure is not None:  # a model with a random stream of its own may not fail twice
        what = f"the loss became {failure.loss}"
        if math.isfinite(failure.loss):
            what = "an update made a weight NaN or infinite"
        where += f", batch {failure.number}"
        failure.before.restore()
        diagnosis = diagnose(objective.graph(*failure.batch))
    outcome = (
        "The model keeps the last weights that gave a finite loss. A lower learning rate or "
        "standardised data often helps"
    )
    if failure is not None and not history.epochs and failure.number == 1:
        outcome = "That was the first step, so the model is unchanged"
    error = DivergenceError(f"{what} in {where}. {outcome}" + f"\n{diagnosis}" * bool(diagnosis))
    error.history, error.diagnosis = history, diagnosis
    return error


def explosion(history: History) -> DivergenceError:
    """The error for a loss that has run away, but is still finite."""
    error = DivergenceError(
        f"the loss grew from {history.loss[0]:.3g} to {history.loss[-1]:.3g}. The model is back as "
        "it was before training. A lower learning rate or standardised data often helps"
    )
    error.history = history
    return error
