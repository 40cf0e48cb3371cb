import re
import shutil
import subprocess
import sys

import numpy as np
import pytest

import tinygrad_edu as tg
from tests.viz.examples import (
    AWKWARD,
    awkward,
    lines,
    neuron,
    nodes,
    scalar_network,
    tensor_network,
    tracked,
    visible,
    written,
)
from tinygrad_edu import Tensor, Value, nn
from tinygrad_edu.nn.scalar import MLP
from tinygrad_edu.ops.products import weighted_sum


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


def test_a_constant_that_was_written_to_has_versions_and_one_that_was_not_has_none():
    c, k = Tensor([1.0, 2.0], label="c"), Tensor([3.0, 4.0], label="k")
    y = tracked([1.0, 1.0], "c₀") * c * k
    c[0] = 5
    assert k.data[0] == 3  # which moves it to other memory
    assert lines(y * c * k)[1:5] == ["c₁ = [1, 2]", "k = [3, 4]", "c = [5, 2]", "c₀ = [1, 1]"]


def test_a_weighted_sum_with_an_array_as_a_weight_is_no_neuron():
    z = weighted_sum(tracked([1.0, 2.0]), tracked(3.0), 4.0, 5.0, 0.0)
    assert tg.explain(z).layers == []
