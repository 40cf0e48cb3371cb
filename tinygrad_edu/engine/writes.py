"""`t[i] = v` and `t += x`. A write does what it does in PyTorch, or raises.

Without a gradient it is NumPy's write. With one it is an op like any other, and the tensor moves on
to that op's result. The nodes that used the tensor before keep what they saw.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..errors import DataError, GraphError, ShapeError
from ..functions.shaping import split_index, stacked
from ..ops import Op, arithmetic, piecewise, powers
from ..ops.arrays import as_array, dtype_of, numbers, shape_of, unwrap
from ..ops.checks import require
from ..ops.indexing import ARRAY, fill, put
from ..ops.op import Options
from ..ops.quiet import quietly
from ..ops.shapes import cast, reshape
from .grad_mode import is_recording
from .interpreter import announce, interpreting
from .memory import UNLINKED, Memory, laid_out_like, members

_BREADTH = {"b": 0, "u": 1, "i": 1, "f": 2}  # of each kind of dtype


def _augmented(op: Op, sign: str) -> Callable[[Any, Any], Any]:
    def update(self: "Writable", other: Any) -> Any:
        result = op(self, other)
        if result.shape != self.shape:
            raise ShapeError(
                f"t {sign}= x would change t's shape from {self.shape} to {result.shape}. For a "
                f"new tensor, write t = t {sign} x"
            )
        is_whole_power = op is powers.power and dtype_of(other).kind != "f"  # though it is a float
        if _BREADTH[result.dtype.kind] > _BREADTH[self.dtype.kind] and not is_whole_power:
            raise DataError(
                f"t {sign}= x gives {result.dtype}, which a tensor of {self.dtype} cannot hold. "
                f"For a new tensor, write t = t {sign} x"
            )
        self.overwrite(result)
        return self

    return update


class Writable(Memory):
    """The base of `Tensor`."""

    __slots__ = ()

    __iadd__, __isub__ = _augmented(arithmetic.add, "+"), _augmented(arithmetic.sub, "-")
    __imul__, __itruediv__ = _augmented(arithmetic.mul, "*"), _augmented(arithmetic.div, "/")
    __ipow__, __imod__ = _augmented(powers.power, "**"), _augmented(powers.remainder, "%")
    __iand__, __ior__ = _augmented(piecewise.both, "&"), _augmented(piecewise.either, "|")
    __ifloordiv__ = _augmented(powers.floor_divide, "//")

    def overwrite(self, result: "Writable") -> None:
        """t[...] = result, for a fresh result of t's shape that nothing else will use."""
        is_own = self._sealed and not (
            self._link or self._views or self._tracked or result._tracked
        )
        if is_own and result.dtype is self.dtype and not interpreting():  # as a running mean is
            self.raw = result.raw
            return
        is_plain = self._is_plain_write(result)
        result = result if result.dtype == self.dtype else self._holdable(result).to(self.dtype)
        if is_plain and not (self._sealed and self._link is None):
            self.data[...] = result.raw
        else:
            self._become(result)

    def __setitem__(self, key: Any, value: Any) -> None:
        arrays, pattern = split_index(key, self.ndim)
        link = getattr(value, "_link", None)
        if link and link.base is self and link.options == {"pattern": pattern}:
            return  # the end of `t[i] += x`, which has changed t already
        value = stacked(value)
        is_plain = self._is_plain_write(value, *arrays)
        value = self._holdable(value)
        if is_plain:
            self.data[fill(pattern, tuple(map(unwrap, arrays)))] = unwrap(value)
        elif pattern == (ARRAY,) and arrays[0].dtype == bool and not shape_of(value):
            mask = self._lined_up(arrays[0])
            self._become(piecewise.where(mask, _in_dtype(value, self.dtype), self).to(self.dtype))
        else:
            while shape_of(value)[:1] == (1,):  # NumPy allows too many of these
                value = value[0]
            self._become(put(self, value, *arrays, pattern=pattern))

    def _lined_up(self, mask: Any) -> Any:
        """A mask as an index goes with the first dimensions, and in broadcasting with the last."""
        if mask.shape != self.shape[: mask.ndim]:
            raise IndexError(f"a mask of shape {mask.shape} does not fit shape {self.shape}")
        return reshape(mask, shape=mask.shape + (1,) * (self.ndim - mask.ndim))

    def _is_plain_write(self, value: Any, *arrays: Any) -> bool:
        """Whether NumPy can do it, with no gradient to carry. Raise if it cannot be done at all."""
        announce(self)
        root, refusal = self._root()
        if refusal:
            raise GraphError(f"this tensor cannot be written to: {refusal}. Write to its .clone()")
        if is_recording():
            if root._link is UNLINKED:
                raise GraphError(
                    "this view was taken under no_grad, so a write to it would be missing from its "
                    "base's graph. Write under tg.no_grad() too, or take the view again"
                )
            if root._tracked or getattr(value, "requires_grad", False):
                _check_can_carry(root)
                return False
        return not any(hasattr(unwrap(x), "raw") for x in (root, value, *arrays))

    @quietly
    def _holdable(self, value: Any) -> Any:
        """The value, if this tensor's dtype can hold it."""
        if self.dtype.kind != "f":
            given = numbers(value)
            require(
                given == cast(given, dtype=self.dtype),
                given,
                complaint=lambda bad: DataError(
                    f"a tensor of {self.dtype} cannot hold {bad}. Make it of floats"
                ),
            )
        return value if type(value) is float else as_array(value)

    def _become(self, result: Any) -> None:
        """A write to a view is a write to its base, of which every view is then taken again."""
        root: Any = self
        while root._link is not None and root._link.base is not None:
            view, (root, op, options, _) = root, root._link
            result = written_back(result, view, root, op, options)
        if result._tracked:
            _move_on(root, result)
        if root._sealed or (type(root.raw) is np.ndarray and type(result.raw) is not np.ndarray):
            root.replace(laid_out_like(root.raw, result.raw))
        else:
            root.data[...] = result.raw
        for view in root._all_views() if result._tracked else ():
            _move_on(view, view._link.op(view._link.base, **view._link.options))


