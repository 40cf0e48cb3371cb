"""A problem: what is given, what is asked, and the marks for a student's answers."""

import math
import re
import unicodedata
from collections.abc import Container, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from numbers import Number
from typing import Any, NamedTuple

import numpy as np

from ..checks.by_hand.marking import mark
from ..checks.by_hand.reading import read_number
from ..checks.by_hand.rounding import DIGITS
from ..checks.by_hand.steps import Step
from ..checks.wording import Readable, shown
from ..inspection.numbers import lowered
from ..ops.arrays import unwrap
from ..viz.formulas.notation import Formula, Partial, Quantity, plain, substituted
from ..viz.formulas.symbols import Symbol, named, symbol
from .paper import Paper, Sheet

MOST_QUESTIONS = 100


class Result(NamedTuple):
    """How one answer fared. The verdicts that earn a mark are "right" and "follows"."""

    verdict: str  # or "wrong", "idle", "blank" or "unreadable"
    yours: float | None
    slip: str = ""  # a few words, if it is wrong
    advice: str = ""

    @property
    def mark(self) -> int:
        return int(self.verdict in ("right", "follows"))


@dataclass(frozen=True, repr=False)
class Marks(Readable):
    """One paper's marks. `str` gives the feedback, which shows the right answer at each slip."""

    results: dict[str, Result]

    @property
    def total(self) -> int:
        return sum(result.mark for result in self.results.values())

    @property
    def score(self) -> float:
        """From 0 to 1."""
        return self.total / len(self.results)

    def names(self, verdict: str) -> list[str]:
        return [name for name, result in self.results.items() if result.verdict == verdict]

    def __bool__(self) -> bool:
        return self.score == 1

    def __str__(self) -> str:
        lines = [f"{self.total} of {len(self.results)} marks."]
        lines += [f"{name}: {x.advice}" for name, x in self.results.items() if x.advice]
        groups = {
            "follows": "Marked right, as they follow from your earlier answers",
            "idle": "No marks, as your earlier answers left nothing to work out",
            "blank": "Not answered",
        }
        lines += [f"{groups[x]}: {', '.join(self.names(x))}." for x in groups if self.names(x)]
        return "\n".join(lines)


class Problem(Readable):
    """What `problem`, `expression` and `perceptron` return. A name is z1, or dJ/dz1."""

    def __init__(self, sheet: Sheet, given: Mapping[str, Step], asked: Mapping[str, Step]) -> None:
        if len(asked) > MOST_QUESTIONS:
            raise ValueError(f"a problem has at most {MOST_QUESTIONS} answers, not {len(asked)}")
        self._asked = asked
        self._names = {step: name for name, step in {**given, **asked}.items()}
        self.given = {name: float(step.true) for name, step in given.items()}
        self.answers = {name: float(step.true) + 0.0 for name, step in asked.items()}
        self._sheet = sheet._replace(
            given=[working(step, self._names) for step in given.values()],
            working=[working(step, self._names) for step in asked.values()],
        )

    def worksheet(self) -> Paper:
        """The problem, with its graph and a box for each answer."""
        return Paper([self._sheet], is_solved=False)

    def solution(self) -> Paper:
        """A line for each answer: its formula, the numbers put in, and the result."""
        return Paper([self._sheet], is_solved=True)

    def __str__(self) -> str:
        return str(self.worksheet())

    def _repr_html_(self) -> str:
        return self.worksheet()._repr_html_()

    def mark(self, answers: Mapping[str, Any]) -> Marks:
        """A mark for each answer that is right, or follows rightly from the student's earlier ones.

        An answer is a number, or text such as "-1/4" or "0,25". Rounding is allowed for.
        """
        if not hasattr(answers, "keys"):
            raise TypeError(f"answers go in a dict, such as {{{next(iter(self.answers))!r}: 0.5}}")
        results = dict.fromkeys(self.answers, Result("blank", None))
        written = {}
        for name, key in match_names(self.answers, answers.keys(), strict=True).items():
            try:
                if not is_blank(answers[key]):
                    written[self._asked[name]] = np.asarray(_read(answers[key]))
            except ValueError as error:
                results[name] = Result("unreadable", None, advice=f"{error}.")
        for step, (verdict, _, slip) in mark(written).items():
            result = Result(verdict, yours := float(written[step]))
            if verdict == "wrong":
                advice = f"you have {shown(yours, DIGITS)}, but it is {shown(step.true)}."
                kind, words = slip[:2] if slip else ("other", "")
                result = Result(verdict, yours, kind, f"{advice} {words}".strip())
            results[self._names[step]] = result
        return Marks(results | self._idle(results, written))

    def _idle(self, results: dict[str, Result], written: dict[Step, Any]) -> dict[str, Result]:
        """From 0, every later answer of 0 follows. So answers that a slip has turned into zeros or
        copies earn nothing if there are many: over half the paper for one slip, a quarter for two.
        """

        def is_idle(step: Step, numbers: Mapping[Step, Any]) -> bool:
            size, *others = (abs(numbers.get(x, x.true)) for x in (step, *sources(step, names)))
            return any(math.isclose(size, x, abs_tol=1e-9) for x in (0, *others))

        marks, names = Marks(results), self._names
        idle = [
            x for x in map(self._asked.__getitem__, marks.names("follows")) if is_idle(x, written)
        ]
        made_idle = sum(not (written[x] and is_idle(x, {})) for x in idle)  # ∂J/∂b is always a copy
        slips = [results[name].slip for name in marks.names("wrong")]
        is_bad_luck = len(slips) == 1 and slips != ["other"]  # one usual slip, which gave y = t
        if is_bad_luck or max(made_idle, 1) * len(slips) <= len(results) / 2:
            return {}
        return {names[x]: results[names[x]]._replace(verdict="idle") for x in idle}


