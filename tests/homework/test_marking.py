import datetime
import random
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest

from tests.homework.students import HABITS, SLIPS, solve
from tinygrad_edu import Value, homework


@pytest.fixture(scope="module")
def problems():
    return [homework.problem(f"s{i:03}") for i in range(12)]


@pytest.fixture(scope="module")
def quarter():
    """A problem in which z is −1/4."""
    return homework.expression(1, "z = w*x; z*w", numbers={"w": 0.5, "x": -0.5})


@pytest.mark.parametrize("habit", HABITS)
def test_right_papers_get_full_marks(problems, habit):
    for p in problems:
        marks = p.mark(solve(p.given, habit))
        assert marks.score == 1, str(marks)


@pytest.mark.parametrize(("place", "slip", "kind"), SLIPS)
def test_one_slip_costs_one_mark_and_is_named(problems, place, slip, kind):
    for p in problems[:4]:
        marks = p.mark(solve(p.given, slips={place: slip}))
        assert (marks.total, marks.names("wrong")) == (19, [place])
        result = marks.results[place]
        assert result.slip == kind or kind in result.advice.partition("Or else")[2]


def test_two_slips_cost_two(problems):
    slips = {place: slip for place, slip, _ in (SLIPS[0], SLIPS[5])}
    assert {p.mark(solve(p.given, slips=slips)).total for p in problems[:4]} == {18}


def test_a_number_that_was_miscopied_costs_one(problems):
    for p in problems[:4]:
        assert p.mark(solve(p.given) | {"h1": 7.1}).total == 19


def test_a_slope_may_be_taken_from_z_after_a_slip_in_h(problems):
    slips = {
        "h1": lambda x, v: x + 0.3,
        "dJ/dz1": lambda x, v: v["dJ/dh1"] / np.cosh(v["z1"]) ** 2,
    }
    assert problems[0].mark(solve(problems[0].given, slips=slips)).names("wrong") == ["h1"]


def test_a_gap_is_bridged(problems):
    paper = solve(problems[0].given, slips={"z1": SLIPS[0][1]})
    assert problems[0].mark(paper | {"h1": None, "dJ/dy": ""}).total == 17


def test_a_relu_that_a_slip_switches_off_costs_one():
    p = homework.problem(1, activation="relu")
    assert p.mark(solve(p.given, activation="relu", slips={"z1": lambda x, v: -x})).total == 19


@pytest.mark.parametrize(
    "make",
    [homework.problem, lambda i: homework.problem(i, activation="relu"), homework.perceptron],
)
def test_papers_without_work_score_little(make):
    rng = random.Random(0)
    problems = [make(i) for i in range(5)]
    assert problems[0].mark({}).score == 0
    for guess in (lambda: 0, lambda: 1, lambda: 0.5, lambda: round(rng.uniform(-1, 1), 1)):
        scores = [p.mark({name: guess() for name in p.answers}).score for p in problems]
        assert np.mean(scores) < 0.2


def test_a_backward_pass_of_zeros_earns_nothing(problems):
    marks = problems[0].mark(solve(problems[0].given, slips={"dJ/dy": lambda x, v: 0}))
    assert marks.total == 6
    assert "left nothing to work out" in str(marks)


def test_a_usual_slip_that_happens_to_hit_the_target_costs_one():
    numbers = {"w": 2, "x": 1.5, "b": 0.5, "t": 3}
    p = homework.expression(1, "y = w*x + b; e = y - t; e**2", numbers=numbers)
    assert p.mark(dict.fromkeys(p.answers, 0) | {"y": 3}).names("wrong") == ["y"]
    assert p.mark(dict.fromkeys(p.answers, 0) | {"y": 3}).total == len(p.answers) - 1


