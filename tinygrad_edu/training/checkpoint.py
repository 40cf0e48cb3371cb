"""`save` and `load`. docs/saving.md describes the file, which holds only arrays and JSON."""

import json
import os
import random
from pathlib import Path
from typing import Any

import numpy as np

from ..engine.random import source
from ..nn.module import Module, checked_weights
from ..optim import Optimizer
from . import files
from .restore_point import RestorePoint

FORMAT_VERSION = 1
VERSION_KEY, TRAINING_KEY = "tinygrad_edu.format_version", "tinygrad_edu.training"
OPTIMIZER_PREFIX = "tinygrad_edu.optimizer/"


def save(model: Module, path: str | os.PathLike[str], optimizer: Optimizer | None = None) -> None:
    """Write the model's state dict as a safetensors file, which PyTorch can load too.

    With `optimizer`, its state, its schedule and the random state are saved as well, so that
    training can go on exactly as if it had never stopped. A save that fails harms no older file.

    >>> import tempfile
    >>> from tinygrad_edu import nn
    >>> trained, fresh = nn.Linear(1, 1), nn.Linear(1, 1)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(trained, f"{folder}/line.safetensors")
    ...     load(fresh, f"{folder}/line.safetensors")
    >>> fresh.weight.item() == trained.weight.item()
    True
    """
    _check_arguments("save", model, optimizer)
    arrays, metadata = model.state_dict(), {VERSION_KEY: str(FORMAT_VERSION)}
    if optimizer is not None:
        metadata[TRAINING_KEY] = json.dumps(_training(model, optimizer, arrays), default=_plain)
    files.write(Path(path), arrays, metadata)


def load(model: Module, path: str | os.PathLike[str], optimizer: Optimizer | None = None) -> None:
    """Read a file from `save`, or plain safetensors weights, into a model of the same shape.

    With `optimizer`, also restore it, its schedule and the random state. If anything does not
    fit, a ValueError names it, and nothing is changed. `save` has an example.
    """
    _check_arguments("load", model, optimizer)
    try:
        arrays, metadata = files.read(Path(path))
        _check_version(metadata.get(VERSION_KEY, "1"))
        if optimizer is None:
            model.load_state_dict(
                {name: x for name, x in arrays.items() if not name.startswith(OPTIMIZER_PREFIX)}
            )
        elif TRAINING_KEY not in metadata:
            raise ValueError("it holds weights but no optimizer. Load it without optimizer=")
        else:
            _resume_or_undo(model, optimizer, arrays, metadata[TRAINING_KEY])
    except ValueError as error:
        raise ValueError(f"cannot load {os.fspath(path)}: {error}") from error


def _check_arguments(function: str, model: object, optimizer: object) -> None:
    if not isinstance(model, Module) or not isinstance(optimizer, Optimizer | None):
        wrong = optimizer if isinstance(model, Module) else model
        raise TypeError(
            f"the call is tg.{function}(model, path, optimizer=None), with the model and the "
            f"optimizer themselves, but it was given a {type(wrong).__name__}"
        )


def _check_version(version: str) -> None:
    if version not in map(str, range(1, FORMAT_VERSION + 1)):
        raise ValueError(
            f"its format version is {version!r}, and the newest that this release reads is "
            f"{FORMAT_VERSION}. Upgrade tinygrad_edu"
        )


def _parameter_names(model: Module, optimizer: Optimizer) -> list[str]:
    """The name in the file of each of the optimizer's parameters. Some may not be the model's."""
    names = {node: name for name, node in reversed(model.state_nodes().items())}
    return [names.get(p, f"{OPTIMIZER_PREFIX}{i}") for i, p in enumerate(optimizer.parameters)]


def _kind(thing: object) -> str | None:
    return None if thing is None else type(thing).__name__


def _training(model: Module, optimizer: Optimizer, arrays: files.Arrays) -> dict[str, Any]:
    """All that training needs to go on. The arrays among it are added to `arrays`."""
    saved, names = optimizer.state_dict(), _parameter_names(model, optimizer)
    for i, (p, state) in enumerate(zip(optimizer.parameters, saved["state"], strict=True)):
        arrays.setdefault(names[i], np.asarray(p.snapshot()))
        arrays |= {f"{OPTIMIZER_PREFIX}{i}/{name}": x for name, x in state.items()}
    scheduler = optimizer.scheduler
    return {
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


def _plain(setting: object) -> object:
    if not isinstance(setting, np.generic):
        raise TypeError(
            f"a checkpoint holds no code or objects, so it cannot keep a {type(setting).__name__}. "
            "Leave it out of your schedule's state_dict()"
        )
    return setting.item()


def _resume_or_undo(model: Module, optimizer: Optimizer, arrays: files.Arrays, text: str) -> None:
    nodes = [*model.state_nodes().values(), *optimizer.parameters]
    before = RestorePoint(nodes, optimizer, optimizer.scheduler)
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
