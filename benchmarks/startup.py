"""What is paid once: importing, compiling and drawing, each in a fresh process."""

import statistics
import subprocess
import sys

MLP = """
import tinygrad_edu as tg
from benchmarks.common import batch_for, mlp
model, batch = mlp(tg, {sizes}, "float32"), batch_for({sizes}, 32, "float32")
optimizer = tg.optim.Adam(model.parameters())
"""
COMPILE = "tg.compile(model, optimizer, tg.nn.functional.cross_entropy)(*batch)"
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
    "compile 2-8-2, with importing Numba": (MLP.format(sizes=(2, 8, 2)), COMPILE, 3),
    "compile 2-16-16-2, with importing Numba": (MLP.format(sizes=(2, 16, 16, 2)), COMPILE, 3),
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
