"""L-BFGS: Newton's method, with the Hessian guessed from how the gradient has been changing."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from ..engine.grad_mode import enable_grad
from ..engine.interpreter import interpreting
from ..engine.value import Value
from ..errors import CompileError
from ..functions.dimensions import check_count
from ..ops.arrays import Array, unwrap
from ..ops.quiet import quietly
from .groups import Params, Setting
from .optimizer import Optimizer

Pair = tuple[Array, Array]  # a move s of the parameters, and the change y that it made to g


def newton_direction(g: Array, pairs: list[Pair]) -> Array:
    """-H g, where H is an inverse Hessian that has been corrected to give H y = s for each pair.

    A correction is H ← (I - s yᵀ / y·s) H (I - y sᵀ / y·s) + s sᵀ / y·s. The first loop applies
    the right-hand factors and the second the rest, so that H is never built.
    """
    q, shares = -g, []
    for s, y in reversed(pairs):
        shares.append(s @ q / (y @ s))
        q = q - shares[-1] * y
    for s, y in pairs[-1:]:  # before any correction, H is a number: 1 / the latest curvature
        q = q * (y @ s / (y @ y))
    for s, y in pairs:
        q = q + (shares.pop() - y @ q / (y @ s)) * s
    return q


def _number(loss: Any) -> float:
    if loss is None:
        raise TypeError("the closure must return the loss")
    return float(np.asarray(unwrap(loss)).item())


class LBFGS(Optimizer):
    """p ← p - lr · H g, up to `max_iter` times a step, where H stands for the inverse Hessian.

    `step` needs a closure that clears the gradients, finds them again, and returns the loss.

    >>> w = Value(1.0)
    >>> optimizer = LBFGS([w])
    >>> def closure():
    ...     optimizer.zero_grad()
    ...     loss = (w - 3) ** 2
    ...     loss.backward()
    ...     return loss
    >>> first_loss = optimizer.step(closure)
    >>> w.data
    3.0
    """

    max_iter, max_eval, history_size = (Setting(partial(check_count, "LBFGS")) for _ in range(3))
    tolerance_grad, tolerance_change = Setting(), Setting()

    def __init__(
        self,
        params: Params,
        lr: float = 1,
        max_iter: int = 20,
        max_eval: int | None = None,
        tolerance_grad: float = 1e-7,
        tolerance_change: float = 1e-9,
        history_size: int = 100,
        line_search_fn: None = None,
    ) -> None:
        super().__init__(params, lr)
        if line_search_fn is not None:
            raise ValueError("LBFGS has no line search here. Leave out line_search_fn")
        self.max_iter, self.history_size = max_iter, history_size
        self.max_eval = max_iter * 5 // 4 if max_eval is None else max_eval
        self.tolerance_grad, self.tolerance_change = tolerance_grad, tolerance_change
        # These are replaced and never changed, so a bookmark need not copy them.
        self._pairs: list[Pair] = []
        self._last: list[Pair] = []  # the latest move, if any, and the gradient before it

    def add_param_group(self, param_group: Mapping[str, Any]) -> None:
        if self.param_groups:
            raise ValueError("LBFGS moves all its parameters as one vector, so it takes one group")
        super().add_param_group(param_group)

    @quietly
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Move until a limit or a tolerance is reached. Return the closure's first loss."""
        if interpreting() is not None:
            raise CompileError("LBFGS looks at the numbers to decide when to stop. Do not compile")
        if closure is None:
            raise TypeError(
                "LBFGS finds the loss many times a step, so call step(closure) yourself"
            )
        closure = enable_grad()(closure)
        first_loss = closure()
        loss, g = _number(first_loss), self._gradient()
        for count in range(1, self.max_iter + 1):
            if abs(g).max() <= self.tolerance_grad:
                break
            direction, length = self._plan(g)
            move = length * direction
            self._last = [(move, g)]
            if g @ direction > -self.tolerance_change:  # it does not lead downhill
                break
            for p, piece in zip(self.parameters, self._split(move), strict=True):
                moved = p.raw + piece
                p.replace(float(moved) if isinstance(p, Value) else np.asarray(moved, p.dtype))
            if count == self.max_iter:
                break
            before, loss, g = loss, _number(closure()), self._gradient()
            has_stalled = min(abs(move).max(), abs(loss - before)) <= self.tolerance_change
            if has_stalled or count + 1 >= self.max_eval:
                break
        return first_loss

    def _plan(self, g: Array) -> tuple[Array, float]:
        """Learn from the last move, and give the direction and the length of the next."""
        if not self._last:  # nothing is known of the curvature, so go gently
            return -g, self.lr * min(1.0, 1 / float(abs(g).sum()))
        ((s, before),) = self._last
        if (y := g - before) @ s > 1e-10:  # or H would stop being positive definite
            self._pairs = [*self._pairs, (s, y)][-self.history_size :]
        return newton_direction(g, self._pairs), self.lr

    def _gradient(self) -> Array:
        pieces = [
            p.raw_grad if p.raw_grad is not None and p.requires_grad else np.zeros(p.shape, p.dtype)
            for p in self.parameters
        ]
        return np.concatenate(pieces, None)

    def _split(self, flat: Array) -> list[Array]:
        pieces = np.split(flat, np.cumsum([np.size(p.raw) for p in self.parameters])[:-1])
        return [x.reshape(p.shape) for p, x in zip(self.parameters, pieces, strict=True)]

    def state_dict(self) -> dict[str, Any]:
        saved = super().state_dict()
        vectors = [x for pair in self._last + self._pairs for x in pair]
        for i, vector in enumerate(vectors):
            for state, piece in zip(saved["state"], self._split(vector), strict=True):
                state[f"history_{i}"] = piece.copy()
        return saved

    def load_state_dict(self, saved: Mapping[str, Any]) -> None:
        super().load_state_dict(saved)
        states, self._states = [self._states[p][1] for p in self.parameters], {}
        vectors = [
            np.concatenate([state[f"history_{i}"] for state in states], None)
            for i in range(len(states[0]))
        ]
        pairs = list(zip(vectors[::2], vectors[1::2], strict=True))
        self._last, self._pairs = pairs[:1], pairs[1:]
