"""The update rules. Each is written once, and serves Values, Tensors and compiled steps."""

from collections.abc import Iterable

import numpy as np

from ..engine.node import Node
from ..ops.arrays import Array
from .optimizer import Optimizer, in_range
from .pack import State


class SGD(Optimizer):
    """Gradient descent: p ← p - lr · g. With momentum, g is replaced by v ← momentum · v + g.

    >>> from tinygrad_edu import Value
    >>> w = Value(1.0)
    >>> (w * w).backward()
    >>> SGD([w], lr=0.25).step()
    >>> w.data
    0.5
    """

    def __init__(
        self,
        params: Iterable[Node],
        lr: float = 1e-3,
        momentum: float = 0,
        dampening: float = 0,
        weight_decay: float = 0,
        nesterov: bool = False,
    ) -> None:
        super().__init__(params, lr)
        if nesterov and (momentum <= 0 or dampening):
            raise ValueError("nesterov=True needs momentum above 0, and no dampening")
        self.momentum = in_range("momentum", momentum)
        self.dampening = in_range("dampening", dampening)
        self.weight_decay = in_range("weight_decay", weight_decay)
        self.nesterov = nesterov

    memory = ("momentum_buffer",)

    def update(self, p: Array, g: Array, state: State, lr: float, t: int) -> Array:
        if self.weight_decay:
            g = g + self.weight_decay * p
        if self.momentum:
            state["momentum_buffer"] *= self.momentum
            state["momentum_buffer"] += g * (1 - self.dampening * (t > 1)) if self.dampening else g
            velocity = state["momentum_buffer"]
            g = g + self.momentum * velocity if self.nesterov else velocity
        return p - lr * g


class Adam(Optimizer):
    """p ← p - lr · m / (√v + eps), where m and v are running averages of g and g².

    Both start at zero, so they are divided by 1 - βᵗ, the weight that they have gathered so far.

    >>> from tinygrad_edu import Value
    >>> w = Value(1.0)
    >>> (1000 * w).backward()
    >>> Adam([w], lr=0.25).step()  # the first step is lr long, whatever the gradient's size
    >>> f"{w:.6f}"
    '0.750000'
    """

    memory = ("exp_avg", "exp_avg_sq")

    def __init__(
        self,
        params: Iterable[Node],
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
    ) -> None:
        super().__init__(params, lr)
        first, second = betas
        self.betas = in_range("betas[0]", first, below=1), in_range("betas[1]", second, below=1)
        self.eps = in_range("eps", eps)
        self.weight_decay = in_range("weight_decay", weight_decay)

    def decay(self, p: Array, g: Array, lr: float) -> tuple[Array, Array]:
        """Weight decay, as the gradient of a penalty on p²."""
        return p, g + self.weight_decay * p

    def update(self, p: Array, g: Array, state: State, lr: float, t: int) -> Array:
        if self.weight_decay:
            p, g = self.decay(p, g, lr)
        beta1, beta2 = self.betas
        m = average(state, "exp_avg", g, beta1)
        v = average(state, "exp_avg_sq", g * g, beta2)
        # The corrections go into the two scalars, which saves two passes over the arrays.
        root: float = (1 - beta2**t) ** 0.5
        return p - m / (np.sqrt(v) + self.eps * root) * (lr * root / (1 - beta1**t))


class AdamW(Adam):
    """Adam, with weight decay that shrinks p directly: p ← (1 - lr · weight_decay) p.

    >>> from tinygrad_edu import Value
    >>> w = Value(1.0)
    >>> (0 * w).backward()
    >>> AdamW([w], lr=0.5, weight_decay=0.5).step()
    >>> w.data
    0.75
    """

    def __init__(
        self,
        params: Iterable[Node],
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 1e-2,
    ) -> None:
        super().__init__(params, lr, betas, eps, weight_decay)

    def decay(self, p: Array, g: Array, lr: float) -> tuple[Array, Array]:
        return p * (1 - lr * self.weight_decay), g


class RMSprop(Optimizer):
    """p ← p - lr · g / (√v + eps), where v is a running average of g².

    `centered` uses the variance of g instead of its mean square.

    >>> from tinygrad_edu import Value
    >>> w = Value(1.0)
    >>> (3 * w).backward()
    >>> RMSprop([w], lr=0.01).step()
    >>> f"{w:.6f}"
    '0.900000'
    """

    memory = ("square_avg", "grad_avg", "momentum_buffer")

    def __init__(
        self,
        params: Iterable[Node],
        lr: float = 1e-2,
        alpha: float = 0.99,
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum: float = 0,
        centered: bool = False,
    ) -> None:
        super().__init__(params, lr)
        self.alpha = in_range("alpha", alpha, below=1)
        self.eps = in_range("eps", eps)
        self.weight_decay = in_range("weight_decay", weight_decay)
        self.momentum = in_range("momentum", momentum)
        self.centered = centered

    def update(self, p: Array, g: Array, state: State, lr: float, t: int) -> Array:
        if self.weight_decay:
            g = g + self.weight_decay * p
        v = average(state, "square_avg", g * g, self.alpha)
        if self.centered:
            v = np.maximum(v - average(state, "grad_avg", g, self.alpha) ** 2, 0)  # it may round
        g = g / (np.sqrt(v) + self.eps)
        if self.momentum:
            state["momentum_buffer"] *= self.momentum
            state["momentum_buffer"] += g
            g = state["momentum_buffer"]
        return p - lr * g


def average(state: State, name: str, x: Array, beta: float) -> Array:
    """Move a running average towards x: a ← β a + (1 - β) x."""
    state[name] *= beta
    state[name] += (1 - beta) * x
    return state[name]
