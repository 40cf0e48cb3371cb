"""A compiled step writes in place, so every way of going back in time is tested again with one."""

import numpy as np
import pytest

import tinygrad_edu as tg
from tests.training.common import X, Y, after, bits, everything, stateful, train

COMPILED = {"compile": True, "batch_size": 11}  # one shape of batch, so one compilation


def test_compiled_training_follows_eager_training():
    options = {"validation": (X, Y), "snapshots": True, "batch_size": 11}
    eager, compiled = (train(*stateful(), 3, compile=c, **options) for c in (False, True))
    assert compiled.loss == pytest.approx(eager.loss, rel=1e-6)
    assert compiled.validation_loss == pytest.approx(eager.validation_loss, rel=1e-6)
    for ours, theirs in zip(compiled.snapshots, eager.snapshots, strict=True):
        np.testing.assert_allclose(ours["0.weight"], theirs["0.weight"], rtol=1e-6)


def test_a_checkpoint_resumes_with_the_same_bits(tmp_path):
    model, optimizer = stateful()
    train(
        model,
        optimizer,
        2,
        callback=lambda _: tg.save(model, tmp_path / "m", optimizer),
        **COMPILED,
    )
    model, optimizer = stateful(seed=1)
    tg.load(model, tmp_path / "m", optimizer)
    train(model, optimizer, 2, **COMPILED)
    assert everything(model, optimizer) == after(4, **COMPILED)


def test_patience_brings_back_the_best_epoch():
    model, optimizer = stateful()
    history = train(model, optimizer, 50, validation=(X, 1 - Y), patience=2, **COMPILED)
    assert history.stopped_early
    assert everything(model, optimizer) == after(history.best_epoch, **COMPILED)


def test_a_bad_label_in_the_last_batch_changes_nothing():
    model, optimizer = stateful()
    train(model, optimizer, 1, **COMPILED)
    with pytest.raises(tg.LabelError):
        train(model, optimizer, 1, y=[*Y[:-1], 2], shuffle=False, **COMPILED)
    assert everything(model, optimizer) == after(1, **COMPILED)


def test_divergence_leaves_the_last_weights_that_gave_a_finite_loss():
    def ruin(history):
        optimizer.lr = 1e308

    model, optimizer = stateful()
    with pytest.raises(tg.DivergenceError, match="epoch 2"):
        train(model, optimizer, 5, callback=ruin, **COMPILED)
    assert bits(model.state_dict()) == after(1, **COMPILED)["weights"]
