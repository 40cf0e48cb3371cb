"""What is noted about a loop: a little at every step, and a closer look ever more rarely."""

import math
from collections.abc import Iterable
from operator import attrgetter, is_
from typing import Any, NamedTuple

import numpy as np

from ...engine.grad_mode import is_recording
from ...engine.node import Node
from ...nn.layers import Dropout
from ...nn.module import Module
from ...nn.normalization import BatchNorm1d
from ...ops.arrays import Array
from ...ops.quiet import quietly
from ...optim import Optimizer

GRAD = attrgetter("raw_grad")
POINTS = 512  # the most that the loss curve holds
SPACING = 1.3  # a look at step t is followed by one at 1.3 t, so n steps get about 4 ln n looks


class Look(NamedTuple):
    """One update, from a backward pass to the next. The arrays have a number for each layer."""

    step: int
    weight: Array  # ‖w‖
    gradient: Array  # ‖g‖
    update: Array  # ‖Δw‖
    slope: float  # g · Δw: to first order, what the update does to the loss
    is_stale: bool  # whether a weight that moved still had its old gradient at the next pass


class Curve:
    """The loss at every step. When it is full, neighbours are averaged to make room."""

    def __init__(self) -> None:
        self.points: list[float] = []
        self.stride = 1  # the steps that each point stands for
        self.peak = -math.inf
        self._sum, self._count = 0.0, 0

    def add(self, loss: float) -> None:
        if loss > self.peak:
            self.peak = loss
        self._sum += loss
        self._count += 1
        if self._count == self.stride:
            self.points.append(self._sum / self.stride)
            self._sum, self._count = 0.0, 0
            if len(self.points) == POINTS:
                pairs = zip(self.points[::2], self.points[1::2], strict=True)
                self.points, self.stride = [a / 2 + b / 2 for a, b in pairs], 2 * self.stride


