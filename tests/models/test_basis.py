import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.preprocessing import PolynomialFeatures

import tinygrad_edu as tg
from tinygrad_edu import models


@given(st.integers(1, 4), st.integers(1, 4), st.booleans())
def test_the_terms_and_names_are_scikit_learns(features, degree, interaction_only):
    x = tg.randn(5, features).data
    ours = models.Polynomial(degree, interaction_only)
    theirs = PolynomialFeatures(degree, interaction_only=interaction_only, include_bias=False)
    np.testing.assert_allclose(ours(x).data, theirs.fit_transform(x))
    names = theirs.get_feature_names_out([f"x{i + 1}" for i in range(features)])
    assert ours.names(features) == names.tolist()


def test_integers_do_not_overflow():
    assert models.Polynomial(3)([[10**7]]).data[0, -1] == pytest.approx(1e21)


def test_too_many_terms_are_refused():
    with pytest.raises(ValueError, match="more than 100,000 terms"):
        models.LinearRegression(784, basis=models.Polynomial(5))


def test_a_polynomial_is_recovered():
    x = np.linspace(-2, 2, 20)
    model = models.LinearRegression(1, basis=models.Polynomial(3)).solve(x[:, None], 1 - 2 * x**3)
    assert [*model.weight.data[0], *model.bias.data] == pytest.approx([0, 0, -2, 1], abs=1e-12)


def test_any_function_is_a_basis_and_errors_count_the_users_features():
    x = np.linspace(0, 6, 20)[:, None]
    model = models.LinearRegression(1, basis=lambda x: tg.cat([x.sin(), x.cos()], -1))
    assert model.solve(x, np.sin(x + 1)).weight.data[0] == pytest.approx([np.cos(1), np.sin(1)])
    with pytest.raises(tg.ShapeError, match=r"expects 1 features.*\(3, 3\)"):
        model.predict(np.eye(3))


def test_a_model_with_a_basis_trains_the_same_when_compiled():
    def losses(compile):
        tg.manual_seed(0)
        model = models.LogisticRegression(2, basis=models.Polynomial(2))
        sgd = tg.optim.SGD(model.parameters(), 0.1)
        return tg.fit(model, sgd, *tg.datasets.moons(20), epochs=3, compile=compile).loss

    assert losses(True) == pytest.approx(losses(False))
