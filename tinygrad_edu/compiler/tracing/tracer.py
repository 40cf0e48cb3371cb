"""A tracer stands in for an array. It has a shape but no numbers, and notes what is done to it."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from inspect import isfunction
from operator import attrgetter
from typing import Any
from weakref import ref

import numpy as np

from ...engine.handle import tensor_method
from ...engine.memory import members
from ...engine.tensor import Tensor
from ...engine.writes import written_back
from ...errors import CompileError
from ...functions import elementwise, reducing, shaping
from ...functions.operand import UFUNCS, ArrayOperand
from ...ops import ArrayOp, Op, arithmetic, indexing, piecewise, powers, shapes
from ...ops.arrays import Shape, shape_of
from ...ops.op import Options
from ...ops.quiet import has_nan
from .forms import Form


def _own(op: Op) -> Op:
    op.builtin = True
    return op


item = _own(ArrayOp("item", lambda x: x.item(), integers=True))
in_range = _own(Op("in_range", lambda x, limit: (x >= 0) & (x < limit), integers=True))
side_by_side = _own(ArrayOp("side_by_side", lambda *parts: np.concatenate(parts, None)))


class Recorder:
    """What tracers report to."""

    def __init__(self) -> None:
        self.tracers: list[ref[Tracer]] = []

    def record(self, op: Op, operands: Sequence[Any], options: Options) -> Any:
        raise NotImplementedError

    def numbers(self, tracer: "Tracer", purpose: str) -> Any:
        """The tracer's numbers, if they can be known."""
        raise CompileError(
            f"{purpose} needs numbers that change with every call, so it cannot be compiled. "
            "Use tg.where and the other ops instead, or do without compile"
        )


def _looking(purpose: str, use: Callable[..., Any]) -> Callable[..., Any]:
    return lambda self, *more, **options: use(self.numbers(purpose), *more, **options)


def _in_place(op: Op) -> Callable[["Tracer", Any], Any]:
    """`x += y` changes an array, for all who hold it, but makes a new number."""

    def update(self: "Tracer", other: Any) -> Any:
        result = op(self, other)
        if not self.shape or type(result) is not Tracer:
            return result
        if result.shape != self.shape:
            raise ValueError(f"an array of shape {self.shape} cannot hold one of {result.shape}")
        self._become(result.astype(self.dtype))
        return self

    return update


