"""Compiled and eager training agree on every kind of op."""

import numpy as np
import pytest

import tinygrad_edu as tg
from tests.compiler.agreement import Function, Twins
from tinygrad_edu import optim
from tinygrad_edu.nn import functional as F

cube = tg.Op("cube", lambda x: x**3, lambda g, out, x: g * 3 * x**2)
arctan = tg.Op("arctan", np.arctan, lambda g, out, x: g / (1 + x * x))
soft_sign = tg.Op(
    "soft sign",
    lambda x: np.where(x > 0, x / (1 + x), x / (1 - x)),
    lambda g, out, x: g / (1 + abs(x)) ** 2,
)
rounded = tg.Op("rounded", lambda x: np.round(x, 1), lambda g, out, x: g)
centre = tg.ArrayOp(
    "centre",
    lambda x: x - np.mean(x, axis=0) + 0 * x.max(axis=0),
    lambda g, out, x: g - g.mean(axis=0),
)


def tiled(x):
    """Matrices of more than one tile."""
    return tg.cat([tg.cat([x] * 3, -1)] * 3, -2)


MASK = np.array([True, False, True, True])

# Each is a function of x, which has shape (3, 4), and a parameter of shape (2, 3, 4).


def writes(x, w):
    out = tg.zeros(3, 4)
    out[:, 0] = 1
    for t in range(3):
        out[t] += (w[0, t] * out[t - 1] + x[t]).tanh()
    out.T[[1, 1, 2]] = w[1].T[:3]
    out[x.argmax(0), 3] = w[0, 0]
    with tg.no_grad():
        part = w[:1]
        part *= 0.5
    return out * w


def masked_writes(x, w):
    h = (w * x).transpose(0, 1)
    h[x[:, 0] > 0] = 0
    h[..., MASK] *= w[0, 0, 0]
    return h.sum(1) + ((-x.abs() * np.inf) ** 0.5).clamp(max=3)


def halve_through_data(x, w):
    w.data[:1] *= 0.5
    return x * w


EXPRESSIONS = {
    "arithmetic": lambda x, w: (
        (x + w) * w / (2 + w) - w**2 + (-w) ** 3 + w**0.5 + 2**w + w**x + w**0
    ),
    "elementary": lambda x, w: (
        w.exp() + w.log() + w.log1p() + w.expm1() + w.sqrt() + w.sin() * w.cos()
    ),
    "piecewise": lambda x, w: (
        abs(w - 1) + w.clamp(0.8, 1.2) + tg.maximum(w, x) + tg.minimum(w, x) + (w - 1).sign()
    ),
    "where": lambda x, w: (
        tg.where((x > 0) & ~(w > 1) | (x == 5), w, 2 * w) + F.step(x) + w % 0.3 + w // 0.3
    ),
    "sums": lambda x, w: (
        w.sum(0) * w.mean((0, 2), keepdim=True)[0] + w.sum(-1, keepdim=True)[1] + w.sum()
    ),
    "extremes": lambda x, w: (
        w.amax(0) + w.amin((0, 1)) + w.max(1).values.sum() + w.min(2)[0].sum() + w.max()
    ),
    "ties": lambda x, w: (
        (w.clamp(max=1.0) * 0 + w[0, 0, 0]).max(2).values + w.clamp(max=1.0).amax(2)
    ),
    "positions": lambda x, w: w * (x.argmax(1, keepdim=True) + x.argmin(0) + x.argmax()),
    "spread": lambda x, w: (
        w.var(0) + w.std(1).sum() + w.norm() + w.norm(3, dim=2).sum() + w.logsumexp(0)
    ),
    "products": lambda x, w: w.prod(1).sum() + w.prod(2).sum() + w.cumsum(1) * w.cumsum(2),
    "reshapes": lambda x, w: w.permute(2, 0, 1).reshape(4, 6) @ w.view(6, 4) + w.T.flatten()[:4],
    "expand": lambda x, w: (
        w[0, :, :1].expand(2, 3, 4).reshape(-1) * w.clone().flatten() + w.detach().sum()
    ),
    "slices": lambda x, w: w[1, ::-1, 1:] * w[0, :, :-1] + w[..., None, -1][0] + w[-1, -1, -1],
    "arrays": lambda x, w: (
        w[[1, 1, 0], :, [0, -1, 3]] + w[:, [2, 2, 0], 1][0] + w[[0], :, [1, 1, 2]]
    ),
    "traced index": lambda x, w: (
        w[:, x.argmax(0) - 3] + w[1, x.argmax(0), x.argmin(0)] + w[x.argmax() % 2, 0]
    ),
    "writes": writes,
    "masked writes": masked_writes,
    "gather": lambda x, w: w[0].gather(1, x.argmax(1, keepdim=True)),
    "constant mask": lambda x, w: w[..., MASK] * 2,
    "joins": lambda x, w: (
        tg.cat([w[0], x, w[1] * 2], 1).sum(0)[:4] * tg.stack([w[0], x], 1) + tg.cat([w, w])[2, 0]
    ),
    "vectors": lambda x, w: w @ x[0] + (x[:, 0] @ w).sum() + x[0] @ w[0, 0],
    "batched": lambda x, w: tiled(w) @ tiled(w).mT @ tiled(w[0]) / 100,
    "einsum": lambda x, w: tg.einsum("bij,kj->bik", w, x) + tg.einsum("bii->b", w[..., :3]).sum(),
    "casts": lambda x, w: (w.float() * 1).double() + (x > 0).long() + x.long(),
    "no matrices": lambda x, w: (tiled(w)[2:] @ tiled(w[0]).mT).sum() + w,
    "unfused": lambda x, w: w * (x * 0.1 - (x * 0.1).detach().clone() == 0),
    "item": lambda x, w: x * w * w.sum().item(),
    "through data": halve_through_data,
    "batch written": lambda x, w: w * x.__iadd__(1)[0].__imul__(2) * x,
    "rounding": lambda x, w: rounded(w) + (w * 0 + 1) // 0.1,
    "bytes": lambda x, w: w * ((x > 0).to(np.uint8) < 256) + ((x > 0).to(np.uint8) * 255 != -1),
    "empty": lambda x, w: w[:, :0].sum() + (w[0, :, :0] @ w[1, :0]) + w,
    "random": lambda x, w: (
        w * tg.randn(3, 4) + tg.rand(4) + w[tg.randint(0, 2, (2,))] + w[:, tg.randperm(3)]
    ),
    "custom ops": lambda x, w: cube(w) + arctan(w) + soft_sign(w - 1) + centre(w),
    "inner gradient": lambda x, w: tg.grad(lambda v: (v * w).tanh().sum())(x),
    "masked NaN": lambda x, w: tg.where(w > 1, (w - 1).sqrt(), w),
    "lower triangle": lambda x, w: w.masked_fill(tg.ones(3, 4).tril() == 0, -np.inf).softmax(-1),
}


