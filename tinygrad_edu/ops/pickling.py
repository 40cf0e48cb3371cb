"""Pickling an op. Its rules are usually lambdas, which `pickle` by itself refuses."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .op import Op


def reduce(op: "Op") -> str | tuple[Any, ...]:
    """Like a function, an op is pickled as the name that its module knows it by."""
    functions = (*op.rules, op.forward)
    for home in (op.__module__, *(getattr(f, "__module__", None) or "" for f in functions)):
        for name, value in getattr(sys.modules.get(home), "__dict__", {}).items():
            if value is op and home != "__main__":
                op.__module__ = home
                return str(name)
            if value is op:
                return _blank, (type(op),), _contents_in_main(op, name)
    return _blank, (type(op),), vars(op)


def _contents_in_main(op: "Op", name: str) -> Callable[[], dict[str, Any]]:
    """A worker process has no copy of the user's script or notebook to look a name up in. So the
    op goes as a function of that script, which pickle sends by name and cloudpickle by value."""
    parts = {key: part for key, part in vars(op).items() if key != "contents"}
    contents: Callable[[], dict[str, Any]] = vars(op).setdefault("contents", lambda: parts)
    contents.__module__, contents.__qualname__ = "__main__", f"{name}.contents"
    return contents


def restore(op: "Op", contents: dict[str, Any] | Callable[[], dict[str, Any]]) -> None:
    vars(op).update(contents() if callable(contents) else contents)


def _blank(kind: type) -> Any:
    return object.__new__(kind)
