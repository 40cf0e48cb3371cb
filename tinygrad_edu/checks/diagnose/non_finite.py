"""Where a NaN or an infinity came from.

The search starts from the harm, a result or a leaf's gradient that is not finite, and follows it
to its source. So a NaN that `where` discards, or a mask of -∞ before a softmax, is never blamed.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ...engine.node import Node
from ...engine.zero_rule import careful_shares
from ...inspection import Inspection
from ...ops import indexing, piecewise
from ...ops.arrays import Array
from ...ops.reductions import sum_to
from ..wording import describe, first_place, layer_name, shown
from .findings import Finding

_TOO_LARGE = (
    "Its inputs may be too large: lower the learning rate, standardise the data, or start from "
    "smaller weights."
)
_FORWARD_ADVICE = {
    "log": "log needs a positive input. For probabilities, use log_softmax or a loss that takes "
    "raw scores; otherwise keep the input above 0, as in x.clamp(min=1e-12).",
    "log1p": "log1p needs an input above -1.",
    "sqrt": "sqrt needs an input of at least 0. If rounding made it negative, use x.clamp(min=0).",
    "exp": "exp overflows above 709, or 88 in float32. Use softmax, logsumexp or softplus, which "
    "avoid that; or lower the learning rate.",
    "div": "Keep the divisor away from 0, as in x / (y + 1e-12).",
    "pow": "A negative number has no fractional power, 0 has no negative one, and a large number's "
    "may overflow. If the base grew in training, lower the learning rate.",
    "mean": "A mean needs at least one element, and a sum that does not overflow.",
    **dict.fromkeys(["var", "std"], "It needs more elements than its correction, by default 1."),
}

Mask = Array | bool  # which elements of an array, or whether a single number


class Source(NamedTuple):
    """A leaf that held the number, a result that made it, or one whose constant operand held it."""

    node: Any
    mask: Mask  # the elements that went on to do harm
    constant: int | None = None  # the operand's position

    @property
    def is_made(self) -> bool:
        return self.node.op is not None and self.constant is None


def _is_bad(x: float | Array, nan_only: bool = False) -> Any:
    if nan_only:
        return x != x
    return not math.isfinite(x) if type(x) is float else ~np.isfinite(x)


def _any(mask: Mask) -> bool:
    return mask if type(mask) is bool else bool(mask.any())


def _is_aligned(node: Any) -> bool:
    """Whether each element of the result comes from the same place of each operand."""
    out, *shapes = map(np.shape, node.saved)
    try:
        return bool(node.op.elementwise) and np.broadcast_shapes(*shapes) == out
    except ValueError:  # a custom op that mixes elements
        return False


def _blamed_operands(node: Any, mask: Mask, nan_only: bool) -> list[Any]:
    """For each operand, its bad elements that went into these elements of the result."""
    out, *operands = node.saved
    bad = [_is_bad(x, nan_only) for x in operands]
    if node.op is piecewise.where:
        chosen = np.not_equal(operands[0], 0)
        reach = [mask & False, mask & chosen, mask & ~chosen]
    elif type(out) is float or not any(map(_any, bad)):
        return bad
    elif _is_aligned(node):
        reach = [mask] * len(operands)
    elif node.op.builtin:  # an element went into the result if a gradient comes back to it
        back = careful_shares(node, np.asarray(mask, out.dtype), node.saved)
        blamed = [b if g is None else b & (g != 0) for b, g in zip(bad, back, strict=True)]
        return blamed if any(map(_any, blamed)) else bad
    else:
        return bad
    return [b & (sum_to(np.asarray(r), np.shape(b)) > 0) for b, r in zip(bad, reach, strict=True)]


def _first_source(graph: Inspection, start: Node, mask: Mask, nan_only: bool) -> Source:
    """Follow these elements of `start` backwards, to the earliest place where they arose."""
    masks: dict[Node, Any] = {start: mask}
    sources = []
    for node in reversed(graph.order):
        if node not in masks:
            continue
        mask = masks.pop(node)
        if node.op is indexing.index and (whole := node.inputs[0]) is not None:
            # Marked in place, or n picks from one array would cost n².
            if whole not in masks:
                masks[whole] = np.zeros(np.shape(node.saved[1]), bool)
            masks[whole] = np.asarray(masks[whole])
            np.logical_or.at(
                masks[whole], indexing.fill(node.options["pattern"], node.saved[2:]), mask
            )
            continue
        blamed = [] if node.op is None else _blamed_operands(node, mask, nan_only)
        positions = [i for i, elements in enumerate(blamed) if _any(elements)]
        tracked = [(x, blamed[i]) for i in positions if (x := node.inputs[i]) is not None]
        for source, elements in tracked:
            masks[source] = masks.get(source, False) | elements
        if not positions:
            sources.append(Source(node, mask))
        elif not tracked:
            sources.append(Source(node, blamed[positions[0]], positions[0]))
    # An infinity that was given, as a mask is, is less suspect than one that was computed.
    made = [source for source in sources if source.is_made and not nan_only]
    return (made or sources)[-1]


def in_forward_pass(graph: Inspection) -> list[Finding]:
    """Why the root is not finite, if it is not."""
    value = graph.value(graph.root)
    if _any(value != value):
        source = _first_source(graph, graph.root, value != value, nan_only=True)
        if not (source.is_made and any(map(_any, _blamed_operands(*source[:2], False)))):
            return [_finding(graph, source)]
        # It took an infinity to make this NaN, as in ∞ - ∞.
        earlier = _first_source(graph, source.node, source.mask, nan_only=False)
        if earlier.is_made or earlier.node in graph.parameter_names:
            return [_finding(graph, earlier, f" Later, {_account(graph, source)}")]
        return [_finding(graph, source, f" {_account(graph, earlier)}", given=True)]
    if not _any(_is_bad(value)):
        return []
    source = _first_source(graph, graph.root, _is_bad(value), nan_only=False)
    is_masked = source.constant is not None and np.size(value) > 1 and np.all(value < np.inf)
    return [] if is_masked else [_finding(graph, source)]


def _finding(graph: Inspection, source: Source, more: str = "", given: bool = False) -> Finding:
    node = source.node
    if given:
        advice = (
            "∞ - ∞ and 0 · ∞ are NaN. Apply a mask with masked_fill or tg.where, never hide a "
            "whole row from a softmax, and remove infinities from the data."
        )
    elif source.is_made:
        advice = _FORWARD_ADVICE.get(node.op.name, _TOO_LARGE)
        if not node.op.builtin:
            advice = f"Check that the forward function of {node.op.name} can take these inputs."
    elif node in graph.parameter_names:
        advice = "An earlier update probably diverged. Start again with a lower learning rate."
    else:
        advice = (
            "Look for missing values in the data, for a mask that hides too much, and at the code "
            "that computed it, such as dividing a constant feature by its zero spread."
        )
    layer = layer_name(graph.scope_of.get(node))
    return Finding("non-finite", _account(graph, source) + more, advice, node, layer)


def _account(graph: Inspection, source: Source) -> str:
    node, mask, position = source
    if source.is_made:
        what, where = _what(node.saved[0], mask)
        return (
            f"{describe(graph, node)} made the first {what} in the forward pass{where}, from "
            f"{_operands(graph, node, mask)}."
        )
    if position is None:
        kind = "parameter" if node in graph.parameter_names else "leaf"
        holder, value = f"The {kind} {graph.names[node]}", graph.value(node)
    else:
        name = graph.given_name(graph.constant(node, position))
        holder = f"The constant {name}" if name else "A constant"
        holder, value = f"{holder} that goes into {describe(graph, node)}", node.saved[position + 1]
    what, where = _what(value, mask)
    return f"{holder} already held {what}{where}."


def _what(value: float | Array, mask: Mask) -> tuple[str, str]:
    """The kind of the first marked element, its place, and how many there are of that kind."""
    place = first_place(mask)
    number = np.asarray(value)[place]
    alike = np.isnan(value) if number != number else np.isinf(value)
    where = f" at {list(place)} ({np.count_nonzero(alike)} of {np.size(mask)} elements)"
    return "NaN" if number != number else f"infinity ({number})", where * (np.size(mask) > 1)


def _operands(graph: Inspection, node: Any, mask: Mask) -> str:
    """The op's inputs: at the first marked element, if the op works element by element."""
    aligned = _is_aligned(node) and np.shape(mask) == node.shape
    parts = []
    for position, (source, x) in enumerate(zip(node.inputs, node.saved[1:], strict=True)):
        x = np.broadcast_to(x, node.shape)[first_place(mask)] if aligned else x
        name = graph.names.get(source) or graph.given_name(graph.constant(node, position))
        parts.append(f"{name} = {shown(x)}".replace(" = shape", " of shape") if name else shown(x))
        if len(parts) == 6 < len(node.inputs):
            return f"{', '.join(parts)} and {len(node.inputs) - 6} more"
    return " and ".join(parts)


