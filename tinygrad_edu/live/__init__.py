"""The playground. All its mathematics is here, in Python; `front/` only draws and listens.

Start at `session`, which answers each message with a frame, and then read, in this order:

setup, lessons      every knob, checked; a link holds them
sheet, data         tables and CSV files; the samples that a set-up asks for
network, run        the model and its loss; training it a few steps at a time
views, chain        the numbers behind the pictures; the chain rule for one weight
program             the same run, as a program to copy

There are two hosts: `widget` in a notebook, and `site`, which builds the static `page/`.
"""

from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

from ..errors import MissingExtra
from ..models import Model
from ..nn import Module
from .data import own_sheet
from .session import Session
from .setup import OF_THE_NETWORK, Setup

if TYPE_CHECKING:
    from .widget import Playground


def playground(
    x: Any = None, y: Any = None, model: Module | None = None, *, link: str = "", **knobs: Any
) -> "Playground":
    """A network that learns as you watch, in a notebook. Its `.model` is the live network.

    x, y    a table and its targets; a frame and the name of its target column; or a `Dataset`
    model   your own module, which is trained in place. By default the knobs make one
    link    a link from Share, to start from
    knobs   such as `data="moons"`, `hidden=(4, 4)` or `rate=0.1`

    >>> play = playground(data="moons", hidden=[4])  # doctest: +SKIP
    >>> play.model.predict([[0.0, 1.0]])  # doctest: +SKIP
    array([0])
    """
    try:
        from .widget import Playground
    except ModuleNotFoundError as error:
        raise MissingExtra.of("tg.playground", "notebooks") from error
    return Playground(start(x, y, model, link, **knobs))


def start(
    x: Any = None, y: Any = None, model: Module | None = None, link: str = "", **knobs: Any
) -> Session:
    """The session behind `playground`."""
    if not isinstance(model, Module | None):
        raise TypeError(f"model must be an nn.Module, not a {type(model).__name__}")
    if model is not None and (idle := sorted(OF_THE_NETWORK & knobs.keys())):
        raise TypeError(f"{idle[0]} describes a new network, and cannot change your own model")
    setup = Setup.from_link(link).changed(**knobs)
    if x is None and y is None:
        return Session(setup, None, model)
    with model.unless_it_fails() if isinstance(model, Model) else nullcontext():
        return Session(setup.changed(**{"data": "yours", **knobs}), own_sheet(x, y, model), model)
