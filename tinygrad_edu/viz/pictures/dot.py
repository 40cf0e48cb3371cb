"""The few pieces of Graphviz's HTML-like labels that our pictures are made of."""

from html import escape
from typing import TYPE_CHECKING

from ..formulas.notation import printable

if TYPE_CHECKING:
    from graphviz import Digraph

INK, FAINT, LINE, PAPER = "#1b1f24", "#3d4550", "#78828e", "#ffffff"
FONT = "Helvetica,Arial,sans-serif"
FONT_SIZE, SMALL_PRINT = 14, 12
SPACE = "&#160;"  # SVG drops an ordinary space at the edge of a piece of text
LONGEST = 200  # characters in a piece of text. Graphviz cannot even read one of 16,000


def new_graph(**attributes: str) -> "Digraph":
    import graphviz  # only now, so that explanations work without it

    font = {"fontname": FONT, "fontsize": str(FONT_SIZE), "fontcolor": INK}
    return graphviz.Digraph(
        graph_attr={**font, "bgcolor": PAPER, "pad": "0.2", "labelloc": "b", **attributes},
        node_attr={**font, "color": LINE},
        edge_attr={**font, "color": LINE, "arrowsize": "0.7"},
    )


def shortened(words: str) -> str:
    return words if len(words) <= LONGEST else f"{words[: LONGEST // 4]}…{words[-LONGEST // 4 :]}"


def text(words: str) -> str:
    """Words that Graphviz will show as they are. It would read \\N as the name of the node."""
    return escape(shortened(printable(words))).replace("\\", "\\\\").replace("]", "&#93;")


def bold(words: str) -> str:
    return f"<b>{text(words)}</b>"


def faint(words: str) -> str:
    return f'<font color="{FAINT}" point-size="{SMALL_PRINT}">{text(words)}</font>'


def cell(content: str = "", key: str = "", **attributes: object) -> str:
    """A table cell. In the SVG, `key` becomes the data-key of the group that draws it."""
    if key:
        attributes |= {"id": key, "tooltip": "-"}  # Graphviz drops an id that has no link
    return f"<td{_attributes(attributes)}>{content}</td>"


def table(*rows: list[str], **attributes: object) -> str:
    settings = {"border": 0, "cellspacing": 0, "cellpadding": 2} | attributes
    body = "".join(f"<tr>{''.join(row)}</tr>" for row in rows)
    return f"<table{_attributes(settings)}>{body}</table>"


def _attributes(attributes: dict[str, object]) -> str:
    return "".join(f' {name}="{value}"' for name, value in attributes.items())
