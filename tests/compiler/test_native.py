"""The generated code, through Numba. `pytest tests/compiler --native` does that for every test."""

import math
from itertools import pairwise

import numba
import numpy as np
import pytest
from hypothesis import given, settings

import tinygrad_edu as tg
from tests.compiler.agreement import Twins
from tests.compiler.test_agreement import training_runs
from tinygrad_edu import nn, optim
from tinygrad_edu.compiler.elementary import for_dtype
from tinygrad_edu.nn import functional as F


@settings(max_examples=settings().max_examples // 5)
@given(training_runs())
def test_generated_networks(run):
    twins, x, y = run
    twins.step(x, y, times=3)
    assert twins.eager_steps == 0


def test_bad_batches_stop_the_machine_code():
    model = nn.Sequential(nn.Embedding(4, 3), nn.ReLU())
    step = tg.compile(model, optim.SGD(model.parameters(), 0.1), F.cross_entropy)
    good = np.array([0, 2])
    good.flags.writeable = False
    step(good, good)
    before = model[0].weight.tolist()
    for bad in (np.array([0, -1]), np.array([2**50, 0])):
        with pytest.raises(tg.LabelError):
            step(good, bad)
        with pytest.raises(IndexError):
            step(bad, good)
    assert model[0].weight.tolist() == before
    model[0].weight.data[0, 1] = np.nan
    assert math.isnan(step(good, good))


@pytest.mark.parametrize("real", [np.float32, np.float64])
def test_exp_and_tanh_match_numpy(real):
    exp, tanh = for_dtype(real).values()

    @numba.njit
    def both(x, out):
        for i in range(len(x)):
            out[0, i], out[1, i] = exp(x[i]), tanh(x[i])

    sizes = np.concatenate(
        [np.geomspace(1e-30, 1e30, 2000), np.linspace(0, 750, 20001), [np.inf, np.nan]]
    )
    x = np.concatenate([sizes, -sizes]).astype(real)
    found, info = np.empty((2, len(x)), real), np.finfo(real)
    both(x, found)
    with np.errstate(all="ignore"):
        expected = np.array([np.exp(x.astype(float)), np.tanh(x.astype(float))]).astype(real)
    np.testing.assert_allclose(found, expected, 3 * info.eps, info.smallest_subnormal)


@pytest.mark.parametrize(
    ("rows", "sizes", "dtype"),
    [
        (13, (7, 37, 1, 16, 3), np.float32),
        (1, (512, 9, 8), np.float64),
        (700, (3, 600, 2), np.float64),
    ],
)
def test_products_of_every_awkward_size(rows, sizes, dtype):
    """Whole tiles, part tiles, single rows and columns, and products that go to BLAS."""
    model = nn.Sequential(*[nn.Linear(*pair) for pair in pairwise(sizes)]).to(dtype)
    tolerance = 1e-9 if dtype is np.float64 else 1e-5
    twins = Twins(model, optim.SGD(model.parameters(), 0.01), F.mse_loss, tolerance)
    x, y = (tg.randn(rows, n, dtype=dtype).data for n in (sizes[0], sizes[-1]))
    twins.step(x, y, times=2)
    assert twins.eager_steps == 0
