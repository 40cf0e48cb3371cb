"""A graph's outline: its module calls, and the steps of its loops, found as repeats of ops."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..engine.node import Node
from ..nn import Module, Sequential
from ..nn.scalar import Neuron
from .graph import Inspection
from .scopes import Scope

LONGEST_RUN = 8  # of repeats. In a longer one, those in the middle become one fold
LONGEST_PERIOD = 400


@dataclass(eq=False)
class Fold:
    """Ops that one box can stand for, and make no cycle: a run of them, or a single formula."""

    title: str
    parts: list["Node | Fold"]
    scope: Scope | None = None  # the module call, if it is one
    repeated: bool = False
    is_formula: bool = False  # then the title is the formula

    @cached_property
    def ops(self) -> list[Node]:
        return [op for part in self.parts for op in _ops(part)]

    @cached_property
    def leaves(self) -> list[Node]:
        sources = (source for op in self.ops for source in op.inputs)
        return list(dict.fromkeys(x for x in sources if x is not None and x.op is None))

    @property
    def module(self) -> Module | None:
        return self.scope.module if self.scope else None

    @property
    def inner(self) -> list["Fold"]:
        return [part for part in self.parts if isinstance(part, Fold)]

    def everything(self) -> Iterator["Fold"]:
        """Every fold inside this one, outer before inner."""
        for fold in self.inner:
            yield fold
            yield from fold.everything()

    def at_depth(self, depth: int, is_top: bool = True) -> Iterator["Fold"]:
        """The folds that stay shut. At depth 1 they are the layers, blocks and time steps.

        What only holds those, such as a Sequential or an LSTM, is shut at depth 0 alone.
        """
        for fold in self.inner:
            is_list = isinstance(fold.module, Sequential) or any(x.repeated for x in fold.inner)
            if depth and is_top and is_list and not fold.repeated:
                yield from fold.at_depth(depth)
            elif depth > 1:
                yield from fold.at_depth(depth - 1, False)
            elif len(fold.ops) > 1 or (fold.module and fold.module.parameters()):
                yield fold

    def outputs(self, graph: Inspection) -> list[Node]:
        """The results that are used outside it."""
        inside = set(self.ops)
        found = [op for op in self.ops if not inside.issuperset(graph.users[op])]
        return found or self.ops[-1:]


Part = Node | Fold


def outline(graph: Inspection, ops: Sequence[Node]) -> Fold:
    """One fold that holds all of `ops`."""
    whole = Fold("", [])
    folds: dict[Scope | None, Fold] = {None: whole}

    def fold_of(scope: Scope | None) -> Fold:
        if scope is not None and scope not in folds:
            folds[scope] = Fold(scope.title, [], scope)
            fold_of(scope.parent).parts.append(folds[scope])
        return folds[scope]

    for op in ops:
        fold_of(graph.scope_of.get(op)).parts.append(op)
    if len(graph.scopes) == 1 and graph.root in set(graph.scopes[0].outputs):
        whole.parts = list(ops)
    whole.parts = [inner for part in whole.parts for inner in _unwrapped(part)]
    for fold in [whole, *whole.everything()]:
        fold.parts = _with_repeats(fold.parts)
    return whole


def _unwrapped(part: Part) -> list[Part]:
    """A fold around a whole network would say nothing."""
    if not isinstance(part, Fold) or not part.inner:
        return [part]
    if len(part.inner) == 1 and isinstance(part.inner[0].module, Sequential):
        return [inner for each in part.parts for inner in _unwrapped(each)]
    return part.parts


def _ops(part: Part) -> list[Node]:
    return part.ops if isinstance(part, Fold) else [part]


def _with_repeats(parts: list[Part]) -> list[Part]:
    """The same parts, with each turn of a loop as one fold."""
    kinds: dict[object, int] = {}
    codes = np.array([kinds.setdefault(_kind(part), len(kinds)) for part in parts])
    for start, period, count in _runs(codes):
        stop = start + period * count
        turns = [Fold("", parts[i : i + period]) for i in range(start, stop, period)]
        if _is_loop(turns):
            middle = _named(turns)
        elif count > 3 and period == 1 and _one_layer(parts[start:stop]):
            middle = [
                Fold(f"{turns[0].inner[0].title} × {count}", parts[start:stop])
            ]  # of one op each
        else:
            continue
        return [*_with_repeats(parts[:start]), *middle, *_with_repeats(parts[stop:])]
    return parts


def _one_layer(parts: list[Part]) -> bool:
    """Whether these are all calls of the same module."""
    modules = [part.module if isinstance(part, Fold) else None for part in parts]
    return modules[0] is not None and all(module is modules[0] for module in modules)


def _kind(part: Part) -> object:
    return type(part.module) if isinstance(part, Fold) else part.op


def _runs(codes: np.ndarray) -> list[tuple[int, int, int]]:
    """(start, period, count) of the stretches that repeat themselves most, the best first."""
    found = []
    for period in range(1, min(len(codes) // 2, LONGEST_PERIOD) + 1):
        same = np.concatenate([[False], codes[period:] == codes[:-period], [False]])
        starts, stops = np.flatnonzero(np.diff(same)).reshape(-1, 2).T
        for i in np.argsort(starts - stops, kind="stable")[:2]:
            if repeats := int(stops[i] - starts[i]) // period:
                found.append((int(starts[i]), period, repeats + 1))
    return sorted(found, key=lambda run: -run[1] * (run[2] - 1))[:8]


def _is_loop(turns: list[Fold]) -> bool:
    """Whether a repeat is more than chance, and more than the w·x + w·x + … of one neuron."""
    first = turns[0]
    if len(first.ops) < 2 or len(set(map(_kind, first.ops))) < 2:
        return False
    if any(isinstance(fold.module, Neuron) for fold in first.inner):
        return False
    if not any(op.shape for op in first.ops):
        return len(turns) > 2 and _share_weights(turns)
    return len(turns) > 3 or len(first.ops) > 7 or (len(turns) > 2 and _share_weights(turns))


def _share_weights(turns: list[Fold]) -> bool:
    return not set(turns[-1].leaves).isdisjoint(turns[-2].leaves)


def _home(turn: Fold) -> str:
    """The name of the module whose layers these are, which tells one stack from another."""
    scope = turn.inner[0].scope if turn.parts == turn.inner else None
    return scope.parent.name if scope and scope.parent else ""


def _named(turns: list[Fold]) -> list[Fold]:
    word = "step" if _share_weights(turns) else "block"
    folds = []
    for i, turn in enumerate(turns, start=1):
        fold = turn.inner[0] if turn.parts == turn.inner[:1] else turn
        if word == "step" or fold is turn:
            fold.title = f"{fold.title or _home(turn)}, {word} {i}".removeprefix(", ")
        fold.repeated = True
        folds.append(fold)
    if len(folds) > LONGEST_RUN:
        folds[3:-2] = [Fold(f"{word}s 4 to {len(folds) - 2}", [*folds[3:-2]], repeated=True)]
    return folds
