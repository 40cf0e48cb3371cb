import re
import shutil
import subprocess
from xml.etree import ElementTree

import pytest

from tinygrad_edu import homework

ODD_ID = r"<b>&\input{x}$_%é"
KINDS = [
    (homework.problem, {}),
    (homework.perceptron, {}),
    (homework.expression, {"formulas": "max(α_1, y) / exp(α_1) + y*α_1"}),
]


@pytest.mark.parametrize("form", [homework.Paper.html, homework.Paper.latex, str])
@pytest.mark.parametrize(("make", "options"), KINDS)
def test_worksheets_differ_only_in_what_is_given(make, options, form):
    def without_given(seed):
        source = form(make(seed, **options, secret="hush").worksheet()).replace(seed, "")
        assert "hush" not in source
        return re.sub(r"(= |=\n  \{)-?\d+(\.\d)?\b|\s", "", source)

    assert without_given("s001") == without_given("s002") == without_given("s003")


def test_a_solution_shows_each_answer_with_its_working():
    p = homework.problem("s001")
    lines = str(p.solution()).splitlines()[-20:]
    results = [float(line.rpartition("= ")[2]) for line in lines]
    assert results == pytest.approx(list(p.answers.values()), rel=5e-4)
    assert lines[16].startswith("∂J/∂z₁ = ∂J/∂h₁ × (1 − h₁²) = ")


def test_the_graph_has_every_name_and_edge():
    page = homework.problem(1, (1, 1, 1)).worksheet().html()
    svg = ElementTree.fromstring(re.search("<svg.*</svg>", page)[0])
    assert sorted(x.text for x in svg.iter("text")) == sorted(
        ["w₁₁", "x₁", "b₁", "z₁", "h₁", "w₂₁", "b₂", "y", "t", "J"]
    )
    assert len(list(svg.iter("polyline"))) == 9


def test_an_id_stays_text():
    paper = homework.problem(ODD_ID).worksheet()
    assert "&lt;b&gt;&amp;" in paper.html()
    assert r"\input" not in paper.latex()


def test_saving(tmp_path):
    paper = homework.Assignment([1, 2]).solution()
    for suffix, content in ((".html", paper.html()), (".tex", paper.latex()), (".txt", str(paper))):
        paper.save(tmp_path / f"a{suffix}")
        assert (tmp_path / f"a{suffix}").read_text(encoding="utf-8") == content
    with pytest.raises(ValueError, match="can be saved as"):
        paper.save(tmp_path / "a.pdf")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize(("is_solved", "pages"), [(False, "3 pages"), (True, "1 page")])
def test_latex_compiles(tmp_path, is_solved, pages):
    sheets = [make(ODD_ID, **options).worksheet().sheets[0] for make, options in KINDS]
    homework.Paper(sheets, is_solved).save(tmp_path / "a.tex")
    command = ["pdflatex", "-interaction=nonstopmode", "a.tex"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0
    assert pages in run.stdout
    assert "Overfull" not in run.stdout


def test_a_worksheet_says_what_a_calculator_would_get_wrong():
    sheet = " ".join(str(homework.expression(1, "log(x_12) * sin(w12)")).split())
    assert "Angles are in radians. log is the natural logarithm." in sheet
    assert "log(x_12)" in sheet
    assert "sin(w₁₂)" in sheet
    assert "logarithm" not in str(homework.problem(1))


def test_the_perceptrons_step_is_written_as_the_task_gives_it():
    assert "c₁ = η·y₁·[y₁·s₁ ≤ 0] = " in str(homework.perceptron(1).solution())
