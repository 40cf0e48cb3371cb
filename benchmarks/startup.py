"""What is paid once: importing, compiling and drawing, each in a fresh process."""

import os
import statistics
import subprocess
import sys
import tempfile

from .models import MODELS

MODEL = """
import tinygrad_edu as tg
from benchmarks.models import MODELS, ours
from benchmarks.networks import perceptron, recurrent, transformer
network = {network}
"""
COMPILED = {
    "MLP, 2-16-16-2": "perceptron((2, 16, 16, 2), 32, 'float32')",
    **{name: f"MODELS[{name!r}]()" for name in MODELS},
    "transformer, 24 blocks, 48 wide": "transformer(24, 48, 4, 24, 20)",
    "RNN, 56 units, 1,000 steps": "recurrent(56, 1000, 36)",
}
CHAIN = """
import tinygrad_edu as tg
y = tg.Value(0.5)
for _ in range(166):
    y = (y * tg.Value(0.9)).tanh()
"""
DENSE = "import tinygrad_edu as tg; y = tg.nn.scalar.MLP(4, [12, 12, 1])([1.0, 2.0, 3.0, 4.0])"

DEEP = """
import tinygrad_edu as tg
layers = [m for _ in range(125) for m in (tg.nn.Linear(4, 4), tg.nn.Tanh())]
y = tg.nn.Sequential(*layers)([1.0] * 4)
"""

# row: (set-up, what is timed, runs)
ROWS = {
    "import numpy": ("", "import numpy", 15),
    "import tinygrad_edu": ("", "import tinygrad_edu", 15),
    "draw a chain of 499 nodes": (CHAIN, "tg.draw(y).svg()", 3),
    "draw 125 Linear and Tanh layers, 500 nodes": (DEEP, "tg.draw(y).svg()", 3),
    "draw a scalar 4-12-12-1 network": (DENSE, "tg.draw(y).svg()", 3),
}


def seconds(set_up: str, statement: str) -> float:
    code = (
        f"{set_up}\nfrom time import perf_counter as now\nt = now()\n{statement}\nprint(now() - t)"
    )
    return float(subprocess.check_output([sys.executable, "-c", code]))


if __name__ == "__main__":
    print(f"\n{__doc__}\n\n| | seconds |\n|---|---:|")
    for row, (set_up, statement, runs) in ROWS.items():
        print(
            f"| {row} | {statistics.median(seconds(set_up, statement) for _ in range(runs)):.3f} |"
        )
    print("\n| the first step, in seconds | empty cache | warm cache |\n|---|---:|---:|")
    for row, network in COMPILED.items():
        with tempfile.TemporaryDirectory() as os.environ["TINYGRAD_EDU_CACHE"]:
            times = [seconds(MODEL.format(network=network), "ours(network)()") for _ in range(4)]
        print(f"| {row} | {times[0]:.2f} | {statistics.median(times[1:]):.2f} |", flush=True)
