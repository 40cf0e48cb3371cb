"""`fit`: train a model on a table. The step itself is in epoch.py, and the loop in run.py."""

from collections.abc import Callable
from contextlib import nullcontext
from contextvars import copy_context
from functools import partial
from typing import Any, Literal

from ..datasets.columns import in_order, names_of
from ..datasets.dataset import Dataset
from ..errors import ShapeError
from ..functions.dimensions import check_count
from ..nn.data import float_dtype, in_mode, read_pair
from ..nn.module import Module
from ..nn.normalization import BatchNorm1d
from ..ops.numeric import Data
from ..optim import Optimizer, Scheduler
from .epoch import Batches, Loss, Objective, Step
from .history import History
from .outcome import warn_if_useless
from .progress import progress_bar
from .run import Run


def fit(
    model: Module,
    optimizer: Optimizer,
    x: Data,
    y: Data | None = None,
    loss: Loss | None = None,
    epochs: int = 100,
    batch_size: int | None = None,
    shuffle: bool = True,
    validation: Dataset | tuple[Data, Data] | Data | None = None,
    patience: int | None = None,
    progress: bool | None = None,
    compile: bool | Literal["frozen"] = False,
    *,
    scheduler: Scheduler | None = None,
    callback: Callable[[History], Any] | None = None,
    snapshots: bool | int = False,
    warn: bool = True,
) -> History:
    """Minimise loss(model(x), y), by one step of the optimizer for each batch of rows.

    x, y        arrays, lists or frames. With no y, the target is x itself.
    loss        a function of (output, target). None means `model.loss`.
    batch_size  None means one full batch.
    validation  a pair (x, y) or a Dataset, whose loss is recorded after each epoch.
    patience    stop once that many epochs bring no lower validation loss; keep the best weights.
    progress    whether to show a bar. None means only in a terminal or a notebook.
    compile     run the steps as `tg.compile` makes them; "frozen" gives it `frozen=True`.
    scheduler   a learning-rate schedule, stepped after each epoch.
    callback    called with the history after each epoch. It may return True to stop.
    snapshots   keep the weights before training and after each epoch, or every so many epochs.
    warn        whether to warn, with the cause, if training ends no better than a constant guess.

    Bad data raises, and leaves the model as it was. Ctrl-C goes back to the last finished epoch,
    and returns. A loss that runs away raises `DivergenceError`, which says where it came from.

    >>> from tinygrad_edu import nn, optim
    >>> line = nn.Linear(1, 1)
    >>> sgd = optim.SGD(line.parameters(), lr=0.3)
    >>> history = fit(line, sgd, [[0], [1], [2]], [[1], [3], [5]], nn.functional.mse_loss)
    >>> f"{line.weight:.3f} x + {line.bias:.3f}"
    '2.000 x + 1.000'
    """
    _check_parts(model, optimizer, scheduler, callback)
    check_count("fit", "epochs", epochs, least=0)
    check_count("fit", "snapshots", snapshots, least=0)
    for name, count in {"batch_size": batch_size, "patience": patience}.items():
        if count is not None:
            check_count("fit", name, count)
    if patience is not None and validation is None:
        raise ValueError("patience watches the validation loss, so pass validation=(x, y) too")
    objective = Objective(model, _loss_of(model, loss))

    modules = model.modules()
    # One row has no variance, so BatchNorm could not train on a last batch of one.
    least = 2 if any(isinstance(module, BatchNorm1d) for module in modules) else 1
    with getattr(model, "unless_it_fails", nullcontext)(), in_mode(modules, training=True):
        tables, unseen = _read(model, x, y, validation, has_own_loss=loss is None)
        batches = Batches(tables[0], tables[1], batch_size, shuffle, least)
        held_out = unseen and Batches(unseen[0], unseen[1], batch_size, False, least)
        step = _compiled(objective, optimizer, compile) if compile else objective.descent(optimizer)
        run = Run(
            objective, optimizer, step, batches, held_out, patience, scheduler, callback,
            int(snapshots),
        )  # fmt: skip
        try:
            _train_until_done_or_interrupted(run, epochs, progress)
        except ShapeError as error:
            if len(batches.x.shape) == 1:
                error.add_note("x has no columns. For one feature, pass np.reshape(x, (-1, 1))")
            raise
    shape = getattr(step, "output_shape", objective.output_shape)
    if warn and shape and not run.history.interrupted:
        warn_if_useless(objective, batches, run.history, shape[1:])
    return run.history


