"""Losses that compare each output with a target of the same shape.

`reduction` is "mean", "sum", or "none" for the cost of every element.
"""

import math
from typing import Any

import numpy as np

from ...engine.logits import logit_behind
from ...engine.node import Node
from ...errors import DataError, LabelError, ShapeError
from ...functions.shaping import stacked
from ...ops import Op, losses
from ...ops.arrays import as_array, numbers, shape_of
from ...ops.checks import require
from ...ops.numeric import Data
from ...ops.piecewise import maximum, where
from .arguments import AnyNode, as_float, as_node


def check_reduction(reduction: str) -> None:
    if reduction not in ("mean", "sum", "none"):
        raise ValueError(f"reduction must be 'mean', 'sum' or 'none', not {reduction!r}")


def _pair(
    name: str, output: AnyNode | Data, target: Node | Data, reduction: str
) -> tuple[AnyNode, Any]:
    """The output as a node, and a target of exactly its shape."""
    check_reduction(reduction)
    output, target = as_node(output), stacked(target)
    if not isinstance(target, Node | float | int):
        target = as_array(target)
    if output.shape != shape_of(target):
        raise ShapeError(
            f"{name} needs an output and a target of the same shape, but they have {output.shape} "
            f"and {shape_of(target)}. Broadcasting would compare every output with every target; "
            "reshape one of them to match the other"
        )
    return output, target


def _broadcastable(name: str, weight: Node | Data, output: Node) -> Any:
    """A weight may broadcast to the output, but must not enlarge it."""
    shape = shape_of(weight)
    sizes = zip(reversed(shape), reversed(output.shape), strict=False)
    if len(shape) > output.ndim or any(size not in (1, full) for size, full in sizes):
        raise ShapeError(
            f"{name} has shape {shape}, which does not fit the output's {output.shape}"
        )
    return weight


def _weighted(
    op: Op, output: AnyNode, target: Node | Data, weight: Node | Data | None, reduction: str
) -> AnyNode:
    if weight is None:
        return op(output, target, reduction=reduction)
    return _weigh_and_reduce(op(output, target, reduction="none"), weight, reduction)


def _weigh_and_reduce(costs: AnyNode, weight: Node | Data | None, reduction: str) -> AnyNode:
    weighted = costs if weight is None else costs * _broadcastable("weight", weight, costs)
    loss: AnyNode = losses.reduce(weighted, reduction)
    return loss


def mse_loss(output: AnyNode | Data, target: Node | Data, *, reduction: str = "mean") -> AnyNode:
    """The squared error, (output - target)².

    >>> mse_loss([1.0, 2.0], [1.0, 4.0]).item()
    2.0
    """
    output, target = _pair("mse_loss", output, target, reduction)
    return losses.mse_loss(output, target, reduction=reduction)


def l1_loss(output: AnyNode | Data, target: Node | Data, *, reduction: str = "mean") -> AnyNode:
    """The absolute error, |output - target|.

    >>> l1_loss([1.0, 2.0], [1.0, 4.0]).item()
    1.0
    """
    output, target = _pair("l1_loss", output, target, reduction)
    return losses.l1_loss(output, target, reduction=reduction)


def huber_loss(
    output: AnyNode | Data, target: Node | Data, reduction: str = "mean", delta: float = 1.0
) -> AnyNode:
    """Half the squared error up to `delta`, and growing only linearly beyond it.

    >>> huber_loss([0.0, 0.0], [1.0, 3.0], reduction="none")
    Tensor([0.5, 2.5])
    """
    if not delta > 0:
        raise ValueError(f"huber_loss needs delta > 0, not {delta}")
    output, target = _pair("huber_loss", output, target, reduction)
    return losses.huber_loss(output, target, reduction=reduction, delta=float(delta))


def smooth_l1_loss(
    output: AnyNode | Data, target: Node | Data, *, reduction: str = "mean", beta: float = 1.0
) -> AnyNode:
    """`huber_loss` divided by its delta, here called `beta`, so that its slope is at most 1.

    >>> smooth_l1_loss([0.0], [3.0], beta=2).item()
    2.0
    """
    if beta == 0:
        return l1_loss(output, target, reduction=reduction)
    return huber_loss(output, target, reduction, beta) / beta


def gaussian_nll_loss(
    output: AnyNode | Data,
    target: Node | Data,
    var: Any,
    full: bool = False,
    eps: float = 1e-6,
    reduction: str = "mean",
) -> AnyNode:
    """-ln of a normal density with mean `output`: (ln var + (output - target)² / var) / 2.

    `var` is a number, or one for each element or each row, and counts as at least `eps`.
    `full` adds the constant ln(2π) / 2.

    >>> gaussian_nll_loss([1.0], [3.0], var=1.0).item()
    2.0
    """
    output, target = _pair("gaussian_nll_loss", output, target, reduction)
    var = var if isinstance(var, Node | float | int) else as_node(var)
    if shape_of(var) and shape_of(var) == output.shape[:-1]:
        var = var.unsqueeze(-1)
    elif shape_of(var) and var.ndim != output.ndim:
        raise ShapeError(
            f"var has shape {var.shape}, which does not fit the output's {output.shape}"
        )
    given = numbers(_broadcastable("var", var, output))
    require(~(given < 0), given, complaint=lambda bad: DataError(f"a variance cannot be {bad}"))
    # Raise it to eps, while its gradient passes as if nothing had been done.
    var = var + (maximum(var, eps) - var).detach() if isinstance(var, Node) else max(var, eps)
    loss = losses.gaussian_nll_loss(output, target, var, reduction=reduction)
    terms = math.prod(output.shape) if reduction == "sum" else 1
    return loss + terms * math.log(2 * math.pi) / 2 if full else loss


