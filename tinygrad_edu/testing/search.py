"""What the four checks share: try cases, shrink the first that fails, and say what was covered."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from tempfile import TemporaryDirectory
from typing import Any

import hypothesis
import numpy as np
from hypothesis.configuration import set_hypothesis_home_dir, storage_directory
from hypothesis.errors import Flaky
from numpy.typing import ArrayLike

from ..checks.wording import Readable
from ..engine.grad_mode import enable_grad
from ..ops.quiet import quietly
from .strategies import Strategy


@dataclass(repr=False)
class Passed(Readable):
    """What a check covered. It is always true, since a failure is an AssertionError."""

    name: str
    cases: list[Any]  # those that could be judged
    covered: str
    left_out: list[str]

    def __str__(self) -> str:
        gaps = f"\nNot checked: {'; '.join(self.left_out)}." if self.left_out else ""
        return f"{self.name} passed on {len(self.cases)} {self.covered}.{gaps}"


@quietly
def search(
    check: Callable[[Any], object],
    spell: Callable[[Any], str],
    *stages: list[Any] | Strategy,
    examples: int | None,
) -> list[Any]:
    """Run `check` on the cases of each stage, and return those that it could judge.

    A stage is a list of cases, or a strategy from which `examples` are drawn. `check` raises at a
    fault, and returns something false for a case that proves nothing, such as one at a kink.
    """
    judged, failures = [], []

    def holds(case: Any) -> None:
        try:
            if check(case):
                judged.append(case)
        except Exception as error:
            failures.append((case, error))
            raise

    settings = hypothesis.settings(
        max_examples=hypothesis.settings().max_examples if examples is None else examples,
        derandomize=True,
        database=None,
        deadline=None,
        report_multiple_bugs=False,
        phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    try:
        with enable_grad(), _no_litter():
            for stage in stages:
                if isinstance(stage, list):
                    for case in stage:
                        holds(case)
                else:
                    settings(hypothesis.given(stage)(holds))()
        return judged
    except Exception as error:
        # A fault may come and go, as when a backward pass follows the order of a set.
        if not failures or not (error is failures[-1][1] or isinstance(error, Flaky)):
            raise  # a fault in the strategy
    case, fault = failures[-1]  # the last to fail is the smallest
    if not isinstance(fault, AssertionError):
        raise AssertionError(f"{spell(case)} fails.\n{raised(fault)}") from fault
    fault.args, fault.__notes__ = (f"{spell(case)} fails.\n{fault}",), []
    raise fault.with_traceback(None)


@contextmanager
def _no_litter() -> Iterator[None]:
    """Hypothesis keeps caches in ./.hypothesis, even when it has no database."""
    home = storage_directory(intent_to_write=False)
    with TemporaryDirectory() as elsewhere:
        set_hypothesis_home_dir(elsewhere)
        try:
            yield
        finally:
            set_hypothesis_home_dir(getattr(home, "path", home))  # type: ignore[arg-type]


def raised(error: Exception) -> str:
    return f"It raises {type(error).__name__}: {error}"


def error_of(
    attempt: Callable[..., object], /, *given: object, **named: object
) -> Exception | None:
    """What a call raises, if anything. This is how a check finds out what its subject accepts."""
    try:
        with enable_grad(), np.errstate(all="ignore"):
            attempt(*given, **named)
    except Exception as error:
        return error
    return None


def require(holds: object, complaint: str) -> None:
    if not holds:
        raise AssertionError(complaint)


def same(what: str, found: ArrayLike, expected: ArrayLike, tolerance: float = 1e-9) -> None:
    found, expected = np.asarray(found, float), np.asarray(expected, float)
    if found.shape != expected.shape:
        raise AssertionError(f"{what} has shape {found.shape}, but should have {expected.shape}")
    largest = np.abs(expected[np.isfinite(expected)]).max(initial=1)
    if not np.allclose(found, expected, tolerance, tolerance * largest / 10, equal_nan=True):
        raise AssertionError(f"{what} is {found.tolist()}, but should be {expected.tolist()}")
