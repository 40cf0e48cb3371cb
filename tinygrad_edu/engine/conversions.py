"""PyTorch's short names for changing a tensor's dtype."""

from typing import Self

import numpy as np
from numpy.typing import DTypeLike


class Conversions:
    """The methods have a class to themselves because they hide Python's own `int` and `float`."""

    __slots__ = ()

    def to(self, dtype: DTypeLike) -> Self:
        raise NotImplementedError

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
