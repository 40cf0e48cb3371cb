"""Whatever changes between two steps, the compiled step sees it."""

import copy
import pickle
from dataclasses import dataclass
from functools import partial
from types import ModuleType, SimpleNamespace

import numpy as np
import pytest

import tinygrad_edu as tg
from tests.compiler.agreement import Function, Twins, eager_step
from tinygrad_edu import Tensor, nn, optim
from tinygrad_edu.nn import functional as F

X, Y = np.random.default_rng(0).normal(size=(6, 3)), np.array([0, 1, 1, 0, 1, 0])
PENALTY = 1.0


class Network(nn.Module):
    gain = 1.0

    def __init__(self):
        self.layers = [nn.Linear(3, 4), nn.BatchNorm1d(4), nn.LeakyReLU(), nn.Dropout(0.25)]
        self.head = nn.Linear(4, 2)
        self.scale, self.mask, self.shift = 1.0, np.ones(4), tg.zeros(4)
        self.order, self.options = Tensor([0, 1, 2, 3]), {"flip": False}

    def forward(self, x):
        for layer in self.layers:
            x = layer(x)
        x = (x * self.mask + self.shift)[:, self.order] * self.scale * self.gain
        return self.head(-x if self.options.get("flip", True) else x)


@pytest.fixture
def twins():
    model = Network()
    twins = Twins(model, optim.Adam(model.parameters(), 0.05, eps=1e-3), F.cross_entropy)
    twins.step(X, Y, times=2)
    return twins


def write(array, key, value):
    array[key] = value


def shrink(model, optimizer):
    with tg.no_grad():
        model.head.weight *= 0.5


def write_through_a_view(model, optimizer):
    with tg.no_grad():
        model.head.weight.T[0][1] = 5.0


CHANGES = {
    "view written": write_through_a_view,
    "key renamed": lambda m, o: m.options.update(other=m.options.pop("flip")),
    "learning rate": lambda m, o: setattr(o, "lr", 0.2),
    "betas": lambda m, o: setattr(o, "betas", (0.5, 0.9)),
    "eval": lambda m, o: m.eval(),
    "attribute": lambda m, o: setattr(m, "scale", 3.0),
    "new attribute": lambda m, o: setattr(m, "gain", 2.0),
    "layer setting": lambda m, o: setattr(m.layers[3], "p", 0.5),
    "layer added": lambda m, o: m.layers.append(nn.Tanh()),
    "layer replaced": lambda m, o: setattr(m, "head", nn.Linear(4, 2)),
    "layer removed": lambda m, o: m.layers.pop(),
    "dict entry": lambda m, o: m.options.update(flip=True),
    "array written": lambda m, o: write(m.mask, 0, 0.0),
    "float tensor written": lambda m, o: write(m.shift, 1, 2.0),
    "integer tensor written": lambda m, o: write(m.order, 1, 3),
    "frozen": lambda m, o: m.head.requires_grad_(False),
    "weight written": lambda m, o: write(m.head.weight.data, 0, 0.3),
    "weight assigned": lambda m, o: setattr(m.head.bias, "data", [1.0, 2.0]),
    "weight updated": shrink,
    "weights loaded": lambda m, o: m.load_state_dict(Network().state_dict()),
    "optimizer reloaded": lambda m, o: o.load_state_dict(o.state_dict() | {"steps": [7] * 6}),
    "steps diverge": lambda m, o: o.load_state_dict(o.state_dict() | {"steps": [1, 2, 3, 3, 2, 1]}),
    "eager step": lambda m, o: eager_step(m, o, F.cross_entropy, X, Y),
    "another compiled step": lambda m, o: tg.compile(m, o, F.cross_entropy)(X, Y),
}


@pytest.mark.parametrize("name", CHANGES)
def test_change_is_seen(twins, name):
    twins.both(CHANGES[name])
    twins.step(X, Y, times=2)
    assert twins.eager_steps == 0


def test_thawed_parameters_keep_their_own_step_count(twins):
    for wanted in (False, True):
        twins.both(lambda m, o, wanted=wanted: m.head.requires_grad_(wanted))
        twins.step(X, Y, times=2)


