"""Which parts of a graph get a frame in the picture, and which are folded into a single box."""

from collections import defaultdict
from collections.abc import Iterable

from ...engine.node import Node
from ...inspection.folds import Fold
from ...nn import Module
from ...nn.scalar import Neuron
from ..formulas.chain import Chain

Part = str | int | Module  # a layer, or its name
Collapse = bool | Part | Iterable[Part]


class Groups:
    def __init__(self, chain: Chain) -> None:
        self.chain = chain
        self._around: dict[Node | Fold, list[Fold]] = defaultdict(list)  # outermost first
        for fold in chain.outline.everything():
            for part in fold.parts:
                self._around[part] = [*self._around[fold], fold]

    def frames(self, box: Node | Fold) -> list[Fold]:
        """The folds that are open around a box, outermost first. A parameter is with its user."""
        chain = self.chain
        if isinstance(box, Node) and box.op is None and chain.users[box]:
            own = [self._around[user] for user in chain.users[box]]
            if box in chain.parameter_names:
                own = own[:1]
            around = [folds[0] for folds in zip(*own, strict=False) if len(set(folds)) == 1]
            around = [f for f in around if box in chain.parameter_names or f.module is None]
        else:
            around = self._around[box.ops[-1] if isinstance(box, Fold) and box.is_formula else box]
        if len(around) > 1 and isinstance(around[-1].module, Neuron):
            return around[:-1]  # its box names it
        return around

    def chosen(self, collapse: Collapse) -> list[Fold]:
        """The folds that `collapse` asks for."""
        if isinstance(collapse, bool):
            layers = _calls(self.chain.outline) if collapse else []
            return [fold for fold in layers if fold.module and fold.module.parameters()]
        return [fold for layer in _listed(collapse) for fold in self._calls_of(layer)]

    def _calls_of(self, layer: Part) -> list[Fold]:
        scopes, name = self.chain.scopes, str(layer) if isinstance(layer, int) else layer
        calls = [scope for scope in scopes if scope.module is layer or scope.name == name]
        if not calls:
            names = list(dict.fromkeys(scope.name for scope in scopes if scope.name))
            known = f"Its layers are {', '.join(names[:20])}" if names else "It has no named layers"
            raise ValueError(f"this graph has no layer {layer!r} to collapse. {known}")
        folds = {fold.scope: fold for fold in self.chain.outline.everything()}
        made = {call: Fold(call.title, [], call) for call in calls if call not in folds}
        for op in self.chain.ops if made else ():  # a whole network, which the outline leaves out
            scope = self.chain.scope_of.get(op)
            while scope is not None and scope not in made:
                scope = scope.parent
            if scope is not None:
                made[scope].parts.append(op)
        return [folds.get(call) or made[call] for call in calls]


def _calls(fold: Fold) -> list[Fold]:
    """The outermost module calls."""
    return [call for inner in fold.inner for call in ([inner] if inner.module else _calls(inner))]


def _listed(layers: Part | Iterable[Part]) -> Iterable[Part]:
    if isinstance(layers, str | Module) or not isinstance(layers, Iterable):
        return [layers]
    return layers
