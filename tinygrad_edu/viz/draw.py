"""`draw`: the picture of a graph, or of a network."""

from ..engine.node import Node
from ..nn import Module
from .formulas.chain import Chain
from .formulas.folding import checked_depth
from .pictures.columns import read_columns
from .pictures.diagram import Diagram
from .pictures.graph import GraphPicture
from .pictures.groups import Collapse
from .pictures.network import network_picture
from .pictures.picture import Picture
from .pictures.trial import Trial


def draw(
    subject: Node | Module,
    *,
    collapse: Collapse | None = None,
    depth: int | None = None,
    last: int | None = None,
    direction: str | None = None,
    show: str | None = None,
) -> Picture:
    """Draw the graph behind a node, or the neurons and weights of a model.

    A graph has a box for each node, with its value and gradient, and a local derivative on each
    edge. If it would not fit a slide, each layer, block or time step is folded into one box. That
    is `depth=1`; `depth=2` opens those boxes, and so on. `collapse` folds just the layers given by
    name or as modules, all of them if True, or nothing if False. `last` keeps just that many ops.
    A long graph goes on in a new row, unless `direction` is "LR" for one row or "TB" for a column.

    A model's lines `show` its "weights", the default, or the "gradients" that `backward` left. One
    that is no stack of neurons, such as a CNN, is drawn as a box for each layer.

    >>> from tinygrad_edu import Value
    >>> x = Value(3.0, label="x")
    >>> "g × 6" in draw(x**2).svg()
    True
    """
    if isinstance(subject, Module):
        if any(option is not None for option in (collapse, last, direction)):
            raise TypeError("collapse, last and direction are for a graph, such as tg.draw(loss)")
        trial = Trial(subject, one_of("show", show, "weights", "gradients"))
        if depth is None and (columns := read_columns(trial)):
            return network_picture(columns, trial.show)
        return Diagram(trial, 1 if depth is None else checked_depth(depth)).picture()
    if not isinstance(subject, Node):
        hint = ". Join several nodes with tg.stack" if isinstance(subject, list | tuple) else ""
        raise TypeError(
            f"tg.draw needs a Value, a Tensor or a model, not {type(subject).__name__}{hint}"
        )
    if show is not None:
        raise TypeError("show is for a model. A graph always shows values and gradients")
    one_of("direction", direction, "LR", "TB")
    return GraphPicture.of(Chain(subject, last), collapse, depth, direction).picture()


def one_of(option: str, given: str | None, default: str, other: str) -> str:
    if given not in (None, default, other):
        raise ValueError(f"{option} must be {default!r} or {other!r}, not {given!r}")
    return given or default
