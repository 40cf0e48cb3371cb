"""`draw`: the picture of a graph, or of a network."""

from typing import Any

from ..engine.node import Node
from .chain import Chain
from .graph import GraphPicture
from .picture import Picture


def draw(
    subject: Node, *, collapse: Any = None, last: int | None = None, direction: str = "LR"
) -> Picture:
    """Draw the graph behind a node."""
    return GraphPicture(Chain(subject, last), collapse, direction).picture()
