import errno
import json
import os
import pickle
import random
import signal
import stat
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import tinygrad_edu as tg
from tests.training.common import X, after, bits, everything, stateful, train
from tinygrad_edu import nn, optim
from tinygrad_edu.nn import functional as F
from tinygrad_edu.training import files

HERE = Path(__file__).parent
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files and signals")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.safetensors"


@pytest.fixture
def saved(path):
    """A checkpoint with an optimizer."""
    model, optimizer = stateful()
    train(model, optimizer, 3)
    tg.save(model, path, optimizer)
    return path


def in_new_process(code, path):
    start = "import sys; from tests.training.common import *; path = sys.argv[1]\n"
    command = [sys.executable, "-c", start + code, path]
    return subprocess.run(command, cwd=HERE.parents[1], capture_output=True, text=True, check=False)


def test_going_on_in_a_new_process_gives_the_same_bits_as_never_stopping(saved):
    result = in_new_process(
        "model, optimizer = stateful(seed=99); tg.load(model, path, optimizer)\n"
        "train(model, optimizer, 4); print(everything(model, optimizer))",
        saved,
    )
    assert result.stdout.strip() == str(after(7)), result.stderr


@pytest.mark.parametrize("dtype", [tg.float32, tg.float64])
@pytest.mark.parametrize(
    "settings",
    [
        {"kind": optim.SGD, "momentum": 0.9, "dampening": 0.5},
        {"kind": optim.AdamW, "betas": (0.8, 0.9)},
        {"kind": optim.RMSprop, "centered": True, "momentum": 0.5},
    ],
)
def test_each_optimizer_resumes_with_its_saved_settings(path, settings, dtype):
    model, optimizer = stateful(**settings)
    optim.CosineAnnealingLR(optimizer, T_max=5)
    train(model.to(dtype), optimizer, 2)
    tg.save(model, path, optimizer)
    train(model, optimizer, 2)
    expected = everything(model, optimizer)

    model, optimizer = stateful(1, settings["kind"])
    optim.CosineAnnealingLR(optimizer, T_max=99)
    tg.load(model.to(dtype), path, optimizer)
    train(model, optimizer, 2)
    assert everything(model, optimizer) == expected


def test_saving_from_a_callback_disturbs_nothing(path):
    model, optimizer = stateful()
    train(model, optimizer, 3, callback=lambda _: tg.save(model, path, optimizer))
    assert everything(model, optimizer) == after(3)
    model, optimizer = stateful(seed=1)
    tg.load(model, path, optimizer)
    assert everything(model, optimizer) == after(3)


def test_a_scalar_network_resumes_with_pythons_random_and_a_parameter_outside_the_model(path):
    def make():
        model, scale = nn.scalar.MLP(3, [2, 1]), tg.Value(1.0)
        return model, scale, optim.Adam([*model.parameters(), scale], lr=0.1)

    def go_on(model, scale, optimizer):
        for row in random.sample(range(len(X)), 3):
            optimizer.zero_grad()
            ((model(X[row]) * scale - 1) ** 2).backward()
            optimizer.step()
        return [p.data for p in optimizer.parameters]

    first, second = make(), make()
    go_on(*first)
    tg.save(first[0], path, first[2])
    expected = go_on(*first)
    tg.load(second[0], path, second[2])
    assert go_on(*second) == expected


def test_without_an_optimizer_the_file_is_the_state_dict_alone(path):
    model, _ = stateful()
    tg.save(model, str(path))
    assert bits(load_file(path)) == bits(model.state_dict())
    with safe_open(path, "np") as file:
        assert file.metadata()["tinygrad_edu.format_version"] == "1"


def test_the_weights_of_a_checkpoint_load_alone(saved):
    trained = after(3)["weights"]
    model, optimizer = stateful(seed=1)
    before = everything(model, optimizer)
    tg.load(model, saved)
    assert everything(model, optimizer) == {**before, "weights": trained}


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_a_file_with_no_version_is_plain_weights(path, dtype):
    save_file({"weight": np.array([[0.5, 2]], dtype), "bias": np.array([-1], dtype)}, path)
    model = nn.Linear(2, 1)
    tg.load(model, path)
    assert model([[2.0, 1.0]]).item() == 2
    assert model.weight.dtype == np.float64


def test_an_array_that_is_not_contiguous_is_not_scrambled(path):
    table = np.arange(12.0).reshape(3, 4)
    arrays = {"transposed": table.T, "strided": table[::-1, ::2], "number": np.array(3.0)}
    files.write(path, arrays, {})
    assert bits(load_file(path)) == bits(arrays)


def test_format_version_1_still_opens():
    """The file must never be made again: it stands for those that users have."""
    model = nn.Sequential(nn.Linear(2, 1), nn.BatchNorm1d(1))
    optimizer = optim.SGD(model.parameters())
    schedule = optim.StepLR(optimizer, step_size=9)
    tg.load(model, HERE / "format_1.safetensors", optimizer)
    assert {name: x.tolist() for name, x in model.state_dict().items()} == {
        "0.weight": [[0.5, 1.0]],
        "0.bias": [2.5],
        "1.weight": [0.5],
        "1.bias": [-0.5],
        "1.running_mean": [0.25],
        "1.running_var": [4.0],
        "1.num_batches_tracked": 7,
    }
    assert (optimizer.lr, optimizer.momentum, schedule.step_size) == (0.25, 0.5, 1)
    assert optimizer.state_dict()["steps"] == [1] * 4
    assert optimizer.state_dict()["state"][0]["momentum_buffer"].tolist() == [[1, 2]]
    assert tg.rand(1).item() == np.random.default_rng(5).random()
    assert random.random() == random.Random(5).random()


