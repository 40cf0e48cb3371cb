"""An eager training step: forward, cross-entropy, backward and Adam."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from .common import NETWORKS, Call, batch_for, load, mlp, row_name, training_step

COLUMNS = {"tinygrad_edu": None, "PyTorch": "tinygrad_edu", "PyTorch, fused Adam": "tinygrad_edu"}
ROUND_SECONDS = 0.05


def cnn(lib: Any, side: int, filters: int) -> tuple[Any, tuple[int, ...]]:
    nn = lib.nn
    return nn.Sequential(
        nn.Conv2d(1, filters, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2),
        nn.Conv2d(filters, 2 * filters, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2),
        nn.Flatten(), nn.Linear(2 * filters * (side // 4) ** 2, 10),
    ), (32, 1, side, side)  # fmt: skip


def rnn(lib: Any, length: int, hidden: int) -> tuple[Any, tuple[int, ...]]:
    class Reader(lib.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.rnn, self.head = lib.nn.RNN(8, hidden, batch_first=True), lib.nn.Linear(hidden, 10)

        def forward(self, x: Any) -> Any:
            return self.head(self.rnn(x)[0][:, -1])

    return Reader(), (32, length, 8)


WIDE = [((90, 600, 6), 72, "float32"), ((40, 600, 600, 4), 160, "float64")]
OTHERS = {
    "CNN, 8 and 16 filters, 8 x 8 images, batch 32": partial(cnn, side=8, filters=8),
    "CNN, 8 and 16 filters, 28 x 28 images, batch 32": partial(cnn, side=28, filters=8),
    "RNN, 32 units, 20 steps, batch 32": partial(rnn, length=20, hidden=32),
    "RNN, 128 units, 100 steps, batch 32": partial(rnn, length=100, hidden=128),
}


def cases(library: str) -> Iterator[tuple[str, Call]]:
    lib, options = load(library), {"fused": True} if "fused" in library else {}

    def perceptron(sizes: tuple[int, ...], rows: int, dtype: str) -> Call:
        return training_step(lib, mlp(lib, sizes, dtype), *batch_for(sizes, rows, dtype), **options)

    def other(make: Any) -> Call:
        model, shape = make(lib)
        x = np.random.default_rng(0).normal(size=shape).astype(np.float32)
        return training_step(lib, model.to(lib.float32), x, np.arange(len(x)) % 10, **options)

    for network in NETWORKS + WIDE:
        yield row_name(*network), partial(perceptron, *network)
    for name, make in OTHERS.items():
        yield name, partial(other, make)