def wavy(out, y):
    """A loss whose gradient is different at every element."""
    return (out * np.cos(np.arange(out.numel())).reshape(out.shape)).mean() + y.sum()


@pytest.mark.parametrize("name", EXPRESSIONS)
def test_expressions(name):
    model = Function(EXPRESSIONS[name], (2, 3, 4))
    twins = Twins(model, optim.SGD(model.parameters(), 1e-3), wavy)
    for x in np.random.default_rng(0).normal(size=(3, 3, 4)):
        twins.step(x, 0.0)
    assert twins.eager_steps == (name == "masked NaN")  # the careful pass is compiled once needed


@pytest.mark.parametrize(
    "total",
    [
        lambda x, w: (x * w).cumsum(0)[-1],
        lambda x, w: (w[np.zeros(len(x), int)] * x).sum(),
        lambda x, w: (x[:, None] @ w[None]).sum(),
    ],
)
def test_long_sums_in_float32(total):
    model = Function(total, (1,)).to(np.float32)
    twins = Twins(model, optim.SGD(model.parameters(), 1.0), lambda out, y: out, tolerance=1e-6)
    twins.step(np.full(70_000, 0.1, np.float32), 0.0)
    assert twins.eager_steps == 0


@pytest.mark.parametrize(
    ("f", "x"),
    [
        (lambda x, w: w * (x.square() + (x.sum() - 400)), np.uint8([200, 100])),
        (lambda x, w: w * F.layer_norm(x, 2), np.float32([10000.1] * 2)),
        (lambda x, w: tg.where(x > 0, (w * x).sqrt(), w), np.array([-1.0, 2.0])),
        (lambda x, w: (w * x).relu().sqrt() + (w * x * x - w).sqrt() * [0, 1], np.array([-1.0, 2])),
        (lambda x, w: 1 / (1 + (-w * x).exp()), np.array([-8000.0, 2.0])),
    ],
)
def test_awkward_numbers(f, x):
    model = Function(f, (2,))
    twins = Twins(model, optim.SGD(model.parameters(), 1e-6), wavy)
    twins.step(x, 0.0, times=3)
    assert twins.eager_steps == (x[0] < 0)  # the first NaN is left to the eager engine
