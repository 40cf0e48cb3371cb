"""Noticing when the model is no longer the one that was traced.

A trace has every Python value that the step read built into it: `self.p`, `self.training`, the
layers in a list, a global that the loss uses. A watch notes all that can be reached, and before
each step compares the lot, by identity, which takes a microsecond or two.
"""

import pickle
from collections.abc import Iterable, Iterator
from itertools import chain
from operator import is_
from typing import Any, NamedTuple

import numpy as np

from .reach import Reach

_ABSENT = object()


class Change(NamedTuple):
    """Something that a step assigned. If it is an entry of a dict, `place` is (dict, key)."""

    name: str
    old: Any = None
    new: Any = None
    place: Any = None


class Watch:
    """What could be reached from a model, a loss and an optimizer, at one moment."""

    def __init__(self, roots: Iterable[Any]) -> None:
        self._reach = reach = Reach(roots)
        self.tensors = list(reach.tensors)
        self._copies = [container.copy() for container in reach.containers]
        self._bytes = [(array, array.tobytes()) for array in reach.arrays]
        self._views = [c.values() if isinstance(c, dict) else c for c in reach.containers]
        self._views += [keyed.keys() for keyed in reach.keyed if keyed]
        self._views += [vars(kind).values() for kind in reach.classes]
        self._dicts, self._keys = _unzip(reach.entries)
        self._owners, self._names = _unzip(reach.attributes)
        self._then = list(self._now())
        self._entries_then = list(map(dict.get, self._dicts, self._keys))
        self._attributes_then = list(map(getattr, self._owners, self._names))

    def _now(self) -> Iterator[Any]:
        entries = map(dict.get, self._dicts, self._keys)
        return chain(*self._views, entries, map(getattr, self._owners, self._names), (_ABSENT,))

    def unchanged(self) -> bool:
        if not all(map(is_, self._now(), self._then)):
            return False
        return not self._bytes or all(array.tobytes() == then for array, then in self._bytes)

    def random_states(self) -> bytes:
        """Where all the random streams stand, other than the library's own."""
        return pickle.dumps([_state_of(stream) for stream in self._reach.streams])

    def undo_changes(self) -> list[Change]:
        """Put back whatever has been assigned since, and say what that was."""
        changes = []
        for container, then in zip(self._reach.containers, self._copies, strict=True):
            # A module without `training` is in training mode, so setting it to True is no change.
            changes += [
                c
                for c in _restore(container, then)
                if not (c.name == "'training'" and c.old is None and c.new is True)
            ]
        for (space, key), old in zip(self._reach.entries, self._entries_then, strict=True):
            if space.get(key) is not old:
                changes.append(Change(repr(key)))
                space[key] = old
        for (owner, name), old in zip(self._reach.attributes, self._attributes_then, strict=True):
            if (new := getattr(owner, name)) is not old:
                setattr(owner, name, old)
                # Reading a tensor's `.data` moves it to an equal array, which is no change.
                if not (type(new) is np.ndarray and np.array_equal(new, old)):
                    what = {"cell_contents": "an outer variable", "raw": "an integer tensor"}
                    changes.append(Change(what.get(name, repr(name))))
        for array, then in self._bytes:
            if array.tobytes() != then:
                changes.append(Change("a NumPy array"))
                if not array.dtype.hasobject:
                    array[...] = np.frombuffer(then, array.dtype).reshape(array.shape)
        return changes if self.unchanged() else [*changes, Change("an attribute of a class")]


def _unzip(pairs: list[tuple[Any, Any]]) -> tuple[list[Any], list[Any]]:
    return [first for first, _ in pairs], [second for _, second in pairs]


def _restore(container: Any, then: Any) -> list[Change]:
    if isinstance(container, dict):
        keys = [
            k
            for k in {**then, **container}
            if then.get(k, _ABSENT) is not container.get(k, _ABSENT)
        ]
        changes = [Change(repr(k), then.get(k), container.get(k), (container, k)) for k in keys]
    else:
        is_same = len(container) == len(then) and all(map(is_, container, then))
        changes = [] if is_same else [Change(f"a {type(container).__name__}")]
    if changes:
        container.clear()
        (container.update if isinstance(container, dict | set) else container.extend)(then)
    return changes


def _state_of(stream: Any) -> Any:
    if isinstance(stream, np.random.Generator):
        return stream.bit_generator.state
    return stream.getstate() if hasattr(stream, "getstate") else stream.get_state(legacy=False)
