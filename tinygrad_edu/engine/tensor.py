"""`Tensor`: an array in the graph. `views.py` says who may write to that array."""

import operator
from operator import attrgetter
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from ..errors import DataError, GraphError, ShapeError, TrackedError
from ..functions.operand import ArrayOperand
from ..functions.shaping import numbers, split_index
from ..ops import Op, shapes
from ..ops.arrays import FLOATS, Array, Shape, as_array, quietly
from ..ops.indexing import fill
from ..ops.op import Options
from .conversions import Conversions
from .evaluate import evaluate
from .grad_mode import current_mode, is_grad_enabled
from .logits import note_logit
from .node import NO_OPTIONS, Node
from .views import USER, capture, is_linked, lend, settle

_new = object.__new__


def _of_array(name: str, doc: str) -> Any:
    """A property that runs no Python, since it is read many times in every step."""
    return property(attrgetter(f"_data.{name}"), doc=doc)


class Tensor(Node, ArrayOperand, Conversions):
    """An array that records how it is used, if `requires_grad` is true. The data is copied.

    >>> w = Tensor([1.0, -2.0], requires_grad=True)
    >>> (w * w).sum().backward()
    >>> w.grad
    array([ 2., -4.])
    """

    __slots__ = ("_constants", "_grad_is_own", "_link", "_views", "_writer")
    _writer: object  # who may write to `_data`: USER, a compiled step, or None for no one
    _grad_is_own: bool  # False while `_grad` may share memory with another gradient
    _constants: Any  # the untracked nodes among the operands, by position, for their names
    _link: Any  # what this is a view of
    _views: Any  # the views of this

    _precedence = 3

    def __init__(
        self,
        data: Any,
        requires_grad: bool = False,
        dtype: DTypeLike | None = None,
        label: str = "",
    ) -> None:
        if not isinstance(requires_grad, bool | np.bool_):
            raise TypeError(
                "Tensor takes its data first, as in Tensor([2, 3]). For a shape, use tg.zeros(2, 3)"
            )
        self._start(_own_array(data, dtype), None, (), (), NO_OPTIONS)
        self.label = label
        if requires_grad:
            if dtype is not None and self.dtype.kind != "f":
                raise DataError(f"only floats can have gradients, not {self.dtype}")
            self.requires_grad_()

    def _start(self, data: Any, op: Op | None, inputs: Any, saved: Any, options: Options) -> None:
        Node._start(self, data, op, inputs, saved, options)
        self._writer = self._constants = self._link = self._views = None
        self._grad_is_own = False

    @staticmethod
    def _apply(op: Op, operands: tuple[Any, ...], options: Options) -> "Tensor":
        """Evaluate op, and record the call if any operand is tracked."""
        inputs, constants, saved = evaluate(op, operands, options)
        node = _new(Tensor)
        if inputs:
            node._start(saved[0], op, inputs, saved, options)
            node._constants = constants
        else:
            node._start(saved[0], None, (), (), NO_OPTIONS)
            if not settle(node, op, operands[0], saved[1:], options) and not current_mode()[0]:
                node._saved = saved[:1]
            note_logit(node, op, operands, saved[1:], options)
        return node

    _snapshot = capture

    def _rebind(self, array: Any) -> None:
        """Hold a new array that no one else can write to. Graphs keep the old one."""
        self._data, self._writer = array, None

    @property
    def data(self) -> Array:
        """The numbers, as a NumPy array. Writing to it changes the tensor, and no earlier graph."""
        if self._writer is not USER:
            lend(self)
        return self._data  # type: ignore[no-any-return]

    @data.setter
    def data(self, data: Any) -> None:
        if data is self._data:
            return  # t.data += x
        array = _own_array(data, None)
        if self.dtype.kind == "f" and not (hasattr(data, "dtype") and array.dtype.kind == "f"):
            array = array.astype(self.dtype)
        if not array.shape:
            array = np.full(self.shape, array) if type(array) is np.ndarray else array
        if array.shape != self.shape:
            self._grad = None
        self._rebind(array)

    @property
    def grad(self) -> Any:
        """The gradient that `backward` found, as a NumPy array. It starts as None."""
        if self._grad is not None and not self._grad_is_own:
            self._grad, self._grad_is_own = np.array(self._grad, order="C"), True
        return self._grad

    @grad.setter
    def grad(self, gradient: Any) -> None:
        if gradient is not None:
            gradient = _own_array(gradient, self.dtype)
            if gradient.shape not in (self.shape, ()):
                raise ShapeError(
                    f"the gradient has shape {gradient.shape} but the tensor has {self.shape}"
                )
            gradient = np.broadcast_to(gradient, self.shape)
        self._grad, self._grad_is_own = gradient, False

    def _receive(self, g: Any) -> None:
        if self.op is None:
            if g is None:
                return
            if g.shape != self._data.shape:
                raise GraphError(
                    f"a tensor had shape {g.shape} in the forward pass, but has {self.shape} now"
                )
            if self._grad is not None or g.dtype is not self._data.dtype:
                g = _sum(self._grad, g).astype(self.dtype, copy=False)
        self._grad, self._grad_is_own = g, False

    def _update(self, result: Any) -> Any:
        if result.shape != self.shape or not np.can_cast(result.dtype, self.dtype, "same_kind"):
            if self._tracked:
                raise ShapeError(
                    f"an update would change a shape from {self.shape} to {result.shape}"
                )
            return result
        is_shared = self._writer is USER or self._views or is_linked(self)
        if is_shared if type(self._data) is np.ndarray else self._data.is_view:
            self.data[...] = result._data
        else:
            self._rebind(result._data.astype(self.dtype, copy=False))
        return self

    def __setitem__(self, key: Any, value: Any) -> None:
        if is_grad_enabled() and (self._tracked or getattr(value, "requires_grad", False)):
            raise GraphError(
                "a write to part of a tensor cannot carry a gradient. Build a new tensor with "
                "tg.where, tg.cat or tg.stack; or, if no gradient is wanted, write under "
                "tg.no_grad()"
            )
        arrays, pattern = split_index(key)
        where = fill(pattern, tuple(x._data if isinstance(x, Node) else x for x in arrays))
        value = numbers(value)
        if self.dtype.kind != "f" and np.any(value != quietly(value.astype)(self.dtype)):
            raise DataError(f"a tensor of {self.dtype} cannot hold {value}. Make it of floats")
        self.data[where] = value

    shape: Shape = _of_array("shape", "The size of each dimension.")
    ndim: int = _of_array("ndim", "The number of dimensions.")
    dtype: np.dtype[Any] = _of_array("dtype", "The NumPy dtype of the elements.")

    def requires_grad_(self, wanted: bool = True) -> Self:
        if wanted and self.dtype.kind != "f":
            self._rebind(self._data.astype(np.float64))
        if wanted and not self._tracked:  # a parameter has an array of its own
            self._link = None
            if self._writer is USER and self._data.base is not None:
                self._rebind(self._data.copy())
        return super().requires_grad_(wanted)

    def to(self, dtype: DTypeLike) -> "Tensor":
        """The same numbers in another dtype. Gradients flow back between floats."""
        dtype = checked_dtype(dtype)
        if dtype == self.dtype:
            return self
        return shapes.cast(self if dtype.kind == "f" else self.detach(), dtype=dtype)

    def size(self, dim: int | None = None) -> Any:
        """The shape, or the size of one dimension."""
        return self.shape if dim is None else self.shape[dim]

    def dim(self) -> int:
        """The number of dimensions."""
        return self.ndim

    def tolist(self) -> Any:
        """The numbers as nested lists."""
        return self._data.tolist()

    def numpy(self) -> Array:
        """The same as `.data`."""
        return self.data

    def contiguous(self) -> Self:
        """The tensor itself: `view` works on any layout here."""
        return self

    def retain_grad(self) -> None:
        """Nothing to do: every node keeps its gradient."""

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        if self._tracked:
            raise TrackedError(
                "a plain array would drop the gradient of a tracked tensor. Join tensors with "
                "tg.stack or tg.cat, or take .data if you only want the numbers"
            )
        return np.array(self.data, dtype, copy=copy)

    def __contains__(self, number: Any) -> bool:
        return bool((self == number).any())

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if spec or not self.shape else str(self)

    def __index__(self) -> int:
        return operator.index(self.item())

    def __repr__(self) -> str:
        if type(self._data) is not np.ndarray:
            return f"Tensor({self._data!r})"
        parts = [np.array2string(self._data, separator=", ", prefix="Tensor(")]
        if self.dtype not in (np.float64, np.int64, np.bool_):
            parts.append(f"dtype={self.dtype}")
        if self._tracked:
            parts.append("requires_grad=True" if self.op is None else f"op={self.op.name}")
        if self.label:
            parts.append(f"label={self.label!r}")
        return f"Tensor({', '.join(parts)})"

    nelement = ArrayOperand.numel


@quietly
def _sum(total: Any, g: Any) -> Any:
    return g if total is None else total + g


def checked_dtype(dtype: DTypeLike) -> np.dtype[Any]:
    """`dtype` as a NumPy dtype, if a tensor can have it."""
    found = np.dtype(dtype)
    if found not in FLOATS and found.kind not in "iub":
        raise DataError(f"a tensor holds float64, float32, integers or booleans, not {found}")
    return found


def _own_array(data: Any, dtype: DTypeLike | None) -> Any:
    """A private copy of the user's data."""
    if isinstance(data, Node):
        if data._tracked:
            raise TrackedError(
                "this is already a tracked node. Use it as it is, or .clone() or .detach() it"
            )
        data = data._data
    array = as_array(data)
    return array.copy() if dtype is None else array.astype(checked_dtype(dtype), order="C")


def as_tensor(data: Any) -> Any:
    """A node as it is, and any other data as a constant tensor."""
    return data if isinstance(data, Node) else Tensor(data)
