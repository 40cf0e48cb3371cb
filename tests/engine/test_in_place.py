"""A write does what it does in PyTorch, or raises. tests/pytorch tries random sequences of them."""

import copy
import gc
import operator
import weakref

import numpy as np
import pytest

import tinygrad_edu as tg
from tests.engine.kinds import close_to, tracked
from tinygrad_edu import Tensor, Value, nn, optim


def no_grad_copy(data):
    with tg.no_grad():
        return tracked(data).detach().clone()


@pytest.mark.parametrize("make", [Tensor, no_grad_copy, lambda data: Tensor(data) * 1])
@pytest.mark.parametrize("name", ["add", "sub", "mul", "truediv", "pow", "mod", "floordiv"])
def test_augmented_assignment_is_in_place(make, name):
    update, array = getattr(operator, f"i{name}"), np.array([[3.0, 5.0], [7.0, 9.0]])
    table = make(array)
    for x in (table, array):
        update(x, 2)
        for row in x:
            update(row, 3)
    for element in table[0]:
        element += 1
    assert table.data == close_to(array + [[1], [0]])  # noqa: RUF005


def test_masks_are_updated_in_place():
    mask = same = Tensor([True, True, False])
    mask &= [True, False, False]
    mask |= [False, False, True]
    assert same.tolist() == [True, False, True]


def test_momentum_by_hand_is_momentum():
    ours, theirs = tracked([1.0, -2.0]), tracked([1.0, -2.0])
    velocities, optimizer = [tg.zeros(2)], optim.SGD([theirs], 0.1, momentum=0.9)
    for _ in range(5):
        for p in (ours, theirs):
            p.grad = None
            (p**2).sum().backward()
        optimizer.step()
        for p, v in zip([ours], velocities, strict=True):
            v *= 0.9
            v += p.grad
            with tg.no_grad():
                p -= 0.1 * v
    assert ours.data == close_to(theirs.data)


@pytest.mark.parametrize(
    "write",
    [
        lambda p: operator.isub(p, 1),
        lambda p: operator.isub(p[0], 1),
        lambda p: operator.setitem(p, 0, 1),
        lambda p: operator.setitem(p.T[0], 0, 1),
        lambda p: operator.isub(tg.no_grad()(lambda: p[0])(), 1),
    ],
)
def test_a_parameter_is_written_only_under_no_grad(write):
    p = tracked(np.zeros((2, 2)))
    with pytest.raises(tg.GraphError, match="no_grad"):
        write(p)
    assert not p.data.any()
    with tg.no_grad():
        write(p)
    assert p.data.any()


def test_a_recorded_view_reaches_its_parameter():
    layer = nn.Linear(2, 2)
    before = layer.weight.data.copy()
    layer.weight[0].data -= 1
    nn.init.constant_(layer.bias[1], 3)
    assert layer.weight.data == close_to(before - [[1], [0]])
    assert layer.bias.data[1] == 3


def recurrence(w, x):
    out = tg.zeros(3)
    for t in range(3):
        out[t] = w * out[t - 1] + x[t]
    return out, [x[0], w * x[0] + x[1], w * (w * x[0] + x[1]) + x[2]]


def masking(w, x):
    h = w * x
    h[x.detach() < 0] = 0
    h[x.detach() > 2] = w * w
    return h, [w * x[0], 0 * w, w * w]


def averaging(w, x):
    ema = tg.zeros(3)
    for e, p in zip(ema, x, strict=True):
        e += 0.1 * p * w
    return ema, [0.1 * p * w for p in x]


def through_views(w, x):
    h = (w * x).reshape(3, 1)
    column, first = h.T[0], h[0]
    column[1:] *= x[1:]
    first += w
    return column, [w * x[0] + w, w * x[1] ** 2, w * x[2] ** 2]


def after_a_use(w, x):
    h = (w * x).exp()
    before = h * h
    h *= x
    h += h.sin()
    return before + h, [(w * p).exp() ** 2 + (q := (w * p).exp() * p) + q.sin() for p in x]


def repeated_places(w, x):
    h = x * x
    h[[0, 0, 2]] = w * x
    h[[1]] += w
    return h, [w * x[1], x[1] ** 2 + w, w * x[2]]


