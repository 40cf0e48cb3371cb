import os
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import tinygrad_edu as tg
from tinygrad_edu.__main__ import main
from tinygrad_edu.cli import demo
from tinygrad_edu.cli.expression import FUNCTIONS, Mistake, evaluate

NEURON = ["explain", "tanh(w*x + b)", "w=0.5", "x=2", "b=-1"]


def test_it_prints_the_explanation_from_a_fresh_process_whatever_the_locale(tmp_path):
    done = subprocess.run(
        [sys.executable, "-m", "tinygrad_edu", *NEURON, "--out", "g.svg"],
        cwd=tmp_path,
        capture_output=True,
        encoding="utf-8",
        env=os.environ | {"PYTHONIOENCODING": "ascii"},
    )
    w, x, b = tg.Value(0.5, "w"), tg.Value(2, "x"), tg.Value(-1, "b")
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout == f"{tg.explain((w * x + b).tanh())}\n\nWrote g.svg\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [("g.svg", b"<svg"), ("g.png", b"PNG"), ("s.html", b"tg-stepper"), ("e.tex", b"\\frac")],
)
def test_out(name, content, tmp_path):
    assert main([*NEURON[:2], "--out", str(tmp_path / name), *NEURON[2:]]) == 0
    assert content in (tmp_path / name).read_bytes()


@pytest.mark.parametrize(
    ("arguments", "gradient"),
    [
        (["-x**2", "x=3"], "∂J/∂x = -6"),
        (["e**x + pi", "x=0"], "∂J/∂x = 1"),
        (["e * +e", "e=3"], "∂J/∂e = 6"),
        (["w₁ * 2", "w₁=3"], "∂J/∂w₁ = 2"),
        (["x * (1/0) + 9**9**9**9", "x=1"], "∂J/∂x = inf"),
        (["max(0, 1 - y*z)", "y=-1", "z=2"], "∂J/∂z = 1"),
        (["x", "x=1"], "∂x/∂x = 1"),
        (["3 * lambda", "lambda=2"], "∂J/∂lambda = 3"),
        (["in * in", "in=2"], "∂J/∂in = 4"),
        (["-o*2", "o=1"], "∂J/∂o = -2"),
    ],
)
def test_expressions(arguments, gradient, capsys):
    assert main(["explain", *arguments]) == 0
    assert capsys.readouterr().out.splitlines()[-1].strip() == gradient


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_function_takes_variables_and_numbers(name):
    call = f"{name}({', '.join(['x'] * FUNCTIONS[name][1])})"
    x = tg.Value(0.5)
    assert evaluate(f"{call} - {call.replace('(x', '(0.5')}", {"x": x}).data == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["explain"], "required: expression"),
        (["draw", "x"], "invalid choice"),
        (["explain", "x", "x=1", "--fast"], "unrecognized"),
        (["explain", "x +", "x=1"], "cannot read"),
        (["explain", "x\ny", "x=1"], "cannot read"),
        (["explain", "x * y", "x=1"], "y has no value"),
        (["explain", "x", "x=1", "y=2"], "does not use y"),
        (["explain", "x", "x=1", "x=2"], "given twice"),
        (["explain", "x", "x=two"], "must be a number"),
        (["explain", "x", "+", "1", "x=2"], "in quotes"),
        (["explain", "x^2", "x=1"], "x**2"),
        (["explain", "x^2 + tan(x)", "x=1"], "write a power as x**2"),
        (["explain", "2x+1"], '"2*x+1"'),
        (["explain", "lambda * x", "x=1"], "such as lambda=1"),
        (["explain", "x", "x=1", "-f", "a.svg"], "no option -f"),
        (["explain", "1 + 2"], "no variable"),
        (["explain", "tan(x)", "x=1"], "no function tan"),
        (["explain", "tanh * x", "x=1"], "tanh(x)"),
        (["explain", "exp(x, x)", "x=1"], "takes 1 argument, not 2"),
        (["explain", "open('made', 'w')"], "no function open"),
        (["explain", "__import__('os').mkdir('made')"], "not allowed"),
        (["explain", "x.grad", "x=1"], "not allowed"),
        (["explain", "[x for x in x]", "x=1"], "cannot read"),
        (["explain", "x * 'a'", "x=1"], "not allowed"),
        (["explain", "x * 1j", "x=1"], "1*j"),
        (["explain", "x * " + "9" * 400, "x=1"], "too large"),
        (["explain", "+-" * 990 + "x", "x=1"], "too deeply"),
        (["explain", "x+" * 5000 + "x", "x=1"], "longer than"),
        (["explain", "x", "x=1", "--out", "a.svg", "--out", "g.docx"], "can be saved as"),
        (["explain", "x", "x=1", "--out", "missing/g.svg"], "No such file"),
    ],
)
def test_a_mistake_gets_one_line_and_a_failing_status(
    arguments, message, capsys, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    assert main(arguments) == 2
    out, error = capsys.readouterr()
    assert (out, error.count("\n")) == ("", 1)
    assert message in error
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("words", [["-o", "g.svg"], ["-og.svg"], ["--out=g.svg"]])
def test_out_has_a_short_form(words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main([*NEURON, *words]) == 0
    assert b"<svg" in (tmp_path / "g.svg").read_bytes()


@pytest.mark.parametrize(
    ("written", "typed"),
    [
        ("2x+y", "2*x+y"),
        ("1e-3x + 2e + y", "1e-3*x + 2*e + y"),
        ("2(x+1)(y-1)", "2*(x+1)*(y-1)"),
        ("x(y+1)", "x*(y+1)"),
        ("xy", "x*y"),
        ("z = 3x² + y⁻¹", "3*x**2 + y**-1"),
        ("2 sin x + ln(y)", "2*sin(x) + log(y)"),
        ("|x| + √y", "abs(x) + sqrt(y)"),
        ("np.tanh(x) * y", "tanh(x) * y"),
    ],
)
def test_mathematics_as_on_paper_is_told_what_to_type(written, typed, capsys):
    assert main(["explain", written, "x=1", "y=2"]) == 2
    assert f'Did you mean "{typed}"?' in capsys.readouterr().err
    assert main(["explain", typed, "x=1", "y=2"]) == 0


@given(st.text("x12.e+-*/(), \\\0'", max_size=8))
def test_any_text_is_a_graph_or_a_mistake(text):
    try:
        result = evaluate(text, {"x": tg.Value(2.0)})
    except Mistake as mistake:
        result = str(mistake)
    assert isinstance(result, tg.Value) or "\n" not in result


def test_with_no_arguments_it_runs_the_demo(monkeypatch, capsys):
    monkeypatch.setattr(demo, "main", lambda: print("demo"))
    monkeypatch.setattr(sys, "argv", ["tinygrad-edu"])
    assert main() == 0
    assert capsys.readouterr().out == "demo\n"


def test_the_signs_that_an_explanation_prints_can_be_typed_back(capsys):
    assert main(["explain", "2·x − 3×x", "x=1"]) == 0
    assert "∂J/∂x = -1\n" in capsys.readouterr().out
