"""Reading a model as columns of neurons, each fully connected to the column before it."""

import copy
from dataclasses import dataclass

import numpy as np

from ... import nn
from ...engine.grad_mode import enable_grad
from ...engine.node import Node
from ...engine.tensor import Tensor
from ...engine.value import Value
from ...errors import GraphError
from ...functions.shaping import stacked
from ...nn.scalar import Neuron
from ...ops import products
from ...ops.arrays import Array, unwrap
from ..formulas.chain import Chain
from ..formulas.layers import Layer, find_layers

MOST_LAYERS = 50


@dataclass
class Column:
    name: str
    activation: str
    weights: Array  # (units, inputs)
    biases: Array | None  # (units,)


def read_columns(model: nn.Module, show: str) -> list[Column]:
    """The layers in the order that `forward` uses them, found by running a copy of the model."""
    twin = copy.deepcopy(model).eval().requires_grad_()
    originals = dict(zip(twin.parameters(), model.parameters(), strict=True))
    if show == "gradients" and all(p.grad is None for p in originals.values()):
        raise GraphError("the model has no gradients to show. Call loss.backward() first")

    def read(parameter: Node | None) -> Array:
        if parameter not in originals:
            raise _not_a_stack(model)
        original = originals[parameter]
        found = unwrap(original) if show == "weights" else original.grad
        return np.zeros(original.shape) if found is None else np.asarray(found)

    chain, layers = _traced(twin)
    if len(layers) > MOST_LAYERS:
        raise ValueError(f"tg.draw shows at most {MOST_LAYERS} layers. Draw a part of the model")
    columns = []
    for depth, layer in enumerate(layers, start=1):
        first = layer.sums[0]
        if first.op is products.linear:
            weights, *biases = map(read, _parameters_of(first))
        else:
            rows = np.array([[read(p) for p in _parameters_of(z)] for z in layer.sums])
            weights, biases = rows[:, :-1], [rows[:, -1]]
        name = f"layer {depth}" if depth < len(layers) else "output"
        columns.append(Column(name, layer.activation, weights, biases[0] if biases else None))
    if not _is_stack(chain, layers, columns):
        raise _not_a_stack(model)
    return columns


def _parameters_of(z: Node) -> tuple[Node | None, ...]:
    """The weights and then the bias, among the operands of `linear` or of a weighted sum."""
    return (
        z.inputs[1:] if z.op is products.linear else (*z.inputs[: len(z.inputs) // 2], z.inputs[-1])
    )


def _traced(model: nn.Module) -> tuple[Chain, list[Layer]]:
    """Any layer might be the first, so try an input of the size that each one expects."""
    modules, failure = model.modules(), None
    tries: list[Tensor | list[Value]] = [
        Tensor(np.ones((1, n)), requires_grad=True)
        for n in dict.fromkeys(m.in_features for m in modules if isinstance(m, nn.Linear))
    ]
    widths = dict.fromkeys(len(m.w) for m in modules if isinstance(m, Neuron))
    tries += [[Value(1.0) for _ in range(n)] for n in widths]
    for x in tries:
        try:
            with enable_grad():
                chain = Chain(stacked(model(x)))
        except (ValueError, TypeError, IndexError, NotImplementedError) as error:
            failure = failure or error
        else:
            return chain, find_layers(chain)
    raise _not_a_stack(model) from failure


def _is_stack(chain: Chain, layers: list[Layer], columns: list[Column]) -> bool:
    """Whether each layer feeds the next one, unit for unit, and nothing skips a layer."""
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
    widths = [column.weights.shape[1] for column in columns[1:]] + [
        np.size(chain.value(chain.root))
    ]
    fits = [len(column.weights) for column in columns] == widths
    return fits and behind[chain.root] == {len(layers)}


def _not_a_stack(model: nn.Module) -> ValueError:
    return ValueError(
        "tg.draw(model) needs Linear layers or scalar neurons, one layer after another, which "
        f"this {type(model).__name__} is not. Draw its graph instead: "
        "tg.draw(model(x), collapse=True)"
    )
