"""`explain`: the chain rule, written out with the numbers."""

import os
from copy import copy
from functools import cached_property
from pathlib import Path

from ..engine.node import Node
from ..inspection.numbers import Numbers
from .explanations.as_html import ROOT_CLASSES, HtmlWriter
from .explanations.as_latex import PREAMBLE, LatexWriter
from .explanations.as_text import TextWriter
from .explanations.document import Writer
from .files import asset, page, suffix_of
from .formulas.chain import Chain, Step, too_large
from .formulas.folding import MOST_FOLDED, Folding, checked_depth
from .formulas.layers import Layer, find_layers
from .formulas.notation import grid
from .formulas.overview import shut_at, slide_depth
from .formulas.tangents import Forward, TangentChain, chain_of

MOST_NODES, MOST_EDGES = 2000, 10_000
# Ops on tensors, each of which takes several lines; and those of them too large to show numbers.
MOST_UNFOLDED, MOST_SUMMARISED = 30, 10


class Explanation:
    """What `explain` returns. Print it, or leave it as a notebook cell's last line."""

    def __init__(self, folding: Folding, hint: str, is_overview: bool = False) -> None:
        self._chain, self._folding, self._hint = folding.chain, folding, hint
        self._is_overview = is_overview

    @cached_property
    def steps(self) -> list[Step]:
        """A step for each edge of the graph, in the order of the pass."""
        ops = self._chain.ops[:: 1 if isinstance(self._chain, TangentChain) else -1]
        return [step for node in ops for step in self._chain.steps(node)]

    def rate(self, node: Node) -> Numbers:
        """The node's gradient, or in forward mode its tangent, in full precision."""
        if node not in set(self._chain.nodes):
            raise ValueError("that node is not in this explanation")
        return copy(self._chain.rate(node))

    @cached_property
    def layers(self) -> list[Layer]:
        """z, a, δ and ∂J/∂W for each fully connected layer. A lone neuron is not a layer."""
        layers = find_layers(self._chain)
        is_lone = len(layers) == 1 and len(layers[0].sums) == 1 and not layers[0].sums[0].shape
        return [] if is_lone else layers

    def latex(self, standalone: bool = True) -> str:
        """A document for pdflatex; or only its body, which needs amsmath, graphicx and T1 fonts."""
        body = "\n".join(self._written(LatexWriter())) + "\n"
        return f"{PREAMBLE}\\begin{{document}}\n{body}\\end{{document}}\n" if standalone else body

    def html(self) -> str:
        """A whole HTML page."""
        name = self._chain.caption(self._chain.root)
        return page(f"The chain rule for {name}", self._repr_html_())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a .txt, .html or .tex file."""
        writers = {".txt": lambda: f"{self}\n", ".html": self.html, ".tex": self.latex}
        Path(path).write_bytes(writers[suffix_of(path, "an explanation", writers)]().encode())

    def _repr_html_(self) -> str:
        body = "".join(self._written(HtmlWriter()))
        return f'<div class="{ROOT_CLASSES}"><style>{asset("equations.css")}</style>{body}</div>'

    def __repr__(self) -> str:
        return "\n".join(self._written(TextWriter())).lstrip("\n")

    def _written(self, writer: Writer) -> list[str]:
        if self._is_overview:
            return writer.overview(self._folding, self._hint)
        return writer.explanation(self._folding, self.layers, self._hint)


def explain(
    node: Node, *, forward: Forward | None = None, last: int | None = None, depth: int | None = None
) -> Explanation:
    """Write out the backward pass: at every edge, upstream × local = contribution.

    The formulas come from the ops' own rules. `last` keeps just that many ops. A large
    network gets a table, with a row for each layer, block or time step. `depth=1` gives each of
    those a passage, `depth=2` opens them, and so on.

    `forward=x` writes out forward mode instead: each node's value and its tangent ∂node/∂x, for any
    x in the graph. With `forward=(x, dx)`, x moves to x + ε·dx and the tangents are ∂node/∂ε. For
    a tensor x, dx is all ones unless it is given.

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
    chain = chain_of(node, forward, last)
    if len(chain.nodes) > MOST_FOLDED:
        raise too_large("explain", f"{MOST_NODES:,} nodes", f"{len(chain.nodes):,}")
    is_overview = depth is None and _is_long(chain)
    if is_overview:
        shut, hint = shut_at(chain, slide_depth(chain)), " (depth=1 writes out the chain rule)"
    else:
        layers = [] if depth is None else chain.outline.at_depth(checked_depth(depth))
        shut = [fold for fold in layers if len(fold.ops) > 1]
        hint = f" (folded: depth={(depth or 0) + 1} shows more)" if shut else ""
    folding = Folding(chain, shut)
    if len(folding.boxes) > MOST_NODES:
        raise too_large("explain", f"{MOST_NODES:,} nodes", f"{len(chain.nodes):,}")
    if (edges := folding.edge_count()) > MOST_EDGES:
        raise too_large("explain", f"{MOST_EDGES:,} edges", f"{edges:,}")
    return Explanation(folding, hint, is_overview)


def _is_long(chain: Chain) -> bool:
    tensors = [chain.value(op) for op in chain.ops if op.shape]
    summarised = sum(grid(x) is None for x in tensors)
    return (
        len(chain.nodes) > MOST_NODES
        or len(tensors) > MOST_UNFOLDED
        or summarised > MOST_SUMMARISED
    )
