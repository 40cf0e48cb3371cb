"""Activation functions beyond relu, tanh and sigmoid, and those that normalise a whole row."""

from typing import Any

import numpy as np

from .arrays import LONG_SUM, Array, Shape
from .elementary import exp, expm1, log1p, sigmoid, sqrt
from .gaussian import normal_cdf, normal_density
from .numeric import Numeric, Shaped
from .op import ArrayOp, Op, Options
from .piecewise import absolute, gate, maximum, minimum, relu, where
from .reductions import count, deviation, largest, reduce_sum, total, unreduce


def _leaky_relu(x: Array, slope: float) -> Any:
    is_quicker = type(x) is np.ndarray and 0 < slope <= 1
    return maximum(x, slope * x) if is_quicker else where(x > 0, x, slope * x)


leaky_relu = Op(
    "leaky_relu",
    _leaky_relu,
    lambda g, out, x, slope: gate(g, x > 0) + gate(slope * g, x <= 0),
)

elu = Op(
    "elu",
    lambda x, alpha: relu(x) + alpha * expm1(minimum(x, 0.0)),
    lambda g, out, x, alpha: gate(g, x > 0) + gate(g * alpha * exp(x), x <= 0),
)


def _gelu(x: Array) -> tuple[Array, Options]:
    share = normal_cdf(x)
    return x * share, {"share": share}


def _gelu_rule(g: Numeric, out: Numeric, x: Numeric, share: Numeric | None = None) -> Numeric:
    slope: Numeric = x * normal_density(x)
    slope += normal_cdf(x) if share is None else share
    return g * slope


gelu = Op("gelu", lambda x: _gelu(x)[0], _gelu_rule, saving=_gelu)


def softplus_excess(x: Numeric) -> Numeric:
    """ln(1 + eˣ) - max(x, 0), arranged so that the exponent is never positive."""
    return log1p(exp(-absolute(x)))


# ln(1 + eˣ). As in PyTorch, it is x itself above a threshold.
softplus = Op(
    "softplus",
    lambda x, threshold: gate(softplus_excess(x), x <= threshold) + relu(x),
    lambda g, out, x, threshold: g * where(x > threshold, 1.0, sigmoid(x)),
)


def _total(x: Shaped, dims: Shape) -> Shaped:
    return reduce_sum(x, dims=dims, keepdim=True)


# Subtracting the largest element leaves a softmax as it is, and then exp cannot overflow.
def _softmax(x: Array, dims: Shape) -> Any:
    if type(x) is np.ndarray and x.size > 4096:  # usually there is no need, and it is slow
        with np.errstate(all="ignore"):
            sums = total(powers := np.exp(x), dims, True)
        if sums.min() > 1e-4 and sums.max() < 1e30:
            return np.divide(powers, sums, out=powers)
    powers = np.exp(x - largest(x, dims, True))
    return powers / total(powers, dims, True)


def _inner(x: Any, y: Any, dims: Shape) -> Any:
    """The sum of x ⊙ y. Along short rows NumPy can find it without making the products."""
    is_rows = type(x) is type(y) is np.ndarray and dims == (x.ndim - 1,)
    if is_rows and x.shape[-1] <= LONG_SUM and x.strides == y.strides and x.flags.c_contiguous:
        return np.vecdot(x, y)[..., None]
    return _total(x * y, dims)


def _log_softmax(x: Array, dims: Shape) -> Any:
    x = x - largest(x, dims, True)
    return x - np.log(total(np.exp(x), dims, True))


def _logsumexp(x: Array, dims: Shape, keepdim: bool) -> Any:
    top = largest(x, dims, True)
    top = gate(top, np.isfinite(top))  # subtracting ±∞ would give NaN
    powers = total(np.exp(x - top), dims, keepdim)
    return np.log(powers) + top.reshape(powers.shape)


# ∂outᵢ/∂xⱼ = outᵢ (δᵢⱼ - outⱼ)
softmax = ArrayOp("softmax", _softmax, lambda g, out, x, dims: out * (g - _inner(g, out, dims)))

# ∂outᵢ/∂xⱼ = δᵢⱼ - softmaxⱼ
log_softmax = ArrayOp(
    "log_softmax", _log_softmax, lambda g, out, x, dims: g - exp(out) * _total(g, dims)
)

logsumexp = ArrayOp(
    "logsumexp",
    _logsumexp,
    lambda g, out, x, dims, keepdim: unreduce(g, x, dims) * softmax(x, dims=dims),
)


def _standardize(x: Array, dims: Shape, eps: float) -> tuple[Array, Options]:
    d = deviation(x, dims=dims)
    squares = _inner(d, d, dims)
    d /= np.sqrt(squares / count(x, dims) + eps)
    return d, {"squares": squares}


def _standardize_rule(
    g: Shaped, out: Shaped, x: Shaped, dims: Shape, eps: float, squares: Shaped | None = None
) -> Shaped:
    n = count(x, dims)
    if squares is None:
        d = deviation(x, dims=dims)
        squares = _inner(d, d, dims)
    # The output cannot change its mean or its length, so those two directions are taken out of g.
    share: Any = out * (_inner(g, out, dims) / -n)
    share += g
    share -= _total(g, dims) / n
    share /= sqrt(squares / n + eps)
    return share  # type: ignore[no-any-return]


# (x - mean) / √(variance + eps): the heart of batch and layer normalisation.
standardize = ArrayOp(
    "standardize",
    lambda x, **options: _standardize(x, **options)[0],
    _standardize_rule,
    saving=_standardize,
)
