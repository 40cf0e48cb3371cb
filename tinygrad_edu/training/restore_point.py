"""Everything that training changes, noted cheaply enough to do after every epoch."""

import numpy as np

from ..engine.node import Node
from ..engine.random import source
from ..nn.module import Module
from ..ops.arrays import Array
from ..optim import Optimizer, Scheduler


class RestorePoint:
    """The weights, buffers, optimizer, schedule and random stream after `epoch` epochs.

    An optimizer gives parameters new arrays and leaves the old ones alone, so keeping the weights
    copies nothing. Only its running averages, which it updates in place, are copied.
    """

    def __init__(
        self,
        model: Module,
        optimizer: Optimizer,
        scheduler: Scheduler | None,
        epoch: int = 0,
        nodes: dict[str, Node] | None = None,
    ) -> None:
        """`nodes` spares a search for the model's `state_nodes`."""
        self.epoch, self._model, self._nodes = epoch, model, nodes or model.state_nodes()
        self._data = {x: x.snapshot() for x in (*self._nodes.values(), *optimizer.parameters)}
        self._optimizer, self._bookmark = optimizer, optimizer.bookmark()
        self._scheduler = scheduler
        self._schedule = {} if scheduler is None else scheduler.state_dict()
        self._random = source().bit_generator.state

    def state_dict(self) -> dict[str, Array]:
        """The model's, as it was then."""
        return {name: np.array(self._data[x], order="C") for name, x in self._nodes.items()}

    def is_finite(self) -> bool:
        """Whether all the weights being trained are finite."""
        weights = [self._data[p] for p in self._optimizer.parameters if p.requires_grad]
        return not weights or bool(np.isfinite(np.concatenate(weights, axis=None)).all())

    def restore(self) -> None:
        """Go back to this point. That can be done any number of times."""
        self._model.put_back(self._nodes)
        for node, data in self._data.items():
            node.replace(data)
        self._optimizer.return_to(self._bookmark)
        if self._scheduler is not None:
            self._scheduler.load_state_dict(self._schedule)
        source().bit_generator.state = self._random
