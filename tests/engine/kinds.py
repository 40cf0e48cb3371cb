"""Helpers for running one test on every kind of node that can hold a single number."""

import numpy as np
import pytest

from tinygrad_edu import Tensor, Value


def tracked(data, dtype=None):
    return Tensor(data, requires_grad=True, dtype=dtype)


KINDS = {
    "Value": Value,
    "Tensor": tracked,
    "vector": lambda number: tracked([number]),
    "float32": lambda number: tracked([[number]], np.float32),
}

each_kind = pytest.mark.parametrize("node", KINDS.values(), ids=KINDS)


def grad_of(x):
    """The gradient of a one-element node as a float, 0 if none has arrived."""
    return 0.0 if x.grad is None else np.asarray(x.grad).item()


def close_to(wanted, like=None):
    """`pytest.approx`, to the precision of the node `like`. NaN is close to NaN."""
    is_single = like is not None and like.dtype == np.float32
    wanted = np.array(wanted) if isinstance(wanted, list) else wanted
    return pytest.approx(wanted, rel=1e-5 if is_single else 1e-11, abs=1e-30, nan_ok=True)


def gradient(function, data):
    """What `backward` finds for the sum of function(x)."""
    x = tracked(data)
    function(x).sum().backward()
    return x.grad
