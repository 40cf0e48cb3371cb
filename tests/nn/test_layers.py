import math

import numpy as np
import pandas as pd
import pytest

import tinygrad_edu as tg
from tests.engine.kinds import close_to, each_kind, gradient, tracked
from tinygrad_edu import Tensor, Value, nn
from tinygrad_edu.nn import functional as F

X = np.array([[1.0, 2.0], [3.0, 8.0], [5.0, 2.0]])


@each_kind
@pytest.mark.parametrize(
    ("layer", "below", "above"),
    [
        (nn.Sign(), -1, 1),
        (nn.Step(), 0, 1),
        (nn.Sigmoid(), 1 / (1 + math.e), 1 / (1 + 1 / math.e)),
        (nn.Tanh(), -math.tanh(1), math.tanh(1)),
        (nn.ReLU(), 0, 1),
        (nn.LeakyReLU(), -0.01, 1),
        (nn.ELU(2), 2 / math.e - 2, 1),
        (nn.GELU(), -math.erfc(0.5**0.5) / 2, math.erfc(-(0.5**0.5)) / 2),
        (nn.Softplus(2), math.log1p(math.e**-2) / 2, math.log1p(math.e**2) / 2),
    ],
)
def test_activations_at_minus_one_and_one(node, layer, below, above):
    for x, wanted in [(node(-1.0), below), (node(1.0), above)]:
        y = layer(x)
        assert (type(y), y.dtype, y.item()) == (type(x), x.dtype, close_to(wanted, x))


def test_softmax_normalises_rows_by_default():
    assert nn.Softmax()(X).sum(1).data == close_to([1, 1, 1])
    assert nn.LogSoftmax(0)(X).exp().sum(0).data == close_to([1, 1])


@pytest.mark.parametrize("holder", [np.array, np.int32, Tensor, pd.DataFrame, np.ndarray.tolist])
def test_linear_takes_ordinary_data(holder):
    layer = nn.Linear(2, 4)
    assert layer(holder(X)).data == close_to(X @ layer.weight.data.T + layer.bias.data)


@pytest.mark.parametrize("batch", [(), (0,), (5,), (5, 3)])
def test_linear_takes_any_batch_dimensions(batch):
    layer = nn.Linear(2, 4)
    y = layer(np.ones((*batch, 2)))
    y.sum().backward()
    assert y.shape == (*batch, 4)
    assert {*layer.weight.grad.flat, *layer.bias.grad} == {math.prod(batch)}


def test_linear_starts_within_one_over_root_fan_in():
    for p in nn.Linear(25, 400).parameters():
        assert (p.min().item(), p.max().item()) == pytest.approx((-0.2, 0.2), abs=0.01)


def test_maxout_can_be_an_absolute_value():
    layer = nn.Maxout(1, 1)
    layer.load_state_dict({"linear.weight": [[1], [-1]], "linear.bias": [0, 0]})
    assert layer([[-2.0], [3.0]]).tolist() == [[2], [3]]
    assert gradient(layer, [[-2.0], [3.0]]).tolist() == [[-1], [1]]


def test_embedding_adds_up_repeats_and_leaves_the_padding_row():
    layer = nn.Embedding(3, 2, padding_idx=0)
    y = layer([[2, 2], [0, 1]])
    y.sum().backward()
    assert y.tolist() == layer.weight.data[[[2, 2], [0, 1]]].tolist()
    assert (y[1, 0].tolist(), layer.weight.grad.tolist()) == ([0, 0], [[0, 0], [1, 1], [2, 2]])


def test_dropout_drops_and_scales_only_in_training():
    layer, x = nn.Dropout(0.75), tracked(np.ones(4000))
    y = layer(x)
    y.sum().backward()
    assert (set(y.tolist()), y.tolist()) == ({0, 4}, x.grad.tolist())
    assert y.mean().item() == pytest.approx(1, abs=0.1)
    assert layer.eval()(x).tolist() == x.tolist()
    assert {nn.Dropout()(Value(1.0)).data for _ in range(30)} == {0, 2}


@pytest.mark.parametrize(("momentum", "kept"), [(0.1, 0.81), (None, 0)])
def test_batch_norm_learns_statistics_and_uses_them_in_eval(momentum, kept):
    layer = nn.BatchNorm1d(2, eps=0, momentum=momentum)
    for _ in range(2):
        assert layer(tracked(X)).data == close_to((X - X.mean(0)) / X.std(0))
    mean, var = (1 - kept) * X.mean(0), kept + (1 - kept) * X.var(0, ddof=1)
    assert layer.eval()(X[:1]).data == close_to((X[:1] - mean) / var**0.5)
    assert (layer.running_mean.data, layer.running_var.data) == (close_to(mean), close_to(var))
    assert (layer.num_batches_tracked.item(), layer.running_mean.requires_grad) == (2, False)