def in_backward_pass(graph: Inspection) -> list[Finding]:
    """Why a leaf's gradient is not finite, if one is not."""
    harmed: dict[Any, Node] = {}  # for each node that passes the harm on, a leaf that it reaches
    last: Any = None
    for node in graph.order:
        if node.op is None and _any(_is_bad(graph.grad(node))):
            harmed[node], last = node, (node, None, None)
        elif node.op is indexing.index:  # it only hands g on, and its share is a whole array
            if node.inputs[0] in harmed and _any(_is_bad(graph.grad(node))):
                harmed[node], last = harmed[node.inputs[0]], (node, None, None)
        elif any(source in harmed for source in node.inputs):
            for source, share in zip(node.inputs, graph.shares(node), strict=True):
                if source in harmed and share is not None and _any(_is_bad(share)):
                    harmed[node], last = harmed[source], (node, source, share)
    if last is None:
        return []

    node, source, share = last  # the last in the forward pass is the first in the backward pass
    g, advice = graph.grad(node), _TOO_LARGE
    if _any(_is_bad(g)):
        message = (
            f"In the backward pass, the finite gradients that reach {graph.names[node]} add up to "
            f"{_what(g, _is_bad(g))[0]}."
        )
    else:
        mask = _is_bad(share)
        what, where = _what(share, mask)
        upstream = np.asarray(g)[first_place(mask)] if np.shape(mask) == node.shape else g
        message = (
            f"{describe(graph, node)} made the first {what} in the backward pass, in the gradient "
            f"of {graph.names[source]}{where}, from {_operands(graph, node, mask)} and an upstream "
            f"gradient of {shown(upstream)}."
        )
        if not node.op.builtin:
            advice = f"Check that the rules of {node.op.name} can take these inputs."
        elif node.op.name in ("sqrt", "pow", "log", "div"):
            advice = (
                "Its slope is infinite or undefined here. Keep its input away from 0, as in "
                "(x + 1e-12).sqrt(), and a base with a tracked exponent positive."
            )
    if harmed[node] is not source and source is not None:
        message += f" It reaches {graph.names[harmed[node]]}."
    return [Finding("non-finite", message, advice, node, layer_name(graph.scope_of.get(node)))]
