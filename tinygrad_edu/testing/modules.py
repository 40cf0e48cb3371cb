"""`check_module`: does a student's layer list its weights, and do their gradients reach them?"""

import inspect
import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from typing import Any, NamedTuple

import numpy as np
from hypothesis import strategies as st

from ..checks.gradcheck import gradcheck
from ..checks.gradcheck.differences import Gauge
from ..checks.gradcheck.subject import flattened, upstream
from ..checks.wording import listed, shown
from ..engine.backward import topological_order
from ..engine.copying import borrowed
from ..engine.node import Node
from ..engine.random import Generator, using
from ..engine.tensor import Tensor
from ..nn.module import Parameter
from ..ops.arrays import Array, as_array, unwrap
from ..transforms.trees import is_container, leaves
from .search import Passed, error_of, require, same, search


class _Trial(NamedTuple):
    rows: int | None  # how many rows of the example are kept
    noise: float  # how far its numbers are moved
    seed: int  # if not 0, the weights are moved too: ones and zeros hide many faults


def check_module(
    layer: Any, x: Any, *, reference: Callable[..., Any] | None = None, examples: int = 10
) -> Passed:
    """Check a layer that can be called on x and has `parameters()`, around x and its own weights.

    The weights that its output depends on must be the ones listed, and every gradient must match
    finite differences. `reference(layer, x)`, if given, computes the right output.

    >>> from tinygrad_edu import nn
    >>> print(check_module(nn.Linear(2, 3), [[1.0, 2.0]]))  # doctest: +ELLIPSIS
    Linear passed on ... inputs of shape (1, 2), with gradients for x, weight, bias.
    Not checked: its output, for want of a reference.
    """
    if isinstance(layer, type) or not (callable(layer) and hasattr(layer, "parameters")):
        raise TypeError(f"check_module needs a layer that has parameters(), not {layer!r}")
    name, example = type(layer).__name__, np.array(as_array(unwrap(x)))
    bench = _Bench(layer, reference)
    if example.dtype.kind == "f" or not error_of(bench.fits, example + 0.5):
        example = example.astype(float)  # or else its integers are indices

    def inputs(trial: _Trial) -> Array:
        x = example[: trial.rows] if trial.rows else example
        noise = np.random.default_rng(trial.seed).normal(0, trial.noise, x.shape).round(2)
        return x + noise if x.dtype.kind == "f" else x

    def check(trial: _Trial) -> bool:
        is_given = not (trial.rows or trial.noise or trial.seed)
        if not is_given and error_of(bench.fits, inputs(trial)):
            return False  # the layer need not take other sizes, or numbers outside its domain
        return bench.check(inputs(trial), trial.seed)

    def spell(trial: _Trial) -> str:
        return f"{name}({shown(inputs(trial), 6)})" + ", with other weights," * bool(trial.seed)

    rows = [n for n in (1, 2, 3) if example.ndim > 1 and n < len(example)]
    sizes, noises = st.sampled_from([*rows, None]), st.sampled_from([0, 1, 0.1, 4])
    drawn = st.builds(_Trial, sizes, noises, st.integers(0, 9))
    cases = search(check, spell, drawn, [_Trial(None, 0, 0), _Trial(None, 1, 1)], examples=examples)
    require(cases, f"no gradient of {name} could be judged. Give it another input")
    idle = [bench.name(p) for p in bench.weights if id(p) not in bench.used]
    require(not idle, f"{name} lists {listed(idle)}, but never uses it, so it cannot learn.")
    shapes = ", ".join(map(str, sorted({inputs(trial).shape for trial in cases})))
    names = ["x"] * (example.dtype.kind == "f" and bench.is_ours) + [
        *map(bench.name, bench.weights)
    ]
    fixed = {bench.name(p): 0 for p in bench.all if not getattr(p, "requires_grad", True)}
    left_out = [f"what is not trained: {listed([*fixed])}"] if fixed else []
    left_out += ["its output, for want of a reference"] * (reference is None)
    covered = f"inputs of shape {shapes}, with gradients for {listed(names)}"
    return Passed(name, cases, covered, left_out)


