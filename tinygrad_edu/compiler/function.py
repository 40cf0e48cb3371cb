"""A compiled function: run the Python on tracers, find the program for what it did, and run it."""

from collections.abc import Callable, Iterable
from itertools import repeat
from typing import Any

import numpy as np

from ..engine.grad_mode import is_recording
from ..engine.interpreter import interpreter
from ..engine.node import Node
from ..engine.tensor import Tensor
from ..errors import CompileError
from ..nn.module import Module
from ..ops.arrays import FLOATS, unwrap
from ..transforms.trees import is_container, leaves, rebuilt
from .binding import Binding
from .guard import Guard
from .native.driver import lock
from .program import Program
from .storage import allocate
from .tracing.ending import COMPILED, Ending
from .tracing.entries import Entry
from .tracing.session import Session
from .tracing.tracer import Tracer

MOST_PROGRAMS = 64  # then they are forgotten, though their kernels are not
FAILED = object()


class CompiledFunction:
    """See `compile`.

    The machine code handles the ordinary case only. On anything else, such as a bad label or a NaN,
    it stops before changing anything, and the eager engine makes that call, or raises its error.
    """

    keeps_grads = True  # whether the `.grad` that tensors come with can matter

    def __init__(self, f: Callable[..., Any], frozen: bool) -> None:
        self.f, self.frozen = f, frozen
        self.eager_calls = 0  # how often the machine code has given up
        self._doubts: set[str] = set()
        self._scratch = allocate((0,), np.dtype(np.int8))
        self._latest: Binding | None = None
        self._may_skip = True
        self._early = self._met = list[Tensor]()
        self._touched: Iterable[Tensor] = ()
        self._forget()

    def _forget(self) -> None:
        self._root, self._programs = Entry(), dict[object, Program]()
        self._bindings: dict[object, Binding] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.f, self.frozen)  # a copy compiles afresh

    @property
    def source(self) -> str:
        """The loops that the latest call ran, in Python's notation."""
        if self._latest is None:
            raise CompileError("there is no code until the shapes are known. Call it first")
        return self._latest.program.source()

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        tree, given = [arguments, options], list[Any]()
        key = is_recording(), _signature(tree, given)
        if interpreter.get() or any(map(_needs_graph, given)):
            return self.f(*arguments, **options)
        with lock:
            binding = self._bindings.get(key)
            if binding is not None and binding.guard.holds():
                self._latest, arrays = binding, [unwrap(x) for x in given if _is_input(x)]
                outputs = binding.repeat(arrays)
                return (
                    self._give_up(arguments, options)
                    if outputs is None
                    else binding.result_of(outputs)
                )
            tracked = [x for x in given if isinstance(x, Tensor) and x.requires_grad]
            try:
                result = self._check(key, lambda session: self._trace(session, tree), tracked)
            finally:
                _substitute(tree, _resolved)
            return self._give_up(arguments, options) if result is FAILED else result

    def _trace(self, session: Session, tree: list[Any]) -> Any:
        """Arrays are swapped for tracers even inside lists and dicts, which f may change."""
        try:
            arguments, options = _substitute(
                tree, lambda x: session.stand_in(x) if _is_input(x) else x
            )
            self._meet_early(session)
            return self.f(*arguments, **options)
        finally:
            _substitute(tree, lambda x: session.stand_ins.get(id(x), (x,))[0])

    def _meet_early(self, session: Session) -> None:
        """If the Python is to be skipped, it must not have read any tensor's array directly."""
        for tensor in self._early:
            session.meet(tensor)
        self._early = list(session.met)

    def _roots(self) -> tuple[object, ...]:
        return (self.f,)

    def _give_up(self, arguments: Any, options: Any) -> Any:
        self.eager_calls += 1
        self._bindings = {}  # there may be a new doubt
        return self.f(*arguments, **options)

    def _check(self, key: object, trace: Callable[[Session], Any], tracked: list[Tensor]) -> Any:
        """Run the Python on tracers, and then its program."""
        if max(len(self._programs), len(self._bindings)) > MOST_PROGRAMS:
            self._forget()
        guard = Guard(*self._roots()) if self._may_skip else None
        self._may_skip = guard is not None and (self.frozen or guard.is_complete)
        self._early = [*guard.tensors, *tracked, *self._met] if guard and self._may_skip else []
        session, ending, outputs = Session(self._root, self._doubts, self.keeps_grads), None, None
        token = interpreter.set(session)
        try:
            try:
                result = trace(session)
            finally:
                interpreter.reset(token)
            is_resumed = type(result) is Binding  # see `CompiledStep`
            ending = Ending(session, result, not is_resumed)
            if ending.complaint:
                raise CompileError(
                    f"the call writes to an argument that {ending.complaint}. Write to a copy of it"
                )
            self._touched = ending.met
            binding = self._latest = result if is_resumed else self._bind(session, ending)
            if is_resumed:
                binding.give(session.inputs.values())
                if ending.kept:
                    ending.work_out()
            outputs = binding.outputs()
        finally:
            if outputs is None:
                ending = ending or Ending(session, None, False)
                session.undo()
                ending.work_out()
        if outputs is None or is_resumed:
            return FAILED if outputs is None else outputs[-1].item()
        ending.complete(outputs)
        self._met = list(ending.met) if self.frozen and ending.is_regular else []
        if ending.is_regular and self._arm(binding, guard, ending, result):
            self._bindings[key] = binding
        return _substitute(result, _resolved)

    def _bind(self, session: Session, ending: Ending) -> Binding:
        outputs = [entry for entry, _ in (*ending.outputs, *ending.kept)]
        key = session.last, tuple(outputs), tuple(ending.writes)
        if key not in self._programs:
            modules = [x for x in self._roots() if isinstance(x, Module)]
            known = {t: name for x in modules for name, t in x.state_nodes().items()}
            names = {entry: known.get(t, t.label) for t, (entry, *_) in ending.met.items()}
            self._programs[key] = Program(session.last, outputs, ending.writes, names)
        program = self._programs[key]
        if self._scratch.size < program.scratch_bytes:  # the programs take turns, so they share it
            self._scratch = allocate((program.scratch_bytes,), np.dtype(np.int8))
        return Binding(program, session, self._scratch, [effect for _, effect in ending.outputs])

    def _arm(self, binding: Binding, guard: Guard | None, ending: Ending, result: Any) -> bool:
        """Get the binding ready for later calls to skip the Python, if they may."""
        if not (guard and self._may_skip) or ending.session.has_looked:
            return False
        makers = [ending.maker_of(x) for x in leaves(result, is_container)]
        if len(self._early) < len(ending.met) or not all(makers):
            return False
        for tensor, (_, grad, had_none) in ending.met.items() if self.keeps_grads else ():
            if grad in binding.program.reads or had_none != (tensor.raw_grad is None):
                return False  # the next call would find other gradients
        tree = rebuilt(result, repeat(None), is_container)
        binding.result_of = lambda arrays: rebuilt(tree, [f(arrays) for f in makers], is_container)
        binding.guard = guard.armed(list(ending.met), ending.session.rates, self.keeps_grads)
        return True


