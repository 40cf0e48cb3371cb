"""The formula that an op's rule spells, for built-in and custom ops."""

import math
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tinygrad_edu as tg
from tests.ops.domains import DOMAINS
from tests.viz.examples import (
    lines,
    tracked,
)
from tinygrad_edu import Tensor, Value
from tinygrad_edu.nn import functional as F
from tinygrad_edu.ops import BUILTIN_OPS


@pytest.mark.parametrize(
    ("f", "formulas"),
    [
        (lambda x, y: x.sigmoid(), ["J·(1 − J)"]),
        (lambda x, y: x / y, ["1/y", "−J/y"]),
        (lambda x, y: x**y, ["y·x^(y − 1)", "J·log(x)"]),
        (lambda x, y: x**2, ["2·x"]),
        (lambda x, y: x**-2, ["-2·x⁻³"]),
        (lambda x, y: x.relu(), ["[x > 0]"]),
        (lambda x, y: x.cos(), ["−sin(x)"]),
        (lambda x, y: x.sqrt(), ["1/(2·J)"]),
        (lambda x, y: F.mse_loss(x, y), ["2·(x − y)", "2·(y − x)"]),
        (lambda x, y: F.hinge_loss(x, 1), ["−[x < 1]"]),
        (lambda x, y: F.perceptron_loss(x, 1), ["−[x ≤ 0]"]),
    ],
)
def test_formulas(f, formulas):
    steps = tg.explain(f(Value(2.0, "x"), Value(3.0, "y"))).steps
    assert [step.formula for step in steps] == formulas


def test_matrix_rules_and_the_softmax_loss():
    a, b = tracked(np.ones((2, 3)), "A"), tracked(np.ones((3, 2)), "B")
    loss, left, right = tg.explain(F.cross_entropy(a @ b, [0, 1])).steps
    assert loss.formula == "(1/2)·(softmax(v1) − one_hot(target))"
    assert (left.formula, right.formula, left.local) == ("g @ Bᵀ", "Aᵀ @ g", None)


@pytest.mark.parametrize("name", sorted(n for n in DOMAINS if BUILTIN_OPS[n].rules))
@settings(max_examples=4)
@given(data=st.data())
def test_every_op_is_explained_in_every_form(name, data):
    call = data.draw(DOMAINS[name])
    operands = [tracked(x) if x.dtype.kind == "f" else x for x in call.operands]
    out = BUILTIN_OPS[name](*operands, **call.options)
    explanation = tg.explain((out * np.arange(2, out.numel() + 2).reshape(out.shape)).sum())
    for step in explanation.steps:
        if step.local is not None and not step.summed:
            product = np.ravel(np.squeeze(step.upstream) * np.squeeze(step.local))
            np.testing.assert_allclose(np.ravel(step.contribution), product, atol=1e-9)
        assert step.formula or not step.op.elementwise
    assert "Backward pass" in str(explanation)
    assert "Backward pass" in explanation.html()
    assert explanation.latex().isascii()


RULES = st.recursive(
    st.sampled_from(["g", "x", "x", "y", "2", "(-3)", "(-1)"]),
    lambda inner: (
        st.tuples(inner, st.sampled_from("+-*/"), inner).map(lambda t: f"({' '.join(t)})")
        | inner.map("(-{})".format)
        | st.tuples(inner, st.sampled_from(["2", "-1"])).map(lambda t: f"({t[0]} ** {t[1]})")
    ),
    max_leaves=6,
)


@settings(max_examples=200)
@given(RULES)
def test_a_printed_formula_means_what_the_rule_computes(body):
    def rule(g, out, x, y):
        return g * eval(body, {"g": 1.0, "x": x, "y": y}) * (g / g)

    def as_python(formula):
        powers = re.sub("[⁻¹²]+", lambda m: f"**({m[0]})", formula)
        return powers.translate(str.maketrans("·−⁻¹²", "*--12"))

    x, y = -0.75, 1.25
    try:
        expected = rule(1.0, None, x, y)
    except ZeroDivisionError:
        return
    explanation = tg.explain(2 * tg.Op("f", np.add, rule, None)(Value(x, "x"), Value(y, "y")))
    line = re.search(r"∂v1/∂x = (.*?)\n *∂J/∂x", str(explanation), re.DOTALL)[1]
    for side in line.split("= "):  # the formula, the same with numbers, and the answer
        assert eval(as_python(side.strip()), {"x": x, "y": y}) == pytest.approx(
            expected, rel=2e-3, abs=1e-9
        )