class Tracer(ArrayOperand):
    """One that is kept after its call has ended is given its numbers, as `raw`."""

    __slots__ = ("__weakref__", "base", "dtype", "entry", "form", "raw", "shape", "tape", "views")
    precedence, is_array = 1, True
    shape: Shape
    base: Any  # if it is a view: (the tracer that it is of, the op, its options)
    views: Any

    def __init__(self, tape: Recorder, entry: Any, form: Form) -> None:
        self.tape, self.entry, self.form = tape, entry, form
        self.shape, self.dtype = form.shape, form.dtype
        self.raw = self.base = self.views = None
        tape.tracers.append(ref(self))

    def apply(self, op: Op, operands: tuple[Any, ...], options: Options) -> Any:
        if self.raw is not None:
            return op(*[self.raw if x is self else x for x in operands], **options)
        return self.tape.record(op, operands, options)

    def numbers(self, purpose: str) -> Any:
        return self.tape.numbers(self, purpose) if self.raw is None else self.raw

    def has_nan(self) -> bool:
        if self.raw is not None or self.dtype.kind != "f":
            return has_nan(self.raw)
        return not self.tape.expect("no NaN", lambda: self == self)  # type: ignore[attr-defined]

    def be_view_of(self, base: "Tracer", op: Op, options: Options) -> None:
        self.base, base.views = (base, op, options), base.views or []
        base.views.append(ref(self))

    def _become(self, result: "Tracer") -> None:
        """A write to a view is a write to its base, of which every view is then taken again."""
        root = self
        while root.base is not None:
            view, (root, op, options) = root, root.base
            result = written_back(result, view, root, op, options)
        root.entry, waiting = result.entry, members(root.views)
        for view in waiting:
            base, op, options = view.base
            view.entry = op(base.copy(), **options).entry
            waiting += members(view.views)

    def __setitem__(self, key: Any, values: Any) -> None:
        arrays, pattern = shaping.split_index(key, self.ndim)
        if key is ... and type(values) is Tracer and values.shape == self.shape:
            self._become(values.astype(self.dtype))
        elif pattern == (indexing.ARRAY,) and arrays[0].dtype == bool and not shape_of(values):
            mask = arrays[0].reshape(arrays[0].shape + (1,) * (self.ndim - arrays[0].ndim))
            self._become(piecewise.where(mask, values, self).astype(self.dtype))
        else:
            self._become(indexing.put(self, values, *arrays, pattern=pattern))

    def assign(self, values: Any) -> None:
        if values is not self:
            self[...] = values

    __iadd__, __isub__ = _in_place(arithmetic.add), _in_place(arithmetic.sub)
    __imul__, __itruediv__ = _in_place(arithmetic.mul), _in_place(arithmetic.div)
    __ipow__, __imod__ = _in_place(powers.power), _in_place(powers.remainder)
    __iand__, __ior__ = _in_place(piecewise.both), _in_place(piecewise.either)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        if method == "__call__" and not options and ufunc not in UFUNCS and _ufunc_op(ufunc):
            return _ufunc_op(ufunc)(*inputs)
        if method == "reduce" and ufunc in _REDUCTIONS:
            return _REDUCTIONS[ufunc](*inputs, **{"axis": 0, **options})
        return super().__array_ufunc__(ufunc, method, *inputs, **options)

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        def plain(x: Any) -> Any:
            if isinstance(x, list | tuple):
                return type(x)(map(plain, x))
            return x.numbers(f"NumPy's {function.__name__}") if type(x) is Tracer else x

        if self.raw is None and options.keys() <= {"axis", "keepdims", "ddof", "decimals"}:
            if function in _FUNCTIONS:
                return _FUNCTIONS[function](*arguments, **options)
            if function in _ALSO_METHODS:
                return getattr(arguments[0], function.__name__)(*arguments[1:], **options)
        return function(*plain(arguments), **{name: plain(x) for name, x in options.items()})

    # A tracer is an array, so where NumPy and PyTorch differ, it is NumPy.
    max = reducing.amax
    min = reducing.amin
    clip = elementwise.clamp
    swapaxes = shaping.transpose
    size = property(ArrayOperand.numel)
    flags = property(lambda self: np.asarray(self.form.example()).flags)
    strides = property(lambda self: self.form.strides or ())

    def var(self, axis: Any = None, *, ddof: int = 0, keepdims: bool = False) -> Any:
        return reducing.var(self, axis, keepdim=keepdims, correction=ddof)

    def std(self, axis: Any = None, *, ddof: int = 0, keepdims: bool = False) -> Any:
        return reducing.std(self, axis, keepdim=keepdims, correction=ddof)

    def transpose(self, *axes: Any) -> Any:
        return shaping.permute(self, *axes) if axes else self.T

    def round(self, decimals: int = 0) -> Any:
        return (np.rint(self * 10.0**decimals) / 10.0**decimals).astype(self.dtype)

    def dot(self, other: Any) -> Any:
        if not all(len(shape_of(x)) in (1, 2) for x in (self, other)):
            raise CompileError("NumPy's dot has a compiled form for vectors and matrices only")
        return self @ other

    def ravel(self) -> Any:
        return self.reshape(-1)

    def astype(self, dtype: Any, **memory_options: Any) -> Any:
        return self.copy() if dtype == self.dtype else shapes.cast(self, dtype=np.dtype(dtype))

    def copy(self, order: str = "K") -> Any:
        if self.raw is not None:
            return np.copy(self.raw)
        form = self.form._replace(strides=None) if order == "C" and self.form.strides else self.form
        return Tracer(self.tape, self.entry, form)

    def item(self) -> Any:
        if self.raw is not None or self.entry.is_steady:
            return np.asarray(self.numbers("")).item()
        return item(self)

    __bool__ = _looking("an `if` or a `while` on a tensor", bool)
    __float__, __int__ = (
        _looking("turning a tensor into a Python number", f) for f in (float, int)
    )
    __index__ = _looking("turning a tensor into a Python number", lambda x: x.__index__())
    __round__ = _looking("turning a tensor into a Python number", round)
    __array__ = _looking("turning a tensor into a NumPy array", np.array)
    argsort = _looking("sorting", np.argsort)
    sort = _looking("sorting", lambda x: Recorder().numbers(x, "sorting in place"))
    repeat = _looking("NumPy's repeat", np.repeat)  # which is not PyTorch's

    def __format__(self, spec: str) -> str:
        return format(self.numbers("formatting a tensor"), spec) if spec else repr(self)

    def __repr__(self) -> str:
        return (
            f"<traced {self.dtype} of shape {self.shape}>" if self.raw is None else repr(self.raw)
        )


for _name in set(dir(np.ndarray)) - set(dir(Tracer)):
    if _name[0] != "_":
        setattr(Tracer, _name, property(_looking(f"NumPy's {_name}", attrgetter(_name))))


for _name in dir(Tensor):  # as on the array that `.data` gives
    if _name[0] != "_" and not hasattr(Tracer, _name) and isfunction(getattr(Tensor, _name, 0)):
        setattr(Tracer, _name, property(partial(tensor_method, name=_name)))
Tracer.data = property(lambda self: self, Tracer.assign)  # type: ignore[attr-defined]


@cache
def _ufunc_op(ufunc: Any) -> Any:
    """An op for any of NumPy's elementwise functions, which a custom op's forward may call."""
    if ufunc.nout == 1 and ufunc.signature is None and vars(np).get(ufunc.__name__) == ufunc:
        return _own(Op(ufunc.__name__, ufunc, integers=True))
    return None


def _most(x: Tracer) -> Any:
    return float(np.finfo(x.dtype).max) if x.dtype.kind == "f" else 2**62


_REDUCTIONS = {np.add: reducing.sum, np.maximum: reducing.amax, np.minimum: reducing.amin}
_ALSO_METHODS = {np.sum, np.mean, np.prod, np.var, np.std, np.max, np.min, np.amax, np.amin}
_ALSO_METHODS |= {np.reshape, np.transpose, np.swapaxes, np.ravel, np.squeeze, np.argmax, np.argmin}
_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    np.where: lambda condition, x, y: elementwise.where(condition != 0, x, y),
    np.dot: Tracer.dot,
    np.round: Tracer.round,
    np.nan_to_num: lambda x: piecewise.gate(x.clip(-_most(x), _most(x)), x == x),
    np.clip: elementwise.clamp,
    np.concatenate: shaping.cat,
    np.stack: shaping.stack,
    np.broadcast_to: shaping.expand,
    np.expand_dims: lambda x, axis: shaping.unsqueeze(x, axis),
    np.zeros_like: lambda x: x.astype(bool).astype(x.dtype) * 0,
    np.ones_like: lambda x: np.zeros_like(x) + 1,
    np.shape: lambda x: x.shape,
    np.ndim: lambda x: x.ndim,
    np.size: lambda x: x.size,
}
