"""The transformer: attention and a small network, each added to its input, block after block."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..engine.tensor import Tensor
from . import functional as F
from .attention import MultiheadAttention
from .containers import ModuleList
from .init import xavier_uniform_
from .layers import Dropout, Linear
from .module import Module
from .normalization import LayerNorm

Mask = Tensor | None
_ACTIVATIONS: dict[Any, Callable[..., Any]] = {"relu": F.relu, "gelu": F.gelu}


class _Block(Module):
    _attentions: tuple[str, ...]

    def __init__(
        self,
        d_model: int,
        nhead: int,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: str | Callable[..., Any] = "relu",
        layer_norm_eps: float = 1e-5,
        batch_first: bool = False,
        norm_first: bool = False,
        bias: bool = True,
        *,
        dtype: DTypeLike | None = None,
    ) -> None:
        if not callable(activation) and activation not in _ACTIVATIONS:
            raise ValueError(f'the activation is "relu", "gelu" or a function, not {activation!r}')
        for name in self._attentions:
            options: Any = {"batch_first": batch_first, "dtype": dtype}
            setattr(self, name, MultiheadAttention(d_model, nhead, dropout, bias, **options))
        self.linear1 = Linear(d_model, dim_feedforward, bias, dtype=dtype)
        self.linear2 = Linear(dim_feedforward, d_model, bias, dtype=dtype)
        for n in range(1, len(self._attentions) + 2):
            setattr(self, f"norm{n}", LayerNorm(d_model, layer_norm_eps, bias=bias, dtype=dtype))
        self.dropout, self.norm_first = Dropout(dropout), norm_first
        self.activation: Any = _ACTIVATIONS.get(activation, activation)

    def _added(self, n: int, x: Tensor, part: Callable[[Tensor], Tensor]) -> Any:
        norm = getattr(self, f"norm{n}")
        if self.norm_first:
            return x + self.dropout(part(norm(x)))
        return norm(x + self.dropout(part(x)))

    def _attending(
        self, n: int, x: Tensor, memory: Mask, mask: Mask, padding: Mask, hint: Any
    ) -> Any:
        def part(h: Tensor) -> Any:
            seen, layer = h if memory is None else memory, getattr(self, self._attentions[n - 1])
            return layer(h, seen, seen, padding, False, mask, is_causal=hint)[0]

        return self._added(n, x, part)

    def _network(self, x: Tensor) -> Any:
        return self.linear2(self.dropout(self.activation(self.linear1(x))))


class TransformerEncoderLayer(_Block):
    """x ← norm(x + attention(x)), then x ← norm(x + MLP(x)). `norm_first` moves each norm inside.

    >>> TransformerEncoderLayer(8, 2, 16)(Tensor(np.ones((5, 3, 8)))).shape
    (5, 3, 8)
    """

    _attentions = ("self_attn",)

    def forward(
        self,
        src: Tensor,
        src_mask: Mask = None,
        src_key_padding_mask: Mask = None,
        is_causal: bool = False,
    ) -> Any:
        x = self._attending(1, src, None, src_mask, src_key_padding_mask, is_causal)
        return self._added(2, x, self._network)


class TransformerDecoderLayer(_Block):
    """An encoder's layer with one more attention, to the encoder's output, which is `memory`."""

    _attentions = ("self_attn", "multihead_attn")

    def forward(
        self,
        tgt: Tensor,
        memory: Tensor,
        tgt_mask: Mask = None,
        memory_mask: Mask = None,
        tgt_key_padding_mask: Mask = None,
        memory_key_padding_mask: Mask = None,
        tgt_is_causal: bool = False,
    ) -> Any:
        x = self._attending(1, tgt, None, tgt_mask, tgt_key_padding_mask, tgt_is_causal)
        x = self._attending(2, x, memory, memory_mask, memory_key_padding_mask, False)
        return self._added(3, x, self._network)


class TransformerDecoder(Module):
    """Copies of a layer, one after another, and then perhaps a norm. Call it as the layer."""

    def __init__(self, decoder_layer: Module, num_layers: int, norm: Module | None = None) -> None:
        self.layers = ModuleList(deepcopy(decoder_layer) for _ in range(num_layers))
        self.num_layers, self.norm = num_layers, norm

    def forward(self, tgt: Tensor, *context: Any, **masks: Any) -> Any:
        for layer in self.layers:
            tgt = layer(tgt, *context, **masks)
        return tgt if self.norm is None else self.norm(tgt)


class TransformerEncoder(Module):
    """Copies of a layer, one after another, and then perhaps a norm."""

    def __init__(
        self,
        encoder_layer: Module,
        num_layers: int,
        norm: Module | None = None,
        enable_nested_tensor: bool = True,
    ) -> None:
        self.layers = ModuleList(deepcopy(encoder_layer) for _ in range(num_layers))
        self.num_layers, self.norm = num_layers, norm

    def forward(
        self,
        src: Tensor,
        mask: Mask = None,
        src_key_padding_mask: Mask = None,
        is_causal: bool | None = None,
    ) -> Any:
        for layer in self.layers:
            src = layer(src, mask, src_key_padding_mask, bool(is_causal))
        return src if self.norm is None else self.norm(src)


class Transformer(Module):
    """An encoder, and a decoder that attends to it. The further arguments are those of a layer."""

    def __init__(
        self,
        d_model: int = 512,
        nhead: int = 8,
        num_encoder_layers: int = 6,
        num_decoder_layers: int = 6,
        *arguments: Any,
        **options: Any,
    ) -> None:
        reader = TransformerEncoderLayer(d_model, nhead, *arguments, **options)
        writer = TransformerDecoderLayer(d_model, nhead, *arguments, **options)
        norm: Any = vars(reader)["norm1"]
        self.encoder = TransformerEncoder(reader, num_encoder_layers, deepcopy(norm))
        self.decoder = TransformerDecoder(writer, num_decoder_layers, deepcopy(norm))
        self.d_model, self.nhead = d_model, nhead
        for p in self.parameters():
            if p.ndim > 1:
                xavier_uniform_(p)

    def forward(
        self,
        src: Tensor,
        tgt: Tensor,
        src_mask: Mask = None,
        tgt_mask: Mask = None,
        memory_mask: Mask = None,
        src_key_padding_mask: Mask = None,
        tgt_key_padding_mask: Mask = None,
        memory_key_padding_mask: Mask = None,
    ) -> Any:
        memory = self.encoder(src, src_mask, src_key_padding_mask)
        masks = tgt_mask, memory_mask, tgt_key_padding_mask, memory_key_padding_mask
        return self.decoder(tgt, memory, *masks)

    @staticmethod
    def generate_square_subsequent_mask(sz: int, **options: Any) -> Tensor:
        """The mask that hides the future: -∞ above the diagonal."""
        return Tensor(np.triu(np.full((sz, sz), -np.inf), 1), **options)
