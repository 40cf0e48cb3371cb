"""Reading arithmetic such as "tanh(w*x + b)". Only the forms listed here are accepted."""

import ast
import keyword
import math
import re
import unicodedata
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ..engine.value import Value
from ..functions import elementwise
from ..nn import functional as F
from ..ops import arithmetic, powers
from .hints import as_typed

LONGEST = 2000  # characters

OPERATORS = {
    ast.Add: arithmetic.add,
    ast.Sub: arithmetic.sub,
    ast.Mult: arithmetic.mul,
    ast.Div: arithmetic.div,
    ast.Pow: powers.power,
}
_OF_ONE = "abs cos exp expm1 log log1p relu sigmoid sign sin sqrt tanh"
FUNCTIONS: dict[str, tuple[Callable[..., Any], int]] = {
    **{name: (getattr(elementwise, name), 1) for name in _OF_ONE.split()},
    **{name: (getattr(F, name), 1) for name in ("elu", "gelu", "leaky_relu", "softplus")},
    "max": (elementwise.maximum, 2),
    "min": (elementwise.minimum, 2),
    "maximum": (elementwise.maximum, 2),
    "minimum": (elementwise.minimum, 2),
    "clamp": (elementwise.clamp, 3),
}
CONSTANTS = {"pi": math.pi, "e": math.e}
_AS_PYTHON = str.maketrans("₀₁₂₃₄₅₆₇₈₉−·×", "0123456789-**")  # signs that our own formulas use
_KEYWORD = re.compile(rf"\b({'|'.join(filter(str.islower, keyword.kwlist))})\b")
_FULL_WIDTH = ord("ａ") - ord("a")


class Mistake(ValueError):
    """Something that the user typed is wrong. The message is one line."""


class _NoValue(Mistake):
    """The expression can be read, but a variable's value was not given."""


def read_variables(assignments: Sequence[str]) -> dict[str, Value]:
    """
    >>> read_variables(["w=0.5"])
    {'w': Value(data=0.5, grad=0.0, label='w')}
    """
    variables = {}
    for assignment in assignments:
        label, equals, digits = (part.strip() for part in assignment.partition("="))
        name = unicodedata.normalize("NFKC", label)  # as Python's parser does
        if re.match("-[a-zA-Z]", label):
            raise Mistake(f"there is no option {label}. To write a file, use -o FILE")
        if not equals or not name.isidentifier():
            raise Mistake(
                f"expected a value such as x=2, with no spaces, not {assignment!r}. "
                "Is the expression in quotes?"
            )
        if name in variables:
            raise Mistake(f"{label} is given twice")
        try:
            variables[name] = Value(float(digits), label)
        except ValueError:
            raise Mistake(
                f"{label} must be a number such as 0.5, not {digits!r}. Put spaces between values"
            ) from None
    return variables


def evaluate(expression: str, variables: Mapping[str, Value]) -> Value:
    """Build the expression's graph. It is parsed, and never run as Python.

    >>> evaluate("2 * x**2 + 1", {"x": Value(3.0)}).data
    19.0
    """
    if len(expression) > LONGEST:
        raise Mistake(f"the expression is longer than {LONGEST:,} characters")
    try:
        return _evaluate(expression, variables)
    except Mistake as mistake:
        written = expression.translate(_AS_PYTHON)
        guess = as_typed(written, [*variables, *CONSTANTS], FUNCTIONS)
        try:
            _evaluate(guess, variables)
        except _NoValue:
            if isinstance(mistake, _NoValue):
                raise mistake from None
        except Mistake:
            raise mistake from None
        raise Mistake(f'cannot read {expression.strip()!r}. Did you mean "{guess}"?') from None


def _evaluate(expression: str, variables: Mapping[str, Value]) -> Value:
    # Python reads a full-width letter as the usual one, but then takes ｌambda for a mere name.
    source = expression.strip().translate(_AS_PYTHON)
    source = _KEYWORD.sub(lambda word: chr(ord(word[0][0]) + _FULL_WIDTH) + word[0][1:], source)
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source, mode="eval").body
        result = _build(tree, variables)
    except SyntaxError as error:
        why = error.msg if "(" in error.msg else "expected a formula such as 2*x**2 + tanh(y)"
        raise Mistake(f"cannot read {expression!r}: {why}") from None
    except (RecursionError, MemoryError):
        raise Mistake("the expression is nested too deeply") from None
    except OverflowError:
        raise Mistake("a number in the expression is too large") from None
    used = {part.id for part in ast.walk(tree) if isinstance(part, ast.Name)}
    if unused := [value.label for name, value in variables.items() if name not in used]:
        raise Mistake(f"the expression does not use {', '.join(unused)}")
    if not isinstance(result, Value) or not result.requires_grad:
        raise Mistake('the expression has no variable to differentiate. Try "x * x" x=3')
    return result


def _build(tree: ast.expr, variables: Mapping[str, Value]) -> Any:
    match tree:
        case ast.Constant(int() | float() as number) if not isinstance(number, bool):
            return float(number)
        case ast.Name(name) if name in variables or name in CONSTANTS:
            return variables.get(name, CONSTANTS.get(name))
        case ast.Name(name) if name in FUNCTIONS:
            raise Mistake(f"{name} is a function: write {name}(x)")
        case ast.Name(name):
            raise _NoValue(
                f"{name} has no value. Give it one after the expression, such as {name}=1"
            )
        case ast.UnaryOp(ast.USub(), operand):
            return -_build(operand, variables)
        case ast.UnaryOp(ast.UAdd(), operand):
            return _build(operand, variables)
        case ast.BinOp(left, sign, right) if type(sign) in OPERATORS:
            return OPERATORS[type(sign)](_build(left, variables), _build(right, variables))
        case ast.BinOp(op=ast.BitXor()):
            raise Mistake("write a power as x**2, not x^2")
        case ast.Call(ast.Name(name), arguments, []):
            if name not in FUNCTIONS:
                raise Mistake(
                    f"there is no function {name}. There are {', '.join(sorted(FUNCTIONS))}"
                )
            function, count = FUNCTIONS[name]
            if len(arguments) != count:
                raise Mistake(
                    f"{name} takes {count} argument{'s' * (count > 1)}, not {len(arguments)}"
                )
            result = function(*(_build(argument, variables) for argument in arguments))
            return result if isinstance(result, Value) else float(result)
    raise Mistake(
        f"{ast.unparse(tree)!r} is not allowed. Use numbers, names, + - * / ** and functions"
    )
