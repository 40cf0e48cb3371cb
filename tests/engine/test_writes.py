"""No write changes what a recorded graph saw, and no write is lost."""

from random import Random

import numpy as np
import pandas as pd
import pytest

import tinygrad_edu as tg
from tests.engine.kinds import each_kind, grad_of, tracked
from tinygrad_edu import Tensor, Value, nn, optim
from tinygrad_edu.nn import functional as F


def assign(x):
    x.data = x.data * 0 + 10


def add_to_data(x):
    x.data += 7


@tg.no_grad()
def add_to_node(x):
    x += 7


def take_a_step(x):
    x.grad = -7.0
    optim.SGD([x], lr=1).step()
    x.grad = None


@each_kind
@pytest.mark.parametrize("write", [assign, add_to_data, add_to_node, take_a_step])
def test_a_leaf_changed_after_the_forward_pass(node, write):
    x = node(3.0)
    y = x * x * x
    write(x)
    y.backward()
    (slope,) = tg.gradients(y, [x], create_graph=True)
    assert (x.item(), grad_of(x), slope.item()) == (10, 27, 27)
    assert tg.gradients(slope, [x]) == [18]


@each_kind
@pytest.mark.parametrize("write", [assign, add_to_data])
def test_an_inner_node_changed_after_the_forward_pass(node, write):
    x = node(0.0)
    h = x.exp()
    y = h * h
    write(h)
    y.backward()
    assert grad_of(x) == tg.gradients(y, [x], create_graph=True)[0].item() == 2


@pytest.mark.parametrize("view", [lambda x: x, lambda x: x.T[:], lambda x: x.reshape(1, -1)])
@pytest.mark.parametrize("array_of", [lambda x: x.data, lambda x: x.numpy()])
def test_an_array_taken_before_the_forward_pass(view, array_of):
    x = tracked([3.0])
    array = array_of(x)
    y = view(x) * view(x)
    array[0] = 10
    y.backward()
    assert (x.item(), grad_of(x)) == (10, 6)


def test_a_tensor_copies_the_array_that_it_is_given():
    array = np.ones(2)
    made, assigned, parameter = Tensor(array), tg.zeros(2), nn.Parameter(array)
    assigned.data = assigned.grad = array
    array[:] = 5
    assert made.tolist() == assigned.tolist() == parameter.tolist() == list(assigned.grad) == [1, 1]


@pytest.mark.parametrize("holder", [np.array, Tensor, list, pd.Series])
@pytest.mark.parametrize(
    ("use", "first", "second"),
    [
        (lambda w, a: w * a, [1.0, 2.0], [7.0, 8.0]),
        (lambda w, a: F.linear(a, w), [1.0, 2.0], [7.0, 8.0]),
        (lambda w, a: F.mse_loss(w[0], a), [1.0, 2.0], [7.0, 8.0]),
        (lambda w, a: F.cross_entropy(w, a), [0, 1], [1, 0]),
        (lambda w, a: F.cross_entropy(w, [0, 1], weight=a), [1.0, 2.0], [7.0, 1.0]),
        (lambda w, a: F.hinge_loss(w[0], a), [-1, 1], [1, -1]),
        (lambda w, a: F.embedding(a, w), [0, 0], [1, 1]),
        (lambda w, a: w[:, a], [0, 0], [1, 1]),
        (lambda w, a: w[a], [True, False], [False, True]),
        (lambda w, a: tg.where(a, w, 0.0), [True, False], [False, True]),
    ],
)
def test_a_refilled_batch_label_or_index(holder, use, first, second):
    w, buffer = tracked([[0.1, 0.2], [0.3, 0.5]]), holder(first)
    wanted = tg.gradients(use(w, holder(first)).sum(), [w])[0]
    y = use(w, buffer).sum()
    buffer[:] = second
    y.backward()
    np.testing.assert_array_equal(w.grad, wanted)


def test_a_slice_bound_that_moves_on():
    x, start = tracked([1.0, 2.0, 3.0]), Tensor(0)
    y = x[start : start + 1].sum()
    with tg.no_grad():
        start += 1
    y.backward()
    assert x.grad.tolist() == [1, 0, 0]


def test_a_gradient_has_the_dtype_that_its_tensor_has_now():
    layer = nn.Linear(2, 1)
    y = layer([1.0, 2.0])
    layer.to(np.float32)
    y.backward()
    assert layer.weight.grad.dtype == np.float32


def test_a_gradient_never_has_another_shape_than_its_tensor():
    x = tracked([1.0, 2.0])
    y = x.sum()
    x.data = np.ones(3)
    with pytest.raises(RuntimeError, match=r"\(2,\).*\(3,\)"):
        y.backward()
    assert x.grad is None


def test_assigning_a_number_to_data_does_not_shrink_a_parameter():
    layer = nn.Linear(2, 3)
    layer.bias.data = 0
    assert layer.bias.tolist() == [0, 0, 0]


@pytest.mark.parametrize("make", [lambda: nn.Linear(1, 1), lambda: nn.scalar.Neuron(1, False)])
@pytest.mark.parametrize("through_data", [True, False])
def test_gradient_descent_by_hand(make, through_data):
    model = make()
    parameters = model.parameters()
    for _ in range(40):
        model.zero_grad()
        ((model([1.0]) - 3) ** 2).backward()
        for p in model.parameters():
            if through_data:
                p.data -= 0.1 * p.grad
            else:
                with tg.no_grad():
                    p -= 0.1 * p.grad
    assert model([1.0]).item() == pytest.approx(3)
    assert list(map(id, model.parameters())) == list(map(id, parameters))


