"""Compiled and eager training agree, on generated networks and on the library's models."""

import copy
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tinygrad_edu as tg
from tests.compiler.agreement import Function, Twins
from tinygrad_edu import Tensor, models, nn, optim
from tinygrad_edu.engine.random import using
from tinygrad_edu.nn import functional as F

LAYERS = [
    *[
        lambda n, kind=kind: kind()
        for kind in (
            nn.ReLU,
            nn.Tanh,
            nn.Sigmoid,
            nn.LeakyReLU,
            nn.ELU,
            nn.GELU,
            nn.Softplus,
            nn.Softmax,
        )
    ],
    lambda n: nn.Dropout(0.3),
    lambda n: nn.BatchNorm1d(n, eps=0.1),
    lambda n: nn.BatchNorm1d(n, eps=0.1, momentum=None),
    lambda n: nn.LayerNorm(n, eps=0.1),
    lambda n: nn.Maxout(n, n),
]
TARGETS = {
    "labels": lambda rng, n, k: rng.integers(0, k, n),
    "real": lambda rng, n, k: rng.normal(size=(n, k)),
    "probability": lambda rng, n, k: rng.dirichlet(np.ones(k), n),
    "sign": lambda rng, n, k: rng.choice([-1, 1], (n, k)),
}
LOSSES = [
    ("labels", F.cross_entropy),
    (
        "labels",
        lambda z, y: F.cross_entropy(z, y, np.arange(1.0, z.shape[1] + 1), label_smoothing=0.1),
    ),
    ("labels", lambda z, y: F.cross_entropy(z, y, ignore_index=0, reduction="sum")),
    ("labels", lambda z, y: F.nll_loss(z.log_softmax(1), y)),
    ("probability", F.cross_entropy),
    ("probability", F.binary_cross_entropy_with_logits),
    ("probability", lambda z, t: F.binary_cross_entropy(z.sigmoid(), t)),
    ("probability", lambda z, t: F.binary_cross_entropy(z.softmax(1), t)),
    ("real", F.mse_loss),
    ("real", F.l1_loss),
    ("real", F.huber_loss),
    ("real", lambda z, t: F.gaussian_nll_loss(z, t, z * z + 0.5)),
    ("sign", F.hinge_loss),
    ("sign", F.perceptron_loss),
]
# Adam turns a gradient that is only rounding error into a full step, unless eps is larger than it.
OPTIMIZERS = [
    lambda p: optim.SGD(p, 0.05),
    lambda p: optim.SGD(p, 0.05, momentum=0.9, dampening=0.2, weight_decay=0.1),
    lambda p: optim.SGD(p, 0.05, momentum=0.9, nesterov=True),
    lambda p: optim.Adam(p, 0.01, eps=1e-3, weight_decay=0.01),
    lambda p: optim.AdamW(p, 0.01, eps=1e-3),
    lambda p: optim.RMSprop(p, 0.003, eps=1e-3, momentum=0.5, centered=True),
]
widths = st.integers(2, 9)


@st.composite
def training_runs(draw):
    seed = draw(st.integers(0, 1000))
    with using(tg.Generator(seed)):
        return training_run(draw, np.random.default_rng(seed))


def training_run(draw, rng):
    sizes = draw(st.lists(widths, min_size=2, max_size=4))
    layers = [nn.Linear(sizes[0], sizes[1], bias=draw(st.booleans()))]
    for width, following in pairwise(sizes[1:]):
        layers += [make(width) for make in draw(st.lists(st.sampled_from(LAYERS), max_size=2))]
        layers.append(nn.Linear(width, following))
    dtype = draw(st.sampled_from([np.float64, np.float32]))
    model = nn.Sequential(*layers).to(dtype)
    kind, loss = draw(st.sampled_from(LOSSES))
    rows = draw(widths)
    x, y = rng.normal(size=(rows, sizes[0])).astype(dtype), TARGETS[kind](rng, rows, sizes[-1])
    optimizer = draw(st.sampled_from(OPTIMIZERS))(model.parameters())
    twins = Twins(model, optimizer, loss, 1e-9 if dtype is np.float64 else 1e-4)
    return twins, x, y.astype(dtype) if y.dtype.kind == "f" else y


@settings(max_examples=3 * settings().max_examples)
@given(training_runs())
def test_generated_networks(run):
    twins, x, y = run
    twins.step(x, y, times=3)
    assert twins.eager_steps == 0


