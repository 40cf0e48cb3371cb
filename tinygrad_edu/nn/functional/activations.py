"""Activation functions. Each takes a Value, a Tensor or plain data, and returns a node."""

import math

from ...engine.node import Node
from ...functions import reducing
from ...ops import activations, elementary, piecewise
from ...ops.numeric import Data
from .arguments import AnyNode, as_node, written


def sign(x: AnyNode | Data) -> AnyNode:
    """-1, 0 or +1.

    >>> sign([-2.0, 3.0])
    Tensor([-1.,  1.])
    """
    return piecewise.sign(as_node(x))


def step(x: AnyNode | Data) -> AnyNode:
    """1 if x > 0, and otherwise 0.

    >>> step([0.0, 3.0])
    Tensor([0., 1.])
    """
    return piecewise.step(as_node(x))


def sigmoid(x: AnyNode | Data) -> AnyNode:
    """1 / (1 + e⁻ˣ).

    >>> sigmoid([0.0])
    Tensor([0.5])
    """
    return elementary.sigmoid(as_node(x))


def tanh(x: AnyNode | Data) -> AnyNode:
    """(eˣ - e⁻ˣ) / (eˣ + e⁻ˣ).

    >>> tanh([-800.0])
    Tensor([-1.])
    """
    return elementary.tanh(as_node(x))


def relu(x: AnyNode | Data, inplace: bool = False) -> AnyNode:
    """max(x, 0).

    >>> relu([-2.0, 3.0])
    Tensor([0., 3.])
    """
    x = as_node(x)
    out: AnyNode = x.apply(piecewise.relu, (x,), {})
    return written(x, out) if inplace else out


def leaky_relu(x: AnyNode | Data, negative_slope: float = 0.01, inplace: bool = False) -> AnyNode:
    """x if x > 0, and otherwise negative_slope · x.

    >>> leaky_relu([-2.0, 3.0], 0.1)
    Tensor([-0.2,  3. ])
    """
    out: AnyNode = activations.leaky_relu(as_node(x), slope=float(negative_slope))
    return written(x, out) if inplace else out


def elu(x: AnyNode | Data, alpha: float = 1.0, inplace: bool = False) -> AnyNode:
    """x if x > 0, and otherwise alpha (eˣ - 1).

    >>> elu([-800.0, 3.0])
    Tensor([-1.,  3.])
    """
    out: AnyNode = activations.elu(as_node(x), alpha=float(alpha))
    return written(x, out) if inplace else out


def silu(x: AnyNode | Data, inplace: bool = False) -> AnyNode:
    """x σ(x).

    >>> silu([0.0, 800.0])
    Tensor([  0., 800.])
    """
    node: AnyNode = as_node(x)
    out = node * sigmoid(node)
    return written(x, out) if inplace else out


def gelu(x: AnyNode | Data, approximate: str = "none") -> AnyNode:
    """x Φ(x), where Φ is the standard normal distribution function, or its "tanh" approximation.

    >>> f"{gelu(1.0):.4f}"
    '0.8413'
    """
    x = as_node(x)
    if approximate == "tanh":
        return x * (1 + tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x))) / 2
    if approximate != "none":
        raise ValueError(f"approximate must be 'none' or 'tanh', not {approximate!r}")
    return activations.gelu(x)


def softplus(x: AnyNode | Data, beta: float = 1.0, threshold: float = 20.0) -> AnyNode:
    """ln(1 + exp(beta x)) / beta, taken as x itself where beta x is above the threshold.

    >>> softplus([-800.0, 800.0])
    Tensor([  0., 800.])
    """
    x, limit = as_node(x), float(threshold)
    if beta == 0:
        raise ValueError("softplus divides by beta, so beta cannot be 0")
    if beta == 1:
        return activations.softplus(x, threshold=limit)
    return activations.softplus(x * float(beta), threshold=limit) / float(beta)


def _class_dim(x: Node, dim: int | None) -> int:
    if dim is None and x.ndim > 2:
        raise TypeError(f"say which dimension of shape {x.shape} holds the classes, as in dim=-1")
    return -1 if dim is None else dim


def softmax(x: AnyNode | Data, dim: int | None = None) -> AnyNode:
    """exp(xᵢ) / Σ exp(xⱼ) along `dim`, which for a vector or a matrix is the last by default.

    >>> softmax([[3.0, 3.0]])
    Tensor([[0.5, 0.5]])
    """
    x = as_node(x)
    return reducing.softmax(x, _class_dim(x, dim))  # type: ignore[no-any-return]


def log_softmax(x: AnyNode | Data, dim: int | None = None) -> AnyNode:
    """xᵢ - ln Σ exp(xⱼ) along `dim`.

    >>> log_softmax([[0.0, -900.0]])
    Tensor([[   0., -900.]])
    """
    x = as_node(x)
    return reducing.log_softmax(x, _class_dim(x, dim))  # type: ignore[no-any-return]
