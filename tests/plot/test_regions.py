import base64
import io
import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.axes import Axes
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
    ink = 1 - pixels[rows, columns]  # the same hue, however deep
    hues = 1 - np.array([to_rgb(color) for color in style.COLORS])
    assert ink.any(axis=1).all()
    return (ink @ hues.T / np.linalg.norm(hues, axis=1)).argmax(axis=1)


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


def band_edges(ax):
    """(probability, points) for each line at which a class's colour gets deeper."""
    bands = [c for c in ax.collections if len(getattr(c, "levels", ())) > 2]
    edges = [zip(c.levels, c.get_paths(), strict=False) for c in bands]
    return [[(p, path.vertices) for p, path in each if len(path)] for each in edges]


@pytest.mark.parametrize(
    ("classes", "last"),
    [(2, None), (3, None), (2, nn.Sigmoid), (3, nn.Softmax), (3, nn.LogSoftmax)],
)
def test_probabilities_are_shaded(classes, last):
    data = datasets.blobs(60, noise=0.8, centers=classes)
    model = models.LogisticRegression(2, classes).fit(*data, standardize=False, progress=False)
    ax = plot.decision_regions(nn.Sequential(model.network, last()) if last else model, data)
    assert len(band_edges(ax)) == classes
    for k, edges in enumerate(band_edges(ax)):
        assert len(edges) > 2
        for p, points in edges:
            assert model.predict_proba(points)[:, k].min() == pytest.approx(p, abs=0.005)
    assert "P > 0.9" in [text.get_text() for text in ax.artists[0].get_texts()]


@pytest.mark.parametrize("model", [models.LinearSVM(2), nn.Linear(2, 1), nn.Linear(2, 2)])
def test_mere_scores_are_not_shown_as_probabilities(model):
    ax = plot.decision_regions(model, OR)
    assert (band_edges(ax), len(ax.artists)) == ([], 0)


@pytest.mark.parametrize("batch", [False, True])
def test_the_perceptrons_frames_show_w_and_what_is_corrected_next(batch, monkeypatch):
    seen = []

    def look(ax, title, **options):
        arrows = [np.subtract(x.xy, x.xyann) for x in ax.texts if hasattr(x, "xy")]
        seen.append((title, arrows, np.asarray(ax.collections[-1].get_offsets())))

    monkeypatch.setattr(Axes, "set_title", look)
    model = models.Perceptron(2)
    run = models.perceptron_algorithm(model, *OR, batch=batch)
    plot.animate(model, run, OR)
    assert len(seen) == run.updates + 1
    longest = np.linalg.norm(run.weights, axis=-1).max()
    for (_, arrows, _), w in zip(seen, run.weights, strict=True):
        np.testing.assert_allclose(sum(arrows, np.zeros(2)), w[0] * 0.3 * 1.8 / longest, atol=1e-9)
    for (_, _, ringed), change in zip(seen, np.diff(run.weights, axis=0), strict=False):
        assert batch or len(ringed) == 1
        signs = np.where(ringed.any(axis=1), 1, -1)
        assert (signs @ ringed).tolist() == change[0].tolist()
    assert len(seen[0][2]) == (4 if batch else 1)
    assert len(seen[-1][2]) == 0
    assert "w = ({:g}, {:g})".format(*run.weights[-1][0]) in seen[-1][0]


def test_w_is_at_right_angles_to_the_boundary_on_axes_of_very_different_scales(monkeypatch):
    drawn = []
    monkeypatch.setattr(Axes, "set_title", lambda ax, *_, **options: drawn.append(ax))
    model, x = models.Perceptron(2), OR.x * [1000, 1]
    model.weight.data, model.bias.data = [[0.001, 1.0]], [-0.5]
    plot.animate(model, models.perceptron_algorithm(model, x, OR.y), x, OR.y)
    [ax] = drawn
    arrow = ax.texts[0]
    tail, head, a, b = ax.transData.transform([arrow.xyann, arrow.xy, (500, 0), (0, 0.5)])
    assert (head - tail) @ (a - b) == pytest.approx(0, abs=1e-6)
    assert model([arrow.xy]).item() > 0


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
