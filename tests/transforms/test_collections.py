"""Differentiating by dicts, lists and tuples of arrays; and Jacobians of any size."""

from collections import namedtuple

import numpy as np
import pytest

import tinygrad_edu as tg
from tests.engine.kinds import close_to, tracked
from tinygrad_edu.ops.elementary import sin
from tinygrad_edu.transforms import jacobians

W, B = np.array([[1.0, 2.0], [3.0, 4.0]]), np.array([5.0, 6.0])
Layer = namedtuple("Layer", ["w", "b"])


@pytest.mark.parametrize("kind", [list, tuple, lambda parts: Layer(*parts)])
@pytest.mark.parametrize("other", [B, W, np.array(2.0), 2.0])
def test_a_sequence_of_arrays_gives_the_same_back(kind, other):
    found = tg.grad(lambda p: (p[0] ** 2).sum() + tg.mean(3 * p[1]))(kind([W, other]))
    assert type(found) is type(kind([W, other]))
    np.testing.assert_equal(list(found), [2 * W, np.full_like(other, 3 / np.size(other))])


def test_nested_collections_with_unused_parts():
    parameters = {"layers": [{"w": W, "b": [5, 6]}], "scale": 2, "unused": B}

    def f(p):
        return p["scale"] * (p["layers"][0]["w"] @ p["layers"][0]["b"]).sum()

    value, found = tg.value_and_grad(f)(parameters)
    wanted = {"layers": [{"w": [[10, 12]] * 2, "b": [8, 12]}], "scale": 56, "unused": [0, 0]}
    np.testing.assert_equal((value, found), (112, wanted))


def test_tracked_parameters_give_nodes():
    w = tracked(B)
    tg.grad(lambda p: (p["w"] ** 3).sum())({"w": w})["w"].sum().backward()
    assert w.grad == close_to(6 * B)


def test_jacobians_and_hessians_by_a_dict():
    def f(p):
        return (p["w"] ** 2).sum() * p["s"] ** 2

    point = {"w": B, "s": 3.0}
    np.testing.assert_equal(
        tg.jacobian(lambda p: p["w"] * p["s"])(point), {"w": 3 * np.eye(2), "s": B}
    )
    wanted = {"w": {"w": 18 * np.eye(2), "s": 12 * B}, "s": {"w": 12 * B, "s": 122}}
    np.testing.assert_equal(tg.hessian(f)(point), wanted)
    np.testing.assert_equal(tg.jacobian(tg.grad(f))(point), wanted)


def test_the_rows_go_through_in_one_pass(monkeypatch):
    calls, (rule,) = [], sin.rules
    monkeypatch.setattr(sin, "rules", (lambda *given: calls.append(1) or rule(*given),))
    x = np.linspace(0, 1, 100)
    assert tg.jacobian(tg.sin)(x) == close_to(np.diag(np.cos(x)))
    assert tg.jacobian(lambda a: (a * np.ones(50_000)).sin())(0.0) == close_to(np.ones(50_000))
    assert len(calls) == 2


def test_a_large_graph_takes_the_rows_in_parts(monkeypatch):
    monkeypatch.setattr(jacobians, "_ELEMENTS_AT_ONCE", 100)
    x = np.arange(7.0)
    assert tg.jacobian(lambda x: (x * x).cumsum(0))(x) == close_to(np.tri(7) * 2 * x)


def test_a_result_that_would_not_fit_in_memory_is_refused():
    with pytest.raises(ValueError, match=r"50,000 by 50,000.*jvp"):
        tg.hessian(lambda x: (x**3).sum())(np.ones(50_000))


def test_a_named_or_ragged_tuple_of_numbers_is_a_collection():
    Line = namedtuple("Line", "w b")
    assert tg.grad(lambda p: 3 * p.w + p.b)(Line(1.0, 2.0)).w == 3
    scale, weights = tg.grad(lambda p: p[0] * p[1].sum())((2.0, [3.0, 4.0]))
    assert (scale, weights.tolist()) == (7, [2, 2])
