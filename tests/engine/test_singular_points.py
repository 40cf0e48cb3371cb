"""Poles, kinks, huge inputs, and the rule that a zero gradient stays zero."""

from math import inf, log, nan

import numpy as np
import pytest

import tinygrad_edu as tg
from tests.engine.kinds import close_to, each_kind, grad_of, gradient, tracked
from tinygrad_edu import Value
from tinygrad_edu.nn import functional as F


@each_kind
@pytest.mark.parametrize(
    ("function", "at", "value"),
    [
        (lambda x: x**-1, 0.0, inf),
        (lambda x: x**0.5, -4.0, nan),
        (lambda x: (-4) ** x, 0.5, nan),
        (lambda x: x**x, -0.5, nan),
        (lambda x: x**400, 10.0, inf),
        (lambda x: x**401, -10.0, -inf),
        (lambda x: 10**x, 400.0, inf),
        (lambda x: -1 / x, 0.0, -inf),
        (lambda x: x / 0, 1.0, inf),
        (lambda x: x / x, 0.0, nan),
        (lambda x: x % 0, 1.0, nan),
        (tg.exp, 800.0, inf),
        (tg.expm1, 800.0, inf),
        (tg.log, 0.0, -inf),
        (tg.log, -1.0, nan),
        (tg.log1p, -1.0, -inf),
        (tg.sqrt, -1.0, nan),
        (tg.sin, inf, nan),
        (tg.sign, inf, 1),
        (tg.sign, -inf, -1),
    ],
)
def test_values_follow_ieee_and_backward_does_not_raise(node, function, at, value):
    x = node(at)
    y = function(x)
    y.backward()
    assert (type(y.item()), type(grad_of(x))) == (float, float)
    assert y.item() == close_to(value)


@each_kind
@pytest.mark.parametrize(
    "function",
    [
        *[tg.relu, tg.abs, tg.sign, tg.sigmoid, F.step, F.leaky_relu, F.elu, F.gelu, F.softplus],
        lambda x: x.clamp(0, 1),
        lambda x: tg.maximum(x, 0),
        lambda x: tg.maximum(0, x),
        lambda x: tg.minimum(x, 0),
        lambda x: tg.minimum(0, x),
    ],
)
def test_nan_is_never_hidden(node, function):
    assert np.isnan(function(node(nan)).item())


@each_kind
@pytest.mark.parametrize(
    ("function", "at", "slope"),
    [
        (lambda x: x**0, 0.0, 0),
        (lambda x: x ** (x * 0).detach(), 0.0, 0),
        (lambda x: x**1, 0.0, 1),
        (lambda x: 0**x, 2.0, 0),
        (lambda x: x**2, -3.0, -6),
        (lambda x: x**3.0, -2.0, 12),
        (lambda x: x**0.5, 0.0, inf),
        (tg.sqrt, 0.0, inf),
        (tg.log, 0.0, inf),
        (tg.abs, -inf, -1),
        # Kinks
        (tg.relu, 0.0, 0),
        (tg.abs, 0.0, 0),
        (tg.sign, 0.0, 0),
        (lambda x: F.leaky_relu(x, 0.25), 0.0, 0.25),
        (lambda x: F.elu(x, 0.5), 0.0, 0.5),
        (lambda x: x.clamp(0, 1), 0.0, 1),
        (lambda x: x.clamp(0, 1), 1.0, 1),
        (lambda x: tg.clamp(0.0, 2.0, x), 1.0, 1),
        (lambda x: tg.maximum(x, 1), 1.0, 0.5),
        (lambda x: tg.minimum(1, x), 1.0, 0.5),
        (lambda x: tg.maximum(x, x), 1.0, 1),
        (lambda x: tg.minimum(x, x), 1.0, 1),
        # A zero gradient meets an infinite or undefined slope
        (lambda x: tg.where(x > 0, x.sqrt(), x), -2.0, 1),
        (lambda x: tg.where(x > 0, x.log(), x), 0.0, 1),
        (lambda x: tg.where(x != 0, x.sin() / x, 1.0), 0.0, 0),
        (lambda x: tg.where(x < 10, x.exp(), x), 800.0, 1),
        (lambda x: 1 / (1 + (-x).exp()), -800.0, 0),
        (lambda x: tg.maximum(x.log(), -100), 0.0, 0),
        (lambda x: x.sqrt() * 0 + x, 0.0, 1),
        (lambda x: x.relu().sqrt(), -1.0, 0),
        (lambda x: 1 / (1 + 3 * (-x).exp()) ** 2, -800.0, 0),
        (lambda x: x.exp().tanh(), 800.0, 0),
        (lambda x: (x.log() * 2 + 1).relu(), 0.0, 0),
        (lambda x: F.hinge_loss(x.sqrt() + 2, tg.ones_like(x)), 0.0, 0),
        # A zero that is only arithmetic's meets a pole. The true slope of each is 1
        (lambda x: x.sqrt() ** 2, 0.0, nan),
        (lambda x: x.sqrt() * x.sqrt(), 0.0, nan),
        (lambda x: x.log().exp(), 0.0, nan),
        (lambda x: (x.log() * 1).exp(), 0.0, nan),
        (lambda x: 1 / (1 / x), 0.0, nan),
        (lambda x: x.exp().log(), 800.0, nan),  # nothing absorbs this overflow
        # A NaN that does reach the result is kept
        (tg.sqrt, -1.0, nan),
        (lambda x: x * nan, 1.0, nan),
    ],
)
def test_slope(node, function, at, slope):
    x = node(at)
    y = function(x)
    y.backward()
    assert grad_of(x) == close_to(slope)
    assert tg.gradients(y, [x], create_graph=True)[0].item() == close_to(slope)


