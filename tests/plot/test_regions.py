import base64
import io
import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb
from PIL import Image, ImageSequence

import tinygrad_edu as tg
from tinygrad_edu import datasets, models, nn, optim, plot
from tinygrad_edu.plot import style

OR = datasets.gate("or")


def painted_classes(ax, points):
    """The class whose tint the rendered picture has at each point."""
    for mark in [*ax.collections]:
        mark.set_visible(getattr(mark, "filled", False))
    ax.figure.canvas.draw()
    pixels = np.asarray(ax.figure.canvas.buffer_rgba())[::-1, :, :3] / 255
    columns, rows = ax.transData.transform(points).astype(int).T
    tints = 0.82 + 0.18 * np.array([to_rgb(color) for color in style.COLORS])
    return np.abs(pixels[rows, columns][:, None] - tints).sum(axis=2).argmin(axis=1)


def contour_points(ax):
    lines = [c for c in ax.collections if not getattr(c, "filled", True)]
    return [line.get_paths()[0].vertices for line in lines]


@pytest.mark.parametrize("classes", [2, 5])
def test_each_region_has_its_classs_colour(classes):
    data = datasets.blobs(50, noise=0.1, centers=classes)
    model = models.LeastSquaresClassifier(2, classes).solve(*data)
    ax = plot.decision_regions(model, data)
    assert np.array_equal(painted_classes(ax, data.x), data.y)


def test_a_model_of_zeros_paints_class_0_as_it_predicts():
    assert not painted_classes(plot.decision_regions(models.Perceptron(2), OR), OR.x).any()


def test_an_svm_gets_its_boundary_and_margins():
    model = models.LinearSVM(2)
    model.weight.data, model.bias.data = [[3, 2]], [-2]
    lines = contour_points(plot.decision_regions(model, OR))
    for points, z in zip(lines, [0, -1, 1], strict=True):
        np.testing.assert_allclose(model(points).data, z, atol=1e-9)
    assert len(contour_points(plot.decision_regions(model, OR, margins=False))) == 1


@pytest.mark.parametrize("last", [nn.Identity, nn.Sigmoid, nn.Tanh, nn.Step, nn.Sign])
@pytest.mark.parametrize("scalar", [False, True])
def test_a_bare_network_is_split_where_its_z_is_zero(last, scalar):
    if scalar:
        network = nn.scalar.Neuron(2, activation=last)
        network.w, network.b = [tg.Value(1), tg.Value(1)], tg.Value(-0.5)
    else:
        network = nn.Sequential(models.LogicGate("or").network[0], last())
    ax = plot.decision_regions(network, OR.x, 2 * OR.y - 1, resolution=20)
    assert np.array_equal(painted_classes(ax, OR.x), OR.y)


def test_a_dataframe_names_the_axes():
    ax = plot.decision_regions(models.Perceptron(2), pd.DataFrame(OR.x, columns=["a", "b"]), OR.y)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("a", "b")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((models.Perceptron(4, 3), datasets.iris()), r"columns\(0, 1\)"),
        ((models.Perceptron(2), OR.x), "both x and y"),
        ((models.Perceptron(2), OR.x, [0, 1, 2, 1]), "from 0 to 1"),
        ((models.Perceptron(2), OR.x, [0, 1]), "a row for each sample"),
        ((models.LinearRegression(2), OR), "expected a classifier"),
    ],
)
def test_what_cannot_be_drawn(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        plot.decision_regions(*arguments)


def test_an_animation_is_a_small_gif_and_leaves_the_model_alone(tmp_path):
    model, data = models.LogisticRegression(2), datasets.moons()
    history = tg.fit(model, optim.SGD(model.parameters(), 0.5), *data, epochs=20, snapshots=2)
    model.bias.data = [7.0]
    animation = plot.animate(model, history, data, frames=4)
    assert model.bias.item() == 7

    animation.save(tmp_path / "a.gif")
    gif = (tmp_path / "a.gif").read_bytes()
    frames = [
        np.array(f.convert("RGB")) for f in ImageSequence.Iterator(Image.open(io.BytesIO(gif)))
    ]
    assert len(frames) == 4
    assert (frames[0] != frames[-1]).any(axis=2).mean() > 0.05  # more than the title has changed
    assert len(gif) < 40_000
    assert base64.b64decode(re.search('base64,(.*)"', animation._repr_html_())[1]) == gif
    with pytest.raises(ValueError, match=r"\.gif"):
        animation.save(tmp_path / "a.mp4")


def test_an_animation_needs_snapshots_but_one_is_enough():
    with pytest.raises(ValueError, match="snapshots=True"):
        plot.animate(models.Perceptron(2), tg.History(), OR)
    model = models.Perceptron(2)
    run = models.perceptron_algorithm(model, *OR, max_updates=0)
    assert Image.open(io.BytesIO(plot.animate(model, run, OR).gif)).n_frames == 1
