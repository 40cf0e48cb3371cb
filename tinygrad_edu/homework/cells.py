"""What students hand in: the headings and the cells, as people and spreadsheets write them."""

import math
import unicodedata
from collections.abc import Iterable
from numbers import Number
from typing import Any

import numpy as np

from ..checks.by_hand.reading import read_number
from ..checks.by_hand.rounding import DIGITS
from ..ops.arrays import unwrap


def match_names(names: Iterable[str], keys: Iterable[Any], strict: bool) -> dict[str, Any]:
    """For each name, the key that spells it: "∂J/∂w₁₁" and " dj/dW11" both spell dJ/dw11."""
    names, found = list(names), {}
    for key in keys:
        text = "".join(unicodedata.normalize("NFKC", str(key)[:200]).split())
        text = text.replace("∂", "d").strip("\ufeff")
        alike = [text] if text in names else [x for x in names if x.casefold() == text.casefold()]
        if len(alike) == 1:
            if alike[0] in found:
                raise ValueError(f"{alike[0]} is given twice")
            found[alike[0]] = key
        elif strict:
            raise ValueError(f"no answer is called {text!r}. The names are {', '.join(names)}")
    return found


def is_blank(cell: object) -> bool:
    """Whether a cell is empty, as Python, pandas or a spreadsheet has it."""
    if isinstance(cell, str):
        return not cell or cell.isspace()
    is_nan = isinstance(cell, float | np.floating) and math.isnan(cell)
    return is_nan or cell is None or cell is ... or type(cell).__name__ == "NAType"


def read_cell(cell: object) -> float:
    """The answer, cut to the digits of a number that was worked by hand."""
    cell = unwrap(cell)
    if not isinstance(cell, str | Number) and getattr(cell, "shape", None) != ():
        raise ValueError(f"cannot read a {type(cell).__name__} as a number")
    if not math.isfinite(number := read_number(str(cell))):
        raise ValueError("the number is too large")
    return float(f"{number:.{DIGITS}g}")
