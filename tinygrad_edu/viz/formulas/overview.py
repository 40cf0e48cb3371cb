"""A large graph at a glance: a box for each layer, and one for each formula between them."""

from collections.abc import Container

from ...engine.node import Node
from ...inspection.folds import Fold
from .chain import Chain
from .folding import Folding
from .notation import plain
from .symbols import Symbol

ON_A_SLIDE = 24  # boxes
LONGEST_FORMULA = 60  # characters


def slide_depth(chain: Chain) -> int:
    """1 if a slide has room for every layer, and otherwise 0."""
    return int(len(Folding(chain, shut_at(chain, 1)).boxes) <= ON_A_SLIDE)


def shut_at(chain: Chain, depth: int) -> list[Fold]:
    """The folds that stay shut. Opening the layers opens the formulas too."""
    layers = list(chain.outline.at_depth(depth))
    if depth > 1:
        return layers
    return layers + formulas(chain, {op for layer in layers for op in layer.ops})


def formulas(chain: Chain, taken: Container[Node]) -> list[Fold]:
    """Ops such as mu + eps·exp(0.5·v), whose inner results have no name and no other use."""
    folds: dict[Node, Fold] = {}
    spelled: dict[Node, Symbol] = {}
    for op in (op for op in chain.ops if op not in taken):
        inner = {
            x: spelled[x]
            for x in op.inputs
            if x is not None and x in spelled and not x.label and len(chain.users[x]) == 1
        }
        spelled[op] = chain.spelled(op, inner)
        if len(plain(spelled[op].formula)) > LONGEST_FORMULA:
            inner, spelled[op] = {}, chain.spelled(op, {})
        parts = [part for x in inner for part in folds.pop(x).parts]
        folds[op] = Fold(plain(spelled[op].formula), [*parts, op], is_formula=True)
    return [fold for fold in folds.values() if len(fold.parts) > 1]
