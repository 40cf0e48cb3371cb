"""An op is a record: a name, a forward function, and one derivative rule per input."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, overload

import numpy as np

from . import pickling
from .arrays import FLOATS, NUMBERS, Array, Wrapper, as_array, nearest_float
from .numeric import Same

Rule = Callable[..., Any]
Options = dict[str, Any]

# What a built-in op is, where that matters beyond its rules.
Kind = Literal[
    "",
    "view",  # shows the elements of its operand in a new arrangement, sharing their memory
    "pick",  # shows or copies some of them
    "copy",  # copies elements into a new array
    "linear",  # f(ax + by) = a f(x) + b f(y), as the three above are too
    "product",  # a sum of products of its operands
    "selection",  # chooses among its operands, and does no arithmetic on them
    "loss",  # a cost for each sample, and then a reduction
]


class Op:
    """A differentiable function of numbers, arrays, `Value`s or `Tensor`s.

    `forward(*inputs)` computes `out`. Rule number i, `rule(g, out, *inputs)`, is given
    g = ∂L/∂out and returns input i's share of the gradient, g · ∂out/∂inputᵢ. A rule made only of
    operators and other ops can itself be differentiated, printed as a formula, and compiled.
    `None` in place of a rule says that no gradient flows to that input. Keyword arguments of a
    call are passed on to `forward` and to the rules.

    `scalar` is a quicker `forward` for Python floats. Integer arrays are turned into floats first,
    unless `integers` is true. `saving` is a `forward` that also returns a dict of what it worked
    out on the way; the rules get that as keywords, but only when they are given plain arrays.

    >>> from tinygrad_edu import Value
    >>> cube = Op("cube", lambda x: x**3, lambda g, out, x: g * 3 * x**2)
    >>> x = Value(2.0)
    >>> cube(x).backward()
    >>> x.grad
    12.0
    """

    elementwise = True  # element i of the output depends only on element i of each input
    joint = False  # whether one rule returns the shares of all the inputs, as a list

    def __init__(
        self,
        name: str,
        forward: Callable[..., Any],
        *rules: Rule | None,
        scalar: Callable[..., Any] | None = None,
        integers: bool = False,
        saving: Callable[..., tuple[Any, Options]] | None = None,
        kind: Kind = "",
    ) -> None:
        if not isinstance(name, str) or not callable(forward):
            raise TypeError("an Op is made as Op(name, forward, *rules), with a rule per input")
        if not all(rule is None or callable(rule) for rule in rules):
            raise TypeError(f"each rule of {name} must be a function of (g, out, *inputs), or None")
        self.name, self.forward, self.rules = name, forward, rules
        self.scalar, self.integers, self.saving, self.kind = scalar, integers, saving, kind
        self.aliases = kind in ("view", "pick")  # the result may share its operand's memory
        self.moves = self.aliases or kind == "copy"  # it changes no element
        self.linear = self.moves or kind == "linear"
        self.builtin = False  # ops/__init__.py vouches for the library's own

    @overload  # beside plain numbers there may be a node, which then decides
    def __call__(self, x: float | Array, y: Any, /, *rest: Any, **options: Any) -> Any: ...
    @overload
    def __call__(self, x: Same, /, *rest: Any, **options: Any) -> Same: ...
    @overload
    def __call__(self, *operands: Any, **options: Any) -> Any: ...
    def __call__(self, *operands: Any, **options: Any) -> Any:
        leader, any_arrays, ready = None, False, True
        for x in operands:
            if type(x) is np.ndarray:
                any_arrays = True
                ready = ready and (x.dtype.kind == "f" or self.kind == "selection")
            elif type(x) in NUMBERS:
                pass
            elif not isinstance(x, Wrapper):
                any_arrays, ready = True, False
            elif leader is None or x.precedence > leader.precedence:
                leader = x
        if leader is not None:  # a node records the call, a symbol spells it, a tracer compiles it
            return leader.apply(self, operands, options)
        if not any_arrays:
            return self.on_floats(operands, options)
        if not self.builtin:
            return own_copies([self.forward(*own_copies(self.prepare(operands)), **options)])[0]
        return self.forward(*(operands if ready else self.prepare(operands)), **options)

    def on_floats(self, numbers: Sequence[Any], options: Options) -> Any:
        """Evaluate on Python numbers, with the inf or NaN of IEEE where Python would raise."""
        if self.scalar is not None:
            try:
                return self.scalar(*numbers, **options)
            except (ArithmeticError, ValueError):
                pass
        with np.errstate(all="ignore"):
            out = as_array(self.forward(*map(ieee, numbers), **options))
        return out if out.ndim else out.item()

    def has_rule(self, i: int) -> bool:
        """Whether a gradient flows to operand i."""
        return self.joint or (i < len(self.rules) and self.rules[i] is not None)

    def prepare(self, operands: Sequence[Any]) -> list[Any]:
        """Turn lists and tables into arrays, and integers into what the op can compute with."""
        values: list[Any] = [
            within_int64(x) if type(x) in NUMBERS else as_array(x) for x in operands
        ]
        for i, x in enumerate(values):
            if type(x) is np.ndarray and x.dtype.kind != "f" and self.has_rule(i):
                floats = [y.dtype for y in values if getattr(y, "dtype", "bool") in FLOATS]
                if not self.integers:
                    values[i] = x.astype(floats[0] if floats else np.float64)
                elif not (floats or self.moves or self.kind == "selection"):
                    values[i] = _widened(x)
        return values

    def __repr__(self) -> str:
        return f"Op({self.name!r})"

    def __deepcopy__(self, memo: object) -> "Op":
        return self

    __reduce__ = pickling.reduce
    __setstate__ = pickling.restore


class ArrayOp(Op):
    """An op that moves or mixes elements, such as a reshape, a sum or a matrix product."""

    elementwise = False


class JointOp(ArrayOp):
    """An op with any number of inputs, whose one rule returns a list of all their shares."""

    joint = True


def _widened(x: Array) -> Array:
    """Arithmetic on integers is done in 64 bits, with a sign: in uint8, 200² would wrap to 64."""
    if x.dtype.kind == "b":
        return x
    is_huge = x.dtype == np.uint64 and x.max(initial=0) >= 2**63
    return x.astype(np.float64 if is_huge else np.int64, copy=False)


def within_int64(number: float) -> float:
    """A Python integer that no array could hold counts as the nearest float."""
    return nearest_float(number) if type(number) is int and abs(number) >= 2**63 else number


def ieee(x: Any) -> Any:
    """The NumPy twin of a Python number, for which 1 / 0 is inf and (-1) ** 0.5 is NaN."""
    return np.float64(nearest_float(x)) if type(x) in (float, int) else x


def own_copies(values: Sequence[Any]) -> list[Any]:
    """A custom op works on copies, so that `g[x < 0] = 0` cannot spoil an array that others use."""
    return [
        x.copy() if type(x) is np.ndarray or getattr(x, "is_array", False) else x for x in values
    ]
