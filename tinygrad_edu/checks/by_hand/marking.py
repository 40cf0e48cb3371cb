"""Marking answers to some of the steps of a calculation.

Each step is redone from the student's own earlier answers, and the steps that they did not write
down are filled in. An answer that then agrees has no slip of its own, even if it is far from true.
"""

import operator
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from typing import Any, Literal, NamedTuple

import numpy as np

from ...ops.arrays import Array, unwrap
from ...ops.quiet import quietly
from .rounding import Habit, habit_of, is_close, is_typed, last_place
from .steps import ALSO_RIGHT, Slip, Step

FEWEST_STEPS, MOST_STEPS, MOST_NUMBERS = 20, 1000, 100_000  # how far back a step is redone
MOST_BY_HAND = 100  # elements. A larger array was computed, so it was not rounded on the way
MOST_SLIPS = 40  # with more, one of them would match by chance
SIGN = Slip("sign", "The sign is wrong.", operator.neg)

Answers = Mapping[Step, Array]


class Mark(NamedTuple):
    verdict: Literal["right", "follows", "wrong"]
    agrees: Any = True  # for each element
    slip: Slip | None = None


@quietly
def mark(answers: Answers) -> dict[Step, Mark]:
    """Each answer is right, or follows from a wrong one, or is wrong, perhaps by a usual slip."""
    habit = habit_of(answers.values())
    marks: dict[Step, Mark] = {}
    right: dict[Step, Array] = {}
    for step in sorted(answers, key=lambda step: step.order):
        answer = _Answer(answers[step], habit)
        if answer.matches(step.true).all() or answer.fits(_Redo(step, right)).all():
            marks[step], right[step] = Mark("right"), answer.value
        else:
            marks[step] = _mark_of(step, answer, answers, marks)
    return marks


def _mark_of(step: Step, answer: "_Answer", answers: Answers, marks: dict[Step, Mark]) -> Mark:
    redo = _Redo(step, answers)
    # There may be a way round a wrong answer: 1 − tanh²(z) needs no h.
    wrong = [each for each in redo.used if marks[each].verdict == "wrong"]
    ways = (_Redo(step, {s: x for s, x in answers.items() if s is not each}) for each in wrong)
    if (agrees := answer.fits(redo)).all() or any(answer.fits(way).all() for way in ways):
        is_carried = any(marks[each].verdict != "right" for each in redo.used)
        return Mark("follows" if is_carried else "right")
    guesses = [
        (slip, x)
        for slip, x in redo.slipped()
        if (x.shape, x.any()) == (answer.value.shape, answer.value.any())
        and not np.allclose(x, redo.result, 1e-9, 0)
    ]
    # First to the digits shown, then with a little rounding. With more, slips fit by chance.
    for margin in (0.0, min(0.01, 20 * 10.0**-answer.habit.places)):
        if found := [slip for slip, x in guesses if answer.matches(x, margin * np.abs(x)).all()]:
            if any(slip.kind == ALSO_RIGHT for slip in found):
                return Mark("follows")
            # Two slips can give the same number. Any of them may also amount to a factor.
            rivals = [x.words for x in found if x.kind not in (found[0].kind, "factor")]
            words = " Or else: ".join([found[0].words, *rivals[:1]])
            return Mark("wrong", agrees, found[0]._replace(words=words))
    return Mark("wrong", agrees)


