"""A problem: what is given, what is asked, and the marks for a student's answers."""

import math
import re
from collections.abc import Container, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ..checks.by_hand.marking import mark
from ..checks.by_hand.rounding import DIGITS
from ..checks.by_hand.steps import Step
from ..checks.wording import Readable, shown
from ..inspection.numbers import lowered
from ..viz.formulas.notation import Formula, Partial, Quantity, plain, substituted
from ..viz.formulas.symbols import Symbol, named, symbol
from .cells import is_blank, match_names, read_cell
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
        self.sheet = sheet._replace(
            given=[working(step, self._names) for step in given.values()],
            working=[working(step, self._names) for step in asked.values()],
        )

    def worksheet(self) -> Paper:
        """The problem, with its graph and a box for each answer."""
        return Paper([self.sheet], is_solved=False)

    def solution(self) -> Paper:
        """A line for each answer: its formula, the numbers put in, and the result."""
        return Paper([self.sheet], is_solved=True)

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
                    written[self._asked[name]] = np.asarray(read_cell(answers[key]))
            except ValueError as error:
                results[name] = Result("unreadable", None, advice=f"{error}.")
        for step, (verdict, _, slip) in mark(written).items():
            result = Result(verdict, yours := float(written[step]))
            if verdict == "wrong":
                advice = f"you have {shown(yours, DIGITS)}, but it is {shown(step.true)}."
                kind, words = slip[:2] if slip else ("other", "")
                result = Result(verdict, yours, kind, f"{advice} {words}".strip())
            results[self._names[step]] = result
        for name in self._idle(Marks(results), written):
            results[name] = results[name]._replace(verdict="idle")
        return Marks(results)

    def _idle(self, marks: Marks, written: dict[Step, Any]) -> list[str]:
        """From 0, every later answer of 0 follows. So answers that a slip has turned into zeros or
        copies earn nothing if there are many: over half the paper for one slip, a quarter for two.
        """

        def is_zero_or_copy(name: str, numbers: Mapping[Step, Any]) -> bool:
            steps = [self._asked[name], *sources(self._asked[name], self._names)]
            size, *others = (abs(numbers.get(x, x.true)) for x in steps)
            return any(math.isclose(size, x, abs_tol=1e-9) for x in (0, *others))

        idle = [name for name in marks.names("follows") if is_zero_or_copy(name, written)]
        # ∂J/∂b is a copy on a right paper too.
        made_idle = [x for x in idle if marks.results[x].yours == 0 or not is_zero_or_copy(x, {})]
        slips = [marks.results[name].slip for name in marks.names("wrong")]
        is_bad_luck = len(slips) == 1 and slips != ["other"]  # one usual slip, which gave y = t
        is_few = max(len(made_idle), 1) * len(slips) <= len(marks.results) / 2
        return [] if is_bad_luck or is_few else idle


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
    """w12 is printed as w₁₂, and w_12 as it is."""
    return re.sub(r"(?<![\d_])\d+$", lambda digits: lowered(digits[0]), name)


def _symbol(name: str, value: float) -> Symbol:
    if gradient := re.fullmatch("d(.+)/d(.+)", name):
        return Symbol((Partial(printed(gradient[1]), printed(gradient[2]), value),), value)
    return named(printed(name), value)


def sources(step: Step, known: Container[Step]) -> list[Step]:
    """The nearest known steps that this one is computed from."""
    found = [x for each in step.inputs for x in ([each] if each in known else sources(each, known))]
    return list(dict.fromkeys(found))