@each_kind
def test_a_power_has_a_slope_in_its_base_and_its_exponent(node):
    x, y = node(3.0), node(2.0)
    (x**y).backward()
    assert (grad_of(x), grad_of(y)) == close_to((6, 9 * log(3)), x)


@pytest.mark.parametrize(
    ("function", "at", "slopes"),
    [
        (lambda x: tg.where(x > 0, x.sqrt(), x), [-2, 9], [1, 1 / 6]),
        (lambda x: x.log()[1], [0, 2], [0, 0.5]),
        (lambda x: x.log()[x > 0], [0, 2, -1], [0, 0.5, 0]),
        (lambda x: (x / x.sum(1, keepdim=True))[1, 0], [[0, 0], [1, 1]], [[0, 0], [0.25, -0.25]]),
        (lambda x: (x[0] * np.array([[inf], [2]]))[1], [[1, 1]], [[2, 2]]),
        (lambda x: (np.array([[nan, 1], [2, 3]]) @ x)[1], [1, 1], [2, 3]),
        (lambda x: F.linear([[inf, 1], [2, 3]], x)[1], [[1, 1]], [[2, 3]]),
        (lambda x: x.prod(1)[1], [[inf, 1], [2, 3]], [[0, 0], [3, 2]]),
        (lambda x: x.var(1)[1], [[nan, 1], [0, 2]], [[0, 0], [-2, 2]]),
        (lambda x: x.logsumexp(1)[1], [[-inf, -inf], [0, 0]], [[0, 0], [0.5, 0.5]]),
        (
            lambda x: x.softmax(1)[0, 0],
            [[0, -inf, 0], [-inf, -inf, -inf]],
            [[0.25, 0, -0.25], [0, 0, 0]],
        ),
        (
            lambda x: F.cross_entropy(x, [0, -100]),
            [[0, -inf, 0], [-inf, -inf, -inf]],
            [[-0.5, 0, 0.5], [0, 0, 0]],
        ),
        (lambda x: x.sqrt(), [-1, 4], [nan, 0.25]),
        (lambda p: p.log().sum().exp(), [0, 0.5, 0.4], [nan, 0, 0]),
        (lambda x: x.sqrt() * [0, 1], [0, 4], [0, 0.25]),
        (lambda x: x.sqrt() @ np.array([[0, 0], [1, 2]]), [0, 4], [0, 0.75]),
        (lambda x: x.sqrt().max(), [0, 4], [0, 0.25]),
        (lambda x: F.dropout(x.sqrt(), 1.0), [0, 4], [0, 0]),
        (lambda x: 1 / (1 + (-x).exp().sum()), [-800, 0], [0, 0]),
        (lambda x: x.sqrt().norm() ** 2, [0, 4], [nan, 1]),
        (lambda x: (np.array([[nan, 1], [2, 3]]) @ x)[0], [1, 1], [nan, 1]),
        (tg.std, [0.1, 0.1, 0.1], [0, 0, 0]),
        (lambda x: x.std(1, correction=0), [[0.7] * 3], [[0, 0, 0]]),
        (lambda x: x.std(0, correction=0), [[0.1, 0], [0.1, 2]], [[0, -0.5], [0, 0.5]]),
        (tg.norm, [0, 0], [0, 0]),
        (lambda x: x.norm(1) + x.norm(3) + x.norm(0.5) + x.norm(inf), [0, 0], [0, 0]),
        (lambda x: x.norm(dim=1), [[0, 0], [3, 4]], [[0, 0], [0.6, 0.8]]),
        (tg.norm, [3e200, 4e200], [0.6, 0.8]),
        (tg.norm, [3e-200, 4e-200], [0.6, 0.8]),
        (tg.prod, [4, 0, 5], [0, 20, 0]),
        (tg.prod, [0, 0, 5], [0, 0, 0]),
        (lambda x: x.prod(0), [[0, 2], [3, 0]], [[3, 0], [0, 2]]),
        (tg.max, [2, 1, 2], [0.5, 0, 0.5]),
        (tg.min, [1, 1, 1, 1], [0.25] * 4),
        (lambda x: x.amax(1), [[2, 2], [1, 0]], [[0.5, 0.5], [1, 0]]),
        (lambda x: x.max(0).values, [1, 2, 2], [0, 1, 0]),
        (lambda x: x.min(-1).values, [[1, 1], [1, 0]], [[1, 0], [0, 1]]),
    ],
)
def test_slopes_of_arrays(function, at, slopes):
    assert gradient(function, at) == close_to(slopes)
    x = tracked(at)
    assert tg.gradients(function(x).sum(), [x], create_graph=True)[0].data == close_to(slopes)


