"""The numbers behind the pictures. A scene changes with the knobs, and the rest at every step."""

import base64
from dataclasses import asdict
from typing import Any

import numpy as np

from ..inspection.numbers import feature_name, number, raised
from ..nn import Linear
from ..ops.arrays import Array
from ..transforms.reverse import gradients
from .data import CLASS_COUNT
from .lessons import LESSONS
from .network import Layer, layers_of, scores_of
from .run import Run
from .setup import DATA, MENUS, MOST_LAYERS, MOST_POINTS, MOST_UNITS, TERMS
from .sheet import MOST_BYTES, Sheet

SIDE, STRIDE = 61, 3  # the plane is sampled at SIDE² places, and a neuron's map at every third
Json = dict[str, Any]


class Plane:
    """Two inputs, with any others held at their means. With one input, up is the target."""

    def __init__(self, run: Run) -> None:
        self.run, samples = run, run.samples
        self.axes = list(run.setup.axes[: samples.width]) if samples.width > 1 else [0]
        places = self.places(*samples.whole)
        low, high = places.min(0), places.max(0)
        reach = np.where(high > low, 0.58 * (high - low), 1.0)
        if samples.sheet is None and samples.width == 2:  # so that a circle is round
            reach[:] = reach.max()
        self.low, self.high = (low + high) / 2 - reach, (low + high) / 2 + reach
        side = SIDE // 4 + 1 if run.is_scalar else SIDE  # which has a node for each number
        across, up = np.linspace(self.low, self.high, side).T
        grid = np.stack(np.meshgrid(across, up[::-1] if samples.width > 1 else [0]), -1)
        self.shape, self.grid = grid.shape[:2], run.scaled(self.inputs(grid.reshape(-1, 2)))

    def places(self, x: Array, y: Array) -> Array:
        return np.column_stack([x[:, self.axes], y])[:, :2]

    def inputs(self, places: Array) -> Array:
        x = np.tile(self.run.samples.x_scale.mean, (len(places), 1))
        x[:, self.axes] = places[:, : len(self.axes)]
        return x

    def sample(self, place: list[float], label: int) -> list[float]:
        """The inputs and target of a new point. For regression, label 0 is low and 1 is high."""
        samples, y = self.run.samples, float(label)
        if not samples.labels:
            typical = samples.y_scale.inverse(3.0 * label - 1.5)
            y = place[1] if samples.width == 1 else float(typical)
        return [float(f"{a:.6g}") for a in (*self.inputs(np.array([place]))[0], y)]

    def shade(self, y: Array) -> Array:
        """A target from 0 to 1, over two standard deviations on each side of the mean."""
        return np.asarray(0.5 + self.run.samples.y_scale(y).clip(-2, 2) / 4)

    def maps(self, values: Array, stride: int = 1) -> Json:
        """Each column of numbers from 0 to 1, as a picture of 16-bit integers."""
        pictures = values.T.reshape(-1, *self.shape)[:, ::stride, ::stride]
        levels = np.nan_to_num(pictures, nan=0.5).clip(0, 1) * 65535
        data = base64.b64encode(levels.round().astype("<u2").tobytes()).decode()
        return {"shape": pictures.shape, "data": data}


def scene(plane: Plane, yours: Sheet | None) -> Json:
    run = plane.run
    samples, setup = run.samples, run.setup
    names = [*(samples.whole.feature_names[i] for i in plane.axes), *samples.whole.target_names]
    shown = np.linspace(0, len(run.y) - 1, MOST_POINTS).round().astype(int)
    shown = np.union1d(shown, np.flatnonzero(run.numbers >= len(samples.whole.y)))
    colours = run.raw_y if samples.labels else plane.shade(run.raw_y).round(3)
    points = np.column_stack([np.arange(len(run.y)), plane.places(run.raw_x, run.raw_y), colours])
    columns = samples.sheet.columns if samples.sheet else []
    is_fixed = run.is_own and not (samples.sheet and samples.sheet.lines)
    return {
        "setup": asdict(setup) | {"loss": run.loss_name},
        "link": setup.link(),
        "choices": {
            "lesson": {"": "Choose…"} | {name: lesson.title for name, lesson in LESSONS.items()},
            "data": {name: name.replace("_", " ") for name in DATA if name != "yours"}
            | ({"yours": yours.name} if yours else {}),
            **{knob: list(names) for knob, names in MENUS.items()},
            "loss": run.losses,
            "target": dict(enumerate(column.name for column in columns)),
        },
        "has": {
            "knobs": not run.is_own,
            "noise": samples.sheet is None,
            "classes": setup.data in CLASS_COUNT,
            "columns": bool(columns) and not is_fixed,
            "target": setup.data == "yours" and not is_fixed,
            "axes": samples.width > 2,
            "scores": len(samples.labels) == 2 and not run.is_own,
        },
        "limits": {"layers": MOST_LAYERS, "units": MOST_UNITS, "bytes": MOST_BYTES},
        "lesson": LESSONS[setup.lesson].text if setup.lesson else "",
        "note": samples.note,
        "columns": [[i, x.name] for i, x in enumerate(columns) if x.numbers is not None],
        "terms": {term: _term_name(term) for term in run.terms},
        "features": samples.whole.feature_names,
        "inputs": input_names(run),
        "classes": samples.whole.target_names if samples.labels else [],
        "axes": [names[0], "class" if samples.labels and samples.width == 1 else names[1]],
        "bounds": [plane.low.tolist(), plane.high.tolist()],
        "shading": _shading(run),
        "points": points[shown].tolist(),
        "trained": run.n_train,
        "count": len(run.y),
    }