class _Bench:
    """Runs a layer, whose nodes may be ours or the student's own, and leaves no trace on it."""

    def __init__(self, layer: Any, reference: Callable[..., Any] | None) -> None:
        self.layer, self.reference = layer, reference
        held = list(_held("", layer, set()))
        self.nodes = [(name, x) for name, x in held if _is_node(x)]
        self.holders = [(x, copy(x)) for _, x in held if isinstance(x, list | dict | np.ndarray)]
        self.listed = list(layer.parameters())
        self.weights = [p for p in self.listed if getattr(p, "requires_grad", True)]
        self.nodes += [(f"parameters()[{i}]", p) for i, p in enumerate(self.listed) if _is_node(p)]
        self.all = [p for _, p in self.nodes]
        self.is_ours = all(isinstance(p, Node) for p in self.all)
        self.used: set[int] = set()  # by id, as a student's node may have its own ==

    def name(self, p: Any) -> str:
        return next(name for name, x in self.nodes if x is p)

    def _rewind(self) -> None:
        for holder, contents in self.holders:
            if isinstance(holder, dict):
                holder.clear()
                holder.update(contents)
            elif isinstance(holder, list):
                holder[:] = contents
            elif holder.flags.writeable:
                holder[...] = contents

    @contextmanager
    def _lent(self) -> Iterator[None]:
        foreign = [(p, p.data, p.grad) for p in self.all if not isinstance(p, Node)]
        streams = random.getstate(), np.random.get_state()
        try:
            with borrowed(p for p in self.all if isinstance(p, Node)):
                yield
        finally:
            self._rewind()
            random.setstate(streams[0])
            np.random.set_state(streams[1])
            for p, data, grad in foreign:
                p.data, p.grad = data, grad

    def _call(self, x: Any) -> list[Any]:
        """The outputs. Every call starts from the same state, and drops the same units."""
        self._rewind()
        random.seed(0)
        np.random.seed(0)
        return leaves(self.layer(x), is_container)

    def _outputs(self, x: Array) -> list[Any]:
        with using(Generator(0)):
            return self._call(Tensor(x) if self.is_ours else x.tolist())

    def fits(self, x: Array) -> None:
        with self._lent():
            self._outputs(x)

    def check(self, x: Array, seed: int) -> bool:
        with self._lent():
            for p in self.listed:
                require(_is_node(p), f"parameters() must give the nodes themselves, not {p!r}.")
                is_once = sum(q is p for q in self.listed) == 1
                require(is_once, f"{self.name(p)} is listed twice, so it would take double steps.")
                require(not _is_computed(p), f"{self.name(p)} {_COMPUTED}")
            noise = np.random.default_rng(seed)
            for p in self.weights if seed else ():
                p.data = p.data + noise.normal(0, 0.3, np.shape(p.data))
            outputs = self._outputs(x)
            require(outputs and outputs[0] is not None, "It returns nothing.")
            is_same = [*map(id, self.layer.parameters())] == [*map(id, self.listed)]
            require(is_same, _MADE_IN_FORWARD)
            if self.reference is not None:
                right = self.reference(self.layer, Tensor(x) if self.is_ours else x)
                same("the output", _numbers(outputs), _numbers(leaves(right, is_container)), 1e-5)
            return self._check_ours(x, outputs) if self.is_ours else self._check_theirs(x, outputs)

    def _check_ours(self, x: Array, outputs: list[Any]) -> bool:
        graph = {n for out in outputs if isinstance(out, Node) for n in topological_order(out)}
        self.used |= set(map(id, graph))
        for name, p in self.nodes:
            if p in graph and p.requires_grad and p not in set(self.listed):
                raise AssertionError(f"{name} {_COMPUTED if _is_computed(p) else _UNLISTED}")
        strays = {p for p in graph if isinstance(p, Parameter) and p.requires_grad}
        require(strays <= set(self.listed), _MADE_IN_FORWARD)
        named = {self.name(p): p for p in self.weights}

        def f(x: Tensor, weights: object) -> Any:  # gradcheck moves the weights where they are
            outputs = self._call(x.clone())
            return outputs if outputs[1:] else outputs[0]

        if x.dtype.kind != "f":
            return bool(gradcheck(lambda weights: f(Tensor(x), weights), named))
        return bool(gradcheck(f, x, named))

    def _reads(self, p: Any, x: Array) -> bool:
        """A gradient of 0 may be a dead unit's. But only an unused weight can hold None."""
        number, p.data = p.data, None
        error = error_of(self._outputs, x)
        p.data = number
        return error is not None

    def _check_theirs(self, x: Array, outputs: list[Any]) -> bool:
        """gradcheck cannot read another engine's graph, but its gauge needs only numbers."""
        for p in self.all:
            p.grad = 0.0
        g = upstream(len(outputs), 0)
        terms = [out * type(out)(float(k)) for out, k in zip(outputs, g, strict=True)]
        require(all(map(_is_node, terms)), "The graph is cut: an output is a plain number.")
        sum(terms[1:], terms[0]).backward()
        for name, p in self.nodes:
            require(not p.grad or any(q is p for q in self.listed), f"{name} {_UNLISTED}")
        for p in self.weights:
            if id(p) in self.used or p.grad or self._reads(p, x):
                self.used.add(id(p))

        def f(point: Array) -> Array:
            for p, number in zip(self.weights, point.tolist(), strict=True):
                p.data = number
            return flattened([_numbers(self._outputs(x))])

        gauge, judged = Gauge(f, _numbers(self.weights).ravel(), g[None], float), False
        for i in np.random.default_rng(0).permutation(len(self.weights))[:64]:
            p, measured = self.weights[i], gauge.measure(np.array([i]), np.array([1e-4]))
            slope, error = measured.slope[0], 3 * measured.error[0] + 1e-6
            judged = judged or measured.smooth[0]
            require(
                not measured.smooth[0] or abs(p.grad - slope) <= error + 1e-4 * abs(slope),
                f"{self.name(p)}.grad is {p.grad:.6g}, but finite differences give {slope:.6g}.\n"
                "If the engine passes check_engine, the graph is cut: look for .data in the layer.",
            )
        return judged


