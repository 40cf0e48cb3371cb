import math
import random

import numpy as np
import pytest

import tinygrad_edu as tg
from tests.homework.students import solve
from tinygrad_edu import Tensor, Value
from tinygrad_edu.nn.scalar import Neuron


@pytest.fixture
def graph():
    """L = 5 h + w², where h = 3 w and w = 2."""
    w = Value(2.0, label="w")
    h = w * 3
    penalty = w**2
    loss = 5 * h + penalty
    h.label, penalty.label, loss.label = "h", "penalty", "L"
    return loss, h, w


def test_right_answers(graph):
    loss, h, w = graph
    check = tg.check_by_hand(loss, {w: 19, "L": 1, h: Value(5.0)})
    assert check
    assert check.first_wrong is None
    assert [answer.name for answer in check.answers] == ["L", "h", "w"]
    assert w.grad == 0


def test_earlier_backward_passes_do_not_matter(graph):
    loss, _, w = graph
    loss.backward()
    loss.backward()
    assert tg.check_by_hand(loss, {w: 19})
    assert w.grad == 38


def test_the_first_wrong_one_in_backward_order(graph):
    loss, h, w = graph
    check = tg.check_by_hand(loss, {w: 25, h: 7}, reveal=True)
    assert not check
    assert check.first_wrong is h
    assert "that of h: you have 7, but the engine has 5" in str(check)
    assert "Off only as a result: w" in str(check)
    assert "Also wrong: w" in str(tg.check_by_hand(loss, {w: 26, h: 7}))


@pytest.mark.parametrize(
    ("answer", "hint"),
    [
        (15, "forgot the path through pow (node penalty)"),
        (4, "forgot the path through mul (node h)"),
        (-19, "sign"),
        (9, "mul (node h) without its local derivative"),
        (7, "mul (node h) without the upstream gradient"),
        (2, "the value of w"),
        (38, "2 times too large"),
        (4.75, "4 times too small"),
        (19.5, "close"),
        (100, "5 × 3 = 15"),
        (math.nan, "you have NaN"),
        (math.inf, "you have inf"),
    ],
)
def test_hints(graph, answer, hint):
    loss, _, w = graph
    assert hint in str(tg.check_by_hand(loss, {w: answer}, reveal=True))


def test_a_node_used_twice_by_one_op():
    x = Value(3.0)
    assert "forgot the path" in str(tg.check_by_hand(x * x, {x: 3}))


@pytest.mark.parametrize(("answer", "hint"), [(20, "counted only"), (40, "forgot")])
def test_with_equal_shares_a_missing_path_is_the_first_guess(answer, hint):
    w = Value(2.0, "w")
    check = tg.check_by_hand(w * (w * (w * 5)), {w: answer})
    assert str(check).splitlines()[1].startswith(f"You {hint} the path")
    assert "another path with an equal share" in str(check)


@pytest.mark.parametrize(
    ("true", "right", "wrong"),
    [
        (0.419974, [0.42, 0.41997, 0.419, 0.4199743], [0.4, 0.41, 0.43, 0, 0.419974 * 1.0012345]),
        (24.0, [24, 24.0000001], [24.1, 24.24, 20, 23.99]),
        (101.0, [101], [100]),
        (0.26, [0.26], [0.25, 0.3]),
        (0.98, [0.98], [1]),
        (1.6799, [1.7, 1.68], [2, 1.6]),
        (-9.0792e-5, [-9.08e-5, -0.0001], [0, -9.5e-5]),
        (0.0, [0, 1e-17], [0.001, 1e-6]),
        (math.inf, [math.inf], [-math.inf, 1e308, math.nan, 0.25]),
    ],
)
def test_rounding(true, right, wrong):
    x = Value(1.0)
    for answers, verdict in ((right, True), (wrong, False)):
        for answer in answers:
            assert bool(tg.check_by_hand(x * true, {x: answer})) is verdict, answer


def test_a_computed_answer_must_be_close_but_a_rounded_array_need_not():
    x = Tensor(np.linspace(-6, 6, 1000), requires_grad=True)
    slope = 1 - np.tanh(x.data) ** 2
    assert tg.check_by_hand(x.tanh().mean(), {x: slope / 1000})
    assert not tg.check_by_hand(x.tanh().mean(), {x: slope / 999})
    assert tg.check_by_hand(x.tanh().sum(), {x: slope.round(3)})


def test_float32():
    x = Tensor(np.linspace(-3, 3, 50), requires_grad=True, dtype=np.float32)
    assert tg.check_by_hand(x.tanh().sum(), {x: np.cosh(np.linspace(-3, 3, 50)) ** -2})


def test_a_tolerance_replaces_the_rounding_rules():
    x = Value(1.0)
    assert not tg.check_by_hand(x / 3, {x: 0.333}, rtol=1e-6)
    assert tg.check_by_hand(x / 3, {x: 0.3}, atol=0.05)


