"""The decision boundary as training moves it."""

import base64
import io
from copy import deepcopy
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from ..datasets.dataset import Dataset
from ..models import LinearClassifier, PerceptronRun
from ..nn import Module
from ..ops.numeric import Data
from . import style
from .perceptron import show_update
from .regions import decision_regions, usual_resolution


@dataclass(frozen=True, repr=False)
class Animation:
    """A GIF, which plays as the output of a notebook cell."""

    gif: bytes

    def save(self, path: str | PathLike[str]) -> None:
        """Write it to a .gif file."""
        if Path(path).suffix.lower() != ".gif":
            raise ValueError(f"an animation is saved as a GIF, so {path} must end in .gif")
        Path(path).write_bytes(self.gif)

    def __repr__(self) -> str:
        return "<The decision regions during training: see them with .save('training.gif')>"

    def _repr_html_(self) -> str:
        source = f"data:image/gif;base64,{base64.b64encode(self.gif).decode()}"
        return f'<img alt="The decision regions during training" src="{source}">'


def animate(
    model: Module,
    history: Any,
    x: Dataset | Data,
    y: Data | None = None,
    *,
    frames: int = 30,
    fps: float = 6,
    margins: bool | None = None,
) -> Animation:
    """`decision_regions` at up to `frames` of the history's snapshots. The model is not changed.

    `history` comes from `fit(..., snapshots=True)` or from `perceptron_algorithm`. A frame of
    the latter also shows w, and the sample that the next update corrects.

    >>> from tinygrad_edu import datasets, models
    >>> model, data = models.Perceptron(2), datasets.gate("or")
    >>> animate(model, models.perceptron_algorithm(model, *data), data, frames=2).gif[:3]
    b'GIF'
    """
    snapshots = getattr(history, "snapshots", ())
    if not snapshots:
        raise ValueError("the history has no snapshots. Train with fit(..., snapshots=True)")
    if frames < 2 or not 0 < fps <= 50:
        raise ValueError(f"a GIF needs frames ≥ 2 and 0 < fps ≤ 50, not {frames} and {fps}")
    if isinstance(history, PerceptronRun):
        unit, times = "update", range(len(snapshots))
    else:
        unit, times = "epoch", history.snapshot_epochs
    model, resolution, pictures = deepcopy(model), usual_resolution(model) // 2, []
    figure = Figure(dpi=80, facecolor="white", **style.FIGURE)
    canvas: Any = FigureCanvasAgg(figure)
    ax = figure.add_subplot()
    for i in _early_and_often(len(snapshots), frames):
        model.load_state_dict(snapshots[i])
        ax.clear()
        decision_regions(model, x, y, margins=margins, resolution=resolution, ax=ax)
        title = f"{unit} {times[i]} of {times[-1]}"
        if isinstance(history, PerceptronRun) and isinstance(model, LinearClassifier):
            title += show_update(ax, model, history, i)
        ax.set_title(title, loc="left", fontsize=10)
        canvas.draw()
        figure.set_layout_engine("none")  # keep the first frame's layout, so that nothing jitters
        pictures.append(Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB"))
    return Animation(_gif(pictures, fps))


def _early_and_often(count: int, frames: int) -> list[int]:
    """Up to `frames` positions from first to last, closest at the start, where most happens."""
    frames = min(frames, count)
    gaps = (count - frames) * np.linspace(0, 1, frames) ** 2
    return [i + round(gap) for i, gap in enumerate(gaps.tolist())]


def _gif(pictures: list[Image.Image], fps: float) -> bytes:
    """With one palette for all, a frame need only store the pixels that have changed."""
    palette = Image.fromarray(np.vstack([np.asarray(p) for p in pictures]))
    palette = palette.quantize(64, Image.Quantize.MAXCOVERAGE)
    first, *rest = [p.quantize(palette=palette, dither=Image.Dither.NONE) for p in pictures]
    durations = [1000 / fps] * len(rest) + [2000]  # linger on the result
    file = io.BytesIO()
    first.save(file, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
    return file.getvalue()
