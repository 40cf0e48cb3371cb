"""What lets one piece of code time both this library and PyTorch."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

Call = Callable[[], Any]

# (layers, batch, dtype). The engine was tuned on the first four only.
NETWORKS = [
    ((2, 8, 2), 4, "float32"),
    ((2, 16, 16, 2), 100, "float32"),
    ((64, 64, 10), 32, "float32"),
    ((784, 256, 10), 128, "float32"),
    ((4, 12, 3), 150, "float64"),
    ((13, 40, 24, 5), 48, "float32"),
    ((300, 500, 120, 7), 200, "float64"),
]


def row_name(sizes: tuple[int, ...], batch: int, dtype: str) -> str:
    return f"{'-'.join(map(str, sizes))}, batch {batch}, {dtype}"


def load(library: str) -> Any:
    """The module `torch` or `tinygrad_edu`, which share their names."""
    module = __import__("torch" if library.startswith("PyTorch") else "tinygrad_edu")
    module.manual_seed(0)
    return module


def batch_for(sizes: tuple[int, ...], rows: int, dtype: str) -> tuple[Any, Any]:
    rng = np.random.default_rng(0)
    return rng.normal(size=(rows, sizes[0])).astype(dtype), rng.integers(0, sizes[-1], rows)


def mlp(lib: Any, sizes: tuple[int, ...], dtype: str) -> Any:
    layers = []
    for inputs, outputs in pairwise(sizes):
        layers += [lib.nn.Linear(inputs, outputs), lib.nn.ReLU()]
    return lib.nn.Sequential(*layers[:-1]).to(getattr(lib, dtype))


def training_step(lib: Any, model: Any, x: Any, y: Any, **adam_options: Any) -> Call:
    """Forward, cross-entropy, backward and Adam."""
    optimizer = lib.optim.Adam(model.parameters(), **adam_options)
    x, y, loss = lib.tensor(x), lib.tensor(y), lib.nn.functional.cross_entropy

    def step() -> None:
        optimizer.zero_grad()
        loss(model(x), y).backward()
        optimizer.step()

    return step


def forward_and_backward(
    lib: Any, f: Callable[..., Any], inputs: list[Any], leaves: list[Any]
) -> Call:
    gradient = lib.ones_like(f(*inputs))

    def call() -> None:
        for leaf in leaves:
            leaf.grad = None
        f(*inputs).backward(gradient)

    return call
