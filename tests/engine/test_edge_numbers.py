"""Inputs on which plain NumPy, or plain Python, gives a plausible wrong number."""

from math import exp, inf

import numpy as np
import pytest

import tinygrad_edu as tg
from tests.engine.kinds import close_to, each_kind, grad_of, gradient, tracked
from tinygrad_edu import Tensor, Value, nn, optim
from tinygrad_edu.nn import functional as F

TENTH = np.float32(0.1)


@pytest.mark.parametrize(
    "key", [np.s_[0, :, [2, 0, 1]], np.s_[0, ..., [2, 0]], np.s_[:, 0, None, [1]]]
)
def test_an_index_on_which_numpy_and_pytorch_disagree(key):
    x = tg.zeros(2, 3, 3)
    with pytest.raises(IndexError, match=r"x\[0\]\[:, \[2, 0, 1\]\].*x\[\[0\], :, \[2, 0, 1\]\]"):
        x[key]
    with pytest.raises(IndexError, match="NumPy and PyTorch"):
        x[key] = 1


@pytest.mark.parametrize("key", [np.s_[[1, 0], :, 0], np.s_[:, 0, [1]], np.s_[[0], :, [2, 0]]])
def test_an_index_on_which_they_agree(key):
    array = np.arange(18).reshape(2, 3, 3)
    assert Tensor(array)[key].tolist() == array[key].tolist()


@pytest.mark.parametrize(
    "add_up",
    [
        lambda x: x.cumsum(0)[-1],
        lambda x: x.sum(),
        lambda x: x.reshape(-1, 1).expand(-1, 2).sum(0)[0],
        lambda x: x.mean() * len(x),
        lambda x: x @ tg.ones_like(x),
        lambda x: (tg.ones_like(x) @ tg.stack([x, x], 1))[0],
        lambda x: F.linear(x[None], tg.ones(2, len(x), dtype=x.dtype))[0, 0],
        lambda x: F.l1_loss(x, tg.zeros_like(x), reduction="sum"),
    ],
)
def test_a_long_sum_in_float32(add_up):
    total = add_up(tg.full((10**6,), TENTH))
    assert (total.dtype, total.item()) == (np.float32, pytest.approx(1e5, rel=1e-5))


@pytest.mark.parametrize(
    "spread",
    [
        lambda w, n: w.expand(n, 2),
        lambda w, n: w[np.zeros(n, int)],
        lambda w, n: F.embedding(np.zeros(n, int), w[None]),
        lambda w, n: F.linear(tg.ones(n, 2, dtype=w.dtype), w[None]),
        lambda w, n: tg.cat([w, tg.zeros(n - 2, dtype=w.dtype)]).cumsum(0),
    ],
)
def test_a_long_sum_in_a_float32_gradient(spread):
    w = tracked([1.0, 1.0], np.float32)
    y = spread(w, 10**6)
    y.backward(np.full(y.shape, TENTH))
    assert (w.grad.dtype, w.grad[0]) == (np.float32, pytest.approx(1e5, rel=1e-5))


@pytest.mark.parametrize("create_graph", [False, True])
@pytest.mark.parametrize("use", [lambda w: w * 0.1, lambda w: w[0] * 0.1])
def test_a_float32_node_with_very_many_users(use, create_graph):
    w = tracked([1.0], np.float32)
    (slope,) = tg.gradients(tg.stack([use(w) for _ in range(8000)]).sum(), [w], create_graph)
    assert slope.item() == pytest.approx(800, rel=2e-5)  # one after another, 800.06


def test_normalising_equal_float32_numbers():
    x = np.full((7, 7), 10000.1, np.float32)
    assert not F.layer_norm(x, 7).any()
    norm = nn.BatchNorm1d(7, momentum=1.0, dtype=np.float32)
    assert not norm(x).any()
    assert not norm.running_var.any()


def test_the_slope_of_elu_far_below_zero():
    x = tracked([-18.0], np.float32)
    F.elu(x).backward()
    assert x.grad == pytest.approx(exp(-18), rel=1e-6)


