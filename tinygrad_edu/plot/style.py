"""One look for every figure. It is set on each axes, so that rcParams stay as the user has them."""

from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PathCollection
from matplotlib.colors import LinearSegmentedColormap

# Okabe and Ito's colours, which stay apart for colour-blind readers. Shapes and dashes vary too.
COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#F0E442")
MARKERS = ("o", "s", "^", "D", "v", "P", "X")
DASHES = ("-", "--", "-.", (0, (1, 1)), (0, (5, 1, 1, 1, 1, 1)))
INK, FAINT = "#333333", "#DDDDDD"
GREYS = LinearSegmentedColormap.from_list("greys", ["white", "0.62"])  # for behind coloured marks
SIGNED = "RdBu_r"  # for values on both sides of zero
FIGURE: dict[str, Any] = {"figsize": (5.6, 4.0), "layout": "compressed"}

_LEGEND_PLACES: dict[str, dict[str, Any]] = {
    "inside": {"loc": "best", "framealpha": 0.9, "edgecolor": FAINT},
    "beside": {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False},
    "above": {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "frameon": False, "ncols": 5},
}


def color(i: int) -> str:
    return COLORS[i % len(COLORS)]


def marker(i: int) -> str:
    return MARKERS[i % len(MARKERS)]


def line(i: int, **changes: object) -> dict[str, Any]:
    """The look of curve number i."""
    return {"color": color(i), "linestyle": DASHES[i % len(DASHES)], "linewidth": 1.8, **changes}


def points(i: int, size: float) -> dict[str, Any]:
    """The look of the samples of class i."""
    outline = {"edgecolors": "white", "linewidths": 0.5 if size > 10 else 0}
    return {"color": color(i), "marker": marker(i), "s": size, **outline}


def literal(text: object) -> str:
    """A user's text, to be shown as typed: matplotlib would read $…$ as a formula."""
    return str(text).replace("$", r"\$")


def axes(ax: Axes | None, xlabel: str, ylabel: str, grid: bool = True, **figure: Any) -> Axes:
    """`ax`, or the axes of a new figure, labelled and styled."""
    if ax is None:
        from matplotlib import pyplot  # only here: a program that brings its axes may not want it

        ax = pyplot.subplots(**{**FIGURE, **figure})[1]
    ax.set(xlabel=literal(xlabel), ylabel=literal(ylabel), axisbelow=True)
    ax.spines[["top", "right"]].set_visible(False)
    ax.tick_params(labelsize=9, color=INK)
    ax.grid(False)
    if grid:
        ax.grid(color=FAINT, linewidth=0.6)
    return ax


def legend(ax: Axes, entries: Sequence[Artist], place: str = "inside") -> None:
    """A legend of labelled artists: in the emptiest corner, or "beside" or "above" the picture."""
    box = ax.legend(entries, [""] * len(entries), fontsize=9, **_LEGEND_PLACES[place])
    for handle in box.legend_handles:
        if isinstance(handle, PathCollection):
            handle.set_sizes([40])
    for text, entry in zip(box.get_texts(), entries, strict=True):
        text.set_text(entry.get_label())  # given directly, a label that starts with _ is hidden


def colorbar(ax: Axes, picture: ScalarMappable, label: str) -> None:
    ax.figure.colorbar(picture, ax=ax, label=label, format="%.3g").ax.tick_params(labelsize=9)


def named(things: Any) -> dict[str, Any]:
    """A dict of things to compare, by name; or one thing, under the empty name."""
    if not isinstance(things, Mapping):
        return {"": things}
    if not things:
        raise ValueError("there is nothing to plot: the dict is empty")
    return {literal(name): thing for name, thing in things.items()}
