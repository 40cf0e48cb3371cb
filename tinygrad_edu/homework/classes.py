"""Homework for a whole class: a problem for each id, and a table of marks from one of answers."""

import csv
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..checks.wording import Readable, listed
from ..viz.files import suffix_of
from .backprop import problem
from .cells import is_blank, match_names
from .dice import Seed, plain_id, shown_id
from .paper import Paper
from .problems import Marks, Problem

Row = Mapping[Any, Any]


@dataclass(frozen=True, repr=False)
class Gradebook(Readable):
    """A class's marks, by id. `str` sums them up, and says what needs a person's eye."""

    marks: dict[str, Marks]
    lookalikes: dict[str, str]  # for a row that solves another student's problem, whose it is

    @property
    def rows(self) -> list[dict[str, Any]]:
        """A row for each student, for `pandas.DataFrame` or the like."""
        return [
            {"id": student, "total": marks.total, "score": marks.score}
            | {f"{name} mark": result.mark for name, result in marks.results.items()}
            | {"feedback": str(marks)}
            for student, marks in self.marks.items()
        ]

    @property
    def slips(self) -> list[dict[str, Any]]:
        """Each kind of slip, commonest first: how many students made it, and at which answers."""
        students, places = Counter[str](), dict[str, Counter[str]]()
        for marks in self.marks.values():
            wrong = {name: marks.results[name].slip for name in marks.names("wrong")}
            students.update(dict.fromkeys(wrong.values(), 1))
            for name, slip in wrong.items():
                places.setdefault(slip, Counter())[name] += 1
        return [
            {"slip": slip, "students": n, "where": listed([*dict(places[slip].most_common())])}
            for slip, n in students.most_common()
        ]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write `rows` as a .csv file."""
        _save_rows(path, self.rows)

    def __str__(self) -> str:
        absent = [x for x, m in self.marks.items() if len(m.names("blank")) == len(m.results)]
        scores = [marks.score for x, marks in self.marks.items() if x not in absent]
        lines = [f"{len(scores)} of {len(self.marks)} students answered."]
        lines[0] += f" Their mean score is {sum(scores) / len(scores):.0%}." if scores else ""
        lines += [f"{x['students']:5}  {x['slip']}: {x['where']}" for x in self.slips]
        unreadable = [
            f"{x} at {name}" for x, m in self.marks.items() for name in m.names("unreadable")
        ]
        others = [f"{x} has those of {owner}" for x, owner in self.lookalikes.items()]
        notes = {"No answers": absent, "Could not be read": unreadable, "Others' answers": others}
        lines += [f"{title}: {', '.join(names)}." for title, names in notes.items() if names]
        return "\n".join(lines)


class Assignment:
    """`make(id, **options)` for each id. `make` is `problem`, `expression` or `perceptron`.

    >>> week = Assignment(["s001", "s002"], sizes=(1, 1, 1), secret="week 3")
    >>> week.mark([{"id": "s001", **week["s001"].answers}])
    1 of 2 students answered. Their mean score is 100%.
    No answers: s002.
    """

    def __init__(
        self, ids: Iterable[Seed], make: Callable[..., Problem] = problem, **options: Any
    ) -> None:
        if isinstance(ids, str) or not isinstance(ids, Iterable) or hasattr(ids, "columns"):
            raise TypeError("ids is a list of the students' ids, or one column of a table")
        self._ids: dict[str, str] = {}
        for seed in ids:
            if (key := plain_id(seed)) in self._ids:
                raise ValueError(f"{self._ids[key]} and {shown_id(seed)} are the same id")
            self._ids[key] = shown_id(seed)
        if not self._ids:
            raise ValueError("there are no ids")
        self.problems = {student: make(student, **options) for student in self._ids.values()}
        self._names = [*dict.fromkeys(name for p in self.problems.values() for name in p.answers)]

    def __getitem__(self, seed: Seed) -> Problem:
        return self.problems[self._enrolled(seed)]

    def _enrolled(self, seed: object) -> str:
        if (key := plain_id(seed)) not in self._ids:
            raise ValueError(f"{shown_id(seed)} is not among the ids of this assignment")
        return self._ids[key]

    def worksheet(self) -> Paper:
        """Every student's worksheet, in one document."""
        return Paper([p.sheet for p in self.problems.values()], is_solved=False)

    def solution(self) -> Paper:
        """Every student's solution, in one document."""
        return Paper(self.worksheet().sheets, is_solved=True)

    def save_form(self, path: str | os.PathLike[str]) -> None:
        """Write a .csv file to fill in: a row for each student, and a column for each answer."""
        _save_rows(path, [{"id": x} | dict.fromkeys(self._names, "") for x in self.problems], "x")

    def mark(self, table: Any, id: str = "id") -> Gradebook:
        """Mark a pandas or polars DataFrame, or a list of dicts, with a row for each student.

        Other columns and empty rows are ignored. A student with no row scores 0.
        """
        (headings, rows), marked = _read_table(table), dict[str, Marks]()
        columns = match_names(self._names, [x for x in headings if x != id], strict=False)
        ids = match_names(["".join(id.split())], headings, strict=False)
        if missing := [id] * (not ids) + [x for x in self._names if x not in columns]:
            raise ValueError(
                f"the table has no column for {listed(missing)}. Its columns are "
                f"{listed([repr(x)[:40] for x in headings]) or 'none'}. Check the separator and "
                "the heading row, and name the column of ids with id="
            )
        # pandas renames a second J to J.1, and polars to J_duplicated_0.
        stems = [re.sub(r"(\.|_duplicated_)\d+$", "", str(x)) for x in headings if x != id]
        match_names(self._names, stems, strict=False)
        [id] = ids.values()
        for number, row in enumerate(rows, start=1):
            answers = {name: row.get(key) for name, key in columns.items()}
            if is_blank(row.get(id)) and all(map(is_blank, answers.values())):
                continue
            try:
                if any(row.get(None, ())):  # where csv.DictReader puts the cells that are left over
                    raise ValueError("it has more cells than there are headings")
                if is_blank(row.get(id)):
                    raise ValueError("it has answers, but no id")
                if (student := self._enrolled(row[id])) in marked:
                    raise ValueError(f"{student} has an earlier row. Keep one of them")
            except ValueError as error:
                raise ValueError(f"row {number} under the headings: {error}") from None
            p = self.problems[student]
            marked[student] = p.mark({name: answers[name] for name in p.answers})
        marks = {x: marked[x] if x in marked else p.mark({}) for x, p in self.problems.items()}
        return Gradebook(marks, self._lookalikes(marked))

    def _lookalikes(self, marked: dict[str, Marks]) -> dict[str, str]:
        """A copied paper, or one under the wrong id, follows from itself, and so earns marks."""
        true = np.array([[*map(p.answers.get, self._names)] for p in self.problems.values()], float)
        found, students = {}, [*self.problems]
        for student, marks in marked.items():
            if len(marks.names("wrong")) > 1:
                yours = np.array(
                    [getattr(marks.results.get(x), "yours", None) for x in self._names], float
                )
                fit = np.isclose(yours, true, rtol=0.01, atol=0.005).mean(axis=1)
                if fit.max() >= 0.8 > fit[students.index(student)]:
                    found[student] = students[fit.argmax()]
        return found


def _read_table(table: Any) -> tuple[list[Any], list[Row]]:
    """The headings, with any that is repeated, and the rows."""
    headings = getattr(table, "fieldnames", None)  # of a csv.DictReader
    if hasattr(table, "to_dicts"):  # polars
        table = table.to_dicts()
    elif hasattr(table, "columns"):  # pandas, whose index may hold the ids
        table = table.reset_index(drop=table.index.name in (None, *table.columns))
        headings = [*table.columns]
        table = [dict(zip(headings, row, strict=True)) for row in table.itertuples(index=False)]
    rows = list(table) if isinstance(table, Iterable) else [table]
    if not all(isinstance(row, Mapping) for row in rows):
        raise TypeError("answers go in a DataFrame, as from pandas.read_csv, or a list of dicts")
    return headings or [*dict.fromkeys(key for row in rows for key in row)], rows


def _save_rows(path: str | os.PathLike[str], rows: list[dict[str, Any]], mode: str = "w") -> None:
    suffix_of(path, "a table", [".csv"])
    with open(path, mode, newline="", encoding="utf-8-sig") as file:  # Excel needs the signature
        writer = csv.DictWriter(file, dict.fromkeys(key for row in rows for key in row))
        writer.writeheader()
        writer.writerows(rows)
