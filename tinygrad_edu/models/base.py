"""What the models share: how targets are coded, and how outputs become predictions."""

from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np

from ..datasets.columns import in_order, names_of
from ..datasets.scaling import Standardizer
from ..engine.node import Node
from ..engine.tensor import Tensor
from ..errors import DataError, ShapeError
from ..functions.dimensions import check_count
from ..functions.shaping import cat
from ..nn import Embedding
from ..nn import functional as F
from ..nn.data import Table, float_dtype, outputs, read_pair
from ..nn.functional.arguments import as_node, whole_numbers
from ..nn.layers import check_sizes
from ..ops.arrays import Array, as_array, shape_of
from ..ops.losses import is_class
from ..ops.numeric import Data
from ..training.history import History
from .labels import class_numbers, classes_in
from .memory import Remembering
from .recipe import Recipe

_NO_LABEL = -(2**63)  # cross_entropy would ignore a label of -100, which here is a mistake


class Model(Remembering):
    """A network and a loss."""

    rate = 0.02  # the learning rate that `fit` starts from
    prior = 0.0  # how strongly `fit` draws the weights towards 0, on a small and noisy table
    history: History  # of the latest `fit`

    def __init__(self, network: Callable[..., Any]) -> None:
        self.network: Any = network  # subclasses know which kind they gave

    def forward(self, x: Data) -> Any:
        return self.network(x)

    def loss(self, output: Data, target: Data) -> Node:
        """The number that training makes small, given `self(x)` and the targets of x."""
        raise NotImplementedError(f"{type(self).__name__} must define loss")

    def fit(self, x: Data, y: Any = None, *, standardize: bool = True, **options: Any) -> Self:
        """Train on a raw table, and remember its columns, labels and scaling.

        It standardises the numbers and calls `tg.fit`. The options are `optimizer`, `lr`,
        `weight_decay`, `epochs`, `batch_size`, `anneal`, `compile` and `progress`.

        >>> from tinygrad_edu import models
        >>> grams, sizes = [[3500], [3700], [5000], [5400]], ["small", "small", "big", "big"]
        >>> models.LogisticRegression(1).fit(grams, sizes).predict([[5200]]).tolist()
        ['big']
        """
        recipe = Recipe(**options)
        with self.afresh():
            inputs, targets = (table[:] for table in self.read(x, y, learning=True))
            scaling = self._scaling(inputs, targets) if standardize else {}
            scaling = {name: a.astype(float_dtype(self)) for name, a in scaling.items()}
            inputs, targets = (
                (a - scaling[f"{side}_mean"]) / scaling[f"{side}_std"]
                if f"{side}_std" in scaling
                else a
                for a, side in ((inputs, "x"), (targets, "y"))
            )
            self.history = recipe.train(self, inputs, targets)
            self.remember(**scaling)
        return self

    def _scaling(self, x: Array, y: Array) -> dict[str, Array]:
        """Columns are scaled one by one, and pixels all together. Tokens are not scaled."""
        if x.ndim < 2 or any(isinstance(module, Embedding) for module in self.modules()):
            return {}
        scale = Standardizer(x if x.ndim == 2 else x.reshape(-1))
        return {"x_mean": np.asarray(scale.mean), "x_std": scale.std}

    def read(
        self, x: Data, y: Any, prefix: str = "", *, learning: bool = False, encoded: bool = True
    ) -> tuple[Table, Table]:
        """Samples and their targets, checked, with the columns in the model's order and labels as
        class numbers. When `learning`, the model takes on the names and labels that it lacks."""
        if y is None:
            raise DataError(
                f"{type(self).__name__} needs a target for each row of x, but y is None"
            )
        features, targets = self.recall("features"), self.recall("targets")
        inputs = in_order(x, features, f"{prefix}x")
        given = inputs if y is x else in_order(y, targets, f"{prefix}y")
        encode = partial(self._encoded, learning=learning) if encoded else None
        tables = read_pair(inputs, given, float_dtype(self), prefix, encode)
        if learning:
            self.learn_names(features=features or names_of(x), targets=targets or names_of(y))
        return tables

    def _encoded(self, y: Any, learning: bool) -> Any:
        return y


def score_count(n_classes: int) -> int:
    """Two classes share one score. With more, each has its own."""
    count = check_count("a classifier", "n_classes", n_classes, least=2)
    return 1 if count == 2 else count


