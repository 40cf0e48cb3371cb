"""Functions that make tensors. Most also take `dtype`, `requires_grad` and `label`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..errors import DataError, ShapeError
from ..functions.dimensions import Sizes, sizes
from ..ops.arrays import Array, Shape, as_array, dtype_of, numbers, shape_of
from ..ops.checks import require
from ..ops.numeric import Data
from .node import Node
from .random import Generator, source
from .tensor import Tensor


def _filled(
    make: Callable[[Shape], Any], size: tuple[Sizes, ...], options: dict[str, Any]
) -> Tensor:
    """The size is given as f(2, 3), f((2, 3)) or f(size=(2, 3))."""
    return Tensor(make(sizes(size or (options.pop("size", ()),))), **options)


def from_numpy(array: Array) -> Tensor:
    """A tensor that shares the array's memory, so a write to either is seen by both.

    >>> array = np.zeros(2)
    >>> from_numpy(array)[0] = 5
    >>> array
    array([5., 0.])
    """
    if not isinstance(array, np.ndarray) or as_array(array).dtype != array.dtype:
        raise DataError(
            "from_numpy shares a NumPy array of float64, float32, integers or booleans, not "
            f"{getattr(array, 'dtype', type(array).__name__)} data. For a copy, use tg.tensor(data)"
        )
    return Tensor.sharing(np.asarray(array))


def zeros(*size: Sizes, **options: Any) -> Tensor:
    """A tensor of zeros.

    >>> zeros(2)
    Tensor([0., 0.])
    """
    return _filled(np.zeros, size, options)


def ones(*size: Sizes, **options: Any) -> Tensor:
    """A tensor of ones.

    >>> ones(2, dtype=int)
    Tensor([1, 1])
    """
    return _filled(np.ones, size, options)


def full(size: Sizes, fill_value: float, **options: Any) -> Tensor:
    """A tensor with one number everywhere.

    >>> full((2,), 0.5)
    Tensor([0.5, 0.5])
    """
    return Tensor(np.full(sizes((size,)), fill_value), **options)


def zeros_like(x: Node | Data, **options: Any) -> Tensor:
    """Zeros with the shape and dtype of x.

    >>> zeros_like([3.0, 4.0])
    Tensor([0., 0.])
    """
    return Tensor(np.zeros(shape_of(x), dtype_of(x)), **options)


def ones_like(x: Node | Data, **options: Any) -> Tensor:
    """Ones with the shape and dtype of x.

    >>> ones_like([3, 4])
    Tensor([1, 1])
    """
    return Tensor(np.ones(shape_of(x), dtype_of(x)), **options)


def eye(n: int, m: int | None = None, **options: Any) -> Tensor:
    """The identity matrix, n by n or n by m.

    >>> eye(2).tolist()
    [[1.0, 0.0], [0.0, 1.0]]
    """
    return Tensor(np.eye(n, m), **options)


def arange(start: float, end: float | None = None, step: float = 1, **options: Any) -> Tensor:
    """start, start + step, and so on, stopping before `end`. `arange(n)` starts at 0.

    >>> arange(3)
    Tensor([0, 1, 2])
    """
    start, end = (0, start) if end is None else (start, end)
    return Tensor(np.arange(start, end, step), **options)


def linspace(start: float, end: float, steps: int, **options: Any) -> Tensor:
    """`steps` evenly spaced numbers, both ends included.

    >>> linspace(0, 1, 3)
    Tensor([0. , 0.5, 1. ])
    """
    return Tensor(np.linspace(start, end, steps), **options)


def rand(*size: Sizes, generator: Generator | None = None, **options: Any) -> Tensor:
    """Random numbers, uniform from 0 to 1.

    >>> rand(2, 3).shape
    (2, 3)
    """
    return _filled(source(generator).random, size, options)


def randn(*size: Sizes, generator: Generator | None = None, **options: Any) -> Tensor:
    """Random numbers, normal with mean 0 and variance 1.

    >>> randn(2, 3).shape
    (2, 3)
    """
    return _filled(source(generator).standard_normal, size, options)


def randn_like(x: Node | Data, **options: Any) -> Tensor:
    """`randn` with the shape and dtype of x.

    >>> randn_like([1.0, 2.0]).shape
    (2,)
    """
    dtype = dtype_of(x) if dtype_of(x).kind == "f" else None
    return randn(shape_of(x), **{"dtype": dtype, **options})


def randint(
    low: int = 0,
    high: Any = None,
    size: Sizes | None = None,
    *,
    generator: Generator | None = None,
    **options: Any,
) -> Tensor:
    """Random integers from `low` to `high` - 1. `randint(high, size)` starts at 0.

    >>> randint(1, (3,))
    Tensor([0, 0, 0])
    """
    if size is None and isinstance(high, tuple | list):
        low, high, size = 0, low, high
    elif high is None:
        low, high = 0, low
    if size is None:
        raise TypeError("randint needs a size, as in randint(0, 10, (3,))")
    return Tensor(source(generator).integers(low, high, sizes((size,))), **options)


def randperm(n: int, *, generator: Generator | None = None, **options: Any) -> Tensor:
    """The numbers 0 to n - 1, shuffled.

    >>> sorted(randperm(3).tolist())
    [0, 1, 2]
    """
    return Tensor(source(generator).permutation(n), **options)


def bernoulli(p: Data, *, generator: Generator | None = None) -> Tensor:
    """For each probability, 1 with that probability, and otherwise 0.

    >>> bernoulli([0.0, 1.0])
    Tensor([0., 1.])
    """
    p = numbers(p)
    require((p >= 0) & (p <= 1), p, complaint=lambda bad: DataError(f"{bad} is no probability"))
    return Tensor(source(generator).random(p.shape) < p, dtype=p.dtype)


def multinomial(
    weights: Data,
    num_samples: int,
    replacement: bool = False,
    *,
    generator: Generator | None = None,
) -> Tensor:
    """Draw positions with probabilities proportional to `weights`, from a vector or from each row.

    >>> multinomial([0.0, 5.0, 0.0], 2, replacement=True)
    Tensor([1, 1])
    """
    weights = np.asarray(numbers(weights), np.float64)
    if weights.ndim not in (1, 2):
        raise ShapeError(f"multinomial takes a vector or a matrix, not shape {weights.shape}")
    if not np.all(np.isfinite(weights) & (weights >= 0)):
        raise DataError("multinomial needs weights that are finite and not negative")
    rows, needed = np.atleast_2d(weights), 1 if replacement else num_samples
    if num_samples < 1 or np.any(np.count_nonzero(rows, axis=1) < needed):
        raise DataError(f"cannot draw {num_samples} samples: a row has too few weights above 0")
    if replacement:  # where does a uniform number fall among the running totals?
        totals = rows.cumsum(axis=1)
        darts = source(generator).random((len(rows), num_samples)) * totals[:, -1:]
        picks = np.array(
            [np.searchsorted(*pair, "right") for pair in zip(totals, darts, strict=True)]
        )
    else:  # a race, in which each position arrives after an exponential time with its own rate
        with np.errstate(divide="ignore"):
            picks = np.argsort(source(generator).exponential(size=rows.shape) / rows)[
                :, :num_samples
            ]
    return Tensor(picks.reshape((*weights.shape[:-1], num_samples)), dtype=np.int64)
