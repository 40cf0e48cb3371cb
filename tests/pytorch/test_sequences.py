"""Recurrent layers and attention: results, and two derivatives by the inputs and the weights."""

import itertools

import numpy as np
import pytest
import torch

import tinygrad_edu as tg
from tests.pytorch.compare import Constant, call, compare, normal, rows_of

X, MEMORY = normal(5, 2, 4), normal(3, 2, 4)
FUTURE = ~np.tri(5, dtype=bool)
PADDING = np.array([[False] * 5, [False] * 3 + [True] * 2])
BLOCK = (4, 2, 6, 0.0)


def recurrent(parts, *kinds):
    """Every mix of the options, on a batch or one sequence, from zeros or from a given state."""
    rows = []
    for kind, layers, both, first in itertools.product(kinds, (1, 2), *[(False, True)] * 2):
        for x in (X, X[:, 0]):
            batch = () if x.ndim == 2 else (x.shape[not first],)
            state = [normal(layers * (1 + both), *batch, 3, seed=i) for i in range(parts)]
            made = call(4, 3, layers, *kind, layers == 1, first, bidirectional=both)
            rows += [call(made, x), call(made, x, tuple(state) if parts == 2 else state[0])]
    return rows


# A row is call(the layer's arguments, *its inputs).
SEQUENCE_LAYERS = {
    "RNN": recurrent(1, ["tanh"], ["relu"]),
    "LSTM": [*recurrent(2, []), call(call(4, 3, 2, dropout=1.0), X)],
    "GRU": recurrent(1, []),
    "RNNCell": [call(call(4, 3), X[0]), call(call(4, 3, False, "relu"), X[0], normal(2, 3))],
    "GRUCell": [call(call(4, 3), X[0, 0]), call(call(4, 3, False), X[0], normal(2, 3))],
    "LSTMCell": [call(call(4, 3), X[0]), call(call(4, 3), X[0], (normal(2, 3), -normal(2, 3)))],
    "MultiheadAttention": [
        call(call(4, 2), X, MEMORY, -MEMORY),
        call(call(4, 1, bias=False), X[:, 0], X[:, 1], X[:, 1], PADDING[1]),
        call(call(4, 2, batch_first=True), X, X, X, average_attn_weights=False),
        call(call(4, 2), X, X, X, PADDING, attn_mask=FUTURE),
        call(call(4, 2), X, X, X, attn_mask=normal(4, 5, 5)),
        call(call(4, 2), X, X, X, need_weights=False, attn_mask=FUTURE, is_causal=True),
    ],
    "TransformerEncoderLayer": [
        call(call(*BLOCK), X),
        call(call(*BLOCK), X, FUTURE, PADDING),
        call(call(*BLOCK, "gelu", 0.1, True, True, False), X),
    ],
    "TransformerDecoderLayer": [call(call(*BLOCK), X, MEMORY, FUTURE, None, PADDING)],
    "Transformer": [
        call(call(4, 2, 2, 1, 6, 0.0), X, MEMORY, FUTURE, memory_key_padding_mask=PADDING),
        call(call(4, 2, 1, 2, dim_feedforward=6, dropout=0.0, norm_first=True), MEMORY, X),
    ],
}


def flat(tree):
    return [x for part in tree for x in flat(part)] if isinstance(tree, tuple) else [tree]


@pytest.mark.filterwarnings("ignore:enable_nested_tensor")
@pytest.mark.parametrize(**rows_of(SEQUENCE_LAYERS))
def test_layer(name, arguments, options):
    (made, named), *inputs = arguments
    shapes = {k: x.shape for k, x in getattr(tg.nn, name)(*made, **named).state_dict().items()}

    def run(lib, weights, *given, **more):
        layer = getattr(lib.nn, name)(*made, **named)
        assert list(layer.state_dict()) == list(shapes)
        for path, weight in zip(shapes, weights, strict=True):
            *owners, last = path.split(".")
            owner = layer
            for step in owners:
                owner = getattr(owner, step)
            if lib is torch:
                delattr(owner, last)
                setattr(owner, last, weight)
            else:
                vars(owner)[last] = weight
        with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH):
            return flat(layer(*given, **more))

    weights = [normal(*shape, seed=i) / 2 for i, shape in enumerate(shapes.values())]
    compare(run, weights, *inputs, **options)


def test_self_attention_and_stacks_of_layers():
    def run(lib, x):
        nn = lib.nn
        encoder = nn.TransformerEncoder(nn.TransformerEncoderLayer(*BLOCK), 2, None, False)
        decoder = nn.TransformerDecoder(nn.TransformerDecoderLayer(*BLOCK), 2, nn.LayerNorm(4))
        for i, p in enumerate([*encoder.parameters(), *decoder.parameters()]):
            p.data.copy_(lib.tensor(normal(*p.shape, seed=i)))
        mask = nn.Transformer.generate_square_subsequent_mask(5, dtype=lib.float64)
        return decoder(x, encoder(x, mask=mask, is_causal=True), tgt_mask=mask)

    compare(run, X, order=1)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"is_causal": True, "scale": 0.3},
        {"attn_mask": normal(2, 2) > 0},
        {"attn_mask": np.array([[True, False], [False, False]])},
        {"attn_mask": Constant([[0, -np.inf], [1, 2]]), "dropout_p": 0.0},
    ],
)
def test_scaled_dot_product_attention(options):
    def run(lib, *given, **named):
        return lib.nn.functional.scaled_dot_product_attention(*given, **named)

    compare(run, X, X[::-1].copy(), normal(5, 2, 3), **options)
