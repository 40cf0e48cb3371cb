"""What a call leaves behind: changed tensors, and new ones that are still in use."""

from collections.abc import Callable
from functools import partial
from itertools import repeat
from operator import call, is_not
from typing import Any, NoReturn

import numpy as np

from ...engine.memory import members, read_only
from ...engine.tensor import Tensor
from ...errors import CompileError
from ...ops import JointOp
from ...ops.arrays import Array, unwrap
from ...transforms.trees import is_container, leaves
from ..storage import is_storage, own
from .entries import Entry
from .forms import Form
from .session import Session
from .tracer import Recorder, Tracer

Effect = Callable[[Any], object]  # gives an output to whoever waits for it


def _no_way_back(*arguments: Any) -> NoReturn:
    raise CompileError(
        "a gradient cannot flow back into a compiled call, which keeps no graph. Put backward() or "
        "tg.grad inside the function that you compile, or detach() what it gave"
    )


COMPILED = JointOp("compiled", _no_way_back, _no_way_back)
_NOTHING_YET = np.empty(0)


def _fill(tensor: Tensor, leaves: tuple[Tensor, ...], array: Array) -> Tensor:
    """If the tensor depends on tracked leaves, it must not pass for a constant."""
    tensor.hold(array, True)
    if leaves:
        tensor.remember(COMPILED, leaves, (array, *[x.raw for x in leaves]), {})
    return tensor


def _give_grad(tensor: Tensor, grad: Array) -> None:
    tensor.requires_grad_().raw_grad = grad


def _plain(form: Form, array: Array) -> Any:
    return array.item() if form.is_number else array if form.shape else array[()]


def _resolve(tracer: Tracer, array: Array) -> None:
    tracer.raw, tracer.tape = _plain(tracer.form, array), Recorder()


