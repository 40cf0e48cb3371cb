"""Weights move both ways between a Sequential here and the same one in PyTorch."""

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

import tinygrad_edu as tg
from tests.pytorch.compare import assert_same, compare, normal


def dense(nn):
    layers = nn.Linear(3, 5), nn.BatchNorm1d(5), nn.Tanh(), nn.Dropout(), nn.LayerNorm(5)
    return nn.Sequential(*layers, nn.Sequential(nn.ReLU(), nn.Linear(5, 2, bias=False)))


def convolutional(nn):
    convolution = nn.Conv2d(2, 3, (3, 2), padding=1)
    return nn.Sequential(convolution, nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(18, 2))


def embedding(nn):
    return nn.Sequential(nn.Embedding(7, 3), nn.Flatten(), nn.Linear(12, 2))


def recurrent(nn):
    return nn.Sequential(nn.Linear(3, 3), nn.RNN(3, 4, batch_first=True))


rng = np.random.default_rng(0)
CASES = [
    (dense, rng.normal(size=(6, 3))),
    (convolutional, rng.normal(size=(6, 2, 4, 5))),
    (embedding, rng.integers(7, size=(6, 4))),
    (recurrent, rng.normal(size=(6, 5, 3))),
]


@pytest.mark.parametrize(("make", "x"), CASES)
@pytest.mark.parametrize(("dtype", "tolerance"), [("float64", 1e-12), ("float32", 1e-5)])
@pytest.mark.parametrize("to_pytorch", [True, False])
def test_the_same_network_gives_the_same_outputs(tmp_path, make, x, dtype, tolerance, to_pytorch):
    torch.manual_seed(0)
    path = tmp_path / "weights.safetensors"
    ours, theirs = make(tg.nn).to(dtype), make(torch.nn).to(getattr(torch, dtype))
    x = x.astype(dtype) if x.dtype.kind == "f" else x
    if to_pytorch:
        ours(x)  # which moves the running statistics
        tg.save(ours, path)
        theirs.load_state_dict(load_file(path), strict=True)
    else:
        theirs(torch.from_numpy(x))
        save_file(theirs.state_dict(), path)
        tg.load(ours, path)
    found, expected = ours.eval()(x), theirs.eval()(torch.from_numpy(x))
    if make is recurrent:
        found, expected = found[0], expected[0]
    np.testing.assert_allclose(found.data, expected.detach().numpy(), rtol=0, atol=tolerance)


def test_a_file_from_torch_save_is_refused_with_the_way_to_make_one(tmp_path):
    torch.save(torch.nn.Linear(1, 1).state_dict(), tmp_path / "weights.pt")
    with pytest.raises(ValueError, match=r"weights\.pt.*safetensors\.torch\.save_file"):
        tg.load(tg.nn.Linear(1, 1), tmp_path / "weights.pt")


@pytest.mark.parametrize("zipped", [True, False])
def test_a_pickle_is_named_as_one(tmp_path, zipped):
    torch.save({"epoch": 3}, tmp_path / "run.pt", _use_new_zipfile_serialization=zipped)
    with pytest.raises(ValueError, match=r"run\.pt.*pickle.*safetensors\.torch\.save_file"):
        tg.load(tmp_path / "run.pt")


@pytest.mark.parametrize("wrap", [np.asarray, tg.tensor])
def test_a_saved_state_dict_loads_in_pytorch(tmp_path, wrap):
    weights = dense(tg.nn).state_dict()
    tg.save({name: wrap(x) for name, x in weights.items()}, tmp_path / "model.pt")
    theirs = dense(torch.nn).double()
    theirs.load_state_dict(load_file(tmp_path / "model.pt"))
    assert_same(weights, theirs.state_dict())


@pytest.mark.parametrize("location", [None, "cpu", {"cuda:0": "cpu"}, lambda storage, _: storage])
def test_what_comes_back(tmp_path, location):
    def there_and_back(lib):
        w = lib.tensor(normal(2, 3), requires_grad=True)
        with (tmp_path / "run.pt").open("wb") as file:
            lib.save({"w": w, "more": [normal(2), (w.T * 2, "text", None)], 3: 0.5}, file)
        found = lib.load(tmp_path / "run.pt", location, weights_only=False)
        array, pair = found["more"]
        return found, found["w"].requires_grad, type(array).__name__, type(pair).__name__

    compare(there_and_back)
