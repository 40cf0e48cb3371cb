"""What a checkpoint holds besides the weights, so that training can go on from it exactly."""

import json
import random
from typing import Any

import numpy as np

from ..engine.random import source
from ..nn.module import Module, checked_weights
from ..optim import Optimizer
from . import files
from .restore_point import RestorePoint

OPTIMIZER_PREFIX = "tinygrad_edu.optimizer/"


def _parameter_names(model: Module, optimizer: Optimizer) -> list[str]:
    """The name in the file of each of the optimizer's parameters. Some may not be the model's."""
    names = {node: name for name, node in reversed(model.state_nodes().items())}
    return [names.get(p, f"{OPTIMIZER_PREFIX}{i}") for i, p in enumerate(optimizer.parameters)]


def _kind(thing: object) -> str | None:
    return None if thing is None else type(thing).__name__


def training_record(model: Module, optimizer: Optimizer, arrays: files.Arrays) -> dict[str, Any]:
    """All that training needs to go on. The arrays among it are added to `arrays`."""
    saved, names = optimizer.state_dict(), _parameter_names(model, optimizer)
    for i, (p, state) in enumerate(zip(optimizer.parameters, saved["state"], strict=True)):
        arrays.setdefault(names[i], np.asarray(p.snapshot()))
        arrays |= {f"{OPTIMIZER_PREFIX}{i}/{name}": x for name, x in state.items()}
    scheduler, groups = optimizer.scheduler, saved["param_groups"]
    # The settings and the schedule say all that there is to say about an ordinary single group.
    known = {"params", *saved["settings"], *["initial_lr"] * (scheduler is not None)}
    record = {"param_groups": groups} if len(groups) > 1 or groups[0].keys() - known else {}
    return record | {
        "optimizer": _kind(optimizer),
        "settings": saved["settings"],
        "parameters": names,
        "steps": saved["steps"],
        "state": [list(state) for state in saved["state"]],
        "scheduler": _kind(scheduler),
        "scheduler_state": None if scheduler is None else scheduler.state_dict(),
        "numpy_random": source().bit_generator.state,
        "python_random": random.getstate(),
    }


def plain(setting: object) -> object:
    if not isinstance(setting, np.generic):
        raise TypeError(
            f"a checkpoint holds no code or objects, so it cannot keep a {type(setting).__name__}. "
            "Leave it out of your schedule's state_dict(), or your parameter group"
        )
    return setting.item()


def resume_or_undo(model: Module, optimizer: Optimizer, arrays: files.Arrays, text: str) -> None:
    before = RestorePoint(model, optimizer, optimizer.scheduler)
    try:
        _resume(model, optimizer, arrays, json.loads(text))
    except BaseException as error:
        before.restore()
        if isinstance(error, KeyError | TypeError | OverflowError | json.JSONDecodeError):
            raise ValueError(
                f"its training state is damaged ({error!r}). Without optimizer=, only the weights "
                "are read"
            ) from error
        raise


def _resume(
    model: Module, optimizer: Optimizer, arrays: files.Arrays, saved: dict[str, Any]
) -> None:
    names = _parameter_names(model, optimizer)
    states = [
        {name: arrays.pop(f"{OPTIMIZER_PREFIX}{i}/{name}") for name in state}
        for i, state in enumerate(saved["state"])
    ]
    others = {n: arrays.pop(n) for n in saved["parameters"] if n.startswith(OPTIMIZER_PREFIX)}
    model.load_state_dict(arrays)
    _check_same_training(saved, optimizer, names)
    for name, p in zip(names, optimizer.parameters, strict=True):
        if name in others:
            p.replace(checked_weights(name, others[name], p))
    optimizer.load_state_dict({**saved, "state": states})
    if optimizer.scheduler is not None:
        optimizer.scheduler.load_state_dict(saved["scheduler_state"])
    source().bit_generator.state = saved["numpy_random"]
    version, numbers, gaussian = saved["python_random"]
    random.setstate((version, tuple(numbers), gaussian))


def _check_same_training(saved: dict[str, Any], optimizer: Optimizer, names: list[str]) -> None:
    if saved["optimizer"] != _kind(optimizer):
        raise ValueError(f"its optimizer is {saved['optimizer']}, not {_kind(optimizer)}")
    if saved["scheduler"] != _kind(optimizer.scheduler):
        raise ValueError(
            f"its schedule is {saved['scheduler']}, but this optimizer's is "
            f"{_kind(optimizer.scheduler)}. Make the saved kind of schedule before loading, and "
            "any other one after"
        )
    for i, (theirs, ours) in enumerate(zip(saved["parameters"], names, strict=False)):
        if theirs != ours:
            raise ValueError(
                f"its optimizer's parameter {i} is {theirs}, but this one's is {ours}. Give the "
                "optimizer the same parameters, in the same order"
            )
