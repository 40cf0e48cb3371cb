"""A picture as a file or in a notebook, and Graphviz in threads and fresh processes."""

import base64
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree

import pytest

import tinygrad_edu as tg
from tests.viz.examples import (
    boxes,
    neuron,
    words,
)
from tinygrad_edu import Value
from tinygrad_edu.nn.scalar import MLP


@pytest.mark.parametrize(
    ("suffix", "start"),
    [("svg", b"<svg"), ("PNG", b"\x89PNG"), ("pdf", b"%PDF"), ("dot", b"digraph")],
)
@pytest.mark.parametrize("subject", [neuron, lambda: MLP(2, [2, 1])])
def test_save(subject, suffix, start, tmp_path):
    tg.draw(subject()).save(tmp_path / f"g.{suffix}")
    assert (tmp_path / f"g.{suffix}").read_bytes().startswith(start)


@pytest.mark.parametrize("show", [tg.draw, tg.explain, tg.stepper])
def test_an_unknown_format_leaves_the_file_alone(show, tmp_path):
    path = tmp_path / "notes.py"
    path.write_text("mine")
    with pytest.raises(ValueError, match="can be saved as"):
        show(neuron()).save(path)
    assert path.read_text() == "mine"


def test_edits_to_the_graph_are_rendered():
    picture = tg.draw(neuron())
    picture.graph.node("extra", "a remark")
    assert "a remark" in boxes(picture)


def test_threads_draw_the_same_picture():
    picture = tg.draw(neuron())
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(lambda _: picture.svg(), range(8)))) == 1


def test_a_fresh_process_needs_no_system_graphviz_and_keeps_stderr_for_the_user(tmp_path):
    program = """
import os, tinygrad_edu as tg
from tinygrad_edu.viz.pictures import picture

def noisy(*arguments, run=picture._run_graphviz):
    os.write(2, b"mine\\n")
    return run(*arguments)

picture._run_graphviz = noisy
os.environ["PATH"] = ""
for name in ("g.svg", "g.png", "g.pdf"):
    tg.draw(tg.Value(2.0, "w₁") ** 2).save(name)
"""
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"mine\n" * 4)  # once while the fonts load


def test_the_first_picture_of_the_readme_is_what_the_library_draws():
    committed = ElementTree.parse(Path(__file__).parents[2] / "docs/images/neuron.svg").getroot()
    drawn = ElementTree.fromstring(tg.draw(neuron()).svg())
    assert sorted(words(committed)) == sorted(words(drawn))


def test_a_notebook_also_gets_the_picture_as_an_image():
    y = Value(1.0) * 2
    y.label = '"><b>'
    picture = tg.draw(y)
    image = ElementTree.fromstring(picture._repr_html_().removesuffix(">") + "/>")
    assert y.label in image.get("alt")
    assert base64.b64decode(image.get("src").partition(",")[2]).decode() == picture.svg()


@pytest.mark.parametrize(
    "closing", ["os.close(2)", "os.closerange(0, 3)", "os.close(2); held = open(os.devnull)"]
)
def test_a_process_without_stderr_draws(closing, tmp_path):
    program = f"""
import os, sys, tinygrad_edu as tg
sys.stdout = sys.stderr = None  # as under pythonw
{closing}
for name in ("g.svg", "g.png"):
    tg.draw(tg.Value(2.0, "w") ** 2).save(name)
"""
    assert subprocess.run([sys.executable, "-c", program], cwd=tmp_path).returncode == 0
    assert "w" in words(ElementTree.parse(tmp_path / "g.svg").getroot())
    assert (tmp_path / "g.png").read_bytes().startswith(b"\x89PNG")
