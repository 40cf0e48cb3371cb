"""Every notebook runs, its solutions pass their checks, and the committed file is fit to read.

An exercise is "### Exercise N" with the task; perhaps a collapsed cell tagged `marker`; a code cell
tagged `exercise`; and a folded hint and solution. The solution's one block of Python is the
completed cell, and ends in its check. To store new outputs, run refresh.py.
"""

import ast
import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell

from tests.notebooks.claims import CLAIMS, SEEDS, SHIFTING
from tests.notebooks.tries import TRIES

NOTEBOOKS = sorted((Path(__file__).parents[2] / "notebooks").glob("*.ipynb"))
SECONDS, BYTES = 60, 500_000
NOISE = re.compile(
    r"\w+Warning\b|Traceback \(most recent"
    r"|\d+%\|| ?(it|epoch)/s[\],]|jupyter\.widget"  # progress bars
    r"|(?<![\w/+.])/(home|Users|root|tmp|usr|opt|var|work)/|\b[A-Z]:\\Users|site-packages"
    r"| at 0x[0-9a-f]+"
)


@pytest.fixture(scope="module", params=NOTEBOOKS, ids=lambda path: path.stem)
def path(request):
    return request.param


@pytest.fixture
def notebook(path):
    return nbformat.read(path, as_version=4)


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def has_tag(cell, tag):
    return tag in cell.metadata.get("tags", [])


def tagged(notebook, tag):
    return [cell for cell in notebook.cells if has_tag(cell, tag)]


def text_of(cell):
    texts = [x.get("text") or x.get("data", {}).get("text/plain", "") for x in cell.outputs]
    return "\n".join(texts)


def solution_in(cell):
    fold = r"<details><summary>{}</summary>.{{20,}}</details>"
    assert re.fullmatch(fold.format("Hint") + r"\s*" + fold.format("Solution"), cell.source, re.S)
    (code,) = re.findall(r"```python\n(.*?)```", cell.source, re.S)
    return code


def asserted(code):
    """The same code, but it raises unless its last expression is true."""
    tree = ast.parse(code)
    check = tree.body.pop()
    assert isinstance(check, ast.Expr), f"this solution does not end in a check:\n{code}"
    tree.body.append(ast.Assert(check.value, ast.Constant("the solution fails its check")))
    return ast.unparse(tree)


def added(code, tag):
    return new_code_cell(code, metadata={"tags": [tag]})


def worked_through(cells, tries):
    """The cells, with each exercise's wrong tries and then its solution."""
    number = 0
    for previous, cell in zip([None, *cells], cells, strict=False):
        yield cell
        if previous and has_tag(previous, "exercise"):
            number, solution = number + 1, solution_in(cell)
            for _, right, wrong, _ in [each for each in tries if each[0] == number]:
                assert right in solution
                yield added(solution.replace(right, wrong), "try")
            yield added(asserted(solution), "solution")


def claimed(cells, texts, claim):
    if texts:  # an exercise may have taken over one of the lesson's names
        again = [next(cell.source for cell in cells if text in cell.source) for text in texts]
        yield added(SHIFTING, "claim")
        for seed in (0, *SEEDS):
            yield added("\n".join([f"SHIFT = {100 * seed}", *again, claim]), "claim")
    else:
        yield added(claim, "claim")


