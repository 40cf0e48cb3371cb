import base64
import math
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree

import graphviz
import numpy as np
import pytest

import tinygrad_edu as tg
from tests.viz.examples import (
    AWKWARD,
    awkward,
    boxes,
    neuron,
    nodes,
    parts,
    scalar_network,
    tensor_network,
    words,
    written,
)
from tinygrad_edu import Tensor, Value, nn
from tinygrad_edu.nn.scalar import MLP


def edge_labels(picture):
    return sorted(" ".join(words(edge)) for edge in parts(picture, "edge"))


def outlines(picture):
    return {words(box)[0]: box.find("{*}path").attrib for box in parts(picture, "node")}


def test_a_box_has_name_op_value_and_gradient_and_a_constant_has_none():
    x = Value(3.0, "x")
    picture = tg.draw(x * 5 + 1)
    assert boxes(picture) == {
        "x": ["value", "3", "grad", "5"],
        "v1": ["= x·5", "value", "15", "grad", "1"],
        "J": ["= v1 + 1", "value", "16", "grad", "1"],
    }
    assert edge_labels(picture) == ["g × 1", "g × 5"]
    assert isinstance(picture.graph, graphviz.Digraph)


def test_x_times_x_has_two_edges_each_with_its_contribution():
    x = Value(3.0, "x")
    assert edge_labels(tg.draw(x * x * 2)) == ["g × 2", "g × 3 = 6", "g × 3 = 6"]


def test_a_neuron_shows_each_product():
    z = boxes(tg.draw(neuron()))["z"]
    assert z[1:7] == ["w₁·x₁ =", "1.6", "w₂·x₂ =", "-1.5", "b =", "0.5"]


def test_every_weight_of_a_scalar_network_is_named_in_its_neuron_with_its_gradient():
    model, loss = scalar_network()
    picture = tg.draw(loss)
    loss.backward()
    assert [words(frame) for frame in parts(picture, "cluster")] == [
        ["Layer layers.0"],
        ["Layer layers.1"],
    ]
    drawn = [box for box in boxes(picture).values() if "product" in box]
    for box, unit in zip(drawn, model.layers[0].neurons + model.layers[1].neurons, strict=True):
        for name, weight in unit.named_parameters():
            value, grad = map(float, box[box.index(name) + 1 :][:2])
            assert (value, grad) == pytest.approx((weight.data, weight.grad), rel=1e-3)
    assert sum(word.startswith("g × ") for box in drawn for word in box) == 2 * 4


def test_small_tensors_show_numbers_and_large_ones_shape_and_norm():
    small = Tensor([[1.0, -2.0]], requires_grad=True, label="small")
    large = Tensor(np.full((10, 10), 1e200), requires_grad=True, label="large")
    drawn = boxes(tg.draw((small**2).sum() + large.sum()))
    assert drawn["small"] == ["value", "1", "-2", "grad", "2", "-4"]
    assert drawn["large"] == ["value", "shape (10, 10)", "norm 1e201", "grad", "norm 10"]


def test_a_tensor_network_names_its_parameters_and_gives_the_matrix_rules():
    picture = tg.draw(tensor_network()[1])
    assert {"0.weight", "0.bias", "2.weight", "2.bias"} <= boxes(picture).keys()
    assert {"gᵀ @ x", "Σ g", "g @ weight", "g × (1 − v2²)"} <= set(edge_labels(picture))


def test_colour_gives_sign_and_size_and_outlines_mark_zero_and_infinity():
    big, small, down, flat, steep = (
        Value(0.0, n) for n in ("big", "small", "down", "flat", "steep")
    )
    looks = outlines(tg.draw(9 * big + small - 9 * down + flat.relu() + steep.sqrt()))
    red, _, blue = zip(
        *(bytes.fromhex(looks[n]["fill"][1:]) for n in ("big", "small", "down")), strict=True
    )
    assert red[0] < red[1] < blue[1]
    assert red[2] > blue[2]
    assert [name for name in looks if "stroke-dasharray" in looks[name]] == ["flat"]
    assert [name for name in looks if "stroke-width" in looks[name]] == ["steep"]


def test_the_zero_rule_is_marked_on_its_edge():
    assert "g × inf = 0 zero stays zero" in edge_labels(tg.draw(Value(0.0).sqrt() * 0))
    assert "zero stays zero" not in tg.draw(Value(0.0).sqrt() ** 2).svg()


def test_labels_are_shown_as_typed():
    assert set(AWKWARD) <= boxes(tg.draw(awkward())).keys()
    assert r"a\nb\x00" in boxes(tg.draw(Value(1.0, "a\nb\0")))


def test_an_op_or_a_layer_may_have_any_name():
    twice = tg.Op(r"<\N>", lambda x: 2 * x, lambda g, out, x: 2 * g)
    picture = tg.draw(twice(nn.Sequential({"</a>&": nn.Linear(1, 1)})([1.0])))
    assert boxes(picture)["J"][0] == r"= <\N>(v1)"
    assert words(parts(picture, "cluster")[0]) == ["Linear </a>&"]


