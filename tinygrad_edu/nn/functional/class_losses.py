"""Losses for choosing one of K classes.

The scores have shape (n, K), or (K,) for one sample, or (n, K, d₁, ...) for a class at each place.
"""

from typing import Any

import numpy as np

from ...engine.tensor import Tensor
from ...errors import LabelError, ShapeError
from ...functions.shaping import stacked
from ...ops import Op, losses
from ...ops.arrays import Array, Shape, numbers, shape_of
from ...ops.checks import all_below, require
from ...ops.numeric import Data, Shaped
from ...ops.piecewise import gate
from ...ops.products import rows
from ...ops.shapes import cast
from .arguments import arithmetic_dtype, as_float, as_node, whole_numbers
from .losses import check_reduction


def cross_entropy(
    output: Data,
    target: Data,
    weight: Data | None = None,
    *,
    ignore_index: int = -100,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Tensor:
    """-ln softmax(output)[target]. Give it raw scores: it applies the softmax itself.

    The target is class numbers, or probabilities with the output's shape. `weight` has a factor
    for each class, samples labelled `ignore_index` do not count, and `label_smoothing` moves that
    much of each target's probability evenly to all the classes.

    >>> cross_entropy([[900.0, -900.0]], [1]).item()
    1800.0
    """
    if weight is None and ignore_index < 0 and not label_smoothing and _is_usual(output, target):
        check_reduction(reduction)
        return Tensor.apply(losses.cross_entropy, (output, target), {"reduction": reduction})
    if not 0 <= label_smoothing <= 1:
        raise ValueError(f"label_smoothing must be from 0 to 1, not {label_smoothing}")
    output, target = as_node(output), stacked(target)
    if shape_of(target) != output.shape or not output.shape:
        return _from_labels(
            losses.cross_entropy,
            output,
            target,
            weight,
            ignore_index,
            reduction,
            float(label_smoothing),
        )

    check_reduction(reduction)
    scores, target = _as_rows(output), _as_rows(as_node(target))
    given = numbers(target)
    if scores.shape[1] == 1:
        raise _one_score_error("cross_entropy", output.shape, output.shape)
    if ignore_index >= 0:
        raise ValueError("ignore_index needs class numbers as the target, not probabilities")
    require(
        (given >= 0) & (given <= 1),
        given,
        complaint=lambda bad: LabelError(
            f"a target with the output's shape {output.shape} must hold probabilities, but one is "
            f"{bad}"
        ),
    )
    if given.dtype.kind != "f":  # probably n labels beside n scores, rather than one-hot rows
        ones = given.sum(1)
        require(
            ones == 1,
            ones,
            complaint=lambda bad: LabelError(
                f"an integer target with the output's shape {output.shape} must be one-hot, but a "
                f"row adds up to {bad}. For one score a sample, use "
                "binary_cross_entropy_with_logits"
            ),
        )
    target = _smoothed(target, _class_weights(weight, scores), float(label_smoothing))
    loss: Tensor = losses.soft_cross_entropy(scores, target, reduction=reduction)
    return loss.reshape(_label_shape(output)) if reduction == "none" else loss


def nll_loss(
    output: Data,
    target: Data,
    weight: Data | None = None,
    *,
    ignore_index: int = -100,
    reduction: str = "mean",
) -> Tensor:
    """-output[target], where the output holds log-probabilities. Options as in `cross_entropy`.

    >>> nll_loss([[-0.5, -3.0]], [1]).item()
    3.0
    """
    if weight is None and ignore_index < 0 and _is_usual(output, target):
        check_reduction(reduction)
        return Tensor.apply(losses.nll_loss, (output, target), {"reduction": reduction})
    return _from_labels(losses.nll_loss, as_node(output), target, weight, ignore_index, reduction)


def _is_usual(output: object, target: object) -> bool:
    """Whether these are a matrix of scores and a vector of valid labels, and so need no work."""
    labels = target.raw if type(target) is Tensor else target
    if type(output) is not Tensor or type(labels) is not np.ndarray:
        return False
    shape = output.shape
    return (
        len(shape) == 2
        and shape[1] > 1
        and labels.shape == shape[:1]
        and all_below.forward(labels, shape[1])
    )


def _one_score_error(name: str, output: Shape, target: Shape) -> ShapeError:
    return ShapeError(
        f"{name} needs a score for each of two or more classes, but the shapes are {output} and "
        f"{target}. For a single score, use binary_cross_entropy_with_logits"
    )


def _label_shape(output: Tensor) -> Shape:
    shape: Shape = output.shape
    return shape[:1] + shape[2:] if len(shape) > 1 else ()


def _as_rows(x: Tensor) -> Any:
    """A matrix with a row for each label."""
    return rows(x.permute(0, *range(2, x.ndim), 1) if x.ndim > 2 else x)


def _class_weights(weight: Data | None, scores: Tensor) -> Tensor | None:
    if weight is None:
        return None
    if shape_of(weight) != scores.shape[1:]:
        raise ShapeError(
            f"weight needs one number for each of {scores.shape[1]} classes, not shape "
            f"{shape_of(weight)}"
        )
    return as_float(weight, like=scores)


def _smoothed(target: Shaped, weight: Tensor | None, smoothing: float) -> Shaped:
    if smoothing:
        target = target * (1 - smoothing) + smoothing / target.shape[1]
    return target if weight is None else target * weight


def _from_labels(
    op: Op,
    output: Tensor,
    target: Data,
    weight: Data | None,
    ignore_index: int,
    reduction: str,
    smoothing: float = 0.0,
) -> Tensor:
    check_reduction(reduction)
    labels = numbers(target)
    if not output.shape or labels.shape != _label_shape(output):
        raise ShapeError(
            f"{op.name} takes scores of shape (n, classes) and n class numbers, "
            f"but the shapes are {output.shape} and {labels.shape}"
        )
    scores, labels = _as_rows(output), labels.reshape(-1)
    classes = scores.shape[1]
    if classes == 1:
        raise _one_score_error(op.name, output.shape, _label_shape(output))
    labels = whole_numbers(labels, classes, f"with {classes} classes, the labels", ignore_index)
    plain = weight is None and not smoothing and not 0 <= ignore_index < classes
    if plain and all_below(labels, limit=classes):  # so none is ignored
        loss: Tensor = op(scores, labels, reduction=reduction)
    else:
        loss = _with_options(
            op, scores, labels, _class_weights(weight, scores), ignore_index, reduction, smoothing
        )
    return loss.reshape(_label_shape(output)) if reduction == "none" and output.ndim != 2 else loss


def _with_options(
    op: Op,
    scores: Tensor,
    labels: Array,
    weight: Tensor | None,
    ignore_index: int,
    reduction: str,
    smoothing: float,
) -> Any:
    counted = labels != ignore_index
    labels = labels * counted  # any valid class will do for the samples that do not count
    importance = cast(counted, dtype=arithmetic_dtype(scores))
    if weight is not None:
        importance = weight[labels] * importance
    if smoothing:
        target = cast(losses.is_class(labels, scores.shape[1]), dtype=importance.dtype)
        costs = losses.soft_cross_entropy(
            scores, _smoothed(target, weight, smoothing), reduction="none"
        )
    else:
        costs = op(scores, labels, reduction="none")
        costs = costs if weight is None else costs * importance
    costs = gate(costs, counted)
    if reduction == "none":
        return costs
    return costs.sum() / importance.sum() if reduction == "mean" else costs.sum()
