"""Units that sit on the flat part of their activation, and so pass no gradient back.

Healthy networks have some: half of all ReLUs are off for any one sample, and a trained tanh is
often near ±1. So a finding takes more than chance would give, the more so the fewer the samples.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...engine.node import Node
from ...inspection.network import RECURRENT, Network
from ...ops import arithmetic, elementary, losses, piecewise, recurrent
from ...ops.arrays import Array, Shape
from ..wording import describe, layer_name, shown
from .findings import Finding

_KINDS = {
    piecewise.relu: "ReLU",
    recurrent.rnn_relu: "ReLU",
    elementary.tanh: "tanh",
    recurrent.rnn_tanh: "tanh",
    elementary.sigmoid: "sigmoid",
}
FLAT, VERY_FLAT = 0.02, 0.001  # a slope, as a fraction of the activation's steepest
BATCH = 16  # from this many samples on, what holds for all of them says something about a unit


@dataclass
class Units:
    """One layer's activations, with a row for each sample and a column for each unit."""

    kind: str
    node: Node  # the first of them in the graph
    z: Array  # what went in
    g: Array  # the gradient that came back
    place: str
    layer: str | None


@dataclass
class _Layer:
    """A layer's activation nodes, under the parameter that tells one unit from another."""

    first: Any
    units: dict[Any, list[Any]] = field(default_factory=dict)


def dead_or_saturated(network: Network) -> Iterator[Finding]:
    """A finding for each layer in which too many units are stuck."""
    layers = list(_layers(network))
    if not layers:
        return
    is_blocked = not any(np.any(network.grad(node)) for node in network.order if node.op is None)
    logs = (elementary.log, losses.binary_cross_entropy)
    logged = network.upstream_of(node for node in network.order if node.op in logs)
    for units in layers:
        if units.kind == "ReLU":
            finding = _dead(units, is_blocked)
        elif units.node in network.hidden or units.node is network.result:
            finding = _saturated(units, network.is_solved)
        else:  # an output may well be sure of itself, and a logarithm undoes its flatness
            finding = None if units.node in logged else _stalled(units)
        if finding is not None:
            yield finding


def _dead(units: Units, is_blocked: bool) -> Finding | None:
    samples, count = units.z.shape
    highest = units.z.max(0)
    dead = highest <= 0
    scale = max(highest.max(), 1.0)
    far = highest < -(1.5 if samples >= BATCH else 5 if samples >= 4 else 20) * scale
    if dead.all():
        is_fault = samples >= 4 or count * samples >= 24 or (is_blocked and units.g.any())
    else:
        is_fault = samples >= BATCH and count >= 16 and dead.mean() >= 0.9
    if not is_fault and far.mean() < 0.1:
        return None
    inputs = "this input" if samples == 1 else f"all {samples} inputs"
    which = f" (units {np.flatnonzero(dead).tolist()})" if 1 < count > dead.sum() <= 8 else ""
    subject = f"{dead.sum()} of the {count} ReLU units" if count > 1 else "the ReLU unit"
    return Finding(
        "dead",
        f"In {units.place}, {subject} {'are' if dead.sum() > 1 else 'is'} dead{which}: for "
        f"{inputs} the sum is at most {shown(highest[dead].max())}, so the output is 0 and no "
        "gradient passes back.",
        "Lower the learning rate, since one large step can push a unit below 0 for good. Also "
        "check the biases, standardise the inputs, or use LeakyReLU.",
        units.node,
        units.layer,
    )


def _slopes(units: Units) -> Array:
    """As a fraction of the steepest. A sigmoid is a tanh of half its input, shifted and halved."""
    slopes: Array = np.cosh(units.z / (2 if units.kind == "sigmoid" else 1)) ** -2.0
    return slopes


def _saturated(units: Units, is_solved: bool) -> Finding | None:
    slopes = _slopes(units)
    if is_solved and np.median(slopes) > VERY_FLAT**2:
        return None  # this is how a network becomes sure of the right answer
    flat = slopes < FLAT
    constant = flat.all(0) & (np.abs(np.sign(units.z).mean(0)) == 1)  # always at the same end
    if flat.size < 2 * BATCH:
        is_fault = bool(np.all(slopes < VERY_FLAT))
    else:
        most = 0.6 if flat.shape[1] >= 16 else 0.8
        is_fault = bool(flat.mean() >= most or (len(flat) >= BATCH and constant.mean() >= 0.25))
    advice = "Standardise the inputs, start from smaller weights, or lower the learning rate."
    return _saturation(units, flat, "", advice) if is_fault else None


