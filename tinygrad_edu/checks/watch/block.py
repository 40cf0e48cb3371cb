"""`watch`: the block around a training loop."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from ...engine.node import Node
from ...nn.module import Module
from ...optim import Optimizer
from .record import Record
from .report import Report
from .spies import reporting_to
from .verdict import verdict


@contextmanager
def watch(model: Module | Iterable[Node], optimizer: Optimizer | None = None) -> Iterator[Report]:
    """Watch a training loop, and name its faults, the root cause first. No number changes.

    `model` is a module or a list of parameters. Leave `optimizer` out if you update by hand.
    The list of findings is filled when the block ends. A notebook shows it with pictures.

    >>> from tinygrad_edu import Value
    >>> w = Value(0.0)
    >>> with watch([w]) as findings:
    ...     for _ in range(20):
    ...         ((w - 3) ** 2).backward()
    ...         w.data -= 0.1 * w.grad
    >>> [finding.kind for finding in findings]
    ['accumulating']
    """
    record = Record(model, optimizer)
    report = Report(record)
    try:
        with reporting_to(record):
            yield report
    finally:  # a loop that failed, or was stopped by Ctrl-C, needs its findings most of all
        record.close()
        report.extend(verdict(record))
