"""`check_engine`: a student's own micrograd, against `Value` on graphs of its own operations."""

import sys
from collections.abc import Iterable
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from ..engine.value import Value
from .expressions import Expression, Sharing, arity, classics, expressions
from .search import Passed, error_of, raised, require, search

_BINARY = {"+": "add", "*": "mul", "-": "sub", "/": "truediv"}
_FUNCTIONS = ["exp", "log", "sqrt", "tanh", "sigmoid", "relu", "sin", "cos", "abs"]
_TOLERANCE = 1e-4  # of the largest number about, so that an engine may work in float32
_MOST_LINES = 10**6  # that a backward pass may run. A right one needs a few hundred


def check_engine(kind: type, *, needs: Iterable[str] = (), examples: int | None = None) -> Passed:
    """Check a scalar class that has `data`, `grad`, `backward()` and some operations.

    It finds which operations the class has, and compares values and gradients on graphs made of
    them. `needs` lists those that it must have, such as ["+", "**", "tanh", "numbers"].

    >>> from tinygrad_edu import Value
    >>> print(check_engine(Value, needs=["+", "tanh"], examples=5))  # doctest: +ELLIPSIS
    Value passed on ... expressions of up to ... operations, made of +, *, **, ...
    """
    if not isinstance(kind, type):
        raise TypeError(f"check_engine needs the class itself, not {kind!r}")
    name, needs = kind.__name__, needs.split() if isinstance(needs, str) else list(needs)
    known = [*_BINARY, "**", "negation", "numbers", *_FUNCTIONS]
    if unknown := [x for x in needs if x not in known]:
        raise ValueError(f"needs may list {', '.join(known)}, but not {unknown[0]!r}")
    error = error_of(kind, 1.0)
    require(not error, f"{name}(1.0) fails.\n{error and raised(error)}")
    for part in ("data", "grad", "backward"):
        require(hasattr(kind(1.0), part), f"{name}(1.0) has no .{part}")
    new = kind(0.5)
    require(_close(new.data, 0.5, 1), f"{name}(0.5).data is {new.data!r}, but should be 0.5.")
    require(_close(_grad(new), 0, 1), f"{name}(0.5).grad is {new.grad!r}, but should start at 0.")
    has = _operations(kind)
    require(has, f"{name} has no operation to check. Start with __add__ and __mul__")
    forms = [form for group in has.values() for form in group]

    def check(expression: Expression) -> bool:
        if fault := _first_fault(kind, expression):
            cause = fault.cause or _cause(kind, expression, fault, forms[:2])
            if not fault.cause and kind(1.0) == kind(1.0):
                cause += " Or, through __eq__, two nodes with the same number are taken for one."
            raise AssertionError(f"{fault.seen}\n{cause}")
        return bool(expression.operands)

    stages = classics(forms), expressions(forms)
    cases = search(check, lambda x: x.spell(name), *stages, examples=examples)
    missing = [x for x in needs if x not in has]
    require(not missing, f"{name} lacks {', '.join(missing)}. It has {', '.join(has)}, all right.")
    longest = max(sum(bool(part.operands) for part in x.names()) for x in cases)
    covered = f"expressions of up to {longest} operations, made of {', '.join(has)}"
    no_numbers = [] if "numbers" in has else ["plain numbers, as in x + 3, which it does not take"]
    return Passed(name, cases, covered, ["kinks and poles", *no_numbers])


def _operations(kind: Any) -> dict[str, list[str]]:
    """The forms that the class should be able to compute, under the names that `needs` uses."""

    def works(form: str) -> bool:
        operands = [Expression(2.0) for _ in range(arity(form))]
        return not error_of(Expression(form, *operands).run, kind, [])

    signs = [sign for sign, method in _BINARY.items() if hasattr(kind, f"__{method}__")]
    # An operator that takes a plain number must do so on both sides, and so must the others.
    mixed = [
        f"{left} {sign} {right}"
        for sign in signs
        for left, right in [("{0}", 3), ("{0}", 0.5), (3, "{0}"), (0.5, "{0}")]
    ]
    found = {sign: [f"{{0}} {sign} {{1}}"] for sign in signs if sign in "+*"}
    if hasattr(kind, "__pow__"):
        by_node = [*filter(works, ["{0} ** {1}", "2 ** {0}"])]
        by_number = [f"{{0}} ** {n}" for n in (2, 3, -1, 0.5) if works("{0} ** 2") or not by_node]
        found["**"] = by_number + by_node
    if hasattr(kind, "__neg__"):
        found["negation"] = ["-{0}"]
    found |= {sign: [f"{{0}} {sign} {{1}}"] for sign in signs if sign in "-/"}
    if any(map(works, mixed)):
        found["numbers"] = mixed
    found |= {name: [f"{{0}}.{name}()"] for name in _FUNCTIONS if hasattr(kind, name)}
    if hasattr(kind, "__abs__"):
        found.setdefault("abs", []).append("abs({0})")
    return found


class _Fault(NamedTuple):
    seen: str
    cause: str = ""  # if it is plain already. If not, a gradient is wrong:
    input: Any = None
    found: float = 0
    expected: float = 0


