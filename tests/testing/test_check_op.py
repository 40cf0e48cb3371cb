import importlib
import re
import sys

import numpy as np
import pytest
from hypothesis import Phase, find, given, settings
from hypothesis import strategies as st

import tinygrad_edu as tg
from tinygrad_edu import ArrayOp, Op
from tinygrad_edu.ops.arithmetic import identity
from tinygrad_edu.testing import (
    Call,
    arrays,
    calls,
    check_call,
    check_op,
    elementwise,
    matmul_calls,
    numbers,
    shapes,
)


def square(forward=lambda x: x * x, rule=lambda g, out, x: 2 * g * x, **options):
    return Op("square", forward, rule, **options)


def test_a_wrong_op_gets_the_simplest_counterexample_on_the_first_line():
    product = Op("product", np.multiply, lambda g, out, x, y: g * y, lambda g, out, x, y: g * y)
    with pytest.raises(tg.GradientMismatch) as caught:
        check_op(product)
    assert str(caught.value).splitlines()[0] == "product(0.0, 1.0) fails."
    assert "The rule for input 1 of the op 'product'" in str(caught.value)


def test_an_array_op_gets_matrices_by_default():
    check_op(ArrayOp("flip", lambda x: x.T, lambda g, out, x: g.T), order=2, examples=5)
    with pytest.raises(
        tg.GradientMismatch, match=r"(?s)^flip\(\[\[0.0, 0.0\], \[0.0, 0.0\]\]\).*transp"
    ):
        check_op(ArrayOp("flip", lambda x: x.T, lambda g, out, x: g))


def test_a_reference_catches_a_wrong_forward_with_a_matching_rule():
    check_op(square(), reference=np.square, examples=5)
    with pytest.raises(
        AssertionError, match=r"square\(2.0\) fails.\nthe result is 4.0, but should be 2"
    ):
        check_op(square(), reference=np.abs, domain=st.integers(0, 5).map(float))


def test_an_op_that_raises_is_a_failure_with_a_counterexample():
    with pytest.raises(AssertionError, match=r"(?s)^square\(.*\) fails.*ambiguous"):
        check_op(square(rule=lambda g, out, x: 2 * g * x if x else 0 * g))


def test_an_op_that_is_never_judged_does_not_pass():
    with pytest.raises(AssertionError, match="could be judged"):
        check_op(Op("log", np.log, lambda g, out, x: g), elementwise(numbers(-3, -1)), examples=5)


