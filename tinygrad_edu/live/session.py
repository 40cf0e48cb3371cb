"""Messages in, frames out. Both are JSON, and a session knows nothing of its host."""

import json
import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..cli.expression import evaluate, read_variables
from ..engine.grad_mode import enable_grad
from ..nn import Module
from ..ops.quiet import quietly
from ..viz.explain import explain
from ..viz.stepper import stepper
from . import chain, views
from .program import program
from .run import Run
from .setup import LIVE, Setup
from .sheet import Sheet, read_csv
from .views import Json, Plane

SLICE = 0.02  # the seconds of training between two frames, and so the longest that a knob waits
SLICES_TO_A_DIAGNOSIS = 15
_PACKAGE = Path(__file__).parents[1]


class Session:
    """A message is {"do": a name, "with": its arguments, "view": what the sender is showing}.

    >>> session = Session(Setup())
    >>> json.loads(session.answer('{"do": "step"}'))["steps"]
    1
    """

    def __init__(self, setup: Setup, yours: Sheet | None = None, own: Module | None = None) -> None:
        if own is not None and not any(p.requires_grad for p in own.parameters()):
            raise ValueError("the model has no parameters to train, or they are all frozen")
        self.own, self.yours, self.version = own, yours, 0
        self._weights = {} if own is None else own.state_dict()
        with enable_grad():
            self._begin(setup, yours)

    @quietly
    @enable_grad()
    def answer(self, message: str) -> str:
        """Do what the message asks. If that fails, the frame says why, and the run stays."""
        asked, frame = json.loads(message), dict[str, Any]()
        view = asked.get("view", {})
        is_reading = view.pop("reading", False)
        with _noting_errors(frame):
            frame |= getattr(self, f"do_{asked['do']}")(**asked.get("with", {})) or {}
        with _noting_errors(frame):
            frame |= self._frame(**view)
            if is_reading or self.run.failure:
                frame["reading"] = chain.reading(self.run, **frame["pick"])
        if self.own is not None:  # it is in use elsewhere, so it never keeps weights that ran away
            self._recover()
        return json.dumps(frame, allow_nan=False)

    def do_look(self) -> None:
        """Nothing moves, but `watch` is asked again."""
        self.run.diagnose()

    def do_step(self) -> Json:
        self._recover()
        rows = self.run.train(0)
        self.run.diagnose()
        return {"batch": rows.tolist()}

    def do_train(self) -> None:
        self._recover()
        self.run.train(SLICE)
        self._slices += 1
        if self.run.failure or self._slices % SLICES_TO_A_DIAGNOSIS == 1:
            self.run.diagnose()

    def do_reset(self) -> None:
        """Start the run again. A user's model gets back the weights that it came with."""
        if self.own is not None:
            self.own.load_state_dict(self._weights)
        self._begin(self.run.setup, self.yours)

    def do_set(self, **knobs: Any) -> None:
        new = self.run.setup.changed(**knobs)
        self._recover()
        if knobs.get("lesson") or not knobs.keys() <= LIVE:
            return self._begin(new, self.yours)
        self.run.turn(new)
        self.plane, self.version = Plane(self.run), self.version + 1

    def do_link(self, link: str) -> None:
        self._begin(Setup.from_link(link), self.yours)

    def do_load(self, name: str, text: str) -> None:
        self._begin(self.run.setup.changed(data="yours"), read_csv(name, text))

    def do_add(self, place: list[float], label: int) -> None:
        self.do_set(added=[*self.run.setup.added, self.plane.sample(place, label)])

    def do_remove(self, sample: int) -> None:
        setup, row = self.run.setup, int(self.run.numbers[sample])
        if (i := row - len(self.run.samples.whole.y)) >= 0:
            self.do_set(added=setup.added[:i] + setup.added[i + 1 :])
        else:
            self.do_set(removed=[*setup.removed, row])

    def do_program(self) -> Json:
        return {"program": program(self.run)}

    def do_stepper(self, sample: int, weight: list[int]) -> Json:
        return {"page": stepper(chain.graph(self.run, sample, weight)[0]).html()}

    def do_expression(self, expression: str, values: str) -> Json:
        """As `tinygrad-edu explain` does."""
        assignments = re.sub(r"\s*=\s*", "=", values).replace(", ", " ").split()
        result = evaluate(expression, read_variables(assignments))
        return {"page": stepper(result).html(), "text": str(explain(result))}

    def _begin(self, setup: Setup, yours: Sheet | None) -> None:
        """Start a new run. If it cannot be started, the old one is still there."""
        run = Run(setup, yours, self.own)
        plane, losses = Plane(run), views.losses(run)
        self.run, self.plane, self.yours, self.version = run, plane, yours, self.version + 1
        self._curve = [[0, *(part["loss"] for part in losses)]]  # epochs, training and test loss
        self._slices = 0

    def _recover(self) -> None:
        """The weights that ran away stay on show only until the user's next move."""
        if self.run.failure:
            self.run.recover()
            self._curve = [point for point in self._curve if point[0] <= self.run.epochs]

    def _frame(self, version: int = 0, edges: str = "weights", pick: Any = ()) -> Json:
        """`version` is that of the sender's scene, and `pick` is its sample and weight."""
        run, losses = self.run, views.losses(self.run)
        now = [run.epochs, *(part["loss"] for part in losses)]
        if run.epochs > 1.01 * self._curve[-1][0]:  # so the points thin out as the run goes on
            self._curve.append(now)
        frame: Json = {
            "version": self.version,
            "epochs": run.epochs,
            "steps": run.steps,
            "losses": losses,
            "history": [*self._curve, now],
            "failure": run.failure,
            "findings": views.findings(run),
            **views.pictures(self.plane, edges),
        }
        if version != self.version:
            frame["scene"] = views.scene(self.plane, self.yours)
        return frame | {"pick": chain.nearest(run, frame["sizes"], **dict(pick))}


@contextmanager
def _noting_errors(frame: Json) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # a user's model may raise anything, and it must be seen
        frame.setdefault("error", _described(error))


def _described(error: Exception) -> str:
    """Our own refusals speak for themselves. An error in other code says where it was raised."""
    frames = traceback.extract_tb(error.__traceback__)
    is_ours = [_PACKAGE in Path(frame.filename).parents for frame in frames]
    if is_ours[-1] and isinstance(error, ValueError):
        return str(error)
    place = frames[is_ours.index(False) if False in is_ours else -1]
    return f"{type(error).__name__}: {error} (in {place.name}, line {place.lineno}: {place.line})"
