"""The calls on Values that `record` has no room for: those with options or many operands, those of
custom ops, those that are not recorded, and those whose result is infinite or NaN."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..errors import ShapeError
from ..ops import Op
from ..ops.arrays import NUMBERS, as_array
from ..ops.op import Options, within_int64
from .grad_mode import is_recording
from .logits import note_logit
from .node import NO_OPTIONS, Node, next_order
from .shares import hand_back, shares
from .sums import Grads
from .tensor import Tensor

Record = tuple[tuple[Any, ...], tuple[Any, ...], Options]  # inputs, saved and options

_LEAF: Record = ((), (), NO_OPTIONS)


def _augmented(plain: str) -> Callable[[Any, Any], Any]:
    """As with a float, `a += b` makes a new Value. Only a leaf under no_grad is updated instead."""

    def update(self: "WideValue", other: Any) -> Any:
        result = getattr(self, plain)(other)
        if is_recording() or self._wide is not _LEAF or not isinstance(result, WideValue):
            return result
        self.raw = result.raw
        return self

    return update


class WideValue(Node):
    """The base of `Value`."""

    __slots__ = ("_wide",)
    _wide: Record | None  # None if the record is in Value's own slots
    precedence = 2
    shape = ()
    ndim = 0
    dtype = np.dtype(np.float64)

    def _start(self, number: float) -> None:
        """Be an untracked leaf."""
        self.raw, self.order, self.label = number, next_order(), ""
        self._tracked, self._wide = False, _LEAF
        self.op = self.raw_grad = self.scope = self._logit = None

    def remember(self, op: Op, inputs: Any, saved: Any, options: Options) -> None:
        """Become the result of a call of op."""
        self.op, self._wide, self._tracked = op, (inputs, saved, options), True

    @property
    def options(self) -> Options:  # type: ignore[override]
        """The op's keyword arguments."""
        return NO_OPTIONS if self._wide is None else self._wide[2]

    @classmethod
    def apply(cls, op: Op, operands: tuple[Any, ...], options: Options) -> Any:
        """Compute op(*operands), and return a node that remembers how, if any is tracked."""
        inputs, seen = read(operands)
        out: Any = None if seen is None else op.on_floats(seen, options)
        if seen is None or type(out) is np.ndarray:
            return Tensor.apply(op, operands, options)
        if type(out) is bool and not op.rules:
            return out  # a comparison
        node = cls.wrap(float(out))
        if op.rules and is_recording() and set(inputs) != {None}:
            node.remember(op, tuple(inputs), (node.raw, *seen), options)
        else:
            node._wide = (), (node.raw,), NO_OPTIONS  # a result, though it has no graph
            note_logit(node, op, operands, seen, options)
        return node

    def pass_back_wide(self, g: float, grads: Grads) -> None:
        op: Any = self.op
        if not (op.builtin and op.joint):
            return hand_back(self, shares(self, g, self.saved, grads), grads)
        inputs, saved, _ = self._wide  # type: ignore[misc]
        so_far = grads.get  # for a neuron's sum, whose shares need no tidying
        for source, share in zip(inputs, op.rules[0](g, *saved)):  # noqa: B905
            if (total := so_far(source)) is not None:
                grads[source] = total + share

    def snapshot(self) -> float:
        """The number."""
        return self.raw  # type: ignore[no-any-return]

    def replace(self, number: float) -> None:
        """Take another number, as an optimizer's step makes a parameter do."""
        self.raw = number

    __iadd__, __isub__ = _augmented("__add__"), _augmented("__sub__")
    __imul__, __itruediv__ = _augmented("__mul__"), _augmented("__truediv__")
    __ipow__, __imod__ = _augmented("__pow__"), _augmented("__mod__")
    __ifloordiv__ = _augmented("__floordiv__")

    def __format__(self, spec: str) -> str:
        return format(self.raw, spec) if spec else repr(self)


def read(operands: Sequence[Any]) -> tuple[list[Any], list[Any] | None]:
    """Each operand's node, or None for a constant; and their numbers, unless some are arrays."""
    inputs = [x if isinstance(x, WideValue) and x._tracked else None for x in operands]
    seen = [x.raw if isinstance(x, WideValue) else x for x in operands]
    if {float}.issuperset(map(type, seen)):
        return inputs, seen
    if not all(type(x) in NUMBERS or isinstance(x, np.number | np.bool_) for x in seen):
        return inputs, None
    return inputs, [within_int64(x) if type(x) in NUMBERS else as_array(x).item() for x in seen]


def as_float(data: Any) -> float:
    array = as_array(data)
    if array.shape:
        raise ShapeError(
            f"a Value holds one number, but this has shape {array.shape}. Use a Tensor"
        )
    return float(array)
