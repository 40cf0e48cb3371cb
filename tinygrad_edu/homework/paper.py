"""Worksheets and solutions as text, HTML and LaTeX. A worksheet's source holds no answer."""

import os
from collections.abc import Sequence
from html import escape
from importlib.resources import files
from pathlib import Path
from textwrap import fill
from typing import NamedTuple

from ..viz.explanations.as_html import ROOT_CLASSES, HtmlWriter
from ..viz.explanations.as_latex import PREAMBLE, LatexWriter
from ..viz.explanations.lesson import Equation
from ..viz.files import page, suffix_of
from ..viz.formulas.notation import Formula, Name, plain, printable
from . import drawing

ROUNDING = "Keep at least three decimals. A slip costs one mark, if what you do with it is right."

Sides = Sequence[Formula]  # of an equation


class Sheet(NamedTuple):
    """One student's problem, ready to print."""

    title: str
    student: str
    task: str
    edges: drawing.Edges
    rules: Sequence[Sides] = ()
    given: Sequence[Sides] = ()
    working: Sequence[Sides] = ()

    @property
    def questions(self) -> list[Sides]:
        return [sides[:1] for sides in self.working]


class Paper:
    """Worksheets, each on a page of its own, or solutions. A notebook shows them."""

    def __init__(self, sheets: Sequence[Sheet], is_solved: bool) -> None:
        self.sheets, self.is_solved = sheets, is_solved
        self._kind = "solution" if is_solved else "worksheet"

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write an .html, .tex or .txt file."""
        writers = {".html": self.html, ".tex": self.latex, ".txt": self.__repr__}
        Path(path).write_bytes(writers[suffix_of(path, "homework", writers)]().encode())

    def html(self) -> str:
        """A whole page, to print from a browser."""
        return page(self._title(self.sheets[0]), self._repr_html_())

    def latex(self) -> str:
        """A whole document for pdflatex."""
        body = "".join(map(self._latex, self.sheets))
        return f"{PREAMBLE}{_asset('paper.tex')}\\begin{{document}}\n{body}\\end{{document}}\n"

    def _repr_html_(self) -> str:
        body = "\n".join(map(self._html, self.sheets))
        return f'<div class="{ROOT_CLASSES}"><style>{_asset("paper.css")}</style>{body}</div>'

    def __repr__(self) -> str:
        return "\n\n".join(map(self._text, self.sheets))

    def _title(self, sheet: Sheet) -> str:
        return sheet.title + ": solution" * self.is_solved

    def _text(self, sheet: Sheet) -> str:
        def listed(equations: Sequence[Sides]) -> str:
            items = (" = ".join(map(plain, x)).replace(" ", "\0") for x in equations)
            text = fill(", ".join(items), 96, break_long_words=False, break_on_hyphens=False)
            return text.replace("\0", " ")  # which kept each equation on one line

        lines = [f"{self._title(sheet)}, for {printable(sheet.student)}"]
        if self.is_solved:
            lines += [listed(sheet.given), *(listed([sides]) for sides in sheet.working)]
        else:
            lines += [fill(sheet.task, 96), *(listed([rule]) for rule in sheet.rules)]
            lines += [listed(sheet.given), "Find " + listed(sheet.questions)]
        return "\n".join(lines)

    def _html(self, sheet: Sheet) -> str:
        def part(name: str, equations: Sequence[Sides], kind: str = "working") -> str:
            lines = (HtmlWriter().equation(Equation(list(x), kind=kind)) for x in equations)
            return f'<div class="hw-{name}">{"".join(lines)}</div>'

        student = escape(printable(sheet.student))
        parts = [f"<header><h3>{self._title(sheet)} <bdi>{student}</bdi></h3></header>"]
        if self.is_solved:
            parts += [part("given", sheet.given), part("working", sheet.working, "gradient")]
        else:
            parts += [f"<p>{escape(sheet.task)} {ROUNDING}</p>", drawing.as_svg(sheet.edges)]
            parts += [part("rules", sheet.rules), part("given", sheet.given)]
            parts += [part("boxes", sheet.questions)]
        return f'<section class="hw hw-{self._kind}">{"".join(parts)}</section>'

    def _latex(self, sheet: Sheet) -> str:
        """A call of one of the commands in paper.tex."""
        latex = LatexWriter()

        def each(command: str, equations: Sequence[Sides]) -> str:
            return "".join(f"\\{command}{{{latex.math(*x)}}}\n" for x in equations)

        parts = [self._title(sheet), latex.prose(sheet.student)]
        if self.is_solved:
            parts += [each("given", sheet.given), each("step", sheet.working)]
        else:
            graph = drawing.as_latex(sheet.edges, lambda name: latex.math((Name(name),)))
            parts += [latex.prose(f"{sheet.task} {ROUNDING}"), graph]
            parts += [each("definition", sheet.rules), each("given", sheet.given)]
            parts += [each("blank", sheet.questions)]
        return f"\\{self._kind}" + "".join(f"{{%\n{part}}}" for part in parts) + "\n"


def _asset(name: str) -> str:
    return (files(__package__) / name).read_text(encoding="utf-8")