def _check_probabilities(name: str, target: Node | Data) -> None:
    t = numbers(target)
    require(
        (t >= 0) & (t <= 1),
        t,
        complaint=lambda bad: LabelError(
            f"{name} needs targets from 0 to 1, but one is {bad}. For labels of -1 and +1, pass (y "
            "+ 1) / 2"
        ),
    )


def binary_cross_entropy(
    output: AnyNode | Data,
    target: Node | Data,
    weight: Node | Data | None = None,
    *,
    reduction: str = "mean",
) -> AnyNode:
    """-t ln p - (1 - t) ln(1 - p), for a predicted probability p.

    Where p is a sigmoid's output and so near 0 or 1 that it has lost digits, the loss and its
    gradient are found from the logit instead. Otherwise each logarithm is kept above -100.

    >>> from tinygrad_edu import Value
    >>> binary_cross_entropy(Value(60.0).sigmoid(), 0).item()
    60.0
    """
    p, target = _pair("binary_cross_entropy", output, target, reduction)
    _check_probabilities("binary_cross_entropy", target)
    z: AnyNode | None = logit_behind(p)
    if z is not None and not isinstance(numbers(z), np.ndarray):  # a compiled step cannot look
        return _weighted(losses.binary_cross_entropy_with_logits, z, target, weight, reduction)
    if z is not None and np.any(extreme := abs(numbers(z)) > (4 if z.dtype == np.float32 else 10)):
        exact = losses.binary_cross_entropy_with_logits(z, target, reduction="none")
        usual = losses.binary_cross_entropy(p, target, reduction="none")
        costs: AnyNode = where(extreme, exact, usual)
        return _weigh_and_reduce(costs, weight, reduction)
    given = numbers(p)
    require(
        ~((given < 0) | (given > 1)),  # NaN passes, and shows in the loss
        given,
        complaint=lambda bad: DataError(
            f"binary_cross_entropy needs probabilities, but an output is {bad}. For scores, use "
            "binary_cross_entropy_with_logits"
        ),
    )
    return _weighted(losses.binary_cross_entropy, p, target, weight, reduction)


def binary_cross_entropy_with_logits(
    output: AnyNode | Data,
    target: Node | Data,
    weight: Node | Data | None = None,
    *,
    reduction: str = "mean",
    pos_weight: Node | Data | None = None,
) -> AnyNode:
    """The binary cross-entropy of σ(output). `pos_weight` scales the term for t = 1.

    >>> binary_cross_entropy_with_logits([-60.0], [1]).item()
    60.0
    """
    z, t = _pair("binary_cross_entropy_with_logits", output, target, reduction)
    _check_probabilities("binary_cross_entropy_with_logits", t)
    if pos_weight is not None:  # the same as a heavier sample, with its target moved towards 1
        t = as_float(t, like=z) if z.shape else t
        positive = t * _broadcastable("pos_weight", pos_weight, z)
        mass = positive + (1 - t)
        t = positive / where(mass == 0, 1.0, mass)
        weight = mass if weight is None else mass * _broadcastable("weight", weight, z)
    return _weighted(losses.binary_cross_entropy_with_logits, z, t, weight, reduction)


def _margin_loss(op: Op, score: AnyNode | Data, target: Node | Data, reduction: str) -> AnyNode:
    score, target = _pair(op.name, score, target, reduction)
    y = numbers(target)
    require(
        (y == 1) | (y == -1),
        y,
        complaint=lambda bad: LabelError(
            f"{op.name} needs targets of -1 or +1, but one is {bad}. For labels of 0 and 1, pass 2 "
            "* y - 1"
        ),
    )
    return op(score, y.astype(score.dtype) if score.shape else np.float64(y), reduction=reduction)


def hinge_loss(score: AnyNode | Data, target: Node | Data, *, reduction: str = "mean") -> AnyNode:
    """max(0, 1 - y z), for a score z and a target y of -1 or +1.

    >>> hinge_loss([2.0, 0.25], [1, 1], reduction="none")
    Tensor([0.  , 0.75])
    """
    return _margin_loss(losses.hinge_loss, score, target, reduction)


def perceptron_loss(
    score: AnyNode | Data, target: Node | Data, *, reduction: str = "mean"
) -> AnyNode:
    """max(0, -y z). At z = 0 the slope is -y, so that training can start from zero weights.

    >>> perceptron_loss([2.0, -3.0], [1, 1], reduction="none")
    Tensor([0., 3.])
    """
    return _margin_loss(losses.perceptron_loss, score, target, reduction)


def zero_one_loss(
    score: AnyNode | Data, target: Node | Data, *, reduction: str = "mean"
) -> AnyNode:
    """1 for a mistake, y z ≤ 0, and otherwise 0. Its gradient is zero everywhere.

    >>> zero_one_loss([2.0, -3.0], [1, 1]).item()
    0.5
    """
    return _margin_loss(losses.zero_one_loss, score, target, reduction)
