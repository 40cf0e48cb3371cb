"""The update rules. Each is written once, and serves Values, Tensors and compiled steps."""

from functools import partial

import numpy as np

from ..ops.arrays import Array
from .groups import Params, Setting, in_range
from .optimizer import Optimizer
from .pack import State

_fraction = partial(in_range, below=1)


def _flag(name: str, value: object) -> bool:
    return bool(value)


def _two_fractions(name: str, pair: tuple[float, float]) -> tuple[float, float]:
    first, second = pair
    return _fraction(f"{name}[0]", first), _fraction(f"{name}[1]", second)


class SGD(Optimizer):
    """Gradient descent: p ← p - lr · g. With momentum, g is replaced by v ← momentum · v + g.

    >>> from tinygrad_edu import Value
    >>> w = Value(1.0)
    >>> (w * w).backward()
    >>> SGD([w], lr=0.25).step()
    >>> w.data
    0.5
    """

    memory = ("momentum_buffer",)
    momentum, dampening, weight_decay, nesterov = Setting(), Setting(), Setting(), Setting(_flag)

    def __init__(
        self,
        params: Params,
        lr: float = 1e-3,
        momentum: float = 0,
        dampening: float = 0,
        weight_decay: float = 0,
        nesterov: bool = False,
    ) -> None:
        super().__init__(params, lr)
        if nesterov and (momentum <= 0 or dampening):
            raise ValueError("nesterov=True needs momentum above 0, and no dampening")
        self.momentum = momentum
        self.dampening = dampening
        self.weight_decay = weight_decay
        self.nesterov = nesterov

    def update(self, p: Array, g: Array, state: State, lr: float, t: int) -> Array:
        if self.weight_decay:
            g = g + self.weight_decay * p
        if momentum := self.momentum:
            velocity, dampening = state["momentum_buffer"], self.dampening
            velocity *= momentum
            velocity += g * (1 - dampening * (t > 1)) if dampening else g
            g = g + momentum * velocity if self.nesterov else velocity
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
    betas, eps, weight_decay = Setting(_two_fractions), Setting(), Setting()

    def __init__(
        self,
        params: Params,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
    ) -> None:
        super().__init__(params, lr)
        self.betas = betas
        self.eps = eps
        self.weight_decay = weight_decay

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
        moved: Array = p - m / (np.sqrt(v) + self.eps * root) * (lr * root / (1 - beta1**t))
        return moved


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
        params: Params,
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
    alpha, eps, weight_decay = Setting(_fraction), Setting(), Setting()
    momentum, centered = Setting(), Setting(_flag)

    def __init__(
        self,
        params: Params,
        lr: float = 1e-2,
        alpha: float = 0.99,
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum: float = 0,
        centered: bool = False,
    ) -> None:
        super().__init__(params, lr)
        self.alpha = alpha
        self.eps = eps
        self.weight_decay = weight_decay
        self.momentum = momentum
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


class Adagrad(Optimizer):
    """p ← p - lr · g / (√s + eps), where s is the sum of every g² so far.

    >>> from tinygrad_edu import Value
    >>> w = Value(1.0)
    >>> (3 * w).backward()
    >>> Adagrad([w], lr=0.25).step()
    >>> f"{w:.6f}"
    '0.750000'
    """

    memory = ("sum",)
    lr_decay, weight_decay, initial_accumulator_value, eps = (Setting() for _ in range(4))

    def __init__(
        self,
        params: Params,
        lr: float = 1e-2,
        lr_decay: float = 0,
        weight_decay: float = 0,
        initial_accumulator_value: float = 0,
        eps: float = 1e-10,
    ) -> None:
        super().__init__(params, lr)
        self.lr_decay = lr_decay
        self.weight_decay = weight_decay
        self.initial_accumulator_value = initial_accumulator_value
        self.eps = eps

    def update(self, p: Array, g: Array, state: State, lr: float, t: int) -> Array:
        if self.weight_decay:
            g = g + self.weight_decay * p
        state["sum"] += g * g
        scaled: Array = g / (np.sqrt(state["sum"] + self.initial_accumulator_value) + self.eps)
        return p - lr / (1 + (t - 1) * float(self.lr_decay)) * scaled


class Adadelta(Optimizer):
    """p ← p - lr · Δ, where Δ = g √(u + eps) / √(v + eps), u averages Δ², and v averages g².

    >>> from tinygrad_edu import Value
    >>> w = Value(1.0)
    >>> (4 * w).backward()
    >>> Adadelta([w], rho=0.5, eps=1).step()  # Δ = 4 √1 / √9
    >>> f"{w:.6f}"
    '-0.333333'
    """

    memory = ("square_avg", "acc_delta")
    rho, eps, weight_decay = Setting(_fraction), Setting(), Setting()

    def __init__(
        self,
        params: Params,
        lr: float = 1.0,
        rho: float = 0.9,
        eps: float = 1e-6,
        weight_decay: float = 0,
    ) -> None:
        super().__init__(params, lr)
        self.rho = rho
        self.eps = eps
        self.weight_decay = weight_decay

    def update(self, p: Array, g: Array, state: State, lr: float, t: int) -> Array:
        if self.weight_decay:
            g = g + self.weight_decay * p
        v = average(state, "square_avg", g * g, self.rho)
        delta: Array = g * np.sqrt((state["acc_delta"] + self.eps) / (v + self.eps))
        average(state, "acc_delta", delta * delta, self.rho)
        return p - lr * delta


def average(state: State, name: str, x: Array, beta: float) -> Array:
    """Move a running average towards x: a ← β a + (1 - β) x."""
    state[name] *= beta
    state[name] += (1 - beta) * x
    return state[name]
