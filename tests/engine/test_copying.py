"""`pickle` and `deepcopy` give independent copies that work."""

import copy
import pickle

import numpy as np
import pytest

import tinygrad_edu as tg
from tests.engine.kinds import each_kind, grad_of, tracked
from tinygrad_edu import Value, nn, optim
from tinygrad_edu.nn import functional as F

cube = tg.Op("cube", lambda x: x**3, lambda g, out, x: g * 3 * x**2)


@pytest.fixture(params=["pickle", "deepcopy"])
def duplicate(request):
    return copy.deepcopy if request.param == "deepcopy" else lambda x: pickle.loads(pickle.dumps(x))


@each_kind
def test_a_leaf(node, duplicate):
    x = node(3.0)
    x.label = "x"
    (x * x).backward()
    twin = duplicate(x)
    assert (type(twin), twin.dtype, twin.label, grad_of(twin)) == (type(x), x.dtype, "x", 6)
    twin.data += 1
    twin.grad *= 2
    (twin * twin).backward()
    assert (x.item(), grad_of(x), grad_of(twin)) == (3, 6, 20)


@each_kind
@pytest.mark.parametrize("step", [1, -1], ids=["leaf first", "result first"])
def test_a_graph(node, duplicate, step):
    x = node(2.0)
    h = cube(x)
    nodes = [x, h, (h * h + h).relu()]
    x2, h2, y2 = duplicate(nodes[::step])[::step]
    (y2 + h2 * x2).backward()
    assert (grad_of(x2), grad_of(x)) == (17 * 12 + 32, 0)


@pytest.mark.parametrize("node", [Value, tracked])
def test_a_graph_deeper_than_the_recursion_limit(node, duplicate):
    x = y = node(1.0)
    for _ in range(1500):
        y = y + x
    for _ in range(2):
        y2, x2 = duplicate((y, x))
        y2.backward()
        assert grad_of(x2) == 1501


def test_a_graph_through_layers_and_a_loss(duplicate):
    model = nn.Sequential(nn.Embedding(3, 2), nn.LayerNorm(2), nn.GELU(), nn.Linear(2, 3))
    loss = F.cross_entropy(model([0, 2, 2])[1:], [1, 0], label_smoothing=0.1)
    model2, loss2 = duplicate((model, loss))
    loss2.backward()
    for p, wanted in zip(model2.parameters(), tg.gradients(loss, model.parameters()), strict=True):
        np.testing.assert_array_equal(p.grad, wanted)
    assert all(p.grad is None for p in model.parameters())


def test_a_copy_of_a_view_does_not_write_to_the_original(duplicate):
    table = tg.zeros(2, 2)
    duplicate(table[0])[0] = 1
    assert not table.any()


def test_a_shallow_copy_shares_no_writable_array():
    x = tracked([1.0])
    x.backward()
    data, grad, twin = x.data, x.grad, copy.copy(x)
    data[0] = grad[0] = 9
    assert (twin.item(), grad_of(twin)) == (1, 1)


@pytest.mark.parametrize(
    "make",
    [
        lambda: nn.Sequential(nn.Linear(2, 3), nn.BatchNorm1d(3), nn.Tanh(), nn.Linear(3, 1)),
        lambda: nn.scalar.MLP(2, [3, 1], "tanh"),
    ],
)
def test_a_model_with_its_optimizer_and_schedule_goes_on_where_it_was(make, duplicate):
    def train(model, optimizer, schedule):
        for _ in range(3):
            optimizer.zero_grad()
            sum(y * y for y in model([[1.0, 2.0], [0.5, -1.0], [0.0, 3.0]])).backward()
            optimizer.step()
            schedule.step()
        return model.state_dict()

    model = make()
    optimizer = optim.Adam(model.parameters(), lr=0.1)
    run = model, optimizer, optim.StepLR(optimizer, 2, 0.5)
    before = train(*run)
    after = train(*duplicate(run))
    np.testing.assert_equal(model.state_dict(), before)
    np.testing.assert_equal(train(*run), after)
    assert not all(np.array_equal(before[name], after[name]) for name in before)
