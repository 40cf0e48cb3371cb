"""Formulas and numbers, in a form that text, HTML and LaTeX can each set in their own way."""

import math
from dataclasses import dataclass

import numpy as np

from ...inspection.numbers import Numbers, number, size_of

SMALL = 16  # a tensor of up to this many elements shows them
SMALL_SIDE = 6  # unless it has more rows or columns than this


@dataclass(frozen=True, eq=False)
class Name:
    """A user's text. It stays apart from our own signs, so that it can be escaped."""

    text: str
    value: Numbers = math.nan  # for `substituted`


@dataclass(frozen=True, eq=False)
class Quantity:
    value: Numbers


@dataclass(frozen=True, eq=False)
class Function:
    name: str


@dataclass(frozen=True, eq=False)
class Raised:
    exponent: "Formula"


@dataclass(frozen=True, eq=False)
class Partial:
    """∂top/∂bottom."""

    top: str
    bottom: str
    value: Numbers = math.nan


Piece = str | Name | Quantity | Function | Raised | Partial
Formula = tuple[Piece, ...]

_SUPERSCRIPTS = str.maketrans("-0123456789T", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹ᵀ")


def grid(x: Numbers) -> list[list[str]] | None:
    """The rows of a small vector or matrix; None for any other array."""
    if np.ndim(x) > 2 or not 0 < np.size(x) <= SMALL or max(np.shape(x)) > SMALL_SIDE:
        return None
    return [[number(item, 3) for item in row] for row in np.atleast_2d(x)]


def summary(x: Numbers) -> tuple[str, str]:
    """The shape and the norm, which stand in for an array that is too large to show."""
    return f"shape {np.shape(x)}", f"norm {number(size_of(x))}"


def quantity(x: Numbers) -> str:
    """
    >>> quantity(np.eye(2)), quantity(np.ones((10, 10)))
    ('[[1, 0], [0, 1]]', '⟨shape (10, 10), norm 10⟩')
    """
    if np.ndim(x) == 0:
        return number(x)
    if (rows := grid(x)) is None:
        return f"⟨{', '.join(summary(x))}⟩"
    inner = ", ".join(f"[{', '.join(row)}]" for row in rows)
    return inner if np.ndim(x) == 1 else f"[{inner}]"


def printable(text: str) -> str:
    """Text as it was typed: a character with no shape of its own is written as its escape."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def is_one_word(name: str) -> bool:
    """Whether a name can stand in a formula without brackets. The label "a + b" cannot."""
    return not any(c in name for c in " +-*/−·×@^²³")


def plain(formula: Formula) -> str:
    """A formula as one line of text."""
    return "".join(map(_plain, formula))


def _plain(piece: Piece) -> str:
    match piece:
        case Name(text) | Function(text):
            return printable(text)
        case Quantity(value):
            return quantity(value)
        case Partial(top, bottom):
            return "/".join(
                printable(f"∂{name}" if is_one_word(name) else f"∂({name})")
                for name in (top, bottom)
            )
        case Raised(exponent):
            text = plain(exponent)
            if exponent == ("T",) or text.lstrip("-").isdecimal():
                return text.translate(_SUPERSCRIPTS)
            return f"^{text}" if len(exponent) == 1 else f"^({text})"
    return piece


def substituted(formula: Formula) -> Formula:
    """The formula with each name's number in its place, and brackets where a sign needs them."""
    formula, pieces = _unbracketed(formula), list[Piece]()
    for before, piece, after in zip(("(", *formula), formula, (*formula[1:], ""), strict=False):
        if isinstance(piece, Raised):
            pieces.append(Raised(substituted(piece.exponent)))
        elif not isinstance(piece, Name | Partial):
            pieces.append(piece)
        elif (
            not np.ndim(piece.value)
            and piece.value < 0
            and (before not in _OPENERS or isinstance(after, Raised))
        ):
            pieces += ["(", Quantity(piece.value), ")"]
        else:
            pieces.append(Quantity(piece.value))
    return tuple(pieces)


def _unbracketed(formula: Formula) -> Formula:
    """The ∂J/∂z of (∂J/∂z)ᵀ needs its brackets, but the number that takes its place does not."""
    needless = {
        i + side
        for i, piece in enumerate(formula)
        if isinstance(piece, Name | Partial)
        and (formula[i - 1 : i], formula[i + 1 : i + 2]) == (("(",), (")",))
        and not (i > 1 and isinstance(formula[i - 2], Function))
        for side in (-1, 1)
    }
    return tuple(piece for i, piece in enumerate(formula) if i not in needless)


_OPENERS = ("(", "[", ", ", " ← ", " < ", " > ", " ≤ ", " ≥ ", " = ", " ≠ ", " ∧ ", " ∨ ")
