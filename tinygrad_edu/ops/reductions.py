"""Ops that collapse dimensions. `dims` is a sorted tuple of non-negative dimensions."""

import math
from functools import lru_cache, partial
from typing import Any

import numpy as np

from .arrays import LONG_SUM, Array, Shape, dtype_of, shape_of
from .elementary import sqrt
from .numeric import Numeric, Shaped
from .op import ArrayOp, Op
from .piecewise import absolute, gate, isfinite, sign, where
from .powers import ratio
from .shapes import along, broadcast, cast, cat, reshape, with_ones


def count(x: Numeric, dims: Shape) -> int:
    """How many elements of x go into each element of the result."""
    return math.prod(map(shape_of(x).__getitem__, dims))


def unreduce(reduced: Shaped, x: Shaped, dims: Shape) -> Shaped:
    """Put back the collapsed dimensions, with size 1, so that `reduced` lines up with x."""
    shape = with_ones(shape_of(x), dims)
    return reduced if shape_of(reduced) == shape else reshape(reduced, shape=shape)


def spread(g: Shaped, x: Shaped, dims: Shape) -> Shaped:
    """Hand g to every element that was summed."""
    return broadcast(unreduce(g, x, dims) if shape_of(g) else g, shape=shape_of(x))


def sum_to(g: Any, shape: Shape) -> Any:
    """Undo broadcasting: an element that was used many times gets the sum of its gradients."""
    if g.shape == shape:
        return g
    added = len(g.shape) - len(shape)
    stretched = [added + d for d, size in enumerate(shape) if size != g.shape[added + d]]
    summed = reduce_sum(g, dims=(*range(added), *stretched), keepdim=False)
    return reshape(summed, shape=shape) if stretched else summed


ones = lru_cache(maxsize=64)(np.ones)  # to multiply by, never to write to


@lru_cache(maxsize=16)
def row_starts(shape: Shape) -> Array:
    """Where each row of a matrix begins, if the rows are laid end to end."""
    return np.arange(shape[0]) * shape[1]


def _as_matrix(x: Array, dims: Shape) -> tuple[Array, int] | None:
    """x as a matrix whose rows or columns are what `dims` collapses, if its memory allows."""
    order = sorted(range(x.ndim), key=lambda d: -x.strides[d])
    kept, stored = [d for d in order if d not in dims], x.transpose(order)
    if not (dims and kept and kept == sorted(kept) and stored.flags.c_contiguous):
        return None
    if order[: len(kept)] == kept:
        return stored.reshape(-1, count(x, dims)), 1
    return (stored.reshape(count(x, dims), -1), 0) if order[len(dims) :] == kept else None


def _shaped(reduced: Array, x: Array, dims: Shape, keepdim: bool) -> Array:
    reduced = reduced.reshape(with_ones(x.shape, dims))
    return reduced if keepdim else reduced.squeeze(dims)


# A forward never sees a node, so it may call these three directly. A rule must call the ops.
def total(x: Array, dims: Shape, keepdim: Any) -> Any:
    if type(x) is np.ndarray and x.dtype.kind == "f":
        # NumPy starts a new loop for every row. A product with ones is several times quicker.
        if x.ndim == 2 and len(dims) == 1 and (n := x.shape[dims[0]]) <= LONG_SUM and x.flags.forc:
            if dims[0]:
                return x.dot(ones((n, 1) if keepdim else n, x.dtype))
            return ones((1, n) if keepdim else n, x.dtype).dot(x)
        if x.ndim > 2 and x.size > LONG_SUM and (found := _as_matrix(x, dims)):
            return _shaped(total(found[0], found[1:], False), x, dims, keepdim)
        # NumPy adds in pairs only along a row. A long float32 column would lose digits.
        if x.size > LONG_SUM and x.dtype == np.float32 and count(x, dims) > LONG_SUM:
            rows = tuple([d for d in dims if set(range(d, x.ndim)) <= set(dims)])
            if rows and x.flags.c_contiguous:
                x = np.add.reduce(x, rows, keepdims=True)
            return np.add.reduce(x, dims, np.float64, keepdims=keepdim).astype(np.float32)
    return np.add.reduce(x, dims, keepdims=keepdim)


def largest(x: Array, dims: Shape, keepdim: bool, choose: np.ufunc = np.maximum) -> Any:
    if type(x) is not np.ndarray or x.ndim != 2 or dims != (1,) or not x.flags.c_contiguous:
        return choose.reduce(x, dims, keepdims=keepdim)
    # For the same reason, short rows become long columns; and finding a position is quicker too.
    if x.shape[1] < 16 and len(x) >= 96:
        best = choose.reduce(x.T.copy())
    else:
        best = x.take((x.argmax(1) if choose is np.maximum else x.argmin(1)) + row_starts(x.shape))
    return best[:, None] if keepdim else best


smallest = partial(largest, choose=np.minimum)

reduce_sum = ArrayOp(
    "sum",
    total,
    lambda g, out, x, dims, keepdim: spread(g, x, dims),
    integers=True,
    kind="linear",
)

mean = ArrayOp(
    "mean",
    lambda x, dims, keepdim: total(x, dims, keepdim) / count(x, dims),
    lambda g, out, x, dims, keepdim: spread(g / max(count(x, dims), 1), x, dims),
    kind="linear",
)


def _share_ties(g: Shaped, out: Shaped, x: Shaped, dims: Shape, keepdim: bool) -> Shaped:
    wins: Shaped = x == unreduce(out, x, dims)
    winners = cast(reduce_sum(wins, dims=dims, keepdim=True), dtype=dtype_of(out))
    return gate(unreduce(g, x, dims) / winners, wins)


