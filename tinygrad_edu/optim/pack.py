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
    """Parameters of one group, kind and dtype that have all taken the same number of steps."""

    def __init__(self, parameters: list[Any], states: list[State], steps: int, group: int) -> None:
        self.parameters, self.clock = parameters, np.array(steps, np.int64)
        self.group = group  # its position in `param_groups`
        self.of_values = isinstance(parameters[0], Value)
        self.dtype = parameters[0].dtype
        edges = accumulate((math.prod(p.shape) for p in parameters), initial=0)
        self.places = [
            (slice(*span), p.shape) for span, p in zip(pairwise(edges), parameters, strict=True)
        ]
        self.state = {name: self.join([state[name] for state in states]) for name in states[0]}
        self.flat: Array | None = None  # the parameters' numbers, while those are the `pieces`
        self.pieces: list[Any] = []  # what each parameter was last given

    @property
    def steps(self) -> int:
        return self.clock.item()

    @steps.setter
    def steps(self, steps: int) -> None:
        self.clock[()] = steps

    def join(self, pieces: list[Any]) -> Array:
        if self.of_values:
            return np.array(pieces, np.float64)
        return np.concatenate(pieces, None, dtype=self.dtype)

    def split(self, flat: Array) -> list[Any]:
        if self.of_values:
            return flat.tolist()  # type: ignore[no-any-return]
        return [flat[span].reshape(shape) for span, shape in self.places]

    def values(self) -> Array:
        return self.join(list(map(_DATA, self.parameters))) if self.flat is None else self.flat

    def gradient(self) -> Array:
        return self.join(list(map(_GRAD, self.parameters)))

    def assign(self, flat: Array) -> None:
        """Give the parameters new numbers. The old arrays stay as they are, for the graphs."""
        self.flat = flat if flat.dtype is self.dtype else flat.astype(self.dtype)
        self.pieces = self.split(self.flat)
        for i, parameter in enumerate(self.parameters):
            parameter.replace(self.pieces[i])

    def fits(self) -> bool:
        """False once a parameter has another shape or dtype."""
        if self.pieces and all(map(is_, map(_DATA, self.parameters), self.pieces)):
            return True
        if self.pieces:  # something else has written to one, or been handed its `.data`
            self.flat, self.pieces = None, []
        pairs = zip(self.parameters, self.places, strict=True)
        return all(p.shape == shape and p.dtype == self.dtype for p, (_, shape) in pairs)
