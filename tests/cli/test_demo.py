import re
from xml.etree import ElementTree

import pytest

import tinygrad_edu as tg
from tinygrad_edu import datasets, models
from tinygrad_edu.cli import demo


def test_it_prints_the_results_and_the_pictures_path(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    demo.main()
    iris, xor, picture = capsys.readouterr().out.split("\n\n")
    accuracy = {name: float(x) for name, x in re.findall(r"^  (.+?) +([\d.]+)$", iris, re.M)}
    assert list(accuracy) == ["perceptron", "logistic regression", "MLP"]
    assert min(accuracy["logistic regression"], accuracy["MLP"]) >= 0.93
    assert float(re.search(r"perceptron .* accuracy (.*)", xor)[1]) <= 0.75
    assert re.search(r"MLP +\[0 1 1 0\]  accuracy 1.00", xor)

    (path,) = tmp_path.iterdir()
    assert picture.rstrip().endswith(str(path))
    text = " ".join(ElementTree.parse(path).getroot().itertext())
    assert all(part in text for part in ("w₁", "tanh", "1.18"))  # ∂a/∂w₁ = 1.5 (1 - tanh² 0.5)


def test_the_picture_overwrites_nothing_and_is_not_saved_twice(tmp_path):
    (tmp_path / "neuron.svg").write_text("mine")
    for _ in range(2):
        demo.save_new(tg.draw(demo.neuron()).svg(), tmp_path / "neuron.svg")
    assert (tmp_path / "neuron.svg").read_text() == "mine"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["neuron-2.svg", "neuron.svg"]


@pytest.mark.parametrize("kind", [models.LogisticRegression, models.MLPClassifier])
@pytest.mark.parametrize("seed", [1, 2])
def test_the_accuracy_is_not_one_seeds_luck(kind, seed):
    tg.manual_seed(seed)
    assert demo.held_out_accuracy(lambda: kind(4, 3), datasets.iris(), seed) >= 0.93
