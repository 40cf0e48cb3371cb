"""`stepper`: the forward and the backward pass, or forward mode, one node at a time."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..engine.node import Node
from .draw import one_of
from .explanations.as_html import ROOT_CLASSES, HtmlWriter
from .explanations.lesson import (
    Equation,
    backward,
    first_tangents,
    forward,
    forward_mode,
    given,
    results,
    start,
)
from .files import asset, page, suffix_of
from .formulas.chain import Chain
from .formulas.tangents import Forward, TangentChain, chain_of
from .pictures.graph import GraphPicture

MOST_NODES = 300


class Stepper:
    """What `stepper` returns. A notebook shows it, and `save` makes a page that needs nothing else.

    Every step is in the HTML already. Each lists the keys of the parts of the picture that it
    reveals and that it points at, so all that the script does is to switch classes.
    """

    def __init__(self, chain: Chain, direction: str | None) -> None:
        self._name = chain.caption(chain.root)
        self._steps = list(_steps(chain))
        # The script takes whichever suits the screen: rows for a slide, a column for a phone.
        ways = [direction] if direction else [None, "TB"]
        self._images = [GraphPicture(chain, [], way).picture()._repr_html_() for way in ways]

    def __len__(self) -> int:
        return len(self._steps)

    def html(self) -> str:
        """A whole HTML page."""
        return page(f"The chain rule for {self._name}", self._repr_html_())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write an .html file."""
        suffix_of(path, "a stepper", [".html", ".htm"])
        Path(path).write_bytes(self.html().encode())

    def _repr_html_(self) -> str:
        return asset("stepper.html").format(
            classes=ROOT_CLASSES,
            style=asset("equations.css") + asset("stepper.css"),
            picture=self._images[0],
            others="".join(self._images[1:]),
            steps="".join(self._steps),
            script=asset("stepper-view.js") + "\n" + asset("stepper.js"),
        )

    def __repr__(self) -> str:
        return f"<{len(self)} steps for {self._name}: see them with .save('steps.html')>"


def stepper(
    node: Node,
    *,
    forward: Forward | None = None,
    last: int | None = None,
    direction: str | None = None,
) -> Stepper:
    """Step through the forward and then the backward pass, with buttons, arrow keys or a slider.

    `forward` is as in `explain`, and `last` and `direction` are as in `draw`.

    >>> from tinygrad_edu import Value
    >>> len(stepper(Value(3.0) ** 2))  # the input, x², ∂J/∂J, back through x², and the gradient
    5
    """
    chain = chain_of(node, forward, last)
    chain.refuse_above(MOST_NODES, "stepper")
    one_of("direction", direction, "LR", "TB")
    return Stepper(chain, direction)


def _steps(chain: Chain) -> Iterator[str]:
    index = {node: i for i, node in enumerate(chain.nodes)}

    def keys(nodes: Sequence[Node | None], *parts: str) -> list[str]:
        return [f"{part}-{index[node]}" for node in nodes if node in index for part in parts]

    def step(title: str, said: list[Equation], reveals: list[str], at: Node | None = None) -> str:
        """A step that is at no node is a list, about all the nodes that the graph starts from."""
        data = {
            "reveals": reveals,
            "points-at": keys([at], "box", "edge"),
            "uses": keys(sources if at is None else at.inputs, "box"),
        }
        attributes = "".join(f' data-{name}="{" ".join(x)}"' for name, x in data.items())
        attributes += ' class="tg-list"' if at is None else ""
        return f"<li{attributes}><h4>{title}</h4>{''.join(map(HtmlWriter().equation, said))}</li>"

    sources = [node for node in chain.nodes if node not in chain.shown_ops]
    yield step("Forward: the inputs and parameters are given", given(chain), [])
    if isinstance(chain, TangentChain):
        yield step("Forward mode", first_tangents(chain), keys(sources, "tangent", "tint"), chain.x)
        for passage in forward_mode(chain):
            shown = keys([passage.node], "box", "edge", "value", "slope", "tangent", "tint")
            yield step("Forward mode", [passage.heading, *passage.equations], shown, passage.node)
        return
    for node in chain.ops:
        yield step("Forward", [forward(chain, node)], keys([node], "box", "edge", "value"), node)
    yield step("Backward", [start(chain)], keys([chain.root], "grad", "tint"), chain.root)
    for passage in backward(chain):
        shown = keys([passage.node], "slope") + keys(passage.completed, "grad", "tint")
        yield step("Backward", [passage.heading, *passage.equations], shown, passage.node)
    if gradients := results(chain):
        yield step("Gradients", gradients, [])
