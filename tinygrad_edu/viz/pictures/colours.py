"""Colour for a gradient or a weight: blue above zero, orange below, and deeper when larger.

Blue and orange stay apart in every common kind of colour blindness. Zero and non-finite numbers
differ in outline as well as in colour.
"""

import math
from collections.abc import Iterable

import numpy as np

from ...inspection.numbers import Numbers, number, size_of
from .dot import LINE, PAPER, cell, faint, table

# The deepest fills, which dark text can still be read on.
POSITIVE, NEGATIVE, MIXED = (120, 184, 240), (250, 174, 92), (196, 199, 206)
ALARM_FILL, ALARM_LINE = "#fff23d", "#b3001b"
PALEST = 0.12
POSITIVE_LINE, NEGATIVE_LINE = "#1f77c9", "#e07b12"
MASKED = "#4b525c"  # -inf in a heat map


def heat(x: float) -> str:
    """The colour of one cell of a heat map, for x from -1 to 1."""
    if not math.isfinite(x):
        return MASKED if x < 0 else ALARM_FILL
    hue = bytes.fromhex((POSITIVE_LINE if x > 0 else NEGATIVE_LINE)[1:])
    return _tint(hue, abs(x) ** 0.75)


def _tint(hue: Iterable[int], strength: float) -> str:
    return "#" + "".join(f"{round(255 + (part - 255) * strength):02x}" for part in hue)


class Scale:
    """The colours of one picture. The largest finite size among `numbers` gets the deepest."""

    def __init__(self, numbers: Iterable[Numbers]) -> None:
        numbers = list(numbers)
        self.top = max(filter(np.isfinite, map(size_of, numbers)), default=0.0) or 1.0
        self.all_finite = all(np.isfinite(x).all() for x in numbers)
        self.any_mixed = any(np.any(x > 0) and np.any(x < 0) for x in numbers if np.ndim(x))

    def depth(self, x: Numbers) -> float:
        """From 0 to 1. The square root keeps small numbers apart."""
        return float(min(size_of(x) / self.top, 1.0) ** 0.5)

    def fill(self, x: Numbers) -> str:
        if not np.isfinite(x).all():
            return ALARM_FILL
        if not np.any(x):
            return PAPER
        hue = POSITIVE if np.all(x >= 0) else NEGATIVE if np.all(x <= 0) else MIXED
        return _tint(hue, PALEST + (1 - PALEST) * self.depth(x))

    def node(self, x: Numbers, shape: str = "rounded") -> dict[str, str]:
        """Graphviz's attributes for a node."""
        look = {"style": f"{shape},filled", "fillcolor": self.fill(x)}
        if look["fillcolor"] == ALARM_FILL:
            return look | {"color": ALARM_LINE, "penwidth": "3"}
        return look if np.any(x) else look | {"style": f"{shape},filled,dashed"}

    def cell(self, x: Numbers) -> dict[str, str]:
        """The same look for a table or a table cell."""
        look = {"bgcolor": self.fill(x)}
        if look["bgcolor"] == ALARM_FILL:
            return look | {"color": ALARM_LINE, "border": "3"}
        return look if np.any(x) else look | {"style": "dashed", "border": "1", "color": LINE}

    def line(self, x: Numbers) -> dict[str, str]:
        """Graphviz's attributes for an edge: thicker and more solid when larger."""
        if not np.isfinite(x):
            return {"color": ALARM_LINE, "penwidth": "3", "style": "dotted"}
        if not x:
            return {"style": "dashed"}
        depth, hue = self.depth(x), POSITIVE_LINE if x > 0 else NEGATIVE_LINE
        opacity = round(255 * (0.25 + 0.75 * depth))
        return {"color": f"{hue}{opacity:02x}", "penwidth": f"{0.6 + 3.4 * depth**2:.1f}"}

    def legend(self, title: str, *notes: str) -> str:
        """A graph label: a row of swatches, and lines of small print."""
        samples: list[tuple[str, Numbers]] = [
            (number(x, 2), x) for x in self.top * np.array([-1, -0.1, 0, 0.1, 1])
        ]
        if self.any_mixed:
            samples.append(("both signs", np.array([-0.4, 0.4]) * self.top))
        if not self.all_finite:
            samples.append(("NaN or inf", np.nan))
        swatches = [cell(faint(label), width=48, **self.cell(x)) for label, x in samples]
        row = table([cell(faint(f"{title} "), "legend-words"), *swatches], cellspacing=3)
        lines = ([cell(faint(note), "legend-words", cellpadding=3)] for note in notes if note)
        return f"<{table([cell(height=10)], [cell(row)], *lines, cellpadding=0)}>"
