"""Reading a model as columns of neurons, each fed by the column before it."""

from dataclasses import dataclass, field

import numpy as np

from ... import nn
from ...engine.node import Node
from ...inspection.numbers import lowered, raised
from ...models.base import Classifier, ProbabilisticClassifier
from ...models.basis import Features, Polynomial
from ...models.linear import SigmoidClassifier
from ...ops import products
from ...ops.arrays import Array, unwrap
from ..formulas.chain import Chain
from ..formulas.layers import Layer, find_layers
from .trial import Trial

MOST_LAYERS = 50


@dataclass
class Column:
    name: str
    activation: str
    weights: Array  # (units, inputs). If nothing is learnt here, True where an input is used
    biases: Array | None = None  # (units,)
    captions: list[str] = field(default_factory=list)  # of units that have no weights


def read_columns(trial: Trial) -> list[Column]:
    """The layers in the order that `forward` uses them; none, if they are not a plain stack."""
    chain, columns = trial.chain, []
    layers = find_layers(chain)
    if not layers or len(trial.shape) > 2 or not _is_stack(chain, layers):
        return []
    if len(layers) > MOST_LAYERS:
        raise ValueError(f"tg.draw shows at most {MOST_LAYERS} layers. Draw a part of the model")
    for depth, layer in enumerate(layers, start=1):
        parameters = [_parameters_of(z) for z in layer.sums]
        if not all(trial.owns(p) for row in parameters for p in row):
            return []
        if layer.sums[0].op is products.linear:
            weights, *biases = map(trial.read, parameters[0])
        else:
            rows = np.array([list(map(trial.read, row)) for row in parameters])
            weights, biases = rows[:, :-1], [rows[:, -1]]
        bias = biases[0] if biases else None
        columns.append(Column(f"layer {depth}", layer.activation, weights, bias))
        scope = chain.scope_of.get(layer.sums[0])
        if scope and scope.parent and isinstance(maxout := scope.parent.module, nn.Maxout):
            used = np.eye(maxout.out_features, dtype=bool).repeat(maxout.pieces, axis=1)
            columns.append(Column("maxout", "", used, captions=["max"] * len(used)))
    widths = [column.weights.shape[1] for column in columns] + [np.size(chain.value(chain.root))]
    if [trial.shape[-1], *(len(column.weights) for column in columns)] != widths:
        return []
    columns[-1].name = "output"
    columns[-1].activation = columns[-1].activation or _decision(trial.model, widths[-1])
    return [_basis(trial.basis), *columns] if trial.basis else columns


def _decision(model: nn.Module, scores: int) -> str:
    """What a classifier does with its scores. Its `forward` leaves that to the loss."""
    if isinstance(model, ProbabilisticClassifier):
        return "sigmoid" if scores == 1 or isinstance(model, SigmoidClassifier) else "softmax"
    if isinstance(model, Classifier):
        return "sign" if scores == 1 else "argmax"
    return ""


def _basis(features: Features) -> Column:
    """A feature uses an input if it changes when that input does."""
    n = features.in_features
    x = np.linspace(0.3, 0.8, n)
    phi = unwrap(features(np.vstack([x, x + 0.1 * np.eye(n), x - np.eye(n)])))
    used = (phi[1:] != phi[0]).reshape(2, n, -1).any(axis=0).T
    captions = [f"φ{lowered(i + 1)}" for i in range(len(used))]
    if isinstance(features.basis, Polynomial):
        captions = ["".join(map(_power, name.split())) for name in features.basis.names(n)]
    return Column("basis", "", used, captions=captions)


def _power(factor: str) -> str:
    """x₁², given x1^2."""
    i, _, exponent = factor[1:].partition("^")
    return f"x{lowered(i)}{raised(exponent)}"


def _parameters_of(z: Node) -> tuple[Node | None, ...]:
    """The weights and then the bias, among the operands of `linear` or of a weighted sum."""
    if z.op is products.linear:
        return z.inputs[1:]
    return (*z.inputs[: len(z.inputs) // 2], z.inputs[-1]) if not z.shape else (None,)


def _is_stack(chain: Chain, layers: list[Layer]) -> bool:
    """Whether each layer feeds the next one, and nothing skips a layer."""
    depth_of = {z: depth for depth, layer in enumerate(layers, start=1) for z in layer.sums}
    behind: dict[Node | None, set[int]] = {None: set()}  # the nearest layers behind each node
    for node in chain.order:
        behind[node] = set().union(*(behind[source] for source in node.inputs))
        if node.op is None and node not in chain.parameter_names:
            behind[node] = {0}
        elif node in depth_of:
            if behind[node] != {depth_of[node] - 1}:
                return False
            behind[node] = {depth_of[node]}
    return behind[chain.root] == {len(layers)}
