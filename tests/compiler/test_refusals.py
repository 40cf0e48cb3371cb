"""What cannot be compiled, and what is wrong with a batch, is said clearly, and nothing changes."""

import math
import random
import subprocess
import sys

import numpy as np
import pytest

import tinygrad_edu as tg
from tests.compiler.agreement import Function
from tinygrad_edu import nn, optim
from tinygrad_edu.nn import functional as F

X, Y = np.arange(6.0).reshape(2, 3), np.array([0, 2])

sort = tg.ArrayOp("my sort", lambda x: np.sort(x), lambda g, out, x: g)
erf = tg.Op("my erf", np.vectorize(math.erf), lambda g, out, x: g)
branchy = tg.Op("branchy", lambda x: x * 2, lambda g, out, x: g if x.sum() > 0 else -g)


heaviside = tg.Op("my step", np.heaviside, lambda g, out, x, at_zero: g, None)


def halve_through_data(x, w):
    w.data[:2] *= 0.5
    return x * w


def step_for(model, loss=F.cross_entropy):
    return tg.compile(model, optim.Adam(model.parameters(), 0.1), loss)


def snapshot(model):
    return {name: x.tolist() for name, x in model.state_dict().items()}


@pytest.mark.parametrize(
    ("f", "message"),
    [
        (lambda x, w: x * w if w.sum() > 0 else x, "`if`"),
        (lambda x, w: x * w * w.sum().item(), "Python number"),
        (lambda x, w: x * w * np.asarray(x.data)[0], "NumPy array"),
        (lambda x, w: x * w + x[x > 1].sum(), "boolean mask"),
        (lambda x, w: sort(x * w), "'my sort'"),
        (lambda x, w: heaviside(x * w, 0.5), "'my step'"),
        (lambda x, w: (x * w).sum().backward() or x * w, "tg.gradients"),
        (halve_through_data, "in-place mul of a view"),
        (lambda x, w: erf(x * w), "'my erf'"),
        (lambda x, w: branchy(x * w), "'branchy'"),
        (lambda x, w: x * w * np.random.default_rng().random(3), "run again"),
        (lambda x, w: sum((w * i).sin() for i in range(2000)) * x, "instructions"),
    ],
)
def test_what_cannot_be_compiled(f, message):
    model = Function(f, (3,))
    before = snapshot(model)
    with pytest.raises(tg.CompileError, match=message):
        step_for(model)(X, Y)
    assert snapshot(model) == before
    assert type(model.weights[0].data) is np.ndarray


def test_a_forward_that_changes_python_state():
    class Counter(nn.Linear):
        calls = 0

        def forward(self, x):
            self.calls += 1
            return super().forward(x)

    model = Counter(3, 3)
    with pytest.raises(tg.CompileError, match="changes 'calls'"):
        step_for(model)(X, Y)
    assert model.calls == 0


def test_bad_arguments():
    with pytest.raises(tg.CompileError, match="Values"):
        step_for(nn.scalar.MLP(2, [1]))
    with pytest.raises(TypeError, match="no loss"):
        step_for(nn.Linear(3, 3), None)
    with pytest.raises(tg.CompileError, match=r"step\(x, y\) first"):
        _ = step_for(nn.Linear(3, 3)).source
    with pytest.raises(tg.ShapeError, match="expects 2 features"):
        step_for(nn.Linear(2, 3))(X, Y)


@pytest.mark.parametrize("warm", [False, True])
@pytest.mark.parametrize("label", [-1, 3, 10**12, 1.5])
def test_bad_labels_raise_as_they_do_eagerly(label, warm):
    model = nn.Sequential(nn.BatchNorm1d(3), nn.Linear(3, 3))
    step, bad = step_for(model), np.array([0, label])
    if warm:
        step(X, Y.astype(bad.dtype))
    before = snapshot(model)
    with pytest.raises(tg.LabelError, match="from 0 to 2"):
        step(X, bad)
    assert snapshot(model) == before
    assert math.isfinite(step(X, Y))


@pytest.mark.parametrize("position", [4, -5, 2**40])
def test_bad_indices_raise_as_they_do_eagerly(position):
    step = step_for(Function(lambda x, table: table[x], (4, 3)))
    step(np.array([3, -4]), Y)
    with pytest.raises(IndexError, match="out of bounds"):
        step(np.array([0, position]), Y)


def test_a_loss_that_is_not_finite_is_returned_and_changes_nothing():
    model = nn.Sequential(nn.Linear(3, 3), nn.ReLU(), nn.BatchNorm1d(3))
    step = step_for(model)
    step(X, Y)
    before = snapshot(model)
    assert math.isnan(step(X * np.nan, Y))
    assert snapshot(model) == before


def test_users_text_cannot_become_code():
    model = nn.Sequential({"a\nraise SystemExit #": nn.Linear(3, 3), "class": nn.Linear(3, 3)})
    model.append(Function(tg.Op("')\n1/0", np.arctan, lambda g, out, x: g).__call__))
    assert math.isfinite(step_for(model)(X, Y))


def test_without_numba_the_error_names_the_extra():
    code = "import sys; sys.modules['numba'] = None; import tinygrad_edu as tg; tg.compile(1, 2)"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert 'pip install ".[fast]"' in result.stderr


@pytest.mark.parametrize("coin", [random.random, np.random.rand, np.random.default_rng(0).random])
def test_a_coin_flip_is_not_baked_in(coin):
    with pytest.raises(tg.CompileError, match="run again"):
        step_for(Function(lambda x, w: x * w if coin() < 2 else x, (3,)))(X, Y)


def test_outer_state_that_the_step_changes_is_put_back():
    count, counts = 0, np.zeros(1)

    def counting(x, w):
        nonlocal count
        count += 1
        counts[0] += 1
        return x * w

    with pytest.raises(tg.CompileError, match="an outer variable"):
        step_for(Function(counting, (3,)))(X, Y)
    assert (count, counts[0]) == (0, 0)


def test_optimizers_that_cannot_be_compiled():
    class Clipping(optim.SGD):
        def step(self):
            nn.utils.clip_grad_norm_(self.parameters, 1.0)
            super().step()

    class Forgetful(optim.SGD):
        def update(self, p, g, state, lr, t):
            self.last = g
            return p - lr * g

    model = nn.Linear(3, 3)
    for kind, message in ((Clipping, r"step\(\) of its own"), (Forgetful, "changes 'last'")):
        optimizer = kind(model.parameters())
        with pytest.raises(tg.CompileError, match=message):
            tg.compile(model, optimizer, F.cross_entropy)(X, Y)
        assert not hasattr(optimizer, "last")
