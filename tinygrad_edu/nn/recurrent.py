"""Recurrent layers. The loop over time builds an ordinary graph, in which every step uses the same
weights, so the ordinary backward pass is backpropagation through time.

A step is given `drive`, which is x W_ihᵀ + b_ih. That does not depend on the state, so one product
serves all the steps.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..engine.interpreter import interpreting
from ..engine.tensor import Tensor
from ..errors import ShapeError
from ..functions.shaping import chunk
from ..ops.elementary import sigmoid, tanh
from ..ops.indexing import index
from ..ops.numeric import Data
from ..ops.products import linear
from ..ops.recurrent import rnn_relu, rnn_tanh
from ..ops.shapes import cat, stack
from ..transforms.reverse import as_one_op
from .functional.arguments import as_node
from .functional.layers import dropout
from .layers import check_sizes, initial_weights
from .module import Module

State = list[Tensor]  # [h], or [h, c] in an LSTM


def _lstm_step(drive: Tensor, state: State, weight: Tensor) -> State:
    h, c = state
    i, f, g, o = chunk(drive + linear(h, weight), 4, -1)
    c = sigmoid(f) * c + sigmoid(i) * tanh(g)
    return [sigmoid(o) * tanh(c), c]


def _gru_step(drive: Tensor, state: State, weight: Tensor, *bias: Tensor) -> State:
    (h,) = state
    (xr, xz, xn), (hr, hz, hn) = chunk(drive, 3, -1), chunk(linear(h, weight, *bias), 3, -1)
    new = tanh(xn + sigmoid(xr + hr) * hn)
    return [new + sigmoid(xz + hz) * (h - new)]


_STEPS: dict[str, Callable[..., State]] = {
    "tanh": lambda drive, state, weight: [rnn_tanh(drive, *state, weight)],
    "relu": lambda drive, state, weight: [rnn_relu(drive, *state, weight)],
    "lstm": _lstm_step,
    "gru": _gru_step,
}


def _unroll(drive: Tensor, state: State, *weights: Tensor, kind: str, way: int) -> list[Tensor]:
    """Every step's h, stacked, and then the last state. `way` is -1 to read backwards."""
    seen = []
    for t in range(len(drive))[::way]:
        state = _STEPS[kind](index(drive, pattern=(t,)), state, *weights)
        seen.append(state[0])
    return [stack(*seen[::way], dim=0), *state]


@as_one_op
def _all_steps(drive: Tensor, state: Tensor, *weights: Tensor, **options: Any) -> Tensor:
    seen, *last = _unroll(drive, list(state), *weights, **options)
    return cat(seen, stack(*last, dim=0), dim=0)


def _at_once(drive: Tensor, state: State, *weights: Tensor, **options: Any) -> list[Tensor]:
    """The same as one op, since a compiled call takes time to check each op that it applies."""
    found = _all_steps(drive, stack(*state, dim=0), *weights, **options)
    return [found[: len(drive)], *found[len(drive) :]]


def _checked(nonlinearity: str) -> str:
    if nonlinearity not in ("tanh", "relu"):
        raise ValueError(f'RNN\'s nonlinearity is "tanh" or "relu", not {nonlinearity!r}')
    return nonlinearity


