"""The basic layers. Weights have PyTorch's names, layouts and initial scales."""

from collections.abc import Mapping
from typing import Any

from numpy.typing import DTypeLike

from ..engine.node import Node
from ..engine.random import source
from ..engine.tensor import Tensor, as_tensor
from ..functions.dimensions import check_count, one_dim
from ..functions.shaping import flatten
from ..ops.arrays import shape_of
from ..ops.numeric import Data, Same
from . import functional as F
from .containers import ModuleList
from .module import Module, Parameter


def check_sizes(layer: object, **sizes: int) -> None:
    for name, size in sizes.items():
        check_count(type(layer).__name__, name, size)


def initial_weights(shape: tuple[int, ...], fan_in: int, dtype: DTypeLike | None) -> Parameter:
    """Uniform within ±1/√fan_in, so that a sum of fan_in terms is about as large as its inputs."""
    bound = fan_in**-0.5
    return Parameter(source().uniform(-bound, bound, shape), dtype=dtype)


class Linear(Module):
    """x Wᵀ + b, with a row of W for each output.

    >>> from tinygrad_edu import ones
    >>> Linear(3, 2)(ones(5, 3)).shape
    (5, 2)
    """

    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = True,
        *,
        dtype: DTypeLike | None = None,
    ) -> None:
        check_sizes(self, in_features=in_features, out_features=out_features)
        self.in_features, self.out_features = in_features, out_features
        self.weight = initial_weights((out_features, in_features), in_features, dtype)
        self.bias = initial_weights((out_features,), in_features, dtype) if bias else None

    def forward(self, x: Data) -> Tensor:
        return F.linear(x, self.weight, self.bias)


class Sequential(ModuleList):
    """Layers applied one after another. Give a dict to name them.

    >>> network = Sequential(Linear(3, 4), Linear(4, 2))
    >>> [name for name, _ in network.named_parameters()]
    ['0.weight', '0.bias', '1.weight', '1.bias']
    """

    def __init__(self, *layers: Any) -> None:
        if len(layers) == 1 and isinstance(layers[0], Mapping):
            super().__init__()
            for name, layer in layers[0].items():
                self._add(str(name), layer)
        else:
            super().__init__(layers)

    def forward(self, x: Any) -> Any:
        for name in self._names:
            x = getattr(self, name)(x)
        return x

    def _part(self, names: list[str]) -> "Sequential":
        return Sequential({name: getattr(self, name) for name in names})


class Embedding(Module):
    """A table with a learnt vector for each of the integers 0 to num_embeddings - 1.

    >>> Embedding(27, 10)([[0, 26, 5]]).shape
    (1, 3, 10)
    """

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        padding_idx: int | None = None,
        *,
        dtype: DTypeLike | None = None,
    ) -> None:
        check_sizes(self, num_embeddings=num_embeddings, embedding_dim=embedding_dim)
        self.num_embeddings, self.embedding_dim = num_embeddings, embedding_dim
        self.padding_idx = padding_idx
        table = source().standard_normal((num_embeddings, embedding_dim))
        if padding_idx is not None:
            table[padding_idx] = 0
        self.weight = Parameter(table, dtype=dtype)

    def forward(self, x: Data) -> Tensor:
        return F.embedding(x, self.weight, self.padding_idx)


class Dropout(Module):
    """In training, zero each element with probability p and scale the rest by 1 / (1 - p).

    >>> Dropout(0.5).eval()([1.0, 2.0])
    Tensor([1., 2.])
    """

    inplace = False

    def __init__(self, p: float = 0.5, inplace: bool = False) -> None:
        if not 0 <= p <= 1:
            raise ValueError(f"Dropout needs a probability from 0 to 1, not {p}")
        self.p = p
        if inplace:
            self.inplace = True

    def forward(self, x: Node | Data) -> Node:
        return F.dropout(x, self.p, self.training, self.inplace)


class Dropout2d(Dropout):
    """`Dropout` of whole channels, since neighbouring pixels would stand in for one another."""

    def forward(self, x: Any) -> Node:
        return F.dropout2d(x, self.p, self.training, self.inplace)


class Flatten(Module):
    """Make each sample a vector.

    >>> from tinygrad_edu import ones
    >>> Flatten()(ones(5, 3, 4)).shape
    (5, 12)
    """

    def __init__(self, start_dim: int = 1, end_dim: int = -1) -> None:
        self.start_dim, self.end_dim = start_dim, end_dim

    def forward(self, x: Node | Data) -> Any:
        return flatten(as_tensor(x), self.start_dim, self.end_dim)


class Unflatten(Module):
    """Split one dimension into several."""

    def __init__(self, dim: int, unflattened_size: tuple[int, ...]) -> None:
        self.dim, self.unflattened_size = dim, tuple(unflattened_size)

    def forward(self, x: Data) -> Any:
        shape = shape_of(x)
        d = one_dim(self.dim, len(shape))
        return as_tensor(x).reshape(*shape[:d], *self.unflattened_size, *shape[d + 1 :])


class Identity(Module):
    """Does nothing: the activation of a linear unit.

    >>> Identity()(2.0)
    2.0
    """

    def forward(self, x: Same) -> Same:
        return x
