"""`torch.autograd`'s spellings of `tg.gradients` and `tg.Op`."""

from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any

from ..engine.grad_mode import no_grad
from ..engine.tensor import Tensor, as_tensor
from ..errors import GraphError
from ..ops import JointOp
from ..ops.arrays import is_node
from ..transforms.reverse import between, gradients

__all__ = ["Function", "grad"]


def _several(x: Any) -> list[Any]:
    return [x] if is_node(x) or x is None else list(x)


def grad(
    outputs: Tensor | Sequence[Tensor],
    inputs: Tensor | Sequence[Tensor],
    grad_outputs: Any = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    only_inputs: bool = True,
    allow_unused: bool = False,
    *,
    materialize_grads: bool = False,
) -> tuple[Tensor | None, ...]:
    """The gradient of the outputs' sum by each input. Every graph is retained, whatever is asked.

    >>> x = Tensor(3.0, requires_grad=True)
    >>> grad(x * x, x)
    (Tensor(6.),)
    """
    ys, xs = _several(outputs), _several(inputs)
    gs = [None] * len(ys) if grad_outputs is None else _several(grad_outputs)
    each = [gradients(y, xs, create_graph, g) for y, g in zip(ys, gs, strict=True)]
    reached = {x for y in ys for x in between(xs, y)}
    if not (allow_unused or materialize_grads or reached >= set(xs)):
        raise GraphError("an input was not used to compute the outputs. Pass allow_unused=True")
    totals = [as_tensor(sum(shares[1:], shares[0])) for shares in zip(*each, strict=True)]
    pairs = zip(xs, totals, strict=True)
    return tuple(total if x in reached or materialize_grads else None for x, total in pairs)


class _Context:
    """What `forward` leaves for `backward`."""

    saved_tensors: tuple[Any, ...] = ()

    def __init__(self, arguments: Sequence[Any]) -> None:
        self.needs_input_grad = tuple(getattr(x, "requires_grad", False) for x in arguments)

    def save_for_backward(self, *tensors: Any) -> None:
        self.saved_tensors = tensors


class Function:
    """An op as a class, with the static methods `forward(ctx, *inputs)` and `backward(ctx, g)`.

    >>> class Reverse(Function):
    ...     forward = staticmethod(lambda ctx, x: x)
    ...     backward = staticmethod(lambda ctx, g: -g)
    >>> x = Tensor(3.0, requires_grad=True)
    >>> grad(Reverse.apply(x), x)
    (Tensor(-1.),)
    """

    forward: Any
    backward: Any
    setup_context: Any = None

    @classmethod
    @no_grad()
    def _run(cls, arguments: Sequence[Any]) -> tuple[Any, _Context]:
        context = _Context(arguments)
        if cls.setup_context is None:
            return cls.forward(context, *arguments), context
        result = cls.forward(*arguments)
        cls.setup_context(context, arguments, result)
        return result, context

    @classmethod
    def apply(cls, *arguments: Any) -> Any:
        """Call it. Each output is one op, whose rule calls `backward` with zeros for the others."""
        result, context = cls._run(arguments)
        outputs, saved = _several(result), context.saved_tensors
        places = [i for i, x in enumerate(arguments) if isinstance(x, Tensor)]
        as_they_were = [x.detach().clone() if isinstance(x, Tensor) else x for x in saved]

        def forward(n: int, first_time: list[Any], *inputs: Any) -> Any:
            given = dict(enumerate(arguments)) | dict(zip(places, map(Tensor, inputs), strict=True))
            again = first_time or _several(cls._run(list(given.values()))[0])[n : n + 1]
            return again.pop().snapshot()

        def rule(n: int, g: Any, out: Any, *inputs: Any) -> list[Any]:
            # Given nodes, `backward` must see them, or a second derivative would be silently wrong.
            now = {id(arguments[i]): x for i, x in zip(places, inputs, strict=True)}
            now = {id(outputs[n]): out} | now
            pairs = zip(saved, as_they_were, strict=True)
            context.saved_tensors = tuple(
                x if x is None else as_tensor(now.get(id(x), then)) for x, then in pairs
            )
            gs = [
                as_tensor(g) if i == n else Tensor(0, dtype=y.dtype).expand(y.shape)
                for i, y in enumerate(outputs)
            ]
            with nullcontext() if any(map(is_node, (g, out))) else no_grad():
                shares = cls.backward(context, *gs)
            shares = shares if isinstance(shares, tuple | list) else [shares]
            if len(shares) < len(arguments):
                raise GraphError(f"{cls.__name__}.backward must return a gradient for each input")
            return [
                0 * x if shares[i] is None else shares[i]
                for i, x in zip(places, inputs, strict=True)
            ]

        ops = [
            JointOp(cls.__name__, partial(forward, n, [y]), partial(rule, n))
            for n, y in enumerate(outputs)
        ]
        made = [op(*[arguments[i] for i in places]) for op in ops]
        return made[0] if is_node(result) else tuple(made)
