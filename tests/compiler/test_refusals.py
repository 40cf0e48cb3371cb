"""What cannot be compiled, and what is wrong with a batch, is said clearly, and nothing changes."""

import ast
import math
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


spacing = tg.Op("my spacing", np.spacing, lambda g, out, x: g)


def step_for(model, loss=F.cross_entropy):
    return tg.compile(model, optim.Adam(model.parameters(), 0.1), loss)


def snapshot(model):
    return {name: x.tolist() for name, x in model.state_dict().items()}


@pytest.mark.parametrize(
    ("f", "message"),
    [
        (lambda x, w: x * w if w.sum() > 0 else x, "`if`"),
        (lambda x, w: x * w * float(x.sum()), "Python number"),
        (lambda x, w: x * w * np.asarray(x.data)[0], "NumPy array"),
        (lambda x, w: x * w + x[x > 1].sum(), "boolean mask"),
        (lambda x, w: x * w + F.one_hot(x[:, 0].long()).sum(), "NumPy's max"),
        (lambda x, w: sort(x * w), "'my sort'"),
        (lambda x, w: spacing(x * w), "NumPy's spacing"),
        (lambda x, w: erf(x * w), "'my erf'"),
        (lambda x, w: branchy(x * w), "'branchy'"),
        (lambda x, w: x * w * tg.Value(2.0), "Values"),
    ],
)
def test_what_cannot_be_compiled(f, message):
    model = Function(f, (3,))
    before = snapshot(model)
    with pytest.raises(tg.CompileError, match=message):
        step_for(model)(X, Y)
    assert snapshot(model) == before
    assert type(model.weights[0].raw) is np.ndarray


def test_a_call_that_is_too_long(monkeypatch):
    monkeypatch.setattr("tinygrad_edu.compiler.tracing.tape.MOST_OPS", 500)
    with pytest.raises(tg.CompileError, match="more than 500 ops"):
        step_for(Function(lambda x, w: sum(w * i for i in range(500)) * x, (3,)))(X, Y)


def test_a_call_that_fails_takes_back_its_assignments_and_draws():
    class Counter(nn.Linear):
        calls = 0

        def forward(self, x):
            self.calls += 1
            kept.append(F.dropout(x) * 0 + x)
            return super().forward(x) if x.sum() > 0 else x

    model, kept = Counter(3, 3), []
    expected = tg.manual_seed(0) and tg.rand().item()
    tg.manual_seed(0)
    with pytest.raises(tg.CompileError, match="`if`"):
        step_for(model)(X, Y)
    assert (model.calls, tg.rand().item(), kept[0].tolist()) == (0, expected, X.tolist())


def test_bad_arguments():
    with pytest.raises(tg.CompileError, match="Values"):
        step_for(nn.scalar.MLP(2, [1]))
    with pytest.raises(TypeError, match="no loss"):
        step_for(nn.Linear(3, 3), None)
    with pytest.raises(tg.CompileError, match="Call it first"):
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
    step = step_for(model)
    assert math.isfinite(step(X, Y))
    assert {type(x) for x in ast.parse(step.source).body} == {ast.FunctionDef}


def test_without_llvmlite_the_error_names_the_extra():
    code = "import sys; sys.modules['llvmlite'] = None; import tinygrad_edu as tg; tg.compile(1, 2)"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert 'pip install ".[fast]"' in result.stderr
