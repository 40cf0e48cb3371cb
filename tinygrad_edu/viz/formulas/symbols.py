"""Symbols. Run on these, an op's own rule spells out its formula.

>>> from tinygrad_edu.ops.elementary import tanh
>>> from tinygrad_edu.viz.formulas.notation import plain
>>> g, y, x = named("g", 1.0), named("y", 0.0), named("x", 0.0)
>>> plain(tanh.rules[0](g, y, x).formula)
'g·(1 − y²)'
"""

from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from ...engine.node import Node
from ...functions.operand import ArrayOperand
from ...inspection.numbers import Numbers
from ...ops import Op, arithmetic, indexing, piecewise, powers, products, shapes
from ...ops.arrays import Shape, as_array, shape_of, unwrap
from ...ops.op import Options
from .notation import Formula, Function, Name, Partial, Piece, Quantity, Raised, is_one_word

# How tightly a formula holds together. A looser one needs brackets inside a tighter one.
LOGIC, COMPARISON, SUM, NEGATION, PRODUCT, POWER, ATOM = range(7)

LONGEST = 80  # pieces: a longer formula would teach nothing
MOST_ARGUMENTS = 6
LONGEST_SETTING = 24  # characters

_INFIX: dict[Op, tuple[str, int]] = {
    arithmetic.add: (" + ", SUM),
    arithmetic.sub: (" − ", SUM),
    arithmetic.mul: ("·", PRODUCT),
    arithmetic.div: ("/", PRODUCT),
    products.matmul: (" @ ", PRODUCT),
    piecewise.less: (" < ", COMPARISON),
    piecewise.less_equal: (" ≤ ", COMPARISON),
    piecewise.greater: (" > ", COMPARISON),
    piecewise.greater_equal: (" ≥ ", COMPARISON),
    piecewise.equal: (" = ", COMPARISON),
    piecewise.not_equal: (" ≠ ", COMPARISON),
    piecewise.both: (" ∧ ", LOGIC),
    piecewise.either: (" ∨ ", LOGIC),
}
_COPIES = (arithmetic.identity, arithmetic.detach, shapes.cast, shapes.clone)


class Symbol(ArrayOperand):
    """A formula together with its value, so that shapes and branches are those of the real run."""

    __slots__ = ("binding", "formula", "value")
    precedence = 10

    def __init__(self, formula: Formula, value: Any, binding: int = ATOM) -> None:
        self.formula, self.value, self.binding = formula, value, binding

    @property
    def shape(self) -> Shape:
        return shape_of(self.value)

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.asarray(self.value).dtype

    def __bool__(self) -> bool:
        return bool(self.value)

    def __array__(self, *arguments: object, **options: object) -> NoReturn:
        raise TypeError("a symbol is not an array")

    def inside(self, binding: int) -> Formula:
        """The formula, bracketed if it is looser than `binding`."""
        return self.formula if self.binding >= binding else ("(", *self.formula, ")")

    def spells(self, constant: float) -> bool:
        """Whether the formula is just this number."""
        first = self.formula[0]
        is_alone = len(self.formula) == 1
        return is_alone and isinstance(first, Quantity) and np.array_equal(first.value, constant)

    def apply(self, op: Op, operands: tuple[Any, ...], options: Options) -> "Symbol":
        terms = [symbol(x) for x in operands]
        value = op(*(term.value for term in terms), **options)
        result = _simplified(op, terms, value) or [spell(op, terms, options)]
        if len(result[0].formula) > LONGEST:
            raise OverflowError("the formula is too long to show")
        return Symbol(result[0].formula, value, result[0].binding)


def named(text: str, value: Numbers) -> Symbol:
    return Symbol((Name(text, value),), value, ATOM if is_one_word(text) else SUM)


def partial_symbol(partial: Partial) -> Symbol:
    return Symbol((partial,), partial.value, NEGATION)


def symbol(x: Symbol | Node | ArrayLike) -> Symbol:
    """A symbol as it is, and a number or an array as a symbol that spells it."""
    if isinstance(x, Symbol):
        return x
    value = as_array(x) if isinstance(x, list | tuple) else unwrap(x)
    return Symbol((Quantity(value),), value, NEGATION if not np.ndim(value) and value < 0 else ATOM)


