import pickle

import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu import Tensor, nn
from tinygrad_edu.nn import functional as F
from tinygrad_edu.ops.windows import Window, fold, unfold

rng = np.random.default_rng(0)

WINDOWS = [
    Window((2, 2), (2, 2), (1, 1), (0, 0), (0, 0)),
    Window((3, 2), (1, 2), (1, 1), (1, 0), (1, 2)),
    Window((2, 3), (3, 1), (2, 2), (0, 1), (0, 1)),
    Window((1, 1), (1, 1), (1, 1), (0, 0), (0, 0)),
]


def test_conv2d_follows_its_formula():
    x, w, b = rng.normal(size=(2, 3, 6, 7)), rng.normal(size=(4, 3, 2, 3)), rng.normal(size=4)
    out = F.conv2d(x, w, b, stride=(1, 2), padding=1, dilation=(2, 1)).data
    assert out.shape == (2, 4, 6, 4)
    padded = np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)])
    for n, o, i, j in np.ndindex(out.shape):
        seen = padded[n, :, i : i + 3 : 2, 2 * j : 2 * j + 3]
        assert out[n, o, i, j] == pytest.approx((seen * w[o]).sum() + b[o])


@pytest.mark.parametrize("window", WINDOWS)
def test_fold_is_the_adjoint_of_unfold(window):
    x = rng.normal(size=(2, 3, 7, 6))
    patches = unfold(x, window=window, fill=0)
    other = rng.normal(size=patches.shape)
    folded = fold(other, window=window, shape=x.shape)
    assert np.vdot(patches, other) == pytest.approx(np.vdot(x, folded))


@pytest.mark.parametrize("window", WINDOWS)
def test_unfold_only_copies(window):
    x = rng.normal(size=(1, 3, 7, 6))
    places = unfold(np.arange(x.size).reshape(x.shape), window=window, fill=-1)
    patches = unfold(x, window=window, fill=9.0)
    np.testing.assert_array_equal(patches, np.append(x, 9.0)[places])
    assert not np.shares_memory(patches, x)


@pytest.mark.parametrize("options", [{}, {"stride": 2, "padding": 1}, {"padding": "same"}])
def test_conv2d_to_second_order(options):
    inputs = rng.normal(size=(2, 2, 4, 3)), rng.normal(size=(2, 2, 2, 3)), rng.normal(size=2)
    assert tg.gradcheck(lambda *xs: F.conv2d(*xs, **options).tanh(), *inputs, order=2)


@pytest.mark.parametrize("arguments", [(2,), (3, 2, 1), (2, 1, 0, 2)])
def test_max_pool2d_to_second_order(arguments):
    x = rng.permutation(40).reshape(2, 1, 5, 4) / 40
    assert tg.gradcheck(lambda x: F.max_pool2d(x, *arguments).exp(), x, order=2)


def pooled(image, *arguments):
    x = Tensor([image], requires_grad=True)
    out = F.max_pool2d(x, *arguments)
    out.sum().backward()
    return out.data[0], x.grad[0].tolist()


def test_the_first_of_a_tie_takes_all():
    assert pooled([[0, 5], [5, 5]], 2)[1] == [[0, 1], [0, 0]]
    assert np.flatnonzero(pooled(np.ones((17, 17)), 17)[1]).tolist() == [0]


def test_nan_wins_its_window_only():
    out, gradient = pooled([[9, np.nan, 1, 2]], (1, 2))
    np.testing.assert_array_equal(out, [[np.nan, 2]])
    assert gradient == [[0, 1, 0, 1]]


@pytest.mark.parametrize("pixel", [-3.0, -np.inf])
def test_padding_never_wins(pixel):
    out, gradient = pooled([[pixel]], 3, 1, 1)
    assert (out.tolist(), gradient) == ([[pixel]], [[1]])


@pytest.mark.parametrize("kernel", [1, 2, 3, (4, 5)])
def test_same_padding_keeps_the_size(kernel):
    layer = nn.Conv2d(2, 3, kernel, padding="same", dilation=(1, 3))
    assert layer(np.ones((2, 5, 6))).shape == (3, 5, 6)


def test_dtypes():
    network = nn.Sequential(nn.Conv2d(1, 2, 3, padding=1), nn.MaxPool2d(2, padding=1))
    network.to(np.float32)
    for dtype in (np.float32, np.uint8, bool):
        out = network(np.ones((2, 1, 4, 4), dtype))
        out.sum().backward()
        assert out.dtype == network[0].weight.grad.dtype == np.float32
    assert F.max_pool2d([[[-1, -2]]], 2, padding=1).tolist() == [[[-1, -2]]]
    single = np.ones((1, 1, 1, 1), np.float32)
    assert F.conv2d(single, single, [1e-10]).item() == 1 + 1e-10


def test_an_empty_batch():
    x = Tensor(np.ones((0, 1, 4, 4)), requires_grad=True)
    out = nn.MaxPool2d(2)(nn.Conv2d(1, 2, 3, padding=1)(x))
    out.sum().backward()
    assert (out.shape, x.grad.shape) == ((0, 2, 2, 2), x.shape)


def test_the_initial_scale():
    assert np.abs(nn.Conv2d(4, 50, 5).weight.data).max() == pytest.approx(0.1, rel=0.01)


def test_a_graph_pickles():
    x = Tensor(rng.normal(size=(1, 1, 4, 4)), requires_grad=True)
    loss = F.max_pool2d(F.conv2d(x, np.ones((1, 1, 2, 2))), 2).sum()
    copied_loss, copied_x = pickle.loads(pickle.dumps((loss, x)))
    copied_loss.backward()
    np.testing.assert_array_equal(copied_x.grad, tg.gradients(loss, [x])[0])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: nn.Conv2d(0, 1, 3), "in_channels"),
        (lambda: nn.Conv2d(1, 1, 2.5), "kernel_size"),
        (lambda: nn.Conv2d(1, 1, (1, 2, 3)), "kernel_size"),
        (lambda: nn.Conv2d(1, 1, 3, stride=0), "stride"),
        (lambda: nn.Conv2d(1, 1, 3, padding=-1), "padding"),
        (lambda: nn.Conv2d(1, 1, 3, padding="full"), "same"),
        (lambda: nn.Conv2d(1, 1, 3, 2, "same"), "stride=1"),
        (lambda: nn.Conv2d(2, 2, 3, groups=2), "groups"),
        (lambda: nn.Conv2d(1, 1, 3, padding_mode="reflect"), "padding_mode"),
        (lambda: nn.MaxPool2d(2, ceil_mode=True), "ceil_mode"),
        (lambda: nn.MaxPool2d(2, padding=2), "half"),
        (lambda: nn.Conv2d(1, 1, 3)(np.ones((5, 64))), "reshape"),
        (lambda: nn.Conv2d(1, 1, 3)(np.ones((5, 8, 8))), "1 channel but the input has 5"),
        (lambda: nn.MaxPool2d(3)(np.ones((1, 2, 8))), "does not fit"),
        (lambda: F.conv2d(np.ones((1, 3, 3)), np.ones((3, 3))), "weight"),
        (lambda: F.conv2d(np.ones((1, 3, 3)), np.ones((2, 1, 3, 3)), [1.0]), "bias"),
    ],
)
def test_bad_arguments(make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        make()
