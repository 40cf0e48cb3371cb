import math
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tinygrad_edu as tg
from tests.ops.domains import DOMAINS
from tests.viz.examples import (
    AWKWARD,
    awkward,
    neuron,
    nodes,
    scalar_network,
    tensor_network,
    visible,
    written,
)
from tinygrad_edu import Tensor, Value, nn
from tinygrad_edu.nn import functional as F
from tinygrad_edu.nn.scalar import MLP
from tinygrad_edu.ops import BUILTIN_OPS


def lines(node):
    return [line.strip() for line in str(tg.explain(node)).splitlines()]


def tracked(data, label=""):
    return Tensor(data, requires_grad=True, label=label)


def test_a_neuron_with_each_product():
    assert {
        "z = w₁·x₁ + w₂·x₂ + b = 0.8·2 + 1.5·(-1) + 0.5 = 1.6 + (-1.5) + 0.5 = 0.6",
        "∂y/∂z = ∂y/∂y × (1 − y²) = 1 × (1 − 0.537²) = 1 × 0.7116 = 0.7116",
        "∂z/∂w₂ = x₂ = -1",
        "∂y/∂w₂ = ∂y/∂z × ∂z/∂w₂ = 0.7116 × (-1) = -0.7116",
    } <= set(lines(neuron()))


def test_paths_are_summed_where_they_meet():
    x = Value(3.0, "x")
    h = x + x
    h.label = "h"
    said = lines(h * h)
    assert "∂J/∂x via h = ∂J/∂h × ∂h/∂x = 12 × 1 = 12   (path 2 of 2)" in said
    assert "∂J/∂x = 12 + 12 = 24   (the sum of its 2 paths)" in said


def test_a_sum_is_not_claimed_when_some_of_its_paths_are_left_out():
    x = Value(3.0, "x")
    said = str(tg.explain(x.exp() * x, last=1))
    assert "path 1 of 2" in said
    assert "the sum of" not in said


@pytest.mark.parametrize("network", [scalar_network, tensor_network])
def test_the_contributions_add_up_to_the_gradients_of_the_engine(network):
    loss = network()[1]
    steps = tg.explain(loss).steps
    loss.backward()
    order = [step.node.order for step in steps]
    assert order == sorted(order, reverse=True)
    for node in nodes(loss)[:-1]:
        total = sum(step.contribution for step in steps if step.input is node)
        np.testing.assert_array_equal(total, node.grad)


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


def test_the_zero_rule_is_shown_where_it_acted_and_nowhere_else():
    x = tracked([-2.0, 9.0], "x")
    explanation = tg.explain(tg.where(x > 0, x.sqrt(), x).sum())
    assert [step.op.name for step in explanation.steps if step.zero_rule] == ["sqrt"]
    for form in (str(explanation), explanation.html(), explanation.latex()):
        assert form.count("zero rule") == 1
    assert "zero rule" in str(tg.explain(1 / (1 + (-Value(-800.0)).exp())))
    assert "zero rule" not in str(tg.explain(Value(-1.0).sqrt() + Value(4.0).sqrt() * 0))


def test_a_relu_that_is_off_stops_an_infinite_gradient_by_the_zero_rule_and_arithmetic_does_not():
    [line] = [line for line in lines(Value(-1.0, "x").relu().sqrt()) if "zero rule" in line]
    assert line.startswith("∂J/∂x = ∂J/∂v1 × ∂v1/∂x = inf × 0 = 0")
    assert "∂J/∂x = ∂J/∂v1 × ∂v1/∂x = 0 × inf = NaN" in lines(Value(0.0, "x").sqrt() ** 2)


def test_the_layer_table_obeys_the_recursion_of_the_lectures():
    model, loss = tensor_network()
    explanation = tg.explain(loss)
    first, last = explanation.layers
    assert (first.name, first.activation, last.name, last.activation) == ("0", "tanh", "2", "")
    np.testing.assert_allclose(first.a, np.tanh(first.z))
    np.testing.assert_allclose(first.delta, last.delta @ model[2].weight.data * (1 - first.a**2))
    np.testing.assert_allclose(last.weight_gradient, last.delta.T @ first.a)
    assert re.search(r"layer +z +a +δ = ∂J/∂z +∂J/∂W\n", str(explanation))


