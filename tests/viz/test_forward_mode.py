"""`explain` and `stepper` with `forward=x`."""

import math
import re

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import tinygrad_edu as tg
from tests.ops.domains import DOMAINS
from tests.viz.examples import (
    lines,
    nodes,
    pictures,
    scalar_network,
    tensor_network,
    tracked,
    visible,
)
from tinygrad_edu import Tensor, Value
from tinygrad_edu.errors import GraphError, ShapeError
from tinygrad_edu.ops import BUILTIN_OPS


def test_each_node_has_its_value_and_then_its_tangent():
    x, y = Value(2.0, "x"), Value(5.0, "y")
    assert list(filter(None, lines(x * y + x.log() - y.sin(), forward=x))) == [
        "Forward mode",
        "x = 2",
        "y = 5",
        "∂x/∂x = 1   (forward mode starts here)",
        "∂y/∂x = 0   (it does not depend on x)",
        "1. v1 = x·y = 2·5 = 10",
        "∂v1/∂x = y × ∂x/∂x = 5 × 1 = 5",
        "2. v2 = log(x) = log(2) = 0.6931",
        "∂v2/∂x = 1/x × ∂x/∂x = 1/2 × 1 = 0.5 × 1 = 0.5",
        "3. v3 = v1 + v2 = 10 + 0.6931 = 10.69",
        "∂v3/∂x = 1 × ∂v1/∂x + 1 × ∂v2/∂x = 1 × 5 + 1 × 0.5 = 5.5",
        "4. v4 = sin(y) = sin(5) = -0.9589",
        "∂v4/∂x = 0   (it does not depend on x)",
        "5. J = v3 − v4 = 10.69 − (-0.9589) = 11.65",
        "∂J/∂x = 1 × ∂v3/∂x = 1 × 5.5 = 5.5",
    ]


@pytest.mark.parametrize("network", [scalar_network, tensor_network])
def test_from_any_node_the_tangent_of_a_loss_is_the_gradient_times_the_direction(network):
    loss = network()[1]
    loss.backward()
    for x in nodes(loss):
        dx = np.random.default_rng(0).normal(size=x.shape)
        assert tg.explain(loss, forward=x).rate(loss) == pytest.approx(np.sum(x.grad))
        assert tg.explain(loss, forward=(x, dx)).rate(loss) == pytest.approx(np.sum(x.grad * dx))
        np.testing.assert_array_equal(tg.explain(loss).rate(x), x.grad)


@pytest.mark.parametrize("name", sorted(n for n in DOMAINS if BUILTIN_OPS[n].rules))
@settings(max_examples=4)
@given(data=st.data())
def test_for_every_op_the_working_comes_to_the_tangent_of_jvp(name, data):
    call = data.draw(DOMAINS[name])
    op = BUILTIN_OPS[name]
    for i, value in enumerate(call.operands):
        if value.dtype.kind != "f" or not op.has_rule(i):
            continue

        def f(x, i=i):
            return op(*call.operands[:i], x, *call.operands[i + 1 :], **call.options)

        x, dx = tracked(value), np.arange(1.0, value.size + 1).reshape(value.shape)
        y, expected = tg.jvp(f, [value], [dx])
        assume(not np.isnan(y).any())  # as the variance of one number is
        explanation = tg.explain(out := f(x), forward=(x, dx))
        np.testing.assert_allclose(explanation.rate(out), expected, atol=1e-9)
        (step,) = explanation.steps
        if step.local is not None:
            terms = step.local * step.upstream
            total = terms.sum() if step.summed else terms
            np.testing.assert_allclose(np.ravel(total), np.ravel(expected), atol=1e-9)
        for form in (str(explanation), explanation.html(), explanation.latex()):
            assert "Forward mode" in form
            assert "zero rule" not in form


def test_only_one_number_at_rate_one_gives_partial_derivatives_by_x():
    x, v = Value(3.0, "x"), tracked([1.0, 2.0], "v")
    assert lines(5 * x, forward=(x, 2))[-1] == "∂J/∂ε = 5 × ∂x/∂ε = 5 × 2 = 10"
    assert lines(v.sum(), forward=v)[-1] == "∂J/∂ε = sum(∂v/∂ε) = sum([1, 1]) = 2"


def test_a_weight_is_not_confused_with_those_that_share_its_short_name():
    model, loss = scalar_network()
    text = str(tg.explain(loss, forward=model.parameters()[0]))
    assert "∂layers.0.neurons.0.w.0/∂ε = 1" in text
    assert "∂w.0" not in text


def test_an_intermediate_x_starts_at_its_own_line():
    a = Value(1.0, "a")
    x = a * a  # equal to a in value, but another node
    x.label = "x"
    found = lines(3 * x + a, forward=x)
    start = "∂x/∂x = 1   (forward mode starts here)"
    assert found[found.index(start) - 1] == "1. x = a·a = 1·1 = 1"
    assert found.count(start) == 1
    assert found[-1].endswith("= 3")
    assert "∂a/∂a = 1   (forward mode starts here)" in lines(x, forward=a)


