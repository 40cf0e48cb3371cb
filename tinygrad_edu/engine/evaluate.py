"""The forward half of an op on tensors: reading its operands, and running it."""

from typing import Any

import numpy as np

from ..errors import ShapeError
from ..ops import Op
from ..ops.arrays import FLOATS, NUMBERS, QUIET, as_array, quietly
from ..ops.op import Options
from .node import Node


def evaluate(op: Op, operands: tuple[Any, ...], options: Options, is_kept: bool) -> tuple[Any, ...]:
    """(out, *the operands' numbers). If a graph is to keep them, no one else can write to them."""
    values = _ready_values(op, operands) if op.builtin else None
    try:
        if values is not None:
            out = QUIET.copy().run(op.forward, *values, **options)
        else:
            values = op.prepare([_numbers_of(x, is_kept) for x in operands])
            out = _call_quietly(op, values, options)
    except ValueError as error:
        if type(error) is not ValueError or values is None:
            raise
        given = " and ".join(str(getattr(value, "shape", ())) for value in values[:4])
        raise ShapeError(f"{op.name} failed on shape {given}: {error}") from error
    if type(out) is not np.ndarray or out.dtype not in FLOATS:
        out = as_array(out)
        if is_kept and out.dtype.kind != "f":
            out = out.astype(np.float64)
    return out, *values


def _ready_values(op: Op, operands: tuple[Any, ...]) -> list[Any] | None:
    """The usual case: private arrays and Python numbers, which need no copying or converting."""
    values: list[Any] = []
    for x in operands:
        if type(x) not in NUMBERS:
            if getattr(x, "_writer", "not a tensor") is not None:
                return None
            x = x._data
            if type(x) is not np.ndarray or (x.dtype.kind != "f" and op.needs_floats(len(values))):
                return None
        values.append(x)
    return values


def _numbers_of(x: Any, is_kept: bool) -> Any:
    if isinstance(x, Node):
        return x._snapshot() if is_kept else x._data
    if type(x) in NUMBERS:
        return x
    return as_array(x).copy() if is_kept else as_array(x)


@quietly
def _call_quietly(op: Op, values: list[Any], options: Options) -> Any:
    return op(*values, **options)
