"""The textbook picture of a network: a circle for each neuron and a line for each weight."""

import numpy as np

from ...inspection.numbers import Numbers, feature_name, number
from ...ops.arrays import Array
from .colours import Scale
from .columns import Column
from .dot import PAPER, bold, cell, faint, new_graph, table, text
from .picture import Picture

MOST_UNITS = 10  # a wider layer shows its first and last few
MOST_NUMBERED = 18  # lines between two layers; if there are more, they go without their numbers
COLUMN, ROW, RADIUS = 320, 110, 25  # points


def network_picture(columns: list[Column], show: str) -> Picture:
    sizes = [columns[0].weights.shape[1], *(len(column.weights) for column in columns)]
    units = [_shown(size) for size in sizes]
    numbers = [x for c in columns if not c.captions for x in (c.weights, c.biases) if x is not None]
    extremes = [np.abs(x[np.isfinite(x)]).max(initial=0) for x in numbers]
    scale = Scale([*extremes, *(np.nan for x in numbers if not np.isfinite(x).all())])
    rows = [min(ROW, 580 / len(column)) for column in units]
    top = max((len(column) - 1) / 2 * row for column, row in zip(units, rows, strict=True))

    def place(depth: int, rank: float) -> Array:
        return np.array([depth * COLUMN, ((len(units[depth]) - 1) / 2 - rank) * rows[depth]])

    # With these settings Graphviz moves nothing, and paints the lines under the circles.
    graph = new_graph(layout="nop", splines="line", outputorder="edgesfirst")
    graph.node_attr.update(shape="plain")
    note = "each line is a weight, and the number in a neuron is its bias"
    if show == "gradients":
        note = "each line is the gradient of a weight, and the number in a neuron that of its bias"
    fixed = "grey lines have no weights" * any(column.captions for column in columns)
    graph.graph_attr["label"] = scale.legend(show.removesuffix("s"), note, fixed)

    def add(name: str, label: str, at: Array, **look: str) -> None:
        graph.node(name, f"<{label}>", pos=f"{at[0]:.1f},{at[1]:.1f}", **look)

    circle = {"shape": "circle", "fixedsize": "shape", "width": f"{2 * RADIUS / 72:.2f}"}
    for depth, column in enumerate([None, *columns]):
        noun = "input" if column is None else "unit"
        about = f"{sizes[depth]:,} {noun}{'s' * (sizes[depth] > 1)}"
        if column is not None and column.activation:
            about += f", {column.activation}"
        heading = table([cell(bold(column.name if column else "input"))], [cell(faint(about))])
        add(f"title{depth}", heading, np.array([depth * COLUMN, top + 56]))
        for rank, i in enumerate(units[depth]):
            if i is None:
                hidden = sizes[depth] - len(units[depth]) + 1
                add(f"gap{depth}", faint(f"… {hidden:,} more …"), place(depth, rank))
            elif column is None:
                label = feature_name(i)
                add(f"u0_{i}", label, place(0, rank), style="filled", fillcolor="#eef0f3", **circle)
            elif column.captions:
                look = circle | {"style": "filled", "fillcolor": "#eef0f3"}
                add(f"u{depth}_{i}", text(column.captions[i]), place(depth, rank), **look)
            elif column.biases is None:
                look = circle | {"style": "filled", "fillcolor": PAPER}
                add(f"u{depth}_{i}", " ", place(depth, rank), **look)
            else:
                look = scale.node(column.biases[i], "solid") | circle | {"fontsize": "12"}
                add(f"u{depth}_{i}", number(column.biases[i], 2), place(depth, rank), **look)

    for depth, column in enumerate(columns, start=1):
        before, after = (
            [p for p in enumerate(units[d]) if p[1] is not None] for d in (depth - 1, depth)
        )
        for _, i in after:
            for _, j in before:
                weight: Numbers = column.weights[i, j]
                if weight or not column.captions:
                    look = {} if column.captions else scale.line(weight)
                    graph.edge(f"u{depth - 1}_{j}", f"u{depth}_{i}", dir="none", **look)
        if not column.captions and len(before) * len(after) <= MOST_NUMBERED:
            ends = [(place(depth - 1, s), place(depth, e)) for e, _ in after for s, _ in before]
            weights = [column.weights[i, j] for _, i in after for _, j in before]
            for k, (weight, at) in enumerate(zip(weights, _spots(ends), strict=True)):
                tag = table([cell(text(number(weight, 3)))], bgcolor=PAPER, cellpadding=1)
                add(f"w{depth}_{k}", tag, at, fontsize="13")
    return Picture(graph, f"A {'-'.join(map(str, sizes))} network and its {show}")


def _shown(size: int) -> list[int | None]:
    """The units to draw, with None for the gap in a wide layer."""
    return list(range(size)) if size <= MOST_UNITS else [*range(5), None, *range(size - 3, size)]


def _spots(lines: list[tuple[Array, Array]]) -> list[Array]:
    """For each line, the point on it that is farthest from other lines and from earlier numbers."""
    along = np.linspace(0.22, 0.78, 29)[:, None]
    points = np.array([start + along * (end - start) for start, end in lines])
    spots: list[Array] = []
    for k, own in enumerate(points):
        others = np.delete(points, k, axis=0)
        room = np.abs(others[..., 1] - own[:, 1]).min(axis=0, initial=30.0)
        for spot in spots:
            room[(np.abs(own - spot) < (52, 20)).all(axis=1)] -= 100
        spots.append(own[np.argmax(room - np.abs(along[:, 0] - 0.5))])
    return spots