@pytest.mark.parametrize("how", ["name", "number", "module", "list"])
def test_one_layer_can_be_collapsed(how):
    model, loss = tensor_network()
    drawn = boxes(
        tg.draw(loss, collapse={"name": "0", "number": 0, "module": model[0], "list": ["0"]}[how])
    )
    assert drawn.keys() == {"Linear 0", "v2", "2.weight", "2.bias", "v3", "J"}
    loss.backward()
    norm = math.hypot(*model[0].weight.grad.flat, *model[0].bias.grad)
    assert drawn["Linear 0"][:2] == ["15 parameters", f"with grad norm {norm:.4g}"]


def test_collapsed_layers_keep_their_order_and_their_shared_weights():
    layer = nn.Linear(2, 2)
    picture = tg.draw(layer(layer([1.0, 2.0])).sum() + layer.weight.sum(), collapse=True)
    assert [words(box)[0] for box in parts(picture, "node")].count("Linear") == 2
    assert "weight" in boxes(picture)
    assert len(parts(picture, "edge")) == 3 + 4  # from the weight, and between results


def test_a_large_network_is_summarised_by_layer():
    loss = MLP(2, [30, 30, 1])([1.0, 2.0]) ** 2
    assert boxes(tg.draw(loss)).keys() == {
        "Layer layers.0",
        "Layer layers.1",
        "Layer layers.2",
        "J",
    }
    with pytest.raises(ValueError, match="at most 600 nodes"):
        tg.draw(loss, collapse=False)


@pytest.mark.parametrize("show", [tg.draw, tg.explain, tg.stepper])
def test_a_huge_graph_is_refused_and_its_end_can_be_seen(show):
    y = Value(1.0)
    for _ in range(100_000):
        y = y + 1
    with pytest.raises(ValueError, match=r"has 100,001\. .*last=20"):
        show(y)
    with pytest.raises(ValueError, match="positive"):
        show(y, last=0)


@pytest.mark.parametrize("show", [tg.draw, tg.explain, tg.stepper])
def test_few_nodes_with_very_many_edges_are_refused(show):
    with pytest.raises(ValueError, match="edges, and this graph has 10,001"):
        show(tg.stack([Value(1.0)] * 10_001))


def test_last_keeps_the_true_gradients():
    x = Value(2.0, "x")
    drawn = boxes(tg.draw((x * x).exp() * x, last=1))
    assert drawn.keys() == {"x", "v2", "J"}
    assert drawn["v2"][0] == "= exp(…)"
    assert float(drawn["x"][-1]) == pytest.approx(9 * math.exp(4), rel=1e-3)


def test_an_edge_too_long_to_draw_is_written_in_its_box():
    x = y = Value(1.0, "x")
    for _ in range(60):
        y = y * x
    picture = tg.draw(y)
    written = sum(box.count("from x:") for box in boxes(picture).values())
    assert written > 0
    assert written + len(parts(picture, "edge")) == 2 * 60


def test_nothing_changes_a_gradient_and_backward_changes_no_picture():
    model, loss = tensor_network()

    def everything():
        return tg.draw(loss).svg(), str(tg.explain(loss)), tg.stepper(loss).html()

    before = everything()
    assert all(node.grad is None for node in nodes(loss))
    loss.backward()
    loss.backward()
    grads = [node.grad.copy() for node in nodes(loss)]
    model[0].weight.data *= 2
    assert everything() == before
    assert all(np.array_equal(node.grad, g) for node, g in zip(nodes(loss), grads, strict=True))


def test_values_and_tensors_mix_and_a_vector_counts_as_its_sum():
    picture = tg.draw(Value(2.0, "k") * Tensor([1.0, 3.0], requires_grad=True, label="t"))
    assert boxes(picture)["k"][-1] == "4"
    assert "∂sum(J)/∂node" in picture.svg()


@pytest.mark.parametrize(
    "graph", [neuron, lambda: scalar_network()[1], lambda: tensor_network()[1]]
)
def test_a_picture_fits_a_slide_and_a_notebook(graph):
    svg = tg.draw(graph())._repr_svg_()
    root = ElementTree.fromstring(svg)
    scale = min(1600 / int(root.get("width")), 900 / int(root.get("height")))
    assert 12 * scale >= 11  # pixels, for the smallest print
    assert "max-width:100%" in root.get("style")
    assert " id=" not in svg
    assert len(svg) < 35_000


def test_direction():
    wide, tall = (
        ElementTree.fromstring(tg.draw(tensor_network()[1], direction=d).svg())
        for d in ("LR", "TB")
    )
    assert int(wide.get("width")) > int(wide.get("height"))
    assert int(tall.get("width")) < int(tall.get("height"))


@pytest.mark.parametrize(
    ("suffix", "start"),
    [("svg", b"<svg"), ("PNG", b"\x89PNG"), ("pdf", b"%PDF"), ("dot", b"digraph")],
)
@pytest.mark.parametrize("subject", [neuron, lambda: MLP(2, [2, 1])])
def test_save(subject, suffix, start, tmp_path):
    tg.draw(subject()).save(tmp_path / f"g.{suffix}")
    assert (tmp_path / f"g.{suffix}").read_bytes().startswith(start)


