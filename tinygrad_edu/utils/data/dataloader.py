"""Samples, gathered into batches."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np

from ...engine.random import Generator
from ...engine.tensor import Tensor
from ...errors import DataError, ShapeError
from ...functions.dimensions import check_count
from ...functions.shaping import stack
from .dataset import Subset, TensorDataset
from .sampler import RandomSampler, SequentialSampler


def default_collate(batch: Sequence[Any]) -> Any:
    """Stack samples along a new first dimension. Tuples and dicts are stacked field by field.

    >>> default_collate([(1.0, "a"), (2.0, "b")])
    [Tensor([1., 2.]), ('a', 'b')]
    """
    first = batch[0]
    if isinstance(first, str | bytes):
        return batch
    if isinstance(first, Tensor | np.ndarray | np.generic | int | float):
        if len(shapes := {getattr(x, "shape", ()) for x in batch}) > 1:
            raise ShapeError(
                f"the samples of a batch have the shapes {sorted(shapes)}. Pad them to one shape, "
                "or give the loader a collate_fn"
            )
        return stack(list(batch)) if isinstance(first, Tensor) else Tensor(np.array(batch))
    if isinstance(first, Mapping):
        return {key: default_collate([x[key] for x in batch]) for key in first}
    if not isinstance(first, Sequence):
        raise TypeError(
            f"cannot make a batch of {type(first).__name__}. Have the dataset give tensors, "
            "arrays, numbers or strings, or give the loader a collate_fn"
        )
    if any(len(x) != len(first) for x in batch):
        raise DataError("the samples of a batch differ in length. Pad them, or give a collate_fn")
    fields = [default_collate(field) for field in zip(*batch, strict=True)]
    return type(first)(*fields) if hasattr(first, "_fields") else fields


class DataLoader:
    """One epoch of batches for each `for` loop over it.

    `num_workers`, `pin_memory` and `persistent_workers` are about speed, and do nothing here.

    >>> rows = TensorDataset(Tensor([1.0, 2.0, 3.0]))
    >>> list(DataLoader(rows, batch_size=2))
    [[Tensor([1., 2.])], [Tensor([3.])]]
    """

    def __init__(
        self,
        dataset: Any,
        batch_size: int = 1,
        shuffle: bool | None = None,
        sampler: Any = None,
        *,
        num_workers: int = 0,
        collate_fn: Callable[[list[Any]], Any] | None = None,
        pin_memory: bool = False,
        drop_last: bool = False,
        generator: Generator | None = None,
        persistent_workers: bool = False,
    ) -> None:
        if not hasattr(dataset, "__getitem__"):
            raise TypeError(f"a dataset needs __getitem__, which {type(dataset).__name__} lacks")
        if sampler is None and shuffle:
            sampler = RandomSampler(dataset, generator=generator)
        elif shuffle:
            raise ValueError("a sampler decides the order, so it cannot go with shuffle=True")
        self.dataset, self.drop_last = dataset, drop_last
        self.batch_size = check_count("DataLoader", "batch_size", batch_size)
        self.num_workers = check_count("DataLoader", "num_workers", num_workers, least=0)
        self.sampler = SequentialSampler(dataset) if sampler is None else sampler
        self.collate_fn = collate_fn or default_collate

    def __iter__(self) -> Iterator[Any]:
        order, least = iter(self.sampler), self.batch_size if self.drop_last else 1
        while len(positions := list(islice(order, self.batch_size))) >= least:
            yield self._batch(self.dataset, positions)

    def _batch(self, dataset: Any, positions: list[Any]) -> Any:
        fetch = type(dataset).__getitem__  # a subclass with its own must be asked for each sample
        if fetch is Subset.__getitem__:
            return self._batch(dataset.dataset, [dataset.indices[i] for i in positions])
        if fetch is TensorDataset.__getitem__ and self.collate_fn is default_collate:
            return list(dataset[np.array(positions)])  # all the rows in one indexing
        return self.collate_fn([dataset[i] for i in positions])

    def __len__(self) -> int:
        whole, rest = divmod(len(self.sampler), self.batch_size)
        return whole + (rest > 0 and not self.drop_last)
