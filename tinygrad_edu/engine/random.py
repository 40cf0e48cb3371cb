"""The one source of randomness: initialisation, dropout, shuffling and random tensors."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, Self

from .interpreter import interpreting, note

if TYPE_CHECKING:
    import numpy as np


class Generator:
    """A stream of random numbers of its own, for the `generator=` of `randn` and the others.

    >>> from tinygrad_edu import rand
    >>> a, b = (rand(1, generator=Generator().manual_seed(7)) for _ in range(2))
    >>> a.item() == b.item()
    True
    """

    def __init__(self, seed: int | None = None) -> None:
        note(self, "_seed")
        self._seed = seed
        self._source: np.random.Generator | None = None

    def manual_seed(self, seed: int) -> Self:
        """Restart the stream from a seed."""
        note(self, "_source")
        self._seed, self._source = seed, _numpy_generator(seed)
        return self

    def initial_seed(self) -> int | None:
        """The seed that the stream last started from, if it was given one."""
        return self._seed

    @property
    def source(self) -> "np.random.Generator":
        """The `numpy.random.Generator` behind this one."""
        if self._source is None:
            self._source = _numpy_generator(self._seed)
        return self._source


def _numpy_generator(seed: int | None) -> "np.random.Generator":
    from numpy.random import default_rng  # slow to import, and not every program needs it

    return default_rng(seed)


_GLOBAL = Generator()
_current: ContextVar[Generator] = ContextVar("generator", default=_GLOBAL)


def manual_seed(seed: int) -> Generator:
    """Make everything random repeatable. It seeds Python's `random` too, which `nn.scalar` uses.

    >>> from tinygrad_edu import randn
    >>> _ = manual_seed(0); a = randn(1).item()
    >>> _ = manual_seed(0); a == randn(1).item()
    True
    """
    generator = _current.get().manual_seed(seed)
    if generator is _GLOBAL:
        random.seed(int(seed))
    return generator


def current() -> Generator:
    """The generator that is drawn from by default."""
    return _current.get()


def source(generator: Generator | None = None) -> "np.random.Generator":
    """The `numpy.random.Generator` to draw from."""
    if (other := interpreting()) is not None:
        return other.source(generator)  # type: ignore[no-any-return]
    return (generator or _current.get()).source


def python_uniform(low: float, high: float) -> float:
    """One number from Python's `random`, as micrograd draws them, unless `using` is in force."""
    return float((random if _current.get() is _GLOBAL else source()).uniform(low, high))


@contextmanager
def using(generator: Any) -> Iterator[None]:
    """Draw from `generator` in this thread, leaving the global stream as it is."""
    token = _current.set(generator)
    try:
        yield
    finally:
        _current.reset(token)
