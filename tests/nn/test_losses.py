from math import exp, inf, log, nan, pi

import numpy as np
import pandas as pd
import pytest

import tinygrad_edu as tg
from tests.engine.kinds import close_to, each_kind, grad_of, gradient, tracked
from tinygrad_edu import Tensor, Value, nn
from tinygrad_edu.nn import functional as F


def gaussian(output, target, **options):
    return F.gaussian_nll_loss(output, target, 4.0, **options)


BINARY = [F.binary_cross_entropy, F.binary_cross_entropy_with_logits]
MARGIN = [F.hinge_loss, F.perceptron_loss, F.zero_one_loss]
CLASSES = [F.cross_entropy, F.nll_loss]
ELEMENTWISE = [F.mse_loss, F.l1_loss, F.huber_loss, gaussian, *BINARY, *MARGIN]
SCORES = np.log([[0.5, 0.25, 0.25], [0.1, 0.1, 0.8]])


@each_kind
@pytest.mark.parametrize(
    ("loss", "output", "target", "value", "slope"),
    [
        (F.mse_loss, 3, 1, 4, 4),
        (F.l1_loss, -3, 1, 4, -1),
        (F.l1_loss, 1, 1, 0, 0),
        (F.huber_loss, 1.5, 1, 0.125, 0.5),
        (F.huber_loss, -2, 1, 2.5, -1),
        (gaussian, 3, 1, log(2) + 0.5, 0.5),
        (F.binary_cross_entropy, 0.25, 1, log(4), -4),
        (F.binary_cross_entropy, 0, 1, 100, -1e12),
        (F.binary_cross_entropy, 1, 1, 0, 0),
        (F.binary_cross_entropy_with_logits, 0, 0, log(2), 0.5),
        (F.binary_cross_entropy_with_logits, 800, 0, 800, 1),
        (F.binary_cross_entropy_with_logits, -800, 0.25, 200, -0.25),
        (F.binary_cross_entropy_with_logits, inf, 1, 0, 0),
        (F.hinge_loss, 0.5, -1, 1.5, 1),
        (F.hinge_loss, 1, 1, 0, 0),
        (F.perceptron_loss, -2, 1, 2, -1),
        (F.perceptron_loss, 0, -1, 0, 1),
        (F.zero_one_loss, 0, 1, 1, 0),
        (F.zero_one_loss, -2, -1, 0, 0),
    ],
)
def test_value_and_slope(node, loss, output, target, value, slope):
    x = node(output)
    y = loss(x, np.full(x.shape, target, x.dtype) if x.shape else target)
    y.backward()
    assert (type(y), y.dtype, y.shape) == (type(x), x.dtype, ())
    assert (y.item(), grad_of(x)) == close_to((value, slope), x)


@pytest.mark.parametrize("loss", ELEMENTWISE + CLASSES)
def test_reductions(loss):
    output, target = [[0.2, 0.7], [0.9, 0.4]], [1, 0] if loss in CLASSES else np.ones((2, 2))
    each = loss(output, target, reduction="none").data
    assert each.shape == np.shape(target)
    assert loss(output, target).item() == close_to(each.mean())
    assert loss(output, target, reduction="sum").item() == close_to(each.sum())
    with pytest.raises(ValueError, match="'mean', 'sum' or 'none', not 'average'"):
        loss(output, target, reduction="average")


@pytest.mark.parametrize("loss", ELEMENTWISE + CLASSES)
@pytest.mark.parametrize("shapes", [[(3, 1), (3,)], [(3,), (3, 1)], [(3, 2), (2,)], [(), (3,)]])
@pytest.mark.parametrize("label", [0, 1])
def test_shapes_that_would_broadcast_are_refused(loss, shapes, label):
    with pytest.raises(tg.ShapeError) as raised:
        loss(tracked(np.full(shapes[0], 0.5)), np.full(shapes[1], label))
    assert "{} and {}".format(*shapes) in str(raised.value)


