"""A user's own data and model."""

import copy
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest

import tinygrad_edu as tg
from tests.live.talk import ask, assert_reproduced, reply, train
from tinygrad_edu import models, nn
from tinygrad_edu.live import start

IRIS = tg.datasets.iris()
FRAME = pd.DataFrame(IRIS.x * [1, 10, 100, 1000], columns=list("abcd"))
SPECIES = np.array(IRIS.target_names)[IRIS.y]


@pytest.mark.parametrize(
    "given",
    [
        (FRAME, SPECIES),
        (FRAME.assign(kind=SPECIES), "kind"),
        (pl.DataFrame({**FRAME.to_dict("list"), "kind": SPECIES}), "kind"),
        (FRAME.to_numpy().tolist(), SPECIES.tolist()),
        (tg.tensor(FRAME.to_numpy()), pd.Series(SPECIES, dtype="category")),
        (tg.datasets.Dataset(FRAME, IRIS.y, target_names=IRIS.target_names),),
    ],
)
def test_the_model_speaks_in_the_users_units_and_labels(given):
    session = start(*given)
    assert train(session, 15)["scene"]["classes"] == list(IRIS.target_names)
    assert np.mean(session.run.model.predict(FRAME.to_numpy()) == SPECIES) > 0.93
    assert_reproduced(session)


def test_one_column_of_numbers_is_fitted_by_a_curve():
    x = np.linspace(1000, 2000, 40)
    session = start(x, 5000 + 3 * x)
    frame = train(session, 60)
    assert frame["curve"][30] == pytest.approx(9500, rel=0.02)
    assert session.run.model.predict([[1500]]) == pytest.approx(frame["curve"][30])


def test_a_truth_table_is_not_split():
    frame = train(start(*tg.datasets.gate("xor")), 150)
    assert [part["accuracy"] for part in frame["losses"]] == [1]


@pytest.mark.parametrize("knobs", [{}, {"scores": 2}, {"loss": "hinge", "terms": ["x1 x2"]}])
def test_the_model_is_ready_for_draw_explain_and_save(knobs, tmp_path):
    session = start(**knobs)
    accuracy = train(session, 3)["losses"][0]["accuracy"]
    model, (x, y) = session.run.model, session.run.samples.train
    assert model.score(x, y) == accuracy
    assert "<svg" in tg.draw(model).svg()
    assert "Backward pass" in str(tg.explain(model.loss(model(x[:1]), y[:1])))
    tg.save(model, tmp_path / "live.safetensors")
    fresh = models.MLPClassifier(2, 2, (8, 8), nn.Tanh) if not knobs else start(**knobs).run.model
    tg.load(fresh, tmp_path / "live.safetensors")
    assert fresh.score(x, y) == accuracy


class Residual(nn.Module):
    def __init__(self):
        self.a, self.b = nn.Linear(2, 2), nn.Linear(2, 1)

    def forward(self, x):
        return self.b(x + self.a(x).relu()).squeeze(1)


def frozen_start():
    return nn.Sequential(nn.Linear(2, 3).requires_grad_(False), nn.Tanh(), nn.Linear(3, 2, False))


MODELS = {
    "two scores": (lambda: nn.Sequential(nn.Linear(2, 4), nn.ReLU(), nn.Linear(4, 2)), [2, 4, 2]),
    "sigmoid": (lambda: nn.Sequential(nn.Linear(2, 1), nn.Sigmoid()), [2, 1]),
    "softmax": (lambda: nn.Sequential(nn.Linear(2, 2), nn.Softmax(1)), [2, 2]),
    "float32": (lambda: models.MLPClassifier(2, hidden=3).to(tg.float32), [2, 3, 1]),
    "svm": (lambda: models.LinearSVM(2), [2, 1]),
    "basis": (lambda: models.Perceptron(2, basis=models.Polynomial(2)), [5, 1]),
    "frozen": (frozen_start, [2, 3, 2]),
    "wide": (lambda: models.MLPClassifier(2, hidden=(40, 40, 40)), [2, 40, 40, 40, 1]),
    "residual": (Residual, [2, 1]),
    "norm": (lambda: nn.Sequential(nn.Linear(2, 3), nn.BatchNorm1d(3), nn.Linear(3, 1)), [2, 1]),
    "scalar": (lambda: nn.scalar.MLP(2, [2, 1]), [2, 1]),
}


@pytest.mark.parametrize("kind", MODELS)
def test_a_users_model_is_trained_in_place_and_drawn(kind):
    make, sizes = MODELS[kind]
    model = make().eval()
    before = copy.deepcopy(model)
    session = start(*tg.datasets.moons(44), model)  # 33 to train on: the last batch has one row
    for _ in range(4):
        frame = ask(session, "step", {"edges": "gradients", "reading": True})
    assert session.run.model is model
    assert not model.training
    assert str(model.state_dict()) != str(before.state_dict())
    assert frame["sizes"] == sizes
    assert "Backward" in ask(session, "stepper", **frame["pick"])["page"]
    assert_reproduced(session, model=before)


