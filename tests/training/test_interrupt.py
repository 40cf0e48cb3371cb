import itertools
import signal
import sys

import pytest

import tinygrad_edu as tg
from tests.training.common import X, Y, after, everything, stateful, train
from tinygrad_edu.nn import functional as F
from tinygrad_edu.training.restore_point import RestorePoint
from tinygrad_edu.training.run import Run


def ctrl_c_at_call(number):
    """A loss that sends this process a real Ctrl-C."""
    calls = itertools.count(1)

    def loss(output, target):
        if next(calls) == number:
            signal.raise_signal(signal.SIGINT)
        return F.cross_entropy(output, target)

    return loss


@pytest.fixture(autouse=True)
def usual_handler():
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job has none
    yield
    signal.signal(signal.SIGINT, before)


def test_training_goes_on_after_ctrl_c_as_if_it_had_not_happened():
    model, optimizer = stateful()
    history = train(model, optimizer, 5, loss=ctrl_c_at_call(8))
    assert (history.interrupted, history.epochs) == (True, 2)
    assert not train(model, optimizer, 3).interrupted
    assert everything(model, optimizer) == after(5)


def test_ctrl_c_in_the_callback_keeps_that_epoch():
    def callback(history):
        raise KeyboardInterrupt

    model, optimizer = stateful()
    assert train(model, optimizer, 5, callback=callback).epochs == 1
    assert everything(model, optimizer) == after(1)


def test_with_patience_ctrl_c_leaves_the_best_epoch():
    model, optimizer = stateful()
    history = train(model, optimizer, 9, loss=ctrl_c_at_call(20), validation=(X, 1 - Y), patience=9)
    assert history.best_epoch < history.epochs == 4
    assert everything(model, optimizer) == after(history.best_epoch)


def test_a_second_ctrl_c_cannot_stop_the_tidying_up(monkeypatch):
    def interrupted_once(point):
        monkeypatch.undo()
        raise KeyboardInterrupt

    monkeypatch.setattr(RestorePoint, "restore", interrupted_once)
    model, optimizer = stateful()
    assert train(model, optimizer, 5, loss=ctrl_c_at_call(5)).epochs == 1
    assert everything(model, optimizer) == after(1)


def interrupted_at_line(number, action):
    """Run `action`, with Ctrl-C at that line of the library's code since the first epoch began."""
    lines = None

    def trace(frame, event, argument):
        nonlocal lines
        if lines is None and frame.f_code is Run.one_epoch.__code__:
            lines = itertools.count()
        if lines is None or not frame.f_globals.get("__name__", "").startswith("tinygrad_edu"):
            return None
        if event == "line" and next(lines) == number:
            raise KeyboardInterrupt
        return trace

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        return action(), next(lines)
    finally:
        sys.settrace(before)


def test_ctrl_c_at_any_line_leaves_a_whole_number_of_epochs():
    def run():
        parts[:] = stateful()
        return train(*parts, 2, batch_size=11, validation=(X[:4], Y[:4]), snapshots=True)

    parts, seen = [], set()
    expected = [after(epochs, batch_size=11) for epochs in range(3)]
    run()  # which fills some caches, and so runs a few more lines than later ones
    _, lines = interrupted_at_line(-1, run)
    for number in [*range(0, lines - 200, 211), *range(lines - 200, lines - 55, 3)]:
        history, _ = interrupted_at_line(number, run)
        epochs = history.epochs
        assert history.interrupted
        assert everything(*parts) == expected[epochs]
        assert (
            len(history.validation_loss) == len(history.lr) == len(history.snapshots) - 1 == epochs
        )
        assert history.snapshot_epochs == list(range(epochs + 1))
        assert (history.best_epoch is None) == (epochs == 0)
        assert tg.is_grad_enabled()
        assert all(module.training for module in parts[0].modules())
        seen.add(epochs)
    assert seen == {0, 1, 2}