class Reader(nn.Module):
    def __init__(self):
        self.embedding = nn.Embedding(5, 3, padding_idx=0)
        self.rnn = nn.RNN(3, 4, num_layers=2, batch_first=True)
        self.head = nn.Linear(4, 3)

    def forward(self, x):
        return self.head(self.rnn(self.embedding(x))[0][:, -1])


def convolutional():
    return nn.Sequential(
        nn.Conv2d(2, 3, 3, padding=1),
        nn.ReLU(),
        nn.MaxPool2d(3, 2, 1),
        nn.Conv2d(3, 2, 2, stride=(1, 2)),
        nn.Flatten(),
        nn.Linear(4, 3),
    )


RNG = np.random.default_rng(1)
NETWORKS = {
    "recurrent": (Reader, RNG.integers(0, 5, (4, 3))),
    "convolutional": (convolutional, RNG.normal(size=(4, 2, 5, 5))),
}


@pytest.mark.parametrize("name", NETWORKS)
def test_networks(name):
    make, x = NETWORKS[name]
    model = make()
    twins = Twins(model, optim.Adam(model.parameters(), 0.01, eps=1e-3), F.cross_entropy)
    twins.step(x, np.array([0, 2, 1, 1]), times=3)
    assert twins.eager_steps == 0


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "name",
    [
        "Perceptron",
        "LogisticRegression",
        "LinearSVM",
        "LeastSquaresClassifier",
        "SigmoidClassifier",
        "MLPClassifier",
    ],
)
def test_models_use_their_own_loss(name, classes):
    model = getattr(models, name)(3, classes)
    x, y = RNG.normal(size=(6, 3)), np.arange(6) % classes
    twin = copy.deepcopy(model)
    step = tg.compile(model, optim.SGD(model.parameters(), 0.1))
    expected = tg.fit(twin, optim.SGD(twin.parameters(), 0.1), x, y, epochs=3).loss
    np.testing.assert_allclose([step(x, y) for _ in range(3)], expected, rtol=1e-12)


def test_a_custom_optimizer_may_mix_elements():
    class Odd(optim.Optimizer):
        memory = ("previous",)

        def update(self, p, g, state, lr, t):
            moved = (
                p - lr / t * g / np.sqrt((g * g).sum()) + 0.01 * p[::-1] + 0.1 * state["previous"]
            )
            state["previous"] = p
            return moved

    model = nn.Linear(3, 2)
    Twins(model, Odd(model.parameters(), 0.1), F.mse_loss).step(
        RNG.normal(size=(4, 3)), np.ones((4, 2)), times=3
    )


def test_mixed_dtypes_and_unused_parameters():
    model = Function(lambda x, a, b, unused: x * a + b, (3,), (3,), (2,))
    model.weights[0].data = model.weights[0].data.astype(np.float32)
    twins = Twins(model, optim.AdamW(model.parameters(), 0.1), F.mse_loss, tolerance=1e-6)
    twins.step(RNG.normal(size=(4, 3)), np.ones((4, 3)), times=3)


def test_hand_made_running_statistics_are_carried():
    class Centre(nn.Module):
        def __init__(self):
            self.linear, self.mean = nn.Linear(3, 3), tg.zeros(3)

        def forward(self, x):
            with tg.no_grad():
                self.mean = 0.5 * self.mean + 0.5 * x.mean(0)
                self.linear.weight *= 0.9
            return self.linear(x - self.mean)

    model = Centre()
    twins = Twins(model, optim.SGD(model.parameters(), 0.1), F.mse_loss)
    twins.step(RNG.normal(size=(4, 3)), np.ones((4, 3)), times=3)
    assert isinstance(model.mean, Tensor)
    twins.assert_close(model.mean.data, twins.sides[1][0].mean.data)


def test_dead_and_repeated_work_is_dropped():
    def wasteful(x, w):
        (x * w).cos()
        return (x * w).sin().detach() * w + (x * w).sin().detach()

    model = Function(wasteful, (4,))
    step = tg.compile(model, optim.SGD(model.parameters(), 0.1), F.mse_loss)
    step(np.ones((3, 4)), np.ones((3, 4)))
    assert (step.source.count("sin("), step.source.count("cos(")) == (1, 0)
