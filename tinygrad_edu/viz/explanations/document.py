"""The outline of an explanation. A subclass says how each part is written."""

from abc import ABC, abstractmethod

from ..formulas.chain import Chain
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
    given,
    results,
    start,
)


class Writer(ABC):
    def explanation(self, chain: Chain, layers: list[Layer]) -> list[str]:
        if isinstance(chain, TangentChain):
            parts = [self.heading("Forward mode")]
            parts += map(self.equation, [*given(chain), *first_tangents(chain)])
            return parts + [self.passage(*each) for each in enumerate(forward_mode(chain), start=1)]
        parts = [self.heading("Forward pass")]
        parts += map(self.equation, [*given(chain), *(forward(chain, node) for node in chain.ops)])
        parts += [self.heading("Backward pass"), self.equation(start(chain))]
        parts += [self.passage(i, passage) for i, passage in enumerate(backward(chain), start=1)]
        if gradients := results(chain):
            parts += [self.heading("Gradients"), *map(self.equation, gradients)]
        if layers:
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