def test_an_array_that_was_handed_out_is_not_changed_by_steps(twins):
    model = twins.sides[0][0]
    held, detached = model.head.weight.data, model.head.bias.detach()
    before = held.copy(), detached.tolist()
    twins.step(X, Y)
    assert np.array_equal(held, before[0])
    assert detached.tolist() == before[1]


def test_a_graph_keeps_the_weights_that_it_saw(twins):
    weight = twins.sides[0][0].head.weight
    then = weight.tolist()
    square = (weight * weight).sum()
    twins.step(X, Y)
    assert np.array_equal(tg.gradients(square, [weight])[0], 2 * np.array(then))


def test_batches_of_any_shape_type_and_layout(twins):
    for x, y in [(X[:4], Y[:4]), (X, Y), (X.tolist(), Y.tolist()), (Tensor(X), Tensor(Y))]:
        twins.step(x, y)
    for x, y in [(np.asfortranarray(X), Y[::-1]), (X.astype(np.float32), Y.astype(np.int32))]:
        twins.step(x, y)
    twins.step((X * 3).astype(int), Y.astype(float))
    twins.step(X.astype(">f8"), Y.astype(">i8"))


def test_a_new_dtype(twins):
    twins.both(lambda m, o: m.to(np.float32))
    twins.tolerance = 1e-5
    twins.step(X.astype(np.float32), Y, times=2)


def test_new_numbers_compile_nothing(twins, monkeypatch):
    monkeypatch.delattr("tinygrad_edu.compiler.function.Program")
    twins.both(CHANGES["attribute"])
    twins.both(CHANGES["layer setting"])
    twins.both(lambda m, o: setattr(m.layers[2], "negative_slope", 0.3))
    twins.both(CHANGES["betas"])
    twins.both(CHANGES["array written"])
    twins.both(CHANGES["learning rate"])
    twins.both(CHANGES["weights loaded"])
    twins.step(X[::-1], 1 - Y)


def test_what_the_loss_reads_is_seen(monkeypatch):
    factor, settings, weight = 1.0, SimpleNamespace(power=1), np.ones(2)
    weighted = partial(F.cross_entropy, weight=weight)

    def loss(z, y):
        return weighted(z, y) ** settings.power * factor * PENALTY * Network.gain

    model = nn.Linear(3, 2)
    twins = Twins(model, optim.SGD(model.parameters(), 0.1), loss)
    twins.step(X, Y)
    factor = 2.0
    twins.step(X, Y)
    settings.power = 2
    twins.step(X, Y)
    weight[0] = 5.0
    twins.step(X, Y)
    monkeypatch.setitem(globals(), "PENALTY", 0.25)
    twins.step(X, Y)
    monkeypatch.setattr(Network, "gain", 3.0)
    twins.step(X, Y)


def test_a_parameter_outside_the_model_is_trained():
    model, temperature = nn.Linear(3, 2), nn.Parameter(1.0)
    optimizer = optim.SGD([*model.parameters(), temperature], 0.1)

    def loss(z, y):
        return F.cross_entropy(z / temperature, y)

    (slope,) = tg.gradients(loss(model(X), Y), [temperature])
    tg.compile(model, optimizer, loss)(X, Y)
    assert temperature.item() == pytest.approx(1 - 0.1 * slope, rel=1e-12)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_copies_made_during_compiled_training_are_independent(duplicate):
    model = nn.Linear(3, 2)
    optimizer = optim.Adam(model.parameters(), 0.1)
    step = tg.compile(model, optimizer, F.cross_entropy)
    step(X, Y)
    twin = duplicate((model, optimizer))
    found = [step(X, Y) for _ in range(3)]
    assert found == pytest.approx([eager_step(*twin, F.cross_entropy, X, Y) for _ in range(3)])


def test_ignored_labels_are_compiled_once_they_appear(twins):
    twins.step(X, np.array([0, -100, 1, 0, -100, 0]), times=3)
    twins.step(X, Y)
    assert twins.eager_steps == 1


def test_masked_nans_are_compiled_once_they_appear():
    model = Function(lambda x, w: tg.where(x > 0, (x * w).sqrt(), x * w), (3,))
    twins = Twins(model, optim.SGD(model.parameters(), 0.01), F.mse_loss)
    twins.step(abs(X), X)
    twins.step(X, X, times=3)
    assert twins.eager_steps == 1


