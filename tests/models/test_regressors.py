import numpy as np
import pytest
from sklearn.metrics import r2_score

import tinygrad_edu as tg
from tinygrad_edu import datasets, models

every_regressor = pytest.mark.parametrize("kind", [models.LinearRegression, models.MLPRegressor])
random = np.random.default_rng


@every_regressor
@pytest.mark.parametrize("form", [list, np.array, tg.Tensor, lambda y: np.array(y)[:, None]])
def test_one_output_takes_a_vector_or_a_column(kind, form):
    model, x, y = kind(3), np.eye(3), [1, 2, 4]
    assert model.predict(x).shape == (3,)
    assert model.loss(model(x), form(y)).item() == pytest.approx(
        np.mean((model.predict(x) - y) ** 2)
    )
    assert model.score(x, form(y)) == pytest.approx(r2_score(y, model.predict(x)))


@every_regressor
def test_r2_over_several_outputs_and_several_batches(kind):
    x, y = random(0).normal(size=(3000, 50)), random(1).normal([0, 1e6, 2], [1, 9, 0], (3000, 3))
    model = kind(50, 3)
    for columns in ([0, 0, 2], [0, 1, 2]):
        expected = r2_score(y[:, columns], model.predict(x))
        assert model.score(x, y[:, columns]) == pytest.approx(expected)


@pytest.mark.parametrize(("outputs", "shape"), [(1, (3, 2)), (3, (3,)), (2, (3, 1))])
def test_targets_never_broadcast(outputs, shape):
    model, x, y = models.LinearRegression(3, outputs), np.eye(3), np.ones(shape)
    for call in (model.score, model.solve, lambda x, y: model.loss(model(x), y)):
        with pytest.raises(tg.ShapeError, match="one target for each output"):
            call(x, y)


def test_solve_is_stable_on_badly_scaled_and_nearly_parallel_columns():
    a, b, c = random(0).normal(size=(3, 100))
    x = np.column_stack([a, a + 1e-8 * b, 1e15 + 1e14 * c])
    model = models.LinearRegression(3).solve(x, b + c)
    # A stable solver errs by about rows · eps · condition. Through ΦᵀΦ, no digit would be right.
    np.testing.assert_allclose(model.predict(x), b + c, atol=100 * np.finfo(float).eps * 2e8)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_solve_copes_with_repeated_and_constant_columns(dtype):
    celsius, noise = random(0).normal(size=(2, 100)) * [[10], [1]]
    x = np.column_stack([celsius, 1.8 * celsius + 32, np.full(100, 0.1)]).astype(dtype)
    y = 2 * celsius + noise
    model = models.LinearRegression(3).solve(x, y)
    assert np.abs(model.weight.data).max() < 2
    line = np.polyval(np.polyfit(celsius, y, 1), celsius)
    np.testing.assert_allclose(model.predict(x), line, atol=1e-4)


def test_solve_keeps_the_parameters_and_their_dtype():
    model = models.LinearRegression(1, 2).to(np.float32)
    weight = model.weight
    model.solve([[0], [1]], [[1, 0], [3, -1]])
    assert model.weight is weight
    np.testing.assert_allclose(weight.data, np.float32([[2], [-1]]), rtol=1e-6, strict=True)


@pytest.mark.parametrize("x", [[[1.0, np.nan], [0, 0]], [[1.0], [2.0]], [1.0, 2.0], [[1.0, 2.0]]])
@pytest.mark.parametrize("kind", [models.LinearRegression, models.LeastSquaresClassifier])
def test_a_refused_solve_changes_nothing(kind, x):
    model = kind(2)
    before = model.state_dict()
    with pytest.raises((tg.DataError, tg.ShapeError)):
        model.solve(x, [0, 1])
    np.testing.assert_equal(model.state_dict(), before)


def test_an_autoencoder_mirrors_its_encoder():
    model, x = models.Autoencoder(64, 3, hidden=(16, 8)), datasets.digits().x[:40]
    assert [len(p) for p in model.parameters()[1::2]] == [16, 8, 3, 8, 16, 64]
    np.testing.assert_array_equal(model.decode(model.encode(x)).data, model.predict(x))
    kept = 1 - np.mean((model.predict(x) - x) ** 2) / x.var(axis=0).mean()
    assert model.score(x) == pytest.approx(kept)
