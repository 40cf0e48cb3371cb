"""All that is known of an array before its numbers are. An op is run on zeros to find its result's,
so shapes, dtypes and errors are just what they are eagerly."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ...ops import Op, checks
from ...ops.arrays import NUMBERS, Shape, Wrapper, as_array, dtype_of
from ...ops.op import Options
from ...ops.piecewise import where
from ...ops.quiet import quietly


class Form(NamedTuple):
    shape: Shape
    dtype: np.dtype[Any]
    strides: Shape | None = None  # unless it is row after row. They decide if a reshape is a view
    is_number: bool = False  # a Python number, which takes on the dtype of an array beside it
    is_view: bool = False  # of the op's first operand

    def example(self) -> Any:
        if self.is_number:
            return self.dtype.type(1).item()
        if self.strides is None:
            return np.zeros(self.shape, self.dtype)
        reach = sum((n - 1) * abs(s) for n, s in zip(self.shape, self.strides, strict=True))
        memory = np.zeros(2 * reach + 8, np.int8)
        return np.ndarray(self.shape, self.dtype, memory, reach, self.strides)


def form_of(x: Any) -> Any:
    """A tracer's form. A constant stands for itself."""
    return x.form if isinstance(x, Wrapper) else x  # type: ignore[attr-defined]


def tiny(x: Any) -> Any:
    """Something small that promotes as x does."""
    if type(x) in NUMBERS:
        return x
    return x.form.example() if getattr(form_of(x), "is_number", False) else np.zeros(1, x.dtype)


def prepared(op: Op, operands: Sequence[Any]) -> list[Any]:
    """The operands, with integers converted as the op would convert arrays of them."""
    operands = [x if type(x) in NUMBERS else as_array(x) for x in operands]
    if all(
        type(x) is float or not op.has_rule(i) or dtype_of(x).kind == "f"
        for i, x in enumerate(operands)
    ):
        return operands
    pairs = zip(operands, op.prepare(list(map(tiny, operands))), strict=True)
    return [x if type(y) in NUMBERS or x.dtype == y.dtype else x.astype(y.dtype) for x, y in pairs]


def result_form(op: Op, operands: Sequence[Any], options: Options) -> Form:
    """The operands and options are forms and constants."""
    if op is checks.require:  # zeros might not pass
        return Form((), np.dtype(bool), None, True)
    is_plain = not any(isinstance(x, np.ndarray) for x in operands)
    known = _known(op, repr((operands, options))) if is_plain else []
    if not known:
        known.append(_run(op, operands, options))
    return known[0]


@lru_cache(maxsize=4096)
def _known(op: Op, call: str) -> list[Form]:
    return []


@quietly
def _run(op: Op, operands: Sequence[Any], options: Options) -> Form:
    def example(x: Any) -> Any:
        return x.example() if isinstance(x, Form) else x

    examples = list(map(example, operands))
    out = op(*examples, **{name: example(x) for name, x in options.items()})
    if op is where and type(out) in NUMBERS:  # its type must not depend on which is chosen
        out = np.where(*examples).item()
    array = np.asarray(out)
    strides = None if array.flags.c_contiguous else array.strides
    is_view = op.aliases and np.may_share_memory(array, examples[0])
    return Form(array.shape, array.dtype, strides, type(out) in NUMBERS, is_view)
