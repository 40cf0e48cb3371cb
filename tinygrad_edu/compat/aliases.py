"""PyTorch's other names for what an operator, or a line of other functions, does here."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..engine import creation
from ..engine.grad_mode import enable_grad, no_grad
from ..engine.tensor import Tensor
from ..errors import ShapeError
from ..functions import elementwise, ranking, rearranging, shaping
from ..ops import arithmetic, gaussian, piecewise, powers
from ..ops.arrays import dtype_of, numbers, shape_of
from ..ops.products import matmul
from ..ops.shapes import along

Names = dict[str, Callable[..., Any]]


def _product(name: str, *ndims: int) -> Callable[..., Any]:
    def product(x: Any, other: Any) -> Any:
        shapes = shape_of(x), shape_of(other)
        if tuple(map(len, shapes)) != ndims or (3 in ndims and shapes[0][0] != shapes[1][0]):
            raise ShapeError(f"{name} cannot multiply shapes {shapes[0]} and {shapes[1]}. Try @")
        return matmul(x, other)

    return product


def _div(x: Any, other: Any, *, rounding_mode: str | None = None) -> Any:
    if rounding_mode not in (None, "floor"):
        raise ValueError(f'rounding_mode is None or "floor", not {rounding_mode!r}')
    return (powers.floor_divide if rounding_mode else arithmetic.div)(x, other)


def _narrow(x: Any, dim: int, start: int, length: int) -> Any:
    size, start = x.shape[dim], start + x.shape[dim] * (start < 0)
    if not 0 <= start <= start + length <= size:
        raise ShapeError(f"cannot take {length} of {size} elements from position {start}")
    return x[along(dim % x.ndim, slice(start, start + length))]


def _counted(count: Callable[..., Any]) -> Callable[..., Any]:
    """A NumPy function of the numbers alone, giving tensors."""

    def function(x: Any, *arguments: Any, **options: Any) -> Any:
        found = count(numbers(x), *arguments, **options)
        return tuple(map(Tensor, found)) if isinstance(found, tuple) else Tensor(found)

    return function


def _histogram(x: Any, bins: int = 100, *, range: Any = None, density: bool = False) -> Any:
    counts, edges = np.histogram(x, bins, range, density)
    return counts.astype(x.dtype), edges


def _typed(dtype: type) -> Callable[..., Tensor]:
    """`LongTensor([1, 2])` holds those numbers, but `LongTensor(1, 2)` has that shape."""

    def make(*given: Any) -> Tensor:
        is_shape = all(isinstance(n, int) for n in given)
        return (
            creation.zeros(given or 0, dtype=dtype) if is_shape else Tensor(given[0], dtype=dtype)
        )

    return make


def _new(make: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda self, *given, **options: make(*given, **{"dtype": self.dtype, **options})


def _like(make: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda x, *given, **options: make(x.shape, *given, **{"dtype": x.dtype, **options})


def _as_tensor(data: Any, dtype: Any = None, device: Any = None) -> Any:
    if not isinstance(data, Tensor):
        data = creation.from_numpy(data) if isinstance(data, np.ndarray) else Tensor(data)
    return data.to(device=device, dtype=dtype)


# Each of these is both tg.name(x, ...) and x.name(...).
SHARED: Names = {
    "add": lambda x, other, *, alpha=1: arithmetic.add(x, other if alpha == 1 else alpha * other),
    "sub": lambda x, other, *, alpha=1: arithmetic.sub(x, other if alpha == 1 else alpha * other),
    "mul": lambda x, other: arithmetic.mul(x, other),
    "div": _div,
    "neg": lambda x: arithmetic.neg(x),
    "reciprocal": lambda x: arithmetic.div(1, x),
    "rsqrt": lambda x: 1 / elementwise.sqrt(x),
    "log2": lambda x: elementwise.log(x) / math.log(2),
    "tan": lambda x: elementwise.sin(x) / elementwise.cos(x),
    "erf": lambda x: 2 * gaussian.normal_cdf(x * math.sqrt(2)) - 1,
    "addcmul": lambda x, a, b, *, value=1: x + value * a * b,
    "addcdiv": lambda x, a, b, *, value=1: x + value * a / b,
    "lerp": lambda x, end, weight: x + weight * (end - x),
    "clip": elementwise.clamp,
    "eq": lambda x, other: piecewise.equal(x, other),
    "ne": lambda x, other: piecewise.not_equal(x, other),
    "lt": lambda x, other: piecewise.less(x, other),
    "le": lambda x, other: piecewise.less_equal(x, other),
    "gt": lambda x, other: piecewise.greater(x, other),
    "ge": lambda x, other: piecewise.greater_equal(x, other),
    "equal": lambda x, other: np.array_equal(numbers(x), numbers(other)),
    "allclose": ranking.allclose,
    "isnan": lambda x: piecewise.not_equal(x, x),
    "isinf": lambda x: piecewise.absolute(x) == math.inf,
    "isfinite": lambda x: piecewise.isfinite(x),
    "mm": _product("mm", 2, 2),
    "mv": _product("mv", 2, 1),
    "bmm": _product("bmm", 3, 3),
    "dot": _product("dot", 1, 1),
    "outer": lambda x, other: _product("outer", 2, 2)(x[:, None], other[None]),
    "narrow": _narrow,
    "index_select": lambda x, dim, index: x[along(dim % x.ndim, index.reshape(-1))],
    "multinomial": creation.multinomial,
    "bincount": _counted(lambda x, minlength=0: np.bincount(x, minlength=minlength)),
    "histogram": _counted(_histogram),
    "nonzero": _counted(lambda x, as_tuple=False: np.nonzero(x) if as_tuple else np.argwhere(x)),
    "unique": _counted(lambda x, return_counts=False: np.unique(x, return_counts=return_counts)),
    "is_floating_point": lambda x: dtype_of(x).kind == "f",
}

_TYPES: Names = {"FloatTensor": _typed(np.float32), "DoubleTensor": _typed(np.float64)}
_TYPES |= {"LongTensor": _typed(np.int64), "BoolTensor": _typed(np.bool_)}

METHODS: Names = {
    "view_as": lambda self, other: self.view(other.shape),
    "reshape_as": lambda self, other: self.reshape(other.shape),
    "expand_as": lambda self, other: self.expand(other.shape),
    "type_as": lambda self, other: self.to(other.dtype),
    "type": lambda self, dtype: self.to(dtype().dtype if dtype in _TYPES.values() else dtype),
    "new_tensor": _new(Tensor),
    "new_full": _new(creation.full),
    "new_ones": _new(creation.ones),
    **dict.fromkeys(["new_zeros", "new_empty"], _new(creation.zeros)),
}

FUNCTIONS: Names = {
    **_TYPES,
    "as_tensor": _as_tensor,
    "is_tensor": lambda x: isinstance(x, Tensor),
    "numel": Tensor.numel,
    "clone": Tensor.clone,
    "t": shaping.t,
    "masked_fill": elementwise.masked_fill,
    "concat": shaping.cat,
    "vstack": lambda parts: shaping.cat([x if x.ndim > 1 else x.reshape(1, -1) for x in parts]),
    "hstack": lambda parts: shaping.cat(parts, min(parts[0].ndim - 1, 1)),
    "meshgrid": rearranging.meshgrid,
    "empty_like": creation.zeros_like,
    "full_like": _like(creation.full),
    "rand_like": _like(creation.rand),
    "normal": lambda mean, std, size=None, **options: (
        mean
        + std
        * creation.randn(size or np.broadcast_shapes(shape_of(mean), shape_of(std)), **options)
    ),
    "inference_mode": lambda mode=True: (
        no_grad(mode) if callable(mode) else no_grad() if mode else enable_grad()
    ),
    "Size": tuple,
    "finfo": np.finfo,
    "get_default_dtype": lambda: np.float64,
}