def _read(model: Any, x: Any, y: Any, validation: Any, has_own_loss: bool) -> tuple[Any, Any]:
    """The training tables, and the validation tables or None."""
    pair: Any = None if validation is None else _pair(validation, y is None or y is x)
    if hasattr(model, "recall"):  # one of tg.models, which learns the columns' names and the labels
        read = partial(model.read, encoded=has_own_loss)
        own = read(x, x if y is None else y, learning=True)
        return own, pair and read(pair[0], pair[0] if pair[1] is None else pair[1], "validation ")
    dtype = float_dtype(model)
    if pair is not None:
        parts = zip(pair, (x, y), "xy", strict=True)
        pair = tuple(in_order(a, names_of(like), f"validation {name}") for a, like, name in parts)
    return read_pair(x, y, dtype), pair and read_pair(pair[0], pair[1], dtype, "validation ")


def _train_until_done_or_interrupted(run: Run, epochs: int, progress: bool | None) -> None:
    interrupted = False
    while True:  # more Ctrl-Cs only start the tidying up again
        try:
            if not interrupted:
                with progress_bar(epochs, progress) as report:
                    # In a context of its own, so that an interrupt cannot leave no_grad on.
                    copy_context().run(run.train, epochs, report)
            return run.finish(interrupted)
        except KeyboardInterrupt:
            interrupted = True


def _compiled(objective: Objective, optimizer: Optimizer, how: bool | str) -> Step:
    from ..compiler.step import compile

    step: Step = compile(objective.model, optimizer, objective.loss, how == "frozen")
    return step


def _check_parts(model: object, optimizer: object, scheduler: object, callback: object) -> None:
    if not isinstance(model, Module) or not isinstance(optimizer, Optimizer):
        raise TypeError(
            "fit takes a module and an optimizer, as in fit(model, optim.Adam(model.parameters()), "
            f"x, y), not a {type(model).__name__} and a {type(optimizer).__name__}"
        )
    trained = set(optimizer.parameters).intersection(model.state_nodes().values())
    if not trained:
        raise ValueError(
            "the optimizer holds none of this model's parameters, so the model would not learn. "
            "Make a new optimizer from model.parameters()"
        )
    if not any(parameter.requires_grad for parameter in optimizer.parameters):
        raise ValueError("every parameter is frozen. Thaw some with .requires_grad_()")
    if scheduler is not None and getattr(scheduler, "optimizer", None) is not optimizer:
        raise ValueError(
            "scheduler must be a schedule made for this optimizer, such as "
            "optim.StepLR(optimizer, step_size=10)"
        )
    if callback is not None and not callable(callback):
        raise TypeError(f"callback must be a function, not a {type(callback).__name__}")


def _loss_of(model: Module, given: Loss | None) -> Loss:
    loss: Loss | None = getattr(model, "loss", None) if given is None else given
    if not callable(loss):
        problem = f"{type(model).__name__} has no loss" if given is None else f"loss is {given!r}"
        raise TypeError(f"{problem}. Pass a function of (output, target), such as loss=F.mse_loss")
    return loss


def _pair(validation: Any, is_own_target: bool) -> tuple[Any, Any]:
    if isinstance(validation, Dataset):
        return validation.x, None if is_own_target else validation.y
    if is_own_target and not isinstance(validation, tuple):
        return validation, None
    if not isinstance(validation, tuple | list) or len(validation) != 2:
        raise TypeError("validation must be a pair (x, y) of rows that are not used for training")
    return validation[0], validation[1]
