"""What `diagnose` returns."""

from dataclasses import dataclass

from ...engine.node import Node
from ..wording import Readable


@dataclass(frozen=True, eq=False, repr=False)
class Finding(Readable):
    """One fault: what happened, and what to do about it."""

    kind: str  # "non-finite", "dead", "saturated", "vanishing", "exploding", "broadcast", ...
    message: str
    advice: str
    node: Node  # where it happened
    layer: str | None

    def __str__(self) -> str:
        return f"{self.kind}: {self.message}\n  {self.advice}"


class Diagnosis(Readable, list[Finding]):
    """A list of findings, which prints as a report."""

    def __str__(self) -> str:
        more = [f"... and {len(self) - 12} more findings."] if len(self) > 12 else []
        return "\n".join([*map(str, self[:12]), *more]) or "No problems found."
