"""What gradcheck catches, and what it then says."""

import pickle

import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu import ArrayOp, Op, Value, nn
from tinygrad_edu.engine.sums import NOTHING

A, B = np.random.default_rng(0).normal(size=(2, 3, 3))


def mismatch(f, *inputs, **options):
    with pytest.raises(tg.GradientMismatch) as caught:
        tg.gradcheck(f, *inputs, **options)
    return caught.value


def cube(rule):
    return Op("cube", lambda x: x * x * x, rule)


def test_the_message_shows_the_input_the_element_both_numbers_and_the_op():
    op = cube(lambda g, out, x: g * 3 * x * tg.abs(x))
    error = mismatch(lambda scale, weights: op(weights), 1.0, [[1.0, -2.0]])
    assert isinstance(error, AssertionError)
    lines = str(error).splitlines()
    assert lines[0] == "The gradient is wrong at weights[0, 1] = -2. For the slope of f[0, 1]:"
    assert lines[1].split() == ["backward", "gives", "-12"]
    assert lines[2].split()[:4] == ["finite", "differences", "give", "12"]
    assert lines[3] == "The rule for input 0 of the op 'cube' is at fault."
    error = pickle.loads(pickle.dumps(error))
    assert (error.input, error.index, error.order, error.op) == ("weights", (0, 1), 1, "cube")
    assert (error.analytic, error.numeric) == pytest.approx((-12, 12))


@pytest.mark.parametrize("x", [2.0, A], ids=["Value", "Tensor"])
@pytest.mark.parametrize(
    ("rule", "slip"),
    [
        (lambda g, out, x: -g * 3 * x**2, "wrong sign"),
        (lambda g, out, x: g * 6 * x**2, "constant factor: it gives 2 times"),
        (lambda g, out, x: g * 3.001 * x**2, "constant factor: it gives 1.00033 times"),
        (lambda g, out, x: 3 * x**2, "forgets g"),
        (lambda g, out, x: g * x**2 + 2 * x**2, "not proportional to g"),
        (lambda g, out, x: abs(g) * 3 * x**2, "not proportional to g"),
        (lambda g, out, x: g * 3 * out**2, "mixes up the input and the output"),
        (lambda g, out, x: g * 0, "gives zero"),
        (lambda g, out, x: g * np.nan, "NaN"),
        (None, "It is None"),
    ],
)
def test_the_usual_slips_are_recognised_alone_and_deep_in_a_graph(rule, slip, x):
    op = cube(rule)
    for f in (op, lambda x: (op(x.sin() + 0.5) * x).sin() + x.exp()):
        error = mismatch(f, x)
        assert error.op == "cube"
        assert slip in str(error)


def test_a_wrong_formula_at_one_point_is_not_taken_for_a_factor():
    assert str(mismatch(cube(lambda g, out, x: g * 3 * x), 2.0)).endswith("is at fault.")


@pytest.mark.parametrize(
    ("left", "right", "slip"),
    [
        (lambda g, o, a, b: g @ b, lambda g, o, a, b: a.T @ g, "with input 1 transposed"),
        (lambda g, o, a, b: g @ b.T, lambda g, o, a, b: g.T @ a, "transpose of the true gradient"),
        (lambda g, o, a, b: g.T @ b.T, lambda g, o, a, b: a.T @ g, "with g transposed"),
        (lambda g, o, a, b: a.T @ g, lambda g, o, a, b: g @ b.T, "swapped"),
    ],
)
def test_slips_in_a_matrix_product(left, right, slip):
    assert slip in str(mismatch(ArrayOp("product", np.matmul, left, right), A, B))


def test_a_rule_of_the_wrong_shape_is_named():
    op = ArrayOp("flip", lambda x: x.T, lambda g, out, x: g)
    with pytest.raises(tg.ShapeError, match="'flip'"):
        tg.gradcheck(op, A[:2])
    op = ArrayOp("product", np.matmul, lambda g, out, a, b: g @ b, lambda g, out, a, b: a.T @ g)
    with pytest.raises(ValueError, match=r"a rule of the op 'product'.*transpose"):
        tg.gradcheck(op, A, B[:, :2])


def test_the_wrong_op_is_named_among_other_custom_ops_and_kinks():
    right = Op("right", np.sin, lambda g, out, x: g * tg.cos(x))
    wrong = Op("wrong", np.cos, lambda g, out, x: g * tg.sin(x))
    assert mismatch(lambda x: right(wrong(right(x))) + x.relu(), [0.0, 1.0]).op == "wrong"


def test_a_parameter_is_called_by_its_name():
    model = nn.Sequential(nn.Linear(3, 1))
    error = mismatch(lambda: cube(lambda g, out, x: g * x * x)(model(A)))
    assert (error.input, error.index) == ("model.0.weight", (0, 0))