@pytest.mark.parametrize("dropout", [0.0, 0.5])
def test_many_steps_equal_single_steps(dropout):
    model = nn.Sequential(nn.Dropout(dropout), nn.Linear(3, 2))
    twins = Twins(model, optim.Adam(model.parameters(), 0.1), F.cross_entropy)
    y = np.array([0, 1, -100, 1, 1, 0])  # the second batch is left to the eager engine
    tg.manual_seed(3)
    found = twins.compiled.many(X, y, 2, 8)
    tg.manual_seed(3)
    starts = [0, 2, 4, 0, 2, 4, 0, 2]
    expected = [
        eager_step(*twins.sides[1], F.cross_entropy, X[i : i + 2], y[i : i + 2]) for i in starts
    ]
    twins.assert_close(found, expected)
    twins.assert_same_weights()


def test_two_steps_that_read_each_others_model():
    def losses(make_step):
        tg.manual_seed(0)
        maker, judge = nn.Linear(3, 3), nn.Sequential(nn.BatchNorm1d(3), nn.Linear(3, 2))
        fool = make_step(
            maker, optim.SGD(maker.parameters(), 0.3), lambda z, y: F.cross_entropy(judge(z), y)
        )
        learn = make_step(judge, optim.SGD(judge.parameters(), 0.3), F.cross_entropy)
        found = [step(X, Y) for _ in range(4) for step in (fool, learn)]
        return [*found, *judge[0].running_mean.data]

    assert losses(tg.compile) == pytest.approx(losses(lambda *parts: partial(eager_step, *parts)))


def test_an_array_of_a_frozen_weight_stays_attached(twins):
    twins.both(CHANGES["frozen"])
    held = [model.head.weight.data for model, _ in twins.sides]
    for number in (1.0, 2.0):
        twins.step(X, Y)
        for array in held:
            array[0] = number
    twins.step(X, Y)


def test_a_custom_optimizers_own_settings_are_seen():
    class Noisy(optim.Optimizer):
        memory, _keep = ("velocity",), 0.9

        def update(self, p, g, state, lr, t):
            velocity = state["velocity"]
            velocity *= self._keep
            velocity += g + 0.01 * tg.randn(len(p)).data
            return p - self.lr * velocity

    model = nn.Linear(3, 2)
    twins = Twins(model, Noisy(model.parameters(), 0.1), F.cross_entropy)
    twins.step(X, Y, times=2)
    twins.both(CHANGES["learning rate"])
    twins.step(X, Y)
    Noisy._keep = 0.5
    twins.step(X, Y)


def test_a_carried_state_leaves_the_users_first_state_alone():
    class Echo(nn.Linear):
        def forward(self, x):
            out = super().forward(x) + self.older
            self.older, self.newer = self.newer, out.detach()
            return out

    model, start = Echo(3, 2), tg.zeros(6, 2)
    model.older = model.newer = start
    Twins(model, optim.SGD(model.parameters(), 0.1), F.cross_entropy).step(X, Y, times=4)
    assert not start.data.any()


def test_slots_schedules_and_reloaded_code_are_seen():
    @dataclass(slots=True)
    class Settings:
        scale: float

    def loss(z, y):
        return F.cross_entropy(z, y) * settings.scale / (1 + schedule.last_epoch)

    def edited(z, y):
        return F.cross_entropy(-z, y) * settings.scale / (1 + schedule.last_epoch)

    model, settings = nn.Linear(3, 2), Settings(1.0)
    schedule = optim.StepLR(optim.SGD([tg.Value(0.0)]), 1)
    twins = Twins(model, optim.SGD(model.parameters(), 0.1), loss)
    twins.step(X, Y)
    for change in (
        partial(setattr, settings, "scale", 2.0),
        schedule.step,
        partial(setattr, loss, "__code__", edited.__code__),
    ):
        change()
        twins.step(X, Y)


def test_a_module_of_settings_is_seen():
    settings = ModuleType("my_settings")
    settings.scale = 1.0
    model = nn.Linear(3, 2)
    twins = Twins(
        model,
        optim.SGD(model.parameters(), 0.1),
        lambda z, y: F.cross_entropy(z * settings.scale, y),
    )
    twins.step(X, Y)
    settings.scale = 3.0
    twins.step(X, Y)
