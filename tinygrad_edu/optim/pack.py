"""Parameters laid end to end, so that a step costs a dozen NumPy calls, not a dozen a layer."""

import math
from itertools import accumulate, pairwise
from operator import attrgetter, is_
from typing import Any

import numpy as np

from ..engine.value import Value
from ..ops.arrays import Array

State = dict[str, Any]

_DATA, _GRAD, _VALUE_GRAD = attrgetter("_data"), attrgetter("_grad"), attrgetter("grad")


class Pack:
    """Parameters of one kind and dtype that have all taken the same number of steps."""

    def __init__(self, parameters: list[Any], states: list[State], steps: int) -> None:
        self.parameters, self.steps = parameters, steps
        self.of_values = isinstance(parameters[0], Value)
        self.dtype = parameters[0].dtype
        edges = accumulate((math.prod(p.shape) for p in parameters), initial=0)
        self.places = [
            (slice(*span), p.shape) for span, p in zip(pairwise(edges), parameters, strict=True)
        ]
        self.state = {name: self.join([state[name] for state in states]) for name in states[0]}
        self.flat = self.join([p._data for p in parameters])
        self.pieces: list[Any] = []  # what each parameter was last given

    def join(self, pieces: list[Any]) -> Array:
        if self.of_values:
            return np.array(pieces, np.float64)
        return np.concatenate(pieces, None).astype(self.dtype, copy=False)

    def split(self, flat: Array) -> list[Any]:
        return (
            flat.tolist()
            if self.of_values
            else [flat[span].reshape(shape) for span, shape in self.places]
        )

    def gradient(self) -> Array:
        return self.join(list(map(_VALUE_GRAD if self.of_values else _GRAD, self.parameters)))

    def assign(self, flat: Array) -> None:
        """Give the parameters new numbers. The old arrays stay as they are, for the graphs."""
        self.flat, self.pieces = flat, self.split(flat)
        for i, parameter in enumerate(self.parameters):
            parameter._data = self.pieces[i]
            if not self.of_values:
                parameter._writer = None

    def is_current(self) -> bool:
        """False once anything else has written to a parameter, or been handed its `.data`."""
        return bool(self.pieces) and all(map(is_, map(_DATA, self.parameters), self.pieces))
