"""What is drawn and read is what the network really computes."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tinygrad_edu as tg
from tests.live.talk import ask, levels, reply, train
from tinygrad_edu import live, nn
from tinygrad_edu.live import chain, start
from tinygrad_edu.plot import style
from tinygrad_edu.viz.pictures import colours


def linear_layers(session):
    return [module for module in session.run.model.modules() if isinstance(module, nn.Linear)]


def test_the_regions_are_the_models_probabilities():
    session = start(data="iris", inputs=[0, 2, 3], axes=[2, 1])
    frame = train(session, 5)
    (left, bottom), (right, top) = frame["scene"]["bounds"]
    mean = session.run.samples.train.x[:, 0].mean()
    expected = session.run.model.predict_proba([[mean, top, left], [mean, bottom, right]])
    found = levels(frame["regions"])[:, [0, -1], [0, -1]].T
    np.testing.assert_allclose(found, expected, atol=1e-4)
    assert "petal width" in frame["scene"]["axes"][0]


def test_each_neuron_has_its_own_map():
    session = start(hidden=[3], init="large", activation="sigmoid")
    frame = ask(session)
    (left, _), (_, top) = frame["scene"]["bounds"]
    expected = session.run.network[:2]([[left, top]]).data[0]
    assert frame["sizes"] == [2, 3, 1]
    np.testing.assert_allclose(2 * levels(frame["neurons"][1])[:, 0, 0] - 1, expected, atol=1e-3)


def test_the_edges_are_the_weights_or_their_gradients():
    session = start(penalty="L2", strength=0.1)
    weights = train(session, 1)["edges"]
    gradients = ask(session, view={"edges": "gradients"})["edges"]
    model, (x, y), layers = session.run.model, session.run.samples.train, linear_layers(session)
    model.zero_grad()
    (model.loss(model(x), y) + 0.1 * sum((a.weight**2).sum() for a in layers)).backward()
    for layer, w, g in zip(layers, weights, gradients, strict=True):
        np.testing.assert_allclose(w, np.column_stack([layer.weight.data, layer.bias.data]))
        np.testing.assert_allclose(g, np.column_stack([layer.weight.grad, layer.bias.grad]))


@pytest.mark.parametrize(
    "knobs",
    [
        {"dropout": 0.3},
        {"data": "blobs", "classes": 3, "activation": "leaky ReLU", "terms": ["x1 x2"]},
        {"data": "blobs", "classes": 3, "loss": "hinge", "activation": "GELU"},
        {"data": "wave", "activation": "none"},
        {"scores": 2, "loss": "squared", "activation": "sigmoid"},
    ],
    ids=str,
)
def test_the_chain_rule_gives_the_networks_gradient_for_every_weight(knobs):
    session = start(hidden=[2, 3], **knobs)
    run = session.run
    run.cost(run.look(run.x[[7]]), run.y[[7]]).backward()
    for r, layer in enumerate(linear_layers(session)):
        expected = np.column_stack([layer.bias.grad, layer.weight.grad])
        for (i, j), gradient in np.ndenumerate(expected):
            reading = chain.reading(run, 7, [r, i, j - 1])
            number = lambda text: float(text.replace("−", "-"))  # noqa: E731
            factors = [number(factor[-1]) for factor in reading["factors"]]
            assert number(reading["value"]) == pytest.approx(gradient, rel=1e-3)
            assert np.prod(factors) == pytest.approx(gradient, rel=2e-3)
            terms = [number(a) * number(b) for _, a, b in reading["terms"]]
            assert bool(terms) == (r < 2)
            assert not terms or abs(sum(terms) - factors[0]) <= 2e-3 * np.abs(terms).sum()


def test_a_pick_that_has_gone_becomes_one_that_exists():
    view = {"pick": {"sample": 900, "weight": [2, 0, 7]}, "reading": True}
    frame = ask(start(hidden=[3]), view=view)
    assert frame["pick"] == {"sample": 199, "weight": [0, 0, 0]}
    assert frame["reading"]["name"] == "∂J/∂w⁽¹⁾₁₁"


def test_the_largest_network_fits_the_stepper():
    session = start(hidden=[12] * 5, data="blobs", classes=6)
    loss, path = chain.graph(session.run, 0, [0, 11, 1])
    assert path[0].label == "w⁽¹⁾₁₂,₂"
    assert len(tg.stepper(loss)) > 200


def test_an_expression_is_explained_as_on_the_command_line():
    frame = ask(start(), "expression", expression="x*y + sin(x)", values="x = 2, y=-3")
    command = [sys.executable, "-m", "tinygrad_edu", "explain", "x*y + sin(x)", "x=2", "y=-3"]
    assert frame["text"].strip() == subprocess.check_output(command, encoding="utf-8").strip()
    assert "Backward" in frame["page"]
    error = reply(start(), "expression", expression="open('f')", values="")["error"]
    assert error.startswith("there is no function open")


def test_the_colours_are_those_of_the_pictures():
    css = (Path(live.__file__).parent / "front" / "controls.css").read_text("utf-8")
    assert f"--positive: {colours.POSITIVE_LINE};" in css
    assert f"--negative: {colours.NEGATIVE_LINE};" in css
    assert f"--classes: {' '.join(style.COLORS).lower()}" in css
