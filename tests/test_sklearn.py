import importlib
import pickle
import random
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.exceptions import NotFittedError
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import tinygrad_edu as tg
from tinygrad_edu import datasets, models, nn, optim
from tinygrad_edu.engine.random import source
from tinygrad_edu.sklearn import Classifier, Regressor

IRIS, CARS = datasets.iris(), datasets.auto_mpg()
FLOWERS = pd.DataFrame(IRIS.x * [1000, 0.001, 1, 10] + [5e4, 0, 0, 0], columns=list("abcd"))
SPECIES = pd.Series(np.array(["setosa", "versicolor", "virginica"])[IRIS.y])
FOLDS = KFold(3, shuffle=True, random_state=0)


@parametrize_with_checks([Classifier(epochs=10), Regressor(epochs=10)])  # some 200 fits
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_the_defaults_learn_from_unscaled_columns_and_text_labels():
    assert cross_val_score(Classifier(), FLOWERS, SPECIES, cv=FOLDS).mean() > 0.93


def test_the_defaults_learn_targets_in_the_thousands():
    assert cross_val_score(Regressor(), CARS.x, CARS.y * 1000, cv=FOLDS).mean() > 0.85


@pytest.mark.parametrize(
    ("model", "optimizer", "has_probabilities"),
    [
        (models.Perceptron, optim.SGD, False),
        (models.LinearSVM, optim.AdamW, False),
        (models.LeastSquaresClassifier, optim.RMSprop, False),
        (models.SigmoidClassifier, optim.Adam, True),
        (models.LogisticRegression, partial(optim.SGD, momentum=0.9), True),
    ],
)
def test_any_model_with_any_optimizer(model, optimizer, has_probabilities):
    classifier = Classifier(model, optimizer=optimizer, epochs=20)
    assert hasattr(classifier, "predict_proba") == has_probabilities
    assert classifier.fit(FLOWERS[50:], SPECIES[50:]).score(FLOWERS[50:], SPECIES[50:]) > 0.9
    assert type(classifier.model_) is model
    assert hasattr(classifier, "predict_proba") == has_probabilities


def test_a_network_of_ones_own():
    def make(n_features, n_classes):
        layers = nn.Linear(n_features, 8), nn.BatchNorm1d(8), nn.Tanh(), nn.Linear(8, n_classes)
        return models.ProbabilisticClassifier(nn.Sequential(*layers), n_classes)

    assert Classifier(make, epochs=20).fit(FLOWERS, SPECIES).score(FLOWERS, SPECIES) > 0.9


def test_options_reach_the_model_and_the_optimizer():
    def optimizer(parameters, lr, momentum):
        return optim.SGD(parameters, lr * momentum)

    regressor = Regressor(
        hidden=(5,),
        model_options={"activation": nn.Tanh},
        optimizer=optimizer,
        lr=0.5,
        optimizer_options={"momentum": 0.25},
        epochs=2,
    ).fit(IRIS.x, IRIS.y)
    assert regressor.model_.network[0].out_features == 5
    assert isinstance(regressor.model_.network[1], nn.Tanh)
    assert regressor.history_.lr == [0.125, 0.0625]
    assert regressor.set_params(anneal=False).fit(IRIS.x, IRIS.y).history_.lr == [0.125, 0.125]


def test_without_standardising_the_weights_are_in_the_datas_units():
    x = np.array([[-2.0], [0.0], [4.0]])
    regressor = Regressor(models.LinearRegression, standardize=False, lr=0.1).fit(x, 3 * x + 1)
    assert [p.item() for p in regressor.model_.parameters()] == pytest.approx([3, 1])
    assert regressor.predict(x).shape == (3, 1)


@pytest.mark.filterwarnings("ignore:training ended no better")  # a line cannot part circles
def test_a_grid_search_over_a_pipeline():
    x, y = datasets.circles()
    x[::25, 0] = np.nan
    pipeline = make_pipeline(SimpleImputer(), Classifier(epochs=20, random_state=0))
    search = GridSearchCV(pipeline, {"classifier__hidden": [(), (16,)]}, cv=FOLDS)
    with sklearn.config_context(transform_output="pandas"):
        assert search.fit(x, y).best_params_ == {"classifier__hidden": (16,)}
    assert search.best_score_ > 0.9


def test_random_state_repeats_a_fit_and_disturbs_no_global_stream():
    def streams():
        return source().bit_generator.state, random.getstate(), str(np.random.get_state())

    def losses(seed):
        return Classifier(epochs=2, random_state=seed).fit(FLOWERS, SPECIES).history_.loss

    before = streams()
    first = losses(1)
    assert streams() == before
    tg.manual_seed(7)
    assert first == losses(1) != losses(2)
    unseeded = losses(None)
    assert unseeded != losses(None)
    tg.manual_seed(7)
    assert unseeded == losses(None)


def test_ctrl_c_stops_a_search():
    class Impatient(models.LogisticRegression):
        def loss(self, output, target):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cross_val_score(Classifier(Impatient), FLOWERS, SPECIES)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"model": models.LogisticRegression(4, 3)}, TypeError, "must be a class such as"),
        ({"model": "mlp"}, TypeError, "must be a class such as"),
        ({"model": models.MLPRegressor}, TypeError, "makes a models.Classifier"),
        ({"model": models.Perceptron, "hidden": (3,)}, TypeError, "hidden"),
        ({"optimizer": "adam"}, TypeError, "such as optim.Adam"),
        ({"epochs": 0}, ValueError, "integer for epochs"),
        ({"batch_size": -1}, ValueError, "integer for batch_size"),
    ],
)
def test_a_bad_parameter_is_named_and_leaves_no_stale_model(options, error, message):
    classifier = Classifier(epochs=1).fit(FLOWERS, SPECIES)
    with pytest.raises(error, match=message):
        classifier.set_params(**options).fit(FLOWERS, IRIS.y)
    with pytest.raises(NotFittedError):
        classifier.predict(FLOWERS)


def test_columns_in_another_order_are_refused():
    classifier = Classifier(epochs=1).fit(FLOWERS, SPECIES)
    with pytest.raises(ValueError, match="same order"):
        classifier.predict(FLOWERS[list("dcba")])


def test_without_scikit_learn_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn.base", None)
    monkeypatch.delitem(sys.modules, "tinygrad_edu.sklearn")
    with pytest.raises(tg.MissingExtra, match=r"\[sklearn\]"):
        importlib.import_module("tinygrad_edu.sklearn")


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_an_estimator_pickled_by_the_first_release_keeps_its_scaling():
    saved = Path(__file__).with_name("release_1_regressor.pickle").read_bytes()
    regressor, prediction = pickle.loads(saved)
    assert regressor.predict([[250.0]]).item() == pytest.approx(prediction)
