"""An eager training step: forward, cross-entropy, backward and Adam."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from . import networks
from .common import NETWORKS, Call, batch_for, load, mlp, row_name, training_step
from .models import MODELS

COLUMNS = {"tinygrad_edu": None, "PyTorch": "tinygrad_edu", "PyTorch, fused Adam": "tinygrad_edu"}
ROUND_SECONDS = 0.05


WIDE = [((90, 600, 6), 72, "float32"), ((40, 600, 600, 4), 160, "float64")]
OTHERS = MODELS | {
    "CNN, 8 and 16 filters of 3 x 3, 8 x 8, batch 32": partial(
        networks.convolutional, 8, (8, 16), 3, 32
    ),
    "RNN, 128 units, 100 steps, batch 32": partial(networks.recurrent, 128, 100, 32),
}


def cases(library: str) -> Iterator[tuple[str, Call]]:
    lib, options = load(library), {"fused": True} if "fused" in library else {}

    def perceptron(sizes: tuple[int, ...], rows: int, dtype: str) -> Call:
        return training_step(lib, mlp(lib, sizes, dtype), *batch_for(sizes, rows, dtype), **options)

    def other(make: Any) -> Call:
        network = make()
        return training_step(lib, network.module(lib), *network.batch, **options)

    for network in NETWORKS + WIDE:
        yield row_name(*network), partial(perceptron, *network)
    for name, make in OTHERS.items():
        yield name, partial(other, make)
