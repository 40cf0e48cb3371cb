"""Making instructions. One that has been made before is handed out again, so no work repeats."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

from ..errors import CompileError
from ..ops.arrays import Shape
from .instructions import (
    Accumulate,
    Constant,
    Formula,
    Instruction,
    Layout,
    View,
    is_packed,
    locate,
)

Kind = TypeVar("Kind", bound=Instruction)

MAX_INSTRUCTIONS = 3000
INDEX = np.dtype(np.int64)
BOOL = np.dtype(np.bool_)


class Builder:
    """The instructions of one training step."""

    def __init__(self) -> None:
        self._made: dict[Any, Any] = {}
        self.checks: list[Instruction] = []  # booleans that must all be true, or the step gives up
        self.limits: dict[Instruction, int] = {}  # integers checked to be from 0 to a limit - 1

    def make(
        self,
        kind: type[Kind],
        name: str,
        shape: Shape,
        dtype: Any,
        *sources: Instruction,
        **details: Any,
    ) -> Kind:
        key = (kind, shape, np.dtype(dtype), sources, repr(details))
        if key not in self._made:
            if len(self._made) >= MAX_INSTRUCTIONS:
                raise CompileError(
                    f"this step takes more than {MAX_INSTRUCTIONS} instructions, and would take "
                    "minutes "
                    "to compile. Train it without compile, or shorten its Python loops"
                )
            self._made[key] = kind(name, shape, np.dtype(dtype), sources, **details)
        return self._made[key]  # type: ignore[no-any-return]

    def constant(self, values: Any, dtype: Any = None) -> Instruction:
        array = np.array(values, dtype, order="C")
        key = (array.shape, array.dtype, array.tobytes())
        if key not in self._made:
            self._made[key] = Constant("constant", array.shape, array.dtype, values=array)
        return self._made[key]  # type: ignore[no-any-return]

    def formula(self, name: str, template: str, dtype: Any, *sources: Any) -> Instruction:
        """Plain numbers among the sources take the dtype of the first source."""
        parts = [
            x if isinstance(x, Instruction) else self.constant(x, sources[0].dtype) for x in sources
        ]
        shape = np.broadcast_shapes(*[x.shape for x in parts])
        return self.make(Formula, name, shape, dtype, *parts, template=template)

    def cast(self, x: Instruction, dtype: Any) -> Instruction:
        if x.dtype == dtype:
            return x
        if isinstance(x, Constant):
            return self.constant(x.values.astype(dtype))
        return self.formula("cast", f"{type_name(dtype)}({{0}})", dtype, x)

    def view(
        self, base: Instruction, shape: Shape, layout: Layout, *shift: Instruction
    ) -> Instruction:
        layout = layout.tidied(shape)
        if not shift and shape == base.shape and layout == Layout.packed(shape):
            return base
        return self.make(View, "picked", shape, base.dtype, base, *shift, layout=layout)

    def copy(self, x: Instruction) -> Instruction:
        return self.formula("copy", "{0}", x.dtype, x)

    def packed(self, x: Instruction) -> Instruction:
        return x if is_packed(x) else self.copy(x)

    def broadcast(self, x: Instruction, shape: Shape) -> Instruction:
        base, layout = locate(x)
        return self.view(base, shape, layout.broadcast(len(shape)))

    def permute(self, x: Instruction, dims: Sequence[int]) -> Instruction:
        base, layout = locate(x)
        strides = tuple(layout.strides[d] for d in dims)
        return self.view(base, tuple(x.shape[d] for d in dims), Layout(layout.offset, strides))

    def reshape(self, x: Instruction, shape: Shape) -> Instruction:
        if [n for n in shape if n != 1] != [n for n in x.shape if n != 1]:
            base, layout = locate(self.packed(x))
            return self.view(base, shape, Layout.packed(shape, layout.offset))
        base, layout = locate(x)  # only dimensions of size 1 come and go
        strides = iter([s for s, n in zip(layout.strides, x.shape, strict=True) if n != 1])
        return self.view(
            base, shape, Layout(layout.offset, tuple(next(strides) if n != 1 else 0 for n in shape))
        )

    def accumulate(
        self,
        name: str,
        shape: Shape,
        layout: Layout,
        *sources: Instruction,
        template: str = "{0} + {1}",
        initial: Any = 0,
    ) -> Instruction:
        dtype, layout = sources[0].dtype, layout.tidied(sources[0].shape)
        return self.make(
            Accumulate,
            name,
            shape,
            dtype,
            *sources,
            layout=layout,
            template=template,
            initial=initial,
        )

    def check(self, ok: Instruction) -> None:
        if ok not in self.checks:
            self.checks.append(ok)

    def check_range(self, x: Instruction, low: int, limit: int) -> None:
        self.check(self.formula("in_range", "({0} >= {1}) & ({0} < {2})", BOOL, x, low, limit))


def type_name(dtype: Any) -> str:
    """What the generated code calls a dtype."""
    dtype = np.dtype(dtype)
    return "np.bool_" if dtype.kind == "b" else f"{dtype.kind}{8 * dtype.itemsize}"
