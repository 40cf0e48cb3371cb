"""A Graphviz graph that can be shown and saved. Graphviz itself comes inside pygraphviz."""

import base64
import os
import tempfile
import threading
from contextlib import suppress
from functools import cache, lru_cache
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

from ..files import suffix_of
from ..formulas.notation import printable
from .svg import compact

if TYPE_CHECKING:
    from graphviz import Digraph

FORMATS = (".svg", ".png", ".pdf", ".dot")

# Twice the screen's resolution, but at most 8,640 pixels a side; and PDF's own limit of 200 inches.
_SETTINGS = {"png": "-Gdpi=144 -Gsize=60,60", "pdf": "-Gsize=199,199"}
_one_at_a_time = threading.Lock()  # Graphviz keeps its state in globals


class Picture:
    """What `draw` returns. A notebook shows it; `graph` may be edited before it is rendered."""

    def __init__(self, graph: "Digraph", description: str) -> None:
        self.graph = graph
        self._description = description

    def svg(self) -> str:
        """The picture as SVG text."""
        return compact(_render(self.graph.source, "svg"), self._description)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write an .svg, .png, .pdf or .dot file."""
        suffix = suffix_of(path, "a picture", FORMATS)
        if suffix in (".png", ".pdf"):
            content = _render(self.graph.source, suffix[1:])
        else:
            content = (self.svg() if suffix == ".svg" else self.graph.source).encode()
        Path(path).write_bytes(content)

    def _repr_svg_(self) -> str:
        return self.svg()

    def _repr_html_(self) -> str:
        """Unlike bare SVG, an image is shown in an untrusted notebook, and shrinks to its cell."""
        source = f"data:image/svg+xml;base64,{base64.b64encode(self.svg().encode()).decode()}"
        words = escape(printable(self._description))
        return f'<img alt="{words}" style="max-width:100%" src="{source}">'

    def __repr__(self) -> str:
        return f"<{self._description}: see it with .save('picture.svg')>"


@lru_cache(maxsize=1)  # a notebook asks for the same picture as SVG and as HTML
def _render(source: str, kind: str) -> bytes:
    with _one_at_a_time:
        _load_fonts()
        return _run_graphviz(source, kind)


def _run_graphviz(source: str, kind: str) -> bytes:
    import pygraphviz  # only now, so that all but the rendering works without it

    graph = pygraphviz.AGraph(string=source)
    try:
        return bytes(graph.draw(format=kind, prog="dot", args=_SETTINGS.get(kind, "")))
    finally:
        graph.close()


@cache
def _load_fonts() -> None:
    """Draw one word, so that the bundled Fontconfig reads the system's settings, as it does once.

    It warns, straight to file descriptor 2, about each setting newer than itself. Those lines are
    dropped, and anything else that was written meanwhile is passed on. Under pythonw there is
    no such descriptor, and so nothing to do.
    """
    with suppress(OSError), open(os.dup(2), "wb") as stderr, tempfile.TemporaryFile() as caught:
        os.dup2(caught.fileno(), 2)
        try:
            _run_graphviz("digraph { word }", "png")
        finally:
            os.dup2(stderr.fileno(), 2)
            caught.seek(0)
            stderr.writelines(line for line in caught if not line.startswith(b"Fontconfig "))
