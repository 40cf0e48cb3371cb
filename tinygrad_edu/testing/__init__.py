"""Property-based checks of an op, an engine, a layer or an optimizer of your own.

Each returns what it covered, or raises an AssertionError that holds a small counterexample.

search                            the mechanism that they share
properties, domains, strategies   check_op, and the calls that it tries
engines, expressions              check_engine, and the graphs that it tries
modules, optimizers               check_module and check_optimizer
exercises                         any such check, as feedback in a notebook
"""

from ..errors import MissingExtra

try:
    import hypothesis  # noqa: F401
except ImportError as error:
    raise MissingExtra.of("tinygrad_edu.testing", "testing") from error

from .engines import check_engine
from .exercises import exercise
from .modules import check_module
from .optimizers import check_optimizer
from .properties import check_call, check_op
from .search import Passed
from .strategies import Call, arrays, calls, elementwise, matmul_calls, numbers, shapes

__all__ = [
    "Call",
    "Passed",
    "arrays",
    "calls",
    "check_call",
    "check_engine",
    "check_module",
    "check_op",
    "check_optimizer",
    "elementwise",
    "exercise",
    "matmul_calls",
    "numbers",
    "shapes",
]
