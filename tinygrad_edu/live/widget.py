"""The notebook's host: it carries messages between the front end and a session."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import Any

from anywidget import AnyWidget
from traitlets import Dict

from ..nn import Module
from .session import Session

FRONT = Path(__file__).with_name("front")


class Playground(AnyWidget):
    """What `tg.playground` returns. Leave it as a cell's last line."""

    _esm = Path(__file__).with_name("widget.js").read_text("utf-8")
    _css = "\n".join(path.read_text("utf-8") for path in sorted(FRONT.glob("*.css")))
    files = Dict().tag(sync=True)  # the front end's modules and markup, by name

    def __init__(self, session: Session) -> None:
        paths = [*FRONT.glob("*.js"), *FRONT.glob("*.html")]
        super().__init__(files={path.name: path.read_text("utf-8") for path in paths})
        self.session = session
        # JupyterLab delivers messages on another thread. They are answered on the cells' thread,
        # between cells, so that the model holds still while a cell uses it.
        self._soon: Callable[..., Any]
        try:
            self._soon = asyncio.get_running_loop().call_soon_threadsafe
        except RuntimeError:  # there is no kernel
            self._soon = lambda function, message: function(message)
        self.on_msg(lambda _, message, buffers: self._soon(self._answer, message))

    @property
    def model(self) -> Module:
        """The network that is being trained. A knob that changes its shape makes a new one."""
        return self.session.run.model

    def _answer(self, message: dict[str, str]) -> None:
        self.send({"id": message["id"], "frame": self.session.answer(message["text"])})
