"""Perceptron problems: one pass through a few samples, with an update at each mistake."""

import operator
from collections.abc import Callable
from typing import Any

from ..checks.by_hand.steps import Slip, Step
from ..functions.dimensions import check_count
from ..ops.piecewise import gate
from .dice import Dice, Seed, either_sign, shown_id
from .paper import Sheet
from .problems import Problem, printed

NUMBERS = either_sign(1.0, 2.0, 3.0, 4.0)
TASK = (
    "Take the samples in order. Sample k has the score s, from the weights so far. It is a mistake "
    "if y·s ≤ 0, and then the step c is η·y; otherwise c is 0. Add c·x to the weights, and c to "
    "the bias. The first index is the sample: w₂₁ is weight 1 after sample 2."
)


def perceptron(
    seed: Seed, samples: int = 4, features: int = 2, lr: float = 0.5, *, secret: str = ""
) -> Problem:
    """One pass of the perceptron algorithm: w ← w + lr · y x wherever y (w·x + b) ≤ 0.

    Three samples in four are mistakes, and no score is near 0.

    >>> list(perceptron("s001").answers)[:6]
    ['s1', 'c1', 'w11', 'w12', 'b1', 's2']
    """
    for name, n in (("samples", samples), ("features", features)):
        check_count("perceptron", name, n)
        if n > 9:
            raise ValueError(f"a perceptron to work by hand has at most 9 {name}, not {n}")
    if not 0.05 <= lr <= 10:
        raise ValueError(f"a learning rate to work by hand is from 0.05 to 10, not {lr}")
    dice, sides = Dice(seed, secret), range(1, features + 1)
    given = {x: Step(dice.choose(NUMBERS, x)) for x in (*(f"w0{j}" for j in sides), "b0")}
    *weights, bias = given.values()
    given["η"] = rate = Step(float(lr))
    asked: dict[str, Step] = {}
    # Which sample of each four is no mistake. A lone sample must be one, or nothing would move.
    spared = dice.choose(range(4), "spared") % min(samples, 4) if samples > 1 else None
    for k in range(1, samples + 1):
        for turn in range(200):
            x = [Step(dice.choose(NUMBERS, "x", k, j, turn)) for j in sides]
            score = _step(_score, bias, *weights, *x, slips=_SCORE_SLIPS)
            y = Step(1.0 if (round(score.true, 9) > 0) == ((k - 1) % 4 == spared) else -1.0)
            c = _step(_size_of_step, rate, score, y, slips=_STEP_SLIPS)
            pairs = zip(weights, x, strict=True)
            updated = [_step(_updated, w, c, each, slips=_UPDATE_SLIPS) for w, each in pairs]
            # With weights near 0, no later sample could have a score that is clear of 0.
            is_clear = min(_size(score), 4 * max(map(_size, updated))) >= 0.5
            has_both_classes = k != 2 or y.true != given["y1"].true
            if is_clear and (has_both_classes or turn > 100):  # a large bias may leave no choice
                break
        else:
            raise ValueError(
                "found no samples that suit a pencil. Try a larger lr, or fewer samples"
            )
        weights = updated
        bias = _step(operator.add, bias, c, slips=_UPDATE_SLIPS[:2])
        given |= {**{f"x{k}{j}": x[j - 1] for j in sides}, f"y{k}": y}
        asked |= {f"s{k}": score, f"c{k}": c}
        asked |= {**{f"w{k}{j}": weights[j - 1] for j in sides}, f"b{k}": bias}
    inputs = [*(printed(f"{name}{j}") for j in sides for name in "wx"), "b"]
    edges = (*((name, "s") for name in inputs), ("s", "c"), ("y", "c"), ("η", "c"))
    return Problem(Sheet("The perceptron", shown_id(seed), TASK, edges), given, asked)


def _step(compute: Callable[..., Any], *inputs: Step, slips: list[Slip]) -> Step:
    return Step(compute(*(x.true for x in inputs)), inputs, compute, lambda: slips)


def _size(step: Step) -> float:
    return abs(round(float(step.true), 9))


def _score(bias: Any, *numbers: Any) -> Any:
    half = len(numbers) // 2
    first, *rest = map(operator.mul, numbers[:half], numbers[half:])
    return sum(rest, first) + bias


def _size_of_step(rate: Any, score: Any, y: Any) -> Any:
    return gate(rate * y, y * score <= 0)


def _updated(w: Any, c: Any, x: Any) -> Any:
    return w + c * x


_SCORE_SLIPS = [Slip("term left out", "You left out the bias.", lambda b, *x: _score(0, *x))]
_STEP_SLIPS = [
    Slip("mistake misjudged", "A mistake has y·s ≤ 0.", lambda η, s, y: _size_of_step(η, -s, y)),
    Slip("factor", "You left out the learning rate.", lambda _, *x: _size_of_step(1, *x)),
]
_UPDATE_SLIPS = [
    Slip("no update", "You left it as it was.", lambda w, *_: w),
    Slip("sign", "The step is added, not taken away.", lambda w, c, x=1: _updated(w, -c, x)),
    Slip("factor", "You left out x.", lambda w, c, x: w + c),
]
