"""Dicts, lists and tuples of arrays, taken apart and put together again."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from ..engine.tensor import Tensor

_CONTAINERS = (list, tuple, dict)

IsBranch = Callable[[Any], bool]


def holds_arrays(x: Any) -> bool:
    """Whether x is a collection. A list of numbers or Values is not: it stands for one array."""
    if isinstance(x, list | tuple):
        if hasattr(x, "_fields") or len(set(map(is_container, x))) > 1:  # no array is like these
            return True
        return any(_is_array(item) or holds_arrays(item) for item in x)
    return isinstance(x, dict)


def _is_array(x: Any) -> bool:
    return isinstance(x, np.ndarray | Tensor) or getattr(x, "is_array", False)


def is_container(x: Any) -> bool:
    return isinstance(x, _CONTAINERS)


def leaves(tree: Any, is_branch: IsBranch = holds_arrays) -> list[Any]:
    """Everything in the tree, in order.

    >>> leaves({"w": [1.0, 2.0], "more": (np.array(3.0), 4.0)})
    [[1.0, 2.0], array(3.), 4.0]
    """
    if not is_branch(tree):
        return [tree]
    items = tree.values() if isinstance(tree, dict) else tree
    return [leaf for item in items for leaf in leaves(item, is_branch)]


def rebuilt(tree: Any, new_leaves: Iterable[Any], is_branch: IsBranch = holds_arrays) -> Any:
    """A tree of the same form, with other leaves."""
    remaining: Iterator[Any] = iter(new_leaves)
    if not is_branch(tree):
        return next(remaining)
    if isinstance(tree, dict):
        return {key: rebuilt(item, remaining, is_branch) for key, item in tree.items()}
    items = [rebuilt(item, remaining, is_branch) for item in tree]
    return type(tree)(*items) if hasattr(tree, "_fields") else type(tree)(items)


def matching(tree: Any, other: Any) -> list[Any]:
    """What `other` has in the place of each of the tree's leaves."""
    if not holds_arrays(tree):
        return [other]
    is_dict = isinstance(tree, dict)
    keys = list(tree) if is_dict else range(len(tree))
    if is_dict and not (isinstance(other, dict) and set(other) == set(keys)):
        raise TypeError(f"expected a dict with the keys {keys}, like the one that it goes with")
    if not is_container(other) or len(other) != len(tree):
        raise TypeError(f"expected {len(tree)} items, like the collection that it goes with")
    return [leaf for key in keys for leaf in matching(tree[key], other[key])]