@pytest.mark.parametrize(
    ("loss", "bad"),
    [(loss, bad) for loss in CLASSES for bad in (-1, 3, 1.5, nan)]
    + [(loss, bad) for loss in BINARY for bad in (-1, 2, nan)]
    + [(loss, bad) for loss in MARGIN for bad in (0, 0.5, 2, nan)],
)
def test_a_bad_label_is_named(loss, bad):
    with pytest.raises(tg.LabelError, match=f"one is {bad}"):
        loss(SCORES if loss in CLASSES else [0.5, 0.5], [1, bad])


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: F.binary_cross_entropy([2.5], [1]), "2.5.*with_logits"),
        (lambda: F.cross_entropy([1.0, 2.0, 3.0], [0, 1, 1]), "one-hot.*with_logits"),
        (lambda: F.cross_entropy([[1.0], [2.0]], [[0], [1]]), "each of two or more classes"),
        (lambda: F.cross_entropy(SCORES, SCORES), "probabilities"),
        (lambda: F.cross_entropy(SCORES, np.exp(SCORES), ignore_index=0), "ignore_index"),
        (lambda: F.cross_entropy(SCORES, [0, 1], [1, 2]), "each of 3 classes"),
        (lambda: F.cross_entropy(SCORES, [0, 1], label_smoothing=2), "label_smoothing"),
        (lambda: F.binary_cross_entropy([0.5, 0.5], [1, 1], [[1], [2]]), r"weight.*\(2, 1\)"),
        (lambda: BINARY[1]([0.5], [1], pos_weight=[1, 2]), r"pos_weight.*\(2,\)"),
        (lambda: F.huber_loss([1.0], [1.0], delta=0), "delta"),
        (lambda: F.gaussian_nll_loss([1.0], [1.0], [-1.0]), "variance cannot be -1"),
        (lambda: F.gaussian_nll_loss([1.0], [1.0], [[1.0]]), r"var.*\(1, 1\)"),
    ],
)
def test_mistakes_are_explained(mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("one_hot", [False, True])
@pytest.mark.parametrize(
    ("scores", "label", "value", "slopes"),
    [([900, -900], 1, 1800, [1, -1]), ([0, 0, -inf], 0, log(2), [-0.5, 0.5, 0])],
)
def test_cross_entropy_of_extreme_scores(dtype, one_hot, scores, label, value, slopes):
    z = tracked([scores], dtype)
    y = F.cross_entropy(z, F.one_hot([label], len(scores)) if one_hot else [label])
    y.backward()
    assert (y.item(), z.grad.tolist()) == (close_to(value, z), [slopes])


@each_kind
@pytest.mark.parametrize("size", [60, 800, 12, 5])
@pytest.mark.parametrize("sigmoid", [tg.sigmoid, nn.Sequential(nn.Sigmoid())])
def test_binary_cross_entropy_of_a_saturated_sigmoid(node, size, sigmoid):
    for sign, target in [(-1, 1), (1, 0)]:
        z = node(sign * size)
        y = F.binary_cross_entropy(sigmoid(z), np.full(z.shape, target) if z.shape else target)
        y.backward()
        assert y.item() == close_to(size + log(1 + exp(-size)), z)
        assert grad_of(z) == close_to(sign / (1 + exp(-size)), z)


@pytest.mark.parametrize(
    "move",
    [
        lambda p: p.squeeze(1),
        lambda p: p.T[0].clone(),
        lambda p: p[[0, 1], 0],
        lambda p: tg.cat(list(p)),
        lambda p: [p[0, 0], p[1, 0]],
    ],
)
@pytest.mark.parametrize("is_tracked", [True, False])
def test_the_logit_is_found_behind_reshaping(move, is_tracked):
    z = Tensor([[60.0], [-60.0]], is_tracked)
    assert F.binary_cross_entropy(move(z.sigmoid()), [0, 1]) == 60


@pytest.mark.parametrize("is_tracked", [True, False], ids=["itself", "view"])
def test_a_probability_that_was_overwritten_is_taken_as_it_is(is_tracked):
    p = Tensor([60.0], is_tracked).sigmoid()
    array, given = p.data, p if is_tracked else p[:]
    array[0] = 0.5
    assert F.binary_cross_entropy(given, [0]).item() == close_to(log(2))


@each_kind
def test_the_probability_gets_its_own_gradient(node):
    p = node(log(1 / 3)).sigmoid()
    y = F.binary_cross_entropy(p, tg.ones_like(p))
    y.backward()
    assert (grad_of(p), np.sum(tg.gradients(y, [p]))) == close_to((-4, -4), p)


@pytest.mark.parametrize("loss", CLASSES)
@pytest.mark.parametrize("holder", [list, np.uint8, np.float32, Tensor, pd.Series])
def test_labels_of_any_kind(loss, holder):
    assert loss(SCORES, holder([0, 2])).item() == close_to(-log(0.5 * 0.8) / 2)


@pytest.mark.parametrize("loss", CLASSES)
def test_class_weights_and_ignored_labels(loss):
    wanted = -(3 * log(0.5) + 0.5 * log(0.8)) / 3.5
    assert loss(SCORES, [0, 2], [3, 9, 0.5]).item() == close_to(wanted)
    for labels, options in [([0, -100], {}), ([0, 2], {"ignore_index": 2})]:
        z = tracked([SCORES[0], [nan] * 3])
        y = loss(z, labels, **options)
        y.backward()
        assert (y.item(), z.grad[1].tolist()) == (close_to(log(2)), [0, 0, 0])


def test_label_smoothing_is_a_soft_target():
    smooth = np.array([[0.8, 0.1, 0.1], [0.1, 0.1, 0.8]])
    wanted = close_to(-(smooth * SCORES).sum() / 2)
    assert F.cross_entropy(SCORES, [0, 2], label_smoothing=0.3).item() == wanted
    assert F.cross_entropy(SCORES, smooth).item() == wanted


def test_a_class_at_each_place():
    found = F.cross_entropy(SCORES.T[None], [[0, 2]], reduction="none")
    assert found.data == close_to(-np.log([[0.5, 0.8]]))


def test_pos_weight_scales_only_the_positive_term():
    found = BINARY[1]([0.0] * 3, [0, 0.5, 1], [1, 1, 10], reduction="none", pos_weight=3)
    assert found.data == close_to(np.array([1, 2, 30]) * log(2))


@pytest.mark.parametrize(
    "loss",
    [
        lambda z: F.cross_entropy(z, [0, 1], weight=[0.5, 1.5]),
        lambda z: F.binary_cross_entropy_with_logits(z, np.full((2, 2), 0.5), pos_weight=2),
    ],
)
def test_integer_scores_do_not_round_the_options(loss):
    assert loss([[1, 2], [3, 1]]) == loss([[1.0, 2.0], [3.0, 1.0]])


def test_gaussian_options():
    assert gaussian([1.0], [1.0], full=True).item() == close_to(log(8 * pi) / 2)
    assert F.gaussian_nll_loss([1.0], [1.0], [0.0], eps=0.25).item() == close_to(-log(2))
    assert gradient(lambda var: F.gaussian_nll_loss([3.0], [1.0], var), [2.0]) == [-0.25]


@pytest.mark.parametrize(
    ("loss", "output", "slopes"),
    [
        (F.mse_loss, [1, 0], [-1.5, 1.5]),
        (F.l1_loss, [1, 0], [-1, 1]),
        (F.huber_loss, [9, 0], [-1, 0.75]),
        (gaussian, [1, 0], [-0.1875, 0.1875]),
        (F.binary_cross_entropy, [0.5, 0.2], [0, log(4)]),
        (F.binary_cross_entropy_with_logits, [2, -3], [-2, 3]),
        (F.cross_entropy, [0, log(3)], [log(4), log(4 / 3)]),
    ],
)
def test_a_tracked_target_gets_a_gradient(loss, output, slopes):
    assert gradient(lambda t: loss(output, t, reduction="sum"), [0.25, 0.75]) == close_to(slopes)


def test_a_list_of_values_is_an_output():
    scores = [Value(0.0), Value(0.0)]
    (F.cross_entropy(scores, 1) + F.hinge_loss(scores, [1, 1])).backward()
    assert [z.grad for z in scores] == [0, -1]


def test_a_loss_module_keeps_its_options():
    loss = nn.CrossEntropyLoss([1.0, 2.0, 3.0], reduction="sum")
    assert loss(SCORES, [0, 2]) == F.cross_entropy(SCORES, [0, 2], [1, 2, 3], reduction="sum")
    assert (list(loss.state_dict()), loss.parameters()) == (["weight"], [])
    assert repr(nn.HuberLoss(delta=2)) == "HuberLoss(reduction='mean', delta=2)"


@pytest.mark.parametrize("make", [lambda: nn.MSELoss([1.0], [2.0]), lambda: nn.L1Loss(reduce=True)])
def test_a_loss_module_refuses_other_arguments(make):
    with pytest.raises(TypeError, match="argument"):
        make()
