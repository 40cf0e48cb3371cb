"""`watch`: each slip is named, ordinary loops are left alone, and nothing is changed."""

import copy
import pickle
import warnings
import weakref

import numpy as np
import pytest

import tinygrad_edu as tg
from tests.checks.slips import SLIPS, Setup, standardised, train
from tinygrad_edu import Value, datasets, nn, optim
from tinygrad_edu.checks.watch.record import POINTS
from tinygrad_edu.nn import functional as F

IRIS, MOONS, MPG = tuple(datasets.iris()), tuple(datasets.moons()), tuple(datasets.auto_mpg())
SETUPS = {
    "iris": Setup(IRIS, (16, 16), "ReLU", "SGD", steps=60),
    "digits": Setup(tuple(datasets.digits()), (32, 32), "ReLU", "Adam", 64, 60, "Dropout"),
    "moons": Setup(MOONS, (16, 16), "ReLU", "hand", 64, 60, "BatchNorm1d", own_loss=True),
    "mpg": Setup(MPG, (16,), "Tanh", "momentum", steps=60, own_loss=True),
    "values": Setup(MOONS, (4,), "Tanh", "hand", 8, 60, "Values"),
}
X, Y = standardised(IRIS[0]), IRIS[1]


def kinds(findings):
    return [finding.kind for finding in findings]


def network():
    tg.manual_seed(0)
    model = nn.Sequential(nn.Linear(4, 8), nn.Tanh(), nn.Dropout(0.1), nn.Linear(8, 3))
    return model, optim.SGD(model.parameters(), lr=0.2)


def descend(optimizer, loss, steps=40):
    for _ in range(steps):
        optimizer.zero_grad()
        loss().backward()
        optimizer.step()


def watched(model, loss, lr=0.01, steps=40):
    optimizer = optim.Adam(model.parameters(), lr=lr)
    with tg.watch(model, optimizer) as findings:
        descend(optimizer, loss, steps)
    return findings


@pytest.mark.parametrize(
    ("name", "slip"), [(name, x) for name in SETUPS for x in SLIPS if SETUPS[name].allows(x)]
)
def test_a_slip_is_named_without_its_symptoms(name, slip):
    assert kinds(train(SETUPS[name], slip)) == [SLIPS[slip]]


@pytest.mark.parametrize("name", SETUPS)
def test_a_healthy_run(name):
    assert str(train(SETUPS[name])).startswith("No problems found in 60 steps. Looked for")


@pytest.mark.parametrize(
    ("slip", "cause"),
    [
        ("no backward", "backward() was never called"),
        ("no step", "step() was never called"),
        ("zero_grad before step", "cleared between backward() and step()"),
        ("another model's optimizer", "other parameters"),
        ("a cut graph", "body.0.weight"),
        ("not a Parameter", "self.gain = nn.Parameter"),
    ],
)
def test_the_cause_is_told(slip, cause):
    assert cause in str(train(SETUPS["iris"], slip))


def test_several_passes_for_one_update_are_meant():
    model, optimizer = network()
    with tg.watch(model, optimizer) as findings:
        for step in range(120):
            (F.cross_entropy(model(X[step % 3 :: 3]), Y[step % 3 :: 3]) / 3).backward()
            if step % 3 == 2:
                optimizer.step()
                optimizer.zero_grad()
    assert findings == []


def test_a_gan_with_a_watch_on_each_network():
    maker = nn.Sequential(nn.Linear(2, 8), nn.ReLU(), nn.Linear(8, 4))
    critic = nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 1))
    for_maker, for_critic = (optim.Adam(m.parameters(), lr=0.003) for m in (maker, critic))

    def cost(x, label):
        return F.binary_cross_entropy_with_logits(critic(x), np.full((len(x), 1), label))

    with tg.watch(maker, for_maker) as first, tg.watch(critic, for_critic) as second:
        for _ in range(60):
            descend(
                for_critic, lambda: cost(X, 1.0) + cost(maker(tg.randn(32, 2)).detach(), 0.0), 1
            )
            descend(for_maker, lambda: cost(maker(tg.randn(32, 2)), 1.0), 1)
    assert (first, second, first.record.steps) == ([], [], 60)


def test_other_architectures_are_left_alone():
    tokens = np.random.default_rng(0).integers(0, 5, (32, 6))
    block = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
    for layer in block, *(kind(8, 8, batch_first=True) for kind in (nn.RNN, nn.LSTM, nn.GRU)):
        last = (lambda h: h[:, -1]) if layer is block else (lambda out: out[0][:, -1])
        model = nn.Sequential(nn.Embedding(5, 8), layer, last, nn.Linear(8, 5))
        assert watched(model, lambda m=model: F.cross_entropy(m(tokens), tokens[:, -1])) == []
    coder = nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 2), nn.Linear(2, 4))
    assert watched(coder, lambda: F.mse_loss(coder(X), X)) == []
    x, y = datasets.digits()
    model = nn.Sequential(nn.Conv2d(1, 4, 3), nn.ReLU(), nn.Flatten(), nn.Linear(144, 10))
    assert watched(model, lambda: F.cross_entropy(model(x[:40].reshape(-1, 1, 8, 8)), y[:40])) == []


