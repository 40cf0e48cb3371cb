"""Each figure shows the right numbers."""

import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu import datasets, models, nn, optim, plot
from tinygrad_edu.nn import functional as F
from tinygrad_edu.plot import plane


def curves(ax):
    return {line.get_label(): line.get_xydata().T for line in ax.get_lines()}


def test_training_curves_count_from_1_and_mark_the_best_epoch():
    runs = {"a": tg.History([3.0, 2.0, 1.0], [5.0, 4.0, 6.0]), "b": tg.History([9.0])}
    ax = plot.training_curves(runs, log=True)
    assert {name: xy.tolist() for name, xy in curves(ax).items()} == {
        "a, training": [[1, 2, 3], [3, 2, 1]],
        "a, validation (lowest at 2)": [[1, 2, 3], [5, 4, 6]],
        "b": [[1], [9]],
    }
    assert ax.get_yscale() == "log"


def test_derivatives_of_any_order_and_of_functions_that_branch():
    found = curves(plot.derivative(lambda x: x**3 if x > 0 else 0.0, order=2))
    for name, (factor, power) in {"f(x)": (1, 3), "f′(x)": (3, 2), "f″(x)": (6, 1)}.items():
        x, y = found[name]
        np.testing.assert_allclose(y, factor * np.maximum(x, 0) ** power)


def test_a_curve_is_broken_at_a_jump_and_only_there():
    def gaps(f):
        return [np.isnan(x).sum() for x, _ in curves(plot.derivative(f)).values()]

    assert [gaps(f) for f in (F.relu, F.step, F.elu, tg.exp)] == [[0, 1], [1, 0], [0, 0], [0, 0]]


def test_the_derivative_of_a_network_leaves_its_gradients_alone():
    line = nn.Linear(1, 1)
    _, slope = curves(plot.derivative(line))["Linear′(x)"]
    np.testing.assert_allclose(slope, line.weight.item())
    assert line.weight.grad is None


def test_losses_against_the_margin():
    found = curves(plot.margin_losses())
    for name, formula in {
        "0-1": lambda m: np.heaviside(-m, 1),
        "perceptron": lambda m: np.maximum(0, -m),
        "hinge": lambda m: np.maximum(0, 1 - m),
        "square": lambda m: (1 - m) ** 2,
        "logistic, in bits": lambda m: np.log2(1 + np.exp(-m)),
    }.items():
        np.testing.assert_allclose(found[name][1], formula(found[name][0]))


def test_gradient_sizes_are_the_norms_and_zeros_are_shown_too():
    network = models.MLPRegressor(2, hidden=(3, 3), activation=nn.Tanh).network
    loss = network(np.eye(2)).sum()
    norms = [np.linalg.norm(g) for g in tg.gradients(loss, network.parameters()[::2])]
    np.testing.assert_allclose(curves(plot.gradient_sizes(loss))["weights"], [[1, 2, 3], norms])
    assert network[0].weight.grad is None

    for scale, label in ((0, "exactly 0"), (np.inf, "not finite")):
        ax = plot.gradient_sizes(loss * scale)
        ax.figure.canvas.draw()
        assert curves(ax)[f"weights: {label}"][0].tolist() == [1, 2, 3]


def test_the_maps_of_xnors_hidden_units_are_and_and_nor():
    ax = plot.hidden_units(models.LogicGate("xnor"), datasets.gate("xnor"))
    corners = [image.get_array()[[20, 20, -20, -20], [20, -20, 20, -20]] for image in ax.images]
    assert np.array_equal(corners, [[0, 0, 0, 1], [1, 0, 0, 0]])


def unit_lines(ax, x):
    """The points of the lines on the first unit's map, in the features' units."""
    low, high = np.array(plane.ticks(x, 2)).T
    lines = [c.get_paths()[0].vertices for c in ax.collections if hasattr(c, "levels")]
    return low + np.vstack(lines) * (high - low)


@pytest.mark.parametrize("activation", [nn.ReLU, nn.LeakyReLU, nn.ELU, nn.Sigmoid, nn.Step])
def test_a_units_line_is_where_its_z_is_zero(activation):
    x, first = datasets.moons().x, nn.Linear(2, 1)
    first.weight.data, first.bias.data = [[1.0, 2.0]], [1.0]
    ax = plot.hidden_units(nn.Sequential(first, activation(), nn.Linear(1, 1)), x)
    np.testing.assert_allclose(first(unit_lines(ax, x)).data, 0, atol=1e-9)


def test_a_maxout_units_line_is_where_its_pieces_meet():
    x, unit = datasets.moons().x, nn.Maxout(2, 1)
    unit.linear.weight.data, unit.linear.bias.data = [[1.0, 0.0], [0.0, 1.0]], [2.0, 2.0]
    ax = plot.hidden_units(nn.Sequential(unit, nn.Linear(1, 1)), x)
    np.testing.assert_allclose(*unit_lines(ax, x).T, atol=1e-9)