def edited(edit):
    """A change to a checkpoint's arrays, metadata and training record."""

    def damage(path):
        arrays, metadata = files.read(path)
        record = json.loads(metadata["tinygrad_edu.training"])
        edit(arrays, metadata, record)
        save_file(arrays, path, {**metadata, "tinygrad_edu.training": json.dumps(record)})

    return damage


def write_bfloat16(path):
    header = json.dumps({"0.bias": {"dtype": "BF16", "shape": [1], "data_offsets": [0, 2]}})
    path.write_bytes(struct.pack("<Q", len(header)) + header.encode() + b"\0\0")


BAD_FILES = [
    (lambda p: p.write_bytes(p.read_bytes()[:-1]), "truncated"),
    (lambda p: p.write_bytes(p.read_bytes()[:100]), "truncated"),
    (lambda p: p.write_bytes(b""), "truncated"),
    (lambda p: p.write_bytes(pickle.dumps({"0.weight": [1]})), "not a safetensors file"),
    (write_bfloat16, "0.bias is of type BF16"),
    (
        edited(lambda a, m, r: m.update({"tinygrad_edu.format_version": "3"})),
        "version is '3'.*Upgrade",
    ),
    (edited(lambda a, m, r: a.pop("4.bias")), "lack 4.bias"),
    (edited(lambda a, m, r: a.update(spare=np.ones(1))), "extra spare"),
    (edited(lambda a, m, r: a.update({"4.bias": np.ones(3)})), r"4.bias has shape \(3,\).*\(2,\)"),
]
MOMENT = "tinygrad_edu.optimizer/5/exp_avg"
BAD_TRAINING = [
    (lambda p: tg.save(stateful()[0], p), "weights but no optimizer"),
    (edited(lambda a, m, r: r.update(optimizer="AdamW")), "AdamW, not Adam"),
    (edited(lambda a, m, r: r.update(scheduler=None)), "schedule is None.*StepLR"),
    (edited(lambda a, m, r: r["parameters"].reverse()), "parameter 0 is 4.bias"),
    (edited(lambda a, m, r: r["settings"].update(lr=-1)), "learning rate"),
    (edited(lambda a, m, r: r["scheduler_state"].clear()), "StepLR"),
    (edited(lambda a, m, r: r.update(python_random=3)), "damaged"),
    (edited(lambda a, m, r: a.pop(MOMENT)), f"damaged.*{MOMENT}"),
    (edited(lambda a, m, r: a.update({MOMENT: np.ones(9)})), r"exp_avg .* shape \(9,\)"),
]


@pytest.mark.parametrize(
    ("damage", "message", "resume"),
    [(*bad, False) for bad in BAD_FILES] + [(*bad, True) for bad in BAD_FILES + BAD_TRAINING],
)
def test_a_bad_file_is_named_and_changes_nothing(saved, damage, message, resume):
    damage(saved)
    model, optimizer = stateful()
    train(model, optimizer, 1)
    with pytest.raises(ValueError, match=f"model.safetensors: .*{message}"):
        tg.load(model, saved, optimizer if resume else None)
    train(model, optimizer, 1)
    assert everything(model, optimizer) == after(2)


def test_wrong_paths_and_arguments(path):
    model = nn.Linear(1, 1)
    with pytest.raises(FileNotFoundError, match=r"model\.safetensors"):
        tg.load(model, path)
    with pytest.raises(FileNotFoundError, match="inside"):
        tg.save(model, path / "inside")
    with pytest.raises(OSError, match="folder"):
        tg.save(model, path.parent)
    with pytest.raises(TypeError, match=r"tg.save\(model, path.*dict"):
        tg.save(model.state_dict(), path, optim.SGD(model.parameters()))
    assert not list(path.parent.iterdir())


def test_a_schedule_that_holds_code_is_refused(saved):
    old = saved.read_bytes()
    model, optimizer = stateful()
    optimizer.scheduler.rule = F.relu
    with pytest.raises(TypeError, match="cannot keep a function"):
        tg.save(model, saved, optimizer)
    assert saved.read_bytes() == old


def test_a_full_disk_leaves_the_old_file_and_no_litter(saved, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    old = saved.read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space left.*model\.safetensors"):
        tg.save(nn.Linear(1, 1), saved)
    assert saved.read_bytes() == old
    assert list(saved.parent.iterdir()) == [saved]


@posix_only
def test_a_kill_in_the_middle_of_the_write_leaves_the_old_file(saved):
    old = saved.read_bytes()
    result = in_new_process(
        "import resource, signal; save = tg.save; signal.signal(signal.SIGXFSZ, signal.SIG_DFL)\n"
        "resource.setrlimit(resource.RLIMIT_CORE, (0, 0))\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))\n"
        "save(nn.Linear(300, 300), path)",
        saved,
    )
    assert result.returncode == -signal.SIGXFSZ, result.stderr
    assert saved.read_bytes() == old
    assert [draft.stat().st_size for draft in saved.parent.glob(".*.tmp")] == [300_000]


@posix_only
def test_a_private_file_stays_private_and_a_link_stays_a_link(saved):
    saved.chmod(0o600)
    link = saved.with_name("latest")
    link.symlink_to(saved)
    tg.save(nn.Linear(1, 1), link)
    assert link.is_symlink()
    assert set(load_file(saved)) == {"weight", "bias"}
    assert stat.S_IMODE(saved.stat().st_mode) == 0o600