def run_perceptron(p, misjudged=""):
    v = dict(p.given)
    for k in range(1, 5):
        v[f"s{k}"] = sum(v[f"w{k - 1}{j}"] * v[f"x{k}{j}"] for j in "12") + v[f"b{k - 1}"]
        is_mistake = (v[f"y{k}"] * v[f"s{k}"] <= 0) != (str(k) in misjudged)
        v[f"c{k}"] = c = v["η"] * v[f"y{k}"] * is_mistake
        v |= {f"w{k}{j}": v[f"w{k - 1}{j}"] + c * v[f"x{k}{j}"] for j in "12"}
        v[f"b{k}"] = v[f"b{k - 1}"] + c
    return {name: v[name] for name in p.answers}


@pytest.mark.parametrize("k", "1234")
def test_one_misjudged_sample_costs_one(k):
    for p in map(homework.perceptron, range(8)):
        assert p.mark(run_perceptron(p))
        marks = p.mark(run_perceptron(p, k))
        assert (marks.total, marks.results[f"c{k}"].slip) == (19, "mistake misjudged")


def test_a_perceptron_that_never_moves_scores_little():
    for p in map(homework.perceptron, range(5)):
        start = {"c": 0, "s": 99, "b": p.given["b0"]}
        lazy = {x: start[x[0]] if x[0] in start else p.given[f"w0{x[2]}"] for x in p.answers}
        assert p.mark(lazy).score <= 0.25


def test_a_forgotten_path():
    p = homework.expression(1, "u = 3*x; u*x", numbers={"x": 2})
    marks = p.mark(p.answers | {"dJ/dx": 6})
    assert "dJ/dx: you have 6, but it is 12. You forgot the path through J = u·x." in str(marks)


@pytest.mark.parametrize(
    "answer",
    ["-1/4", "−0,25", " - 1 / 4 ", "-.25", "－０．２５", "-2.5E-1",
     "1/-4", "'-1/4", "=-1/4", "–0.250\xa0", Fraction(-1, 4),
     Decimal("-0.25"), np.float32(-0.25), np.array(-0.25), Value(-0.25)],
)  # fmt: skip
def test_ways_to_write_a_number(quarter, answer):
    assert quarter.mark({"z": answer}).results["z"].verdict == "right"


@pytest.mark.parametrize(
    "answer",
    ["0.5*-0.5", "1/0", "-1 1/4", "1½", "nan", "1e999", "1,234.5", "exit()", "9" * 10**6,
     10**5000, 1e309, True, [-0.25], 1j, datetime.date(2027, 1, 4)],
    ids=lambda x: type(x).__name__,
)  # fmt: skip
def test_what_cannot_be_read_costs_only_its_own_mark(quarter, answer):
    marks = quarter.mark(quarter.answers | {"z": answer})
    assert marks.names("unreadable") == ["z"]
    assert marks.total == len(quarter.answers) - 1
    assert len(str(marks)) < 200


def test_names(problems):
    p = problems[0]
    assert p.mark({"∂J/∂w₁₁": p.answers["dJ/dw11"], " Z1": p.answers["z1"]}).total == 2
    with pytest.raises(ValueError, match="no answer is called 'q'"):
        p.mark({"q": 1})
    with pytest.raises(ValueError, match="twice"):
        p.mark({"z1": 1, "z₁": 2})
    with pytest.raises(TypeError, match="dict"):
        p.mark([1, 2])


def test_a_small_slope_may_be_cut_off_at_three_decimals():
    p = homework.problem(13, activation="sigmoid")
    assert p.mark(solve(p.given, "cuts off at 3 decimals", "sigmoid"))


def test_the_slope_of_a_relu_may_be_read_from_a_wrong_h():
    p = homework.problem(1, activation="relu")
    marks = p.mark(solve(p.given, activation="relu", slips={"h1": lambda x, v: 0}))
    assert (marks.total, marks.names("wrong")) == (19, ["h1"])


def test_a_number_that_is_only_near_a_slip_is_not_given_its_name(problems):
    p = problems[0]
    near = round(-1.007 * p.answers["dJ/dy"], 4) + 0.0001
    assert p.mark(solve(p.given) | {"dJ/dy": near}).results["dJ/dy"].slip == "other"


def test_a_lone_sample_is_a_mistake():
    assert all(homework.perceptron(seed, samples=1).answers["c1"] for seed in range(8))
