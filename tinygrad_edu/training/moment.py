"""Everything that training changes, noted cheaply enough to do after every epoch."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..engine.node import Node
from ..engine.random import source
from ..optim import Optimizer, Scheduler


class Moment:
    """The weights, buffers, optimizer, schedule and random stream after `epoch` epochs.

    An optimizer gives parameters new arrays and leaves the old ones alone, so keeping the weights
    copies nothing. Only its running averages, which it updates in place, are copied.
    """

    def __init__(
        self,
        nodes: Sequence[Node],
        optimizer: Optimizer,
        scheduler: Scheduler | None,
        epoch: int = 0,
    ) -> None:
        self.epoch = epoch
        self.data = {node: node.snapshot() for node in nodes}
        self._optimizer = optimizer
        self._random = source().bit_generator.state
        self._attributes: list[tuple[Any, dict[str, Any]]] = [
            (optimizer, {**vars(optimizer), "_states": optimizer._states.copy()})
        ]
        for pack in optimizer._packs:
            state = {name: x.copy() for name, x in pack.state.items()}
            self._attributes.append((pack, {**vars(pack), "state": state}))
        if scheduler is not None:
            self._attributes.append((scheduler, vars(scheduler).copy()))

    def is_finite(self) -> bool:
        """Whether all the weights being trained are finite."""
        weights = [self.data[p] for p in self._optimizer.parameters if p.requires_grad]
        return not weights or bool(np.isfinite(np.concatenate(weights, axis=None)).all())

    def restore(self) -> None:
        """Go back to this moment. That can be done any number of times."""
        for node, data in self.data.items():
            node.replace(data)
        for owner, attributes in self._attributes:
            vars(owner).update(attributes)
        # The optimizer now holds this moment's own arrays, and must go on with copies of them.
        self._optimizer._states = self._optimizer._states.copy()
        self._optimizer._unpack()
        source().bit_generator.state = self._random