def test_a_units_weights_are_shown_as_an_upright_image():
    model = models.Autoencoder(16, 2, hidden=5)
    images = plot.hidden_units(model, np.eye(16), max_units=3).images
    assert [image.origin for image in images] == ["lower"] * 3
    upright = [image.get_array()[::-1].ravel() for image in images]
    np.testing.assert_allclose(upright, model.parameters()[0].data[:3])


def test_a_deeper_layer_shows_its_own_units():
    model = models.MLPRegressor(1, hidden=(5, 2), activation=tg.tanh)
    x, y = curves(plot.hidden_units(model, [[0], [1]], layer=1))["unit 1"]
    np.testing.assert_allclose(y, model.network[:4](x[:, None]).data[:, 1])
    with pytest.raises(ValueError, match="no hidden layer 2"):
        plot.hidden_units(model, [[0], [1]], layer=2)


def test_the_surface_frames_the_descent_and_not_the_divergence():
    optimizers = {"good": lambda p: optim.SGD(p, 0.25), "wild": lambda p: optim.SGD(p, 50)}
    ax = plot.loss_surface(lambda a, b: a * a + (b - 3) ** 2, optimizers, (4, 1), 300)
    ax.figure.canvas.draw()
    assert curves(ax)["good"][:, :3].T.tolist() == [[4, 1], [2, 2], [1, 2.5]]
    (left, right), (bottom, top) = ax.get_xlim(), ax.get_ylim()
    assert -4 < left < 0 < 4 < right < 8
    assert -2 < bottom < 1 < 3 < top < 6
    floor = ax.collections[0].get_paths()[0].vertices
    np.testing.assert_allclose(floor.mean(axis=0), [0, 3], atol=0.1)


@pytest.mark.parametrize(
    ("rate", "start"), [(0.51, (-4, 0.3)), (0.55, (-4, 1.5)), (1e3, (-4, 1.5))]
)
def test_a_diverging_path_ends_in_an_arrow_where_it_first_leaves(rate, start):
    optimizers = {"SGD": lambda p: optim.SGD(p, rate)}
    ax = plot.loss_surface(lambda a, b: a * a / 10 + 2 * b * b, optimizers, start, 200)
    ax.figure.canvas.draw()
    *way, end = curves(ax)["SGD (diverges)"].T
    low, high = np.array([ax.get_xlim(), ax.get_ylim()]).T
    assert ((low < way) & (way < high)).all()
    assert np.isclose([low, high], end).any()
    [arrow] = ax.texts
    np.testing.assert_array_equal(arrow.xy, end)
    assert low[1] < 0 < high[1]  # the valley's floor


def test_a_path_that_overshoots_the_picture_and_returns_is_drawn_whole():
    optimizers = {"SGD": lambda p: optim.SGD(p, 0.9)}
    ax = plot.loss_surface(lambda a, b: a * a + b * b, optimizers, (1, 1), 20, xlim=(-0.3, 1.2))
    assert curves(ax)["SGD"].shape == (2, 21)
    assert not ax.texts


def test_a_surface_over_data_with_limits_and_no_paths():
    x, y = np.array([0.0, 1.0]), np.array([1.0, 3.0])
    ax = plot.loss_surface(lambda w, b: F.mse_loss(w * x + b, y), xlim=(0, 4), resolution=9)
    assert ax.get_xlim() == (0, 4)


def test_reconstructions_lie_under_their_originals():
    x = np.arange(18.0).reshape(3, 6)
    sheet = plot.reconstructions(nn.Sigmoid(), x, 2, shape=(2, 3)).images[0].get_array()
    assert sheet.shape == (8, 10)
    np.testing.assert_array_equal(sheet[1:3, 6:9].ravel(), x[1])
    np.testing.assert_allclose(sheet[5:7, 6:9].ravel(), tg.sigmoid(x[1]))
    with pytest.raises(tg.ShapeError, match="shape="):
        plot.reconstructions(nn.Sigmoid(), x)


def test_losses_from_your_own_loop_can_be_numbers_or_nodes():
    [curve] = plot.training_curves([3.0, tg.Value(2.0), tg.Tensor(1.0)]).get_lines()
    assert list(curve.get_ydata()) == [3, 2, 1]


def test_a_network_is_drawn_as_it_predicts_and_left_in_its_mode():
    network = nn.Sequential(nn.Linear(1, 4), nn.BatchNorm1d(4), nn.Dropout(), nn.Linear(4, 1))
    x, y = plot.derivative(network).get_lines()[0].get_data()
    assert network.training
    np.testing.assert_allclose(y, network.eval()(x[:, None]).data[:, 0], atol=1e-12)


def test_a_path_cannot_have_a_negative_number_of_steps():
    with pytest.raises(ValueError, match="steps"):
        plot.loss_surface(lambda a, b: a * b, steps=-1)


def test_a_custom_op_is_plotted_under_its_name():
    cube = tg.Op("cube", lambda x: x**3, lambda g, out, x: g * 3 * x**2)
    assert plot.derivative(cube).get_lines()[0].get_label() == "cube(x)"


def test_runs_without_validation_differ_in_their_dashes():
    one, other = plot.training_curves({"one": [2, 1], "other": [3, 2]}).get_lines()
    assert one.get_linestyle() != other.get_linestyle()
