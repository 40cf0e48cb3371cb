"""What the layers compute, with the weights as arguments."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...engine.node import Node
from ...engine.random import source
from ...engine.tensor import Tensor
from ...errors import ShapeError
from ...functions.dimensions import sizes
from ...ops import activations, products
from ...ops.arrays import numbers, shape_of
from ...ops.losses import is_class
from ...ops.numeric import Data
from ...ops.piecewise import gate, where
from ...ops.quiet import quietly
from ...ops.reductions import count, deviation, total
from ...ops.shapes import along, cast, cat
from .arguments import AnyNode, as_node, whole_numbers, written


def linear(x: Data, weight: Data, bias: Data | None = None) -> Tensor:
    """x Wᵀ + b.

    >>> linear([[1.0, 2.0]], [[3.0, 4.0]], [0.5])
    Tensor([[11.5]])
    """
    if not (isinstance(x, Node) and isinstance(weight, Node)):
        x, weight = as_node(x), as_node(weight)
    shape, weight_shape = x.shape, weight.shape
    if len(weight_shape) != 2:
        raise ShapeError(f"Linear needs a weight of shape (outputs, features), not {weight_shape}")
    if not shape or shape[-1] != weight_shape[1]:
        given = shape[-1] if shape else "no dimension"
        raise ShapeError(
            f"Linear expects {weight_shape[1]} features but the input has {given} (shape {shape})"
        )
    return Tensor.apply(products.linear, (x, weight) if bias is None else (x, weight, bias), {})


def embedding(x: Data, weight: Data, padding_idx: int | None = None) -> Tensor:
    """Row number x of `weight`, for each integer in x. Row `padding_idx` gets no gradient.

    >>> embedding([1, 1], [[0.0], [7.0]]).tolist()
    [[7.0], [7.0]]
    """
    weight = as_node(weight)
    x = whole_numbers(x, len(weight), "an embedding's indices")
    rows = weight[x]
    if padding_idx is not None:
        rows = where((x == range(len(weight))[padding_idx])[..., None], rows.detach(), rows)
    return rows


def one_hot(labels: Data, num_classes: int = -1) -> Tensor:
    """For each label, a vector of integers with a 1 at that position.

    >>> one_hot([2, 0]).tolist()
    [[0, 0, 1], [1, 0, 0]]
    """
    if num_classes == -1:
        num_classes = int(np.max(numbers(labels), initial=0)) + 1
    labels = whole_numbers(labels, num_classes, "the labels of one_hot")
    return Tensor.wrap(cast(is_class(labels, num_classes), dtype=np.dtype(np.int64)))


def dropout(
    x: AnyNode | Data, p: float = 0.5, training: bool = True, inplace: bool = False
) -> AnyNode:
    """Zero each element with probability p, and scale the rest so that the mean stays the same.

    >>> dropout([1.0, 2.0], p=1.0)
    Tensor([0., 0.])
    """
    node: AnyNode = as_node(x)
    out = _dropped(node, node.shape, p, training)
    return written(x, out) if inplace else out


def dropout2d(x: Data, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """`dropout` of whole channels, in images of shape (batch, channels, height, width).

    >>> dropout2d(np.ones((1, 1, 2, 2))).std().item()
    0.0
    """
    images: Tensor = as_node(x)
    if images.ndim != 4:
        raise ShapeError(f"Dropout2d expects (batch, channels, height, width), not {images.shape}")
    out = _dropped(images, (*images.shape[:2], 1, 1), p, training)
    return written(x, out) if inplace else out


def _dropped(x: AnyNode, draws: tuple[int, ...], p: float, training: bool) -> AnyNode:
    if not 0 <= p <= 1:
        raise ValueError(f"dropout needs a probability from 0 to 1, not {p}")
    if not training or p == 0:
        return x
    kept = gate(x, source().random(draws or None, np.float32) >= float(p))
    return kept if p == 1 else kept * (1 / (1 - float(p)))


def normalize(x: Data, p: float = 2.0, dim: int = 1, eps: float = 1e-12) -> Tensor:
    """Each vector along `dim`, scaled to length 1.

    >>> normalize([[3.0, 4.0]]).tolist()
    [[0.6, 0.8]]
    """
    vectors: Any = as_node(x)
    return vectors / vectors.norm(p, dim, keepdim=True).clamp(min=eps)  # type: ignore[no-any-return]


def pad(x: Data, pad: Sequence[int], mode: str = "constant", value: float | None = None) -> Tensor:
    """Add a border: `pad` has (before, after) for the last dimension, then for the one before it.

    It holds `value`, or 0; or with `mode` "reflect", "replicate" or "circular", x's own elements.

    >>> pad([1.0, 2.0], (1, 2)).tolist()
    [0.0, 1.0, 2.0, 0.0, 0.0]
    """
    out: Any = as_node(x)
    modes: Any = {"constant": "edge", "reflect": "reflect", "replicate": "edge", "circular": "wrap"}
    if (
        mode not in modes
        or len(pad) % 2
        or len(pad) > 2 * out.ndim
        or (value and mode != "constant")
    ):
        raise ValueError(
            f"cannot pad shape {out.shape} by {pad}, with mode={mode!r}, value={value}"
        )
    for d, before, after in zip(range(out.ndim)[::-1], pad[::2], pad[1::2], strict=False):
        out = out[along(d, slice(max(-before, 0), min(after, 0) or None))]  # negative ones cut
        widths = max(before, 0), max(after, 0)
        if mode == "constant":
            sides = [
                np.full((*out.shape[:d], n, *out.shape[d + 1 :]), value or 0, out.dtype)
                for n in widths
            ]
            out = cat(sides[0], out, sides[1], dim=d)
        else:
            out = out[along(d, np.pad(np.arange(out.shape[d]), widths, modes[mode]))]
    return out  # type: ignore[no-any-return]


def _scale_and_shift(x: Tensor, weight: Data | None, bias: Data | None) -> Tensor:
    x = x if weight is None else x * weight
    return x if bias is None else x + bias


def layer_norm(
    x: Data,
    normalized_shape: int | Sequence[int],
    weight: Data | None = None,
    bias: Data | None = None,
    eps: float = 1e-5,
) -> Tensor:
    """(x - mean) / √(variance + eps) · weight + bias, over the last dimensions of each sample.

    >>> layer_norm([[1.0, 5.0]], 2, eps=0)
    Tensor([[-1.,  1.]])
    """
    x, shape = as_node(x), sizes((normalized_shape,))
    if x.shape[x.ndim - len(shape) :] != shape:
        raise ShapeError(
            f"LayerNorm expects a shape that ends in {shape}, but the input has {x.shape}"
        )
    for name, given in (("weight", weight), ("bias", bias)):
        if given is not None and shape_of(given) != shape:
            raise ShapeError(f"LayerNorm needs a {name} of shape {shape}, not {shape_of(given)}")
    dims = tuple(range(x.ndim - len(shape), x.ndim))
    return _scale_and_shift(activations.standardize(x, dims=dims, eps=float(eps)), weight, bias)


@quietly
def batch_norm(
    x: Data,
    running_mean: Any,
    running_var: Any,
    weight: Data | None = None,
    bias: Data | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    """Standardise each feature (dimension 1): in training by the batch's own statistics, which the
    running ones then move towards, and otherwise by the running ones.

    >>> batch_norm([[1.0], [5.0]], None, None, training=True, eps=0).tolist()
    [[-1.0], [1.0]]
    """
    x = as_node(x)
    for given in (running_mean, running_var, weight, bias):
        if x.ndim < 2 or (given is not None and shape_of(given) != x.shape[1:2]):
            features = "features" if given is None else len(given)  # type: ignore[arg-type]
            raise ShapeError(
                f"BatchNorm expects shape (batch, {features}, ...) but the input has {x.shape}"
            )

    def per_feature(v: Any) -> Any:
        if v is None:
            return None
        return as_node(v) if x.ndim == 2 else as_node(v).reshape(-1, *[1] * (x.ndim - 2))

    if training:
        dims = (0, *range(2, x.ndim))
        if (n := count(x, dims)) < 2:
            raise ShapeError(
                "BatchNorm needs more than one sample to train on, but the input has shape "
                f"{x.shape}. To predict, call .eval() first"
            )
        if not all(isinstance(running, Tensor | None) for running in (running_mean, running_var)):
            raise TypeError("batch_norm updates running_mean and running_var, so give it Tensors")
        standard = activations.standardize(x, dims=dims, eps=float(eps))
        if running_mean is not None or running_var is not None:
            centre = total(x.raw, dims, False) / n
            squares: Any = (standard.intermediates or {}).get("squares")
            if squares is None:
                squares = total(deviation(x.raw, dims=dims) ** 2, dims, False)
            for running, latest in ((running_mean, centre), (running_var, squares / (n - 1))):
                if running is not None:
                    moved = (1 - momentum) * running.raw + momentum * latest.reshape(-1)
                    running.overwrite(Tensor.wrap(moved))
    elif running_mean is None or running_var is None:
        raise ValueError("batch_norm needs running_mean and running_var unless training=True")
    else:
        standard = (x - per_feature(running_mean)) / (per_feature(running_var) + float(eps)).sqrt()
    return _scale_and_shift(standard, per_feature(weight), per_feature(bias))
