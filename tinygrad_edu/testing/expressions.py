"""Small graphs of scalar operations, which can be run on any class of numbers."""

from collections.abc import Iterator
from itertools import product
from typing import Any, Literal

from hypothesis import strategies as st

from ..engine.value import Value
from .strategies import numbers

Sharing = Literal["all", "inputs", "nothing"]

# A form is Python's spelling of one operation, such as "{0} + {1}". These have a kink or a pole at
# 0, where two right engines may differ, and these are not defined below it.
_AWAY_FROM_ZERO = ("relu", "abs", "/", "** -")
_POSITIVE = ("log", "sqrt", "} ** 0.5", "} ** {")
_MARGIN, _LARGEST = 0.1, 50


class Expression:
    """An input, made from a number; or a form, with expressions for its operands.

    >>> x = Expression(2.0)
    >>> print(Expression("{0} * {1}", Expression("{0} + 3", x), x).spell("Value"))
    x = Value(2.0); a = x + 3; J = a * x; J.backward()
    """

    def __init__(self, form: str | float, *operands: "Expression") -> None:
        self.form, self.operands = str(form), operands
        values = [x.value for x in operands]
        self.value: float = self._apply(map(Value, values)).data if operands else float(form)
        signed = min(values, default=1) if any(word in self.form for word in _POSITIVE) else 1
        sizes = [abs(x) for x in values if any(word in self.form for word in _AWAY_FROM_ZERO)]
        is_tame = min([signed, *sizes]) >= _MARGIN and abs(self.value) <= _LARGEST
        self.is_tame: bool = is_tame and all(x.is_tame for x in operands)

    def _apply(self, operands: Any) -> Any:
        """The text that a counterexample shows is the very code that runs."""
        return eval(self.form.format("x", "y"), dict(zip("xy", operands, strict=False)))

    def run(self, kind: Any, made: list[tuple["Expression", Any]], share: Sharing = "all") -> Any:
        """Compute with the class `kind`, adding each node to `made`. What is not shared is made
        again for each use, which gives the same value from a simpler graph."""
        if share == "all" or (share == "inputs" and not self.operands):
            for expression, node in made:
                if expression is self:
                    return node
        operands = [x.run(kind, made, share) for x in self.operands]
        made.append((self, self._apply(operands) if operands else kind(self.value)))
        return made[-1][1]

    def names(self) -> dict["Expression", str]:
        """A name for each part, with every part after its operands."""
        made: list[tuple[Expression, Any]] = []
        self.run(Value, made)
        inputs, results = iter("xyzw"), iter("abcdefgh")
        return {x: next(results if x.operands else inputs) for x, _ in made} | {self: "J"}

    def spell(self, kind: str) -> str:
        names = self.names()
        lines = [f"{name} = {kind}({x.value})" for x, name in names.items() if not x.operands]
        lines += [
            f"{name} = {x.form.format(*map(names.get, x.operands))}"
            for x, name in names.items()
            if x.operands
        ]
        return "; ".join([*lines, "J.backward()"])

    def alone(self) -> "Expression":
        """The last operation, on new inputs that hold the same numbers."""
        return Expression(self.form, *[Expression(x.value) for x in self.operands])


def arity(form: str) -> int:
    return form.count("{")


def chains(form: str, first: str) -> list[Expression]:
    """The form, with each operand in turn the result of an earlier step, of the form `first`."""
    inputs = [Expression(x) for x in (3.0, 0.5)[: arity(form)]]
    earlier = Expression(first, *map(Expression, (0.5, 1.5)[: arity(first)]))
    return [Expression(form, *[earlier if x is used else x for x in inputs]) for used in inputs]


def classics(forms: list[str]) -> list[Expression]:
    """For each form, the smallest graphs that show each classic fault.

    The first two forms, + and * as a rule, come first in everything, since a class may build its
    other operations from them.
    """
    joins = [form for form in forms[:2] if arity(form) == 2]

    def alone(form: str) -> Iterator[Expression]:
        for point in [(2.0, 3.0), (0.5, 1.5), (-1.5, 0.5), (3.0, -2.0), (0.0, 2.0), (8.0, 0.0)]:
            yield Expression(form, *map(Expression, point[: arity(form)]))

    def joined(form: str) -> Iterator[Expression]:
        x, y, z = map(Expression, (0.5, 1.5, 3.0))
        step = Expression(form, *(x, y)[: arity(form)])
        yield from (Expression(join, step, z) for join in joins)  # its gradient is not 1
        yield from (Expression(join, step, Expression(-2.0)) for join in joins)  # nor positive
        yield from chains(form, forms[0])
        yield Expression(form, *[y] * arity(form))
        yield from (Expression(join, step, used) for join, used in product(joins, step.operands))

    def diamonds(form: str) -> Iterator[Expression]:
        step = Expression(form, *map(Expression, (1.5, 2.0)[: arity(form)]))
        for join in joins:
            later = Expression(join, step, Expression(0.5))
            yield from (Expression(join, *pair) for pair in [(step, later), (later, step)])

    groups = [forms[:2], *([form] for form in forms[2:])]
    kinds = (alone, joined, diamonds)
    found = [x for group in groups for kind in kinds for form in group for x in kind(form)]
    return [x for x in found if x.is_tame]


@st.composite
def expressions(draw: st.DrawFn, forms: list[str]) -> Expression:
    """Up to eight operations on up to four inputs. Any result may be used any number of times."""
    parts = [Expression(x) for x in draw(st.lists(numbers(), min_size=1, max_size=4))]
    back = st.sampled_from([1, 2, 1, 3, 1, 2, 4, 6])  # how far back an operand lies
    steps = st.lists(st.tuples(st.sampled_from(forms), back, back), min_size=1, max_size=4)
    for form, *places in draw(steps) + draw(st.just([]) | steps):
        step = Expression(form, *[parts[-i % len(parts)] for i in places[: arity(form)]])
        if step.is_tame:
            parts.append(step)
    return parts[-1]
