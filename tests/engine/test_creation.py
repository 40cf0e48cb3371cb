"""Making tensors, and random numbers."""

import random

import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu import nn

MAKERS = [
    lambda **options: tg.zeros(2, 2, **options),
    lambda **options: tg.ones((2, 2), **options),
    lambda **options: tg.full([2, 2], 3.0, **options),
    lambda **options: tg.eye(2, **options),
    lambda **options: tg.arange(3.0, **options),
    lambda **options: tg.linspace(0, 1, 3, **options),
    lambda **options: tg.rand(2, **options),
    lambda **options: tg.randn(2, **options),
    lambda **options: tg.zeros_like([1.0], **options),
    lambda **options: tg.ones_like(tg.Value(1.0), **options),
    lambda **options: tg.randn_like([1.0], **options),
]

DRAWS = [
    lambda **options: tg.rand(9, **options),
    lambda **options: tg.randn(9, **options),
    lambda **options: tg.randint(0, 99, (9,), **options),
    lambda **options: tg.randperm(9, **options),
    lambda **options: tg.multinomial(np.ones(99), 9, **options),
]


@pytest.mark.parametrize("make", MAKERS)
def test_options(make):
    assert (make().dtype, make().requires_grad) == (np.float64, False)
    t = make(dtype=tg.float32, requires_grad=True, label="t")
    assert (t.dtype, t.requires_grad, t.is_leaf, t.label) == (np.float32, True, True, "t")
    with pytest.raises(RuntimeError, match="only on the CPU"):
        make(device="cuda")


@pytest.mark.parametrize("like", [tg.zeros_like, tg.ones_like, tg.randn_like])
def test_like_copies_the_shape_and_dtype_but_not_the_tracking(like):
    t = like(tg.ones(2, 3, dtype=tg.float32, requires_grad=True))
    assert (t.shape, t.dtype, t.requires_grad) == ((2, 3), np.float32, False)


@pytest.mark.parametrize(
    "draw",
    [
        *DRAWS,
        lambda: nn.Linear(3, 3).weight,
        lambda: nn.Embedding(3, 3).weight,
        lambda: nn.Dropout()(np.ones(50)),
        lambda: tg.stack(nn.scalar.Neuron(3).w),
    ],
)
def test_manual_seed_repeats_everything_random(draw):
    def seeded(seed):
        tg.manual_seed(seed)
        return draw().tolist(), draw().tolist()

    first, second = seeded(1)
    assert first != second
    assert seeded(1) == (first, second) != seeded(2)


@pytest.mark.parametrize("draw", DRAWS)
def test_a_generator_is_a_stream_of_its_own(draw):
    wanted = draw().tolist(), random.random()
    tg.manual_seed(0)
    own = [draw(generator=tg.Generator().manual_seed(5)).tolist() for _ in range(2)]
    assert own[0] == own[1] != wanted[0]
    assert (draw().tolist(), random.random()) == wanted


@pytest.mark.parametrize("replacement", [True, False])
def test_multinomial_follows_the_weights_of_each_row(replacement):
    weights = np.tile([[1, 0, 3], [0, 2, 2]], (2000, 1))
    picks = tg.multinomial(weights, 1, replacement).data.reshape(2000, 2)
    for column, wanted in zip(picks.T, [[0.25, 0, 0.75], [0, 0.5, 0.5]], strict=True):
        assert np.bincount(column) / 2000 == pytest.approx(wanted, rel=0.12)


def test_multinomial_without_replacement_never_repeats():
    assert sorted(tg.multinomial([1e-9, 0, 5, 1], 3).tolist()) == [0, 2, 3]


@pytest.mark.parametrize(
    ("weights", "count", "cause"),
    [
        ([1, -1], 1, "not negative"),
        ([1, np.nan], 1, "finite"),
        ([0, 0], 1, "too few"),
        ([1, 0], 2, "too few"),
        (np.ones((1, 1, 1)), 1, "vector or a matrix"),
    ],
)
def test_multinomial_refuses(weights, count, cause):
    with pytest.raises(ValueError, match=cause):
        tg.multinomial(weights, count)


def test_randint_needs_a_size():
    with pytest.raises(TypeError, match="size"):
        tg.randint(0, 10)
