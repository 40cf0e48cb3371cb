"""`tg.compile(f)` is called as f is, and does what f does."""

import copy
import operator
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu import Tensor, nn, optim
from tinygrad_edu.nn import functional as F
from tinygrad_edu.transforms.trees import is_container, leaves

RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(6, 3)), np.array([0, 1, 1, 0, 1, 0])
W = RNG.normal(size=(3, 2))
either_way = pytest.mark.parametrize("frozen", [False, True])


def assert_alike(found, expected):
    assert type(found) is type(expected) or not is_container(expected)
    for a, b in zip(leaves(found, is_container), leaves(expected, is_container), strict=True):
        assert isinstance(a, type(b)) or (type(a) is np.ndarray and type(b) is float)
        if isinstance(b, Tensor):
            assert a.requires_grad == b.requires_grad
            a, b = a.data, b.data
        if isinstance(b, str | None):
            assert a == b
        else:
            np.testing.assert_allclose(a, b, rtol=1e-10, atol=1e-13, strict=True)


def cost(p, x):
    return F.cross_entropy(tg.tanh(x @ p["w"] + p["b"]), Y)


CALLS = {
    "arrays": (lambda x, w: np.maximum(x @ w, 0).mean(0), X, W),
    "tensors": (lambda x, w: (x @ w).softmax(1), Tensor(X), Tensor(W)),
    "mixed": (lambda x, w, n: tg.tensor(x) @ w / n, X.tolist(), Tensor(W), 3),
    "nested": (lambda x: {"a": [x.sum(), x.T], "b": (x, "text", None, 2.0)}, X),
    "constant": (lambda x: (np.ones(2), tg.zeros(2)), X),
    "item": (lambda x: (x.sum().item(), x.argmax().item(), (x > 0).any().item()), Tensor(X)),
    "layouts": (lambda a, b: a @ b, np.asfortranarray(X), W[::-1]),
    "integers": (lambda n: (n // 2, n % -3, n // 0, -n, n * n > 4), Tensor([-7, 0, 5])),
    "reachability": (lambda a: a @ a.T, X > 0),
    "root of a count": (lambda n: n.sum().item() ** 0.5, Tensor([1, 2])),
    "scalars": (lambda x: (operator.imul(x[0], 5), x, np.round(x * 7, -1)), np.arange(1, 4)),
    "view and base": (lambda x: (lambda y: (y[0], y.__iadd__(1)))(x * 2), Tensor(X)),
    "grad": (tg.grad(cost), {"w": W, "b": np.ones(2)}, X),
    "grad of a list": (tg.grad(lambda p: (p[0] @ p[1]).sum()), [X, W]),
    "value and grad": (tg.value_and_grad(cost), {"w": W, "b": np.ones(2)}, X),
    "third derivative": (tg.grad(tg.grad(tg.grad(lambda x: x.sin() * x))), 0.5),
    "hessian": (tg.hessian(lambda x: (x**2).sum().exp() * x[0]), X[0]),
    "jacobian": (tg.jacobian(lambda x: (x @ W).softmax(0)), X[0]),
    "jvp": (lambda x, t: tg.jvp(lambda v: (v @ W).softmax(1), (x,), (t,)), X, X[::-1]),
    "masked NaN": (tg.grad(lambda x: tg.where(x > 0, x.sqrt(), x).sum()), X),
    "random": (lambda x: F.dropout(x) + tg.randn(3), Tensor(X)),
    "compiled inside": (lambda x: tg.compile(np.tanh)(x) * 2, X),
}


@either_way
@pytest.mark.parametrize("name", CALLS)
def test_results(name, frozen):
    f, *arguments = CALLS[name]
    fast = tg.compile(f, frozen=frozen)
    for seed in range(4):
        found, expected = (tg.manual_seed(seed) and g(*arguments) for g in (fast, f))
        assert_alike(found, expected)
    assert fast.eager_calls == (name == "masked NaN")


@either_way
def test_a_module_predicts_with_its_latest_weights(frozen):
    model = nn.Sequential(nn.Linear(3, 4), nn.ReLU(), nn.Linear(4, 2), nn.Flatten(0))
    fast, results = tg.compile(model, frozen=frozen), []
    step = tg.compile(model[:3], optim.Adam(model.parameters(), 0.1), F.cross_entropy)
    for x in (X, X + 1, X[:2], X.tolist(), Tensor(X), Tensor(X)[1:4], Tensor(X)[2:5]):
        with tg.no_grad():
            results.append((fast(x), model(x)))
        results.append((fast(x), model(x)))
        step(X, Y)
    for found, expected in results:
        assert_alike(found, expected)


@either_way
def test_a_result_never_passes_for_a_constant(frozen):
    model = nn.Linear(3, 2)
    fast = tg.compile(model, frozen=frozen)
    for _ in range(2):
        loss = fast(X).sum() + model.bias.sum()
        for differentiate in (loss.backward, lambda: tg.gradients(loss, [model.weight])):  # noqa: B023
            with pytest.raises(tg.CompileError, match="inside the function"):
                differentiate()


def test_a_compiled_function_can_be_differentiated():
    assert tg.grad(tg.compile(lambda x: (x * x).sum()))(X).tolist() == (2 * X).tolist()


def hand_written(kind):
    tg.manual_seed(0)
    model, velocity = nn.Linear(3, 2), tg.zeros(2, 3)
    optimizer = optim.Adam(model.parameters(), 0.1)

    def step(x, y, scale):
        if kind != "accumulating":
            optimizer.zero_grad()
        loss = F.cross_entropy(x @ model.weight.T * scale + model.bias, y)
        loss.backward()
        size = nn.utils.clip_grad_norm_(model.parameters(), 0.3)
        if kind == "by hand":
            with tg.no_grad():
                velocity[...] = 0.9 * velocity + model.weight.grad
                model.weight -= 0.1 * velocity
            model.bias.data -= 0.1 * model.bias.grad
        else:
            optimizer.step()
        return loss.item(), size

    return model, step


@either_way
@pytest.mark.parametrize("kind", ["optimizer", "accumulating", "by hand"])
def test_hand_written_steps(kind, frozen):
    (model, step), (twin, eager) = hand_written(kind), hand_written(kind)
    fast = tg.compile(step, frozen=frozen)
    for i in range(8):
        arguments = X + i, Y, np.full(2, i + 1.0)
        assert_alike(fast(*arguments), eager(*arguments))
        if i in (4, 7):  # looking hands out the arrays, which must stay attached
            assert_alike(
                *[[(p.data, p.grad) for p in m.parameters()] for m in (model, twin)],
            )
    assert fast.eager_calls == 0


def test_a_frozen_hand_written_step_skips_its_python():
    calls, (_, step) = [], hand_written("optimizer")
    fast = tg.compile(lambda *arguments: calls.append(1) or step(*arguments), frozen=True)
    for _ in range(9):
        fast(X, Y, np.ones(2))
    assert len(calls) == 2  # the second starts with the gradients that the first left


@either_way
def test_arguments_are_changed_as_they_would_be(frozen):
    def f(a, t, bag):
        a[0] += 1
        t *= a.sum()
        bag["w"] = bag["w"] * 2
        bag["log"].append(t.sum())

    sides = []
    for g in (tg.compile(f, frozen=frozen), f):
        whole = Tensor(X)
        sides.append([X.copy(), whole[1], {"w": W, "log": []}, whole])
        for _ in range(3):
            g(*sides[-1][:3])
    assert_alike(*sides)


def test_an_array_that_is_changed_during_the_call():
    def f(x):
        buffer[:] = 1
        first = x * buffer
        buffer[:] = 2
        return first + x * buffer

    buffer = np.zeros(3)
    assert_alike(tg.compile(f)(X), 3 * X)


def test_a_moving_slice_compiles_nothing_again(monkeypatch):
    data = Tensor(X)
    fast = tg.compile(lambda w, i: data[i : i + 2] @ w)
    for i in range(5):
        assert_alike(fast(W, i), data[i : i + 2] @ W)
        if i == 1:
            monkeypatch.delattr("tinygrad_edu.compiler.function.Program")


def test_many_shapes_and_many_threads():
    model = nn.Linear(3, 2)
    fast, batches = tg.compile(model), [RNG.normal(size=(1 + n % 70, 3)) for n in range(140)]
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(fast, batches))
    assert_alike(results, list(map(model, batches)))


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_copies(duplicate):
    fast = tg.compile(nn.Linear(3, 2))
    expected = fast(X).tolist()
    assert duplicate(fast)(X).tolist() == expected


def test_the_source_is_python_that_does_the_same():
    fast = tg.compile(lambda x, w: np.tanh(x @ w) * 2.5)
    expected = fast(X, W)
    names = {"tanh": np.tanh, "input0": X.ravel(), "input1": W.ravel(), "number2": [2.5]}
    names |= {name: np.zeros(12) for name in ("t0", "t1", "result0")}
    exec(fast.source, names)
    names["run"]()
    assert_alike(names["result0"], expected.ravel())