class _Recurrent(Module):
    """What layers and cells share. `nonlinearity` names the step."""

    nonlinearity: str

    def _add_weights(self, suffix: str, inputs: int, dtype: DTypeLike | None) -> None:
        rows = self.hidden_size * {"lstm": 4, "gru": 3}.get(self.nonlinearity, 1)
        shapes: dict[str, tuple[int, ...]] = {"weight_ih": (rows, inputs)}
        shapes["weight_hh"] = rows, self.hidden_size
        shapes |= {"bias_ih": (rows,), "bias_hh": (rows,)} if self.bias else {}
        for name, shape in shapes.items():
            setattr(self, name + suffix, initial_weights(shape, self.hidden_size, dtype))

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        *,
        dtype: DTypeLike | None = None,
    ) -> None:
        check_sizes(self, input_size=input_size, hidden_size=hidden_size)
        self.input_size, self.hidden_size, self.bias = input_size, hidden_size, bias

    def _drive(self, x: Tensor, suffix: str) -> tuple[Tensor, list[Tensor]]:
        """What x adds, and the weights that a step needs. Only a GRU keeps its biases apart."""
        weight, recurrent = getattr(self, f"weight_ih{suffix}"), getattr(self, f"weight_hh{suffix}")
        if not self.bias:
            return linear(x, weight), [recurrent]
        first, second = getattr(self, f"bias_ih{suffix}"), getattr(self, f"bias_hh{suffix}")
        if self.nonlinearity == "gru":
            return linear(x, weight, first), [recurrent, second]
        return linear(x, weight, first + second), [recurrent]

    def _first_state(self, x: Tensor, hx: Any, shape: tuple[int, ...]) -> State:
        name, parts = type(self).__name__, 1 + (self.nonlinearity == "lstm")
        if hx is None:
            return [Tensor(np.zeros(shape, x.dtype if x.dtype.kind == "f" else np.float32))] * parts
        if parts == 2 and not (isinstance(hx, tuple | list) and len(hx) == 2):
            raise TypeError(f"{name}'s state is a pair (h, c), not a {type(hx).__name__}")
        state: State = list(map(as_node, hx if parts == 2 else [hx]))
        for part in state:
            if part.shape != shape:
                raise ShapeError(
                    f"for an input of shape {x.shape}, {name} needs a first state of shape "
                    f"{shape}, not {part.shape}"
                )
        return state


class _Layers(_Recurrent):
    dropout, bidirectional = 0.0, False

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        *,
        dtype: DTypeLike | None = None,
    ) -> None:
        super().__init__(input_size, hidden_size, bias)
        check_sizes(self, num_layers=num_layers)
        self.num_layers, self.batch_first = num_layers, batch_first
        self.dropout, self.bidirectional = dropout, bidirectional
        for layer in range(num_layers):
            inputs = hidden_size * len(self._directions()) if layer else input_size
            for direction in self._directions():
                self._add_weights(f"_l{layer}{direction}", inputs, dtype)

    def _directions(self) -> list[str]:
        return ["", "_reverse"] if self.bidirectional else [""]

    def forward(self, x: Data, hx: Any = None) -> tuple[Tensor, Any]:
        x = as_node(x)
        swapped = self.batch_first and x.ndim == 3
        self._check(x.shape, swapped)
        batch = x.shape[:1] if swapped else x.shape[1:-1]
        runs = self.num_layers * len(self._directions())
        first, last = self._first_state(x, hx, (runs, *batch, self.hidden_size)), list[State]()
        x = x.transpose(0, 1) if swapped else x
        # The compiler must count the ops of a very long sequence, to refuse it in good time.
        unroll = _at_once if interpreting() and len(x) <= 5000 else _unroll
        for layer in range(self.num_layers):
            x, sides = dropout(x, self.dropout, self.training and layer > 0), []
            for direction in self._directions():
                drive, weights = self._drive(x, f"_l{layer}{direction}")
                state, way = [part[len(last)] for part in first], -1 if direction else 1
                seen, *state = unroll(drive, state, *weights, kind=self.nonlinearity, way=way)
                sides.append(seen)
                last.append(state)
            x = cat(*sides, dim=x.ndim - 1) if self.bidirectional else sides[0]
        h, *c = (stack(*parts, dim=0) for parts in zip(*last, strict=True))
        return x.transpose(0, 1) if swapped else x, (h, *c) if c else h

    def _check(self, shape: tuple[int, ...], swapped: bool) -> None:
        name, layout = type(self).__name__, "batch, time" if self.batch_first else "time, batch"
        if len(shape) not in (2, 3) or shape[-1] != self.input_size:
            raise ShapeError(
                f"{name} expects shape ({layout}, {self.input_size}), or (time, {self.input_size}) "
                f"for one sequence, but the input has {shape}"
            )
        if not shape[swapped]:
            raise ShapeError(
                f"{name} needs at least one time step, but the input has shape {shape}"
            )

    def flatten_parameters(self) -> None:
        """Nothing to do: PyTorch needs it on a GPU."""


