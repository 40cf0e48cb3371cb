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
        names = [word for word in box if word[:2] in ("w⁽", "b⁽") and "=" not in word]
        for name, weight in zip(names, unit.parameters(), strict=True):
            value, grad = map(float, box[box.index(name) + 1 :][:2])
            assert (value, grad) == pytest.approx((weight.data, weight.grad), rel=1e-3)
    assert sum(word.startswith("g × ") for box in drawn for word in box) == 2 * 4


def test_small_tensors_show_numbers_and_large_ones_shape_and_norm():
    small = Tensor([[1.0, -2.0]], requires_grad=True, label="small")
    large = Tensor(np.full((10, 10), 1e200), requires_grad=True, label="large")
    drawn = boxes(tg.draw((small**2).sum() + large.sum()))
    assert drawn["small"] == ["value", "1", "-2", "grad", "2", "-4"]
    assert drawn["large"] == ["shape (10, 10)", "value", "norm 1e201", "grad", "norm 10"]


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


def test_a_shape_is_not_broken_over_two_lines():
    assert "shape=(2, 2, 2, 2))" in tg.draw(tg.randn(2, 2, 2, 2).requires_grad_().flatten()).svg()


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
