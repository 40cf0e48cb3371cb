"""The Elman network. Its loop over time builds an ordinary graph, in which every step uses the
same weights, so the ordinary backward pass is backpropagation through time."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..engine.tensor import Tensor
from ..errors import ShapeError
from ..ops.indexing import index
from ..ops.numeric import Data
from ..ops.products import linear
from ..ops.recurrent import rnn_relu, rnn_tanh
from ..ops.shapes import stack
from .functional.arguments import as_node
from .layers import check_sizes, initial_weights
from .module import Module

_STEPS = {"tanh": rnn_tanh, "relu": rnn_relu}


class RNN(Module):
    """hₜ = tanh(xₜ W_ihᵀ + b_ih + hₜ₋₁ W_hhᵀ + b_hh). Each further layer reads the one below.

    `rnn(x, h0)` takes x of shape (time, batch, features), or (batch, time, features) if
    `batch_first`, or (time, features) for one sequence. It returns the top layer's state at every
    step, laid out as x is, and every layer's last state, with shape (layers, batch, hidden_size).
    The first state h0 has that shape too, and is zero by default.

    >>> states, last = RNN(3, 8)(np.ones((10, 5, 3)))
    >>> states.shape, last.shape
    ((10, 5, 8), (1, 5, 8))
    """

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        nonlinearity: str = "tanh",
        bias: bool = True,
        batch_first: bool = False,
        *,
        dtype: DTypeLike | None = None,
    ) -> None:
        check_sizes(self, input_size=input_size, hidden_size=hidden_size, num_layers=num_layers)
        if nonlinearity not in _STEPS:
            raise ValueError(f'RNN\'s nonlinearity is "tanh" or "relu", not {nonlinearity!r}')
        self.input_size, self.hidden_size, self.num_layers = input_size, hidden_size, num_layers
        self.nonlinearity, self.bias, self.batch_first = nonlinearity, bias, batch_first
        for layer in range(num_layers):
            shapes: dict[str, tuple[int, ...]] = {
                "weight_ih": (hidden_size, hidden_size if layer else input_size),
                "weight_hh": (hidden_size, hidden_size),
            }
            if bias:
                shapes |= {"bias_ih": (hidden_size,), "bias_hh": (hidden_size,)}
            for name, shape in shapes.items():
                setattr(self, f"{name}_l{layer}", initial_weights(shape, hidden_size, dtype))

    def forward(self, x: Data, hx: Data | None = None) -> tuple[Tensor, Tensor]:
        x, hx = as_node(x), None if hx is None else as_node(hx)
        self._check(x.shape, hx)
        swapped = self.batch_first and x.ndim == 3
        x = x.transpose(0, 1) if swapped else x
        last = []
        for layer in range(self.num_layers):
            states = self._run(layer, x, None if hx is None else hx[layer])
            x = stack(*states, dim=0)
            last.append(states[-1])
        return x.transpose(0, 1) if swapped else x, stack(*last, dim=0)

    def _run(self, layer: int, x: Tensor, h: Tensor | None) -> list[Tensor]:
        """One layer's state after each step."""

        def own(name: str) -> Any:
            return getattr(self, f"{name}_l{layer}")

        # What the inputs add does not depend on the state, so one product serves all the steps.
        bias = [own("bias_ih") + own("bias_hh")] if self.bias else []
        drive = linear(x, own("weight_ih"), *bias)
        if h is None:
            h = Tensor(np.zeros(drive.shape[1:], drive.dtype))
        weight, step = own("weight_hh"), _STEPS[self.nonlinearity]
        states = []
        for t in range(len(x)):
            h = step(index(drive, pattern=(t,)), h, weight)
            states.append(h)
        return states

    def _check(self, shape: tuple[int, ...], hx: Tensor | None) -> None:
        layout = "batch, time" if self.batch_first else "time, batch"
        if len(shape) not in (2, 3) or shape[-1] != self.input_size:
            raise ShapeError(
                f"RNN expects shape ({layout}, {self.input_size}), or (time, {self.input_size}) "
                f"for one sequence, but the input has {shape}"
            )
        steps, *batch = shape[-2::-1] if self.batch_first else shape[:-1]
        if not steps:
            raise ShapeError(f"RNN needs at least one time step, but the input has shape {shape}")
        state = (self.num_layers, *batch, self.hidden_size)
        if hx is not None and hx.shape != state:
            raise ShapeError(
                f"for an input of shape {shape}, RNN needs a first state of shape {state}, "
                f"not {hx.shape}"
            )
