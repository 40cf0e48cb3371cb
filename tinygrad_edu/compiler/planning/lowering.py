"""Taking ops apart. Most are made of others: their own `forward` is run on tracers. The rest are
here. Each function is given the lowering, the form of the result, and the op's operands."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np

from ...ops import Op, arithmetic, checks, products, reductions, shapes
from ...ops.arrays import LONG_SUM, Shape
from ...ops.op import Options
from ...ops.piecewise import where
from ..tracing.forms import Form, form_of, prepared, result_form
from ..tracing.tracer import Recorder, Tracer, item, side_by_side
from . import formulas, places
from .graph import Graph, Piece, View
from .layout import loops, of_view
from .products import product


class Lowering(Recorder):
    """Its tracers hold views of a graph."""

    def __init__(self) -> None:
        super().__init__()
        self.graph = Graph()

    def view(self, x: Any, dtype: Any = None) -> View:
        if not isinstance(x, Tracer):
            return self.graph.constant(np.asarray(x).astype(dtype or np.asarray(x).dtype))
        return self.graph.cast(x.entry, dtype or x.dtype)

    def record(self, op: Op, operands: Sequence[Any], options: Options) -> Any:
        operands = prepared(op, operands)
        lower = LOWERINGS.get(op) or places.LOWERINGS.get(op) or formulas.lowering_of(op)
        if lower is None:
            return op.forward(*operands, **options)
        out = result_form(op, list(map(form_of, operands)), options)
        if 0 in out.shape:
            return np.zeros(out.shape, out.dtype)
        found = lower(self, out, *operands, **options)
        found = found if isinstance(found, View) else self.view(found)
        return Tracer(self, self.graph.cast(found, out.dtype)._replace(shape=out.shape), out)

    def check(self, ok: Any, doubt: str = "") -> bool:
        if np.size(ok):
            self.graph.formula("check", bool, self.view(ok, bool), value=doubt)
        return True

    def sum_dtype(self, dtype: np.dtype[Any], terms: int) -> np.dtype[Any]:
        return np.dtype(np.float64) if dtype == np.float32 and terms > LONG_SUM else dtype


def _reduce(op: str, low: Lowering, out: Form, x: Tracer, dims: Shape, keepdim: bool) -> Any:
    if not x.size:
        return np.full(out.shape, op == "prod", out.dtype)
    terms = reductions.count(x, dims)
    view = low.view(x, low.sum_dtype(out.dtype, terms) if op == "sum" else out.dtype)
    if terms == 1:
        return view
    view = low.graph.permute(view, [*[d for d in range(x.ndim) if d not in dims], *dims])
    view = view if loops([view.layout], terms) else low.graph.packed(view)
    return low.graph.reduce(op, out.shape, view)


def _position(extreme: Op, low: Lowering, out: Form, x: Tracer, dim: int, keepdim: bool) -> Any:
    """argmax: the lowest of the positions that hold the maximum, or a NaN."""
    positions = np.arange(x.shape[dim]).reshape(-1, *[1] * (x.ndim - dim - 1))
    wins = (x == extreme(x, dims=(dim,), keepdim=True)) | (x != x)
    return where(wins, positions, x.shape[dim]).min(dim)


def _cumsum(low: Lowering, out: Form, x: Tracer, dim: int) -> Any:
    """Each round doubles the number of terms that every element has gathered."""
    x, reach = x.astype(low.sum_dtype(out.dtype, x.shape[dim])), 1
    while reach < x.shape[dim]:
        done, late, early = (
            x[shapes.along(dim, slice(*span))] for span in ((reach,), (reach, None), (-reach,))
        )
        x, reach = shapes.cat(done, late + early, dim=dim), 2 * reach
    return x


def _argsort(low: Lowering, out: Form, x: Any, dim: int) -> Any:
    """A bitonic network: in each of its log² n rounds, every element is compared with a partner."""
    places, x = np.arange(x.shape[dim]), x.swapaxes(dim, -1)
    order = np.broadcast_to(places, x.shape)
    for k in range((len(places) - 1).bit_length()):
        for bits in (2 ** (k + 1) - 1, *[2**j for j in reversed(range(k))]):
            partner = np.where(places ^ bits < len(places), places ^ bits, places)
            y, other = x[..., partner], order[..., partner]
            is_tie = (x == y) | ((x != x) & (y != y))  # NaN comes last
            is_before = where(is_tie, other < order, (y < x) | (x != x))
            swaps = is_before == (places < partner)
            x, order = where(swaps, y, x), where(swaps, other, order)
    return order.swapaxes(dim, -1)


def _cat(low: Lowering, out: Form, *parts: Any, dim: int) -> View:
    pieces = []
    for x, stop in zip(parts, accumulate(x.shape[dim] for x in parts), strict=True):
        place = shapes.along(dim, slice(stop - x.shape[dim], stop))
        pieces.append(Piece(low.view(x, out.dtype), of_view(out.shape, lambda a: a[place])))  # noqa: B023
    return low.graph.assemble(out.shape, out.dtype, 0, *pieces)


def _stack(low: Lowering, out: Form, *parts: Any, dim: int) -> View:
    shape = shapes.with_ones(out.shape, (dim,))
    return _cat(low, out, *[np.reshape(x, shape) for x in parts], dim=dim)


def _matmul(low: Lowering, out: Form, a: Any, b: Any) -> Any:
    if a.shape[-1] == 0:
        return np.zeros(out.shape, out.dtype)
    dtype = np.float64 if products.is_long(a, b) or out.dtype.kind == "b" else out.dtype
    a, b = a[None] if a.ndim == 1 else a, b[:, None] if b.ndim == 1 else b
    if a.shape[-1] == 1:
        return a * b
    batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    return product(low.graph, low.view(a, dtype), low.view(b, dtype), batch)


def _same(low: Lowering, out: Form, x: Any, **options: Any) -> Any:
    return x


def _broadcast(low: Lowering, out: Form, x: Any, shape: Shape) -> View:
    return low.graph.broadcast(low.view(x), out.shape)


LOWERINGS: dict[Op, Callable[..., Any]] = {
    **dict.fromkeys([arithmetic.identity, arithmetic.detach, shapes.clone, item], _same),
    **dict.fromkeys([shapes.cast, shapes.reshape], _same),
    **dict.fromkeys([shapes.broadcast, shapes.expand], _broadcast),
    shapes.permute: lambda low, out, x, dims: low.graph.permute(low.view(x), dims),
    shapes.cat: _cat,
    shapes.stack: _stack,
    side_by_side: lambda low, out, *parts: low.graph.side_by_side(*map(low.view, parts)),
    reductions.reduce_sum: partial(_reduce, "sum"),
    reductions.amax: partial(_reduce, "max"),
    reductions.amin: partial(_reduce, "min"),
    reductions.prod: lambda low, out, x, dim, keepdim: _reduce("prod", low, out, x, (dim,), True),
    reductions.argmax: partial(_position, reductions.amax),
    reductions.argmin: partial(_position, reductions.amin),
    reductions.argsort: _argsort,
    reductions.cumsum: _cumsum,
    products.matmul: _matmul,
    checks.require: lambda low, out, ok, x, complaint: low.check(ok, complaint),
}
