"""Layers that standardise their input, then apply a learnt scale and shift."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

from ..engine.tensor import Tensor
from ..errors import ShapeError
from ..functions.dimensions import sizes
from ..ops.arrays import shape_of
from ..ops.numeric import Data
from . import functional as F
from .layers import check_sizes
from .module import Module, Parameter


class BatchNorm1d(Module):
    """Standardise each feature over the batch. In eval mode, use running averages instead.

    The input is (batch, features) or (batch, features, length).

    >>> BatchNorm1d(1, eps=0)([[1.0], [5.0]]).tolist()
    [[-1.0], [1.0]]
    """

    track_running_stats = True
    running_mean: Tensor | None
    running_var: Tensor | None
    num_batches_tracked: Tensor | None

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        *,
        dtype: DTypeLike | None = None,
    ) -> None:
        check_sizes(self, num_features=num_features)
        self.num_features, self.eps, self.momentum = num_features, eps, momentum
        ones, zeros = np.ones(num_features, dtype), np.zeros(num_features, dtype)
        self.weight = Parameter(ones) if affine else None
        self.bias = Parameter(zeros) if affine else None
        starts: dict[str, Data] = {
            "running_mean": zeros,
            "running_var": ones,
            "num_batches_tracked": 0,
        }
        if not track_running_stats:
            self.track_running_stats = False
        for name, start in starts.items():
            self.register_buffer(name, start if track_running_stats else None)

    def forward(self, x: Data) -> Tensor:
        seen, momentum = self.num_batches_tracked, self.momentum
        if momentum is None:  # a plain average of all the batches so far
            momentum = 0.0 if seen is None else 1 / (seen.raw + 1)
        running, from_batch = (self.running_mean, self.running_var), self.training or seen is None
        if self.training and not self.track_running_stats:
            running, seen = (None, None), None
        out = F.batch_norm(x, *running, self.weight, self.bias, from_batch, momentum, self.eps)
        if self.training and seen is not None:
            seen += 1
        return out


class BatchNorm2d(BatchNorm1d):
    """`BatchNorm1d` for images: each channel is standardised over the batch and the pixels."""

    def forward(self, x: Data) -> Tensor:
        if len(shape_of(x)) != 4:
            raise ShapeError(
                f"BatchNorm2d expects (batch, channels, height, width), not {shape_of(x)}"
            )
        return super().forward(x)


class LayerNorm(Module):
    """Standardise each sample over its last dimensions.

    >>> LayerNorm(2, eps=0)([[1.0, 5.0]]).tolist()
    [[-1.0, 1.0]]
    """

    def __init__(
        self,
        normalized_shape: int | Sequence[int],
        eps: float = 1e-5,
        elementwise_affine: bool = True,
        bias: bool = True,
        *,
        dtype: DTypeLike | None = None,
    ) -> None:
        self.normalized_shape, self.eps = sizes((normalized_shape,)), eps
        shape = self.normalized_shape
        self.weight = Parameter(np.ones(shape, dtype)) if elementwise_affine else None
        self.bias = Parameter(np.zeros(shape, dtype)) if elementwise_affine and bias else None

    def forward(self, x: Data) -> Tensor:
        return F.layer_norm(x, self.normalized_shape, self.weight, self.bias, self.eps)