def test_tensors():
    x = np.array([[1.0, 2.0], [3.0, 4.0], [5.0, 7.0]])
    w = Tensor(np.ones((2, 2)), requires_grad=True, label="W")
    b = Tensor([0.0, 0.0], requires_grad=True, label="b")
    loss = ((x @ w + b) * [1, 2]).sum()
    true = np.array([[9.0, 18.0], [13.0, 26.0]])
    for form in (true, true.tolist(), Tensor(true), Tensor(true, requires_grad=True) * 1):
        assert tg.check_by_hand(loss, {w: form, b: [Value(3.0), 6]})
    assert "1 of 4 elements. At [1, 0] you have 12" in str(
        tg.check_by_hand(loss, {w: [[9, 18], [12, 26]]})
    )
    assert "transpose" in str(tg.check_by_hand(loss, {w: true.T}))
    assert "add the rows up" in str(tg.check_by_hand(loss, {b: [[1, 2]] * 3}))
    assert "you have shape ()" in str(tg.check_by_hand(loss, {b: 3}))


def test_parameters_by_name_and_custom_ops():
    cube = tg.Op("cube", lambda x: x**3, lambda g, out, x: g * 3 * x**2)
    neuron = Neuron(1, nonlin=False)
    neuron.w[0].data = 1.0
    assert tg.check_by_hand(cube(neuron([2.0])), {"w.0": 24, "b": 12})


@pytest.mark.parametrize("blank", [None, ...])
def test_an_answer_that_is_still_to_come(graph, blank):
    loss, h, w = graph
    check = tg.check_by_hand(loss, {h: 5, w: blank})
    assert not check
    assert check.first_wrong is None
    assert str(check) == "Right: h.\nNot answered yet: w."


def test_labels_stay_text():
    x = Value(1.0, label="</pre><b>")
    assert "&lt;/pre&gt;&lt;b&gt;" in tg.check_by_hand(x * 2, {x: 1})._repr_html_()


@pytest.mark.parametrize(
    ("given", "error", "message"),
    [
        (lambda w: {Value(2.0, label="u"): 1}, ValueError, "u is not in the graph. The result"),
        (lambda w: {Tensor([1.0]): 1}, ValueError, "requires_grad=True"),
        (lambda w: {"q": 1}, ValueError, "no nodes named 'q'"),
        (lambda w: {w: 1, "w": 1}, ValueError, "twice"),
        (lambda w: {}, ValueError, "nothing to check"),
        (lambda w: {2.0: 1}, TypeError, "node or its label"),
        (lambda w: [19], TypeError, "dict"),
        (lambda w: {w: "3 * 5 + 4"}, tg.DataError, "gradient of w: cannot read"),
        (lambda w: {w: "1" * 10**6}, tg.DataError, "at most 100 characters"),
    ],
)
def test_bad_input(graph, given, error, message):
    loss, _, w = graph
    with pytest.raises(error, match=message):
        tg.check_by_hand(loss, given(w))


def test_checks_call_a_node_what_the_picture_calls_it():
    loss = (tg.Value(1.0) - 2).log()
    assert "J = log(v2)" in str(tg.explain(loss))
    assert "log (node J)" in tg.diagnose(loss)[0].message
    assert tg.check_by_hand(loss, {"J": 1, "v2": -1})


def test_a_list_with_a_blank_in_it_is_not_answered_yet():
    z = tg.Tensor([[1.0, 2.0]], requires_grad=True, label="z")
    assert str(tg.check_by_hand(z.sum(), {z: [[1, ...]]})) == "Not answered yet: z."


@pytest.mark.parametrize("answer", [15, 9, 100])
def test_a_wrong_try_gets_a_hint_and_not_the_answer(graph, answer):
    loss, _, w = graph
    hint = str(tg.check_by_hand(loss, {w: answer}))
    assert "through" in hint
    assert "19" not in hint
    assert "= 4" not in hint
    assert "the engine has 19" in str(tg.check_by_hand(loss, {w: answer}, reveal=True))


def tanh_network(seed, spread=1):
    """The numbers and the loss of a 2-2-1 network. Every other one has two decimals."""
    rng, names = (
        random.Random(seed),
        ["x1", "x2", "w11", "w12", "w21", "w22", "w31", "w32", "b1", "b2", "b3", "t"],
    )
    given = {name: round(rng.gauss(0, spread), 2 if seed % 2 else 17) for name in names}
    v = {name: Value(x) for name, x in given.items()}
    for i in "12":
        v[f"z{i}"] = v[f"w{i}1"] * v["x1"] + v[f"w{i}2"] * v["x2"] + v[f"b{i}"]
        v[f"h{i}"] = v[f"z{i}"].tanh()
    v["y"] = v["w31"] * v["h1"] + v["w32"] * v["h2"] + v["b3"]
    for name, node in v.items():
        node.label = name
    return given, (v["y"] - v["t"]) ** 2