@pytest.mark.parametrize(
    ("forward", "slope", "points"),
    [
        (lambda x: x**3, lambda x: 3 * x**2, [1e-100, 1e-20, 1e-8, -1e8, 1e100]),
        (np.log, lambda x: 1 / x, [1e-300, 1e-12, 1e12, 1e300]),
        (np.exp, tg.exp, [-700.0, 1e-300, 1e-12, 700.0]),
        (np.sin, tg.cos, [1e-30, 1e6, 1e11]),
        (lambda x: np.sin(1e8 * x), lambda x: 1e8 * tg.cos(1e8 * x), [0.0, 1.0]),
        (lambda x: 1e-30 * x, lambda x: 1e-30, [1.0]),
        (lambda x: 1e9 + x * x, lambda x: 2 * x, [1.0]),
        (np.abs, tg.sign, [1e-9, -1e-30]),
    ],
)
def test_extreme_magnitudes_are_judged_where_they_can_be(forward, slope, points):
    for x in points:
        assert tg.gradcheck(Op("right", forward, lambda g, out, x: g * slope(x)), x)
        error = mismatch(Op("wrong", forward, lambda g, out, x: g * 1.1 * slope(x)), x)
        assert error.analytic / error.numeric == pytest.approx(1.1, rel=1e-2)


def test_a_small_wrong_slope_is_not_hidden_by_a_large_right_one():
    op = cube(lambda g, out, x: g * x * x)
    assert mismatch(lambda x: (1e15 * x, op(x)), 1.0).op == "cube"
    assert mismatch(lambda x: op(x) + 1e20, 1.0).op == "cube"


@pytest.mark.parametrize("reduce", [lambda y: y, tg.sum])
def test_one_wrong_element_is_found_in_a_large_input(reduce):
    x = np.random.default_rng(0).uniform(1, 2, (50, 100))
    x[37, 59] = 2.5
    op = cube(lambda g, out, x: g * 3 * x * x * (1 + (x > 2.25)))
    error = mismatch(lambda x: reduce(op(x)), x)
    assert (error.index, error.op) == ((37, 59), "cube")
    assert (error.analytic, error.numeric) == pytest.approx((37.5, 18.75))


def test_a_wrong_rule_is_found_in_a_large_input_that_is_full_of_kinks():
    x = np.tile([0.0, 1.0, -1.0], 400)
    assert mismatch(Op("relu", tg.relu, lambda g, out, x: g), x).op == "relu"


@pytest.mark.parametrize(
    ("f", "place"),
    [
        (lambda x: x * x.data, "an operand of 'mul'"),
        (lambda x: x + x.detach().exp(), "an operand of 'add'"),
        (lambda x: Value(x.data**2), "the result"),
        (lambda x: x.item() ** 2, "the result"),
        (Op("square", lambda x: x * x), "the result"),
    ],
)
def test_a_cut_in_the_graph_is_blamed_on_no_rule(f, place):
    error = mismatch(f, 2.0)
    assert error.op is None
    assert f"The graph is cut: {place}" in str(error)


def test_a_fault_in_the_walk_itself_is_caught(monkeypatch):
    def overwriting(node, g, grads, pass_back=tg.Tensor.pass_back):
        grads.update({source: NOTHING for source in node.inputs if source in grads})
        pass_back(node, g, grads)

    monkeypatch.setattr(tg.Tensor, "pass_back", overwriting)
    assert "how their shares are added" in str(mismatch(lambda x: x.sin() + x.exp(), [1.0]))


def test_a_rule_that_leaves_the_graph_fails_only_at_second_order():
    op = cube(lambda g, out, x: g * 3 * (x.detach() if isinstance(x, tg.Tensor) else x) ** 2)
    assert tg.gradcheck(op, A)
    error = mismatch(lambda x: op(x.sin()).sum(), A, order=2)
    assert (error.order, error.op) == (2, "cube")
    assert "cannot be differentiated again" in str(error)


def test_a_wrong_op_inside_a_rule_is_found_at_second_order():
    cosine = Op("cosine", np.cos, lambda g, out, x: g * tg.sin(x))
    sine = Op("sine", np.sin, lambda g, out, x: g * cosine(x))
    assert tg.gradcheck(sine, 1.0)
    error = mismatch(sine, 1.0, order=2)
    assert (error.order, error.op) == (2, "cosine")
    assert "wrong sign" in str(error)


def test_a_rule_that_only_numpy_can_run_is_named_at_second_order():
    op = Op("sinh", np.sinh, lambda g, out, x: g * np.cosh(x))
    assert tg.gradcheck(op, A)
    with pytest.raises(tg.TrackedError, match="a rule of the op 'sinh'"):
        tg.gradcheck(op, A, order=2)
