import pickle
import random

import numpy as np
import pytest

import tinygrad_edu as tg
from tests.testing.engines import CLOSURES, SLOTS, engine
from tinygrad_edu import nn
from tinygrad_edu.nn import scalar
from tinygrad_edu.testing import check_module

MODULE = """
class Mine(nn.Module):
    def __init__(self):
        self.w = nn.Parameter(tg.randn(3, 2))
        self.gain, self.b = nn.Parameter(tg.ones(2)), nn.Parameter(tg.zeros(2))
    def forward(self, x):
        return (x @ self.w * self.gain + self.b).relu()
"""
PLAIN = """
class Mine:  # batch norm and dropout, with no base class, that keeps its last output
    def __init__(self):
        self.gain, self.b = tg.ones(3, requires_grad=True), tg.zeros(3, requires_grad=True)
        self.running, self.calls = tg.zeros(3), np.zeros(1)
        self.shift = lambda z: z + self.b
    def parameters(self):
        return [self.gain, self.b]
    def __call__(self, x):
        mean = x.mean(0)
        with tg.no_grad():
            self.running += 0.1 * (mean - self.running)
        self.calls += 1
        self.out = self.shift(self.gain * (x - mean) / (x.var(0) + 1e-5).sqrt())
        return self.out * (np.random.rand(*x.shape) > 0.2)
"""
SCALAR = """
class Mine:
    def __init__(self):
        self.w, self.b = [V(0.5), V(-1.0), V(2.0)], V(0.0)
    def parameters(self):
        return self.w + [self.b]
    def __call__(self, x):
        return (sum((w * xi for w, xi in zip(self.w, x)), V(0.0)) + self.b).relu()
"""
BATCH = np.array([[1.0, -2.0, 0.5], [0.0, 0.0, 0.0], [2.0, 1.0, -1.0], [0.5, 3.0, 1.0]])
ROW, THEIRS = [1.0, -2.0, 0.5], engine(CLOSURES)


def built(source, right="", wrong="", kind=THEIRS):
    assert right in source
    names = {"np": np, "tg": tg, "nn": nn, "V": kind}
    exec(source.replace(right, wrong), names)
    return names["Mine"]()


@pytest.mark.parametrize(
    ("make", "x", "covered"),
    [
        (lambda: built(MODULE), BATCH, "(4, 3), with gradients for x, w, gain, b."),
        (lambda: built(MODULE), [[1, 2, 3]], "gradients for x, w"),
        (lambda: built(PLAIN), BATCH, "what is not trained: running"),
        (lambda: built(SCALAR), ROW, "gradients for w.0, w.1, w.2, b."),
        (lambda: built(SCALAR, kind=engine(SLOTS)), ROW, "w.0"),
        (lambda: built(SCALAR, kind=tg.Value), ROW, "x, w.0"),
        (lambda: scalar.MLP(3, [2, 1]), ROW, "layers.0.neurons.0.w.0"),
        (lambda: nn.Embedding(5, 2), [[0, 4], [1, 1]], "gradients for weight."),
        (lambda: nn.Sequential(nn.BatchNorm1d(3), nn.Dropout()).to(tg.float32), BATCH, "0.bias"),
        (lambda: nn.LSTM(3, 1), BATCH[:2], "weight_ih_l0"),
        (nn.ReLU, BATCH, "gradients for x."),
    ],
)
def test_a_right_layer_passes(make, x, covered):
    assert covered in str(check_module(make(), x, examples=5))


UNLISTED, CUT = "affects the output, but is missing from parameters", "graph is cut"
SLIPS = [
    (MODULE, "nn.Parameter(tg.ones(2))", "tg.ones(2, requires_grad=True)", f"gain {UNLISTED}"),
    (MODULE, "nn.Parameter(tg.randn(3, 2))", "nn.Parameter(tg.randn(3, 2)) / 2", "w is computed"),
    (MODULE, " + self.b", "", "lists b, but never uses it"),
    (MODULE, "* self.gain", "* self.gain.data", CUT),
    (MODULE, "x @", "x.detach() @", CUT),
    (MODULE, "+ self.b", "+ self.b + (self.b * self.b).data", f"with other weights.*{CUT}"),
    (MODULE, "return (", "return nn.Linear(2, 2)(", "once, in __init__"),
    (MODULE, "return (", "self.b = nn.Parameter(tg.zeros(2)); return (", "once, in __init__"),
    (MODULE, "return (", "(", "returns nothing"),
    (MODULE, "x @ self.w", "x @ self.w.T", r"Mine\(shape \(4, 3\).*ShapeError"),
    (PLAIN, "[self.gain, self.b]", "[self.gain]", f"b {UNLISTED}"),
    (PLAIN, "[self.gain, self.b]", "[self.gain, self.b, self.b]", "b is listed twice"),
    (PLAIN, "[self.gain, self.b]", "[self.gain.data]", "the nodes themselves"),
    (PLAIN, "x.mean(0)", "x.mean(0).detach()", CUT),
    (SCALAR, "self.w + [self.b]", "self.w", f"b {UNLISTED}"),
    (SCALAR, "+ self.b)", "+ self.b.data)", f"b.grad is 0.*{CUT}"),
    (SCALAR, ".relu()", ".data", CUT),
]


@pytest.mark.parametrize(("source", "right", "wrong", "named"), SLIPS, ids=[x[2] for x in SLIPS])
def test_a_planted_slip_is_named(source, right, wrong, named):
    with pytest.raises(AssertionError, match=f"(?s){named}"):
        check_module(built(source, right, wrong), ROW if source is SCALAR else BATCH)


def test_a_reference_catches_a_wrong_output_on_one_row():
    def reference(layer, x):
        return (x @ layer.w * layer.gain + layer.b).relu()

    assert check_module(built(MODULE), BATCH, reference=reference, examples=3)
    with pytest.raises(AssertionError, match=r"^Mine\(\[\[[^]]*\]\]\).*\nthe output is"):
        check_module(built(MODULE, "+ self.b", "- self.b"), BATCH, reference=reference)


@pytest.mark.parametrize("source", [PLAIN, SCALAR, MODULE])
def test_the_layer_and_the_random_streams_are_left_as_they_were(source):
    layer, x = built(source), ROW if source is SCALAR else tg.tensor(BATCH)
    (layer(x) if source is SCALAR else layer(x).sum()).backward()

    def state():
        nodes = [*layer.parameters(), *[v for v in vars(layer).values() if hasattr(v, "grad")]]
        numbers = [(np.array(p.data).tolist(), np.array(p.grad).tolist()) for p in nodes]
        streams = random.getstate(), np.random.get_state(), tg.engine.random.source()
        held = {name: id(v) for name, v in vars(layer).items()}
        return numbers, held, str(getattr(layer, "calls", "")), pickle.dumps(streams)

    before = state()
    check_module(layer, x, examples=3)
    assert state() == before


def test_it_wants_a_layer():
    with pytest.raises(TypeError, match="needs a layer"):
        check_module(nn.Linear, BATCH)


@pytest.mark.parametrize("uses_b", [True, False])
def test_in_a_students_own_engine_an_unused_weight_is_told_from_a_dead_one(uses_b):
    own = engine(CLOSURES)

    class Unit:
        def __init__(self):
            self.w, self.b = own(0.5), own(-1000.0)

        def __call__(self, x):
            return self.w * x[0] + (self.b.relu() if uses_b else 0)

        def parameters(self):
            return [self.w, self.b]

    if uses_b:
        check_module(Unit(), [1.0])
    else:
        with pytest.raises(AssertionError, match="lists b, but never uses it"):
            check_module(Unit(), [1.0])
