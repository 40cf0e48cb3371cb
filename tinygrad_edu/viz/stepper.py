"""`stepper`: the forward and the backward pass, or forward mode, one node at a time."""

import os
from collections.abc import Iterator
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

    def __init__(self, chain: Chain, direction: str) -> None:
        self._name = chain.caption(chain.root)
        self._steps = list(_steps(chain))
        self._svg = GraphPicture(chain, [], direction).picture().svg()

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
            svg=self._svg,
            steps="".join(self._steps),
            script=asset("stepper.js"),
        )

    def __repr__(self) -> str:
        return f"<{len(self)} steps for {self._name}: see them with .save('steps.html')>"


def stepper(
    node: Node, *, forward: Forward | None = None, last: int | None = None, direction: str = "LR"
) -> Stepper:
    """Step through the forward and then the backward pass, with buttons, arrow keys or a slider.

    `forward` is as in `explain`, and `last` and `direction` are as in `draw`.

    >>> from tinygrad_edu import Value
    >>> len(stepper(Value(3.0) ** 2))  # the input, x², ∂J/∂J, and back through x²
    4
    """
    chain = chain_of(node, forward, last)
    chain.refuse_above(MOST_NODES, "stepper")
    return Stepper(chain, one_of("direction", direction, "LR", "TB"))


def _steps(chain: Chain) -> Iterator[str]:
    index = {node: i for i, node in enumerate(chain.nodes)}

    def keys(nodes: list[Node], *parts: str) -> list[str]:
        return [f"{part}-{index[node]}" for node in nodes for part in parts]

    yield _step("Forward: the inputs and parameters are given", given(chain), [], [])
    if isinstance(chain, TangentChain):
        ops = set(chain.ops)
        shown = keys([node for node in chain.nodes if node not in ops], "tangent", "tint")
        x = keys([chain.x], "box") if chain.x in index else []
        yield _step("Forward mode", first_tangents(chain), shown, x)
        for passage in forward_mode(chain):
            here = keys([passage.node], "box", "edge")
            shown = here + keys([passage.node], "value", "slope", "tangent", "tint")
            yield _step("Forward mode", [passage.heading, *passage.equations], shown, here)
        return
    for node in chain.ops:
        here = keys([node], "box", "edge")
        yield _step("Forward", [forward(chain, node)], here + keys([node], "value"), here)
    root = [chain.root]
    yield _step("Backward", [start(chain)], keys(root, "grad", "tint"), keys(root, "box"))
    for passage in backward(chain):
        shown = keys([passage.node], "slope") + keys(passage.completed, "grad", "tint")
        yield _step(
            "Backward",
            [passage.heading, *passage.equations],
            shown,
            keys([passage.node], "box", "edge"),
        )


def _step(phase: str, equations: list[Equation], reveals: list[str], points_at: list[str]) -> str:
    keys = f'data-reveals="{" ".join(reveals)}" data-points-at="{" ".join(points_at)}"'
    return f"<li {keys}><h4>{phase}</h4>{''.join(map(HtmlWriter().equation, equations))}</li>"
