"""Where every array lives: in a field of one of two preallocated NumPy records.

`w` holds the weights, which outlast a step. `m` holds everything else. A field's size and place
are part of the record's type, so to Numba they are constants, and a call passes only two pointers.
"""

import keyword
import re
from collections import Counter
from typing import Any

import numpy as np

from ..ops.arrays import Array, Shape
from .instructions import Instruction

ALIGNMENT = 64  # a cache line


class Names:
    """Hands out Python names that are all different."""

    def __init__(self) -> None:
        self._used: Counter[str] = Counter()

    def new(self, wish: str, numbered: bool = True) -> str:
        stem = re.sub("[^0-9A-Za-z]+", "_", wish).strip("_")
        stem = stem if stem[:1].isalpha() else f"layer{stem}"
        self._used[stem] += 1
        is_plain = not (
            numbered or self._used[stem] > 1 or keyword.iskeyword(stem) or re.search(r"_\d+$", stem)
        )
        return stem if is_plain else f"{stem}_{self._used[stem]}"


class Record:
    """The plan of one record. Fields may overlap: one can be a part, or a reshape, of another."""

    def __init__(self, variable: str) -> None:
        self.variable = variable
        self.fields: dict[str, tuple[np.dtype[Any], int]] = {}
        self.reshapes: dict[Any, Field] = {}
        self._names, self._size = Names(), 0

    def add(self, x: Instruction, numbered: bool = True) -> "Field":
        start = self._size
        self._size += -(-max(x.size, 1) * x.dtype.itemsize // ALIGNMENT) * ALIGNMENT
        return self.add_at(start, x.name, (x.size,), x.dtype, numbered)

    def add_at(
        self, start: int, wish: str, shape: Shape, dtype: np.dtype[Any], numbered: bool
    ) -> "Field":
        name = self._names.new(wish, numbered)
        dtype = np.dtype(np.uint8) if dtype.kind == "b" else dtype  # Numba's records lack booleans
        self.fields[name] = np.dtype((dtype, tuple(max(n, 1) for n in shape))), start
        return Field(self, name)

    @property
    def dtype(self) -> np.dtype[Any]:
        formats, offsets = zip(*self.fields.values(), strict=True)
        return np.dtype(
            {
                "names": list(self.fields),
                "formats": formats,
                "offsets": offsets,
                "itemsize": self._size + ALIGNMENT,
            }
        )


class Field:
    """One array in a record."""

    def __init__(self, record: Record, name: str) -> None:
        self.record, self.name = record, name

    def part(self, wish: str, offset: int, shape: Shape, numbered: bool = True) -> "Field":
        """A field over some of this one's elements."""
        kind, start = self.record.fields[self.name]
        return self.record.add_at(
            start + offset * kind.base.itemsize, wish, shape, kind.base, numbered
        )

    def reshaped(self, offset: int, shape: Shape) -> "Field":
        """The same, with several dimensions. Asking twice gives one field."""
        key = (self.name, offset, shape)
        if key not in self.record.reshapes:
            self.record.reshapes[key] = self.part(
                f"{self.name}_{'x'.join(map(str, shape))}", offset, shape, False
            )
        return self.record.reshapes[key]

    def of(self, memory: Array, shape: Shape) -> Array:
        """This field of an allocated record, as a view."""
        array: Array = memory[self.name][0]
        return array[: int(np.prod(shape))].reshape(shape)

    def __str__(self) -> str:
        return f"{self.record.variable}.{self.name}"


def allocate(dtype: np.dtype[Any]) -> Array:
    """One zeroed record, starting on a cache line."""
    raw = np.zeros(dtype.itemsize + ALIGNMENT, np.uint8)
    return np.ndarray((1,), dtype, raw, -raw.ctypes.data % ALIGNMENT)
