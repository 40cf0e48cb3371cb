"""Operators, functions and methods: values, and first and second derivatives."""

import math
import operator

import numpy as np
import pytest
import torch

import tinygrad_edu as tg
from tests.pytorch.compare import (
    assert_same_distribution,
    call,
    compare,
    each,
    normal,
    rows_of,
    uniform,
)

X, Y, CUBE, POSITIVE = normal(3, 4), normal(3, 4, seed=1), normal(2, 3, 4), uniform(3, 4)
NUMBER, EMPTY = normal(), normal(0, 3)
KINKS = np.array([[-1.0, 0.0, 1.0, 1.0], [0.0, 0.0, 0.0, 0.0], [2.0, -1.0, 2.0, -1.0]])
WHOLE = np.array([[3, -1, 4, 0], [1, 5, -9, 2], [6, 5, 3, 5]])

ANYWHERE = [call(X), call(KINKS), call(NUMBER), call(EMPTY), call(WHOLE)]
ABOVE_ZERO = [call(POSITIVE), call(uniform()), call(EMPTY), call(abs(WHOLE) + 1)]
PAIRS = [call(X, Y), call(X, Y[0]), call(X[:, :1], Y[0]), call(KINKS, -KINKS), call(NUMBER, X)]
ONE_DIM = [call(CUBE, 0), call(CUBE, dim=-1), call(KINKS, 1), call(NUMBER, 0)]
KEPT = [*ONE_DIM, call(CUBE, 1, True), call(CUBE, axis=1, keepdims=True)]
WHOLLY = [call(CUBE), call(KINKS), call(NUMBER)]
MANY_DIMS = [*KEPT, call(CUBE, (0, 2)), call(CUBE, dim=[-1, 0], keepdim=True)]
SCATTER = [
    call(CUBE),
    call(CUBE, 1),
    call(CUBE, False),
    call(CUBE, 1, False, True),
    call(CUBE, dim=(0, 2), unbiased=True),
    call(CUBE, axis=-1, keepdims=True, correction=2),
    call(CUBE, correction=0.5),
]
PRODUCTS = [
    call(normal(*left), normal(*right, seed=1))
    for left in [(4,), (3, 4), (2, 3, 4), (5, 1, 3, 4), (0, 4)]
    for right in [(4,), (4, 2), (2, 4, 5), (1, 4, 1)]
]

