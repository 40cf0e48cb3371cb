"""`nn.scalar`, and programs written for micrograd's public names."""

import math
import random

import numpy as np
import pandas as pd
import pytest

import tinygrad_edu as tg
from tests.engine.kinds import close_to, tracked
from tinygrad_edu import Tensor, Value, nn
from tinygrad_edu.nn.scalar import MLP, Layer, Module, Neuron


def neuron(**options):
    made = Neuron(2, **options)
    made.w, made.b = [Value(2.0), Value(-3.0)], Value(0.5)
    return made


@pytest.mark.parametrize(
    ("options", "output", "name"),
    [
        ({}, 0, "ReLU"),
        ({"nonlin": False}, -0.5, "Linear"),
        ({"activation": "tanh"}, math.tanh(-0.5), "Tanh"),
        ({"activation": "sign"}, -1, "Sign"),
        ({"activation": tg.exp}, math.exp(-0.5), "Exp"),
        ({"activation": nn.Step}, 0, "Step"),
        ({"activation": nn.LeakyReLU(0.5)}, -0.25, "LeakyReLU"),
    ],
)
def test_activations(options, output, name):
    unit = neuron(**options)
    assert (unit([1, 1]).data, repr(unit)) == (output, f"{name}Neuron(2)")


@pytest.mark.parametrize(
    "holder", [list, tuple, np.array, Tensor, pd.Series, lambda x: map(Value, x)]
)
def test_a_sample_of_any_kind(holder):
    unit = neuron()
    y = unit(holder([4, 1]))
    y.backward()
    assert (type(y), y.data, [p.grad for p in unit.parameters()]) == (Value, 5.5, [4, 1, 1])


def test_gradients_reach_the_inputs():
    values, tensor = [Value(4.0), Value(1.0)], tracked([4.0, 1.0])
    (neuron()(values) + neuron()(tensor)).backward()
    assert [x.grad for x in values] == tensor.grad.tolist() == [2, -3]


@pytest.mark.parametrize("holder", [list, np.array, pd.DataFrame])
def test_a_batch_gives_a_list(holder):
    assert [y.data for y in neuron()(holder([[4, 1], [1, 0]]))] == [5.5, 2.5]


def test_a_layer_of_one_neuron_can_feed_another():
    assert type(Layer(2, 1)([1, 2])) is Value
    assert len(MLP(2, [1, 1, 3])([1, 2])) == 3


@pytest.mark.parametrize("model", [Neuron(3), Layer(3, 2), MLP(3, [2, 1])])
@pytest.mark.parametrize("features", [2, 4])
def test_the_wrong_number_of_inputs(model, features):
    with pytest.raises(ValueError, match=f"expects 3 inputs but got {features}"):
        model([1.0] * features)


def test_an_unknown_activation():
    with pytest.raises(ValueError, match=r"'tanh'.*not 'swish'"):
        MLP(2, [2, 1], "swish")


def test_weights_come_from_pythons_random_in_order():
    random.seed(7)
    model = MLP(2, [2, 1])
    random.seed(7)
    wanted = [x for _ in range(3) for x in (random.uniform(-1, 1), random.uniform(-1, 1), 0)]
    assert [p.data for p in model.parameters()] == wanted
    assert str(model) == (
        "MLP of [Layer of [ReLUNeuron(2), ReLUNeuron(2)], Layer of [LinearNeuron(2)]]"
    )


def test_an_expression_in_micrograds_manner():
    def program(u, v, relu):
        p = u * v - v**2
        q = 3 - u / 2
        p += p + 4
        q += 2 * q + relu(u - v) + (-p)
        q *= relu(v + u) + 1
        out = (p - q) ** 2 / 50.0
        out += 7.0 / q
        return out

    u, v = Value(3.0), Value(-2.0)
    out = program(u, v, lambda x: x.relu())
    out.backward()

    def plain(u, v):  # a tiny imaginary step gives the derivative with no rounding error
        return program(u, v, lambda x: x if x.real > 0 else 0)

    assert f"{out.data:.4f}" == f"{plain(3.0, -2.0):.4f}"
    slopes = plain(3 + 1e-20j, -2).imag * 1e20, plain(3, -2 + 1e-20j).imag * 1e20
    assert (u.grad, v.grad) == close_to(slopes)


def test_two_moons_in_micrograds_manner():
    random.seed(1)
    angles = np.linspace(0, np.pi, 12)
    arc = np.c_[np.cos(angles), np.sin(angles)]
    points, labels = np.r_[arc, [1, 0.5] - arc], np.repeat([-1, 1], 12)
    model = MLP(2, [8, 8, 1])
    for k in range(100):
        scores = list(map(model, [list(map(Value, point)) for point in points]))
        hinges = [(1 + -label * score).relu() for label, score in zip(labels, scores, strict=True)]
        loss = sum(hinges) * (1.0 / len(hinges)) + 1e-4 * sum(p * p for p in model.parameters())
        model.zero_grad()
        loss.backward()
        for p in model.parameters():
            p.data -= (1.0 - 0.9 * k / 100) * p.grad
    assert [score.data > 0 for score in scores] == list(labels > 0)


def test_a_module_in_micrograds_manner():
    class Line(Module):
        def __init__(self):
            self.w = np.array([Value(2.0), Value(1.0)])

        def __call__(self, x):
            return np.dot(self.w, [x, 1])

        def parameters(self):
            return list(self.w)

    line = Line()
    line(5.0).backward()
    assert [p.grad for p in line.parameters()] == [5, 1]
    line.zero_grad()
    assert [p.grad for p in line.parameters()] == [0, 0]
