"""Which module call made each node, and what the modules call their parameters."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from ..engine.node import Node
from ..nn.module import Call, Module


@dataclass(eq=False)
class Scope:
    """One call of a module."""

    module: Module
    name: str  # its dotted name in the outermost module, such as "network.0"; "" for that one
    parent: "Scope | None"
    outputs: list[Node] = field(default_factory=list)
    nodes: list[Node] = field(default_factory=list)  # those that no inner call made, in order

    @property
    def title(self) -> str:
        return f"{type(self.module).__name__} {self.name}".rstrip()


def find_scopes(order: Sequence[Node]) -> list[Scope]:
    """The module calls in a graph, in the order in which they began."""
    calls: dict[int, tuple[Call, list[Node]]] = {}
    for node in order:
        call = node.scope
        while call is not None:
            _, start, _, inner = call
            calls.setdefault(start, (call, []))[1].append(node)
            call = inner

    # Calls nest like brackets, so one sweep through the creation numbers sorts everything out.
    events: list[tuple[int, Node | None]] = [(start, None) for start in calls]
    events += [(node.order, node) for node in order if node.op is not None]
    scopes: list[Scope] = []
    open_calls: list[tuple[int, Scope]] = []
    for time, made in sorted(events, key=lambda event: event[0]):
        while open_calls and open_calls[-1][0] < time:
            open_calls.pop()
        current = open_calls[-1][1] if open_calls else None
        if made is None:
            (module, _, stop, _), outputs = calls[time]
            scopes.append(Scope(module, "", current, outputs))
            open_calls.append((stop, scopes[-1]))
        elif current is not None:
            current.nodes.append(made)
    return scopes


def name_scopes(scopes: Sequence[Scope]) -> dict[Node, str]:
    """Fill in each scope's name, and return the parameters' names.

    If the graph has several separate modules, their names begin with "linear1", "linear2", etc.
    """
    modules = list(dict.fromkeys(scope.module for scope in scopes))
    inner = {id(m) for module in modules for m in module.modules()[1:]}
    owners = [m for m in modules if id(m) not in inner] or modules[:1]
    several = sum(bool(owner.parameters()) for owner in owners) > 1
    module_names: dict[int, str] = {}
    parameter_names: dict[Node, str] = {}
    seen: Counter[str] = Counter()
    for owner in owners:
        kind = type(owner).__name__.lower()
        seen[kind] += 1
        prefix = f"{kind}{seen[kind]}." if several else ""
        for name, module in owner.named_modules():
            module_names.setdefault(id(module), (prefix + name).rstrip("."))
        for name, parameter in owner.named_parameters():
            parameter_names.setdefault(parameter, prefix + name)
    for scope in scopes:
        scope.name = module_names.get(id(scope.module), "")
    return parameter_names