def _first_fault(kind: Any, expression: Expression, share: Sharing = "all") -> _Fault | None:
    """Run the expression on the student's class and on ours, and compare."""
    ours: list[tuple[Expression, Any]] = []
    theirs: list[tuple[Expression, Any]] = []
    expression.run(Value, ours, share).backward()
    names, scale = expression.names(), max(1, *[abs(node.grad) for _, node in ours])
    if error := error_of(expression.run, kind, theirs, share):
        return _Fault(raised(error), _why_it_raised(kind, ours[len(theirs)][0].form))
    for x, node in theirs:
        if not hasattr(node, "backward"):
            return _Fault(
                f"{names[x]} is {node!r}.", f"{_called(x)} must return a {kind.__name__}."
            )
    if expression.operands and (error := error_of(_backward, theirs[-1][1])):
        return _Fault(raised(error), "The forward pass ran, so look at backward and the rules.")
    for x, node in theirs:
        if not _close(node.data, x.value, scale):
            cause = f"The forward pass of {_called(x)} is wrong."
            if not x.operands:
                cause = "An operation must make a new node, and leave its operands as they are."
            elif x.form[0].isdigit():
                cause += " In a reflected operator, self is the operand on the right."
            return _Fault(f"{names[x]}.data is {node.data}, but should be {x.value:.6g}.", cause)
    # An input that is used once comes first: if it is wrong, = for += cannot be the cause.
    uses = [x for part in names for x in part.operands]
    pairs = sorted(zip(theirs, ours, strict=True), key=lambda pair: uses.count(pair[0][0]))
    for (x, node), (_, right) in pairs:
        found = _grad(node)
        if not x.operands and x is not expression and not _close(found, right.grad, scale):
            seen = f"{names[x]}.grad is {found}, but should be {right.grad:.6g}."
            return _Fault(seen, "", x, found, right.grad)
    return None


def _backward(node: Any) -> None:
    """Run a backward pass, and stop it if it goes round in circles."""
    lines, tracer = count(), sys.gettrace()

    def on_each_line(*_: object) -> Any:
        if next(lines) > _MOST_LINES:
            raise TimeoutError("it never ends. Does a loop meet the same nodes again and again?")
        return on_each_line

    sys.settrace(on_each_line)
    try:
        node.backward()
    finally:
        sys.settrace(tracer)


def _grad(node: Any) -> Any:
    """An engine may keep a gradient as a node, and have None for 0."""
    return (node.grad.data if isinstance(node.grad, type(node)) else node.grad) or 0


def _close(found: Any, expected: float, scale: float) -> bool:
    try:
        return bool(
            abs(np.asarray(found).item() - expected) <= _TOLERANCE * max(scale, abs(expected))
        )
    except (TypeError, ValueError):  # it is no number
        return False


def _called(x: Expression) -> str:
    return f"`{x.form.format('x', 'y')}`"


def _why_it_raised(kind: Any, form: str) -> str:
    left, sign, right = [*form.split(), "", ""][:3]
    if sign in _BINARY and left[0].isdigit() and not hasattr(kind, f"__r{_BINARY[sign]}__"):
        return (
            f"A reflected operator is missing: for {left} {sign} x, Python calls "
            f"x.__r{_BINARY[sign]}__({left})."
        )
    if sign in _BINARY and (left[0].isdigit() or right[0].isdigit()):
        return f"If the other operand is a plain number, wrap it in a {kind.__name__} first."
    return f"That was in the forward pass of `{form.format('x', 'y')}`."


def _cause(kind: Any, expression: Expression, fault: _Fault, first: list[str]) -> str:
    """Name the fault, by finding how far the graph can be simplified before it goes away.

    Graphs of the `first` forms alone are tried first. Once they pass, backward itself is right.
    """
    steps = [x for x in expression.names() if x.operands]
    for step in steps:
        if alone := _first_fault(kind, step.alone()):
            return alone.cause or _wrong_rule(kind, step, alone)
    users = " or ".join(dict.fromkeys(_called(x) for x in steps if fault.input in x.operands))
    record = f"The result of {_called(expression)} must record every operand, for backward to find."
    if tree := _first_fault(kind, expression, share="nothing"):
        if tree.found == 0 and all(step.form in first for step in steps):
            return (
                "The order is wrong: the gradient does not get past the last operation. Backward "
                "must visit every node, starting at the result: in reversed topological order. "
                f"Or an operand is lost. {record}"
            )
        if tree.found == 0 and expression.form not in first:
            return f"The gradient does not get past the last operation. {record}"
        return (
            f"The rule of {users} is right only when its result's gradient is 1. By the chain "
            "rule, it must multiply the local derivative by that gradient, once."
        )
    uses = [x for step in steps for x in step.operands]
    if uses.count(fault.input) > 1 and _first_fault(kind, expression, share="inputs"):
        return (
            f"A node that is used twice must add up its shares. Look for = in place of += in the "
            f"rule of {users}, or in backward."
        )
    return (
        "The order is wrong: a node passes its gradient on before all of it has arrived, or does "
        "so twice. Sort the graph topologically, and visit each node once, in reverse."
    )


def _wrong_rule(kind: Any, step: Expression, fault: _Fault) -> str:
    result = step.alone().run(kind, [])
    result.backward()
    if not fault.found and not result.grad:
        return "Backward must start by setting the result's own gradient to 1."
    rule = f"The rule of {_called(step)} is wrong"
    if not fault.found:
        return f"{rule}: it sends nothing to that operand, or backward never calls it."
    return (
        f"{rule}: it has the wrong sign." if _close(-fault.found, fault.expected, 1) else f"{rule}."
    )
