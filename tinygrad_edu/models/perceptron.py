"""The perceptron algorithm: gradient descent on the perceptron cost, one mistake at a time."""

from dataclasses import dataclass, field

import numpy as np

from ..engine.grad_mode import enable_grad
from ..engine.tensor import Tensor
from ..errors import ShapeError
from ..functions.dimensions import check_count
from ..nn import functional as F
from ..ops.arrays import Array
from ..ops.numeric import Data
from ..optim import SGD
from .linear import LinearClassifier


@dataclass(eq=False, repr=False)
class PerceptronRun:
    """What `perceptron_algorithm` did. The histories hold the start, then each update's result."""

    mistakes: list[int] = field(default_factory=list)  # how many samples had y z ≤ 0
    weights: list[Array] = field(default_factory=list)
    biases: list[Array] = field(default_factory=list)
    snapshots: list[dict[str, Array]] = field(default_factory=list)  # the same, as state dicts
    corrected: list[Array] = field(default_factory=list)  # the row numbers behind each update
    x: Array = field(default_factory=lambda: np.zeros((0, 0)))  # the samples

    @property
    def converged(self) -> bool:
        """Whether no mistake is left. Zero loss is not enough: w = 0 has that."""
        return self.mistakes[-1] == 0

    @property
    def updates(self) -> int:
        return len(self.mistakes) - 1

    def __repr__(self) -> str:
        updates = f"{self.updates} update{'s' * (self.updates != 1)}"
        if self.converged:
            return f"Converged after {updates}"
        return f"Did not converge in {updates}. Mistakes left: {self.mistakes[-1]}"


@enable_grad()
def perceptron_algorithm(
    model: LinearClassifier,
    x: Data,
    y: Data,
    lr: float = 1.0,
    *,
    batch: bool = False,
    max_updates: int = 1000,
) -> PerceptronRun:
    """Go round the samples in order and correct each mistake, until there is none or the limit.

    A mistake has y z ≤ 0, and the SGD step on its cost turns out to be w ← w + lr · y x. With
    `batch`, each update is on the summed cost of all the mistakes.

    >>> from tinygrad_edu import datasets, models
    >>> model = models.Perceptron(2)
    >>> perceptron_algorithm(model, *datasets.gate("or"))
    Converged after 9 updates
    >>> model.weight.data, model.bias.data
    (array([[2., 2.]]), array([-1.]))
    """
    if not isinstance(model, LinearClassifier):
        raise TypeError(
            f"perceptron_algorithm trains a linear classifier such as Perceptron(2), not {model!r}"
        )
    check_count("perceptron_algorithm", "max_updates", max_updates, least=0)
    inputs, targets = model.read(x, y, learning=True)
    if len(inputs.shape) != 2:
        raise ShapeError(f"x needs shape (samples, features), not {inputs.shape}")
    samples, signs = Tensor(inputs[:]), model.signs(targets[:])
    optimizer = SGD(model.parameters(), lr)
    run, last = PerceptronRun(x=samples.raw), -1
    while True:
        z = model(samples)
        mistakes = np.flatnonzero(~(signs * z.data > 0).all(axis=1))
        run.mistakes.append(len(mistakes))
        run.weights.append(model.weight.data.copy())
        run.biases.append(model.bias.data.copy())
        run.snapshots.append(model.state_dict())
        if run.converged or run.updates == max_updates:
            return run

        if not batch:  # the first mistake after the last one that was corrected, wrapping round
            mistakes = last = mistakes[np.searchsorted(mistakes, last, "right") % len(mistakes)]
        run.corrected.append(np.atleast_1d(mistakes))
        optimizer.zero_grad()
        F.perceptron_loss(z[mistakes], signs[mistakes], reduction="sum").backward()
        optimizer.step()
