"""Guessing the slip behind a wrong answer, by making the usual slips and comparing."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...engine.node import Node
from ...inspection import Inspection
from ...ops.arrays import Array
from ...ops.quiet import quietly
from ..wording import describe, shown
from .rounding import agrees

_MOST_PATHS = 200  # past this many, paths are not examined one by one


class Path(NamedTuple):
    """One use of a node, and the share of the gradient that comes back along it."""

    user: Any
    upstream: float | Array
    share: float | Array

    @property
    def local(self) -> Any:
        """The local derivative, if it is one number for each element."""
        is_simple = self.user.op.elementwise and np.shape(self.share) == np.shape(self.upstream)
        return np.divide(self.share, self.upstream) if is_simple and np.all(self.upstream) else None


def _paths(graph: Inspection, node: Node) -> Iterator[Path]:
    for user in reversed(graph.order):
        if any(source is node for source in user.inputs):
            for source, share in zip(user.inputs, graph.shares(user), strict=True):
                if source is node and share is not None:
                    yield Path(user, graph.grad(user), share)


@quietly
def hint(graph: Inspection, node: Node, answer: Array, reveal: bool) -> str:
    """What probably went wrong, and the terms that the right answer is made of."""
    true, name = np.asarray(graph.grad(node)), graph.names[node]
    if answer.shape != true.shape:
        return _shape_hint(name, answer, true)
    if node is graph.root:
        return f"The backward pass starts from ∂{name}/∂{name} = 1."
    paths = list(islice(_paths(graph, node), _MOST_PATHS + 1))
    paths = paths if len(paths) <= _MOST_PATHS else []

    def matches(guess: ArrayLike) -> bool:
        return np.shape(guess) == answer.shape and bool(agrees(answer, guess).all())

    slip = list(islice(_slips(graph, node, paths, answer, matches), 1))
    if slip and not reveal:
        return slip[0]
    terms = [f"  through {describe(graph, x.user)}" + f": {_term(x)}" * reveal for x in paths[:6]]
    terms += [f"  and {len(paths) - 6} more"] * (len(paths) > 6)
    rule = "Each path gives upstream gradient × local derivative, and the paths add up:"
    return "\n".join(slip + [rule] * bool(terms) + terms)


def _term(path: Path) -> str:
    if path.local is None:
        return shown(path.share)
    return f"{shown(path.upstream)} × {shown(path.local)} = {shown(path.share)}"


def _shape_hint(name: str, answer: Array, true: Array) -> str:
    rule = f"A gradient has the shape of its node, here {true.shape}."
    if answer.shape == true.shape[::-1]:
        return f"{rule} Yours has the shape of the transpose."
    if answer.ndim and answer.shape[1:] == true.shape and agrees(answer.sum(0), true).all():
        return f"{rule} {name} is used for every row, so add the rows up."
    return rule


def _slips(
    graph: Inspection, node: Node, paths: list[Path], answer: Array, matches: Callable[[Any], bool]
) -> Iterator[str]:
    """The slips that would give this answer, likeliest first."""
    true, name = np.asarray(graph.grad(node)), graph.names[node]
    several = f"{name} is used {len(paths)} times, and its gradient is the sum over all the paths."
    for path in paths if len(paths) > 1 else []:
        if matches(true - path.share):
            yield f"You forgot the path through {describe(graph, path.user)}. {several}"
    for path in paths if len(paths) > 2 else []:
        if matches(path.share):
            yield f"You counted only the path through {describe(graph, path.user)}. {several}"
    if matches(-true):
        yield "The sign is wrong. The gradient points uphill; it is the update that subtracts it."
    if true.ndim == 2 and matches(true.T):
        yield "Yours is the transpose."
    for path in paths:
        user, others = describe(graph, path.user), true - path.share
        if np.shape(path.upstream) == true.shape and matches(others + path.upstream):
            yield f"You passed the gradient through {user} without its local derivative."
        if path.local is not None and matches(others + path.local):
            yield f"You took the local derivative of {user} without the upstream gradient."
    if matches(graph.value(node)):
        yield f"That is the value of {name}, not its gradient."

    ratio = np.vdot(answer, true) / np.vdot(true, true)
    if np.isfinite(ratio) and ratio > 0:
        factor = np.rint(max(ratio, 1 / ratio))
        if factor > 1 and matches(true * factor if ratio > 1 else true / factor):
            yield (
                f"Yours is {factor:.0f} times too {'large' if ratio > 1 else 'small'}. Look for "
                "the 1 / n of a mean, or the 2 from a square."
            )
    if np.allclose(answer, true, rtol=0.1, atol=0):
        yield "You are close. If you rounded on the way, keep more digits."
