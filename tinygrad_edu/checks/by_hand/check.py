"""`check_by_hand`: marks and hints for gradients that were worked out by hand."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ...engine.node import Node
from ...errors import DataError
from ...inspection import Inspection
from ...ops.arrays import Array, as_array, unwrap
from ...ops.quiet import quietly
from ..wording import Readable, describe, first_place, shown
from .marking import Mark, mark
from .reading import read_number
from .rounding import is_close
from .steps import Passes

_TITLES = {
    "right": "Right",
    "follows": "Off only as a result",
    "wrong": "Also wrong",
    "blank": "Not answered yet",
}


@dataclass(frozen=True, eq=False)
class Answer:
    """One node's gradient, as you gave it and as the engine finds it."""

    node: Node
    name: str
    yours: float | Array | None  # None if it is not answered yet
    expected: float | Array
    right: bool


@dataclass(frozen=True, eq=False, repr=False)
class HandCheck(Readable):
    """The marks. It is true only if every answer is right."""

    answers: list[Answer]  # in the order of the backward pass
    first_wrong: Node | None
    message: str

    def __bool__(self) -> bool:
        return all(answer.right for answer in self.answers)

    def __str__(self) -> str:
        return self.message


def check_by_hand(
    node: Node,
    gradients: Mapping[Any, Any],
    *,
    rtol: float | None = None,
    atol: float | None = None,
    reveal: bool = False,
) -> HandCheck:
    """Compare your gradients of `node` with the engine's, and name the first wrong one.

    `gradients` maps nodes, or their labels, to numbers, text such as "-1/4", lists, arrays or
    nodes. None or `...` stands for an answer that is still to come. Rounding at every step is
    allowed for, unless you give a tolerance. A wrong answer gets a hint, and `reveal=True` adds
    the right one with its working. No `.grad` changes.

    >>> from tinygrad_edu import Value
    >>> x = Value(3.0, label="x")
    >>> y = x * x + x.log()
    >>> check_by_hand(y, {x: 6.33})
    Right: the gradient of x agrees with the engine's.
    >>> check_by_hand(y, {x: 6}).first_wrong is x
    True
    """
    graph = Inspection(node)
    if not isinstance(gradients, Mapping):
        raise TypeError(
            "check_by_hand needs a dict from nodes to your gradients, such as {w: 0.5}, not a "
            f"{type(gradients).__name__}"
        )
    if not gradients:
        raise ValueError("there is nothing to check. Give at least one gradient, as in {w: 0.5}")
    if not all(tolerance is None or tolerance >= 0 for tolerance in (rtol, atol)):
        raise ValueError(f"a tolerance must be at least 0, but rtol={rtol} and atol={atol}")
    given = _by_node(graph, gradients)
    passes = Passes(graph, partial(describe, graph))
    yours = {x: _read(graph, x, given[x]) for x in reversed(graph.order) if x in given}
    written = {passes.gradients[x]: g for x, g in yours.items() if g is not None}
    marks = mark(written)
    if rtol is not None or atol is not None:
        for step, g in written.items():
            fits = g.shape == np.shape(step.true)
            agrees = fits and np.isclose(g, step.true, rtol or 0, atol or 0, equal_nan=True)
            marks[step] = Mark("right" if np.all(agrees) else "wrong", agrees, marks[step].slip)

    groups: dict[str, list[str]] = {title: [] for title in _TITLES.values()}
    answers, hint, first_wrong = [], [], None
    for x, answer in yours.items():
        verdict = "blank" if answer is None else marks[passes.gradients[x]].verdict
        answers.append(_answer(graph, x, answer, verdict == "right"))
        if verdict == "wrong" and first_wrong is None:
            first_wrong, hint = x, _hint(passes, answers[-1], marks[passes.gradients[x]], reveal)
        else:
            groups[_TITLES[verdict]].append(graph.names[x])
    lines = hint + _summary(groups, len(answers))
    lines += ["Try again, or pass reveal=True to see the answer."] * (bool(hint) and not reveal)
    return HandCheck(answers, first_wrong, "\n".join(lines))


def _by_node(graph: Inspection, gradients: Mapping[Any, Any]) -> dict[Node, Any]:
    named: dict[str, list[Node]] = {}
    for node, name in graph.names.items():
        named.setdefault(name, []).append(node)
    given: dict[Node, Any] = {}
    for key, gradient in gradients.items():
        if isinstance(key, str):
            if len(named.get(key, [])) != 1:
                count = len(named.get(key, [])) or "no"
                raise ValueError(f"the graph has {count} nodes named {key!r}. Give the node itself")
            [key] = named[key]
        elif not isinstance(key, Node):
            raise TypeError(f"each key must be a node or its label, not {key!r}")
        elif key not in graph.names:
            why = (
                "The result was not computed from it. If you ran the forward pass twice, use the "
                "nodes of the same run"
                if key.requires_grad
                else "It tracks no gradient: make it with requires_grad=True, and outside no_grad"
            )
            name = key.label or f"the node that holds {shown(key.raw)}"
            raise ValueError(f"{name} is not in the graph. {why}")
        if key in given:
            raise ValueError(f"the gradient of {graph.names[key]} is given twice")
        given[key] = gradient
    return given