def test_a_frozen_body_and_a_trained_model_are_left_alone():
    model, optimizer = network()
    descend(optimizer, lambda: F.cross_entropy(model(X), Y), 200)
    model[0].requires_grad_(False)
    assert watched(model, lambda: F.cross_entropy(model(X), Y), lr=1e-6) == []


def test_a_nan_that_the_rate_did_not_cause():
    model, _ = network()
    batches = iter([X] * 5 + [X * np.nan] * 35)
    [finding] = watched(model, lambda: F.cross_entropy(model(next(batches)), Y))
    assert (finding.kind, "constant" in finding.message) == ("non-finite", True)


@pytest.mark.parametrize(("factor", "kind"), [(1e5, "unscaled"), (np.inf, "non-finite")])
def test_a_first_loss_that_is_not_finite(factor, kind):
    model = nn.Linear(4, 3)
    assert kinds(watched(model, lambda: model(IRIS[0] * factor).square().exp().mean())) == [kind]


def test_a_run_that_learns_nothing_says_so():
    model, _ = network()
    shuffled = np.arange(150) % 3
    assert "constant guess" in str(watched(model, lambda: F.cross_entropy(model(X), shuffled)))


@pytest.mark.parametrize("how", ["loop", "fit", "compiled"])
def test_no_number_changes(how):
    def run(model, optimizer):
        if how == "loop":
            descend(optimizer, lambda: F.cross_entropy(model(X), Y))
        elif how == "fit":
            tg.fit(model, optimizer, X, Y, F.cross_entropy, epochs=5, batch_size=32, progress=False)
        else:
            step = tg.compile(model, optimizer, F.cross_entropy)
            for _ in range(5):
                step(X, Y)

    def state(model):
        return [x.tobytes() for x in model.state_dict().values()], tg.rand(1).item()

    model, optimizer = network()
    run(model, optimizer)
    expected = state(model)
    model, optimizer = network()
    with tg.watch(model, optimizer) as findings:
        run(model, optimizer)
    assert (state(model), findings) == (expected, [])


def test_nothing_is_left_behind_after_an_exception():
    model, optimizer = network()

    def everything():
        classes = nn.Module, optim.Optimizer, *Value.__mro__
        return [dict(vars(x)) for x in classes] + [list(vars(x)) for x in model.modules()]

    before = everything()
    with pytest.raises(KeyboardInterrupt), tg.watch(model, optimizer) as findings:  # noqa: PT012
        for _ in range(5):
            F.cross_entropy(model(X), Y).backward()
        raise KeyboardInterrupt
    assert (everything(), kinds(findings)) == (before, ["no-update"])


def test_a_copy_made_inside_is_an_ordinary_model():
    model, optimizer = network()
    saved = pickle.dumps(model)
    with tg.watch(model, optimizer) as findings:
        assert pickle.dumps(model) == saved
        twin = copy.deepcopy(model)
        descend(optimizer, lambda: F.cross_entropy(model(X), Y))
        F.cross_entropy(twin(X), Y).backward()
        with tg.no_grad():
            twin(X)
    assert (findings, findings.record.steps) == ([], 40)


def test_memory_is_bounded():
    w, graphs = Value(0.0), []
    with tg.watch([w]) as findings:
        for _ in range(20_000):
            w.grad = None
            (loss := (w - 3) ** 2).backward()
            w.data -= 1e-3 * w.grad
            graphs.append(weakref.ref(loss))
    assert sum(graph() is not None for graph in graphs) == 2
    assert len(findings.record.curve.points) <= POINTS
    assert len(findings.record.looks) < 40


def test_the_report_has_four_pictures_and_keeps_names_as_text():
    name = "<b>$\\bad{$"
    model = nn.Sequential({name: nn.Linear(4, 8), "out": nn.Linear(8, 3)})
    findings = watched(model, lambda: F.cross_entropy(model(X), Y))
    loss, activations, gradients, updates = findings.figure().axes
    assert len(loss.lines[0].get_ydata()) == 40
    assert (len(activations.get_yticks()), len(gradients.lines)) == (2, 2)
    # Adam's first step moves every weight by the rate, and the weights are about 0.29.
    assert updates.lines[0].get_ydata()[0] == pytest.approx(0.01 / 0.29, rel=0.3)
    html = findings._repr_html_()
    assert ("&lt;b&gt;" in html, "<b>" in html, "image/png" in html) == (True, False, True)


@pytest.mark.parametrize("slip", ["no step", "rate × 300", "zero weights"])
def test_a_failed_run_can_be_drawn(slip):
    assert "image/png" in train(SETUPS["mpg"], slip)._repr_html_()


def test_what_it_cannot_watch():
    for model, optimizer in (np.ones(3), None), (len, None), (nn.Linear(1, 1), 0.1):
        with pytest.raises(TypeError, match="watch takes"), tg.watch(model, optimizer):
            pass
    with pytest.raises(ValueError, match="no parameters"), tg.watch(nn.ReLU()):
        pass


def test_a_step_without_gradients_warns_once():
    _, optimizer = network()
    with warnings.catch_warnings(record=True, action="always") as caught:
        optimizer.step()
        optimizer.step()
    [warning] = caught
    assert ("backward()" in str(warning.message), warning.filename) == (True, __file__)
