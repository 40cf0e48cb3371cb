"""The activation functions as layers. Their formulas are in `functional/activations.py`."""

from typing import Any

from ..engine.node import Node
from ..functions.reducing import amax
from ..ops.numeric import Data
from . import functional as F
from .layers import Linear, check_sizes
from .module import Module


class Activation(Module):
    """A layer that applies one function to each unit."""


class _MayOverwrite(Activation):
    """With `inplace=True` the result takes its input's place. Here that saves nothing."""

    inplace = False

    def __init__(self, inplace: bool = False) -> None:
        if inplace:
            self.inplace = True


class Sign(Activation):
    """-1, 0 or +1. Its slope is 0, so nothing behind it can learn."""

    def forward(self, x: Node | Data) -> Node:
        return F.sign(x)


class Step(Activation):
    """1 if x > 0, and otherwise 0. Its slope is 0, so nothing behind it can learn."""

    def forward(self, x: Node | Data) -> Node:
        return F.step(x)


class Sigmoid(Activation):
    """1 / (1 + e⁻ˣ)."""

    def forward(self, x: Node | Data) -> Node:
        return F.sigmoid(x)


class Tanh(Activation):
    """The hyperbolic tangent."""

    def forward(self, x: Node | Data) -> Node:
        return F.tanh(x)


class ReLU(_MayOverwrite):
    """max(x, 0)."""

    def forward(self, x: Node | Data) -> Node:
        return F.relu(x, self.inplace)


class LeakyReLU(_MayOverwrite):
    """x if x > 0, and otherwise negative_slope · x."""

    def __init__(self, negative_slope: float = 0.01, inplace: bool = False) -> None:
        super().__init__(inplace)
        self.negative_slope = negative_slope

    def forward(self, x: Node | Data) -> Node:
        return F.leaky_relu(x, self.negative_slope, self.inplace)


class ELU(_MayOverwrite):
    """x if x > 0, and otherwise alpha (eˣ - 1)."""

    def __init__(self, alpha: float = 1.0, inplace: bool = False) -> None:
        super().__init__(inplace)
        self.alpha = alpha

    def forward(self, x: Node | Data) -> Node:
        return F.elu(x, self.alpha, self.inplace)


class SiLU(_MayOverwrite):
    """x σ(x)."""

    def forward(self, x: Node | Data) -> Node:
        return F.silu(x, self.inplace)


class GELU(Activation):
    """x Φ(x), where Φ is the standard normal distribution function."""

    def __init__(self, approximate: str = "none") -> None:
        self.approximate = approximate

    def forward(self, x: Node | Data) -> Node:
        return F.gelu(x, self.approximate)


class Softplus(Activation):
    """ln(1 + exp(beta x)) / beta, a smooth ReLU."""

    def __init__(self, beta: float = 1.0, threshold: float = 20.0) -> None:
        self.beta, self.threshold = beta, threshold

    def forward(self, x: Node | Data) -> Node:
        return F.softplus(x, self.beta, self.threshold)


class Softmax(Module):
    """Scores turned into probabilities. Leave it out before cross_entropy, which applies it."""

    def __init__(self, dim: int | None = None) -> None:
        self.dim = dim

    def forward(self, x: Node | Data) -> Node:
        return F.softmax(x, self.dim)


class LogSoftmax(Softmax):
    """The logarithm of the softmax, as nll_loss takes it."""

    def forward(self, x: Node | Data) -> Node:
        return F.log_softmax(x, self.dim)


class Maxout(Module):
    """Each output is the largest of several linear functions: a learnt convex activation.

    >>> Maxout(3, 4, pieces=2)([[1.0, 2.0, 3.0]]).shape
    (1, 4)
    """

    def __init__(self, in_features: int, out_features: int, pieces: int = 2) -> None:
        check_sizes(self, in_features=in_features, out_features=out_features, pieces=pieces)
        self.out_features, self.pieces = out_features, pieces
        self.linear = Linear(in_features, out_features * pieces)

    def forward(self, x: Data) -> Any:
        z = self.linear(x)
        return amax(z.reshape(*z.shape[:-1], self.out_features, self.pieces), -1)
