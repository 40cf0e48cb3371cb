import io
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import tinygrad_edu as tg
from tests.training.common import X, Y, after, bits, everything, stateful, train
from tinygrad_edu import nn, optim
from tinygrad_edu.datasets import Dataset
from tinygrad_edu.nn import functional as F
from tinygrad_edu.nn.data import outputs


def batches_seen(rows, model=None, **options):
    model = model or nn.Linear(1, 1)
    seen = []

    def loss(output, target):
        seen.append(target.tolist())
        return output.mean()

    x = np.arange(rows, dtype=float)[:, None]
    tg.fit(model, optim.SGD(model.parameters()), x, np.arange(rows), loss, **options)
    return seen


def test_fit_is_the_loop_that_a_student_would_write():
    model, optimizer = stateful()
    losses = []
    for _ in range(3):
        order, total = tg.randperm(len(X)).data, 0
        for rows in np.split(order, [8, 16]):
            loss = F.cross_entropy(model(X[rows]), Y[rows])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            total += loss.item() * len(rows)
        optimizer.scheduler.step()
        losses.append(total / len(X))
    assert everything(model, optimizer) == after(3)
    history = train(*stateful(), 3)
    assert history.loss == pytest.approx(losses, rel=1e-14)
    assert history.lr == [0.05, 0.05, 0.025]


def test_two_calls_give_the_same_bits_as_one_twice_as_long():
    model, optimizer = stateful()
    train(model, optimizer, 3)
    train(model, optimizer, 3)
    assert everything(model, optimizer) == after(6)


def test_watching_changes_nothing():
    assert after(3, validation=(X, Y), snapshots=True, callback=print) == after(3)


def test_each_epoch_sees_every_row_once_in_a_new_order():
    seen = batches_seen(10, epochs=2, batch_size=4)
    assert [len(batch) for batch in seen] == [4, 4, 2] * 2
    first, second = np.concatenate(seen[:3]).tolist(), np.concatenate(seen[3:]).tolist()
    assert sorted(first) == sorted(second) == list(range(10))
    assert first != second


def test_batches_without_shuffling():
    assert batches_seen(5, epochs=1, batch_size=2, shuffle=False) == [[0, 1], [2, 3], [4]]
    assert batches_seen(3, epochs=2) == batches_seen(3, epochs=2, batch_size=99) == [[0, 1, 2]] * 2
    assert batches_seen(3, epochs=0) == []


def test_under_batch_norm_a_last_row_joins_the_batch_before():
    seen = batches_seen(5, nn.BatchNorm1d(1), epochs=1, batch_size=2, shuffle=False)
    assert seen == [[0, 1], [2, 3, 4]]


@pytest.mark.parametrize(
    ("x", "y"),
    [
        (X.tolist(), Y.tolist()),
        (pd.DataFrame(X), pd.Series(Y, index=range(100, 122))),
        (pd.DataFrame(X).convert_dtypes(), pd.Series(Y, dtype="category")),
        (tg.Tensor(X), tg.Tensor(Y)),
        (np.asfortranarray(X), Y.astype(bool)),
        (X.astype(">f8"), Y.astype(float)),
    ],
)
def test_every_kind_of_table_trains_alike(x, y):
    assert after(2, x=x, y=y) == after(2)


def test_a_scalar_network_learns_xor():
    model = nn.scalar.MLP(2, [4, 1], activation="tanh")
    x, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [-1, 1, 1, -1]
    optimizer = optim.Adam(model.parameters(), lr=0.1)
    history = tg.fit(model, optimizer, x, y, F.mse_loss, 60, validation=(x, y), snapshots=30)
    assert np.sign(outputs(model, x)).tolist() == y
    assert history.validation_loss[:-1] == pytest.approx(history.loss[1:])
    assert bits(history.snapshots[-1]) == bits(model.state_dict())


def test_a_loss_written_value_by_value():
    def loss(scores, targets):
        return sum((score - target) ** 2 for score, target in zip(scores, targets, strict=True))

    model = nn.scalar.Neuron(1, nonlin=False)
    tg.fit(model, optim.SGD(model.parameters(), 0.3), [[0], [1]], [1, 3], loss)
    assert [p.data for p in model.parameters()] == pytest.approx([2, 1])


def test_integers_reach_an_embedding():
    model = nn.Embedding(3, 3)
    tokens = np.array([0, 1, 2], np.uint8)
    tg.fit(model, optim.SGD(model.parameters(), 3), tokens, [1, 2, 0], F.cross_entropy, 20, 2)
    assert outputs(model, tokens).argmax(1).tolist() == [1, 2, 0]


