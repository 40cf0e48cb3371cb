"""Functions that reshape, reorder, join and cut."""

import math
import operator
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from ..errors import ShapeError
from ..ops import indexing, piecewise, shapes
from ..ops.arrays import Array, as_array, dtype_of, numbers, shape_of
from ..ops.checks import require
from ..ops.numeric import Data, Numeric, Same
from .dimensions import Dims, Sizes, many_dims, numpy_names_too, one_dim, sizes


def reshape(x: Same, *shape: Sizes) -> Same:
    """The same elements in a new shape. One size may be -1, for "whatever is left".

    >>> reshape([1, 2, 3, 4], -1, 2).shape
    (2, 2)
    """
    return shapes.reshape(x, shape=sizes(shape))


def flatten(x: Same, start_dim: int = 0, end_dim: int = -1) -> Same:
    """Merge the dimensions from `start_dim` to `end_dim` into one.

    >>> flatten(np.zeros((2, 3, 4)), 1).shape
    (2, 12)
    """
    shape = shape_of(x) or (1,)
    start, stop = one_dim(start_dim, len(shape)), one_dim(end_dim, len(shape)) + 1
    if start >= stop:
        raise ValueError(f"flatten's start_dim ({start_dim}) comes after its end_dim ({end_dim})")
    return shapes.reshape(x, shape=(*shape[:start], math.prod(shape[start:stop]), *shape[stop:]))


@numpy_names_too
def squeeze(x: Same, dim: Dims = None) -> Same:
    """Drop the dimensions of size 1: all of them, or those in `dim`.

    >>> squeeze(np.zeros((1, 3, 1)), -1).shape
    (1, 3)
    """
    dims = many_dims(dim, x)
    return reshape(x, [n for d, n in enumerate(shape_of(x)) if n != 1 or d not in dims])


def unsqueeze(x: Same, dim: int) -> Same:
    """Insert a dimension of size 1.

    >>> unsqueeze([1, 2, 3], 1).shape
    (3, 1)
    """
    shape = list(shape_of(x))
    shape.insert(one_dim(dim, len(shape) + 1), 1)
    return reshape(x, shape)


def permute(x: Same, *dims: Sizes) -> Same:
    """Put the dimensions in a new order.

    >>> permute(np.zeros((2, 3, 4)), 2, 0, 1).shape
    (4, 2, 3)
    """
    ndim = len(shape_of(x))
    order = tuple(one_dim(d, ndim) for d in sizes(dims))
    if sorted(order) != list(range(ndim)):
        raise ShapeError(f"permute needs each of the {ndim} dimensions once, not {sizes(dims)}")
    return shapes.permute(x, dims=order)


def transpose(x: Same, dim0: int, dim1: int) -> Same:
    """Swap two dimensions.

    >>> transpose(np.zeros((2, 3, 4)), 0, -1).shape
    (4, 3, 2)
    """
    order = list(range(len(shape_of(x))))
    for a, b in zip(many_dims(dim0, x), many_dims(dim1, x), strict=True):
        order[a], order[b] = b, a
    return shapes.permute(x, dims=tuple(order))


def t(x: Same) -> Same:
    """The transpose of a matrix. A vector or a number is left as it is.

    >>> t([[1, 2, 3]]).shape
    (3, 1)
    """
    if len(shape_of(x)) > 2:
        raise ShapeError(f"t takes a matrix, not shape {shape_of(x)}. Use transpose(dim0, dim1)")
    return transpose(x, 0, -1)


def repeat(x: Same, *times: Sizes) -> Same:
    """Tile x, so many times along each dimension.

    >>> repeat([1, 2], 2, 2).tolist()
    [[1, 2, 1, 2], [1, 2, 1, 2]]
    """
    times, shape = sizes(times), shape_of(x)
    if len(times) < len(shape):
        raise ShapeError(f"repeat needs a count for each dimension of {shape}, not {times}")
    pairs = list(zip(times, (1,) * (len(times) - len(shape)) + shape, strict=True))
    spaced = reshape(x, [size for _, n in pairs for size in (1, n)])
    tiles = shapes.broadcast(spaced, shape=tuple(size for pair in pairs for size in pair))
    return shapes.clone(reshape(tiles, list(map(math.prod, pairs))))