_UNLISTED = (
    "affects the output, but is missing from parameters(), so no optimizer will train it. "
    "An nn.Module lists a tensor only if it is an nn.Parameter."
)
_COMPUTED = (
    "is computed from another node, so it is no leaf and cannot be trained. Scale the numbers "
    "first, and make the parameter last: nn.Parameter(0.1 * tg.randn(3))."
)
_MADE_IN_FORWARD = (
    "It uses a parameter that it did not list before the call. Make each weight and layer once, "
    "in __init__, and keep it in an attribute."
)


def _is_node(x: object) -> bool:
    return hasattr(x, "backward") and hasattr(x, "data")


def _is_computed(p: object) -> bool:
    return isinstance(p, Node) and not p.is_leaf


def _numbers(nodes: list[Any]) -> Array:
    arrays = [np.array(x.data if _is_node(x) else x, float) for x in nodes]
    return arrays[0] if len(arrays) == 1 else flattened(arrays)


def _held(name: str, x: Any, seen: set[int]) -> Iterator[tuple[str, Any]]:
    """Everything that x holds, in attributes and containers, with the name that leads to it."""
    if id(x) in seen or inspect.isclass(x) or inspect.ismodule(x) or inspect.isroutine(x):
        return
    seen.add(id(x))
    yield name, x
    if isinstance(x, dict | list | tuple):
        for key, item in x.items() if isinstance(x, dict) else enumerate(x):
            yield from _held(f"{name}.{key}".lstrip("."), item, seen)
    elif hasattr(x, "__dict__") and not _is_node(x):
        yield from _held(name, vars(x), seen)
