"""Two more made-up data sets, for the playground's lessons."""

from dataclasses import replace

import numpy as np

from ..datasets import Dataset, blobs


def xor(n_samples: int = 200, noise: float = 0.2, seed: int = 0) -> Dataset:
    """A cloud at each corner of a square. It is of class 1 if x₁ and x₂ differ in sign.

    >>> x, y = xor(4, noise=0)
    >>> (y == (x[:, 0] * x[:, 1] < 0)).all().item()
    True
    """
    clouds = blobs(n_samples, noise, seed, centers=[[-1, -1], [-1, 1], [1, 1], [1, -1]])
    return replace(clouds, y=clouds.y % 2, target_names=clouds.target_names[:2])


def wave(n_samples: int = 200, noise: float = 0.1, seed: int = 0) -> Dataset:
    """y = sin(π x / 2) plus noise, for x from -2 to 2.

    >>> wave(5, noise=0).y.round(9).tolist()
    [-0.0, -1.0, 0.0, 1.0, 0.0]
    """
    x = np.linspace(-2, 2, n_samples)
    y = np.sin(np.pi * x / 2) + np.random.default_rng(seed).normal(0, noise, n_samples)
    return Dataset(x[:, None], y, ("x₁",), ("y",))
