"""The facts of the lectures on networks."""

from itertools import pairwise

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.optimize import linprog
from sklearn.decomposition import PCA

import tinygrad_edu as tg
from tests.lectures.training import converge, loss_of
from tinygrad_edu import datasets, models, nn, optim, plot
from tinygrad_edu.nn import functional as F

XOR = datasets.gate("xor")


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def maxout():
    unit = nn.Maxout(1, 1)
    unit.linear.load_state_dict({"weight": [[-0.5], [2]], "bias": [0, 0]})
    return unit


@pytest.mark.parametrize(
    ("f", "slope"),
    [
        (nn.Sign, lambda z, a: 0 * z),
        (nn.Step, lambda z, a: 0 * z),
        (nn.Sigmoid, lambda z, a: a * (1 - a)),
        (nn.Tanh, lambda z, a: 1 - a**2),
        (nn.ReLU, lambda z, a: z > 0),
        (nn.LeakyReLU, lambda z, a: np.where(z > 0, 1, 0.01)),
        (nn.ELU, lambda z, a: np.where(z > 0, 1, a + 1)),
        (maxout, lambda z, a: np.where(z > 0, 2, -0.5)),
    ],
)
def test_each_activation_is_drawn_beside_the_derivative_that_autograd_finds(f, slope):
    curves = plot.derivative(f(), -3, 4, ax=Figure().add_subplot()).get_lines()
    (z, a), (_, found) = (xy[~np.isnan(xy[:, 0])].T for xy in (c.get_xydata() for c in curves))
    np.testing.assert_allclose(a, f()(z[:, None]).data[:, 0])
    np.testing.assert_allclose(found, slope(z, a), atol=1e-15)


@pytest.mark.parametrize("name", ["and", "or", "nand", "nor", "xor", "xnor"])
def test_gates_with_set_weights_give_their_truth_tables(name):
    gate, (x, t) = models.LogicGate(name), datasets.gate(name)
    assert gate(x).data[:, 0].tolist() == gate.predict(x).tolist() == t.tolist()
    assert len(gate.parameters()) == (4 if "x" in name else 2)


def test_xnor_is_the_or_of_and_and_nor():
    hidden = models.LogicGate("xnor").network[:2](XOR.x).data
    assert np.array_equal(hidden.T, [datasets.gate("and").y, datasets.gate("nor").y])
    assert np.array_equal(models.LogicGate("or").predict(hidden), datasets.gate("xnor").y)


@pytest.mark.parametrize("name", ["and", "or", "nor", "xor", "xnor"])
def test_no_single_neuron_gives_xor(name):
    # Scaled up, any neuron that gave the table would have z ≥ 1 where true and z ≤ 0 where false.
    x, t = datasets.gate(name)
    rows = (1 - 2 * t[:, None]) * np.column_stack([x, np.ones(4)])
    exists = linprog(np.zeros(3), A_ub=rows, b_ub=-t, bounds=(None, None)).success
    assert exists == ("x" not in name)


def test_an_mlp_learns_xor_and_its_hidden_units_replace_hand_made_features():
    model = converge(models.MLPClassifier(2, hidden=8), *XOR, epochs=200)
    assert model.score(*XOR) == 1
    features = model.network[:-1](XOR.x).data
    assert models.perceptron_algorithm(models.Perceptron(8), features, XOR.y).converged


def test_an_mlp_learns_iris():
    folds = [datasets.standardize(*fold) for fold in datasets.iris().folds()]
    scores = [
        converge(models.MLPClassifier(4, 3), *train, lr=0.02, epochs=100).score(*test)
        for train, test in folds
    ]
    assert np.mean(scores) >= 0.93


def test_an_mlp_learns_auto_mpg_better_than_a_line():
    train, test = datasets.standardize(*datasets.auto_mpg().split())
    model, line = converge(models.MLPRegressor(7), *train), models.LinearRegression(7).solve(*train)
    assert model.score(*test) > line.score(*test) > 0.75


