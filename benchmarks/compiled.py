"""The same step, compiled: called from Python one at a time, and per step of a whole run."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from .common import NETWORKS, Call, batch_for, load, mlp, row_name, training_step

COLUMNS = {
    "tg.compile": None,
    "jax.jit": "tg.compile",
    "PyTorch": "tg.compile",
    "matmuls alone": "tg.compile",
    "fit(compile=True)": None,
    "jax.lax.scan": "fit(compile=True)",
}
ROUND_SECONDS = 0.03
BATCHES = 20  # in the data of a whole run, which goes through them in order


def epochs_for(sizes: tuple[int, ...]) -> int:
    return 2000 if max(sizes) < 100 else 25


def ours(sizes: tuple[int, ...], rows: int, dtype: str) -> Call:
    tg = load("tinygrad_edu")
    model = mlp(tg, sizes, dtype)
    step = tg.compile(model, tg.optim.Adam(model.parameters()), tg.nn.functional.cross_entropy)
    return partial(step, *batch_for(sizes, rows, dtype))


def our_run(sizes: tuple[int, ...], rows: int, dtype: str) -> Call:
    tg = load("tinygrad_edu")
    model, data = mlp(tg, sizes, dtype), batch_for(sizes, rows * BATCHES, dtype)
    optimizer, loss = tg.optim.Adam(model.parameters()), tg.nn.functional.cross_entropy
    run: Any = partial(
        tg.fit, model, optimizer, *data, loss, epochs_for(sizes), rows, False, compile=True
    )
    run.steps = BATCHES * epochs_for(sizes)
    return run


def pytorch(sizes: tuple[int, ...], rows: int, dtype: str) -> Call:
    torch = load("PyTorch")
    return training_step(torch, mlp(torch, sizes, dtype), *batch_for(sizes, rows, dtype))


def matmuls(sizes: tuple[int, ...], rows: int, dtype: str) -> Call:
    products = []
    for depth, (inputs, outputs) in enumerate(pairwise(sizes)):
        x, w, g = (
            np.ones(shape, dtype) for shape in ((rows, inputs), (outputs, inputs), (rows, outputs))
        )
        products += [(x, w.T, g.copy()), (g.T, x, w.copy())] + [(g, w, x.copy())] * (depth > 0)
    return lambda: [np.dot(*product) for product in products]


def jax_step(sizes: tuple[int, ...], dtype: str) -> tuple[Any, Any, Any]:
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", dtype == "float64")
    rng = np.random.default_rng(0)
    weights = [
        tuple(
            jnp.asarray(rng.uniform(-1, 1, shape) / inputs**0.5, dtype)
            for shape in ((inputs, outputs), outputs)
        )
        for inputs, outputs in pairwise(sizes)
    ]

    def loss(weights: Any, x: Any, y: Any) -> Any:
        for w, b in weights[:-1]:
            x = jax.nn.relu(x @ w + b)
        scores = jax.nn.log_softmax(x @ weights[-1][0] + weights[-1][1])
        return -jnp.take_along_axis(scores, y[:, None], 1).mean()

    def step(state: Any, batch: Any) -> Any:
        weights, m, v, t = state
        value, g = jax.value_and_grad(loss)(weights, *batch)
        t = t + 1
        m = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, m, g)
        v = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, v, g)
        weights = jax.tree.map(
            lambda w, m, v: w - 1e-3 * m / (1 - 0.9**t) / (jnp.sqrt(v / (1 - 0.999**t)) + 1e-8),
            weights,
            m,
            v,
        )
        return (weights, m, v, t), value

    m, v = (jax.tree.map(jnp.zeros_like, weights) for _ in range(2))
    return jax, step, (weights, m, v, jnp.zeros((), dtype))


def jax_jit(sizes: tuple[int, ...], rows: int, dtype: str) -> Call:
    jax, step, state = jax_step(sizes, dtype)
    step, batch = jax.jit(step, donate_argnums=0), jax.device_put(batch_for(sizes, rows, dtype))

    def call() -> None:
        nonlocal state
        state, loss = step(state, batch)
        loss.block_until_ready()

    return call


def jax_scan(sizes: tuple[int, ...], rows: int, dtype: str) -> Call:
    jax, step, state = jax_step(sizes, dtype)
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
    set_up = dict(zip(COLUMNS, (ours, jax_jit, pytorch, matmuls, our_run, jax_scan), strict=True))
    for network in NETWORKS:
        yield row_name(*network), partial(set_up[library], *network)
