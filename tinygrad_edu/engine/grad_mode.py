"""Whether ops are being recorded. Each thread has its own answer."""

from collections.abc import Callable
from contextlib import ContextDecorator
from contextvars import ContextVar
from functools import wraps
from inspect import isgeneratorfunction
from typing import Any, Self

_open_blocks: ContextVar[tuple["_GradMode", ...]] = ContextVar("open_blocks", default=())
_recording = ContextVar("recording", default=True)  # what the innermost of them says
is_recording = _recording.get


def is_grad_enabled() -> bool:
    """False inside `no_grad`."""
    return is_recording()


def _set_open(*blocks: "_GradMode") -> None:
    _open_blocks.set(blocks)
    _recording.set(blocks[-1].enabled if blocks else True)


class _GradMode(ContextDecorator):
    enabled: bool

    def __new__(cls, function: Callable[..., Any] | None = None) -> Self:
        mode = super().__new__(cls)
        return mode if function is None else mode(function)

    def __call__(self, function: Any) -> Any:
        if not isgeneratorfunction(function):
            return super().__call__(function)

        @wraps(function)
        def resumed_in_this_mode(*arguments: Any, **options: Any) -> Any:
            generator, sent = function(*arguments, **options), None
            while True:
                try:
                    with self:
                        item = generator.send(sent)
                except StopIteration as stop:
                    return stop.value
                sent = yield item

        return resumed_in_this_mode

    def __enter__(self) -> None:
        _set_open(*_open_blocks.get(), self)

    def __exit__(self, *exception: object) -> None:
        # A generator can leave its block late, or in another context, so each closes only itself.
        blocks = _open_blocks.get()
        if self in blocks:
            last = len(blocks) - 1 - blocks[::-1].index(self)
            _set_open(*blocks[:last], *blocks[last + 1 :])


class no_grad(_GradMode):
    """A context manager and decorator, inside which ops build no graph.

    >>> from tinygrad_edu import Value
    >>> with no_grad():
    ...     (Value(2.0) * 3).requires_grad
    False
    """

    enabled = False


class enable_grad(_GradMode):
    """Turns recording back on inside `no_grad`.

    >>> with no_grad(), enable_grad():
    ...     is_grad_enabled()
    True
    """

    enabled = True
