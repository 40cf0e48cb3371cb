"""Functions that compare the numbers themselves."""

from typing import Any

import numpy as np

from ..ops import reductions
from ..ops.arrays import is_node, numbers
from ..ops.numeric import Data, Numeric
from ..ops.quiet import quietly
from ..ops.shapes import along
from .dimensions import one_dim
from .reducing import Extreme
from .shaping import gather


def argsort(x: Any, dim: int = -1, descending: bool = False, stable: bool = True) -> Any:
    """The positions of the elements in sorted order. Equal ones keep their order.

    >>> argsort([3, 9, 3], descending=True)
    array([1, 0, 2])
    """
    array = numbers(x)
    dim = one_dim(dim, array.ndim)
    way = along(dim, slice(None, None, -1 if descending else 1))
    order = reductions.argsort(array[way], dim=dim)[way]
    order = array.shape[dim] - 1 - order if descending else order
    return x.wrap(order) if is_node(x) else order


def sort(x: Any, dim: int = -1, descending: bool = False, stable: bool = True) -> Extreme:
    """The elements in order along `dim`, and the positions that they had.

    >>> sort([3, 9, 5]).values
    array([3, 5, 9])
    """
    order = argsort(x, dim, descending)
    return Extreme(gather(x, dim, order), order)


def topk(x: Any, k: int, dim: int = -1, largest: bool = True, sorted: bool = True) -> Extreme:
    """The k largest elements along `dim`, largest first, and their positions.

    >>> topk([3, 9, 5], 2)
    Extreme(values=array([9, 5]), indices=array([1, 2]))
    """
    array = numbers(x)
    dim = one_dim(dim, array.ndim)
    if not 0 <= k <= array.shape[dim]:
        raise ValueError(f"topk cannot take {k} of {array.shape[dim]} elements")
    order = argsort(array, dim, largest)[along(dim, slice(k))].copy()
    return Extreme(gather(x, dim, order), x.wrap(order) if is_node(x) else order)


@quietly
def allclose(
    x: Numeric | Data,
    other: Numeric | Data,
    rtol: float = 1e-5,
    atol: float = 1e-8,
    equal_nan: bool = False,
) -> bool:
    """Whether |x - other| ≤ atol + rtol |other| everywhere.

    >>> allclose([0.1 + 0.2], [0.3])
    True
    """
    return np.allclose(numbers(x), numbers(other), rtol, atol, equal_nan)
