"""A from-scratch autograd engine for people who learn and teach neural networks.

>>> x = Value(3.0)
>>> (x * x).backward()
>>> x.grad
6.0
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from numpy import bool_, float32, float64, int32, int64

from . import nn, optim
from .compat import install, missing
from .engine.creation import (
    arange,
    bernoulli,
    eye,
    from_numpy,
    full,
    linspace,
    multinomial,
    ones,
    ones_like,
    rand,
    randint,
    randn,
    randn_like,
    randperm,
    zeros,
    zeros_like,
)
from .engine.grad_mode import enable_grad, is_grad_enabled, no_grad
from .engine.random import Generator, manual_seed
from .engine.tensor import Tensor
from .engine.value import Value
from .errors import (
    CompileError,
    DataError,
    GraphError,
    LabelError,
    MissingExtra,
    ShapeError,
    TrackedError,
)
from .functions.elementwise import (
    abs,
    ceil,
    clamp,
    cos,
    exp,
    expm1,
    floor,
    log,
    log1p,
    log10,
    maximum,
    minimum,
    pow,
    relu,
    round,
    sigmoid,
    sign,
    sin,
    sqrt,
    square,
    tanh,
    where,
)
from .functions.products import einsum, matmul
from .functions.ranking import allclose, argsort, sort, topk
from .functions.rearranging import diag, flip, repeat_interleave, roll, scatter
from .functions.reducing import (
    all,
    amax,
    amin,
    any,
    argmax,
    argmin,
    cumsum,
    log_softmax,
    logsumexp,
    max,
    mean,
    min,
    norm,
    prod,
    softmax,
    std,
    sum,
    var,
)
from .functions.shaping import (
    cat,
    chunk,
    flatten,
    gather,
    permute,
    reshape,
    split,
    squeeze,
    stack,
    transpose,
    tril,
    triu,
    unbind,
    unsqueeze,
)
from .ops import ArrayOp, Op
from .transforms.forward import jvp
from .transforms.jacobians import hessian, jacobian
from .transforms.reverse import grad, gradients, value_and_grad

if TYPE_CHECKING:
    from . import datasets, homework, models, plot, utils
    from .checks.by_hand import check_by_hand
    from .checks.diagnose import diagnose
    from .checks.gradcheck import GradientMismatch, gradcheck
    from .checks.watch import watch
    from .compiler.step import compile
    from .live import playground
    from .training.checkpoint import load, save
    from .training.divergence import DivergenceError
    from .training.fit import fit
    from .training.history import History
    from .training.outcome import TrainingWarning
    from .viz.draw import draw
    from .viz.explain import explain
    from .viz.label import label
    from .viz.stepper import stepper

__version__ = "0.1.0"

# PyTorch's other names. Those that would hide a built-in type are left out of `__all__`.
tensor = Tensor
empty = zeros
double, float, long, int, bool = float64, float32, int64, int32, bool_
globals().update(install.NAMES)

# These are imported on first use, so that `import tinygrad_edu` stays quick.
_LAZY_MODULES = ("datasets", "homework", "models", "plot", "utils")
_LAZY_NAMES = {
    "check_by_hand": ".checks.by_hand",
    "diagnose": ".checks.diagnose",
    "GradientMismatch": ".checks.gradcheck",
    "gradcheck": ".checks.gradcheck",
    "watch": ".checks.watch",
    "compile": ".compiler.step",
    "playground": ".live",
    "load": ".training.checkpoint",
    "save": ".training.checkpoint",
    "fit": ".training.fit",
    "DivergenceError": ".training.divergence",
    "TrainingWarning": ".training.outcome",
    "History": ".training.history",
    "draw": ".viz.draw",
    "explain": ".viz.explain",
    "label": ".viz.label",
    "stepper": ".viz.stepper",
}


def __getattr__(name: str) -> Any:
    if name in _LAZY_MODULES:
        return import_module(f".{name}", __name__)
    if name not in _LAZY_NAMES:
        missing.complain(f"module {__name__!r}", __dir__(), name)
    return getattr(import_module(_LAZY_NAMES[name], __name__), name)


def __dir__() -> list[str]:
    return sorted({*__all__, *install.NAMES})


# fmt: off
__all__ = [
    "ArrayOp", "CompileError", "DataError", "DivergenceError", "Generator", "GradientMismatch",
    "GraphError", "History", "LabelError", "MissingExtra", "Op", "ShapeError", "Tensor",
    "TrackedError", "TrainingWarning", "Value", "abs", "all", "allclose", "amax", "amin", "any",
    "arange", "argmax", "argmin", "argsort", "bernoulli", "cat", "ceil", "check_by_hand", "chunk",
    "clamp", "compile", "cos", "cumsum", "datasets", "diag", "diagnose", "double", "draw", "einsum",
    "empty", "enable_grad", "exp", "explain", "expm1", "eye", "fit", "flatten", "flip", "float32",
    "float64", "floor", "from_numpy", "full", "gather", "grad", "gradcheck", "gradients", "hessian",
    "homework", "int32", "int64", "is_grad_enabled", "jacobian", "jvp", "label", "linspace", "load",
    "log", "log1p", "log10", "log_softmax", "logsumexp", "long", "manual_seed", "matmul", "max",
    "maximum", "mean", "min", "minimum", "models", "multinomial", "nn", "no_grad", "norm", "ones",
    "ones_like", "optim", "permute", "playground", "plot", "pow", "prod", "rand", "randint",
    "randn", "randn_like", "randperm", "relu", "repeat_interleave", "reshape", "roll", "round",
    "save", "scatter", "sigmoid", "sign", "sin", "softmax", "sort", "split", "sqrt", "square",
    "squeeze", "stack", "std", "stepper", "sum", "tanh", "tensor", "topk", "transpose", "tril",
    "triu", "unbind", "unsqueeze", "utils", "value_and_grad", "var", "watch", "where", "zeros",
    "zeros_like",
]
# fmt: on
