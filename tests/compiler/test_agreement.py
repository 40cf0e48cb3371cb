"""Compiled and eager training agree, on generated networks and on every kind of op."""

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


cube = tg.Op("cube", lambda x: x**3, lambda g, out, x: g * 3 * x**2)
arctan = tg.Op("arctan", np.arctan, lambda g, out, x: g / (1 + x * x))
soft_sign = tg.Op(
    "soft sign",
    lambda x: np.where(x > 0, x / (1 + x), x / (1 - x)),
    lambda g, out, x: g / (1 + abs(x)) ** 2,
)
rounded = tg.Op("rounded", lambda x: np.round(x, 1), lambda g, out, x: g)
centre = tg.ArrayOp(
    "centre",
    lambda x: x - np.mean(x, axis=0) + 0 * x.max(axis=0),
    lambda g, out, x: g - g.mean(axis=0),
)


def tiled(x):
    """Matrices that are large enough to go to BLAS."""
    return tg.cat([tg.cat([x] * 3, -1)] * 3, -2)


MASK = np.array([True, False, True, True])

# Each is a function of x, which has shape (3, 4), and a parameter of shape (2, 3, 4).


def writes(x, w):
    out = tg.zeros(3, 4)
    out[:, 0] = 1
    for t in range(3):
        out[t] += (w[0, t] * out[t - 1] + x[t]).tanh()
    out.T[[1, 1, 2]] = w[1].T[:3]
    out[x.argmax(0), 3] = w[0, 0]
    with tg.no_grad():
        part = w[:1]
        part *= 0.5
    return out * w


def masked_writes(x, w):
    h = (w * x).transpose(0, 1)
    h[x[:, 0] > 0] = 0
    h[..., MASK] *= w[0, 0, 0]
    return h.sum(1) + ((-x.abs() * np.inf) ** 0.5).clamp(max=3)


EXPRESSIONS = {
    "arithmetic": lambda x, w: (
        (x + w) * w / (2 + w) - w**2 + (-w) ** 3 + w**0.5 + 2**w + w**x + w**0
    ),
    "elementary": lambda x, w: (
        w.exp() + w.log() + w.log1p() + w.expm1() + w.sqrt() + w.sin() * w.cos()
    ),
    "piecewise": lambda x, w: (
        abs(w - 1) + w.clamp(0.8, 1.2) + tg.maximum(w, x) + tg.minimum(w, x) + (w - 1).sign()
    ),
    "where": lambda x, w: (
        tg.where((x > 0) & ~(w > 1) | (x == 5), w, 2 * w) + F.step(x) + w % 0.3 + w // 0.3
    ),
    "sums": lambda x, w: (
        w.sum(0) * w.mean((0, 2), keepdim=True)[0] + w.sum(-1, keepdim=True)[1] + w.sum()
    ),
    "extremes": lambda x, w: (
        w.amax(0) + w.amin((0, 1)) + w.max(1).values.sum() + w.min(2)[0].sum() + w.max()
    ),
    "ties": lambda x, w: (
        (w.clamp(max=1.0) * 0 + w[0, 0, 0]).max(2).values + w.clamp(max=1.0).amax(2)
    ),
    "positions": lambda x, w: w * (x.argmax(1, keepdim=True) + x.argmin(0) + x.argmax()),
    "spread": lambda x, w: (
        w.var(0) + w.std(1).sum() + w.norm() + w.norm(3, dim=2).sum() + w.logsumexp(0)
    ),
    "products": lambda x, w: w.prod(1).sum() + w.prod(2).sum() + w.cumsum(1) * w.cumsum(2),
    "reshapes": lambda x, w: w.permute(2, 0, 1).reshape(4, 6) @ w.view(6, 4) + w.T.flatten()[:4],
    "expand": lambda x, w: (
        w[0, :, :1].expand(2, 3, 4).reshape(-1) * w.clone().flatten() + w.detach().sum()
    ),
    "slices": lambda x, w: w[1, ::-1, 1:] * w[0, :, :-1] + w[..., None, -1][0] + w[-1, -1, -1],
    "arrays": lambda x, w: (
        w[[1, 1, 0], :, [0, -1, 3]] + w[:, [2, 2, 0], 1][0] + w[[0], :, [1, 1, 2]]
    ),
    "traced index": lambda x, w: (
        w[:, x.argmax(0) - 3] + w[1, x.argmax(0), x.argmin(0)] + w[x.argmax() % 2, 0]
    ),
    "writes": writes,
    "masked writes": masked_writes,
    "gather": lambda x, w: w[0].gather(1, x.argmax(1, keepdim=True)),
    "constant mask": lambda x, w: w[..., MASK] * 2,
    "joins": lambda x, w: (
        tg.cat([w[0], x, w[1] * 2], 1).sum(0)[:4] * tg.stack([w[0], x], 1) + tg.cat([w, w])[2, 0]
    ),
    "vectors": lambda x, w: w @ x[0] + (x[:, 0] @ w).sum() + x[0] @ w[0, 0],
    "batched": lambda x, w: tiled(w) @ tiled(w).mT @ tiled(w[0]) / 100,
    "einsum": lambda x, w: tg.einsum("bij,kj->bik", w, x) + tg.einsum("bii->b", w[..., :3]).sum(),
    "casts": lambda x, w: (w.float() * 1).double() + (x > 0).long() + x.long(),
    "no matrices": lambda x, w: (tiled(w)[2:] @ tiled(w[0]).mT).sum() + w,
    "rounding": lambda x, w: rounded(w) + (w * 0 + 1) // 0.1,
    "bytes": lambda x, w: w * ((x > 0).to(np.uint8) < 256) + ((x > 0).to(np.uint8) * 255 != -1),
    "empty": lambda x, w: w[:, :0].sum() + (w[0, :, :0] @ w[1, :0]) + w,
    "random": lambda x, w: (
        w * tg.randn(3, 4) + tg.rand(4) + w[tg.randint(0, 2, (2,))] + w[:, tg.randperm(3)]
    ),
    "custom ops": lambda x, w: cube(w) + arctan(w) + soft_sign(w - 1) + centre(w),
    "inner gradient": lambda x, w: tg.grad(lambda v: (v * w).tanh().sum())(x),
    "masked NaN": lambda x, w: tg.where(w > 1, (w - 1).sqrt(), w),
    "lower triangle": lambda x, w: w.masked_fill(tg.ones(3, 4).tril() == 0, -np.inf).softmax(-1),
}


