"""Large graphs finish, work grows linearly, and memory is given back."""

import gc
import pickle
import tracemalloc
import weakref

import numpy as np
import pytest

import tinygrad_edu as tg
from tests.engine.kinds import each_kind, grad_of, tracked
from tinygrad_edu import Value, nn, optim
from tinygrad_edu.nn import functional as F


@pytest.fixture(autouse=True)
def no_cycle_collector():
    gc.disable()
    yield
    gc.enable()


def peak_bytes(function):
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(("node", "depth"), [(Value, 1_000_000), (tracked, 30_000)])
def test_a_very_deep_chain(node, depth):
    x = node(0.0)
    y = x * 3
    first = weakref.ref(y)
    for _ in range(depth):
        y = y + 1
    y.backward()
    assert (y.item(), grad_of(x)) == (depth, 3)
    del y
    assert first() is None


@pytest.mark.parametrize(("node", "terms"), [(Value, 100_000), (tracked, 10_000)])
def test_the_built_in_sum_of_very_many_terms(node, terms):
    x = node(1.0)
    sum(x * i for i in range(terms)).backward()
    assert grad_of(x) == terms * (terms - 1) / 2


@pytest.mark.parametrize("join", [tg.stack, lambda xs: tg.cat([tg.stack([x]) for x in xs])])
def test_joining_very_many_nodes(join):
    xs = [Value(1.0) for _ in range(3000)]
    (join(xs) * np.arange(3000)).sum().backward()
    assert [x.grad for x in xs] == list(range(3000))


def test_a_deep_chain_has_a_second_derivative():
    assert tg.grad(tg.grad(lambda x: sum(x * x for _ in range(2000))))(1.0) == 4000


@pytest.mark.parametrize("use", [lambda v: v * 2, lambda v: v * v, lambda v: v + v.tanh() * 0 + v])
def test_picking_elements_one_by_one_does_not_build_an_array_for_each(use, monkeypatch):
    scatter, arrays = tg.ops.indexing.scatter_add.forward, []
    monkeypatch.setattr(
        tg.ops.indexing.scatter_add, "forward", lambda *a, **k: arrays.append(1) or scatter(*a, **k)
    )
    x = tracked(np.ones(50))
    sum(map(use, x)).backward()
    assert (x.grad.tolist(), len(arrays)) == ([2] * 50, 1)


def test_picking_elements_does_not_copy_a_tensor_whose_data_was_looked_at():
    x = tracked(np.ones(50_000))
    assert x.data[0] == 1
    assert peak_bytes(lambda: [x[i] for i in range(100)]) < 5 * x.data.nbytes


@pytest.mark.parametrize("nested", [False, True])
def test_counting_does_not_copy_the_table(nested):
    counts = tg.zeros(500, 500)
    counts[0, 0] = 0

    def count():
        if nested:
            counts[3][4] += 1
        else:
            counts[3, 4] += 1

    assert peak_bytes(count) < counts.data.nbytes / 20
    assert counts.sum() == counts[3, 4] == 1


def test_pickling_every_node_of_a_chain_costs_little_more_than_its_last():
    chain = [Value(0.0)]
    for _ in range(1000):
        chain.append(chain[-1] + 1)
    assert len(pickle.dumps(chain)) < 2 * len(pickle.dumps(chain[-1]))


def test_a_write_through_a_long_chain_of_views():
    rest = whole = tg.zeros(1200)
    for _ in range(1100):
        rest = rest[1:]
    rest[0] = 1
    assert whole.argmax() == 1100


@each_kind
@pytest.mark.parametrize(
    "use",
    [
        lambda h: (h * h).tanh(),
        lambda h: F.binary_cross_entropy(h.sigmoid(), (h * 0).detach()),
        lambda h: tg.gradients(h.exp(), [h], create_graph=True)[0],
        nn.Sequential(nn.Tanh(), nn.ReLU()),
    ],
)
def test_a_dropped_graph_is_freed_at_once(node, use):
    x = node(1.0)
    h = x * 2
    y = use(h)
    y.backward()
    watched = [weakref.ref(h), weakref.ref(y)]
    del h, y
    assert [ref() for ref in watched] == [None, None]


def test_a_model_and_its_optimizer_do_not_keep_the_last_graph():
    model = nn.Sequential(nn.Linear(2, 3), nn.BatchNorm1d(3))
    optimizer, out = optim.Adam(model.parameters()), model(np.eye(2))
    out.sum().backward()
    optimizer.step()
    watched = weakref.ref(out.inputs[0])
    del out
    assert watched() is None


@each_kind
@pytest.mark.parametrize("cut", [lambda h: h.detach(), tg.no_grad()(lambda h: h * 1)])
def test_a_constant_does_not_keep_the_graph_that_it_came_from(node, cut):
    w = node(1.0)
    h = w * 2
    watched = weakref.ref(h)
    for _ in range(3):  # as in truncated backpropagation through time
        h = cut(h) * w
    assert watched() is None


def test_a_view_made_under_no_grad_does_not_keep_the_graph():
    h = tracked([[1.0, 2.0]]) * 2
    watched = weakref.ref(h)
    with tg.no_grad():
        h = h[0]
    assert watched() is None
