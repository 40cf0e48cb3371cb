"""Methods, written once for nodes, symbols and tracers alike."""

import math
from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np

from ..ops import arithmetic, elementary, piecewise, powers, shapes
from ..ops.arrays import Shape, dtype_of
from ..ops.op import Options
from ..ops.products import matmul
from . import elementwise, products, ranking, rearranging, reducing, shaping
from .operators import Operators, binary, reflected

# The NumPy functions that work on a wrapper: np.exp(x) is exp(x), and array + x is add(array, x).
UFUNCS: dict[Any, Callable[..., Any]] = {
    np.add: arithmetic.add,
    np.subtract: arithmetic.sub,
    np.multiply: arithmetic.mul,
    np.divide: arithmetic.div,
    np.floor_divide: powers.floor_divide,
    np.remainder: powers.remainder,
    np.power: powers.power,
    np.negative: arithmetic.neg,
    np.positive: arithmetic.identity,
    np.square: lambda x: x**2,
    np.matmul: matmul,
    np.exp: elementary.exp,
    np.log: elementary.log,
    np.log10: elementwise.log10,
    np.log1p: elementary.log1p,
    np.expm1: elementary.expm1,
    np.sqrt: elementary.sqrt,
    np.sin: elementary.sin,
    np.cos: elementary.cos,
    np.tanh: elementary.tanh,
    np.abs: piecewise.absolute,
    np.sign: piecewise.sign,
    np.maximum: piecewise.maximum,
    np.minimum: piecewise.minimum,
    np.less: piecewise.less,
    np.less_equal: piecewise.less_equal,
    np.greater: piecewise.greater,
    np.greater_equal: piecewise.greater_equal,
    np.equal: piecewise.equal,
    np.not_equal: piecewise.not_equal,
    np.bitwise_and: piecewise.both,
    np.bitwise_or: piecewise.either,
    np.logical_not: piecewise.logical_not,
}


class Operand(Operators):
    """A wrapper with the operators and methods of a number. Each one only applies an op."""

    __slots__ = ()

    def __neg__(self) -> Self:
        return arithmetic.neg(self)

    def __pos__(self) -> Self:
        return self

    def __invert__(self) -> Self:
        if dtype_of(self).kind != "b":
            raise TypeError(f"~ needs booleans, such as x > 0, not {dtype_of(self)}")
        return piecewise.logical_not(self)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: object, **options: Any) -> Any:
        if method == "__call__" and not options and ufunc in UFUNCS:
            return UFUNCS[ufunc](*inputs)
        return self.__array_function__(
            getattr(ufunc, method) if method != "__call__" else ufunc, (), inputs, options
        )

    def __array_function__(
        self,
        function: Callable[..., Any],
        types: tuple[type, ...],
        arguments: tuple[Any, ...],
        options: Options,
    ) -> Any:
        """Every other NumPy function ends up here."""
        return NotImplemented

    exp = elementwise.exp
    log = elementwise.log
    log10 = elementwise.log10
    log1p = elementwise.log1p
    expm1 = elementwise.expm1
    square = elementwise.square
    sqrt = elementwise.sqrt
    sin = elementwise.sin
    cos = elementwise.cos
    tanh = elementwise.tanh
    sigmoid = elementwise.sigmoid
    relu = elementwise.relu
    abs = __abs__ = elementwise.abs
    sign = elementwise.sign
    floor, ceil, round = elementwise.floor, elementwise.ceil, elementwise.round
    pow = elementwise.pow
    clamp = elementwise.clamp
    maximum = elementwise.maximum
    minimum = elementwise.minimum


class ArrayOperand(Operand):
    """A wrapper with the operators and methods of an array. A subclass supplies `shape`."""

    __slots__ = ()

    @property
    def shape(self) -> Shape:
        raise NotImplementedError

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def T(self) -> Self:
        """All the dimensions, reversed."""
        return shapes.permute(self, dims=tuple(reversed(range(self.ndim))))

    @property
    def mT(self) -> Self:
        """The last two dimensions swapped: each matrix of a batch, transposed."""
        return self.T if self.ndim == 2 else shaping.transpose(self, -2, -1)

    def numel(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a tensor with no dimensions has no length. Its number is .item()")
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        return (self[i] for i in range(len(self)))

    __getitem__ = shaping.getitem
    __matmul__, __rmatmul__ = binary(matmul), reflected(matmul)
    matmul = products.matmul
    masked_fill = elementwise.masked_fill

    sum = reducing.sum
    mean = reducing.mean
    prod = reducing.prod
    var = reducing.var
    std = reducing.std
    max = reducing.max
    min = reducing.min
    amax = reducing.amax
    amin = reducing.amin
    argmax = reducing.argmax
    argmin = reducing.argmin
    any = reducing.any
    all = reducing.all
    norm = reducing.norm
    logsumexp = reducing.logsumexp
    softmax = reducing.softmax
    log_softmax = reducing.log_softmax
    cumsum = reducing.cumsum
    topk, sort, argsort = ranking.topk, ranking.sort, ranking.argsort

    reshape = view = shaping.reshape
    flatten = shaping.flatten
    squeeze = shaping.squeeze
    unsqueeze = shaping.unsqueeze
    permute = shaping.permute
    transpose = shaping.transpose
    t = shaping.t
    expand = shaping.expand
    repeat = shaping.repeat
    unbind = shaping.unbind
    split = shaping.split
    chunk = shaping.chunk
    gather = shaping.gather
    scatter = rearranging.scatter
    flip, roll, diag = rearranging.flip, rearranging.roll, rearranging.diag
    repeat_interleave = rearranging.repeat_interleave
    tril = shaping.tril
    triu = shaping.triu
