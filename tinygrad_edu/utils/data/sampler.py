"""The order of an epoch. A sampler is anything that yields positions in a dataset."""

from collections.abc import Iterator, Sized

from ...engine.random import Generator, source
from ...functions.dimensions import check_count


class SequentialSampler:
    """The positions 0, 1, 2, … in order.

    >>> list(SequentialSampler("abc"))
    [0, 1, 2]
    """

    def __init__(self, data_source: Sized) -> None:
        self.data_source = data_source

    def __iter__(self) -> Iterator[int]:
        return iter(range(len(self)))

    def __len__(self) -> int:
        return len(self.data_source)


class RandomSampler:
    """Each position once, in a new order every time. With `replacement`, independent draws.

    They are drawn as they are needed, so `num_samples` may be far more than would fit in memory.

    >>> sorted(RandomSampler("abc"))
    [0, 1, 2]
    """

    def __init__(
        self,
        data_source: Sized,
        replacement: bool = False,
        num_samples: int | None = None,
        generator: Generator | None = None,
    ) -> None:
        if not len(data_source):
            raise ValueError("the dataset is empty, so there is nothing to draw")
        if num_samples is not None:
            check_count("RandomSampler", "num_samples", num_samples)
        self.data_source, self.replacement, self.generator = data_source, replacement, generator
        self._num_samples = num_samples

    @property
    def num_samples(self) -> int:
        """How many positions an epoch has. By default, as many as there are samples."""
        return self._num_samples or len(self.data_source)

    def __iter__(self) -> Iterator[int]:
        size, left = len(self.data_source), self.num_samples
        while left and size:
            stream = source(self.generator)
            drawn = stream.integers(size, size=32) if self.replacement else stream.permutation(size)
            yield from drawn[:left].tolist()
            left -= min(left, len(drawn))

    def __len__(self) -> int:
        return self.num_samples
