"""Samples with their targets and names, and how to split them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ..errors import ShapeError
from .columns import names_of


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """`x` has a row for each sample, and `y` its target. It unpacks as `x, y`.

    `target_names` names the classes 0, 1, …, or else the quantity to predict. Integer or boolean
    targets count as classes.

    >>> x, y = Dataset([[0.5], [1.5]], [0, 1])
    >>> y
    array([0, 1])
    """

    x: NDArray[Any]
    y: NDArray[Any]
    feature_names: tuple[str, ...] = ()
    target_names: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(
            self, "feature_names", self.feature_names or tuple(names_of(self.x) or ())
        )
        for name in ("x", "y"):
            object.__setattr__(self, name, np.asarray(getattr(self, name)))
        if not self.x.ndim or self.x.shape[:1] != self.y.shape[:1]:
            raise ShapeError(
                f"x and y need a row for each sample, but their shapes are {self.x.shape} and "
                f"{self.y.shape}"
            )

    def __iter__(self) -> Iterator[NDArray[Any]]:
        return iter((self.x, self.y))

    def __repr__(self) -> str:
        return f"Dataset(x: {self.x.shape}, y: {self.y.shape}, target_names={self.target_names})"

    def rows(self, which: slice | list[int] | NDArray[Any]) -> Self:
        """Some of the samples, chosen by a slice, by row numbers or by a mask.

        >>> data = Dataset([[0.5], [1.5]], [0, 1])
        >>> data.rows(data.y == 1).x
        array([[1.5]])
        """
        return replace(self, x=self.x[which], y=self.y[which])

    def columns(self, *which: int) -> Self:
        """Some of the features, by their positions.

        >>> Dataset([[1, 2, 3]], [0], ("a", "b", "c")).columns(2, 0).feature_names
        ('c', 'a')
        """
        names = tuple(self.feature_names[i] for i in which) if self.feature_names else ()
        return replace(self, x=self.x[:, list(which)], feature_names=names)

    def split(self, test_size: float = 0.25, seed: int | None = 0) -> tuple[Self, Self]:
        """A random training part and test part. Each class is divided in the same proportion.

        >>> train, test = Dataset(np.zeros((8, 1)), [0, 0, 0, 0, 1, 1, 1, 1]).split(0.25)
        >>> sorted(test.y.tolist())
        [0, 1]
        """
        n = len(self.x)
        if not 0 < test_size < 1:
            raise ValueError(f"test_size is a fraction between 0 and 1, not {test_size}")
        held_out = math.ceil(round(test_size * n, 9))  # 0.07 * 100 is a little over 7
        if not 0 < held_out < n:
            raise ValueError(f"test_size={test_size} of {n} samples leaves one of the parts empty")
        random = np.random.default_rng(seed)
        places = (np.arange(held_out) * n + random.integers(n)) // held_out
        return self._train_and_test(self._lined_up(random), places, random)

    def folds(self, count: int = 5, seed: int | None = 0) -> Iterator[tuple[Self, Self]]:
        """`count` splits for cross-validation. Each sample is in exactly one of the test parts.

        >>> [len(test.y) for train, test in Dataset(np.zeros((5, 1)), np.zeros(5)).folds(2)]
        [3, 2]
        """
        n = len(self.x)
        if not isinstance(count, int | np.integer) or not 2 <= count <= n:
            raise ValueError(f"{n} samples make from 2 to {n} folds, not {count!r}")
        random = np.random.default_rng(seed)
        line = self._lined_up(random)
        return (self._train_and_test(line, np.arange(k, n, count), random) for k in range(count))

    def _lined_up(self, random: np.random.Generator) -> NDArray[Any]:
        """Shuffled row numbers, class by class, so that evenly spaced places are a fair sample."""
        line = random.permutation(len(self.x))
        has_classes = self.y.ndim == 1 and self.y.dtype.kind != "f"
        return line[np.argsort(self.y[line], kind="stable")] if has_classes else line

    def _train_and_test(
        self, line: NDArray[Any], places: NDArray[Any], random: np.random.Generator
    ) -> tuple[Self, Self]:
        train, test = np.delete(line, places), line[places]
        return self.rows(random.permutation(train)), self.rows(random.permutation(test))
