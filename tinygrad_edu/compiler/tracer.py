"""A tracer stands in for an array, and writes down what is done to it.

It also carries the numbers of the batch being traced, so every op finds its shape, its dtype and
its errors in the ordinary way. Those numbers never reach the generated code.
"""

from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from ..errors import CompileError
from ..functions import elementwise, reducing, shaping
from ..functions.operand import UFUNCS, ArrayOperand
from ..ops import Op, arithmetic, piecewise, powers, shapes
from ..ops.arrays import NUMBERS, Shape, as_array, shape_of, unwrap
from ..ops.op import Options
from .builder import Builder
from .formulas import lower_formula, ufunc_op
from .instructions import Instruction
from .lowering import LOWERINGS


def _refuse(what: str) -> Callable[..., NoReturn]:
    def refuse(self: "Tracer", *arguments: Any, **options: Any) -> NoReturn:
        raise CompileError(
            f"{what} needs numbers that change with every step, so it cannot be compiled. "
            "Use tg.where and the other ops instead, or train without compile"
        )

    return refuse


def _in_place(op: Op) -> Callable[["Tracer", Any], Any]:
    """`x += y` changes an array, for all who hold it, but makes a new Python number."""

    def update(self: "Tracer", other: Any) -> Any:
        result = op(self, other)
        if type(self.raw) in NUMBERS or not isinstance(result, Tracer):
            return result
        if self.shares_memory or result.shape != self.shape:
            raise CompileError(
                f"an in-place {op.name} of a view, or one that broadcasts, has no compiled form"
            )
        result = result.astype(self.dtype)
        self.instruction, self.raw = result.instruction, result.raw
        return self

    return update


