"""Users' tables, checked once and then read a batch at a time, for training and prediction."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from decimal import Decimal
from itertools import chain, pairwise
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..datasets.columns import in_order
from ..engine.grad_mode import no_grad
from ..engine.node import Node
from ..engine.tensor import Tensor
from ..errors import DataError, ShapeError
from ..ops.arrays import Array, Shape
from ..ops.numeric import Data
from ..ops.quiet import quietly
from .functional.arguments import as_node
from .module import Module, switch

_NUMBERS_AT_ONCE = 2**16  # how much of a table is in memory while it is checked or predicted


class Table:
    """Rows of finite numbers, from an array, a Tensor, nested lists or a pandas object.

    Indexing gives an array of those rows: floats in `dtype`, and integers as int64, since they
    may be class numbers or indices. A numeric array is never copied whole.

    >>> Table([[1, 2.5], [3, 4]], dtype=np.float32)[1:]
    array([[3., 4.]], dtype=float32)
    >>> Table([[1, 2.5], [3, None]])  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    tinygrad_edu.errors.DataError: x has a missing value (None) at row 1, column 1. ...
    """

    def __init__(self, data: Data, name: str = "x", dtype: DTypeLike = np.float64) -> None:
        self.array = _numbers(data, name)
        self.shape: Shape = self.array.shape
        is_huge = self.array.dtype == np.uint64 and self.array.max() >= 2**63
        self.dtype = np.dtype(dtype if self.array.dtype.kind == "f" or is_huge else np.int64)
        self._is_mapped = isinstance(data, np.memmap)
        if self.dtype.kind == "f":
            self._check_finite(data, name)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice | Array) -> Array:
        # A graph must not share an array that its owner may refill, and a slice is only a view.
        # A file is the exception: even one full batch of it should stay on disk.
        is_shared = type(rows) is slice and not self._is_mapped
        # `take` is the quicker way to gather rows, but would first copy a strided array whole.
        can_take = type(rows) is np.ndarray and self.array.flags.c_contiguous
        picked = self.array.take(rows, axis=0) if can_take else self.array[rows]  # type: ignore[arg-type]
        return picked.astype(self.dtype, order="C", copy=is_shared)

    def chunks(self) -> list[slice]:
        """Runs of rows that are small enough to hold in memory."""
        return spans(len(self), max(2, _NUMBERS_AT_ONCE // math.prod(self.shape[1:])), least=2)

    @quietly
    def _check_finite(self, data: Data, name: str) -> None:
        for chunk in self.chunks():
            finite = np.isfinite(self.array[chunk].astype(self.dtype, copy=False))
            if not finite.all():
                row, *rest = np.argwhere(~finite)[0]
                place = (chunk.start + row, *rest)
                raise _refusal(self.array[place].item(), name, _describe(place, data), self.dtype)


def spans(rows: int, size: int, least: int = 1) -> list[slice]:
    """Cut rows into runs of `size`. A last run with fewer than `least` joins the one before.

    >>> [(span.start, span.stop) for span in spans(5, 2, least=2)]
    [(0, 2), (2, 5)]
    """
    starts = range(0, max(1, rows - least + 1), size)
    return [slice(start, stop) for start, stop in pairwise([*starts, rows])]


def float_dtype(model: Module) -> np.dtype[Any]:
    """The dtype that a model computes in: float32 only if all its parameters are."""
    dtypes = {p.dtype for p in model.parameters() if p.dtype.kind == "f"}
    return dtypes.pop() if len(dtypes) == 1 else np.dtype(np.float64)


def read_pair(
    x: Any, y: Any, dtype: DTypeLike = np.float64, prefix: str = "", encode: Any = None
) -> tuple[Table, Table]:
    """Inputs, and a target for each, made by `encode`. If y is None the inputs are the targets."""
    inputs = Table(x, f"{prefix}x", dtype)
    targets = (
        inputs if y is None or y is x else Table(encode(y) if encode else y, f"{prefix}y", dtype)
    )
    if len(inputs) != len(targets):
        raise ShapeError(
            f"{prefix}x has {len(inputs)} rows but {prefix}y has {len(targets)} (shapes "
            f"{inputs.shape} and {targets.shape}). Each row of x needs one row of y"
        )
    is_indexed = hasattr(x, "iloc") and hasattr(y, "iloc") and not x.index.equals(y.index)
    if is_indexed and set(x.index) == set(y.index):
        raise DataError(
            f"{prefix}x and {prefix}y have the same index in a different order, but rows are "
            "paired "
            "by position. Pass y.loc[x.index]; or y.to_numpy(), if their positions do match"
        )
    return inputs, targets


@contextmanager
def in_mode(modules: Iterable[Module], training: bool) -> Iterator[None]:
    """Put a model's modules in training or eval mode, and afterwards each back as it was.

    A layer that was set to eval mode on its own, or that is in it and frozen, stays there."""
    before = [(module, module.training) for module in modules]
    try:
        switch([module for module, _ in before], training)
        for module in [module for module, mode in before if training and not mode]:
            weights = module.parameters()
            if before[0][1] or (weights and not any(p.requires_grad for p in weights)):
                module.training = False
        yield
    finally:
        for module, mode in before:
            module.training = mode


def outputs(
    model: Module, x: Table | Data, function: Callable[[Tensor], Any] | None = None
) -> Array:
    """The model's output for every row of x, found batch by batch, in eval mode, with no graph.

    `function` is applied to each batch in place of the model, as in `outputs(m, x, m.encode)`.

    >>> from tinygrad_edu import nn
    >>> outputs(nn.Sequential(nn.Dropout(), nn.ReLU()), [[-1.0, 2.0]])
    array([[0., 2.]])
    """
    names = model.recall("features") if hasattr(model, "recall") else None
    table = x if isinstance(x, Table) else Table(in_order(x, names), "x", float_dtype(model))
    result = None
    with in_mode(model.modules(), training=False), no_grad():
        for chunk in table.chunks():
            batch = table[chunk]
            part = as_node((model if function is None else function)(Tensor.wrap(batch)))
            if part.shape[:1] != batch.shape[:1]:
                raise ShapeError(
                    f"the model turned {len(batch)} rows into shape {part.shape}. x needs a row "
                    f"for each sample, but its shape is {table.shape}: for one sample, pass [x]"
                )
            if result is None:
                result = np.empty((len(table), *part.shape[1:]), part.dtype)
            result[chunk] = part.raw
    assert result is not None  # a table has at least one row
    return result


def _numbers(data: Any, name: str) -> Array:
    """The data as a numeric array with at least one row. If it is one already, it is not copied."""
    if isinstance(data, Node):
        data = data.snapshot()
    elif np.ma.is_masked(data):
        data = data.astype(object).filled(np.nan)
    try:
        array = np.asarray(data)
    except ValueError as error:
        raise DataError(f"{name} is ragged: {_first_misfit(data)}") from error
    if not array.ndim:
        raise DataError(
            f"{name} must be an array, a list or a pandas object with a row for each sample, "
            f"not a {type(data).__name__}"
        )
    if not array.size:
        missing = "columns" if len(array) else "rows"
        raise DataError(f"{name} has no {missing} (shape {array.shape})")
    if array.dtype.kind in "fiub":
        return array

    if array.dtype.kind in "US":  # NumPy has turned the numbers beside the text into text too
        array = np.asarray(data, dtype=object)
    kinds = set(map(type, array.flat))
    wrong = {
        k for k in kinds if k is np.timedelta64 or not issubclass(k, Real | Decimal | np.bool_)
    }
    if wrong:
        misfits = (found for found in np.ndenumerate(array) if type(found[1]) in wrong)
        first = next(misfits)
        # One "?" makes pandas read a whole column as text. Point at it, not at the "130" above it.
        place, item = next((f for f in chain([first], misfits) if not _is_numeral(f[1])), first)
        column = array[(slice(None), *place[1:])]
        raise _refusal(item, name, _describe(place, data), is_stray=any(map(_is_numeral, column)))
    fits = kinds <= {int, bool} and all(abs(number) < 2**63 for number in array.flat)
    return array.astype(np.int64 if fits else np.float64)


def _is_numeral(item: object) -> bool:
    return (
        isinstance(item, str) and re.fullmatch(r"\s*[-+]?[\d.]+(e[-+]?\d+)?\s*", item) is not None
    )


def _first_misfit(rows: Any) -> str:
    lengths = [len(row) if isinstance(row, Sized) else "no" for row in rows]
    for i, length in enumerate(lengths):
        if length != lengths[0]:
            return f"row {i} has {length} columns but row 0 has {lengths[0]}"
    return "its rows must all have the same shape"


def _describe(place: tuple[Any, ...], data: Any) -> str:
    """A position in the user's terms: pandas objects have names for their rows and columns."""
    row, *rest = map(int, place)
    text = f"row {row}"
    if hasattr(data, "iloc") and str(data.index[row]) != str(row):
        text += f" (index {data.index[row]})"
    if hasattr(data, "columns"):
        return f"{text}, column {list(data.columns)[rest[0]]!r}"
    return f"{text}, column {rest[0] if len(rest) == 1 else tuple(rest)}" if rest else text


def _refusal(
    item: object, name: str, place: str, dtype: DTypeLike = np.float64, is_stray: bool = False
) -> DataError:
    if isinstance(item, str | bytes):
        found = f"text ({item!r})"
        fix = "Encode a feature with pandas.get_dummies. For labels, use a classifier of tg.models"
        if is_stray:
            fix = 'Its column holds numbers as text: use pandas.to_numeric(..., errors="coerce")'
    elif item is None or str(item) in ("nan", "<NA>"):
        found = f"a missing value ({'NaN' if isinstance(item, float) else item})"
        fix = "Drop the row, or fill the value in"
    elif isinstance(item, float | np.floating):
        found, fix = str(item), f"Every number must be finite in {np.dtype(dtype)}"
    else:
        found, fix = f"a {type(item).__name__} ({item})", "Every entry must be a real number"
    return DataError(f"{name} has {found} at {place}. {fix}")
