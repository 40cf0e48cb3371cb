"""Instructions for the ops that move, pick or collapse elements.

Each function is given the builder, the op's result on the traced batch, and the op's operands.
"""

from collections.abc import Callable
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np

from ..errors import CompileError
from ..ops import Op, arithmetic, checks, indexing, products, reductions, shapes, windows
from ..ops.arrays import LONG_SUM, Array, Shape
from .builder import BOOL, INDEX, Builder
from .formulas import MAXIMUM, MINIMUM
from .instructions import (
    MAX_SMALL_INNER,
    Constant,
    Instruction,
    Join,
    Layout,
    MatrixProduct,
    RunningSum,
    locate,
)


def _reduce(
    name: str, template: str, b: Builder, out: Array, x: Instruction, dims: Shape, keepdim: bool
) -> Instruction:
    x = b.cast(x, out.dtype)
    if x.size == out.size and x.size:
        return b.reshape(x, out.shape)
    kept = shapes.with_ones(x.shape, dims)
    initial = {"sum": 0, "prod": 1, "max": _limits(x.dtype)[0], "min": _limits(x.dtype)[1]}[name]
    return b.reshape(
        b.accumulate(name, kept, Layout.packed(kept), x, template=template, initial=initial),
        out.shape,
    )


def _limits(dtype: np.dtype[Any]) -> tuple[Any, Any]:
    if dtype.kind in "iu":
        return np.iinfo(dtype).min, np.iinfo(dtype).max
    return (-np.inf, np.inf) if dtype.kind == "f" else (False, True)