class Tracer(ArrayOperand):
    """An array, or a Python number, that a compiled step will compute."""

    __slots__ = ("builder", "instruction", "raw", "shares_memory")
    precedence = 1

    def __init__(self, builder: Builder, instruction: Instruction, example: Any) -> None:
        self.builder, self.instruction, self.raw = builder, instruction, example
        self.shares_memory = False  # whether, as an array, it would be a view or have one

    @property
    def shape(self) -> Shape:
        return self.instruction.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.instruction.dtype

    def apply(self, op: Op, operands: tuple[Any, ...], options: Options) -> Any:
        builder = self.builder
        if any(isinstance(x, Tracer) and x.builder is not builder for x in operands):
            raise CompileError("a tensor was kept from an earlier trace. Make it afresh in forward")
        examples = [x.raw if isinstance(x, Tracer) else x for x in operands]
        examples = op.prepare(examples)
        sources = [
            x if isinstance(x, Tracer) else Tracer(builder, builder.constant(example), example)
            for x, example in zip(operands, examples, strict=True)
        ]
        instructions = [
            builder.cast(x.instruction, as_array(e).dtype)
            for x, e in zip(sources, examples, strict=True)
        ]
        out = op(*examples, **options)
        if type(out) not in NUMBERS or not all(type(x) in NUMBERS for x in examples):
            out = as_array(out)  # only Python numbers make one, which is weak in promotions

        result: Instruction | bool | None
        if op in LOWERINGS:
            result = LOWERINGS[op](builder, as_array(out), *instructions, **options)
        else:
            result = lower_formula(builder, op, out, examples, instructions, options)
        if isinstance(result, bool):
            return result  # the op was a check
        if result is None:  # anything else is made of the ops that its forward calls
            parts = [
                Tracer(builder, instruction, example) if isinstance(x, Tracer) else example
                for x, instruction, example in zip(operands, instructions, examples, strict=True)
            ]
            result = builder.cast(self._inline(op, parts, options), as_array(out).dtype)
        tracer = Tracer(builder, result, out)
        if op.aliases and np.may_share_memory(out, examples[0]):
            tracer.shares_memory = sources[0].shares_memory = True
        return tracer

    __iadd__, __isub__ = _in_place(arithmetic.add), _in_place(arithmetic.sub)
    __imul__, __itruediv__ = _in_place(arithmetic.mul), _in_place(arithmetic.div)
    __ipow__, __imod__ = _in_place(powers.power), _in_place(powers.remainder)
    __iand__, __ior__ = _in_place(piecewise.both), _in_place(piecewise.either)

    def _inline(self, op: Op, operands: list[Any], options: Options) -> Instruction:
        try:
            out = op.forward(*operands, **options)
        except (CompileError, TypeError, AttributeError) as error:
            raise CompileError(f"the op {op.name!r} cannot be compiled: {error}") from error
        return instruction_of(self.builder, out)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        if method == "__call__" and not options and ufunc not in UFUNCS and ufunc_op(ufunc):
            return ufunc_op(ufunc)(*inputs)
        if method == "reduce" and ufunc in _REDUCTIONS:
            return _REDUCTIONS[ufunc](*inputs, **{"axis": 0, **options})
        return super().__array_ufunc__(ufunc, method, *inputs, **options)

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        if function in _FUNCTIONS:
            return _FUNCTIONS[function](*arguments, **options)
        if function in _ALSO_METHODS:
            return getattr(arguments[0], function.__name__)(*arguments[1:], **options)
        raise CompileError(f"NumPy's {function.__name__} has no compiled form")

    # Inside an op or a rule a tracer is an array, so where NumPy and PyTorch differ, it is NumPy.
    max = reducing.amax
    min = reducing.amin
    clip = elementwise.clamp
    swapaxes = shaping.transpose

    def var(self, axis: Any = None, *, ddof: int = 0, keepdims: bool = False) -> Any:
        return reducing.var(self, axis, keepdim=keepdims, correction=ddof)

    def std(self, axis: Any = None, *, ddof: int = 0, keepdims: bool = False) -> Any:
        return reducing.std(self, axis, keepdim=keepdims, correction=ddof)

    def transpose(self, *axes: Any) -> Any:
        return shaping.permute(self, *axes) if axes else self.T

    def round(self, decimals: int = 0) -> Any:
        return np.rint(self * 10.0**decimals) / 10.0**decimals if self.dtype.kind == "f" else self

    def dot(self, other: Any) -> Any:
        return _dot(self, other)

    def ravel(self) -> Any:
        return self.reshape(-1)

    def astype(self, dtype: Any, **memory_options: Any) -> Any:
        return shapes.cast(self, dtype=np.dtype(dtype))

    def copy(self, order: str = "C") -> "Tracer":
        return Tracer(self.builder, self.instruction, self.raw)

    @property
    def flags(self) -> Any:
        return np.asarray(self.raw).flags

    @property
    def size(self) -> int:
        return self.numel()

    __bool__ = _refuse("an `if` or a `while` on a tensor")
    __float__ = __int__ = __index__ = item = _refuse("turning a tensor into a Python number")
    __array__ = tolist = _refuse("turning a tensor into a NumPy array or a list")
    repeat = _refuse("NumPy's repeat")  # which is not PyTorch's
    __setitem__ = _refuse("writing to part of a tensor")

    def __repr__(self) -> str:
        return f"<traced {self.dtype} of shape {self.shape}>"


def _dot(a: Any, b: Any) -> Any:
    if not all(len(shape_of(x)) in (1, 2) for x in (a, b)):
        raise CompileError("NumPy's dot has a compiled form for vectors and matrices only")
    return a @ b


def instruction_of(builder: Builder, x: Any) -> Instruction:
    """The instruction behind a tracer or a node, or else x as a constant."""
    x = unwrap(x)
    return x.instruction if isinstance(x, Tracer) else builder.constant(x)


_REDUCTIONS = {np.add: reducing.sum, np.maximum: reducing.amax, np.minimum: reducing.amin}
_ALSO_METHODS = {np.sum, np.mean, np.prod, np.var, np.std, np.max, np.min, np.amax, np.amin}
_ALSO_METHODS |= {np.reshape, np.transpose, np.swapaxes, np.ravel, np.squeeze, np.argmax, np.argmin}
_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    np.where: lambda condition, x, y: elementwise.where(condition != 0, x, y),
    np.dot: _dot,
    np.round: Tracer.round,
    np.clip: elementwise.clamp,
    np.concatenate: shaping.cat,
    np.stack: shaping.stack,
    np.broadcast_to: shaping.expand,
    np.expand_dims: lambda x, axis: shaping.unsqueeze(x, axis),
    np.zeros_like: lambda x: np.zeros(x.shape, x.dtype),
    np.ones_like: lambda x: np.ones(x.shape, x.dtype),
    np.shape: lambda x: x.shape,
    np.ndim: lambda x: x.ndim,
}