def wavy(out, y):
    """A loss whose gradient is different at every element."""
    return (out * np.cos(np.arange(out.numel())).reshape(out.shape)).mean() + y.sum()


@pytest.mark.parametrize("name", EXPRESSIONS)
def test_expressions(name):
    model = Function(EXPRESSIONS[name], (2, 3, 4))
    twins = Twins(model, optim.SGD(model.parameters(), 1e-3), wavy)
    for x in np.random.default_rng(0).normal(size=(3, 3, 4)):
        twins.step(x, 0.0)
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
    assert (step.source.count("np.sin("), step.source.count("np.cos(")) == (1, 0)


@pytest.mark.parametrize(
    "total",
    [
        lambda x, w: (x * w).cumsum(0)[-1],
        lambda x, w: (w[np.zeros(len(x), int)] * x).sum(),
        lambda x, w: (x[:, None] @ w[None]).sum(),
    ],
)
def test_long_sums_in_float32(total):
    model = Function(total, (1,)).to(np.float32)
    twins = Twins(model, optim.SGD(model.parameters(), 1.0), lambda out, y: out, tolerance=1e-6)
    twins.step(np.full(70_000, 0.1, np.float32), 0.0)
    assert twins.eager_steps == 0


@pytest.mark.parametrize(
    ("f", "x"),
    [
        (lambda x, w: w * (x.square() + (x.sum() - 400)), np.uint8([200, 100])),
        (lambda x, w: w * F.layer_norm(x, 2), np.float32([10000.1] * 2)),
        (lambda x, w: tg.where(x > 0, (w * x).sqrt(), w), np.array([-1.0, 2.0])),
        (lambda x, w: (w * x).relu().sqrt() + (w * x * x - w).sqrt() * [0, 1], np.array([-1.0, 2])),
        (lambda x, w: 1 / (1 + (-w * x).exp()), np.array([-8000.0, 2.0])),
    ],
)
def test_awkward_numbers(f, x):
    model = Function(f, (2,))
    twins = Twins(model, optim.SGD(model.parameters(), 1e-6), wavy)
    twins.step(x, 0.0, times=2)
    assert twins.eager_steps == 0
