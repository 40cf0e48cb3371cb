"""Names for the nodes that have none: after the variable, or the layer, that each goes into."""

from collections import Counter
from collections.abc import Mapping, Sequence

from ..engine.node import Node
from ..nn.scalar import Neuron
from .numbers import lowered, raised
from .scopes import Scope


class Variable(str):
    """A label that `tg.label` took from a variable."""

    __slots__ = ()


def after_variables(
    given: Mapping[Node, str], users: Mapping[Node, list[Node]], scopes: Sequence[Scope]
) -> dict[Node, str]:
    """h.1, h.2, … on the way to h. What a module returned is linear1, linear2, …"""
    names, taken, counts = dict(given), set(given.values()), Counter[str]()

    def numbered(stem: str) -> str:
        counts[stem] += 1
        while f"{stem}{counts[stem]}" in taken:
            counts[stem] += 1
        taken.add(name := f"{stem}{counts[stem]}")
        return name

    for scope in scopes:
        for node in scope.outputs:
            names[node] = names[node] or numbered(type(scope.module).__name__.lower())
    goal: dict[Node, str] = {}
    for node in reversed(names):
        goal[node] = names[node] or (goal[users[node][0]] if users[node] else "v")
    return {node: name or numbered(f"{goal[node]}.") for node, name in names.items()}


def neuron_weights(scopes: Sequence[Scope]) -> dict[Node, str]:
    """w⁽ʳ⁾ᵢⱼ is the weight of input j in neuron i of layer r, and b⁽ʳ⁾ᵢ is that neuron's bias."""
    layers: dict[object, list[Neuron]] = {}
    for scope in scopes:
        if isinstance(scope.module, Neuron):
            owner = scope.parent.module if scope.parent else None
            known = layers.setdefault(owner, [])
            if scope.module not in known:
                family = owner.modules() if owner else [*known, scope.module]
                known[:] = [module for module in family if isinstance(module, Neuron)]
    if sum(map(len, layers.values())) < 2:
        return {}
    names: dict[Node, str] = {}
    for r, neurons in enumerate(layers.values(), start=1):
        layer = raised(f"({r})") if len(layers) > 1 else ""
        for i, neuron in enumerate(neurons, start=1):
            comma = "," * (max(len(neurons), len(neuron.w)) > 9)
            names[neuron.b] = f"b{layer}{lowered(i)}"
            for j, w in enumerate(neuron.w, start=1):
                names[w] = f"w{layer}{lowered(i)}{comma}{lowered(j)}"
    return names
