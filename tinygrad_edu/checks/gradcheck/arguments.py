"""Turning a user's function and arguments into a subject to check, and leaving no trace on them."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import combinations, islice
from typing import Any

import numpy as np

from ...engine.copying import borrowed
from ...engine.node import Node
from ...engine.tensor import Tensor
from ...engine.value import Value
from ...nn.module import Module
from ...ops import Op
from ...ops.arrays import as_array, dtype_of, unwrap
from .subject import Named, Subject, upstream, variable

Function = Callable[..., Any]

_MOST_INTEGERS = 6  # with more integer arguments than this, not every choice of them is tried


@contextmanager
def subject_of(f: Function, inputs: tuple[Any, ...]) -> Iterator[Subject]:
    """f as a function of its float inputs and its modules' parameters.

    Tracked leaves are moved where they are, since f may reach them by another name than its
    argument, as `lambda w: model(x)` does. Afterwards everything is put back.
    """
    arguments = _Arguments(f, inputs)
    with borrowed([*(leaf for _, leaf in arguments.leaves), *(x for x, _ in arguments.buffers)]):
        arguments.promote_integers()
        arguments.drop_unused_modules()
        arguments.keep_float64()
        yield arguments.subject()


class _Arguments:
    def __init__(self, f: Function, inputs: tuple[Any, ...]) -> None:
        self.f, self.names = f, _names(f, len(inputs))
        self.leaves: Named = []
        self.buffers: list[tuple[Tensor, Any]] = []
        self._seen: set[Node] = set()
        self.given = list(map(self._adopt, self.names, inputs))
        self._mentioned: list[list[Node]] = []  # the parameters of each module that f refers to
        for name, module in _modules_behind("", f):
            known = len(self.leaves)
            self._adopt(name, module)
            self._mentioned.append([leaf for _, leaf in self.leaves[known:]])

    def _adopt(self, name: str, x: Any) -> Any:
        """What f is given in place of x."""
        if isinstance(x, Module):
            for key, node in x.state_nodes().items():
                if node.requires_grad and node.is_leaf:
                    self._adopt(f"{name}.{key}".lstrip("."), node)
                elif isinstance(node, Tensor):
                    self.buffers.append((node, node.snapshot()))
            return x
        if isinstance(x, dict):
            return {key: self._adopt(f"{name}[{key!r}]", item) for key, item in x.items()}
        if isinstance(x, list | tuple) and _is_collection(x):
            items = [self._adopt(f"{name}[{i}]", item) for i, item in enumerate(x)]
            return items if isinstance(x, list) else tuple(items)
        if not (isinstance(x, Node) and x.requires_grad and x.is_leaf):
            if _kind(x) != "f":
                return x
            x = variable(_numbers(x))
        if x not in self._seen:
            self._seen.add(x)
            self.leaves.append((name, x))
        return x

    def subject(self) -> Subject:
        given = list(self.given)

        def call() -> Named:
            for node, data in self.buffers:  # such as running means, which each call moves
                node.replace(data.astype(np.float64 if data.dtype.kind == "f" else data.dtype))
            return _outputs("f", self.f(*given))

        return Subject(call, list(self.leaves))

    def promote_integers(self) -> None:
        """The 3 of `gradcheck(f, 3)` is a number to differentiate by, but a label, an index or a
        `dim` is not. Take as many as f accepts fractions for and sends a gradient to."""
        given, leaves = self.given, self.leaves
        integers = [i for i, x in enumerate(given) if _kind(x) in "iu"]

        def promote(chosen: Sequence[int]) -> None:
            self.given = [variable(_numbers(x)) if i in chosen else x for i, x in enumerate(given)]
            self.leaves = leaves + [(self.names[i], self.given[i]) for i in chosen]

        count = len(integers)
        for size in range(count, 0, -1) if count <= _MOST_INTEGERS else (count, 1):
            for chosen in combinations(integers, size):
                promote(chosen)
                if self._has_slopes_after(len(leaves)):
                    return
        promote([] if leaves else integers[:1])

    def _has_slopes_after(self, start: int) -> bool:
        subject = self.subject()
        nudge = 1e-6 * (np.arange(subject.point.size) >= subject.inputs.edges[start])
        try:
            run = subject.centre
            for point in (subject.point - nudge, subject.point + nudge):
                if np.any(np.isnan(subject.values(point)) != np.isnan(run.values)):
                    return False  # as the 2 of (-3) ** 2
            return set(subject.leaves[start:]) <= run.grads(upstream(run.values.size, 0)).keys()
        except Exception:  # whatever f raises when its index is 2.000001
            return False
        finally:
            subject.place(subject.point)

    def drop_unused_modules(self) -> None:
        """f may mention a module without calling it."""
        if self._mentioned:
            subject = self.subject()
            used = {source for node in subject.centre.nodes for source in node.inputs}
            subject.place(subject.point)
            unused = {x for own in self._mentioned if used.isdisjoint(own) for x in own}
            self.leaves = [(name, leaf) for name, leaf in self.leaves if leaf not in unused]

    def keep_float64(self) -> None:
        """A Value times a float32 tensor is float32, but a float64 Tensor times it is float64."""
        subject = self.subject()
        narrowed = any(dtype_of(node) == np.float32 for node in subject.centre.nodes)
        subject.place(subject.point)
        if narrowed:
            twins = {x: variable(np.array(x.data)) for x in self.given if isinstance(x, Value)}
            self.given = [twins[x] if isinstance(x, Value) else x for x in self.given]
            self.leaves = [(name, twins.get(leaf, leaf)) for name, leaf in self.leaves]


def _is_collection(x: Sequence[object]) -> bool:
    """Whether a list holds several arguments, as one of nodes or arrays does, or is one array."""
    return any(
        isinstance(item, Node | Module | np.ndarray | dict)
        or (isinstance(item, list | tuple) and _is_collection(item))
        for item in x
    )


def _numbers(x: Any) -> Any:
    return unwrap(x) if isinstance(x, Node) or np.isscalar(x) else as_array(x)


def _kind(x: object) -> str:
    """NumPy's letter for x's dtype, or "O" if it is an option such as a string or a slice."""
    if isinstance(x, list | tuple) and (_is_collection(x) or not x):
        return "O"
    if isinstance(x, tuple) and not all(isinstance(item, float) for item in x):
        return "O"  # a shape, or an index
    is_data = isinstance(x, Node | int | float | complex | list | tuple) or hasattr(x, "__array__")
    return str(as_array(_numbers(x)).dtype.kind) if is_data else "O"


def _outputs(name: str, result: object) -> Named:
    if isinstance(result, dict) and result:
        return [part for key, x in result.items() for part in _outputs(f"{name}[{key!r}]", x)]
    if isinstance(result, list | tuple) and result:
        return [part for i, x in enumerate(result) for part in _outputs(f"{name}[{i}]", x)]
    if result is None:
        raise TypeError("gradcheck needs a function that returns its result, but f returned None")
    return [(name, result)]


def _names(f: Function, count: int) -> list[str]:
    """The names of f's parameters, as far as they are known."""
    known: list[str] = []
    with suppress(ValueError):  # NumPy's functions may have no signature
        parameters = inspect.signature(f.forward if isinstance(f, Op | Module) else f).parameters
        known = [name for name, p in parameters.items() if p.kind < p.VAR_POSITIONAL]
    return [known[i] if i < len(known) else f"input {i}" for i in range(count)]


def _modules_behind(name: str, x: object, depth: int = 4) -> Named:
    """x if it is a module, and otherwise the modules that it mentions, holds or is bound to."""
    if isinstance(x, Module):
        return [(name, x)]
    parts: Iterable[tuple[Any, Any]] = ()
    if isinstance(x, partial):
        parts = [(name, part) for part in (x.func, *x.args, *x.keywords.values())]
    elif inspect.ismethod(x):
        parts = [(name, x.__self__), (name, x.__func__)]
    elif inspect.isfunction(x):
        with suppress(ValueError):  # a variable of the closure has no value yet
            scope = inspect.getclosurevars(x)
            parts = [*scope.nonlocals.items(), *sorted(scope.globals.items())]
    elif isinstance(x, list | tuple | dict):
        items = x.items() if isinstance(x, dict) else enumerate(x)
        parts = ((f"{name}[{key!r}]", item) for key, item in items)
    elif not (inspect.ismodule(x) or inspect.isclass(x)):
        parts = ((f"{name}.{key}", part) for key, part in getattr(x, "__dict__", {}).items())
    nearby = islice(parts, 64 if depth else 0)  # a longer list is data
    return [found for part in nearby for found in _modules_behind(*part, depth - 1)]
