"""How time and memory grow with the size of the job, and over a long run."""

import gc
import time
import tracemalloc
from functools import partial
from typing import Any

import tinygrad_edu as tg

from . import networks, scalar
from .common import Call, batch_for, mlp, training_step
from .timing import seconds_per_call

STEPS = 100_000


def chain(n: int) -> Call:
    def call() -> None:
        y = tg.Value(1.0)
        for _ in range(n):
            y = y * 1.0
        y.backward()

    return call


def picks(n: int) -> Call:
    x = tg.ones(n, requires_grad=True)
    return lambda: sum(x).backward()


def recurrent(n: int) -> Call:
    network = networks.recurrent(32, n, 32)
    return training_step(tg, network.module(tg), *network.batch)


def one_epoch(n: int) -> Call:
    model = tg.models.MLPClassifier(8, 3)
    optimizer, data = tg.optim.Adam(model.parameters()), batch_for((8, 3), n, "float64")
    return partial(tg.fit, model, optimizer, *data, epochs=1, batch_size=32, warn=False)


JOBS = {
    "a chain of n Values": (chain, 100_000),
    "the built-in sum of a tensor's n elements": (picks, 5_000),
    "an RNN's step over n time steps": (recurrent, 100),
    "an epoch of n rows": (one_epoch, 20_000),
}


def peak_megabytes(call: Call) -> float:
    gc.collect()
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def long_run(step: Any) -> str:
    """Half of the ReLUs die after the first steps, so their moments decay towards subnormals."""

    def tenth() -> float:
        start = time.perf_counter()
        for _ in range(STEPS // 10):
            step()
        return (time.perf_counter() - start) / (STEPS // 10) * 1e6

    times = [tenth() for _ in range(10)]
    tracemalloc.start()
    step()
    before = tracemalloc.get_traced_memory()[0]
    for _ in range(STEPS):
        step()
    grown = tracemalloc.get_traced_memory()[0] - before
    tracemalloc.stop()
    return f"{times[0]:.1f} | {times[-1]:.1f} | {grown}"


def dying_step(is_compiled: bool) -> Call:
    model, batch = mlp(tg, (64, 64, 10), "float32"), batch_for((64, 10), 32, "float32")
    if is_compiled:
        optimizer = tg.optim.Adam(model.parameters())
        step: Call = partial(tg.compile(model, optimizer, tg.nn.functional.cross_entropy), *batch)
    else:
        step = training_step(tg, model, *batch)
    step()
    model[0].bias.data[::2] = -100
    return step


if __name__ == "__main__":
    print("\n| at 10 n against n | n | time | peak memory |\n|---|---:|---:|---:|")
    for name, (job, n) in JOBS.items():
        small, large = job(n), job(10 * n)
        slower = seconds_per_call(large) / seconds_per_call(small)
        print(
            f"| {name} | {n:,} | {slower:.1f}x | "
            f"{peak_megabytes(large) / peak_megabytes(small):.1f}x |"
        )

    print(f"\n| {STEPS:,} steps of 64-64-10 | first tenth, µs | last tenth, µs | bytes gained |")
    print("|---|---:|---:|---:|")
    for name, is_compiled in (("eager", False), ("compiled", True)):
        print(f"| {name} | {long_run(dying_step(is_compiled))} |")

    print("\n| peak MB, two moons, 100 samples | tinygrad_edu | micrograd |\n|---|---:|---:|")
    for name, op_by_op in (("op by op", True), ("MLP", False)):
        peaks = [
            peak_megabytes(scalar.moons_step(lib, 100, op_by_op))
            for lib in ("tinygrad_edu", "micrograd")
        ]
        print(f"| {name} | {peaks[0]:.1f} | {peaks[1]:.1f} |")