def _sum(b: Builder, out: Array, x: Instruction, dims: Shape, keepdim: bool) -> Instruction:
    if (
        dims == (0,)
        and len(x.shape) == 2
        and x.dtype.kind == "f"
        and x.shape[0] > 1
        and _is_small(1, *x.shape)
    ):
        return _matmul(b, out, b.constant(np.ones(x.shape[0], x.dtype)), x)  # a bias's gradient
    wide = out.astype(_summed_in(out.dtype, x.size // max(out.size, 1)))
    return b.cast(_reduce("sum", "{0} + {1}", b, wide, x, dims, keepdim), out.dtype)


_amax = partial(_reduce, "max", MAXIMUM)
_amin = partial(_reduce, "min", MINIMUM)


def _position_of(
    extreme: Callable[..., Instruction],
    b: Builder,
    out: Array,
    x: Instruction,
    dim: int,
    keepdim: bool,
) -> Instruction:
    """argmax: the lowest of the positions that hold the maximum, or a NaN."""
    best = extreme(b, np.empty(shapes.with_ones(x.shape, (dim,)), x.dtype), x, (dim,), True)
    size = x.shape[dim]
    places = b.constant(np.arange(size).reshape((-1,) + (1,) * (len(x.shape) - dim - 1)))
    template = f"select(({{0}} == {{1}}) | ({{0}} != {{0}}), {{2}}, {size - 1})"
    return _amin(b, out, b.formula("position", template, INDEX, x, best, places), (dim,), keepdim)


def _join(b: Builder, out: Array, *parts: Instruction, dim: int) -> Instruction:
    strides = Layout.packed(out.shape).strides
    starts = accumulate((part.shape[dim] for part in parts[:-1]), initial=0)
    layouts = [Layout(start * strides[dim], strides) for start in starts]
    return b.make(
        Join,
        "joined",
        out.shape,
        out.dtype,
        *[b.cast(x, out.dtype) for x in parts],
        layouts=layouts,
    )


def _stack(b: Builder, out: Array, *parts: Instruction, dim: int) -> Instruction:
    shape = shapes.with_ones(out.shape, (dim,))
    return _join(b, out, *[b.reshape(part, shape) for part in parts], dim=dim)


def _places(
    b: Builder,
    shape: Shape,
    layout: Layout,
    arrays: tuple[Instruction, ...],
    pattern: indexing.Pattern,
) -> tuple[Layout, list[Instruction]]:
    """Where x[index] finds its elements: a layout, and the shift that the index's arrays add."""
    remaining, parts = iter(arrays), []
    for part in pattern:
        parts += _as_integers(b, next(remaining)) if part == indexing.ARRAY else [part]
    skipped = len(shape) - sum(part is not None and part is not ... for part in parts)
    if not any(part is ... for part in parts):
        parts.append(...)

    offset, strides, shifts, d = layout.offset, list[int](), [], 0
    picks = []  # for each integer or array: (its place in the index, dimensions made before it)
    for i, part in enumerate(parts):
        if part is None:
            strides.append(0)
        elif part is ...:
            strides += layout.strides[d : d + skipped]
            d += skipped
        elif isinstance(part, slice):
            start, _, step = part.indices(shape[d])
            offset += start * layout.strides[d]
            strides.append(step * layout.strides[d])
            d += 1
        else:
            if isinstance(part, Instruction):
                shifts.append(_shift(b, part, shape[d], layout.strides[d]))
            else:
                offset += part % shape[d] * layout.strides[d]
            picks.append((i, len(strides)))
            d += 1
    if not shifts:
        return Layout(offset, tuple(strides)), []

    # NumPy's rule: the arrays' dimensions stay where they are, or come first if a slice parts them.
    at = picks[0][1] if picks[-1][0] - picks[0][0] == len(picks) - 1 else 0
    shift = shifts[0]
    for other in shifts[1:]:
        shift = b.formula("place", "{0} + {1}", INDEX, shift, other)
    lined_up = b.reshape(shift, shift.shape + (1,) * (len(strides) - at))
    return Layout(offset, (*strides[:at], *[0] * len(shift.shape), *strides[at:])), [lined_up]


def _as_integers(b: Builder, array: Instruction) -> list[Any]:
    if array.dtype != BOOL:
        return [b.cast(array, INDEX)]
    if not isinstance(array, Constant) or not array.shape:
        raise CompileError(
            "the op 'index' cannot be compiled with a boolean mask that changes from step to step, "
            "because the result's shape would change too. Use tg.where"
        )
    return [b.constant(positions) for positions in np.nonzero(array.values)]


def _shift(b: Builder, positions: Instruction, size: int, stride: int) -> Instruction:
    if isinstance(positions, Constant):
        return b.constant(positions.values % max(size, 1) * stride)
    if b.limits.get(positions, size + 1) > size:
        b.check_range(positions, -size, size)
        positions = b.formula("wrapped", "select({0} < 0, {0} + {1}, {0})", INDEX, positions, size)
    return positions if stride == 1 else b.formula("place", "{0} * {1}", INDEX, positions, stride)


def _index(
    b: Builder, out: Array, x: Instruction, *arrays: Instruction, pattern: indexing.Pattern
) -> Instruction:
    base, layout = locate(x)
    layout, shift = _places(b, x.shape, layout, arrays, pattern)
    return b.view(base, out.shape, layout, *shift)


def _scatter_add(
    b: Builder,
    out: Array,
    values: Instruction,
    *arrays: Instruction,
    pattern: indexing.Pattern,
    shape: Shape,
) -> Instruction:
    layout, shift = _places(b, shape, Layout.packed(shape), arrays, pattern)
    wide = b.cast(values, _summed_in(out.dtype, max((x.size for x in arrays), default=1)))
    return b.cast(b.accumulate("scattered", shape, layout, wide, *shift), out.dtype)


def _put(
    b: Builder,
    out: Array,
    x: Instruction,
    values: Instruction,
    *arrays: Instruction,
    pattern: indexing.Pattern,
) -> Instruction:
    layout, shift = _places(b, x.shape, Layout.packed(x.shape), arrays, pattern)
    blanks = [a.values if isinstance(a, Constant) else np.zeros(a.shape, int) for a in arrays]
    picked = out[indexing.fill(pattern, tuple(blanks))].shape

    def placed(part: Instruction) -> Instruction:
        part = b.broadcast(b.reshape(part, part.shape[-len(picked) :] if picked else ()), picked)
        return b.accumulate("placed", x.shape, layout, part, *shift, template="{1}")

    sources = placed(b.constant(True)), placed(b.cast(values, x.dtype)), x
    return b.formula("written", "select({0}, {1}, {2})", x.dtype, *sources)


def _summed_in(dtype: np.dtype[Any], terms: int) -> np.dtype[Any]:
    return np.dtype(np.float64) if dtype == np.float32 and terms > LONG_SUM else dtype


def _cumsum(b: Builder, out: Array, x: Instruction, dim: int) -> Instruction:
    wide = b.cast(x, _summed_in(out.dtype, x.shape[dim]))
    return b.cast(b.make(RunningSum, "cumsum", out.shape, wide.dtype, wide, dim=dim), out.dtype)


def _window_layouts(shape: Shape, window: windows.Window) -> tuple[Shape, Layout, Shape, Layout]:
    """The padded canvas's shape, where the images lie in it, and the windows' shape and places."""
    canvas, images = windows.padded_canvas(shape, window, 0, np.int8)  # so a stride is a count
    seen = windows.windows_of(canvas, shape, window)
    inside, places = (Layout(x.ctypes.data - canvas.ctypes.data, x.strides) for x in (images, seen))
    return canvas.shape, inside, seen.shape, places


def _unfold(
    b: Builder, out: Array, x: Instruction, window: windows.Window, fill: float
) -> Instruction:
    canvas, inside, seen, places = _window_layouts(x.shape, window)
    padded = b.accumulate("padded", canvas, inside, x, template="{1}", initial=fill)
    return b.reshape(b.view(padded, seen, places), out.shape)


def _fold(
    b: Builder, out: Array, patches: Instruction, window: windows.Window, shape: Shape
) -> Instruction:
    canvas, inside, seen, places = _window_layouts(shape, window)
    return b.view(b.accumulate("folded", canvas, places, b.reshape(patches, seen)), shape, inside)


def _matmul(b: Builder, out: Array, left: Instruction, right: Instruction) -> Instruction:
    if products.is_long(left, right) and out.dtype == np.float32:
        return b.cast(_matmul(b, out.astype(np.float64), left, right), out.dtype)
    left = b.reshape(left, (1, *left.shape)) if len(left.shape) == 1 else left
    right = b.reshape(right, (*right.shape, 1)) if len(right.shape) == 1 else right
    left, right = b.cast(left, out.dtype), b.cast(right, out.dtype)
    batch = np.broadcast_shapes(left.shape[:-2], right.shape[:-2])
    (rows, inner), columns = left.shape[-2:], right.shape[-1]
    shape = (*batch, rows, columns)
    if out.dtype.kind == "f" and out.size and rows * inner * columns > (256 if batch else 0):
        sources = [_for_blas(b, x, batch) for x in (left, right)]
        is_small = not batch and _is_small(rows, inner, columns)
        product = b.make(MatrixProduct, "product", shape, out.dtype, *sources, is_small=is_small)
        return b.reshape(product, out.shape)

    # outᵢⱼ = Σₖ leftᵢₖ rightₖⱼ, with j innermost, along a row of `right`
    left = b.reshape(left, (*left.shape, 1))
    right = b.reshape(b.packed(right), (*right.shape[:-2], 1, inner, columns))
    terms = b.formula("term", "{0} * {1}", out.dtype, left, right)
    kept = (*batch, rows, 1, columns)
    return b.reshape(b.accumulate("product", kept, Layout.packed(kept), terms), out.shape)


def _is_small(rows: int, inner: int, columns: int) -> bool:
    return rows * inner * columns <= 2**19 and inner <= MAX_SMALL_INNER


def _for_blas(b: Builder, x: Instruction, batch: Shape) -> Instruction:
    """BLAS reads a matrix that is stored row after row, or column after column."""
    last = len(x.shape) - 1
    flipped = b.permute(x, (*range(last - 1), last, last - 1))
    x = x if b.packed(flipped) is flipped else b.packed(x)
    return b.broadcast(x, batch + x.shape[-2:])


def _require(b: Builder, out: Array, ok: Instruction, x: Instruction, complaint: Any) -> bool:
    b.check(ok)
    return True


def _all_below(b: Builder, out: Array, x: Instruction, limit: int) -> bool:
    if out:  # the code that follows relies on it, so every later batch must be checked too
        b.check_range(x, 0, limit)
        b.limits[x] = limit
    return bool(out)


LOWERINGS: dict[Op, Callable[..., Instruction | bool]] = {
    arithmetic.identity: lambda b, out, x: x,
    arithmetic.detach: lambda b, out, x: x,
    shapes.clone: lambda b, out, x, order="K": x,
    shapes.cast: lambda b, out, x, dtype: b.cast(x, dtype),
    shapes.reshape: lambda b, out, x, shape: b.reshape(x, out.shape),
    shapes.broadcast: lambda b, out, x, shape: b.broadcast(x, out.shape),
    shapes.expand: lambda b, out, x, shape: b.broadcast(x, out.shape),
    shapes.permute: lambda b, out, x, dims: b.permute(x, dims),
    shapes.cat: _join,
    shapes.stack: _stack,
    indexing.index: _index,
    indexing.scatter_add: _scatter_add,
    indexing.put: _put,
    reductions.reduce_sum: _sum,
    reductions.amax: _amax,
    reductions.amin: _amin,
    reductions.argmax: partial(_position_of, _amax),
    reductions.argmin: partial(_position_of, _amin),
    reductions.prod: lambda b, out, x, dim, keepdim: _reduce(
        "prod", "{0} * {1}", b, out, x, (dim,), keepdim
    ),
    reductions.cumsum: _cumsum,
    products.matmul: _matmul,
    windows.unfold: _unfold,
    windows.fold: _fold,
    checks.require: _require,
    checks.all_below: _all_below,
}
