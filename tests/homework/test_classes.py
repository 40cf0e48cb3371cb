import csv
import io

import pandas as pd
import polars as pl
import pytest

from tests.homework.students import SLIPS, solve
from tinygrad_edu import homework


@pytest.fixture(scope="module")
def week():
    return homework.Assignment(["001", "002", "003", "004", "005", "006"], secret="week 3")


@pytest.fixture(scope="module")
def export(week):
    """As a spreadsheet saves it, with decimal commas. 005 hands nothing in."""
    names, sign = list(week[1].answers), {"dJ/dy": SLIPS[5][1]}
    papers = {
        "4": solve(week[4].given, slips=sign | {"z1": SLIPS[0][1]}),
        "1": solve(week[1].given),
        " 2": solve(week[2].given, slips=sign),
        "003": solve(week[3].given) | {"h1": "", "J": "04 Jan"},
        "6": dict.fromkeys(names, ""),
    }
    lines = [";".join(["\ufeffID", "Time", *(f"{name} " for name in names)])]
    for student, paper in papers.items():
        cells = (str(paper[name]).replace(".", ",").replace("-", "−") for name in names)
        lines += [";".join([student, "12:00", *cells]), ";" * (len(names) + 1)]
    return "\r\n".join(lines)


@pytest.mark.parametrize(
    "read",
    [
        lambda file: csv.DictReader(file, delimiter=";"),
        lambda file: pd.read_csv(file, sep=";"),
        lambda file: pd.read_csv(file, sep=";", decimal=",", index_col=0),
        lambda file: pd.read_csv(file, sep=";").convert_dtypes(),
        lambda file: pl.read_csv(file, separator=";"),
    ],
)
def test_a_spreadsheet_gives_marks_and_slips(week, export, read):
    book = week.mark(read(io.StringIO(export)))
    totals = {row["id"]: row["total"] for row in book.rows}
    assert totals == {"001": 20, "002": 19, "003": 18, "004": 18, "005": 0, "006": 0}
    assert book.slips == [
        {"slip": "sign", "students": 2, "where": "dJ/dy"},
        {"slip": "term left out", "students": 1, "where": "z1"},
    ]
    assert str(book).endswith("No answers: 005, 006.\nCould not be read: 003 at J.")


def test_the_form_and_the_marks_are_files(week, tmp_path):
    week.save_form(tmp_path / "form.csv")
    form = pd.read_csv(tmp_path / "form.csv")
    form.loc[0, list(week[1].answers)] = list(week[1].answers.values())
    week.mark(form).save(tmp_path / "marks.csv")
    marks = pd.read_csv(tmp_path / "marks.csv")
    assert list(marks["score"]) == list(marks["dJ/dy mark"]) == [1, 0, 0, 0, 0, 0]
    with pytest.raises(FileExistsError):  # it may have been filled in
        week.save_form(tmp_path / "form.csv")


def test_rows_may_leave_answers_out_and_the_ids_may_have_any_heading(week):
    rows = [{"Student no": 1.0, **week[1].answers}, {"Student no": 2, "z1": week[2].answers["z1"]}]
    assert [x["total"] for x in week.mark(rows, id="Student no").rows[:2]] == [20, 1]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (lambda row: [row, row | {"id": 1}], "row 2 under the headings: 001 has an earlier row"),
        (lambda row: [row | {"id": 9}], "9 is not among the ids"),
        (lambda row: [row | {"id": " "}], "no id"),
        (lambda row: [row | {None: ["5"]}], "more cells"),
        (lambda row: [{";".join(row): "1;2"}], "separator"),
        (lambda row: [{"id": 1, "z1": 2}], "no column for h1"),
        (lambda row: [], "no column"),
        (lambda row: "answers.csv", "read_csv"),
    ],
)
def test_a_table_that_would_mark_wrongly_is_refused(week, table, message):
    with pytest.raises((ValueError, TypeError), match=message):
        week.mark(table({"id": "001", **week[1].answers}))


@pytest.mark.parametrize(
    ("ids", "message"), [([7, "007"], "same id"), ([], "no ids"), ("s001", "list"), (200, "list")]
)
def test_bad_class_lists(ids, message):
    with pytest.raises((ValueError, TypeError), match=message):
        homework.Assignment(ids)


def test_other_kinds_of_problem():
    week = homework.Assignment(pd.Series([1.0, 2.0]), homework.expression, formulas="x*y")
    assert week["2"].given == homework.expression(2, "x*y").given


@pytest.mark.parametrize(
    "read",
    [
        csv.DictReader,
        pd.read_csv,
        pl.read_csv,
        lambda file: pd.read_csv(file).rename(columns={"J.1": "J"}),
    ],
)
def test_a_repeated_column_is_refused(week, read):
    answers = week[1].answers
    text = f"id,{','.join(answers)},J\n1,{','.join(map(str, answers.values()))},0.5\n"
    with pytest.raises(ValueError, match="J is given twice"):
        week.mark(read(io.StringIO(text)))


def test_a_paper_under_another_id_is_pointed_out(week):
    slips = {place: slip for place, slip, _ in (SLIPS[0], SLIPS[5])}
    rows = [{"id": 1, **solve(week[2].given)}, {"id": 3, **solve(week[3].given, slips=slips)}]
    book = week.mark(rows)
    assert book.lookalikes == {"001": "002"}
    assert "001 has those of 002" in str(book)
