"""The outline of an explanation. A subclass says how each part is written."""

from abc import ABC, abstractmethod

from ...inspection.folds import Fold
from ..formulas.chain import Chain
from ..formulas.folding import Folding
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

    @abstractmethod
    def heading(self, words: str) -> str: ...

    @abstractmethod
    def equation(self, equation: Equation) -> str: ...

    @abstractmethod
    def passage(self, count: int, passage: Passage) -> str: ...

    @abstractmethod
    def table(self, heads: list[Formula], rows: list[list[Formula]]) -> str: ...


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
