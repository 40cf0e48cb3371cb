"""What a node can be made of, mixed with, and turned into."""

import math
import operator

import numpy as np
import pandas as pd
import pytest

import tinygrad_edu as tg
from tests.engine.kinds import close_to, each_kind, grad_of, tracked
from tinygrad_edu import Tensor, Value

ARITHMETIC = [operator.add, operator.sub, operator.mul, operator.truediv, operator.pow]


@pytest.mark.parametrize(
    ("data", "dtype"),
    [
        (1.5, np.float64),
        ([1, 2.5], np.float64),
        ([], np.float64),
        (range(3), np.int64),
        ([True], np.bool_),
        (np.ones(2, np.float32), np.float32),
        (np.ones(2, np.float16), np.float64),
        (np.ones(2, ">f8"), np.float64),
        (pd.DataFrame({"a": [1], "b": [True]}), np.float64),
        ([Tensor(1), Tensor(2)], np.int64),
    ],
)
def test_the_dtype_of_new_data(data, dtype):
    assert Tensor(data).dtype == dtype
    np.testing.assert_array_equal(Tensor(data).data, np.array(data, dtype))


@pytest.mark.parametrize("data", [7, np.int8(7), np.float32(7), np.array(7), Tensor(7)])
def test_a_value_holds_a_python_float(data):
    x = Value(data)
    x.grad = data
    assert (type(x.data), x.data, type(x.grad), x.grad) == (float, 7, float, 7)


@pytest.mark.parametrize(
    "make", [Value, lambda n: tracked([n]), lambda n: Tensor([n]).requires_grad_()]
)
def test_tracked_integers_become_floats(make):
    x = make(7)
    y = x / 2
    y.backward()
    assert (x.dtype, y.item(), grad_of(x)) == (np.float64, 3.5, 0.5)


def test_asking_for_integers_with_gradients_is_an_error():
    with pytest.raises(TypeError, match="only floats"):
        tracked([1], np.int64)


def test_sizes_are_not_mistaken_for_data():
    with pytest.raises(TypeError, match=r"tg\.zeros"):
        Tensor(2, 3)


@pytest.mark.parametrize("use", [Value, Tensor, Value(1.0).__add__, tracked(1.0).__rmul__, tg.exp])
@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("1.5", "'1.5'"),
        (b"1", "b'1'"),
        (None, "None"),
        (1j, "complex"),
        ([1.0, None], "None"),
        (np.array([1 + 0j]), "complex"),
        ([[1.0], [1.0, 2.0]], "ragged"),
        ({"a": 1}, "dict"),
    ],
)
def test_data_that_is_not_real_numbers(use, data, cause):
    with pytest.raises(tg.DataError, match=cause):
        use(data)


@each_kind
def test_a_bad_assignment_leaves_the_node_as_it_was(node):
    x = node(1.0)
    for name in ("data", "grad"):
        with pytest.raises(tg.DataError):
            setattr(x, name, "one")
    assert (x.item(), grad_of(x)) == (1, 0)


def test_a_value_is_one_number():
    with pytest.raises(ValueError, match=r"\(2,\).*Tensor"):
        Value([1.0, 2.0])


@each_kind
@pytest.mark.parametrize("constant", [2, np.float64(2), np.int64(2), np.array(2.0), np.array([2])])
def test_numpy_works_on_either_side_of_an_operator(node, constant):
    slopes = [(1, 1), (1, -1), (2, 2), (0.5, -2 / 9), (6, 8 * math.log(2))]
    for op, wanted in zip(ARITHMETIC, slopes, strict=True):
        x = node(3.0)
        left, right = op(x, constant), op(constant, x)
        assert (left.item(), right.item()) == close_to((op(3, 2), op(2, 3)), x)
        assert [np.sum(tg.gradients(y, [x])) for y in (left, right)] == close_to(list(wanted), x)


@pytest.mark.parametrize("holder", [list, np.array, pd.Series])
def test_a_sequence_on_the_left_gives_a_node(holder):
    x = tracked([1.0, 1.0])
    (np.array([1, 2]) @ (holder([3, 4]) * x)).backward()
    assert x.grad.tolist() == [3, 8]


@each_kind
@pytest.mark.parametrize(
    "name", ["exp", "log", "log1p", "expm1", "sqrt", "abs", "sin", "cos", "tanh", "sign"]
)
def test_a_ufunc_is_the_same_as_the_method(node, name):
    x = node(0.5)
    ours, numpys = getattr(x, name)(), getattr(np, name)(x)
    assert numpys.item() == ours.item() == close_to(getattr(np, name)(0.5), x)
    assert tg.gradients(numpys, [x]) == tg.gradients(ours, [x])