@pytest.mark.parametrize("asked", ["dJ/d", "dJ/dw1"])
@pytest.mark.parametrize("habit", ["4 decimals everywhere", "4 digits everywhere"])
def test_right_work_that_is_rounded_at_every_step(habit, asked):
    for seed in range(40):
        given, loss = tanh_network(seed, spread=1 + seed % 4 // 2)
        paper = solve(given, habit)
        check = tg.check_by_hand(loss, {x[4:]: paper[x] for x in paper if x.startswith(asked)})
        assert check, f"{seed}: {check}"


def test_a_slip_is_found_in_a_step_that_was_not_written_down():
    given, loss = tanh_network(3)
    paper = solve(given, slips={"dJ/dz1": lambda x, v: v["dJ/dh1"]})
    check = tg.check_by_hand(loss, {"w11": paper["dJ/dw11"]})
    assert "through tanh (node h1) without its local derivative" in str(check)


def test_no_cause_is_invented():
    given, loss = tanh_network(3)
    check = tg.check_by_hand(loss, {"w11": round(1.37 * solve(given)["dJ/dw11"], 4)})
    assert str(check).splitlines()[1].startswith("Each path gives")


def test_matrices_that_are_rounded_at_every_step():
    rng = np.random.default_rng(0)
    for _ in range(20):
        x, w1, w2 = (rng.normal(size=shape).round(2) for shape in (3, (3, 3), (2, 3)))
        h = np.tanh(w1 @ x).round(4)
        dy = 2 * (w2 @ h).round(4)
        dz = ((w2.T @ dy).round(4) * (1 - (h * h).round(4))).round(4)
        w = Tensor(w1, requires_grad=True)
        loss = ((w2 @ (w @ x).tanh()) ** 2).sum()
        assert tg.check_by_hand(loss, {w: np.outer(dz, x).round(4)})
        assert not tg.check_by_hand(loss, {w: np.outer(dz + 0.1, x).round(4)})


@pytest.mark.parametrize("n", [5, 32, 1000])
def test_the_wrong_divisor_of_a_variance_is_named(n):
    x = Tensor(np.random.default_rng(0).normal(size=(n, 3)), requires_grad=True)
    share = 2 * (x.data - x.data.mean(0))
    assert tg.check_by_hand(x.var(0).sum(), {x: share / (n - 1)})
    hint = str(tg.check_by_hand(x.var(0).sum(), {x: share / n}))
    assert f"{n - 1}/{n}: 1/n where 1/(n − 1) belongs, with n = {n}" in hint
    hint = str(tg.check_by_hand(x.var(0, correction=0).sum(), {x: share / (n - 1)}))
    assert "1/(n − 1) where 1/n belongs" in hint


def test_the_wrong_divisor_among_values():
    xs = [Value(x) for x in (1.0, 2.0, 4.0, 9.0)]
    variance = sum((x - 4) ** 2 for x in xs) / 3
    assert "1/n where 1/(n − 1) belongs, with n = 4" in str(
        tg.check_by_hand(variance, {xs[3]: 2.5})
    )


def test_any_factor_of_a_whole_array_is_named():
    x = Tensor([1.0, 2.0, 5.0], requires_grad=True)
    assert "1.3 times too large" in str(tg.check_by_hand((x * x).sum(), {x: 2.6 * x.data}))


def test_sides_of_length_one_may_be_left_out_but_not_swapped():
    b = Tensor(np.zeros((1, 64)), requires_grad=True)
    true = np.arange(64.0)
    assert tg.check_by_hand((b * true).sum(), {b: true})
    assert not tg.check_by_hand((b * true).sum(), {b: true[::-1]})
    assert "transpose" in str(tg.check_by_hand((b * true).sum(), {b: true[:, None]}))


def test_answers_as_text():
    x = Tensor([1.0, 1.0, 1.0], requires_grad=True)
    assert tg.check_by_hand((x * [0.5, -0.25, 1 / 3]).sum(), {x: ["0.5", "−1/4", "1/3"]})
    y = Value(1.0)
    assert tg.check_by_hand(y / 2, {y: "0.5"})


def test_arrays_too_large_for_a_pencil_get_no_allowance_for_rounding_on_the_way():
    rng = np.random.default_rng(0)
    w = Tensor(rng.normal(0, 0.1, (30, 20)), requires_grad=True)
    loss = (((rng.normal(size=(64, 30)) @ w).tanh() @ rng.normal(0, 0.1, (20, 10))) ** 2).mean()
    loss.backward()
    assert tg.check_by_hand(loss, {w: w.grad.round(3)})
    assert not tg.check_by_hand(loss, {w: (1.1 * w.grad).round(3)})
