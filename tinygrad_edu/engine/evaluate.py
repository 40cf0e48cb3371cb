"""The forward half of an op on tensors: reading its operands, and running it."""

from typing import Any

import numpy as np

from ..errors import GraphError, ShapeError
from ..ops import Op
from ..ops.arrays import FLOATS, NUMBERS, QUIET, as_array, quietly
from ..ops.op import Options
from .grad_mode import current_mode
from .node import Node


def evaluate(op: Op, operands: tuple[Any, ...], options: Options) -> tuple[Any, Any, Any]:
    """Run op. Return its tracked inputs, or () if it is not to be recorded; the untracked nodes,
    by position; and (out, *the operands' numbers)."""
    inputs: list[Any] = []
    values: list[Any] = []
    borrowed: tuple[int, ...] = ()  # where the user's own arrays are
    constants, tracked = {}, False
    is_ready = op.builtin  # true if all are arrays or numbers, with nothing to convert
    for x in operands:
        if not isinstance(x, Node):
            if type(x) is np.ndarray and _suits(x, op, len(values)):
                borrowed += (len(values),)
            elif type(x) not in NUMBERS:
                is_ready = False
            values.append(x)
            inputs.append(None)
            continue
        if type(x._data) is not np.ndarray or x._writer is not None:  # type: ignore[attr-defined]
            is_ready = False
        if x._tracked:
            tracked = True
            inputs.append(x)
        else:
            is_ready = is_ready and _suits(x._data, op, len(values))
            constants[len(values)] = x
            inputs.append(None)
        values.append(x._data)
    tracked = tracked and op.rules != () and current_mode()[0]
    if not is_ready:
        values.clear()  # first, because `_snapshot` asks whether anyone else holds an array
        values = op.prepare([_numbers_of(x, tracked) for x in operands])
    elif tracked:
        for i in borrowed:
            values[i] = values[i].copy()

    try:
        if is_ready:
            out = QUIET.copy().run(op.forward, *values, **options)
        else:
            out = _call_quietly(op, values, options)
    except ValueError as error:
        if type(error) is not ValueError:
            raise
        given = " and ".join(str(getattr(value, "shape", ())) for value in values[:4])
        raise ShapeError(f"{op.name} failed on shape {given}: {error}") from error
    if type(out) is not np.ndarray or out.dtype.kind != "f" or not op.builtin:
        out = as_array(_numbers_from(op, out) if isinstance(out, Node) else out)
        out = out.astype(np.float64) if tracked and out.dtype.kind != "f" else out
    return tuple(inputs) if tracked else (), constants, (out, *values)


def _suits(array: Any, op: Op, position: int) -> bool:
    return array.dtype in FLOATS or (array.dtype.kind in "iub" and not op.needs_floats(position))


def _numbers_from(op: Op, out: Node) -> Any:
    """A custom forward that calls `F.softplus`, say, returns a node."""
    if out._tracked:
        raise GraphError(f"the forward of {op.name!r} uses a tracked node. Pass that as an input")
    return out._snapshot()


def _numbers_of(x: Any, is_kept: bool) -> Any:
    """What a graph keeps must be safe from later writes."""
    if isinstance(x, Node):
        return x._snapshot() if is_kept else x._data
    if type(x) in NUMBERS:
        return x
    return as_array(x).copy() if is_kept else as_array(x)


@quietly
def _call_quietly(op: Op, values: list[Any], options: Options) -> Any:
    return op(*values, **options)
