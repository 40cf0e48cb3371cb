"""Many gradients in one pass. A `Batch` has a hidden first axis, and a rule cannot tell.

A rule is linear in g, so only elementwise and linear ops are ever applied to a batch. The common
ones are shifted by one axis here, and any other is done row by row.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..engine.node import Node
from ..engine.shares import Operands, hand_back, shares
from ..engine.sums import Grads
from ..functions.operand import ArrayOperand
from ..ops import Op, indexing, products, reductions, shapes
from ..ops.arrays import Shape, as_array, shape_of
from ..ops.op import Options
from ..ops.shapes import broadcast, permute, reshape, stack


class Batch(ArrayOperand):
    """Behaves as one array, but stands for each row of `raw`, which is an array or a tensor."""

    __slots__ = ("raw",)
    precedence = 5  # above a tensor's, since the rows may be tensors

    def __init__(self, rows: Any) -> None:
        self.raw = rows

    @property
    def shape(self) -> Shape:
        return self.raw.shape[1:]  # type: ignore[no-any-return]

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.raw.dtype  # type: ignore[no-any-return]

    def apply(self, op: Op, operands: tuple[Any, ...], options: Options) -> "Batch":
        shifted = _elementwise if op.elementwise else _SHIFTED.get(op)
        rows = shifted and shifted(op, len(self.raw), *operands, **options)
        if rows is None:
            return row_by_row(lambda *row: [op(*row, **options)], operands)[0]  # type: ignore[no-any-return]
        return Batch(rows)


def row_by_row(function: Callable[..., Sequence[Any]], operands: Sequence[Any]) -> list[Any]:
    """Call a function that returns a list on each row of the batches, and gather its results."""
    n = next(len(x.raw) for x in operands if isinstance(x, Batch))
    results = [
        function(*[x.raw[i] if isinstance(x, Batch) else x for x in operands]) for i in range(n)
    ]
    columns = zip(*results, strict=True)
    return [None if rows[0] is None else Batch(stack(*rows, dim=0)) for rows in columns]


def pass_back(operands_of: Operands, node: Any, g: Batch, grads: Grads) -> None:
    """A user's rule may do what only an array allows, so it is given one row at a time."""
    operands = operands_of(node)
    if node.op.builtin:
        found = shares(node, g, operands, grads)
    else:
        found = row_by_row(lambda row: shares(node, as_seen(row, node), operands, grads), [g])
    hand_back(node, found, grads)


def as_seen(row: Any, node: Node) -> Any:
    """The gradient at a Value is a Python float."""
    return float(row) if type(node.raw) is float and isinstance(row, np.generic) else row


def _padded(x: Any, ndim: int) -> Any:
    """The rows of a batch, lined up to broadcast against something with `ndim` dimensions."""
    if not isinstance(x, Batch):
        return x
    missing = ndim - x.ndim
    return reshape(x.raw, shape=(len(x.raw), *[1] * missing, *x.shape)) if missing else x.raw


def _elementwise(op: Op, n: int, *operands: Any, **options: Any) -> Any:
    ndim = max(len(shape_of(x)) for x in operands)
    return op(*[_padded(x, ndim) for x in operands], **options)


def _to_shape(op: Op, n: int, x: Batch, shape: Shape) -> Any:
    return op(x.raw if op is reshape else _padded(x, len(shape)), shape=(n, *shape))


def _over_dims(op: Op, n: int, x: Batch, dims: Shape, **options: Any) -> Any:
    first = (0,) if op is permute else ()
    return op(x.raw, dims=(*first, *[d + 1 for d in dims]), **options)


def _along_dim(op: Op, n: int, *parts: Any, dim: int) -> Any:
    rows = [x.raw if isinstance(x, Batch) else broadcast(x, shape=(n, *shape_of(x))) for x in parts]
    return op(*rows, dim=dim + 1)


def _indexed(op: Op, n: int, x: Any, *others: Any, pattern: Any, **options: Any) -> Any:
    picks = [i for i, part in enumerate(pattern) if part == indexing.ARRAY or type(part) is int]
    is_parted = indexing.ARRAY in pattern and picks[-1] - picks[0] >= len(picks)
    if is_parted or any(isinstance(other, Batch) for other in others):
        return None  # NumPy would put the arrays' dimensions before the batch's
    options = {"shape": (n, *options["shape"])} if options else {}
    return op(x.raw, *others, pattern=(slice(None), *pattern), **options)


def _matmul(op: Op, n: int, a: Any, b: Any) -> Any:
    a, b = as_array(a), as_array(b)
    if not isinstance(b, Batch) and b.ndim <= 2:
        return op(a.raw, b)
    if not isinstance(a, Batch) and a.ndim <= 2 and b.ndim == 1:
        return op(b.raw, a.T)
    return _elementwise(op, n, a, b) if min(a.ndim, b.ndim) > 1 else None


_SHIFTED: dict[Op, Callable[..., Any]] = {
    **dict.fromkeys([reshape, broadcast, shapes.expand], _to_shape),
    **dict.fromkeys([permute, reductions.reduce_sum, reductions.mean], _over_dims),
    reductions.deviation: _over_dims,
    **dict.fromkeys([reductions.cumsum, shapes.cat, stack], _along_dim),
    **dict.fromkeys([indexing.index, indexing.scatter_add, indexing.put], _indexed),
    products.matmul: _matmul,
}
