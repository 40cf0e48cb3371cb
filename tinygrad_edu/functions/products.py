"""Matrix products and Einstein sums."""

from collections import Counter
from string import ascii_letters
from typing import Any

import numpy as np

from ..errors import ShapeError
from ..ops import products, reductions, shapes
from ..ops.arrays import as_array
from ..ops.numeric import Data, Shaped
from .shaping import getitem


def matmul(x: Data, other: Data) -> Any:
    """x @ other, with NumPy's rules for vectors and batches.

    >>> matmul([[1, 2], [3, 4]], [1, 1])
    array([3, 7])
    """
    return products.matmul(x, other)


def einsum(equation: str, *operands: Data) -> Any:
    """Multiply the operands, and sum over the letters that the result does not have.

    Operands are combined from left to right.

    >>> einsum("ij,j->i", [[1, 2], [3, 4]], [1, 1])
    array([3, 7])
    """
    if len(operands) == 1 and isinstance(operands[0], list | tuple) and "," in equation:
        operands = tuple(operands[0])
    arrays = [as_array(x) for x in operands]
    terms, result = _parse(equation, [x.ndim for x in arrays])
    size: dict[str, int] = {}
    for term, x in zip(terms, arrays, strict=True):
        for letter, n in zip(term, x.shape, strict=True):
            known = size.get(letter, 1)
            if known != n and (1 not in (known, n) or (letter in size and term.count(letter) > 1)):
                raise ShapeError(f"einsum {equation!r} has sizes {known} and {n} for {letter!r}")
            size[letter] = known if n == 1 else n

    total, left = _simplify(arrays[0], terms[0], "".join(terms[1:]) + result, size)
    for i in range(1, len(terms)):
        later = "".join(terms[i + 1 :]) + result
        x, right = _simplify(arrays[i], terms[i], left + later, size)
        kept = "".join(c for c in dict.fromkeys(left + right) if c in later)
        kept = result if i == len(terms) - 1 else kept
        total, left = products.einsum(total, x, left=left, right=right, result=kept), kept
    return total if left == result else shapes.permute(total, dims=tuple(map(left.index, result)))


def _parse(equation: str, ndims: list[int]) -> tuple[list[str], str]:
    """The letters of each operand and of the result, with "..." spelled out in unused letters."""
    inputs, arrow, result = equation.replace(" ", "").partition("->")
    terms = inputs.split(",")
    if len(terms) != len(ndims):
        raise ValueError(f"einsum {equation!r} has {len(terms)} operands but got {len(ndims)}")
    if not arrow:  # the letters that appear once, in alphabetical order
        once = [c for c, n in Counter(inputs).items() if n == 1 and c.isalpha()]
        result = "..." + "".join(sorted(once))
    unused = "".join(c for c in ascii_letters if c not in equation)
    hidden = [max(n - len(t) + 3, 0) * ("..." in t) for t, n in zip(terms, ndims, strict=True)]
    batch = unused[: max(hidden)]
    terms = [
        t.replace("...", batch[len(batch) - n :], 1) for t, n in zip(terms, hidden, strict=True)
    ]
    result = result.replace("...", batch, 1)
    letters = set("".join(terms))
    if not set(result) <= letters <= set(ascii_letters) or len(set(result)) < len(result):
        raise ValueError(
            f"einsum {equation!r} must use letters, the result's once each and from the inputs"
        )
    if list(map(len, terms)) != ndims:
        raise ShapeError(f"einsum {equation!r} does not fit operands with {ndims} dimensions")
    return terms, result


def _simplify(x: Shaped, term: str, needed: str, size: dict[str, int]) -> tuple[Any, str]:
    """Broadcast x, take its diagonals, and sum over the letters that nothing else needs."""
    full = tuple(size[c] for c in term)
    if x.shape != full:
        x = shapes.broadcast(x, shape=full)
    letters = "".join(dict.fromkeys(term))
    if letters != term:
        grid = np.indices([size[c] for c in letters], sparse=True)
        x = getitem(x, tuple(grid[letters.index(c)] for c in term))
    if dims := tuple(d for d, c in enumerate(letters) if c not in needed):
        x = reductions.reduce_sum(x, dims=dims, keepdim=False)
    return x, "".join(c for c in letters if c in needed)
