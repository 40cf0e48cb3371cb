"""What must hold for every call of an op."""

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ..checks.gradcheck import Report, gradcheck
from ..checks.gradcheck.subject import flattened, upstream
from ..engine.grad_mode import enable_grad
from ..engine.node import Node
from ..engine.tensor import Tensor
from ..engine.value import Value
from ..ops import Op
from ..ops.arrays import Array, Shape
from ..ops.quiet import quietly
from ..transforms.reverse import gradients
from .domains import default_domain, is_extreme
from .search import Passed, require, same, search
from .strategies import Call, Strategy


def check_op(
    op: Op,
    domain: Strategy | None = None,
    *,
    order: int = 1,
    reference: Callable[..., Any] | None = None,
    examples: int | None = None,
) -> Passed:
    """Run `check_call` on many calls from `domain`, the same ones every time.

    A failure is an AssertionError whose first line is the simplest call that fails. By default the
    calls have unequal sides, several ranks, and numbers both tiny and large.

    >>> cube = Op("cube", lambda x: x**3, lambda g, out, x: g * 3 * x**2)
    >>> print(check_op(cube, examples=10))  # doctest: +ELLIPSIS
    cube passed on ... calls, to order 1, with ranks 0, ... and numbers from -... to ...
    """
    if not isinstance(op, Op):
        raise TypeError(f"check_op needs an Op, not {op!r}. For a function, use tg.gradcheck")
    if order < 1:
        raise ValueError(f"order must be 1 or more, not {order}")
    if domain is None:
        stages, left_out = default_domain(op)
    else:
        stages, left_out = [domain.map(lambda x: x if isinstance(x, Call) else Call(x))], []

    def check(call: Call) -> object:
        if domain is None and is_extreme(op, call, reference):
            left_out.append("overflow and poles")
            return False
        return check_call(op, call, order=order, reference=reference) or not op.rules

    cases = search(check, lambda call: call.spell(op.name), *stages, examples=examples)
    require(cases, f"no gradient of {op.name} could be judged. Give it another domain")
    operands = [x for call in cases for x in call.operands]
    ranks = ", ".join(map(str, sorted({x.ndim for x in operands})))
    sides = ", unequal sides" * any(len(set(x.shape)) > 1 for x in operands)
    numbers = flattened(operands)
    span = f" and numbers from {numbers.min():g} to {numbers.max():g}" if numbers.size else ""
    left_out += ["its forward function, for want of a reference"] * (reference is None)
    covered = f"calls, to order {order}, with ranks {ranks}{sides}{span}"
    return Passed(op.name, cases, covered, list(dict.fromkeys(left_out)))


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
        same("the result for plain arrays", op(*plain.operands, **call.options), out)
        _unchanged(plain.operands, call.operands)
        if reference is not None:
            same("the result", out, reference(*plain.operands, **call.options))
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
        require(not out.requires_grad, "there is no gradient to find, but the result is tracked")
        return out.data, []

    g = _seed(out.shape).astype(out.dtype)
    before = [x.copy() for x in (g, *out.saved)]
    found = gradients(out, leaves, gradient=g)
    out.backward(g)
    _unchanged([g, *out.saved, *[x.data for x in tensors]], before + given)
    for x, share in zip(leaves, found, strict=True):
        same(".grad", np.zeros(x.shape) if x.grad is None else x.grad, share)
        require(share.dtype == dtype, f"a gradient of {x.dtype} inputs is {share.dtype}")
    grads = [x.grad for x in (out, *leaves) if x.grad is not None] + found
    pairs = [*combinations(grads, 2), *[(a, b) for a in grads for b in (g, *out.saved)]]
    require(not any(np.shares_memory(*pair) for pair in pairs), "a gradient shares its memory")
    return out.data, found


def _check_float32(op: Op, call: Call, out: Array, grads: list[Array]) -> None:
    if any(map(_is_float, call.operands)) and out.dtype == np.float64:
        single, single_grads = _on_tensors(op, call, np.float32)
        stays = single.dtype == call.options.get("dtype", np.float32)
        require(
            stays,
            f"float32 inputs give a {single.dtype} result. A NumPy constant such as np.sqrt(2) is "
            "float64, and widens all that it touches: write math.sqrt(2) or float(np.sqrt(2)). "
            "Give a new array dtype=x.dtype",
        )
        sizes = np.abs(flattened(call.operands))
        if np.any((sizes > 8) | ((sizes > 0) & (sizes < 2**-6))):
            return  # out here a right formula may overflow in float32, or cancel
        for found, expected in zip([single, *single_grads], [out, *grads], strict=True):
            comparable = np.abs(expected) < 1e18  # its square is finite in float32
            same("a float32 answer", found[comparable], expected[comparable], 1e-3)


def _check_values(op: Op, call: Call, order: int) -> None:
    """On single numbers, Values must do as Tensors do."""
    items = [x.item() for x in call.operands]
    operands = [Value(x) if _is_float(x) else x for x in items]
    expected, grads = _on_tensors(op, call, np.float64)
    out = op(*operands, **call.options)
    same("the result for Values", out.item() if isinstance(out, Node) else out, expected)
    require(getattr(out, "requires_grad", False) == bool(grads), "Values track differently")
    if grads:
        out.backward(_seed(()))
        same("the gradient for Values", [x.grad for x in operands if isinstance(x, Value)], grads)
        _gradcheck(op, call, items, order)


def _unchanged(now: Sequence[Array], before: Sequence[Array]) -> None:
    kept = all(np.array_equal(a, b, equal_nan=True) for a, b in zip(now, before, strict=True))
    require(kept, "the op wrote to an array that it was given")
