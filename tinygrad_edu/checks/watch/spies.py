"""Hearing of backward passes, steps and module calls, without the engine knowing.

While any watch is open, three methods are wrapped on their classes. Nothing is put on a model, so
it can be copied, saved or compiled as ever, and when no watch is open nothing is slower.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import wraps
from threading import Lock
from typing import Any

from ...engine.grad_mode import is_recording
from ...engine.interpreter import interpreting
from ...engine.node import Node
from ...nn.module import Module
from ...optim import Optimizer
from .record import GRAD, Record

_records: tuple[Record, ...] = ()
_originals: list[tuple[type, str, Any]] = []
_lock = Lock()


def _on_backward(backward: Any) -> Any:
    def spy(root: Node, gradient: Any = None) -> None:
        # While a function is being compiled, its tensors hold no numbers to look at.
        records = _records if interpreting() is None else ()
        before = [list(map(GRAD, record.parameters)) for record in records]
        backward(root, gradient)
        for record, grads in zip(records, before, strict=True):
            record.note_backward(root, grads)

    return spy


def _on_step(step: Any) -> Any:
    def spy(optimizer: Optimizer, closure: Any = None) -> Any:
        for record in _records:
            if record.optimizer is optimizer and interpreting() is None:
                record.note_step()
        return step(optimizer, closure)

    return spy


def _on_call(call: Any) -> Any:
    def spy(module: Module, /, *inputs: Any, **options: Any) -> Any:
        for record in _records:
            if not (record.steps and is_recording()):  # else there is nothing new to learn
                record.note_call(module)
        return call(module, *inputs, **options)

    return spy


_SPIES = (
    (Node, "backward", _on_backward),
    (Optimizer, "step", _on_step),
    (Module, "__call__", _on_call),
)


@contextmanager
def reporting_to(record: Record) -> Iterator[None]:
    """Watches may overlap: the first to open wraps the methods, and the last puts them back."""
    global _records
    try:
        with _lock:
            _records = (*_records, record)
            for owner, name, spy_on in _SPIES[len(_originals) :]:
                _originals.append((owner, name, original := vars(owner)[name]))
                setattr(owner, name, wraps(original)(spy_on(original)))
        yield
    finally:
        with _lock:
            _records = tuple(other for other in _records if other is not record)
            while _originals and not _records:
                setattr(*_originals.pop())
