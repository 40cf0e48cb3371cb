"""One training step, run on tracers: the real forward pass, the real rules, the real update."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..engine import random
from ..engine.backward import seed, topological_order
from ..engine.copying import borrowed
from ..engine.grad_mode import enable_grad
from ..engine.node import Node
from ..engine.tensor import Tensor
from ..errors import CompileError
from ..ops.arrays import Array
from ..ops.quiet import quietly
from ..ops.shapes import cat, reshape
from ..optim.optimizer import Optimizer, without_subnormals
from ..optim.pack import Pack
from ..transforms.reverse import pull_back
from .builder import BOOL, Builder
from .instructions import Instruction
from .tracer import Tracer, instruction_of
from .watch import Change, Watch

FOREIGN_RANDOMNESS = (
    "the step would do something different when run again, so it cannot be compiled. For random "
    "numbers use tg.rand, tg.randn or dropout, without generator="
)


@dataclass
class Draw:
    """An input that is filled with new random numbers before every step."""

    instruction: Instruction
    method: str
    arguments: tuple[Any, ...]


@dataclass
class PackSlots:
    """Where a pack of parameters is kept."""

    parameters: list[Any]
    flat: Instruction
    state: dict[str, Instruction]
    steps: Instruction


@dataclass
class Trace:
    """What a step reads, and what it must compute."""

    builder: Builder
    x: Instruction
    y: Instruction
    lr: Instruction
    loss: Instruction = field(init=False)
    assigned: list[Change] = field(default_factory=list)  # the attributes given a new tensor
    draws: list[Draw] = field(default_factory=list)
    tensors: dict[Tensor, Instruction] = field(default_factory=dict)  # parameters and buffers
    packs: list[PackSlots] = field(default_factory=list)
    # (where, what), in groups. Nothing is written until all the checks have passed.
    writes: list[list[tuple[Instruction, Instruction]]] = field(default_factory=list)

    def written(self) -> list[Tensor]:
        """The tensors that a step changes."""
        targets = {where for group in self.writes for where, _ in group}
        trained = {parameter for pack in self.packs for parameter in pack.parameters}
        return [t for t, x in self.tensors.items() if t in trained or x in targets]

    def tracer(self, name: str, example: Any) -> Tracer:
        array = np.asarray(example)
        return Tracer(self.builder, Instruction(name, array.shape, array.dtype), example)


class _TracedRandomness:
    """Stands in for the random generator: each draw becomes an input of the step."""

    def __init__(self, trace: Trace) -> None:
        self._trace, self._examples = trace, random.Generator(0).source
        self.source = self

    def __getattr__(self, method: str) -> Callable[..., Tracer]:
        def draw(*arguments: Any) -> Tracer:
            tracer = self._trace.tracer("random", getattr(self._examples, method)(*arguments))
            self._trace.draws.append(Draw(tracer.instruction, method, arguments))
            return tracer

        if method == "manual_seed":
            raise CompileError("a step that calls manual_seed cannot be compiled")
        return draw


@quietly
def trace_step(
    loss_of: Callable[[Any, Any], Any],
    optimizer: Optimizer,
    tensors: dict[Tensor, str],
    watch: Watch,
    x: Array,
    y: Array,
) -> Trace:
    """Trace `loss_of(x, y)`, its gradients and the update. Nothing is changed."""
    inputs = [Instruction(name, a.shape, a.dtype) for name, a in (("x", x), ("y", y))]
    trace = Trace(Builder(), inputs[0], inputs[1], Instruction("lr", (), np.dtype(float)))
    builder, randomness = trace.builder, _TracedRandomness(trace)
    with _holding_tracers(trace, tensors, optimizer), random.using(randomness), enable_grad():
        with _noting_changes(watch, trace.assigned):
            batch = Tracer(builder, trace.x, x), Tracer(builder, trace.y, y)
            loss = loss_of(*map(Tensor.wrap, batch))
        _assign(trace.assigned, tensors)
        if not isinstance(loss, Node):
            raise TypeError(f"the loss must be a Tensor, not {type(loss).__name__}")
        with _noting_changes(watch, changes := list[Change]()):
            grads = _gradients(loss)
        trace.loss = builder.reshape(instruction_of(builder, loss), ())
        builder.check(builder.formula("finite", "abs({0}) < np.inf", BOOL, trace.loss))
        now = {tensor: tensor.raw for tensor in tensors}

    packs = optimizer.packs_of([p for p in optimizer.parameters if p.requires_grad and p in grads])
    with (
        _holding_tracers(trace, {}, optimizer),
        random.using(randomness),
        _noting_changes(watch, changes),
    ):
        known = set(vars(optimizer))
        for pack in packs:
            _trace_update(trace, optimizer, pack, [now.pop(p) for p in pack.parameters], grads)
        for name in vars(optimizer).keys() - known:
            changes.append(Change(repr(name), new=vars(optimizer).pop(name)))
    if changes:
        raise _unrepeatable(changes[0].name)
    for tensor, data in now.items():
        old, new = trace.tensors[tensor], instruction_of(builder, data)
        if new is not old:
            if new.shape != old.shape:
                raise CompileError(f"{old.name} changes its shape during a step")
            trace.writes.append([(old, builder.copy(builder.cast(new, old.dtype)))])
    return trace


def _gradients(loss: Node) -> dict[Any, Any]:
    visited: list[Any] = []

    def operands_of(node: Node) -> Any:
        visited.append(node.op)
        return node.saved

    try:
        return pull_back(topological_order(loss), seed(loss), operands_of)
    except CompileError as error:
        raise CompileError(
            f"a rule of the op {visited[-1].name!r} cannot be compiled: {error}"
        ) from error


@contextmanager
def _holding_tracers(trace: Trace, tensors: dict[Tensor, str], optimizer: Any) -> Iterator[None]:
    """Put tracers in place of the tensors' arrays and the learning rate, for a while."""
    lr = Tracer(trace.builder, trace.lr, optimizer.lr)
    with optimizer.standing_in_for_lr(lr), borrowed(tensors):
        for tensor, name in tensors.items():
            tensor.replace(trace.tracer(name, tensor.raw))
            tensor.grad, trace.tensors[tensor] = None, tensor.raw.instruction
        yield
        if any(tensor.raw_grad is not None for tensor in tensors):
            raise CompileError("backward() inside a step cannot be compiled. Use tg.gradients")
        if carried := [name for tensor, name in tensors.items() if tensor.op is not None]:
            raise _unrepeatable(f"the graph behind {carried[0]}")


