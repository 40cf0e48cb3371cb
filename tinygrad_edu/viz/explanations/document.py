"""The outline of an explanation. A subclass says how each part is written."""

from abc import ABC, abstractmethod

import numpy as np

from ...inspection.folds import Fold
from ...inspection.numbers import size_of
from ..formulas.chain import Chain
from ..formulas.folding import Box, Folding, together
from ..formulas.layers import Layer
from ..formulas.notation import Formula, Function, Name, Partial, Quantity
from ..formulas.tangents import TangentChain
from .lesson import (
    Equation,
    Passage,
    backward,
    first_tangents,
    forward,
    forward_mode,
    forward_through,
    given,
    results,
    start,
)


class Writer(ABC):
    def explanation(self, folding: Folding, layers: list[Layer], hint: str) -> list[str]:
        chain, hidden = folding.chain, folding.folded
        if isinstance(chain, TangentChain):
            parts = [self.heading(f"Forward mode{hint}")]
            parts += map(self.equation, [*given(chain, hidden), *first_tangents(chain, hidden)])
            passages = forward_mode(chain, folding)
            return parts + [self.passage(*each) for each in enumerate(passages, start=1)]
        parts = [self.heading(f"Forward pass{hint}"), *map(self.equation, given(chain, hidden))]
        parts += [
            self.equation(forward_through(folding, x) if isinstance(x, Fold) else forward(chain, x))
            for x in folding.turns
        ]
        parts += [self.heading("Backward pass"), self.equation(start(chain))]
        parts += [self.passage(*each) for each in enumerate(backward(chain, folding), start=1)]
        if gradients := results(chain, hidden):
            parts += [self.heading("Gradients"), *map(self.equation, gradients)]
        if layers := [layer for layer in layers if layer.sums[0] not in hidden]:
            parts += [self.heading("Layer by layer"), self.table(*_by_layer(chain, layers))]
        return parts

    def overview(self, folding: Folding, hint: str) -> list[str]:
        """A row for each box, in place of all the working."""
        chain = folding.chain
        root, is_forward = chain.caption(chain.root), isinstance(chain, TangentChain)
        heads: list[Formula] = [(Function(x),) for x in ("part", "shape", "value", chain.word)]
        note = "a tensor is given by its norm"
        if not is_forward and any(folding.parameters.values()):
            heads.append((Partial(root, "θ"),))
            note += "; θ is the part's parameters, over all their uses"
        rows = [_summed_up(folding, box)[: len(heads)] for box in folding.boxes]
        title = "Forward mode" if is_forward else "Values flow down, and gradients up"
        key = Equation([(Function(chain.word),), (Function(chain.meaning()),)], note)
        return [self.heading(title + hint), self.table(heads, rows), self.equation(key)]

    @abstractmethod
    def heading(self, words: str) -> str: ...

    @abstractmethod
    def equation(self, equation: Equation) -> str: ...

    @abstractmethod
    def passage(self, count: int, passage: Passage) -> str: ...

    @abstractmethod
    def table(self, heads: list[Formula], rows: list[list[Formula]]) -> str: ...


def _summed_up(folding: Folding, box: Box) -> list[Formula]:
    chain, own = folding.chain, folding.parameters[box] if isinstance(box, Fold) else []
    name: Formula
    if isinstance(box, Fold):
        outputs, call, *_ = forward_through(folding, box).sides
        name = (*outputs, " = ", *call)
    elif box in chain.shown_ops:
        name = (Name(chain.caption(box)), " = ", *chain.definition(box))
    else:
        name = (Name(chain.names[box]),)
    value, rate = (folding.shown(box, find) for find in (chain.value, chain.rate))
    sizes = [value, rate, together(map(chain.grad, own)) if own else None]
    cells = [() if x is None else (Quantity(size_of(x) if np.ndim(x) else x),) for x in sizes]
    return [name, (Function(str(np.shape(value) or "")),), *cells]


def _by_layer(chain: Chain, layers: list[Layer]) -> tuple[list[Formula], list[list[Formula]]]:
    root = chain.caption(chain.root)
    heads: list[Formula] = [(Function("layer"),), (Name("z"),), (Name("a"),)]
    heads += [("δ", " = ", Partial(root, "z")), (Partial(root, "W"),)]
    rows: list[list[Formula]] = []
    for layer in layers:
        arrays = (layer.z, layer.a, layer.delta, layer.weight_gradient)
        name = f"{layer.name} ({layer.activation})" if layer.activation else layer.name
        cells: list[Formula] = [(Function("frozen") if x is None else Quantity(x),) for x in arrays]
        rows.append([(Function(name),), *cells])
    return heads, rows
