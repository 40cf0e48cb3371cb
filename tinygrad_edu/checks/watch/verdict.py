"""From a record to findings. Slips in the code come first; what they would cause is left out."""

import math
from collections.abc import Iterator

import numpy as np

from ...inspection import Network
from ...ops.quiet import quietly
from ..diagnose.costs import BATCH, Costs
from ..diagnose.findings import Finding
from ..diagnose.non_finite import in_backward_pass, in_forward_pass
from ..diagnose.scale import overconfident, spoilt_weights, unscaled_inputs
from ..diagnose.search import blocked_gradients, slips_in
from ..wording import listed, shown
from . import loop
from .record import Record

ENOUGH = 20  # the fewest steps from which a lack of progress is judged


@quietly
def verdict(record: Record) -> list[Finding]:
    """The findings, with the root cause first."""
    slips = [*loop.no_update(record)]
    if not record.steps:
        return [*slips, *loop.wrong_mode(record)]
    run = Run(record)
    slips += [
        *loop.uphill(record),
        *loop.accumulating(record),
        *loop.no_gradient(record, run.first),
    ]
    for slip in slips_in(run.first, run.costs):
        # A reward's sign may change from step to step, and a wrong sign does not.
        if slip.kind != "ascending" or run.curve.max(initial=0) <= max(run.start, 0):
            slips.append(slip)
    if sum(slip.kind == "ascending" for slip in slips) == 2:  # maximising, by going uphill
        slips = [slip for slip in slips if slip.kind != "ascending"]
    slips += loop.wrong_mode(record)
    if any(slip.kind not in ("linear", "mode") for slip in slips):
        return slips
    return [*run.trouble(), *slips]


class Run:
    """How the loss went, against where it began and what a constant guess would score."""

    def __init__(self, record: Record) -> None:
        self.record, self.first = record, Network(record.first)
        self.costs = Costs(self.first)
        self.curve = np.array(record.curve.points)
        self.start = float(np.sum(self.first.value(record.first)))
        part = max(len(self.curve) // 5, 1)
        self.late = float(self.curve[-part:].mean()) if len(self.curve) else math.inf
        self.chance = self.costs.chance * self.costs.weight
        self.is_noisy = self.costs.samples < BATCH  # so the first loss may be small by luck
        early = float(self.curve[:part].mean()) if self.is_noisy and len(self.curve) else self.start
        # The loss of a model that has learnt nothing.
        self.level = self.chance if self.chance > 0 else early
        self.has_learnt = record.is_finite and self.late < 0.5 * self.level

    def trouble(self) -> list[Finding]:
        """The first of a chain of causes, each of which could bring about the later ones."""
        if not math.isfinite(self.start):
            return [*unscaled_inputs(self.first)] or in_forward_pass(self.first)
        is_long = self.record.steps >= ENOUGH
        bad_start = [*overconfident(self.costs)]
        diverging = [*self._diverging()]
        is_well = self.record.is_finite and self.late < 0.25 * self.level
        suffers = bad_start or diverging or is_long
        if suffers and (unscaled := [*unscaled_inputs(self.first)]):
            return unscaled if diverging or not is_well else []
        if bad_start or self.has_learnt:
            return bad_start or diverging
        at_first = [x for x in blocked_gradients(self.first, self.costs) if x.kind == "exploding"]
        if diverging:
            return at_first or diverging
        last = Network(self.record.last)
        if non_finite := in_forward_pass(last) or in_backward_pass(last):
            return non_finite
        if not is_long:
            return at_first
        costs = Costs(last)
        harm = at_first or [*spoilt_weights(last, costs)] or blocked_gradients(last, costs)
        return harm or [*self._slow()] or [*self._left_out()]

    def _diverging(self) -> Iterator[Finding]:
        record, looks = self.record, self.record.looks
        if not looks or self.start <= 0:
            return
        # Weights that start near 0 are measured against the size that they will need.
        jump = max(math.hypot(*x.update) / max(math.hypot(*x.weight), 1.0) for x in looks)
        reference = max(self.start, self.chance) if self.chance > 0 else self.start
        rise = record.curve.peak / reference
        if self.is_noisy:
            has_soared = (rise > 10 and jump > 0.5) or (rise > 1e4 and jump > 0.05)
        else:
            has_soared = (rise > 3 and jump > 0.1) or (rise > 1.5 and jump > 0.5)
        if self.has_learnt:  # in spite of it, so only the wildest start counts
            is_wild = rise > (100 if self.is_noisy else 10) and jump > 1
            has_soared = is_wild and self.late > 0.05 * self.level
        is_worse = self.late > 1.5 * reference and jump > 0.1 and not self.is_noisy
        if not (has_soared or is_worse or (jump > 3 and not record.is_finite)):
            return
        end = f"ended near {shown(self.late, 3)}" if record.is_finite else "then was not finite"
        yield Finding(
            "diverging",
            f"The learning rate{self._rate()} is too high: the steps overshoot. The loss began at "
            f"{shown(self.start, 3)}, rose to {shown(record.curve.peak, 3)} and {end}. One step "
            f"moved the weights by {shown(jump, 2)} times their size.",
            "Make the model afresh, and train it with a tenth of the learning rate, or less.",
            record.last,
            None,
        )

    def _slow(self) -> Iterator[Finding]:
        """The sum of g · Δw is the fall in the loss, without the noise of the batches."""
        looks = self.record.looks
        if not looks or self.late < 0.6 * self.level or self.late <= 0:
            return
        fall = float(np.mean([-look.slope for look in looks])) / self.late
        ratio = max(math.hypot(*x.update) / max(math.hypot(*x.weight), 1.0) for x in looks)
        # At a minimum or on a plateau it is the gradient that is small, and not the rate.
        rate = max(math.hypot(*x.update) / (math.hypot(*x.gradient) or math.inf) for x in looks)
        if ratio < 3e-4 and fall * self.record.steps < 0.1 and rate < 0.01 and self._has_room():
            yield Finding(
                "slow",
                f"The learning rate{self._rate()} is too low. A step moves the weights by at most "
                f"{shown(ratio, 2)} of their size, where 0.001 to 0.01 is usual, and after "
                f"{self.record.steps} steps the loss is still about {shown(self.late, 3)}.",
                f"Try {10 ** math.ceil(math.log10(3e-3 / max(ratio, 1e-12))):,} times the rate.",
                self.record.last,
                None,
            )

    def _has_room(self) -> bool:
        """Whether the loss could be lower, as far as can be told."""
        if self.chance > 0:
            return True
        look = self.record.looks[0]
        reach = math.hypot(*look.gradient) * max(math.hypot(*look.weight), 1.0)
        return reach > 0.1 * self.late and not self.first.is_solved

    def _left_out(self) -> Iterator[Finding]:
        """Training only some layers may be meant, so it is named only if nothing was learnt."""
        record = self.record
        pairs = zip(record.names, record.parameters, record.moved, strict=True)
        trained = set(record.optimizer.parameters if record.optimizer else record.parameters)
        still = [(n, p) for n, p, moved in pairs if p.requires_grad and not (moved or p in trained)]
        if still and self.late > 0.8 * self.level:
            yield Finding(
                "no-update",
                f"The optimizer was not given {listed([name for name, _ in still])}, so they never "
                "moved, and the loss has hardly fallen.",
                "Make the optimizer from model.parameters(), after the last layer is added.",
                still[0][1],
                None,
            )

    def _rate(self) -> str:
        optimizer = self.record.optimizer
        return "" if optimizer is None else f", {shown(optimizer.lr, 3)},"