def expand(x: Same, *shape: Sizes) -> Same:
    """Broadcast to a larger shape. A size of -1 keeps that dimension as it is.

    >>> expand([[1], [2]], -1, 3).shape
    (2, 3)
    """
    wanted = sizes(shape)
    old = (-1,) * (len(wanted) - len(shape_of(x))) + shape_of(x)
    return shapes.expand(x, shape=tuple(old[d] if n == -1 else n for d, n in enumerate(wanted)))


def _parts(name: str, tensors: Iterable[Numeric | Data]) -> tuple[list[Numeric | Data], int]:
    parts = list(tensors)
    if not parts:
        raise ValueError(f"{name} needs at least one tensor")
    return parts, len(shape_of(parts[0]))


@numpy_names_too
def cat(tensors: Iterable[Numeric | Data], dim: int = 0) -> Any:
    """Join tensors end to end along a dimension that they already have.

    >>> cat([[1, 2], [3]])
    array([1, 2, 3])
    """
    parts, ndim = _parts("cat", tensors)
    if not ndim:
        raise ShapeError("cat cannot join single numbers, which have no dimension. Use tg.stack")
    return shapes.cat(*parts, dim=one_dim(dim, ndim))


@numpy_names_too
def stack(tensors: Iterable[Numeric | Data], dim: int = 0) -> Any:
    """Join tensors of one shape, or Values, along a new dimension.

    >>> stack([[1, 2], [3, 4]], dim=1).tolist()
    [[1, 3], [2, 4]]
    """
    parts, ndim = _parts("stack", [stack(x) if _holds_nodes(x) else x for x in tensors])
    return shapes.stack(*parts, dim=one_dim(dim, ndim + 1))


def _holds_nodes(x: object) -> bool:
    return isinstance(x, list | tuple) and any(
        hasattr(item, "requires_grad") or _holds_nodes(item) for item in x
    )


def stacked(x: object) -> Any:
    """A list of nodes, such as a scalar network's outputs, as a tensor; anything else as it is."""
    return stack(x) if _holds_nodes(x) else x


def unbind(x: Data, dim: int = 0) -> tuple[Any, ...]:
    """The slices along a dimension: the reverse of `stack`.

    >>> unbind([[1, 2], [3, 4]], dim=1)
    (array([1, 3]), array([2, 4]))
    """
    x, dim = as_array(x), one_dim(dim, len(shape_of(x)))
    return tuple(indexing.index(x, pattern=shapes.along(dim, i)) for i in range(x.shape[dim]))


def split(x: Data, split_size: int | Sequence[int], dim: int = 0) -> tuple[Any, ...]:
    """Cut into pieces of one size, or of the listed sizes: the reverse of `cat`.

    >>> split([1, 2, 3], 2)
    (array([1, 2]), array([3]))
    """
    x, dim = as_array(x), one_dim(dim, len(shape_of(x)))
    total = x.shape[dim]
    if isinstance(split_size, Sequence):
        fits = sum(split_size) == total and min(split_size, default=0) >= 0
        edges = list(accumulate(split_size, initial=0))
    else:
        fits, edges = split_size > 0, [*range(0, total, split_size or 1), total]
    if not fits:
        raise ShapeError(f"cannot split {total} elements into pieces of size {split_size}")
    pieces = [shapes.along(dim, slice(*piece)) for piece in pairwise(map(operator.index, edges))]
    return tuple([indexing.index(x, pattern=piece) for piece in pieces])


def chunk(x: Data, chunks: int, dim: int = 0) -> tuple[Any, ...]:
    """Cut into at most `chunks` pieces of one size, except that the last may be smaller.

    >>> chunk([1, 2, 3], 2)
    (array([1, 2]), array([3]))
    """
    if chunks < 1:
        raise ValueError(f"chunk needs at least 1 piece, not {chunks}")
    shape = shape_of(x)
    return split(x, math.ceil(shape[one_dim(dim, len(shape))] / chunks) or [0] * chunks, dim)


def tril(x: Data, diagonal: int = 0) -> Any:
    """Zero everything above a diagonal of the last two dimensions.

    >>> tril([[1, 2], [3, 4]]).tolist()
    [[1, 0], [3, 4]]
    """
    return piecewise.where(_lower(x, diagonal), x, dtype_of(x).type(0))


