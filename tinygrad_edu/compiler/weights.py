"""The parameters, buffers and optimizer state, on loan to the machine code.

Compiled code updates its own record in place. So each tensor is handed a view into that record,
marked as written to by others: a graph that captures it takes a copy, and so does `.data`. Anything
else that touches a tensor therefore replaces its view, and that is how the change is noticed.
"""

from operator import attrgetter, is_
from typing import Any

from ..ops.arrays import Array
from ..optim.optimizer import Optimizer
from ..optim.pack import Pack
from .generate import Generator
from .memory import allocate

COMPILED_STEP = "compiled step"
_data_of = attrgetter("_data")


class Weights:
    """One record of weights, shared by the programs for all batch shapes."""

    def __init__(self, optimizer: Optimizer, plan: Generator) -> None:
        self._optimizer, self._dtype = optimizer, plan.weights.dtype
        self._fields, self._slots = plan.fields, plan.trace.packs
        self._places = plan.trace.tensors
        self._tensors = list(self._places)
        self._views: list[Any] = [None]
        self.packs: list[Pack] = []
        self.memory: Array

    def is_current(self) -> bool:
        """Whether the record still is the model, and the optimizer's state."""
        return self._optimizer._packs is self.packs and all(
            map(is_, map(_data_of, self._tensors), self._views)
        )

    def adopt(self) -> bool:
        """Move everything into a new record. False if it is no longer laid out as it was traced."""
        if any((t.shape, t.dtype) != (x.shape, x.dtype) for t, x in self._places.items()):
            return False
        traced = {id(p) for slots in self._slots for p in slots.parameters}
        packs = self._optimizer.packs_of([p for p in self._optimizer.parameters if id(p) in traced])
        if [list(map(id, p.parameters)) for p in packs] != [
            list(map(id, s.parameters)) for s in self._slots
        ]:
            return False
        self.memory, self.packs = allocate(self._dtype), packs
        for tensor, x in self._places.items():
            tensor._data, tensor._writer = self._move(x, tensor._data), COMPILED_STEP
        self._views = list(map(_data_of, self._tensors))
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
