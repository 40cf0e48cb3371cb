"""`gradients`, `grad`, `value_and_grad`, `jacobian` and `hessian`."""

import math

import numpy as np
import pytest

import tinygrad_edu as tg
from tests.engine.kinds import close_to, each_kind, grad_of, tracked
from tinygrad_edu import Tensor, Value, nn
from tinygrad_edu.nn import functional as F

A = np.array([[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]])


@each_kind
def test_gradients_leaves_grad_alone(node):
    x, unused = node(3.0), node(1.0)
    x.grad = 7.0
    h = x * 2
    y = h * x
    found = tg.gradients(y, [x, h, y, unused, x])
    assert found == [12, 3, 1, 0, 12]
    assert all(isinstance(x.data, type(g)) and np.shape(g) == x.shape for g in found)
    assert (grad_of(x), grad_of(h), grad_of(y)) == (7, 0, 0)


def test_the_gradients_returned_are_separate_arrays():
    p, q = tracked([1.0, 2.0]), tracked([1.0, 2.0])
    first, second = tg.gradients((p + q).sum(), [p, q])
    first *= 5
    assert second.tolist() == [1, 1]


@each_kind
def test_a_polynomial_can_be_differentiated_until_it_vanishes(node):
    x = node(2.0)
    y, found = x**3, []
    for _ in range(5):
        (y,) = tg.gradients(y, [x], create_graph=True)
        found.append(y.item())
    assert found == [12, 12, 6, 0, 0]


def test_a_penalty_on_a_gradient_trains_the_weights():
    layer, x = nn.Linear(2, 1), tracked([1.0, 2.0])
    (slope,) = tg.gradients(layer(x), [x], create_graph=True)
    (slope**2).sum().backward()
    assert layer.weight.grad == close_to(2 * layer.weight.data)


def test_a_given_gradient_can_itself_be_differentiated_by():
    x, v = tracked([1.0, 1.0, 1.0]), tracked([1.0, 0.0])
    (pulled,) = tg.gradients(A @ x, [x], create_graph=True, gradient=v)
    assert pulled.tolist() == [1, 2, 3]
    assert tg.gradients(pulled, [v], gradient=[0, 0, 1])[0].tolist() == [3, 6]


def test_gradients_refuses_what_it_cannot_answer():
    x = tracked([1.0, 2.0])
    with pytest.raises(RuntimeError, match=r"input 1 is not tracked.*requires_grad"):
        tg.gradients(x.sum(), [x, Tensor(1.0)])
    with pytest.raises(RuntimeError, match=r"shape \(2,\)"):
        tg.gradients(x * 2, [x])
    with pytest.raises(TypeError, match="not float"):
        tg.gradients(x.sum().item(), [x])


@pytest.mark.parametrize("x", [3, 3.0, np.float64(3), np.int64(3)])
def test_numbers_in_floats_out(x):
    found = tg.value_and_grad(lambda x: x * x)(x)
    assert (found, list(map(type, found))) == ((9, 6), [float, float])


@pytest.mark.parametrize("x", [[1, 2], np.array([1, 2]), Tensor([1.0, 2.0]), np.float32([1, 2])])
def test_arrays_in_arrays_out(x):
    value, slope = tg.value_and_grad(lambda x: (x * x).sum())(x)
    assert (type(value), value, type(slope), slope.tolist()) == (float, 5, np.ndarray, [2, 4])
    assert (slope.dtype == np.float32) == (getattr(x, "dtype", None) == np.float32)


def test_argnums_and_keywords():
    def f(x, y, scale=1):
        return scale * x * y**2

    assert tg.grad(f, 1)(2.0, 3.0) == tg.grad(f, -1)(2.0, 3.0) == 12
    assert tg.grad(f, (1, 0))(2.0, 3.0, scale=10) == (120, 90)
    with pytest.raises(TypeError, match=r"argnums=2.*2 positional"):
        tg.grad(f, 2)(2.0, 3.0)


@pytest.mark.parametrize("other", ["text", None, {"a": 1}, nn.Linear(2, 3).parameters()])
def test_other_arguments_are_passed_as_they_are(other):
    def f(given, x):
        assert given is other
        return x * x

    assert tg.grad(f, 1)(other, 3.0) == 6


def test_a_constant_function_has_slope_zero():
    assert tg.value_and_grad(lambda x: 5.0)(1.0) == (5, 0)
    assert tg.hessian(lambda x: x.sum())([1.0, 2.0]).tolist() == [[0, 0], [0, 0]]


def test_python_control_flow():
    def halved(x):
        while x > 1:
            x = x / 2
        return x

    assert tg.grad(halved)(5.0) == 1 / 8


def test_grad_of_many_outputs_points_to_jacobian():
    with pytest.raises(RuntimeError, match=r"\(2,\).*jacobian"):
        tg.grad(tg.exp)([1.0, 2.0])


