"""A compiled step of a whole model, in float32 with Adam."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from .common import Call, load, training_step
from .networks import Network, characters, convolutional, jax_training, recurrent, transformer

COLUMNS = {
    "tg.compile": None,
    "frozen=True": None,
    "jax.jit": "tg.compile",
    "PyTorch, fused Adam": "tg.compile",
}
ROUND_SECONDS = 0.1

# The compiler was tuned on the first three only.
MODELS = {
    "characters, 200 units, batch 32": partial(characters, 3, 10, 200, 32),
    "CNN, 8 and 16 filters of 3 x 3, 28 x 28, batch 48": partial(convolutional, 28, (8, 16), 3, 48),
    "transformer, 3 blocks, 48 wide, 20 x 24 tokens": partial(transformer, 3, 48, 4, 24, 20),
    "characters, 90 units, batch 70": partial(characters, 5, 12, 90, 70),
    "CNN, 6 and 12 filters of 5 x 5, 20 x 20, batch 50": partial(convolutional, 20, (6, 12), 5, 50),
    "transformer, 2 blocks, 64 wide, 12 x 40 tokens": partial(transformer, 2, 64, 2, 40, 12),
    "RNN, 56 units, 30 steps, batch 36": partial(recurrent, 56, 30, 36),
    "LSTM, 56 units, 30 steps, batch 36": partial(recurrent, 56, 30, 36, "LSTM"),
}


def ours(network: Network, frozen: bool = False) -> Call:
    tg = load("tinygrad_edu")
    model = network.module(tg)
    optimizer, loss = tg.optim.Adam(model.parameters()), tg.nn.functional.cross_entropy
    return partial(tg.compile(model, optimizer, loss, frozen=frozen), *network.batch)


def jax_jit(network: Network) -> Call:
    jax, step, state = jax_training(network)
    step, batch = jax.jit(step, donate_argnums=0), jax.device_put(network.batch)

    def call() -> None:
        nonlocal state
        state, loss = step(state, batch)
        loss.block_until_ready()

    return call


def pytorch(network: Network) -> Call:
    torch = load("PyTorch")
    return training_step(torch, network.module(torch), *network.batch, fused=True)


def cases(library: str) -> Iterator[tuple[str, Any]]:
    set_up = dict(zip(COLUMNS, (ours, partial(ours, frozen=True), jax_jit, pytorch), strict=True))
    for name, make in MODELS.items():
        yield name, lambda make=make: set_up[library](make())
