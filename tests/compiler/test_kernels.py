"""The machine code against NumPy, on awkward sizes, layouts and numbers."""

import math
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tinygrad_edu as tg
from tests.compiler.agreement import Twins
from tinygrad_edu import nn, optim
from tinygrad_edu.nn import functional as F
from tinygrad_edu.ops.gaussian import normal_cdf

sizes = st.sampled_from([1, 2, 3, 4, 6, 8, 12, 17, 40])


def some_step(draw, shape):
    """A function that rearranges, mixes or collapses a tensor of this shape."""
    n, size = len(shape), math.prod(shape)
    d = draw(st.integers(0, n - 1))
    order, k = draw(st.permutations(range(n))), draw(sizes)
    part = draw(st.slices(shape[d]).filter(lambda s: range(shape[d])[s]))
    at = (slice(None),) * d
    rows = draw(st.sampled_from([m for m in range(1, 50) if size % m == 0]))
    picks = np.arange(k) * 7 % shape[d] - (k % 2) * shape[d]
    waves = np.cos(np.arange(size * k))

    def written(x, key):
        x = x.clone()
        x[key] = x[key] * 2 + 1
        return x

    steps = [
        lambda x: x.permute(order),
        lambda x: x.reshape(rows, -1),
        lambda x: x.reshape(shape[::-1]),
        lambda x: x[(*at, part)],
        lambda x: x[(*at, picks)],
        lambda x: x.unsqueeze(d).expand(*shape[:d], 2, *shape[d:]),
        lambda x: x.tanh() * x,
        lambda x: x * x.permute(order).reshape(shape) / 2,
        lambda x: x - x.mean(d, keepdim=True),
        lambda x: x.sum(d, keepdim=True) / shape[d],
        lambda x: x.amax(d, keepdim=True),
        lambda x: x.cumsum(d) / shape[d],
        lambda x: x.softmax(d),
        lambda x: (x @ waves[: shape[-1] * k].reshape(-1, k) / shape[-1]).relu(),
        lambda x: x @ x.mT / shape[-1] if n > 1 and shape[-2] < 50 else -x,
        lambda x: tg.cat([x, x[(*at, part)] * 2], d),
        lambda x: written(x, (*at, part)),
        lambda x: written(x, (*at, picks)),
    ]
    return draw(st.sampled_from(steps))


@settings(max_examples=3 * settings().max_examples)
@given(st.data(), st.lists(sizes, min_size=1, max_size=3))
def test_generated_chains_of_views_and_ops(data, shape):
    def f(x):
        for step in steps:
            x = step(x)
        return x

    def both(x):
        return f(tg.Tensor(x)).data, tg.grad(lambda v: f(v).sin().sum())(x)

    x, steps = np.random.default_rng(0).normal(size=shape), []
    for _ in range(data.draw(st.integers(1, 6))):
        if (now := f(tg.Tensor(x))).numel() < 20_000:
            steps.append(some_step(data.draw, now.shape))
    fast = tg.compile(both)
    for found, expected in zip(fast(x), both(x), strict=True):
        np.testing.assert_allclose(found, expected, 1e-9, 1e-9, strict=True)
    assert fast.eager_calls == 0


