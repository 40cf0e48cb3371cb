"""Formulas and numbers, in a form that text, HTML and LaTeX can each set in their own way."""

import math
import re
from dataclasses import dataclass

import numpy as np

from ...inspection.numbers import Numbers, number, raised, size_of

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
    extra: int = 0  # digits, beyond the usual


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


def digits_of(x: Numbers) -> int:
    return 3 if np.ndim(x) else 4


def grid(x: Numbers, extra: int = 0) -> list[list[str]] | None:
    """The rows of a small vector or matrix, or of a batch of one; None for any other array."""
    shape = np.shape(x)
    if math.prod(shape[:-2]) != 1 or not 0 < np.size(x) <= SMALL or max(shape) > SMALL_SIDE:
        return None
    return [[number(item, 3 + extra) for item in row] for row in np.reshape(x, (-1, shape[-1]))]


def aligned(rows: list[list[str]], gap: str) -> list[str]:
    """A grid's rows, with its columns under each other."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [gap.join(map(str.rjust, row, widths)) for row in rows]


def summary(x: Numbers) -> list[str]:
    """The shape and the norm, which stand in for an array that is too large to show.

    >>> summary(np.array([3, 4, -np.inf, -np.inf]))
    ['shape (4,)', '2 of -inf', 'the rest norm 5']
    """
    x = np.asarray(x)
    if (finite := np.isfinite(x)).all():
        return [f"shape {x.shape}", f"norm {number(size_of(x))}"]
    kinds = zip(*np.unique(x[~finite], return_counts=True), strict=True)
    rest = [f"the rest norm {number(size_of(x[finite]))}"] if finite.any() else []
    return [f"shape {x.shape}", *(f"{n:,} of {number(kind)}" for kind, n in kinds), *rest]


def quantity(x: Numbers, extra: int = 0) -> str:
    """
    >>> quantity(np.eye(2)), quantity(np.ones((10, 10)))
    ('[[1, 0], [0, 1]]', '⟨shape (10, 10), norm 10⟩')
    """
    if np.ndim(x) == 0:
        return number(x, 4 + extra)
    if (rows := grid(x, extra)) is None:
        return f"⟨{', '.join(summary(x))}⟩"
    more = np.ndim(x) - 1
    return "[" * more + ", ".join(f"[{', '.join(row)}]" for row in rows) + "]" * more


def printable(text: str) -> str:
    """Text as it was typed: a character with no shape of its own is written as its escape."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def is_one_word(name: str) -> bool:
    """Whether a name can stand in a formula without brackets. "a + b" and "0.bias" cannot."""
    return not re.search(r"^\d|[ +\-*/−·×@^]|[²³](?!.*⁾)", name)


def plain(formula: Formula) -> str:
    """A formula as one line of text."""
    return "".join(map(_plain, formula))


def _plain(piece: Piece) -> str:
    match piece:
        case Name(text) | Function(text):
            return printable(text)
        case Quantity(value, extra):
            return quantity(value, extra)
        case Partial(top, bottom):
            return "/".join(
                printable(f"∂{name}" if is_one_word(name) else f"∂({name})")
                for name in (top, bottom)
            )
        case Raised(exponent):
            text = plain(exponent)
            if exponent == ("T",) or text.lstrip("-").isdecimal():
                return raised(text)
            return f"^{text}" if len(exponent) == 1 else f"^({text})"
    return piece


def substituted(formula: Formula, extra: int = 0) -> Formula:
    """The formula with each name's number in its place, and brackets where a sign needs them."""
    formula, pieces = _unbracketed(formula), list[Piece]()
    for before, piece, after in zip(("(", *formula), formula, (*formula[1:], ""), strict=False):
        if isinstance(piece, Raised):
            pieces.append(Raised(substituted(piece.exponent, extra)))
        elif isinstance(piece, Quantity):
            pieces.append(Quantity(piece.value, extra))
        elif not isinstance(piece, Name | Partial):
            pieces.append(piece)
        elif (
            not np.ndim(piece.value)
            and piece.value < 0
            and (before not in _OPENERS or isinstance(after, Raised))
        ):
            pieces += ["(", Quantity(piece.value, extra), ")"]
        else:
            pieces.append(Quantity(piece.value, extra))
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