class Ending:
    """Takes all the tracers out of the tensors, and lists what the machine code must give back.

    A call is *regular* if running its program again would do all that it did.
    """

    complaint = ""  # about an argument that is written to

    def __init__(self, session: Session, result: Any, lists_changes: bool) -> None:
        self.session, self.is_regular = session, not session.assigned
        self.writes: list[tuple[Entry, Entry]] = []  # (an input, what to overwrite it with)
        self.outputs: list[tuple[Entry, Effect]] = []  # for what was there before the call
        self.kept: list[tuple[Entry, Effect]] = []  # for what is new, which needs them in any case
        self.lent: list[tuple[Tensor, Array]] = []
        self.cleared: list[Tensor] = []  # whose gradients are None
        self.makers: dict[int, tuple[int, Effect]] = {}  # of a twin of each, from an output
        self.met: dict[Tensor, tuple[Any, ...]] = {}
        self._restore(lists_changes)
        # Going backwards, each cut frees the tensors that only the graph was keeping.
        for reference in reversed(session.made):
            if (tensor := reference()) is not None:
                self._release(tensor)
        if not lists_changes and not any(map(is_not, map(call, session.tracers), repeat(None))):
            return
        results = leaves(result, is_container)
        for x in results:
            if type(x) is Tracer:
                x.base = None
        for x in members(session.tracers):
            self._keep(x, x.entry, partial(_resolve, x), partial(_plain, x.form))
        self.is_regular &= self.makers.keys() <= set(map(id, results))

    def _restore(self, lists_changes: bool) -> None:
        session = self.session
        for tensor, (raw, is_sealed, op, grad, tracer, entry, grad_entry) in session.met.items():
            self.met[tensor] = entry, grad_entry, grad is None
            now, grad_now, has_moved_on = tensor.raw, tensor.raw_grad, tensor.op is not op
            if has_moved_on:
                tensor.forget_graph()
            tensor.raw_grad = grad
            if grad_now is None:
                self.cleared.append(tensor)
            is_new = grad_now is not grad and getattr(grad_now, "entry", 0) is not grad_entry
            if is_new and grad_now is not None:
                self._output(grad_now, partial(setattr, tensor, "raw_grad"))
            if tracer is not None:
                tensor.hold(raw, is_sealed)
                if lists_changes:
                    self._list_change(tensor, entry, now, now is tracer, has_moved_on)
        self.writes += [(old, x.entry) for x, old in session.cells.values() if x.entry is not old]
        for argument, stand_in, entry in session.stand_ins.values():
            if getattr(stand_in, "raw_grad", None) is not None and stand_in.op is None:
                self._output(stand_in.raw_grad, partial(_give_grad, argument))
                self.is_regular = False
            if session.traced(unwrap(stand_in)).entry is not entry:
                self._write_back(argument, stand_in, entry)
        session.met, session.cells, session.stand_ins = {}, {}, {}

    def _write_back(self, argument: Any, stand_in: Any, entry: Entry) -> None:
        new, given = unwrap(stand_in), [unwrap(x) for x, _, _ in self.session.stand_ins.values()]
        given += [raw for raw, *_ in self.session.met.values()]
        if sum(np.may_share_memory(unwrap(argument), x) for x in given) > 1:
            self.complaint = "shares its memory with another input"
        if getattr(stand_in, "op", None) or (new.shape, new.dtype) != entry.form[:2]:
            self.complaint = "is left with a graph, or another shape or dtype"
        self._output(new, partial(argument.__setitem__, ...))
        self.is_regular = False

    def _list_change(
        self, tensor: Tensor, entry: Entry, now: Any, is_in_place: bool, has_moved_on: bool
    ) -> None:
        inputs, new = self.session.inputs, self.session.traced(now).entry
        is_the_users = not (tensor.is_sealed or is_storage(tensor.raw))  # who may hold on to it
        self.is_regular &= type(now) is Tracer and (inputs[entry] is tensor.raw or not is_the_users)
        if has_moved_on or new.form[:2] != entry.form[:2]:
            self.is_regular = False
            self._output(now, partial(_fill, tensor, self._leaves() * has_moved_on))
        elif new is not entry and is_the_users and is_in_place:
            self._output(now, partial(np.copyto, tensor.raw))
        elif new is not entry:
            inputs[entry] = own(tensor.raw)
            self.writes.append((entry, new))
            self.lent.append((tensor, inputs[entry]))

    def _output(self, value: Any, effect: Effect) -> None:
        self.outputs.append((self.session.traced(value).entry, effect))

    def _leaves(self) -> tuple[Tensor, ...]:
        return tuple([x for x in self.session.met or self.met if x.op is None and x.requires_grad])

    def _release(self, tensor: Any) -> None:
        if tensor in self.met or not isinstance(tensor, Tensor):
            return
        raw, grad = tensor.raw, tensor.raw_grad
        if type(grad) is Tracer:
            tensor.raw_grad, self.is_regular = None, False
            self.kept.append((grad.entry, partial(setattr, tensor, "raw_grad")))
        if type(raw) is Tracer:
            leaves = () if tensor.op is None else self._leaves()
            tensor.forget_graph()
            tensor.data = _NOTHING_YET
            fill = partial(_fill, tensor, leaves)
            self._keep(tensor, raw.entry, fill, lambda x: _fill(Tensor.wrap(x), leaves, x))

    def _keep(self, x: object, entry: Entry, fill: Effect, make: Effect) -> None:
        self.makers[id(x)] = len(self.outputs) + len(self.kept), make
        self.kept.append((entry, fill))

    def maker_of(self, x: Any) -> Any:
        """How to make a part of the result again from the outputs, if that is possible."""
        if id(x) not in self.makers:
            return (lambda arrays: x) if isinstance(x, int | float | str | None) else None
        i, make = self.makers[id(x)]
        return lambda arrays: make(arrays[i])

    def complete(self, outputs: list[Array]) -> None:
        for (_, fill), array in zip(self.kept, outputs[len(self.outputs) :], strict=True):
            fill(array)
        for tensor in self.cleared:
            tensor.raw_grad = None
        for tensor, array in self.lent:
            if tensor.raw is not array:
                tensor.replace(read_only(array), sealed=False)
            self.is_regular &= tensor.raw is array

    def work_out(self) -> None:
        """Let NumPy fill in what the user has kept, since no program will."""
        entries = [entry for entry, _ in self.kept]
        try:
            values = self.session.values(entries)
        except IndexError:  # that is why the call failed
            values = [x.form.example() for x in entries]
        for (_, fill), value in zip(self.kept, values, strict=True):
            fill(np.asarray(value))
        self.kept = []
