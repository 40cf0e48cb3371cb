"""Graphs that the tests of pictures, explanations and the stepper have in common."""

import base64
import re
from html import unescape
from xml.etree import ElementTree

import numpy as np

from tinygrad_edu import Tensor, Value, explain, nn, zeros
from tinygrad_edu.engine.backward import topological_order
from tinygrad_edu.nn import functional as F
from tinygrad_edu.nn.scalar import MLP, Neuron

AWKWARD = [
    r"\nabla", r"\N\G\l\\", "<b>", "a|b{c}", "\"it's\"", "w₁", "</script>", "&lt;&#65;", "]",
    "$x^2$ 5% #_~", "{steps}", "δ⁽¹⁾", "<!--", "naïve",
]  # fmt: skip


def tracked(data, label=""):
    return Tensor(data, requires_grad=True, label=label)


def lines(node, **options):
    return [line.strip() for line in str(explain(node, **options)).splitlines()]


def neuron():
    unit = Neuron(2, activation="tanh")
    unit.w, unit.b = [Value(0.8, "w₁"), Value(1.5, "w₂")], Value(0.5, "b")
    y = unit([Value(2.0, "x₁"), Value(-1.0, "x₂")])
    y.label, y.inputs[0].label = "y", "z"
    return y


def scalar_network():
    model = MLP(2, [4, 1], activation="tanh")
    return model, (model([Value(1.0, "x₁"), Value(-2.0, "x₂")]) - 1) ** 2


def tensor_network(samples=2, hidden=3):
    model = nn.Sequential(nn.Linear(4, hidden), nn.Tanh(), nn.Linear(hidden, 2))
    x = np.random.default_rng(0).normal(size=(samples, 4))
    return model, F.cross_entropy(model(x), np.arange(samples) % 2)


def written():
    """A recurrence that is written into a tensor, one element at a time."""
    w, x, out = Value(0.5, "w"), Tensor([1.0, 2.0], requires_grad=True, label="x"), zeros(2)
    out.label = "out"
    for t in range(2):
        out[t] = w * out[t - 1] + x[t]
    return out.sum()


def awkward():
    return sum(Value(2.0, label) ** 2 for label in AWKWARD)


def nodes(root):
    return topological_order(root)


def words(element):
    return [text.text.replace("\xa0", " ").strip() for text in element.findall(".//{*}text")]


def parts(picture, kind):
    """The groups of the SVG that draw each "node", "edge" or "cluster"."""
    groups = ElementTree.fromstring(picture.svg()).findall(".//{*}g")
    return [group for group in groups if group.get("class") == kind]


def boxes(picture):
    """Each box's words, under the first of them."""
    return {words(box)[0]: words(box)[1:] for box in parts(picture, "node") if words(box)}


def pictures(html):
    """The SVG text of each image in the HTML."""
    return [base64.b64decode(x).decode() for x in re.findall(r'base64,(.*?)"', html)]


def visible(html):
    return unescape(re.sub(r"<(style|script)>.*?</\1>|<[^>]*>", "", html, flags=re.DOTALL))
