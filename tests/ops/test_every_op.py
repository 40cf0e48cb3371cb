import pytest
from hypothesis import Phase, given, settings

import tinygrad_edu as tg
from tests.ops.domains import DOMAINS
from tinygrad_edu.ops import BUILTIN_OPS
from tinygrad_edu.testing import check_op

TESTED = sorted(BUILTIN_OPS.keys() & DOMAINS.keys())
RULES = [
    (name, i)
    for name in TESTED
    for i, rule in enumerate(BUILTIN_OPS[name].rules)
    if rule is not None
]


def test_every_op_has_a_domain():
    assert BUILTIN_OPS.keys() == DOMAINS.keys(), "add a line for each op to tests/ops/domains.py"


@pytest.mark.parametrize("name", TESTED)
def test_op_to_second_order(name):
    check_op(BUILTIN_OPS[name], DOMAINS[name], order=2, examples=settings().max_examples // 2)


def broken(op, i):
    """A copy of the op whose rule i is 1% too steep, and has a slope even where the op is flat."""

    def spoil(share, g):
        return share * 1.01 + 0.01 * tg.sum(g) * (share == 0)

    def rule(g, *operands, **options):
        share = op.rules[i](g, *operands, **options)
        return [spoil(part, g) for part in share] if op.joint else spoil(share, g)

    rules = [*op.rules[:i], rule, *op.rules[i + 1 :]]
    return type(op)(f"broken {op.name}", op.forward, *rules, integers=op.integers)


@pytest.mark.parametrize(("name", "i"), RULES)
def test_gradcheck_rejects_and_names_a_broken_rule(name, i):
    op = broken(BUILTIN_OPS[name], i)

    @settings(phases=[Phase.generate], max_examples=100, report_multiple_bugs=False)
    @given(DOMAINS[name])
    def survives(call):
        def buried(*operands):  # between sound ops, which must not get the blame
            operands = [-x if isinstance(x, tg.Tensor) else x for x in operands]
            return 3 * op(*operands, **call.options)

        tg.gradcheck(buried, *[tg.Tensor(-x) if x.dtype.kind == "f" else x for x in call.operands])

    with pytest.raises(tg.GradientMismatch) as caught:
        survives()
    assert caught.value.op == op.name
    assert op.joint or f"The rule for input {i} " in str(caught.value)
