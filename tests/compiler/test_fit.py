"""`fit(compile=True)` runs many steps at a time, and must still take the eager steps' path."""

import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu import nn, optim
from tinygrad_edu.nn import functional as F

X = np.random.default_rng(0).normal(size=(12, 3))
Y = X @ [[1.0], [2.0], [3.0]]


def start(dropout=0.0, lr=0.05):
    tg.manual_seed(0)
    model = nn.Sequential(nn.Dropout(dropout), nn.Linear(3, 1))
    return model, optim.SGD(model.parameters(), lr, momentum=0.5)


@pytest.mark.parametrize("room", [2**18, 80, 20])
@pytest.mark.parametrize("dropout", [0.0, 0.5])
@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("batch_size", [None, 3, 5])
def test_same_path(batch_size, shuffle, dropout, room, monkeypatch):
    monkeypatch.setattr("tinygrad_edu.training.compiled_epochs._NUMBERS_AT_ONCE", room)
    results = []
    for compile in (False, True):
        model, optimizer = start(dropout)
        history = tg.fit(
            model, optimizer, X, Y, F.mse_loss, 12, batch_size, shuffle, compile=compile
        )
        results.append([*history.loss, *history.lr, *model[1].weight.data[0], tg.rand().item()])
    np.testing.assert_allclose(*results, rtol=1e-9)


@pytest.mark.parametrize("batch_size", [None, 4])
def test_divergence_is_traced_to_the_same_step(batch_size):
    results = []
    for compile in (False, True):
        model, optimizer = start(lr=50.0)
        with pytest.raises(tg.DivergenceError) as caught:
            tg.fit(model, optimizer, X, Y, F.mse_loss, 1000, batch_size, compile=compile)
        results.append([*caught.value.history.loss, *model[1].weight.data[0]])
    assert len(results[0]) > 20
    np.testing.assert_allclose(*results, rtol=1e-6)