@pytest.fixture(scope="module")
def run(path, tmp_path_factory):
    """The notebook after one run, with all that the tests below need added to it."""
    notebook, number = nbformat.read(path, as_version=4), path.name[:2]
    lesson = code_cells(notebook)
    notebook.cells = [
        *worked_through(notebook.cells, TRIES[number]),
        *[added(cell.source, "again") for cell in lesson if "tg.stepper(" in cell.source][:1],
        *(claimed(lesson, *CLAIMS[number]) if number in CLAIMS else ()),
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin on a busy machine
        folder = tmp_path_factory.mktemp(path.stem)
        NotebookClient(
            notebook, timeout=SECONDS, resources={"metadata": {"path": folder}}
        ).execute()
    assert list(folder.iterdir()) == [], "it leaves files behind"
    return notebook


def assert_clean_outputs(notebook):
    for cell in code_cells(notebook):
        for output in cell.outputs:
            assert output.output_type != "error", cell.source
            assert output.get("name") != "stderr", output.text
            data = {} if has_tag(cell, "live") else output.get("data", {})
            texts = [str(data[kind]) for kind in data if kind.startswith("text/")]
            noise = NOISE.search("\n".join([output.get("text", ""), *data, *texts]))
            assert not noise, f"{noise[0]!r} is in the output of:\n{cell.source}"


def test_the_notebooks_are_numbered_without_a_gap():
    assert NOTEBOOKS
    assert [int(path.name[:2]) for path in NOTEBOOKS] == list(range(1, len(NOTEBOOKS) + 1))


def test_it_runs_cleanly_and_its_solutions_and_claims_hold(run):
    assert len(tagged(run, "solution")) == len(tagged(run, "exercise"))
    assert_clean_outputs(run)
    for cell in tagged(run, "live"):
        assert "application/vnd.jupyter.widget-view+json" in cell.outputs[0].data


def test_a_blank_says_what_is_missing(run):
    for cell in tagged(run, "exercise"):
        assert re.search(r"Not answered yet: \w", text_of(cell))


def test_a_wrong_try_gets_a_hint_and_not_the_answer(path, run):
    tries = TRIES[path.name[:2]]
    assert {each[0] for each in tries} == set(range(1, len(tagged(run, "exercise")) + 1))
    for cell, (_, right, _, hint) in zip(tagged(run, "try"), tries, strict=True):
        said = text_of(cell)
        assert re.search("Not right yet|wrong", said), cell.source
        assert re.search(hint, said, re.S)
        assert not re.search(rf"(?<![\w.]){re.escape(right.split(': ')[-1])}(?![\w.])", said)


def test_the_first_stepper_shows_the_same_graph_after_a_whole_run(run):
    def numbers_and_names(cell):
        page = re.sub(r"(?s)<(script|style).*?</\1>", "", cell.outputs[0].data["text/html"])
        return re.sub(r"<[^>]*>", " ", page).split()

    steppers = [cell for cell in code_cells(run) if "tg.stepper(" in cell.source]
    assert len(steppers) != 1
    if steppers:
        assert numbers_and_names(steppers[0]) == numbers_and_names(steppers[-1])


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
    assert "widgets" not in notebook.metadata
    assert not any(cell.outputs for cell in tagged(notebook, "live"))
    assert_clean_outputs(notebook)


def test_its_exercises_are_numbered_and_one_is_a_task(notebook):
    prose = "\n".join(cell.source for cell in notebook.cells)
    headings = re.findall(r"### Exercise (\d)( \(task\))?", prose)
    exercises = tagged(notebook, "exercise")
    assert [int(number) for number, _ in headings] == list(range(1, len(exercises) + 1))
    assert sum(bool(task) for _, task in headings) == 1
    assert all("Not answered yet" in text_of(cell) for cell in exercises)
    assert all(cell.metadata.jupyter.source_hidden for cell in tagged(notebook, "marker"))


@pytest.mark.parametrize(
    ("use", "explanation"),
    [
        ("momentum=", "with *momentum*"),
        ("optim.Adam", "*Adam* gives"),
        ("(nn.Module)", "derive a class from `nn.Module`"),
        ("nn.Sequential", "is a *module*"),
        ("no_grad", "nothing is recorded"),
        (".eval()", "two modes"),
        ("nn.Dropout", "*Dropout* is"),
        ("nn.BatchNorm1d", "*Batch normalisation*"),
        ("MLPClassifier", "`models.MLPClassifier` is"),
        ("standardize", "*standardise*"),
    ],
)
def test_it_is_explained_before_it_is_used(use, explanation):
    cells = [cell for path in NOTEBOOKS for cell in nbformat.read(path, as_version=4).cells]
    first = next(i for i, x in enumerate(cells) if x.cell_type == "code" and use in x.source)
    assert any(explanation in cell.source for cell in cells[:first])


def test_its_links_lead_somewhere_and_one_to_the_next_notebook(path, notebook):
    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    links = set(re.findall(r"\]\(([\w./-]+\.(?:ipynb|md|py))[#)]", prose))
    assert [link for link in links if not (path.parent / link).exists()] == []
    following = NOTEBOOKS[NOTEBOOKS.index(path) + 1 :][:1]
    assert {later.name for later in following} <= links