def spell(op: Op, terms: Sequence[Symbol], options: Options) -> Symbol:
    """How a call of op is written. The result has no value."""
    first = terms[0]
    if op in _INFIX:
        return _infix(op, first, terms[1])
    if op is arithmetic.neg:
        return Symbol(("−", *first.inside(PRODUCT)), None, NEGATION)
    if op is powers.power:
        return Symbol((*first.inside(ATOM), Raised(terms[1].formula)), None, POWER)
    if op is shapes.permute and options["dims"] == (1, 0):
        return Symbol((*first.inside(ATOM), Raised(("T",))), None, POWER)
    if op is products.linear:
        product = spell(
            products.matmul, [first, spell(shapes.permute, terms[1:], {"dims": (1, 0)})], {}
        )
        return spell(arithmetic.add, [product, terms[2]], {}) if terms[2:] else product
    if op is indexing.index:
        return Symbol((*first.inside(ATOM), "[", *_key(terms[1:], options), "]"), None)
    if op is indexing.scatter_add and len(terms) == 1:  # no place can be added to twice
        return spell(indexing.put, [Symbol((Function("zeros"),), None), first], options)
    if op is indexing.put:
        x, key, values = first.inside(ATOM), _key(terms[2:], options), terms[1].formula
        return Symbol(("(", *x, " with ", "[", *key, "]", " ← ", *values, ")"), None)
    if op is powers.ratio:  # a division; where it would be by 0, the op's own words say what it is
        return first / terms[1] if np.all(terms[1].value) else op.forward(*terms)
    if op is products.weighted_sum:
        n = len(terms) // 2
        pairs = zip(terms[:n], terms[n:-1], strict=True)
        parts = [(*w.inside(PRODUCT), "·", *x.inside(PRODUCT)) for w, x in pairs]
        return Symbol(joined([*parts, terms[-1].inside(PRODUCT)], " + "), None, SUM)
    arguments = [term.formula for term in terms]
    if len(arguments) > MOST_ARGUMENTS:
        arguments[2:-1] = [("…",)]
    if op is indexing.scatter_add:
        arguments[1:] = [("[", *_key(terms[1:], options), "]")]
    return _call(op.name, [*arguments, *_settings(op, first, options)])


def _infix(op: Op, x: Symbol, y: Symbol) -> Symbol:
    sign, binding = _INFIX[op]
    if binding != PRODUCT:
        return Symbol(
            (*x.inside(binding), sign, *y.inside(PRODUCT if binding == SUM else binding + 1)),
            None,
            binding,
        )

    def needs_brackets(term: Symbol) -> bool:
        """Only plain products run together: (1/n)·x, never 1/n·x."""
        is_mixed = op is not arithmetic.mul or not {"/", " @ "}.isdisjoint(term.formula)
        return term.binding < NEGATION or (term.binding <= PRODUCT and is_mixed)

    if op is arithmetic.mul and x.shape and y.shape and not _is_number(x, y):
        sign = " ⊙ "
    if op is arithmetic.div:  # (∂J/∂z)/n, never ∂J/∂z/n
        left = x.inside(POWER if isinstance(x.formula[-1], Partial) else NEGATION)
    else:
        left = x.inside(POWER if needs_brackets(x) else NEGATION)
    right = y.inside(POWER if needs_brackets(y) else PRODUCT)
    is_negative = x.binding == NEGATION and left == x.formula
    return Symbol((*left, sign, *right), None, NEGATION if is_negative else PRODUCT)


def joined(parts: Sequence[Formula], separator: str) -> Formula:
    return tuple(piece for part in parts for piece in (separator, *part))[1:]


def _call(name: str, arguments: Sequence[Formula]) -> Symbol:
    return Symbol((Function(name), "(", *joined(arguments, ", "), ")"), None)


def _is_number(*terms: Symbol) -> bool:
    return any(isinstance(p := t.formula[-1], Quantity) and not np.ndim(p.value) for t in terms)


