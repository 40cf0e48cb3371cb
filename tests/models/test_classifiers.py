import copy
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import tinygrad_edu as tg
from tinygrad_edu import datasets, models, nn, optim

PROBABILISTIC = [models.LogisticRegression, models.SigmoidClassifier, models.MLPClassifier]
CLASSIFIERS = [models.Perceptron, models.LinearSVM, models.LeastSquaresClassifier, *PROBABILISTIC]

every_classifier = pytest.mark.parametrize("kind", CLASSIFIERS)
two_and_three = pytest.mark.parametrize("classes", [2, 3])


@every_classifier
@two_and_three
def test_it_learns_blobs(kind, classes):
    train, test = datasets.blobs(120, centers=classes).split()
    model = kind(2, classes)
    tg.fit(model, optim.Adam(model.parameters(), 0.1), *train, epochs=60)
    predictions = model.predict(test.x)
    assert (type(predictions), predictions.dtype) == (np.ndarray, np.int64)
    assert model.score(*test) == np.mean(predictions == test.y) > 0.95


@every_classifier
@two_and_three
@pytest.mark.parametrize(
    "form", [list, tg.Tensor, pd.Series, lambda y: y.astype(float), lambda y: y[:, None]]
)
def test_labels_come_in_any_form(kind, classes, form):
    x, y = datasets.blobs(9, centers=classes)
    model = kind(2, classes)
    assert model.loss(model(x) + 1, form(y)).item() == model.loss(model(x) + 1, y).item()
    assert model.score(pd.DataFrame(x), form(y)) == model.score(x.tolist(), y)


@every_classifier
@two_and_three
@pytest.mark.parametrize("label", [-1, -100, 3, 0.5])
def test_bad_labels_raise(kind, classes, label):
    model, x = kind(2, classes), np.eye(2)
    with pytest.raises(tg.LabelError, match=f"from 0 to {classes - 1}, but one is {label}"):
        model.loss(model(x), [0, label])
    with pytest.raises(tg.LabelError):
        model.score(x, [0, label])


@every_classifier
@two_and_three
def test_bad_shapes_raise(kind, classes):
    model, x = kind(2, classes), np.eye(2)
    with pytest.raises(tg.ShapeError, match="argmax"):
        model.loss(model(x), x)
    with pytest.raises(tg.ShapeError):
        model.loss(model(x), [1])
    with pytest.raises(tg.ShapeError, match="2 rows but y has 1"):
        model.score(x, [1])
    with pytest.raises(tg.ShapeError, match=r"pass \[x\]"):
        model.predict([1.0, 2.0])
    with pytest.raises(tg.ShapeError, match="expects 2 features"):
        model.predict(np.eye(3))
    with pytest.raises(tg.DataError, match="row 0, column 1"):
        model.predict([[1.0, np.nan]])


@every_classifier
@two_and_three
def test_float32_stays_float32(kind, classes):
    x, y = datasets.blobs(6, centers=classes)
    model = kind(2, classes).to(np.float32)
    assert model.loss(model(x.astype(np.float32)), y).dtype == np.float32


@pytest.mark.parametrize("kind", PROBABILISTIC)
@two_and_three
@pytest.mark.parametrize("scale", [1, 1e4])
def test_probabilities_add_up_and_agree_with_predict(kind, classes, scale):
    x, model = datasets.blobs(50, noise=2).x * scale, kind(2, classes)
    p = model.predict_proba(x)
    assert p.shape == (50, classes)
    assert p.sum(axis=1) == pytest.approx(1)
    assert np.array_equal(p[range(50), model.predict(x)], p.max(axis=1))


def test_the_sigmoid_classifier_shares_out_its_outputs():
    x, model = datasets.blobs(9).x, models.SigmoidClassifier(2, 3)
    a = model(x).sigmoid().data
    np.testing.assert_allclose(model.predict_proba(x), a / a.sum(axis=1, keepdims=True))


@pytest.mark.parametrize("kind", [*CLASSIFIERS[:3], models.SigmoidClassifier])
def test_more_classes_are_each_one_against_the_rest(kind):
    x, y = datasets.blobs(30, noise=2, centers=3)
    model, losses = kind(2, 3), []
    model.weight.data = tg.randn(3, 2).data
    for k in range(3):
        one = kind(2)
        one.weight.data, one.bias.data = model.weight.data[[k]], model.bias.data[[k]]
        losses.append(one.loss(one(x), y == k).item())
    assert model.loss(model(x), y).item() == pytest.approx(np.mean(losses))


def test_nan_weights_predict_nothing():
    model = models.LogisticRegression(2)
    model.bias.data[0] = np.nan
    with pytest.raises(ValueError, match="diverge"):
        model.predict(np.eye(2))


def test_any_network_can_be_a_classifier_and_predicts_in_eval_mode():
    model = models.ProbabilisticClassifier(nn.Sequential(nn.Dropout(0.9), nn.Flatten()), 4)
    assert model.predict(np.eye(4).reshape(4, 2, 2)).tolist() == [0, 1, 2, 3]
    assert model.network[0].training


@pytest.mark.parametrize("activation", [nn.Tanh, nn.Tanh(), tg.tanh])
def test_an_activation_is_a_class_a_layer_or_a_function(activation):
    model = models.MLPClassifier(2, hidden=3, activation=activation)
    w1, b1, w2, b2 = (p.data for p in model.parameters())
    np.testing.assert_allclose(model(np.eye(2)).data, np.tanh(w1.T + b1) @ w2.T + b2)


@every_classifier
def test_copies_predict_the_same(kind):
    model, x = kind(2, 3), datasets.blobs(20).x
    for twin in (copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        assert np.array_equal(twin(x).data, model(x).data)


@pytest.mark.parametrize(
    "call",
    [
        lambda x: models.LogisticRegression(200).predict_proba(x),
        lambda x: models.MLPClassifier(200).score(x, np.zeros(len(x))),
        lambda x: models.LinearRegression(200).predict(x),
        lambda x: models.Autoencoder(200, 2).score(x),
    ],
)
def test_a_memory_mapped_array_is_not_copied_whole(call, tmp_path):
    x = np.memmap(tmp_path / "x", np.float64, "w+", shape=(10_000, 200))
    tracemalloc.start()
    call(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 3


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: models.Perceptron(2, 1), "n_classes"),
        (lambda: models.Perceptron(0), "positive integer"),
        (lambda: models.LinearSVM(2, l2=-1), "l2"),
        (lambda: models.MLPClassifier(2, hidden=(0,)), "positive integer"),
        (lambda: models.MLPClassifier(2, activation="relu"), "nn.Tanh"),
        (lambda: models.Perceptron(2, basis=models.Polynomial), r"Polynomial\(2\)"),
    ],
)
def test_bad_settings(make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        make()
