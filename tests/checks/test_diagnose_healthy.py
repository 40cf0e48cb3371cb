"""Ordinary graphs, on which a diagnosis must find nothing."""

from itertools import pairwise

import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu import Tensor, Value, datasets, models, nn, optim
from tinygrad_edu.nn import functional as F
from tinygrad_edu.nn.scalar import MLP


def assert_healthy(root):
    assert tg.diagnose(root) == []


def assert_healthy_in_training(model, loss, x, y, steps=100, lr=0.01):
    optimizer = optim.Adam(model.parameters(), lr=lr)
    for step in range(steps + 1):
        if step in (0, steps):
            for part in (slice(None), slice(2), slice(1, 2), slice(-1, None)):
                assert_healthy(loss(model(x[part]), y[part]))
        optimizer.zero_grad()
        loss(model(x), y).backward()
        optimizer.step()


@pytest.mark.parametrize("activation", [nn.ReLU, nn.Tanh, nn.Sigmoid, nn.GELU])
@pytest.mark.parametrize("hidden", [(8,), (16, 16), (16, 16, 16)])
@pytest.mark.parametrize("name", ["iris", "moons"])
def test_multilayer_perceptrons(name, hidden, activation):
    x, y = getattr(datasets, name)()
    sizes = pairwise([x.shape[1], *hidden])
    layers = [layer for pair in sizes for layer in (nn.Linear(*pair), activation())]
    model = nn.Sequential(*layers, nn.Linear(hidden[-1], 3))
    assert_healthy_in_training(model, F.cross_entropy, (x - x.mean(0)) / x.std(0), y)


@pytest.mark.parametrize("loss", [F.mse_loss, F.binary_cross_entropy])
@pytest.mark.parametrize("activation", [nn.Tanh, nn.Sigmoid])
def test_a_network_that_is_sure_of_xor(loss, activation):
    x, y = datasets.gate("xor")
    model = nn.Sequential(nn.Linear(2, 8), activation(), nn.Linear(8, 1), nn.Sigmoid())
    assert_healthy_in_training(model, loss, x, y[:, None], steps=500, lr=0.05)


@pytest.mark.parametrize(
    "name", ["Perceptron", "LogisticRegression", "LinearSVM", "SigmoidClassifier", "MLPClassifier"]
)
def test_the_courses_classifiers(name):
    x, y = datasets.moons()
    model = getattr(models, name)(2)
    assert_healthy_in_training(model, model.loss, x, y)


def test_a_convolutional_network():
    x, y = datasets.digits()
    convolution = nn.Conv2d(1, 8, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2), nn.Conv2d(8, 8, 3)
    model = nn.Sequential(*convolution, nn.ReLU(), nn.Flatten(), nn.Dropout(0.2), nn.Linear(32, 10))
    assert_healthy_in_training(model, F.cross_entropy, x[:40].reshape(-1, 1, 8, 8) / 16, y[:40], 40)


@pytest.mark.parametrize("nonlinearity", ["tanh", "relu"])
def test_a_recurrent_network(nonlinearity):
    x = np.random.default_rng(0).integers(0, 5, (32, 20))
    rnn = nn.RNN(4, 16, 2, nonlinearity, batch_first=True)
    model = nn.Sequential(nn.Embedding(5, 4), rnn, lambda out: out[0][:, -1], nn.Linear(16, 5))
    assert_healthy_in_training(model, F.cross_entropy, x, x[:, -3], 30)


def test_normalisation_layers():
    blocks = [(nn.Linear(8, 8), norm(8), nn.ReLU()) for norm in [nn.BatchNorm1d, nn.LayerNorm] * 4]
    model = nn.Sequential(*sum(blocks, ()), nn.Linear(8, 2))
    assert_healthy(F.cross_entropy(model(tg.randn(32, 8)), np.arange(32) % 2))


@pytest.mark.parametrize("activation", ["relu", "tanh", "sigmoid"])
def test_scalar_networks_on_single_samples(activation):
    for _ in range(30):
        assert_healthy((MLP(3, [4, 4, 1], activation)([2.0, 3.0, -1.0]) - 1) ** 2)


def test_hinges_and_penalties_that_are_satisfied():
    w, y = Tensor([3.0], requires_grad=True), np.array([1.0, -1.0] * 20)
    assert_healthy((1 - y * (y[:, None] @ w)).relu().mean())
    assert_healthy((w - 50).relu().sum())
    assert_healthy(sum((1 + -1 * Value(5.0) * -1 * -1).relu() for _ in range(30)))


@pytest.mark.parametrize(
    "f",
    [
        lambda x: tg.where(x > 0, x.sqrt(), x).sum(),
        lambda x: x.log()[2],
        lambda x: x.relu().sqrt().sum(),
        lambda x: (1 / (1 + (-400 * x).exp())).sum(),
        lambda x: x.clamp(min=0.5).sum(),
        lambda x: x.masked_fill(x < 0, -np.inf),
        lambda x: x.masked_fill(x < 0, -np.inf).softmax(0)[1],
        lambda x: F.cross_entropy(x + np.array([-np.inf, 0, 0]), 1),
        lambda x: F.cross_entropy(x.log_softmax(0), 1),
        lambda x: F.cross_entropy(x, x.softmax(0)),
        lambda x: F.cross_entropy(x / 2, 1),
        lambda x: F.max_pool2d(x.reshape(1, 1, 3), 3, padding=1).sum(),
        lambda x: (x[:, None] * (x + 1)).sum(),
        lambda x: (x.unsqueeze(1) - x).abs().sum(),
        lambda x: (x.reshape(3, 1) + np.ones(4)).sum(),
        lambda x: x[:0].relu().sum(),
        lambda x: 1e9 * x.sum(),
    ],
)
def test_expressions(f):
    assert_healthy(f(Tensor([-2.0, 0.0, 9.0], requires_grad=True)))
