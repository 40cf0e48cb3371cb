"""Run one function on this library and on PyTorch, and require the same numbers."""

import numpy as np
import torch

import tinygrad_edu as tg


def normal(*shape, seed=0):
    return np.array(np.random.default_rng([seed, *shape]).normal(size=shape))


def uniform(*shape, seed=0):
    """Between 0.05 and 0.95, so it suits logarithms and probabilities."""
    return np.array(np.random.default_rng([seed, *shape]).uniform(0.05, 0.95, size=shape))


class Constant:
    """Marks a float array that PyTorch refuses to differentiate by."""

    def __init__(self, array):
        self.array = np.array(array, float)


def call(*arguments, **options):
    """One row of a table of comparisons."""
    return arguments, options


def each(names, calls):
    """The same rows for several names."""
    return dict.fromkeys(names.split(), calls)


def rows_of(table):
    """{name: [call(...), ...]} as the arguments of `parametrize`."""
    rows = [(name, *row) for name, calls in table.items() for row in calls]
    ids = [f"{name}-{i}" for name, calls in table.items() for i in range(len(calls))]
    return {"argnames": ("name", "arguments", "options"), "argvalues": rows, "ids": ids}


def numbers(x):
    if isinstance(x, torch.Tensor):
        return x.detach().numpy().copy()
    return x.data.copy() if isinstance(x, tg.Tensor) else np.array(x)


def assert_same(ours, theirs, where="result"):
    """The same structure, shapes, dtypes and numbers."""
    if isinstance(theirs, dict):
        assert list(ours) == list(theirs), where
        for name in theirs:
            assert_same(ours[name], theirs[name], f"{where}[{name!r}]")
    elif isinstance(theirs, list | tuple):
        assert len(ours) == len(theirs), where
        for i, pair in enumerate(zip(ours, theirs, strict=True)):
            assert_same(*pair, f"{where}[{i}]")
    elif theirs is None or isinstance(theirs, str):
        assert ours == theirs, where
    else:
        np.testing.assert_allclose(
            numbers(ours), numbers(theirs), rtol=1e-9, atol=1e-11, err_msg=where, strict=True
        )


def compare(function, *arguments, order=2, **options):
    """Compare `function(lib, *arguments, **options)`, where `lib` is each library in turn.

    Arrays become tensors, tracked if they hold floats. The result is compared, and so are its
    derivatives by those tensors, up to `order`.
    """
    ours, theirs = (_run(lib, function, arguments, options, order) for lib in (tg, torch))
    assert_same(ours, theirs)


def _run(lib, function, arguments, options, order):
    inputs = []

    def convert(x):
        if isinstance(x, Constant):
            return lib.tensor(x.array)
        if isinstance(x, list | tuple):
            return type(x)(map(convert, x))
        if not isinstance(x, np.ndarray):
            return x
        tensor = lib.tensor(x, requires_grad=x.dtype.kind == "f")
        inputs.extend([tensor] * tensor.requires_grad)
        return tensor

    out = function(lib, *convert(arguments), **{name: convert(x) for name, x in options.items()})
    found = {"value": out}
    outputs = out if isinstance(out, list | tuple) else [out]
    for n in range(1, order + 1 if inputs else 0):
        outputs = found[f"derivative {n}"] = _slopes(lib, outputs, inputs)
    return found


def _slopes(lib, outputs, inputs):
    """The gradient of Σ w sin(out). The sine makes the gradient that flows in depend on the inputs,
    and the weights make it differ from element to element."""
    total = sum(
        (y.sin() * lib.tensor(normal(*y.shape, seed=i))).sum()
        for i, y in enumerate(outputs)
        if getattr(y, "requires_grad", False)
    )
    if not getattr(total, "requires_grad", False):
        return [lib.zeros_like(x) for x in inputs]
    if lib is tg:
        return tg.gradients(total, inputs, create_graph=True)
    return torch.autograd.grad(total, inputs, create_graph=True, materialize_grads=True)


def assert_same_distribution(ours, theirs):
    """Kolmogorov and Smirnov's test, at the 0.1% level."""
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    ours, theirs = np.sort(ours, None), np.sort(theirs, None)
    both = np.concatenate([ours, theirs])
    gap = np.searchsorted(ours, both, "right") - np.searchsorted(theirs, both, "right")
    assert abs(gap).max() < min(1.95 * np.sqrt(2 * ours.size), ours.size)
