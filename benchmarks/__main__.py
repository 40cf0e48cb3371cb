"""Run suites and print their tables. `ops:sum` runs only the rows of `ops` that contain "sum"."""

import json
import subprocess
import sys
from importlib import import_module

SUITES = ["steps", "compiled", "models", "scalar", "fitting", "transforms", "layers", "ops"]
REPORTS = ["startup", "growth", "slips", "tables", "playground"]  # these print their own tables
RUNS = 2  # the libraries take turns, and each keeps its better run


def measure(suite: str, library: str, pattern: str) -> dict[str, float]:
    command = [sys.executable, "-m", "benchmarks.timing", suite, library, pattern]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return json.loads(output.splitlines()[-1])


def microseconds(seconds: float) -> str:
    return f"{seconds * 1e6:.3g}" if seconds < 1e-4 else f"{seconds * 1e6:,.0f}"


def measure_all(name: str, libraries: list[str], pattern: str) -> dict[str, dict[str, float]]:
    times: dict[str, dict[str, float]] = {}
    for library in RUNS * libraries:
        for row, seconds in measure(name, library, pattern).items():
            cells = times.setdefault(row, {})
            cells[library] = min(seconds, cells.get(library, seconds))
    return times


def print_table(name: str, pattern: str) -> None:
    """A peer's cell is its time, and how many times as long as ours that is. Rows named
    "what; size" are folded into one line each, of our time and PyTorch's ratio at every size."""
    suite = import_module(f"benchmarks.{name}")
    table: dict[str, dict[str, str]] = {}
    for row, cells in measure_all(name, list(suite.COLUMNS), pattern).items():
        what, _, size = row.partition("; ")
        line = table.setdefault(what, {})
        for library, ours in suite.COLUMNS.items():
            if library in cells and (ours or not size):
                ratio = f" ({cells[library] / cells[ours]:.2f}x)" if ours else ""
                line[size or library] = microseconds(cells[ours if size else library]) + ratio
    columns = list(dict.fromkeys(column for line in table.values() for column in line))
    print(f"\n{suite.__doc__.splitlines()[0]}\n")
    print(f"| µs | {' | '.join(columns)} |\n|---|{'---:|' * len(columns)}")
    for what, line in table.items():
        print(f"| {what} | {' | '.join(line.get(c, '') for c in columns)} |", flush=True)


for argument in sys.argv[1:] or SUITES + REPORTS:
    name, _, pattern = argument.partition(":")
    if name in REPORTS:
        subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
    else:
        print_table(name, pattern)
