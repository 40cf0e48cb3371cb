"""`save` and `load`. docs/saving.md describes the file, which holds only arrays and JSON."""

import json
from typing import Any

from ..nn.module import Module
from ..optim import Optimizer
from . import files
from .resuming import OPTIMIZER_PREFIX, plain, resume_or_undo, training_record
from .structure import put_together, taken_apart

FORMAT_VERSION = 2  # a file gets the lowest version whose readers understand all of it
VERSION_KEY, TRAINING_KEY = "tinygrad_edu.format_version", "tinygrad_edu.training"
STRUCTURE_KEY = "tinygrad_edu.structure"


def save(model: Any, path: files.File, optimizer: Optimizer | None = None) -> None:
    """Write a safetensors file, to a path or an open binary file.

    `model` is a module, whose state dict is saved, or data: tensors, arrays, numbers and strings,
    in any dicts, lists and tuples. A save that fails harms no older file at that path.

    With a module and `optimizer`, its state, its schedule and the random state are saved as well,
    so that training can go on exactly as if it had never stopped.

    >>> import io
    >>> file = io.BytesIO()
    >>> save({"epoch": 3, "losses": [0.5, 0.25]}, file)
    >>> load(io.BytesIO(file.getvalue()))
    {'epoch': 3, 'losses': [0.5, 0.25]}
    """
    _check_optimizer("save", model, optimizer)
    files.check(path, "write")
    data = model.state_dict() if isinstance(model, Module) else model
    arrays: files.Arrays = {}
    structure = taken_apart(data, arrays)
    metadata = {STRUCTURE_KEY: json.dumps(structure)}
    # Version 1 is a flat dict, each of whose arrays is in the file under its own key.
    is_plain = isinstance(data, dict) and data.keys() == _weights(arrays).keys()
    if optimizer is not None:
        record = training_record(model, optimizer, arrays)
        metadata[TRAINING_KEY] = json.dumps(record, default=plain)
        is_plain &= "param_groups" not in record
    files.write(path, arrays, {VERSION_KEY: "1" if is_plain else "2", **metadata})


def load(
    model: Any,
    path: Any = None,
    optimizer: Optimizer | None = None,
    *,
    map_location: Any = None,
    weights_only: bool | None = None,
) -> Any:
    """`load(path)` gives what was saved. `load(model, path)` reads weights into a model.

    With `optimizer`, also restore it, its schedule and the random state. If anything does not
    fit, a ValueError names it, and nothing is changed. No code is run, whatever `weights_only` is,
    and `map_location` can only be the CPU.

    >>> import tempfile
    >>> from tinygrad_edu import nn
    >>> trained, fresh = nn.Linear(1, 1), nn.Linear(1, 1)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(trained, f"{folder}/line.safetensors")
    ...     load(fresh, f"{folder}/line.safetensors")
    >>> fresh.weight.item() == trained.weight.item()
    True
    """
    _check_optimizer("load", model, optimizer)
    if not isinstance(model, Module):  # PyTorch's call, load(path, map_location)
        files.check(model, "read")
        model, path, map_location = None, model, map_location or path
    _check_location(map_location)
    try:
        arrays, metadata = files.read(path)
        _check_version(version := metadata.get(VERSION_KEY, "1"))
        is_weights = version == "1" or TRAINING_KEY in metadata
        data = _contents(arrays, metadata.get(STRUCTURE_KEY), is_weights)
        if model is None:
            return data
        if not is_weights:
            raise ValueError(
                f"it holds a {type(data).__name__} that is not a state dict. Read it with "
                "tg.load(path), and give the weights in it to model.load_state_dict"
            )
        if optimizer is None:
            model.load_state_dict(data)
        elif TRAINING_KEY not in metadata:
            raise ValueError("it holds weights but no optimizer. Load it without optimizer=")
        else:
            resume_or_undo(model, optimizer, arrays, metadata[TRAINING_KEY])
    except ValueError as error:
        raise ValueError(f"cannot load {files.name_of(path)}: {error}") from error
    return None


def _weights(arrays: files.Arrays) -> files.Arrays:
    return {name: x for name, x in arrays.items() if not name.startswith(OPTIMIZER_PREFIX)}


def _contents(arrays: files.Arrays, text: str | None, is_weights: bool) -> Any:
    """What was saved."""
    if text is None:
        return _weights(arrays)
    try:
        structure = json.loads(text)
        if is_weights and dict(structure["dict"]).keys() != _weights(arrays).keys():
            return _weights(arrays)  # another program has added or removed some
        return put_together(structure, arrays)
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"its structure is damaged ({error!r})") from error


def _check_optimizer(function: str, model: object, optimizer: object) -> None:
    if optimizer is not None and not (
        isinstance(model, Module) and isinstance(optimizer, Optimizer)
    ):
        wrong = optimizer if isinstance(model, Module) else model
        raise TypeError(
            f"the call is tg.{function}(model, path, optimizer), with the model and the "
            f"optimizer themselves, but it was given a {type(wrong).__name__}"
        )


def _check_location(location: Any) -> None:
    if location is None or callable(location):  # PyTorch's `lambda storage, _: storage`
        return
    for place in location.values() if isinstance(location, dict) else [location]:
        if str(place).partition(":")[0] != "cpu":
            raise ValueError(f'map_location can only be "cpu", not {place!r}')


def _check_version(version: str) -> None:
    if version not in map(str, range(1, FORMAT_VERSION + 1)):
        raise ValueError(
            f"its format version is {version!r}, and the newest that this release reads is "
            f"{FORMAT_VERSION}. Upgrade tinygrad_edu"
        )
