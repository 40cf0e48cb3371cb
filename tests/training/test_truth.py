"""Ways in which a run could report, or keep, something that is not so."""

import numpy as np
import pytest

import tinygrad_edu as tg
from tests.training.common import X, Y, train
from tinygrad_edu import datasets, models, nn, optim
from tinygrad_edu.nn import functional as F


@pytest.fixture(autouse=True)
def seeded():
    tg.manual_seed(0)


class Counting(nn.Linear):
    def __init__(self, start=0.0):
        super().__init__(3, 2)
        self.register_buffer("seen", start)

    def forward(self, x):
        if self.training:
            self.seen = tg.tensor(1.0) if self.seen is None else self.seen + 1
        return super().forward(x)


@pytest.mark.parametrize("start", [0.0, None])
def test_an_assigned_buffer_is_recorded_and_restored(start):
    model = Counting(start)
    optimizer = optim.SGD(model.parameters(), lr=0.5)
    history = train(model, optimizer, 9, validation=(X, 1 - Y), patience=2, snapshots=True)
    assert [state["seen"] for state in history.snapshots[1:]] == [3, 6, 9]
    assert model.seen.item() == 3
    with pytest.raises(tg.LabelError):
        train(model, optimizer, 1, y=[*Y[:-1], 7], shuffle=False)
    assert model.seen.item() == 3


@pytest.mark.parametrize("options", [{"ignore_index": 1}, {"weight": [1.0, 9.0]}])
def test_the_validation_loss_is_that_of_one_batch(options):
    model, loss = nn.Linear(3, 2), nn.CrossEntropyLoss(**options)
    optimizer, zeros = optim.SGD(model.parameters()), np.zeros_like(Y)
    history = train(model, optimizer, 1, y=zeros, loss=loss, batch_size=2, validation=(X, Y))
    assert history.validation_loss == [pytest.approx(loss(model(X), Y).item())]


class Pinned(nn.Sequential):
    def train(self, mode=True):
        super().train(mode)
        self[0].eval()
        return self


def untracked(model):
    model[0].track_running_stats = False


@pytest.mark.parametrize(
    ("kind", "prepare", "moves"),
    [
        (nn.Sequential, lambda model: model[0].eval(), False),
        (nn.Sequential, lambda model: model.eval()[0].requires_grad_(False), False),
        (nn.Sequential, untracked, False),
        (Pinned, id, False),
        (nn.Sequential, nn.Module.eval, True),
    ],
)
def test_pinned_statistics_stay(kind, prepare, moves):
    model = kind(nn.BatchNorm1d(3), nn.Linear(3, 2))
    prepare(model)
    train(model, optim.SGD(model.parameters()), 2)
    assert model[0].running_mean.numpy().any() == moves


def test_a_loss_that_explodes_raises_while_it_is_still_finite():
    model = models.LinearRegression(3)
    before = model.state_dict()
    with pytest.raises(tg.DivergenceError, match="learning rate"):
        tg.fit(model, optim.SGD(model.parameters(), lr=3), X, 100 * X[:, 0], epochs=40)
    np.testing.assert_equal(model.state_dict(), before)


CARS = datasets.auto_mpg()
SCALED = datasets.standardize(CARS)[0].x


@pytest.mark.parametrize("compile", [False, True])
@pytest.mark.parametrize(
    ("x", "y", "lr", "cause"),
    [
        (CARS.x, CARS.y, 1e-4, "inputs are unscaled"),
        (SCALED, 1000 * CARS.y, 0.01, "targets are unscaled"),
        (SCALED, CARS.y / 8, 1e-3, "still falling"),
        (SCALED, CARS.y / 8, 1e-12, "stopped moving"),
    ],
)
def test_a_useless_run_warns_with_its_cause(x, y, lr, cause, compile):
    model = models.MLPRegressor(x.shape[1])
    with pytest.warns(tg.TrainingWarning, match=cause) as caught:
        tg.fit(model, optim.Adam(model.parameters(), lr=lr), x, y, epochs=30, compile=compile)
    assert caught[0].filename == __file__


def test_a_network_that_only_learns_the_commonest_class_is_reported():
    model = nn.Linear(1, 3)
    with pytest.warns(tg.TrainingWarning, match="constant guess"):
        train(model, optim.SGD(model.parameters(), lr=1), 50, x=np.ones((22, 1)), batch_size=None)


def test_different_weights_do_not_load_into_a_tied_pair():
    model = nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 2))
    untied = model.state_dict()
    model[1].weight = model[0].weight
    with pytest.raises(ValueError, match="tied"):
        model.load_state_dict(untied)


@pytest.mark.parametrize(("name", "number"), [("num_batches_tracked", 4.97), ("bias", [1e60])])
def test_a_number_that_does_not_fit_its_dtype_does_not_load(name, number):
    model = nn.BatchNorm1d(1).float()
    with pytest.raises(tg.DataError, match="cannot hold"):
        model.load_state_dict({**model.state_dict(), name: number})


def test_an_update_with_no_return_is_named():
    class Forgetful(optim.SGD):
        def update(self, *arguments):
            super().update(*arguments)

    model = nn.Linear(3, 2)
    F.cross_entropy(model(X), Y).backward()
    with pytest.raises(TypeError, match="return"):
        Forgetful(model.parameters()).step()
