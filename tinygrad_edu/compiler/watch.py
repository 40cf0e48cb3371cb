"""Noticing when the model is no longer the one that was traced.

A trace has every Python value that the step read built into it: `self.p`, `self.training`, the
layers in a list, a global that the loss uses. A watch lists all that the model and the loss can
reach, and before each step compares the lot, by identity, which takes about a microsecond.
"""

import sys
import sysconfig
from collections import deque
from collections.abc import Iterable, Iterator
from functools import cache, partial
from itertools import chain
from operator import is_
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from ..engine.node import Node
from ..engine.tensor import Tensor
from ..engine.views import USER
from ..nn.module import Module
from ..ops import Op
from ..optim import Optimizer, Scheduler

_ABSENT = object()


class Watch:
    """What could be reached from a model, a loss and an optimizer, at one moment.

    The numbers in `live` tensors are inputs of the step, so they are free to change.
    """

    def __init__(self, roots: Iterable[Any], live: Iterable[Tensor]) -> None:
        self._containers: list[Any] = []  # dicts, lists, deques and sets, watched whole
        self._entries: list[tuple[Any, Any]] = []  # (dict, key)
        self._attributes: list[tuple[Any, str]] = []  # (object, name)
        self._arrays: list[tuple[Any, bytes]] = []
        self._live = set(live)
        seen: dict[int, Any] = {}
        stack = [*roots, *self._live]
        while stack:
            thing = stack.pop()
            if id(thing) not in seen and not isinstance(thing, int | float | str | None):
                seen[id(thing)] = thing
                stack += self._watch(thing)
        self._copies = [container.copy() for container in self._containers]
        self._views = [c.values() if isinstance(c, dict) else c for c in self._containers]
        self._sizes = list(map(len, self._views))
        self._dicts, self._keys = [d for d, _ in self._entries], [k for _, k in self._entries]
        self._owners, self._names = (
            [o for o, _ in self._attributes],
            [n for _, n in self._attributes],
        )
        self._then = list(self._now())

    def _now(self) -> Iterator[Any]:
        return chain(
            *self._views,
            map(dict.get, self._dicts, self._keys),
            map(getattr, self._owners, self._names),
            (_ABSENT,),
        )

    def unchanged(self) -> bool:
        if not all(map(is_, self._now(), self._then)):
            return False
        return not self._arrays or all(array.tobytes() == then for array, then in self._arrays)

    def _watch(self, thing: Any) -> Iterable[Any]:
        """Start watching one thing, and return what can be reached from it."""
        if isinstance(thing, dict | list | deque | set):
            self._containers.append(thing)
            return thing.values() if isinstance(thing, dict) else thing
        if isinstance(thing, tuple):
            return thing
        if isinstance(thing, np.ndarray):
            self._arrays.append((thing, thing.tobytes()))
        elif isinstance(thing, Node):
            self._attributes.append((thing, "_tracked"))
            if not (isinstance(thing, Tensor) and thing in self._live):
                self._attributes.append((thing, "_data"))
                return [thing._data] if getattr(thing, "_writer", None) is USER else []
        elif isinstance(thing, Optimizer):  # the learning rate and the state are inputs
            names = [name for name in vars(thing) if name[0] != "_" and name != "scheduler"]
            self._entries += [(vars(thing), name) for name in names]
            return [vars(thing)[name] for name in names]
        elif isinstance(thing, MethodType):
            return thing.__self__, thing.__func__
        elif isinstance(thing, partial):
            return thing.func, thing.args, thing.keywords
        elif isinstance(thing, property):
            return (thing.fget,)
        elif isinstance(thing, staticmethod | classmethod):
            return (thing.__func__,)
        elif isinstance(thing, FunctionType):
            return self._watch_function(thing)
        elif isinstance(thing, type):
            kinds = [kind for kind in thing.__mro__ if _is_users(kind.__module__)]
            return [member for kind in kinds for member in self._watch_class(kind)]
        elif hasattr(thing, "__dict__") and _has_settings(thing):
            return vars(thing), type(thing)
        return ()

    def _watch_class(self, kind: type) -> tuple[Any, ...]:
        own = {k: v for k, v in vars(kind).items() if k == "__call__" or not k.startswith("__")}
        # Reading a class method makes a new object every time, so only its function is followed.
        self._attributes += [(kind, k) for k in own if getattr(kind, k) is getattr(kind, k)]
        return tuple(own.values())

    def _watch_function(self, function: FunctionType) -> Iterable[Any]:
        cells = [cell for cell in function.__closure__ or () if cell != type(cell)()]
        self._attributes += [(cell, "cell_contents") for cell in cells]
        reached = [cell.cell_contents for cell in cells]
        if not _is_users(function.__globals__.get("__name__")):
            return reached
        names = sorted(set(_names_in(function.__code__)))
        spaces = [function.__globals__]
        for space in spaces:  # `config.rate` is the name `rate` in the module `config`
            found = [name for name in names if name in space]
            self._entries += [(space, name) for name in found]
            for value in (space[name] for name in found):
                if not isinstance(value, ModuleType):
                    reached.append(value)
                elif _is_users(value.__name__) and not any(vars(value) is s for s in spaces):
                    spaces.append(vars(value))
        return [*reached, function.__defaults__, *(function.__kwdefaults__ or {}).values()]

    def undo_changes(self) -> list[tuple[str, Any, Any]]:
        """Put back what has been assigned since, and return each (name, old value, new value)."""
        changes = []
        for container, then in zip(self._containers, self._copies, strict=True):
            if isinstance(container, dict):
                pairs = [
                    (key, then.get(key, _ABSENT), container.get(key, _ABSENT))
                    for key in then | container
                ]
                found = [(repr(key), old, new) for key, old, new in pairs if old is not new]
            else:
                same = len(container) == len(then) and all(map(is_, container, then))
                found = [] if same else [(f"a {type(container).__name__}", then, container)]
            if found:
                container.clear()
                (container.update if isinstance(container, dict | set) else container.extend)(then)
            changes += found
        olds = self._then[sum(self._sizes) :]
        for (space, key), old in zip(self._entries, olds, strict=False):
            if space.get(key) is not old:
                changes.append((repr(key), old, space.get(key)))
                space[key] = old
        return changes


def _has_settings(thing: Any) -> bool:
    if isinstance(thing, Op):
        return not thing.builtin
    is_plain = isinstance(thing, Module | SimpleNamespace) or type(thing).__name__ == "Namespace"
    return is_plain or (_is_users(type(thing).__module__) and not isinstance(thing, Scheduler))


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


@cache
def _is_users(module_name: str | None) -> bool:
    """Whether a module is the user's own, rather than a library, whose globals stay as they are."""
    package = str(module_name).partition(".")[0]
    if package == "tinygrad_edu" or package in sys.stdlib_module_names - {"__main__"}:
        return False
    path = getattr(sys.modules.get(package), "__file__", None) or ""
    return package == "__main__" or not path.startswith(sysconfig.get_path("purelib"))
