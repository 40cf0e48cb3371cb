"""Indexing, reshaping, joining and products, against NumPy."""

import numpy as np
import pytest

import tinygrad_edu as tg
from tests.engine.kinds import close_to, gradient, tracked
from tinygrad_edu import Tensor, Value

CUBE = np.arange(24.0).reshape(2, 3, 4)


def assert_linear_map(ours, numpys, x):
    """A linear function has NumPy's value, and its gradient is read off from unit inputs."""
    t, wanted = tracked(x), np.asarray(numpys(x))
    y, g = ours(t), np.arange(1.0, wanted.size + 1).reshape(wanted.shape)
    np.testing.assert_array_equal(y.data, wanted, strict=True)
    y.backward(g)
    units = np.eye(x.size).reshape(x.size, *x.shape)
    slopes = np.reshape([np.sum(numpys(unit) * g) for unit in units], x.shape)
    np.testing.assert_array_equal(t.grad, slopes, strict=True)


@pytest.mark.parametrize("holder", [list, np.array, Tensor])
def test_an_element_picked_twice_gets_both_gradients(holder):
    assert gradient(lambda x: x[holder([2, 2, 0, 2])], [1, 2, 3]).tolist() == [1, 0, 3]
    assert gradient(lambda x: x[holder([2, -1, 0])], np.ones((3, 1))).tolist() == [[1], [0], [2]]


@pytest.mark.parametrize(
    "key",
    [
        (),
        -1,
        np.int32(1),
        np.array(1),
        (1, 2, -1),
        np.s_[::-1, 1:, ::-2],
        np.s_[None, ..., None, 0],
        np.s_[9:],
        True,
        [],
        range(2),
        [[0, 1], [1, 1]],
        np.array([1, 1], np.uint8),
        ([0, 0, 1], [2, 2, 0]),
        np.s_[[1, 1], :, [0, 0]],
        np.s_[[0], :, [3, 3]],
        np.s_[:, [True, False, True]],
        np.ix_([1, 1], [0, 2]),
        CUBE % 5 == 0,
    ],
)
def test_all_of_numpys_indexing(key):
    assert_linear_map(lambda x: x[key], lambda x: x[key], CUBE)
    assert_linear_map(lambda x: x[key] + x[key] + x[key], lambda x: 3 * x[key], CUBE)


@pytest.mark.parametrize("shape", [(), (0,), (3,), (2, 0), (2, 3)])
@pytest.mark.parametrize(
    ("ours", "numpys"),
    [
        (lambda x: x.T, np.transpose),
        (lambda x: x.flatten(), np.ravel),
        (lambda x: x.unsqueeze(-1), lambda x: x[..., None]),
        (lambda x: x[None].squeeze(), np.squeeze),
        (lambda x: x.expand(2, *x.shape), lambda x: np.stack([x, x])),
        (lambda x: x.repeat(2, 1, 2), lambda x: np.tile(x, (2, 1, 2))),
        (lambda x: tg.stack([x, -x], -1), lambda x: np.stack([x, -x], -1)),
        (lambda x: tg.cat([x[None], 2 * x[None]]), lambda x: np.stack([x, 2 * x])),
        (lambda x: x[None].cumsum(-1), lambda x: x[None].cumsum(-1)),
        (lambda x: x[None].sum(-1), lambda x: x[None].sum(-1)),
        (lambda x: x * np.ones((2, 1, 1)), lambda x: x * np.ones((2, 1, 1))),
    ],
)
def test_no_dimensions_no_elements_and_negative_axes(shape, ours, numpys):
    assert_linear_map(ours, numpys, np.arange(1.0, np.prod(shape) + 1).reshape(shape))


@pytest.mark.parametrize("left", [(2,), (3, 2), (0, 2), (4, 3, 2), (2, 1, 1, 2)])
@pytest.mark.parametrize("right", [(2,), (2, 3), (2, 0), (4, 2, 1)])
def test_matmul_of_vectors_matrices_and_batches(left, right):
    a, b = (np.arange(1.0, np.prod(shape) + 1).reshape(shape) for shape in (left, right))
    assert_linear_map(lambda x: x @ b, lambda x: x @ b, a)
    assert_linear_map(lambda x: a @ x, lambda x: a @ x, b)


