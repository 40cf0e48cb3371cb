"""What all the figures promise."""

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

import tinygrad_edu as tg
from tinygrad_edu import datasets, models, nn, optim, plot

XOR = datasets.gate("xor")


def mlp(features):
    return models.MLPClassifier(features, hidden=3)


FIGURES = {
    "regions": lambda **k: plot.decision_regions(mlp(2), XOR, resolution=20, **k),
    "training": lambda **k: plot.training_curves(tg.History([2.0, 1.0], [3.0, 4.0]), **k),
    "derivative": lambda **k: plot.derivative(nn.ELU, **k),
    "margins": lambda **k: plot.margin_losses(**k),
    "unit curves": lambda **k: plot.hidden_units(mlp(1), [[0], [1]], **k),
    "unit maps": lambda **k: plot.hidden_units(mlp(2), XOR, **k),
    "unit weights": lambda **k: plot.hidden_units(mlp(4), datasets.iris(), **k),
    "unit images": lambda **k: plot.hidden_units(mlp(16), np.eye(16), **k),
    "gradients": lambda **k: plot.gradient_sizes(mlp(2)(XOR.x).sum(), **k),
    "surface": lambda **k: plot.loss_surface(
        lambda a, b: a * a + b**4, {"SGD": optim.SGD}, resolution=10, **k
    ),
    "images": lambda **k: plot.reconstructions(models.Autoencoder(16, 2), np.eye(16), **k),
}


@pytest.mark.parametrize("name", FIGURES)
def test_it_makes_one_labelled_figure_and_leaves_the_settings_alone(name, monkeypatch):
    monkeypatch.setattr(pyplot, "show", lambda: pytest.fail("show was called"))
    settings = dict(matplotlib.rcParams)
    ax = FIGURES[name]()
    ax.figure.canvas.draw()
    assert [ax.figure.number] == pyplot.get_fignums()
    assert ax.get_xlabel()
    if name != "images":  # its rows are named instead
        assert ax.get_ylabel()
        assert ax.get_legend() or len(ax.figure.axes) == 2  # a legend, or a colour bar
    assert dict(matplotlib.rcParams) == settings


@pytest.mark.parametrize("name", FIGURES)
def test_it_draws_on_the_axes_that_it_is_given(name):
    ax = Figure().add_subplot()
    with tg.no_grad() if name != "gradients" else tg.enable_grad():
        assert FIGURES[name](ax=ax) is ax
    assert ax.has_data()
    assert not pyplot.get_fignums()


def test_names_are_shown_as_typed():
    names = ("_first", r"$\nonsense$")
    ax = plot.decision_regions(mlp(2), datasets.Dataset(XOR.x, XOR.y, names, names), resolution=5)
    ax.figure.canvas.draw()  # a formula like that would raise
    assert [text.get_text() for text in ax.get_legend().get_texts()] == [
        "_first",
        r"\$\nonsense\$",
    ]
