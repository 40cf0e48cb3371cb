"""What is left of a training step when every op is taken apart: eight kinds of instruction.

Every array is stored flat. A `View` says how to find element (i, j, ...) in one:
at offset + i · strides[0] + j · strides[1] + ...
"""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..ops.arrays import Shape


@dataclass(eq=False)
class Instruction:
    """Something that yields an array. On its own, one that is filled in from outside."""

    name: str
    shape: Shape
    dtype: np.dtype[Any]
    sources: tuple["Instruction", ...] = ()

    @property
    def size(self) -> int:
        return math.prod(self.shape)


@dataclass(frozen=True)
class Layout:
    """Where the elements of an array of some shape lie in a flat one."""

    offset: int
    strides: Shape

    @classmethod
    def packed(cls, shape: Shape, offset: int = 0) -> "Layout":
        """Row after row, with no gaps."""
        return cls(offset, tuple(math.prod(shape[d + 1 :]) * (n != 1) for d, n in enumerate(shape)))

    def tidied(self, shape: Shape) -> "Layout":
        """With stride 0 for the dimensions of size 1, so that equal layouts compare equal."""
        return Layout(
            self.offset, tuple(s * (n != 1) for s, n in zip(self.strides, shape, strict=True))
        )

    def broadcast(self, ndim: int) -> "Layout":
        """Dimensions of size 1 always have stride 0, so only the new ones need adding."""
        return Layout(self.offset, (0,) * (ndim - len(self.strides)) + self.strides)


NOWHERE = Layout(0, ())


@dataclass(eq=False)
class Constant(Instruction):
    values: Any = None


@dataclass(eq=False)
class Formula(Instruction):
    """An elementwise function of the sources, such as "{0} * {1}". They broadcast."""

    template: str = ""


@dataclass(eq=False)
class View(Instruction):
    """Elements of sources[0], not copied. sources[1], if there is one, is added to each place."""

    layout: Layout = NOWHERE


@dataclass(eq=False)
class Accumulate(Instruction):
    """Start with `initial` everywhere, and combine each element of sources[0] into its place.

    As in a `View`, sources[1] is added to the place. Many elements may have the same place: that
    is a sum, a maximum, or the gradient of an index.
    """

    layout: Layout = NOWHERE
    template: str = ""
    initial: Any = 0


@dataclass(eq=False)
class Join(Instruction):
    """Copy each source to its own part of the result."""

    layouts: list[Layout] = field(default_factory=list)


@dataclass(eq=False)
class RunningSum(Instruction):
    dim: int = 0


MAX_SMALL_INNER = 512  # the longest sum in a small product


@dataclass(eq=False)
class MatrixProduct(Instruction):
    """Two batches of matrices, with the same batch shape, multiplied pair by pair.

    A small product has no batch and is not left to BLAS. It may add a row, sources[2].
    """

    is_small: bool = False


def locate(x: Instruction) -> tuple[Instruction, Layout]:
    """The stored array that holds x's elements, and where they are in it."""
    if isinstance(x, View) and len(x.sources) == 1:
        return x.sources[0], x.layout
    return x, Layout.packed(x.shape)


def is_packed(x: Instruction) -> bool:
    return locate(x)[1].strides == Layout.packed(x.shape).strides
