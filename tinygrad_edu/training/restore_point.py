"""Everything that training changes, noted cheaply enough to do after every epoch."""

from collections.abc import Iterable

import numpy as np

from ..engine.node import Node
from ..engine.random import source
from ..optim import Optimizer, Scheduler


class RestorePoint:
    """The weights, buffers, optimizer, schedule and random stream after `epoch` epochs.

    An optimizer gives parameters new arrays and leaves the old ones alone, so keeping the weights
    copies nothing. Only its running averages, which it updates in place, are copied.
    """

    def __init__(
        self,
        nodes: Iterable[Node],
        optimizer: Optimizer,
        scheduler: Scheduler | None,
        epoch: int = 0,
    ) -> None:
        self.epoch = epoch
        self.data = {node: node.snapshot() for node in nodes}
        self._optimizer, self._bookmark = optimizer, optimizer.bookmark()
        self._scheduler = scheduler
        self._schedule = {} if scheduler is None else vars(scheduler).copy()
        self._random = source().bit_generator.state

    def is_finite(self) -> bool:
        """Whether all the weights being trained are finite."""
        weights = [self.data[p] for p in self._optimizer.parameters if p.requires_grad]
        return not weights or bool(np.isfinite(np.concatenate(weights, axis=None)).all())

    def restore(self) -> None:
        """Go back to this point. That can be done any number of times."""
        for node, data in self.data.items():
            node.replace(data)
        self._optimizer.return_to(self._bookmark)
        if self._scheduler is not None:
            vars(self._scheduler).update(self._schedule)
        source().bit_generator.state = self._random
