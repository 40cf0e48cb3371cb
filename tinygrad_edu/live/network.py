"""The network that the knobs describe, its loss, and reading any network's layers off its graph."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from .. import models, nn
from ..engine.node import Node
from ..errors import ShapeError
from ..functions.shaping import cat
from ..nn import functional as F
from ..nn.data import outputs
from ..nn.functional.arguments import as_node
from ..ops import activations, elementary, products
from ..ops.arrays import Array
from .data import Samples
from .setup import ACTIVATIONS, CLASS_LOSSES, INITS, NUMBER_LOSSES, TERMS, Setup


class Terms(nn.Module):
    """The inputs, followed by some products of them."""

    def __init__(self, in_features: int, factors: list[list[int]]) -> None:
        self.in_features, self.factors = in_features, factors

    def forward(self, x: Any) -> Any:
        x = as_node(x)
        return cat([x, *(x[..., i].prod(-1, keepdim=True) for i in self.factors)], -1)


def new_network(setup: Setup, n_inputs: int, n_classes: int) -> nn.Sequential:
    network = nn.Sequential()
    if setup.terms:
        network.append(Terms(n_inputs, [list(TERMS[term]) for term in setup.terms]))
    n_outputs = setup.scores if n_classes == 2 else max(n_classes, 1)
    sizes = [n_inputs + len(setup.terms), *setup.hidden, n_outputs]
    for depth, (before, after) in enumerate(pairwise(sizes)):
        if depth:
            network.append(ACTIVATIONS[setup.activation]())
        if depth and setup.dropout:
            network.append(nn.Dropout(setup.dropout))
        network.append(nn.Linear(before, after))
    if init := INITS[setup.init]:
        for layer in network:
            if isinstance(layer, nn.Linear):
                init(layer.weight)
                nn.init.zeros_(layer.bias)  # type: ignore[arg-type]
    return network


@dataclass
class Loss:
    """A loss of (output, y), where y holds class numbers or else the numbers to predict."""

    name: str
    n_classes: int  # 0 for regression
    n_outputs: int

    def __post_init__(self) -> None:
        needed = max(self.n_classes, 1)
        if self.n_outputs != needed and (self.n_classes, self.n_outputs) != (2, 1):
            task = f"{self.n_classes} classes need" if self.n_classes else "one number needs"
            hint = '. To predict a number, pass task="number"' * (self.n_outputs == 1)
            raise ShapeError(f"the model has {self.n_outputs} outputs, but {task} {needed}{hint}")

    @property
    def function(self) -> str:
        """Its name in nn.functional."""
        name = (CLASS_LOSSES if self.n_classes else NUMBER_LOSSES)[self.name]
        is_binary = name == "cross_entropy" and self.n_outputs == 1
        return "binary_cross_entropy_with_logits" if is_binary else name

    @property
    def sign_classes(self) -> list[int]:
        """If the targets are +1 and -1, the class for which each output should be +1."""
        if not self.n_classes or self.name == "cross-entropy":
            return []
        return [1] if self.n_outputs == 1 else list(range(self.n_classes))

    def targets(self, y: Array) -> Array:
        if self.sign_classes:
            return np.where(y[:, None] == self.sign_classes, 1, -1)
        return y[:, None] if self.n_outputs == 1 else y

    def __call__(self, output: Any, y: Any) -> Any:
        return getattr(F, self.function)(output, self.targets(np.asarray(y).reshape(-1)))

    def shares(self, z: Array) -> Array:
        """For each row, how strongly it is put in each class, from 0 to 1. The largest wins."""
        if self.name == "cross-entropy":
            return np.asarray(F.softmax(np.hstack([0 * z, z]) if z.shape[1] == 1 else z, 1))
        z = np.hstack([-z, z]) if z.shape[1] == 1 else z
        ranked = np.sort(z, axis=1)
        # A class's lead over its best rival, halved: for one score that is ±z, so the margin is 1.
        lead = (z - np.where(z == ranked[:, -1:], ranked[:, -2:-1], ranked[:, -1:])) / 2
        if self.name == "perceptron":  # which has no margin, and so no scale
            lead = lead / (0.1 * abs(lead).max() or 1)
        return np.asarray((1 + lead.clip(-1, 1)) / 2)


class TwoScores(models.Classifier):
    """Two classes that each have a score, where a Classifier's would share one."""

    def guesses(self, x: Any) -> Array:
        return np.asarray(outputs(self, x).argmax(1))


def dressed(network: nn.Module, samples: Samples, loss: Loss) -> models.Model:
    """The network as one of `tg.models`, which takes and gives the table's own units and labels."""
    model: models.Model
    if not loss.n_classes:
        model = models.Regressor(network)
    elif loss.n_classes == loss.n_outputs == 2:
        model = TwoScores(network)
    elif loss.name == "cross-entropy":
        model = models.ProbabilisticClassifier(network, loss.n_classes)
    else:
        model = models.Classifier(network, loss.n_classes)
    model.loss = loss  # type: ignore[method-assign, assignment]
    if samples.is_scaled:
        model.learn_names(
            features=list(samples.whole.feature_names), classes=samples.labels or None
        )
        model.remember(x_mean=samples.x_scale.mean, x_std=samples.x_scale.std)
        if not loss.n_classes:
            model.remember(y_mean=np.asarray(samples.y_scale.mean), y_std=samples.y_scale.std)
    return model.eval()  # dropout is on only during a step


def scores_of(output: Any) -> Any:
    """A classifier's scores, even if it went on to turn them into probabilities."""
    is_squashed = output.op in (elementary.sigmoid, activations.softmax)
    return output.inputs[0] if is_squashed else output


class Layer(NamedTuple):
    """z = W x + b, and then the elementwise ops that make it the layer's output."""

    z: Node
    after: list[Node]

    @property
    def output(self) -> Array:
        return np.asarray([self.z, *self.after][-1].raw)

    @property
    def numbers(self) -> tuple[Array, Array, Array]:
        """x, W and b."""
        _, x, weight, *bias = self.z.saved
        return x, weight, bias[0] if bias else np.zeros(len(weight))


def layers_of(output: Node, network: nn.Module) -> list[Layer]:
    """Walk back from the output. There are no layers, unless they hold all the parameters."""
    layers, after, node = list[Layer](), list[Node](), output
    while node.op is not None:
        sources = [x for x in node.inputs if x is not None]
        if node.op is products.linear and all(x.op is None for x in sources[1:]):
            layers.insert(0, Layer(node, after))
            after = []
        elif node.op.elementwise and len(sources) == 1 and sources[0].shape == node.shape:
            after.insert(0, node)
        else:
            break
        node = sources[0]
    held = sum(len(layer.z.inputs) - 1 for layer in layers)
    is_stack = held == len(network.parameters()) and all(len(x.z.shape) == 2 for x in layers)
    return layers if is_stack else []
