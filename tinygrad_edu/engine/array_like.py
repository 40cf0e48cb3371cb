"""A tensor's shape and dtype, and what it can be turned into."""

import builtins
import operator
from operator import attrgetter
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from ..errors import TrackedError
from ..functions.operand import ArrayOperand
from ..ops import arithmetic, shapes
from ..ops.arrays import Array, Shape
from .node import Node
from .operands import checked_dtype


def _of_array(name: str, doc: str) -> Any:
    """A property that runs no Python, since it is read many times in every step."""
    return property(attrgetter(f"raw.{name}"), doc=doc)


class ArrayLike(Node, ArrayOperand):
    """A base of `Tensor`."""

    __slots__ = ()

    shape: Shape = _of_array("shape", "The size of each dimension.")
    ndim: builtins.int = _of_array("ndim", "The number of dimensions.")
    dtype: np.dtype[Any] = _of_array("dtype", "The NumPy dtype of the elements.")
    nelement = ArrayOperand.numel

    def size(self, dim: builtins.int | None = None) -> Any:
        """The shape, or the size of one dimension."""
        return self.shape if dim is None else self.shape[dim]

    def dim(self) -> builtins.int:
        """The number of dimensions."""
        return self.ndim

    def tolist(self) -> Any:
        """The numbers as nested lists."""
        return self.raw.tolist()

    def numpy(self) -> Array:
        """The same as `.data`."""
        return self.data  # type: ignore[no-any-return]

    def __array__(self, dtype: DTypeLike | None = None, copy: builtins.bool | None = None) -> Array:
        if self._tracked:
            raise TrackedError(
                "a plain array would drop the gradient of a tracked tensor. Join tensors with "
                "tg.stack or tg.cat, or take .data if you only want the numbers"
            )
        return np.array(self.raw if copy else self.data, dtype, copy=copy)

    def __contains__(self, number: Any) -> builtins.bool:
        return bool((self == number).any())

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if spec or not self.shape else str(self)

    def __index__(self) -> builtins.int:
        return operator.index(self.item())

    def __repr__(self) -> str:
        if type(self.raw) is not np.ndarray:
            return f"Tensor({self.raw!r})"
        parts = [np.array2string(self.raw, separator=", ", prefix="Tensor(")]
        if self.dtype not in (np.float64, np.int64, np.bool_):
            parts.append(f"dtype={self.dtype}")
        if self._tracked:
            parts.append("requires_grad=True" if self.op is None else f"op={self.op.name}")
        if self.label:
            parts.append(f"label={self.label!r}")
        return f"Tensor({', '.join(parts)})"

    def to(self, dtype: DTypeLike) -> Self:
        """The same numbers in another dtype. Gradients flow back between floats."""
        dtype = checked_dtype(dtype)
        if dtype == self.dtype:
            return self
        return shapes.cast(self if dtype.kind == "f" else arithmetic.detach(self), dtype=dtype)

    def double(self) -> Self:
        """`to(float64)`."""
        return self.to(np.float64)

    def float(self) -> Self:
        """`to(float32)`, as in PyTorch."""
        return self.to(np.float32)

    def long(self) -> Self:
        """`to(int64)`."""
        return self.to(np.int64)

    def int(self) -> Self:
        """`to(int32)`."""
        return self.to(np.int32)

    def bool(self) -> Self:
        """True wherever the tensor is not 0."""
        return self.to(np.bool_)