@pytest.mark.parametrize(
    "program", [recurrence, masking, averaging, through_views, after_a_use, repeated_places]
)
@pytest.mark.parametrize("w", [0.5, np.array(0.5)], ids=["Value", "Tensor"])
def test_writes_carry_gradients_to_any_order(program, w):
    def derivatives(side):
        def f(w, x):
            x = tg.tensor(x) if isinstance(x, np.ndarray) else x
            return (tg.stack(list(program(w, x)[side])) ** 3 * [1, 2, 3]).sum()

        point = w, np.array([1.0, -2.0, 3.0])
        (ww, wx), (xw, xx) = tg.hessian(f, (0, 1))(*point)
        value, tangent = tg.jvp(f, point, (1.0, np.ones(3)))
        third = tg.grad(tg.grad(tg.grad(f)))(*point)
        return np.hstack([value, tangent, *tg.grad(f, (0, 1))(*point), ww, wx, xw, *xx, third])

    assert derivatives(0) == close_to(derivatives(1))


def test_a_write_shows_in_the_picture_and_leaves_earlier_users_alone():
    w, out = Value(2.0, "w"), Tensor([1.0, 1.0], label="out")
    early = (out * w).sum()
    out[0] = w * 3
    assert [step.op.name for step in tg.explain(out).steps] == ["put", "mul"]
    assert "out = [1, 1]" in str(tg.explain(early))
    assert tg.gradients(early, [w]) == [2]


@pytest.mark.parametrize("program", [recurrence, through_views, after_a_use])
def test_a_graph_with_writes_has_no_cycle(program):
    gc.disable()
    try:
        w = tracked(0.5) * 1
        watched = weakref.ref(w)
        result = program(w, tracked([1.0, -2.0, 3.0]))
        del w, result
        assert watched() is None
    finally:
        gc.enable()


def test_a_graph_with_writes_can_be_copied_and_written_to_again():
    x = tracked([1.0, 2.0])
    h = x * 2
    y = (h * h).sum()
    x2, h2, y2 = copy.deepcopy((x, h, y))
    h2 *= 5
    assert tg.gradients(y2, [x2])[0].tolist() == [8, 16]


def test_a_write_under_no_grad_keeps_the_graph():
    x = tracked([1.0, 2.0])
    h = x * 3
    with tg.no_grad():
        h /= 2
        row = h[1:]
        row += 1
    (h * h).sum().backward()
    assert (h.tolist(), x.grad.tolist()) == ([1.5, 4], [9, 24])
    with pytest.raises(tg.GraphError, match="taken under no_grad"):
        row += 1


@pytest.mark.parametrize("part", [lambda t: t, lambda t: t[0], lambda t: t.view(-1)])
@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda w: w.detach(), r"detach\(\).*clone"),
        (lambda w: w.expand(3, 2, 2)[0], r"expand\(\).*clone"),
        (lambda w: w.T.view(1, 4), r"view\(\) had to copy.*clone"),
    ],
)
def test_a_write_that_could_not_reach_the_original_raises(part, make, cause):
    w = tg.ones(2, 2)
    t = part(make(w))
    with pytest.raises(tg.GraphError, match=cause):
        t += 1
    with pytest.raises(tg.GraphError, match=cause):
        t[0] = 2
    with pytest.raises(ValueError, match="read-only"):
        t.data[0] = 2
    assert w.sum() == 4


def test_snapshots_keep_their_numbers_and_refuse_writes():
    layer = nn.Linear(1, 1)
    first = layer.weight.data.item()
    detached, state = layer.weight.detach(), layer.state_dict()
    layer.weight.data += 1
    assert detached.item() == state["weight"].item() == first
    with pytest.raises(ValueError, match=r"state_dict.*\.data"):
        state["weight"] *= 2
    with pytest.raises(ValueError, match=r"state_dict.*\.data"):
        state["weight"][0][0] = 2
    assert type(state["weight"] * 2) is np.ndarray


def test_a_detached_tensor_can_become_a_parameter():
    w = tg.ones(2)
    x = w.detach().requires_grad_()
    with tg.no_grad():
        x += 1
    assert (w.tolist(), x.tolist()) == ([1, 1], [2, 2])


def test_each_steps_array_keeps_its_numbers_and_views_follow_the_parameter():
    w, path = tracked([[8.0, 4.0]]), []
    optimizer, transposed = optim.SGD([w], 0.25), w.T
    for _ in range(3):
        path.append(w.data)
        optimizer.zero_grad()
        (transposed**2).sum().backward()
        optimizer.step()
    assert [array.tolist() for array in path] == [[[8, 4]], [[4, 2]], [[2, 1]]]
    assert transposed.tolist() == [[1], [0.5]]
    with pytest.raises(ValueError, match="read-only"):
        path[-1][0] = 0


