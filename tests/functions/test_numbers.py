"""Elementwise functions and reductions, against NumPy."""

import numpy as np
import pytest

import tinygrad_edu as tg
from tests.engine.kinds import close_to, each_kind, gradient, tracked
from tinygrad_edu import Tensor

CUBE = np.random.default_rng(0).normal(size=(2, 3, 4))

ELEMENTWISE = {
    name: getattr(np, name)
    for name in [
        "exp",
        "log",
        "log10",
        "log1p",
        "expm1",
        "square",
        "sqrt",
        "abs",
        "sin",
        "cos",
        "tanh",
        "sign",
    ]
} | {"sigmoid": lambda x: 1 / (1 + np.exp(-x)), "relu": lambda x: np.maximum(x, 0)}

REDUCTIONS = {name: getattr(np, name) for name in ["sum", "mean", "amax", "amin"]} | {
    "var": lambda x, **where: np.var(x, ddof=1, **where),
    "std": lambda x, **where: np.std(x, ddof=1, **where),
    "norm": lambda x, **where: np.sqrt(np.sum(x * x, **where)),
    "logsumexp": lambda x, **where: np.log(np.sum(np.exp(x), **where)),
}


@each_kind
@pytest.mark.parametrize("name", ELEMENTWISE)
def test_a_function_is_also_a_method(node, name):
    x = node(0.75)
    for y in (getattr(tg, name)(x), getattr(x, name)()):
        assert (type(y), y.dtype, y.requires_grad) == (type(x), x.dtype, True)
        assert y.item() == close_to(ELEMENTWISE[name](0.75), x)


@pytest.mark.parametrize("name", ELEMENTWISE)
def test_plain_data_stays_plain(name):
    function, wanted = getattr(tg, name), ELEMENTWISE[name](np.array([2.0, 3.0]))
    assert (type(function(2.0)), function(2.0)) == (float, close_to(wanted[0]))
    assert (type(function([2, 3])), function([2, 3])) == (np.ndarray, close_to(wanted))


@pytest.mark.parametrize("name", REDUCTIONS)
@pytest.mark.parametrize("dim", [None, -2, (-1, 0)])
@pytest.mark.parametrize("keep", [False, True])
def test_reductions_take_both_spellings(name, dim, keep):
    wanted = REDUCTIONS[name](CUBE, axis=dim, keepdims=keep)
    for found in (
        getattr(tracked(CUBE), name)(dim=dim, keepdim=keep).data,
        getattr(tg, name)(CUBE, axis=dim, keepdims=keep),
    ):
        np.testing.assert_allclose(found, wanted, rtol=1e-13, strict=True)


@pytest.mark.parametrize("name", ["prod", "argmax", "argmin", "any", "all"])
@pytest.mark.parametrize("dim", [None, -2])
@pytest.mark.parametrize("keep", [False, True])
def test_reductions_of_integers(name, dim, keep):
    x = CUBE.round().astype(int)
    wanted = getattr(x, name)(axis=dim, keepdims=keep)
    np.testing.assert_array_equal(getattr(Tensor(x), name)(dim, keep).data, wanted, strict=True)


def test_the_three_forms_of_max():
    x = Tensor([[1, 5], [3, 2]])
    values, indices = x.max(1)
    assert (x.max().item(), values.tolist(), indices.tolist()) == (5, [5, 3], [1, 0])
    assert x.max(Tensor(2)).tolist() == [[2, 5], [3, 2]]


def test_reductions_of_nothing():
    nothing = tracked(np.zeros((0, 2)))
    assert [f(nothing).item() for f in (tg.sum, tg.prod, tg.norm)] == [0, 1, 0]
    assert np.isnan([nothing.mean().item(), tracked([1.0]).var().item()]).all()
    assert gradient(lambda x: x.mean(0), np.zeros((0, 2))).shape == (0, 2)


def test_accuracy_is_the_mean_of_booleans():
    assert (Tensor([1, 2, 3, 4]) == [1, 0, 3, 4]).mean() == 0.75


def test_variance_far_from_zero():
    assert Tensor([1e9 + 1, 1e9 + 2, 1e9 + 3]).var() == 1


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_softmax_family_does_not_overflow(dtype):
    x = tracked([900.0, -900.0, -np.inf], dtype)
    assert x.softmax(0).tolist() == [1, 0, 0]
    assert x.log_softmax(0).tolist() == [0, -1800, -np.inf]
    assert tg.gradients(x.logsumexp(0), [x])[0].tolist() == [1, 0, 0]


@pytest.mark.parametrize(
    ("mistake", "error", "message"),
    [
        (lambda x: x.sum(3), IndexError, "dimension 3 is out of range"),
        (lambda x: x.max(-4), IndexError, "dimension -4 is out of range"),
        (lambda x: x.sum((0, -3)), ValueError, "twice"),
        (lambda x: x.sum(dim=0, axis=1), TypeError, "dim"),
        (lambda x: x.var(ddof=0), TypeError, "ddof"),
        (lambda x: x.var(unbiased=True, correction=0), TypeError, "not both"),
        (lambda x: x.norm(0), ValueError, "p > 0"),
        (lambda x: x.softmax(), TypeError, "dim"),
        (lambda x: x[:0].max(), ValueError, r"\(0, 3, 4\)"),
    ],
)
def test_mistakes_are_explained(mistake, error, message):
    with pytest.raises(error, match=message):
        mistake(tracked(CUBE))
