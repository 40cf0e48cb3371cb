"""The same losses as the linear models have, after hidden layers that learn their own features."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from itertools import pairwise
from typing import Any, Self

import numpy as np

from ..datasets.scaling import Standardizer
from ..nn import Linear, ReLU, Sequential
from ..nn.data import outputs
from ..ops.arrays import Array
from ..ops.numeric import Data
from .base import ProbabilisticClassifier, Regressor, r_squared, score_count

Activation = Callable[..., Any]  # a class such as nn.Tanh, a layer, or a function
Widths = int | Sequence[int]


def layers(n_inputs: int, hidden: Widths, n_outputs: int, activation: Activation) -> Sequential:
    """a⁽ʳ⁾ = f(W⁽ʳ⁾ a⁽ʳ⁻¹⁾ + b⁽ʳ⁾), with no f after the last layer."""
    if not callable(activation):
        raise TypeError(f"activation must be a layer such as nn.Tanh, not {activation!r}")
    network = Sequential()
    for before, after in pairwise([n_inputs, *_widths(hidden), n_outputs]):
        if len(network):
            network.append(activation() if isinstance(activation, type) else deepcopy(activation))
        network.append(Linear(before, after))
    return network


def _widths(hidden: Widths) -> list[int]:
    return [hidden] if isinstance(hidden, int | np.integer) else list(hidden)


class MLPClassifier(ProbabilisticClassifier):
    """Logistic regression on the last of the hidden layers, whose widths are in `hidden`.

    >>> MLPClassifier(4, 3, hidden=(16, 8)).predict_proba(np.ones((5, 4))).shape
    (5, 3)
    """

    def __init__(
        self,
        n_features: int,
        n_classes: int = 2,
        hidden: Widths = (32,),
        activation: Activation = ReLU,
    ) -> None:
        super().__init__(layers(n_features, hidden, score_count(n_classes), activation), n_classes)


class MLPRegressor(Regressor):
    """Linear regression on the last of the hidden layers, whose widths are in `hidden`.

    >>> MLPRegressor(4).predict(np.ones((5, 4))).shape
    (5,)
    """

    def __init__(
        self,
        n_features: int,
        n_outputs: int = 1,
        hidden: Widths = (32,),
        activation: Activation = ReLU,
    ) -> None:
        super().__init__(layers(n_features, hidden, n_outputs, activation), n_outputs)


class Autoencoder(Regressor):
    """(decode(encode(x)) - x)²: train it with x as its own target.

    The decoder mirrors the encoder. The code and the output have no activation, so with no hidden
    layers the model is linear, and can at best match PCA.

    >>> model = Autoencoder(64, code_size=2, hidden=(32,))
    >>> model.encode(np.ones((5, 64))).shape, model.predict(np.ones((5, 64))).shape
    ((5, 2), (5, 64))
    """

    prior = 0.0  # the narrow code is restraint enough

    def __init__(
        self, n_features: int, code_size: int, hidden: Widths = (), activation: Activation = ReLU
    ) -> None:
        encoder = layers(n_features, hidden, code_size, activation)
        decoder = layers(code_size, _widths(hidden)[::-1], n_features, activation)
        super().__init__(Sequential({"encoder": encoder, "decoder": decoder}), n_features)
        self.code_size = code_size

    def fit(self, x: Data, y: Any = None, **options: Any) -> Self:
        """As for any model. With no y, the target is x."""
        return super().fit(x, x if y is None else y, **options)

    def _scaling(self, x: Array, y: Array) -> dict[str, Array]:
        """One scale for all the columns, or the loss would no longer be the distance to x."""
        mean = x.mean(axis=0)
        std = Standardizer((x - mean).reshape(-1)).std
        return {"x_mean": mean, "x_std": std, "y_mean": mean, "y_std": std}

    def encode(self, x: Data) -> Any:
        """The code of each sample, as a Tensor."""
        return self.network[0](self.standardized(x))

    def decode(self, code: Data) -> Any:
        """The sample that each code stands for, as a Tensor."""
        return self.in_units(self.network[1](code))

    def predict(self, x: Data) -> Array:
        """The reconstructions, as an array with the shape of x."""
        return outputs(self, x)

    def score(self, x: Data, y: Data | None = None) -> float:
        """The share of the total variance of y (by default, of x) that is reconstructed."""
        errors, variations = self._sums_of_squares(*self.read(x, x if y is None else y))
        return r_squared(errors.sum(), variations.sum())