# Each is tried as a function and as a method, wherever both libraries have it.
FUNCTIONS = {
    **each("exp expm1 sin cos tanh sigmoid", ANYWHERE),
    **each("relu square abs sign clone detach contiguous", ANYWHERE),
    **each("log log10 log1p sqrt", ABOVE_ZERO),
    **each("maximum minimum", PAIRS),
    "pow": [
        *[call(X, exponent) for exponent in (0, 1, 2, 3, -1)],
        call(KINKS, 2),
        call(POSITIVE, 0.5),
        call(POSITIVE, Y),
        call(POSITIVE[0], Y),
        call(WHOLE, 0.0),
    ],
    "clamp": [
        call(X, -0.5, 0.5),
        call(KINKS, 0, 1),
        call(X, min=0),
        call(X, max=0),
        call(X, 1, -1),
        call(X, Y - 0.5, Y + POSITIVE),
        call(WHOLE, min=0),
        call(WHOLE, -0.5, 2.5),
    ],
    "where": [call(X > 0, X, Y), call(X[0] > 0, X, 2.0), call(X > 0, NUMBER, Y[0])],
    "masked_fill": [call(X, Y > 0, 3.0), call(CUBE, Y[0] > 0, 0), call(WHOLE, Y > 0, 7)],
    "sum": [*WHOLLY, *MANY_DIMS, call(EMPTY), call(EMPTY, 0), call(WHOLE), call(X > 0, 1)],
    "mean": [*WHOLLY, *MANY_DIMS, call(EMPTY, 1)],
    "prod": [*WHOLLY, *KEPT, call(EMPTY, 0), call(WHOLE, 0)],
    **each("var std", SCATTER),
    **each("max min", [*WHOLLY, *KEPT, *PAIRS, call(WHOLE, 1)]),
    **each("amax amin", [*WHOLLY, *MANY_DIMS]),
    **each("argmax argmin", [*WHOLLY, *KEPT, call(CUBE, keepdim=True)]),
    **each("any all", [call(X > 0), call(KINKS, 1), call(CUBE > -1, (0, 1), True)]),
    "logsumexp": [*MANY_DIMS, call(X * 500, 1)],
    **each("softmax log_softmax", [*ONE_DIM, call(X * 500, 1)]),
    "cumsum": [*ONE_DIM, call(WHOLE, 1), call(X > 0, 0)],
    "norm": [
        call(CUBE),
        call(X, "fro"),
        *[call(CUBE, p, 1) for p in (0.5, 1, 2, 3, math.inf)],
        call(CUBE, p=2, dim=(0, 2), keepdim=True),
        call(KINKS, 1, 1),
    ],
    "matmul": [*PRODUCTS, call(WHOLE, WHOLE.T)],
    "einsum": [
        call("ij,kj->ik", X, Y),
        call("ij,ij", X, Y),
        call("ij,kj", [X, Y]),
        call("bij,ij->b", CUBE, X),
        call("...j,kj->...k", CUBE, X),
        call("...i,...i->...", CUBE, X),
        call("i,j->ji", X[0], Y[:, 0]),
        call("ij,kj,bkl->lib", X, Y, CUBE),
        call("ij,ij->j", X[:1], Y),
        call("ii", X[:, :3]),
        call("iij->ji", normal(3, 3, 2)),
        call("ji", X),
        call(",ij->i", NUMBER, X),
    ],
    **each("reshape view", [call(CUBE, (-1, 6)), call(NUMBER, (1, 1))]),
    "flatten": [call(CUBE), call(CUBE, 1), call(CUBE, 0, -2), call(NUMBER), call(EMPTY)],
    "squeeze": [call(normal(1, 3, 1), *dim) for dim in [(), (0,), (1,), (-1,), ((0, 2),)]],
    "unsqueeze": [call(X, 0), call(X, -1), call(X, dim=1), call(NUMBER, 0)],
    "permute": [call(CUBE, (2, 0, 1)), call(CUBE, (-1, 1, 0))],
    "transpose": [call(CUBE, 0, -1), call(X, 1, 1), call(NUMBER, 0, -1)],
    "expand": [call(X[:1], 5, 4), call(X[:, :1], (2, -1, 3)), call(NUMBER, 2)],
    "cat": [call([X, Y]), call((X, Y[:, :1], X), dim=-1), call([EMPTY, X.T]), call([X], axis=1)],
    "stack": [call([X, Y]), call([X, Y], -1), call([NUMBER, NUMBER]), call([X, WHOLE], dim=1)],
    "unbind": [call(CUBE), call(CUBE, -1)],
    "split": [call(CUBE, 3, -1), call(X, [1, 0, 2]), call(X, 9, dim=1)],
    "gather": [call(X, 1, abs(WHOLE) % 4), call(X, 0, np.array([[2, 2], [2, 0]]))],
    **each("tril triu", [call(X), call(CUBE, -1), call(X, diagonal=2), call(WHOLE), call(X > 0)]),
    "t": [call(X), call(X[0]), call(NUMBER)],
    "repeat": [call(X, 2, 3), call(X, (2, 1, 2)), call(NUMBER, 3), call(X, 0, 1)],
    "chunk": [call(X, 2), call(X, 3, 1), call(X, 9, dim=-1), call(EMPTY, 2)],
    "topk": [call(CUBE, 2), call(X, 3, 0), call(X, k=1, dim=1, largest=False), call(X, 0)],
    "allclose": [call(X, X + 1e-9), call(X, X + 1e-3), call(X, X + 1e-3, atol=0.01)],
    **each("int bool", [call(KINKS * 1.5)]),
    **each("zeros_like ones_like", [call(X), call(WHOLE)]),
    **each("numel nelement dim tolist double long", [call(X * 3)]),
    "size": [call(CUBE), call(CUBE, -1)],
    "item": [call(NUMBER), call(WHOLE[:1, :1])],
}

CREATION = {
    **each("zeros ones", [call(2, 3), call((2, 3)), call(()), call(size=(2,))]),
    "full": [call((2, 3), 1.5), call((2,), 7), call((), True)],
    "eye": [call(3), call(2, 4)],
    "arange": [call(4), call(2, 9, 3), call(0, 1, 0.25), call(5, 0, -2), call(3.0)],
    "linspace": [call(-1, 1, 5), call(0, 1, steps=1)],
    "tensor": [call(2.5), call([[1, 2]]), call([True]), call([1, 2.5]), call([]), call(range(3))],
}


@pytest.mark.parametrize(**rows_of(FUNCTIONS | CREATION))
def test_function_and_method(name, arguments, options):
    def as_function(lib, *given, **named):
        return getattr(lib, name)(*given, **named)

    def as_method(lib, x, *given, **named):
        return getattr(x, name)(*given, **named)

    forms = [as_function] * (hasattr(tg, name) and callable(getattr(torch, name, None)))
    forms += [as_method] * (hasattr(tg.Tensor, name) and hasattr(torch.Tensor, name))
    assert forms
    for form in forms:
        compare(form, *arguments, **options)


@pytest.mark.parametrize("name", ["add", "sub", "mul", "truediv", "pow", "mod", "lt", "ge", "eq"])
@pytest.mark.parametrize(
    "operands",
    [
        (POSITIVE, Y),
        (POSITIVE[:, :1], Y[0]),
        (POSITIVE, 2),
        (POSITIVE, WHOLE + 10),
        (POSITIVE, 0.3),
    ],
)
def test_operator(name, operands):
    compare(lambda lib, x, y: getattr(operator, name)(x, y), *operands)


