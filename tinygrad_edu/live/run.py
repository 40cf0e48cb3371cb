"""One run of training, which goes on a few steps at a time while knobs are turned."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from .. import models, nn
from ..checks.diagnose.findings import Finding
from ..checks.watch.record import Record
from ..checks.watch.spies import reporting_to
from ..checks.watch.verdict import verdict
from ..engine.random import Generator, using
from ..engine.tensor import Tensor
from ..engine.value import Value
from ..errors import ShapeError
from ..inspection.numbers import number
from ..nn.data import float_dtype, in_mode, spans
from ..nn.functional.arguments import as_node
from ..ops.arrays import Array
from ..optim import Optimizer
from ..training.outcome import has_exploded
from ..training.restore_point import RestorePoint
from .data import Samples
from .network import Loss, dressed, new_network, scores_of
from .setup import CLASS_LOSSES, NUMBER_LOSSES, OPTIMIZERS, TERMS, Setup
from .sheet import Sheet

# The loss that each kind of classifier has, the narrowest kind first.
_KINDS = {
    models.Perceptron: "perceptron",
    models.ProbabilisticClassifier: "cross-entropy",
    models.Classifier: "hinge",
}


@dataclass
class Stage:
    """A stretch of the run in which no knob was turned."""

    setup: Setup
    optimizer: Optimizer
    start: RestorePoint
    record: Record  # what `watch` has seen
    batches: Iterator[tuple[Array, bool]]
    steps: int = 0
    epochs: float = 0
    first_loss: float | None = None


class Run:
    """`network` is what is trained, on `x` and `y`. `model` is what the user gets."""

    def __init__(self, setup: Setup, yours: Sheet | None, own: nn.Module | None) -> None:
        self.samples, self.is_own = Samples(setup, yours, own), own is not None
        self.random = Generator(setup.seed)  # so that other cells neither upset it nor are upset
        setup, n_classes = self.samples.setup, len(self.samples.labels)
        self.terms = [t for t in TERMS if max(TERMS[t]) < self.samples.width and own is None]
        setup = replace(setup, terms=tuple(term for term in self.terms if term in setup.terms))
        with using(self.random):
            self.network = new_network(setup, self.samples.width, n_classes) if own is None else own
        self.dtype = float_dtype(self.network)
        self.is_scalar = any(isinstance(p, Value) for p in self.network.parameters())
        self.is_squashed = False  # whether a user's model ends in a sigmoid or a softmax

        own_loss = getattr(own, "loss", None)
        has_loss = callable(own_loss) and getattr(own_loss, "__func__", 0) is not models.Model.loss
        usual = list(CLASS_LOSSES if n_classes else NUMBER_LOSSES)
        self.losses = ["own"] * has_loss + usual
        self.loss_name = name = setup.loss if setup.loss in self.losses else self.losses[0]
        if name == "own":  # and then `self.loss` only shades the regions
            kinds = (loss for kind, loss in _KINDS.items() if isinstance(own, kind) and n_classes)
            name = next(kinds, usual[0])
        self.turn(setup)
        self.loss = Loss(name, n_classes, self.look(self.x[:2]).shape[1])
        self.model = dressed(self.network, self.samples, self.loss) if own is None else own
        self.stages: list[Stage] = []
        self.findings: list[Finding] = []
        self.failure = ""  # why training stopped, if it diverged

    def turn(self, setup: Setup) -> None:
        """Go on with other values of the live knobs."""
        self.raw_x, self.raw_y, self.numbers, self.n_train = self.samples.edited(setup)
        self.setup, self.x, self.y = setup, self.scaled(self.raw_x), self.raw_y
        if not self.samples.labels:
            y = self.samples.y_scale(self.y) if self.samples.is_scaled else self.y
            self.y = y.astype(self.dtype)

    def scaled(self, x: Array) -> Array:
        return (self.samples.x_scale(x) if self.samples.is_scaled else x).astype(self.dtype)

    @property
    def steps(self) -> int:
        return sum(stage.steps for stage in self.stages)

    @property
    def epochs(self) -> float:
        return round(sum(stage.epochs for stage in self.stages), 6)

    def output(self, x: Tensor) -> Any:
        """The network's output, with a row for each sample, as the loss takes it."""
        output = as_node(self.network(x))
        if output.shape[:1] != x.shape[:1] or len(output.shape) > 2:
            raise ShapeError(f"the model turned {len(x)} samples into shape {output.shape}")
        if self.samples.labels and self.loss_name != "own":
            scores = scores_of(output)
            self.is_squashed, output = scores is not output, scores
        return output if len(output.shape) == 2 else output[:, None]

    def look(self, x: Array) -> Any:
        """The output without dropout. x is tracked, so that even frozen layers are in the graph.

        A model that draws random numbers all the same takes them from no stream that matters."""
        with using(Generator(0)), in_mode(self.network.modules(), training=False):
            return self.output(Tensor(x, requires_grad=True))

    def cost(self, output: Any, y: Array) -> Any:
        if self.loss_name == "own":
            return self.network.loss(output, Tensor(y))  # type: ignore[attr-defined]
        return self.loss(output, y)

    def objective(self, output: Any, y: Array) -> Any:
        """The cost, plus the penalty λ Σ w² or λ Σ |w|. Biases have none."""
        cost, setup = self.cost(output, y), self.setup
        if setup.penalty == "none":
            return cost
        weights = [w for w in self.network.parameters() if len(w.shape) != 1]
        sizes = (w**2 if setup.penalty == "L2" else abs(w) for w in weights)
        return cost + setup.strength * sum(as_node(size).sum() for size in sizes)

    def train(self, seconds: float) -> Array:
        """Take steps until the epoch ends or the time is up, and give the last one's rows."""
        deadline = time.perf_counter() + seconds
        with using(self.random), in_mode(self.network.modules(), training=True):
            stage = self._stage()
            with reporting_to(stage.record):
                for rows, ends_epoch in stage.batches:
                    self._step(stage, rows)
                    if ends_epoch or self.failure or time.perf_counter() >= deadline:
                        break
            stage.optimizer.zero_grad()  # or the user's next backward() would add to ours
        return rows

    def _step(self, stage: Stage, rows: Array) -> None:
        stage.optimizer.zero_grad()
        loss = self.objective(self.output(Tensor(self.x[rows])), self.y[rows])
        loss.backward()
        value = loss.item()
        stage.first_loss = value if stage.first_loss is None else stage.first_loss
        if not math.isfinite(value) or has_exploded([stage.first_loss, value]):
            self.failure = (
                f"Training stopped after step {self.steps:,}: the loss went from "
                f"{number(stage.first_loss, 3)} to {number(value, 3)}."
            )
            return
        stage.optimizer.step()
        stage.steps += 1
        stage.epochs += len(rows) / self.n_train

    def _stage(self) -> Stage:
        """The stage that the knobs call for. An optimizer that stays keeps its memory."""
        setup = replace(self.setup, axes=Setup.axes, lesson="")
        last = self.stages[-1] if self.stages else None
        if last and last.setup == setup:
            return last
        if last and last.setup.optimizer == setup.optimizer:
            optimizer = last.optimizer
        else:
            optimizer = OPTIMIZERS[setup.optimizer](self.network.parameters())
        start = RestorePoint(self.network, optimizer, None)
        optimizer.lr = setup.rate
        record = Record(self.network, optimizer)
        self.stages.append(Stage(setup, optimizer, start, record, self._batches()))
        return self.stages[-1]

    @property
    def batch_size(self) -> int:
        return self.setup.batch or self.n_train

    @property
    def least(self) -> int:
        """One row has no variance, so batch norm passes over a last batch of one."""
        has_norm = any(isinstance(module, nn.BatchNorm1d) for module in self.network.modules())
        return min(1 + has_norm, self.batch_size, self.n_train)

    def _batches(self) -> Iterator[tuple[Array, bool]]:
        """Each batch's rows, and whether it is the last of its epoch."""
        parts = [x for x in spans(self.n_train, self.batch_size) if x.stop - x.start >= self.least]
        while True:
            order = self.random.source.permutation(self.n_train)
            yield from ((order[part], part is parts[-1]) for part in parts)

    def diagnose(self) -> None:
        """Ask `watch` what it makes of the run since a knob was last turned."""
        if self.stages:
            self.findings = verdict(self.stages[-1].record)

    def recover(self) -> None:
        """After a divergence, go back to where a knob was last turned."""
        with using(self.random):
            self.stages.pop().start.restore()
        self.failure, self.findings = "", []
