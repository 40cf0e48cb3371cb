"""The cache on disk, other processes, other processors, and Ctrl-C."""

import os
import platform
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tinygrad_edu as tg
from tests.compiler.test_agreement import NETWORKS
from tinygrad_edu import optim
from tinygrad_edu.compiler.native.cache import object_code
from tinygrad_edu.compiler.native.codegen import KernelWriter
from tinygrad_edu.compiler.native.target import TARGET, Target
from tinygrad_edu.nn import functional as F

SCRIPT = """
import hashlib, sys
import numpy as np
{before}
import tinygrad_edu as tg

def train(_=None):
    tg.manual_seed(0)
    model = tg.nn.Sequential(tg.nn.Linear(70, 90), tg.nn.GELU(), tg.nn.Linear(90, 3)).to(tg.float32)
    step = tg.compile(model, tg.optim.SGD(model.parameters(), 0.1), tg.nn.functional.mse_loss)
    x = tg.randn(300, 70, dtype=tg.float32).data
    losses = [step(x, x[:, :3]) for _ in range(50)]
    assert step.eager_calls == 0
    return f"{{losses[-1]}} {{hashlib.sha1(model[0].weight.data).hexdigest()}}"

if __name__ == "__main__":
    print(train())
    {after}
"""


@pytest.fixture
def run(tmp_path):
    def lines(before="", after="", cache=tmp_path / "cache", **variables):
        script = tmp_path / f"script{abs(hash((before, after, os.urandom(4))))}.py"
        script.write_text(SCRIPT.format(before=before, after=after))
        variables |= {"TINYGRAD_EDU_CACHE": str(cache)}
        done = subprocess.run(
            [sys.executable, script], env=os.environ | variables, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.splitlines()

    return lines


def test_the_cache_is_shared_reused_and_mended(run, tmp_path):
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: run(), range(2))
    without_llvm = "import tinygrad_edu.compiler.native.cache as c; del c.object_code"
    assert first == second == run(without_llvm, OMP_NUM_THREADS="1")  # one thread: the same bits
    entries = {path: path.read_bytes() for path in sorted((tmp_path / "cache").iterdir())}
    a, b, c, d, *_ = entries
    for path, content in {a: b"", b: entries[b][:99], c: entries[d], d: entries[d][::-1]}.items():
        path.write_bytes(content)
    assert run() == first
    assert {path: path.read_bytes() for path in (tmp_path / "cache").iterdir()} == entries


def test_workers_without_a_cache(run, tmp_path):
    (tmp_path / "file").touch()
    after = (
        "import multiprocessing as m; "
        "[print(*m.get_context(how).Pool(1).map(train, [0])) for how in m.get_all_start_methods()]"
    )
    found = run(after=after, cache=tmp_path / "file" / "cache")
    assert len(found) > 1
    assert len(set(found)) == 1


@pytest.mark.skipif(platform.machine() != "x86_64", reason="these are x86's")
@pytest.mark.parametrize("features", ["+sse2,", "+avx,+avx2,+fma,"])
def test_processors_with_shorter_vectors(run, features):
    if not set(features.split(",")[:-1]) <= set(TARGET.features.split(",")):
        pytest.skip("this processor lacks them")
    older = f"t.TARGET = t.TARGET._replace(cpu='x86-64', features={features!r})"
    found = run(f"import tinygrad_edu.compiler.native.target as t; {older}")
    native = run()
    assert float(found[0].split()[0]) == pytest.approx(float(native[0].split()[0]), rel=1e-5)


def test_kernels_compile_for_arm():
    make, x = NETWORKS["convolutional"]
    model, arm = make(), Target("aarch64-unknown-linux-gnu", "neoverse-n1", "+neon")
    step = tg.compile(model, optim.Adam(model.parameters()), F.cross_entropy)
    step(x, np.array([0, 2, 1, 1]))
    for kernel, _ in step._latest.program.calls:
        assert object_code(KernelWriter(kernel, arm).module("f"), arm)[18] == 183  # ELF's AArch64


def test_a_long_compile_shows_progress_and_obeys_ctrl_c(tmp_path):
    code = """if True:
        import numpy as np, tinygrad_edu as tg
        tg.compile(lambda x: [np.tanh(x[:n]).sum() for n in range(2, 1500)])(np.ones(1500))"""
    variables = os.environ | {"TINYGRAD_EDU_CACHE": str(tmp_path)}
    with subprocess.Popen([sys.executable, "-c", code], stderr=-1, env=variables) as process:
        assert b"compiling" in process.stderr.read(12)
        process.send_signal(2)
        assert process.stderr.read().strip().endswith(b"KeyboardInterrupt")
