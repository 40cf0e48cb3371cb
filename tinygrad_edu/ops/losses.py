"""The losses, each a single op: a cost for every sample, then a "mean", a "sum" or "none"."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from .activations import log_softmax, softmax, softplus_excess
from .arrays import LONG_SUM, Array, shape_of
from .elementary import log, log1p, sigmoid
from .numeric import Numeric, Shaped
from .op import ArrayOp, Op, Options, Rule
from .piecewise import absolute, clamp, flat, gate, maximum, minimum, relu, sign, step
from .reductions import largest, ones, reduce_sum, row_starts, total

Formula = Callable[..., Numeric]


def reduce(costs: Any, reduction: str) -> Any:
    if reduction == "none":
        return costs
    if type(costs) is np.ndarray:  # in a forward, which is quicker without the op
        n, is_short = costs.size, costs.ndim == 1 and len(costs) <= LONG_SUM
        summed = costs.dot(ones(n, costs.dtype)) if is_short else np.add.reduce(costs, None)
    else:
        n, dims = math.prod(shape_of(costs)), tuple(range(len(shape_of(costs))))
        summed = reduce_sum(costs, dims=dims, keepdim=False)
    return summed / n if reduction == "mean" else summed


def _per_cost(g: Numeric, reduction: str, costs: int) -> Numeric:
    """The gradient that each cost receives from the reduction."""
    return g / max(costs, 1) if reduction == "mean" else g


def _loss(name: str, cost: Formula, *slopes: Formula | None, only: Formula | None = None) -> Op:
    """Make a loss from the cost of one element and that cost's slope in each input. Except where
    `only` holds, it is flat, as a ReLU that is off is."""

    def forward(*inputs: Numeric, reduction: str, **options: float) -> Any:
        return reduce(cost(*inputs, **options), reduction)

    def rule_for(slope: Formula) -> Rule:
        def rule(
            g: Numeric, out: Numeric, *inputs: Numeric, reduction: str, **options: float
        ) -> Numeric:
            g = _per_cost(g, reduction, math.prod(shape_of(inputs[0])))
            share = g * slope(*inputs, **options)
            return share if only is None else gate(share, only(*inputs))

        return rule

    return Op(name, forward, *[slope and rule_for(slope) for slope in slopes], kind="loss")


mse_loss = _loss(
    "mse_loss", lambda x, t: (x - t) ** 2, lambda x, t: 2 * (x - t), lambda x, t: 2 * (t - x)
)

l1_loss = _loss(
    "l1_loss", lambda x, t: absolute(x - t), lambda x, t: sign(x - t), lambda x, t: sign(t - x)
)


def _huber(x: Numeric, t: Numeric, delta: float) -> Numeric:
    error = absolute(x - t)
    capped = minimum(error, delta)
    return capped * (error - capped / 2)  # error² / 2 up to delta, and a straight line beyond


huber_loss = _loss(
    "huber_loss",
    _huber,
    lambda x, t, delta: clamp(x - t, -delta, delta),
    lambda x, t, delta: clamp(t - x, -delta, delta),
)

gaussian_nll_loss = _loss(
    "gaussian_nll_loss",
    lambda x, t, var: (log(var) + (x - t) ** 2 / var) / 2,
    lambda x, t, var: (x - t) / var,
    lambda x, t, var: (t - x) / var,
    lambda x, t, var: (1 - (x - t) ** 2 / var) / (2 * var),
)


def _logs(p: Numeric) -> tuple[Numeric, Numeric]:
    """ln p and ln(1 - p), no lower than -100, as in PyTorch."""
    return maximum(log(p), -100.0), maximum(log1p(-p), -100.0)


def _binary_cross_entropy(p: Numeric, t: Numeric) -> Numeric:
    log_yes, log_no = _logs(p)
    return (t - 1) * log_no - t * log_yes


binary_cross_entropy = _loss(
    "binary_cross_entropy",
    _binary_cross_entropy,
    lambda p, t: (p - t) / maximum(p * (1 - p), 1e-12),
    lambda p, t: _logs(p)[1] - _logs(p)[0],
)

binary_cross_entropy_with_logits = _loss(
    "binary_cross_entropy_with_logits",
    # -t ln σ(z) - (1 - t) ln σ(-z). The first two terms are the straight parts of the two logs.
    lambda z, t: gate(t * relu(-z), t != 0) + gate((1 - t) * relu(z), t != 1) + softplus_excess(z),
    lambda z, t: sigmoid(z) - t,
    lambda z, t: -z,
)

# In these three, the target y is -1 or +1, and y z is the margin.
hinge_loss = _loss(
    "hinge_loss", lambda z, y: relu(1 - y * z), lambda z, y: -y, None, only=lambda z, y: y * z < 1
)

# A point on the boundary is a mistake, and has a slope, or training from w = 0 would never start.
perceptron_loss = _loss(
    "perceptron_loss",
    lambda z, y: relu(-y * z),
    lambda z, y: -y,
    None,
    only=lambda z, y: y * z <= 0,
)

zero_one_loss = _loss("zero_one_loss", lambda z, y: 1 - step(y * z), flat, None)


_counting = lru_cache(maxsize=16)(np.arange)


def is_class(labels: Shaped, classes: int) -> Any:
    """One-hot booleans: for n labels, an (n, classes) array."""
    return labels[..., None] == _counting(classes)


_identity = lru_cache(maxsize=16)(lambda classes, dtype: np.eye(classes, dtype=dtype))


def _one_hot(labels: Any, like: Shaped) -> Shaped:
    """`is_class`, in the form that is quickest to subtract from `like`."""
    classes = like.shape[1]
    is_small = type(labels) is np.ndarray and classes <= 128
    rows: Shaped = (
        _identity(classes, like.dtype).take(labels, 0) if is_small else is_class(labels, classes)
    )
    return rows


def _picked(scores: Shaped, labels: Shaped) -> Shaped:
    if type(scores) is type(labels) is np.ndarray:
        return scores.take(row_starts(scores.shape) + labels)
    return scores[_counting(len(labels)), labels]


def _per_row(g: Shaped, reduction: str, scores: Shaped) -> Numeric:
    return g[:, None] if reduction == "none" else _per_cost(g, reduction, len(scores))


def _cross_entropy(z: Array, labels: Array, reduction: str) -> tuple[Array, Options]:
    shifted = z - largest(z, (1,), True)
    powers = np.exp(shifted)
    sums = total(powers, (1,), False)
    loss = reduce(np.log(sums) - _picked(shifted, labels), reduction)
    return loss, {"prediction": powers / sums[:, None]}


def _cross_entropy_rule(
    g: Shaped,
    out: Shaped,
    z: Shaped,
    labels: Shaped,
    reduction: str,
    prediction: Shaped | None = None,
) -> Numeric:
    prediction = softmax(z, dims=(1,)) if prediction is None else prediction
    return _per_row(g, reduction, z) * (prediction - _one_hot(labels, z))


# These take scores of shape (n, classes), and n class numbers.
nll_loss = ArrayOp(
    "nll_loss",
    lambda log_p, labels, reduction: -reduce(_picked(log_p, labels), reduction),
    lambda g, out, log_p, labels, reduction: gate(
        -_per_row(g, reduction, log_p), is_class(labels, log_p.shape[1])
    ),
    None,
    kind="loss",
)

cross_entropy = ArrayOp(
    "cross_entropy",
    lambda z, labels, reduction: _cross_entropy(z, labels, reduction)[0],
    _cross_entropy_rule,
    None,
    saving=_cross_entropy,
    kind="loss",
)


def _soft_cross_entropy(z: Array, t: Array, reduction: str) -> Any:
    terms = t * gate(log_softmax(z, dims=(1,)), t != 0)  # 0 ln 0 counts as 0
    return -reduce(reduce_sum(terms, dims=(1,), keepdim=False), reduction)


def _soft_cross_entropy_rule(
    g: Shaped, out: Shaped, z: Shaped, t: Shaped, reduction: str
) -> Numeric:
    mass = reduce_sum(t, dims=(1,), keepdim=True)  # 1, unless the classes are weighted
    return _per_row(g, reduction, z) * (softmax(z, dims=(1,)) * mass - t)


# The target is a weight for every class, such as a probability.
soft_cross_entropy = ArrayOp(
    "soft_cross_entropy",
    _soft_cross_entropy,
    _soft_cross_entropy_rule,
    lambda g, out, z, t, reduction: -_per_row(g, reduction, z) * log_softmax(z, dims=(1,)),
    kind="loss",
)
