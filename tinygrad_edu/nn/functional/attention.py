"""Attention: each query averages the values, weighted by how well their keys match it."""

import math
from typing import Any

import numpy as np

from ...engine.tensor import Tensor
from ...errors import ShapeError
from ...ops.numeric import Data
from ...ops.piecewise import gate, where
from .arguments import as_node
from .layers import dropout


def as_scores(mask: Data, blocked: bool, like: Tensor) -> Tensor:
    """A mask as numbers to add: -∞ where a boolean one equals `blocked`."""
    given: Tensor = as_node(mask)
    if given.dtype.kind in "iu":
        raise TypeError("an attention mask holds booleans, or floats to add to the scores")
    scores: Tensor = where(given == blocked, -math.inf, 0.0) if given.dtype == bool else given
    return scores.to(like.dtype)


def attend(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, p: float, scale: float | None
) -> tuple[Tensor, Tensor]:
    """The averages, and their weights. A query that may see no key gets zeros."""
    if query.shape[-1] != key.shape[-1] or key.shape[-2] != value.shape[-2]:
        raise ShapeError(
            "attention needs queries and keys of one length, and a value for each key, but the "
            f"shapes are {query.shape}, {key.shape} and {value.shape}"
        )
    scores = (query * (query.shape[-1] ** -0.5 if scale is None else scale)) @ key.mT
    if mask is None:
        weights = scores.softmax(-1)
    else:
        sees: Any = (mask > -math.inf).any(-1, keepdim=True)
        weights = (scores + gate(mask, sees)).softmax(-1)
        weights = weights if type(sees.raw) is np.ndarray and sees.all() else gate(weights, sees)
    weights = dropout(weights, p)
    return weights @ value, weights


def scaled_dot_product_attention(
    query: Data,
    key: Data,
    value: Data,
    attn_mask: Data | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
) -> Tensor:
    """softmax(Q Kᵀ / √d + mask) V, over the last two dimensions.

    A boolean mask is true where a query may look. `is_causal` lets each look only at the past.

    >>> alike = [[1.0], [1.0]]
    >>> scaled_dot_product_attention(alike, alike, [[2.0], [4.0]], is_causal=True).tolist()
    [[2.0], [3.0]]
    """
    q, k, v = as_node(query), as_node(key), as_node(value)
    if is_causal and attn_mask is not None:
        raise ValueError("give attention either attn_mask or is_causal=True, not both")
    attn_mask = np.tri(q.shape[-2], k.shape[-2], dtype=bool) if is_causal else attn_mask
    mask = None if attn_mask is None else as_scores(attn_mask, False, q)
    return attend(q, k, v, mask, dropout_p, scale)[0]
