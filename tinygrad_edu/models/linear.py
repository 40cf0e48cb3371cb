"""One layer, z = w·x + b. These models differ only in the activation and loss that follow it.

Below, y is -1 or +1, and t is 0 or 1. Each loss is a mean over the samples and the scores.
"""

from collections.abc import Callable
from typing import Any, Self

from ..engine.node import Node
from ..engine.tensor import Tensor
from ..nn import Linear, Sequential
from ..nn import functional as F
from ..ops.numeric import Data
from ..optim.groups import in_range
from .base import Classifier, Model, ProbabilisticClassifier, Regressor, score_count
from .basis import Features
from .closed_form import solve_last_layer

Basis = Callable[[Any], Any] | None


def one_layer(n_features: int, n_outputs: int, basis: Basis) -> Sequential:
    """w·x + b; or with basis functions φ, w·φ(x) + b."""
    if basis is None:
        return Sequential(Linear(n_features, n_outputs))
    features = Features(n_features, basis)
    return Sequential(features, Linear(features.out_features, n_outputs))


class LinearModel(Model):
    """A model whose only weights are those of one `Linear` layer."""

    rate = 0.1  # one layer needs larger weights than many do

    @property
    def weight(self) -> Any:
        """The parameter w, with a row for each output."""
        return self.network[-1].weight

    @property
    def bias(self) -> Any:
        """The parameter b, with an element for each output."""
        return self.network[-1].bias


class LinearClassifier(LinearModel, Classifier):
    """The discriminant z = w·x + b. A subclass supplies the loss."""

    def __init__(self, n_features: int, n_classes: int = 2, *, basis: Basis = None) -> None:
        super().__init__(one_layer(n_features, score_count(n_classes), basis), n_classes)


class Perceptron(LinearClassifier):
    """max(0, -y z): a mistake costs more the further it is from the boundary. It starts at zero.

    >>> Perceptron(2).loss([[2.0], [3.0]], [1, 0]).item()
    1.5
    """

    def __init__(self, n_features: int, n_classes: int = 2, *, basis: Basis = None) -> None:
        super().__init__(n_features, n_classes, basis=basis)
        self.weight.data[...] = self.bias.data[...] = 0

    def loss(self, output: Data, target: Data) -> Node:
        return F.perceptron_loss(output, self.signs(target))


class LinearSVM(LinearClassifier):
    """max(0, 1 - y z) + l2 ‖w‖². The margin is 1 / ‖w‖ wide on each side, so the penalty widens it.

    >>> LinearSVM(2, l2=0).loss([[2.0], [3.0]], [1, 0]).item()
    2.0
    """

    def __init__(
        self, n_features: int, n_classes: int = 2, l2: float = 0.01, *, basis: Basis = None
    ) -> None:
        super().__init__(n_features, n_classes, basis=basis)
        self.l2 = in_range("l2", l2)

    def loss(self, output: Data, target: Data) -> Node:
        penalty: Tensor = (self.weight**2).sum() * (self.l2 / self._scores)
        return F.hinge_loss(output, self.signs(target)) + penalty


class LeastSquaresClassifier(LinearClassifier):
    """(z - y)²: regression on the labels -1 and +1.

    >>> LeastSquaresClassifier(1).solve([[1], [3]], [0, 1]).bias.data.round(6)
    array([-2.])
    """

    def loss(self, output: Data, target: Data) -> Node:
        return F.mse_loss(output, self.signs(target))

    def solve(self, x: Data, y: Data) -> Self:
        """Set the weights to those with the least loss, in closed form, and in x's own units."""
        with self.afresh():
            inputs, targets = self.read(x, y, learning=True)
            solve_last_layer(self.network, inputs, self.signs(targets[:]))
        return self


class SigmoidClassifier(LinearClassifier, ProbabilisticClassifier):
    """(σ(z) - t)². It learns slowest where it is most wrong, because σ is flat there.

    >>> SigmoidClassifier(2).loss([[0.0]], [1]).item()
    0.25
    """

    def loss(self, output: Data, target: Data) -> Node:
        return F.mse_loss(F.sigmoid(output), self.indicators(target))

    def _probabilities(self, z: Tensor) -> Tensor:
        # With more classes, σ(zₖ) / Σ σ(zⱼ): that is the softmax of ln σ(z) = -softplus(-z).
        return super()._probabilities(z if self.n_classes == 2 else -F.softplus(-z))


class LogisticRegression(LinearClassifier, ProbabilisticClassifier):
    """-ln P(the true class), where P(t = 1) = σ(z); or for more than two classes, P = softmax(z).

    >>> f"{LogisticRegression(2).loss([[0.0]], [1]):.4f}"  # ln 2
    '0.6931'
    """


class LinearRegression(LinearModel, Regressor):
    """(z - target)².

    >>> LinearRegression(1).solve([[0], [1]], [1, 3]).predict([[2]]).round(6)
    array([5.])
    """

    prior = 0.0

    def __init__(self, n_features: int, n_outputs: int = 1, *, basis: Basis = None) -> None:
        super().__init__(one_layer(n_features, n_outputs, basis), n_outputs)

    def solve(self, x: Data, y: Data) -> Self:
        """Set the weights to those with the least loss, in closed form, and in x's own units."""
        with self.afresh():
            inputs, targets = self.read(x, y, learning=True)
            shape = len(targets), self.n_outputs
            solve_last_layer(self.network, inputs, self.columns(targets[:], shape))
        return self
