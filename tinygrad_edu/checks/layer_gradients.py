"""How large the gradient is in each layer."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

from ..engine.node import Node
from ..engine.value import Value
from ..inspection.network import Network, Use
from ..inspection.numbers import size_of


class LayerGradient(NamedTuple):
    """The gradient in a layer z = W a + b."""

    name: str
    norm: float  # of ∂J/∂W
    rms: float  # the root mean square of its elements, which is fair to layers of different sizes
    delta: float  # the norm of δ = ∂J/∂z, over all the samples


def gradients_by_layer(node: Node) -> list[LayerGradient]:
    """The size of the gradient in each layer behind `node`, first layer first.

    A layer is a weight tensor, or the weights of scalar neurons side by side. No `.grad` changes.

    >>> from tinygrad_edu import Tensor
    >>> w = Tensor([[1.0], [1.0]], requires_grad=True, label="w")
    >>> gradients_by_layer(([[3.0, 4.0]] @ w).sum())[0][:2]
    ('w', 5.0)
    """
    network = Network(node)
    return [measure(network, name, uses) for name, uses in uses_by_layer(network)]


def uses_by_layer(network: Network) -> list[tuple[str, list[Use]]]:
    """Each layer's name and the uses of its weights, in order of depth."""
    layers: dict[Any, list[Use]] = {}
    layer_of_weight: dict[Node, Any] = {}
    for use in network.uses:
        weight = use.weights[0]
        if weight not in layer_of_weight:
            is_scalar = isinstance(weight, Value)
            layer_of_weight[weight] = network.scalar_layer(use.node) if is_scalar else weight
        layers.setdefault(layer_of_weight[weight], []).append(use)
    in_order = sorted(layers.items(), key=lambda layer: network.depth[layer[1][0].node])
    return [
        (_name(network, key, uses[0]) or f"layer {number}", uses)
        for number, (key, uses) in enumerate(in_order, start=1)
    ]


def _name(network: Network, key: Any, use: Use) -> str:
    if isinstance(key, int | str):
        return key if isinstance(key, str) else ""
    name = network.given_name(key)
    scope = network.scope_of.get(use.node)
    if scope is not None and name.rpartition(".")[2] == "weight":
        return scope.name or type(scope.module).__name__
    return name


def measure(network: Network, name: str, uses: list[Use]) -> LayerGradient:
    """The gradient in the layer that has these uses."""
    weights = dict.fromkeys(weight for use in uses for weight in use.weights)
    size = gradient_norm(network, weights)
    count = sum(math.prod(weight.shape) for weight in weights)
    delta = gradient_norm(network, (use.node for use in uses))
    return LayerGradient(name, size, size / math.sqrt(count or 1), delta)


def gradient_norm(network: Network, nodes: Iterable[Node]) -> float:
    """The norm of these nodes' gradients, taken together."""
    return math.hypot(*(size_of(network.grad(node)) for node in nodes))