def test_a_matrix_product_is_bracketed_next_to_any_other_product():
    def rule(g, out, x):
        return (g * x) @ x * (x @ x)

    x = tracked([[1.0, 2.0], [3.0, 4.0]], "x")
    (step,) = tg.explain(tg.ArrayOp("f", np.copy, rule)(x)).steps
    assert step.formula == "((g ⊙ x) @ x) ⊙ (x @ x)"


def test_a_custom_rule_is_printed_as_it_was_written_even_if_wrong():
    cube = tg.Op("cube", lambda x: x**3, lambda g, out, x: g * 2 * x**2)
    assert "∂v1/∂x = 2·x² = 2·(-2)² = 8" in lines(cube(Value(-2.0, "x")) + 1)


@pytest.mark.parametrize(
    "rule", [lambda g, out, x: g * math.cos(x), lambda g, out, x: g * np.cos(np.asarray(x))]
)
def test_a_rule_that_needs_numbers_is_explained_in_numbers(rule):
    y = 3 * tg.Op("wave", np.sin, rule)(Value(0.0, "x"))
    assert tg.explain(y).steps[-1].formula is None
    assert (
        "∂J/∂x = ∂J/∂v1 × ∂v1/∂x = 3 × 1 = 3   (in numbers only, from the rule of wave)" in lines(y)
    )


def test_a_custom_op_that_mixes_elements_is_given_no_false_local_derivative():
    flip = tg.Op("flip", lambda x: x[::-1], lambda g, out, x: g[::-1])
    step = tg.explain((flip(tracked([1.0, 2.0])) * [3.0, 4.0]).sum()).steps[-1]
    assert (step.local, step.formula, step.contribution.tolist()) == (None, "g[::-1]", [4, 3])


def test_a_custom_op_that_mixes_elements_has_no_local_derivative_even_if_g_is_even():
    reverse = tg.Op("reverse", lambda x: x[::-1], lambda g, out, x: g[::-1])
    [step] = tg.explain(reverse(Tensor([1.0, 2.0], requires_grad=True))).steps
    assert (step.local, step.formula) == (None, "g[::-1]")


def test_formulas_have_the_brackets_that_they_need_and_no_others():
    x, y = (Tensor([1.0, 2.0], requires_grad=True, label=name) for name in "xy")
    m = Tensor(np.eye(2), requires_grad=True, label="M")
    assert [step.formula for step in tg.explain(x @ y).steps] == ["y", "x"]
    assert "(∂J/∂J) @ M = [1, 1] @ [1 0] = [1, 1]" in str(tg.explain(m @ x))
    assert "(∂J/∂J)/2" in str(tg.explain(m.mean(1)))
    assert "J = (x²)² = 3² = 9" in str(tg.explain(Value(3.0, "x²") ** 2))


def test_the_gradient_of_a_matrix_times_a_vector_is_an_outer_product():
    w = Tensor(np.ones((2, 3)), requires_grad=True)
    [step] = tg.explain(w @ Tensor([1.0, 2.0, 3.0], label="x")).steps
    assert step.formula == "outer(g, x)"


@pytest.mark.parametrize(("places", "formula"), [([1, 0], "g[i]"), ([0, 0], "g[i] ⊙ [0, 1]")])
def test_only_a_value_that_stays_written_has_a_gradient(places, formula):
    out = tg.zeros(2)
    out[places] = tracked([1.0, 2.0])
    [step] = tg.explain(out).steps
    assert step.formula == formula


def test_the_ops_inside_norms_and_margins_are_spelled_as_in_a_textbook():
    x, y = tracked([3.0, 4.0], "x"), [1, -1]

    def formula(node):
        return tg.explain(node).steps[0].formula

    assert formula(x.norm()) == "x/J"
    assert formula(tracked([0.0, 0.0], "x").norm()) == "(x/J) ⊙ [J ≠ 0]"
    assert formula(F.hinge_loss(x, y, reduction="sum")) == "−target ⊙ [target ⊙ x < 1]"
    assert formula(F.perceptron_loss(x, y, reduction="sum")) == "−target ⊙ [target ⊙ x ≤ 0]"
    assert "∂J/∂x = Σ ∂J/∂J = Σ [1 1] = [2, 2]" in str(tg.explain(x.expand(2, 2)))
