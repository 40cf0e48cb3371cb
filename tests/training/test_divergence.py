import pickle

import numpy as np
import pytest

import tinygrad_edu as tg
from tests.training.common import X, Y, everything, stateful, train
from tinygrad_edu import nn, optim
from tinygrad_edu.nn import functional as F
from tinygrad_edu.training.divergence import DivergenceError


@pytest.mark.parametrize("good_steps", [1, 2, 3, 4, 6, 8])  # an epoch has three
def test_everything_goes_back_to_the_last_finite_loss(good_steps):
    def loss(output, target):
        steps = model[1].num_batches_tracked.item() - 1
        return F.cross_entropy(output, target) + (output * 0 + good_steps - steps).log().mean()

    model, optimizer = stateful()
    with pytest.raises(DivergenceError) as caught:
        train(model, optimizer, 5, loss=loss, shuffle=False)
    found = everything(model, optimizer)
    epochs, batches = divmod(good_steps, 3)
    assert f"in epoch {epochs + 1}, batch {batches + 1}" in str(caught.value)
    assert caught.value.history.epochs == epochs

    model, optimizer = stateful()
    for step in range(good_steps - 1):
        rows = slice(step % 3 * 8, step % 3 * 8 + 8)
        optimizer.zero_grad()
        loss(model(X[rows]), Y[rows]).backward()
        optimizer.step()
        if step % 3 == 2:
            optimizer.scheduler.step()
    assert found == everything(model, optimizer)


@pytest.mark.parametrize(
    "make", [lambda: nn.Linear(3, 2), lambda: nn.scalar.Layer(3, 2, nonlin=False)]
)
def test_too_high_a_rate_leaves_weights_one_step_from_overflow(make):
    model, y = make(), X[:, :2]
    optimizer = optim.SGD(model.parameters(), lr=1e30)
    with pytest.raises(DivergenceError, match="the loss became inf") as caught:
        tg.fit(model, optimizer, X, y, F.mse_loss)
    assert np.isfinite(caught.value.history.loss).all()
    loss = F.mse_loss(model(X), y)
    assert loss.item() == caught.value.history.loss[-1]
    loss.backward()
    optimizer.step()
    assert F.mse_loss(model(X), y).item() == np.inf


def test_the_error_carries_the_diagnosis_and_can_cross_processes():
    model, optimizer = stateful()
    before = everything(model, optimizer)
    with pytest.raises(DivergenceError, match="the model is unchanged") as caught:
        train(model, optimizer, 1, loss=lambda output, _: (-output.exp()).log().mean())
    error = caught.value
    assert "log" in str(error.diagnosis)
    assert str(error.diagnosis) in str(error)
    assert everything(model, optimizer) == before
    assert str(pickle.loads(pickle.dumps(error))) == str(error)


@pytest.mark.parametrize("epochs", [1, 5])
def test_a_weight_that_the_last_step_ruins_counts_too(epochs):
    model = nn.Linear(1, 1, bias=False)
    model.weight.data[...] = 0  # √w is 0 there, but its slope is infinite
    with pytest.raises(DivergenceError, match=r"(?s)an update made a weight.*sqrt"):
        tg.fit(
            model, optim.SGD(model.parameters()), [[1]], [0], lambda z, _: z.sqrt().sum(), epochs
        )
    assert model.weight.item() == 0


def test_an_infinite_weight_cannot_hide_behind_a_finite_loss():
    model = nn.Sequential(nn.Linear(1, 1, bias=False), nn.ReLU())
    model[0].weight.data[...] = 1  # one step takes it to -inf, which ReLU turns into 0
    optimizer = optim.SGD(model.parameters(), lr=1e308)
    with pytest.raises(DivergenceError, match="epoch 1, batch 1"):
        tg.fit(model, optimizer, [[9]] * 3, [[0]] * 3, F.mse_loss, batch_size=1)
    assert model[0].weight.item() == 1


def test_a_failure_that_does_not_repeat_still_raises():
    factors = iter([1, 1, np.nan])
    model = nn.Linear(3, 2)
    with pytest.raises(DivergenceError, match="stopped being finite in epoch 3"):
        tg.fit(model, optim.SGD(model.parameters()), X, Y, lambda z, _: z.sum() * next(factors, 1))
    assert np.isfinite(model.weight.data).all()


def test_a_mask_of_minus_infinity_is_no_failure():
    model = nn.Linear(3, 3)
    model.register_buffer("mask", [0, 0, -np.inf])
    history = train(
        model,
        optim.SGD(model.parameters()),
        2,
        loss=lambda z, y: F.cross_entropy(z + model.mask, y),
    )
    assert history.epochs == 2
