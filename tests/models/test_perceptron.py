import numpy as np
import pytest
from sklearn.linear_model import Perceptron as Reference

import tinygrad_edu as tg
from tinygrad_edu import datasets, models
from tinygrad_edu.models import Perceptron, perceptron_algorithm


@pytest.mark.parametrize("seed", range(4))
def test_it_ends_where_scikit_learn_does(seed):
    x, y = datasets.blobs(40, noise=0.4, seed=seed, centers=[[1, 1], [3, 3]])
    model = Perceptron(2)
    assert perceptron_algorithm(model, x, y, lr=0.5).converged
    reference = Reference(eta0=0.5, shuffle=False, tol=None, max_iter=500).fit(x, y)
    np.testing.assert_allclose(model.weight.data, reference.coef_)
    np.testing.assert_allclose(model.bias.data, reference.intercept_)


def test_the_history_has_the_start_and_every_update():
    model, data = Perceptron(2), datasets.gate("and")
    run = perceptron_algorithm(model, *data)
    assert len(run.weights) == len(run.biases) == len(run.snapshots) == run.updates + 1
    for w, b, snapshot, mistakes in zip(
        run.weights, run.biases, run.snapshots, run.mistakes, strict=True
    ):
        assert mistakes == np.sum((2 * data.y - 1) * (data.x @ w[0] + b) <= 0)
        model.load_state_dict(snapshot)
        assert np.array_equal(model.weight.data, w)
    assert not run.weights[0].any()


def test_converging_on_the_last_allowed_update_counts():
    runs = [
        perceptron_algorithm(Perceptron(2), *datasets.gate("or"), max_updates=n) for n in (8, 9)
    ]
    assert list(map(str, runs)) == [
        "Did not converge in 8 updates. Mistakes left: 1",
        "Converged after 9 updates",
    ]


@pytest.mark.parametrize("batch", [False, True])
def test_more_classes_and_under_no_grad(batch):
    model, data = Perceptron(2, 3), datasets.blobs(60, noise=0.3, centers=3)
    with tg.no_grad():
        assert perceptron_algorithm(model, *data, batch=batch).converged
    assert model.score(*data) == 1


def test_bad_input_changes_nothing():
    model, (x, y) = Perceptron(2), datasets.gate("or")
    with pytest.raises(tg.LabelError, match="-1"):
        perceptron_algorithm(model, x, [-1, 0, 1, 1])
    with pytest.raises(tg.ShapeError, match=r"\(samples, features\)"):
        perceptron_algorithm(model, [0, 1], [0, 1])
    with pytest.raises(ValueError, match="max_updates"):
        perceptron_algorithm(model, x, y, max_updates=-1)
    with pytest.raises(TypeError, match="linear classifier"):
        perceptron_algorithm(models.MLPClassifier(2), x, y)
    assert not model.weight.data.any()
