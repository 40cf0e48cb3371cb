"""The chain rule for one weight and one sample.

The part of the network that the weight can move is built again from `Value`s, with the network's
own ops and numbers. `explain` and `stepper` then do the rest.
"""

from itertools import pairwise
from typing import Any

import numpy as np

from ..engine.node import Node
from ..engine.value import Value
from ..functions.shaping import stack
from ..inspection.numbers import lowered, number, raised
from ..nn import functional as F
from ..ops.products import weighted_sum
from ..viz.explain import explain
from ..viz.formulas.chain import Step
from .network import Layer, layers_of
from .run import Run
from .views import Json, input_names

MOST_EDGES = 600  # between the weight and the loss


def nearest(run: Run, sizes: list[int], sample: int = 0, weight: Any = (0, 0, 0)) -> Json:
    """A pick that exists: samples and neurons may have gone since it was made."""
    r, i, j = weight
    exists = r + 1 < len(sizes) and i < sizes[r + 1] and j < sizes[r]
    sample = max(0, min(sample, len(run.y) - 1))
    return {"sample": sample, "weight": weight if exists else (0, 0, 0)}


def graph(run: Run, sample: int, weight: list[int]) -> tuple[Node, list[Node]]:
    """The sample's loss J, and the path from the weight to its neuron's output.

    `weight` is [layer, neuron, input], where the input -1 is the bias. A network that is no plain
    stack of layers, or is too wide, gives its own graph of tensors, and no path.
    """
    output, y = run.look(run.x[[sample]]), run.y[[sample]]
    layers, (r, i, j) = layers_of(output, run.network), weight
    widths = [1, *(layer.z.shape[1] for layer in layers[r + 1 :])]
    if not layers or sum(a * b for a, b in pairwise(widths)) > MOST_EDGES:
        return _named(run.cost(output, y), "J"), []
    x, w, b = layers[r].numbers
    z = float(layers[r].z.raw[0, i])
    if j < 0:
        start = Value(b[i], _name("b", r, i))
        total = start + Value(z - b[i], "rest")
    else:
        start = Value(w[i, j], _name("w", r, i) + "," * (max(w.shape) > 9) + lowered(j + 1))
        # A user's model may have scaled x, or made features of it, before its first layer.
        is_x = not r and (not run.is_own or np.array_equal(x, run.x[[sample]]))
        source = Value(x[0, j], input_names(run)[j] if is_x else _name("a", r - 1, j))
        total = weighted_sum(start, source, Value(z - start.data * source.data, "rest"))
    path = [start, *_neuron(layers[r], r, i, total)]

    moving = {i: path[-1]}  # the neurons of a layer that depend on the weight
    for s, layer in enumerate(layers[r + 1 :], start=r + 1):
        x, w, b = layer.numbers
        rest = np.delete(w, list(moving), 1) @ np.delete(x[0], list(moving)) + b
        sums = [
            weighted_sum(*w[k, list(moving)].tolist(), *moving.values(), float(rest[k]))
            for k in range(len(w))
        ]
        moving = {k: _neuron(layer, s, k, z)[-1] for k, z in enumerate(sums)}
    scores = [moving.get(k, a) for k, a in enumerate(layers[-1].output[0].tolist())]
    if run.loss_name == "own":
        loss = run.cost(_named(stack(scores), "scores").reshape(1, -1), y)
    else:
        guess = scores[0] if len(scores) == 1 else _named(stack(scores), "scores")
        loss = getattr(F, run.loss.function)(guess, run.loss.targets(y).squeeze().tolist())
    return _named(loss, "J"), path


def _neuron(layer: Layer, r: int, i: int, z: Any) -> list[Node]:
    """z, and then each of the layer's elementwise ops, for neuron i alone."""
    nodes = [_named(z, _name("z", r, i))]
    for node in layer.after:
        operands = [
            float(np.broadcast_to(a, node.shape)[0, i]) if source is None else nodes[-1]
            for source, a in zip(node.inputs, node.saved[1:], strict=False)
        ]
        nodes.append(node.op(*operands, **node.options))  # type: ignore[misc]
    if layer.after:
        _named(nodes[-1], _name("a", r, i))
    return nodes


def _name(letter: str, layer: int, neuron: int) -> str:
    return f"{letter}{raised(f'({layer + 1})')}{lowered(neuron + 1)}"


def _named(node: Any, label: str) -> Any:
    node.label = label
    return node


def reading(run: Run, sample: int, weight: list[int]) -> Json:
    """∂J/∂w as a product of factors, and the first factor as a sum over the next layer."""
    loss, path = graph(run, sample, weight)
    samples = run.samples
    target = run.raw_y[sample]
    inputs = ", ".join(_signed(a, 3) for a in run.x[sample, :4]) + ", …" * (samples.width > 4)
    label = samples.whole.target_names[target] if samples.labels else _signed(run.y[sample], 3)
    about = f"{'Standardised, ' * samples.is_scaled}x = ({inputs}); target: {label}; "
    about += f"its loss is J = {number(loss.item())}"
    if not path:
        more = "This graph is too intricate for single numbers, but the stepper shows its tensors."
        return {"about": f"{about}. {more}", "factors": []}
    explanation = explain(loss, depth=99)
    steps = [step for step in explanation.steps if step.input in set(path[:-1])]
    onward = [step for step in explanation.steps if step.input is path[-1]][::-1]
    upstream = f"∂J/∂{path[-1].label}"
    return {
        "about": f"{about}; {path[0].label} = {_signed(path[0].item())}",
        "name": f"∂J/∂{path[0].label}",
        "value": _signed(explanation.rate(path[0])),
        "factors": [
            [upstream, _onward(onward), _signed(explanation.rate(path[-1]))],
            *(
                [step.name, (step.formula or "").replace("-", "−"), _signed(step.local)]
                for step in steps
            ),
        ],
        "terms": [
            [f"∂J/∂{step.node.label} × {step.name}", _signed(step.upstream), _signed(step.local)]
            for step in onward
            if step.node.op is weighted_sum
        ],
    }


def _onward(steps: list[Step]) -> str:
    if steps[0].node.op is weighted_sum:
        return "from further on"
    return (steps[0].node.label == "J" and steps[0].formula) or "from the loss"


def _signed(x: Any, digits: int = 4) -> str:
    return number(np.sum(x), digits).replace("-", "−")
