"""Pickling and copying nodes, however deep their graph is; and borrowing them for a while."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from copy import copy
from typing import Any
from weakref import WeakValueDictionary

from ..ops.arrays import is_node
from .backward import topological_order


class _Ancestors(list[Any]):
    """A node's ancestors, oldest first. Copied in that order, each finds its inputs already done,
    so nothing recurses. The list lives exactly as long as the copy is under way."""


_listed: "WeakValueDictionary[int, _Ancestors]" = WeakValueDictionary()


def reduce(node: Any) -> tuple[Any, ...]:
    """Describe a node to `pickle` and `copy`. The copy shares memory with nothing."""
    ancestors = None
    if node.op is not None and id(node) not in _listed:
        nodes = topological_order(node, follow=lambda older: id(older) not in _listed)
        ancestors = _Ancestors(nodes[:-1])
        _listed.update({id(x): ancestors for x in nodes if id(x) not in _listed})
    state = {"_data": node.snapshot(), "_grad": copy(node.raw_grad), "_tracked": node._tracked}
    state |= {"label": node.label, "attributes": getattr(node, "__dict__", {})}
    if node.op is not None:
        state["call"] = node.op, node.inputs, node.saved, node.options
        if hasattr(node, "given"):  # a tensor knows its constants, which may have labels
            state["call"] += (tuple([x if is_node(x) else None for x in node.given]),)
    return _blank, (type(node), ancestors), state


def restore(node: Any, state: dict[str, Any]) -> None:
    node._start(state["_data"])  # its inputs have just been rebuilt, so they are older
    node.label, node.raw_grad = state["label"], state["_grad"]
    getattr(node, "__dict__", {}).update(state.get("attributes", {}))
    if "call" not in state:
        node.requires_grad_(state["_tracked"])
    else:
        node.remember(*state["call"])


def _blank(kind: type, ancestors: object) -> Any:
    return object.__new__(kind)


@contextmanager
def borrowed(nodes: Iterable[Any]) -> Iterator[None]:
    """Whatever is done to these nodes inside is undone afterwards, and reaches no view of them."""
    before: list[tuple[Any, Any]] = [(x, object.__getstate__(x)) for x in dict.fromkeys(nodes)]
    try:
        for node, (_, slots) in before:
            if "_views" in slots:
                node.raw, node._sealed, node._link, node._views = node.snapshot(), True, None, None
                node._users = None if node._users is None else []
        yield
    finally:
        for node, (_, slots) in before:
            for slot, content in slots.items():
                setattr(node, slot, content)
