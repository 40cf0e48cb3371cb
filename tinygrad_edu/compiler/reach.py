"""Everything that a model, a loss and an optimizer can reach, and so might read during a step."""

import dis
import random
import sys
import sysconfig
from collections import ChainMap, UserDict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import compress
from operator import not_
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
_DYNAMIC = {"getattr", "vars", "__dict__", "attrgetter"}  # code with these could read any name
_STREAMS = (random.Random, np.random.RandomState, np.random.Generator)


@dataclass
class _Entry:
    space: dict[str, Any]
    name: str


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
        self.keyed: list[dict[Any, Any]] = []  # the dicts whose keys could be renamed
        # Methods and piles of data are followed only once some code that was reached names them.
        self._named, self._waiting = {"forward", "loss", "update"}, list[tuple[str, Any]]()
        seen: dict[int, Any] = {}
        queue = deque(roots)
        while queue:
            thing = queue.popleft()
            if id(thing) not in seen and not isinstance(thing, int | float | str | None):
                seen[id(thing)] = thing
                queue += self._visit(thing)
            if not queue:
                queue += self._now_named()

    def _now_named(self) -> list[Any]:
        any_name = not self._named.isdisjoint(_DYNAMIC)
        due = [any_name or name in self._named or name[:2] == "__" for name, _ in self._waiting]
        things = [thing for _, thing in compress(self._waiting, due)]
        self._waiting = list(compress(self._waiting, map(not_, due)))
        return things

    def _visit(self, thing: Any) -> Iterable[Any]:
        """Note one thing, and return what can be reached from it."""
        match thing:
            case dict():
                self.containers.append(thing)
                self.keyed.append(thing)
                return [*thing.values(), getattr(thing, "__dict__", None)]
            case list() | deque() | set():
                self.containers.append(thing)
                return thing
            case tuple():
                return thing
            case np.ndarray():
                self.arrays.append(thing)
            case Node():
                return self._visit_node(thing)
            case ModuleType() if _is_users(thing.__name__):  # `config.rate`, say
                self._waiting += [
                    (name, _Entry(vars(thing), name)) for name in vars(thing) if name[:2] != "__"
                ]
            case _Entry():
                return self._note_entries(thing.space, [thing.name])
            case Generator():
                return [thing.source]
            case Optimizer():
                self._named |= _names_read_by_library(type(thing))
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
                self._waiting += [
                    (name, member)
                    for name, member in vars(thing).items()
                    if name != "__init__" and (callable(member) or name[:2] != "__")
                ]
                return thing.__bases__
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
        self._note_attributes(node, ["requires_grad"])
        if not isinstance(node, Tensor):
            return self._note_attributes(node, ["raw"])
        if node.op is None and (node.dtype.kind == "f" or node in self.tensors):
            self.tensors[node] = None
            return ()
        self._note_attributes(node, ["raw"])  # a constant, such as a mask
        return () if node.is_sealed else [node.raw]

    def _visit_object(self, thing: Any) -> Iterable[Any]:
        if isinstance(thing, Module):
            buffers = [getattr(thing, name) for name in thing._buffers]
            self.tensors |= dict.fromkeys(
                x for x in buffers if isinstance(x, Tensor) and x.op is None
            )
        members = [item for kind in type(thing).__mro__ for item in vars(kind).items()]
        slots = [k for k, v in members if isinstance(v, MemberDescriptorType) and k[:2] != "__"]
        filled = [name for name in slots if hasattr(thing, name)]
        reached = [type(thing), *self._note_attributes(thing, filled)]
        self.containers.append(attributes := getattr(thing, "__dict__", {}))
        self._named |= _names_read_by_library(type(thing))
        for name, value in attributes.items():
            is_list = isinstance(value, list) and all(isinstance(x, int | float) for x in value)
            if is_list or isinstance(value, np.ndarray):  # a history of losses, say
                self._waiting.append((name, value))
            else:
                reached.append(value)
        return reached

    def _visit_function(self, function: FunctionType) -> Iterable[Any]:
        cells = [cell for cell in function.__closure__ or () if _is_filled(cell)]
        reached = [x for cell in cells for x in self._note_attributes(cell, ["cell_contents"])]
        if not _is_users(function.__globals__.get("__name__")):
            return reached
        codes = list(_codes_in(function.__code__))
        self._named |= {name for code in codes for name in code.co_names}
        steps = [step for code in codes for step in dis.get_instructions(code)]
        own = {step.argval for step in steps if step.opname.endswith("_GLOBAL")}
        reached += self._note_entries(
            function.__globals__, sorted(own & function.__globals__.keys())
        )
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
        isinstance(thing, Module | Scheduler | SimpleNamespace | ChainMap | UserDict)
        or type(thing).__name__ == "Namespace"
    )
    return is_plain or (_is_users(type(thing).__module__) and not isinstance(thing, type))


def _codes_in(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes_in(constant)


def _names_read_by_library(kind: type) -> set[str]:
    """The attributes that the methods inherited from a library might read."""
    members = [
        m for base in kind.__mro__ if not _is_users(base.__module__) for m in vars(base).values()
    ]
    functions = [getattr(member, "fget", member) for member in members]
    codes = [c for f in functions if isinstance(f, FunctionType) for c in _codes_in(f.__code__)]
    return {name for code in codes for name in code.co_names} - _DYNAMIC


@cache
def _is_users(module_name: str | None) -> bool:
    """Whether a module is the user's own, rather than a library, whose globals stay as they are."""
    package = str(module_name).partition(".")[0]
    if package == "tinygrad_edu" or package in sys.stdlib_module_names - {"__main__"}:
        return False
    path = getattr(sys.modules.get(package), "__file__", None) or ""
    return package == "__main__" or not path.startswith(sysconfig.get_path("purelib"))
