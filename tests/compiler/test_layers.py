"""Layers and functions that are made of other ops compile without a line of their own."""

import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu import nn, optim
from tinygrad_edu.nn import functional as F

from .agreement import Twins

RNG = np.random.default_rng(0)
SEQUENCES, IMAGES = RNG.normal(size=(5, 3, 4)), RNG.normal(size=(3, 2, 4, 6))
RECURRENT = ["RNN", "LSTM", "GRU"]


class Flat(nn.Module):
    """Every output of a layer, end to end."""

    def __init__(self, layer, copies=1):
        self.layer, self.copies, self.scale = layer, copies, nn.Parameter(1.5)

    def forward(self, x):
        out, parts = self.layer(*[self.scale * x] * self.copies), []
        for part in (waiting := [out]):
            waiting += part if isinstance(part, tuple) else []
            parts += [] if isinstance(part, tuple) else [part.flatten()]
        return tg.cat(parts)


def recurrent(kind):
    return Flat(getattr(nn, kind)(4, 3, 2, batch_first=True, dropout=0.3, bidirectional=True))


LAYERS = {
    **{kind: (lambda kind=kind: recurrent(kind), SEQUENCES) for kind in RECURRENT},
    "one sequence": (lambda: Flat(nn.LSTM(4, 3, bias=False)), SEQUENCES[:, 0]),
    "LSTMCell": (lambda: Flat(nn.LSTMCell(4, 3)), SEQUENCES[0]),
    "attention": (lambda: Flat(nn.MultiheadAttention(4, 2), 3), SEQUENCES),
    "encoder": (lambda: Flat(nn.TransformerEncoderLayer(4, 2, 6)), SEQUENCES),
    "BatchNorm2d": (lambda: Flat(nn.BatchNorm2d(2)), IMAGES),
    "AvgPool2d": (lambda: Flat(nn.AvgPool2d(2, 1, 1)), IMAGES),
    "AdaptiveAvgPool2d": (lambda: Flat(nn.AdaptiveAvgPool2d((3, 4))), IMAGES),
    "ConvTranspose2d": (lambda: Flat(nn.ConvTranspose2d(2, 2, 3, 2, 1)), IMAGES),
    "Dropout2d": (lambda: Flat(nn.Dropout2d()), IMAGES),
    "topk": (lambda: Flat(lambda x: x.topk(2, 0).values), SEQUENCES),
}


def uneven(out, y):
    return (out.sin() * np.linspace(-1, 2, len(out))).mean()


@pytest.mark.parametrize("name", LAYERS)
def test_a_layer_trains_as_it_does_eagerly(name):
    make, x = LAYERS[name]
    model = make()
    twins = Twins(model, optim.SGD(model.parameters(), 0.5), uneven)
    twins.step(x, np.zeros(1), times=3)
    assert twins.eager_steps == 0


@pytest.mark.parametrize("kind", RECURRENT)
@pytest.mark.parametrize("transform", [tg.grad, tg.jacobian, tg.hessian, "jvp"])
def test_derivatives_through_time(kind, transform):
    layer, x = Flat(getattr(nn, kind)(1, 2)), SEQUENCES[:2, 0, :1]

    def f(x):
        return layer(x) if transform is tg.jacobian else uneven(layer(x), None)

    derivative = (lambda x: tg.jvp(f, (x,), (2 * x,))[1]) if transform == "jvp" else transform(f)
    fast = tg.compile(derivative)
    np.testing.assert_allclose(fast(x), derivative(x), 1e-9, 1e-12)
    assert fast.eager_calls == 0


def test_a_masked_nan_after_a_recurrent_layer():
    model = Flat(nn.GRU(4, 2))
    twins = Twins(
        model,
        optim.SGD(model.parameters(), 0.1),
        lambda out, y: F.mse_loss(tg.where(out > 0, out.sqrt(), out).sum(), y),
    )
    twins.step(SEQUENCES[:2], np.zeros(()), times=3)


@pytest.mark.parametrize("length", [1, 2, 7, 33])
@pytest.mark.parametrize("descending", [False, True])
def test_sorting_keeps_ties_in_order(length, descending):
    fast = tg.compile(lambda x: tuple(tg.sort(x, 0, descending)))
    for _ in range(3):
        x = RNG.choice([-np.inf, -1.0, 0.0, 2.0, np.inf, np.nan], (length, 3))
        np.testing.assert_equal(fast(x), tuple(tg.sort(x, 0, descending)))
    assert fast.eager_calls == 0
