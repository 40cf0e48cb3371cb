"""The samples that a set-up asks for: made up, or taken from the columns of a table."""

import re
import unicodedata
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .. import datasets
from ..checks.wording import listed
from ..datasets import Dataset, Standardizer
from ..datasets.columns import in_order, names_of
from ..errors import DataError, ShapeError
from ..inspection.numbers import feature_name
from ..models import Classifier, Model, Regressor
from ..models.labels import class_numbers
from ..nn import Module
from ..nn.data import read_pair
from ..ops.arrays import Array, unwrap
from .setup import DATA, MOST_CLASSES, MOST_COLUMNS, MOST_ROWS, Setup
from .sheet import Column, Sheet

LEAST_ROWS = 2
FEWEST_TO_SPLIT = 12  # a truth table has no row to spare for a test
CLASS_COUNT = {"spirals": "n_classes", "blobs": "centers"}  # what each calls that argument


class Samples:
    """A data set, split in two. `setup` is the one given, with the choices that were left open."""

    def __init__(self, setup: Setup, yours: Sheet | None, model: Module | None) -> None:
        self.sheet, self.note, self.labels = None, "", list[Any]()
        if "noise" in DATA[setup.data]:
            self.whole = maker(setup)()
            if self.whole.y.dtype.kind != "f":
                self.labels = list(range(len(self.whole.target_names)))
        else:
            is_yours = setup.data == "yours"
            self.sheet = yours if is_yours else own_sheet(getattr(datasets, setup.data)())
            if self.sheet is None:
                raise DataError("there is no table of yours yet. Load a CSV file")
            setup = _with_columns(setup, self.sheet, model)
            self.whole = self._picked(self.sheet, setup, model)
        self.width = self.whole.x.shape[1]
        if self.width > 1 and (max(setup.axes) >= self.width or len(set(setup.axes)) < 2):
            raise DataError(f"the axes must be two of the {self.width} inputs, not {setup.axes}")
        self.setup, self.is_split = setup, len(self.whole.y) >= FEWEST_TO_SPLIT
        self.train, self.test = (
            self.whole.split(seed=setup.seed)
            if self.is_split
            else (self.whole, self.whole.rows([]))
        )
        # A table comes in any units. A user's model is given them as they are.
        self.is_scaled = self.sheet is not None and model is None
        self.x_scale, self.y_scale = Standardizer(self.train.x), Standardizer(self.train.y)

    def edited(self, setup: Setup) -> tuple[Array, Array, Array, int]:
        """x, y and a number for each sample, and how many come before the test samples."""
        n, total = len(self.train.y), len(self.whole.y)
        for row in setup.added:
            if len(row) != self.width + 1 or (
                self.labels and row[-1] not in range(len(self.labels))
            ):
                raise DataError(f"the added point {list(row)} does not fit this data set")
        added = np.reshape(setup.added, (-1, self.width + 1))
        x = np.vstack([self.train.x, added[:, :-1], self.test.x])
        y = np.hstack([self.train.y, added[:, -1], self.test.y]).astype(self.whole.y.dtype)
        numbers = np.hstack([np.arange(n), total + np.arange(len(added)), np.arange(n, total)])
        kept = ~np.isin(numbers, [row for row in setup.removed if row < total])
        if not (count := int(kept[: n + len(added)].sum())):
            raise DataError("training needs at least one sample")
        return x[kept], y[kept], numbers[kept], count

    def _picked(self, sheet: Sheet, setup: Setup, model: Module | None) -> Dataset:
        """The chosen columns, less the rows that lack any of them."""
        inputs, target = [sheet.columns[i] for i in setup.inputs], sheet.columns[setup.target]
        wanted = inputs if setup.task == "classes" else [*inputs, target]
        if text := [column.name for column in wanted if column.numbers is None]:
            raise DataError(f"the column {text[0]!r:.40} holds text, where numbers are needed")
        table = np.column_stack([column.numbers for column in wanted])  # type: ignore[misc]
        is_full = np.isfinite(table).all(1) & [cell is not None for cell in target.cells]
        notes = [sheet.note, _left_out(sheet, [*inputs, target], is_full), _alike(target)]
        if text := [x.name for x in sheet.columns if x.numbers is None and x is not target]:
            notes.append(
                f"Text cannot be an input, nor a target with over {MOST_CLASSES} labels: "
                f"{listed([f'{x!r:.30}' for x in text])}."
            )
        self.note = " ".join(filter(None, notes))
        if is_full.sum() < LEAST_ROWS:
            raise DataError(
                f"fewer than {LEAST_ROWS} rows have all the chosen columns. {self.note}"
            )
        x, names = table[is_full, : len(inputs)], tuple(column.name for column in inputs)
        if setup.task == "number":
            return Dataset(x, table[is_full, -1], names, (target.name,))
        cells = [cell for cell, keep in zip(target.cells, is_full, strict=True) if keep]
        if len({isinstance(cell, str) for cell in cells}) > 1:
            cells = list(map(str, cells))
        self.labels = sorted(set(cells))
        if isinstance(model, Classifier) and set(cells) <= set(model.classes.tolist()):
            self.labels = model.classes.tolist()
        if not 2 <= len(self.labels) <= MOST_CLASSES:
            raise DataError(
                f"the column {target.name!r:.40} has {len(self.labels):,} different values, but "
                f"there can be from 2 to {MOST_CLASSES} classes"
            )
        return Dataset(x, class_numbers(cells, self.labels), names, tuple(map(str, self.labels)))


