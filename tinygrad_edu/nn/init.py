"""Other ways to start a layer's weights. Each function fills a tensor in place, and returns it.

A weight has shape (outputs, inputs, ...). Its fan-in is how many terms go into one output, and its
fan-out how many outputs one input feeds.
"""

import math

from ..engine.grad_mode import no_grad
from ..engine.random import Generator, source
from ..engine.tensor import Tensor
from ..errors import ShapeError

# fmt: off
__all__ = [
    "calculate_gain", "constant_", "kaiming_normal_", "kaiming_uniform_", "normal_", "ones_",
    "uniform_", "xavier_normal_", "xavier_uniform_", "zeros_",
]
# fmt: on


def _fill(tensor: Tensor, numbers: object) -> Tensor:
    if not isinstance(tensor, Tensor):
        raise TypeError("nn.init fills a tensor: pass layer.weight itself, not its .data")
    with no_grad():
        tensor[...] = numbers
    return tensor


def constant_(tensor: Tensor, val: float) -> Tensor:
    """One number everywhere.

    >>> constant_(Tensor([1.0, 2.0]), 0.5)
    Tensor([0.5, 0.5])
    """
    return _fill(tensor, val)


def zeros_(tensor: Tensor) -> Tensor:
    """0 everywhere."""
    return _fill(tensor, 0)


def ones_(tensor: Tensor) -> Tensor:
    """1 everywhere."""
    return _fill(tensor, 1)


def uniform_(
    tensor: Tensor, a: float = 0.0, b: float = 1.0, generator: Generator | None = None
) -> Tensor:
    """Uniform from a to b."""
    return _fill(tensor, source(generator).uniform(a, b, tensor.shape))


def normal_(
    tensor: Tensor, mean: float = 0.0, std: float = 1.0, generator: Generator | None = None
) -> Tensor:
    """Normal, with this mean and standard deviation."""
    return _fill(tensor, source(generator).normal(mean, std, tensor.shape))


def calculate_gain(nonlinearity: str, param: float | None = None) -> float:
    """The factor that makes up for how much an activation shrinks its input.

    >>> calculate_gain("relu") == math.sqrt(2)
    True
    """
    slope = 0.01 if param is None else param
    gains = {"linear": 1.0, "conv2d": 1.0, "sigmoid": 1.0, "tanh": 5 / 3, "relu": math.sqrt(2)}
    gains["leaky_relu"] = math.sqrt(2 / (1 + slope**2))
    if nonlinearity not in gains:
        raise ValueError(f"nonlinearity must be one of {list(gains)}, not {nonlinearity!r}")
    return gains[nonlinearity]


def _fans(tensor: Tensor) -> dict[str, int]:
    if tensor.ndim < 2:
        raise ShapeError(f"a fan-in needs a weight of shape (outputs, inputs), not {tensor.shape}")
    outputs, inputs, *kernel = tensor.shape
    return {"fan_in": inputs * math.prod(kernel), "fan_out": outputs * math.prod(kernel)}


def _xavier_std(tensor: Tensor, gain: float) -> float:
    return gain * math.sqrt(2 / sum(_fans(tensor).values()))


def _kaiming_std(tensor: Tensor, a: float, mode: str, nonlinearity: str) -> float:
    if mode not in ("fan_in", "fan_out"):
        raise ValueError(f"mode must be 'fan_in' or 'fan_out', not {mode!r}")
    return calculate_gain(nonlinearity, a) / math.sqrt(_fans(tensor)[mode])


def _uniform_with_std(tensor: Tensor, std: float) -> Tensor:
    return uniform_(tensor, -math.sqrt(3) * std, math.sqrt(3) * std)


def xavier_normal_(tensor: Tensor, gain: float = 1.0) -> Tensor:
    """Normal, with variance gain² · 2 / (fan-in + fan-out)."""
    return normal_(tensor, std=_xavier_std(tensor, gain))


def xavier_uniform_(tensor: Tensor, gain: float = 1.0) -> Tensor:
    """Uniform, with the variance of `xavier_normal_`."""
    return _uniform_with_std(tensor, _xavier_std(tensor, gain))


def kaiming_normal_(
    tensor: Tensor, a: float = 0, mode: str = "fan_in", nonlinearity: str = "leaky_relu"
) -> Tensor:
    """Normal, with variance gain² / fan: by default 2 / fan-in. `a` is a leaky ReLU's slope."""
    return normal_(tensor, std=_kaiming_std(tensor, a, mode, nonlinearity))


def kaiming_uniform_(
    tensor: Tensor, a: float = 0, mode: str = "fan_in", nonlinearity: str = "leaky_relu"
) -> Tensor:
    """Uniform, with the variance of `kaiming_normal_`."""
    return _uniform_with_std(tensor, _kaiming_std(tensor, a, mode, nonlinearity))