def _numbers(x: object) -> object:
    if isinstance(x, list | tuple):
        return [_numbers(item) for item in x]
    return read_number(x) if isinstance(x, str) else unwrap(x)


def _is_blank(x: object) -> bool:
    return any(map(_is_blank, x)) if isinstance(x, list | tuple) else x is None or x is ...


def _read(graph: Inspection, node: Node, given: object) -> Array | None:
    """The answer as an array. It may leave out sides of length 1, or add them."""
    if _is_blank(given):
        return None
    try:
        yours = as_array(_numbers(given))
    except DataError as error:
        raise DataError(f"the gradient of {graph.names[node]}: {error}") from error
    true = np.asarray(graph.grad(node))
    if yours.ndim != true.ndim and yours.squeeze().shape == true.squeeze().shape:
        yours = yours.reshape(true.shape)
    return np.array(yours, yours.dtype if yours.dtype.kind == "f" else float)


def _answer(graph: Inspection, node: Node, yours: Array | None, right: bool) -> Answer:
    true = graph.grad(node)
    number = yours if yours is None or yours.ndim else yours.item()
    return Answer(
        node, graph.names[node], number, true if type(true) is float else true.copy(), right
    )


@quietly
def _hint(passes: Passes, answer: Answer, marked: Mark, reveal: bool) -> list[str]:
    """Where the first wrong answer is, and why. Only `reveal` shows a number of the engine's."""
    yours, true, name = np.asarray(answer.yours), np.asarray(answer.expected), answer.name
    verdict = f"The first wrong gradient, going backwards, is that of {name}"
    if yours.shape != true.shape:
        advice = f"A gradient has the shape of its node, here {true.shape}."
        if yours.shape == true.shape[::-1]:
            advice += " Yours has the shape of the transpose."
        elif yours.ndim and yours.shape[1:] == true.squeeze().shape:
            advice += f" If {name} is used for every row, add the rows up."
        return [f"{verdict}: you have shape {yours.shape}.", advice]

    place = first_place(wrong := ~marked.agrees)
    verdict += (
        f", in {wrong.sum()} of {true.size} elements. At {list(place)}" if true.size > 1 else ":"
    )
    digits = next((d for d in range(5, 17) if shown(yours[place], d) != shown(true[place], d)), 17)
    verdict += f" you have {shown(yours[place], digits)}"
    lines = [verdict + f", but the engine has {shown(true[place], digits)}" * reveal + "."]
    if answer.node is passes.graph.root:
        return [*lines, f"The backward pass starts from ∂{name}/∂{name} = 1."]
    if marked.slip:
        lines.append(marked.slip.words)
    elif factor := _factor(yours, true):
        lines.append(f"Yours is {factor}. Look for a constant factor, such as the 1/n of a mean.")
    elif np.allclose(yours, true, rtol=0.05, atol=0):
        lines.append("You are close. If you rounded on the way, keep more digits.")
    return lines if marked.slip and not reveal else lines + _paths(passes, answer.node, reveal)


def _factor(yours: Array, true: Array) -> str:
    """Any two numbers have a ratio. It tells if it is a whole number, or fits many elements."""
    ratio = np.vdot(yours, true) / np.vdot(true, true)
    factor = max(ratio, 1 / ratio)
    is_telling = np.unique(np.abs(true)).size > 2 or abs(factor - np.rint(factor)) < 1e-9
    if ratio > 0 and shown(factor) != "1" and is_telling and is_close(yours, ratio * true).all():
        return f"{shown(factor)} times too {'large' if ratio > 1 else 'small'}"
    return ""


def _paths(passes: Passes, node: Node, reveal: bool) -> list[str]:
    paths = passes.paths[node]
    lines = ["Each path gives upstream gradient × local derivative, and the paths add up:"]
    for user, slope, share in paths[:6]:
        product = f"{shown(passes.graph.grad(user))} × {shown(slope.true)} = " if slope else ""
        lines += [f"  through {passes.describe(user)}" + f": {product}{shown(share.true)}" * reveal]
    return lines * bool(paths) + [f"  and {len(paths) - 6} more"] * (len(paths) > 6)


def _summary(groups: dict[str, list[str]], total: int) -> list[str]:
    if len(right := groups["Right"]) == total:
        if total == 1:
            return [f"Right: the gradient of {right[0]} agrees with the engine's."]
        return [f"Right: all {total} gradients agree with the engine's."]
    return [
        f"{title}: {', '.join(names[:10])}{', ...' * (len(names) > 10)}."
        for title, names in groups.items()
        if names
    ]