def _is_input(x: Any) -> bool:
    if isinstance(x, Tensor):
        return not x.requires_grad
    return (
        type(x) is np.ndarray and (x.dtype in FLOATS or x.dtype.kind in "iub") and x.dtype.isnative
    )


def _needs_graph(x: Any) -> bool:
    """Whether the caller is differentiating through this call."""
    return isinstance(x, Node) and (x.op not in (None, COMPILED) or not isinstance(x, Tensor))


def _signature(x: Any, found: list[Any]) -> object:
    """What must stay the same for a program to be run unchecked. The leaves go into `found`."""
    if is_container(x):
        items = x.values() if isinstance(x, dict) else x
        return type(x), *[_signature(item, found) for item in items], *(x if items is not x else ())
    found.append(x)
    if _is_input(x):
        return type(x), x.shape, x.dtype
    # Anything else, such as a DataFrame, may have changed inside, so it matches nothing.
    return (type(x), x) if isinstance(x, int | float | str | Tensor | Module | None) else object()


def _substitute(tree: Any, change: Callable[[Any], Any]) -> Any:
    """Change every leaf. Lists and dicts are changed in place."""
    if not is_container(tree):
        return change(tree)
    if isinstance(tree, tuple):
        items = [_substitute(item, change) for item in tree]
        return type(tree)(*items) if hasattr(tree, "_fields") else tuple(items)
    for key, item in tree.items() if isinstance(tree, dict) else enumerate(tree):
        tree[key] = _substitute(item, change)
    return tree


def _resolved(x: Any) -> Any:
    return x.raw if type(x) is Tracer else x
