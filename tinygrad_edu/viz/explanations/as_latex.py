"""An explanation as LaTeX. It is plain ASCII, so pdflatex compiles it whatever the labels hold."""

import re
import unicodedata

import numpy as np

from ...inspection.numbers import number
from ..formulas.notation import (
    Formula,
    Function,
    Name,
    Partial,
    Piece,
    Quantity,
    Raised,
    grid,
    is_one_word,
    printable,
    summary,
)
from .document import Writer
from .lesson import Equation, Passage

PREAMBLE = r"""\documentclass{article}
\usepackage[T1]{fontenc}
\usepackage{lmodern}
\usepackage{amsmath}
\usepackage{graphicx}
\usepackage[margin=2cm]{geometry}
"""

_SIGNS = {
    "·": r"\cdot", "×": r"\times", "−": "-", "⊙": r"\odot", "≤": r"\le", "≥": r"\ge", "≠": r"\ne",
    "∧": r"\land", "∨": r"\lor", "…": r"\dots", "∂": r"\partial", "∇": r"\nabla", "∞": r"\infty",
    "→": r"\to", "±": r"\pm", "√": r"\surd", "′": "{}'", "ℓ": r"\ell", "∑": r"\Sigma",
    "←": r"\gets",
}  # fmt: skip
_OWN_WORDS = {" @ ": r"\cdot", "T": r"\top", "Σ ": r"{\textstyle\sum}"}
_OWN_WORDS |= {word: rf"\text{{{word}}}" for word in (" via ", " with ")}
_SPECIALS = {c: f"\\{c}" for c in "#$%&_{}"} | {
    "\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': r"\textquotedbl{}",
    "'": r"\textquotesingle{}", "`": r"\textasciigrave{}", " ": "\\ ",
    "-": "-{}", ",": ",{}",  # the braces keep -- and ,, from becoming other characters
    "ß": r"\ss{}", "ø": r"\o{}", "æ": r"\ae{}", "ł": r"\l{}", "°": r"\textdegree{}",
}  # fmt: skip
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030c\u0327",
        "`'^~=u.\"rvc",
        strict=True,
    )
)
_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
)
_SIGNS |= {
    c: f"\\{name}"
    for c, name in zip("αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ", _GREEK.split(), strict=True)
}


class LatexWriter(Writer):
    def heading(self, words: str) -> str:
        return rf"\subsection*{{{words}}}"

    def prose(self, words: str) -> str:
        """Words as they were typed, which LaTeX can break at any space."""
        return _text(words, " ")

    def math(self, *sides: Formula, boxed: bool = False) -> str:
        """Equal formulas in running text, which LaTeX can break after any = or +."""
        *working, answer = map(_formula, sides)
        line = " =\n  ".join([*working, rf"\boxed{{{answer}}}" if boxed else answer])
        return rf"$\displaystyle {line}$"

    def equation(self, equation: Equation, margin: str = "0em", lead: str = "") -> str:
        line = self.math(*equation.sides, boxed=equation.kind not in ("working", "node"))
        note = rf" \quad {{\small\itshape {self.prose(equation.note)}}}" if equation.note else ""
        layout = rf"\raggedright\leftskip={margin}\hangindent=2em\lineskip=4pt\lineskiplimit=4pt"
        return rf"{{{layout}\noindent {lead}{line}{note}\par}}\smallskip"

    def passage(self, count: int, passage: Passage) -> str:
        lines = [self.equation(equation, "2em") for equation in passage.equations]
        lead = rf"\makebox[2em][l]{{\textbf{{{count}.}}}}"
        return "\n".join(
            [r"\medskip", self.equation(passage.heading, lead=lead), r"\nopagebreak", *lines]
        )

    def table(self, heads: list[Formula], rows: list[list[Formula]]) -> str:
        """A table for every few layers, so that pages can break, each shrunk if it is too wide."""
        tables = []
        for first in range(0, len(rows), 6):
            lines = [
                " & ".join(map(_cell, row)) + r" \\ \hline"
                for row in (heads, *rows[first : first + 6])
            ]
            tables += [
                r"\noindent\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
                r"\begin{tabular}{lcccc}",
                *lines,
                r"\end{tabular}}\par\medskip",
            ]
        return "\n".join(tables)


def _cell(formula: Formula) -> str:
    padding = r"\raisebox{0pt}[\dimexpr\height+4pt][\dimexpr\depth+4pt]"
    return rf"{padding}{{$\displaystyle {_formula(formula)}$}}"


def _formula(formula: Formula) -> str:
    return " ".join(map(_piece, formula))


def _piece(piece: Piece) -> str:
    match piece:
        case Name(text):
            return _name(text)
        case Function(text):
            return rf"\text{{{_text(text)}}}"
        case Raised(exponent):
            return f"^{{{_formula(exponent)}}}"
        case Partial(top, bottom):
            top, bottom = (_name(x) if is_one_word(x) else f"({_name(x)})" for x in (top, bottom))
            return rf"\frac{{\partial {top}}}{{\partial {bottom}}}"
        case Quantity(value, extra) if not np.ndim(value):
            return _number(number(value, 4 + extra))
        case Quantity(value, extra):
            if (rows := grid(value, extra)) is None:
                return rf"\langle\text{{{', '.join(summary(value))}}}\rangle"
            body = r" \\ ".join(" & ".join(map(_number, row)) for row in rows)
            return rf"\begin{{bmatrix}} {body} \end{{bmatrix}}"
    return _OWN_WORDS.get(piece) or _SIGNS.get(piece.strip(), piece.strip())


def _number(digits: str) -> str:
    digits = digits.replace("inf", r"\infty").replace("NaN", r"\text{NaN}")
    return "{" + re.sub(r"(?<=\d)e(-?\d+)", r"{\\times}10^{\1}", digits) + "}"


def _name(text: str) -> str:
    if len(text) == 1 and text.isascii() and text.isalpha():
        return text
    return rf"\{'textit' if text.isalnum() else 'text'}{{{_text(text)}}}"


def _text(text: str, space: str = "\\ ") -> str:
    """Text as it was typed. A character that pdflatex has no glyph for is given by its number."""
    letters: list[str] = []
    for c in unicodedata.normalize("NFD", printable(text)):
        kind = unicodedata.decomposition(c).partition(" ")[0]
        if c in _ACCENTS and letters:
            letters[-1] = f"\\{_ACCENTS[c]}{{{letters[-1]}}}"
        elif c in _SIGNS:
            letters.append(rf"\ensuremath{{{_SIGNS[c]}}}")
        elif kind in ("<sub>", "<super>"):
            command = "textsubscript" if kind == "<sub>" else "textsuperscript"
            letters.append(f"\\{command}{{{_text(unicodedata.normalize('NFKC', c))}}}")
        elif c.isascii() or c in _SPECIALS:
            letters.append(space if c == " " else _SPECIALS.get(c, c))
        else:
            letters.append(f"[U+{ord(c):04X}]")
    return "".join(letters)
