"""`nn.functional`, with every option: values, and first and second derivatives."""

from itertools import product

import numpy as np
import pytest

from tests.pytorch.compare import Constant, call, compare, each, normal, rows_of, uniform

X, Y, CUBE = normal(5, 3) * 2, normal(5, 3, seed=1), normal(5, 3, 2)
P, Q = uniform(5, 3), uniform(5, 3, seed=1)
KINKS = np.array([-800.0, -30.0, -1.0, 0.0, 1.0, 19.0, 21.0, 800.0])
LABELS, PLACES = np.array([2, 0, 1, 1, 2]), np.array([[2, 0], [0, 0], [1, 2], [1, 1], [2, 0]])
WEIGHT = Constant([0.5, 2.0, 0.0])
REDUCTIONS = ("mean", "sum", "none")


def combinations(pairs, **choices):
    """Every pair of an output and a target, with every choice of options and every reduction."""
    choices["reduction"] = REDUCTIONS
    return [
        call(*pair, **dict(zip(choices, chosen, strict=True)))
        for pair in pairs
        for chosen in product(*choices.values())
    ]


UNITS = [call(X), call(KINKS), call(normal())]
REGRESSION = [(X, Y), (KINKS, np.zeros(8)), (normal(), normal(seed=1))]
CLASSES = [(X, LABELS), (CUBE, PLACES), (X[0], np.array(0))]
IGNORED = [(X, np.array([2, -100, 1, -100, 0]))]

FUNCTIONAL = {
    **each("relu sigmoid tanh", UNITS),
    "leaky_relu": [*UNITS, call(KINKS, 0.3), call(X, negative_slope=-2.0)],
    # At 0, ELU has no second derivative, and the libraries take it from different sides.
    "elu": [
        call(X),
        call(KINKS, order=1),
        call(KINKS, 0.3, order=1),
        call(X, 0.3),
        call(X, alpha=2.0),
    ],
    "gelu": [*UNITS, call(np.linspace(-10, 10, 999)), call(KINKS, approximate="tanh")],
    "softplus": [*UNITS, call(X, 2.0), call(X, beta=0.5, threshold=0.3), call(X, -1.0)],
    **each("softmax log_softmax", [call(X, 0), call(CUBE, dim=-2)]),
    "linear": [call(X, Y), call(X[0], Y, Y[:, 0]), call(normal(2, 4, 3), Y, bias=Y[:, 0])],
    "embedding": [call(PLACES, X), call(PLACES, X, 1), call(LABELS, X, padding_idx=-3)],
    "one_hot": [call(LABELS), call(PLACES, num_classes=5), call(np.array(1), 3)],
    "dropout": [call(X, 0.0), call(X, 1.0), call(X, 0.5, False)],
    "layer_norm": [
        call(X, (3,)),
        call(X, (3,), Y[0], Y[1], 0.1),
        call(CUBE, (3, 2), weight=CUBE[0]),
    ],
    "batch_norm": [
        call(X, None, None, training=True),
        call(CUBE, Constant(Y[0]), Constant(P[0]), Y[1], Y[2], True, 0.3, 0.1),
        call(CUBE, Constant(Y[0]), Constant(P[0]), Y[1], Y[2]),
    ],
    "mse_loss": combinations(REGRESSION),
    "l1_loss": combinations(REGRESSION),
    "huber_loss": [*combinations(REGRESSION, delta=[0.5, 2.0]), call(X, Y, "sum", 0.1), call(X, Y)],
    "gaussian_nll_loss": combinations(
        [(X, Y, P), (X, Y, P[:, 0]), (X, Y, P[:, :1]), (X, Y, 0.5)],
        full=[False, True],
        eps=[1e-6, 0.4],
    ),
    "binary_cross_entropy": combinations(
        [(P, Constant(Q)), (P, Constant(Q > 0.5))], weight=[None, WEIGHT]
    )
    + combinations([(P, Q)], order=[1])
    + [call(Constant([0, 1, 0, 1]), Constant([0, 0, 1, 1]), reduction="none")],
    "binary_cross_entropy_with_logits": combinations(
        [(X, Q), (X * 20, Constant(Q > 0.5))],
        weight=[None, Constant(P[:, :1])],
        pos_weight=[None, WEIGHT],
    ),
    "nll_loss": combinations(CLASSES + IGNORED, weight=[None, WEIGHT])
    + combinations(CLASSES, weight=[None, WEIGHT], ignore_index=[1]),
    "cross_entropy": combinations(
        [*CLASSES, *IGNORED, (X, P), (CUBE, uniform(5, 3, 2)), (X[0], P[0])],
        weight=[None, WEIGHT],
        label_smoothing=[0.0, 0.2],
    )
    + combinations(CLASSES, weight=[None, WEIGHT], ignore_index=[1], label_smoothing=[0.0, 1.0]),
}


@pytest.mark.parametrize(**rows_of(FUNCTIONAL))
def test_functional(name, arguments, options):
    def function(lib, *given, **named):
        return getattr(lib.nn.functional, name)(*given, **named)

    compare(function, *arguments, **options)


@pytest.mark.parametrize("reduction", REDUCTIONS)
def test_binary_cross_entropy_of_a_sigmoid(reduction):
    def loss(lib, z, t):
        p = z.sigmoid().T[1:]
        return lib.nn.functional.binary_cross_entropy(p, t.T[1:], reduction=reduction)

    compare(loss, X, Constant(Q))


def test_dropout_keeps_the_same_share_at_the_same_scale():
    def summary(lib):
        lib.manual_seed(0)
        out = lib.nn.functional.dropout(lib.ones(100_000), 0.3)
        return out.max(), round((out == 0).double().mean().item(), 2)

    compare(summary)