class RNN(_Layers):
    """hₜ = tanh(xₜ W_ihᵀ + b_ih + hₜ₋₁ W_hhᵀ + b_hh). Each further layer reads the one below.

    `rnn(x, h0)` takes x of shape (time, batch, features), or (batch, time, features) if
    `batch_first`, or (time, features) for one sequence. It returns the top layer's state at every
    step, laid out as x is, and every layer's last state, with shape (layers, batch, hidden_size).
    The first state h0 has that shape too, and is zero by default. `dropout` goes between layers.
    If `bidirectional`, each layer has a twin that reads backwards, and their states are joined.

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
        dropout: float = 0.0,
        bidirectional: bool = False,
        *,
        dtype: DTypeLike | None = None,
    ) -> None:
        self.nonlinearity = _checked(nonlinearity)
        sizes = input_size, hidden_size, num_layers
        super().__init__(*sizes, bias, batch_first, dropout, bidirectional, dtype=dtype)


class LSTM(_Layers):
    """cₜ = f ⊙ cₜ₋₁ + i ⊙ g and hₜ = o ⊙ tanh(cₜ). It is used as `RNN` is, but its state is (h, c).

    The gates i, f and o are sigmoids, and g a tanh, each of its own linear function of xₜ and hₜ₋₁.

    >>> states, (h, c) = LSTM(3, 8, bidirectional=True)(np.ones((10, 5, 3)))
    >>> states.shape, c.shape
    ((10, 5, 16), (2, 5, 8))
    """

    nonlinearity = "lstm"


class GRU(_Layers):
    """hₜ = (1 - z) ⊙ n + z ⊙ hₜ₋₁, where n = tanh(W xₜ + r ⊙ U hₜ₋₁). It is used as `RNN` is.

    The gates r and z are sigmoids, each of its own linear function of xₜ and hₜ₋₁.

    >>> GRU(3, 8, num_layers=2)(np.ones((10, 5, 3)))[1].shape
    (2, 5, 8)
    """

    nonlinearity = "gru"


class _Cell(_Recurrent):
    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        *,
        dtype: DTypeLike | None = None,
    ) -> None:
        super().__init__(input_size, hidden_size, bias)
        self._add_weights("", input_size, dtype)

    def forward(self, x: Data, hx: Any = None) -> Any:
        x = as_node(x)
        if x.ndim not in (1, 2) or x.shape[-1] != self.input_size:
            raise ShapeError(
                f"{type(self).__name__} expects shape (batch, {self.input_size}), not {x.shape}"
            )
        state = self._first_state(x, hx, (*x.shape[:-1], self.hidden_size))
        drive, weights = self._drive(x, "")
        h, *c = _STEPS[self.nonlinearity](drive, state, *weights)
        return (h, *c) if c else h


class RNNCell(_Cell):
    """One time step of `RNN`: `h = cell(x, h)`."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        nonlinearity: str = "tanh",
        *,
        dtype: DTypeLike | None = None,
    ) -> None:
        self.nonlinearity = _checked(nonlinearity)
        super().__init__(input_size, hidden_size, bias, dtype=dtype)


class LSTMCell(_Cell):
    """One time step of `LSTM`: `h, c = cell(x, (h, c))`."""

    nonlinearity = "lstm"


class GRUCell(_Cell):
    """One time step of `GRU`: `h = cell(x, h)`."""

    nonlinearity = "gru"
