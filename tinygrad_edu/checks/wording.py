"""How a diagnosis and a check by hand put nodes and numbers into words."""

from html import escape
from typing import Any

import numpy as np

from ..inspection import Inspection, Scope
from ..inspection.numbers import number
from ..ops.arrays import Array


def shown(x: Any, digits: int = 4) -> str:
    """A number, a small array, or the shape and range of a large one.

    >>> shown(2 / 3), shown(np.eye(2)), shown(np.arange(20.0))
    ('0.6667', '[[1, 0], [0, 1]]', 'shape (20,) from 0 to 19')
    """
    if np.ndim(x) == 0:
        return number(x, digits)
    if 0 < x.size <= 8:
        return f"[{', '.join(shown(part, digits) for part in x)}]"
    numbers = x[x == x]
    span = f" from {shown(numbers.min())} to {shown(numbers.max())}" if numbers.size else ""
    return f"shape {x.shape}{span}" + (" with NaN" if numbers.size < x.size else "")


def first_place(mask: Array | bool) -> tuple[int, ...]:
    """The index of the first true element."""
    return tuple(map(int, np.unravel_index(np.argmax(mask), np.shape(mask))))


def layer_name(scope: Scope | None) -> str | None:
    """Such as "network.2 (Linear)", or "Linear" for a module that is in no other."""
    if scope is None:
        return None
    kind = type(scope.module).__name__
    return f"{scope.name} ({kind})" if scope.name else kind


def called(name: str) -> str:
    """A layer's name, as part of a sentence."""
    return name if name.startswith("layer ") else f"layer {name}"


def listed(names: list[str]) -> str:
    """The first few names, and how many more there are."""
    return ", ".join(names[:4]) + f" and {len(names) - 4} more" * (len(names) > 4)


def describe(graph: Inspection, node: Any) -> str:
    """A result, by its op, the name that pictures give it, and its layer."""
    layer = layer_name(graph.scope_of.get(node))
    return f"{node.op.name} (node {graph.names[node]}{f', in layer {layer}' if layer else ''})"


class Readable:
    """Shows its `str` at the prompt and in a notebook."""

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        style = "white-space: pre-wrap; word-break: normal; margin: 0"
        return f'<pre style="{style}">{escape(str(self))}</pre>'