def test_a_gradient_that_is_zero_only_here_still_has_a_slope():
    assert tg.grad(tg.grad(lambda x: (x.exp() - 1) ** 2))(0.0) == 2
    assert tg.hessian(lambda x: (x.sin() ** 2).sum())([0.0]) == 2


def test_second_derivatives_beside_a_masked_singularity():
    found = tg.hessian(lambda x: tg.where(x > 0, x.sqrt(), x * x).sum())([-2.0, 4.0])
    assert found == close_to([[2, 0], [0, -1 / 32]])


@pytest.mark.parametrize("size", [tg.norm, lambda x: x.norm(dim=0), tg.std])
def test_the_kink_of_a_length_does_not_flatten_its_square(size):
    centre = np.array([1.0, 2.0])
    assert np.isnan(tg.hessian(lambda x: size(x - centre) ** 2)(centre)).all()


@each_kind
def test_an_inner_gradient_stays_zero_too(node):
    h = node(-1.0).relu()
    (h.sqrt() * 0).backward()
    assert grad_of(h) == 0


def test_accumulating_opposite_infinities_gives_no_warning():
    for x in (Value(1.0), tracked([1.0])):
        (x * inf).backward()
        (x * -inf).backward()
        assert np.isnan(grad_of(x))


@each_kind
@pytest.mark.parametrize("size", [800.0, 2.0**100])
def test_activations_of_huge_inputs(node, size):
    for function, ends, slopes in [
        (tg.sigmoid, [0, 1], [0, 0]),
        (tg.tanh, [-1, 1], [0, 0]),
        (F.elu, [-1, size], [0, 1]),
        (F.softplus, [0, size], [0, 1]),
        (F.gelu, [0, size], [0, 1]),
    ]:
        for x, value, slope in zip([node(-size), node(size)], ends, slopes, strict=True):
            y = function(x)
            y.backward()
            assert (y.item(), grad_of(x)) == (value, slope), function
