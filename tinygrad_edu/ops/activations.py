"""Activation functions beyond relu, tanh and sigmoid, and those that normalise a whole row."""

from typing import Any

from .arrays import Shape
from .elementary import exp, expm1, log, log1p, sigmoid, sqrt
from .gaussian import normal_cdf, normal_density
from .op import ArrayOp, Op
from .piecewise import absolute, gate, isfinite, minimum, relu, where
from .reductions import amax, mean, reduce_sum, unreduce
from .shapes import reshape

leaky_relu = Op(
    "leaky_relu",
    lambda x, slope: relu(x) + slope * minimum(x, 0.0),
    lambda g, out, x, slope: gate(g, x > 0) + gate(slope * g, x <= 0),
)

elu = Op(
    "elu",
    lambda x, alpha: relu(x) + alpha * expm1(minimum(x, 0.0)),
    lambda g, out, x, alpha: gate(g, x > 0) + gate(g * (out + alpha), x <= 0),
)

gelu = Op(
    "gelu",
    lambda x: x * normal_cdf(x),
    lambda g, out, x: g * (normal_cdf(x) + x * normal_density(x)),
)


def softplus_excess(x: Any) -> Any:
    """ln(1 + eˣ) - max(x, 0), arranged so that the exponent is never positive."""
    return log1p(exp(-absolute(x)))


# ln(1 + eˣ). As in PyTorch, it is x itself above a threshold.
softplus = Op(
    "softplus",
    lambda x, threshold: gate(softplus_excess(x), x <= threshold) + relu(x),
    lambda g, out, x, threshold: g * where(x > threshold, 1.0, sigmoid(x)),
)


def shifted(x: Any, dims: Shape) -> Any:
    """x minus its largest element. Softmax is unchanged by this, and exp can no longer overflow."""
    return x - amax(x, dims=dims, keepdim=True)


def _total(x: Any, dims: Shape) -> Any:
    return reduce_sum(x, dims=dims, keepdim=True)


def _softmax(x: Any, dims: Shape) -> Any:
    powers = exp(shifted(x, dims))
    return powers / _total(powers, dims)


def _log_softmax(x: Any, dims: Shape) -> Any:
    x = shifted(x, dims)
    return x - log(_total(exp(x), dims))


def _logsumexp(x: Any, dims: Shape, keepdim: bool) -> Any:
    top = amax(x, dims=dims, keepdim=True)
    top = gate(top, isfinite(top))  # shifting by ±∞ would give NaN
    total = reduce_sum(exp(x - top), dims=dims, keepdim=keepdim)
    return log(total) + reshape(top, shape=total.shape)


# ∂outᵢ/∂xⱼ = outᵢ (δᵢⱼ - outⱼ)
softmax = ArrayOp("softmax", _softmax, lambda g, out, x, dims: out * (g - _total(g * out, dims)))

# ∂outᵢ/∂xⱼ = δᵢⱼ - softmaxⱼ
log_softmax = ArrayOp(
    "log_softmax", _log_softmax, lambda g, out, x, dims: g - exp(out) * _total(g, dims)
)

logsumexp = ArrayOp(
    "logsumexp",
    _logsumexp,
    lambda g, out, x, dims, keepdim: unreduce(g, x, dims) * softmax(x, dims=dims),
)


def _inverse_spread(d: Any, dims: Shape, eps: float) -> Any:
    return 1 / sqrt(mean(d * d, dims=dims, keepdim=True) + eps)


def _standardize(x: Any, dims: Shape, eps: float) -> Any:
    d = x - mean(x, dims=dims, keepdim=True)
    return d * _inverse_spread(d, dims, eps)


def _standardize_rule(g: Any, out: Any, x: Any, dims: Shape, eps: float) -> Any:
    # The output cannot change its mean or its length, so those two directions are taken out of g.
    free = g - mean(g, dims=dims, keepdim=True) - out * mean(g * out, dims=dims, keepdim=True)
    return free * _inverse_spread(x - mean(x, dims=dims, keepdim=True), dims, eps)


# (x - mean) / √(variance + eps): the heart of batch and layer normalisation.
standardize = ArrayOp("standardize", _standardize, _standardize_rule)
