"""One kernel as a function `(arrays, bases, first, second)`, which returns 1 if a check fails.

`arrays` has a pair for each line that touches memory: which of the `bases`, and how many bytes on.
`first` and `second` say which halves of the work to do.
"""

from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np

from ..planning.graph import REDUCTIONS
from ..planning.kernel import STORES, Kernel
from .elementary import FORMULAS, in_c
from .ir import Code, Vector, type_of
from .target import Target
from .tiling import tiling_of

Point = tuple[tuple[int, int], ...]  # in a tile. For each loop, (how far in, how many lanes)
Tile = dict[int, tuple[object, int]]  # for each loop that has begun, (where it is, its extent)


class KernelWriter:
    def __init__(self, kernel: Kernel, target: Target) -> None:
        self.kernel, self.lines, self.uses = kernel, kernel.lines, kernel.loops_of()
        self.tiling, self.code = tiling_of(kernel, target), Code()
        self.tile: Tile = {}
        self.known: dict[object, Any] = {}  # values and addresses that need not be found again
        self.starts = {}
        for n, i in enumerate(i for i, line in enumerate(self.lines) if line.strides):
            base = self.code.read("%bases", self.code.read("%arrays", 2 * n), "ptr")
            self.starts[i] = self.code.at(base, self.code.read("%arrays", 2 * n + 1), "i8")

    def module(self, name: str) -> str:
        for i, line in enumerate(self.lines):
            if not self.uses[i] and line.op not in (*STORES, "check"):
                self.value(i, self.points()[0])  # once, before the loops
        self._results(self.tiling.order)
        self.code.do("ret i64 0")
        return self.code.module(
            f"i64 @{name}(ptr %arrays, ptr %bases, i1 %first, i1 %second) nounwind"
        )

    def _in_tile(self, d: int, index: object, extent: int, body: Callable[[], None]) -> None:
        outside = self.tile, self.known
        self.tile, self.known = self.tile | {d: (index, extent)}, self.known.copy()
        body()
        self.tile, self.known = outside

    def _loop(self, d: int, body: Callable[[], None], carried: Any = ()) -> None:
        """The whole tiles, and then what is left."""
        size, extent = self.kernel.sizes[d], self.tiling.extents[d]
        whole = size - size % extent
        if whole > extent:
            with self.code.loop(0, whole, extent, carried) as index:
                self._in_tile(d, index, extent, body)
        elif whole:
            self._in_tile(d, 0, extent, body)
        if whole < size:
            self._in_tile(d, whole, size - whole, body)

    def _results(self, order: list[int]) -> None:
        code, (d, *rest) = self.code, order
        size, extent, middle = self.kernel.sizes[d], self.tiling.extents[d], self.tiling.middle

        def body() -> None:
            self._results(rest) if rest else self._one_tile()

        if order is not self.tiling.order:
            return self._loop(d, body)
        whole = size - size % extent
        start = code.let(f"select i1 %first, i64 0, i64 {middle}")
        stop = code.let(f"select i1 %second, i64 {whole}, i64 {min(middle, whole)}")
        if whole:
            with code.when(code.let(f"icmp slt i64 {start}, {stop}")):  # noqa: SIM117
                with code.loop(start, stop, extent) as index:
                    self._in_tile(d, index, extent, body)
        if whole < size:
            with code.when("%second" if middle < size else "%first"):
                self._in_tile(d, whole, size - whole, body)

    def points(self) -> list[Point]:
        """Those of the tile. The loop that has most of them comes first, which spares registers."""
        along = []
        for d in range(len(self.kernel.sizes)):
            extent = self.tile.get(d, (0, 1))[1]
            step = self.tiling.lanes if d == self.tiling.vector else 1
            along.append([(at, min(step, extent - at)) for at in range(0, extent, step)])
        longest = max(range(len(along)), key=lambda d: len(along[d]))
        return sorted(product(*along), key=lambda point: point[longest])

    def _key(self, i: int, point: Point) -> object:
        return i, *[point[d] for d in self.uses[i]]

    def _width(self, point: Point) -> int:
        return point[self.tiling.vector][1]

    def _one_tile(self) -> None:
        if self.kernel.reduction is not None:
            self._reduce(self.kernel.reduction)
        if self.tiling.across >= 0:
            self._load_transposed()
        for point in self.points():
            ends = [i for i, line in enumerate(self.lines) if line.op in (*STORES, "check")]
            for i in [arg for end in ends for arg in self.lines[end].args] + ends:
                self.value(i, point)  # everything is read before anything is overwritten

    def _reduce(self, i: int) -> None:
        (op, dtype, args, _, _), (sizes, kept, _) = self.lines[i], self.kernel
        combine, neutral, results = FORMULAS[REDUCTIONS[op]], _neutral(op, dtype), self.points()
        is_along = self.tiling.vector >= kept  # then each lane gathers some of one result's terms
        lanes = 1 << (min(self.tiling.lanes, sizes[self.tiling.vector]) - 1).bit_length()
        widths = [lanes if is_along else self._width(point) for point in results]
        totals = [self.code.constant(neutral, dtype, width) for width in widths]

        def terms(d: int) -> None:
            if d < len(sizes):
                return self._loop(d, lambda: terms(d + 1), totals)
            for n, point in enumerate(self.points()):
                x, *y = (self.value(arg, point).spread(self._width(point)) for arg in args)
                x, *y = (factor.padded(widths[n], neutral) for factor in (x, *y))
                if y and x.dtype.kind == "f":
                    totals[n] = x.call("fmuladd", *y, totals[n])
                else:
                    totals[n] = combine(totals[n], x * y[0] if y else x)

        terms(kept)
        for point, total in zip(results, totals, strict=True):
            while is_along and (half := total.width // 2):
                total = combine(total.shuffled(range(half)), total.shuffled(range(half, 2 * half)))
            self.known[self._key(i, point)] = total

    def _load_transposed(self) -> None:
        """Read a block by rows. Interleaving the first half with the second, log₂ n times over,
        leaves it in columns."""
        across, vector, n, points = self.tiling.across, self.tiling.vector, 1, self.points()
        while n < max(len(points), self._width(points[0])):
            n *= 2
        rows = []
        for row in range(self._width(points[0])):
            at = tuple([(row * (d == vector), 1) for d in range(len(points[0]))])
            rows.append(self._load(self._address(0, at), 0, self.tile[across][1]).padded(n, 0))
        rows += rows[:1] * (n - len(rows))
        zipped = [lane // 2 + lane % 2 * n for lane in range(2 * n)]
        for _ in range(n.bit_length() - 1):
            pairs = zip(rows[: n // 2], rows[n // 2 :], strict=True)
            rows = [a.shuffled(zipped[at : at + n], b) for a, b in pairs for at in (0, n)]
        for point, column in zip(points, rows, strict=False):
            self.known[self._key(0, point)] = column.shuffled(range(self._width(point)))

    def value(self, i: int, point: Point) -> Vector:
        key = self._key(i, point)
        if key not in self.known:
            self.known[key] = self._compute(i, point)
        return self.known[key]  # type: ignore[no-any-return]

    def _compute(self, i: int, point: Point) -> Vector:
        op, dtype, args, strides, literal = self.lines[i]
        operands = [self.value(arg, point) for arg in args]
        if strides:
            return self._touch_memory(i, point, operands)
        if op == "literal":
            return self.code.constant(np.frombuffer(literal, dtype)[0], dtype)
        if op == "cast":
            return operands[0].astype(dtype)
        if op == "check":
            (ok,) = operands
            bits = self.code.let(f"bitcast {ok} to i{ok.width}")
            with self.code.when(self.code.let(f"icmp ne i{ok.width} {bits}, -1")):
                self.code.do("ret i64 1")
            return ok
        return FORMULAS[op](*operands) if op in FORMULAS else in_c(op, *operands)

    def _stored_as(self, i: int) -> np.dtype[Any]:
        return np.dtype(self.lines[i].dtype.replace("bool", "uint8"))

    def _address(self, i: int, point: Point) -> str:
        code, strides, kind = self.code, self.lines[i].strides, type_of(self._stored_as(i))
        if ("tile", i, len(self.tile)) not in self.known:
            corner = self.starts[i]
            for d, (index, _) in self.tile.items():
                if index and strides[d]:
                    corner = code.at(corner, code.let(f"mul nsw i64 {index}, {strides[d]}"), kind)
            self.known["tile", i, len(self.tile)] = corner
        offset = sum(at * stride for (at, _), stride in zip(point, strides, strict=True))
        return code.at(self.known["tile", i, len(self.tile)], offset, kind)

    def _load(self, address: str, i: int, width: int) -> Vector:
        blank = self.code.constant(0, self._stored_as(i), width)
        return blank.then(f"load {blank.type}, ptr {address}, align 1").astype(self.lines[i].dtype)

    def _touch_memory(self, i: int, point: Point, operands: list[Vector]) -> Vector:
        """Lanes that are neighbours move together. Others move one by one."""
        code, line, kind = self.code, self.lines[i], type_of(self._stored_as(i))
        value = operands.pop(0) if line.op not in ("load", "take") else None
        width = self._width(point) if self.tiling.vector in self.uses[i] else 1
        stride, corner = line.strides[self.tiling.vector], self._address(i, point)
        is_whole = stride == 1 and all(shift.width == 1 for shift in operands)
        found = code.constant(0, line.dtype, width)
        for lane in range(1 if is_whole else width):
            address = code.at(corner, lane * stride, kind)
            for shift in operands:
                places = code.let(f"extractelement {shift}, i32 {lane % shift.width}")
                address = code.at(address, places, kind)
            if value is None:
                x = self._load(address, i, width if is_whole else 1)
                lanes = [width if j == lane else j for j in range(width)]
                found = x if is_whole else found.shuffled(lanes, x.spread(width))
            else:
                x = value.spread(width) if is_whole else value.shuffled([lane % value.width])
                x = x + self._load(address, i, x.width) if line.op == "add to" else x
                code.do(f"store {x.astype(self._stored_as(i))}, ptr {address}, align 1")
        return value or found


def _neutral(op: str, dtype: str) -> Any:
    """What a reduction starts from."""
    if op not in ("max", "min"):
        return op == "prod"
    if "int" in dtype:
        return np.iinfo(dtype).min if op == "max" else np.iinfo(dtype).max
    return op == "min" if dtype == "bool" else -np.inf if op == "max" else np.inf