@pytest.mark.parametrize("x", [X, (X * 10).astype(int)])
def test_a_float32_model_computes_in_float32(x):
    def loss(output, target):
        dtypes.update([output.dtype, target.dtype])
        return F.mse_loss(output, target)

    model, dtypes = nn.Linear(3, 3).to(tg.float32), set()
    tg.fit(model, optim.Adam(model.parameters()), x, X, loss, epochs=2, batch_size=8)
    assert dtypes == {np.dtype(np.float32)}


def test_with_no_y_the_input_is_its_own_target():
    def run(y, validation):
        tg.manual_seed(0)
        model = nn.Linear(3, 3)
        model.loss = F.mse_loss
        history = tg.fit(
            model, optim.SGD(model.parameters(), 0.1), X, y, None, 3, 8, True, validation
        )
        return history.loss, history.validation_loss

    assert run(None, X[:5]) == run(None, Dataset(X[:5], Y[:5]))
    assert run(None, X[:5]) == run(X, (X[:5], None)) == run(X.copy(), (X[:5], X[:5]))


def test_training_is_in_train_mode_and_each_mode_comes_back():
    class Spy(nn.Module):
        def forward(self, x):
            calls.append((self.training, tg.is_grad_enabled()))
            return x

    model, calls = nn.Sequential(nn.Linear(3, 2), Spy()).eval(), []
    model[0].train()
    with tg.no_grad():
        optimizer = optim.SGD(model.parameters())
        train(
            model, optimizer, 2, batch_size=None, validation=(X, Y), callback=lambda _: model.eval()
        )
    assert calls == [(True, True), (False, False)] * 2
    assert [module.training for module in model.modules()] == [False, True, False]


def test_a_module_tree_with_no_buffers_is_walked_a_fixed_number_of_times(monkeypatch):
    def walks(epochs):
        calls.clear()
        model = nn.Sequential(nn.Linear(3, 2), nn.Dropout())
        optimizer = optim.SGD(model.parameters())
        train(model, optimizer, epochs, validation=(X, Y), snapshots=True, patience=9, callback=id)
        return len(calls)

    members, calls = nn.Module._members, []
    monkeypatch.setattr(nn.Module, "_members", lambda *a: calls.append(1) or members(*a))
    assert walks(1) == walks(4) > 0


def test_validation_loss_is_the_mean_over_rows_in_eval_mode():
    model, optimizer = stateful()
    history = train(model, optimizer, 2, validation=(X[:11], Y[:11]))
    expected = F.cross_entropy(model.eval()(X[:11]), Y[:11]).item()
    assert history.validation_loss[1] == pytest.approx(expected, rel=1e-14)


@pytest.mark.parametrize(("epochs", "stopped"), [(100, True), (6, False)])
def test_patience_leaves_the_best_weights(epochs, stopped):
    model = nn.Linear(1, 1, bias=False)
    model.weight.data[...] = 0  # it climbs by 1 an epoch, past the validation target of 4
    optimizer = optim.SGD(model.parameters(), lr=1)
    history = tg.fit(
        model, optimizer, [[1]], [[50]], F.l1_loss, epochs, validation=([[1]], [[4]]), patience=3
    )
    assert history.validation_loss == [3, 2, 1, 0, 1, 2, 3][:epochs]
    assert (history.best_epoch, history.stopped_early) == (4, stopped)
    assert model.weight.item() == 4


def test_the_best_epoch_comes_back_with_its_optimizer():
    model, optimizer = stateful()
    history = train(model, optimizer, 50, validation=(X, 1 - Y), patience=2)
    assert history.epochs == history.best_epoch + 2
    assert everything(model, optimizer) == after(history.best_epoch)


def test_without_patience_the_last_weights_stay():
    assert after(5, validation=(X, 1 - Y)) == after(5)


def test_a_callback_sees_each_epoch_and_only_true_stops():
    answers = iter([None, [1], np.False_, np.True_])
    seen = []
    history = train(*stateful(), 9, callback=lambda h: seen.append(h.epochs) or next(answers))
    assert seen == [1, 2, 3, 4]
    assert repr(history) == f"History(4 epochs, loss {history.loss[-1]:.4g}, stopped early)"


@pytest.mark.parametrize(
    ("snapshots", "epochs"), [(False, []), (True, [0, 1, 2, 3]), (2, [0, 2, 3])]
)
def test_snapshots_run_from_before_training_to_the_end(snapshots, epochs):
    history = train(*stateful(), 3, snapshots=snapshots)
    assert history.snapshot_epochs == epochs
    assert [bits(state) for state in history.snapshots] == [after(n)["weights"] for n in epochs]


def test_a_snapshot_is_a_copy():
    model, optimizer = stateful()
    train(model, optimizer, 1, snapshots=True).snapshots[-1]["0.weight"][...] = 0
    assert model[0].weight.data.all()


