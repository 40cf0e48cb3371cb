"""An explanation for a notebook or a browser. It takes its colours from the page around it."""

from html import escape

import numpy as np

from ..formulas.notation import (
    Formula,
    Name,
    Piece,
    Quantity,
    Raised,
    aligned,
    grid,
    plain,
    printable,
)
from .document import Writer
from .lesson import Equation, Passage

# Jupyter would read a label such as "$x$" as mathematics to typeset.
ROOT_CLASSES = "tg mathjax_ignore tex2jax_ignore"
# An untrusted notebook drops style sheets, and a matrix cannot be read without its style.
MATRIX = (
    "display:inline-block;vertical-align:middle;white-space:pre;margin:2px;padding:1px 6px;"
    "border-style:solid;border-width:0 2px;border-radius:6px;background:none;color:inherit;"
    "font-size:88%;line-height:1.35"
)


class HtmlWriter(Writer):
    def heading(self, words: str) -> str:
        return f"<h4>{words}</h4>"

    def equation(self, equation: Equation) -> str:
        *working, answer = map(_formula, equation.sides)
        answer = answer if equation.kind in ("working", "node") else f"<b>{answer}</b>"
        line = " ".join(
            f"<span>{'= ' * bool(i)}{side}</span>" for i, side in enumerate([*working, answer])
        )
        note = f" <small>{escape(printable(equation.note))}</small>" if equation.note else ""
        return f'<div class="tg-{equation.kind}">{line}{note}</div>'

    def passage(self, count: int, passage: Passage) -> str:
        heading = self.equation(passage.heading)
        body = "".join(map(self.equation, passage.equations))
        return f'<ol class="tg-passage" start="{count}"><li>{heading}{body}</li></ol>'

    def table(self, heads: list[Formula], rows: list[list[Formula]]) -> str:
        head = "".join(f"<th>{_formula(x)}</th>" for x in heads)
        body = "".join(
            f"<tr>{''.join(f'<td>{_formula(x)}</td>' for x in row)}</tr>" for row in rows
        )
        return f'<table class="tg-layers"><tr>{head}</tr>{body}</table>'


def _formula(formula: Formula) -> str:
    return "".join(map(_piece, formula))


def _piece(piece: Piece) -> str:
    match piece:
        case Name(text):
            return f"<i>{escape(printable(text))}</i>"
        case Raised(exponent):
            return f"<sup>{_formula(exponent)}</sup>"
        case Quantity(value, extra) if np.ndim(value) and (rows := grid(value, extra)):
            lines = aligned(rows, "  ")
            return f'<code class="tg-matrix" style="{MATRIX}">' + "<br>".join(lines) + "</code>"
    return escape(plain((piece,)))