@pytest.mark.parametrize("holder", [Tensor, np.array])
@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.uint64])
def test_small_integers_do_not_wrap_round(holder, dtype):
    x = holder(np.array([200, 100], dtype))
    assert tg.square(x).tolist() == [40000, 10000]
    assert (tg.sum(x) - 400).item() == -100
    assert tg.matmul(x, x).item() == 50000
    x = Tensor(x)
    assert [(-x).tolist(), (x[1:] - x[:1]).tolist()] == [[-200, -100], [-100]]
    assert (x * tg.ones(2, dtype=np.float32)).dtype == np.result_type(dtype, np.float32)
    assert x[0].dtype == x.max().dtype == dtype


def test_a_size_is_not_mistaken_for_a_parameter():
    with pytest.raises(tg.DataError, match=r"tg\.empty\(16\)"):
        nn.Parameter(Tensor(16))
    assert nn.Parameter(Tensor(16.0)).item() == nn.Parameter(16).item() == 16


def test_centred_rmsprop_on_a_steady_gradient():
    w = tracked([0.0])
    optimizer = optim.RMSprop([w], alpha=0.9, centered=True)
    for _ in range(600):
        w.grad = [123.4]
        optimizer.step()
    assert np.isfinite(w.item())


@each_kind
def test_weight_decay_leaves_an_unused_parameter_alone(node):
    used, off, unused = node(1.0), node(1.0), node(1.0)
    optimizer = optim.AdamW([used, off, unused], lr=0.5, weight_decay=0.5)
    for _ in range(2):
        optimizer.zero_grad()
        (used + (-off).relu()).backward()
        optimizer.step()
    assert (off.item(), unused.item()) == (0.75**2, 1)


@pytest.mark.parametrize("node", [Value, tracked, lambda x: tracked([x, x])[:1]])
@pytest.mark.parametrize(
    ("function", "at", "value", "slope"),
    [
        (lambda x: x * 10**400, 2.0, inf, inf),
        (lambda x: -(10**400) + x, 2.0, -inf, 1),
        (lambda x: x / 10**400, 2.0, 0, 0),
        (lambda x: x * 2**70, 2.0, 2.0**71, 2.0**70),
        (lambda x: x**0.5, -inf, inf, 0),
        (lambda x: x ** Tensor(0.5), -inf, inf, 0),
        (lambda x: x**0, 1e-320, 1, 0),
        (lambda x: x ** Value(0.0), 1e-320, 1, 0),
        (lambda x: x ** Tensor(0.0), 1e-320, 1, 0),
    ],
)
def test_values_and_tensors_agree_by_ieee(node, function, at, value, slope):
    x = node(at)
    y = function(x)
    y.backward()
    assert (y.item(), grad_of(x)) == (value, slope)


def test_an_integer_too_large_for_a_float_is_infinite():
    assert Value(10**400).data == Tensor([10**400]).item() == inf
    assert gradient(lambda x: x * [10**400, 1], [1.0, 1.0]) == close_to([inf, 1])


@pytest.mark.parametrize(
    ("f", "x", "true"),
    [
        (lambda x: (x**3) ** (1 / 3), 0.0, 1.0),
        (lambda p: p.log().sum().exp(), np.array([0, 0.5, 0.4]), 0.2),
        (tg.grad(lambda p: p.log().sum().exp()), np.array([0, 0.5, 0.4]), [0.9, 0.4, 0.5]),
    ],
)
def test_forward_mode_invents_no_zero_at_a_pole(f, x, true):
    _, tangent = tg.jvp(f, (x,), (x * 0 + 1,))
    assert np.all(np.isnan(tangent) | np.isclose(tangent, true))


@pytest.mark.parametrize(("p", "x"), [(3, [0.0, 0.0]), (1.5, [0.0, 1.0])])
def test_second_derivatives_of_other_norms_meet_their_poles(p, x):
    assert not np.isfinite(tg.hessian(lambda x: x.norm(p) ** 2)(x)[0, 0])


def test_where_does_not_wrap_a_number_round():
    x = tg.tensor([255, 1], dtype=np.uint8)
    assert tg.where(x > 250, x, 300).tolist() == [255, 300]


def test_clipping_leaves_an_unused_value_out_of_the_step():
    used, unused = tg.Value(1.0), tg.Value(1.0)
    (5 * used).backward()
    tg.nn.utils.clip_grad_norm_([used, unused], 1.0)
    tg.optim.AdamW([used, unused]).step()
    assert unused.data == 1
