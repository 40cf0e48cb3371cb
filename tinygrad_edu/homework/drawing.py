"""A worksheet's graph. Graphviz places it, and it is drawn here, so that LaTeX needs no image."""

import math
from collections.abc import Callable
from functools import lru_cache
from html import escape
from itertools import pairwise
from typing import NamedTuple

Edges = tuple[tuple[str, str], ...]


class Drawing(NamedTuple):
    """Places are complex numbers, in points from the bottom left corner."""

    size: complex
    names: list[tuple[str, complex, float]]  # each at its centre; a result has a box that wide
    arrows: list[list[complex]]


HEIGHT = 16  # of a box


@lru_cache(maxsize=16)  # a class shares one graph
def layout(edges: Edges) -> Drawing:
    import pygraphviz

    graph = pygraphviz.AGraph(directed=True, rankdir="LR", nodesep=0.06, ranksep=0.7)
    names, results = [*dict.fromkeys(x for edge in edges for x in edge)], {x for _, x in edges}
    widths = [12 + 6 * len(name) for name in names]
    for i, width in enumerate(widths):
        graph.add_node(i, label="", shape="box", width=width / 72, height=HEIGHT / 72, fixedsize=1)
    graph.add_edges_from([(names.index(x), names.index(y)) for x, y in edges], dir="none")
    graph.layout("dot")
    return Drawing(
        complex(*map(float, graph.graph_attr["bb"].split(",")[2:])),
        [
            (name, _points(graph.get_node(i))[0], widths[i] * (name in results))
            for i, name in enumerate(names)
        ],
        [_flattened(_points(edge)) for edge in graph.edges()],
    )


def _points(part: object) -> list[complex]:
    places = part.attr["pos"].split()  # type: ignore[attr-defined]
    return [complex(*map(float, place.split(","))) for place in places]


def _flattened(points: list[complex]) -> list[complex]:
    """Cubic Bézier curves as short straight lines."""
    start, end = points[0], points[-1]
    if all(abs(((x - start) / (end - start)).imag * (end - start)) < 0.5 for x in points):
        return [start, end]
    curves = zip(points[::3], points[1::3], points[2::3], points[3::3], strict=False)
    return points[:1] + [
        (1 - t) ** 3 * a + 3 * (1 - t) ** 2 * t * b + 3 * (1 - t) * t**2 * c + t**3 * d
        for a, b, c, d in curves
        for t in (0.25, 0.5, 0.75, 1)
    ]


def as_svg(edges: Edges) -> str:
    (size, names, arrows), parts = layout(edges), []
    width, height = size.real, size.imag
    for *line, tip in arrows:
        back = 5 * (line[-1] - tip) / abs(line[-1] - tip)
        points = [*line, tip, tip + back * (1 + 0.3j), tip + back * (1 - 0.3j), tip]
        path = " ".join(f"{x.real:.1f},{height - x.imag:.1f}" for x in points)
        parts.append(f'<polyline points="{path}"/>')
    for name, centre, box in names:
        x, y = centre.real, height - centre.imag
        corner = f'x="{x - box / 2:.1f}" y="{y - HEIGHT / 2:.1f}"'
        parts.append(f'<rect {corner} width="{box}" height="{HEIGHT}"/>' * bool(box))
        parts.append(f'<text x="{x:.1f}" y="{y + 3:.1f}">{escape(name)}</text>')
    view = f'viewBox="-1 -1 {width + 2:.0f} {height + 2:.0f}" width="{width:.0f}pt"'
    return f'<svg {view} role="img" aria-label="The graph">{"".join(parts)}</svg>'


def as_latex(edges: Edges, typeset: Callable[[str], str]) -> str:
    """A picture. LaTeX's own lines have few slopes, so each is a level one, rotated."""
    (size, names, arrows), parts = layout(edges), []
    for arrow in arrows:
        for start, end in pairwise(arrow):
            angle = math.degrees(math.atan2((end - start).imag, (end - start).real))
            kind = "vector" if end == arrow[-1] else "line"
            line = rf"\put(0,0){{\{kind}(1,0){{{abs(end - start):.1f}}}}}"
            parts.append((start, rf"\rotatebox{{{angle:.1f}}}{{\picture(0,0){line}\endpicture}}"))
    for name, centre, box in names:
        frame = rf"\framebox({box},{HEIGHT})" if box else r"\makebox(0,0)"
        parts.append((centre - complex(box, HEIGHT * bool(box)) / 2, f"{frame}{{{typeset(name)}}}"))
    body = "".join(rf"\put({x.real:.1f},{x.imag:.1f}){{{what}}}" + "%\n" for x, what in parts)
    return rf"\begin{{picture}}({size.real:.0f},{size.imag:.0f}){body}\end{{picture}}"
