"""`compile`: a whole training step as one call into machine code."""

from collections.abc import Callable, Iterator
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from ..engine import random
from ..engine.grad_mode import enable_grad
from ..engine.tensor import Tensor
from ..engine.value import Value
from ..errors import CompileError, ShapeError
from ..nn.module import Module
from ..ops.arrays import Array, numbers
from ..optim import Optimizer
from .generate import SourceWriter
from .instructions import Constant
from .memory import allocate
from .native import to_machine_code
from .trace import FOREIGN_RANDOMNESS, trace_step
from .watch import Watch
from .weights import Weights

MAX_PROGRAMS = 16  # batch shapes whose memory is kept


def compile(
    model: Module, optimizer: Optimizer, loss: Callable[..., Any] | None = None
) -> "CompiledStep":
    """Make a function `step(x, y)` that trains on one batch and returns the loss as a float.

    It does what `zero_grad`, `loss(model(x), y)`, `backward` and `step` do, but leaves `.grad`
    alone, and changes nothing if the loss is not finite. The first call compiles, which takes a few
    seconds; `step.source` is then the generated code. `loss=None` means `model.loss`.

    >>> from tinygrad_edu import nn, optim
    >>> model = nn.Linear(1, 1)
    >>> step = compile(model, optim.SGD(model.parameters(), lr=0.1), nn.functional.mse_loss)
    >>> step([[1.0]], [[3.0]]) > step([[1.0]], [[3.0]])
    True
    """
    return CompiledStep(model, optimizer, loss)


class Program:
    """The machine code and the scratch memory for one shape of batch."""

    def __init__(self, plan: SourceWriter, weights: Weights) -> None:
        trace, dtype = plan.trace, plan.scratch.dtype
        self.source, self.weights = plan.source, weights
        self.train = to_machine_code(
            plan.source, plan.weights.dtype, dtype, trace.x.dtype, trace.y.dtype
        )
        self.scratch = allocate(dtype)
        self.draws = [
            (plan.fields[d.instruction].of(self.scratch, d.instruction.shape), d)
            for d in trace.draws
        ]
        self.has_given_up = False
        for x, values in _constants(plan):
            plan.fields[x].of(self.scratch, x.shape)[...] = values


def _constants(plan: SourceWriter) -> Iterator[tuple[Constant, Array]]:
    return ((x, x.values) for x in plan.fields if isinstance(x, Constant))


class _Replay:
    """Stands in for the random generator, and repeats the draws of a step that gave up."""

    def __init__(self, program: Program) -> None:
        self._draws, self.source = iter(program.draws), self

    def __getattr__(self, method: str) -> Callable[..., Array]:
        return lambda *arguments: next(self._draws)[0].copy()


