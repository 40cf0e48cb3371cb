"""Finding out what a model does, by running a copy of it on a made-up input."""

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np

from ... import nn
from ...engine.grad_mode import enable_grad
from ...engine.node import Node
from ...engine.tensor import Tensor
from ...engine.value import Value
from ...errors import GraphError
from ...functions.shaping import stacked
from ...models.basis import Features
from ...models.linear import LinearModel
from ...nn.scalar import Neuron
from ...ops.arrays import Array, unwrap
from ..formulas.chain import Chain

IMAGE_SIDES = (28, 32, 64, *range(1, 28))


class Trial:
    """`chain` is the graph of the copy's output. A linear model's `basis` is left out of it."""

    def __init__(self, model: nn.Module, show: str) -> None:
        self.model, self.show = model, show
        twin = copy.deepcopy(model).eval().requires_grad_()
        self._originals = dict(zip(twin.parameters(), model.parameters(), strict=True))
        if show == "gradients" and all(p.grad is None for p in self._originals.values()):
            raise GraphError("the model has no gradients to show. Call loss.backward() first")
        self.basis: Features | None = None
        if isinstance(twin, LinearModel) and isinstance(twin.network[0], Features):
            self.basis, twin = twin.network[0], twin.network[1]
        failure = None
        for x in _inputs(twin.modules()):
            try:
                with enable_grad():
                    out = twin(x)
                    self.chain = Chain(stacked(out[0] if isinstance(out, tuple) else out))
            except Exception as error:  # a user's forward may refuse a wrong guess in any way
                failure = failure or error
            else:
                self.shape = x.shape if isinstance(x, Tensor) else (len(x),)
                return
        raise ValueError(
            f"tg.draw(model) found no input that this {type(model).__name__} takes. Draw its graph "
            "instead: tg.draw(model(x))"
        ) from failure

    def owns(self, node: Node | None) -> bool:
        return node in self._originals

    def read(self, parameter: Node | None) -> Array:
        """The model's own numbers, or its gradient, for a parameter of the copy."""
        original: Any = self._originals.get(parameter, parameter)
        found = unwrap(original) if self.show == "weights" else original.grad
        return np.zeros(original.shape) if found is None else np.asarray(found)


def _inputs(modules: list[nn.Module]) -> Iterator[Tensor | list[Value]]:
    """Any layer might be the first, so try the input that each one expects."""

    def sizes(name: str) -> list[int]:
        found = (vars(module).get(name) for module in modules)
        return list(dict.fromkeys(n for n in found if isinstance(n, int)))

    if any(isinstance(module, nn.Embedding) for module in modules):
        yield from (Tensor(np.zeros((1, n), int)) for n in (4, *sizes("block_size"), 3, 2, 1))
    grows = any("Transpose" in type(module).__name__ for module in modules[:3])  # a generator
    sides = (1,) * grows + IMAGE_SIDES
    shapes: list[tuple[int, ...]] = [(1, c, n, n) for c in sizes("in_channels")[:2] for n in sides]
    shapes += [(4, 1, n) for n in sizes("input_size") + sizes("embed_dim")]
    shapes += [(1, n) for n in sizes("in_features")]
    yield from (Tensor(np.ones(shape, np.float32), requires_grad=True) for shape in shapes)
    for n in dict.fromkeys(len(module.w) for module in modules if isinstance(module, Neuron)):
        yield [Value(1.0) for _ in range(n)]
