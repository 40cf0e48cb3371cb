"""Pickling and copying nodes, however deep their graph is."""

from copy import copy
from typing import Any
from weakref import WeakValueDictionary

from .backward import topological_order


class _Ancestors(list[Any]):
    """A node's ancestors, oldest first. Copied in that order, each finds its inputs already done,
    so nothing recurses. The list lives exactly as long as the copy is under way."""


_listed: "WeakValueDictionary[int, _Ancestors]" = WeakValueDictionary()


def reduce(node: Any) -> tuple[Any, ...]:
    """Describe a node to `pickle` and `copy`."""
    ancestors = None
    if node.op is not None and id(node) not in _listed:
        nodes = topological_order(node, follow=lambda older: id(older) not in _listed)
        ancestors = _Ancestors(nodes[:-1])
        _listed.update({id(x): ancestors for x in nodes if id(x) not in _listed})
    attributes, slots = object.__getstate__(node)  # type: ignore[misc]
    state = {**(attributes or {}), **slots, "_data": node._snapshot(), "_call": None}  # type: ignore[has-type]
    state["_logit"] = None
    if "_writer" in state:
        state |= {"_writer": None, "_link": None, "_views": None, "_grad_is_own": False}
        state["_grad"] = copy(node._grad) if node._grad_is_own else node._grad
    return _blank, (type(node), ancestors), state


def _blank(kind: type, ancestors: object) -> Any:
    return object.__new__(kind)
