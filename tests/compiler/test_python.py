"""The user's Python runs at every call, so whatever it reads and whatever it does is right."""

import random
from collections import Counter
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import StandardScaler

import tinygrad_edu as tg
from tests.compiler.agreement import Function, Twins, eager_step
from tinygrad_edu import nn, optim
from tinygrad_edu.compiler.tracing.session import Session
from tinygrad_edu.nn import functional as F

X, Y = np.random.default_rng(0).normal(size=(6, 3)), np.array([0, 1, 1, 0, 1, 0])
TURNS = iter(())


def both_ways(run):
    """`run` is given a maker of steps, and returns numbers."""
    found = []
    for make_step in (tg.compile, lambda *parts: partial(eager_step, *parts)):
        tg.manual_seed(0)
        np.random.seed(0)
        found.append(run(make_step))
    np.testing.assert_allclose(*found, rtol=1e-10)


def sgd(model):
    return optim.SGD(model.parameters(), 0.1, momentum=0.5)


def test_numbers_inside_other_libraries_and_files(tmp_path):
    def run(make_step):
        def loss(z, y):
            z = (z - scaler.mean_[:2]) * series["scale"] * float((tmp_path / "n").read_text())
            return F.cross_entropy(z, y) / (1 + optimizer.scheduler.last_epoch)

        model, series, scaler = nn.Linear(3, 2), pd.Series({"scale": 1.0}), StandardScaler()
        schedule = optim.StepLR(optimizer := sgd(model), 2)
        step, losses = make_step(model, optimizer, loss), []
        for i in range(5):
            series["scale"] += 0.1
            scaler.fit(X[i:])
            (tmp_path / "n").write_text(str(i + 1))
            losses.append(step(X, Y))
            schedule.step()
        return losses

    both_ways(run)


@pytest.mark.parametrize("coin", [random.random, np.random.rand])
def test_coin_flips_and_noise(coin):
    def run(make_step):
        model = Function(lambda x, w: x * w + np.random.rand(3) if coin() < 0.5 else x / w, (3,))
        step = make_step(model, sgd(model), F.cross_entropy)
        return [step(X, Y) for _ in range(12)]

    both_ways(run)


def test_a_forward_that_counts_and_keeps_things():
    class Diarist(nn.Linear):
        calls = 0

        def forward(self, x):
            self.calls += 1
            self.mean = 0.9 * self.mean + 0.1 * x.mean()
            self.last = super().forward(x - self.mean) / self.calls
            return self.last

    def run(make_step):
        model = Diarist(3, 2)
        model.register_buffer("mean", tg.tensor(0))
        step = make_step(model, sgd(model), F.cross_entropy)
        losses = [step(X + i, np.where(i == 2, [-100, *Y[1:]], Y)) for i in range(4)]
        return [*losses, model.calls, model.mean.item(), *model.last.data.ravel()]

    both_ways(run)


def test_what_is_kept_only_now_and_then_has_its_numbers():
    def run(make_step):
        def forward(x, w):
            h = (x * w).tanh()
            if next(calls) % 3 == 2:
                log.extend([h.detach().sum(), h.mean().item()])
            return h

        model, log, calls = Function(forward, (3,)), [], iter(range(99))
        step = make_step(model, sgd(model), F.cross_entropy)
        return [step(X, Y) for _ in range(7)] + list(map(float, log))

    both_ways(run)


def test_the_same_numbers_with_another_graph():
    def run(make_step):
        def forward(x, a, b):
            h = x * a
            with tg.no_grad() if how == "no_grad" else tg.enable_grad():
                g = h * b
            return g + (tg.Tensor(h.data) if how == "cut" else h)

        model, losses = Function(forward, (3,), (3,)), []
        step = make_step(model, sgd(model), F.cross_entropy)
        for how in ("", "", "cut", "cut", "no_grad", "no_grad", ""):  # noqa: B007
            losses.append(step(X, Y))
        return losses

    both_ways(run)


def test_a_custom_rule_that_reads_a_changing_number():
    def run(make_step):
        reverse = tg.Op("reverse", lambda x: x, lambda g, out, x: -strength * g)
        model, losses = Function(lambda x, w: reverse(x * w), (3,)), []
        step = make_step(model, sgd(model), F.cross_entropy)
        for strength in (0.1, 0.2, 0.5, 1.0):  # noqa: B007
            losses.append(step(X, Y))
        return losses

    both_ways(run)


def test_python_may_look_at_a_tensor_that_is_not_trained():
    def run(make_step):
        model = Function(lambda x, w: (x * w)[:, mask] * (2 if flag > 0 else 3), (3,))
        mask, flag, losses = tg.tensor([True, False, True]), tg.tensor(1.0), []
        step = make_step(model, sgd(model), F.cross_entropy)
        for i in range(4):
            losses.append(step(X, Y))
            mask[:2], flag.data = ~mask[:2], -flag.data * i
        return losses

    both_ways(run)


