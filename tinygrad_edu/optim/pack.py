"""Parameters laid end to end, so that a step costs a dozen NumPy calls, not a dozen a layer."""

import math
from itertools import accumulate, pairwise
from operator import attrgetter, is_
from typing import Any

import numpy as np

from ..engine.value import Value
from ..ops.arrays import Array

State = dict[str, Array]

_DATA, _GRAD = attrgetter("raw"), attrgetter("raw_grad")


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
        self.flat = self.join([p.raw for p in parameters])
        self.pieces: list[Any] = []  # what each parameter was last given

    def join(self, pieces: list[Any]) -> Array:
        if self.of_values:
            return np.array(pieces, np.float64)
        return np.concatenate(pieces, None, dtype=self.dtype)

    def split(self, flat: Array) -> list[Any]:
        if self.of_values:
            return flat.tolist()  # type: ignore[no-any-return]
        return [flat[span].reshape(shape) for span, shape in self.places]

    def gradient(self) -> Array:
        return self.join(list(map(_GRAD, self.parameters)))

    def assign(self, flat: Array) -> None:
        """Give the parameters new numbers. The old arrays stay as they are, for the graphs."""
        self.flat = flat if flat.dtype is self.dtype else flat.astype(self.dtype)
        self.pieces = self.split(self.flat)
        for i, parameter in enumerate(self.parameters):
            parameter.replace(self.pieces[i])

    def is_current(self) -> bool:
        """False once anything else has written to a parameter, or been handed its `.data`."""
        return bool(self.pieces) and all(map(is_, map(_DATA, self.parameters), self.pieces))