@pytest.mark.parametrize(
    "expression",
    [
        lambda lib, x: [2 + x, 2 - x, 2 * x, 2 / x, 2**x, -x, +x, abs(x)],
        lambda lib, x: [x.T, x.mT, x @ x.T],
        lambda lib, x: [x.shape, x.ndim, len(x), x.requires_grad, x.is_leaf, (x * 2).is_leaf],
        lambda lib, x: [(x > 0) & (x <= 1), (x > 1) | (x != 0), ~(x > 0)],
        lambda lib, x: [x.long() // 2, x.long() % 2, x.long() / 2, x.long() * 2],
        lambda lib, x: [x.float().double(), x.to(lib.int32), x.to(lib.int64), x.to(lib.long)],
        lambda lib, x: [x.to(lib.float32).detach(), x.to(lib.float64).detach().numpy()],
        lambda lib, x: [x.to(d).detach() for d in (lib.float, lib.double, lib.int, lib.bool)],
        lambda lib, x: [lib.from_numpy(WHOLE), lib.empty(2, 3).shape],
        lambda lib, x: [x.max(1).values, x.max(1).indices, *x],
        lambda lib, x: [x.dtype == lib.float64, isinstance(x, lib.Tensor)],
        lambda lib, x: [f"{x.sum():.3f}", f"{x.sum().detach()}"],
    ],
)
def test_expression(expression):
    compare(expression, KINKS * 1.75 + 0.5)


@pytest.mark.parametrize(
    "key",
    [
        1,
        (-1, 2, 0),
        np.s_[:, 1:, ::2],
        np.s_[..., None, -1],
        np.s_[5:],
        [1, 1, 0],
        np.array([[0, 1], [1, -1]]),
        np.array(1),
        (np.arange(2), np.array([2, 2])),
        (np.array([0, 0]), slice(None), np.array([[1], [1]])),
        (slice(None), [0, 2], 1),
        CUBE > 0,
        (slice(None), X > 0),
    ],
)
def test_indexing(key):
    compare(lambda lib, x, key: x[key], CUBE, key)


@pytest.mark.parametrize(
    ("function", "x"),
    [
        (lambda lib, x: x**0, 0.0),
        (lambda lib, x: 0**x, 2.0),
        (lambda lib, x: x**x, 0.0),
        (lambda lib, x: lib.maximum(x, x), 1.0),
        (lambda lib, x: x.norm(), [0.0, 0.0]),
        (lambda lib, x: x.norm(3), [0.0, 2.0]),
        (lambda lib, x: x.softmax(0), [0.0, 1.0, -math.inf]),
        (lambda lib, x: x.logsumexp(0), [0.0, 1.0, -math.inf]),
    ],
)
def test_singular_point(function, x):
    compare(function, np.array(x), order=1)


def test_writes():
    def program(lib, x, rows):
        x[0] = 1
        x[rows, rows] += 2
        x[1][2] -= 3
        x[x > 2] = 0
        x.T[0] = lib.arange(3)
        x.view(-1)[-1] *= 5
        x[rows[1]][1] += 1
        with lib.no_grad():
            for row in x:
                row /= 2
        return x

    compare(lambda lib, x, rows: program(lib, x.detach().clone(), rows), X, np.array([0, 2, 2]))


def test_backward_and_grad_mode():
    def program(lib):
        x = lib.ones(3).requires_grad_()
        h = x * 2
        h.retain_grad()
        (h * h).backward(lib.arange(3.0))
        x.sum().backward()
        with lib.no_grad():
            modes = [lib.is_grad_enabled(), (x * 2).requires_grad]
            x -= x.grad
            with lib.enable_grad():
                modes.append((x * 2).requires_grad)
        return x.data, x.grad, h.grad, modes

    compare(program)


@pytest.mark.parametrize(
    "draw",
    [
        lambda lib, n, g: lib.rand(n, generator=g),
        lambda lib, n, g: lib.randn((n,), generator=g),
        lambda lib, n, g: lib.randn_like(lib.zeros(n)),
        lambda lib, n, g: lib.randint(-2, 5, (n,), generator=g),
        lambda lib, n, g: lib.randint(3, (n,)),
        lambda lib, n, g: lib.randperm(n, generator=g),
        lambda lib, n, g: lib.multinomial(lib.arange(4.0), n, True, generator=g),
        lambda lib, n, g: lib.multinomial(lib.arange(4.0).expand(n, 4), 2)[:, 1],
    ],
)
def test_random_numbers_have_the_same_distribution(draw):
    def sample(lib):
        lib.manual_seed(1)
        return draw(lib, 20_000, lib.Generator().manual_seed(2)).numpy()

    assert_same_distribution(sample(tg), sample(torch))
