"""A node as Python and NumPy see it. Nothing here drops a gradient without saying so."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from ..errors import ShapeError, TrackedError
from ..functions.operand import Operand
from ..ops import Op, arithmetic
from ..ops.arrays import Shape
from ..ops.op import Options
from . import copying, handle

_ANY_ARRAY = np.empty(0)


class NumberLike(Operand):
    """The base of `Node`."""

    __slots__ = ("_logit",)
    shape: Shape
    ndim: int
    dtype: np.dtype[Any]
    data: Any
    grad: Any
    _tracked: bool  # whether gradients are wanted here
    _logit: tuple[Any, Any] | None  # for an untracked sigmoid, (its output, its input)
    _start: Callable[[Any], None]
    remember: Callable[[Op, Any, Any, Options], None]
    snapshot: Callable[[], Any]
    replace: Callable[[Any], None]

    @classmethod
    def wrap(cls, raw: Any) -> Self:
        """A constant that holds `raw` itself, unchecked. Nothing else may write to it."""
        node = object.__new__(cls)
        node._start(raw)
        return node

    def as_it_was(self, then: Any) -> Self:
        """This node with the numbers that an op saw, even if it has been changed since."""
        if self.raw is then and self._tracked:
            return self
        node = self.wrap(then)
        node.remember(arithmetic.identity, (self,), (then, then), {})
        return node

    def item(self) -> Any:
        """The one number in this node, as a Python number."""
        if type(self.raw) is float:
            return self.raw
        if self.raw.size != 1:
            raise ShapeError(f"expected a single number, but the shape is {self.shape}")
        return self.raw.item()

    def _untracked_item(self) -> Any:
        if self._tracked:
            raise TrackedError(
                "turning a tracked node into a plain number would drop its gradient. Use x.exp() "
                "rather than math.exp(x), and so on; or x.item() if you only want the number"
            )
        return self.item()

    def __float__(self) -> float:
        return float(self._untracked_item())

    def __int__(self) -> int:
        return int(self._untracked_item())

    def __round__(self, digits: int | None = None) -> Any:
        return round(self._untracked_item(), digits)

    def __bool__(self) -> bool:
        return bool(self.raw if math.prod(self.shape) == 1 else self.item())

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        def plain(x: Any) -> Any:
            if isinstance(x, Sequence) and not isinstance(x, str | bytes | range):
                return (tuple if isinstance(x, tuple) else list)(map(plain, x))
            if isinstance(x, NumberLike) and x._tracked:
                raise TrackedError(
                    f"NumPy's {function.__name__} would drop the gradient of a tracked node. "
                    "Use the node's own methods, or its .data if you only want the numbers"
                )
            return handle.plain(x.data) if isinstance(x, NumberLike) else x

        arguments, options = plain(arguments), {name: plain(x) for name, x in options.items()}
        if not types:  # a ufunc
            return function(*arguments, **options)
        # As an array would run it: calling `function` could find a node again, and come back here.
        return _ANY_ARRAY.__array_function__(function, (), arguments, options)

    __reduce__ = copying.reduce
    __setstate__ = copying.restore