@pytest.mark.parametrize("show", [tg.draw, tg.explain, tg.stepper])
def test_an_unknown_format_leaves_the_file_alone(show, tmp_path):
    path = tmp_path / "notes.py"
    path.write_text("mine")
    with pytest.raises(ValueError, match="can be saved as"):
        show(neuron()).save(path)
    assert path.read_text() == "mine"


def test_edits_to_the_graph_are_rendered():
    picture = tg.draw(neuron())
    picture.graph.node("extra", "a remark")
    assert "a remark" in boxes(picture)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: tg.draw(3.0), TypeError, "not float"),
        (lambda: tg.draw([Value(1.0)]), TypeError, "tg.stack"),
        (lambda: tg.draw(Tensor([1.0])), tg.GraphError, "requires_grad"),
        (lambda: tg.draw(neuron(), show="weights"), TypeError, "for a model"),
        (lambda: tg.draw(neuron(), direction="up"), ValueError, "'LR' or 'TB'"),
        (lambda: tg.draw(tensor_network()[1], collapse="9"), ValueError, "layers are 0, 1, 2"),
        (lambda: tg.draw(nn.Linear(1, 1), collapse=True), TypeError, "for a graph"),
    ],
)
def test_mistakes(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_threads_draw_the_same_picture():
    picture = tg.draw(neuron())
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(lambda _: picture.svg(), range(8)))) == 1


def test_a_fresh_process_needs_no_system_graphviz_and_keeps_stderr_for_the_user(tmp_path):
    program = """
import os, tinygrad_edu as tg
from tinygrad_edu.viz.pictures import picture

def noisy(*arguments, run=picture._run_graphviz):
    os.write(2, b"mine\\n")
    return run(*arguments)

picture._run_graphviz = noisy
os.environ["PATH"] = ""
for name in ("g.svg", "g.png", "g.pdf"):
    tg.draw(tg.Value(2.0, "w₁") ** 2).save(name)
"""
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"mine\n" * 4)  # once while the fonts load


def test_the_first_picture_of_the_readme_is_what_the_library_draws():
    committed = ElementTree.parse(Path(__file__).parents[2] / "docs/images/neuron.svg").getroot()
    drawn = ElementTree.fromstring(tg.draw(neuron()).svg())
    assert sorted(words(committed)) == sorted(words(drawn))


def test_a_shape_is_not_broken_over_two_lines():
    assert "shape=(2, 2, 2, 2))" in tg.draw(tg.randn(2, 2, 2, 2).requires_grad_().flatten()).svg()


def test_collapsing_something_that_is_no_layer_lists_the_layers():
    with pytest.raises(ValueError, match="Its layers are 0, 1, 2"):
        tg.draw(tensor_network()[1], collapse=2.5)


def test_a_notebook_also_gets_the_picture_as_an_image():
    y = Value(1.0) * 2
    y.label = '"><b>'
    picture = tg.draw(y)
    image = ElementTree.fromstring(picture._repr_html_().removesuffix(">") + "/>")
    assert y.label in image.get("alt")
    assert base64.b64decode(image.get("src").partition(",")[2]).decode() == picture.svg()


@pytest.mark.parametrize(
    "closing", ["os.close(2)", "os.closerange(0, 3)", "os.close(2); held = open(os.devnull)"]
)
def test_a_process_without_stderr_draws(closing, tmp_path):
    program = f"""
import os, sys, tinygrad_edu as tg
sys.stdout = sys.stderr = None  # as under pythonw
{closing}
for name in ("g.svg", "g.png"):
    tg.draw(tg.Value(2.0, "w") ** 2).save(name)
"""
    assert subprocess.run([sys.executable, "-c", program], cwd=tmp_path).returncode == 0
    assert "w" in words(ElementTree.parse(tmp_path / "g.svg").getroot())
    assert (tmp_path / "g.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("middle", ["x", "a + ", "<&>", "\0", "权"])
def test_a_very_long_name_keeps_its_two_ends(middle):
    name = f"start{middle * 20_000}end"
    op = tg.Op(name, lambda x: 2 * x, lambda g, out, x: 2 * g)
    y = op(nn.Sequential({name: nn.Linear(1, 1)})([1.0]) * Value(2.0, name))
    y.label = f"{name}!"
    picture = tg.draw(y)
    shortened = [key for key in boxes(picture) if key.startswith("start") and "…" in key]
    assert sorted(key[-3:] for key in shortened) == ["end", "nd!"]
    assert int(ElementTree.fromstring(picture.svg()).get("height")) < 2000
    assert shortened[0][-3:] in tg.stepper(y).html()


def test_each_version_of_a_tensor_has_its_own_box():
    picture = tg.draw(written())
    drawn = boxes(picture)
    assert (drawn["out₁"][0], drawn["out"][0]) == (
        "= (out₀ with [0] ← v3)",
        "= (out₁ with [1] ← v7)",
    )
    assert {"g[0]", "g[1]", "(g with [1] ← 0) = [1, 0]"} <= set(edge_labels(picture))
