"""Every notebook runs, its solutions pass their checks, and the committed file is fit to read.

An exercise is three cells: "### Exercise N" with the task, a code cell tagged `exercise`, and a
folded solution. The solution's one block of Python is the completed cell, and ends in its check.
"""

import ast
import re
import time
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell

NOTEBOOKS = sorted((Path(__file__).parents[2] / "notebooks").glob("*.ipynb"))
SECONDS, BYTES = 60, 500_000
NOISE = re.compile(
    r"\w+Warning\b|Traceback \(most recent"
    r"|\d+%\|| ?(it|epoch)/s[\],]|jupyter\.widget"  # progress bars
    r"|(?<![\w/+.])/(home|Users|root|tmp|usr|opt|var|work)/|\b[A-Z]:\\Users|site-packages"
    r"| at 0x[0-9a-f]+"
)


@pytest.fixture(params=NOTEBOOKS, ids=lambda path: path.stem)
def path(request):
    return request.param


@pytest.fixture
def notebook(path):
    return nbformat.read(path, as_version=4)


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def is_exercise(cell):
    return "exercise" in cell.metadata.get("tags", [])


def solution_in(cell):
    assert cell.cell_type == "markdown"
    assert re.fullmatch(r"<details>\s*<summary>Solution</summary>.*</details>", cell.source, re.S)
    (code,) = re.findall(r"```python\n(.*?)```", cell.source, re.S)
    return code


def asserted(code):
    """The same code, but it raises unless its last expression is true."""
    tree = ast.parse(code)
    check = tree.body.pop()
    assert isinstance(check, ast.Expr), f"this solution does not end in a check:\n{code}"
    tree.body.append(ast.Assert(check.value, ast.Constant("the solution fails its check")))
    return ast.unparse(tree)


def with_solutions(cells):
    for previous, cell in zip([None, *cells], cells, strict=False):
        yield cell
        if previous and is_exercise(previous):
            yield new_code_cell(asserted(solution_in(cell)))


def assert_clean_outputs(notebook):
    for cell in code_cells(notebook):
        for output in cell.outputs:
            assert output.output_type != "error", cell.source
            assert output.get("name") != "stderr", output.text
            data = output.get("data", {})
            texts = [str(data[kind]) for kind in data if kind.startswith("text/")]
            noise = NOISE.search("\n".join([output.get("text", ""), *data, *texts]))
            assert not noise, f"{noise[0]!r} is in the output of:\n{cell.source}"


def test_the_notebooks_are_numbered_without_a_gap():
    assert NOTEBOOKS
    assert [int(path.name[:2]) for path in NOTEBOOKS] == list(range(1, len(NOTEBOOKS) + 1))


def test_it_runs_in_a_minute_and_its_solutions_pass(notebook, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin on a busy machine
    notebook.cells = list(with_solutions(notebook.cells))
    start = time.monotonic()
    NotebookClient(notebook, timeout=SECONDS, resources={"metadata": {"path": tmp_path}}).execute()
    assert time.monotonic() - start < SECONDS
    assert_clean_outputs(notebook)


def test_it_was_saved_after_one_run_from_top_to_bottom(notebook):
    nbformat.validate(notebook)
    cells = code_cells(notebook)
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    kinds = {kind for cell in cells for output in cell.outputs for kind in output.get("data", {})}
    assert kinds & {"image/png", "image/svg+xml", "text/html"}, "there is no picture"


def test_the_file_is_small_and_says_nothing_of_the_machine(path, notebook):
    assert path.stat().st_size < BYTES
    assert notebook.metadata.kernelspec.name == "python3"
    assert not any("execution" in cell.metadata for cell in notebook.cells)
    assert_clean_outputs(notebook)


def test_it_has_two_or_three_exercises_with_folded_solutions(notebook):
    cells = notebook.cells
    places = [place for place, cell in enumerate(cells) if is_exercise(cell)]
    assert len(places) in (2, 3)
    for number, place in enumerate(places, start=1):
        task, exercise, answer = cells[place - 1 : place + 2]
        assert f"### Exercise {number}" in task.source
        assert exercise.outputs, "an unanswered exercise should say so"
        assert solution_in(answer).strip() != exercise.source.strip()


def test_its_links_lead_somewhere_and_one_to_the_next_notebook(path, notebook):
    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    links = set(re.findall(r"\]\(([\w./-]+\.(?:ipynb|md|py))[#)]", prose))
    assert [link for link in links if not (path.parent / link).exists()] == []
    following = NOTEBOOKS[NOTEBOOKS.index(path) + 1 :][:1]
    assert {later.name for later in following} <= links
