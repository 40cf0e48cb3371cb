"""The ops as layers and losses put them together, parameters and options included."""

from functools import partial

import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu import nn
from tinygrad_edu.nn import functional as F

random = np.random.default_rng(0)
X, T = random.normal(size=(2, 3, 2))
P, Q = random.uniform(0.1, 0.9, (2, 3, 2))
IMAGE, SEQUENCE = random.normal(size=(1, 2, 3, 3)), random.normal(size=(3, 1, 2))
LABELS, SIGNS, WEIGHT = [1, 0, 1], [[1, -1], [-1, 1], [1, 1]], np.array([0.5, 2.0])

ACTIVATIONS = [nn.Sigmoid, nn.Tanh, nn.ReLU, nn.LeakyReLU, nn.ELU, nn.GELU, nn.Softplus]
LAYERS = {
    **{kind.__name__: (kind, X) for kind in [*ACTIVATIONS, nn.Sign, nn.Step, nn.Identity]},
    "GELU by tanh": (lambda: nn.GELU("tanh"), X),
    "Softplus with beta": (lambda: nn.Softplus(2.0), X),
    "Softmax": (lambda: nn.Softmax(1), X),
    "LogSoftmax": (lambda: nn.LogSoftmax(0), X),
    "Linear": (lambda: nn.Linear(2, 3), X),
    "Maxout": (lambda: nn.Maxout(2, 2), X),
    "Embedding": (lambda: nn.Sequential(nn.Embedding(3, 2), nn.Tanh()), np.array([2, 0, 2])),
    "Dropout": (lambda: nn.Sequential(nn.Dropout(0.4), nn.Tanh()), X),
    "Flatten": (nn.Flatten, SEQUENCE),
    "BatchNorm1d": (lambda: nn.BatchNorm1d(2), X),
    "BatchNorm1d in eval mode": (lambda: nn.BatchNorm1d(2).eval(), X),
    "LayerNorm": (lambda: nn.LayerNorm(3), X.T),
    "Conv2d": (lambda: nn.Conv2d(2, 2, 2, stride=2, padding=1), IMAGE),
    "MaxPool2d": (lambda: nn.MaxPool2d(2, stride=1), IMAGE),
    "RNN": (lambda: nn.RNN(2, 2), SEQUENCE),
    "RNN with relu": (lambda: nn.RNN(2, 2, nonlinearity="relu"), SEQUENCE),
    "Sequential": (lambda: nn.Sequential(nn.Linear(2, 2), nn.Tanh(), nn.Linear(2, 1)), X),
}
LOSSES = {
    "mse_loss": (F.mse_loss, X, T),
    "l1_loss": (F.l1_loss, X, T),
    "huber_loss": (partial(F.huber_loss, delta=0.7), X, T),
    "gaussian_nll_loss": (F.gaussian_nll_loss, X, T, P),
    "binary_cross_entropy": (F.binary_cross_entropy, P, Q, WEIGHT),
    "binary_cross_entropy of a sigmoid": (
        lambda z, t, reduction: F.binary_cross_entropy(z.sigmoid(), t, reduction=reduction),
        np.array([0.3, -12.0, 60.0]),
        Q[:, 0],
    ),
    "binary_cross_entropy_with_logits": (F.binary_cross_entropy_with_logits, X, Q),
    "with pos_weight": (
        partial(F.binary_cross_entropy_with_logits, pos_weight=np.float32(WEIGHT)),
        X,
        Q,
    ),
    "cross_entropy": (F.cross_entropy, X, LABELS),
    "with class weights": (F.cross_entropy, X, LABELS, WEIGHT),
    "with soft targets": (F.cross_entropy, X, Q, WEIGHT),
    "with smoothing": (partial(F.cross_entropy, label_smoothing=0.2, ignore_index=0), X, LABELS),
    "nll_loss": (F.nll_loss, X, LABELS, WEIGHT),
    "hinge_loss": (F.hinge_loss, X, SIGNS),
    "perceptron_loss": (F.perceptron_loss, X, SIGNS),
    "zero_one_loss": (F.zero_one_loss, X, SIGNS),
}


def single(x):
    return x.astype(np.float32) if isinstance(x, np.ndarray) and x.dtype.kind == "f" else x


@pytest.mark.parametrize("name", LAYERS)
def test_layer_to_second_order(name):
    make, x = LAYERS[name]
    layer = make()
    report = tg.gradcheck(layer, x, order=2)
    size = sum(p.numel() for p in layer.parameters()) + x.size * (x.dtype.kind == "f")
    assert report.judged == [size, size], report

    out = layer.to(np.float32)(tg.Tensor(single(x)))
    assert (out[0] if isinstance(out, tuple) else out).dtype == np.float32


@pytest.mark.parametrize("activation", ["tanh", "relu"])
def test_scalar_network_to_second_order(activation):
    network = nn.scalar.MLP(2, [2, 1], activation=activation)
    assert tg.gradcheck(network, [tg.Value(0.7), tg.Value(-0.4)], order=2).judged == [11, 11]


@pytest.mark.parametrize("reduction", ["mean", "none"])
@pytest.mark.parametrize("name", LOSSES)
def test_loss_to_second_order(name, reduction):
    loss, output, *others = LOSSES[name]
    report = tg.gradcheck(partial(loss, reduction=reduction), output, *others, order=2)
    size = sum(x.size for x in (output, *others) if isinstance(x, np.ndarray))
    assert report.judged == [size, size], report

    out = loss(tg.Tensor(single(output)), *map(single, others), reduction=reduction)
    assert out.dtype == np.float32
