"""An op is a record: a name, a forward function, and one derivative rule per input."""

import sys
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, overload

import numpy as np

from .arrays import FLOATS, NUMBERS, Wrapper, as_array

Rule = Callable[..., Any]
Options = dict[str, Any]
W = TypeVar("W", bound=Wrapper)

BUILTIN_OPS: dict[str, "Op"] = {}


class Op:
    """A differentiable function of numbers, arrays, `Value`s or `Tensor`s.

    `forward(*inputs)` computes `out`. Rule number i, `rule(g, out, *inputs)`, is given
    g = ∂L/∂out and returns input i's share of the gradient, g · ∂out/∂inputᵢ. A rule made only of
    operators and other ops can itself be differentiated, printed as a formula, and compiled.
    `None` in place of a rule says that no gradient flows to that input. Keyword arguments of a
    call are passed on to `forward` and to the rules.

    `scalar` is a quicker `forward` for Python floats. Integer arrays are turned into floats first,
    unless `integers` is true.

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
    ) -> None:
        if not isinstance(name, str) or not callable(forward):
            raise TypeError("an Op is made as Op(name, forward, *rules), with a rule per input")
        if not all(rule is None or callable(rule) for rule in rules):
            raise TypeError(f"each rule of {name} must be a function of (g, out, *inputs), or None")
        self.name = name
        self.forward = forward
        self.rules = rules
        self.scalar = scalar
        self.integers = integers
        caller = sys._getframe(1).f_globals
        self.home = str(caller.get("__name__"))  # the module that made it
        self.builtin = self.home.startswith(f"{__package__}.") and caller is vars(
            sys.modules[self.home]
        )
        if self.builtin:
            BUILTIN_OPS[name] = self

    @overload
    def __call__(self, first: W, /, *rest: Any, **options: Any) -> W: ...
    @overload
    def __call__(self, *operands: Any, **options: Any) -> Any: ...
    def __call__(self, *operands: Any, **options: Any) -> Any:
        leader, any_arrays, ready = None, False, True
        for x in operands:
            if type(x) is np.ndarray:
                any_arrays = True
                if not self.integers and x.dtype.kind != "f":
                    ready = False
            elif type(x) in NUMBERS:
                pass
            elif not isinstance(x, Wrapper):
                any_arrays, ready = True, False
            elif leader is None or x._precedence > leader._precedence:
                leader = x
        if leader is not None:  # a node records the call, a symbol spells it, a tracer compiles it
            return leader._apply(self, operands, options)
        if any_arrays and not self.builtin:
            return own_copies([self.forward(*own_copies(self.prepare(operands)), **options)])[0]
        if any_arrays:
            return self.forward(*(operands if ready else self.prepare(operands)), **options)
        return self.on_floats(operands, options)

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

    def needs_floats(self, i: int) -> bool:
        return not self.integers and i < len(self.rules) and self.rules[i] is not None

    def prepare(self, operands: Sequence[Any]) -> list[Any]:
        """Turn lists and tables into arrays, and integers into floats where the op needs that."""
        values = [x if type(x) in NUMBERS else as_array(x) for x in operands]
        for i, x in enumerate(values):
            if type(x) is np.ndarray and x.dtype.kind != "f" and self.needs_floats(i):
                floats = [y.dtype for y in values if getattr(y, "dtype", "bool") in FLOATS]
                values[i] = x.astype(floats[0] if floats else np.float64)
        return values

    def __repr__(self) -> str:
        return f"Op({self.name!r})"

    def __deepcopy__(self, memo: object) -> "Op":
        return self

    def __reduce_ex__(self, protocol: Any) -> Any:
        # Like a function, an op is pickled as the name that its module knows it by.
        for name, value in getattr(sys.modules.get(self.home), "__dict__", {}).items():
            if value is self:
                self.__module__ = self.home
                return name
        return super().__reduce_ex__(protocol)


class ArrayOp(Op):
    """An op that moves or mixes elements, such as a reshape, a sum or a matrix product."""

    elementwise = False


class JointOp(ArrayOp):
    """An op with any number of inputs, whose one rule returns a list of all their shares."""

    joint = True


def ieee(x: Any) -> Any:
    """The NumPy twin of a Python number, for which 1 / 0 is inf and (-1) ** 0.5 is NaN."""
    return np.float64(x) if type(x) in (float, int) else x


def own_copies(values: Sequence[Any]) -> list[Any]:
    """A custom op works on copies, so that `g[x < 0] = 0` cannot spoil an array that others use."""
    return [x.copy() if type(x) is np.ndarray else x for x in values]