def test_only_reset_resets_a_users_model():
    model = models.MLPClassifier(2)
    given = model.network[0].weight.tolist()
    session = start(model=model)
    train(session, 1)
    trained = model.network[0].weight.tolist()
    for knobs in {"data": "moons"}, {"noise": 0.3}, {"hidden": [2]}, {"lesson": "xor"}:
        ask(session, "set", **knobs)
        assert session.run.model is model
        assert model.network[0].weight.tolist() == trained != given
    assert "outputs, but 4 classes need 4" in reply(session, "set", lesson="softmax")["error"]
    ask(session, "reset")
    assert model.network[0].weight.tolist() == given


def test_a_users_model_does_not_keep_weights_that_ran_away():
    model = models.MLPRegressor(1)
    given = model.network[0].weight.tolist()
    session = start(model=model, data="wave", optimizer="SGD", rate=10)
    assert train(session, 3)["losses"][0]["loss"] > 1e6
    assert model.network[0].weight.tolist() == given


def test_a_fitted_model_keeps_its_columns_labels_and_scaling():
    model = models.LogisticRegression(4, 3).fit(FRAME, SPECIES, epochs=20, weight_decay=0)
    frame = ask(start(FRAME[list("dcba")], SPECIES, model))
    assert frame["scene"]["features"] == list("abcd")
    assert frame["losses"][0]["accuracy"] > 0.9


def test_a_model_fitted_to_names_takes_the_data_set_that_has_them():
    model = models.LogisticRegression(4, 3).fit(IRIS.x, SPECIES, epochs=20)
    assert ask(start(IRIS, model=model))["losses"][0]["accuracy"] > 0.9


def test_the_chain_rule_does_not_call_a_scaled_input_x():
    fitted = models.LogisticRegression(4, 3).fit(*IRIS, epochs=1)
    for model, name in (fitted, "a⁽⁰⁾₁"), (nn.Linear(4, 3), "x₁"):
        reading = ask(start(*IRIS, model), view={"reading": True})["reading"]
        assert reading["factors"][-1][1] == name


def test_a_refusal_leaves_the_model_as_it_was():
    model = models.MLPClassifier(2, 3)
    with pytest.raises(ValueError, match="expects 2"):
        start(FRAME, SPECIES, model)
    assert (model.classes.tolist(), model.recall("features")) == ([0, 1, 2], None)


def test_a_model_that_is_always_random_leaves_the_global_stream_alone():
    class Noisy(nn.Linear):
        def forward(self, x):
            return super().forward(x) + tg.randn(len(x), 1)

    model = Noisy(2, 1)
    tg.manual_seed(5)
    train(start(model=model), 1)
    assert tg.rand(1).item() == tg.rand(1, generator=tg.Generator().manual_seed(5)).item()


def test_between_steps_the_model_has_no_dropout_and_no_stale_gradients():
    session = start(dropout=0.5)
    train(session, 1)
    model = session.run.model
    assert model([[0.0, 1.0]]).item() == model([[0.0, 1.0]]).item()
    assert not any(np.any(p.grad) for p in model.parameters())


def test_a_few_whole_numbers_that_never_repeat_are_no_classes():
    assert ask(start([1, 2, 3, 4, 5], [2, 4, 6, 8, 10]))["scene"]["classes"] == []


def test_an_error_in_the_model_is_shown_with_its_place():
    class Fragile(nn.Linear):
        def forward(self, x):
            return super().forward(x) / (1 // (not self.training))

    error = reply(start(model=Fragile(2, 1)), "train")["error"]
    assert error.startswith("ZeroDivisionError")
    assert "in forward, line" in error


@pytest.mark.parametrize(
    ("given", "knobs", "cause"),
    [
        ((IRIS.x,), {}, "give both x and y"),
        ((IRIS.x, IRIS.y[:9]), {}, "150 rows but y has 9"),
        ((FRAME, "e"), {}, "names the column 'e'"),
        (([[1, None], [2, 3]], [0, 1]), {}, "missing value"),
        (([[1], [2], [3]], ["a", None, "b"]), {}, "missing value"),
        ((IRIS.x, IRIS.x), {}, "one target for each row"),
        ((np.ones((20_001, 1)), np.ones(20_001)), {}, "the limit is"),
        ((IRIS.x, IRIS.y, nn.Linear(2, 3)), {}, "expects 2"),
        ((IRIS.x, IRIS.y, nn.Linear(4, 2)), {}, "3 classes need 3"),
        ((IRIS.x, IRIS.y, nn.Tanh()), {}, "no parameters"),
        ((IRIS.x, IRIS.y, "mlp"), {}, "must be an nn.Module"),
        ((), {"lr": 0.1}, "no knob 'lr'"),
        ((None, None, nn.Linear(2, 1)), {"hidden": [4]}, "your own model"),
        (("moons",), {}, 'data="moons"'),
    ],
)
def test_bad_arguments_are_refused_at_once(given, knobs, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        start(*given, **knobs)


def test_without_anywidget_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "anywidget", None)
    monkeypatch.delitem(sys.modules, "tinygrad_edu.live.widget", raising=False)
    with pytest.raises(tg.MissingExtra, match="notebooks"):
        tg.playground()
