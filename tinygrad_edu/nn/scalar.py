"""Neural networks made of single `Value`s, with micrograd's names and signatures."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

from ..engine.node import Node, next_order
from ..engine.random import python_uniform
from ..engine.tensor import Tensor
from ..engine.value import Value
from ..engine.weighted_sums import weighted_sums
from ..errors import ShapeError
from ..functions import elementwise
from .layers import check_sizes
from .module import Module

__all__ = ["MLP", "Layer", "Module", "Neuron"]

Activation = str | Callable[..., Any]

_BY_NAME = {
    "relu": Value.relu,
    "tanh": Value.tanh,
    "sigmoid": Value.sigmoid,
    "sign": elementwise.sign,
}


def _function(activation: Activation) -> Callable[[Any], Any]:
    if isinstance(activation, type):
        return activation()  # type: ignore[no-any-return]
    if callable(activation):
        return activation
    if activation not in _BY_NAME:
        raise ValueError(
            f"activation must be a function, a layer or one of {list(_BY_NAME)}, not {activation!r}"
        )
    return _BY_NAME[activation]


class _Scalar(Module):
    """Takes one sample, a sequence of numbers or Values; or a batch of them, giving a list."""

    def one_sample(self, x: list[Any]) -> Any:
        raise NotImplementedError

    def forward(self, x: Any) -> Any:
        if type(x) is not list:
            is_plain = hasattr(x, "__array__") and not getattr(x, "requires_grad", False)
            x = Tensor(x).tolist() if is_plain else x
            x = [x] if isinstance(x, Value | float | int) else list(x)
        if (
            x
            and type(x[0]) is not Value
            and (isinstance(x[0], list | tuple) or getattr(x[0], "ndim", 0))
        ):
            return [self(row) for row in x]
        return self.one_sample(x)


class Neuron(_Scalar):
    """activation(w₁x₁ + … + wₙxₙ + b), or the bare sum if `nonlin` is false.

    `activation` is "relu", "tanh", "sigmoid", "sign", a function or a layer.

    >>> neuron = Neuron(2)
    >>> neuron.w = [Value(2.0), Value(-1.0)]
    >>> neuron([3.0, 1.0]).data
    5.0
    """

    def __init__(self, nin: int, nonlin: bool = True, activation: Activation = "relu") -> None:
        check_sizes(self, nin=nin)
        self.w = [Value(python_uniform(-1, 1)) for _ in range(nin)]
        self.b = Value(0.0)
        self.nonlin = nonlin
        self.activation = _function(activation)

    def one_sample(self, x: list[Any]) -> Any:
        return self._respond(x, weighted_sums(x))

    def _respond(self, x: list[Any], weighted_sum: Callable[[list[Any], Any], Any]) -> Any:
        if len(x) != len(self.w):
            raise ShapeError(f"Neuron expects {len(self.w)} inputs but got {len(x)}")
        z = weighted_sum(self.w, self.b)
        return self.activation(z) if self.nonlin else z

    def __repr__(self) -> str:
        name = getattr(self.activation, "__name__", type(self.activation).__name__)
        kind = (
            "Linear"
            if not self.nonlin
            else "ReLU"
            if name == "relu"
            else name[0].upper() + name[1:]
        )
        return f"{kind}Neuron({len(self.w)})"


class Layer(_Scalar):
    """`nout` neurons on the same inputs. It returns a list of Values, or one if `nout` is 1.

    >>> len(Layer(2, 3)([1.0, -1.0]))
    3
    """

    def __init__(self, nin: int, nout: int, **options: Any) -> None:
        check_sizes(self, nout=nout)
        self.neurons = [Neuron(nin, **options) for _ in range(nout)]

    def one_sample(self, x: list[Any]) -> Any:
        # This is [neuron(x) for neuron in self.neurons], with x read only once.
        weighted_sum, outputs = weighted_sums(x), []
        for neuron in self.neurons:
            if type(neuron) is Neuron:
                start = next_order()
                out = neuron._respond(x, weighted_sum)
                if isinstance(out, Node):
                    out.scope = (neuron, start, next_order(), out.scope)
            else:
                out = neuron(x)
            outputs.append(out)
        return outputs if len(outputs) > 1 else outputs[0]

    def __repr__(self) -> str:
        return f"Layer of {self.neurons}"


class MLP(_Scalar):
    """Layers of the sizes in `nouts`. All but the last apply the activation.

    >>> len(MLP(2, [16, 16, 1]).parameters())
    337
    """

    def __init__(self, nin: int, nouts: Sequence[int], activation: Activation = "relu") -> None:
        self.layers = [
            Layer(inputs, outputs, nonlin=depth < len(nouts), activation=activation)
            for depth, (inputs, outputs) in enumerate(pairwise([nin, *nouts]), start=1)
        ]

    def one_sample(self, x: Any) -> Any:
        for layer in self.layers:
            x = layer(x)
        return x

    def __repr__(self) -> str:
        return f"MLP of {self.layers}"
