"""Randomly composed expressions, in which any earlier node may be used again."""

import math
import operator

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tinygrad_edu as tg
from tinygrad_edu.nn import functional as F
from tinygrad_edu.ops import arithmetic, powers
from tinygrad_edu.testing import arrays, numbers

# Each step takes two earlier nodes. These work on Values and Tensors, and are defined everywhere.
SCALAR_STEPS = {
    "a + b": operator.add,
    "a - b": operator.sub,
    "a * b": operator.mul,
    "a / (1 + b²)": lambda a, b: a / (1 + b * b),
    "(1 + a²) ** tanh b": lambda a, b: (1 + a**2) ** b.tanh(),
    "2 - a / 3": lambda a, b: 2 - a / 3,
    "2 ** sin a": lambda a, b: 2 ** a.sin(),
    "exp(cos a)": lambda a, b: a.cos().exp(),
    "log(1 + a²)": lambda a, b: (a * a).log1p(),
    "hypot": lambda a, b: (a * a + b * b + 0.5).sqrt(),
    "sigmoid(a) b": lambda a, b: a.sigmoid() * b,
    "gelu": lambda a, b: F.gelu(a),
    "relu(a) + b": lambda a, b: a.relu() + b,
    "|a|": lambda a, b: abs(a),
    "maximum": tg.maximum,
    "where": lambda a, b: tg.where(a > 0.3, a * b, -b),
}
# These take and give 2 × 2 matrices.
MATRIX_STEPS = {
    "a @ b": operator.matmul,
    "a.T": lambda a, b: a.T,
    "a + row sums": lambda a, b: a + b.sum(1, keepdim=True),
    "a * mean": lambda a, b: a * b.mean(),
    "a * b[0]": lambda a, b: a * b[0],
    "picks": lambda a, b: a[[1, 1]] + a[0, 1] * a[:, ::-1],
    "softmax": lambda a, b: a.softmax(0) * b,
    "cat": lambda a, b: tg.cat([a, b, a])[1:5:2],
    "stack": lambda a, b: tg.stack([a, b], 1).prod(1),
    "cumsum": lambda a, b: a.reshape(-1).cumsum(0).view(2, 2),
    "a - max": lambda a, b: a - b.amax(0),
    "linear": lambda a, b: F.linear(a, b, a[0]),
    "cross_entropy": lambda a, b: b * F.cross_entropy(a, [1, 0]),
}
STEPS = SCALAR_STEPS | MATRIX_STEPS


def programs(steps):
    """Lines of (step, how far back its first operand is, and its second)."""
    line = st.tuples(st.sampled_from(list(steps)), st.integers(1, 3), st.integers(1, 6))
    return st.lists(line, min_size=3, max_size=7)


def run(program, *inputs):
    nodes = list(inputs)
    for step, a, b in program:
        nodes.append(STEPS[step](nodes[-a % len(nodes)], nodes[-b % len(nodes)]))
    return sum(nodes[len(inputs) :])


MODERATE = numbers(-1.5, 1.5)


@given(programs(SCALAR_STEPS), MODERATE, MODERATE)
def test_graphs_of_values_to_third_order(program, x, y):
    report = tg.gradcheck(lambda x, y: run(program, x, y), x, y, order=3)
    kinked = {"relu(a) + b", "|a|", "maximum", "where"} & {step for step, _, _ in program}
    assert kinked or report.judged == [2, 2, 2]


@given(programs(STEPS), arrays((2, 2), MODERATE), arrays((2,), MODERATE))
def test_graphs_of_tensors_to_second_order(program, x, y):
    report = tg.gradcheck(lambda x, y: run(program, x, y.expand(2, 2)), x, y, order=2)
    kinked = {"relu(a) + b", "|a|", "maximum", "where", "a - max"} & {s for s, _, _ in program}
    assert kinked or report.judged == [6, 6]


@given(programs(SCALAR_STEPS), MODERATE, MODERATE)
def test_values_and_tensors_agree_on_a_graph(program, x, y):
    values = [tg.Value(x), tg.Value(y)]
    tensors = [tg.Tensor(number, requires_grad=True) for number in (x, y)]
    results = [run(program, *leaves) for leaves in (values, tensors)]
    for result in results:
        result.backward()
    assert results[0].item() == pytest.approx(results[1].item(), rel=1e-10, abs=1e-12)
    expected = [0 if t.grad is None else t.grad.item() for t in tensors]
    assert [v.grad for v in values] == pytest.approx(expected, rel=1e-10, abs=1e-12)


@given(programs(STEPS), arrays((2, 2), MODERATE), arrays((2, 2), MODERATE))
def test_a_float32_graph_stays_float32(program, x, y):
    leaves = [tg.Tensor(data, requires_grad=True, dtype=np.float32) for data in (x, y)]
    total = run(program, *leaves).sum()
    slopes = tg.gradients(total, leaves, create_graph=True)
    assert {node.dtype for node in (total, *slopes)} == {np.dtype(np.float32)}


OPERATORS = {
    arithmetic.add: operator.add,
    arithmetic.sub: operator.sub,
    arithmetic.mul: operator.mul,
    arithmetic.div: operator.truediv,
    powers.power: operator.pow,
}
SINGULAR = [0.0, 1.0, -1.0, 2.0, -2.5, 0.5, 1e300, -1e-300, math.inf, -math.inf, math.nan]
# C's pow says that √-∞ is ∞, and NumPy's arrays that it is NaN. Nor has NaN⁰ any one slope.
NO_RIGHT_ANSWER = [(-math.inf, 0.5), (math.nan, 0.0)]


@pytest.mark.parametrize("op", OPERATORS, ids=lambda op: op.name)
@pytest.mark.parametrize("tracked", [(True, True), (True, False), (False, True)])
def test_the_quick_operators_of_value_agree_with_tensor_even_at_singular_points(op, tracked):
    def outcome(make, apply, pair):
        operands = [make(x) if wanted else x for x, wanted in zip(pair, tracked, strict=True)]
        out = apply(*operands)
        out.backward(-1.5)
        return [out.item(), *[float(x.grad) for x in operands if not isinstance(x, float)]]

    for pair in [(x, y) for x in SINGULAR for y in SINGULAR]:
        if op is powers.power and pair in NO_RIGHT_ANSWER:
            continue
        expected = outcome(lambda x: tg.Tensor(x, requires_grad=True), op, pair)
        for apply in (OPERATORS[op], op):
            found = outcome(tg.Value, apply, pair)
            np.testing.assert_allclose(found, expected, rtol=1e-12, err_msg=str(pair))


@pytest.mark.parametrize("reduction", [tg.sum, tg.mean, tg.amax, tg.amin, tg.max, tg.logsumexp])
def test_a_reduction_of_one_value_is_that_value(reduction):
    assert tg.value_and_grad(lambda x: 3 * reduction(x))(2.0) == (6.0, 3.0)