def written_back(new: Any, view: Any, base: Any, op: Op, options: Options) -> Any:
    """What base holds, once its view op(base) holds `new`. A rule moves the elements back."""
    if op.kind == "pick":
        return put(base, new, **options)
    return op.rules[0](new, view, base, **options)  # type: ignore[misc]


def _in_dtype(value: Any, dtype: np.dtype[Any]) -> Any:
    return value if type(unwrap(value)) is float else cast(value, dtype=dtype)


def _check_can_carry(root: Memory) -> None:
    if root._users is None:
        raise GraphError(
            "this would overwrite a leaf that is tracked, or has been, such as a parameter. To "
            "update it, write under `with tg.no_grad():`, or to its .data. For a new tensor, write "
            "y = x + 1 rather than x += 1"
        )
    if root.dtype.kind != "f":
        raise DataError(f"a tensor of {root.dtype} cannot hold a gradient. Make it of floats")


def _move_on(tensor: Any, result: Any) -> None:
    """Give the tensor the result's place in the graph, and leave a stand-in in its old one."""
    earlier = result.wrap(tensor.saved[0] if tensor.op else tensor.snapshot())
    _take_place(earlier, tensor)
    earlier.label, earlier._users, tensor._users = tensor.label, tensor._users, []
    for user in members(earlier._users):
        user.inputs = tuple([earlier if x is tensor else x for x in user.inputs])
        user.given = tuple([earlier if x is tensor else x for x in user.given])
    _take_place(tensor, result)


def _take_place(tensor: Any, node: Any) -> None:
    tensor.order, tensor.scope, tensor.intermediates = node.order, node.scope, node.intermediates
    tensor.raw_grad, tensor._lent = node.raw_grad, node._lent
    if node.op is not None:
        tensor.remember(node.op, node.inputs, node.saved, node.options, node.given)