def test_a_scalar_network_on_a_batch_has_the_same_table():
    model = MLP(2, [3, 1], activation="tanh")
    x = np.array([[1.0, 2.0], [0.5, -1.0]])
    first, last = tg.explain(sum(y**2 for y in model(x))).layers
    assert (first.name, first.z.shape, last.name) == ("layers.0", (2, 3), "layers.1")
    np.testing.assert_allclose(first.weight_gradient, first.delta.T @ x)
    np.testing.assert_allclose(last.weight_gradient, last.delta.T @ first.a)


def test_layers_written_by_hand_or_frozen():
    w, b = tracked([[1.0, -1.0]]), tracked([0.5, 0.5])
    frozen = nn.Linear(2, 1).requires_grad_(False)
    explanation = tg.explain(frozen((np.array([[2.0]]) @ w + b).relu()).sum())
    first, last = explanation.layers
    assert (first.z.tolist(), first.a.tolist()) == ([[2.5, -1.5]], [[2.5, 0]])
    assert last.weight_gradient is None
    assert "frozen" in str(explanation)
    assert tg.explain(neuron()).layers == []


def test_labels_are_text_in_every_form():
    explanation = tg.explain(awkward())
    pages = [visible(explanation._repr_html_()), visible(tg.stepper(awkward())._repr_html_())]
    for form in (str(explanation), *pages):
        assert [label for label in AWKWARD if f"{label} = 2" not in form] == []


def test_an_explanation_can_be_saved(tmp_path):
    explanation = tg.explain(neuron())
    expected = {
        "e.txt": f"{explanation}\n",
        "e.html": explanation.html(),
        "e.tex": explanation.latex(),
    }
    for name, content in expected.items():
        explanation.save(tmp_path / name)
        assert (tmp_path / name).read_text(encoding="utf-8") == content
    assert explanation.latex(standalone=False) in explanation.latex()
    assert "document" not in explanation.latex(standalone=False)


@pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs pdflatex"
)
def test_latex_compiles_and_shows_labels_as_typed(tmp_path):
    x = tracked([-1.0, 1e-9], "权")
    odd = tg.where(x > 0, x.log(), x).clamp(-30, 1)[::-1].sum() + Value(0.0) ** 0.5
    loss = awkward() + tensor_network(hidden=9)[1] + scalar_network()[1] + odd + written()
    tg.explain(loss).save(tmp_path / "e.tex")
    options = {"cwd": tmp_path, "capture_output": True, "encoding": "utf-8", "errors": "replace"}
    done = subprocess.run(["pdflatex", "-interaction=nonstopmode", "e.tex"], **options)
    assert done.returncode == 0, done.stdout
    text = subprocess.run(["pdftotext", "e.pdf", "-"], **options).stdout.replace(" ", "")
    typed = [label.replace(" ", "") for label in AWKWARD if label.isascii()]
    assert [
        label
        for label in [*typed, "w1", "δ(1)", "naïve", "[U+6743]", "with[0]←"]
        if label not in text
    ] == []


def test_a_layer_written_with_a_transpose_or_with_tracked_columns_is_found():
    w = Tensor(np.arange(6.0).reshape(3, 2) / 9, requires_grad=True)
    x = Tensor(np.ones((2, 2)), requires_grad=True)
    for loss in ((x @ w.T).tanh().sum(), (w @ x).tanh().sum()):
        [layer] = tg.explain(loss).layers
        assert layer.activation == "tanh"
        np.testing.assert_array_equal(layer.weight_gradient, tg.gradients(loss, [w])[0])


@pytest.mark.parametrize("training", [True, False])
def test_a_layers_activation_is_found_behind_a_normalisation(training):
    model = nn.Sequential(nn.Linear(2, 3), nn.BatchNorm1d(3), nn.Tanh(), nn.Linear(3, 1))
    x = tg.randn(4, 2)
    first, _ = tg.explain(model.train(training)(x).sum()).layers
    assert first.activation == "BatchNorm1d then tanh"
    np.testing.assert_allclose(first.a, model[:3](x).data)


def test_a_custom_op_that_mixes_elements_has_no_local_derivative_even_if_g_is_even():
    reverse = tg.Op("reverse", lambda x: x[::-1], lambda g, out, x: g[::-1])
    [step] = tg.explain(reverse(Tensor([1.0, 2.0], requires_grad=True))).steps
    assert (step.local, step.formula) == (None, "g[::-1]")