amax = ArrayOp("amax", largest, _share_ties, integers=True, kind="selection")
amin = ArrayOp("amin", smallest, _share_ties, integers=True, kind="selection")

argmax = ArrayOp("argmax", lambda x, dim, keepdim: x.argmax(dim, keepdims=keepdim), integers=True)
argmin = ArrayOp("argmin", lambda x, dim, keepdim: x.argmin(dim, keepdims=keepdim), integers=True)
argsort = ArrayOp("argsort", lambda x, dim: x.argsort(dim, kind="stable"), integers=True)


def _first_wins(name: str, extreme: Op, position: Op) -> Op:
    """Like `extreme` along one dimension, but of tied elements the first takes all the gradient."""

    def rule(g: Shaped, out: Shaped, x: Shaped, dim: int, keepdim: bool) -> Shaped:
        places = np.arange(x.shape[dim]).reshape((-1,) + (1,) * (x.ndim - dim - 1))
        return gate(unreduce(g, x, (dim,)), position(x, dim=dim, keepdim=True) == places)

    return ArrayOp(
        name,
        lambda x, dim, keepdim: extreme(x, dims=(dim,), keepdim=keepdim),
        rule,
        integers=True,
        kind="selection",
    )


max_along = _first_wins("max", amax, argmax)
min_along = _first_wins("min", amin, argmin)


def _product_of_others(x: Shaped, dim: int) -> Shaped:
    """For each element, the product of all the others. Dividing the total would fail at a zero."""
    size = x.shape[dim]
    if size <= 1:
        return np.ones(x.shape, x.dtype)
    if size % 2:
        padded = cat(x, np.ones(with_ones(x.shape, (dim,)), x.dtype), dim=dim)
        return _product_of_others(padded, dim)[along(dim, slice(size))]
    # Pair the elements off. The others are an element's partner, and all the other pairs.
    left, right = x[along(dim, slice(size // 2))], x[along(dim, slice(size // 2, None))]
    other_pairs = _product_of_others(left * right, dim)
    return cat(other_pairs * right, other_pairs * left, dim=dim)


prod = ArrayOp(
    "prod",
    lambda x, dim, keepdim: np.multiply.reduce(x, dim, keepdims=keepdim),
    lambda g, out, x, dim, keepdim: unreduce(g, x, (dim,)) * _product_of_others(x, dim),
    integers=True,
)


def _cumsum_rule(g: Shaped, out: Shaped, x: Shaped, dim: int) -> Shaped:
    backwards = along(dim, slice(None, None, -1))  # xᵢ is part of every total from i onwards
    return cumsum(g[backwards], dim=dim)[backwards]


def _cumsum(x: Array, dim: int) -> Array:
    if x.dtype == np.float32 and x.shape[dim] > LONG_SUM:
        return x.cumsum(dim, np.float64).astype(np.float32)
    return x.cumsum(dim)


cumsum: Op = ArrayOp("cumsum", _cumsum, _cumsum_rule, integers=True, kind="linear")


def _deviation(x: Array, dims: Shape) -> Any:
    # Measured from the first element, equal elements give exactly 0, though their mean may round.
    first = x[tuple([slice(1 if d in dims else None) for d in range(x.ndim)])]
    x = x - first if count(x, dims) else x.copy()
    x -= total(x, dims, True) / count(x, dims)
    return x


# x minus its mean
deviation: Op = ArrayOp(
    "deviation", _deviation, lambda g, out, x, dims: deviation(g, dims=dims), kind="linear"
)


def _freedom(x: Shaped, dims: Shape, correction: float) -> float:
    return max(count(x, dims) - correction, 0) or math.nan


def _var(x: Array, dims: Shape, keepdim: bool, correction: float) -> Any:
    d = _deviation(x, dims)
    return total(d * d, dims, keepdim) / _freedom(x, dims, correction)


def _var_rule(
    g: Shaped, out: Shaped, x: Shaped, dims: Shape, keepdim: bool, correction: float
) -> Shaped:
    return unreduce(g, x, dims) * (2 / _freedom(x, dims, correction)) * deviation(x, dims=dims)


def _std_rule(
    g: Shaped, out: Shaped, x: Shaped, dims: Shape, keepdim: bool, correction: float
) -> Shaped:
    z = ratio(deviation(x, dims=dims), unreduce(out, x, dims))
    return unreduce(g, x, dims) * (z / _freedom(x, dims, correction))


def _nonzero(x: Shaped) -> Any:
    """A safe divisor for a numerator that is 0 wherever x is."""
    return where(x == 0, 1.0, x)


var = ArrayOp("var", _var, _var_rule)

std = ArrayOp(
    "std",
    lambda x, **options: sqrt(_var(x, **options)),
    _std_rule,
)


def _norm(x: Array, p: float, dims: Shape, keepdim: bool) -> Any:
    size = absolute(x)
    if not count(x, dims):
        return reduce_sum(size, dims=dims, keepdim=keepdim)
    top = amax(size, dims=dims, keepdim=True)  # in units of the largest, no power overflows
    unit = _nonzero(gate(top, isfinite(top)))
    powers = total((size / unit) ** p, dims, keepdim)
    return powers ** (1 / p) * reshape(unit, shape=shape_of(powers))


def _norm_rule(g: Shaped, out: Shaped, x: Shaped, p: float, dims: Shape, keepdim: bool) -> Shaped:
    part = ratio(x, unreduce(out, x, dims))
    # sign(x) |part|ᵖ⁻¹, arranged so that a second derivative meets the poles that it has.
    if p < 2:
        part = sign(x) if p == 1 else ratio(part, absolute(part) ** (2 - p))
    return unreduce(g, x, dims) * (part * absolute(part) ** (p - 2) if p > 2 else part)


norm = ArrayOp("norm", _norm, _norm_rule)