def input_names(run: Run) -> list[str]:
    return [*map(feature_name, range(run.samples.width)), *map(_term_name, run.setup.terms)]


def _term_name(term: str) -> str:
    factors = TERMS[term]
    powers = {i: raised(str(factors.count(i))).strip("¹") for i in factors}
    return "".join(feature_name(i) + power for i, power in powers.items())


def _shading(run: Run) -> Json:
    """What the depth of colour means, and its two ends."""
    if not run.samples.labels:
        ends = run.samples.y_scale.inverse(np.array([-2.0, 2.0]))
        return {"name": run.samples.whole.target_names[0], "ends": [number(x, 3) for x in ends]}
    if run.loss.name == "cross-entropy":
        even = 1 / run.loss.n_classes
        return {"name": "probability", "ends": [number(even, 2), "1"], "even": even}
    largest = "large" if run.loss.name == "perceptron" else "≥ 1"
    return {"name": "margin", "ends": ["0", largest], "even": 0.5}


def losses(run: Run) -> list[Json]:
    """The loss and the accuracy, on the training samples and on any test samples."""
    output, found = run.look(run.x), []
    z = _scores(run, output)
    has_guesses = run.samples.labels and np.isfinite(z).all()
    for part in slice(run.n_train), slice(run.n_train, None):
        if len(y := run.y[part]):
            loss = run.cost(output[part], y).item()
            accuracy = np.mean(run.loss.shares(z[part]).argmax(1) == y) if has_guesses else None
            found.append({"loss": _finite(loss), "text": number(loss), "accuracy": accuracy})
    return found


def findings(run: Run) -> list[list[str]]:
    """Each as its kind and its sentences. `watch` counts the activations among the layers."""
    numbers = [name for name, x in run.network.named_children() if isinstance(x, Linear)]
    key = f"(The columns of neurons are layers {', '.join(numbers)}, as in the program.)"
    notes = [
        [x.kind, x.message, x.advice, key * ("layer" in x.message and not run.is_own)]
        for x in run.findings
    ]
    if run.failure:  # and then there is no need to make the model afresh, as `watch` advises
        notes = [note[:2] if note[0] == "diverging" else note for note in notes]
        notes.append(
            ["stopped", run.failure, "Lower the rate, and it goes on from earlier weights."]
        )
    return notes


def pictures(plane: Plane, edges: str) -> Json:
    """The regions, and each neuron's map and edges. A layer shows its first MOST_UNITS neurons."""
    run = plane.run
    output = run.look(plane.grid)
    z, curve = _scores(run, output), None
    if run.samples.labels:
        regions = run.loss.shares(z)
    else:
        y = run.samples.y_scale.inverse(z) if run.samples.is_scaled else z
        regions, curve = plane.shade(y), _finite(y[:, 0]) if plane.shape[0] == 1 else None
    layers = layers_of(output, run.network)
    values = [layers[0].numbers[0], *(x.output for x in layers)] if layers else [plane.grid, z]
    matrices = _gradients(run, layers) if edges == "gradients" else [x.numbers[1:] for x in layers]
    n = MOST_UNITS
    return {
        "regions": plane.maps(regions),
        "curve": curve,
        "sizes": [a.shape[1] for a in values],
        "neurons": [plane.maps(_about_a_half(a[:, :n]), STRIDE) for a in values],
        "edges": [_finite(np.column_stack([w[:n, :n], b[:n]])) for w, b in matrices],
    }


def _scores(run: Run, output: Any) -> Array:
    return np.asarray((scores_of(output) if run.samples.labels else output).raw, float)


def _about_a_half(a: Array) -> Array:
    """0 becomes 1/2. Each neuron has its own scale, but one near zero stays pale."""
    return np.asarray(0.5 + a / (2 * np.maximum(abs(a).max(0), 0.25)))


def _gradients(run: Run, layers: list[Layer]) -> list[Any]:
    """∂J/∂W and ∂J/∂b, for J on the whole training set. What is frozen has none."""
    loss = run.objective(run.look(run.x[: run.n_train]), run.y[: run.n_train])
    tracked = [p for layer in layers for p in layer.z.inputs[1:] if p is not None]
    found: dict[Any, Array] = dict(zip(tracked, gradients(loss, tracked), strict=True))
    return [
        [found.get(p, 0 * a) for p, a in zip([*x.z.inputs[1:], None], x.numbers[1:], strict=False)]
        for x in layers
    ]


def _finite(x: Any) -> Any:
    """As JSON, which has no NaN or infinity."""
    return np.where(np.isfinite(x), np.asarray(x, float), None).tolist()  # type: ignore[call-overload]