class Classifier(Model):
    """Its network gives scores z, and its loss takes class numbers from 0 to n_classes - 1.

    With two classes there is one score, and z > 0 means class 1. With more, the highest wins.
    """

    def __init__(self, network: Callable[..., Any], n_classes: int = 2) -> None:
        super().__init__(network)
        self.n_classes, self._scores = n_classes, score_count(n_classes)

    @property
    def classes(self) -> Array:
        """The label of each class number, which is also the order of `predict_proba`'s columns."""
        return np.array(self.recall("classes") or range(self.n_classes))

    def class_numbers(self, y: Any) -> Any:
        """The labels, as `loss` takes them."""
        classes = self.recall("classes")
        return y if classes is None else class_numbers(y, classes)

    def _encoded(self, y: Any, learning: bool) -> Any:
        if learning and self.recall("classes") is None:
            self.learn_names(classes=classes_in(y, self.n_classes))
        return self.class_numbers(y)

    def labels(self, target: Data) -> Array:
        """The class numbers, checked, as a vector of integers."""
        labels = whole_numbers(target, self.n_classes, f"with {self.n_classes} classes, the labels")
        if labels.shape[1:] not in ((), (1,)):
            raise ShapeError(
                f"the target needs one class number for each sample, not shape {labels.shape}. "
                "For one-hot rows, pass y.argmax(1)"
            )
        return labels[:, 0] if len(labels.shape) == 2 else labels

    def indicators(self, target: Data) -> Any:
        """t for each score: true if the sample is of that score's class, and false for the rest."""
        labels = self.labels(target)
        return labels[..., None] == 1 if self._scores == 1 else is_class(labels, self.n_classes)

    def signs(self, target: Data) -> Any:
        """y for each score: +1 if the sample is of that score's class, and -1 for the rest."""
        return 2 * self.indicators(target) - 1

    def predict(self, x: Table | Data) -> Array:
        """The label of each row of x."""
        return self.classes[self.guesses(x)]

    def guesses(self, x: Table | Data) -> Array:
        """The class number of each row of x."""

        def choose(batch: Tensor) -> Any:
            z = self._checked_scores(batch).data
            return (z[:, 0] > 0).astype(np.int64) if self._scores == 1 else z.argmax(axis=1)

        return outputs(self, x, choose)

    def score(self, x: Data, y: Data) -> float:
        """The accuracy: the share of the rows whose class is predicted rightly."""
        inputs, targets = self.read(x, y)
        return float(np.mean(self.labels(targets[:]) == self.guesses(inputs)))

    def _checked_scores(self, batch: Tensor) -> Tensor:
        z: Tensor = self(batch)
        if z.shape != (len(batch), self._scores):
            raise ShapeError(
                f"with {self.n_classes} classes the scores need shape (samples, {self._scores}), "
                f"but x of shape {batch.shape} gave {z.shape}. For one sample, pass [x]"
            )
        if np.isnan(z.data).any():
            raise ValueError("the scores are NaN, so no class wins. Did the training diverge?")
        return z


class ProbabilisticClassifier(Classifier):
    """P(class 1) = σ(z), or with more classes P = softmax(z). The loss is -ln P(the true class).

    >>> from tinygrad_edu import nn
    >>> ProbabilisticClassifier(nn.Identity()).predict_proba([[0.0]])
    array([[0.5, 0.5]])
    """

    prior = 4.0

    def loss(self, output: Data, target: Data) -> Node:
        if self.n_classes == 2:
            return F.binary_cross_entropy_with_logits(output, self.indicators(target))
        if len(shape_of(target)) != 1:
            target = self.labels(target)
        return F.cross_entropy(output, target, ignore_index=_NO_LABEL)

    def predict_proba(self, x: Data) -> Array:
        """For each row of x, the probability of each class."""
        return outputs(self, x, lambda batch: self._probabilities(self._checked_scores(batch)))

    def _probabilities(self, z: Tensor) -> Tensor:
        return F.sigmoid(cat([-z, z], 1)) if self.n_classes == 2 else F.softmax(z)


class Regressor(Model):
    """Its network gives the predictions themselves, and its loss is their mean squared error.

    >>> from tinygrad_edu import nn
    >>> Regressor(nn.Identity()).score([[1.0], [2.0]], [1.0, 3.0])
    0.5
    """

    prior = 20.0

    def __init__(self, network: Callable[..., Any], n_outputs: int = 1) -> None:
        super().__init__(network)
        check_sizes(self, n_outputs=n_outputs)
        self.n_outputs = n_outputs

    def loss(self, output: Data, target: Data) -> Node:
        output = as_node(output)
        return F.mse_loss(output, self.columns(target, output.shape))

    def _scaling(self, x: Array, y: Array) -> dict[str, Array]:
        scale = Standardizer(y)
        return super()._scaling(x, y) | {"y_mean": np.asarray(scale.mean), "y_std": scale.std}

    def columns(self, target: Data, shape: tuple[int, ...]) -> Any:
        """The targets in the output's shape. For one output they may come as a vector."""
        target = as_array(target)
        if target.shape == shape:
            return target
        if (*target.shape, 1) != shape:
            raise ShapeError(
                f"the target has shape {target.shape} but the model's output has {shape}: each "
                "sample needs one target for each output"
            )
        return target[..., None]

    def predict(self, x: Data) -> Array:
        """The predictions, with shape (samples, outputs), or (samples,) for one output."""
        predictions = outputs(self, x)
        return predictions[:, 0] if predictions.shape[1:] == (1,) else predictions

    def score(self, x: Data, y: Data) -> float:
        """R² = 1 - Σ (prediction - y)² / Σ (y - its mean)², averaged over the outputs."""
        return float(np.mean(list(map(r_squared, *self._sums_of_squares(*self.read(x, y))))))

    def _sums_of_squares(self, x: Table, y: Table) -> tuple[Array, Array]:
        """For each output, Σ (prediction - y)² and Σ (y - its mean)², a batch at a time."""
        first = y[:1].astype(np.float64)  # measured from here, a constant y varies by exactly 0
        mean = first + sum((y[rows] - first).sum(axis=0) for rows in y.chunks()) / len(y)
        errors = variations = np.zeros(self.n_outputs)
        for rows in x.chunks():
            predictions, target = outputs(self, x[rows]).astype(np.float64), y[rows]
            errors = errors + ((predictions - self.columns(target, predictions.shape)) ** 2).sum(0)
            variations = variations + ((target - mean) ** 2).sum(0)
        return errors, variations


def r_squared(error: float, variation: float) -> float:
    """R². If the target does not vary, it is 1 for no error and otherwise 0, as in scikit-learn."""
    return float(1 - error / variation if variation else error == 0)
