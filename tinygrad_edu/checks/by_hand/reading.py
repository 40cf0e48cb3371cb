"""An answer as people write it. Text is matched against one pattern, and is never run."""

import re

from ...errors import DataError

LONGEST = 100  # characters

_NUMBER = r"[-+]? ?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_FRACTION = re.compile(rf"(?:[='] ?)?({_NUMBER})(?: ?/ ?({_NUMBER}))?")
_AS_TYPED = str.maketrans("−–‐‑－,．⁄／", "-----..//")


def read_number(text: str) -> float:
    """A decimal or a fraction. A comma is a decimal point: no sum by hand runs into thousands.

    >>> read_number("-1/4"), read_number(" −0,25 "), read_number("2.5e-3")
    (-0.25, -0.25, 0.0025)
    """
    if len(text) > LONGEST:
        raise DataError(f"an answer has at most {LONGEST} characters, not {len(text):,}")
    if found := _FRACTION.fullmatch(" ".join(text.translate(_AS_TYPED).split())):
        top, bottom = (float(part.replace(" ", "")) for part in found.groups("1"))
        if bottom:
            return top / bottom
    raise DataError(f"cannot read {text!r} as a number, such as 0.25 or -1/4")
