import numpy as np
import pytest

import tinygrad_edu as tg
from tests.viz.examples import parts, words
from tinygrad_edu import Tensor, models, nn
from tinygrad_edu.nn.scalar import MLP, Layer, Neuron


def said(picture):
    return [word for node in parts(picture, "node") for word in words(node)]


def small():
    model = nn.Linear(2, 1)
    model.weight.data, model.bias.data = [[1.5, -2.0]], [0.25]
    return model


def test_lines_show_weights_and_circles_biases():
    picture = tg.draw(small())
    assert said(picture) == [
        "input",
        "2 inputs",
        "x₁",
        "x₂",
        "output",
        "1 unit",
        "0.25",
        "1.5",
        "-2",
    ]
    up, down = (edge.find("{*}path").attrib for edge in parts(picture, "edge"))
    assert up["stroke"] != down["stroke"]
    assert float(up["stroke-width"]) < float(down["stroke-width"])


def test_lines_show_gradients():
    model = small()
    with pytest.raises(tg.GraphError, match="backward"):
        tg.draw(model, show="gradients")
    (2 * model([3.0, 4.0])).sum().backward()
    assert said(tg.draw(model, show="gradients"))[-3:] == ["2", "6", "8"]


def test_each_number_lies_on_its_own_line():
    model = nn.Linear(3, 2)
    model.weight.data = [[11, 12, 13], [21, 22, 23]]
    model.bias.data = [1, 2]
    at = {
        words(node)[0]: np.array([float(node.find("{*}text").get(axis)) for axis in "xy"])
        for node in parts(tg.draw(model), "node")
    }
    for i, unit in enumerate("12"):
        for j, x in enumerate(["x₁", "x₂", "x₃"]):
            (dx, dy), (px, py) = at[unit] - at[x], at[f"{i + 1}{j + 1}"] - at[x]
            assert py == pytest.approx(px * dy / dx, abs=5)


@pytest.mark.parametrize(
    ("make", "description", "lines"),
    [
        (lambda: Neuron(3), "3-1", 3),
        (lambda: Layer(2, 3), "2-3", 6),
        (lambda: MLP(2, [4, 1]), "2-4-1", 12),
        (lambda: MLP(1, [1, 1, 2]), "1-1-1-2", 4),
        (lambda: models.Perceptron(2), "2-1", 2),
        (lambda: models.MLPClassifier(4, 3, hidden=(5,)), "4-5-3", 35),
        (lambda: models.Autoencoder(6, 2), "6-2-6", 24),
        (lambda: nn.Sequential(nn.Flatten(), nn.Linear(2, 3, bias=False), nn.Step()), "2-3", 6),
        (lambda: nn.Linear(2, 2).requires_grad_(False).to(tg.float32), "2-2", 4),
        (
            lambda: nn.Sequential(nn.Linear(784, 100), nn.Linear(100, 10)),
            "784-100-10",
            8 * 8 + 8 * 10,
        ),
    ],
)
def test_kinds_of_model(make, description, lines):
    with tg.no_grad():
        picture = tg.draw(make())
    assert f"A {description} network" in repr(picture)
    assert len(parts(picture, "edge")) == lines


def test_a_wide_layer_says_how_many_units_are_left_out():
    assert {"784 inputs", "… 776 more …", "x₇₈₄"} <= set(said(tg.draw(nn.Linear(784, 2))))


class Backwards(nn.Module):
    def __init__(self, skip=False):
        self.last, self.first, self.skip = nn.Linear(3, 3), nn.Linear(2, 3), skip

    def forward(self, x):
        self.hidden = self.first(x).sigmoid()
        return self.last(self.hidden) + self.hidden if self.skip else self.last(self.hidden)


def test_layers_and_activations_are_those_that_forward_uses():
    picture = tg.draw(Backwards())
    assert "A 2-3-3 network" in repr(picture)
    assert "3 units, sigmoid" in said(picture)


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (lambda: models.LogisticRegression(2), {"1 unit, sigmoid"}),
        (lambda: models.Perceptron(2), {"1 unit, sign"}),
        (lambda: models.MLPClassifier(2, 3), {"3 units, softmax"}),
        (lambda: nn.Maxout(2, 3), {"6 units", "max"}),
        (lambda: models.LinearRegression(2, basis=models.Polynomial(2)), {"x₁²", "x₁x₂"}),
        (lambda: Backwards(skip=True), {"Linear first", "Linear last", "add"}),
        (
            lambda: nn.Sequential(nn.Conv2d(1, 2, 3), nn.Flatten(), nn.Linear(72, 3)),
            {"(1, 1, 8, 8)", "Conv2d 0", "(1, 2, 6, 6)", "219 parameters"},
        ),
    ],
)
def test_outputs_and_layers_that_are_not_plain_neurons(model, expected):
    assert expected <= set(said(tg.draw(model())))


def test_a_basis_function_is_joined_to_the_inputs_that_it_uses():
    picture = tg.draw(models.LinearRegression(2, basis=models.Polynomial(2)))
    assert len(parts(picture, "edge")) == 6 + 5


def test_a_model_whose_input_cannot_be_guessed_is_refused():
    with pytest.raises(ValueError, match=r"tg.draw\(model\(x\)"):
        tg.draw(nn.ReLU())


def test_the_model_and_the_random_numbers_are_left_alone():
    model = nn.Sequential(nn.Linear(2, 3), nn.BatchNorm1d(3), nn.Dropout(), nn.Linear(3, 1))
    state = model.state_dict()
    tg.manual_seed(1)
    tg.draw(model)
    drawn = tg.randn(1).item()
    tg.manual_seed(1)
    assert drawn == tg.randn(1).item()
    assert model.training
    np.testing.assert_equal(model.state_dict(), state)


def test_weights_that_are_not_finite_stand_out():
    model = small()
    model.weight.data = Tensor([[np.nan, 0.0]]).data
    assert said(tg.draw(model))[-2:] == ["NaN", "0"]
