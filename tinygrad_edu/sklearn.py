"""Our models as scikit-learn estimators, for pipelines, cross-validation and parameter searches."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Self

import numpy as np

from . import models, nn, optim
from .engine.random import Generator, current, source, using
from .errors import MissingExtra
from .models.multilayer import Widths
from .nn.data import outputs
from .ops.arrays import Array
from .ops.numeric import Data

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, MultiOutputMixin, RegressorMixin
    from sklearn.utils import check_random_state
    from sklearn.utils.metaestimators import available_if
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise MissingExtra.of("tinygrad_edu.sklearn", "sklearn") from error

__all__ = ["Classifier", "Regressor"]


class _Adapter(BaseEstimator):  # type: ignore[misc]
    """Builds a model of the right sizes, and calls its `fit`."""

    _default_model: Callable[..., Any]
    _model_kind: type
    _drawn: tuple[int, int] | None = None  # (manual_seed's seed, the one drawn from its stream)

    def __init__(
        self,
        model: Callable[..., Any] | None = None,
        *,
        hidden: Widths | None = None,
        model_options: Mapping[str, Any] | None = None,
        optimizer: Callable[..., optim.Optimizer] = optim.Adam,
        lr: float | None = None,
        optimizer_options: Mapping[str, Any] | None = None,
        anneal: bool = True,
        epochs: int | None = None,
        batch_size: int | None = 32,
        standardize: bool = True,
        compile: bool = False,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.model, self.hidden, self.model_options = model, hidden, model_options
        self.optimizer, self.lr, self.optimizer_options = optimizer, lr, optimizer_options
        self.anneal, self.epochs, self.batch_size = anneal, epochs, batch_size
        self.standardize, self.compile, self.random_state = standardize, compile, random_state

    def _train(self, x: Array, y: Array, n_outputs: int) -> None:
        optimizer: Any = None if self.optimizer is optim.Adam else self.optimizer
        if self.optimizer_options:
            optimizer = partial(self.optimizer, **self.optimizer_options)
        names = "lr", "anneal", "epochs", "batch_size", "standardize", "compile"
        options = {name: getattr(self, name) for name in names}
        with using(Generator(self._seed())):
            model = self._new_model(x.shape[1], n_outputs)
            model.fit(x, y, optimizer=optimizer, progress=False, **options)
        if model.history.interrupted:
            raise KeyboardInterrupt  # or a search would score a half-trained model and go on
        self.history_, self.model_ = model.history, model.eval()

    def __setstate__(self, state: dict[str, Any]) -> None:
        """An estimator that release 0.1 pickled has its scaling beside its model."""
        for side, name in (("x", "scaler_"), ("y", "target_scaler_")):
            if getattr(scaler := state.pop(name, None), "with_std", False) and "model_" in state:
                scaling = {f"{side}_mean": scaler.mean_, f"{side}_std": scaler.scale_}
                state["model_"].remember(**scaling)
        super().__setstate__(state)

    def _seed(self) -> int:
        if self.random_state is not None:
            return int(check_random_state(self.random_state).randint(2**31 - 1))
        # Then tg.manual_seed decides, as for everything else: here, or where this clone was made.
        if self._drawn is not None and current().initial_seed() in (None, self._drawn[0]):
            return self._drawn[1]
        return int(source().integers(2**31))

    def __sklearn_clone__(self) -> Self:
        """A clone may be fitted in a worker, which tg.manual_seed never reached. So its seed is
        drawn now, and holds unless manual_seed is given another before the fit."""
        twin: Self = super().__sklearn_clone__()
        twin._drawn = self._drawn
        if self.random_state is None and (origin := current().initial_seed()) is not None:
            twin._drawn = origin, int(source().integers(2**31))
        return twin

    def _new_model(self, n_features: int, n_outputs: int) -> Any:
        make = self._default_model if self.model is None else self.model
        hidden = {} if self.hidden is None else {"hidden": self.hidden}
        model = None
        if callable(make) and not isinstance(make, nn.Module):
            model = make(n_features, n_outputs, **hidden, **(self.model_options or {}))
        if not isinstance(model, self._model_kind):
            raise TypeError(
                f"model must be a class such as models.{self._default_model.__name__}, or a "
                f"function of the same two sizes that makes a models.{self._model_kind.__name__}, "
                f"not {make!r}"
            )
        return model

    def _inputs(self, x: Data) -> Any:
        check_is_fitted(self)
        return validate_data(self, x, reset=False, dtype=np.float64)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def _checked_for_fit(self, x: Data, y: Data, **checks: Any) -> Any:
        # If this fit fails, the old model must not be paired with the new columns and classes.
        self.__dict__.pop("model_", None)
        return validate_data(self, x, y, dtype=np.float64, **checks)


def _has_probabilities(classifier: "Classifier") -> bool:
    if hasattr(classifier, "model_"):
        return hasattr(classifier.model_, "predict_proba")
    # What a function will make is not known until it is called.
    return not isinstance(classifier.model, type) or hasattr(classifier.model, "predict_proba")


class Classifier(ClassifierMixin, _Adapter):  # type: ignore[misc]
    """Any of our classifiers, on columns of any scale and labels of any kind.

    model         makes the model from (n_features, n_classes). None means `models.MLPClassifier`.
    hidden, model_options             further arguments for it.
    optimizer, lr, optimizer_options  the optimizer's class and its arguments. None is the
                  model's own rate.
    anneal        lower the rate to zero over the epochs, along a cosine.
    epochs        None means 30, or as many as make 500 steps if that is more.
    standardize   scale each column to mean 0 and variance 1, by the training data's statistics.
    random_state  makes a fit repeatable, and leaves every global random stream alone.

    `batch_size` and `compile` are `tg.fit`'s. After `fit` there are `model_` and `history_`.

    >>> grams = [[3500], [3700], [5000], [5400]]
    >>> Classifier().fit(grams, ["small", "small", "big", "big"]).predict([[5200]]).tolist()
    ['big']
    """

    _default_model, _model_kind = models.MLPClassifier, models.Classifier

    def fit(self, X: Any, y: Any) -> Self:
        """Train a new model."""
        X, y = self._checked_for_fit(X, y)
        check_classification_targets(y)
        self.classes_, numbers = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError(f"y has only one class, {y[0]}. A classifier needs at least two")
        self._train(X, numbers, len(self.classes_))
        return self

    def predict(self, X: Data) -> Any:
        """The label of each row."""
        inputs = self._inputs(X)
        return self.classes_[self.model_.predict(inputs)]

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Data) -> Any:
        """For each row, the probability of each of `classes_`."""
        inputs = self._inputs(X)
        return self.model_.predict_proba(inputs)

    def decision_function(self, X: Data) -> Array:
        """For each row, a score for each of `classes_`; or with two classes, the second one's."""
        inputs = self._inputs(X)
        scores = outputs(self.model_, inputs)
        return scores[:, 0] if len(self.classes_) == 2 else scores


class Regressor(MultiOutputMixin, RegressorMixin, _Adapter):  # type: ignore[misc]
    """Any of our regressors, on columns and targets of any scale.

    The parameters are `Classifier`'s. `model` is given (n_features, n_outputs), and None means
    `models.MLPRegressor`. `standardize` covers the targets too; predictions are in their own units.

    >>> line = Regressor(models.LinearRegression).fit([[1], [2], [3]], [1000, 3000, 5000])
    >>> line.predict([[4]]).round()
    array([7000.])
    """

    _default_model, _model_kind = models.MLPRegressor, models.Regressor

    def fit(self, X: Any, y: Any) -> Self:
        """Train a new model."""
        X, y = self._checked_for_fit(X, y, multi_output=True, y_numeric=True)
        self._target_shape = y.shape[1:]
        columns = y.reshape(len(y), -1).astype(np.float64)
        self._train(X, columns, columns.shape[1])
        return self

    def predict(self, X: Data) -> Any:
        """The prediction for each row, shaped as the targets were."""
        inputs = self._inputs(X)
        return self.model_.predict(inputs).reshape(-1, *self._target_shape)
