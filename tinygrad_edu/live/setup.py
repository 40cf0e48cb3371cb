"""Every knob of the playground. Knobs may come from a stranger's link, so each one is checked."""

import json
import re
from collections.abc import Callable, Collection
from dataclasses import asdict, dataclass, field, fields, replace
from functools import partial
from typing import Any, Self
from urllib.parse import parse_qsl, urlencode

from .. import nn, optim
from .lessons import LESSONS

MOST_LAYERS, MOST_UNITS, MOST_POINTS, MOST_EDITS = 5, 12, 1000, 300
MOST_ROWS, MOST_COLUMNS, MOST_CLASSES = 20_000, 100, 10
LARGEST = 1e100  # a number whose square still fits a float
LONGEST_LINK = 20_000  # characters

# Each data set, by its name in tg.datasets, with the knobs that it starts from.
DATA: dict[str, dict[str, Any]] = {
    "circles": {"noise": 0.1},
    "xor": {"noise": 0.2},
    "moons": {"noise": 0.1},
    "spirals": {"noise": 0.03},
    "blobs": {"noise": 0.5},
    "wave": {"noise": 0.1},
    "iris": {"inputs": (2, 3)},
    "auto_mpg": {"inputs": (3, 5)},
    "yours": {},
}
TERMS = {"x1^2": (0, 0), "x1 x2": (0, 1), "x2^2": (1, 1), "x1^3": (0, 0, 0)}  # the factors
ACTIVATIONS: dict[str, type[nn.Module]] = {
    "tanh": nn.Tanh,
    "ReLU": nn.ReLU,
    "leaky ReLU": nn.LeakyReLU,
    "sigmoid": nn.Sigmoid,
    "GELU": nn.GELU,
    "none": nn.Identity,
}
OPTIMIZERS: dict[str, partial[Any]] = {
    "SGD": partial(optim.SGD),
    "momentum": partial(optim.SGD, momentum=0.9),
    "RMSprop": partial(optim.RMSprop),
    "Adam": partial(optim.Adam),
}
INITS: dict[str, partial[Any] | None] = {
    "default": None,
    "Xavier": partial(nn.init.xavier_normal_),
    "He": partial(nn.init.kaiming_normal_),
    "zeros": partial(nn.init.zeros_),
    "constant": partial(nn.init.constant_, val=0.5),
    "large": partial(nn.init.normal_, std=10),
}
# Each loss's name in nn.functional. "own" is the loss of a user's model.
CLASS_LOSSES = {
    "cross-entropy": "cross_entropy",
    "hinge": "hinge_loss",
    "perceptron": "perceptron_loss",
    "squared": "mse_loss",
}
NUMBER_LOSSES = {"squared": "mse_loss", "absolute": "l1_loss", "Huber": "huber_loss"}
PENALTIES = ("none", "L1", "L2")
MENUS: dict[str, Collection[str]] = {
    "activation": ACTIVATIONS,
    "init": INITS,
    "optimizer": OPTIMIZERS,
    "penalty": PENALTIES,
}

# These can be turned in the middle of a run. Any other knob starts a new one.
LIVE = {"optimizer", "rate", "batch", "penalty", "strength", "added", "removed", "axes", "lesson"}
OF_THE_NETWORK = {"terms", "hidden", "scores", "activation", "init", "dropout"}
# These describe one table, and mean nothing for another.
OF_THE_TABLE = ("inputs", "target", "task", "axes", "added", "removed", "lesson")


Check = Callable[[str, Any], Any]  # gives the knob's value back, or says what is wrong with it


def _one_of(choices: Collection[str]) -> Check:
    def check(name: str, x: Any) -> str:
        for choice in choices:
            if isinstance(x, str) and x.lower() == choice.lower():
                return choice
        raise ValueError(f"{name} must be one of {', '.join(filter(None, choices))}, not {x!r:.40}")

    return check


def _between(low: float, high: float, whole: bool = False) -> Check:
    def check(name: str, x: Any) -> Any:
        x = x.item() if getattr(x, "shape", None) == () else x
        if type(x) not in (int, float) or not low <= x <= high or (whole and x % 1):
            kind = "a whole number" if whole else "a number"
            raise ValueError(f"{name} must be {kind} from {low:,} to {high:,}, not {x!r:.40}")
        return int(x) if whole else x

    return check


def _several(each: Check, most: int, least: int = 0) -> Check:
    def check(name: str, x: Any) -> tuple[Any, ...]:
        items = x if isinstance(x, list | tuple) else [x]
        if not least <= len(items) <= most:
            raise ValueError(f"{name} holds from {least} to {most} items, not {len(items):,}")
        return tuple(each(name, item) for item in items)

    return check


def _knob(default: Any, check: Check) -> Any:
    return field(default=default, metadata={"check": check})


def _choice(*names: str) -> Any:
    return _knob(names[0], _one_of(names))


