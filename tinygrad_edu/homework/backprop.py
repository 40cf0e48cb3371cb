"""Backpropagation problems. A network is written out as formulas, as an instructor's own are."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from typing import Any

import numpy as np

from ..checks.by_hand.steps import Passes
from ..cli.expression import CONSTANTS, FUNCTIONS, LONGEST
from ..inspection import Inspection
from ..viz.formulas.notation import plain
from .dice import Dice, Seed, either_sign, shown_id
from .paper import Sheet
from .pencil import Lines, Pools, downstream, find_numbers
from .problems import Problem, printed, sources, working

# No 0 and no 1, which would hide a factor that was left out.
WEIGHTS = either_sign(0.3, 0.4, 0.5, 0.6, 0.8, 1.2, 1.5, 2)
INPUTS = either_sign(0.5, 1.5, 2, 3)
TARGETS = either_sign(0.5, 1, 2)

ACTIVATIONS = ("tanh", "sigmoid", "relu")
LOSSES = ("mse", "binary_cross_entropy", "cross_entropy")
MOST_UNITS = 9  # so that an index is one digit
MOST_OPS = 100

# Where a calculator has other ideas.
_REMINDERS = {"log": "log is the natural logarithm."}
_REMINDERS |= dict.fromkeys(("sin", "cos"), "Angles are in radians.")

_NUMBER_OR_NAME = re.compile(r"[\d.]+(?:[eE][-+]?\d+)?|([^\W\d¹²³⁰-⁹][^\W¹²³⁰-⁹]*)")


def problem(
    seed: Seed,
    sizes: Sequence[int] = (2, 2, 1),
    activation: str = "tanh",
    loss: str = "mse",
    *,
    secret: str = "",
) -> Problem:
    """Both passes through a small network, with numbers that depend only on `seed` and `secret`.

    Unit i has the sum zᵢ = Σⱼ wᵢⱼ xⱼ + bᵢ, and gives hᵢ = activation(zᵢ). The outputs y have no
    activation. "binary_cross_entropy" takes one output, and "cross_entropy" two or more.

    >>> p = problem("s001")
    >>> list(p.answers)[:7]
    ['z1', 'h1', 'z2', 'h2', 'y', 'J', 'dJ/dy']
    >>> p.mark({name: round(x, 3) for name, x in p.answers.items()})
    20 of 20 marks.
    """
    for what, choice, known in (("activation", activation, ACTIVATIONS), ("loss", loss, LOSSES)):
        if choice not in known:
            raise ValueError(f"the {what} is one of {', '.join(known)}, not {choice!r}")
    is_counts = np.ndim(sizes) == 1 and all(isinstance(n, int | np.integer) for n in sizes)
    if not is_counts or len(sizes) < 2 or min(sizes) < 1:
        raise ValueError("sizes gives the inputs, then each layer's units, as in (2, 2, 1)")
    if max(sizes[0], sum(sizes[1:])) > MOST_UNITS:
        raise ValueError(f"a network to work by hand has at most {MOST_UNITS} inputs, and units")
    if loss != "mse" and (sizes[-1] == 1) != (loss == "binary_cross_entropy"):
        raise ValueError("binary_cross_entropy takes one output, and cross_entropy two or more")

    dice, units, formulas = Dice(seed, secret), count(1), dict[str, str]()
    layer = [f"x{j}" for j in range(1, sizes[0] + 1)]
    for depth, size in enumerate(sizes[1:], start=2):
        below, layer = layer, []
        for k, i in zip(range(1, size + 1), units, strict=False):
            total = " + ".join([*(f"w{i}{x[1]}*{x}" for x in below), f"b{i}"])
            if depth < len(sizes):
                formulas |= {f"z{i}": total, f"h{i}": f"{activation}(z{i})"}
            else:
                formulas[f"y{k}" if size > 1 else "y"] = total
            layer.append([*formulas][-1])
    ending, note = _loss(loss, layer, dice)
    lines = _with_uses(formulas | ending)
    pools = {x: {"x": INPUTS, "t": TARGETS}.get(x[0], WEIGHTS) for x in _variables(lines)}
    wanted = [x for x in pools if x[0] in "wb"]
    known = find_numbers(dice, lines, pools, wanted)
    return _problem(seed, known, wanted, note, asks_every_op=False)


def _loss(loss: str, outputs: list[str], dice: Dice) -> tuple[dict[str, str], str]:
    if loss == "mse":
        squares = " + ".join(f"({y} - t{y[1:]})**2" for y in outputs)
        return {"J": f"({squares})/{len(outputs)}" if outputs[1:] else squares}, ""
    if loss == "binary_cross_entropy":
        label = dice.choose((0, 1), "label")
        cost = "-log(p)" if label else "-log(1 - p)"
        return {"p": "sigmoid(y)", "J": cost}, f"The label is {label}."
    label = dice.choose(range(len(outputs)), "label")
    total = " + ".join(f"exp({y})" for y in outputs)
    return {"S": total, "J": f"log(S) - {outputs[label]}"}, f"The true class is {label + 1}."


def expression(
    seed: Seed,
    formulas: str,
    *,
    numbers: Mapping[str, float | Sequence[float]] | None = None,
    data: str | Iterable[str] = (),
    secret: str = "",
) -> Problem:
    """Both passes through your own formulas, which are read as the command line reads them.

    Of a single formula, every op is asked for. Of several, such as "z = w*x + b; tanh(z)", only
    the named results are. `numbers` fixes a variable, or lists what to choose it from. No gradient
    is asked for a variable in `data`.

    >>> expression(1, "z = w*x; z**2", numbers={"w": 3, "x": 2}, data="x").answers
    {'z': 6.0, 'J': 36.0, 'dJ/dz': 12.0, 'dJ/dw': 24.0}
    """
    lines = _with_uses(_read_lines(formulas))
    pools: Pools = dict.fromkeys(_variables(lines), WEIGHTS)
    data = [_normalized(x) for x in (re.findall(r"\w+", data) if isinstance(data, str) else data)]
    chosen = {_normalized(x): [*map(float, np.ravel(pool))] for x, pool in (numbers or {}).items()}
    if unknown := [x for x in (*chosen, *data) if x not in pools]:
        raise ValueError(f"{unknown[0]} is not a variable. The variables are {', '.join(pools)}")
    if empty := [x for x, pool in chosen.items() if not pool or not np.isfinite(pool).all()]:
        raise ValueError(f"{empty[0]} needs a finite number, or a list of them")
    if not (wanted := [x for x in pools if x not in data]):
        raise ValueError("there is no variable whose gradient could be asked for")
    known = find_numbers(Dice(seed, secret), lines, {**pools, **chosen}, wanted)
    return _problem(seed, known, wanted, "", asks_every_op=len(lines) == 1)


def _normalized(name: str) -> str:
    """A name as Python reads it: w₁ is w1."""
    return unicodedata.normalize("NFKC", name.strip())


def _read_lines(text: str) -> dict[str, str]:
    if len(text) > LONGEST or len(re.findall(r"\*\*|[-+*/(]", text)) > MOST_OPS:
        raise ValueError(f"the formulas have at most {LONGEST:,} characters, and {MOST_OPS} ops")
    formulas = {}
    for line in filter(str.strip, re.split("[;\n]", text)):
        name, _, formula = line.rpartition("=")
        if not (name := _normalized(name) or "J").isidentifier() or name in formulas:
            raise ValueError(f"{line.strip()!r} needs a name of its own, as in z = w*x + b")
        formulas[name] = formula.strip()
    return formulas or {"J": text}


def _with_uses(formulas: dict[str, str]) -> Lines:
    """Each formula, with the variables and the earlier results that it uses."""
    lines: dict[str, tuple[str, list[str]]] = {}
    for name, formula in formulas.items():
        words = dict.fromkeys(map(_normalized, filter(None, _NUMBER_OR_NAME.findall(formula))))
        if early := [x for x in words if x in formulas and x not in lines]:
            raise ValueError(f"{early[0]} is used before it is worked out")
        lines[name] = formula, [x for x in words if x in lines or x not in {*FUNCTIONS, *CONSTANTS}]
    if unused := [x for x in [*lines][:-1] if not any(x in uses for _, uses in lines.values())]:
        raise ValueError(f"{unused[0]} is worked out, but never used")
    return lines


def _variables(lines: Lines) -> list[str]:
    return [*dict.fromkeys(x for _, uses in lines.values() for x in uses if x not in lines)]


def _problem(
    seed: Seed, known: dict[str, Any], wanted: list[str], note: str, asks_every_op: bool
) -> Problem:
    graph = Inspection([*known.values()][-1])
    free = (f"u{i}" for i in count(1) if f"u{i}" not in known)
    for node in graph.order if asks_every_op else ():
        node.label = node.label or next(free)
    labelled, root = [node for node in graph.order if node.label], graph.root.label

    def line_of(node: Any) -> str:
        if node.label:
            return " = ".join(map(plain, rules[node.label]))
        return line_of(graph.users[node][0])

    passes = Passes(graph, line_of)
    given = {x.label: passes.values[x] for x in labelled if x.op is None}
    results = {x.label: passes.values[x] for x in labelled if x.op}
    backwards = downstream(graph.root, wanted)[-2::-1]
    gradients = {f"d{root}/d{x.label}": passes.gradients[x] for x in backwards if x.label}
    names = {step: name for name, step in (given | results).items()}
    rules = {name: working(step, names)[:-1][:2] for name, step in results.items()}
    if long := [name for name, sides in rules.items() if not sides[1:]]:
        raise ValueError(f"the formula for {long[0]} is too long. Give a part of it a name")
    edges = [(names[x], name) for name, step in results.items() for x in sources(step, names)]
    reminders = sorted({_REMINDERS.get(x.op.name, "") for x in graph.order if x.op})
    task = filter(None, ["Do the forward pass, and then the backward pass.", note, *reminders])
    arrows = tuple((printed(x), printed(y)) for x, y in edges)
    sheet = Sheet("Backpropagation", shown_id(seed), " ".join(task), arrows, [*rules.values()])
    return Problem(sheet, given, results | gradients)