def test_a_fault_in_the_domain_is_not_blamed_on_the_op():
    with pytest.raises(ZeroDivisionError):
        check_op(square(), arrays().map(lambda x: 1 // 0))


@pytest.mark.parametrize(
    ("op", "complaint"),
    [
        (square(lambda x: x * x * np.float64(1)), "float32 inputs give a float64 result"),
        (square(lambda x: (x * x + 1e6) - 1e6), "a float32 answer"),
        (square(scalar=lambda x: x + x), "the result for Values"),
        (square(rule=lambda g, out, x: g * x * (2 + (type(x) is float))), "gradient for Values"),
    ],
)
def test_each_property_can_fail(op, complaint):
    with pytest.raises(AssertionError, match=complaint):
        check_call(op, Call([0.3, 1.7]))


def test_a_built_in_op_that_writes_to_its_gradient_or_its_input_fails(monkeypatch):
    def rule(g, out, x):
        x *= 2
        return g

    monkeypatch.setattr(identity, "rules", (rule,))
    with pytest.raises(AssertionError, match="wrote to an array"):
        check_call(identity, Call([1.0]))


def test_gradients_that_share_memory_fail(monkeypatch):
    monkeypatch.setattr(tg.Tensor, "grad", property(lambda self: self.raw_grad))
    with pytest.raises(AssertionError, match="shares its memory"):
        check_call(identity, Call([1.0]))


def test_the_order_is_honoured():
    op = square(rule=lambda g, out, x: 2 * g * (x.detach() if hasattr(x, "detach") else x))
    assert check_call(op, Call([1.0]))
    with pytest.raises(tg.GradientMismatch, match="order 2"):
        check_op(op, order=2)


@pytest.mark.parametrize(
    ("attempt", "error", "message"),
    [
        (lambda: check_op(np.tanh), TypeError, "tg.gradcheck"),
        (lambda: check_op(Op("floor", np.floor)), TypeError, "Give a domain"),
        (lambda: check_op(square(), order=0), ValueError, "order"),
        (lambda: numbers(1, 1), ValueError, "low < high"),
    ],
)
def test_bad_input(attempt, error, message):
    with pytest.raises(error, match=message):
        attempt()


def test_hypothesis_is_an_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "hypothesis", None)
    monkeypatch.delitem(sys.modules, "tinygrad_edu.testing")
    with pytest.raises(tg.MissingExtra, match=r"\[testing\]"):
        importlib.import_module("tinygrad_edu.testing")


@given(st.data(), st.sampled_from([(-3, 3), (1e-9, 1e-6), (1, 1e6)]))
def test_numbers_keep_to_their_bounds_and_are_exact_in_float32(data, bounds):
    x = data.draw(numbers(*bounds))
    assert bounds[0] <= x <= bounds[1]
    assert float(np.float32(x)) == x


@pytest.mark.parametrize(
    ("strategy", "wanted"),
    [
        (shapes(), lambda shape: shape == ()),
        (arrays(elements=st.booleans()), lambda x: x.size == 0 and x.dtype == bool),
        (elementwise(numbers(), numbers()), lambda c: len({x.size for x in c.operands}) == 2),
        (matmul_calls(), lambda c: [x.ndim for x in c.operands] == [1, 3]),
        (calls(1.0, dim=st.integers(0, 1)), lambda c: repr(c) == "Call(1.0, dim=1)"),
    ],
)
def test_the_strategies_reach_the_awkward_cases(strategy, wanted):
    assert wanted(
        find(strategy, wanted, settings=settings(max_examples=500, phases=[Phase.generate]))
    )


def row_mean(side):
    def rule(g, out, x):
        return g[..., None] / x.shape[side] * np.ones_like(x)

    return ArrayOp("row_mean", lambda x: x.mean(axis=-1), rule)


def clipped(top, rule):
    return Op("clipped", lambda x: np.clip(x, 0, top), rule)


@pytest.mark.parametrize("examples", [1, 25])
@pytest.mark.parametrize(
    "op",
    [
        row_mean(0),
        clipped(6, lambda g, out, x: g * (x > 0)),
        clipped(100, lambda g, out, x: g * (x > 0)),
        ArrayOp("sum", lambda x: x.sum(-1), lambda g, out, x: g * np.ones_like(x)),
        ArrayOp("mean", np.mean, lambda g, out, x: g / np.prod(x.shape[:2]) + 0 * x),
        ArrayOp("mm", np.matmul, lambda g, out, a, b: g @ b, lambda g, out, a, b: a.T @ g),
    ],
)
def test_the_default_domain_has_unequal_sides_several_ranks_and_wide_magnitudes(op, examples):
    with pytest.raises(AssertionError, match=rf"^{op.name}\(.*\) fails"):
        check_op(op, examples=examples)


def softmax(x):
    return np.exp(x) / np.exp(x).sum(-1, keepdims=True)


RIGHT = [
    row_mean(-1),
    clipped(6, lambda g, out, x: g * ((x > 0) & (x < 6))),
    Op("softplus", lambda x: np.log(1 + np.exp(x)), lambda g, out, x: g / (1 + np.exp(-x))),
    Op("sigmoid", lambda x: 1 / (1 + np.exp(-x)), lambda g, out, x: g * np.exp(-x) * out**2),
    Op("expm1", lambda x: np.exp(x) - 1, lambda g, out, x: g * (out + 1)),
    Op("ratio", np.divide, lambda g, out, x, y: g / y, lambda g, out, x, y: -g * out / y),
    Op(
        "pow",
        np.power,
        lambda g, o, x, y: g * y * x ** (y - 1),
        lambda g, o, x, y: g * o * np.log(x),
    ),
    ArrayOp("inverse", np.linalg.inv, lambda g, out, x: -out.mT @ g @ out.mT),
    Op("tan", np.tan, lambda g, out, x: g * (1 + out**2)),
    ArrayOp("softmax", softmax, lambda g, out, x: out * (g - (g * out).sum(-1, keepdims=True))),
    ArrayOp("mm", np.matmul, lambda g, out, a, b: g @ b.T, lambda g, out, a, b: a.T @ g),
    ArrayOp("outer", np.outer, lambda g, out, a, b: g @ b, lambda g, out, a, b: a @ g),
]


@pytest.mark.parametrize("op", RIGHT, ids=lambda op: op.name)
def test_kinks_poles_and_overflow_raise_no_false_alarm(op):
    assert check_op(op)


def test_a_pass_says_what_it_covered_and_what_it_did_not():
    assert re.fullmatch(
        r"mm passed on \d+ calls, to order 1, with ranks 2, unequal sides and numbers from -\d+ to "
        r"\d+.\nNot checked: other ranks, on which a rule raises; its forward function, .*",
        str(check_op(RIGHT[-2], examples=5)),
    )
    assert "ranks 1, 2, 3" in str(check_op(row_mean(-1), examples=1))


def test_a_numpy_constant_that_widens_float32_is_explained():
    def scale(k):
        return Op("scale", lambda x: x * k, lambda g, out, x: g * k)

    with pytest.raises(AssertionError, match=r"write math.sqrt\(2\) or float\("):
        check_op(scale(np.sqrt(2 / np.pi)))
    assert check_op(scale(float(np.sqrt(2 / np.pi))), examples=5)
