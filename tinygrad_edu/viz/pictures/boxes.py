"""What is written in the boxes of a graph, and on its edges.

Cells carry keys such as "grad-3", for node number 3, by which the stepper shows and hides them.
"""

import math
import re
from collections.abc import Sequence

import numpy as np

from ...engine.node import Node
from ...inspection.folds import Fold
from ...inspection.numbers import Numbers, number, size_of
from ...ops.arrays import Array
from ...ops.products import weighted_sum
from ..formulas.chain import Step
from ..formulas.folding import Folding, main_first
from ..formulas.notation import grid, plain, quantity, summary
from ..formulas.symbols import PRODUCT, symbol
from .colours import ALARM_LINE, Scale
from .dot import FAINT, PAPER, SPACE, bold, cell, faint, shortened, table, text
from .heat import heat_map
from .rows import Edge

BOX_WIDTH, EDGE_WIDTH, LONGEST_EDGE = 26, 18, 64  # characters
MOST_MAPPED = 120  # boxes. A larger picture has no heat maps, which take long to lay out


class Labels:
    def __init__(self, folding: Folding, scale: Scale, inlined: set[Node]) -> None:
        self.folding, chain, self._notes = folding, folding.chain, dict[str, None]()
        self.chain, self.scale, self.inlined = chain, scale, inlined
        self.index = {node: i for i, node in enumerate(chain.nodes)}
        self._ops = chain.shown_ops
        self._neurons = {user for weight in inlined for user in chain.users[weight]}

    def box(self, node: Node, distant: Sequence[Edge]) -> str:
        """Name and op, value, gradient; then the edges that are too long to draw."""
        chain, i = self.chain, self.index[node]
        heading, rows = bold(chain.caption(node)), []
        if node.op is weighted_sum and node in self._ops:
            heading += f"{SPACE}= Σ w·x + b"
            if neuron := ".".join(chain.place(node).split(".")[-2:]):
                heading += SPACE * 2 + faint(f"in {neuron}")
            rows.append([cell(self._products(node))])
        elif node in self._ops:
            heading += f"{SPACE}= {_wrapped(plain(chain.definition(node)), BOX_WIDTH)}"
        elif node.op is not None:
            heading += f"{SPACE}= {text(node.op.name)}(…)"
        numbers = self._numbers(chain.value(node), chain.rate(node), i)
        if rows and self._holds_weights(node):
            numbers = [[*numbers[0], *numbers[1]]]
        rows.append([cell(table(*numbers, cellspacing=1, cellpadding=1))])
        steps = [edge.step for edge in distant if edge.step and not self.is_in_row(edge.step)]
        if len(steps) > 3:
            rows.append([cell(self.sources(distant))])
        for step in steps if len(steps) <= 3 else ():
            note = faint(f"from {chain.caption(step.input)}:") + SPACE + self.edge(step)
            rows.append([cell(note, f"slope-{i}")])
        return f"<{table([cell(heading)], *rows, cellpadding=1)}>"

    def folded_box(self, fold: Fold, distant: Sequence[Edge]) -> str:
        """Its parameters in two lines, then what comes out of it."""
        chain, outputs = self.chain, self.folding.outputs[fold]
        value, rate = (self.folding.shown(fold, find) for find in (chain.value, chain.rate))
        numbers = table(*self._numbers(value, rate, self.index[outputs[0]]), cellspacing=1)
        kind, _, name = fold.title.partition(" ")
        is_long = len(fold.title) > EDGE_WIDTH
        lines = [bold(kind.rstrip(",")), text(name)] if is_long and name else [bold(fold.title)]
        if parameters := self.folding.parameters[fold]:
            norms = [size_of(chain.grad(p)) for p in parameters]
            word = "parameters" if parameters[0] in chain.parameter_names else "leaf elements"
            lines.append(faint(f"{sum(math.prod(p.shape) for p in parameters):,} {word}"))
            lines.append(faint(f"with grad norm {number(size_of(np.array(norms)))}"))
        lines.append(text(f"output {_some([chain.name(node) for node in main_first(outputs)])}"))
        if fold.is_formula:
            lines = [f"{bold(chain.caption(outputs[0]))}{SPACE}= {_wrapped(fold.title, BOX_WIDTH)}"]
        lines += [self.sources(distant), numbers] if distant else [numbers]
        return f"<{table(*([cell(line)] for line in lines), cellpadding=1)}>"

    def tag(self, edge: Edge) -> str:
        """What the start of an edge is called, where it is too far away to be joined by a line."""
        tail = edge.tail
        outputs = main_first(self.folding.outputs[tail]) if isinstance(tail, Fold) else [tail]
        return _some([self.chain.caption(node) for node in outputs])

    def sources(self, distant: Sequence[Edge]) -> str:
        return faint(f"also from {_some(list(dict.fromkeys(map(self.tag, distant))))}")

    def notes(self) -> list[str]:
        """For the legend: how to read what the boxes so far have shown."""
        return ["; ".join(self._notes)]

    def edge(self, step: Step) -> str:
        """g times the local derivative; and what that comes to, if it is one share of several."""
        times = f"{self.chain.letter} × "
        words = "" if step.local is None else times + quantity(step.local)
        if step.local is None or np.ndim(step.local):
            spelled = self.chain.formula(step)
            if spelled is not None and len(plain(spelled.formula)) <= LONGEST_EDGE:
                words = times + plain(spelled.inside(PRODUCT)) if words else plain(spelled.formula)
        words = ("Σ " if step.summed else "") + words if words else f"rule of {step.op.name}"
        label = _wrapped(words, EDGE_WIDTH)
        is_shared = len(self.chain.users[step.input]) > 1
        if step.contribution is not None and (is_shared or step.zero_rule):
            share = step.contribution
            is_large = np.ndim(share) and grid(share) is None  # its shape is in the box already
            words = ", ".join(summary(share)[1:]) if is_large else f"= {quantity(share)}"
            label += ("<br/>" if np.ndim(share) else " ") + _wrapped(words, BOX_WIDTH)
        return label + ("<br/>zero stays zero" if step.zero_rule else "")

    def has_row(self, step: Step) -> bool:
        """Whether the edge brings a neuron of a network one of its inputs."""
        n = len(step.node.inputs) // 2
        return n <= step.position < 2 * n and self._holds_weights(step.node)

    def is_in_row(self, step: Step) -> bool:
        """Where a layer's edges cross, their labels are clearer at their ends than along them."""
        is_shared = len(self.chain.users[step.input]) > 1
        return is_shared and step.input not in self.inlined and self.has_row(step)

    def _holds_weights(self, node: Node) -> bool:
        return node in self._neurons

    def _numbers(self, value: Numbers, rate: Numbers, i: int) -> list[list[str]]:
        if np.ndim(value) and np.size(value) and grid(value) is None:
            return self._large(np.asarray(value), np.asarray(rate), i)
        rows = {"value": self._array(value), self.chain.word: self._array(rate, True)}
        shape = [[cell(faint(summary(value)[0]), colspan=2)]] if np.ndim(value) > 2 else []
        return shape + [
            [cell(faint(f"{word} "), align="right"), cell(shown, f"{word}-{i}", align="left")]
            for word, shown in rows.items()
        ]

    def _large(self, value: Array, rate: Array, i: int) -> list[list[str]]:
        """The shape; and under it, side by side, a heat map and the norm of each."""
        cells = []
        for word, x in ("value", value), (self.chain.word, rate):
            lines = [[cell(faint(line), cellpadding=1)] for line in (word, *summary(x)[1:])]
            if len(self.folding.boxes) <= MOST_MAPPED:
                lines.insert(1, [cell(table([cell(), cell(heat_map(x)), cell()], cellpadding=0))])
                self._notes["heat map: a tensor's first matrix, thinned out, on its own scale"] = (
                    None
                )
                if np.isneginf(x).any():
                    self._notes["dark grey is -inf"] = None
            shown = table(*lines, cellpadding=0)
            cells.append(cell(shown, f"{word}-{i}", valign="top", cellpadding=2))
        return [[cell(text(summary(value)[0]), colspan=2)], cells]

    def _array(self, x: Numbers, is_rate: bool = False) -> str:
        if not np.ndim(x):
            return _number(x)
        if (rows := grid(x)) is None:
            return faint("empty")
        cells = [
            [
                cell(shown, align="right", bgcolor=self.scale.fill(item) if is_rate else PAPER)
                for shown, item in zip(row, items, strict=True)
            ]
            for row, items in zip(rows, np.reshape(x, (len(rows), -1)), strict=True)
        ]
        return table(*cells, cellspacing=1, cellpadding=3)

    def _products(self, node: Node) -> str:
        """A row for each product wᵢxᵢ, and one for the bias."""
        chain, k = self.chain, self.index[node]
        terms = [symbol(x) for x in chain.operands(node)[1:]]
        tags = {
            step.position: self.edge(step) for step in chain.steps(node) if self.is_in_row(step)
        }
        n, rows, holds_weights = len(terms) // 2, [], self._holds_weights(node)
        for i in [*range(n), 2 * n]:
            weight, factors = node.inputs[i], terms[i : 2 * n : n] or terms[-1:]
            spelled = "·".join(plain(factor.inside(PRODUCT)) for factor in factors)
            product = _number(math.prod(factor.value for factor in factors)) + SPACE
            cells = [
                cell(text(f"  {spelled} ="), align="right"),
                cell(product, f"value-{k}", align="left"),
            ]
            if weight is not None and weight in self.inlined:
                j, rate = self.index[weight], chain.rate(weight)
                value, shown = (SPACE + _number(x) + SPACE for x in (factors[0].value, rate))
                cells[:0] = [
                    cell(bold(chain.name(weight)), align="left"),
                    cell(value, f"value-{j}", align="right"),
                    cell(shown, f"{chain.word}-{j}", align="right", **self.scale.cell(rate)),
                ]
            elif holds_weights:
                cells.insert(0, cell(colspan=3))
            tag = (
                f'<font color="{FAINT}" point-size="13">{tags[n + i]}{SPACE * 3}</font>'
                if n + i in tags and i < n
                else ""
            )
            rows.append([cell(tag, tag and f"slope-{k}", port=f"r{n + i}", align="left"), *cells])
        if holds_weights:
            heads = [cell(faint(f"{word} "), align="right") for word in ("value", chain.word)]
            edges = cell(faint("on the edge"), align="left") if tags else cell()
            rows.insert(0, [edges, cell(), *heads, cell(faint("product"), colspan=2)])
        return table(*rows, bgcolor=PAPER)


def _some(names: list[str]) -> str:
    is_long = len(names) > 2 and len("".join(names)) > 12
    return ", ".join([names[0], "…", names[-1]] if is_long else names)


def _number(x: Numbers) -> str:
    return number(x) if math.isfinite(x) else f'<font color="{ALARM_LINE}">{bold(number(x))}</font>'


def _wrapped(words: str, width: int) -> str:
    """Lines break after a comma that is not in a shape, or before a sign."""
    lines = [""]
    for part in re.split(r"(?<=,) (?![\d, ]+\))| (?=[+−@⊙∧∨] )", shortened(words)):
        if lines[-1] and len(lines[-1]) + len(part) >= width:
            lines.append(part)
        else:
            lines[-1] += f" {part}" if lines[-1] else part
    return "<br/>".join(map(text, lines))
