"""`draw`: the picture of a graph, or of a network."""

from ..engine.node import Node
from ..nn import Module
from .formulas.chain import Chain
from .pictures.graph import GraphPicture
from .pictures.groups import Collapse
from .pictures.network import network_picture
from .pictures.picture import Picture


def draw(
    subject: Node | Module,
    *,
    collapse: Collapse | None = None,
    last: int | None = None,
    direction: str | None = None,
    show: str | None = None,
) -> Picture:
    """Draw the graph behind a node, or the neurons and weights of a model.

    A graph has a box for each node, with its value and gradient, and a local derivative on each
    edge. `collapse` folds layers into single boxes: all of them if True, or those given by name or
    as modules. By default they are folded only past 600 nodes. `last` keeps just that many ops.
    `direction` is "LR" for left to right, the default, or "TB" for top to bottom.

    A model's lines `show` its "weights", the default, or the "gradients" that `backward` left.

    >>> from tinygrad_edu import Value
    >>> x = Value(3.0, label="x")
    >>> "g × 6" in draw(x**2).svg()
    True
    """
    if isinstance(subject, Module):
        if any(option is not None for option in (collapse, last, direction)):
            raise TypeError("collapse, last and direction are for a graph, such as tg.draw(loss)")
        return network_picture(subject, one_of("show", show, "weights", "gradients"))
    if not isinstance(subject, Node):
        hint = ". Join several nodes with tg.stack" if isinstance(subject, list | tuple) else ""
        raise TypeError(
            f"tg.draw needs a Value, a Tensor or a model, not {type(subject).__name__}{hint}"
        )
    if show is not None:
        raise TypeError("show is for a model. A graph always shows values and gradients")
    direction = one_of("direction", direction, "LR", "TB")
    return GraphPicture(Chain(subject, last), collapse, direction).picture()


def one_of(option: str, given: str | None, default: str, other: str) -> str:
    if given not in (None, default, other):
        raise ValueError(f"{option} must be {default!r} or {other!r}, not {given!r}")
    return given or default