class _Redo:
    """One step, redone from the nearest answers behind it."""

    def __init__(self, goal: Step, answers: Answers) -> None:
        self.goal, self.nearest_first, seen, size = goal, [goal], {goal}, 0
        self.used: dict[Step, Array] = {}
        for step in self.nearest_first:
            size += np.size(step.true)
            for source in step.inputs:
                has_room = len(seen) < (MOST_STEPS if size < MOST_NUMBERS else FEWEST_STEPS)
                if source in answers and answers[source].shape == np.shape(source.true):
                    self.used[source] = answers[source]
                elif source not in seen and has_room:
                    self.nearest_first.append(source)
                    seen.add(source)
        self.steps = sorted(seen, key=lambda step: step.order)
        written = {step: _like(step.true, x) for step, x in self.used.items()}
        self.values = self._redone({}, written)
        self.result = np.asarray(self.values.get(goal, goal.true))

    def _redone(self, before: dict[Step, Any], changed: dict[Step, Any]) -> dict[Step, Any]:
        """The numbers that are not the true ones, once these changes have been carried forward."""
        values, stale = before | changed, set(changed)
        for step in self.steps:
            if step not in changed and not stale.isdisjoint(step.inputs):
                values[step] = _tried(step.compute, [values.get(x, x.true) for x in step.inputs])
                stale.add(step)
        return values

    def slipped(self) -> Iterator[tuple[Slip, Array]]:
        """What each slip would have given, likeliest first."""
        goal = self.goal
        steps = (x for x in self.nearest_first if x.is_backward == goal.is_backward)
        slips = list(islice(((step, slip) for step in steps for slip in step.slips()), MOST_SLIPS))
        last = [*goal.last_slips()] or [SIGN]
        finished = [(slip, np.asarray(slip.compute(self.result))) for slip in last]
        first = int(goal.is_backward)  # a gradient's sign is the commonest slip of all
        yield from finished[:first]
        for step, slip in slips:
            wrong = _tried(slip.compute, [self.values.get(x, x.true) for x in step.inputs])
            if np.shape(wrong) == np.shape(step.true):
                yield slip, np.asarray(self._redone(self.values, {step: wrong})[goal])
        yield from finished[first:]

    def error(self, habit: Habit) -> Any:
        """How far the result can move if every step is rounded: |∂f/∂x| · error, summed over x."""
        errors = {}
        for step, x in self.used.items():  # more digits may have been kept than were written
            kept = np.abs(x - step.true) + 10.0**-habit.places
            rounding = 10.0 ** -last_place(x, habit) / 2
            errors[step] = np.fmin(kept, rounding) * ~is_close(x, step.true)
        for step in self.steps:
            value = np.asarray(self.values.get(step, step.true))
            if value.dtype.kind == "f":
                inputs = [self.values.get(x, x.true) for x in step.inputs]
                carried = sum(
                    _moved(step, inputs, i, errors[source], value)
                    for i, source in enumerate(step.inputs)
                    if np.any(errors.get(source, 0))
                )
                is_copy = value.any() and any(np.array_equal(abs(x), abs(value)) for x in inputs)
                is_kept = is_copy or value.size > MOST_BY_HAND
                errors[step] = carried + (0 if is_kept else habit.error(value, carried == 0))
        return errors.get(self.goal, 0.0)


class _Answer:
    """A written number or array, and what it can be said to equal."""

    def __init__(self, value: Array, habit: Habit) -> None:
        self.value, self.is_typed = value, is_typed(value.astype(float))
        self.places = last_place(value.astype(float), habit)
        self.habit = Habit(np.nanmax(self.places, initial=2), habit.digits)

    def matches(self, x: Any, slack: Any = 0.0) -> Any:
        if np.shape(x) != self.value.shape:
            return np.False_
        if (close := is_close(self.value, x)).all() or not self.is_typed:
            return close
        own = 0.500001 * 10.0**-self.places
        # The bound on the error is the worst case. In a long sum it would allow anything.
        slack = np.fmin(slack, 0.05 * (1 + np.abs(x))) + own * (self.places < 2)
        return np.isfinite(x) & (np.abs(self.value - x) <= np.fmax(own, slack)) | close

    def fits(self, redo: _Redo) -> Any:
        if not (is_near := self.matches(redo.result, np.inf)).any():
            return is_near  # no rounding could explain it
        # The extra tenth is for rounding twice, from 0.02445 to 0.0245 to 0.025.
        slack = 1.1 * redo.error(self.habit) if self.is_typed else 0.0
        # Decimals may be shown that were not kept on the way, so any rounding allows 1%.
        least = 0.01 * np.abs(redo.result) * (slack > 0) * (self.places >= 2).any()
        return self.matches(redo.result, np.fmax(slack, least))


def _like(true: Any, x: Any) -> Any:
    """x as the type that the step has in the graph."""
    return float(x) if type(true) is float else np.asarray(x, np.asarray(true).dtype)


def _tried(compute: Callable[..., Any], inputs: list[Any]) -> Any:
    try:
        return unwrap(compute(*inputs))
    except Exception:  # a user's op may refuse numbers that it was never given
        return np.nan


def _moved(step: Step, inputs: list[Any], i: int, error: Any, value: Array) -> Any:
    """How far an error in input i moves a step. In an array, errors add up or cancel by sign."""
    shape, most = np.shape(inputs[i]), np.zeros(value.shape)
    mixed = [np.sign(np.sin(k * np.arange(1, np.size(inputs[i]) + 1) ** 2)) for k in range(1, 5)]
    for signs in (1.0, -1.0, *(x.reshape(shape) for x in mixed if shape)):
        nearby = [*inputs[:i], _like(inputs[i], inputs[i] + signs * error), *inputs[i + 1 :]]
        most = np.fmax(most, np.abs(_tried(step.compute, nearby) - value))
    return most
