"""Forward mode: move the inputs in one direction, and find how fast every later node moves.

That rate is the node's *tangent*, J t, where J is its op's Jacobian and t its inputs' tangents. A
rule gives Jᵀ g, and that is enough:

- an elementwise op's J is diagonal, so J t is the rule applied to t;
- a linear op is its own J;
- and for any other, g ↦ Jᵀ g is linear, so the backward pass through *it* applies J.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce
from operator import add
from typing import Any

import numpy as np

from ..engine.grad_mode import enable_grad
from ..engine.node import Node
from ..engine.shares import (
    Operands,
    acts_elementwise,
    as_saved,
    operands_as_nodes,
    run_rule,
    shares,
)
from ..errors import ShapeError
from ..functions.shaping import stacked
from ..ops.arrays import as_array, dtype_of, is_node, shape_of, unwrap
from ..ops.quiet import has_nan, quietly
from ..ops.shapes import broadcast, cast, reshape, stack
from .batch import Batch, as_seen, row_by_row
from .calls import Call, Function, plain, shaped_like, variable
from .reverse import between, pull_back
from .trees import is_container, matching

Tangents = Mapping[Node, Any]


def jvp(f: Function, primals: Sequence[Any], tangents: Sequence[Any]) -> tuple[Any, Any]:
    """f(*primals), and how fast it changes as the primals move along `tangents`: J t.

    One pass gives the derivative of every output in one direction, where `grad` gives that of one
    output in every direction. The two nest either way round.

    >>> jvp(lambda x, y: x * y, (2.0, 5.0), (1.0, 0.0))
    (10.0, 5.0)
    """
    if not (isinstance(primals, tuple | list) and isinstance(tangents, tuple | list)):
        raise TypeError("jvp takes a tuple of arguments and one of tangents: jvp(f, (x,), (dx,))")
    if len(primals) != len(tangents):
        raise TypeError(f"jvp got {len(primals)} arguments but {len(tangents)} tangents")
    given = [t for pair in zip(primals, tangents, strict=True) for t in matching(*pair)]
    call = Call(f, range(len(primals)), primals, {}, is_container, also=tangents)
    seeds = {x: direction(t, x, call.is_nested) for x, t in zip(call.variables, given, strict=True)}
    found = push_forward(seeds, call.outputs, call.operands_of)
    rates = [shaped_like(found.get(y), y) for y in call.outputs]
    return call.value(), call.like_result([t if is_node(t) else plain(t) for t in rates])


def direction(tangent: Any, x: Node, keep_nodes: bool = False) -> Any:
    """The user's tangent for x, checked."""
    tangent = stacked(tangent)
    if shape_of(tangent) != x.shape:
        raise ShapeError(f"a tangent has shape {shape_of(tangent)}, but its input has {x.shape}")
    return _like(tangent if keep_nodes else unwrap(tangent), x.raw)


@quietly
def push_forward(
    seeds: Tangents, outputs: Sequence[Node], operands_of: Operands | None = None
) -> dict[Node, Any]:
    """The tangent of each node on the way from the seeds to the outputs."""
    tangents, operands_of = dict(seeds), operands_of or as_saved
    for output in reversed(outputs):
        for node in between(list(seeds), output) if output not in tangents else ():
            if node not in tangents:
                given = [tangents.get(x) for x in node.inputs]  # type: ignore[arg-type]
                tangents[node] = _push(node, given, operands_of)
    for output in outputs:
        if has_nan(tangents.get(output)):
            # Only the backward pass knows which zeros stay zero, so transpose the whole of it.
            # Its rules get nodes, or a variable that happens to be 0 would pass for a constant.
            def whole_pass(g: Node, output: Node = output) -> list[Any]:
                grads = pull_back(between(list(seeds), output), g, operands_as_nodes, seeds)
                return [grads.get(x) for x in seeds]

            tangents[output] = _transposed(whole_pass, output, list(seeds.values()), operands_of)
    return tangents


def _push(node: Any, given: list[Any], operands_of: Operands) -> Any:
    """A node's tangent, given its inputs'. None stands for zeros."""
    op, options, operands, out = node.op, node.options, operands_of(node), node.saved[0]
    moving = {i: t for i, t in enumerate(given) if t is not None and op.rules[i : i + 1] != (None,)}
    if not moving:
        return None
    if not op.builtin and any(isinstance(t, Batch) for t in given):
        return row_by_row(lambda *row: [_push(node, list(row), operands_of)], given)[0]
    if not op.joint and all(acts_elementwise(node, i) for i in moving):
        parts = [run_rule(op, i, _like(t, out), operands, options) for i, t in moving.items()]
        return _like(reduce(add, parts if operands is not node.saved else map(unwrap, parts)), out)
    if op.linear:
        terms = [
            moving[i] if i in moving else np.zeros_like(x) if op.has_rule(i) else x
            for i, x in enumerate(node.saved[1:])
        ]
        return _like(op(*terms, **options), out)
    wanted = {node.inputs[i] for i in moving}
    rules = partial(shares, node, operands=operands, wanted=wanted)
    try:
        return _transposed(rules, node, given, operands_of)
    except (TypeError, AttributeError):
        if op.builtin or operands is not node.saved:
            raise
        return _by_rows(rules, node, given)  # the user's rule works on arrays only


def _transposed(
    rules: Callable[[Any], Sequence[Any]], node: Node, given: Sequence[Any], operands_of: Operands
) -> Any:
    """J t, from a function that gives Jᵀ g. That is linear, so any g will do."""
    out = node.saved[0] if node.op else node.raw
    with enable_grad():
        g = variable(1.0 if type(out) is float else np.ones(out.shape, out.dtype))
        pulled = rules(g)
    parts = [
        pull_back(between([g], share), t, operands_of).get(g)
        for share, t in zip(pulled, given, strict=True)
        if t is not None and is_node(share)
    ]
    parts = [part for part in parts if part is not None]
    return _like(reduce(add, parts), out) if parts else None


def _by_rows(rules: Callable[[Any], Sequence[Any]], node: Node, given: Sequence[Any]) -> Any:
    """J t, with a call of the rules for each row of J."""
    out, rates = node.saved[0], []
    for i in range(math.prod(node.shape)):
        unit = np.zeros(node.shape, node.dtype)
        unit.flat[i] = 1
        pairs = zip(rules(as_seen(unit[()], node)), given, strict=True)
        rates.append(sum(np.sum(row * t) for row, t in pairs if row is not None))
    return _like(reshape(stack(*rates, dim=0), shape=node.shape), out)


def _like(tangent: Any, out: Any) -> Any:
    """A tangent has the shape and the dtype of its node."""
    if type(out) is float:
        return tangent if isinstance(tangent, Batch | Node) else float(tangent)
    tangent = as_array(tangent)
    tangent = tangent if tangent.shape == out.shape else broadcast(tangent, shape=out.shape)
    return tangent if dtype_of(tangent) == out.dtype else cast(tangent, dtype=out.dtype)
