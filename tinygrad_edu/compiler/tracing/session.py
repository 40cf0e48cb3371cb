"""One call of the user's Python, during which tensors hold tracers in place of their arrays.

A tensor that existed before is *met* when it is first used. Whatever is done to it is undone at the
end, and listed, so that the machine code can do it for real, or the eager engine can start afresh.
"""

from collections.abc import Callable, Sequence
from typing import Any
from weakref import ref

import numpy as np

from ...engine import memory, random
from ...engine.backward import topological_order
from ...engine.grad_mode import is_recording
from ...engine.node import Node, next_order
from ...engine.tensor import Tensor
from ...engine.value import Value
from ...errors import CompileError
from ...ops import Op
from ...ops.arrays import Array, unwrap
from ...ops.op import Options
from ...optim.optimizer import Optimizer, without_subnormals
from ..storage import is_storage, own
from .entries import Entry
from .forms import prepared
from .tape import Tape
from .tracer import Tracer, side_by_side

_TUNABLE = {"alpha", "delta", "eps", "slope", "threshold"}  # the options that may be inputs too
_ABSENT = object()


class Session(Tape):
    """`keeps_grads` says whether the gradients that tensors come with can matter."""

    def __init__(self, root: Entry, doubts: set[str], keeps_grads: bool) -> None:
        super().__init__(root, doubts)
        self.start, self.keeps_grads = next_order(), keeps_grads
        # For each: its array, whether that is sealed, its op, its gradient, and the two inputs.
        self.met: dict[Tensor, tuple[Any, ...]] = {}
        self.made: list[ref[Tensor]] = []
        self.stand_ins: dict[int, tuple[Any, Any, Entry]] = {}  # (argument, stand-in, input)
        self.cells: dict[int, tuple[Tracer, Entry]] = {}  # an optimizer's arrays, by their ids
        self.rates: list[tuple[Optimizer, Any, Array]] = []  # one for each parameter group
        self.assigned: list[tuple[dict[str, Any], str, Any]] = []
        self.draws: list[tuple[Any, ...]] = []  # (input, generator, method, arguments)
        self.states: dict[Any, Any] = {}  # of the random generators, before their first draws
        self.node_numbers: dict[int, int] = {}  # the tracked nodes, counted as they turn up

    def stand_in(self, x: Array | Tensor) -> Any:
        """What the function is given for an argument."""
        tracer = self.input(np.asarray(unwrap(x), order="C"))
        other = Tensor.wrap(tracer) if isinstance(x, Tensor) else tracer
        self.stand_ins[id(other)] = x, other, tracer.entry
        return other

    def meet(self, tensor: Any) -> None:
        if tensor.order > self.start:
            return self.made.append(ref(tensor))
        if tensor in self.met or not isinstance(tensor, Tensor):
            return
        raw, grad, is_steady = tensor.raw, tensor.raw_grad, not tensor.requires_grad
        array, tracer = self.last.weight
        if array is raw and tracer.entry.is_steady == is_steady:  # the usual case, in training
            self.last, tracer.tape, tracer.views = tracer.entry, self, None
            self.inputs[self.last], is_sealed = raw, True
        elif tensor.base is not tensor:  # a view follows its base
            tracer = None
        else:
            here, tracer = self.last, self.input(raw, is_steady)
            is_sealed = tensor.is_sealed or is_storage(raw)
            if is_storage(raw):
                here.weight = raw, tracer
                self.tracers.pop()  # it is not the user who keeps it
        grad_entry = None
        if grad is not None and self.keeps_grads:
            tensor.raw_grad = self.input(np.asarray(grad))
            grad_entry = tensor.raw_grad.entry
        entry = None if tracer is None else tracer.entry
        self.met[tensor] = raw, tensor.is_sealed, tensor.op, grad, tracer, entry, grad_entry
        self.meet(tensor.base) if tracer is None else tensor.hold(tracer, is_sealed)
        if tensor.op is not None:  # a gradient may flow on into the graph that it came with
            for node in topological_order(tensor, lambda x: x is tensor or x not in self.met):
                self.meet(node)

    def apply(self, op: Op, given: tuple[Any, ...], options: Options) -> Tensor | None:
        """What `Tensor.apply` does, on tracers. None if there are none among the operands."""
        seen, inputs, wiring, numbers = [], [], [], self.node_numbers
        is_traced = is_tracked = False
        is_ready = op.builtin
        for x in given:
            node = number = None
            if isinstance(x, Node):
                if type(x.raw) is not Tracer:
                    self.meet(x)
                if x.requires_grad:
                    node, is_tracked, number = x, True, numbers.setdefault(x.order, len(numbers))
                x = x.raw if type(x.raw) is not Tracer or x.is_sealed else x.raw.copy()  # type: ignore[attr-defined]
            elif type(x) is Tracer:
                x = x.copy()
            if type(x) is Tracer:
                is_traced, is_ready = True, is_ready and x.dtype.kind == "f"
            else:
                is_ready = False
            seen.append(x)
            inputs.append(node)
            wiring.append(number)
        if not is_traced:
            return None
        is_recorded = is_tracked and op.rules != () and is_recording()
        if not is_ready:
            if is_recorded and any(isinstance(x, Value) for x in inputs):
                raise CompileError("compile works on Tensors, but this uses tracked Values")
            seen = prepared(op, seen)
            seen = self.operands(op, seen) if op.builtin else seen
        if not op.builtin:
            out = self.record(op, seen, options)
            out = out.astype(float) if is_recorded and out.dtype.kind != "f" else out
        else:
            if options and not _TUNABLE.isdisjoint(options):
                options = {k: self.traced(x) if k in _TUNABLE else x for k, x in options.items()}
            out = self.write(op, seen, options, is_recorded and wiring)
        node = Tensor.wrap(out)
        if is_recorded:
            numbers[node.order] = len(numbers)
            node.remember(op, tuple(inputs), (out, *seen), options, given)
        if op.moves or not is_recorded:
            memory.relate(node, op, given, seen, options)
        return node

    def writable(self, array: Array) -> Tracer:
        """A tracer whose changes will be written back to the array."""
        tracer = self.input(array)
        return self.cells.setdefault(id(array), (tracer, tracer.entry))[0]

    def step(self, optimizer: Optimizer, active: list[Any]) -> None:
        """What `Optimizer.step` does, on tracers."""
        for p in active:
            self.meet(p)
        groups = optimizer.param_groups
        rates = [self.input(np.array(group["lr"]), is_number=True) for group in groups]
        for group, lr in zip(groups, rates, strict=True):
            self.rates.append((optimizer, group, self.inputs[lr.entry]))
        for pack in optimizer.packs_of(active):
            for name, x in pack.state.items():
                is_shared = any(x is y for other, y in pack.state.items() if other < name)
                pack.state[name] = own(x.copy() if is_shared else x)
            cells = {name: self.writable(x) for name, x in pack.state.items()}
            state, clock = {name: x.copy() for name, x in cells.items()}, self.writable(pack.clock)
            clock[...] = clock + 1
            p, g = (
                side_by_side(*[self.traced(getattr(x, field)) for x in pack.parameters])
                for field in ("raw", "raw_grad")
            )
            group, lr = groups[pack.group], rates[pack.group]
            moved = optimizer.checked_update(group, p, g, state, lr, clock.item())
            for parameter, piece in zip(pack.parameters, pack.split(moved), strict=True):
                parameter.replace(piece.astype(pack.dtype))
            for name, x in state.items():
                if self.traced(x).entry is not cells[name].entry:
                    cells[name][...] = without_subnormals(x)

    def source(self, generator: random.Generator | None) -> Any:
        return _Drawing(self, generator)

    def note(self, attributes: dict[str, Any], name: str) -> None:
        self.assigned.append((attributes, name, attributes.get(name, _ABSENT)))

    def undo(self) -> None:
        """Take back the draws, and the assignments."""
        rewind(self.states)
        for attributes, name, value in reversed(self.assigned):
            attributes[name] = value
            if value is _ABSENT:
                del attributes[name]


def draw(states: dict[Any, Any], generator: Any, method: str, arguments: Sequence[Any]) -> Array:
    source = (generator or random.current()).source
    if source not in states:
        states[source] = source.bit_generator.state
    return np.asarray(getattr(source, method)(*arguments))


def rewind(states: dict[Any, Any]) -> None:
    for source, state in states.items():
        source.bit_generator.state = state


class _Drawing:
    """Stands in for NumPy's generator, so that the draws can be made again without the Python."""

    def __init__(self, session: Session, generator: random.Generator | None) -> None:
        self._session, self._generator = session, generator

    def __getattr__(self, method: str) -> Callable[..., Tracer]:
        def traced(*arguments: Any) -> Tracer:
            session = self._session
            tracer = session.input(draw(session.states, self._generator, method, arguments))
            session.draws.append((tracer.entry, self._generator, method, arguments))
            return tracer

        return traced