class CompiledStep:
    """See `compile`.

    The machine code handles the ordinary case only. On anything else, such as a bad label or a NaN,
    it stops before changing a weight, and the eager engine takes that step, or raises its error.
    """

    def __init__(
        self, model: Module, optimizer: Optimizer, loss: Callable[..., Any] | None
    ) -> None:
        if not isinstance(model, Module) or not isinstance(optimizer, Optimizer):
            raise TypeError(
                "compile takes a module and an optimizer: compile(model, optimizer, loss)"
            )
        if loss is None and not hasattr(model, "loss"):
            raise TypeError(
                f"{type(model).__name__} has no loss of its own. Pass one, as in loss=F.mse_loss"
            )
        if any(isinstance(p, Value) for p in (*model.parameters(), *optimizer.parameters)):
            raise CompileError(
                "compile works on Tensors, but this model is made of Values. Use nn.Linear"
            )
        self.model, self.optimizer, self.loss = model, optimizer, loss
        self._programs: dict[Any, Program] = {}
        self._weights: dict[Any, Weights] = {}
        self._watch = Watch(())
        self._own: WeakValueDictionary[int, Tensor] = WeakValueDictionary()  # see `_trace`
        self._latest: Program | None = None
        self._one_loss = np.zeros(1)

    def __reduce__(self) -> tuple[Any, ...]:
        return CompiledStep, (self.model, self.optimizer, self.loss)  # a copy compiles afresh

    @property
    def source(self) -> str:
        """The Python that was generated for the latest step."""
        if self._latest is None:
            raise CompileError("there is no code until the shapes are known. Call step(x, y) first")
        return self._latest.source

    @property
    def may_draw(self) -> bool:
        """False once it is known that a step draws no random numbers."""
        return self._latest is None or bool(self._latest.draws)

    def __call__(self, x: Any, y: Any) -> float:
        if type(x) is not np.ndarray or type(y) is not np.ndarray:
            x, y = _array(x), _array(y)
        program = self._programs.get((x.shape, x.dtype, y.shape, y.dtype))
        if program is None or not (self._watch.unchanged() and program.weights.refresh()):
            x, y = _array(x), _array(y)
            program = self._prepare(x, y)
        if self._train(program, x, y, self._one_loss):
            return self._one_loss.item()
        return self._take_eagerly(program, x, y)

    def many(self, x: Array, y: Array, batch_size: int, steps: int) -> Array:
        """Take steps on consecutive batches of x and y, going round again after the last, without
        coming back to Python. Return their losses, stopping at one that is not finite."""
        x, y = np.ascontiguousarray(_array(x)), np.ascontiguousarray(_array(y))
        losses, done = np.empty(steps), 0
        if not 0 < batch_size <= len(x) == len(y) or len(x) % batch_size:
            raise ShapeError(f"{len(x)} and {len(y)} rows are not whole batches of {batch_size}")
        while done < steps:
            start = done * batch_size % len(x)
            program = self._prepare(x[:batch_size], y[:batch_size])
            if program.draws:
                count = 1
            else:  # after a step that gave up, first finish that round
                count = min(steps - done, (len(x) - start) // batch_size) if start else steps - done
            taken = self._train(program, x[start:], y[start:], losses[done : done + count])
            done += taken
            if taken < count:
                rows = slice(start := done * batch_size % len(x), start + batch_size)
                losses[done] = self._take_eagerly(program, x[rows], y[rows])
                done += 1
                if not np.isfinite(losses[done - 1]):
                    break
        return losses[:done]

    def _train(self, program: Program, x: Array, y: Array, losses: Array) -> int:
        self._latest, weights = program, program.weights
        for field, draw in program.draws:
            field[...] = getattr(random.source(), draw.method)(*draw.arguments)
        taken = program.train(
            weights.memory, program.scratch, x.ravel(), y.ravel(), losses, self.optimizer.lr
        )
        for pack in weights.packs:
            pack.steps += taken
        return taken

    def _loss_of(self, x: Any, y: Any) -> Any:
        return (self.loss or self.model.loss)(self.model(x), y)  # type: ignore[attr-defined]

    def _take_eagerly(self, program: Program, x: Array, y: Array) -> float:
        buffers = [(t, t.snapshot()) for t in program.weights.written if not t.requires_grad]
        grads = [p.raw_grad for p in self.optimizer.parameters]
        loss = np.nan
        try:
            with random.using(_Replay(program)), enable_grad():
                node = self._loss_of(Tensor(x), Tensor(y))
                loss = node.item()
                if np.isfinite(loss):
                    self.optimizer.zero_grad()
                    node.backward()
                    self.optimizer.step()
        finally:
            for p, grad in zip(self.optimizer.parameters, grads, strict=True):
                p.grad = grad
            if not np.isfinite(loss):
                for tensor, data in buffers:
                    tensor.replace(data)
        if np.isfinite(loss) and not program.has_given_up:
            # This batch was valid, but not like the traced one. Its own trace covers both kinds.
            self._programs = {key: p for key, p in self._programs.items() if p is not program}
            self._prepare(x, y).has_given_up = True
        return float(loss)

    def _prepare(self, x: Array, y: Array) -> Program:
        """The program for this batch, with up-to-date weights. Trace again if anything changed."""
        key = (x.shape, x.dtype, y.shape, y.dtype)
        program, is_same = self._programs.get(key), self._watch.unchanged()
        if is_same and program and (program.weights.refresh() or program.weights.adopt()):
            return program
        if program or not is_same or not 0 < len(self._programs) < MAX_PROGRAMS:
            self._start_afresh()
        plan = self._trace(x, y)
        if _fingerprint(plan) != _fingerprint(self._trace(x, y)):
            raise CompileError(FOREIGN_RANDOMNESS)

        weights = Weights(self.optimizer, plan)
        packs = [tuple(map(id, pack.parameters)) for pack in plan.trace.packs]
        layout = (plan.weights.dtype, tuple(map(id, weights.written)), *packs)
        shared = self._weights.get(layout)
        if shared is None or not (shared.refresh() or shared.adopt()):
            shared = self._weights[layout] = weights
            weights.adopt()
        self._programs[key] = Program(plan, shared)
        return self._programs[key]

    def _start_afresh(self) -> None:
        if getattr(self.optimizer.step, "__func__", None) is not Optimizer.step:
            raise CompileError(
                f"{type(self.optimizer).__name__} has a step() of its own, which cannot be "
                "compiled. Override update() instead"
            )
        self._programs, self._weights = {}, {}
        self._watch = Watch((self.model, self.loss, self.optimizer))

    def _trace(self, x: Array, y: Array) -> SourceWriter:
        names = {tensor: name for name, tensor in reversed(self.model.state_nodes().items())}
        tensors = {t: names.get(t) or t.label or "tensor" for t in self._watch.tensors}
        trace = trace_step(self._loss_of, self.optimizer, tensors, self._watch, x, y)
        # An attribute that forward assigns to is written in place, so it needs a tensor of its own.
        shared = [change for change in trace.assigned if id(change.old) not in self._own]
        for _, old, _, (attributes, name) in shared:
            attributes[name] = Tensor(old, label=old.label)
            self._own[id(attributes[name])] = attributes[name]
        if shared:
            self._start_afresh()
        return self._trace(x, y) if shared else SourceWriter(trace)


def _fingerprint(plan: SourceWriter) -> Any:
    return plan.source, [values.tobytes() for _, values in _constants(plan)]


def _array(data: Any) -> Array:
    array: Array = numbers(data)
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))
