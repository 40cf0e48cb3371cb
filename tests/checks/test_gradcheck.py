"""What gradcheck accepts, what it leaves alone, and what it does not fail."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import tinygrad_edu as tg
from tinygrad_edu import Op, Tensor, Value, gradcheck, nn
from tinygrad_edu.nn import functional as F

X = np.random.default_rng(0).normal(size=(4, 3))
wrong_square = Op("square", lambda x: x * x, lambda g, out, x: g * x)


@pytest.mark.parametrize(
    "x",
    [
        2.0,
        2,
        np.float32(2),
        np.int64(2),
        Value(2.0),
        Value(1.0) * 2,
        [2, 3],
        (2.0, 3.0),
        [[2.0], [3.0]],
        np.array([2, 3], np.uint8),
        np.array([2, 3], np.float16),
        Tensor([2, 3]),
        Tensor([2.0, 3.0], dtype=np.float32),
        Tensor([2.0, 3.0], dtype=np.float32, requires_grad=True),
        pd.Series([2.0, 3.0]),
        pd.DataFrame({"a": [2.0], "b": [3]}),
    ],
    ids=lambda x: type(x).__name__,
)
def test_any_kind_of_input_is_checked_in_float64(x):
    seen = set()

    def f(x):
        seen.add(x.dtype)
        return x * x

    report = gradcheck(f, x)
    assert report
    assert not report.unjudged
    assert seen == {np.dtype(np.float64)}
    with pytest.raises(tg.GradientMismatch):
        gradcheck(wrong_square, x)


@pytest.mark.parametrize("x", [0.7, Value(0.7), [0.7, 0.1]])
@pytest.mark.parametrize("constant", [np.float32([3, 5]), Tensor([3, 5], dtype=np.float32)])
def test_float32_constants_do_not_blunt_the_check(x, constant):
    slightly_wrong = Op("sin", np.sin, lambda g, out, x: g * tg.cos(x) * (1 + 2e-5))
    assert not gradcheck(lambda x: tg.sin(x * constant), x, order=2).unjudged
    with pytest.raises(tg.GradientMismatch):
        gradcheck(lambda x: slightly_wrong(x * constant), x)


def test_labels_indices_and_options_are_passed_on():
    def f(x, rows, labels, mask, dim, shape, reduction):
        scores = tg.where(mask, x, 0.0).cumsum(dim).reshape(shape)
        return F.cross_entropy(scores[rows], labels, reduction=reduction)

    report = gradcheck(f, X, [3, 3, 0], Tensor([0, 2, 1]), X > 0, 1, (4, 3), "sum")
    assert (report.judged, report.unjudged) == ([12], [])


def test_integers_are_checked_where_they_are_numbers():
    assert gradcheck(F.cross_entropy, [[1, 2], [3, 5]], [0, 1]).judged == [4]
    assert gradcheck(lambda a, b, dim: (a.exp() * b.exp()).sum(dim), [1], 2, 0).judged == [2]
    assert gradcheck(lambda x, n: x**n, -3.0, 2).unjudged == []
    product = Op("product", np.multiply, lambda g, out, x, y: g * y, lambda g, out, x, y: g * y)
    with pytest.raises(tg.GradientMismatch, match="rule for input 1"):
        gradcheck(product, 2.0, 3)


def test_collections_of_inputs_and_of_outputs():
    def f(values, named):
        return values[0] * values[1], {"rows": named["w"] * values[0]}

    assert gradcheck(f, [Value(2.0), Value(3.0)], {"w": X}, order=2).judged == [14, 14]
    with pytest.raises(tg.GradientMismatch, match=r"at xs\[1\] = 3\. For the slope of f\[1\]"):
        gradcheck(lambda xs: [xs[0], wrong_square(xs[1])], [Value(2.0), Value(3.0)])


def test_a_node_given_twice_or_reached_by_another_name_is_one_variable():
    w = Tensor([2.0, 3.0], requires_grad=True)
    assert gradcheck(lambda a, b: a * b, w, w).judged == [2]
    with pytest.raises(tg.GradientMismatch):
        gradcheck(lambda _: wrong_square(w), w)


def test_nodes_from_before_the_check_are_constants():
    w = Value(2.0)
    earlier = w * 5
    assert gradcheck(lambda w: w * w * earlier, w, order=2).judged == [1, 1]


@pytest.mark.parametrize("how", ["module", "argument", "closure", "method", "helper"])
@pytest.mark.parametrize("middle", [tg.tanh, wrong_square])
def test_a_modules_parameters_are_checked_and_nothing_is_changed(how, middle):
    class Network(nn.Module):
        def __init__(self):
            self.layers = nn.Sequential(nn.Linear(3, 2), nn.BatchNorm1d(2), nn.Dropout(0.3))

        def forward(self, x):
            return middle(self.layers(x))

    model = Network().to(np.float32)
    x = Tensor(X, requires_grad=True, dtype=np.float32)
    model(x).sum().backward()
    leaves = [x, *model.parameters()]
    state, grads, array = model.state_dict(), [p.grad.copy() for p in leaves], x.data
    held = SimpleNamespace(models=[model], spare=nn.Linear(1, 1))

    def helper(x):
        return held.models[0](x)

    arguments = {
        "module": (model, x),
        "argument": (lambda m, x: m(x), model, x),
        "closure": (lambda x: model(x).sum(), x),
        "method": (model.forward, x),
        "helper": (lambda x: helper(x), x),
    }[how]

    tg.manual_seed(1)
    if middle is wrong_square:
        with pytest.raises(tg.GradientMismatch):
            gradcheck(*arguments)
    else:
        assert gradcheck(*arguments).judged == [12 + 8 + 4]
    after = tg.rand(1).item()
    tg.manual_seed(1)
    assert after == tg.rand(1).item()
    assert x.data is array
    np.testing.assert_array_equal(array, X.astype(np.float32), strict=True)
    for name, now in model.state_dict().items():
        np.testing.assert_array_equal(now, state[name], strict=True)
    for leaf, grad in zip(leaves, grads, strict=True):
        np.testing.assert_array_equal(leaf.grad, grad, strict=True)


def test_a_function_may_write_to_its_inputs_or_take_gradients_itself():
    def f(x):
        (x * x).sum().backward()
        (slope,) = tg.gradients((x**3).sum(), [x], create_graph=True)
        x.data[:] = 0
        return slope

    x, plain = Tensor([1.0, 2.0], requires_grad=True), np.array([1.0, 2.0])
    assert gradcheck(f, x).judged == gradcheck(f, plain).judged == [2]
    assert (x.tolist(), x.grad, plain.tolist()) == ([1, 2], None, [1, 2])


def test_it_works_under_no_grad():
    with tg.no_grad():
        assert gradcheck(tg.tanh, 0.3)
        assert not tg.is_grad_enabled()


def test_any_order():
    assert gradcheck(lambda x, y: (x * y).sin() / y, 0.3, 1.2, order=4).judged == [2] * 4


@pytest.mark.parametrize(
    ("f", "x", "reason"),
    [
        (tg.relu, 0.0, "kink"),
        (tg.abs, 0.0, "kink"),
        (tg.sign, 0.0, "jump"),
        (lambda x: x.clamp(-1, 1), 1.0, "kink"),
        (lambda x: x if x > 0 else -2 * x, 0.0, "kink"),
        (lambda x: x.relu() - (-x).relu(), 0.0, "'relu' is at a kink"),
        (lambda x: (x**4).sqrt() + x, 0.0, "inside f"),
        (lambda x: x if x else 0 * x, 0.0, "kink"),
        (tg.sqrt, 0.0, "not finite"),
        (tg.log, -1.0, "not finite"),
        (tg.exp, 1000.0, "not finite"),
        (tg.tanh, np.nan, "not finite"),
        (tg.sin, 1e30, "rounding"),
        (Op("sin", np.sin, lambda g, out, x: 0 * g), 1e30, "rounding"),
        (lambda x: (x * 1e20 - x * 1e20) + x, 0.3, "rounding"),
        (lambda x: x + 1e20, 1.0, "rounding"),
        (lambda x: F.binary_cross_entropy_with_logits(x, 1.0), 40.0, "rounding"),
        (lambda x: x > 0, 1.0, "not computed from it"),
    ],
)
def test_what_cannot_be_judged_is_neither_a_failure_nor_a_success(f, x, reason):
    report = gradcheck(f, x)
    assert not report
    assert reason in report.unjudged[0].reason
    assert "nothing could be judged" in str(report)


def test_the_report_names_the_points_that_it_could_not_judge():
    report = gradcheck(lambda x: x.relu() + x.log1p(), [[1.0, 0.0], [-3.0, 1e-9]])
    assert report.judged == [2]
    assert [doubt.where for doubt in report.unjudged] == ["x[0, 1] = 0", "x[1, 0] = -3"]
    assert "And 2 more" in str(gradcheck(tg.abs, np.zeros(10)))
    assert not gradcheck(tg.tanh, np.zeros(0))


def test_ties_and_masks():
    assert gradcheck(lambda x: x.amax(), [2.0, 1.0, 2.0]).judged == [1]
    assert gradcheck(lambda x: F.cross_entropy(x, [0]), [[0, 1, -np.inf]]).judged == [2]
    assert gradcheck(lambda x: tg.where(x > 0, x.sqrt(), x), [-2.0, 9.0], order=2).judged == [2, 2]


FUNCTIONS = {
    "sin": tg.sin,
    "exp": tg.exp,
    "log": tg.log,
    "tanh": tg.tanh,
    "gelu": F.gelu,
    "elu": F.elu,
    "reciprocal": lambda x: 1 / x,
    "cube": lambda x: x**3,
    "1 - cos": lambda x: 1 - x.cos(),
    "naive softplus": lambda x: (1 + x.exp()).log(),
    "staircase": lambda x: (x + 1e12) - 1e12,
    "ripple": lambda x: x + 1e-9 * (1e9 * x).sin(),
    "narrow clamp": lambda x: x.clamp(-1e-20, 1e-20) + 1,
    "through float32": lambda x: (x * np.ones(1)).float().sin(),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_no_magnitude_fails_a_correct_function(name):
    points = [0.0, 1e-300, -1e-20, 1e-8, 0.3, -9.0, 20.0, -40.0, 700.0, 1e8, 1e20, 1e300]
    reports = [gradcheck(FUNCTIONS[name], x, order=2) for x in points]
    assert any(reports)


def test_a_large_input_costs_few_evaluations():
    calls = []

    def f(x):
        calls.append(None)
        return x.tanh().sum(0)

    assert gradcheck(f, np.random.default_rng(0).normal(size=(300, 100))).judged == [30_000]
    assert len(calls) < 300


def test_a_large_input_says_which_stretch_holds_a_kink():
    x = np.linspace(1, 2, 1600)
    x[250] = 0
    report = gradcheck(tg.relu, x)
    assert report.judged[0] + sum(doubt.size for doubt in report.unjudged) == 1600
    assert [doubt.where for doubt in report.unjudged] == ["97 elements from x[200] to x[299]"]


@pytest.mark.parametrize(
    ("arguments", "options", "error", "message"),
    [
        ((Value(1.0),), {}, TypeError, "needs a function"),
        ((tg.tanh, 1.0), {"order": 0}, ValueError, "order"),
        ((tg.tanh, 1.0), {"order": 1.5}, ValueError, "order"),
        ((tg.tanh, 1.0), {"eps": 1e-3}, TypeError, "eps"),
        ((lambda: 1.0,), {}, ValueError, "nothing to differentiate"),
        ((lambda x: None, 1.0), {}, TypeError, "returned None"),
        ((lambda x: x * np.random.default_rng().random(), 1.0), {}, ValueError, "two different"),
        ((tg.tanh, [[1.0], [1.0, 2.0]]), {}, tg.DataError, "ragged"),
        ((lambda x: x.missing, 1), {}, AttributeError, "'Value' object has no attribute"),
        ((lambda x: x @ x, X), {}, tg.ShapeError, "matmul"),
    ],
)
def test_bad_input(arguments, options, error, message):
    with pytest.raises(error, match=message):
        gradcheck(*arguments, **options)


def test_a_nan_is_excused_at_a_kink_but_not_where_there_is_a_slope():
    hypot = Op(
        "hypot", np.hypot, lambda g, out, a, b: g * a / out, lambda g, out, a, b: g * b / out
    )
    assert gradcheck(hypot, [0.0, 0.0], [[0.0], [1.0]])
    with pytest.raises(tg.GradientMismatch):
        gradcheck(Op("square", np.square, lambda g, out, x: g * 2 * out / x), [0.0, 1.0])