def maker(setup: Setup) -> partial[Dataset]:
    """The call that makes up the data."""
    more = {CLASS_COUNT[setup.data]: setup.classes} if setup.data in CLASS_COUNT else {}
    make = getattr(datasets, setup.data)
    return partial(make, setup.points, noise=setup.noise, seed=setup.seed, **more)


def own_sheet(x: Any, y: Any = None, model: Module | None = None) -> Sheet:
    """A user's arrays, frame or Dataset. The target is the last column."""
    names, title = names_of(x), getattr(y, "name", "")
    target = (isinstance(title, str) and title) or "y"
    if isinstance(x, Dataset) and y is None:
        known = model.recall("classes") if isinstance(model, Model) else None
        has_names = model is None or set(known or ()) == set(x.target_names)
        names, y = list(x.feature_names), x.y
        if x.y.dtype.kind == "f":
            target = (*x.target_names, target)[0]
        elif x.y.dtype.kind in "iu" and x.target_names and has_names:
            y = [x.target_names[k] for k in x.y]
        x = x.x
    elif isinstance(y, str):
        if y not in (names or []):
            raise DataError(f"y names the column {y!r}, but the columns of x are {names}")
        x, y, target = in_order(x, [name for name in names or [] if name != y]), x[y], y
    if x is None or y is None:
        raise DataError('give both x and y, or a Dataset. For built-in data, write data="moons"')
    if isinstance(model, Model):
        x = in_order(x, model.recall("features"))
    names, labels = names_of(x) or names, np.asarray(unwrap(y))
    cells = labels.reshape(-1).tolist()
    is_text = any(isinstance(cell, str) for cell in cells)
    inputs, targets = read_pair(x, y, encode=_as_numbers if is_text else None)
    if len(inputs.shape) > 2 or len(cells) != len(inputs):
        raise ShapeError(
            "the playground needs a table of inputs and one target for each row, not shapes "
            f"{inputs.shape} and {labels.shape}"
        )
    table = inputs[:].astype(float).reshape(len(inputs), -1)
    if len(table) > MOST_ROWS or table.shape[1] > MOST_COLUMNS:
        raise DataError(
            f"x has shape {table.shape}, but the limit is ({MOST_ROWS}, {MOST_COLUMNS})"
        )
    if isinstance(model, Classifier):
        model.read(x if len(inputs.shape) == 2 else table, y, learning=True)  # as tg.fit does
    names = names or [feature_name(i) for i in range(table.shape[1])]
    columns = [Column(name, a.tolist(), a) for name, a in zip(names, table.T, strict=True)]
    numbers = None if is_text else targets[:].astype(float).reshape(-1)
    return Sheet("your data", [*columns, Column(target, cells, numbers)])


