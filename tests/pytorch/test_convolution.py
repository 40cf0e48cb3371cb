import numpy as np
import pytest
import torch
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import tinygrad_edu as tg
from tinygrad_edu import nn
from tinygrad_edu.nn import functional as F

pytestmark = pytest.mark.filterwarnings("ignore:Using padding='same'")


def pairs(low, high):
    return st.tuples(st.integers(low, high), st.integers(low, high))


def derivatives(out, inputs, differentiate):
    """The output, the gradients of a nonlinear loss, and the gradients of their squared norm."""
    first = differentiate(out.sin().sum(), inputs)
    return [out, *first, *differentiate(sum((g * g).sum() for g in first), inputs)]


def assert_same(ours, theirs, *arrays):
    a = [tg.Tensor(x, requires_grad=True) for x in arrays]
    b = [torch.tensor(x, requires_grad=True) for x in arrays]
    found = derivatives(ours(*a), a, lambda y, xs: tg.gradients(y, xs, create_graph=True))
    wanted = derivatives(theirs(*b), b, lambda y, xs: torch.autograd.grad(y, xs, create_graph=True))
    for x, y in zip(found, wanted, strict=True):
        np.testing.assert_allclose(x.data, y.detach().numpy(), rtol=1e-9, atol=1e-9, strict=True)


@settings(max_examples=150)
@given(
    st.sampled_from([(), (1,), (3,)]),
    pairs(1, 3),
    pairs(1, 4),
    pairs(1, 3),
    pairs(0, 3) | st.sampled_from(["same", "valid"]),
    pairs(1, 2),
    pairs(7, 9),
    st.booleans(),
)
def test_conv2d(batch, channels, kernel, stride, padding, dilation, size, bias):
    rng = np.random.default_rng(0)
    options = {"stride": 1 if padding == "same" else stride, "padding": padding}
    arrays = [rng.normal(size=(*batch, channels[1], *size)), rng.normal(size=(*channels, *kernel))]
    assert_same(
        lambda *xs: F.conv2d(*xs, **options, dilation=dilation),
        lambda *xs: torch.nn.functional.conv2d(*xs, **options, dilation=dilation),
        *arrays,
        *[rng.normal(size=channels[0])] * bias,
    )


@settings(max_examples=150)
@given(
    st.sampled_from([(), (1,), (3,)]),
    pairs(1, 4),
    st.none() | pairs(1, 3),
    pairs(0, 1),
    pairs(1, 2),
    pairs(7, 9),
)
def test_max_pool2d_with_many_ties(batch, kernel, stride, padding, dilation, size):
    assume(all(2 * p <= k for p, k in zip(padding, kernel, strict=True)))
    assert_same(
        nn.MaxPool2d(kernel, stride, padding, dilation),
        torch.nn.MaxPool2d(kernel, stride, padding, dilation),
        np.random.default_rng(0).integers(-3, 0, (*batch, 2, *size)).astype(float),
    )


@pytest.mark.parametrize("odd", [np.nan, np.inf, -np.inf])
def test_max_pool2d_on_numbers_that_are_not_finite(odd):
    image = np.full((1, 4, 4), -np.inf)
    image[0, 1, 2] = odd
    ours, theirs = tg.Tensor(image, requires_grad=True), torch.tensor(image, requires_grad=True)
    found, wanted = F.max_pool2d(ours, 3, 2, 1), torch.nn.functional.max_pool2d(theirs, 3, 2, 1)
    found.sum().backward()
    wanted.sum().backward()
    np.testing.assert_array_equal(found.data, wanted.detach().numpy())
    np.testing.assert_array_equal(ours.grad, theirs.grad.numpy())


def test_a_network_takes_pytorchs_weights():
    def build(nn):
        return nn.Sequential(
            nn.Conv2d(2, 4, 3, 1, 1),
            nn.ReLU(),
            nn.MaxPool2d(2),
            nn.Conv2d(4, 3, (2, 3), 1, 0, 1, 1, False),
            nn.Flatten(),
            nn.Linear(18, 5),
        )

    torch.manual_seed(0)
    ours, theirs = build(nn), build(torch.nn).double()
    ours.load_state_dict(theirs.state_dict())
    assert_same(ours, theirs, np.random.default_rng(0).normal(size=(6, 2, 8, 8)))