def test_augmented_assignment_makes_a_new_value():
    x = Value(3.0)
    h = before = x * 1
    h *= 2
    h += x
    h -= 1
    h **= 2
    h /= 4
    total = start = Value(0.0)
    total += h
    total.backward()
    assert (before.item(), start.item(), total.item(), grad_of(x)) == (3, 0, 16, 12)


def test_an_update_keeps_the_dtype_and_the_shape():
    p = tracked([1.0], np.float32)
    with tg.no_grad():
        p -= np.array([0.5])
        with pytest.raises(ValueError, match=r"\(1,\) to \(2,\)"):
            p += np.ones(2)
    assert (p.dtype, p.tolist()) == (np.float32, [0.5])


@pytest.mark.parametrize("dtype", [np.int32, np.float64])
@pytest.mark.parametrize("index", [int, np.int64, Tensor, np.array])
def test_counting(dtype, index):
    counts = tg.zeros(2, 3, dtype=dtype)
    i, j = index(1), index(2)
    counts[i, j] += 1
    counts[i][j] += 10
    counts.T[j][i] += 100
    counts.view(-1)[i * 3 + j] += 1000
    counts[i:][0][j] += 10000
    assert (counts.tolist(), counts.dtype) == ([[0, 0, 0], [0, 0, 11111]], dtype)


def test_a_view_sees_writes_to_its_base():
    counts = tg.zeros(2, 2)
    row = counts[0]
    counts[0, 1] += 1
    row[1] += 1
    assert counts[0, 1] == 2


def test_a_row_can_be_written_to_again_and_again():
    counts = tg.zeros(2, 2)
    first, second = counts
    for _ in range(3):
        first[1] += 1
        second[0] += 2
    assert counts.tolist() == [first.tolist(), second.tolist()] == [[0, 3], [6, 0]]


def test_updating_the_rows_of_a_parameter_in_a_loop():
    w = tracked(np.zeros((2, 2)))
    with tg.no_grad():
        for row in w:
            row += 1
        w[0].data[1] = 5
    assert w.tolist() == [[1, 5], [1, 1]]


VIEWS = [
    lambda x: x.T,
    lambda x: x[::-1],
    lambda x: x[..., 1:] if x.shape[-1] > 1 else x,
    lambda x: x[0] if x.ndim > 1 else x[None],
    lambda x: x.reshape(1, *x.shape),
]


@pytest.mark.parametrize("seed", range(30))
def test_views_behave_as_numpys_do_and_graphs_keep_what_they_saw(seed):
    random = Random(seed)
    start = np.arange(12.0).reshape(3, 4)
    twins, lent, graphs = [(Tensor(start), start)], [], []
    for step in range(30):
        tensor, array = random.choice(twins)
        action = random.randrange(8)
        if action < 3:
            view = random.choice(VIEWS)
            twins.append((view(tensor), view(array)))
        elif action == 3:
            tensor[-1] = array[-1] = step
        elif action == 4:
            add_to_node(tensor)
            array += 7
        elif action == 5:
            lent.append((tensor.data, array))
        elif action == 6 and lent:
            for x in lent.pop():
                x[0] -= 1
        else:
            w = tracked(np.zeros(array.shape))
            graphs.append(((w * tensor).sum(), w, array.copy()))
        assert [t.tolist() for t, _ in twins] == [a.tolist() for _, a in twins]
    for y, w, then in graphs:
        np.testing.assert_array_equal(tg.gradients(y, [w])[0], then)


def test_a_written_value_may_overlap_its_destination():
    t = tg.arange(4)
    t[:] = t.data[::-1]
    t[1:] = t[:-1]
    assert t.tolist() == [3, 3, 2, 1]


@pytest.mark.parametrize(
    "copy",
    [
        Tensor,
        Tensor.clone,
        lambda t: t.detach().clone(),
        lambda t: t.expand(2, 2).contiguous(),
        lambda t: t.repeat(1),
        lambda t: t[[0, 1]],
        lambda t: t + 0,
    ],
)
def test_a_write_to_a_copy_leaves_the_original(copy):
    t = tg.zeros(2)
    copy(t)[0] = 1
    assert t.tolist() == [0, 0]


@pytest.mark.parametrize("value", [0.5, np.nan, 2**40])
def test_an_integer_tensor_refuses_what_it_cannot_hold(value):
    counts = tg.zeros(1, dtype=np.int32)
    with pytest.raises(ValueError, match="int32 cannot hold"):
        counts[0] = value
    assert counts.item() == 0


@pytest.mark.parametrize("combine", [tg.Tensor.__add__, lambda p, q: tg.cat([p, q.view(-1)])])
def test_gradients_share_no_memory(combine):
    p, q = tracked([1.0, 2.0]), tracked([3.0, 4.0])
    both = combine(p, q)
    given = np.ones(both.shape)
    both.backward(given)
    p.grad *= 5
    both.grad[0] = given[1] = 7
    assert (p.grad.tolist(), q.grad.tolist()) == ([5, 5], [1, 1])


def test_a_gradient_that_was_read_is_not_changed_by_the_next_pass():
    x = tracked([1.0])
    x.backward()
    first = x.grad
    x.backward()
    assert (first, x.grad) == ([1], [2])
    with pytest.raises(ValueError, match="read-only"):
        first *= 0


def test_an_assigned_gradient_must_fit():
    with pytest.raises(ValueError, match=r"\(3,\).*\(2,\)"):
        tracked([1.0, 2.0]).grad = np.ones(3)
