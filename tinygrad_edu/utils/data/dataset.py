"""Samples that can be counted, and fetched by their position."""

import math
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any, Generic, TypeVar

from ...engine.random import Generator, source
from ...engine.tensor import Tensor, as_tensor
from ...errors import ShapeError
from ...functions.dimensions import check_count

Sample = TypeVar("Sample")


class Dataset(Generic[Sample]):
    """A subclass supplies `__len__`, and `__getitem__`, which gives sample number i."""

    def __getitem__(self, index: Any) -> Sample:
        raise NotImplementedError(f"{type(self).__name__} needs a __getitem__")


class TensorDataset(Dataset[tuple[Tensor, ...]]):
    """Sample i is row i of each tensor.

    >>> TensorDataset(Tensor([1.0, 2.0]), Tensor([3.0, 4.0]))[1]
    (Tensor(2.), Tensor(4.))
    """

    def __init__(self, *tensors: Tensor) -> None:
        self.tensors = tuple(map(as_tensor, tensors))
        shapes = [x.shape for x in self.tensors]
        if len({shape[:1] for shape in shapes}) != 1 or not shapes[0]:
            raise ShapeError(f"TensorDataset needs tensors with equally many rows, not {shapes}")

    def __getitem__(self, index: Any) -> tuple[Tensor, ...]:
        return tuple([x[index] for x in self.tensors])

    def __len__(self) -> int:
        return len(self.tensors[0])


class Subset(Dataset[Any]):
    """Sample i is `dataset[indices[i]]`.

    >>> list(Subset("abcd", [3, 0]))
    ['d', 'a']
    """

    def __init__(self, dataset: Any, indices: Sequence[int]) -> None:
        self.dataset, self.indices = dataset, indices

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, list):
            return self.dataset[[self.indices[i] for i in index]]
        return self.dataset[self.indices[index]]

    def __len__(self) -> int:
        return len(self.indices)


def random_split(
    dataset: Any, lengths: Sequence[float], generator: Generator | None = None
) -> list[Subset]:
    """Deal the samples out into subsets of these lengths, or of these fractions, which sum to 1.

    >>> [len(part) for part in random_split(range(10), [0.75, 0.25])]
    [8, 2]
    """
    size = len(dataset)
    if math.isclose(sum(lengths), 1):
        lengths = [math.floor(size * fraction) for fraction in lengths]
        for i in range(size - int(sum(lengths))):  # what the rounding left over
            lengths[i % len(lengths)] += 1
    if sum(lengths) != size:
        raise ValueError(f"the lengths {list(lengths)} must sum to {size}, or as fractions to 1")
    edges = accumulate((check_count("random_split", "a length", n, 0) for n in lengths), initial=0)
    order = source(generator).permutation(size).tolist()
    return [Subset(dataset, order[start:stop]) for start, stop in pairwise(edges)]
