"""Comparing the backward pass with finite differences, element by element."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...ops.arrays import Array
from .differences import EPSILON, Slopes, step_sizes
from .subject import Layout, Subject, upstream

TOLERANCE = 1e-6  # slopes that differ by less than this fraction are the same
NEGLIGIBLE = 1e-8  # a slope that is known to be smaller than this counts as zero

ONE_BY_ONE = 256  # with more input elements than this, they are moved in groups
GROUPS = 16
SAMPLES = 3  # the elements that are tried alone, from a group that could not be judged
ROWS = 64  # the most backward passes, which is to say rows of the Jacobian

KINK = "f has a kink or a jump here, or changes too fast to measure"
UNDEFINED = "f is not finite here, or not on both sides"
ROUNDING = "the slope is lost in rounding"


class Agreement(NamedTuple):
    elements: Array
    precise: bool  # False if the error bar was wide, or the slope too near zero to compare


class Doubt(NamedTuple):
    elements: Array
    reason: str


class Discrepancy(NamedTuple):
    elements: Array
    seed: Array  # the gradient that was sent back
    step: Array
    analytic: float
    numeric: float
    error: float


Verdict = Agreement | Doubt | Discrepancy


class Comparison:
    """Each seed is sent back once, which gives a weighted sum of rows of the Jacobian; and each
    element is moved, which gives a column. Where they cross there are two numbers to compare."""

    def __init__(self, subject: Subject, outputs: Array | None = None) -> None:
        self.subject = subject
        self.seeds = _seeds(subject, outputs)
        self.gauge = subject.gauge(self.seeds)
        self.analytic = np.array([subject.centre.gradient(seed) for seed in self.seeds])
        self.signs = np.sign(upstream(subject.point.size, 3))

    def verdicts(self) -> Iterator[Verdict]:
        """A verdict on every element. A discrepancy is always about a single one."""
        finite = np.isfinite(self.subject.point)
        if not finite.all():
            yield Doubt(np.flatnonzero(~finite), UNDEFINED)
        elements = np.flatnonzero(finite)
        if 0 < elements.size <= ONE_BY_ONE and self.gauge.defined.all():
            is_plain = self._plainly_agree(elements)
            if is_plain.any():
                yield Agreement(elements[is_plain], precise=True)
            elements = elements[~is_plain]
        if elements.size:
            count = elements.size if elements.size <= ONE_BY_ONE else GROUPS
            for group in np.array_split(elements, count):
                yield from self._judge_group(group)

    def _plainly_agree(self, elements: Array) -> Array:
        """Most elements agree so closely that two evaluations each are proof enough."""
        measured, analytic = self.gauge.survey(elements), self.analytic[:, elements].T
        slack = TOLERANCE * np.abs(analytic)
        is_close = np.isfinite(analytic) & (np.abs(analytic - measured.slope) <= slack)
        is_sharp = measured.smooth & (measured.error <= 10 * slack)
        is_still = measured.flat & (analytic == 0) & (measured.error <= NEGLIGIBLE)
        return ((is_close & is_sharp) | is_still).all(axis=1)  # type: ignore[no-any-return]

    def _judge_group(self, group: Array) -> Iterator[Verdict]:
        verdict = self.judge(group)
        if group.size == 1 or isinstance(verdict, Agreement):
            yield verdict
            return
        alone = np.random.default_rng(0).choice(group, SAMPLES, replace=False)
        if isinstance(verdict, Discrepancy):
            alone = np.union1d(alone, self._worst(group, verdict.step))
        yield from map(self.judge, alone[:, None])
        reason = verdict.reason if isinstance(verdict, Doubt) else KINK
        yield Doubt(np.setdiff1d(group, alone), f"somewhere in this group, {reason}")

    def _worst(self, elements: Array, step: Array) -> Array:
        """The one element that a group's discrepancy comes down to, found by halving."""
        while elements.size > 1:
            halves = list(zip(np.array_split(elements, 2), np.array_split(step, 2), strict=True))
            elements, step = max(halves, key=lambda half: self._trial(*half).excess.max())
        return elements

    def judge(self, elements: Array) -> Verdict:
        """Move these elements together, with one step size after another, until it is clear."""
        signs = self.signs[elements] if elements.size > 1 else 1
        trials: list[_Trial] = []
        agreed, accused = np.zeros((2, len(self.seeds)), bool)
        for size in step_sizes(self.subject.point[elements]):
            trial = self._trial(elements, size * signs)
            trials.append(trial)
            agreed |= trial.agrees_within(10 * TOLERANCE * trial.size) | trial.is_still(NEGLIGIBLE)
            if (
                len(trials) > 1
            ):  # an entry that is all but zero need only be small beside the others
                agreed |= trial.agrees_within(TOLERANCE * trial.size[agreed].max(initial=0))
            accused |= trial.disagrees
            if agreed[:-2].all() and not (accused & ~agreed).any():
                return self._agreement(elements, trials, precise=True)

        for row in np.flatnonzero(accused & ~agreed).tolist():
            if discrepancy := self._confirmed(elements, trials, row):
                return discrepancy
        scale = np.abs(self.subject.point[elements]).max(initial=1)
        for trial in trials:
            # Over a long enough step, any bounded noise would look like a slope of 0.
            zero = np.where(trial.measured.smooth, NEGLIGIBLE, NEGLIGIBLE / scale)
            agreed |= ~accused & trial.agrees_within(np.maximum(1e-2 * trial.size, zero))
        if any((agreed & (trial.size > 0)).any() for trial in trials):
            agreed |= trials[0].is_still(np.inf)  # large outputs that do not depend on this element
        if agreed[:-2].all():
            return self._agreement(elements, trials, precise=False)
        return Doubt(elements, _reason(trials, int(agreed.argmin())))

    def _trial(self, elements: Array, step: Array) -> "_Trial":
        return _Trial(self.gauge.measure(elements, step), self.analytic[:, elements])

    def _agreement(self, elements: Array, trials: list["_Trial"], precise: bool) -> Verdict:
        if not self.gauge.defined.all() and trials[0].measured.flat.all():
            return Doubt(elements, UNDEFINED)  # it may feed only the outputs that are NaN
        return Agreement(elements, precise)

    def _confirmed(self, elements: Array, trials: list["_Trial"], row: int) -> Discrepancy | None:
        """The discrepancy in this row, unless it could be a trick of the step size."""
        best = min((r for r in trials if r.disagrees[row]), key=lambda r: r.measured.error[row])
        analytic, numeric = float(best.analytic[row]), float(best.measured.slope[row])
        if any(trial.agrees_within(abs(analytic - numeric) / 2)[row] for trial in trials):
            return None
        again = self._trial(elements, best.measured.step * 0.618)
        if not again.disagrees[row] or self._rule_is_rounded(elements, row, analytic, numeric):
            return None
        step, error = best.measured.step, float(best.measured.error[row])
        return Discrepancy(elements, self.seeds[row], step, analytic, numeric, error)

    def _rule_is_rounded(self, elements: Array, row: int, analytic: float, numeric: float) -> bool:
        """σ(40) - 1 is a right formula that rounds to 0. Such a result is off by about ε, is a
        multiple of about ε, and stays exactly the same when the input moves a little."""
        seed = self.seeds[row]
        grain = EPSILON * np.abs(seed).max()
        if not abs(analytic - numeric) <= 8 * grain or 0 < abs(analytic) < 1e-4 * grain:
            return False
        nearby = self.gauge.moved(elements, self.subject.point[elements] * 2.0**-40)
        slopes = self.subject.run(nearby).gradient(seed)
        return np.array_equal(slopes[elements], self.analytic[row, elements])

    def sharpened(self, found: Discrepancy) -> tuple[Discrepancy, str | None]:
        """The same discrepancy at a single output if possible, and that output's name."""
        if np.count_nonzero(found.seed) > 1 and len(self.seeds) - 2 < found.seed.size:
            changes = np.abs(self.gauge.changes(found.elements, found.step)) * (found.seed != 0)
            outputs = np.argsort(-changes)[: len(self.seeds) - 2]
            verdict = Comparison(self.subject, outputs).judge(found.elements)
            found = verdict if isinstance(verdict, Discrepancy) else found
        (outputs,) = np.nonzero(found.seed)
        layout = Layout(self.subject.centre.parts)
        return found, layout.spell(int(outputs[0])) if outputs.size == 1 else None