def _stalled(units: Units) -> Finding | None:
    """Outputs that are flat although the loss wants them to turn back."""
    pull = units.g * np.sign(units.z)
    stalled = (_slopes(units) < FLAT) & (pull > 0.1 / pull.size)
    if stalled.mean() < 0.25:
        return None
    advice = "Give the raw scores to a cross-entropy loss, or start from smaller weights."
    return _saturation(units, stalled, " at the wrong end", advice)


def _saturation(units: Units, flat: Array, where: str, advice: str) -> Finding:
    subject, size = f"the {units.kind} is", f"its input is {shown(units.z.flat[0])}"
    if flat.size > 1:
        subject = f"{flat.mean():.0%} of the {units.kind} activations are"
        size = f"their inputs are typically ±{shown(np.median(np.abs(units.z[flat])), 3)}"
    return Finding(
        "saturated",
        f"In {units.place}, {subject} saturated{where}: {size}, where the slope is under "
        f"{FLAT:.0%} of its steepest, so little gradient passes back.",
        advice,
        units.node,
        units.layer,
    )


def _layers(network: Network) -> Iterator[Units]:
    """Gather each unit's activations, from all the samples and time steps that the graph holds."""
    if not any(node.op in _KINDS for node in network.order):
        return
    owner: dict[Node | None, Any] = {}  # the parameter that acted last on each node
    layers: dict[Any, _Layer] = {}
    layer_of_unit: dict[Any, _Layer] = {}
    for node in network.order:
        sources = [source for source in node.inputs if source is not None]
        parameter = network.parameter_in(sources) if sources else node
        if parameter is None:
            parameter = owner[max(sources, key=lambda source: source.order)]
        owner[node] = parameter
        if node.op in _KINDS and 0 not in node.shape and not _is_cost(network, node):
            count = node.shape[_unit_dim(node.shape, parameter)] if node.shape else 0
            unit = (node.op, parameter, count)
            if unit not in layer_of_unit:
                key = unit if node.shape else (node.op, network.scalar_layer(node))
                layer_of_unit[unit] = layers.setdefault(key, _Layer(node))
            layer_of_unit[unit].units.setdefault(unit, []).append(node)
    for layer in layers.values():
        yield _tabulate(network, layer)


def _is_cost(network: Network, node: Any) -> bool:
    """A hinge, relu(1 - y z), or a penalty, relu(w - 1), is meant to be zero."""
    if node.op is not piecewise.relu or node in network.hidden or node in network.scope_of:
        return False
    z = node.inputs[0]
    if z.op in (arithmetic.add, arithmetic.sub) and z.inputs[1] is None:
        z = z.inputs[0]
        if z.op is None:
            return True
    if z.op is arithmetic.add:
        return z.inputs[0] is None or any(
            x is not None and x.op is arithmetic.neg for x in z.inputs
        )
    return z.op in (arithmetic.sub, arithmetic.neg, arithmetic.mul) and node is not network.root


def _tabulate(network: Network, layer: _Layer) -> Units:
    def table(read: Callable[[Node], Any]) -> Array:
        columns = [
            np.concatenate([_by_unit(read(node), unit[1]) for node in nodes])
            if layer.first.shape
            else np.array([[read(node)] for node in nodes])
            for unit, nodes in layer.units.items()
        ]
        samples = max(map(len, columns))  # a unit that was used less often repeats its samples
        return np.hstack([np.resize(c, (samples, c.shape[1])) for c in columns]).astype(float)

    node = layer.first
    name = layer_name(network.layer_of(node))
    place = f"layer {name}" if name else describe(network, node)
    if not name and len(layer.units) > 1:
        place = f"the layer of {place}"
    return Units(_KINDS[node.op], node, table(_input), table(network.grad), place, name)


def _input(node: Node) -> Any:
    return recurrent.summed_input(*node.saved[1:]) if node.op in RECURRENT else node.saved[1]


def _unit_dim(shape: Shape, parameter: Node) -> int:
    """The units lie along the last dimension, but those of a convolution are its channels."""
    return -3 if len(shape) == 4 or (len(shape) == 3 and len(parameter.shape) == 4) else -1


def _by_unit(x: Array, parameter: Node) -> Array:
    x = np.moveaxis(x, _unit_dim(x.shape, parameter), -1)
    return x.reshape(-1, x.shape[-1])
