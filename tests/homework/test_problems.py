import math
import subprocess
import sys

import numpy as np
import pytest

import tinygrad_edu as tg
from tests.homework.students import solve
from tinygrad_edu import homework, models
from tinygrad_edu.nn import functional as F

# Worksheets that were printed with one release are marked with another. Never change these.
PINNED = [
    (lambda: homework.problem("s001"), [-0.4, -2, -0.4, 0.5, 0.5, -0.6, 0.8, -0.6, -1.2, 2, -2, 1]),
    (
        lambda: homework.problem(7, activation="relu", secret="week 3"),
        [-1.5, -2, -1.2, 1.5, 0.3, -0.4, 1.5, -0.8, -0.6, 2, 0.5, 1],
    ),
    (
        lambda: homework.problem(0, (2, 2, 1), "sigmoid", "binary_cross_entropy"),
        [-0.4, 1.5, 0.5, 3, -0.6, -1.2, 1.5, -1.5, -1.2, 1.5, 0.5],
    ),
    (
        lambda: homework.problem("é", (1, 2, 2), loss="cross_entropy"),
        [-0.8, 1.5, -0.3, -0.3, -0.5, 0.8, 0.8, 1.5, -0.4, -2, -1.5],
    ),
    (lambda: homework.expression(1, "max(x, y) * tanh(w*x)"), [-2, -0.6, 0.3]),
    (
        lambda: homework.perceptron("s001"),
        [-4, -2, -4, 0.5, -4, 3, -1, -2, 4, 1, -2, -2, -1, -1, 4, -1],
    ),
]


@pytest.mark.parametrize(("make", "numbers"), PINNED)
def test_an_id_keeps_its_problem(make, numbers):
    assert list(make().given.values()) == numbers


def test_another_process_sets_the_same_problem():
    code = "from tinygrad_edu import homework; print(homework.problem('s001').given)"
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert printed.strip() == str(homework.problem("s001").given)


@pytest.mark.parametrize("seed", ["7", 7.0, " 7", "007", "7.0", "7,0", np.int64(7), np.float32(7)])
def test_spellings_of_an_id(seed):
    assert homework.problem(seed).given == homework.problem(7).given


def test_ids_and_secrets_make_a_difference_but_case_and_grad_mode_do_not():
    problems = [homework.problem(i, secret=secret) for i in range(10) for secret in ("", "a")]
    assert len({str(p.given) for p in problems}) == 20
    with tg.no_grad():
        assert homework.problem("S001").answers == homework.problem("s001").answers


@pytest.mark.parametrize(
    ("seed", "message"),
    [
        (None, "number or a student's id"),
        (True, "number or a student's id"),
        (" ", "blank"),
        (math.nan, "blank"),
        (1.2345678901234567e17, "lost"),
        ("1.23457E+11", "lost"),
        ("x" * 10**6, "at most"),
    ],
    ids=lambda x: str(x)[:12],
)
def test_bad_ids(seed, message):
    with pytest.raises((TypeError, ValueError), match=message):
        homework.problem(seed)


@pytest.mark.parametrize("activation", ["tanh", "sigmoid", "relu"])
def test_the_answers_are_right_and_suit_a_pencil(activation):
    for seed in range(15):
        p = homework.problem(seed, activation=activation)
        assert p.answers == pytest.approx(solve(p.given, "calculator", activation))
        assert all(round(x, 1) == x != 0 for x in p.given.values())
        assert all(0.0499 < abs(x) <= 50 for x in p.answers.values())
        for i in "12":
            assert p.answers[f"dJ/dz{i}"] / p.answers[f"dJ/dh{i}"] >= 0.15
            assert activation != "relu" or p.answers[f"z{i}"] > 0.0999


@pytest.mark.parametrize(
    ("sizes", "loss"),
    [((3, 2, 2, 2), "mse"), ((2, 1), "binary_cross_entropy"), ((2, 2, 3), "cross_entropy")],
)
@pytest.mark.parametrize("seed", range(3))
def test_other_networks_agree_with_the_tensor_losses(sizes, loss, seed):
    p = homework.problem(seed, sizes, loss=loss)
    v = {name: tg.tensor(x, requires_grad=True) for name, x in p.given.items()}
    layer, first = {j: v[f"x{j}"] for j in range(1, sizes[0] + 1)}, 1
    for size in sizes[1:]:
        units, first = range(first, first + size), first + size
        sums = {i: sum(v[f"w{i}{j}"] * x for j, x in layer.items()) + v[f"b{i}"] for i in units}
        layer = {i: z.tanh() for i, z in sums.items()}
    y = tg.stack(list(sums.values()))
    if loss == "mse":
        cost = F.mse_loss(y, tg.stack([v["t1"], v["t2"]]))
    elif loss == "cross_entropy":
        cost = F.cross_entropy(y[None], [int(str(p).split("class is ")[1][0]) - 1])
    else:
        cost = F.binary_cross_entropy_with_logits(y, [float(str(p).split("label is ")[1][0])])
    cost.backward()
    assert p.answers["J"] == pytest.approx(cost.item())
    for name in (name for name in v if name[0] in "wb"):
        assert p.answers[f"dJ/d{name}"] == pytest.approx(v[name].grad.item())


