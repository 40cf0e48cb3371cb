"""Gradient clipping."""

from collections.abc import Iterable

from ..engine.node import Node
from ..engine.tensor import Tensor
from ..functions.reducing import norm
from ..ops.arrays import as_array
from ..ops.piecewise import where
from ..ops.quiet import quietly
from ..ops.shapes import stack

__all__ = ["clip_grad_norm_"]


@quietly
def clip_grad_norm_(
    parameters: Node | Iterable[Node], max_norm: float, norm_type: float = 2
) -> Tensor:
    """Scale the gradients, taken as one vector, down to `max_norm`. Return their norm before.

    >>> from tinygrad_edu import Value
    >>> a, b = Value(1.0), Value(1.0)
    >>> (3 * a + 4 * b).backward()
    >>> clip_grad_norm_([a, b], 1.0).item(), round(b.grad, 3)
    (5.0, 0.8)
    """
    if not max_norm >= 0:
        raise ValueError(f"max_norm must be at least 0, not {max_norm}")
    listed = [parameters] if isinstance(parameters, Node) else list(parameters)
    reached = [p for p in dict.fromkeys(listed) if p.raw_grad is not None]
    # The norm of the gradients' norms. Those of Values are plain floats, and go in as they are.
    norms = [norm(p.raw_grad, norm_type) for p in reached if isinstance(p, Tensor)]
    norms.append(norm([0.0, *(p.grad for p in reached if not isinstance(p, Tensor))], norm_type))
    total = norm(stack(*[as_array(x).astype(float) for x in norms], dim=0), norm_type)
    scale = max_norm / (total.item() + 1e-6)
    if type(scale) is not float or scale < 1:  # a compiled call cannot look
        for p in reached:
            p.grad = p.raw_grad * where(scale < 1, scale, 1.0)
    return Tensor(total)
