"""A classifier computes with class numbers. Its user's labels may be text or any numbers."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..errors import DataError, LabelError
from ..ops.arrays import Array, unwrap

Label = str | int | float | bool


def _as_labels(y: Any) -> Array:
    labels = np.asarray(unwrap(y), object if isinstance(y, list | tuple) else None)
    if labels.dtype.kind in "iub":
        return labels
    for row, label in enumerate(labels.reshape(-1).tolist()):
        if label is None or str(label) == "<NA>" or label != label:
            raise DataError(f"y has a missing value ({label}) at row {row}. Drop the row")
    return labels


def classes_in(y: Any, count: int) -> list[Label] | None:
    """The labels in sorted order; or None, if they are meant as class numbers."""
    labels = np.asarray(unwrap(y))
    if labels.size != len(np.atleast_1d(labels)) or not labels.size:
        return None  # these are not labels, as the loss will say
    if labels.dtype.kind in "iu" and labels.min() >= 0 and labels.max() < count:
        return None
    found = {getattr(x, "item", lambda x=x: x)() for x in _as_labels(y).reshape(-1).tolist()}
    is_text = all(isinstance(x, str) for x in found)
    if not is_text and not all(isinstance(x, int | float) for x in found):
        raise LabelError("the labels must be all text or all numbers. Convert them with str")
    if is_text and len(found) != count:
        shown = sorted(found)[:8]
        raise LabelError(f"the model has {count} classes, but y has {len(found)}, such as {shown}")
    is_whole = is_text or all(x % 1 == 0 for x in found)
    is_numbering = found <= set(range(count)) and labels.dtype.kind != "b"
    return sorted(found) if is_whole and len(found) == count and not is_numbering else None


def class_numbers(y: Any, classes: Sequence[Label]) -> Array:
    """Each label's position among the classes."""
    labels, numbers = _as_labels(y), {label: k for k, label in enumerate(classes)}
    try:
        found = [numbers[label] for label in labels.reshape(-1).tolist()]
    except KeyError as error:
        raise LabelError(f"the model's labels are {list(classes)}, but one is {error}") from None
    return np.array(found, np.int64).reshape(labels.shape)
