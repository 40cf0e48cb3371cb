"""Networks whose weights are worked out rather than trained."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..engine.node import Node
from ..errors import DataError
from ..nn import Linear, Sequential, Sigmoid, Step
from ..nn import functional as F
from ..nn.layers import check_sizes
from ..ops.arrays import Array
from ..ops.numeric import Data
from .base import Classifier, Regressor

# (w₁, w₂, b) of a neuron that fires when w₁x₁ + w₂x₂ + b > 0
AND, OR = (1, 1, -1.5), (1, 1, -0.5)
NAND, NOR = (-1, -1, 1.5), (-1, -1, 0.5)

# Each gate's layers, and each layer's neurons
CIRCUITS = {
    "and": [[AND]],
    "or": [[OR]],
    "nand": [[NAND]],
    "nor": [[NOR]],
    "xor": [[OR, NAND], [AND]],
    "xnor": [[AND, NOR], [OR]],
}


def _layer(weight: Array, bias: Array) -> Linear:
    layer = Linear(weight.shape[1], weight.shape[0])
    layer.load_state_dict({"weight": weight, "bias": bias})
    return layer


class LogicGate(Classifier):
    """A gate of step neurons: one for "and", "or", "nand" or "nor", and three for "xor" or "xnor".

    Its output is 0 or 1, and its loss is the share of wrong outputs, which has no slope to follow.

    >>> LogicGate("xnor").predict([[0, 0], [0, 1], [1, 0], [1, 1]])
    array([1, 0, 0, 1])
    """

    def __init__(self, name: str) -> None:
        super().__init__(Sequential())
        self.name = str(name).lower()
        if self.name not in CIRCUITS:
            raise ValueError(f"there is no circuit for {name!r}, only for {', '.join(CIRCUITS)}")
        for neurons in map(np.array, CIRCUITS[self.name]):
            self.network.append(_layer(neurons[:, :2], neurons[:, 2])).append(Step())

    def loss(self, output: Data, target: Data) -> Node:
        return F.mse_loss(output, self.indicators(target))


class Staircase(Regressor):
    """f(x₀) + Σₙ (f(xₙ₊₁) - f(xₙ)) σ(k (x - mₙ)), which follows f from `low` to `high`.

    Each hidden unit climbs one step, whose middle is mₙ. With enough of them any continuous f is
    matched as closely as you like. k is `steepness`: by default, 20 over the width of a step.

    >>> Staircase(lambda x: x * x, 0, 4, units=4).predict([[1.0], [3.0]]).round(2)
    array([1., 9.])
    """

    def __init__(
        self,
        f: Callable[[float], Any],
        low: float,
        high: float,
        units: int = 10,
        steepness: float | None = None,
    ) -> None:
        check_sizes(self, units=units)
        if not -math.inf < low < high < math.inf:
            raise ValueError(f"Staircase needs a finite range with low < high, not {low}, {high}")
        k = 20 * units / (high - low) if steepness is None else steepness
        if not 0 < k < math.inf:
            raise ValueError(f"steepness must be positive and finite, not {k}")
        edges = np.linspace(low, high, units + 1)
        heights = np.array([float(f(edge)) for edge in edges.tolist()])
        if not np.isfinite(heights).all():
            raise DataError(f"f is not finite at {edges[~np.isfinite(heights)][0]}")
        middles = (edges[:-1] + edges[1:]) / 2
        steps = _layer(np.full((units, 1), k), -k * middles)
        total = _layer(np.diff(heights)[None], heights[:1])
        super().__init__(Sequential(steps, Sigmoid(), total))
