"""A table of named columns, and reading one from a CSV file as people really save them."""

import csv
import io
import math
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from statistics import mode
from typing import Any

import numpy as np

from ..errors import DataError
from ..ops.arrays import Array
from .setup import LARGEST, MOST_COLUMNS, MOST_ROWS

MOST_BYTES = 1_000_000
GAPS = {"", "na", "n/a", "#n/a", "nan", "null", "?", "-", "–", "—"}
TOTALS = {"total", "totals", "grand total", "sum", "mean", "average"}


@dataclass
class Column:
    name: str
    cells: list[Any]  # as labels, with None for a gap
    numbers: Array | None  # with NaN where a cell is no number. None, for a column of text


@dataclass
class Sheet:
    name: str
    columns: list[Column]
    lines: list[int] | None = None  # in a file, where each row was
    note: str = ""


def read_csv(name: str, text: str) -> Sheet:
    """
    >>> sheet = read_csv("fish.csv", "Catch of May\\n\\nkg;kind\\n1,5;cod\\n2;ray\\n")
    >>> [(column.name, column.cells) for column in sheet.columns]
    [('kg', [1.5, 2]), ('kind', ['cod', 'ray'])]
    """
    if len(text) > MOST_BYTES:
        raise DataError(f"{name} is larger than {MOST_BYTES / 1e6:g} MB")
    if "\0" in text or "\ufffd" in text:
        raise DataError(f'{name} is not UTF-8 text. In a spreadsheet, save it as "CSV UTF-8"')
    text = unicodedata.normalize("NFC", text.removeprefix("\ufeff"))  # é has two spellings
    delimiter = max("\t;|,", key=lambda mark: _regularity(_rows(text[:20_000], mark)))
    header, rows = _header_and_body(name, _rows(text, delimiter))
    width = max(len(row) for row in [header, *rows.values()])
    if len(rows) > MOST_ROWS or width > MOST_COLUMNS:
        raise DataError(
            f"{name} has {len(rows):,} rows of {width:,} columns. The limits are {MOST_ROWS:,} "
            f"and {MOST_COLUMNS}"
        )
    titles, *table = [row + [""] * (width - len(row)) for row in [header, *rows.values()]]
    mark = _decimal_mark(rows, delimiter)
    columns = [
        _column(title or f"column {i + 1}", cells, mark)
        for i, (title, *cells) in enumerate(zip(titles, *table, strict=True))
        if any(cells)
    ]
    note = f"No row of column names was found, so line {min(rows)} is a sample." * (not header)
    return Sheet(name, columns, list(rows), note)


def _rows(text: str, delimiter: str) -> dict[int, list[str]]:
    """Each row that holds anything, by its line, less any empty cells at its end."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    rows = {}
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                rows[reader.line_num] = cells
    except csv.Error:
        raise DataError(
            f"a cell near line {reader.line_num} never ends. Is a quote open?"
        ) from None
    return rows


def _regularity(rows: dict[int, list[str]]) -> int:
    """The most rows that have the same number of cells, other than one."""
    return max(Counter(len(row) for row in rows.values() if len(row) > 1).values(), default=0)


def _header_and_body(name: str, rows: dict[int, list[str]]) -> tuple[list[str], dict[int, Any]]:
    """Titles, notes and units come before the samples, and notes and totals after them."""
    full = [line for line, row in rows.items() if sum(map(bool, row)) > 1]
    rows = {line: row for line, row in rows.items() if full and full[0] <= line <= full[-1]}
    width = mode([len(rows[line]) for line in full] or [0])
    starts = (n for n, row in rows.items() if len(row) >= width and any(map(_is_number, row)))
    if (start := next(starts, None)) is None:
        raise DataError(
            f"{name} needs two or more columns, with numbers in at least one. Separate them with "
            "commas, semicolons or tabs, and leave out any units, such as % or $"
        )
    above = [n for n, row in rows.items() if n < start and not any(map(_is_number, row))]
    top = max(above, key=lambda n: sum(map(bool, rows[n])), default=0)
    if top and len(rows[top]) < width:
        raise DataError(
            f"line {top} names {len(rows[top])} columns, but line {start} has {width} cells. If "
            "the numbers have decimal commas, separate the columns with semicolons"
        )
    header = rows.get(top, [])
    body = {n: row for n, row in rows.items() if n > (top or start - 1) and row != header}
    body = {n: row for n, row in body.items() if n not in above}
    if body[last := max(body)][0].lower().rstrip(":") in TOTALS and len(body) > 1:
        del body[last]
    for line, row in body.items():
        if len(row) > (expected := max(len(header), width)):
            raise DataError(
                f"line {line} has {len(row)} cells, but the table has {expected} columns. Put "
                "quotes round a cell that holds the separator"
            )
    return header, body


def _pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"[1-9]\d{{0,2}}(?:[{thousands} \xa0\u202f'’]\d{{3}})+|\d+|(?=[{decimal}]\d)"
    return re.compile(rf"[-+−]?(?:{whole})(?:[{decimal}]\d*)?(?:[eE][-+]?\d+)?", re.ASCII)


_NUMBER = {".": _pattern(".", ","), ",": _pattern(",", ".")}  # by the decimal mark


def _is_number(cell: str) -> bool:
    return any(pattern.fullmatch(cell) for pattern in _NUMBER.values())


def _decimal_mark(rows: dict[int, list[str]], delimiter: str) -> str:
    """1.5 and 1,5 each show which mark the file uses. 1,500 alone does not."""
    votes, unclear = Counter[str](), None
    for line, row in rows.items():
        for cell in row:
            if "," in cell or "." in cell:
                marks = [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(cell)]
                if len(marks) == 1:
                    votes[marks[0]] += 1
                elif marks and ("," in cell or delimiter == ";"):
                    unclear = unclear or (line, cell)
        if votes.total() > 200:
            break
    if unclear and not votes:
        raise DataError(
            f"{unclear[1]} on line {unclear[0]} could have a decimal mark or a thousands "
            "separator. Save the numbers without separators, or with another count of decimals"
        )
    return max(".,", key=lambda mark: votes[mark])


def _column(name: str, texts: list[str], mark: str) -> Column:
    """It is a column of numbers if most of its cells are."""
    known: dict[str, Any] = {}
    gaps = GAPS - {"-"} if "+" in texts else GAPS
    for text in set(texts):
        known[text] = None if text.lower() in gaps else text
        if _NUMBER[mark].fullmatch(text):
            plain = re.sub(rf"[^-+\deE{mark}]", "", text.replace("−", "-")).replace(mark, ".")
            if abs(number := float(plain)) <= LARGEST:
                known[text] = int(number) if number.is_integer() and abs(number) < 2**31 else number
    cells = [known[text] for text in texts]
    numbers = np.array([x if isinstance(x, int | float) else math.nan for x in cells], float)
    if 2 * np.isfinite(numbers).sum() > sum(cell is not None for cell in cells):
        return Column(name, cells, numbers)
    return Column(name, [None if known[text] is None else text for text in texts], None)
