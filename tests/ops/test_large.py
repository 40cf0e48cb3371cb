"""Large arrays take quicker paths, which must give the same numbers."""

import itertools
import math

import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu.ops.gaussian import normal_cdf

RNG = np.random.default_rng(0)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_normal_distribution(dtype):
    sizes = np.concatenate([np.linspace(0, 12, 30_000), np.geomspace(12, 1e38, 300), [np.inf]])
    x = np.concatenate([sizes, -sizes]).astype(dtype)
    expected = [math.erfc(-float(z) / math.sqrt(2)) / 2 for z in x]
    np.testing.assert_allclose(normal_cdf(x), expected, 0, 2 * np.finfo(dtype).eps)


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
@pytest.mark.parametrize("dims", [(0,), (1,), (2,), (0, 1), (0, 2), (1, 2), (0, 1, 2)])
def test_sums_in_every_layout(order, dims):
    x = RNG.random((30, 41, 52), np.float32).transpose(order)
    for keepdim in (False, True):
        expected = x.sum(dims, np.float64, keepdims=keepdim).astype(np.float32)
        np.testing.assert_allclose(tg.sum(x, dims, keepdim), expected, 1e-6, strict=True)


@pytest.mark.parametrize("shift", [0, -200, 200, -np.inf])
def test_softmax_with_one_extreme_row(shift):
    x = RNG.normal(size=(8, 30, 30)).astype(np.float32)
    x[3, 4, :-1] += shift
    x[3, 4, -1] += shift if shift > -np.inf else 0
    powers = np.exp(x - x.max(-1, keepdims=True), dtype=np.float64)
    np.testing.assert_allclose(tg.softmax(x, -1), powers / powers.sum(-1, keepdims=True), 2e-6)
