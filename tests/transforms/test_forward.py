"""`jvp`, and the batched passes behind `jacobian`, against plain backward passes."""

import math
from math import inf, nan

import numpy as np
import pytest
from hypothesis import assume, given, settings

import tinygrad_edu as tg
from tests.engine.kinds import close_to, tracked
from tests.ops.domains import DOMAINS
from tinygrad_edu import Value, nn
from tinygrad_edu.ops import BUILTIN_OPS

RNG = np.random.default_rng(0)


def by_rows(f, *arrays):
    """For each array, the Jacobian as a matrix, from a backward pass for each row."""
    xs = [tracked(x) for x in arrays]
    y = f(*xs).reshape(-1)
    rows = [tg.gradients(element, xs) for element in y]
    return [np.reshape([row[i] for row in rows], (len(y), x.numel())) for i, x in enumerate(xs)]


def agrees_in_every_mode(f, *arrays, tolerance=1e-9):
    wanted, positions = by_rows(f, *arrays), tuple(range(len(arrays)))
    tangents = [np.cos(np.arange(x.size) + i).reshape(x.shape) for i, x in enumerate(arrays)]
    rate = sum(matrix @ t.ravel() for matrix, t in zip(wanted, tangents, strict=True))
    close = {"rtol": tolerance, "atol": tolerance}
    np.testing.assert_allclose(np.ravel(tg.jvp(f, arrays, tangents)[1]), rate, **close)
    for block, matrix in zip(tg.jacobian(f, positions)(*arrays), wanted, strict=True):
        np.testing.assert_allclose(np.reshape(block, matrix.shape), matrix, **close)

    def tall(*xs):  # with so many outputs, `jacobian` sends a batch forwards
        return f(*xs).reshape(-1).expand(20 * sum(x.size + 1 for x in arrays), -1)

    for block, matrix in zip(tg.jacobian(tall, positions)(*arrays), wanted, strict=True):
        np.testing.assert_allclose(np.reshape(block[-1], matrix.shape), matrix, **close)