def working(step: Step, names: Mapping[Step, str]) -> list[Formula]:
    """The step, run on symbols: its name, its formula, that with the numbers in, and its result."""

    @cache
    def spelled(x: Step) -> Any:
        if x in names and (x is not step or not x.inputs):
            return _symbol(names[x], x.true)
        return x.compute(*map(spelled, x.inputs)) if x.inputs else x.true

    sides = [_symbol(names[step], step.true).formula]
    with suppress(OverflowError):  # a formula too long to show
        if step.inputs:
            pairs = pairwise(("", *symbol(spelled(step)).formula))
            formula = tuple(" × " if isinstance(x, Partial) and y == "·" else y for x, y in pairs)
            sides += [formula, substituted(formula)]
    sides.append((Quantity(step.true, 0 if step.inputs else 2),))
    return list({plain(side): side for side in sides}.values())


def printed(name: str) -> str:
    """w12 is printed as w₁₂."""
    return re.sub(r"\d+$", lambda digits: lowered(digits[0]), name)


def _symbol(name: str, value: float) -> Symbol:
    if gradient := re.fullmatch("d(.+)/d(.+)", name):
        return Symbol((Partial(printed(gradient[1]), printed(gradient[2]), value),), value)
    return named(printed(name), value)


def sources(step: Step, known: Container[Step]) -> list[Step]:
    """The nearest known steps that this one is computed from."""
    found = [x for each in step.inputs for x in ([each] if each in known else sources(each, known))]
    return list(dict.fromkeys(found))


def match_names(names: Iterable[str], keys: Iterable[Any], strict: bool) -> dict[str, Any]:
    """For each name, the key that spells it: "∂J/∂w₁₁" and " dj/dW11" both spell dJ/dw11."""
    names, found = list(names), {}
    for key in keys:
        text = "".join(unicodedata.normalize("NFKC", str(key)[:200]).split())
        text = text.replace("∂", "d").strip("\ufeff")
        alike = [text] if text in names else [x for x in names if x.casefold() == text.casefold()]
        if len(alike) == 1:
            if alike[0] in found:
                raise ValueError(f"{alike[0]} is given twice")
            found[alike[0]] = key
        elif strict:
            raise ValueError(f"no answer is called {text!r}. The names are {', '.join(names)}")
    return found


def is_blank(cell: object) -> bool:
    """Whether a cell is empty, as Python, pandas or a spreadsheet has it."""
    if isinstance(cell, str):
        return not cell or cell.isspace()
    is_nan = isinstance(cell, float | np.floating) and math.isnan(cell)
    return is_nan or cell is None or cell is ... or type(cell).__name__ == "NAType"


def _read(cell: object) -> float:
    """The answer, cut to the digits of a number that was worked by hand."""
    cell = unwrap(cell)
    if not isinstance(cell, str | Number) and getattr(cell, "shape", None) != ():
        raise ValueError(f"cannot read a {type(cell).__name__} as a number")
    if not math.isfinite(number := read_number(str(cell))):
        raise ValueError("the number is too large")
    return float(f"{number:.{DIGITS}g}")
