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
    products,
    recurrent,
    reductions,
    shapes,
    windows,
)
from .op import BUILTIN_OPS, ArrayOp, JointOp, Op

__all__ = [
    "BUILTIN_OPS",
    "ArrayOp",
    "JointOp",
    "Op",
    "activations",
    "arithmetic",
    "checks",
    "elementary",
    "gaussian",
    "indexing",
    "losses",
    "piecewise",
    "products",
    "recurrent",
    "reductions",
    "shapes",
    "windows",
]
