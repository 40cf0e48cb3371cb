"""PyTorch's calls, `save(data, file)` and `load(file)`, and what format version 2 adds."""

import io
import math
from collections import namedtuple
from pathlib import Path

import numpy as np
import pytest

import tinygrad_edu as tg
from tests.training.common import X, Y, bits, everything, stateful, train
from tinygrad_edu import nn, optim
from tinygrad_edu.nn import functional as F
from tinygrad_edu.training import files

TABLE = np.arange(6.0).reshape(2, 3)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.pt"


def version(path):
    return files.read(path)[1]["tinygrad_edu.format_version"]


def described(x):
    if isinstance(x, dict):
        return [(described(key), described(item)) for key, item in x.items()]
    if isinstance(x, list | tuple):
        return type(x), [described(item) for item in x]
    return type(x), repr(x), getattr(x, "dtype", None), getattr(x, "requires_grad", None)


@pytest.mark.parametrize(
    "data",
    [
        TABLE.T,
        tg.tensor(TABLE, dtype=tg.float32),
        [nn.Parameter(TABLE), tg.tensor([True]), tg.tensor(3), tg.Value(0.1)],
        [np.zeros((0, 2), np.uint8), np.array(1.5), np.float16(2), np.float64(1), np.True_],
        [None, True, 10**30, -0.0, 0.1, math.inf, math.nan, "é\ud800", (), {}],
        {"z": TABLE, "a": tg.tensor(TABLE)},
        {1: TABLE, "1": -TABLE, (2, None): {"dict": [], "array": "1"}},
        {"a/b": TABLE, "a": {"b": -TABLE}, "": 2 * TABLE, "data": 3 * TABLE},
        {"__metadata__": TABLE},
        {"tinygrad_edu.optimizer/0": TABLE},
    ],
)
def test_data_comes_back_as_it_was(path, data):
    tg.save(data, path)
    assert described(tg.load(path)) == described(data)


def test_open_files_and_writable_results(path):
    with path.open("wb") as file:
        tg.save([TABLE, tg.tensor(TABLE)], file)
        array, tensor = tg.load(path, map_location="cpu", weights_only=True)  # so it was flushed
    array[0] = tensor[0] = 9
    assert array.tolist() == tensor.tolist() == [[9, 9, 9], [3, 4, 5]]
    model, twin, file = nn.Linear(2, 2), nn.Linear(2, 2), io.BytesIO()
    tg.save(model=model, path=file)
    with pytest.raises(ValueError, match="seek"):
        tg.load(file)
    file.seek(0)
    tg.load(model=twin, path=file, optimizer=None)
    assert bits(twin.state_dict()) == bits(model.state_dict())


def test_a_model_and_its_state_dict_make_the_same_kind_of_file(path):
    (model, optimizer), (twin, _) = stateful(), stateful(1)
    weights = list(bits(model.state_dict()).items())
    for arguments in [(model, path), (model, path, optimizer), (model.state_dict(), path)]:
        tg.save(*arguments)
        assert (list(bits(tg.load(path)).items()), version(path)) == (weights, "1")
    tg.load(twin, path)
    assert bits(twin.state_dict()) == dict(weights)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"run": [nn.ReLU()]}, r"ReLU at run/0.*state_dict\(\)"),
        ({"seen": {1}}, "set at seen"),
        (namedtuple("Point", "x")(1), "Point"),
        (np.array(["a"]), "ndarray of <U1"),
        (np.ma.array([1.0], mask=True), "MaskedArray"),
    ],
)
def test_what_cannot_be_kept_is_refused(path, data, message):
    tg.save(1, path)
    with pytest.raises(TypeError, match=message):
        tg.save(data, path)
    assert tg.load(path) == 1


def test_mistakes_are_explained(path):
    model = nn.Linear(1, 1)
    tg.save({**model.state_dict(), "epoch": 3}, path)
    assert version(path) == "2"
    with pytest.raises(ValueError, match=r"not a state dict.*tg\.load\(path\)"):
        tg.load(model, path)
    with pytest.raises(ValueError, match="map_location"):
        tg.load(path, "cuda")
    with pytest.raises(TypeError, match="path or a binary file, not a dict"):
        tg.save(path, {})
    with path.open() as text, pytest.raises(TypeError, match='"rb"'):
        tg.load(text)
    files.write(path, {}, files.read(path)[1])
    with pytest.raises(ValueError, match=r"damaged.*weight"):
        tg.load(path)


def with_groups(schedule, seed=0):
    model, _ = stateful(seed)
    first = {"params": model[0].parameters(), "betas": (0.5, 0.6), "name": "first"}
    optimizer = optim.Adam([first, {"params": model[4].parameters(), "lr": 0.2}], lr=0.05)
    schedule(optimizer)
    return model, optimizer


@pytest.mark.parametrize(
    "schedule",
    [
        lambda o: optim.CosineAnnealingLR(o, 4),
        lambda o: optim.LambdaLR(o, lambda t: 0.9**t),
        lambda o: optim.OneCycleLR(o, [0.1, 0.2], 7),
        lambda o: optim.ReduceLROnPlateau(o, patience=1, threshold=0.9),
    ],
)
@pytest.mark.parametrize("by_hand", [False, True])
def test_groups_resume_exactly(path, schedule, by_hand):
    model, optimizer = with_groups(schedule)
    train(model, optimizer, 3)
    if by_hand:
        tg.save([x.state_dict() for x in (model, optimizer, optimizer.scheduler)], path)
        tg.manual_seed(5)
    else:
        tg.save(model, path, optimizer)
    assert len(set(train(model, optimizer, 4).lr)) > 1
    expected = everything(model, optimizer)

    model, optimizer = with_groups(schedule, seed=5)
    optimizer.param_groups[1].update(lr=9, initial_lr=9)
    if by_hand:
        for x, saved in zip((model, optimizer, optimizer.scheduler), tg.load(path), strict=True):
            x.load_state_dict(saved)
        tg.manual_seed(5)
    else:
        tg.load(model, path, optimizer)
    train(model, optimizer, 4)
    assert (everything(model, optimizer), version(path)) == (expected, "2")


def test_lbfgs_resumes_exactly(path):
    def go_on(model, optimizer):
        def closure():
            optimizer.zero_grad()
            (loss := F.cross_entropy(model(X), Y)).backward()
            return loss

        optimizer.step(closure)
        return bits(model.state_dict())

    models = nn.Linear(3, 2), nn.Linear(3, 2)
    first, second = ((x, optim.LBFGS(x.parameters(), 0.1, max_iter=4)) for x in models)
    before = go_on(*first)
    tg.save(first[0], path, first[1])
    tg.load(second[0], path, second[1])
    assert go_on(*second) == go_on(*first) != before


def test_a_version_1_run_goes_on_as_it_did_in_the_release_that_saved_it():
    """The file must never be made again: it stands for those that users have."""
    model = nn.Linear(2, 1)
    optimizer = optim.Adam(model.parameters())
    schedule = optim.CosineAnnealingLR(optimizer, T_max=99)
    tg.load(model, Path(__file__).with_name("format_1_adam.safetensors"), optimizer)
    x, y = [[0, 1], [1, 0], [2, 2], [3, 1]], [[1], [2], [0], [5]]
    tg.fit(model, optimizer, x, y, F.mse_loss, epochs=4, batch_size=1, scheduler=schedule)
    found = [*model.weight.tolist()[0], model.bias.item(), optimizer.lr]
    expected = [0.637736526568574, 0.23977871302574572, 0.17425010836154942, 0.08535533905932736]
    assert found == pytest.approx(expected, rel=1e-13)
