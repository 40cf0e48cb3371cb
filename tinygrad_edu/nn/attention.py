"""Attention as a layer. Sequences have shape (time, batch, features), unless `batch_first`."""

import numpy as np
from numpy.typing import DTypeLike

from ..engine.tensor import Tensor
from ..errors import ShapeError
from ..ops.numeric import Data
from . import functional as F
from .functional.arguments import as_node
from .functional.attention import as_scores, attend
from .init import xavier_uniform_
from .layers import Linear, check_sizes
from .module import Module, Parameter


class MultiheadAttention(Module):
    """Several attentions side by side, each on its own projections of the queries, keys and values.

    It returns the result and the weights. A boolean mask is true where a query may *not* look.

    >>> x = np.ones((5, 2, 8))
    >>> [y.shape for y in MultiheadAttention(8, num_heads=4)(x, x, x)]
    [(5, 2, 8), (2, 5, 5)]
    """

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        bias: bool = True,
        *,
        batch_first: bool = False,
        dtype: DTypeLike | None = None,
    ) -> None:
        check_sizes(self, embed_dim=embed_dim, num_heads=num_heads)
        if embed_dim % num_heads:
            raise ValueError(f"{num_heads} heads cannot share {embed_dim} features equally")
        self.embed_dim, self.num_heads = embed_dim, num_heads
        self.dropout, self.batch_first = dropout, batch_first
        self.in_proj_weight = Parameter(np.zeros((3 * embed_dim, embed_dim), dtype))
        self.in_proj_bias = Parameter(np.zeros(3 * embed_dim, dtype)) if bias else None
        self.out_proj = Linear(embed_dim, embed_dim, bias, dtype=dtype)
        xavier_uniform_(self.in_proj_weight)
        if self.out_proj.bias is not None:
            self.out_proj.bias.data = np.zeros(embed_dim, dtype)

    def forward(
        self,
        query: Data,
        key: Data,
        value: Data,
        key_padding_mask: Data | None = None,
        need_weights: bool = True,
        attn_mask: Data | None = None,
        average_attn_weights: bool = True,
        is_causal: bool = False,
    ) -> tuple[Tensor, Tensor | None]:
        weight, bias, x = self.in_proj_weight, self.in_proj_bias, as_node(query)
        if is_causal and attn_mask is None:
            raise ValueError("is_causal only says what attn_mask holds. Give that mask too")
        if query is key is value:
            parts = F.linear(x, weight, bias).chunk(3, -1)
        else:
            biases = [None] * 3 if bias is None else bias.chunk(3)
            parts = tuple(map(F.linear, (x, key, value), weight.chunk(3), biases))
        q, k, v = map(self._heads, parts)
        mask = self._mask(attn_mask, key_padding_mask, q, k.shape[2])
        mixed, weights = attend(q, k, v, mask, self.dropout * self.training, None)
        order = (0, 2, 1, 3) if self.batch_first else (2, 0, 1, 3)
        out = self.out_proj(mixed.permute(order).reshape(x.shape))
        if not need_weights:
            return out, None
        weights = weights.mean(1) if average_attn_weights else weights
        return out, weights if x.ndim == 3 else weights[0]

    def _heads(self, x: Tensor) -> Tensor:
        """As (batch, heads, time, each head's features)."""
        if x.ndim not in (2, 3):
            raise ShapeError(f"attention expects sequences of vectors, not shape {x.shape}")
        order = (0, 2, 1, 3) if self.batch_first or x.ndim == 2 else (1, 2, 0, 3)
        sizes = x.shape[:-1] if x.ndim == 3 else (1, len(x))
        return x.reshape(*sizes, self.num_heads, -1).permute(order)

    def _mask(
        self, pairs: Data | None, padding: Data | None, q: Tensor, keys: int
    ) -> Tensor | None:
        (batch, heads, queries, _), mask = q.shape, None
        if pairs is not None:
            mask = as_scores(pairs, True, q)
            if mask.shape not in ((queries, keys), (batch * heads, queries, keys)):
                raise ShapeError(f"attn_mask needs shape {(queries, keys)}, not {mask.shape}")
            mask = mask if mask.ndim == 2 else mask.reshape(batch, heads, queries, keys)
        if padding is not None:
            absent = as_scores(padding, True, q)
            if absent.shape not in ((batch, keys), (keys,) * (batch == 1)):
                raise ShapeError(
                    f"key_padding_mask needs shape {(batch, keys)}, not {absent.shape}"
                )
            absent = absent.reshape(batch, 1, 1, keys)
            mask = absent if mask is None else mask + absent
        return mask
