"""The lessons teach what they say, the knobs act, and the program repeats the run."""

import numpy as np
import pytest

import tinygrad_edu as tg
from tests.live.talk import ask, assert_reproduced, reply, train
from tinygrad_edu.live import start
from tinygrad_edu.live.lessons import LESSONS
from tinygrad_edu.live.setup import ACTIVATIONS, INITS, OPTIMIZERS


@pytest.mark.parametrize(
    ("lesson", "epochs", "low", "high"),
    [
        ("", 40, 0.97, 1),
        ("perceptron", 20, 1, 1),
        ("xor", 10, 0, 0.8),  # a line leaves one of the four clouds on the wrong side
        ("xor-feature", 5, 1, 1),
        ("xor-hidden", 40, 1, 1),
        ("logistic", 10, 0.9, 0.97),
        ("svm", 10, 0.98, 1),
        ("softmax", 10, 0.9, 1),
        ("mlp", 130, 0.9, 1),
    ],
)
def test_a_lesson_ends_as_it_says(lesson, epochs, low, high):
    frame = train(start(lesson=lesson), epochs)
    assert low <= frame["losses"][0]["accuracy"] <= high


def test_the_regression_lesson_fits_and_the_overfitting_lesson_overfits():
    assert train(start(lesson="regression"), 80)["losses"][1]["loss"] < 0.03
    _, trained, tested = np.array(train(start(lesson="overfitting"), 150)["history"]).T
    assert trained[-1] < 0.3 * trained[0]
    assert tested[-1] > 1.3 * tested.min()


def test_the_overfitting_lessons_penalty_helps():
    ends = [train(start(lesson="overfitting", penalty=x), 200)["losses"][1] for x in ("none", "L2")]
    assert ends[1]["loss"] < 0.8 * ends[0]["loss"]


KNOBS = [
    *({"lesson": lesson} for lesson in LESSONS),
    *({"activation": name} for name in ACTIVATIONS),
    *({"init": name} for name in INITS),
    *({"optimizer": name} for name in OPTIMIZERS),
    {"data": "blobs", "classes": 3, "loss": "hinge", "dropout": 0.3, "batch": 0},
    {"scores": 2, "penalty": "L1", "seed": 3},
    {"scores": 2, "loss": "squared", "terms": ["x2^2", "x1^3"]},
    {"data": "iris", "inputs": [3, 0, 1], "terms": ["x1 x2"]},
    {"data": "auto_mpg", "loss": "Huber"},
    {"data": "wave", "loss": "absolute", "terms": ["x1 x2", "x1^2"]},
]


@pytest.mark.parametrize("knobs", KNOBS, ids=str)
def test_the_program_gives_the_same_losses(knobs):
    session = start(**knobs)
    train(session, 2)
    assert len(assert_reproduced(session).splitlines()) < 55


@pytest.mark.parametrize("data", ["moons", "auto_mpg", "wave"])
def test_the_program_follows_knobs_and_clicks_in_the_middle_of_a_run(data):
    session = start(data=data, dropout=0.1)
    low, high = np.array(ask(session)["scene"]["bounds"])
    moves = [
        ("set", {"rate": 0.03}),
        ("add", {"place": (0.7 * low + 0.3 * high).tolist(), "label": 1}),
        ("set", {"optimizer": "momentum", "batch": 8}),
        ("remove", {"sample": 3}),
        ("remove", {"sample": 190 if data != "auto_mpg" else 380}),
        ("set", {"penalty": "L2"}),
    ]
    for steps, (do, values) in enumerate(moves, start=1):
        ask(session, "step")
        assert ask(session, do, **values)["steps"] == steps
    ask(session, "set", optimizer="SGD")
    ask(session, "set", optimizer="momentum")  # with no step between, it keeps its velocity
    train(session, 1)
    ask(session, "remove", sample=0)
    assert_reproduced(session)


def test_points_come_and_go():
    session = start()
    before = ask(session)["scene"]
    scene = ask(session, "add", place=[0.25, -0.5], label=1)["scene"]
    assert scene["points"][150] == [150, 0.25, -0.5, 1]
    assert (scene["trained"], scene["count"]) == (151, 201)
    assert ask(session, "remove", sample=150)["scene"]["points"] == before["points"]
    scene = ask(session, "remove", sample=0)["scene"]
    assert [p[1:] for p in scene["points"]] == [p[1:] for p in before["points"][1:]]


def test_a_step_says_which_samples_it_learnt_from():
    session = start(lesson="perceptron")
    weight, (x, y) = session.run.network[0].weight, session.run.samples.train
    before = weight.data.copy()
    (row,) = ask(session, "step")["batch"]
    np.testing.assert_allclose((weight.data - before)[0], 0.003 * (2 * y[row] - 1) * x[row])


def test_it_goes_on_with_one_class_and_no_test_samples():
    session = start(points=20)
    labels = session.run.samples.train.y
    ask(session, "set", removed=[*np.flatnonzero(labels).tolist(), *range(15, 20)])
    assert [part["accuracy"] for part in train(session, 30)["losses"]] == [1]
    assert_reproduced(session)


def test_the_last_training_sample_stays():
    session = start([[0], [1]], [0, 1])
    ask(session, "remove", sample=0)
    assert "at least one sample" in reply(session, "remove", sample=0)["error"]


def test_reset_repeats_the_run_whatever_else_draws_random_numbers():
    session = start(dropout=0.2)
    first = train(session, 2)["losses"]
    assert ask(session, "reset")["steps"] == 0
    tg.manual_seed(5)
    assert train(session, 2)["losses"] == first
    drawn = tg.rand(1).item()
    tg.manual_seed(5)
    assert tg.rand(1).item() == drawn


@pytest.mark.parametrize(
    ("knobs", "kind"),
    [
        ({"init": "constant"}, "symmetric"),
        ({"activation": "none"}, "linear"),
        ({"optimizer": "SGD", "rate": 0.00001}, "slow"),
    ],
)
def test_findings_arrive_while_it_trains(knobs, kind):
    session = start(**knobs)
    frames = [ask(session, "train") for _ in range(31)]
    assert [finding[0] for finding in frames[-1]["findings"]] == [kind]


def test_divergence_is_explained_and_a_lower_rate_goes_on_from_good_weights():
    session = start(data="wave", optimizer="SGD", rate=0.03)
    good = train(session, 3)
    ask(session, "set", rate=100)
    frame = train(session, 5)
    assert "Training stopped" in frame["failure"]
    assert [finding[0] for finding in frame["findings"]] == ["diverging", "stopped"]
    assert "afresh" not in str(frame["findings"])
    assert "its loss is" in frame["reading"]["about"]
    frame = ask(session, "set", rate=0.01)
    assert (frame["failure"], frame["losses"]) == ("", good["losses"])
    assert frame["history"] == good["history"]
    train(session, 1)
    assert_reproduced(session)


def test_numbers_that_are_not_finite_still_make_a_frame():
    session = start()
    session.run.model.network[0].weight.data[0, 0] = np.nan
    frame = ask(session, "train", {"edges": "gradients", "reading": True})
    assert "NaN" in frame["failure"]
    assert frame["losses"][0] == {"loss": None, "text": "NaN", "accuracy": None}


def test_the_curve_stays_short():
    session = start(hidden=[], batch=0, points=20)
    epochs = [point[0] for point in train(session, 600)["history"]]
    assert len(epochs) <= 401
    assert (epochs[0], epochs[-1]) == (0, 600)
    assert max(np.diff(epochs)) < 20
