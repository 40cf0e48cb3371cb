"""Jacobians and Hessians. All the rows go through the graph together, as one batch."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..engine.node import Node
from ..ops.arrays import as_array
from ..ops.shapes import cat, permute, reshape, stack
from .batch import Batch, as_seen
from .calls import Argnums, Call, Function, is_collection, shaped_like
from .forward import push_forward
from .reverse import between, pull_back
from .trees import IsBranch, is_container

MOST_ELEMENTS = 2**28  # of a result: 2 GiB of float64
_ELEMENTS_AT_ONCE = 2**22  # of all the nodes' gradients together, in one pass

Pass = Callable[[Any], list[Any]]  # from a gradient or a tangent at one end, to those at the other


def jacobian(f: Function, argnums: Argnums = 0) -> Function:
    """The function that gives every ∂fᵢ/∂xⱼ, with f's shape followed by x's.

    It uses reverse mode, or forward mode if f has far more elements than x.

    >>> jacobian(lambda x: x * x)([1.0, 3.0])
    array([[2., 0.],
           [0., 6.]])
    """
    return _jacobian(f, argnums, is_collection)


def hessian(f: Function, argnums: Argnums = 0) -> Function:
    """The function that gives every ∂²f/∂xᵢ∂xⱼ: the Jacobian of the Jacobian.

    With a tuple of `argnums`, it gives a tuple of rows of blocks; with a dict, a dict of dicts.

    >>> hessian(lambda x: x[0] ** 2 * x[1])([1.0, 3.0])
    array([[6., 2.],
           [2., 0.]])
    """
    return _jacobian(jacobian(f, argnums), argnums, is_container)


def _jacobian(f: Function, argnums: Argnums, is_branch: IsBranch) -> Function:
    def all_slopes(*arguments: Any, **options: Any) -> Any:
        call = Call(f, argnums, arguments, options, is_branch)
        rows, columns = sum(map(_size, call.outputs)), sum(map(_size, call.variables))
        if rows * columns > MOST_ELEMENTS:
            raise ValueError(
                f"the result would be {rows:,} by {columns:,}, and the limit is {MOST_ELEMENTS:,} "
                "numbers. For its product with a vector v, use tg.jvp(f, (x,), (v,)); or for a "
                "Hessian's, tg.jvp(tg.grad(f), (x,), (v,))"
            )
        return call.like_result([call.like_arguments(_blocks(call, y)) for y in call.outputs])

    return all_slopes


def _size(node: Node) -> int:
    return math.prod(node.shape)


def _blocks(call: Call, y: Node) -> list[Any]:
    """∂y/∂x for each variable x."""
    order, variables = between(call.variables, y), call.variables
    at_once = _ELEMENTS_AT_ONCE // max(sum(map(_size, order)), 1)

    def backward(g: Any) -> list[Any]:
        grads = pull_back(order, g, call.operands_of, variables)
        return [grads.get(x) for x in variables]

    def columns(x: Node) -> Any:
        def forward(t: Any) -> list[Any]:
            return [push_forward({x: t}, [y], call.operands_of).get(y)]

        (block,) = _unit_by_unit(forward, x, [y], at_once)
        return permute(block, dims=(*range(x.ndim, block.ndim), *range(x.ndim)))

    if not y.shape:
        found = backward(as_seen(y.dtype.type(1), y))
        return [shaped_like(g, x) for g, x in zip(found, variables, strict=True)]
    if _size(y) > 16 * sum(map(_size, variables)) + 16:
        return list(map(columns, variables))
    return _unit_by_unit(backward, y, variables, at_once)


def _unit_by_unit(send: Pass, start: Node, ends: list[Node], at_once: int) -> list[Any]:
    """Send a 1 from each element of `start`. For each end, what arrives: (*start's, *its) shape."""
    size, step = _size(start), max(at_once, 1)
    parts: list[list[Any]] = [[] for _ in ends]
    for first in range(0, size, step):
        n = min(step, size - first)
        units = np.eye(n, size, first, start.dtype).reshape(n, *start.shape)
        try:
            found = [None if rows is None else rows.raw for rows in send(Batch(units))]
        except FloatingPointError:  # the careful pass takes one row at a time
            each = zip(*[send(as_seen(unit, start)) for unit in units], strict=True)
            found = [None if rows[0] is None else stack(*rows, dim=0) for rows in each]
        for part, rows, end in zip(parts, found, ends, strict=True):
            part.append(np.zeros((n, *end.shape), end.dtype) if rows is None else as_array(rows))
    return [
        reshape(cat(*part, dim=0), shape=start.shape + end.shape)
        if part
        else np.zeros(start.shape + end.shape, end.dtype)
        for part, end in zip(parts, ends, strict=True)
    ]
