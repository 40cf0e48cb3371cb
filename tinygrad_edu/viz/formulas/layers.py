"""Finding the fully connected layers in a graph, however they were written."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field

import numpy as np

from ...engine.node import Node
from ...inspection.network import WEIGHING
from ...inspection.numbers import Numbers
from ...nn import BatchNorm1d, LayerNorm
from ...ops import Op, activations, arithmetic, products
from ...ops.arrays import Array
from .chain import Chain

LONGEST_NORMALISATION = 24  # ops


@dataclass(eq=False)
class Layer:
    """z = W x + b and a = f(z), with δ = ∂J/∂z. A batch has a row for each sample."""

    name: str
    activation: str  # the name of f, or "" if there is none
    z: Numbers
    a: Numbers
    delta: Numbers
    weight_gradient: Array | None  # ∂J/∂W, in the shape of W; None if W is frozen
    sums: list[Node] = field(repr=False)  # the nodes that hold z


def find_layers(chain: Chain) -> list[Layer]:
    """`linear`s, products with a weight matrix, and scalar neurons that share their inputs."""
    layers = [layer for node in chain.ops if (layer := _tensor_layer(chain, node))]
    calls: dict[Hashable, list[Node]] = defaultdict(list)  # of each neuron, one for each sample
    for node in chain.ops:
        n = len(node.inputs) // 2
        if node.op is products.weighted_sum and not any(map(np.ndim, node.saved[1 : n + 1])):
            calls[_identify(node, range(n))].append(node)
    neighbours: dict[Hashable, list[list[Node]]] = defaultdict(list)
    for sums in calls.values():
        n = len(sums[0].inputs) // 2
        neighbours[_identify(sums[0], range(n, 2 * n)), len(sums)].append(sums)
    layers += [_scalar_layer(chain, neurons) for neurons in neighbours.values()]
    return sorted(layers, key=lambda layer: layer.sums[0].order)


def _identify(node: Node, positions: range) -> Hashable:
    inputs, saved = node.inputs, node.saved
    return tuple(repr(saved[i + 1]) if inputs[i] is None else id(inputs[i]) for i in positions)


def _only_user(chain: Chain, node: Node) -> Node | None:
    return chain.users[node][0] if len(chain.users[node]) == 1 else None


def _activated(chain: Chain, z: Node) -> tuple[Node, str]:
    """f(z) and the name of f, if all that is done with z is to apply f; otherwise z and "".

    A normalisation layer on the way is part of f.
    """
    names: list[str] = []
    while (a := _only_user(chain, z)) is not None and a in chain.scope_of:
        module = chain.scope_of[a].module
        if not isinstance(module, BatchNorm1d | LayerNorm):
            break
        z, names = a, [type(module).__name__]
    if not names and (normalised := _normalised(chain, z)) is not None:
        z, a, names = normalised, _only_user(chain, normalised), ["normalisation"]
    if (
        a is not None
        and a.op
        and _is_activation(a.op)
        and len(a.inputs) == 1
        and a.shape == z.shape
    ):
        z, names = a, [*names, a.op.name]
    return z, " then ".join(names)


def _normalised(chain: Chain, z: Node) -> Node | None:
    """The end of a normalisation of z that was written by hand, such as γ·(z − μ)/σ + β.

    All the paths from z meet there, one of them by way of a statistic, and a function follows.
    """
    seen, waiting = {z}, set(chain.users[z])
    while waiting and len(seen) < LONGEST_NORMALISATION:
        node = min(waiting, key=lambda node: node.order)
        if node.op in WEIGHING:
            return None
        seen.add(node)
        waiting = waiting - {node} | set(chain.users[node])
        if len(waiting) == 1 and (a := _only_user(chain, node)) is not None and a.op:
            has_statistic = any(math.prod(x.shape) < math.prod(z.shape) for x in seen)
            is_function = _is_activation(a.op) and len(a.inputs) == 1
            if has_statistic and is_function and node.shape == z.shape and len(chain.users[z]) > 1:
                return node
    return None


def _is_activation(op: Op) -> bool:
    is_softmax = op in (activations.softmax, activations.log_softmax)
    return is_softmax or (op.elementwise and op.kind != "loss")


def _tensor_layer(chain: Chain, node: Node) -> Layer | None:
    z = node
    if node.op is products.linear:
        weight = node.inputs[1]
    elif node.op is products.matmul:
        matrices = [weight for weight in chain.weights(node) if len(weight.shape) == 2]
        if not matrices:
            return None
        weight, biased = matrices[0], _only_user(chain, node)
        if biased is not None and biased.op is arithmetic.add:
            z = biased if any(x is None or x.op is None for x in biased.inputs) else node
    else:
        return None
    a, activation = _activated(chain, z)
    gradient = None if weight is None else chain.grad(weight)
    name = chain.place(node) or chain.name(z)
    return Layer(name, activation, chain.value(z), chain.value(a), chain.grad(z), gradient, [z])


def _scalar_layer(chain: Chain, neurons: list[list[Node]]) -> Layer:
    def collected(find: Callable[[Node], Numbers]) -> Array:
        rows = np.array([[find(z) for z in sums] for sums in neurons]).T
        return rows[0] if len(rows) == 1 else rows

    first = neurons[0][0]
    weights = [sums[0].inputs[: len(first.inputs) // 2] for sums in neurons]
    is_frozen = any(w is None for row in weights for w in row)
    scope = chain.layer_of(first)
    return Layer(
        (scope.name if scope else "") or chain.name(first),
        _activated(chain, first)[1],
        collected(chain.value),
        collected(lambda z: chain.value(_activated(chain, z)[0])),
        collected(chain.grad),
        None
        if is_frozen
        else np.array([[chain.grad(w) for w in row if w is not None] for row in weights]),
        [z for sums in neurons for z in sums],
    )
