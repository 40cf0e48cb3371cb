"""What must hold for every call of an op."""

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import Any

import hypothesis
import numpy as np
from hypothesis import strategies as st
from numpy.typing import ArrayLike, DTypeLike

from ..checks.gradcheck import GradientMismatch, Report, gradcheck
from ..checks.gradcheck.subject import upstream
from ..engine.grad_mode import enable_grad
from ..engine.node import Node
from ..engine.tensor import Tensor
from ..engine.value import Value
from ..ops import Op
from ..ops.arrays import Array, Shape
from ..ops.quiet import quietly
from ..transforms.reverse import gradients
from .strategies import Call, Strategy, arrays, calls, elementwise, numbers


def check_op(
    op: Op,
    domain: Strategy | None = None,
    *,
    order: int = 1,
    reference: Callable[..., Any] | None = None,
    examples: int | None = None,
) -> None:
    """Run `check_call` on many calls from `domain`, the same ones every time.

    A failure is an AssertionError whose first line is the simplest call that fails. By default, an
    `Op` gets arrays that broadcast, and an `ArrayOp` square matrices, of numbers from -3 to 3.
    """
    if not isinstance(op, Op):
        raise TypeError(f"check_op needs an Op, not {op!r}. For a function, use tg.gradcheck")
    if order < 1:
        raise ValueError(f"order must be 1 or more, not {order}")
    judged, failures = [], []

    @hypothesis.settings(
        max_examples=hypothesis.settings().max_examples if examples is None else examples,
        derandomize=True,
        database=None,
        deadline=None,
        report_multiple_bugs=False,
        phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(_default_domain(op) if domain is None else domain)
    def holds(drawn: Any) -> None:
        call = drawn if isinstance(drawn, Call) else Call(drawn)
        try:
            judged.append(bool(check_call(op, call, order=order, reference=reference)))
        except Exception as error:
            failures.append((call, error))
            raise

    try:
        holds()
    except Exception as error:
        if not failures or error is not failures[-1][1]:
            raise  # a fault in the domain, not in the op
        reason = str(error) if isinstance(error, AssertionError) else repr(error)
        message = f"{failures[-1][0].spell(op.name)} fails.\n{reason}"
        if isinstance(error, GradientMismatch):
            error.args, error.__notes__ = (message,), []
            raise
        raise AssertionError(message) from error
    if op.rules and not any(judged):
        raise AssertionError(f"no gradient of {op.name} could be judged. Give it another domain")


def _default_domain(op: Op) -> Strategy:
    if not op.rules or op.joint:
        raise TypeError(f"the rules of {op.name} do not say how many inputs it has. Give a domain")
    if op.elementwise:
        return elementwise(*[numbers()] * len(op.rules))
    return st.integers(1, 3).flatmap(lambda n: calls(*[arrays((n, n))] * len(op.rules)))


@quietly
def check_call(
    op: Op, call: Call, *, order: int = 1, reference: Callable[..., Any] | None = None
) -> Report | None:
    """Check one call of an op, and return gradcheck's report if there was a gradient to check.

    - Its derivatives up to `order` match finite differences. An op with no rules tracks nothing.
    - Its result is that of `reference`, a function of arrays, if one is given.
    - Arrays, Tensors and Values get the same answers, and float32 stays float32.
    - No input is changed, and no gradient shares memory with anything else.
    """
    with enable_grad():
        out, grads = _on_tensors(op, call, np.float64)
        plain = Call(*call.operands)
        _same("the result for plain arrays", op(*plain.operands, **call.options), out)
        _unchanged(plain.operands, call.operands)
        if reference is not None:
            _same("the result", out, reference(*plain.operands, **call.options))
        report = _gradcheck(op, call, call.operands, order) if grads else None
        _check_float32(op, call, out, grads)
        if op.elementwise and all(x.size for x in call.operands):
            _check_values(op, Call(*[x.flat[0] for x in call.operands], **call.options), order)
    return report


def _is_float(x: ArrayLike) -> bool:
    return bool(np.asarray(x).dtype.kind == "f")


def _seed(shape: Shape) -> Array:
    return np.array(upstream(shape, 0), np.float32)  # so that it is the same in either dtype


def _gradcheck(op: Op, call: Call, operands: Sequence[Any], order: int) -> Report:
    free = {i: x for i, x in enumerate(operands) if _is_float(x)}

    def f(inputs: dict[int, Any]) -> Any:
        return op(*[inputs.get(i, x) for i, x in enumerate(operands)], **call.options)

    return gradcheck(f, free, order=order)


def _on_tensors(op: Op, call: Call, dtype: DTypeLike) -> tuple[Array, list[Array]]:
    """The result and the gradients, after checking that the op leaves its inputs alone."""
    given = [x.astype(dtype) if _is_float(x) else x for x in call.operands]
    tensors = [Tensor(x, requires_grad=_is_float(x)) for x in given]
    out = op(*tensors, **call.options)
    leaves = [x for x in tensors if x.requires_grad]
    if not (op.rules and leaves):
        _require(not out.requires_grad, "there is no gradient to find, but the result is tracked")
        return out.data, []

    g = _seed(out.shape).astype(out.dtype)
    before = [x.copy() for x in (g, *out.saved)]
    found = gradients(out, leaves, gradient=g)
    out.backward(g)
    _unchanged([g, *out.saved, *[x.data for x in tensors]], before + given)
    for x, share in zip(leaves, found, strict=True):
        _same(".grad", np.zeros(x.shape) if x.grad is None else x.grad, share)
        _require(share.dtype == dtype, f"a gradient of {x.dtype} inputs is {share.dtype}")
    grads = [x.grad for x in (out, *leaves) if x.grad is not None] + found
    pairs = [*combinations(grads, 2), *[(a, b) for a in grads for b in (g, *out.saved)]]
    _require(not any(np.shares_memory(*pair) for pair in pairs), "a gradient shares its memory")
    return out.data, found


def _check_float32(op: Op, call: Call, out: Array, grads: list[Array]) -> None:
    if any(map(_is_float, call.operands)) and out.dtype == np.float64:
        single, single_grads = _on_tensors(op, call, np.float32)
        stays = single.dtype == call.options.get("dtype", np.float32)
        _require(stays, f"float32 inputs give a {single.dtype} result")
        for found, expected in zip([single, *single_grads], [out, *grads], strict=True):
            comparable = np.abs(expected) < 1e18  # its square is finite in float32
            _same("a float32 answer", found[comparable], expected[comparable], 1e-3)


def _check_values(op: Op, call: Call, order: int) -> None:
    """On single numbers, Values must do as Tensors do."""
    items = [x.item() for x in call.operands]
    operands = [Value(x) if _is_float(x) else x for x in items]
    expected, grads = _on_tensors(op, call, np.float64)
    out = op(*operands, **call.options)
    _same("the result for Values", out.item() if isinstance(out, Node) else out, expected)
    _require(getattr(out, "requires_grad", False) == bool(grads), "Values track differently")
    if grads:
        out.backward(_seed(()))
        _same("the gradient for Values", [x.grad for x in operands if isinstance(x, Value)], grads)
        _gradcheck(op, call, items, order)


def _require(holds: bool, complaint: str) -> None:
    if not holds:
        raise AssertionError(complaint)


def _same(what: str, found: ArrayLike, expected: ArrayLike, tolerance: float = 1e-9) -> None:
    found, expected = np.asarray(found, float), np.asarray(expected, float)
    if found.shape != expected.shape:
        raise AssertionError(f"{what} has shape {found.shape}, but should have {expected.shape}")
    largest = np.abs(expected[np.isfinite(expected)]).max(initial=1)
    if not np.allclose(found, expected, tolerance, tolerance * largest / 10, equal_nan=True):
        raise AssertionError(f"{what} is {found.tolist()}, but should be {expected.tolist()}")


def _unchanged(now: Sequence[Array], before: Sequence[Array]) -> None:
    kept = all(np.array_equal(a, b, equal_nan=True) for a, b in zip(now, before, strict=True))
    _require(kept, "the op wrote to an array that it was given")
