"""Putting features on one scale, without letting the test data leak into training."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import DataError, ShapeError
from .columns import in_order, names_of
from .dataset import Dataset


class Standardizer:
    """(x - mean) / standard deviation, with each column's statistics taken from `train` alone.

    A column that is constant in `train` is only shifted. A frame's columns go by their names.

    >>> scale = Standardizer([[1.0], [3.0]])
    >>> scale([[5.0]]), scale.inverse([[3.0]])
    (array([[3.]]), array([[5.]]))
    """

    def __init__(self, train: ArrayLike) -> None:
        x, self.columns = _floats(train), names_of(train)
        if not x.ndim or not len(x):
            raise ShapeError(f"standardising needs at least one row, but the shape is {x.shape}")
        if not np.isfinite(x).all():
            place = np.argwhere(~np.isfinite(x))[0].tolist()
            raise DataError(
                f"the training data has {x[*place]} at {place}. Drop or fill in such values first"
            )
        self.mean = x.mean(axis=0, dtype=np.float64)
        # A column that varies only by rounding, as 0.3 and 0.1 + 0.2 do, is constant.
        varies = np.ptp(x, axis=0) > 4 * np.finfo(x.dtype).eps * abs(self.mean)
        self.std = np.where(varies, x.std(axis=0, dtype=np.float64), 1.0)

    def __call__(self, x: ArrayLike) -> NDArray[Any]:
        x = self._checked(x)
        return np.asarray((x - self.mean) / self.std, x.dtype)

    def inverse(self, x: ArrayLike) -> NDArray[Any]:
        """Back to the original units."""
        x = self._checked(x)
        return np.asarray(x * self.std + self.mean, x.dtype)

    def _checked(self, data: ArrayLike) -> NDArray[Any]:
        x = _floats(in_order(data, self.columns))
        if x.shape[x.ndim - self.mean.ndim :] != self.mean.shape:
            raise ShapeError(
                f"each training sample had shape {self.mean.shape}, but this data has {x.shape}"
            )
        return x


def standardize(train: Dataset, *others: Dataset) -> tuple[Dataset, ...]:
    """Every part with its `x` standardised, all by the training part's statistics.

    >>> train, test = standardize(Dataset([[1.0], [3.0]], [0, 1]), Dataset([[5.0]], [1]))
    >>> test.x
    array([[3.]])
    """
    for part in (train, *others):
        if not isinstance(part, Dataset):
            raise TypeError(
                f"standardize takes Datasets, not {type(part).__name__}. For arrays, make "
                "scale = Standardizer(x_train) and call scale(x)"
            )
        if part.feature_names and train.feature_names not in ((), part.feature_names):
            raise DataError(f"the columns {part.feature_names} are not {train.feature_names}")
    scale = Standardizer(train.x)
    return tuple(replace(part, x=scale(part.x)) for part in (train, *others))


def _floats(data: ArrayLike) -> NDArray[Any]:
    try:
        x = np.asarray(data)
        return x if x.dtype == np.float32 else np.asarray(x, np.float64)
    except ValueError as error:
        raise DataError(f"only a table of numbers can be standardised: {error}") from error