@pytest.mark.parametrize(
    "call",
    [
        np.asarray,
        np.mean,
        np.arctan,
        np.add.reduce,
        np.linalg.norm,
        lambda t: np.dot(t, t),
        lambda t: np.concatenate([t, t]),
        lambda t: np.exp(t, out=np.zeros(2)),
        lambda t: operator.iadd(np.zeros(2), t),
    ],
)
def test_any_other_numpy_call_needs_an_untracked_tensor(call):
    with pytest.raises(TypeError, match=r"\.data"):
        call(tracked([1.0, 2.0]))
    np.testing.assert_array_equal(call(Tensor([1.0, 2.0])), call(np.array([1.0, 2.0])))


@each_kind
@pytest.mark.parametrize("convert", [float, int, math.exp, math.sqrt])
def test_a_tracked_node_does_not_become_a_number_silently(node, convert):
    x = node(4.0)
    for tracked_node in (x, x * 1):
        with pytest.raises(TypeError, match=r"x\.exp\(\).*x\.item\(\)"):
            convert(tracked_node)
    assert convert(x.detach()) == convert(4.0)


@each_kind
def test_formatting(node):
    assert f"{node(2.0) / 3:.3f}" == "0.667"
    assert round((node(2.0) / 3).detach(), 1) == 0.7


@each_kind
@pytest.mark.parametrize(
    "nest", [lambda x: [x, x], lambda x: [[x], [x]], lambda x: (x.detach(), x)]
)
def test_a_tensor_of_tracked_nodes_points_to_stack(node, nest):
    with pytest.raises(TypeError, match="stack"):
        Tensor(nest(node(1.0)))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("swap", [1, -1])
def test_a_value_mixed_with_a_tensor(dtype, swap):
    v, t = Value(2.0), tracked([1.0, 3.0], dtype)
    y = operator.mul(*(v * v, t)[::swap])
    y.sum().backward()
    assert (y.dtype, type(v.grad), v.grad, t.grad.tolist()) == (dtype, float, 16, [4, 4])


@each_kind
def test_truth_and_comparisons_go_by_value(node):
    assert not node(0.0)
    assert node(2.0) == 2
    assert node(2.0) == node(2.0)
    assert node(2.0) != 3
    assert 1 < node(2.0) <= 2
    assert node(2.0) not in (None, "2")
    assert max(node(1.0), node(3.0), node(2.0)).item() == 3


@each_kind
def test_nodes_hash_by_identity(node):
    a, b = node(2.0), node(2.0)
    names = {a: "a", b: "b"}
    a.data += 1
    assert (names[a], names[b]) == ("a", "b")


@pytest.mark.parametrize("convert", [bool, Tensor.item])
def test_many_elements_are_not_one_number(convert):
    with pytest.raises(ValueError, match=r"single number.*\(2,\)"):
        convert(Tensor([1.0, 2.0]))


def test_float32_stays_float32_beside_python_numbers():
    x = tracked([1.0, 2.0], np.float32)
    y = (2**x / 3 + 0.1).clamp(min=0.5).mean() + tg.where(x > 1, x, 0.0).std()
    y.backward()
    assert y.dtype == x.grad.dtype == np.float32


def test_a_mix_promotes_and_each_gradient_has_its_tensors_dtype():
    single, double = tracked([1.0], np.float32), tracked([2.0])
    y = single * double
    y.backward()
    assert (y.dtype, single.grad.dtype, double.grad.dtype) == (np.float64, np.float32, np.float64)


def test_to_carries_gradients_only_between_floats():
    x = tracked([1.5])
    x.to(np.float32).backward()
    assert (x.grad.dtype, x.long().requires_grad, x.long().tolist()) == (np.float64, False, [1])
    with pytest.raises(TypeError, match="not complex128"):
        x.to(complex)


def test_an_integer_tensor_is_a_python_index():
    assert "abc"[Tensor(1)] == "b"


def test_repr():
    x = Value(2.0, label="x")
    (x * x).backward()
    assert repr(x) == "Value(data=2.0, grad=4.0, label='x')"
    t = Tensor([1.0], True, np.float32, "t")
    assert repr(t) == "Tensor([1.], dtype=float32, requires_grad=True, label='t')"
    assert repr(tracked([1.0]) * 2) == "Tensor([2.], op=mul)"


@pytest.mark.parametrize(
    ("ours", "built_in"),
    [
        (tg.ShapeError, ValueError),
        (tg.DataError, ValueError),
        (tg.DataError, TypeError),
        (tg.LabelError, ValueError),
        (tg.LabelError, IndexError),
        (tg.GraphError, RuntimeError),
        (tg.TrackedError, TypeError),
    ],
)
def test_errors_are_the_built_ins_that_users_would_catch(ours, built_in):
    assert issubclass(ours, built_in)
