"""Taking apart the ops that pick elements, or put them in places: indexing and windows."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ...ops import Op, indexing, windows
from ...ops.arrays import Shape
from ...ops.indexing import ARRAY, Pattern
from ...ops.piecewise import where
from ..tracing.forms import Form
from .graph import Piece, View
from .layout import Layout, merged, packed, within

if TYPE_CHECKING:
    from .lowering import Lowering


def _places(
    low: "Lowering", shape: Shape, arrays: Sequence[Any], pattern: Pattern
) -> tuple[Shape, Layout, View | None]:
    """What x[index] picks: its shape, a layout, and the shift that the index's arrays add."""
    parts: list[Any] = []
    for part in indexing.fill(pattern, tuple(arrays)):
        is_mask = getattr(part, "dtype", None) == np.bool_
        parts += np.nonzero(part) if is_mask else [part]
    parts += [] if any(part is ... for part in parts) else [...]
    base, shift, d = np.empty(shape, np.int8), 0, 0
    for part in parts:
        if hasattr(part, "shape"):
            part = part.astype(np.int64)
            low.check((-shape[d] <= part) & (part < shape[d]))
            shift = shift + where(part < 0, part + shape[d], part) * base.strides[d]
        d += len(shape) - sum(p is not None for p in parts) + 1 if part is ... else part is not None

    def probe(array: Any, other: Callable[[Any], Any]) -> tuple[Any, ...]:
        return tuple([array if hasattr(part, "shape") else other(part) for part in parts])

    rest = base[probe(0, lambda part: part)]
    if ARRAY not in pattern:
        return rest.shape, within(base, rest), None
    # Ask NumPy where it puts the arrays' dimensions among the rest.
    anywhere = probe([0, 0], lambda p: slice(None) if type(p) is slice else p and type(p)())
    at = np.empty([1] * len(shape))[anywhere].shape.index(2)
    picked = (*rest.shape[:at], *np.shape(shift), *rest.shape[at:])
    strides = (*rest.strides[:at], *[0] * np.ndim(shift), *rest.strides[at:])
    lined_up = low.view(shift)._replace(shape=(*np.shape(shift), *[1] * (rest.ndim - at)))
    layout = merged(within(base, rest).offset, zip(picked, strides, strict=True))
    return picked, layout, low.graph.broadcast(lined_up, picked) if layout.size else None


def _index(low: "Lowering", out: Form, x: Any, *arrays: Any, pattern: Pattern) -> View:
    _, layout, shift = _places(low, x.shape, arrays, pattern)
    if shift is None:
        return low.graph.view(low.view(x), out.shape, layout)
    return low.graph.take(low.view(x), out.shape, layout, shift)


def _scatter_add(
    low: "Lowering", out: Form, values: Any, *arrays: Any, pattern: Pattern, shape: Shape
) -> View:
    _, layout, shift = _places(low, shape, arrays, pattern)
    dtype = low.sum_dtype(out.dtype, max([x.size for x in arrays], default=1))
    return low.graph.assemble(shape, dtype, 0, Piece(low.view(values, dtype), layout, True, shift))


def _put(low: "Lowering", out: Form, x: Any, values: Any, *arrays: Any, pattern: Pattern) -> Any:
    picked, layout, shift = _places(low, x.shape, arrays, pattern)
    if not layout.size:
        return x
    new = low.view(values, x.dtype)
    new = new._replace(shape=new.shape[max(len(new.shape) - len(picked), 0) :])
    written = Piece(low.graph.broadcast(new, picked), layout, False, shift)
    return low.graph.assemble(x.shape, x.dtype, None, Piece(low.view(x), packed(x.size)), written)


def _canvas(shape: Shape, window: windows.Window) -> tuple[Shape, Layout, Layout]:
    """The padded images' shape, where the images lie in them, and where the windows do."""
    canvas, images = windows.padded_canvas(shape, window, 0, np.int8)
    seen = windows.windows_of(canvas, shape, window)
    return canvas.shape, within(canvas, images), within(canvas, seen)


def _unfold(low: "Lowering", out: Form, x: Any, window: windows.Window, fill: float) -> View:
    """The patches are only a view, so a convolution reads its images in place."""
    shape, inside, seen = _canvas(x.shape, window)
    canvas = low.graph.assemble(shape, x.dtype, fill, Piece(low.view(x), inside))
    return low.graph.view(low.graph.packed(canvas), out.shape, seen)


def _fold(low: "Lowering", out: Form, patches: Any, window: windows.Window, shape: Shape) -> View:
    padded, inside, seen = _canvas(shape, window)
    canvas = low.graph.assemble(padded, out.dtype, 0, Piece(low.view(patches), seen, True))
    return low.graph.view(canvas, shape, inside)


LOWERINGS: dict[Op, Callable[..., Any]] = {
    indexing.index: _index,
    indexing.scatter_add: _scatter_add,
    indexing.put: _put,
    windows.unfold: _unfold,
    windows.fold: _fold,
}
