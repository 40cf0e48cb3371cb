"""`explain`: the chain rule, written out with the numbers."""

import os
from functools import cached_property
from pathlib import Path

from ..engine.node import Node
from .explanations.as_html import ROOT_CLASSES, HtmlWriter
from .explanations.as_latex import PREAMBLE, LatexWriter
from .explanations.as_text import TextWriter
from .files import asset, page, suffix_of
from .formulas.chain import Chain, Step
from .formulas.layers import Layer, find_layers

MOST_NODES = 2000


class Explanation:
    """What `explain` returns. Print it, or leave it as a notebook cell's last line."""

    def __init__(self, chain: Chain) -> None:
        self._chain = chain

    @cached_property
    def steps(self) -> list[Step]:
        """A step for each edge of the graph, in the order of the backward pass."""
        return [step for node in reversed(self._chain.ops) for step in self._chain.steps(node)]

    @cached_property
    def layers(self) -> list[Layer]:
        """z, a, δ and ∂J/∂W for each fully connected layer. A lone neuron is not a layer."""
        layers = find_layers(self._chain)
        is_lone = len(layers) == 1 and len(layers[0].sums) == 1 and not layers[0].sums[0].shape
        return [] if is_lone else layers

    def latex(self, standalone: bool = True) -> str:
        """A document for pdflatex; or only its body, which needs amsmath, graphicx and T1 fonts."""
        body = "\n".join(LatexWriter().explanation(self._chain, self.layers)) + "\n"
        return f"{PREAMBLE}\\begin{{document}}\n{body}\\end{{document}}\n" if standalone else body

    def html(self) -> str:
        """A whole HTML page."""
        return page(f"The gradients of {self._chain.caption(self._chain.root)}", self._repr_html_())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a .txt, .html or .tex file."""
        writers = {".txt": lambda: f"{self}\n", ".html": self.html, ".tex": self.latex}
        Path(path).write_bytes(writers[suffix_of(path, "an explanation", writers)]().encode())

    def _repr_html_(self) -> str:
        body = "".join(HtmlWriter().explanation(self._chain, self.layers))
        return f'<div class="{ROOT_CLASSES}"><style>{asset("equations.css")}</style>{body}</div>'

    def __repr__(self) -> str:
        return "\n".join(TextWriter().explanation(self._chain, self.layers)).lstrip("\n")


def explain(node: Node, *, last: int | None = None) -> Explanation:
    """Write out the backward pass: at every edge, upstream × local = contribution.

    The formulas come from the ops' own rules. `last` keeps just that many ops.

    >>> from tinygrad_edu import Value
    >>> x = Value(3.0, label="x")
    >>> explain(5 * x)
    Forward pass
      x = 3
      J = 5·x = 5·3 = 15
    <BLANKLINE>
    Backward pass
      ∂J/∂J = 1   (the backward pass starts here)
    <BLANKLINE>
      1. J = 5·x = 15
           ∂J/∂x = ∂J/∂J × 5 = 1 × 5 = 5
    <BLANKLINE>
    Gradients
      ∂J/∂x = 5
    """
    chain = Chain(node, last)
    chain.refuse_above(MOST_NODES, "explain")
    return Explanation(chain)
