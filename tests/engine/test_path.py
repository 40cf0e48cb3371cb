"""The path that the manual and the last notebook teach is the one that runs, and it is short."""

import inspect
import json
import re
import sys
from pathlib import Path
from textwrap import dedent

import pytest

import tinygrad_edu as tg
from tests.engine.kinds import tracked

PACKAGE = Path(tg.__file__).parent
ROOT = PACKAGE.parent
KINDS = {"Value": tg.Value, "Tensor": lambda number: tracked([number])}


def code_that_runs(node):
    """From `w * x` to `w.grad`. A comprehension counts as part of its function."""
    w, x, found = node(2.0), node(3.0), []

    def note(frame, event, argument):
        code = frame.f_code
        if event == "call" and code.co_filename.startswith(str(PACKAGE)):
            found.append(code)

    sys.setprofile(note)
    try:
        (w * x).backward()
        slope = w.grad
    finally:
        sys.setprofile(None)
    assert slope == 3
    return [code for code in dict.fromkeys(found) if code.co_name != "<listcomp>"]


def described(code):
    file = Path(code.co_filename).relative_to(PACKAGE).as_posix()
    is_rule = code in [rule.__code__ for rule in tg.ops.arithmetic.mul.rules]
    return file, "mul" if is_rule else code.co_qualname.partition(".<locals>")[0]


def listings():
    notebook = json.loads((ROOT / "notebooks/10_inside_the_engine.ipynb").read_text("utf-8"))
    for cell in notebook["cells"]:
        if "step.source" not in "".join(cell["source"]):
            for output in cell.get("outputs", ()):
                text = "".join(output.get("data", {}).get("text/markdown", ""))
                yield from re.findall(r"```python\n(.*?)\n```", text, re.S)


def without_indentation(text):
    return re.sub(r"(?m)^ +", "", text).strip()


@pytest.mark.parametrize("kind", KINDS)
def test_the_manual_lists_the_functions_that_run_in_their_order(kind):
    page = (ROOT / "docs/architecture.md").read_text("utf-8")
    section = page.partition(f"### From `w * x` to `w.grad`, on {kind}s")[2].partition("\n#")[0]
    listed = re.findall(r"(?m)^\| `([\w/]+\.py)` \| `([\w.]+)` \|", section)
    assert listed == list(dict.fromkeys(map(described, code_that_runs(KINDS[kind]))))


@pytest.mark.parametrize(("kind", "lines"), [("Value", 450), ("Tensor", 650)])
def test_the_files_on_the_path_are_short(kind, lines):
    files = {code.co_filename for code in code_that_runs(KINDS[kind])}
    assert sum(len(Path(file).read_text("utf-8").splitlines()) for file in files) <= lines


@pytest.mark.parametrize("kind", KINDS)
def test_the_notebook_shows_every_function_that_runs(kind):
    shown = without_indentation("\n".join(listings()))
    for code in code_that_runs(KINDS[kind]):
        assert without_indentation(dedent(inspect.getsource(code))) in shown, described(code)


def test_the_notebooks_listings_are_todays_source():
    source = without_indentation("\n".join(f.read_text("utf-8") for f in PACKAGE.rglob("*.py")))
    stale = [text for text in listings() if without_indentation(text) not in source]
    assert stale == [], "run the notebook again, and save it"
