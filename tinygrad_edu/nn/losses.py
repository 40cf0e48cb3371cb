"""The losses as modules. Their formulas and options are in `functional/`."""

from collections.abc import Callable
from inspect import signature
from typing import Any

from ..engine.node import Node
from ..ops.numeric import Data
from . import functional as F
from .module import Module


class Loss(Module):
    """A loss function together with its options, which are those after the output and target.

    >>> MSELoss(reduction="sum")([1.0, 2.0], [1.0, 4.0]).item()
    4.0
    """

    function: Callable[..., Any]

    def __init__(self, *arguments: Any, **options: Any) -> None:
        given = signature(self.function).bind("output", "target", *arguments, **options)
        given.apply_defaults()
        self._options = list(given.arguments)[2:]
        for name in self._options:
            keep = self.register_buffer if name.endswith("weight") else self.__setattr__
            keep(name, given.arguments[name])

    def forward(self, output: Node | Data, target: Node | Data) -> Any:
        options = {name: getattr(self, name) for name in self._options}
        return self.function(output, target, **options)


class MSELoss(Loss):
    """`F.mse_loss`: the squared error."""

    function = staticmethod(F.mse_loss)


class L1Loss(Loss):
    """`F.l1_loss`: the absolute error."""

    function = staticmethod(F.l1_loss)


class HuberLoss(Loss):
    """`F.huber_loss`: quadratic for small errors, and linear for large ones."""

    function = staticmethod(F.huber_loss)


class SmoothL1Loss(Loss):
    """`F.smooth_l1_loss`: the Huber loss, with a slope of at most 1."""

    function = staticmethod(F.smooth_l1_loss)


class BCELoss(Loss):
    """`F.binary_cross_entropy`, of probabilities."""

    function = staticmethod(F.binary_cross_entropy)


class BCEWithLogitsLoss(Loss):
    """`F.binary_cross_entropy_with_logits`, of raw scores."""

    function = staticmethod(F.binary_cross_entropy_with_logits)


class NLLLoss(Loss):
    """`F.nll_loss`, of log-probabilities."""

    function = staticmethod(F.nll_loss)


class CrossEntropyLoss(Loss):
    """`F.cross_entropy`, of raw scores."""

    function = staticmethod(F.cross_entropy)
