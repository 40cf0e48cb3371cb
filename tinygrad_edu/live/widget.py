"""The notebook's host: it carries messages between the front end and a session."""

import asyncio
import json
from contextlib import suppress
from pathlib import Path

from anywidget import AnyWidget
from traitlets import Dict

from ..nn import Module
from .session import Session

FRONT = Path(__file__).with_name("front")
REPEATS, FRAME_TIME = 90, 1 / 30
Message = dict[str, str]


class Playground(AnyWidget):
    """What `tg.playground` returns. Leave it as a cell's last line."""

    _esm = Path(__file__).with_name("widget.js").read_text("utf-8")
    _css = "\n".join(path.read_text("utf-8") for path in sorted(FRONT.glob("*.css")))
    files = Dict().tag(sync=True)  # the front end's modules and markup, by name

    def __init__(self, session: Session) -> None:
        paths = [*FRONT.glob("*.js"), *FRONT.glob("*.html")]
        super().__init__(files={path.name: path.read_text("utf-8") for path in paths})
        self.session = session
        self._latest: Message | None = None
        with suppress(RuntimeError):  # outside a kernel there is no loop, and no message will come
            self._loop = loop = asyncio.get_running_loop()
            # JupyterLab delivers messages on another thread. They are answered on the cells' own,
            # between cells, so that the model holds still while a cell uses it.
            self.on_msg(lambda _, message, __: loop.call_soon_threadsafe(self._hear, message))

    @property
    def model(self) -> Module:
        """The network that is being trained. A knob that starts a new run makes a new one."""
        return self.session.run.model

    def _hear(self, message: Message) -> None:
        self._latest = message
        self._answer(message, REPEATS if json.loads(message["text"])["do"] == "train" else 0)

    def _answer(self, message: Message, repeats: int) -> None:
        """Each message makes JupyterLab flash "busy", so one "train" is answered many times over,
        until another message comes."""
        due = self._loop.time() + FRAME_TIME
        text = self.session.answer(message["text"]) if message is self._latest else "{}"
        frame = json.loads(text)
        is_last = not (repeats and frame) or any(map(frame.get, ("error", "failure", "scene")))
        self.send({"id": message["id"], "frame": text, "isLast": is_last})
        if not is_last:
            self._loop.call_at(due, self._answer, message, repeats - 1)
