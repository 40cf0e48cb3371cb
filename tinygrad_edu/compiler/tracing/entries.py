"""The ops that have been seen, as a tree. Each path from its root is one way that a call has gone.

So checking a call costs one comparison for each op: is it the one that came next last time?
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ...ops import Op
from ...ops.op import Options
from .forms import Form


class Entry:
    """An op's call, or an input if `op` is None. An argument is an entry or a constant."""

    weight: tuple[Any, Any] = None, None  # the array that was last met here, and its tracer

    def __init__(
        self,
        before: "Entry | None" = None,
        key: object = None,
        form: Any = None,
        op: Op | None = None,
        operands: Sequence[Any] = (),
        options: Options | None = None,
    ) -> None:
        self.before, self.key, self.following = before, key, list[Entry]()
        self.form: Form = form
        self.depth: int = before.depth + 1 if before else 0
        self.op, self.operands, self.options = op, operands, options or {}
        # Whether it depends on no argument, weight or random number. Then Python may look at it.
        self.is_steady: bool = all(x.is_steady for x in self.sources())

    def sources(self) -> list["Entry"]:
        return [x for x in (*self.operands, *self.options.values()) if type(x) is Entry]


def path_to(last: Entry) -> list[Entry]:
    path = []
    while last.before is not None:
        path.append(last)
        last = last.before
    return path[::-1]


def needed_by(wanted: Iterable[Entry], last: Entry) -> list[Entry]:
    needed, found = set(wanted), []
    while needed and last.before is not None:
        if last in needed:
            found.append(last)
            needed = (needed - {last}).union(last.sources())
        last = last.before
    return found[::-1]


def evaluate(entries: Sequence[Entry], given: Callable[[Entry], Any]) -> dict[Entry, Any]:
    """Call the ops again, on whatever is `given` for the inputs: arrays, or other tracers."""
    values: dict[Entry, Any] = {}

    def value(x: Any) -> Any:
        return values[x] if type(x) is Entry else x

    for entry in entries:
        options = {name: value(x) for name, x in entry.options.items()}
        op = entry.op
        values[entry] = op(*map(value, entry.operands), **options) if op else given(entry)
    return values
