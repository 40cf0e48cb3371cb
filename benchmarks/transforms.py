"""Gradients as functions, and the gradient checker."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from .common import Call, load

COLUMNS = {"tinygrad_edu": None, "autograd": "tinygrad_edu", "PyTorch": "tinygrad_edu"}


def cases(library: str) -> Iterator[tuple[str, Call]]:
    if library == "autograd":
        import autograd as transforms
        import autograd.numpy as lib

        given: Any = lambda x: x  # noqa: E731
    else:
        lib = load(library)
        transforms = getattr(lib, "func", lib)
        given = partial(lib.tensor, dtype=lib.float64) if library == "PyTorch" else lambda x: x
    jacobian = getattr(transforms, "jacrev", None) or transforms.jacobian
    rng = np.random.default_rng(0)
    data = given(rng.normal(size=(30, 5)))

    def wave(x: Any) -> Any:
        return lib.tanh(x) * lib.sin(2 * x) + x**2

    def rosenbrock(x: Any) -> Any:
        return (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum()

    def logistic(w: Any) -> Any:
        return lib.log(1 + lib.exp(-(data @ w))).mean()

    grad, hessian = transforms.grad, transforms.hessian
    for name, f, x in [
        ("grad of a scalar function", grad(wave), 0.3),
        ("its third derivative", grad(grad(grad(wave))), 0.3),
        ("grad, Rosenbrock in 10 variables", grad(rosenbrock), rng.normal(size=10)),
        ("grad, Rosenbrock in 100,000 variables", grad(rosenbrock), rng.normal(size=100_000)),
        ("grad, logistic regression", grad(logistic), rng.normal(size=5)),
        ("jacobian, 10 by 10", jacobian(wave), rng.normal(size=10)),
        ("hessian, Rosenbrock in 2 variables", hessian(rosenbrock), rng.normal(size=2)),
        ("hessian, logistic regression", hessian(logistic), rng.normal(size=5)),
        ("hessian, Rosenbrock in 100 variables", hessian(rosenbrock), rng.normal(size=100)),
    ]:
        yield name, partial(partial, f, given(x))
    if library != "autograd":
        check = lib.autograd.gradcheck if library == "PyTorch" else lib.gradcheck
        for size in (10, 200):
            x = lib.tensor(rng.normal(size=size), requires_grad=True)
            yield f"gradcheck, {size} inputs and outputs", partial(partial, check, wave, x)
