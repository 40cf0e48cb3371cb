"""Scalar graphs, forward and backward: the same program on each library."""

import random
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from operator import mul
from typing import Any

from .common import Call
from .lean import Lean

COLUMNS = {"tinygrad_edu": None, "lean engine": "tinygrad_edu", "micrograd": "tinygrad_edu"}
ROUND_SECONDS = 0.3  # long enough to include the garbage collector's slow passes


def load(library: str) -> tuple[Any, Any]:
    random.seed(0)
    if library == "lean engine":
        return Lean, None
    if library == "micrograd":
        from micrograd.engine import Value
        from micrograd.nn import MLP
    else:
        from tinygrad_edu import Value
        from tinygrad_edu.nn.scalar import MLP
    return Value, MLP


def trained_weights(data: Any) -> list[float]:
    import tinygrad_edu as tg

    random.seed(0)
    model, hinge = tg.nn.scalar.MLP(2, [16, 16, 1]), tg.nn.functional.hinge_loss
    tg.fit(model, tg.optim.SGD(model.parameters(), 0.5), data.x, 2 * data.y - 1, hinge, epochs=50)
    return [p.data for p in model.parameters()]


def moons_step(library: str, samples: int, op_by_op: bool, trained: bool = False) -> Call:
    """A 2-16-16-1 network, with a hinge loss, an L2 penalty and plain gradient descent."""
    from tinygrad_edu.datasets import moons

    (Value, MLP), data = load(library), moons(100)
    batch = list(zip(data.x.tolist(), (2 * data.y - 1).tolist(), strict=True))[:samples]
    if op_by_op:
        forward, parameters = spelled_out(Value, (2, 16, 16, 1), Value.relu)
    else:
        forward = MLP(2, [16, 16, 1])
        parameters = forward.parameters()
    start = trained_weights(data) if trained else [p.data for p in parameters]

    def step() -> None:
        costs = [(1 + -y * forward(list(map(Value, x)))).relu() for x, y in batch]
        loss = sum(costs) * (1 / samples) + 1e-4 * sum(p * p for p in parameters)
        loss.backward()
        # Always from the same weights: as the network learns, more of its gradients are zero,
        # and those cost nn.scalar nothing.
        for p, first in zip(parameters, start, strict=True):
            p.data, p.grad = first - 0.01 * p.grad, 0.0

    return step


def spelled_out(Value: Any, sizes: tuple[int, ...], activation: Any) -> tuple[Any, list[Any]]:
    """A network with one output as a function that makes a node for every op, and its weights."""
    layers = [
        [([Value(random.uniform(-1, 1)) for _ in range(n)], Value(0.0)) for _ in range(m)]
        for n, m in pairwise(sizes)
    ]

    def forward(x: Any) -> Any:
        for layer in layers:
            x = [sum(map(mul, weights, x), bias) for weights, bias in layer]
            x = list(map(activation, x)) if len(x) > 1 else x[0]
        return x

    return forward, [p for layer in layers for weights, bias in layer for p in (*weights, bias)]


def tanh_regression(library: str) -> Call:
    Value, _ = load(library)
    forward, _ = spelled_out(Value, (3, 7, 5, 1), Value.tanh)
    rows = [[random.gauss(0, 1) for _ in range(3)] for _ in range(24)]
    return lambda: (sum((forward(x) - x[0]) ** 2 for x in rows) / len(rows)).backward()


def polynomial(library: str, degree: int, points: int) -> Call:
    """The squared error of a polynomial, in which no gradient is zero."""
    Value, _ = load(library)
    coefficients = [Value(random.uniform(-1, 1)) for _ in range(degree + 1)]

    def step() -> None:
        errors = []
        for i in range(1, points + 1):
            total = coefficients[0]
            for c in coefficients[1:]:
                total = total * (i / points) + c
            errors.append((total - 1) ** 2 / points)
        sum(errors).backward()

    return step


def cases(library: str) -> Iterator[tuple[str, Call]]:
    yield "op by op, a polynomial, 14 ops", partial(polynomial, library, 5, 1)
    yield "op by op, a polynomial, 4,400 ops", partial(polynomial, library, 20, 100)
    yield "op by op, two moons, 10 samples", partial(moons_step, library, 10, True)
    yield "op by op, two moons, 100 samples", partial(moons_step, library, 100, True)
    if library != "micrograd":  # which has no tanh
        yield "op by op, 3-7-5-1 tanh, 24 samples", partial(tanh_regression, library)
    if library == "lean engine":
        return
    yield "MLP, two moons, 10 samples", partial(moons_step, library, 10, False)
    yield "MLP, two moons, 100 samples", partial(moons_step, library, 100, False)
    yield "MLP, two moons, 100 samples, trained", partial(moons_step, library, 100, False, True)
