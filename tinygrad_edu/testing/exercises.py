"""`exercise`: a check written with `assert`, as feedback in a notebook."""

import inspect
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any

from ..checks.wording import Readable
from .search import raised


@dataclass(repr=False)
class Feedback(Readable):
    """What a student is told. It is true if the answer is right."""

    right: bool
    message: str

    def __bool__(self) -> bool:
        return self.right

    def __str__(self) -> str:
        return self.message


def exercise(check: Callable[..., object]) -> Callable[..., Feedback]:
    """Make a check report, rather than raise. The message of a failed assertion is the hint, and
    what the check returns is shown on a pass.

    An answer is blank if it is `...`, or a function or class that raises NotImplementedError.

    >>> @exercise
    ... def check_slope(slope):
    ...     assert slope == 6, "Bring the exponent down."
    >>> check_slope(...), check_slope(9), check_slope(6)
    (Not answered yet: replace each `...`., Not right yet. Bring the exponent down., Right.)
    """

    @wraps(check)
    def marked(*answers: Any) -> Feedback:
        if blank := next(filter(None, map(_blank, answers)), None):
            return Feedback(False, f"Not answered yet: {blank}.")
        try:
            remark = check(*answers)
        except AssertionError as error:
            return Feedback(False, f"Not right yet. {error}".strip())
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)[1:]
            own = [x for x in frames if x.name in {f.__name__ for f in _functions(*answers)}]
            where = f"\nThat was in {own[-1].name}, at: {own[-1].line}" if own else ""
            return Feedback(False, f"Not right yet. {raised(error)}{where}")
        return Feedback(True, "Right." if remark is None else f"Right. {remark}")

    return marked


def _functions(*answers: object) -> list[Any]:
    parts = [part for x in answers for part in (vars(x).values() if inspect.isclass(x) else [x])]
    return list(filter(inspect.isfunction, parts))


def _blank(answer: object) -> str | None:
    for function in _functions(answer):
        if "NotImplementedError" in function.__code__.co_names:
            return f"write the body of {function.__name__}"
    items = answer if isinstance(answer, list | tuple) else [answer]
    return "replace each `...`" if any(x is ... for x in items) else None
