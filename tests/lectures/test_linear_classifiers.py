"""The facts of the lectures on linear models. z = w·x + b, y is -1 or +1, and t is 0 or 1."""

import numpy as np
import pytest
from sklearn import linear_model, svm

import tinygrad_edu as tg
from tests.lectures.training import converge, loss_of
from tinygrad_edu import Tensor, Value, datasets, models, optim
from tinygrad_edu.models import Perceptron, perceptron_algorithm
from tinygrad_edu.nn import functional as F


def weights(model):
    """(b, w₁, w₂, …) of a model with one output."""
    return np.append(model.bias.data, model.weight.data)


def with_weights(model, b, *w):
    model.bias.data, model.weight.data = [b], [w]
    return model


def overlapping(classes=2):
    return datasets.blobs(150, noise=1.5, centers=classes)


def test_the_discriminant_is_a_hyperplane_whose_bias_is_a_weight_on_1():
    x, model = overlapping().x, with_weights(Perceptron(2), 0.5, 1.0, -2.0)
    z = np.column_stack([np.ones(len(x)), x]) @ weights(model)
    np.testing.assert_allclose(model(x).data[:, 0], z)
    assert np.array_equal(model.predict(x), z > 0)
    assert model.predict([[1.5, 1.0], [1.5001, 1.0]]).tolist() == [0, 1]


def test_the_zero_one_loss_has_no_gradient_and_cannot_be_trained():
    model, (x, t) = with_weights(Perceptron(2), 0.5, 1.0, -2.0), overlapping()
    sgd = optim.SGD(model.parameters(), lr=1.0)
    history = tg.fit(model, sgd, x, model.signs(t), F.zero_one_loss, epochs=3)
    assert history.loss == pytest.approx([1 - model.score(x, t)] * 3)
    assert weights(model).tolist() == [0.5, 1.0, -2.0]
    assert {tg.grad(F.zero_one_loss)(z, 1.0) for z in (-2.0, 0.0, 2.0)} == {0.0}


@pytest.mark.parametrize(("t", "start"), [(1, (0, 0, 0)), (0, (0, 0, 0)), (0, (0.5, 1, -0.25))])
def test_one_sgd_step_on_the_perceptron_cost_is_the_perceptron_rule(t, start):
    model = with_weights(Perceptron(2), *start)
    tg.fit(model, optim.SGD(model.parameters(), lr=0.3), [[0.7, 1.1]], [t], epochs=1)
    assert np.array_equal(weights(model), start + 0.3 * (2 * t - 1) * np.array([1, 0.7, 1.1]))


def test_the_perceptron_cost_is_the_norm_times_the_distances_of_the_mistakes():
    model, (x, t) = with_weights(Perceptron(2), -5.0, 3.0, -4.0), overlapping()
    on_line, along = np.array([3.0, 1.0]), np.array([0.8, 0.6])
    offsets = x[model.predict(x) != t] - on_line
    distances = np.linalg.norm(offsets - np.outer(offsets @ along, along), axis=1)
    assert len(x) * loss_of(model, x, t) == pytest.approx(5 * distances.sum())


def test_the_perceptron_algorithm_on_or():
    model = Perceptron(2)
    assert perceptron_algorithm(model, *datasets.gate("or")).converged
    assert weights(model).tolist() == [-1, 2, 2]


def test_the_batch_form_adds_up_the_mistakes():
    model, data = Perceptron(2), datasets.gate("or")
    run = perceptron_algorithm(model, *data, batch=True)
    assert (run.biases[1].tolist(), run.weights[1].tolist()) == ([2], [[2, 2]])  # Σ y (1, x)
    assert run.converged
    assert model.score(*data) == 1


@pytest.mark.parametrize("seed", range(5))
def test_separable_data_takes_at_most_r_over_gamma_squared_updates(seed):
    random = np.random.default_rng(seed)
    x, direction = random.uniform(-1, 1, (100, 3)), random.normal(size=4) * [0.3, 1, 1, 1]
    extended = np.column_stack([np.ones(100), x])
    distance = extended @ direction / np.linalg.norm(direction)
    clear = abs(distance) > 0.15
    radius, gamma = np.linalg.norm(extended[clear], axis=1).max(), abs(distance[clear]).min()
    run = perceptron_algorithm(Perceptron(3), x[clear], distance[clear] > 0)
    assert run.converged
    assert 0 < run.updates <= (radius / gamma) ** 2


@pytest.mark.parametrize("batch", [False, True])
def test_on_xor_it_reports_that_it_did_not_converge(batch):
    run = perceptron_algorithm(Perceptron(2), *datasets.gate("xor"), batch=batch, max_updates=200)
    assert (run.converged, run.updates) == (False, 200)
    assert "Did not converge" in str(run)


def test_convergence_means_no_mistakes_not_zero_loss():
    model, data = Perceptron(2), datasets.gate("or")
    assert loss_of(model, *data) == 0
    run = perceptron_algorithm(model, *data, max_updates=0)
    assert (run.converged, run.mistakes) == (False, [4])


@pytest.mark.parametrize("classes", [2, 3])
def test_descent_reaches_the_least_squares_classifiers_closed_form(classes):
    data, model = overlapping(classes), models.LeastSquaresClassifier(2, classes)
    tg.fit(model, optim.SGD(model.parameters(), lr=0.1), *data, epochs=400)
    solved = models.LeastSquaresClassifier(2, classes).solve(*data)
    np.testing.assert_allclose(weights(model), weights(solved), atol=1e-8)