class _Trial:
    """What one step size says of each row."""

    def __init__(self, measured: Slopes, jacobian: Array) -> None:
        terms = jacobian * (measured.step / measured.length)
        self.measured, self.analytic = measured, terms.sum(axis=1)
        self.size = np.abs(terms).max(axis=1) * np.sqrt(terms.shape[1])
        finite = np.isfinite(self.analytic)
        gap = np.where(finite, np.abs(self.analytic - measured.slope), np.inf)
        slack = np.where(finite, TOLERANCE * self.size, 0)
        self.consistent = finite & (gap <= measured.error + slack)
        # A NaN is wrong only where the slope is well measured: elsewhere there may be a kink.
        is_judged = finite | (measured.error <= 1e-2 * (1 + np.abs(measured.slope)))
        self.disagrees = measured.smooth & is_judged & (gap > 3 * measured.error + slack)
        self.excess = np.where(self.disagrees, gap * measured.length, 0)

    def agrees_within(self, error: Array | float) -> Array:
        agrees: Array = self.consistent & (self.measured.error <= error)
        return agrees

    def is_still(self, error: float) -> Array:
        """Where nothing moved, and the backward pass says that nothing should."""
        still: Array = self.measured.flat & (self.size == 0) & self.agrees_within(error)
        return still


def _reason(trials: list[_Trial], row: int) -> str:
    finite = [trial.measured for trial in trials if np.isfinite(trial.measured.error[row])]
    if not finite:
        return UNDEFINED
    return ROUNDING if finite[0].smooth[row] or finite[0].error[row] < NEGLIGIBLE else KINK


def _seeds(subject: Subject, outputs: Array | None) -> Array:
    """A seed for each output, or for each group of them; then two that weigh them all.

    The first kind show a small slope beside a large one. The last two, of opposite signs, show a
    rule that is not linear in g. Outputs that are not finite get no weight.
    """
    values = subject.centre.values
    if outputs is None:
        outputs = np.flatnonzero(np.isfinite(values))
    affordable = max(2**20 // (values.size + subject.point.size + 1), 1)
    groups = np.array_split(outputs, max(min(outputs.size, ROWS, affordable), 1))
    weights = upstream(values.size, 0)
    seeds = np.zeros((len(groups) + 2, values.size))
    for seed, group in zip(seeds, groups, strict=False):
        seed[group] = weights[group] if group.size > 1 else 1
    seeds[-2, outputs] = weights[outputs]
    seeds[-1, outputs] = -np.copysign(upstream(values.size, 1), weights)[outputs]
    return seeds