@contextmanager
def _noting_changes(watch: Watch, changes: list[Change]) -> Iterator[None]:
    """Undo what the traced code does to Python's own state, and add it to `changes`."""
    states = watch.random_states()
    try:
        yield
    finally:
        changes += watch.undo_changes()
    if watch.random_states() != states:
        raise CompileError(FOREIGN_RANDOMNESS)


def _assign(changes: list[Change], tensors: dict[Tensor, str]) -> None:
    """`self.mean = 0.9 * self.mean + ...` in forward becomes a write to the old tensor."""
    for name, old, new, _ in changes:
        are_tensors = isinstance(old, Tensor) and old in tensors and isinstance(new, Tensor)
        if not are_tensors or old.requires_grad or new.requires_grad:
            raise _unrepeatable(name)
    for change, data in [(change, change.new.raw) for change in changes]:
        change.old.raw = data


def _unrepeatable(name: str) -> CompileError:
    return CompileError(
        f"the step changes {name}, which compiled code could not repeat. To carry numbers from "
        "step to step, use the module's register_buffer, or the optimizer's `memory`"
    )


def _trace_update(
    trace: Trace, optimizer: Optimizer, pack: Pack, values: list[Any], grads: dict[Any, Any]
) -> None:
    builder = trace.builder
    p, t = trace.tracer("parameters", pack.flat), trace.tracer("steps", pack.steps)
    state = {name: trace.tracer(name, x) for name, x in pack.state.items()}
    slots = PackSlots(
        pack.parameters, p.instruction, {k: x.instruction for k, x in state.items()}, t.instruction
    )
    trace.packs.append(slots)

    def flat(parts: list[Any]) -> Any:
        return cat(*[reshape(part, shape=(-1,)) for part in parts], dim=0)

    if any(
        instruction_of(builder, x) is not trace.tensors[q]
        for x, q in zip(values, pack.parameters, strict=True)
    ):
        p = flat(values)  # the forward pass has changed a parameter
    g = flat([grads[parameter] for parameter in pack.parameters])
    gradient = instruction_of(builder, g)
    gradient.name = "gradient"
    builder.check(builder.formula("is_number", "{0} == {0}", BOOL, gradient))

    t = t + 1
    moved = optimizer.update(p, g, state, optimizer.lr, t)  # type: ignore[arg-type]
    if len(state) > len(optimizer.memory):
        raise optimizer.unlisted_error(state)
    writes = [
        (slots.flat, moved),
        *[
            (slots.state[name], without_subnormals(x))  # type: ignore[arg-type]
            for name, x in state.items()
            if instruction_of(builder, x) is not slots.state.get(name)
        ],
    ]
    trace.writes.append(
        [(where, builder.cast(instruction_of(builder, x), where.dtype)) for where, x in writes]
    )
    trace.writes.append([(slots.steps, t.instruction)])
