"""The same step, compiled: called from Python one at a time, and per step of a whole run."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from . import models
from .common import NETWORKS, Call, batch_for, load, mlp, row_name
from .networks import Network, jax_training, perceptron

COLUMNS = {
    "tg.compile": None,
    "own forward": None,
    "jax.jit": "tg.compile",
    "PyTorch, fused Adam": "tg.compile",
    "matmuls alone": "tg.compile",
    "fit(compile=True)": None,
    "jax.lax.scan": "fit(compile=True)",
}
ROUND_SECONDS = 0.03
LARGE = [  # the tiling was tuned on the first only
    ((1100, 1300, 900, 10), 700, "float32"),
    ((1400, 2048, 10), 640, "float32"),
    ((750, 1250, 10), 900, "float64"),
]
BATCHES = 20  # in the data of a whole run, which goes through them in order


def epochs_for(sizes: tuple[int, ...]) -> int:
    return 2000 if max(sizes) < 100 else 25 if max(sizes) < 1000 else 1


def with_own_forward(network: Network) -> Call:
    """The same layers in a module of the user's, whose Python is checked at every call."""

    def module(tg: Any) -> Any:
        class Own(tg.nn.Module):
            def __init__(self) -> None:
                self.layers = list(network.module(tg))[::2]

            def forward(self, x: Any) -> Any:
                for layer in self.layers[:-1]:
                    x = layer(x).relu()
                return self.layers[-1](x)

        return Own()

    return models.ours(network._replace(module=module))


def our_run(sizes: tuple[int, ...], rows: int, dtype: str) -> Call:
    tg = load("tinygrad_edu")
    model, data = mlp(tg, sizes, dtype), batch_for(sizes, rows * BATCHES, dtype)
    optimizer, loss = tg.optim.Adam(model.parameters()), tg.nn.functional.cross_entropy
    run: Any = partial(
        tg.fit,
        model,
        optimizer,
        *data,
        loss,
        epochs_for(sizes),
        rows,
        False,
        compile=True,
        warn=False,
    )
    run.steps = BATCHES * epochs_for(sizes)
    return run


def matmuls(sizes: tuple[int, ...], rows: int, dtype: str) -> Call:
    products = []
    for depth, (inputs, outputs) in enumerate(pairwise(sizes)):
        x, w, g = (
            np.ones(shape, dtype) for shape in ((rows, inputs), (outputs, inputs), (rows, outputs))
        )
        products += [(x, w.T, g.copy()), (g.T, x, w.copy())] + [(g, w, x.copy())] * (depth > 0)
    return lambda: [np.dot(*product) for product in products]


def jax_scan(sizes: tuple[int, ...], rows: int, dtype: str) -> Call:
    jax, step, state = jax_training(perceptron(sizes, rows, dtype))
    x, y = batch_for(sizes, rows * BATCHES, dtype)
    data = jax.device_put((x.reshape(BATCHES, rows, -1), y.reshape(BATCHES, rows)))

    @jax.jit
    def train(state: Any, data: Any) -> Any:
        return jax.lax.scan(
            lambda state, _: jax.lax.scan(step, state, data), state, length=epochs_for(sizes)
        )

    run: Any = partial(lambda: jax.block_until_ready(train(state, data)))
    run.steps = BATCHES * epochs_for(sizes)
    return run


def cases(library: str) -> Iterator[tuple[str, Call]]:
    steps = (models.ours, with_own_forward, models.jax_jit, models.pytorch)
    of_sizes = [lambda *sizes, step=step: step(perceptron(*sizes)) for step in steps]
    set_up = dict(zip(COLUMNS, (*of_sizes, matmuls, our_run, jax_scan), strict=True))
    for network in NETWORKS + LARGE:
        yield row_name(*network), partial(set_up[library], *network)
