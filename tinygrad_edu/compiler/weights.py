"""The parameters, buffers and optimizer state, on loan to the machine code.

Compiled code updates its own record in place. So each tensor that it writes is handed a view into
that record, read-only and not sealed: a graph that captures it takes a copy, and so does
`.data`. Anything else that touches the tensor therefore replaces its view, and that is how the
change is noticed. A tensor that the code only reads keeps its array, and is copied in when need be.
"""

from operator import attrgetter, is_
from typing import Any

from ..engine.memory import read_only
from ..ops.arrays import Array
from ..optim.optimizer import Optimizer
from ..optim.pack import Pack
from .memory import allocate
from .plan import Plan

_data_of = attrgetter("raw")


class Weights:
    """One record of weights, shared by the programs for all batch shapes."""

    def __init__(self, optimizer: Optimizer, plan: Plan) -> None:
        self._optimizer, self._dtype = optimizer, plan.weights.dtype
        self._fields, self._slots, self._places = plan.fields, plan.trace.packs, plan.trace.tensors
        self.written = plan.trace.written()
        self._lent: list[Any] = []
        # For each tensor that is only read: [tensor, its field, the array last copied there]
        self._read: list[list[Any]] = []
        self.packs: list[Pack] = []
        self.memory: Array

    def refresh(self) -> bool:
        """Bring the record up to date. False if that takes more than copying some numbers in."""
        if self._optimizer.packs is not self.packs or not all(
            map(is_, map(_data_of, self.written), self._lent)
        ):
            return False
        for entry in self._read:
            tensor, field, last = entry
            if tensor.raw is not last:
                if (tensor.shape, tensor.dtype) != (field.shape, field.dtype):
                    return False
                field[...] = tensor.raw
                entry[2] = tensor.raw if tensor.is_sealed else None
        return True

    def adopt(self) -> bool:
        """Move everything into a new record. False if it is no longer laid out as it was traced."""
        if any((t.shape, t.dtype) != (x.shape, x.dtype) for t, x in self._places.items()):
            return False
        wanted = [list(map(id, slots.parameters)) for slots in self._slots]
        traced = set().union(*wanted)
        packs = self._optimizer.packs_of([p for p in self._optimizer.parameters if id(p) in traced])
        if [list(map(id, pack.parameters)) for pack in packs] != wanted:
            return False
        self.memory, self.packs = allocate(self._dtype), packs
        fields = {tensor: self._move(x, tensor.raw) for tensor, x in self._places.items()}
        for tensor in self.written:
            tensor.replace(read_only(fields.pop(tensor)), sealed=False)
        self._lent = list(map(_data_of, self.written))
        self._read = [[tensor, field, None] for tensor, field in fields.items()]
        for pack, slots in zip(packs, self._slots, strict=True):
            pack.flat = self._fields[slots.flat].of(self.memory, slots.flat.shape)
            pack.pieces = list(map(_data_of, pack.parameters))
            pack.state = {name: self._move(x, pack.state[name]) for name, x in slots.state.items()}
            self._move(slots.steps, pack.steps)
        return True

    def _move(self, x: Any, values: Any) -> Array:
        view = self._fields[x].of(self.memory, x.shape)
        view[...] = values
        return view
