"""Whole models, each written for PyTorch's names, which are ours too, and again for JAX.

A function of sizes returns the model's twins and a batch. JAX's twin is a function of (weights, x)
that asks `weights` for each array by its shape.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from .common import batch_for, mlp


class Network(NamedTuple):
    module: Callable[[Any], Any]  # of the library
    in_jax: Callable[[Any, Callable[..., Any], Any], Any]  # of jax, the weights and x
    batch: tuple[Any, Any]


def _dense(weights: Any, x: Any, outputs: int) -> Any:
    return x @ weights(x.shape[-1], outputs) + weights(outputs)


def _normed(weights: Any, x: Any, axis: int) -> Any:
    x = (x - x.mean(axis, keepdims=True)) / (x.var(axis, keepdims=True) + 1e-5) ** 0.5
    return x * weights(x.shape[-1]) + weights(x.shape[-1])


def perceptron(sizes: tuple[int, ...], rows: int, dtype: str) -> Network:
    def in_jax(jax: Any, weights: Any, x: Any) -> Any:
        for width in sizes[1:-1]:
            x = jax.nn.relu(_dense(weights, x, width))
        return _dense(weights, x, sizes[-1])

    return Network(lambda lib: mlp(lib, sizes, dtype), in_jax, batch_for(sizes, rows, dtype))


def characters(context: int, width: int, hidden: int, rows: int) -> Network:
    def module(lib: Any) -> Any:
        nn = lib.nn
        return nn.Sequential(
            nn.Embedding(27, width), nn.Flatten(), nn.Linear(context * width, hidden),
            nn.BatchNorm1d(hidden), nn.Tanh(), nn.Linear(hidden, 27),
        ).to(lib.float32)  # fmt: skip

    def in_jax(jax: Any, weights: Any, x: Any) -> Any:
        h = _dense(weights, weights(27, width)[x].reshape(rows, -1), hidden)
        return _dense(weights, jax.numpy.tanh(_normed(weights, h, 0)), 27)

    text = np.random.default_rng(0).integers(0, 27, (rows, context + 1))
    return Network(module, in_jax, (text[:, :-1].copy(), text[:, -1].copy()))


def convolutional(side: int, filters: tuple[int, int], kernel: int, rows: int) -> Network:
    def module(lib: Any) -> Any:
        nn, layers = lib.nn, []
        for pair in pairwise((1, *filters)):
            layers += [nn.Conv2d(*pair, kernel, padding=kernel // 2), nn.ReLU(), nn.MaxPool2d(2)]
        head = nn.Linear(filters[-1] * (side // 4) ** 2, 10)
        return nn.Sequential(*layers, nn.Flatten(), head).to(lib.float32)

    def in_jax(jax: Any, weights: Any, x: Any) -> Any:
        x, order = x.transpose(0, 2, 3, 1), ("NHWC", "HWIO", "NHWC")
        for n in filters:
            w = weights(kernel, kernel, x.shape[-1], n)
            x = jax.lax.conv_general_dilated(x, w, (1, 1), "SAME", dimension_numbers=order)
            x = jax.nn.relu(x + weights(n))
            x = x.reshape(rows, x.shape[1] // 2, 2, -1, 2, n).max((2, 4))  # beats reduce_window
        return _dense(weights, x.reshape(rows, -1), 10)

    x = np.random.default_rng(0).normal(size=(rows, 1, side, side)).astype(np.float32)
    return Network(module, in_jax, (x, np.arange(rows) % 10))


def transformer(blocks: int, width: int, heads: int, length: int, rows: int) -> Network:
    letters, future = 65, ~np.tri(length, dtype=bool)

    def module(lib: Any) -> Any:
        nn, mask = lib.nn, lib.tensor(future)

        class Block(nn.Module):
            def __init__(self) -> None:
                super().__init__()
                self.norm, self.out = nn.LayerNorm(width), nn.Linear(width, width)
                self.qkv = nn.Linear(width, 3 * width)
                self.mlp = nn.Sequential(
                    nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(),
                    nn.Linear(4 * width, width),
                )  # fmt: skip

            def forward(self, x: Any) -> Any:
                parts = self.qkv(self.norm(x)).split(width, 2)
                q, k, v = (t.view(rows, length, heads, -1).transpose(1, 2) for t in parts)
                scores = q @ k.transpose(-2, -1) * (width // heads) ** -0.5
                mixed = scores.masked_fill(mask, -np.inf).softmax(-1) @ v
                x = x + self.out(mixed.transpose(1, 2).reshape(x.shape))
                return x + self.mlp(x)

        class Transformer(nn.Module):
            def __init__(self) -> None:
                super().__init__()
                self.letters = nn.Embedding(letters, width)
                self.places = nn.Parameter(lib.zeros(length, width))
                self.blocks = nn.Sequential(*[Block() for _ in range(blocks)])
                self.head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, letters))

            def forward(self, x: Any) -> Any:
                return self.head(self.blocks(self.letters(x) + self.places)).view(-1, letters)

        return Transformer().to(lib.float32)

    def in_jax(jax: Any, weights: Any, x: Any) -> Any:
        jnp = jax.numpy
        x = weights(letters, width)[x] + weights(length, width)
        for _ in range(blocks):
            parts = jnp.split(_dense(weights, _normed(weights, x, -1), 3 * width), 3, 2)
            q, k, v = (t.reshape(rows, length, heads, -1).swapaxes(1, 2) for t in parts)
            scores = jnp.where(future, -np.inf, q @ k.mT * (width // heads) ** -0.5)
            mixed = (jax.nn.softmax(scores) @ v).swapaxes(1, 2).reshape(x.shape)
            x = x + _dense(weights, mixed, width)
            h = jax.nn.gelu(_dense(weights, _normed(weights, x, -1), 4 * width), approximate=False)
            x = x + _dense(weights, h, width)
        return _dense(weights, _normed(weights, x, -1), letters).reshape(-1, letters)

    text = np.random.default_rng(0).integers(0, letters, (rows, length + 1))
    return Network(module, in_jax, (text[:, :-1].copy(), text[:, 1:].ravel()))


def recurrent(hidden: int, length: int, rows: int, kind: str = "RNN") -> Network:
    def module(lib: Any) -> Any:
        class Reader(lib.nn.Module):
            def __init__(self) -> None:
                super().__init__()
                self.rnn = getattr(lib.nn, kind)(8, hidden, batch_first=True)
                self.head = lib.nn.Linear(hidden, 10)

            def forward(self, x: Any) -> Any:
                return self.head(self.rnn(x)[0][:, -1])

        return Reader().to(lib.float32)

    def in_jax(jax: Any, weights: Any, x: Any) -> Any:
        jnp, size = jax.numpy, hidden * (4 if kind == "LSTM" else 1)
        drive, w = _dense(weights, x.swapaxes(0, 1), size), weights(hidden, size)

        def step(state: Any, d: Any) -> Any:
            z = d + state[0] @ w
            if kind == "RNN":
                return (jnp.tanh(z), state[1]), None
            i, f, g, o = jnp.split(z, 4, 1)
            c = jax.nn.sigmoid(f) * state[1] + jax.nn.sigmoid(i) * jnp.tanh(g)
            return (jax.nn.sigmoid(o) * jnp.tanh(c), c), None

        (h, _), _ = jax.lax.scan(step, (jnp.zeros((rows, hidden), x.dtype),) * 2, drive)
        return _dense(weights, h, 10)

    x = np.random.default_rng(0).normal(size=(rows, length, 8)).astype(np.float32)
    return Network(module, in_jax, (x, np.arange(rows) % 10))


def jax_training(network: Network) -> tuple[Any, Any, Any]:
    """jax, the step with cross-entropy and Adam, and its first state."""
    import jax
    import jax.numpy as jnp

    dtype = np.float64 if network.batch[0].dtype == np.float64 else np.float32
    jax.config.update("jax_enable_x64", dtype is np.float64)
    rng, first = np.random.default_rng(0), []

    def new(*shape: int) -> Any:
        first.append(jnp.asarray(rng.uniform(-1, 1, shape) / shape[0] ** 0.5, dtype))
        return first[-1]

    network.in_jax(jax, new, jnp.asarray(network.batch[0]))

    def loss(weights: Any, x: Any, y: Any) -> Any:
        remaining = iter(weights)
        scores = jax.nn.log_softmax(network.in_jax(jax, lambda *shape: next(remaining), x))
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

    m, v = (jax.tree.map(jnp.zeros_like, first) for _ in range(2))
    return jax, step, (first, m, v, jnp.zeros((), dtype))