def triu(x: Data, diagonal: int = 0) -> Any:
    """Zero everything below a diagonal of the last two dimensions.

    >>> triu([[1, 2], [3, 4]]).tolist()
    [[1, 2], [0, 4]]
    """
    return piecewise.where(~_lower(x, diagonal - 1), x, dtype_of(x).type(0))


def _lower(x: Numeric | Data, diagonal: int) -> Array:
    if len(shape_of(x)) < 2:
        raise ShapeError(f"a triangle is part of a matrix, but the shape is {shape_of(x)}")
    height, width = shape_of(x)[-2:]
    return np.tri(height, width, diagonal, bool)


def split_index(key: object, ndim: int) -> tuple[list[Any], indexing.Pattern]:
    """Separate the arrays of an index from its pattern of numbers and slices."""
    arrays: list[Any] = []
    pattern: list[Any] = []
    for part in key if isinstance(key, tuple) else (key,):
        if part is None or part is ... or type(part) is int:
            pattern.append(part)
        elif type(part) is slice:  # a bound may be a tensor, which could be changed later
            bounds = part.start, part.stop, part.step
            pattern.append(slice(*[n if n is None else operator.index(n) for n in bounds]))
        else:
            array = np.zeros(0, int) if isinstance(part, list) and not part else as_array(part)
            if array.dtype.kind not in "iub":
                raise IndexError(f"an index must hold integers or booleans, not {array.dtype}")
            if not array.shape and array.dtype.kind != "b" and type(numbers(array)) is np.ndarray:
                pattern.append(operator.index(array))  # so that x[i] is a view, as with an int
            else:
                arrays.append(array)
                pattern.append(indexing.ARRAY)
    if arrays and len(pattern) > 2:
        _check_unambiguous(pattern, arrays, ndim)
    return arrays, tuple(pattern)


def _check_unambiguous(pattern: list[Any], arrays: list[Any], ndim: int) -> None:
    """The arrays' dimensions stay where they are, or come first if a slice parts them. NumPy counts
    an integer as an array here, and PyTorch does not, so they can order the result differently."""
    used = sum(part is not None and part is not ... for part in pattern)
    used += sum(array.ndim - 1 for array in arrays if array.dtype.kind == "b")
    marks = {indexing.ARRAY: "a", None: ":", ...: ":" * (ndim - used) or "."}
    spelled = "".join(
        "i" if type(p) is int else ":" if type(p) is slice else marks[p] for p in pattern
    )
    places = []
    for letters in (spelled.replace("i", "a"), spelled.replace("i", "").replace(".", "")):
        is_parted = set(letters.strip(":.")) != {"a"}
        places.append(0 if is_parted else letters.partition("a")[0].count(":"))
    if places[0] != places[1]:
        raise IndexError(
            "NumPy and PyTorch give this index different shapes, because a slice parts its array "
            "from an integer. For x[0, :, [2, 0, 1]], say, write x[0][:, [2, 0, 1]] to get "
            "PyTorch's, or x[[0], :, [2, 0, 1]] to get NumPy's, which is its transpose"
        )


def getitem(x: Same, key: object) -> Same:
    """x[key], with all of NumPy's indexing. An element picked twice gets both gradients."""
    arrays, pattern = split_index(key, len(shape_of(x)))
    return indexing.index(x, *arrays, pattern=pattern)


def gather(x: Same, dim: int, index: Data) -> Same:
    """Pick along one dimension: for dim=1, out[i][j] = x[i][index[i][j]].

    >>> gather([[1, 2], [3, 4]], 1, [[1], [0]]).tolist()
    [[2], [3]]
    """
    return getitem(x, index_along("gather", x, dim, index))


def index_along(name: str, x: object, dim: int, index: Data) -> tuple[Any, ...]:
    """The index that has these positions along one dimension, and its own along the others."""
    if len(shape_of(index)) != len(shape_of(x)):
        raise ShapeError(f"{name} needs an index with as many dimensions as {shape_of(x)}")
    places = numbers(index)
    require(
        places >= 0,
        places,
        complaint=lambda bad: IndexError(f"{name} counts positions from 0, but one is {bad}"),
    )
    key: list[Any] = list(np.indices(shape_of(index), sparse=True))
    key[one_dim(dim, len(key))] = index
    return tuple(key)