def test_grad_works_under_no_grad_and_touches_no_parameter():
    layer = nn.Linear(2, 1)
    with tg.no_grad():
        slope = tg.grad(layer)([1.0, 2.0])
        assert not tg.is_grad_enabled()
    assert (slope.tolist(), layer.weight.grad) == (layer.weight.tolist()[0], None)


@pytest.mark.parametrize("x", [0.7, np.array(0.7), [0.7]])
def test_derivatives_of_any_order(x):
    f = tg.sin
    for order in range(1, 7):
        f = tg.grad(f)
        assert np.sum(f(x)) == close_to(math.sin(0.7 + order * math.pi / 2))


@pytest.mark.parametrize("one", [1.0, np.ones(1)])
@pytest.mark.parametrize(
    ("f", "slope"),
    [
        (lambda x: x * tg.grad(lambda y: x + y)(1.0), 1),
        (lambda x: x * tg.grad(lambda y: x + y)(x), 1),
        (lambda x: x * tg.grad(lambda y: x * y)(x), 2),
        (lambda x: tg.grad(lambda y: x * y * y)(x * x), 6),
        (lambda x: tg.grad(lambda y: x * x)(2.0) + x, 1),
        (lambda x: tg.value_and_grad(lambda y: x * y)(3.0)[0], 3),
        (lambda x: tg.grad(lambda y: tg.grad(lambda z: x * y * z * z)(y))(x), 8),
    ],
)
def test_nested_calls_keep_their_variables_apart(one, f, slope):
    assert tg.grad(f)(one) == slope


@each_kind
def test_a_tracked_argument_gives_a_node(node):
    x = node(2.0)
    tg.grad(lambda x: x**3)(x).backward()
    assert grad_of(x) == 12


def test_a_constant_tensor_gives_a_node_if_the_function_uses_parameters():
    w = tracked(3.0)
    tg.grad(lambda x: w * x * x)(Tensor(2.0)).backward()
    assert w.grad == 4


def test_an_exception_inside_does_not_leave_the_next_call_nested():
    with pytest.raises(IndexError):
        tg.grad(lambda x: x[5])([1.0])
    assert type(tg.grad(lambda x: x * x)(1.0)) is float


@pytest.mark.parametrize(
    ("f", "x", "wanted"),
    [
        (lambda x: A @ x, np.ones(3), A),
        (lambda x: x.T, A, np.eye(6).reshape(2, 3, 2, 3).transpose(1, 0, 2, 3)),
        (lambda x: x * A, 2.0, A),
        (lambda x: x.sum(), A, np.ones((2, 3))),
        (lambda x: [x[0] * x[1], x[1]], [2.0, 3.0], [[3, 2], [0, 1]]),
        (lambda x: [x * x, 3 * x], 2.0, [4, 3]),
        (lambda x: x, [2.0, 3.0], np.eye(2)),
        (lambda x: A, [2.0], np.zeros((2, 3, 1))),
        (lambda x: x[:0], [2.0, 3.0], np.zeros((0, 2))),
    ],
)
def test_a_jacobian_has_the_shape_of_the_output_and_then_of_the_input(f, x, wanted):
    np.testing.assert_array_equal(tg.jacobian(f)(x), np.array(wanted, float), strict=True)


def test_the_hessian_of_cross_entropy():
    z = np.array([0.5, -1.0, 2.0])
    p = np.exp(z) / np.exp(z).sum()
    assert tg.hessian(lambda z: F.cross_entropy(z, 1))(z) == close_to(np.diag(p) - np.outer(p, p))


def test_blocks_for_several_arguments():
    def f(w, b):
        return (w * w).sum() * b**2

    (ww, wb), (bw, bb) = tg.hessian(f, (0, 1))([1.0, 2.0], 3.0)
    assert (ww.tolist(), wb.tolist(), bw.tolist(), bb) == ([[18, 0], [0, 18]], *[[12, 24]] * 2, 10)
    by_w, by_b = tg.jacobian(f, (0, 1))([1.0, 2.0], 3.0)
    assert (by_w.tolist(), by_b) == ([18, 36], 30)


def test_the_transforms_nest_in_each_other():
    def f(x):
        return (x**4).sum()

    x = np.array([1.0, 2.0])
    assert tg.jacobian(tg.grad(f))(x) == close_to(np.diag(12 * x**2))
    assert tg.grad(lambda x: tg.hessian(f)(x).sum())(x) == close_to(24 * x)
    assert tg.jacobian(tg.hessian(f))(x)[1, 1].tolist() == [0, 48]


def test_a_scalar_network_is_differentiated_by_its_input():
    neuron = nn.scalar.Neuron(2, activation="tanh")
    neuron.w = [Value(1.0), Value(-2.0)]
    h = math.tanh(0.5)
    curvature = -2 * h * (1 - h * h) * np.outer([1, -2], [1, -2])
    assert tg.hessian(neuron)([1.0, 0.25]) == close_to(curvature)
