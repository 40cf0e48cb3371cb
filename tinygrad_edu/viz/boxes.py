"""What is written in the boxes of a graph, and on its edges.

Cells carry keys such as "grad-3", for node number 3, by which the stepper shows and hides them.
"""

import textwrap
from collections.abc import Container, Sequence
from typing import Any

import numpy as np

from ..engine.node import Node
from ..inspection import Scope
from ..ops.arithmetic import weighted_sum
from .chain import Chain, Step
from .colours import Scale
from .dot import PAPER, SMALL_PRINT, bold, cell, faint, table, text
from .groups import title
from .notation import grid, number, plain, quantity, size_of, summary
from .symbols import PRODUCT, symbol

BOX_WIDTH, EDGE_WIDTH, LONGEST_EDGE = 22, 16, 64  # characters


class Labels:
    def __init__(self, chain: Chain, scale: Scale) -> None:
        self.chain, self.scale = chain, scale
        self.index = {node: i for i, node in enumerate(chain.nodes)}
        self._ops = set(chain.ops)

    def box(self, node: Node, inlined: Container[Node], distant: Sequence[Step]) -> str:
        """Name and op, value, gradient; then the edges that are too long to draw."""
        chain, i = self.chain, self.index[node]
        heading, rows = bold(chain.name(node)), []
        if node.op is weighted_sum and node in self._ops:
            heading += text(" = Σ wᵢxᵢ + b")
            if neuron := ".".join(chain.place(node).split(".")[-2:]):
                heading = faint(f"{neuron}:  ") + heading
            rows.append([cell(self._products(node, inlined), cellpadding=0)])
        elif node in self._ops:
            heading += text(" = ") + _wrapped(plain(chain.definition(node)), BOX_WIDTH)
        elif node.op is not None:
            heading += text(f" = {node.op.name}(…)")
        wide = bool(rows) and any(source in inlined for source in node.inputs)
        rows.append([cell(self._numbers(chain.value(node), chain.grad(node), i, wide))])
        for step in distant:
            note = faint(f"from {chain.name(step.input)}: ") + self.edge(step)
            rows.append([cell(note, f"slope-{i}")])
        return f"<{table([cell(heading)], *rows, cellpadding=1)}>"

    def folded_box(self, scope: Scope, outputs: Sequence[Node]) -> str:
        """A whole module call: its parameters in one line, then what comes out of it."""
        chain, parameters = self.chain, scope.module.parameters()
        rows = [[cell(bold(title(scope)))]]
        if parameters:
            norms = [size_of(chain.grad(p)) for p in parameters if p in chain.users]
            count = sum(int(np.prod(p.shape)) for p in parameters)
            rows.append([cell(faint(f"{count:,} parameters"))])
            rows.append([cell(faint(f"with grad norm {number(size_of(np.array(norms)))}"))])
        value, grad = (together([find(n) for n in outputs]) for find in (chain.value, chain.grad))
        names = [chain.name(node) for node in outputs]
        names[1:-1] = ["…"] if len(names) > 4 else names[1:-1]
        rows.append([cell(text(f"output {', '.join(names)}"))])
        rows.append([cell(self._numbers(value, grad, self.index[outputs[0]], False))])
        return f"<{table(*rows, cellpadding=1)}>"

    def edge(self, step: Step) -> str:
        """The local derivative; and the contribution, if it is one of several."""
        if step.local is not None and not np.ndim(step.local):
            label = text(f"× {number(step.local)}")
        else:
            spelled, words = self.chain.formula(step), ""
            if spelled is not None and step.local is None:
                words = plain(spelled.formula)
            elif spelled is not None:
                words = f"× {plain(spelled.inside(PRODUCT))}"
            if not 0 < len(words) <= LONGEST_EDGE:
                words = "" if step.local is None else f"× {quantity(step.local)}"
            label = _wrapped(words or f"rule of {step.node.op.name}", EDGE_WIDTH)  # type: ignore[union-attr]
        if len(self.chain.users[step.input]) > 1 or step.zero_rule:
            share = f"= {quantity(step.contribution)}"
            label += (
                "<br/>" + _wrapped(share, BOX_WIDTH) if np.ndim(step.contribution) else f" {share}"
            )
        return label + ("<br/>" + text("zero stays zero") if step.zero_rule else "")

    def _numbers(self, value: Any, grad: Any, i: int, wide: bool) -> str:
        rows = [
            [
                cell(faint("value"), align="right"),
                cell(self._array(value), f"value-{i}", align="left"),
            ],
            [
                cell(faint("grad"), align="right"),
                cell(self._array(grad, True), f"grad-{i}", align="left"),
            ],
        ]
        if wide:
            rows = [[*rows[0], cell(width=10), *rows[1]]]
        return table(*rows, cellpadding=1, cellspacing=1)

    def _array(self, x: Any, coloured: bool = False) -> str:
        if not np.ndim(x):
            return text(number(x))
        if (rows := grid(x)) is None:
            shape, norm = summary(x)
            return (
                text(norm)
                if coloured
                else table(
                    [cell(text(shape), align="left")],
                    [cell(text(norm), align="left")],
                    cellpadding=0,
                )
            )
        cells = [
            [
                cell(
                    f'<font point-size="{SMALL_PRINT + 1}">{shown}</font>',
                    align="right",
                    bgcolor=self.scale.fill(item) if coloured else PAPER,
                )
                for shown, item in zip(row, items, strict=True)
            ]
            for row, items in zip(rows, np.atleast_2d(x), strict=True)
        ]
        return table(*cells, cellspacing=1)

    def _products(self, node: Node, inlined: Container[Node]) -> str:
        """A row for each product wᵢxᵢ, and one for the bias. Edges arrive at their rows."""
        chain, key = self.chain, f"value-{self.index[node]}"
        terms = [symbol(x) for x in chain.operands(node)[1:]]
        n, rows = len(terms) // 2, []
        for row, i in enumerate([*range(n), 2 * n]):
            weight, factors = node.inputs[i], terms[i : 2 * n : n] or terms[-1:]
            spelled = [plain(factor.inside(PRODUCT)) for factor in factors]
            result = text(number(np.prod([factor.value for factor in factors])))
            if weight is not None and weight in inlined:
                j, grad = self.index[weight], chain.grad(weight)
                numbers = [
                    cell(bold(chain.name(weight)), align="left", width=30),
                    cell(text(number(factors[0].value)), align="right", width=62),
                    cell(
                        faint("  grad ") + text(number(grad)), f"grad-{j}", align="left", width=102
                    ),
                ]
                inner = table(numbers, cellpadding=1)
                look = self.scale.cell(grad) | {"port": f"r{row}", "cellpadding": 0}
                cells = [cell(inner, f"box-{j} tint-{j}", **look)]
                cells.append(cell(text(f" · {spelled[1]} =" if i < n else ""), align="right"))
            else:
                cells = [cell(text(" " + "·".join(spelled) + " ="), port=f"r{row}", align="right")]
            rows.append([*cells, cell(result, key, align="left")])
        if any(source in inlined for source in node.inputs):
            return table(*rows, cellspacing=1, cellpadding=1)
        return table(*rows, cellpadding=5, bgcolor=PAPER)


def port(step: Step) -> str:
    """Where on its node an edge arrives."""
    if step.node.op is not weighted_sum:
        return ""
    n = len(step.node.inputs) // 2
    return f":r{step.position if step.position < n else step.position - n}:w"


def together(parts: Sequence[Any]) -> Any:
    """One array for all the outputs of a call."""
    return parts[0] if len(parts) == 1 else np.concatenate([np.ravel(part) for part in parts])


def _wrapped(words: str, width: int) -> str:
    lines = textwrap.wrap(words, width, break_long_words=False, break_on_hyphens=False)
    return "<br/>".join(map(text, lines))
