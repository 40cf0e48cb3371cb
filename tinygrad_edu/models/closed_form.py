"""Least squares without descent: the weights at which the gradient is zero."""

import numpy as np

from ..datasets.scaling import Standardizer
from ..errors import ShapeError
from ..nn import Sequential
from ..nn.data import Table, outputs
from ..ops.arrays import Array


def solve_last_layer(network: Sequential, x: Table, targets: Array) -> None:
    """Give the last layer the w and b that minimise Σ (w·φ + b - target)², where φ is its input.

    They satisfy the normal equations ΦᵀΦ w = Φᵀ y. Forming ΦᵀΦ would square the condition number,
    so `lstsq` factorises Φ itself, which also copes with features that repeat each other.
    """
    layer, features = network[-1], outputs(network[:-1], x)
    if features.shape[1:] != (layer.in_features,):
        raise ShapeError(f"x needs shape (samples, {layer.in_features}), not {x.shape}")
    rounding = 1e-6 if np.float32 in (x.dtype, x.array.dtype) else 1e-12
    # Centring takes b out of the problem, and scaling makes the columns' units irrelevant.
    scale, mean = Standardizer(features), targets.mean(axis=0, dtype=np.float64)
    solution = np.linalg.lstsq(scale(features.astype(np.float64)), targets - mean, rounding)[0]
    weight = solution.T / scale.std
    layer.load_state_dict({"weight": weight, "bias": mean - weight @ scale.mean})
