"""The walk from a result back to its leaves."""

import numpy as np
import pytest

import tinygrad_edu as tg
from tests.engine.kinds import each_kind, grad_of, tracked
from tinygrad_edu import Tensor, Value, nn, optim
from tinygrad_edu.nn import functional as F


@each_kind
def test_a_shared_node_gets_the_sum_of_its_shares(node):
    x = node(3.0)
    h = x + x
    y = h * h
    y.backward()
    assert [grad_of(n) for n in (y, h, x)] == [1, 12, 24]


@each_kind
def test_a_node_waits_for_users_at_every_depth(node):
    x = node(2.0)
    h = x * x
    (h + (h * 3 + 1) * h).backward()
    assert grad_of(x) == (2 + 6 * 4) * 4


@each_kind
def test_a_graph_with_two_to_the_hundred_paths_visits_each_node_once(node):
    calls = []
    counted = tg.Op("counted", lambda x: x, lambda g, out, x: calls.append(1) or g)
    x = y = node(1.0)
    for _ in range(100):
        y = counted(y + y)
    y.backward()
    assert (grad_of(x), len(calls)) == (2.0**100, 100)


@each_kind
def test_leaves_accumulate_and_inner_nodes_are_overwritten(node):
    x = node(1.0)
    h = x * 2
    y = h * 3
    y.backward()
    y.backward()
    assert (grad_of(x), grad_of(h), grad_of(y)) == (12, 3, 1)


@each_kind
@pytest.mark.parametrize("cleared", [None, 0, 0.0])
def test_a_second_result_reuses_a_node_without_its_old_gradient(node, cleared):
    x = node(1.0)
    h = x * 2
    y = h * 3
    for result, wanted in [(y, 6), (y, 6), (h * 5, 10), (h * 0, 0)]:
        x.grad = cleared
        result.backward()
        assert (grad_of(x), grad_of(h)) == (wanted, wanted / 2)


@each_kind
def test_backward_from_a_leaf(node):
    x = node(5.0)
    x.backward()
    assert grad_of(x) == 1


def test_gradients_start_at_zero_on_a_value_and_none_on_a_tensor():
    assert (Value(1.0).grad, (Value(1.0) * 2).grad, Value(1.0).exp().grad) == (0.0, 0.0, 0.0)
    assert tracked([1.0]).grad is None


def test_constants_get_no_gradient():
    x, constant = tracked([2.0]), Tensor([3.0])
    (x * constant * x.detach()).backward()
    assert (x.grad, constant.grad) == ([6], None)


@pytest.mark.parametrize("given", [[1, 10], np.array([1.0, 10.0]), Tensor([1.0, 10.0])])
def test_a_gradient_can_be_given(given):
    x = tracked([1.0, 2.0])
    (x * x).backward(given)
    assert x.grad.tolist() == [2, 40]


@pytest.mark.parametrize("shape", [(2,), (2, 1), (0,)])
def test_many_elements_need_a_gradient(shape):
    x = tracked(np.ones(shape))
    with pytest.raises(RuntimeError, match=r"shape \(.*\.sum\(\)"):
        (x * 2).backward()
    assert x.grad is None


def test_a_given_gradient_is_not_broadcast():
    with pytest.raises(ValueError, match=r"\(1,\).*\(2,\)"):
        (tracked([1.0, 2.0]) * 2).backward([1.0])


@each_kind
@pytest.mark.parametrize(
    "untrack",
    [lambda x: x.detach() * 2, tg.no_grad()(lambda x: x * 2), lambda x: x.requires_grad_(False)],
)
def test_a_result_that_tracks_nothing_has_no_backward(node, untrack):
    with pytest.raises(RuntimeError, match=r"no_grad.*requires_grad=True"):
        untrack(node(1.0)).backward()


@each_kind
def test_a_pass_that_fails_changes_no_gradient(node):
    broken = tg.Op("broken", lambda x: x, lambda g, out, x: [][0])
    x, w = node(1.0), node(2.0)
    with pytest.raises(IndexError):
        (broken(x) * w).backward()
    assert (grad_of(x), grad_of(w)) == (0, 0)


@each_kind
def test_only_a_leaf_can_be_frozen(node):
    with pytest.raises(RuntimeError, match="detach"):
        (node(1.0) * 2).requires_grad = False


def test_the_same_program_and_seed_give_the_same_bits():
    def program(seed):
        tg.manual_seed(seed)
        layers = nn.Sequential(nn.Linear(3, 8), nn.Dropout(0.3), nn.Tanh(), nn.Linear(8, 3))
        neurons = nn.scalar.MLP(3, [6, 1], "tanh")
        optimizer = optim.Adam(layers.parameters() + neurons.parameters(), lr=0.1)
        for _ in range(3):
            optimizer.zero_grad()
            x = tg.randn(6, 3)
            F.cross_entropy(layers(x), tg.randint(3, (6,))).backward()
            sum(neurons(x)).backward()
            optimizer.step()
        return b"".join(np.asarray(p.data).tobytes() for p in optimizer.parameters)

    assert program(1) == program(1) != program(2)