def test_a_write_through_a_view_that_was_taken_earlier():
    def run(make_step):
        def forward(x, w):
            row[...] += x[0]
            return x * w + table.sum(0)

        model, table = Function(forward, (3,)), tg.zeros(2, 3)
        row, step = table[1], make_step(model, sgd(model), F.cross_entropy)
        return [step(X, Y) for _ in range(3)] + row.tolist() + table[1].tolist()

    both_ways(run)


def test_an_optimizer_with_a_step_of_its_own():
    class Clipping(optim.SGD):
        def step(self):
            nn.utils.clip_grad_norm_(self.parameters, 0.05)
            super().step()

    model = nn.Linear(3, 2)
    Twins(model, Clipping(model.parameters(), 0.5), F.cross_entropy).step(X, Y, times=3)


@pytest.fixture
def traced(monkeypatch):
    """How often each op is applied to tracers."""
    counts, apply = Counter(), Session.apply

    def counting(session, op, *rest):
        counts[op.name] += 1
        return apply(session, op, *rest)

    monkeypatch.setattr(Session, "apply", counting)
    return counts


@pytest.mark.parametrize(
    ("activation", "frozen", "checks"),
    [(nn.Tanh(), False, 1), (lambda x: x.tanh(), False, 5), (lambda x: x.tanh(), True, 1)],
)
def test_only_the_users_python_is_run_again(activation, frozen, checks, traced):
    model = nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4), activation, nn.Dropout(0.2))
    twins = Twins(model, optimizer := sgd(model), nn.CrossEntropyLoss(), frozen=frozen)
    for i in range(5):
        optimizer.lr = twins.sides[1][1].lr = 0.1 / (i + 1)
        twins.step(X, Y)
    assert (traced["tanh"], traced["cross_entropy"]) == (checks, 1)


@pytest.mark.parametrize("frozen", [False, True])
@pytest.mark.parametrize(
    "change",
    [
        lambda m, o: m.eval(),
        lambda m, o: setattr(m[2], "p", 0.6),
        lambda m, o: m.append(nn.Tanh()),
        lambda m, o: setattr(m[0], "bias", nn.Parameter(m[0].bias.data)),
        lambda m, o: m[0].requires_grad_(False),
        lambda m, o: m[1].running_mean.data.fill(3),
        lambda m, o: m[0].weight.data.fill(0.3),
        lambda m, o: setattr(o, "momentum", 0.1),
        lambda m, o: o.parameters.pop(),
        lambda m, o: o.load_state_dict(o.state_dict()),
        lambda m, o: [eager_step(m, o, F.cross_entropy, X, Y) for _ in range(64)],
    ],
)
def test_changes_are_seen_when_no_python_is_run(change, frozen):
    model = nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4), nn.Dropout(0.2))
    twins = Twins(model, sgd(model), F.cross_entropy, 1e-7, frozen)
    twins.step(X, Y, times=2)
    twins.both(change)
    twins.step(X, Y, times=2)


@pytest.mark.parametrize("how", [True, "frozen"])
def test_fit_runs_the_users_python_at_every_step_unless_frozen(how):
    calls = []
    model = Function(lambda x, w: calls.append(1) or x * w, (3,))
    tg.fit(model, sgd(model), X, Y, F.cross_entropy, 10, 2, compile=how, warn=False)
    assert len(calls) == (30 if how is True else 1)


def clamped(x, w):
    w.data = np.clip(w.data, -1, 1)
    return x * w[0]


def thawed_late(x, w):
    out = x * w[0]
    w.requires_grad_(next(TURNS) != 3)
    return out + tg.zeros(1, requires_grad=True)


@pytest.mark.parametrize("forward", [clamped, thawed_late, lambda x, w: x * w[next(TURNS) % 4]])
def test_a_forward_that_handles_its_weights(forward):
    def run(make_step):
        globals()["TURNS"], model = iter(range(99)), Function(forward, (4, 3))
        step = make_step(model, sgd(model), F.cross_entropy)
        losses = [step(X, Y) for _ in range(4 if forward is thawed_late else 9)]
        return losses + model.weights[0].flatten().tolist()

    both_ways(run)


def test_a_models_loss_may_be_replaced():
    model = Function(lambda x, w: x * w, (3,))
    model.loss, step = None, None
    for model.loss in [F.mse_loss] * 3 + [F.l1_loss]:
        step = step or tg.compile(model, sgd(model))
        expected = model.loss(model(X), X).item()
        assert step(X, X) == pytest.approx(expected)