class Record:
    """All that `verdict` and `report` have to go on. A step is a backward pass into the model."""

    def __init__(self, model: Module | Iterable[Node], optimizer: Optimizer | None) -> None:
        named = _named_parameters(model)
        if not isinstance(optimizer, Optimizer | None):
            raise TypeError(f"watch takes an optimizer or None, not a {type(optimizer).__name__}")
        self.model, self.optimizer = model if isinstance(model, Module) else None, optimizer
        self.names, self.parameters = [name for name, _ in named], [p for _, p in named]
        modules = self.model.named_modules() if self.model is not None else []
        self.modules = {id(module): name for name, module in modules}
        self.has_modes = any(_has_modes(module) for _, module in modules)

        layers = [_layer(name, p) for name, p in named]
        place = {layer: i for i, layer in enumerate(dict.fromkeys(layers))}
        self.layers, self._layer_of = list(place), np.array([place[layer] for layer in layers])
        self._sizes = [math.prod(p.shape) for p in self.parameters]
        self._starts = np.cumsum([0, *self._sizes[:-1]])
        self._of_values = all(type(p.raw) is float for p in self.parameters)
        self.counts = np.bincount(self._layer_of, self._sizes)  # of numbers, in each layer
        self._start = self._weights()
        self.moved = np.ones(len(named), bool)  # which parameters did, once the record is closed

        self.steps = self.other_passes = self.calls = self.steps_in_eval = 0
        self.is_open = True
        self.has_gradient = False  # whether any look saw one that was not zero
        self.has_stepped = self.has_stepped_idly = False  # idly: with no gradient to follow
        self.cleared = 0  # the looks, after the first, at a pass that began from no gradient
        self.left_training: Module | None = None  # a layer that predicted in training mode
        self.unreached = list(range(len(named)))
        self.curve = Curve()
        self.looks: list[Look] = []
        self.first: Any = None  # the losses of the first step and the last, with their graphs
        self.last: Any = None
        self.is_finite = True  # once it is not, `last` stays the first loss that was not
        self._next_look = 1
        self._open_look: tuple[int, Array, Array] | None = None

    def note_call(self, module: Module) -> None:
        if id(module) in self.modules:
            if is_recording():
                self.calls += module is self.model
            elif module.training and _has_modes(module):
                self.left_training = module

    def note_step(self) -> None:
        if self._open_look is not None and not self.looks:
            self.has_stepped_idly |= not self._flat(list(map(GRAD, self.parameters))).any()
        self.has_stepped = True

    def note_backward(self, root: Node, before: list[Any]) -> None:
        """`before` has the gradients as they were. A pass replaces each one that it reaches."""
        parameters = self.parameters
        if all(map(is_, before, map(GRAD, parameters))):
            self.other_passes += 1
            return
        if self.unreached:
            self.unreached = [i for i in self.unreached if parameters[i].raw_grad is before[i]]
        self.steps += 1
        if self.has_modes and not self.model.training:  # type: ignore[union-attr]
            self.steps_in_eval += 1
        if not self.is_finite:
            return
        loss = root.raw
        if type(loss) is not float:
            loss = float(loss.sum() if loss.ndim else loss)
        self.last, self.is_finite = root, math.isfinite(loss)
        if self.first is None:
            self.first = root
        if self.is_finite:
            self.curve.add(loss)
        if self._open_look is not None or self.steps >= self._next_look:
            self._look(before)

    @quietly
    def _look(self, before: list[Any]) -> None:
        """Finish the look that the last step began, and begin another if one is due."""
        w, begun, self._open_look = self._weights(), self._open_look, None
        if w.shape != self._start.shape:  # a parameter has been given another shape
            self._next_look = 2 * self.steps
            return
        kept = self._flat(before) != 0
        self.cleared += self.steps > 1 and not kept.any()
        if begun is not None and (change := w - begun[1]).any():
            step, then, g = begun
            is_stale = bool(change[kept].any())
            norms = self._norms(then), self._norms(g), self._norms(change)
            self.looks.append(Look(step, *norms, float(g @ change), is_stale))
        if self.steps >= self._next_look:
            self._next_look = int(SPACING * self.steps) + 1
            g = self._flat(list(map(GRAD, self.parameters)))
            self._open_look = self.steps, w, g
            self.has_gradient |= bool(g.any())

    def close(self) -> None:
        """Note which parameters moved, and let go of the copies of the weights."""
        if (w := self._weights()).shape == self._start.shape:
            self.moved = np.add.reduceat(w != self._start, self._starts) > 0
        self._start, self._open_look, self.is_open = np.empty(0), None, False

    def _weights(self) -> Array:
        return self._flat([p.raw for p in self.parameters])

    def _flat(self, parts: list[Any]) -> Array:
        """A copy, end to end, with zeros for None."""
        if self._of_values:
            return np.array([x or 0.0 for x in parts])
        pairs = zip(parts, self._sizes, strict=True)
        return np.concatenate(
            [np.zeros(n) if x is None else x for x, n in pairs], None, dtype=float
        )

    def _norms(self, flat: Array) -> Array:
        return np.sqrt(np.bincount(self._layer_of, np.add.reduceat(flat * flat, self._starts)))


def _named_parameters(model: Any) -> list[tuple[str, Any]]:
    if isinstance(model, Module):
        named = model.named_parameters()
    else:
        given = model.parameters() if hasattr(model, "parameters") else model
        given = (
            list(given) if isinstance(given, Iterable) and not isinstance(given, Node) else [given]
        )
        if not all(isinstance(p, Node) for p in given):
            raise TypeError(
                "watch takes a module, or a list of the Tensors or Values to be trained"
            )
        named = [(str(p.label) or f"parameter {i}", p) for i, p in enumerate(given)]
    if not (named := [(name, p) for name, p in named if 0 not in p.shape]):
        raise ValueError(
            "watch got no parameters. A module's tensors count only if they are nn.Parameter"
        )
    return named


def _layer(name: str, parameter: Node) -> str:
    """A layer's weights and biases go together, and so do scalar neurons side by side."""
    if type(parameter.raw) is float:
        return name.partition("neurons.")[0].rstrip(".") if "neurons." in name else "all"
    owner, _, last = name.rpartition(".")
    return (owner or "all") if last in ("weight", "bias") else name


def _has_modes(module: Module) -> bool:
    """Whether train() and eval() make a difference to the layer."""
    if isinstance(module, BatchNorm1d):
        return module.running_mean is not None
    return isinstance(module, Dropout) and module.p > 0