def test_least_squares_on_or():
    model = models.LeastSquaresClassifier(2).solve(*datasets.gate("or"))
    assert weights(model) == pytest.approx([-0.5, 1, 1])


def test_far_correct_points_drag_the_least_squares_boundary():
    x, t = datasets.blobs(60)
    far_x, far_t = np.vstack([x, x[t == 1] + 20]), np.append(t, t[t == 1])
    model = models.LeastSquaresClassifier(2)
    assert model.solve(x, t).score(far_x, far_t) == 1
    assert model.solve(far_x, far_t).score(x, t) < 0.8


def test_sigmoid_and_squared_error_stall_where_cross_entropy_does_not():
    def slope(kind):
        return tg.grad(lambda z: kind(1).loss(z, [1]))([[-10.0]]).item()

    assert slope(models.SigmoidClassifier) == pytest.approx(-9.08e-5, abs=5e-8)
    assert slope(models.LogisticRegression) == pytest.approx(-0.99995, abs=5e-6)


@pytest.mark.parametrize("l2", [0.1, 0.01, 0.001])
def test_the_svm_reaches_scikit_learns_objective(l2):
    x, t = overlapping()

    def objective(b, *w):
        return np.maximum(0, 1 - (2 * t - 1) * (x @ w + b)).mean() + l2 * np.dot(w, w)

    reference = svm.SVC(kernel="linear", C=1 / (2 * l2 * len(x)), tol=1e-6).fit(x, t)
    model = converge(models.LinearSVM(2, l2=l2), x, t)
    assert loss_of(model, x, t) == pytest.approx(objective(*weights(model)))
    best = objective(*reference.intercept_, *reference.coef_[0])
    assert loss_of(model, x, t) == pytest.approx(best, rel=0.01)


@pytest.mark.parametrize("surrogate", [F.mse_loss, F.hinge_loss])
@pytest.mark.parametrize("sign", [-1, 1])
def test_square_and_hinge_bound_the_zero_one_loss(surrogate, sign):
    z, y = Tensor(np.arange(-40, 41) / 10), np.full(81, sign)
    gap = (surrogate(z, y, reduction="none") - F.zero_one_loss(z, y, reduction="none")).data
    assert gap.min() == 0


def test_the_worked_example_of_logistic_regression():
    model = with_weights(models.LogisticRegression(2), 0.1, -2.53, 2.58)
    assert model.predict_proba([[1, 1]])[0] == pytest.approx([0.46257, 0.53743], abs=5e-6)
    assert Value(0.1 - 2.53 + 2.58).sigmoid().data == pytest.approx(0.53743, abs=5e-6)


@pytest.mark.parametrize("classes", [2, 3])
def test_logistic_regression_finds_scikit_learns_weights(classes):
    x, t = overlapping(classes)
    heavy = np.full(len(x), 1e12)  # beside samples this heavy, its penalty counts for nothing
    reference = linear_model.LogisticRegression(tol=1e-10).fit(x, t, sample_weight=heavy)
    model = models.LogisticRegression(2, classes)
    tg.fit(model, optim.SGD(model.parameters(), 0.5, momentum=0.9), x, t, epochs=400)
    for ours, theirs in ((model.weight, reference.coef_), (model.bias, reference.intercept_)):
        shared = ours.data.mean(axis=0) if classes > 2 else 0  # which softmax ignores
        np.testing.assert_allclose(ours.data - shared, theirs, atol=1e-5)
    np.testing.assert_allclose(model.predict_proba(x), reference.predict_proba(x), atol=1e-5)


def test_descent_reaches_the_closed_form_on_auto_mpg():
    raw = datasets.auto_mpg()
    (data,), model = datasets.standardize(raw), models.LinearRegression(7)
    tg.fit(model, optim.SGD(model.parameters(), 0.1, momentum=0.9), *data, epochs=400)
    solved = models.LinearRegression(7).solve(*data)
    np.testing.assert_allclose(weights(model), weights(solved), atol=1e-6)
    reference = linear_model.LinearRegression().fit(*raw)
    np.testing.assert_allclose(
        weights(solved.solve(*raw)), [reference.intercept_, *reference.coef_]
    )


def test_with_the_feature_x1_x2_a_linear_model_learns_xor():
    xor, basis = datasets.gate("xor"), models.Polynomial(2, interaction_only=True)
    line = models.LinearRegression(2, basis=basis).solve(*xor)
    assert weights(line) == pytest.approx([0, 1, 1, -2], abs=1e-12)
    assert perceptron_algorithm(Perceptron(2, basis=basis), *xor).converged


def test_a_trained_network_approaches_the_bayes_posterior():
    centers = [[-1, 0], [1, 0]]
    x = datasets.blobs(1000, noise=1, seed=1, centers=centers).x
    densities = np.exp(-((x[:, None] - centers) ** 2).sum(axis=2) / 2)
    posterior = densities / densities.sum(axis=1, keepdims=True)

    def error(samples):
        data = datasets.blobs(samples, noise=1, centers=centers)
        model = converge(models.MLPClassifier(2, hidden=4, activation=tg.tanh), *data, epochs=150)
        return np.abs(model.predict_proba(x) - posterior).mean()

    few, some, many = map(error, (50, 700, 10_000))
    assert few > some > many
    assert many < 0.02
