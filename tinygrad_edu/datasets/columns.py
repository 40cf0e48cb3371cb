"""The columns of a pandas or polars frame go by their names, whatever their order."""

from collections.abc import Sequence
from typing import Any

from ..errors import DataError


def names_of(table: object) -> list[str] | None:
    """A frame's column names. Other data has none."""
    columns = getattr(table, "columns", None)
    return None if columns is None or callable(columns) else list(map(str, columns))


def in_order(table: Any, names: Sequence[str] | None, what: str = "x") -> Any:
    """A frame's columns of these names, in this order. Anything else is left as it is."""
    given = names_of(table)
    if names is None or given is None or given == list(names):
        return table
    if any(given.count(name) != 1 or names.count(name) != 1 for name in names):
        raise DataError(
            f"the training data had the columns {list(names)}, but {what} has {given}. Give it the "
            "same ones; or pass .to_numpy(), if their positions do match"
        )
    return table[[table.columns[given.index(name)] for name in names]]
