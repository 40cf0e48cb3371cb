"""The textbook picture of a network: a circle for each neuron and a line for each weight."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import nn
from ..engine.grad_mode import enable_grad
from ..engine.node import Node
from ..engine.tensor import Tensor
from ..engine.value import Value
from ..errors import GraphError
from ..functions.shaping import stacked
from ..nn.scalar import Neuron
from ..ops import products
from .chain import Chain
from .colours import Scale
from .dot import PAPER, bold, cell, faint, new_graph, table, text
from .layers import Layer, find_layers
from .notation import number
from .picture import Picture

MOST_UNITS = 10  # a wider layer shows its first and last few
MOST_LAYERS = 50
MOST_NUMBERED = 18  # lines between two layers; if there are more, they go without their numbers
COLUMN, ROW, RADIUS = 320, 110, 25  # points

_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


@dataclass
class Column:
    name: str
    activation: str
    weights: Any  # (units, inputs)
    biases: Any  # (units,), or None


def network_picture(model: nn.Module, show: str) -> Picture:
    columns = _columns(model, show)
    sizes = [columns[0].weights.shape[1], *(len(column.weights) for column in columns)]
    units = [_shown(size) for size in sizes]
    numbers = [c.weights for c in columns] + [c.biases for c in columns if c.biases is not None]
    scale = Scale(np.abs(x[np.isfinite(x)]).max(initial=0) for x in numbers)
    rows = [min(ROW, 580 / len(column)) for column in units]
    top = max((len(column) - 1) / 2 * row for column, row in zip(units, rows, strict=True))

    def place(depth: int, rank: float) -> Any:
        return np.array([depth * COLUMN, ((len(units[depth]) - 1) / 2 - rank) * rows[depth]])

    # With these settings Graphviz moves nothing, and paints the lines under the circles.
    graph = new_graph(layout="nop", splines="line", outputorder="edgesfirst")
    graph.node_attr.update(shape="plain")
    note = "each line is a weight, and the number in a neuron is its bias"
    if show == "gradients":
        note = "each line is the gradient of a weight, and the number in a neuron that of its bias"
    graph.graph_attr["label"] = scale.legend("gradient" if show == "gradients" else "weight", note)

    def add(name: str, label: str, at: Any, **look: str) -> None:
        graph.node(name, f"<{label}>", pos=f"{at[0]:.1f},{at[1]:.1f}", **look)

    circle = {"shape": "circle", "fixedsize": "shape", "width": f"{2 * RADIUS / 72:.2f}"}
    for depth, column in enumerate([None, *columns]):
        about = (
            f"{sizes[depth]:,} "
            + ("input" if column is None else "unit")
            + "s" * (sizes[depth] > 1)
        )
        if column is not None and column.activation:
            about += f", {column.activation}"
        heading = table([cell(bold(column.name if column else "input"))], [cell(faint(about))])
        add(f"title{depth}", heading, (depth * COLUMN, top + 56))
        for rank, i in enumerate(units[depth]):
            if i is None:
                hidden = sizes[depth] - len(units[depth]) + 1
                add(f"gap{depth}", faint(f"… {hidden:,} more …"), place(depth, rank))
            elif column is None:
                label = f"x{i + 1}".translate(_SUBSCRIPTS)
                add(f"u0_{i}", label, place(0, rank), style="filled", fillcolor="#eef0f3", **circle)
            elif column.biases is None:
                add(
                    f"u{depth}_{i}",
                    " ",
                    place(depth, rank),
                    style="filled",
                    fillcolor=PAPER,
                    **circle,
                )
            else:
                look = scale.node(column.biases[i], "solid") | circle | {"fontsize": "12"}
                add(f"u{depth}_{i}", number(column.biases[i], 2), place(depth, rank), **look)

    for depth, column in enumerate(columns, start=1):
        before, after = (
            [p for p in enumerate(units[d]) if p[1] is not None] for d in (depth - 1, depth)
        )
        for _, i in after:
            for _, j in before:
                weight = column.weights[i, j]
                graph.edge(f"u{depth - 1}_{j}", f"u{depth}_{i}", dir="none", **scale.line(weight))
        if len(before) * len(after) <= MOST_NUMBERED:
            ends = [(place(depth - 1, s), place(depth, e)) for e, _ in after for s, _ in before]
            weights = [column.weights[i, j] for _, i in after for _, j in before]
            for k, (weight, at) in enumerate(zip(weights, _spots(ends), strict=True)):
                tag = table([cell(text(number(weight, 3)))], bgcolor=PAPER, cellpadding=1)
                add(f"w{depth}_{k}", tag, at, fontsize="13")
    return Picture(graph, f"A {'-'.join(map(str, sizes))} network and its {show}")


def _shown(size: int) -> list[int | None]:
    """The units to draw, with None for the gap in a wide layer."""
    return list(range(size)) if size <= MOST_UNITS else [*range(5), None, *range(size - 3, size)]


def _spots(lines: list[tuple[Any, Any]]) -> list[Any]:
    """For each line, the point on it that is farthest from other lines and from earlier numbers."""
    along = np.linspace(0.22, 0.78, 29)[:, None]
    points = np.array([start + along * (end - start) for start, end in lines])
    spots: list[Any] = []
    for k, own in enumerate(points):
        others = np.delete(points, k, axis=0)
        room = np.abs(others[..., 1] - own[:, 1]).min(axis=0, initial=30.0)
        for spot in spots:
            room[(np.abs(own - spot) < (52, 20)).all(axis=1)] -= 100
        spots.append(own[np.argmax(room - np.abs(along[:, 0] - 0.5))])
    return spots


def _columns(model: nn.Module, show: str) -> list[Column]:
    """The layers in the order that `forward` uses them, found by running a copy of the model."""
    twin = copy.deepcopy(model).eval().requires_grad_()
    originals = dict(zip(twin.parameters(), model.parameters(), strict=True))
    if show == "gradients" and all(p.grad is None for p in originals.values()):
        raise GraphError("the model has no gradients to show. Call loss.backward() first")

    def read(parameter: Any) -> Any:
        original = originals[parameter]
        found = original._data if show == "weights" else original.grad
        return np.zeros(original.shape) if found is None else found

    chain, layers = _traced(twin)
    if len(layers) > MOST_LAYERS:
        raise ValueError(f"tg.draw shows at most {MOST_LAYERS} layers. Draw a part of the model")
    columns = []
    for depth, layer in enumerate(layers, start=1):
        first = layer.sums[0]
        if any(x not in originals for x in _parameters_of(first)):
            raise _not_a_stack(model)
        if first.op is products.linear:
            weights, *biases = map(read, _parameters_of(first))
        else:
            rows = np.array([[read(p) for p in _parameters_of(z)] for z in layer.sums])
            weights, biases = rows[:, :-1], [rows[:, -1]]
        name = f"layer {depth}" if depth < len(layers) else "output"
        columns.append(Column(name, layer.activation, weights, biases[0] if biases else None))
    if not _is_stack(chain, layers, columns):
        raise _not_a_stack(model)
    return columns


def _parameters_of(z: Node) -> tuple[Any, ...]:
    """The weights and then the bias, among the operands of `linear` or of a weighted sum."""
    return (
        z.inputs[1:] if z.op is products.linear else (*z.inputs[: len(z.inputs) // 2], z.inputs[-1])
    )


def _traced(model: nn.Module) -> tuple[Chain, list[Layer]]:
    """Any layer might be the first, so try an input of the size that each one expects."""
    modules, failure = model.modules(), None
    tries: list[Any] = [
        Tensor(np.ones((1, n)), requires_grad=True)
        for n in dict.fromkeys(m.in_features for m in modules if isinstance(m, nn.Linear))
    ]
    widths = dict.fromkeys(len(m.w) for m in modules if isinstance(m, Neuron))
    tries += [[Value(1.0) for _ in range(n)] for n in widths]
    for x in tries:
        try:
            with enable_grad():
                chain = Chain(stacked(model(x)))
        except (ValueError, TypeError, IndexError, NotImplementedError) as error:
            failure = failure or error
        else:
            return chain, find_layers(chain)
    raise _not_a_stack(model) from failure


def _is_stack(chain: Chain, layers: list[Layer], columns: list[Column]) -> bool:
    """Whether each layer feeds the next one, unit for unit, and nothing skips a layer."""
    depth_of = {z: depth for depth, layer in enumerate(layers, start=1) for z in layer.sums}
    behind: dict[Node | None, set[int]] = {None: set()}  # the nearest layers behind each node
    for node in chain.order:
        behind[node] = set().union(*(behind[source] for source in node.inputs))
        if node.op is None and node not in chain.parameter_names:
            behind[node] = {0}
        elif node in depth_of:
            if behind[node] != {depth_of[node] - 1}:
                return False
            behind[node] = {depth_of[node]}
    widths = [column.weights.shape[1] for column in columns[1:]] + [
        np.size(chain.value(chain.root))
    ]
    fits = [len(column.weights) for column in columns] == widths
    return fits and behind[chain.root] == {len(layers)}


def _not_a_stack(model: nn.Module) -> ValueError:
    return ValueError(
        "tg.draw(model) needs Linear layers or scalar neurons, one layer after another, which "
        "this "
        f"{type(model).__name__} is not. Draw its graph instead: tg.draw(model(x), collapse=True)"
    )
