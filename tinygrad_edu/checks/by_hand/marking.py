"""Marking gradients that were worked out by hand."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...engine.node import Node
from ...errors import DataError
from ...inspection import Inspection
from ...ops.arrays import Array, as_array, unwrap
from ..wording import Readable, first_place, shown
from .hints import hint
from .rounding import agrees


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

    `gradients` maps nodes, or their labels, to numbers, lists, arrays or nodes. None or `...`
    stands for an answer that is still to come. Rounded numbers are held to the digits that they
    show, unless you give a tolerance. A wrong answer gets a hint; `reveal=True` adds the
    right one, and its working. No `.grad` changes.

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
    answers = [_mark(graph, x, given[x], rtol, atol) for x in reversed(graph.order) if x in given]
    wrong = [answer for answer in answers if not answer.right and answer.yours is not None]
    lines = _correction(graph, wrong[0], rtol, atol, reveal) if wrong else []
    lines += _summary(answers, wrong)
    lines += ["Try again, or pass reveal=True to see the answer."] * (bool(wrong) and not reveal)
    return HandCheck(answers, wrong[0].node if wrong else None, "\n".join(lines))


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
    return unwrap(x)


def _is_blank(x: object) -> bool:
    return any(map(_is_blank, x)) if isinstance(x, list | tuple) else x is None or x is ...


def _mark(
    graph: Inspection, node: Node, given: object, rtol: float | None, atol: float | None
) -> Answer:
    name, true = graph.names[node], graph.grad(node)
    expected = true if type(true) is float else true.copy()
    if _is_blank(given):
        return Answer(node, name, None, expected, False)
    try:
        yours = as_array(_numbers(given)).copy()
    except DataError as error:
        raise DataError(f"the gradient of {name}: {error}") from error
    if yours.size == np.size(true) == 1:
        yours = yours.reshape(np.shape(true))
    right = yours.shape == np.shape(true) and bool(agrees(yours, true, rtol, atol).all())
    return Answer(node, name, yours if yours.ndim else yours.item(), expected, right)


def _correction(
    graph: Inspection, answer: Answer, rtol: float | None, atol: float | None, reveal: bool
) -> list[str]:
    yours, true, where = np.asarray(answer.yours), np.asarray(answer.expected), ""
    advice = hint(graph, answer.node, yours.astype(float), reveal)
    if yours.shape != true.shape:
        mine, theirs = f"shape {yours.shape}", f"shape {true.shape}"
    else:
        if true.size > 1:
            wrong = ~agrees(yours, true, rtol, atol)
            place = first_place(wrong)
            where = f", in {wrong.sum()} of {wrong.size} elements. At {list(place)}"
            yours, true = yours[place], true[place]
        digits = next((d for d in range(5, 17) if shown(yours, d) != shown(true, d)), 17)
        mine, theirs = shown(yours, digits), shown(true, digits)
    verdict = (
        f"The first wrong gradient, going backwards, is that of {answer.name}{where or ':'} you "
        f"have {mine}{f', but the engine has {theirs}' * reveal}."
    )
    return [verdict, advice] if advice else [verdict]


def _summary(answers: list[Answer], wrong: list[Answer]) -> list[str]:
    right = [answer for answer in answers if answer.right]
    blank = [answer for answer in answers if answer.yours is None]
    if len(right) == len(answers):
        if len(right) == 1:
            return [f"Right: the gradient of {right[0].name} agrees with the engine's."]
        return [f"Right: all {len(right)} gradients agree with the engine's."]
    groups = {"Right": right, "Also off, perhaps as a result": wrong[1:], "Not answered yet": blank}
    return [
        f"{title}: {', '.join(answer.name for answer in group[:10])}{', ...' * (len(group) > 10)}."
        for title, group in groups.items()
        if group
    ]
