"""Property-based tests for an op: the Hypothesis strategies and the check that our own ops pass.

>>> from tinygrad_edu import Op
>>> check_op(Op("cube", lambda x: x**3, lambda g, out, x: g * 3 * x**2), examples=10)
"""

from ..errors import MissingExtra

try:
    import hypothesis  # noqa: F401
except ImportError as error:
    raise MissingExtra.of("tinygrad_edu.testing", "testing") from error

from .properties import check_call, check_op
from .strategies import Call, arrays, calls, elementwise, matmul_calls, numbers, shapes

__all__ = [
    "Call",
    "arrays",
    "calls",
    "check_call",
    "check_op",
    "elementwise",
    "matmul_calls",
    "numbers",
    "shapes",
]
