"""Datasets, samplers and loaders. The random orders differ, so their distributions are compared."""

from collections import namedtuple

import numpy as np
import pytest
import torch

import tinygrad_edu as tg
import tinygrad_edu.utils.data
from tests.pytorch.compare import assert_same_distribution, call, compare, normal

Point = namedtuple("Point", "x y")
LOADERS = [
    call(),
    call(3),
    call(batch_size=3, drop_last=True),
    call(20, drop_last=True),
    call(2, False, [4, 0, 4]),
    call(4, collate_fn=lambda samples: samples[::-1]),
]


def table(lib):
    return lib.utils.data.TensorDataset(lib.tensor(normal(10, 2)), lib.arange(10))


def squares(lib):
    class Squares(lib.utils.data.Dataset):
        def __len__(self):
            return 7

        def __getitem__(self, i):
            return {"x": np.full(2, i * i, np.float32), "y": (i, str(i))}

    return Squares()


def subset(lib):
    inner = lib.utils.data.Subset(table(lib), lib.tensor([9, 7, 5, 3, 1, 0]))
    return lib.utils.data.Subset(inner, range(1, 6))


@pytest.mark.parametrize("make", [table, squares, subset])
@pytest.mark.parametrize(("arguments", "options"), LOADERS)
def test_batches(make, arguments, options):
    def epochs(lib):
        loader = lib.utils.data.DataLoader(make(lib), *arguments, **options)
        return len(loader), len(loader.dataset), list(loader), list(loader), loader.dataset[1]

    compare(epochs)


@pytest.mark.parametrize(
    "batch",
    [
        [1, 2],
        [0.5, 2.0],
        [True, False],
        ["a", "b"],
        [np.float32(1), np.float32(2)],
        [np.ones(2, np.uint8), np.zeros(2, np.uint8)],
        [np.ones(2, np.int32)] * 3,
        [[1, 2, 3], [4, 5, 6]],
        [Point(1, normal(2)), Point(3, normal(2, seed=1))],
    ],
)
def test_default_collate(batch):
    def collated(lib):
        return (found := lib.utils.data.default_collate(batch)), type(found).__name__

    compare(collated)


def test_gradients_flow_through_a_loader():
    def batch(lib, x, dataset):
        return list(lib.utils.data.DataLoader(dataset(lib, x), 2))[1][0]

    compare(batch, normal(5, 2), lambda lib, x: lib.utils.data.TensorDataset(x))
    compare(batch, normal(5, 2), lambda lib, x: [(row,) for row in x])


@pytest.mark.parametrize("lengths", [[3, 7], [0.33, 0.33, 0.34], [0.25, 0.75], [0, 10], [1]])
def test_random_split(lengths):
    def split(lib):
        parts = lib.utils.data.random_split(range(10), lengths, lib.Generator().manual_seed(0))
        return [len(part) for part in parts], sorted(x for part in parts for x in part)

    compare(split)


@pytest.mark.parametrize("options", [{}, {"num_samples": 23}, {"replacement": True}])
def test_samplers(options):
    def draws(lib):
        generator = lib.Generator().manual_seed(0)
        sampler = lib.utils.data.RandomSampler(range(10), generator=generator, **options)
        assert list(lib.utils.data.SequentialSampler("abc")) == [0, 1, 2]
        epochs = [list(sampler) for _ in range(500)]
        assert len(sampler) == len(epochs[0])
        return np.array(epochs)[:, -1], np.array([len(set(x)) + len(x) for x in epochs])

    for ours, theirs in zip(draws(tg), draws(torch), strict=True):
        assert_same_distribution(ours, theirs)