@settings(max_examples=settings().max_examples // 2)
@given(st.data(), sizes, st.integers(5, 11))
def test_generated_convolutions(data, rows, side):
    def small():
        return data.draw(st.tuples(st.integers(1, 3), st.integers(1, 2)))

    model = nn.Sequential(
        nn.Conv2d(2, data.draw(sizes), small(), small(), small(), small()),
        nn.MaxPool2d(*data.draw(st.sampled_from([(1,), (2, 2, 1), (3, 1, 1), (2, 3, 1)]))),
    )
    twins = Twins(model, optim.SGD(model.parameters(), 0.1), lambda out, y: out.sin().mean())
    twins.step(np.random.default_rng(0).normal(size=(rows, 2, side, 7)), 0.0, times=2)
    assert twins.eager_steps == 0


def awkward(dtype):
    spread = [np.geomspace(1e-30, 1e30, 2000), np.linspace(0, 750, 20001), [np.inf, np.nan]]
    return np.concatenate([*spread, *[-np.array(x) for x in spread]]).astype(dtype)


@pytest.mark.parametrize("real", [np.float32, np.float64])
@pytest.mark.parametrize("f", [np.exp, np.tanh])
@np.errstate(all="ignore")
def test_exp_and_tanh_are_right_to_the_last_digits(f, real):
    x, info = awkward(real), np.finfo(real)
    expected = f(x.astype(float)).astype(real)
    np.testing.assert_allclose(tg.compile(f)(x), expected, 3 * info.eps, info.smallest_subnormal)


@pytest.mark.parametrize("real", [np.float32, np.float64])
def test_the_normal_distribution_is_right_far_into_its_tail(real):
    x, eps = awkward(real), np.finfo(real).eps
    expected = np.array([math.erfc(-float(z) / math.sqrt(2)) / 2 for z in x])
    found, is_near = tg.compile(normal_cdf)(x), abs(x) < 9
    np.testing.assert_allclose(found, expected, 0, 16 * eps)
    np.testing.assert_allclose(found[is_near], expected[is_near], 200 * eps)


UFUNCS = """add subtract multiply divide power float_power fmod remainder floor_divide maximum
minimum fmax fmin hypot arctan2 copysign nextafter heaviside logaddexp less equal not_equal
logical_and logical_or logical_xor negative absolute fabs sign sqrt cbrt reciprocal floor ceil trunc
rint log log2 log10 log1p expm1 exp2 sin cos tan sinh cosh arcsin arccos arctan arcsinh
arccosh arctanh deg2rad degrees isnan isinf isfinite logical_not"""


@pytest.mark.parametrize("name", UFUNCS.split())
@np.errstate(all="ignore")
def test_numpys_elementwise_functions(name):
    f, x = getattr(np, name), np.array([-np.inf, -7, -2.5, -1, 0, 0.1, 0.5, 1, 3, np.inf, np.nan])
    for dtype in (np.float64, np.float32):
        operands = [x[:, None].astype(dtype), x[1:-2].astype(dtype)][: f.nin]
        found = tg.compile(f)(*operands)
        np.testing.assert_allclose(found, f(*operands), 8 * np.finfo(dtype).eps, strict=True)


@pytest.mark.parametrize(
    ("rows", "widths", "dtype"),
    [
        (13, (7, 37, 1, 16, 3), np.float32),
        (1, (512, 9, 8), np.float64),
        (700, (3, 600, 2), np.float64),
        (256, (512, 256, 301), np.float32),
    ],
)
def test_products_of_every_awkward_size(rows, widths, dtype):
    """Whole tiles, part tiles, single rows and columns, and rows a power of two apart."""
    model = nn.Sequential(*[nn.Linear(*pair) for pair in pairwise(widths)]).to(dtype)
    tolerance = 1e-9 if dtype is np.float64 else 1e-5
    twins = Twins(model, optim.SGD(model.parameters(), 0.01), F.mse_loss, tolerance)
    x, y = (tg.randn(rows, n, dtype=dtype).data for n in (widths[0], widths[-1]))
    twins.step(x, y, times=2)
    assert twins.eager_steps == 0


@pytest.mark.parametrize("place", [0, 299_999])
def test_either_thread_stops_the_step(place):
    model = nn.Embedding(4, 3)
    step = tg.compile(model, optim.SGD(model.parameters(), 0.1), lambda out, y: out.mean())
    x = np.zeros(300_000, int)
    step(x, 0)
    before, x[place] = model.weight.tolist(), 2**50
    with pytest.raises(tg.LabelError):
        step(x, 0)
    assert model.weight.tolist() == before


def test_blocks_and_time_steps_add_no_kernels():
    def kernels(blocks, length):
        layers = [m for _ in range(blocks) for m in (nn.Linear(4, 4), nn.LayerNorm(4), nn.GELU())]
        model = nn.Sequential(*layers, nn.RNN(4, 5), lambda out: out[1][0])
        step = tg.compile(model, optim.Adam(model.parameters()), F.cross_entropy)
        step(np.ones((length, 3, 4)), [0, 1, 2])
        return step.source.count("def kernel")

    assert kernels(12, 200) < 1.2 * kernels(3, 10)  # a few are fused differently