def test_training_batch_norm_does_not_change_an_earlier_graph():
    layer, x = nn.BatchNorm1d(2, eps=0), tracked(X)
    y = layer.eval()(x).sum()
    layer.train()(X)
    y.backward()
    assert x.grad.tolist() == np.ones((3, 2)).tolist()


def test_batch_norm_of_infinities_gives_no_warning():
    assert np.isnan(nn.BatchNorm1d(1)([[np.inf], [-np.inf]]).data).all()


def test_layer_norm_over_several_dimensions():
    layer = nn.LayerNorm((3, 2), eps=0)
    layer.weight.data, layer.bias.data = 2, 1
    assert layer(np.stack([X, 5 * X])).data == close_to([2 * (X - X.mean()) / X.std() + 1] * 2)


@pytest.mark.parametrize(
    ("fill", "std"),
    [
        (nn.init.normal_, 1),
        (nn.init.xavier_uniform_, (2 / 250) ** 0.5),
        (nn.init.xavier_normal_, (2 / 250) ** 0.5),
        (nn.init.kaiming_uniform_, 0.2),
        (nn.init.kaiming_normal_, 0.2),
    ],
)
def test_initializers_fill_in_place(fill, std):
    layer = nn.Linear(50, 200, dtype=np.float32)
    fill(layer.weight)
    assert (layer.weight.dtype, layer.weight.std().item()) == (np.float32, pytest.approx(std, 0.03))


def test_clipping_takes_all_gradients_as_one_vector():
    value, tensor, unused = Value(1.0), tracked([1.0], np.float32), tracked([1.0])
    (3 * value + 4 * tensor).backward()
    parameters = [value, tensor, tensor, unused]
    assert nn.utils.clip_grad_norm_(parameters, 6) == nn.utils.clip_grad_norm_(parameters, 1) == 5
    assert (value.grad, tensor.grad[0]) == pytest.approx((0.6, 0.8))
    assert (tensor.grad.dtype, unused.grad) == (np.float32, None)


@pytest.mark.parametrize(
    ("mistake", "error", "message"),
    [
        (lambda: nn.Linear(3, 1)(X), ValueError, r"3 features but the input has 2 \(shape \(3, 2"),
        (lambda: nn.Maxout(3, 1)(X), ValueError, "3 features"),
        (lambda: nn.Linear(1, 1)(2.0), ValueError, r"shape \(\)"),
        (lambda: nn.Linear(2.5, 1), ValueError, "in_features, not 2.5"),
        (lambda: nn.Linear(2, 0), ValueError, "out_features, not 0"),
        (lambda: nn.Linear(2, 1, device="cuda"), RuntimeError, "only on the CPU"),
        (lambda: nn.Embedding(3, 2, max_norm=1), TypeError, "argument"),
        (lambda: nn.Embedding(3, 2)([-1]), IndexError, "0 to 2, but one is -1"),
        (lambda: nn.Embedding(3, 2)([3]), IndexError, "0 to 2, but one is 3"),
        (lambda: F.one_hot([0.5], 2), ValueError, "one is 0.5"),
        (lambda: nn.Dropout(1.5), ValueError, "0 to 1"),
        (lambda: F.dropout(X, math.nan), ValueError, "0 to 1"),
        (lambda: nn.BatchNorm1d(3)(X), ValueError, r"\(batch, 3, .*\(3, 2\)"),
        (lambda: nn.BatchNorm1d(2)(X[:1]), ValueError, r"\.eval\(\)"),
        (lambda: F.batch_norm(X, X[0], X[0], training=True), TypeError, "Tensors"),
        (lambda: F.batch_norm(X, None, None), ValueError, "running_mean"),
        (lambda: nn.LayerNorm(3)(X), ValueError, r"\(3,\).*\(3, 2\)"),
        (lambda: F.layer_norm(X, 2, X[:, :1]), ValueError, r"weight of shape \(2,\)"),
        (lambda: nn.Softmax()(X[None]), TypeError, "dim=-1"),
        (lambda: F.gelu(X, "fast"), ValueError, "'fast'"),
        (lambda: F.softplus(X, 0), ValueError, "beta"),
        (lambda: nn.init.zeros_(tracked(X).data), TypeError, "not its .data"),
        (lambda: nn.init.kaiming_normal_(tg.ones(3)), ValueError, r"\(3,\)"),
        (lambda: nn.init.kaiming_normal_(tg.eye(3), mode="in"), ValueError, "fan_in"),
        (lambda: nn.init.calculate_gain("gelu"), ValueError, "'gelu'"),
        (lambda: nn.utils.clip_grad_norm_([], -1), ValueError, "max_norm"),
    ],
)
def test_mistakes_are_explained(mistake, error, message):
    with pytest.raises(error, match=message):
        mistake()