@pytest.mark.parametrize("activation", ["tanh", "relu"])
def test_large_networks_get_numbers_too(activation):
    assert all(len(homework.problem(i, (4, 4, 4, 1), activation).answers) == 80 for i in range(2))


def test_one_formula_asks_for_every_op():
    p = homework.expression(1, "x*y + sin(x)")
    x, y = p.given["x"], p.given["y"]
    assert list(p.answers) == ["u1", "u2", "J", "dJ/du2", "dJ/du1", "dJ/dy", "dJ/dx"]
    assert p.answers["dJ/dx"] == pytest.approx(y + math.cos(x))


def test_named_lines_data_and_chosen_numbers():
    formulas = "p = sigmoid(w₁*x + 1e-1) \n L = -(y*log(p) + (1 - y)*log(1 - p));"
    labels = set()
    for seed in range(10):
        p = homework.expression(seed, formulas, numbers={"y": [0, 1], "x": 2}, data="x, y")
        assert list(p.answers) == ["p", "L", "dL/dp", "dL/dw1"]
        assert p.answers["dL/dw1"] == pytest.approx((p.answers["p"] - p.given["y"]) * 2)
        labels.add(p.given["y"])
    assert labels == {0, 1}


def test_spacing_does_not_change_the_numbers():
    assert (
        homework.expression(1, "tanh(w*x)").given == homework.expression(1, "tanh( w * x )").given
    )


def test_kinks_are_kept_clear_of():
    for seed in range(20):
        x, y, z = homework.expression(seed, "max(x, y) * abs(z - x)").given.values()
        assert min(abs(x - y), abs(z - x)) > 0.0999


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: homework.problem(1, activation="gelu"), "one of tanh"),
        (lambda: homework.problem(1, loss="cross_entropy"), "two or more"),
        (lambda: homework.problem(1, 2), "as in"),
        (lambda: homework.problem(1, (2, 0, 1)), "as in"),
        (lambda: homework.problem(1, (784, 10**9, 10)), "at most 9"),
        (lambda: homework.expression(1, "__import__('os').getcwd()"), "not allowed"),
        (lambda: homework.expression(1, "x + " * 200 + "x"), "at most"),
        (lambda: homework.expression(1, "x*x + " * 30 + "x; J = x"), "name of its own"),
        (lambda: homework.expression(1, "z = x*x; " + "x*z + " * 30 + "z"), "too long"),
        (lambda: homework.expression(1, "z = z + 1; z*z"), "before"),
        (lambda: homework.expression(1, "z = x + 1; x*x"), "never used"),
        (lambda: homework.expression(1, "z = x; z*z"), "computes nothing"),
        (lambda: homework.expression(1, ""), "no variable"),
        (lambda: homework.expression(1, "x*x", data="y"), "y is not a variable"),
        (lambda: homework.expression(1, "x*x", numbers={"x": []}), "finite number"),
        (lambda: homework.expression(1, "tanh(x)", numbers={"x": 9}), "tanh is flat"),
        (lambda: homework.expression(1, "relu(x - 2) + x", numbers={"x": 2}), "no numbers"),
        (lambda: homework.perceptron(1, samples=10**9), "at most 9"),
        (lambda: homework.perceptron(1, lr=0), "learning rate"),
    ],
)
def test_problems_that_cannot_be_set(make, message):
    with pytest.raises(ValueError, match=message):
        make()


@pytest.mark.parametrize("seed", range(10))
def test_the_perceptron_agrees_with_the_algorithm(seed):
    p = homework.perceptron(seed)
    v, model = p.given | p.answers, models.Perceptron(2)
    model.weight.data, model.bias.data = np.array([[v["w01"], v["w02"]]]), np.array([v["b0"]])
    x = [[v[f"x{k}1"], v[f"x{k}2"]] for k in "1234"]
    run = models.perceptron_algorithm(model, x, [v[f"y{k}"] for k in "1234"], 0.5, max_updates=3)
    after_mistakes = [[v[f"w{k}1"], v[f"w{k}2"], v[f"b{k}"]] for k in "1234" if v[f"c{k}"]]
    assert after_mistakes == [[*w[0], *b] for w, b in zip(run.weights, run.biases, strict=True)][1:]
    assert all(abs(v[f"s{k}"]) >= 0.5 for k in "1234")
