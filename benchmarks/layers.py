"""Each layer and loss, forward and backward, and each optimizer's step."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from .common import Call, forward_and_backward, load, mlp

COLUMNS = {"tinygrad_edu": None, "PyTorch": "tinygrad_edu"}
ROUND_SECONDS = 0.005
SIZES = [(24, 12, "float64"), (24, 12, "float32"), (600, 400, "float64"), (600, 400, "float32")]

ACTIVATIONS = ["ReLU", "LeakyReLU", "ELU", "GELU", "Softplus", "Sigmoid", "Tanh", "SiLU", "Dropout"]
LAYERS = {name: lambda nn, n, name=name: getattr(nn, name)() for name in ACTIVATIONS} | {
    "Linear": lambda nn, n: nn.Linear(n, n),
    "BatchNorm1d": lambda nn, n: nn.BatchNorm1d(n),
    "LayerNorm": lambda nn, n: nn.LayerNorm(n),
    "Softmax": lambda nn, n: nn.Softmax(1),
    "Embedding": lambda nn, n: nn.Embedding(n, n),
}
# Given (4, n / 4, rows / 24, 24), as images; or (rows / 4, 4, n), as sequences.
ON_IMAGES = {
    "BatchNorm2d": lambda nn, n: nn.BatchNorm2d(n // 4),
    "Dropout2d": lambda nn, n: nn.Dropout2d(),
    "AvgPool2d": lambda nn, n: nn.AvgPool2d((1, 2)),
    "AdaptiveAvgPool2d": lambda nn, n: nn.AdaptiveAvgPool2d(1),
    "ConvTranspose2d": lambda nn, n: nn.ConvTranspose2d(n // 4, 8, 4, 2, 1),
}
ON_SEQUENCES = {
    "LSTM": lambda nn, n: nn.LSTM(n, n, batch_first=True),
    "GRU": lambda nn, n: nn.GRU(n, n, batch_first=True),
    "TransformerEncoderLayer": lambda nn, n: nn.TransformerEncoderLayer(n, 4, n, 0.0),
}
LAYERS |= ON_IMAGES | ON_SEQUENCES
LOSSES = [
    "mse_loss",
    "l1_loss",
    "huber_loss",
    "smooth_l1_loss",
    "binary_cross_entropy",
    "binary_cross_entropy_with_logits",
    "cross_entropy",
    "nll_loss",
]
OPTIMIZERS = {"SGD": {"lr": 1e-3, "momentum": 0.9}, "Adam": {}, "AdamW": {}, "RMSprop": {}}


def cases(library: str) -> Iterator[tuple[str, Call]]:
    lib, rng = load(library), np.random.default_rng(0)

    def layer(name: str, rows: int, n: int, dtype: str) -> Call:
        module = LAYERS[name](lib.nn, n).to(getattr(lib, dtype))
        shape = (4, n // 4, rows // 24, 24) if name in ON_IMAGES else (rows, n)
        shape = (rows // 4, 4, n) if name in ON_SEQUENCES else shape
        x = lib.tensor(rng.normal(size=shape).astype(dtype), requires_grad=True)
        given = lib.tensor(rng.integers(0, n, rows)) if name == "Embedding" else x
        f = (lambda x: module(x)[0]) if name in ("LSTM", "GRU") else module
        return forward_and_backward(lib, f, [given], [x, *module.parameters()])

    def loss(name: str, rows: int, n: int, dtype: str) -> Call:
        x, t = rng.uniform(0.01, 0.99, (2, rows, n)).astype(dtype)
        x, t = (
            lib.tensor(x, requires_grad=True),
            rng.integers(0, n, rows) if name in LOSSES[-2:] else t,
        )
        return forward_and_backward(lib, getattr(lib.nn.functional, name), [x, lib.tensor(t)], [x])

    def optimizer(name: str, rows: int, n: int, dtype: str) -> Any:
        model = mlp(lib, (n, n, n), dtype)
        model(lib.tensor(rng.normal(size=(rows, n)).astype(dtype))).sum().backward()
        return getattr(lib.optim, name)(model.parameters(), **OPTIMIZERS[name]).step

    for set_up, names in ((layer, LAYERS), (loss, LOSSES), (optimizer, OPTIMIZERS)):
        for name in names:
            for rows, n, dtype in SIZES:
                yield f"{name}; {rows} x {n}, {dtype}", partial(set_up, name, rows, n, dtype)
