"""Measuring one library on one suite, in a process of its own."""

import gc
import json
import statistics
import sys
import time
from collections.abc import Callable
from importlib import import_module

ROUNDS = 5
ROUND_SECONDS = 0.02


def seconds_per_call(call: Callable[[], object], round_seconds: float = ROUND_SECONDS) -> float:
    """The median of several rounds, after a warm-up. The garbage collector stays on."""

    def timed(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            call()
        return (time.perf_counter() - start) / calls

    call()
    calls = 1
    while timed(calls) * calls < round_seconds:
        calls *= 2
    return statistics.median(timed(calls) for _ in range(ROUNDS))


def main(suite_name: str, library: str, pattern: str = "") -> None:
    suite = import_module(f"benchmarks.{suite_name}")
    found = {}
    for row, set_up in suite.cases(library):
        if pattern in row:
            gc.collect()
            call = set_up()
            seconds = seconds_per_call(call, getattr(suite, "ROUND_SECONDS", ROUND_SECONDS))
            found[row] = seconds / getattr(call, "steps", 1)
    print(json.dumps(found))


if __name__ == "__main__":
    main(*sys.argv[1:])
