"""Layers that are put together so that they cannot learn what they might, at any learning rate."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from ...engine.node import Node
from ...engine.tensor import Tensor
from ...inspection.network import Network, Use
from ...nn.layers import Dropout
from ...nn.module import Module, Parameter
from ...ops import activations, arithmetic, products
from ...ops.arrays import Array
from ...ops.windows import conv2d
from ..layer_gradients import uses_by_layer
from ..wording import called, listed
from .findings import Finding

_AFFINE = (products.linear, products.matmul, products.weighted_sum, conv2d)


def layers_of(network: Network) -> list[tuple[str, list[Use]]]:
    """The layers z = W a + b, by name."""
    return [(name, uses) for name, uses in uses_by_layer(network) if uses[0].node.op in _AFFINE]


def by_unit(uses: list[Use], read: Any) -> Array:
    """A layer's weights, or their gradients, with a row for each unit."""
    node, weights = uses[0]
    if node.op is products.weighted_sum:
        neurons = {use.weights[0]: use.weights for use in uses if len(use.weights) == len(weights)}
        return np.array([[read(w) for w in row] for row in neurons.values()])
    w = np.asarray(read(weights[0]))
    if node.op is products.matmul:  # x @ W has a column for each unit; x @ W.T and W @ x do not
        w = w.T if node.inputs[1] is weights[0] else w
    return w.reshape(len(w) if w.ndim > 1 else 1, w.size // max(len(w), 1) if w.ndim > 1 else -1)


def identical_units(network: Network) -> Iterator[Finding]:
    """Equal units part only if they get different gradients, from different weights above them."""
    layers = layers_of(network)
    for (name, uses), (_, above) in pairwise(layers):
        if uses[0].node not in network.hidden or not _rows_agree(w := by_unit(uses, network.value)):
            continue
        if _rows_agree(by_unit(above, network.value).T) or _rows_agree(by_unit(uses, network.grad)):
            start = f"are all {w.flat[0]:.3g}" if np.ptp(w) == 0 else "are the same"
            yield Finding(
                "symmetric",
                f"The weights of the {len(w)} units in {called(name)} {start}. Units that start "
                "alike get alike gradients and stay alike, so the layer does the work of one unit.",
                "Start from small random weights, as nn.Linear does by itself. Only biases may "
                "all start at one number.",
                uses[0].node,
                name,
            )
            return


def _rows_agree(w: Array) -> bool:
    return len(w) > 1 and w.size > 0 and bool(np.abs(w - w[0]).max() <= 1e-6 * np.abs(w).max())


def stacked_linear_layers(network: Network) -> Iterator[Finding]:
    """W₂ (W₁ x) = (W₂ W₁) x. A narrow middle, as in an autoencoder, is taken to be meant."""
    layers = layers_of(network)
    layer_of = {use.node: (name, uses) for name, uses in layers for use in uses}
    for name, uses in layers[1:]:
        node = uses[0].node
        below = layer_of.get(_behind(network, _activations(uses[0])))
        if below is None or below[1] is uses or _is_a_code(network, below[1], uses):
            continue
        yield Finding(
            "linear",
            f"The output of {called(below[0])} goes into {called(name)} with no non-linearity "
            "between them. W₂(W₁x) = (W₂W₁)x, so the two can learn no more than one layer can.",
            "Put an activation between them, such as ReLU or tanh, and check that its result is "
            "used: h = h.relu().",
            node,
            name,
        )
        return


def _activations(use: Use) -> Any:
    """The operand that is weighed: for a scalar neuron, the first of them."""
    node: Any = use.node
    if node.op is products.weighted_sum:
        return node.inputs[len(node.inputs) // 2]
    return node.inputs[1 if is_made_of(node.inputs[0], use.weights[0]) else 0]


def is_made_of(node: Node | None, source: Node) -> bool:
    """Whether it is the source, or an op on that alone, as W.T is."""
    return node is source or (node is not None and set(node.inputs) == {source})


def _behind(network: Network, node: Any) -> Any:
    """Go back through biases, dropout, batch norm and reshaping, while nothing branches off."""
    while node is not None and node.op is not None and node.op is not products.weighted_sum:
        if len(network.users[node]) > 1:
            return None
        if node.op in _AFFINE:
            break
        is_batch_norm = node.op is activations.standardize and 0 in node.options["dims"]
        is_dropout = node in network.scope_of and isinstance(network.scope_of[node].module, Dropout)
        is_affine = node.op.moves or node.op in (arithmetic.add, arithmetic.mul)
        if not (is_affine or is_batch_norm or is_dropout):
            return None
        sources = [x for x in node.inputs if x is not None and network.depth[x]]
        node = sources[0] if len(sources) == 1 else None
    return node


def _is_a_code(network: Network, below: list[Use], above: list[Use]) -> bool:
    middle, inputs = by_unit(below, network.value).shape
    outputs = len(by_unit(above, network.value))
    is_inner = network.depth[below[0].node] > 1
    return middle < min(inputs, outputs) and (is_inner or outputs >= inputs)


def without_gradient(network: Network) -> Iterator[Finding]:
    """The parameters of the models in the graph that are not in it, and the reverse."""
    models = list(dict.fromkeys(scope.module for scope in network.scopes if scope.parent is None))
    inside = set(network.order)
    names = network.parameter_names.items()
    yield from unreached([(name, p) for p, name in names if p.requires_grad and p not in inside])
    yield from unlisted(models, network)


def unreached(parameters: list[tuple[str, Node]]) -> Iterator[Finding]:
    """The finding for these parameters, which no gradient came to."""
    if parameters:
        yield Finding(
            "no-gradient",
            f"No gradient reaches {listed([name for name, _ in parameters])}: the loss is not "
            "computed from them by recorded ops, so they cannot learn.",
            "Look for a .detach(), .data, .item(), NumPy call, no_grad or new Tensor(...) that "
            "cuts the graph, or a layer that forward never calls. To freeze a parameter on "
            "purpose, set requires_grad = False.",
            parameters[0][1],
            None,
        )


def unlisted(models: Iterable[Module], network: Network, known: Any = ()) -> Iterator[Finding]:
    """Tracked tensors that a module holds and uses, but that `parameters()` does not list."""
    inside = set(network.order)
    for prefix, module in (pair for model in models for pair in model.named_modules()):
        for name, held in vars(module).items():
            for x in held if isinstance(held, list | tuple) else [held]:
                if not isinstance(x, Tensor) or x not in inside or x in known:
                    continue
                origins = [x] if x.op is None else [y for y in x.inputs if y is not None]
                if all(y.op is None and not isinstance(y, Parameter) for y in origins):
                    yield Finding(
                        "no-gradient",
                        f"{f'{prefix}.{name}'.lstrip('.')} is tracked, but it is not an "
                        "nn.Parameter. So parameters() leaves it out, and it is never trained.",
                        f"Write self.{name} = nn.Parameter(...), with any scaling inside.",
                        x,
                        prefix or None,
                    )
                    return
