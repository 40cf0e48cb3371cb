"""Matrix products. For C = A B, the gradients are ∂L/∂A = G Bᵀ and ∂L/∂B = Aᵀ G."""

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from .arrays import LONG_SUM, Array, Wrapper
from .numeric import Numeric, Shaped
from .op import ArrayOp, JointOp, Op
from .reductions import sum_to
from .shapes import permute, reshape


def rows(x: Shaped) -> Shaped:
    """x as a matrix: every dimension but the last counts as batch."""
    return x if x.ndim == 2 else reshape(x, shape=(math.prod(x.shape[:-1]), x.shape[-1]))


def _column(g: Shaped) -> Shaped:
    return reshape(g, shape=(*g.shape, 1))


def is_long(a: Any, b: Any) -> bool:
    """Whether a @ b has so many terms in float32 that BLAS's running totals would lose digits."""
    return bool(a.shape[-1] > 64 * LONG_SUM and a.dtype == b.dtype == np.float32)


def product(a: Shaped, b: Shaped) -> Shaped:
    if type(a) is not np.ndarray or type(b) is not np.ndarray:
        is_wrapped = isinstance(a, Wrapper) or isinstance(b, Wrapper)
        return a @ b if is_wrapped else np.matmul(a, b)  # type: ignore[call-overload]
    if a.size > 64 * LONG_SUM and is_long(a, b):
        wide: Array = np.matmul(a, b, dtype=np.float64)
        return wide.astype(np.float32)
    return a.dot(b) if a.ndim == b.ndim == 2 else a @ b  # the method has half the overhead


def _left_rule(g: Shaped, out: Shaped, a: Shaped, b: Shaped) -> Any:
    if b.ndim == 1:
        return _column(g) * b
    if a.ndim == 1:
        return sum_to(product(b, _column(g))[..., 0], a.shape)
    return _times(g, b.T) if b.ndim == 2 else sum_to(product(g, b.mT), a.shape)


def _right_rule(g: Shaped, out: Shaped, a: Shaped, b: Shaped) -> Any:
    if b.ndim == 1:
        return product(g if a.ndim == 2 else reshape(g, shape=(math.prod(g.shape),)), rows(a))
    if b.ndim == 2:
        return product(rows(a).mT, rows(g))  # this product also sums over the batch
    if a.ndim == 1:
        return _column(a) * g[..., None, :]
    return sum_to(product(a.mT, g), b.shape)


matmul = ArrayOp(
    "matmul",
    product,
    _left_rule,
    _right_rule,
    integers=True,
    kind="product",
)


def _times(x: Shaped, matrix: Shaped) -> Shaped:
    """x @ matrix as one large product, however many batch dimensions x has."""
    if x.ndim <= 2:
        return product(x, matrix)
    return reshape(product(rows(x), matrix), shape=(*x.shape[:-1], matrix.shape[1]))


def _linear(x: Shaped, weight: Shaped, *bias: Shaped) -> Shaped:
    z = _times(x, weight.T)
    if not bias:
        return z
    (b,) = bias
    if type(z) is type(b) is np.ndarray and b.dtype is z.dtype and b.shape == z.shape[-1:]:
        z += b  # in place, since fresh memory costs more than the sum
        return z
    return z + b


# x Wᵀ + b. The bias is optional.
linear = ArrayOp(
    "linear",
    _linear,
    lambda g, out, x, weight, *bias: _times(g, weight),
    lambda g, out, x, weight, *bias: (
        product(g.T, x) if x.ndim == 2 else product(rows(g).T, rows(x))
    ),
    lambda g, out, x, weight, bias: g,
    kind="product",
)


def _einsum(a: Shaped, b: Shaped, left: str, right: str, result: str) -> Shaped:
    """Sort the letters into four groups, which makes the sum one batched matrix product."""
    size = dict(zip(left + right, a.shape + b.shape, strict=True))
    batch = [c for c in result if c in left and c in right]
    down, across = [c for c in result if c not in right], [c for c in result if c not in left]
    summed = [c for c in left if c not in result]

    def grouped(x: Shaped, letters: str, *groups: list[str]) -> Shaped:
        x = permute(x, dims=tuple(letters.index(c) for group in groups for c in group))
        return reshape(x, shape=tuple(math.prod(size[c] for c in group) for group in groups))

    a, b = grouped(a, left, batch, down, summed), grouped(b, right, batch, summed, across)
    letters = batch + down + across
    terms = reshape(product(a, b) if summed else a * b, shape=tuple(size[c] for c in letters))
    return permute(terms, dims=tuple(letters.index(c) for c in result))


# "left,right->result", where every letter is in at least two of the three, and once in each.
# To differentiate it, swap an input with the result.
einsum: Op = ArrayOp(
    "einsum",
    _einsum,
    lambda g, out, a, b, left, right, result: einsum(g, b, left=result, right=right, result=left),
    lambda g, out, a, b, left, right, result: einsum(g, a, left=result, right=left, result=right),
    integers=True,
    kind="product",
)


def dot(w: Sequence[Numeric], x: Sequence[Numeric], b: Numeric) -> Numeric:
    return sum(map(operator.mul, w, x), b)


def _weighted_sum(*terms: Numeric) -> Numeric:
    n = len(terms) // 2
    return dot(terms[:n], terms[n:-1], terms[-1])


def _weighted_sum_rule(g: Numeric, out: Numeric, *terms: Numeric) -> list[Numeric]:
    n = len(terms) // 2  # each weight's slope is its input, each input's its weight, the bias's 1
    return [g * partner for partner in terms[n:-1] + terms[:n]] + [g]


# A scalar neuron's w₁x₁ + … + wₙxₙ + b as one node. The operands are w₁ … wₙ, x₁ … xₙ, b.
weighted_sum = JointOp(
    "weighted_sum", _weighted_sum, _weighted_sum_rule, scalar=_weighted_sum, kind="product"
)
weighted_sum.elementwise = True
