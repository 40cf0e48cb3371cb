"""`Value`: one number in the graph."""

from typing import Any

import numpy as np

from ..errors import ShapeError
from ..ops import Op
from ..ops.arrays import NUMBERS, as_array
from ..ops.op import Options
from .grad_mode import is_grad_enabled
from .logits import note_logit
from .node import NO_OPTIONS
from .tensor import Tensor
from .value_shortcuts import QuickScalar


class Value(QuickScalar):
    """A number that records how it is used, so that `backward` can find its gradient.

    >>> x, w = Value(2.0, label="x"), Value(-3.0, label="w")
    >>> y = (w * x + 7).relu()
    >>> y.backward()
    >>> y.data, x.grad, w.grad
    (1.0, -3.0, 2.0)
    """

    __slots__ = ()
    _precedence = 2
    ndim = 0
    dtype = np.dtype(np.float64)

    def __init__(self, data: Any, label: str = "") -> None:
        self._start(data if type(data) is float else _as_float(data), None, (), (), NO_OPTIONS)
        self._tracked, self._grad, self.label = True, 0.0, label

    @property
    def data(self) -> float:
        """The number."""
        return self._data  # type: ignore[no-any-return]

    @data.setter
    def data(self, number: float) -> None:
        self._data = number if type(number) is float else _as_float(number)

    @property
    def grad(self) -> float:
        """The gradient that `backward` found. It starts at 0.0."""
        return self._grad or 0.0

    @grad.setter
    def grad(self, number: float | None) -> None:
        self._grad = number if type(number) is float else _as_float(number or 0.0)

    def _apply(self, op: Op, operands: tuple[Any, ...], options: Options) -> Any:
        """Evaluate op, and record the call if any operand is tracked."""
        numbers, inputs, tracked = [], [], False
        for x in operands:
            if isinstance(x, Value):
                numbers.append(x._data)
                inputs.append(x if x._tracked else None)
                tracked = tracked or x._tracked
            elif type(x) in NUMBERS or isinstance(x, np.number | np.bool_):
                numbers.append(x if type(x) in NUMBERS else as_array(x).item())
                inputs.append(None)
            else:
                return Tensor._apply(op, operands, options)
        out = op.on_floats(numbers, options)
        if type(out) is np.ndarray:
            return Tensor._apply(op, operands, options)
        if type(out) is bool and not op.rules:
            return out  # a comparison
        saved = (float(out), *numbers)
        if tracked and op.rules and is_grad_enabled():
            return Value._make(saved[0], op, tuple(inputs), saved, options)
        node = Value._make(saved[0], None, (), saved)
        note_logit(node, op, operands, numbers, options)
        return node

    def _receive(self, g: Any) -> None:
        self._grad = (g or 0.0) + self._grad if self.op is None and self._grad else g

    def _update(self, result: Any) -> Any:
        if not isinstance(result, Value):
            return result
        self._data = result._data
        return self

    def __format__(self, spec: str) -> str:
        return format(self._data, spec) if spec else repr(self)

    def __repr__(self) -> str:
        label = f", label={self.label!r}" if self.label else ""
        return f"Value(data={self._data}, grad={self.grad}{label})"


def _as_float(data: Any) -> float:
    array = as_array(data)
    if array.shape:
        raise ShapeError(
            f"a Value holds one number, but this has shape {array.shape}. Use a Tensor"
        )
    return float(array)
