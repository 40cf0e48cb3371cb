"""Ops that users make with `tg.Op`."""

import math

import numpy as np
import pytest

import tinygrad_edu as tg
from tests.engine.kinds import close_to, each_kind, grad_of, gradient, tracked
from tinygrad_edu import Value

cube = tg.Op("cube", lambda x: x**3, lambda g, out, x: g * 3 * x**2)
hypot = tg.Op("hypot", np.hypot, lambda g, out, x, y: g * x / out, lambda g, out, x, y: g * y / out)
sinh = tg.Op("sinh", np.sinh, lambda g, out, x: g * cosh(x))
cosh = tg.Op("cosh", np.cosh, lambda g, out, x: g * sinh(x))


@each_kind
def test_on_every_kind_of_node(node):
    x = node(2.0)
    y = cube(x)
    y.backward()
    assert (type(y), y.dtype, y.op, y.item(), grad_of(x)) == (type(x), x.dtype, cube, 8, 12)


def test_on_plain_data():
    assert (cube(2.0), cube([1, 2]).tolist()) == (8, [1, 8])


@pytest.mark.parametrize("x", [2.0, np.array([2.0])])
def test_to_higher_order(x):
    assert tg.grad(tg.grad(cube))(x) == 12
    assert tg.grad(tg.grad(tg.grad(sinh)))(x) == close_to(math.cosh(2))
    assert tg.grad(tg.grad(lambda x: hypot(x, 1.5)))(x) == close_to(1.5**2 / 2.5**3)


def test_the_engine_undoes_broadcasting():
    x, y = tracked([[3.0], [3.0]]), Value(4.0)
    hypot(x * np.ones(5), y).sum().backward()
    assert (x.grad, y.grad) == (close_to([[3], [3]]), close_to(8))


@each_kind
def test_keywords_reach_the_forward_and_the_rule(node):
    scale = tg.Op("scale", lambda x, by: x * by, lambda g, out, x, by: g * by)
    x = node(2.0)
    scale(x, by=5).backward()
    assert grad_of(x) == 5


@each_kind
def test_none_in_place_of_a_rule_stops_the_gradient(node):
    times = tg.Op("times", lambda x, y: x * y, lambda g, out, x, y: g * y, None)
    x, y = node(2.0), node(3.0)
    times(x, y).backward()
    assert (grad_of(x), grad_of(y)) == (3, 0)


def test_an_op_that_changes_the_shape():
    trace = tg.ArrayOp("trace", np.trace, lambda g, out, x: g * np.eye(len(x)))
    assert gradient(lambda x: trace(x) ** 2, np.ones((2, 2))).tolist() == [[4, 0], [0, 4]]


@each_kind
def test_the_zero_rule_and_ieee_apply(node):
    root = tg.Op("root", lambda x: x**0.5, lambda g, out, x: g * 0.5 * x**-0.5)
    for at, slope in [(-4.0, 0), (0.0, math.inf)]:
        x = node(at)
        tg.where(x >= 0, root(x), 0.0).backward()
        assert grad_of(x) == slope


@pytest.mark.parametrize("create_graph", [False, True])
@pytest.mark.parametrize(
    "rule",
    [
        lambda g, out, x: g.T,
        lambda g, out, x: g.sum(),
        lambda g, out, x: g[0],
        lambda g, out, x: g[None],
        lambda g, out, x: g * np.ones((4, 1, 1)),
    ],
)
def test_a_rule_that_returns_the_wrong_shape_is_named(rule, create_graph):
    x = tracked(np.ones((2, 3)))
    y = tg.Op("clumsy", lambda x: x, rule)(x).sum()
    with pytest.raises(ValueError, match=r"input 0 .*'clumsy' returned shape .*\(2, 3\)"):
        tg.gradients(y, [x], create_graph)


@each_kind
@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ([lambda g, out, x, y: g], r"'clumsy' has no rule for input 1"),
        ([lambda g, out, x, y: None] * 2, r"'clumsy' returned nothing"),
        ([lambda g, out, x, y: g * np.ones(7)] * 2, r"'clumsy' returned shape"),
    ],
)
def test_a_missing_or_empty_rule_is_named(node, rules, message):
    with pytest.raises((RuntimeError, ValueError), match=message):
        tg.Op("clumsy", np.add, *rules)(node(1.0), node(2.0)).backward()


@pytest.mark.parametrize("arguments", [(np.sin, np.cos), ("sin", np.sin, [np.cos])])
def test_a_malformed_op_is_refused(arguments):
    with pytest.raises(TypeError, match="rule"):
        tg.Op(*arguments)


def test_a_rule_that_leaves_the_graph_cannot_give_a_wrong_second_derivative():
    sine = tg.Op("sine", math.sin, lambda g, out, x: g * math.cos(x))
    assert tg.grad(sine)(0.0) == 1
    with pytest.raises(TypeError, match="drop its gradient"):
        tg.grad(tg.grad(sine))(0.0)


def zero_negatives(array, x):
    array[x < 0] = 0
    return array


def test_a_rule_that_writes_to_g_spoils_no_other_gradient():
    relu = tg.Op("my_relu", lambda x: np.maximum(x, 0), lambda g, out, x: zero_negatives(g, x))
    x, y = tracked([-1.0, 1.0]), tracked([1.0, 1.0])
    ((relu(x) + y) * 2).sum().backward()
    assert (x.grad.tolist(), y.grad.tolist()) == ([0, 2], [2, 2])


def test_a_forward_that_writes_to_its_input_spoils_no_tensor():
    relu = tg.Op("my_relu", lambda x: zero_negatives(x, x), lambda g, out, x: g * (x > 0))
    x = tracked([-1.0, 1.0])
    assert (relu(x).tolist(), x.tolist()) == ([0, 1], [-1, 1])


def test_a_custom_op_does_not_replace_a_built_in_of_the_same_name():
    tg.Op("exp", np.sin, lambda g, out, x: g)
    assert tg.ops.BUILTIN_OPS["exp"](0.0) == 1


def test_a_forward_may_call_the_functional_api():
    op = tg.Op("soft", tg.nn.functional.softplus, lambda g, out, x: g * tg.sigmoid(x))
    x = tg.zeros(2, requires_grad=True)
    op(x).sum().backward()
    assert op(x).data.tolist() == [np.log(2)] * 2
    assert x.grad.tolist() == [0.5, 0.5]