@pytest.mark.parametrize(
    ("equation", "others"),
    [
        ("ijk->kj", []),
        ("...k", []),
        ("ijk,kl", [(4, 2)]),
        ("i...,i...->...", [(2, 1, 4)]),
        ("ijk,jj,l->li", [(3, 3), (2,)]),
    ],
)
def test_einsum(equation, others):
    others = [np.arange(1.0, np.prod(shape) + 1).reshape(shape) for shape in others]
    assert_linear_map(
        lambda x: tg.einsum(equation, x, *others), lambda x: np.einsum(equation, x, *others), CUBE
    )


def test_stack_takes_values_and_nested_lists():
    a, b = Value(2.0), Value(3.0)
    matrix = tg.stack([[a, b], [a * b, 1.0]])
    matrix.sum().backward()
    assert (matrix.tolist(), a.grad, b.grad) == ([[2, 3], [6, 1]], 4, 3)


def test_topk():
    values, indices = tracked([3.0, 9.0, -np.inf, 5.0]).topk(2)
    assert (values.tolist(), type(indices), indices.tolist()) == ([9, 5], Tensor, [1, 3])
    assert gradient(lambda x: x.topk(1, largest=False).values, [2, 1]) == close_to([0, 1])


def test_membership():
    assert (23 in Tensor(CUBE), 24 in Tensor(CUBE)) == (True, False)


@pytest.mark.parametrize(
    ("mistake", "error", "message"),
    [
        (lambda x: x + np.ones(3), ValueError, r"add.*\(2, 3, 4\) and \(3,\)"),
        (lambda x: x @ x, ValueError, r"matmul.*\(2, 3, 4\) and \(2, 3, 4\)"),
        (lambda x: x.view(5, -1), ValueError, r"reshape.*\(2, 3, 4\)"),
        (lambda x: x.expand(3, 3, 4), ValueError, r"\(2, 3, 4\)"),
        (lambda x: x.permute(0, 0, 1), ValueError, "each of the 3 dimensions once"),
        (lambda x: x.flatten(2, 1), ValueError, "start_dim"),
        (lambda x: x.transpose(0, 3), IndexError, "dimension 3 is out of range"),
        (lambda x: x.t(), ValueError, "transpose"),
        (lambda x: x.repeat(2), ValueError, "each dimension"),
        (lambda x: x.split([1, 2]), ValueError, "cannot split 2"),
        (lambda x: x.chunk(0), ValueError, "at least 1"),
        (lambda x: x.topk(5), ValueError, "5 of 4"),
        (lambda x: x.flatten().tril(), ValueError, "matrix"),
        (lambda x: x.gather(0, [0]), ValueError, "as many dimensions"),
        (lambda x: x.gather(0, [[[-1]]]), IndexError, "one is -1"),
        (lambda x: x[2], IndexError, "index 2 is out of bounds"),
        (lambda x: x[[0.0]], IndexError, "integers or booleans"),
        (lambda x: len(x.sum()), TypeError, r"\.item\(\)"),
        (lambda x: ~x, TypeError, "booleans"),
        (lambda x: x.clamp(), TypeError, "min, max or both"),
        (lambda x: tg.where(x, 1, 0), TypeError, "boolean condition"),
        (lambda x: tg.cat([]), ValueError, "at least one"),
        (lambda x: tg.cat([x.sum()]), ValueError, r"tg\.stack"),
        (lambda x: tg.stack([x, x[0]]), ValueError, r"\(2, 3, 4\) and \(3, 4\)"),
        (lambda x: tg.einsum("ij", x), ValueError, "does not fit"),
        (lambda x: tg.einsum("iij", x), ValueError, "sizes 2 and 3"),
        (lambda x: tg.einsum("ijk->z", x), ValueError, "from the inputs"),
        (lambda x: tg.einsum("ijk,k", x), ValueError, "2 operands"),
    ],
)
def test_mistakes_are_explained(mistake, error, message):
    with pytest.raises(error, match=message):
        mistake(tracked(CUBE))
