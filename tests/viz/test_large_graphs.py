"""Collapsed layers, `last`, and the limits on a graph's size."""

import math

import pytest

import tinygrad_edu as tg
from tests.viz.examples import (
    boxes,
    parts,
    tensor_network,
    words,
)
from tinygrad_edu import Value, nn
from tinygrad_edu.nn.scalar import MLP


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
    picture = tg.draw(y, collapse=False, direction="LR")
    written = sum(box.count("from x:") for box in boxes(picture).values())
    assert written > 0
    assert written + len(parts(picture, "edge")) == 2 * 60


def test_collapsing_something_that_is_no_layer_lists_the_layers():
    with pytest.raises(ValueError, match="Its layers are 0, 1, 2"):
        tg.draw(tensor_network()[1], collapse=2.5)
