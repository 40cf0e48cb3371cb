"""Every op, each forward beside its derivative, in a file per family. Start with `op.py`."""

from . import (
    activations,
    arithmetic,
    checks,
    elementary,
    gaussian,
    indexing,
    losses,
    piecewise,
    powers,
    products,
    recurrent,
    reductions,
    shapes,
    windows,
)
from .op import ArrayOp, JointOp, Op

__all__ = ["BUILTIN_OPS", "ArrayOp", "JointOp", "Op"]

# fmt: off
_FAMILIES = (
    activations, arithmetic, checks, elementary, gaussian, indexing, losses, piecewise, powers,
    products, recurrent, reductions, shapes, windows,
)
# fmt: on

# These are trusted: they leave their arguments alone, and their rules return the right shapes.
BUILTIN_OPS: dict[str, Op] = {}
for _family in _FAMILIES:
    for _op in vars(_family).values():
        if isinstance(_op, Op) and not _op.builtin:
            _op.builtin, _op.__module__, BUILTIN_OPS[_op.name] = True, _family.__name__, _op
