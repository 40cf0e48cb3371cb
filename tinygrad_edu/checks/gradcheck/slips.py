"""Recognising the usual mistakes in a rule that is known to be wrong."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from ...engine.node import Node
from ...engine.zero_rule import careful_shares
from ...ops.arrays import Array, shape_of
from .differences import Gauge, step_sizes
from .subject import Subject, upstream

_SAMPLE = 16  # the most elements that are measured


def recognise(node: Any, position: int, element: int) -> str | None:
    """What is wrong with the rule for operand `position`, which fails at that flat element."""
    if not node.op.joint and node.op.rules[position] is None:
        return (
            "It is None, which sends no gradient there. If that is meant, keep that input out of "
            "the check, as in gradcheck(lambda x: op(x, constant), x)."
        )
    here = _Evidence(node, position, element, 1.0)
    given = here.share(here.g)
    if not np.any(np.isfinite(given)) or not np.isfinite(given.flat[element]):
        return "It gives NaN or infinity where the slope is finite."
    if not np.any(given):
        return "It gives zero."
    if _same(here.share(-2 * here.g), given):
        return "It forgets g: multiply the local derivative by g, the gradient from above."
    if not _same(here.share(-2 * here.g), -2 * given):
        return "It is not proportional to g. Each of its terms must be multiplied by g, once."

    # With one number, any mistake looks like a factor. So it must be the same at another point.
    with suppress(ValueError, ArithmeticError):
        there = _Evidence(node, position, element, 0.83)
        factor = given.flat[element] / here.slopes[0]
        is_measured = abs(here.slopes[0]) > here.errors[0]
        if is_measured and here.fits(given / factor) and there.fits(there.share(there.g) / factor):
            if abs(factor + 1) < 1e-4:
                return "It has the wrong sign."
            return f"It is off by a constant factor: it gives {factor:.6g} times the true gradient."
    return next((slip for slip, repaired in here.repairs() if here.fits(repaired)), None)


def _same(a: Array, b: Array) -> bool:
    return np.allclose(a, b, rtol=1e-9, atol=1e-12 * np.nanmax(np.abs(b)), equal_nan=True)


def _is_square(x: object) -> bool:
    shape = shape_of(x)
    return len(shape) >= 2 and shape[-1] == shape[-2] > 1


class _Evidence:
    """The true share of one operand, measured at some of its elements."""

    def __init__(self, node: Node, position: int, element: int, scale: float) -> None:
        subject = Subject.of_node(node, scale)
        self.node, self.position = subject.centre.output, position
        values = subject.centre.values
        seed = upstream(values.size, 0) * np.isfinite(values)
        self.g = seed.item() if type(self.node.saved[0]) is float else seed.reshape(self.node.shape)

        which = subject.inputs.names.index(f"input {position}")
        start, stop = subject.inputs.edges[which : which + 2]
        others = np.random.default_rng(0).permutation(stop - start)[:_SAMPLE]
        self.elements = np.array([element, *others])
        gauge = subject.gauge(seed[None])
        self.errors, self.slopes = np.transpose([_best(gauge, start + e) for e in self.elements])

    def share(self, g: float | Array, operands: Sequence[Any] | None = None) -> Array:
        return np.asarray(careful_shares(self.node, g, operands or self.node.saved)[self.position])

    def fits(self, share: Array) -> bool:
        gaps = np.abs(share.ravel()[self.elements] - self.slopes)
        fit = (gaps <= self.errors + 1e-4 * np.abs(self.slopes)) | np.isinf(self.errors)
        return bool(np.isfinite(self.errors[0]) and fit.all())

    def repairs(self) -> Iterator[tuple[str, Array]]:
        """Some mistakes, each with what the rule would give if that one were undone."""
        g, saved = self.g, self.node.saved
        given = self.share(g)
        if _is_square(given):
            yield "It gives the transpose of the true gradient.", given.mT
        if _is_square(g):
            yield "It is off by a transpose: it would be right with g transposed.", self.share(g.mT)
        for i, x in enumerate(saved):
            if _is_square(x):
                name = f"input {i - 1}" if i else "out"
                yield (
                    f"It is off by a transpose: it would be right with {name} transposed.",
                    self.share(g, (*saved[:i], x.mT, *saved[i + 1 :])),
                )
        for i, other in enumerate(careful_shares(self.node, g, saved)):
            if i != self.position and other is not None and shape_of(other) == given.shape:
                yield f"The rule for input {i} belongs here: are they swapped?", np.asarray(other)
        if len(saved) == 2 and shape_of(saved[0]) == shape_of(saved[1]):
            yield (
                "It mixes up the input and the output. A rule's arguments are (g, out, x).",
                self.share(g, saved[::-1]),
            )


def _best(gauge: Gauge, element: int) -> tuple[float, float]:
    """(error, slope), from the first step that measures it well, or else from the best."""
    elements, found = np.array([element]), [(np.inf, np.nan)]
    for step in step_sizes(gauge.point[elements]):
        measured = gauge.measure(elements, step)
        if measured.smooth[0]:
            found.append((measured.error[0], measured.slope[0]))
            if measured.error[0] <= 1e-6 * abs(measured.slope[0]):
                break
    return min(found)
