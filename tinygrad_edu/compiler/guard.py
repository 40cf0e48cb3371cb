"""Knowing, without running any Python, that a call would go just as the last one did.

That is possible only for this library's own classes, whose attributes are the whole truth.
"""

from collections.abc import Collection
from functools import partial, reduce
from operator import iadd, is_
from types import FunctionType, MethodType
from typing import Any, Self

import numpy as np

from ..engine.tensor import Tensor
from ..nn.module import Module
from ..optim import Optimizer

_PACKAGE = __name__.partition(".")[0] + "."


class Guard:
    """`is_complete` says whether what the roots do depends on nothing but what it watches."""

    def __init__(self, *roots: object) -> None:
        self.tensors: list[Tensor] = []
        self.is_complete = True
        self._views: list[Collection[Any]] = []  # live views of attributes and lists
        self._seen: set[int] = set()
        self._look(roots)

    def _look(self, x: Any) -> None:
        if id(x) in self._seen:
            return
        parts: Any = ()
        if isinstance(x, Tensor):
            self.tensors.append(x)
        elif isinstance(x, Module):
            self._seen.add(id(x))
            self._views.append(vars(x).values())
            is_ours = _is_ours(type(x))
            self.is_complete &= is_ours
            parts = vars(x).values() if is_ours else [*x.children(), *x.state_nodes().values()]
        elif isinstance(x, Optimizer):
            self.is_complete &= _is_ours(type(x)) and not any(map(callable, vars(x).values()))
        elif isinstance(x, list | tuple | dict):
            parts = x.values() if isinstance(x, dict) else x
            self._views += [] if isinstance(x, tuple) else [parts]
        elif isinstance(x, MethodType | partial):
            parts = (
                (x.func, x.args, x.keywords) if isinstance(x, partial) else (x.__func__, x.__self__)
            )
        elif isinstance(x, FunctionType):
            self.is_complete &= (
                x.__globals__.get("__name__", "").startswith(_PACKAGE) and not x.__closure__
            )
        else:
            self.is_complete &= isinstance(x, int | float | str | np.generic | None)
        for part in parts:
            self._look(part)

    def armed(self, tensors: list[Tensor], rates: list[Any], grads: bool) -> Self:
        """Note how things stand. A new learning rate is no change, since it is an input."""
        self._rates = []
        for optimizer, group, _ in rates:
            if _is_ours(type(optimizer)):
                self._rates.append((sum(map(len, self._views)) + list(group).index("lr"), group))
            self._views += [group.values(), group["params"]]
        for optimizer in {optimizer for optimizer, _, _ in rates}:
            self._views += [vars(optimizer).values(), optimizer.param_groups]
            self._views += [pack.state.values() for pack in optimizer.packs]
        self._held = [(x, x.raw, x.requires_grad) for x in tensors]
        # A pass adds to a gradient, unless it is None.
        self._graded = [(x, x.raw_grad is None) for x in tensors * grads]
        self._then = reduce(iadd, self._views, list[Any]())
        return self

    def holds(self) -> bool:
        for tensor, raw, is_tracked in self._held:
            if tensor.raw is not raw or tensor.requires_grad is not is_tracked:
                return False
        for tensor, has_none in self._graded:
            if (tensor.raw_grad is None) is not has_none:
                return False
        for place, group in self._rates:
            self._then[place] = group["lr"]
        now: list[Any] = reduce(iadd, self._views, [])
        return len(now) == len(self._then) and all(map(is_, now, self._then))


def _is_ours(kind: type) -> bool:
    return kind.__module__.startswith(_PACKAGE)
