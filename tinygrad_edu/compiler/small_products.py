"""Products of small matrices, on which BLAS spends as long getting ready as multiplying.

The result is built in tiles of 6 rows by 64 bytes, which just fit in the processor's registers.
For each k, row k of the right matrix is loaded once, and a multiple of it is added to every row of
the tile. Numba has no vector type, so the loops are written with its builder of LLVM instructions.
"""

from collections.abc import Callable, Iterator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import alloca_once, for_range
from numba.extending import intrinsic

from .instructions import MAX_SMALL_INNER

TILE_ROWS, TILE_BYTES = 6, 64
INDEX, LANE = ir.IntType(64), ir.IntType(32)


class _Matrix:
    """A field of a record. Its shape is part of its type, so is known while compiling."""

    def __init__(self, context: Any, builder: Any, kind: Any, value: Any, flipped: bool) -> None:
        self.builder, self.data = builder, context.make_array(kind)(context, builder, value).data
        self.shape, self.strides = kind.shape, (kind.shape[1], 1)
        if flipped:
            self.shape, self.strides = self.shape[::-1], self.strides[::-1]

    def at(self, row: Any, column: Any) -> Any:
        b = self.builder
        place = b.add(b.mul(row, INDEX(self.strides[0])), b.mul(column, INDEX(self.strides[1])))
        return b.gep(self.data, [place], inbounds=True)

    def run_at(self, row: Any, column: Any, vector: Any) -> Any:
        return self.builder.bitcast(self.at(row, column), vector.as_pointer())


def _blocks(builder: Any, total: int, size: int) -> Iterator[tuple[Any, int]]:
    """(start, size) for a loop over the whole blocks, and then for what is left."""
    if total >= size:
        with for_range(builder, INDEX(total // size)) as loop:
            yield builder.mul(loop.index, INDEX(size)), size
    if total % size:
        yield INDEX(total - total % size), total % size


def _lanes(builder: Any, vector: Any, picks: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(LANE, len(picks))(picks))


def _room_for_panel(builder: Any) -> Any:
    """All the products of a step share one piece of the stack, or many would overflow it."""
    if not hasattr(builder, "panel"):
        builder.panel = alloca_once(
            builder, ir.VectorType(ir.IntType(8), TILE_BYTES), INDEX(MAX_SMALL_INNER)
        )
    return builder.panel


def _multiply(
    b: Any, left: _Matrix, right: _Matrix, out: _Matrix, bias: _Matrix | None, itemsize: int
) -> None:
    (rows, inner), columns, real = left.shape, out.shape[1], out.data.type.pointee
    for j, width in _blocks(b, columns, TILE_BYTES // itemsize):
        exact = ir.VectorType(real, width)
        padding = [min(lane, width - 1) for lane in range(1 << (width - 1).bit_length())]
        vector = ir.VectorType(real, len(padding))

        # Copy these columns of the right matrix to where each row is one whole vector.
        panel = b.bitcast(_room_for_panel(b), vector.as_pointer())
        with for_range(b, INDEX(inner)) as k:
            if right.strides[1] == 1:
                row = b.load(right.run_at(k.index, j, exact), align=itemsize)
            else:
                row = exact(None)
                for lane in range(width):
                    row = b.insert_element(
                        row, b.load(right.at(k.index, b.add(j, INDEX(lane)))), LANE(lane)
                    )
            b.store(_lanes(b, row, padding), b.gep(panel, [k.index]))

        start = vector(None)
        if bias is not None:
            start = _lanes(b, b.load(bias.run_at(INDEX(0), j, exact), align=itemsize), padding)
        for i, height in _blocks(b, rows, TILE_ROWS):
            tile = [(b.add(i, INDEX(r)), alloca_once(b, vector)) for r in range(height)]
            for _, total in tile:
                b.store(start, total)
            with for_range(b, INDEX(inner)) as k:
                row = b.load(b.gep(panel, [k.index]))
                for r, total in tile:
                    factor = b.insert_element(vector(None), b.load(left.at(r, k.index)), LANE(0))
                    term = b.fmul(_lanes(b, factor, [0] * len(padding)), row, flags=["contract"])
                    b.store(b.fadd(b.load(total), term, flags=["contract"]), total)
            for r, total in tile:
                b.store(
                    _lanes(b, b.load(total), list(range(width))),
                    out.run_at(r, j, exact),
                    align=itemsize,
                )


def product(flip_left: bool, flip_right: bool) -> Callable[..., None]:
    """f(left, right, out, bias), which sets out = left @ right + bias, either factor perhaps
    transposed. The bias is a matrix of one row, or None."""

    @intrinsic  # type: ignore[untyped-decorator]
    def small_product(context: Any, left: Any, right: Any, out: Any, bias: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            parts = zip(signature.args, values, (flip_left, flip_right, False, False), strict=True)
            matrices: Any = [
                None if part[0] == types.none else _Matrix(context, builder, *part)
                for part in parts
            ]
            _multiply(builder, *matrices, itemsize=out.dtype.bitwidth // 8)  # type: ignore[misc]
            return context.get_dummy_value()

        return types.none(left, right, out, bias), generate

    return small_product  # type: ignore[no-any-return]