def test_formulas_have_the_brackets_that_they_need_and_no_others():
    x, y = (Tensor([1.0, 2.0], requires_grad=True, label=name) for name in "xy")
    m = Tensor(np.eye(2), requires_grad=True, label="M")
    assert [step.formula for step in tg.explain(x @ y).steps] == ["y", "x"]
    assert "(∂J/∂J) @ M = [1, 1] @ [[1, 0], [0, 1]]" in str(tg.explain(m @ x))
    assert "(∂J/∂J)/2" in str(tg.explain(m.mean(1)))
    assert "J = (x²)² = 3² = 9" in str(tg.explain(Value(3.0, "x²") ** 2))


def test_the_gradient_of_a_matrix_times_a_vector_is_an_outer_product():
    w = Tensor(np.ones((2, 3)), requires_grad=True)
    [step] = tg.explain(w @ Tensor([1.0, 2.0, 3.0], label="x")).steps
    assert step.formula == "outer(g, x)"


def test_an_explanation_needs_no_graphviz(tmp_path):
    program = """
import sys
sys.modules["graphviz"] = sys.modules["pygraphviz"] = None  # which makes importing them fail
import tinygrad_edu as tg
from tinygrad_edu.cli.command import run
for name in ("e.txt", "e.html", "e.tex"):
    tg.explain(tg.nn.Linear(2, 1)([1.0, 2.0])).save(name)
run(["explain", "x*x", "x=3", "--out", "command.txt"])
"""
    subprocess.run([sys.executable, "-Xutf8", "-c", program], cwd=tmp_path, check=True)
    saved = [path.read_text(encoding="utf-8") for path in tmp_path.iterdir()]
    assert ["Backward pass" in text for text in saved] == [True] * 4


def test_a_write_reads_as_an_assignment_and_each_version_has_a_name():
    said = lines(written())
    assert {
        "out₀ = [0, 0]",
        "out₁ = (out₀ with [0] ← v3) = ([0, 0] with [0] ← 1) = [1, 0]",
        "v4 = out₁[0] = [1, 0][0] = 1",
        "out = (out₁ with [1] ← v7) = ([1, 0] with [1] ← 2.5) = [1, 2.5]",
        "∂v4/∂out₁ = (zeros with [0] ← 1) = [1, 0]",
        "∂J/∂v3 = (∂J/∂out₁)[0] = [1.5, 0][0] = 1.5",
    } <= set(said)
    assert "((∂J/∂out) with [1] ← 0) = ([1, 1] with [1] ← 0) = [1, 0]" in " ".join(said)


def test_masked_and_augmented_writes():
    x = tracked([1.0, -2.0], "x")
    h = x * 2
    h.label = "h"
    h[h < 0] = 0
    h += x
    assert [line.rsplit(" = ", 2)[0] for line in lines(h)[3:6]] == [
        "h₀ = x·2",
        "h₁ = where(mask, 0, h₀)",
        "h = h₁ + x",
    ]


@pytest.mark.parametrize(("places", "formula"), [([1, 0], "g[i]"), ([0, 0], "g[i] ⊙ [0, 1]")])
def test_only_a_value_that_stays_written_has_a_gradient(places, formula):
    out = tg.zeros(2)
    out[places] = tracked([1.0, 2.0])
    [step] = tg.explain(out).steps
    assert step.formula == formula


def test_a_constant_that_was_written_to_has_versions_and_one_that_was_not_has_none():
    c, k = Tensor([1.0, 2.0], label="c"), Tensor([3.0, 4.0], label="k")
    y = tracked([1.0, 1.0], "c₀") * c * k
    c[0] = 5
    assert k.data[0] == 3  # which moves it to other memory
    assert lines(y * c * k)[1:5] == ["c₁ = [1, 2]", "k = [3, 4]", "c = [5, 2]", "c₀ = [1, 1]"]


def test_the_ops_inside_norms_and_margins_are_spelled_as_in_a_textbook():
    x, y = tracked([3.0, 4.0], "x"), Tensor([1.0, -1.0], label="y")

    def formula(node):
        return tg.explain(node).steps[0].formula

    assert formula(x.norm()) == "x/J"
    assert formula(tracked([0.0, 0.0], "x").norm()) == "(x/J) ⊙ [J ≠ 0]"
    assert formula(F.hinge_loss(x, y, reduction="sum")) == "−y ⊙ [y ⊙ x < 1]"
    assert formula(F.perceptron_loss(x, y, reduction="sum")) == "−y ⊙ [y ⊙ x ≤ 0]"
    assert "∂J/∂x = Σ ∂J/∂J = Σ [[1, 1], [1, 1]] = [2, 2]" in str(tg.explain(x.expand(2, 2)))