@pytest.mark.parametrize("name", sorted(name for name, op in BUILTIN_OPS.items() if op.rules))
def test_every_op(name):
    @settings(max_examples=settings().max_examples // 3)
    @given(DOMAINS[name])
    def holds(call):
        def f(*floats):
            given = iter(floats)
            operands = [next(given) if x.dtype.kind == "f" else x for x in call.operands]
            return BUILTIN_OPS[name](*operands, **call.options)

        floats = [x for x in call.operands if x.dtype.kind == "f"]
        assume(
            np.isfinite(f(*map(tg.tensor, floats)).data).all()
        )  # the variance of one number, say
        agrees_in_every_mode(f, *floats, tolerance=1e-6 if name == "cast" else 1e-9)

    holds()


def roll(g):
    return np.roll(g, -1, 0)


@pytest.mark.parametrize(
    "op",
    [
        tg.Op("cube", lambda x: x**3, lambda g, out, x: g * 3 * x**2),
        tg.Op("numpy relu", lambda x: np.maximum(x, 0), lambda g, out, x: np.where(x > 0, g, 0)),
        tg.ArrayOp("trace", np.trace, lambda g, out, x: g * np.eye(len(x))),
        tg.ArrayOp("numpy roll", lambda x: np.roll(x, 1, 0), lambda g, out, x: roll(g)),
        tg.Op("mixes unannounced", lambda x: np.roll(x, 1, 0), lambda g, out, x: g[[1, 2, 0]]),
    ],
)
def test_custom_ops(op):
    agrees_in_every_mode(lambda x: op(x * x - 0.5).sin(), RNG.normal(size=(3, 3)))


def test_a_custom_op_on_floats():
    sine = tg.Op("sine", math.sin, lambda g, out, x: g * math.cos(x))
    assert tg.jvp(lambda x: sine(x * 2), (0.0,), (3.0,)) == (0, 6)
    assert tg.jacobian(lambda x: [sine(x), sine(2 * x)])(0.0).tolist() == [1, 2]


@pytest.mark.parametrize(
    ("model", "shape"),
    [
        (lambda: nn.Sequential(nn.Linear(3, 4), nn.LayerNorm(4), nn.GELU(), nn.Softmax(1)), (2, 3)),
        (lambda: nn.Sequential(nn.Conv2d(1, 2, 2), nn.MaxPool2d(2), nn.Tanh()), (1, 1, 3, 3)),
        (lambda: nn.Sequential(nn.RNN(2, 3), lambda both: both[0]), (3, 2)),
        (lambda: nn.Sequential(nn.scalar.MLP(2, [3, 2], "tanh"), tg.stack), (2,)),
    ],
)
def test_networks(model, shape):
    agrees_in_every_mode(model(), RNG.normal(size=shape))


def test_numbers_in_floats_out():
    found = tg.jvp(lambda x, y: x * y + x.sin(), (0, 5), (1, 2))
    assert (found, list(map(type, found))) == ((0, 6), [float, float])


def test_a_scalar_network():
    model = nn.scalar.MLP(2, [3, 1], "tanh")
    slopes = tg.grad(lambda a, b: model([a, b]), (0, 1))(0.5, -1.0)
    _, rate = tg.jvp(lambda a, b: model([a, b]), (0.5, -1.0), (2.0, 3.0))
    assert rate == close_to(2 * slopes[0] + 3 * slopes[1])


def test_collections_in_and_out():
    def f(p):
        return {"sum": p["w"].sum() * p["b"], "both": (p["w"] * 2, 7.0)}

    value, rate = tg.jvp(f, ({"w": np.ones(2), "b": 3.0},), ({"b": 1.0, "w": [1, 0]},))
    np.testing.assert_equal(value, {"sum": 6, "both": ([2, 2], 7)})
    np.testing.assert_equal(rate, {"sum": 5, "both": ([2, 0], 0)})


@pytest.mark.parametrize("x", [0.7, RNG.normal(size=3)])
def test_it_nests_with_grad_either_way_round(x):
    def f(x):
        return tg.logsumexp(tg.stack([x**3, x.sin()]).reshape(-1)) ** 2

    v = np.cos(x)
    product = np.dot(tg.hessian(f)(x), v)
    assert tg.jvp(tg.grad(f), (x,), (v,))[1] == close_to(product)
    assert tg.grad(lambda x: tg.jvp(f, (x,), (v,))[1])(x) == close_to(product)
    assert tg.jvp(lambda x: tg.jvp(f, (x,), (v,))[1], (x,), (v,))[1] == close_to(np.dot(v, product))
    assert tg.grad(lambda v: tg.jvp(f, (x,), (v,))[1])(v) == close_to(tg.grad(f)(x))


def test_nested_calls_keep_their_tangents_apart():
    def f(x):
        return x * tg.jvp(lambda y: x + y, (1.0,), (1.0,))[1]

    assert tg.jvp(f, (1.0,), (1.0,))[1] == tg.grad(f)(1.0) == 1


def test_a_tangent_can_be_trained_on():
    a = Value(3.0)
    tg.jvp(lambda x: a * x * x, (tg.tensor(2.0),), (1.0,))[1].backward()
    assert a.grad == 4


@pytest.mark.parametrize(
    ("f", "x", "t", "rate"),
    [
        (lambda x: tg.where(x > 0, x.sqrt(), x), [-2, 4], [1, 1], [1, 0.25]),
        (tg.sqrt, [0, 4], [0, 1], [0, 0.25]),
        (tg.sqrt, [0, 4], [1, 0], [inf, 0]),
        (lambda x: x.sqrt() * 0 + x, [0], [1], [1]),
        (lambda x: x.relu().sqrt(), [-1], [1], [0]),
        (lambda x: 1 / (1 + (-x).exp()), [-800], [1], [0]),
        (lambda x: x.sqrt() ** 2, [0], [1], [nan]),
    ],
)
def test_the_zero_rule_is_that_of_the_backward_pass(f, x, t, rate):
    assert tg.jvp(f, (x,), (t,))[1] == close_to(rate)
    assert tg.jvp(f, (float(x[0]),), (t[0],))[1] == close_to(rate[0])


def test_a_jacobian_beside_a_pole():
    assert tg.jacobian(tg.sqrt)([0.0, 4.0]).tolist() == [[inf, 0], [0, 0.25]]


def test_float32_stays_float32():
    x = np.float32([1, 2])
    assert tg.jvp(lambda x: (x * 2).softmax(0), (x,), ([1, 0],))[1].dtype == np.float32
    assert tg.hessian(lambda x: (x**3).sum())(x).dtype == np.float32


@pytest.mark.parametrize(
    ("primals", "tangents", "message"),
    [
        (1.0, 1.0, r"jvp\(f, \(x,\), \(dx,\)\)"),
        ((1.0,), (1.0, 2.0), "1 arguments but 2 tangents"),
        (([1.0, 2.0],), (1.0,), r"shape \(\).*\(2,\)"),
        (({"w": 1.0},), ({"b": 1.0},), r"keys \['w'\]"),
    ],
)
def test_tangents_must_match_their_primals(primals, tangents, message):
    with pytest.raises((TypeError, ValueError), match=message):
        tg.jvp(lambda x: x, primals, tangents)


def test_a_custom_op_that_mixes_neighbours_is_not_taken_for_elementwise():
    def bend(x):  # 0 on any straight line
        return np.pad(np.diff(x, 2), 1)

    matrix = np.array([bend(unit) for unit in np.eye(5)])
    op = tg.Op("bend", lambda x: x @ matrix.T, lambda g, out, x: g @ matrix)
    t = np.array([0.0, 1, 0, 0, 0])
    assert tg.jvp(op, (np.ones(5),), (t,))[1].tolist() == (matrix @ t).tolist()
