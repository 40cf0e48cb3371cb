"""The few pieces of Graphviz's HTML-like labels that our pictures are made of."""

from html import escape
from typing import Any

import graphviz

from ..formulas.notation import printable

INK, FAINT, LINE, PAPER = "#1b1f24", "#3d4550", "#78828e", "#ffffff"
FONT = "Helvetica,Arial,sans-serif"
FONT_SIZE, SMALL_PRINT = 14, 12
SPACE = "&#160;"  # SVG drops an ordinary space at the edge of a piece of text


def new_graph(**attributes: str) -> graphviz.Digraph:
    font = {"fontname": FONT, "fontsize": str(FONT_SIZE), "fontcolor": INK}
    return graphviz.Digraph(
        graph_attr={**font, "bgcolor": PAPER, "pad": "0.2", "labelloc": "b", **attributes},
        node_attr={**font, "color": LINE},
        edge_attr={**font, "color": LINE, "arrowsize": "0.7"},
    )


def text(words: str) -> str:
    """Words that Graphviz will show as they are. It would read \\N as the name of the node."""
    return escape(printable(words)).replace("\\", "\\\\").replace("]", "&#93;")


def bold(words: str) -> str:
    return f"<b>{text(words)}</b>"


def faint(words: str) -> str:
    return f'<font color="{FAINT}" point-size="{SMALL_PRINT}">{text(words)}</font>'


def cell(content: str = "", key: str = "", **attributes: Any) -> str:
    """A table cell. In the SVG, `key` becomes the data-key of the group that draws it."""
    if key:
        attributes |= {"id": key, "tooltip": "-"}  # Graphviz drops an id that has no link
    return f"<td{_attributes(attributes)}>{content}</td>"


def table(*rows: list[str], **attributes: Any) -> str:
    settings = {"border": 0, "cellspacing": 0, "cellpadding": 2} | attributes
    body = "".join(f"<tr>{''.join(row)}</tr>" for row in rows)
    return f"<table{_attributes(settings)}>{body}</table>"


def _attributes(attributes: dict[str, Any]) -> str:
    return "".join(f' {name}="{value}"' for name, value in attributes.items())