def _as_numbers(labels: Any) -> Array:
    cells = np.asarray(labels, object).reshape(-1).tolist()
    return class_numbers(cells, list(dict.fromkeys(cells)))  # which refuses a missing label


def _with_columns(setup: Setup, sheet: Sheet, model: Module | None) -> Setup:
    """Fill in the target, the inputs and the task, where none was chosen."""
    columns = dict(enumerate(sheet.columns))
    if max([setup.target, *setup.inputs]) >= len(columns):
        raise DataError(f"{sheet.name} has only {len(columns)} columns")
    target = setup.target if setup.data == "yours" and setup.target >= 0 else max(columns)
    if setup.target < 0 and sheet.lines and not _has_classes(columns[target]):
        target = max(columns, key=lambda i: (_promise(columns[i]), i))
    inputs = [i for i in dict.fromkeys(setup.inputs) if i != target]
    if not inputs or (model is not None and setup.inputs == DATA[setup.data].get("inputs")):
        inputs = [i for i, x in columns.items() if x.numbers is not None and i != target]
        if sheet.lines:  # two fill the plane. A column that only numbers the rows comes last
            inputs = sorted(sorted(inputs, key=lambda i: _counts_rows(columns[i]))[:2])
    if not inputs:
        raise DataError(f"{sheet.name} needs a column of numbers besides the target")
    task = setup.task if setup.data == "yours" else ""
    if isinstance(model, Classifier | Regressor):
        task = "classes" if isinstance(model, Classifier) else "number"
    is_classes = columns[target].numbers is None or _has_classes(columns[target])
    task = task or ("classes" if is_classes else "number")
    return replace(setup, inputs=tuple(inputs), target=target, task=task)


def _promise(column: Column) -> int:
    """How likely it is to be the target: labels most of all, and then measurements."""
    return 2 * _has_classes(column) if column.numbers is None else not _counts_rows(column)


def _has_classes(column: Column) -> bool:
    """A few labels; or a few whole numbers, which come up again and again."""
    values = set(column.cells) - {None}
    most = (
        MOST_CLASSES if column.numbers is None else np.clip(len(column.cells) / 2, 2, MOST_CLASSES)
    )
    return 2 <= len(values) <= most and all(isinstance(x, str) or not x % 1 for x in values)


def _counts_rows(column: Column) -> bool:
    is_id = re.search(r"(?<![a-z])id$|I[dD]$", column.name)
    return bool(is_id or (column.numbers is not None and (np.diff(column.numbers) == 1).all()))


def _alike(column: Column) -> str:
    """Cod and cod may be one class, or may be two. Only the user knows."""
    seen: dict[str, str] = {}
    for label in dict.fromkeys(cell for cell in column.cells if isinstance(cell, str)):
        key = unicodedata.normalize("NFKC", label).casefold().rstrip(".")
        if seen.setdefault(key, label) != label:
            return f"{seen[key]!r:.30} and {label!r:.30} count as different classes."
    return ""


def _left_out(sheet: Sheet, columns: list[Column], is_full: Array) -> str:
    if is_full.all() or sheet.lines is None:
        return ""
    row, count = int(np.argmin(is_full)), int((~is_full).sum())
    column = next(
        x
        for x in columns
        if x.cells[row] is None or (x.numbers is not None and np.isnan(x.numbers[row]))
    )
    found = "a gap" if column.cells[row] is None else f"{column.cells[row]!r:.40}, not a number,"
    return (
        f"{count:,} of {len(is_full):,} rows {'is' if count == 1 else 'are'} left out: line "
        f"{sheet.lines[row]} has {found} in the column {column.name!r:.40}."
    )
