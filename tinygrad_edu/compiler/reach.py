"""Everything that a model, a loss and an optimizer can reach, and so might read during a step."""

import random
import sys
import sysconfig
from collections import deque
from collections.abc import Iterable, Iterator
from functools import cache, partial
from types import (
    BuiltinMethodType,
    CellType,
    CodeType,
    FunctionType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any

import numpy as np

from ..engine.node import Node
from ..engine.random import Generator
from ..engine.tensor import Tensor
from ..nn.module import Module
from ..ops import Op
from ..optim import Optimizer, Scheduler

# The learning rate and the state are inputs of a step, and the schedule only sets that rate.
_OPTIMIZER_INPUTS = {"_lr", "_packs", "_active", "_states", "scheduler"}
_STREAMS = (random.Random, np.random.RandomState, np.random.Generator)


class Reach:
    """The places that can be reached from some roots, without going into other libraries."""

    def __init__(self, roots: Iterable[Any]) -> None:
        self.containers: list[Any] = []  # dicts, lists, deques and sets
        self.classes: list[type] = []
        self.entries: list[tuple[Any, str]] = []  # (dict, key): one global, say
        self.attributes: list[tuple[Any, str]] = []  # (object, name)
        self.arrays: list[Any] = []
        self.streams: list[Any] = [random, np.random]  # of random numbers
        self.tensors: dict[Tensor, None] = {}  # those whose numbers are read afresh at every step
        seen: dict[int, Any] = {}
        queue = deque(roots)
        while queue:
            thing = queue.popleft()
            if id(thing) not in seen and not isinstance(thing, int | float | str | None):
                seen[id(thing)] = thing
                queue += self._visit(thing)

    def _visit(self, thing: Any) -> Iterable[Any]:
        """Note one thing, and return what can be reached from it."""
        match thing:
            case dict():
                self.containers.append(thing)
                return thing.values()
            case list() | deque() | set():
                self.containers.append(thing)
                return thing
            case tuple():
                return thing
            case np.ndarray():
                self.arrays.append(thing)
            case Node():
                return self._visit_node(thing)
            case Generator():
                return [thing.source]
            case Optimizer():
                names = [name for name in vars(thing) if name not in _OPTIMIZER_INPUTS]
                return [*self._note_entries(vars(thing), [*names, "step", "update"]), type(thing)]
            case MethodType():
                return thing.__self__, thing.__func__
            case BuiltinMethodType():
                return (
                    [thing.__self__] if isinstance(thing.__self__, (*_STREAMS, dict, list)) else ()
                )
            case partial():
                return thing.func, thing.args, thing.keywords
            case property():
                return [thing.fget]
            case staticmethod() | classmethod():
                return [thing.__func__]
            case FunctionType():
                return self._visit_function(thing)
            case type() if _is_users(thing.__module__):
                self.classes.append(thing)
                members = vars(thing).items()
                return [*thing.__bases__, *[v for k, v in members if callable(v) or k[:2] != "__"]]
            case _ if isinstance(thing, _STREAMS) and not isinstance(thing, random.SystemRandom):
                self.streams.append(thing)
            case _ if _has_settings(thing):
                return self._visit_object(thing)
        return ()

    def _note_entries(self, space: dict[str, Any], names: list[str]) -> list[Any]:
        self.entries += [(space, name) for name in names]
        return [space.get(name) for name in names]

    def _note_attributes(self, owner: Any, names: list[str]) -> list[Any]:
        self.attributes += [(owner, name) for name in names]
        return [getattr(owner, name) for name in names]

    def _visit_node(self, node: Node) -> Iterable[Any]:
        self._note_attributes(node, ["_tracked"])
        if not isinstance(node, Tensor):
            return self._note_attributes(node, ["_data"])
        if node.op is None and (node.dtype.kind == "f" or node in self.tensors):
            self.tensors[node] = None
            return ()
        self._note_attributes(node, ["_data", "_writer"])  # a constant, such as a mask
        return () if node._writer is None else [node._data]

    def _visit_object(self, thing: Any) -> Iterable[Any]:
        if isinstance(thing, Module):
            buffers = [getattr(thing, name) for name in thing._buffers]
            self.tensors |= dict.fromkeys(
                x for x in buffers if isinstance(x, Tensor) and x.op is None
            )
        members = [item for kind in type(thing).__mro__ for item in vars(kind).items()]
        slots = [k for k, v in members if isinstance(v, MemberDescriptorType) and k[:2] != "__"]
        filled = [name for name in slots if hasattr(thing, name)]
        return [
            getattr(thing, "__dict__", None),
            type(thing),
            *self._note_attributes(thing, filled),
        ]

    def _visit_function(self, function: FunctionType) -> Iterable[Any]:
        cells = [cell for cell in function.__closure__ or () if _is_filled(cell)]
        reached = [x for cell in cells for x in self._note_attributes(cell, ["cell_contents"])]
        if not _is_users(function.__globals__.get("__name__")):
            return reached
        names = sorted(set(_names_in(function.__code__)))
        spaces = [function.__globals__]
        for space in spaces:  # `config.rate` is the name `rate` in the module `config`
            for value in self._note_entries(space, [name for name in names if name in space]):
                if not isinstance(value, ModuleType):
                    reached.append(value)
                elif _is_users(value.__name__) and not any(vars(value) is s for s in spaces):
                    spaces.append(vars(value))
        reached += self._note_attributes(function, ["__code__", "__defaults__"])
        return [*reached, function.__kwdefaults__, vars(function)]


def _is_filled(cell: CellType) -> bool:
    try:
        return cell.cell_contents is not cell
    except ValueError:  # a variable that has not been assigned yet
        return False


def _has_settings(thing: Any) -> bool:
    if isinstance(thing, Op):
        return not thing.builtin
    is_plain = (
        isinstance(thing, Module | Scheduler | SimpleNamespace)
        or type(thing).__name__ == "Namespace"
    )
    return is_plain or (_is_users(type(thing).__module__) and not isinstance(thing, type))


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
