import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu.utils.data import RandomSampler, Subset, TensorDataset, random_split
from tinygrad_edu.utils.data.dataloader import DataLoader, default_collate


def table(kind=TensorDataset):
    return kind(tg.arange(20) * 0.5, tg.arange(20))


def labels(loader):
    return [label for _, y in loader for label in y.tolist()]


def test_each_epoch_has_a_new_order_that_the_seed_decides():
    loader = DataLoader(table(), 6, shuffle=True, num_workers=4, pin_memory=True)
    tg.manual_seed(0)
    first, second = labels(loader), labels(loader)
    assert first != second
    assert sorted(first) == sorted(second) == list(range(20))
    assert all((2 * x).tolist() == y.tolist() for x, y in loader)
    tg.manual_seed(0)
    assert labels(loader) == first


def test_a_generator_spares_the_global_stream():
    tg.manual_seed(0)
    orders = [labels(DataLoader(table(), 6, True, generator=tg.Generator(1))) for _ in range(2)]
    assert orders[0] == orders[1]
    assert tg.rand(1).item() == np.random.default_rng(0).random()


def test_an_endless_sampler_is_lazy():
    sampler = RandomSampler(table(), replacement=True, num_samples=10**10)
    loader = DataLoader(table(), 100, sampler=sampler)
    assert (len(loader), next(iter(loader))[0].shape) == (10**8, (100,))


def test_a_batch_of_a_tensor_dataset_is_one_indexing(monkeypatch):
    calls, fetch = [], TensorDataset.__getitem__
    monkeypatch.setattr(TensorDataset, "__getitem__", lambda *x: calls.append(x) or fetch(*x))
    assert labels(DataLoader(Subset(table(), range(4, 12)), 4)) == list(range(4, 12))
    assert len(calls) == 2


def test_a_subclass_is_asked_for_each_sample():
    class Parity(TensorDataset):
        def __getitem__(self, i):
            return self.tensors[0][i], int(i) % 2

    assert labels(DataLoader(Subset(table(Parity), [3, 4, 5]), 2)) == [1, 0, 1]


def test_a_write_to_a_batch_spares_the_dataset():
    rows = table()
    next(iter(DataLoader(rows, 20)))[1][:] = 0
    assert rows[5][1].item() == 5


@pytest.mark.parametrize(
    ("mistake", "error", "message"),
    [
        (lambda: TensorDataset(tg.ones(2), tg.ones(3)), ValueError, "equally many rows"),
        (lambda: DataLoader(table(), 0), ValueError, "batch_size"),
        (lambda: DataLoader(table(), 2, True, [0]), ValueError, "shuffle=True"),
        (lambda: DataLoader([], shuffle=True), ValueError, "empty"),
        (lambda: DataLoader(iter([1])), TypeError, "__getitem__"),
        (lambda: DataLoader(table(), batch_sampler=[[0]]), TypeError, "batch_sampler"),
        (lambda: random_split(table(), [5, 5]), ValueError, "sum to 20"),
        (lambda: random_split(table(), [25, -5]), ValueError, "-5"),
        (lambda: default_collate([tg.ones(2), tg.ones(3)]), ValueError, "Pad"),
        (lambda: default_collate([[1], [1, 2]]), ValueError, "differ in length"),
        (lambda: default_collate([None]), TypeError, "NoneType"),
    ],
)
def test_mistakes_are_explained(mistake, error, message):
    with pytest.raises(error, match=message):
        mistake()
