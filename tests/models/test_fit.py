"""`model.fit` on raw tables, and what a model remembers of them."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.datasets import load_diabetes, load_wine

import tinygrad_edu as tg
from tinygrad_edu import datasets, models, nn, optim, plot

WINE = load_wine()
COLUMNS = dict(zip(WINE.feature_names, WINE.data.T, strict=True))
GRAPES = np.array(["nebbiolo", "grignolino", "barbera"])[WINE.target]
CARS = datasets.auto_mpg()
frames = pytest.mark.parametrize("Frame", [pd.DataFrame, pl.DataFrame])


@pytest.fixture(autouse=True)
def seeded():
    tg.manual_seed(0)


def backwards(frame):
    return frame[list(frame.columns)[::-1]]


@pytest.mark.parametrize(
    "kind",
    [
        models.Perceptron,
        models.LinearSVM,
        models.LeastSquaresClassifier,
        models.SigmoidClassifier,
        models.LogisticRegression,
        models.MLPClassifier,
    ],
)
def test_every_classifier_fits_raw_columns_and_text_labels(kind):
    model = kind(13, 3).fit(WINE.data[::2], GRAPES[::2])
    assert np.mean(model.predict(WINE.data[1::2]) == GRAPES[1::2]) > 0.9


@pytest.mark.parametrize("kind", [models.LinearRegression, models.MLPRegressor])
def test_every_regressor_predicts_in_the_targets_units(kind):
    model = kind(CARS.x.shape[1]).fit(CARS.x[::2], 1000 * CARS.y[::2])
    assert model.score(CARS.x[1::2], 1000 * CARS.y[1::2]) > 0.78


def test_a_network_does_not_overfit_a_small_noisy_table():
    x, y = load_diabetes(return_X_y=True)
    line = models.LinearRegression(10).solve(x[::2], y[::2]).score(x[1::2], y[1::2])
    assert models.MLPRegressor(10).fit(x[::2], y[::2]).score(x[1::2], y[1::2]) > line - 0.03


def test_a_hard_shape_is_not_taken_for_noise():
    def score(**options):
        tg.manual_seed(0)
        return models.MLPClassifier(2).fit(x[::2], y[::2], **options).score(x[1::2], y[1::2])

    x, y = datasets.spirals()
    assert score() > score(weight_decay=0) - 0.03 > 0.75


def test_an_autoencoder_codes_raw_columns():
    x = 100 * datasets.iris().x
    model = models.Autoencoder(4, 2).fit(x)
    assert model.score(x) > 0.97
    np.testing.assert_allclose(model.decode(model.encode(x)).numpy(), model.predict(x))


@frames
def test_columns_go_by_their_names(Frame):
    x = Frame(COLUMNS)
    model = models.LogisticRegression(13, 3).fit(x, Frame({"grape": GRAPES})["grape"])
    assert model.score(backwards(x), GRAPES) == model.score(WINE.data, GRAPES) > 0.98
    np.testing.assert_allclose(model.predict_proba(backwards(x)), model.predict_proba(x))
    np.testing.assert_allclose(model(backwards(x)).numpy(), model(WINE.data).numpy())
    np.testing.assert_allclose(
        datasets.Standardizer(x)(backwards(x)), datasets.Standardizer(x)(WINE.data)
    )
    with pytest.raises(tg.DataError, match="proline"):
        model.predict(x[list(x.columns)[:-1]])


@frames
@pytest.mark.parametrize("make", [nn.Linear, models.LinearRegression])
def test_validation_columns_and_targets_go_by_their_names(Frame, make):
    x, y = Frame({"a": [1.0, 2], "b": [5.0, 3]}), Frame({"u": [0.0, 1], "v": [9.0, 7]})

    def validated(held_out):
        tg.manual_seed(0)
        model = make(2, 2)
        optimizer = optim.SGD(model.parameters())
        return tg.fit(model, optimizer, x, y, nn.MSELoss(), 2, validation=held_out).validation_loss

    assert validated((backwards(x), backwards(y))) == validated((x, y))


@pytest.mark.parametrize(
    "labels", [[-1, 1], [1, 2, 3], ["no", "yes"], [False, True], [10.0, 20.0, 30.0]]
)
def test_labels_come_back_from_predict(labels):
    x = np.eye(len(labels))
    plain = models.LogisticRegression(len(x), len(x))
    tg.fit(plain, optim.SGD(plain.parameters(), lr=1), x, labels)
    solved = models.LeastSquaresClassifier(len(x), len(x)).solve(x, labels)
    for model in (plain, solved, models.MLPClassifier(len(x), len(x)).fit(x, labels)):
        assert model.predict(x).tolist() == labels
        assert model.score(x[-1:], labels[-1:]) == 1  # a test set may lack some labels


@pytest.mark.parametrize(
    ("labels", "message"),
    [(["a", "b", "c"], "2 classes, but y has 3"), (["a", None, "b"], "missing value")],
)
def test_a_refused_fit_changes_nothing(labels, message):
    model = models.LogisticRegression(1).fit([[100], [200]], ["low", "high"])
    before = model.state_dict()
    with pytest.raises(ValueError, match=message):
        model.fit([[1], [2], [3]], labels)
    np.testing.assert_equal(model.state_dict(), before)
    with pytest.raises(tg.LabelError, match="middling"):
        model.score([[150]], ["middling"])


def test_a_checkpoint_keeps_columns_labels_and_scaling(tmp_path):
    x = pd.DataFrame(COLUMNS)
    model, fresh = models.MLPClassifier(13, 3), models.MLPClassifier(13, 3)
    tg.save(fresh, tmp_path / "blank")
    tg.save(model.fit(x, GRAPES, epochs=5), tmp_path / "fitted")
    tg.load(fresh, tmp_path / "fitted")
    assert fresh.score(backwards(x), GRAPES) == model.score(x, GRAPES) > 0.9
    tg.load(fresh, tmp_path / "blank")
    assert fresh.classes.tolist() == [0, 1, 2]
    assert fresh.x_mean is None


def test_plots_use_the_models_columns_labels_and_scaling():
    x = pd.DataFrame(COLUMNS)[["proline", "flavanoids"]]
    model = models.MLPClassifier(2, 3, hidden=(4,)).fit(x, GRAPES)
    ax = plot.decision_regions(model, backwards(x), GRAPES)
    assert ax.get_xlabel() == "proline"
    assert [text.get_text() for text in ax.get_legend().get_texts()] == sorted(set(GRAPES))
    maps = plot.hidden_units(model, backwards(x), GRAPES).images
    assert 0 < max(image.get_array().max() for image in maps) < 30  # raw proline is about 1,000


def test_a_column_that_varies_only_by_rounding_is_constant():
    assert datasets.Standardizer([[0.3], [0.1 + 0.2]])([[0.31]]).item() == pytest.approx(0.01)


def interrupting(parameters, lr):
    raise KeyboardInterrupt


@pytest.mark.parametrize(
    ("optimizer", "error"), [(optim.SGD, tg.DivergenceError), (interrupting, KeyboardInterrupt)]
)
@pytest.mark.parametrize(("lr", "epochs"), [(3, 20), (1e30, 200)])
def test_a_fit_that_fails_leaves_the_model_as_it_was(optimizer, error, lr, epochs):
    model = models.LinearRegression(CARS.x.shape[1]).fit(*CARS)
    before = model.predict(CARS.x)
    with pytest.raises(error):
        model.fit(CARS.x * 2, -CARS.y, optimizer=optimizer, lr=lr, epochs=epochs, batch_size=None)
    np.testing.assert_array_equal(model.predict(CARS.x), before)
