"""Matrix products. For C = A B, the gradients are ∂L/∂A = G Bᵀ and ∂L/∂B = Aᵀ G."""

import math
from typing import Any

import numpy as np

from .op import ArrayOp, Op
from .reductions import sum_to
from .shapes import permute, reshape


def rows(x: Any) -> Any:
    """x as a matrix: every dimension but the last counts as batch."""
    return x if x.ndim == 2 else reshape(x, shape=(math.prod(x.shape[:-1]), x.shape[-1]))


def _column(g: Any) -> Any:
    return reshape(g, shape=(*g.shape, 1))


def _left_rule(g: Any, out: Any, a: Any, b: Any) -> Any:
    if b.ndim == 1:
        return _column(g) * b
    if a.ndim == 1:
        return sum_to((b @ _column(g))[..., 0], a.shape)
    return _times(g, b.T) if b.ndim == 2 else sum_to(g @ b.mT, a.shape)


def _right_rule(g: Any, out: Any, a: Any, b: Any) -> Any:
    if b.ndim == 1:
        return g @ a if a.ndim == 2 else reshape(g, shape=(math.prod(g.shape),)) @ rows(a)
    if b.ndim == 2:
        return rows(a).mT @ rows(g)  # this product also sums over the batch
    if a.ndim == 1:
        return _column(a) * g[..., None, :]
    return sum_to(a.mT @ g, b.shape)


matmul = ArrayOp("matmul", np.matmul, _left_rule, _right_rule, integers=True)


def _times(x: Any, matrix: Any) -> Any:
    """x @ matrix as one large product, however many batch dimensions x has."""
    if x.ndim <= 2:
        # An array's own method has half the overhead of the operator.
        return x.dot(matrix) if type(x) is type(matrix) is np.ndarray else x @ matrix
    return reshape(rows(x) @ matrix, shape=(*x.shape[:-1], matrix.shape[1]))


def _linear(x: Any, weight: Any, *bias: Any) -> Any:
    return _times(x, weight.T) + bias[0] if bias else _times(x, weight.T)


# x Wᵀ + b. The bias is optional.
linear = ArrayOp(
    "linear",
    _linear,
    lambda g, out, x, weight, *bias: _times(g, weight),
    lambda g, out, x, weight, *bias: _times(g.T, x) if x.ndim == 2 else rows(g).T @ rows(x),
    lambda g, out, x, weight, bias: g,
)


def _einsum(a: Any, b: Any, left: str, right: str, result: str) -> Any:
    """Sort the letters into four groups, which makes the sum one batched matrix product."""
    size = dict(zip(left + right, a.shape + b.shape, strict=True))
    batch = [c for c in result if c in left and c in right]
    down, across = [c for c in result if c not in right], [c for c in result if c not in left]
    summed = [c for c in left if c not in result]

    def grouped(x: Any, letters: str, *groups: list[str]) -> Any:
        x = permute(x, dims=tuple(letters.index(c) for group in groups for c in group))
        return reshape(x, shape=tuple(math.prod(size[c] for c in group) for group in groups))

    a, b = grouped(a, left, batch, down, summed), grouped(b, right, batch, summed, across)
    letters = batch + down + across
    product = reshape(a @ b if summed else a * b, shape=tuple(size[c] for c in letters))
    return permute(product, dims=tuple(letters.index(c) for c in result))


# "left,right->result", where every letter is in at least two of the three, and once in each.
# To differentiate it, swap an input with the result.
einsum: Op = ArrayOp(
    "einsum",
    _einsum,
    lambda g, out, a, b, left, right, result: einsum(g, b, left=result, right=right, result=left),
    lambda g, out, a, b, left, right, result: einsum(g, a, left=result, right=left, result=right),
    integers=True,
)
