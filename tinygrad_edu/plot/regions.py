"""Which class a model gives to each point of the plane."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from ..datasets import Dataset
from ..engine.logits import logit_behind
from ..engine.value import Value
from ..errors import LabelError, ShapeError
from ..models import Classifier, LinearSVM, ProbabilisticClassifier, Regressor
from ..nn import Module
from ..nn.data import in_mode, outputs
from ..nn.functional.arguments import as_node, whole_numbers
from ..ops.arrays import Array
from ..ops.numeric import Data
from . import plane, style

# Where the likeliest class is at least this probable, its colour is this strong.
BANDS = {0.6: 0.1, 0.75: 0.2, 0.9: 0.31, 0.99: 0.42}


def decision_regions(
    model: Module,
    x: Dataset | Data,
    y: Data | None = None,
    *,
    margins: bool | None = None,
    resolution: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Colour the plane by the predicted class, and draw the samples on it.

    If the model gives probabilities, the colour is deeper where it is more certain.

    `x` is a Dataset, or samples with two features. `model` is a classifier, or a network with a
    score for each class or one score for two. `margins` adds the lines where y z = 1, and is the
    default for an SVM. `resolution` is the number of points along each axis: 200, or 60 for a
    network of Values.

    >>> from tinygrad_edu import datasets, models
    >>> decision_regions(models.LogicGate("xor"), datasets.gate("xor")).get_xlabel()
    'x₁'
    """
    if isinstance(model, Regressor) or not isinstance(model, Module):
        raise TypeError(f"expected a classifier or an nn.Module, not {type(model).__name__}")
    if y is None and not isinstance(x, Dataset):
        raise TypeError("give the samples as a Dataset, or as both x and y")
    data = plane.samples(x, y, model)
    if data.x.shape[1] != 2:
        raise ShapeError(
            f"a plane shows 2 features, but x has {data.x.shape[1]}. Train a model on two of "
            "them, such as data.columns(0, 1)"
        )
    resolution = usual_resolution(model) if resolution is None else resolution
    across, up = plane.ticks(data.x, resolution)
    scores, chances = _class_scores(model, plane.grid(across, up))
    scores, tint = scores.T.reshape(-1, resolution, resolution), 0.18 if chances is None else 0.04
    classes, names = _classes(model, data, len(scores))

    ax = style.axes(ax, data.feature_names[0], data.feature_names[1], grid=False)
    for k in range(len(scores)):
        lead = plane.lead(scores, k)
        if lead.max() > 0:
            ax.contourf(across, up, lead, [0, np.inf], colors=style.color(k), alpha=tint)
        if chances is not None and (p := chances[:, k].reshape(lead.shape)).max() > min(BANDS):
            shades = [to_rgba(style.color(k), strength) for strength in BANDS.values()]
            ax.contourf(across, up, p, [*BANDS, 2], colors=shades)
        if k:  # every boundary has a class other than the first on one side
            plane.level(ax, across, up, lead, 0)
    entries = plane.scatter(ax, data.x, classes, names, 28 if len(data.x) > 10 else 90)
    if isinstance(model, LinearSVM) if margins is None else margins:
        for k, score in enumerate(scores):
            plane.level(ax, across, up, score, 1, style.color(k), "--")
        entries.append(Line2D([], [], color=style.INK, linestyle="--", lw=1, label="margin"))
    if chances is not None:
        swatches = [Patch(facecolor=(style.INK, strength)) for strength in BANDS.values()]
        place: dict[str, Any] = {"loc": "lower left", "bbox_to_anchor": (1, 0), "frameon": False}
        key = Legend(ax, swatches, [f"P > {p}" for p in BANDS], fontsize=9, **place)
        ax.add_artist(key).set_clip_on(False)
    ax.set(xlim=across[[0, -1]], ylim=up[[0, -1]])
    style.legend(ax, entries, "beside")
    return ax


def usual_resolution(model: Module) -> int:
    """A network of Values takes the points one at a time, so it is given fewer."""
    return 60 if any(isinstance(p, Value) for p in model.parameters()) else 200


def _class_scores(model: Module, x: Array) -> tuple[Array, Array | None]:
    """A column for each class, of which the highest wins; and their probabilities, if it has any.

    A single score z becomes -z and z.
    """
    z = outputs(model, x).astype(float).reshape(len(x), -1)
    if not np.isfinite(z).all():
        raise ValueError("the model's scores are not finite. Did its training diverge?")
    if z.shape[1] == 1:
        with in_mode(model.modules(), training=False):
            if logit_behind(as_node(model(x[:2]))) is not None:  # the network ends in a sigmoid
                return np.hstack([0.5 - z, z - 0.5]), np.hstack([1 - z, z])
        z = np.hstack([-z, z])
    if isinstance(model, ProbabilisticClassifier):
        return z, model.predict_proba(x)
    for p in (z, np.exp(z.clip(max=1))):  # after a softmax, or a log-softmax
        if p.min() >= 0 and np.allclose(p.sum(axis=1), 1):
            return z, p
    return z, None


def _classes(model: Module, data: Dataset, count: int) -> tuple[Array, list[str]]:
    """Each sample's class number, and each class's name."""
    if data.y.ndim != 1:
        raise LabelError(f"y needs a class number for each sample, not shape {data.y.shape}")
    if isinstance(model, Classifier) and model.recall("classes"):
        return model.class_numbers(data.y), list(map(str, model.classes))
    if count == 2 and set(data.y.tolist()) == {-1, 1}:
        return (data.y > 0).astype(int), ["y = −1", "y = +1"]
    names = [*data.target_names, *(f"class {k}" for k in range(len(data.target_names), count))]
    return whole_numbers(data.y, count, f"with {count} classes, the labels"), names[:count]
