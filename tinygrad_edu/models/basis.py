"""Hand-made features, which let a linear model draw curves."""

import math
from collections import Counter
from collections.abc import Callable
from itertools import combinations, combinations_with_replacement
from typing import Any

import numpy as np

from ..errors import ShapeError
from ..functions.shaping import cat
from ..nn.functional.arguments import as_node
from ..nn.layers import check_sizes
from ..nn.module import Module
from ..ops.numeric import Data

MAX_TERMS = 100_000


class Features(Module):
    """φ(x), for a function φ from rows of `in_features` numbers to rows of any length.

    >>> Features(1, lambda x: cat([x, x.sin()], -1)).out_features
    2
    """

    def __init__(self, in_features: int, basis: Callable[[Any], Any]) -> None:
        check_sizes(self, in_features=in_features)
        if isinstance(basis, type) or not callable(basis):
            raise TypeError(f"basis must be a function of x, such as Polynomial(2), not {basis!r}")
        self.in_features, self.basis = in_features, basis
        self.out_features = self(np.ones((2, in_features))).shape[-1]

    def forward(self, x: Data) -> Any:
        x = as_node(x)
        if x.shape[-1:] != (self.in_features,):
            raise ShapeError(
                f"the model expects {self.in_features} features, but the input has shape {x.shape}"
            )
        return self.basis(x)


class Polynomial(Module):
    """Every product of up to `degree` features. There is no constant term: that is the bias.

    With `interaction_only`, no feature appears twice in a product.

    >>> Polynomial(2).names(2)
    ['x1', 'x2', 'x1^2', 'x1 x2', 'x2^2']
    >>> Polynomial(2, interaction_only=True)([[2.0, 3.0]])
    Tensor([[2., 3., 6.]])
    """

    def __init__(self, degree: int = 2, interaction_only: bool = False) -> None:
        check_sizes(self, degree=degree)
        self.degree, self.interaction_only = degree, interaction_only

    def forward(self, x: Data) -> Any:
        x = as_node(x)
        if not x.shape or not x.shape[-1]:
            raise ShapeError(f"Polynomial needs rows of features, not shape {x.shape}")
        x = x if x.dtype.kind == "f" else x.to(np.float64)  # powers of integers would overflow
        return cat([x[..., np.array(terms)].prod(-1) for terms in self._terms(x.shape[-1])], -1)

    def names(self, n_features: int) -> list[str]:
        """What each output column holds, and so what each weight after it multiplies."""
        return [
            " ".join(f"x{i + 1}" + f"^{power}" * (power > 1) for i, power in Counter(term).items())
            for terms in self._terms(n_features)
            for term in terms
        ]

    def _terms(self, n: int) -> list[list[tuple[int, ...]]]:
        """For each degree, the positions of the features in each product."""
        if self.interaction_only:
            degrees = range(1, min(self.degree, n) + 1)
            count = sum(math.comb(n, d) for d in degrees)
        else:
            degrees = range(1, self.degree + 1)
            count = math.comb(n + self.degree, n) - 1
        if count > MAX_TERMS:
            raise ValueError(
                f"degree {self.degree} in {n} features makes more than {MAX_TERMS:,} terms. "
                "Lower the degree, or let a hidden layer learn the features"
            )
        choose: Any = combinations if self.interaction_only else combinations_with_replacement
        return [list(choose(range(n), d)) for d in degrees]
