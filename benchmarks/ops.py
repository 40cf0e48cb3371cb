"""Each op, forward and backward."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from .common import Call, forward_and_backward, load
from .layers import COLUMNS, ROUND_SECONDS, SIZES

__all__ = ["COLUMNS", "ROUND_SECONDS", "cases"]

# x and y are matrices of one shape, and i holds a column number for each row.
EXPRESSIONS = [
    "x + y[0]",
    "x * y",
    "x / y",
    "x ** 2",
    "x ** y",
    "x.exp()",
    "x.log()",
    "x.sqrt()",
    "x.sin()",
    "x.abs()",
    "x.clamp(0.8, 1.2)",
    "lib.maximum(x, y)",
    "lib.where(x > 1, x, y)",
    "x @ y.T",
    "lib.einsum('ij,ik->jk', x, y)",
    "x.sum(1)",
    "x.mean(0)",
    "x.prod(1)",
    "x.std(1)",
    "x.norm()",
    "x.amax(1)",
    "x.max(1).values",
    "x.cumsum(1)",
    "x.softmax(1)",
    "x.logsumexp(1)",
    "x.T.reshape(-1)",
    "lib.cat([x, y])",
    "x[1:, ::2]",
    "x[lib.arange(len(i)), i]",
]


def cases(library: str) -> Iterator[tuple[str, Call]]:
    lib, rng = load(library), np.random.default_rng(0)

    def set_up(expression: str, rows: int, n: int, dtype: str) -> Call:
        x, y = (
            lib.tensor(a, requires_grad=True)
            for a in rng.uniform(0.5, 1.5, (2, rows, n)).astype(dtype)
        )
        f = eval(f"lambda x, y, i: {expression}", {"lib": lib})
        return forward_and_backward(lib, f, [x, y, lib.tensor(rng.integers(0, n, rows))], [x, y])

    for expression in EXPRESSIONS:
        for rows, n, dtype in SIZES:
            yield (
                f"`{expression}`; {rows} x {n}, {dtype}",
                partial(set_up, expression, rows, n, dtype),
            )