def test_last_keeps_the_true_tangents():
    x = Value(2.0, "x")
    found = lines(x**3 + 1, forward=x, last=1)
    assert "∂v1/∂x = 12" in found
    assert found[-1] == "∂J/∂x = 1 × ∂v1/∂x = 1 × 12 = 12"


def test_the_product_rule_for_matrices_and_a_bias_that_is_broadcast():
    v = tracked([1.0, 2.0], "v")
    assert lines(v @ v, forward=v)[-1].startswith("∂J/∂ε = (∂v/∂ε) @ v + v @ (∂v/∂ε) = ")
    model, loss = tensor_network()
    assert "[1 1 1]   (broadcast)" in str(tg.explain(loss, forward=model[0].bias))
    steps = tg.explain(loss, forward=model[0].bias).steps
    assert [step.formula for step in steps[:3]] == ["x @ tᵀ", "t", "1 − v2²"]


def test_a_write_replaces_the_tangent_of_what_it_overwrites():
    x = Value(3.0, "x")
    t = x * Tensor([1.0, 2.0])
    t.label = "t"
    t[0] = x**2
    assert tg.explain(t, forward=x).rate(t).tolist() == [6, 2]
    assert "= ([1, 2] with [0] ← 6) = [6, 2]" in lines(t, forward=x)[-1]


def test_custom_ops():
    x, v = Value(2.0, "x"), tracked([1.0, 2.0], "v")
    cube = tg.Op("cube", lambda x: x**3, lambda g, out, x: g * 3 * x**2)
    assert lines(cube(x), forward=x)[-1] == "∂J/∂x = 3·x² × ∂x/∂x = 3·2² × 1 = 12 × 1 = 12"
    wave = tg.Op("wave", np.sin, lambda g, out, x: g * math.cos(x))
    assert lines(wave(x), forward=x)[-1].endswith("= (-0.4161) × 1 = -0.4161")
    flip = tg.Op("flip", lambda x: x[::-1], lambda g, out, x: g[::-1])
    assert lines(flip(v), forward=(v, [3, 4]))[-1].startswith("∂J/∂ε = [4, 3]   (in numbers only")


@pytest.mark.parametrize(
    ("f", "at", "slope", "marked"),
    [
        (lambda x: x.relu().sqrt(), -1.0, 0, ["sqrt"]),
        (lambda x: tg.where(x > 0, x.sqrt(), x).sum(), [-2.0, 4.0], 1.25, ["where"]),
        (lambda x: x.sqrt() @ Tensor([0.0, 1.0]), [0.0, 4.0], 0.25, ["matmul"]),
        (lambda x: 1 / (1 + (-x).exp()), -800.0, 0, ["div"]),
        (lambda x: x.sqrt() ** 2, 0.0, math.nan, []),
        (lambda x: (x * x).sqrt(), 0.0, math.nan, []),
        (lambda x: x.sqrt(), 0.0, math.inf, []),
    ],
)
def test_at_a_pole_both_modes_agree_and_the_zero_rule_is_marked(f, at, slope, marked):
    x = tracked(at)
    explanation = tg.explain(y := f(x), forward=x)
    np.testing.assert_equal([explanation.rate(y), np.sum(tg.grad(f)(at))], [slope, slope])
    assert [step.op.name for step in explanation.steps if step.zero_rule] == marked
    assert str(explanation).count("zero rule") == len(marked)


def test_an_explanation_shares_no_array_with_its_caller_and_sets_no_gradient():
    x, dx = tracked([1.0, 2.0]), np.array([3.0, 4.0])
    explanation = tg.explain(x.sum(), forward=(x, dx))
    dx[0] = 0
    explanation.rate(x)[1] = 0
    assert explanation.rate(x).tolist() == [3, 4]
    assert x.grad is None
    with pytest.raises(ValueError, match="not in this explanation"):
        explanation.rate(Value(1.0))


@pytest.mark.parametrize("show", [tg.explain, tg.stepper])
@pytest.mark.parametrize(
    ("forward", "error", "message"),
    [
        (lambda x, y: "x", TypeError, "not a str"),
        (lambda x, y: [x, y], TypeError, "not a list"),
        (lambda x, y: (x, y), TypeError, "one node at a time"),
        (lambda x, y: (x, [1, 2]), ShapeError, r"shape \(2,\)"),
        (lambda x, y: Value(2.0, "z"), GraphError, "z, .* not computed from it"),
        (lambda x, y: Tensor([1.0]), GraphError, "not tracked"),
    ],
)
def test_mistakes(show, forward, error, message):
    x, y = Value(2.0), Value(3.0)
    with pytest.raises(error, match=message):
        show(x * y, forward=forward(x, y))


@pytest.mark.parametrize("network", [scalar_network, tensor_network])
def test_every_tangent_in_the_stepper_is_revealed_by_one_step(network):
    model, loss = network()
    html = tg.stepper(loss, forward=model.parameters()[0]).html()
    revealed = " ".join(re.findall(r'data-reveals="(.*?)"', html)).split()
    drawn = " ".join(re.findall(r'data-key="(.*?)"', pictures(html)[0])).split()
    tangents = [key for key in drawn if key.startswith("tangent")]
    assert len(tangents) == len(nodes(loss))
    assert all(revealed.count(key) == 1 for key in tangents)
    assert "Backward" not in visible(html)
