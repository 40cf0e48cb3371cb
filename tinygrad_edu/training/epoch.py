"""One pass over the data: the heart of training."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..engine.node import Node
from ..engine.random import source
from ..engine.tensor import Tensor
from ..errors import ShapeError
from ..functions.shaping import cat
from ..nn.data import Table, spans
from ..nn.module import Module
from ..ops.arrays import Array, Shape
from ..optim import Optimizer

Loss = Callable[[Any, Any], Any]  # (output, target) to a node that holds one number
Step = Callable[[Array, Array], float]  # (x, y) to that batch's loss

_NUMBERS_AT_ONCE = 2**20  # how many outputs a validation loss is found from in one go


class Batches:
    """A table's rows as (x, y) arrays of `size` rows, and a last pair of at least `least`."""

    def __init__(self, x: Table, y: Table, size: int | None, shuffle: bool, least: int) -> None:
        self.x, self.y = x, y
        self.spans = spans(len(x), size or len(x), least)
        # The order within a batch does not matter, so a single batch is read once, as it is.
        self.whole = (x[:], y[:]) if len(self.spans) == 1 else None
        self.shuffle = shuffle and self.whole is None

    def __iter__(self) -> Iterator[tuple[Array, Array]]:
        if self.whole is not None:
            yield self.whole
            return
        order = self.order()
        for span in self.spans:
            rows = order[span]
            yield self.x[rows], self.y[rows]

    def order(self) -> Array:
        """The row numbers of one epoch."""
        rows: Array = (source().permutation if self.shuffle else np.arange)(len(self.x))
        return rows


def run_epoch(step: Step, batches: Batches) -> float:
    """Call `step` on each batch. Return the mean loss, or at once a loss that is not finite."""
    mean, rows = 0.0, len(batches.x)
    for x, y in batches:
        loss = step(x, y)
        if not math.isfinite(loss):
            return loss
        mean += loss * (len(x) / rows)
    return mean


class Objective:
    """A model and its loss."""

    def __init__(self, model: Module, loss: Loss) -> None:
        self.model, self.loss = model, loss
        self.output_shape: Shape | None = None  # for the latest batch
        self._is_summed: bool | None = None

    def graph(self, x: Array, y: Array) -> Node:
        """The forward pass: the loss on one batch, as a node."""
        output = self.model(Tensor.wrap(x))
        self.output_shape = getattr(output, "shape", None)
        return self._loss_of(output, y)

    def _loss_of(self, output: Any, y: Array) -> Node:
        loss: Node = self.loss(output, Tensor.wrap(y))
        if not hasattr(loss, "backward"):
            raise TypeError(
                f"the loss must return a Tensor or a Value, not a {type(loss).__name__}. Compute "
                "it from the model's output, without .item() or .data"
            )
        if math.prod(loss.shape) != 1:
            raise ShapeError(
                f"the loss must be one number, but it has shape {loss.shape}. Take its .mean()"
            )
        return loss

    def is_summed(self, output: Tensor, y: Array) -> bool:
        """Whether the loss adds its rows up, and so doubles if each is given twice."""
        if self._is_summed is None:
            once, twice = (self._loss_of(cat([output] * n), cat([y] * n)).item() for n in (1, 2))
            self._is_summed = once != 0 and math.isclose(twice, 2 * once, rel_tol=0.01)
        return self._is_summed

    def measure(self, batches: Batches) -> float:
        """The mean loss. The batches' outputs are joined first: a mean may weigh its rows, or
        ignore some, and then it is not the mean of its batches' means."""
        if batches.whole is not None:
            return float(self.graph(*batches.whole).item())
        mean, waiting = 0.0, []
        for x, y in batches:
            out = self.model(Tensor.wrap(x))
            waiting.append((out, y))
            can_join = isinstance(out, Tensor) and out.shape[:1] == y.shape[:1]
            if not can_join or len(waiting) * (y.size + out.numel()) > _NUMBERS_AT_ONCE:
                mean, waiting = mean + self._total(waiting) / len(batches.x), []
        return mean + self._total(waiting) / len(batches.x)

    def _total(self, pairs: list[tuple[Any, Array]]) -> float:
        if len(pairs) > 1:
            joined = cat([out for out, _ in pairs]), cat([y for _, y in pairs])
            pairs = pairs if self.is_summed(*joined) else [joined]
        return sum(float(self._loss_of(out, y).item()) * len(y) for out, y in pairs)

    def descent(self, optimizer: Optimizer) -> Step:
        """The training step. A loss that is not finite updates nothing."""

        def step(x: Array, y: Array) -> float:
            loss = self.graph(x, y)
            value: float = loss.item()
            if math.isfinite(value):
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
            return value

        return step
