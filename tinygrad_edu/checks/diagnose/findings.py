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
    node: Node  # where it happened: for a fault of the whole loop, the loss or a parameter
    layer: str | None

    def __str__(self) -> str:
        return f"{self.kind}: {self.message}\n  {self.advice}"


class Diagnosis(Readable, list[Finding]):
    """A list of findings, which prints as a report."""

    all_clear = (
        "No problems found. Looked for: NaN and infinity; dead, saturated or identical units; "
        "vanishing and exploding gradients; parameters with no gradient; missing activations; "
        "unscaled inputs; overconfident scores; weights spoilt by large steps; a loss with the "
        "wrong sign, axis or broadcast; a softmax or sigmoid applied twice.\n"
        "One graph cannot show a slip in the training loop. For that, use tg.watch."
    )

    def __str__(self) -> str:
        more = [f"... and {len(self) - 12} more findings."] if len(self) > 12 else []
        return "\n".join([*map(str, self[:12]), *more]) or self.all_clear
