"""`compile`, and the training step, which is one more function to compile."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ..engine.backward import seed, topological_order
from ..engine.grad_mode import enable_grad, is_recording
from ..engine.node import Node
from ..engine.tensor import Tensor, as_tensor
from ..engine.value import Value
from ..errors import CompileError, ShapeError
from ..nn.module import Module
from ..ops import shapes
from ..ops.arrays import Array, numbers, unwrap
from ..ops.piecewise import isfinite
from ..optim import Optimizer
from ..transforms.reverse import pull_back
from .binding import Binding
from .function import FAILED, CompiledFunction
from .guard import Guard
from .native.driver import lock
from .tracing.ending import Ending
from .tracing.session import Session
from .tracing.tracer import Tracer


def compile(
    model: Callable[..., Any],
    optimizer: Optimizer | None = None,
    loss: Callable[..., Any] | None = None,
    frozen: bool = False,
) -> Any:
    """Turn a function of arrays and tensors, or a module, into machine code, to call as before.

    With an optimizer, make `step(x, y)`, which trains on one batch and returns the loss as a float.
    That does what `zero_grad`, `loss(model(x), y)`, `backward` and `step` do, but leaves `.grad`
    alone, and changes nothing if the loss is not finite. `loss=None` means `model.loss`.

    Your own Python is run again at every call, without numbers, so the result is never stale.
    `frozen=True` skips that: you vouch that it would do the same. `.source` shows the loops.

    >>> compile(lambda x: (x * x).sum())(Tensor([3.0, 4.0]))
    Tensor(25.)
    >>> from tinygrad_edu import nn, optim
    >>> model = nn.Linear(1, 1)
    >>> step = compile(model, optim.SGD(model.parameters(), lr=0.1), nn.functional.mse_loss)
    >>> step([[1.0]], [[3.0]]) > step([[1.0]], [[3.0]])
    True
    """
    is_step = optimizer is not None or loss is not None
    if not (
        isinstance(model, Module) and isinstance(optimizer, Optimizer)
        if is_step
        else callable(model)
    ):
        raise TypeError(
            "write compile(function), compile(model) or compile(model, optimizer, loss)"
        )
    parameters = model.parameters() if isinstance(model, Module) else []
    if any(
        isinstance(p, Value) for p in (*parameters, *(optimizer.parameters if optimizer else ()))
    ):
        raise CompileError(
            "compile works on Tensors, but this model is made of Values. Use nn.Linear"
        )
    if is_step and loss is None and not hasattr(model, "loss"):
        raise TypeError(
            f"{type(model).__name__} has no loss of its own. Pass one, as in loss=F.mse_loss"
        )
    return (
        CompiledStep(model, optimizer, loss, frozen) if is_step else CompiledFunction(model, frozen)
    )


class CompiledStep(CompiledFunction):
    """The backward pass and the update follow from the forward pass. So only the user's part of a
    step needs checking, and if that goes as it did before, the rest is known."""

    keeps_grads = False
    output_shape: Any = None  # of the model, for the latest batch that was traced

    def __init__(self, model: Any, optimizer: Any, loss: Any, frozen: bool) -> None:
        super().__init__(self._train, frozen)
        self.model, self.optimizer, self.loss = model, optimizer, loss
        self._known: Binding | None = None
        self._marks: dict[str, object] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return CompiledStep, (self.model, self.optimizer, self.loss, self.frozen)

    def _roots(self) -> tuple[object, ...]:
        return self.model, self.loss or self.model.loss, self.optimizer

    @property
    def may_draw(self) -> bool:
        """False once it is known that a step draws no random numbers."""
        binding = self._latest
        is_known = binding is not None and binding in self._bindings.values()
        return not is_known or bool(binding.mark or binding.draws or binding.effects)  # type: ignore[union-attr]

    def __call__(self, x: Any, y: Any) -> float:
        if type(x) is not np.ndarray or type(y) is not np.ndarray:
            x, y = _batch(x), _batch(y)
        key = x.shape, x.dtype, y.shape, y.dtype, type(x), type(y)
        with lock:
            binding = self._bindings.get(key)
            known = self._known = binding if binding is not None and binding.guard.holds() else None
            if known and known.mark is None:
                self._latest = known
                outputs = known.repeat(
                    (x, y) if key[4] is key[5] is np.ndarray else (unwrap(x), unwrap(y))
                )
                loss: Any = FAILED if outputs is None else outputs[-1].item()
            else:
                if not (
                    known
                    and key[4] is key[5] is np.ndarray
                    and x.flags.c_contiguous
                    and y.flags.c_contiguous
                ):
                    x, y = _batch(x), _batch(y)
                    key = x.shape, x.dtype, y.shape, y.dtype, *key[4:]
                loss = self._check(key, partial(self._trace, tree=[x, y]), [])
            return self._give_up((x, y), {}) if loss is FAILED else loss  # type: ignore[no-any-return]

    def many(self, x: Array, y: Array, batch_size: int, steps: int) -> Array:
        """Take steps on consecutive batches of x and y, going round again after the last, if
        possible without coming back to Python. Return their losses, as far as one not finite."""
        x, y = (np.ascontiguousarray(_batch(numbers(a))) for a in (x, y))
        if not 0 < batch_size <= len(x) == len(y) or len(x) % batch_size:
            raise ShapeError(f"{len(x)} and {len(y)} rows are not whole batches of {batch_size}")
        losses, done, period = np.empty(steps), 0, len(x) // batch_size
        while done < steps:
            rows = slice(start := done % period * batch_size, start + batch_size)
            with lock:
                losses[done] = loss = self(x[rows], y[rows])
                done += 1
                if not math.isfinite(loss):
                    break
                if done < steps and not self.may_draw:
                    start = done % period  # from the middle of a round, go only to its end
                    stop = min(steps, done + period - start) if start else steps
                    rest = x[start * batch_size :], y[start * batch_size :]
                    done += self._latest.burst(rest, period, losses[done:stop], batch_size)  # type: ignore[union-attr]
        return losses[:done]

    def _trace(self, session: Session, tree: list[Any]) -> Any:
        x, y = tree
        x = Tensor.wrap(session.input(x)) if type(x) is np.ndarray else session.stand_in(x)
        y = session.input(y) if type(y) is np.ndarray else session.stand_in(y)
        if self._early:
            self._meet_early(session)
        return self._train(x, y, session)

    def _train(self, x: Any, y: Any, session: Session | None = None) -> Any:
        """One step, on tracers or on numbers."""
        if not is_recording():
            return enable_grad()(self._train)(x, y, session)
        out = self.model(x if isinstance(x, Tensor) else Tensor(x))
        self.output_shape = getattr(out, "shape", None)
        if session and self._is_resumable("model", out, session):
            return self._known
        loss = (self.loss or self.model.loss)(out, as_tensor(y))
        if not isinstance(loss, Node):
            raise TypeError(f"the loss must be a Tensor, not {type(loss).__name__}")
        if session and self._is_resumable("loss", loss, session):
            return self._known
        first_grad, parameters = seed(loss), self.optimizer.parameters
        if session:
            session.expect("", lambda: isfinite(loss.raw))
        elif not math.isfinite(loss.item()):
            return loss.item()
        grads, before = (
            pull_back(topological_order(loss), first_grad),
            [p.raw_grad for p in parameters],
        )
        try:
            for p in parameters:
                p.raw_grad = grads.get(p)
            self.optimizer.step()
        finally:
            for p, grad in zip(parameters, before, strict=True):
                p.raw_grad = grad
        return shapes.cast(loss, dtype=np.dtype(float)).item()

    def _is_resumable(self, stage: str, node: Any, session: Session) -> bool:
        """Note where the call has got to, and say whether the known one had got to just there."""
        self._marks[stage] = None
        if (
            session.has_custom_ops
            or session.assigned
            or type(getattr(node, "raw", 0)) is not Tracer
        ):
            return False
        for _, batch, entry in session.stand_ins.values():
            if batch.raw.entry is not entry:
                return False
        held = [(id(x), x.requires_grad, getattr(x.raw, "entry", None)) for x in session.met]
        place = session.last, node.raw.entry, session.node_numbers.get(node.order)
        self._marks[stage] = mark = stage, place, held, self.loss or self.model.loss
        return self._known is not None and self._known.mark == mark

    def _arm(self, binding: Binding, guard: Guard | None, ending: Ending, result: Any) -> bool:
        if self._may_skip or not Guard(self.optimizer).is_complete:
            return super()._arm(binding, guard, ending, result)
        guard = Guard(self._roots()[1])
        binding.mark = self._marks["model" if guard.is_complete else "loss"]
        guard = guard if guard.is_complete else Guard()
        binding.guard = guard.armed([*ending.met, *guard.tensors], ending.session.rates, False)
        return binding.mark is not None

    def _give_up(self, arguments: Any, options: Any) -> Any:
        """A step that fails, or whose loss is not finite, must leave the buffers as they were."""
        roots = [x for x in self._roots() if isinstance(x, Module)]
        attributes = [(vars(x), vars(x).copy()) for root in roots for x in root.modules()]
        buffers = [(t, t.snapshot()) for t in self._touched if not t.requires_grad]
        loss = math.nan
        try:
            loss = super()._give_up(arguments, options)
        finally:
            if not math.isfinite(loss):
                for now, then in attributes:
                    now.update(then)
                for tensor, data in buffers:
                    if not np.array_equal(tensor.raw, data):
                        tensor.replace(data)
        return loss


def _batch(data: Any) -> Any:
    if isinstance(data, Tensor) and not data.requires_grad:
        return data
    array: Array = numbers(data)
    return np.asarray(array, array.dtype.newbyteorder("="), order="C")