def test_from_numpy_shares_memory():
    array = np.zeros(2)
    t = tg.from_numpy(array)
    t[0] = 5
    array[1] = 6
    y = (t * (w := tracked(1.0))).sum()
    t *= w * 2
    assert (array.tolist(), t.tolist(), tg.gradients(y, [w])) == ([10, 12], [10, 12], [11])


@pytest.mark.parametrize("data", [[1.0], np.ones(1, np.float16)])
def test_from_numpy_refuses_what_it_cannot_share(data):
    with pytest.raises(tg.DataError, match=r"tg\.tensor"):
        tg.from_numpy(data)


def test_contiguous_copies_only_what_is_not():
    a = tg.ones(2, 2)
    a.T.contiguous()[0] = 0
    assert a.contiguous() is a
    assert a.sum() == 4


@pytest.mark.parametrize(
    ("make", "write", "message"),
    [
        (lambda: tg.arange(3), lambda t: operator.iadd(t, 0.5), r"int64 cannot hold.*t = t \+ x"),
        (lambda: tg.arange(3), lambda t: operator.itruediv(t, 1), "int64 cannot hold"),
        (lambda: tg.arange(3), lambda t: operator.setitem(t, 0, Value(1.0)), "hold a gradient"),
        (lambda: tg.arange(3).to(np.uint8), lambda t: operator.isub(t, 1), "uint8 cannot hold -1"),
        (lambda: tg.zeros(3), lambda t: operator.iadd(t, tg.ones(2, 3)), r"\(3,\) to \(2, 3\)"),
        (lambda: tg.zeros(3), lambda t: operator.setitem(t, 0, tracked([1, 2])), "put failed"),
    ],
)
def test_a_write_that_does_not_fit_changes_nothing(make, write, message):
    t = make()
    with pytest.raises(ValueError, match=message):
        write(t)
    assert (t.tolist(), t.requires_grad) == (make().tolist(), False)


def test_a_function_that_writes_to_its_argument_can_be_differentiated():
    def f(x):
        x *= 2
        x[0] = x[1] ** 2
        return x.sum()

    given = np.array([1.0, 3.0])
    assert tg.grad(f)(given).tolist() == [0, 26]
    assert tg.hessian(f)(given).tolist() == [[0, 0], [0, 8]]
    assert given.tolist() == [1, 3]


def test_a_rule_that_writes_to_g_works_to_second_order():
    def rule(g, out, x):
        g *= 2 * x
        g[x < 0] = 0
        return g

    op = tg.Op("half square", lambda x: np.maximum(x, 0) ** 2, rule)
    assert tg.gradcheck(lambda x: (op(x) + x) ** 2, [-1.0, 2.0], order=2)


@pytest.mark.parametrize("use", [lambda w, h: h @ w, lambda w, h: h @ w.T])
def test_a_writable_weight_is_stored_once_for_all_its_uses(use):
    w, h, kept = tracked(np.eye(40)), tg.ones(40), set()
    w.data[0, 0] = 1
    for _ in range(100):
        h = use(w, h)
        kept.add(h.saved[2].ctypes.data)
    assert len(kept) == 1


def test_a_view_that_cannot_be_written_to_still_follows_its_base():
    h = tracked([1.0, 2.0]) * 1
    expanded = h.expand(3, 2)
    with tg.no_grad():
        row = expanded[0]
    h *= 2
    assert row.tolist() == expanded.tolist()[2] == [2, 4]


def test_from_numpy_goes_on_sharing_through_steps():
    array = np.ones(2)
    w = tg.from_numpy(array).requires_grad_()
    optimizer = tg.optim.SGD([w], lr=0.25)
    for _ in range(2):
        optimizer.zero_grad()
        (w * w).sum().backward()
        optimizer.step()
    array[0] = 3
    assert array.tolist() == w.tolist() == [3, 0.25]


def test_a_written_value_may_have_surplus_leading_ones():
    w, out = tracked([[1.0, 2.0]]), tg.zeros(2, 2)
    out[0] = w
    out[1, 1] = 3 * w[0, :1]
    out.sum().backward()
    assert (out.tolist(), w.grad.tolist()) == ([[1, 2], [0, 3]], [[4, 1]])
