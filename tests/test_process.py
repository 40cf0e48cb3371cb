"""The library leaves its process alone, and works in others."""

import pickle
import platform
import subprocess
import sys
from collections import deque
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import cross_val_score

import tinygrad_edu as tg
from tinygrad_edu.sklearn import Classifier

ROOT = Path(tg.__file__).parents[1]


def printed_by(program):
    return subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, text=True).split()


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="it is about glibc's malloc")
def test_large_arrays_still_go_back_to_the_system():
    program = """
import numpy as np, tinygrad_edu as tg
def resident(): return int(open("/proc/self/statm").read().split()[1]) * 4096
tg.nn.Linear(200, 200)(np.ones((200, 200))).sum().backward()
before = resident()
arrays = [np.ones(2**21) for _ in range(13)]
del arrays[:12]
print((resident() - before) // 2**24)
"""
    assert int(*printed_by(program)) <= 2


def test_the_source_counts_no_references_and_inspects_no_frames():
    for file in (ROOT / "tinygrad_edu").rglob("*.py"):
        text = file.read_text(encoding="utf-8")
        assert not any(word in text for word in ("getrefcount", "_getframe", "currentframe")), file


def test_an_op_from_a_script_goes_to_workers_and_through_pickle():
    program = """
import pickle, numpy as np, tinygrad_edu as tg
from sklearn.model_selection import cross_val_score
from tinygrad_edu.sklearn import Classifier
sinh = tg.Op("sinh", np.sinh, lambda g, out, x: g * cosh(x))
cosh = tg.Op("cosh", np.cosh, lambda g, out, x: g * sinh(x))
iris = tg.datasets.iris()
model = Classifier(model_options={"activation": sinh}, epochs=3, lr=0.01, random_state=0)
scores = [cross_val_score(model, iris.x, iris.y, cv=2, n_jobs=n).tolist() for n in (1, 2, 2)]
print(scores[0] == scores[1] == scores[2], tg.grad(pickle.loads(pickle.dumps(sinh)))(0.0))
"""
    assert printed_by(program) == ["True", "1.0"]


def test_manual_seed_reaches_workers():
    iris = tg.datasets.iris()

    def scores(seed, n_jobs):
        tg.manual_seed(seed)
        model = Classifier(epochs=1)
        return cross_val_score(model, iris.x, iris.y, cv=2, n_jobs=n_jobs, scoring="neg_log_loss")

    assert list(scores(0, 2)) == list(scores(0, 2)) == list(scores(0, 1)) != list(scores(1, 2))


def test_manual_seed_still_decides_for_a_clone_made_earlier():
    tg.manual_seed(0)
    model, losses = clone(Classifier(epochs=1)), []
    for seed in (1, 2, 1):
        tg.manual_seed(seed)
        losses.append(model.fit([[0.0], [1.0]], [0, 1]).history_.loss)
    assert losses[0] == losses[2] != losses[1]


@pytest.mark.parametrize("dropped_at_once", [True, False])
def test_a_generator_that_is_dropped_inside_no_grad(dropped_at_once):
    def samples():
        with tg.no_grad():
            yield

    def callback(history):
        kept.append(samples())
        next(kept[-1])
        if dropped_at_once:
            kept.clear()

    kept, model = [], tg.models.LinearRegression(1)
    optimizer = tg.optim.SGD(model.parameters(), 0.1)
    history = tg.fit(model, optimizer, [[1.0]], [3.0], epochs=3, callback=callback)
    with tg.no_grad():
        kept.clear()
        assert not tg.is_grad_enabled()
    assert history.loss[2] < history.loss[1] < history.loss[0]
    assert (tg.Value(1.0) * 2).requires_grad


@pytest.mark.parametrize("holder", [deque, lambda items: pd.Series(items, dtype=object)])
def test_numpy_finds_tensors_in_any_container(holder):
    stacked = np.stack(holder([tg.ones(2), tg.zeros(2)]))
    assert (type(stacked), stacked.tolist()) == (np.ndarray, [[1, 1], [0, 0]])
    with pytest.raises(tg.TrackedError):
        np.stack(deque([tg.ones(2, requires_grad=True)]))


def test_a_model_that_the_first_release_pickled():
    layer, w = pickle.loads(Path(__file__).with_name("release_1.pickle").read_bytes())
    (layer([1.0, 1.0]) + w * 2).backward()
    assert (layer.weight.tolist(), layer.weight.grad.tolist()) == ([[1, 2]], [[1, 1]])
    assert (w.data, w.grad, w.label) == (3, 2, "w")