def changed(array, place, value):
    array = array.astype(object)
    array[place] = value
    return array


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        (
            {"y": Y[:-1]},
            tg.ShapeError,
            r"x has 22 rows but y has 21 \(shapes \(22, 3\) and \(21,\)",
        ),
        ({"x": X[:0], "y": Y[:0]}, tg.DataError, "x has no rows"),
        ({"x": changed(X, (20, 1), np.nan)}, tg.DataError, "row 20, column 1"),
        ({"y": changed(Y, 21, "cat")}, tg.DataError, r"y has text \('cat'\) at row 21"),
        ({"y": changed(Y, 21, 2), "shuffle": False}, tg.LabelError, "one is 2"),
        ({"y": changed(Y, 21, 0.5), "shuffle": False}, tg.LabelError, "one is 0.5"),
        ({"x": X[:, :2]}, tg.ShapeError, "expects 3 features"),
        ({"x": X[:, 0]}, tg.ShapeError, "For one feature"),
        ({"validation": (X, Y + 1)}, tg.LabelError, "one is 2"),
        ({"validation": (X[:, :2], Y)}, tg.ShapeError, "expects 3 features"),
        ({"validation": (X, Y[:3])}, tg.ShapeError, "validation x has 22 rows"),
        ({"validation": 0.2}, TypeError, "a pair"),
        ({"patience": 3}, ValueError, "pass validation="),
        ({"patience": 0, "validation": (X, Y)}, ValueError, "for patience"),
        ({"epochs": -1}, ValueError, "for epochs"),
        ({"batch_size": 0}, ValueError, "for batch_size"),
        ({"batch_size": 2.5}, ValueError, "for batch_size"),
        ({"snapshots": "yes"}, ValueError, "for snapshots"),
        ({"callback": 3}, TypeError, "callback must"),
        ({"loss": None}, TypeError, "Sequential has no loss"),
        ({"loss": "mse"}, TypeError, "loss=F.mse_loss"),
        ({"loss": lambda out, y: out}, tg.ShapeError, "one number"),
        ({"loss": lambda out, y: out.sum().item()}, TypeError, "not a float"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(options, error, message):
    model, optimizer = stateful()
    train(model, optimizer, 1)
    with pytest.raises(error, match=message):
        train(model, optimizer, **{"epochs": 2, **options})
    assert everything(model, optimizer) == after(1)


def test_parts_that_do_not_belong_together_are_refused():
    (model, optimizer), (_, other) = stateful(), stateful()
    with pytest.raises(ValueError, match="none of this model's parameters"):
        train(model, other, 1)
    with pytest.raises(ValueError, match="made for this optimizer"):
        tg.fit(model, optimizer, X, Y, scheduler=other.scheduler)
    with pytest.raises(TypeError, match="a module and an optimizer"):
        tg.fit(model, X, Y)
    with pytest.raises(ValueError, match="frozen"):
        train(model.requires_grad_(False), optimizer, 1)


@pytest.mark.parametrize(
    ("stored", "order", "batch_size"),
    [("f8", "C", 100), ("f4", "F", 100), ("f2", "C", 100), ("u1", "C", 100), ("f8", "C", None)],
)
def test_a_memory_mapped_array_is_never_copied_whole(tmp_path, stored, order, batch_size):
    shape = (10_000, 400)
    np.save(tmp_path / "x.npy", np.ones(shape, stored, order))
    x = np.load(tmp_path / "x.npy", mmap_mode="r")
    y = np.zeros(len(x), int)
    model = tg.models.LogisticRegression(shape[1])
    optimizer = optim.SGD(model.parameters())
    tracemalloc.start()
    try:
        tg.fit(model, optimizer, x, y, epochs=1, batch_size=batch_size, validation=(x, y))
        predictions = model.predict(x)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert predictions.shape == y.shape
    assert peak < x.nbytes / 2


def test_a_dataset_serves_as_validation():
    losses = [train(*stateful(), 2, validation=v).validation_loss for v in [(X, Y), Dataset(X, Y)]]
    assert losses[0] == losses[1]


class Terminal(io.StringIO):
    def isatty(self):
        return True


class Notebook(io.StringIO):
    __module__ = "ipykernel.iostream"


@pytest.mark.parametrize(
    ("name", "kind", "progress", "shown"),
    [
        ("stderr", io.StringIO, None, False),
        ("stderr", io.StringIO, True, True),
        ("stderr", Terminal, None, True),
        ("stderr", Terminal, False, False),
        ("stdout", Notebook, None, True),
    ],
)
def test_the_bar_shows_only_where_it_is_watched(monkeypatch, capsys, name, kind, progress, shown):
    stream = kind()
    monkeypatch.setattr(sys, name, stream)
    history = train(*stateful(), 3, progress=progress)
    text = stream.getvalue()
    assert ("3/3" in text and f"loss {history.loss[-1]:.4g}" in text) if shown else not text
    assert capsys.readouterr() == ("", "")
