"""Functions that put elements in another order, or in other places. Each is an index."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..errors import ShapeError
from ..ops import indexing, shapes
from ..ops.arrays import as_array, numbers, shape_of
from ..ops.numeric import Data
from .dimensions import Dims, Sizes, many_dims, one_dim, sizes
from .shaping import flatten, getitem, index_along, reshape


def flip(x: Data, *dims: Sizes) -> Any:
    """Reverse the order along some dimensions.

    >>> flip([1, 2, 3], 0)
    array([3, 2, 1])
    """
    x, flipped = as_array(x), many_dims(sizes(dims), x)
    key = tuple(slice(None, None, -1 if d in flipped else 1) for d in range(len(shape_of(x))))
    return shapes.clone(getitem(x, key), order="C")


def roll(x: Data, shifts: int | Sequence[int], dims: Dims = None) -> Any:
    """Move the elements along, so that those pushed off the end come round to the start.

    >>> roll([1, 2, 3], 1)
    array([3, 1, 2])
    """
    rolled = as_array(x)
    if dims is None:
        return reshape(roll(flatten(rolled), shifts, 0), rolled.shape)
    for shift, dim in zip(sizes((shifts,)), sizes((dims,)), strict=True):
        dim = one_dim(dim, rolled.ndim)
        rolled = getitem(rolled, shapes.along(dim, np.roll(np.arange(rolled.shape[dim]), shift)))
    return rolled


def repeat_interleave(x: Data, repeats: Data, dim: int | None = None) -> Any:
    """Each element so many times in a row.

    >>> repeat_interleave([1, 2], 2)
    array([1, 1, 2, 2])
    """
    array = flatten(as_array(x)) if dim is None else as_array(x)
    dim = one_dim(dim or 0, array.ndim)
    return getitem(array, shapes.along(dim, np.arange(array.shape[dim]).repeat(numbers(repeats))))


def diag(x: Data, diagonal: int = 0) -> Any:
    """A matrix's diagonal; or a vector, as the diagonal of a matrix of zeros.

    >>> diag([1, 2]).tolist()
    [[1, 0], [0, 2]]
    """
    array = as_array(x)
    if array.ndim not in (1, 2):
        raise ShapeError(f"diag takes a vector or a matrix, not shape {array.shape}")
    shape = array.shape if array.ndim == 2 else (len(array) + abs(diagonal),) * 2
    places = np.nonzero(np.eye(shape[0], shape[1], diagonal, bool))
    if array.ndim == 2:
        return getitem(array, places)
    return indexing.scatter_add(array, *places, pattern=(indexing.ARRAY,) * 2, shape=shape)


def scatter(x: Data, dim: int, index: Data, src: Data | None = None, *, value: Any = None) -> Any:
    """The reverse of `gather`: for dim=1, x with src[i][j] in place of x[i][index[i][j]].

    >>> scatter([[0, 0, 0]], 1, [[2]], 7).tolist()
    [[0, 0, 7]]
    """
    new = value if src is None else src
    if shape_of(new):
        new = getitem(as_array(new), tuple(map(slice, shape_of(index))))
    places = index_along("scatter", x, dim, index)
    return indexing.put(x, new, *places, pattern=(indexing.ARRAY,) * len(places))


def meshgrid(*vectors: Any, indexing: str = "ij") -> tuple[Any, ...]:
    """Each vector, repeated along the dimensions of all the others. "xy" swaps the first two.

    >>> meshgrid([1, 2], [3, 4, 5])[0].tolist()
    [[1, 1, 1], [2, 2, 2]]
    """
    grids = np.meshgrid(*[np.arange(len(x)) for x in vectors], indexing=indexing)  # type: ignore[call-overload]
    return tuple(getitem(as_array(x), at) for x, at in zip(vectors, grids, strict=True))
