"""The calls that `check_op` tries when it is given no domain."""

from collections.abc import Callable
from itertools import islice, product
from typing import Any

import numpy as np
from hypothesis import strategies as st

from ..engine.tensor import Tensor
from ..ops import Op
from ..ops.arrays import Array, Shape
from .search import error_of
from .strategies import Call, Strategy, arrays, calls, elementwise, numbers

_SIZES = [1, 8, 2**-8, 2**8]  # powers of 2, so that the numbers stay on a binary grid
_SHAPES = [shape for rank in (2, 1, 3) for shape in product((2, 3), repeat=rank)]


def default_domain(op: Op) -> tuple[list[Strategy | list[Call]], list[str]]:
    """Random calls, then a sweep over the shapes and sizes; and what has been left out."""
    if not op.rules or op.joint:
        raise TypeError(f"the rules of {op.name} do not say how many inputs it has. Give a domain")
    count = len(op.rules)
    if not op.elementwise:
        groups, left_out = _accepted_shapes(op)
        shapes = st.one_of([st.sampled_from(group) for group in groups])
        drawn = shapes.flatmap(lambda each: calls(*map(arrays, each)))
    else:
        groups, left_out = [[((),) * count], [((2, 3),) * count]], []
        drawn = elementwise(*[numbers()] * count)

    def scaled(call: Call, sizes: tuple[float, ...]) -> Call:
        return Call(*[x * size for x, size in zip(call.operands, sizes, strict=True)])

    sweep = [
        Call(*[size * x for x in _example(group[min(1, len(group) - 1)])])
        for group, size in product(groups[:6], [*_SIZES, -1, -8, -(2**8)])
    ]
    sizes = st.tuples(*[st.sampled_from([1, 1, *_SIZES])] * count)
    return [st.builds(scaled, drawn, sizes), sweep], left_out


def _example(shapes: tuple[Shape, ...]) -> list[Array]:
    random = np.random.default_rng(0)
    return [np.asarray(random.integers(4, 12, shape) / 4) for shape in shapes]


def _accepted_shapes(op: Op) -> tuple[list[list[tuple[Shape, ...]]], list[str]]:
    """The operands' shapes that the forward function takes, grouped by their ranks.

    `g @ b.T` is a right rule for matrices, although `@` takes vectors and batches too. So other
    ranks are left out if a rule raises on them, which misleads no one.
    """

    def backward(*operands: Array) -> None:
        op(*[Tensor(x, requires_grad=True) for x in operands]).sum().backward()

    count = len(op.rules)
    alike = [(shape,) * count for shape in _SHAPES]
    groups: dict[tuple[int, ...], list[tuple[Shape, ...]]] = {}
    for shapes in dict.fromkeys([*alike, *islice(product(_SHAPES, repeat=count), 3000)]):
        if not error_of(op, *_example(shapes)):
            groups.setdefault(tuple(map(len, shapes)), []).append(shapes)
    kept = []
    for ranks, group in groups.items():
        runs = (not error_of(backward, *_example(shapes)) for shapes in group)
        if any(runs) if set(ranks) == {2} else all(runs):
            kept.append(group)
    left_out = ["other ranks, on which a rule raises"] if len(kept) < len(groups) else []
    return kept or list(groups.values()) or [alike], left_out


def is_extreme(op: Op, call: Call, reference: Callable[..., Any] | None) -> bool:
    """Whether a right formula may break down: eˣ overflows at 768, a matrix is singular, or a rule
    meets a pole at the edge of the domain, as that of xʸ does at 0."""

    def attempt(**errors: Any) -> None:
        with np.errstate(**errors):
            out = op(*call.operands)
            for rule in filter(None, op.rules):
                rule(np.ones_like(out), np.array(out), *map(np.array, call.operands))
            if reference is not None:
                reference(*map(np.array, call.operands))

    broken = FloatingPointError | OverflowError | np.linalg.LinAlgError
    if isinstance(error_of(attempt, over="raise"), broken):
        return True
    at_pole = isinstance(error_of(attempt, divide="raise"), broken)
    return at_pole and bool(np.isnan(op(*[x - 2.0**-20 for x in call.operands])).any())
