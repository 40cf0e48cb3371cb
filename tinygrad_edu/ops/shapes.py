"""Ops that move elements without changing them. Each rule moves the gradient back."""

import math
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from .arrays import Array, Shape, shape_of
from .numeric import Numeric, Shaped
from .op import ArrayOp, JointOp, Op

reshape: Op = ArrayOp(
    "reshape",
    lambda x, shape: x.reshape(shape),
    lambda g, out, x, shape: reshape(g, shape=shape_of(x)),
    integers=True,
    kind="view",
)

permute: Op = ArrayOp(
    "permute",
    lambda x, dims: x.transpose(dims),
    lambda g, out, x, dims: permute(g, dims=tuple(dims.index(d) for d in range(len(dims)))),
    integers=True,
    kind="view",
)


def _broadcast(x: Array, shape: Shape) -> Array:
    if not 0 < math.prod(shape) <= 1024 or x.ndim > len(shape) or min(shape, default=0) < 0:
        return np.broadcast_to(x, shape)
    out = np.empty(shape, x.dtype)  # a small copy is quicker than NumPy's view
    out[...] = x
    return out


def copied(x: Any, order: str = "K") -> Any:
    """By default the dimensions keep their order in memory. An expanded array has none to keep."""
    return x.copy("C" if 0 in getattr(x, "strides", ()) else order)


def _pass_through(g: Numeric, out: Numeric, x: Numeric, **options: object) -> Numeric:
    """The engine sums every share back to its input's shape, and converts it to its dtype."""
    return g


expand = ArrayOp(
    "expand", lambda x, shape: np.broadcast_to(x, shape), _pass_through, integers=True, kind="view"
)
broadcast = ArrayOp("broadcast", _broadcast, _pass_through, integers=True, kind="copy")  # for rules
cast = Op("cast", lambda x, dtype: x.astype(dtype), _pass_through, integers=True, kind="copy")
clone = Op("clone", copied, _pass_through, integers=True, kind="copy")


def along(dim: int, position: Any) -> tuple[Any, ...]:
    """The index that picks `position` along one dimension: along(1, 5) is [:, 5]."""
    return (slice(None),) * dim + (position,)


def _cat_rule(g: Shaped, out: Shaped, *parts: Shaped, dim: int) -> list[Shaped]:
    edges = accumulate((part.shape[dim] for part in parts), initial=0)
    return [g[along(dim, slice(start, stop))] for start, stop in pairwise(edges)]


cat = JointOp(
    "cat", lambda *parts, dim: np.concatenate(parts, dim), _cat_rule, integers=True, kind="copy"
)

stack = JointOp(
    "stack",
    lambda *parts, dim: np.stack(parts, dim),
    lambda g, out, *parts, dim: [g[along(dim, i)] for i in range(len(parts))],
    integers=True,
    kind="copy",
)


def with_ones(shape: Shape, dims: Shape) -> Shape:
    """`shape` with the given dimensions shrunk to 1."""
    return tuple([1 if d in dims else size for d, size in enumerate(shape)])
