"""Which module calls get a frame in the picture, and which are folded into a single box."""

from collections import Counter
from collections.abc import Iterable, Iterator

from ...engine.node import Node
from ...inspection import Scope
from ...nn import Module, Sequential
from ...nn.scalar import Neuron
from ..formulas.chain import Chain

Part = str | int | Module  # a layer, or its name
Collapse = bool | Part | Iterable[Part]


class Groups:
    def __init__(self, chain: Chain) -> None:
        self.chain = chain
        children = Counter(scope.parent for scope in chain.scopes)
        self._wrappers: set[Scope] = set()  # a frame around the whole network would say nothing
        for scope in chain.scopes:
            alone = scope.parent in self._wrappers and children[scope.parent] == 1
            is_body = alone and isinstance(scope.module, Sequential)
            is_whole = len(chain.scopes) == 1 and chain.root in set(scope.outputs)
            if is_whole or (
                children[scope] and (scope.parent is None or not scope.name or is_body)
            ):
                self._wrappers.add(scope)

    def around(self, node: Node) -> Iterator[Scope]:
        """The module calls that hold a node, innermost first. A parameter is with its first use."""
        chain = self.chain
        if node in chain.parameter_names and chain.users[node]:
            node = chain.users[node][0]
        scope = chain.scope_of.get(node)
        while scope is not None:
            yield scope
            scope = scope.parent

    def frames(self, node: Node) -> list[Scope]:
        """The calls that could be framed around a node, outermost first."""
        scopes = [scope for scope in self.around(node) if scope not in self._wrappers]
        if len(scopes) > 1 and isinstance(scopes[0].module, Neuron):
            del scopes[0]  # its box names it
        return scopes[::-1]

    def folded(self, collapse: Collapse) -> dict[Node, Scope]:
        """For each node that `collapse` hides, the call whose box stands for it."""
        if collapse is False:
            return {}
        if collapse is True:
            chosen = {frame for node in self.chain.ops for frame in self.frames(node)[:1]}
            chosen = {scope for scope in chosen if scope.module.parameters()}
        else:
            wanted = _listed(collapse)
            chosen = {scope for layer in wanted for scope in self._calls_of(layer)}
        folded: dict[Node, Scope] = {}
        for node in self.chain.nodes:
            for scope in self.around(node):
                if scope in chosen:
                    folded[node] = scope  # the outermost has the last word
        for node in self.chain.parameter_names.keys() & folded.keys():
            if not all(user in folded for user in self.chain.users[node]):
                del folded[node]
        return folded

    def _calls_of(self, layer: Part) -> list[Scope]:
        scopes, name = self.chain.scopes, str(layer) if isinstance(layer, int) else layer
        calls = [scope for scope in scopes if scope.module is layer or scope.name == name]
        if not calls:
            names = list(dict.fromkeys(scope.name for scope in scopes if scope.name))
            known = f"Its layers are {', '.join(names[:20])}" if names else "It has no named layers"
            raise ValueError(f"this graph has no layer {layer!r} to collapse. {known}")
        return calls


def _listed(layers: Part | Iterable[Part]) -> Iterable[Part]:
    if isinstance(layers, str | Module) or not isinstance(layers, Iterable):
        return [layers]
    return layers
