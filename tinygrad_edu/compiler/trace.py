"""One training step, run on tracers: the real forward pass, the real rules, the real update."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..engine import random
from ..engine.backward import backpropagate, seed, topological_order
from ..engine.grad_mode import enable_grad
from ..engine.node import Node
from ..engine.tensor import Tensor
from ..errors import CompileError
from ..ops.arrays import Array, quietly
from ..ops.shapes import cat, reshape
from ..optim.optimizer import Optimizer, without_dust
from ..optim.pack import Pack
from .builder import BOOL, Builder
from .instructions import Instruction
from .tracer import Tracer, instruction_of
from .watch import Watch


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
    draws: list[Draw] = field(default_factory=list)
    tensors: dict[Tensor, Instruction] = field(default_factory=dict)  # parameters and buffers
    packs: list[PackSlots] = field(default_factory=list)
    # (where, what), in groups. Nothing is written until all the checks have passed.
    writes: list[list[tuple[Instruction, Instruction]]] = field(default_factory=list)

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
    builder = trace.builder
    with _holding_tracers(trace, tensors), random.using(_TracedRandomness(trace)), enable_grad():
        try:
            loss = loss_of(
                Tensor._make(Tracer(builder, trace.x, x)), Tensor._make(Tracer(builder, trace.y, y))
            )
        finally:
            assigned = watch.undo_changes()
        for name, old, new in assigned:
            _assign(name, old, new, tensors)
        if not isinstance(loss, Node):
            raise TypeError(f"the loss must be a Tensor, not {type(loss).__name__}")
        grads = _gradients(loss)
        trace.loss = builder.reshape(instruction_of(builder, loss), ())
        builder.check(builder.formula("finite", "abs({0}) < np.inf", BOOL, trace.loss))
        now = {tensor: tensor._data for tensor in tensors}

    for pack in optimizer.packs_of([p for p in optimizer.parameters if p._tracked and p in grads]):
        _trace_update(trace, optimizer, pack, [now.pop(p) for p in pack.parameters], grads)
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
        return backpropagate(topological_order(loss), seed(loss), operands_of=operands_of)
    except CompileError as error:
        raise CompileError(
            f"a rule of the op {visited[-1].name!r} cannot be compiled: {error}"
        ) from error


@contextmanager
def _holding_tracers(trace: Trace, tensors: dict[Tensor, str]) -> Iterator[None]:
    before = [(tensor, tensor._data, tensor._writer) for tensor in tensors]
    for tensor, name in tensors.items():
        tensor._data, tensor._writer = trace.tracer(name, tensor._data), None
        trace.tensors[tensor] = tensor._data.instruction
    try:
        yield
    finally:
        for tensor, data, writer in before:
            tensor._data, tensor._writer = data, writer


def _assign(name: str, old: Any, new: Any, tensors: dict[Tensor, str]) -> None:
    """`self.mean = 0.9 * self.mean + ...` in forward becomes a write to the old tensor."""
    if (
        not (isinstance(old, Tensor) and old in tensors and isinstance(new, Tensor))
        or old._tracked
        or new._tracked
    ):
        raise CompileError(
            f"the step changes {name}, which compiled code could not repeat. To carry numbers "
            "from step to step, keep them in an untracked tensor that is made in __init__"
        )
    old._data = new._data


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
    moved = optimizer.update(p, g, state, Tracer(builder, trace.lr, optimizer.lr), t)
    writes = [
        (slots.flat, moved),
        *[
            (slots.state[name], without_dust(x))
            for name, x in state.items()
            if instruction_of(builder, x) is not slots.state.get(name)
        ],
    ]
    trace.writes.append(
        [(where, builder.cast(instruction_of(builder, x), where.dtype)) for where, x in writes]
    )
    trace.writes.append([(slots.steps, t.instruction)])
