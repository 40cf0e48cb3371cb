import numpy as np
import pytest

import tinygrad_edu as tg
from tests.compiler.agreement import Twins
from tinygrad_edu import nn, optim
from tinygrad_edu.nn import functional as F

X, Y = np.random.default_rng(0).normal(size=(2, 6, 2))


def twins(kind=optim.SGD, **options):
    model = nn.Sequential(nn.Linear(2, 3), nn.Tanh(), nn.Linear(3, 2))
    groups = [{"params": model[0].parameters(), "lr": 0.2}, {"params": model[2].weight}]
    return Twins(model, kind(groups, lr=0.05, weight_decay=0.1, **options), F.mse_loss)


@pytest.mark.parametrize("kind", [optim.SGD, optim.AdamW, optim.Adagrad, optim.Adadelta])
def test_every_change_to_a_group_is_followed(kind):
    pair = twins(kind)
    for change in [
        lambda model, optimizer: None,
        lambda model, optimizer: optimizer.param_groups[1].update(lr=0.3),
        lambda model, optimizer: optimizer.param_groups[1].update(weight_decay=0.7),
        lambda model, optimizer: setattr(optimizer, "weight_decay", 0),
        lambda model, optimizer: optimizer.add_param_group({"params": model[2].bias, "lr": 0.4}),
        lambda model, optimizer: optimizer.param_groups[0]["params"].pop(),
    ]:
        pair.both(change)
        pair.step(X, Y, 3)
    assert pair.eager_steps == 0


def test_new_rates_are_not_traced_again(monkeypatch):
    pair = twins()
    pair.both(lambda model, optimizer: optim.ExponentialLR(optimizer, 0.5))
    pair.step(X, Y, 3)
    monkeypatch.setattr(pair.compiled, "_check", None)
    for _ in range(3):
        pair.both(lambda model, optimizer: optimizer.scheduler.step())
        pair.step(X, Y)


@pytest.mark.parametrize("frozen", [False, True])
def test_a_rate_that_the_function_itself_changes(frozen):
    w = nn.Parameter([0.0])
    optimizer = optim.SGD([w], lr=1)

    def step():
        optimizer.zero_grad()
        optimizer.step(lambda: w.sum().backward())
        optimizer.param_groups[0]["lr"] *= 0.5

    compiled = tg.compile(step, frozen=frozen)
    for _ in range(4):
        compiled()
    assert (w.item(), optimizer.lr) == (-1.875, 0.0625)


def test_lbfgs_is_refused():
    model = nn.Linear(2, 2)
    with pytest.raises(tg.CompileError, match="LBFGS"):
        tg.compile(model, optim.LBFGS(model.parameters()), F.mse_loss)(X, Y)