def test_some_starts_end_in_a_local_minimum():
    ends = []
    for seed in range(10):
        tg.manual_seed(seed)
        model = models.MLPClassifier(2, hidden=2, activation=nn.Tanh)
        tg.fit(model, optim.SGD(model.parameters(), 1.0, momentum=0.9), *XOR, epochs=400)
        loss = model.loss(model(XOR.x), XOR.y)
        assert max(abs(g).max() for g in tg.gradients(loss, model.parameters())) < 1e-3
        ends.append(loss.item())
    assert min(ends) < 0.01
    assert max(ends) > 0.3


def delta_recursion(parameters, x, t):
    """∂J/∂W and ∂J/∂b of each sigmoid layer, for one sample and J = ½ ‖a - t‖²."""
    weights, biases, a = parameters[::2], parameters[1::2], [x]
    for w, b in zip(weights, biases, strict=True):
        a.append(sigmoid(w @ a[-1] + b))
    delta, found = (a[-1] - t) * a[-1] * (1 - a[-1]), []
    for w, below in zip(weights[::-1], a[-2::-1], strict=True):
        found[:0] = [np.outer(delta, below), delta]
        delta = (w.T @ delta) * below * (1 - below)
    return found


@pytest.mark.parametrize("batch_size", [1, 5], ids=["per sample", "full batch"])
def test_the_delta_recursion_gives_the_engines_gradients_and_updates(batch_size):
    network = models.MLPRegressor(3, 2, (5, 4), nn.Sigmoid).network.append(nn.Sigmoid())
    x, t, by_hand = tg.randn(5, 3).data, tg.rand(5, 2).data, list(network.state_dict().values())
    for start in range(0, 5, batch_size):
        each = [delta_recursion(by_hand, x[i], t[i]) for i in range(start, start + batch_size)]
        gradients = [sum(parts) for parts in zip(*each, strict=True)]
        by_hand = [p - 0.5 * g for p, g in zip(by_hand, gradients, strict=True)]

    def cost(a, t):
        return F.mse_loss(a, t, reduction="sum") / 2

    sgd = optim.SGD(network.parameters(), lr=0.5)
    tg.fit(network, sgd, x, t, cost, epochs=1, batch_size=batch_size, shuffle=False)
    for p, expected, gradient in zip(network.parameters(), by_hand, gradients, strict=True):
        np.testing.assert_allclose(p.grad, gradient, atol=1e-14)
        np.testing.assert_allclose(p.data, expected, atol=1e-14)


def test_each_loss_is_a_negative_log_likelihood_whose_gradient_is_prediction_minus_target():
    z, real = tg.randn(4, 3, requires_grad=True), tg.randn(4, 3).data
    labels = np.array([2, 0, 1, 2])
    t, p, q = np.eye(3)[labels], sigmoid(z.data), np.exp(z.data) / np.exp(z.data).sum(1)[:, None]
    gaussian = np.exp(-((real - z.data) ** 2) / 2)  # up to its constant factor
    for loss, likelihoods, error in [
        (F.mse_loss(z, real, reduction="sum") / 2, gaussian, z.data - real),
        (F.binary_cross_entropy(z.sigmoid(), t, reduction="sum"), p**t * (1 - p) ** (1 - t), p - t),
        (F.cross_entropy(z, labels, reduction="sum"), q**t, q - t),
    ]:
        assert loss.item() == pytest.approx(-np.log(likelihoods.prod()))
        np.testing.assert_allclose(tg.gradients(loss, [z])[0], error)


def test_with_no_training_the_staircases_error_falls_as_units_are_added():
    x = np.linspace(0, 6, 2000)
    stairs = [models.Staircase(np.sin, 0, 6, units) for units in (4, 16, 64, 256)]
    assert [type(layer) for layer in stairs[0].network] == [nn.Linear, nn.Sigmoid, nn.Linear]
    errors = [np.abs(model.predict(x[:, None]) - np.sin(x)).max() for model in stairs]
    assert all(later < earlier / 3 for earlier, later in pairwise(errors))
    assert errors[-1] < 0.01