_whole = partial(_between, whole=True)
_SAMPLE = _several(_between(-LARGEST, LARGEST), MOST_COLUMNS + 1)


@dataclass(frozen=True)
class Setup:
    """
    >>> Setup().changed(hidden=[4], rate=0.1).link()
    'hidden=%5B4%5D&rate=0.1'
    """

    lesson: str = _choice("", *LESSONS)
    data: str = _choice(*DATA)
    points: int = _knob(200, _whole(20, MOST_POINTS))
    noise: float = _knob(0.1, _between(0, 2))
    classes: int = _knob(2, _whole(2, 6))  # of the spirals and the blobs
    seed: int = _knob(0, _whole(0, 2**31 - 1))
    # A table's columns, and what to predict. Where none is given, the table chooses.
    inputs: tuple[int, ...] = _knob((), _several(_whole(0, MOST_COLUMNS), MOST_COLUMNS))
    target: int = _knob(-1, _whole(-1, MOST_COLUMNS))
    task: str = _choice("", "classes", "number")
    axes: tuple[int, ...] = _knob((0, 1), _several(_whole(0, MOST_COLUMNS), 2, least=2))
    # Training samples, as inputs and target; and rows, counted through training and then test.
    added: tuple[tuple[float, ...], ...] = _knob((), _several(_SAMPLE, MOST_EDITS))
    removed: tuple[int, ...] = _knob((), _several(_whole(0, MOST_ROWS), MOST_EDITS))
    terms: tuple[str, ...] = _knob((), _several(_one_of(TERMS), len(TERMS)))
    hidden: tuple[int, ...] = _knob((8, 8), _several(_whole(1, MOST_UNITS), MOST_LAYERS))
    scores: int = _knob(1, _whole(1, 2))  # for two classes: one that they share, or one each
    activation: str = _choice(*ACTIVATIONS)
    init: str = _choice(*INITS)
    dropout: float = _knob(0, _between(0, 0.9))
    loss: str = _choice("", "own", *(CLASS_LOSSES | NUMBER_LOSSES))  # "" is the first that suits
    optimizer: str = _knob("Adam", _one_of(OPTIMIZERS))
    rate: float = _knob(0.01, _between(0, 1000))
    batch: int = _knob(16, _whole(0, MOST_ROWS))  # 0 is the whole training set
    penalty: str = _choice(*PENALTIES)
    strength: float = _knob(0.001, _between(0, 100))

    def changed(self, /, **knobs: Any) -> Self:
        """A copy with these knobs turned."""
        checks = {knob.name: knob.metadata["check"] for knob in fields(self)}
        if unknown := [name for name in knobs if name not in checks]:
            raise ValueError(f"there is no knob {unknown[0]!r:.40}. There are {', '.join(checks)}")
        knobs = {name: checks[name](name, value) for name, value in knobs.items()}
        if knobs.get("lesson"):
            return replace(type(self)().changed(**LESSONS[knobs["lesson"]].knobs), **knobs)
        if "data" in knobs:
            fresh = {name: getattr(Setup, name) for name in OF_THE_TABLE}
            knobs = fresh | DATA[knobs["data"]] | knobs
        elif knobs.keys() & {"inputs", "target", "task", "classes"}:
            knobs = {"added": (), "removed": (), "axes": (0, 1)} | knobs
        elif knobs.keys() & {"points", "seed"}:  # the rows are others now
            knobs = {"removed": ()} | knobs
        if "target" in knobs:
            knobs = {"task": ""} | knobs
        return replace(self, **knobs)

    def link(self) -> str:
        """What follows the # in a link. A user's table stays with the user."""
        shared = self.changed(data="circles") if self.data == "yours" else self
        usual = asdict(Setup().changed(lesson=shared.lesson))
        if not shared.lesson and shared.data != Setup.data:
            usual |= DATA[shared.data]
        knobs = {k: v for k, v in asdict(shared).items() if v != usual[k] or (k == "lesson" and v)}
        compact = partial(json.dumps, separators=(",", ":"))
        texts = {k: v if isinstance(v, str) else compact(v) for k, v in knobs.items()}
        return urlencode(texts, safe=",")

    @classmethod
    def from_link(cls, link: str) -> Self:
        """The set-up in a link, or in its part after the #."""
        if len(link) > LONGEST_LINK:
            raise ValueError(f"the link is longer than {LONGEST_LINK:,} characters")
        knobs = {}
        for name, text in parse_qsl(
            re.sub(r"^([^#]*#|https?:.*)", "", link), keep_blank_values=True
        ):
            try:
                knobs[name] = text if isinstance(getattr(cls, name, ""), str) else json.loads(text)
            except (ValueError, RecursionError):
                raise ValueError(f"the link's {name} is damaged. Was it cut short?") from None
        return cls().changed(**knobs)