def _settings(op: Op, first: Symbol, options: Options) -> list[Formula]:
    """The options worth showing: not those that say "all dimensions", or only do book-keeping."""
    usual = {"dims": tuple(range(first.ndim)), "reduction": "mean"}
    shown: list[Formula] = []
    for key, value in options.items():
        if not isinstance(value, int | float | str | tuple) or key in ("keepdim", "pattern"):
            continue
        if key == "dims" and op.name.endswith("softmax") and value == (first.ndim - 1,):
            continue
        if key == "dims" and isinstance(value, tuple) and len(value) == 1 < first.ndim:
            shown.append((Function(f"dim={value[0]}"),))
        elif usual.get(key) != value and len(str(value)) <= LONGEST_SETTING:
            shown.append((Function(f"{key}={value}"),))
    return shown


def _key(arrays: Sequence[Symbol], options: Options) -> Formula:
    def part(item: object) -> Formula:
        if isinstance(item, Symbol):
            return item.formula
        if isinstance(item, slice):
            bounds = ("" if n is None else str(n) for n in (item.start, item.stop, item.step))
            return (Function(":".join(bounds).removesuffix(":")),)
        return ("…",) if item is ... else (Function(str(item)),)

    return joined([part(item) for item in indexing.fill(options["pattern"], tuple(arrays))], ", ")


def _simplified(op: Op, terms: Sequence[Symbol], value: Numbers) -> list[Symbol]:
    """A shorter way to write the call, as a list of one; empty if there is none."""
    x, y = terms[0], terms[-1]
    if op in _COPIES or (op is shapes.permute and x.spells(1)):
        return [x]
    if op in (shapes.reshape, shapes.broadcast) and (
        x.numel() == 1 or x.spells(1) or np.shape(value) in (x.shape, (1, *x.shape))
    ):
        return [x]
    if op is piecewise.where and (np.all(x.value) or not np.any(x.value)):
        return [terms[1] if np.all(x.value) else y]
    if op is piecewise.gate:  # x·[condition], where the bracket is 1 if it holds and otherwise 0
        if y.spells(0) or y.spells(1):
            return [x if y.spells(1) else symbol(0)]
        pieces: Formula = y.formula if y.binding == ATOM else ("[", *y.formula, "]")
        terms = [x, Symbol(pieces, y.value)]
        return _product(*terms) or [spell(arithmetic.mul, terms, {})]
    is_column = x.formula[1:4] == ("[", "…", ", ") and x.shape[-1:] == (1,)
    if op is piecewise.equal and is_column and np.array_equal(y.value, np.arange(y.numel())):
        return [_call("one_hot", [x.formula[:1]])]
    if op is piecewise.equal and " ← " in x.formula:  # which of a write's values stayed
        return [symbol(1 if np.all(value) else value)]
    if op is arithmetic.mul:
        return _outer(x, y) or _product(x, y)
    if op is products.matmul and any(t.spells(1) and t.numel() == 1 for t in terms):
        return _product(x, y)
    if op in (arithmetic.div, powers.power) and y.spells(1):
        return [x]
    if op is arithmetic.neg and x.spells(1):
        return [symbol(-1)]
    return []


def _outer(x: Symbol, y: Symbol) -> list[Symbol]:
    """A vector that was reshaped into a column, times a row."""
    first, last = x.formula[0], x.formula[-1]
    is_reshaped = x.binding == ATOM and getattr(first, "name", "") == "reshape" and last == ")"
    is_row = y.numel() > 1 and y.shape in ((y.numel(),), (1, y.numel()))
    if is_reshaped and x.shape[1:] == (1,) and is_row:
        return [_call("outer", [x.formula[2:-3], y.formula])]
    return []


def _product(x: Symbol, y: Symbol) -> list[Symbol]:
    if x.spells(1) or y.spells(1):
        return [y if x.spells(1) else x]
    if x.spells(-1):
        return [spell(arithmetic.neg, [y], {})]
    if x.formula == y.formula:
        square: Piece = Raised((Quantity(2),))
        return [Symbol((*x.inside(ATOM), square), None, POWER)]
    return []