def test_a_large_network_overfits_and_early_stopping_prevents_it():
    train, held_out = datasets.moons(40, noise=0.35), datasets.moons(200, noise=0.35, seed=1)

    def run(**options):
        tg.manual_seed(0)
        model = models.MLPClassifier(2, hidden=(32, 32))
        adam = optim.Adam(model.parameters(), 0.01)
        return model, tg.fit(model, adam, *train, epochs=300, validation=(*held_out,), **options)

    _, history = run()
    assert history.loss[-1] < 0.05
    assert history.validation_loss[-1] > 2 * min(history.validation_loss)
    stopped, short = run(patience=30)
    assert len(short.loss) < 150
    assert loss_of(stopped, *held_out) == pytest.approx(min(history.validation_loss))


def test_a_learning_rate_can_be_too_small_or_too_large():
    def last_over_first_loss(lr):
        model = models.LinearRegression(1)
        optimizer = optim.SGD(model.parameters(), lr)
        loss = tg.fit(model, optimizer, [[-1], [1]], [0, 4], epochs=20, warn=False).loss
        return loss[-1] / loss[0]

    # The curvature is 2 in every direction, so each step multiplies the error by 1 - 2 lr.
    for lr in (0.001, 0.25, 1.1):
        assert last_over_first_loss(lr) == pytest.approx((1 - 2 * lr) ** 38, rel=1e-6)


def test_gradients_vanish_with_depth_behind_sigmoids():
    def first_over_last(depth, activation):
        model = models.MLPClassifier(2, hidden=(16,) * depth, activation=activation)
        x, t = datasets.moons(50)
        layers = model.parameters()[::2]
        first, *_, last = tg.gradients(model.loss(model(x), t), layers)
        return np.linalg.norm(first) / np.linalg.norm(last)

    shallow, middle, deep = (first_over_last(depth, nn.Sigmoid) for depth in (1, 4, 8))
    assert shallow > 30 * middle > 900 * deep
    assert first_over_last(8, nn.Tanh) > 1000 * deep


def pca_error(x, components):
    pca = PCA(components, svd_solver="full").fit(x)
    return np.mean((pca.inverse_transform(pca.transform(x)) - x) ** 2)


def test_a_linear_autoencoder_reaches_pcas_error_and_a_nonlinear_one_beats_it():
    x = datasets.digits().x / 16
    linear = converge(models.Autoencoder(64, 4), x, x, lr=0.03, epochs=200, batch_size=64)
    assert 1 <= loss_of(linear, x, x) / pca_error(x, 4) < 1.01
    deep = converge(models.Autoencoder(64, 4, hidden=64), x, x, lr=0.01, epochs=60, batch_size=64)
    assert loss_of(deep, x, x) < 0.8 * pca_error(x, 4)


def test_a_convolutional_network_reads_97_percent_of_held_out_digits():
    x, y = datasets.digits()
    train, test = datasets.Dataset(x.reshape(-1, 1, 8, 8) / 16, y).split()
    network = nn.Sequential(
        *(nn.Conv2d(1, 16, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(16, 32, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Linear(128, 10)),
    )
    model = models.ProbabilisticClassifier(network, 10).to(np.float32)
    assert converge(model, *train, lr=0.01, epochs=12, batch_size=32).score(*test) >= 0.97


class LastState(nn.Module):
    def __init__(self):
        self.rnn, self.readout = nn.RNN(1, 16, batch_first=True), nn.Linear(16, 1)

    def forward(self, x):
        return self.readout(self.rnn(x)[1][0])


def test_a_recurrent_network_remembers_the_first_of_ten_bits():
    bits = (np.arange(1024)[:, None] >> np.arange(10)) & 1
    train, test = datasets.Dataset(2.0 * bits[..., None] - 1, bits[:, 0]).split()
    model = models.ProbabilisticClassifier(LastState())
    assert converge(model, *train, lr=0.02, epochs=20, batch_size=64).score(*test) == 1
    model.network.rnn.weight_hh_l0.data[...] = 0  # without its memory it can only guess
    assert model.score(*test) < 0.6
