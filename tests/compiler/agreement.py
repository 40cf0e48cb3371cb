"""Training two copies of a model side by side, one of them compiled."""

import copy
from functools import partial

import numpy as np

import tinygrad_edu as tg
from tinygrad_edu import Tensor, nn
from tinygrad_edu.compiler.native import NAMES, PRODUCTS


def interpreted(source, weights, scratch, x, y):
    """Run the generated source as plain Python. Numba takes seconds to compile each program, and
    NumPy checks every index, which Numba does not."""
    names = {**NAMES, "select": lambda c, a, b: a if c else b}
    names |= {f"{f.__name__}_{kind}": f for f in (np.exp, np.tanh) for kind in ("f32", "f64")}
    names |= {name: partial(product, *flips) for name, flips in PRODUCTS.items()}
    exec(source.replace("math.sqrt", "np.sqrt"), names)

    @np.errstate(all="ignore")
    def train(weights, scratch, *arguments):
        return names["train"]([Fields(weights)], [Fields(scratch)], *arguments)

    return train


def product(flip_a, flip_b, a, b, out, bias):
    out[...] = (a.T if flip_a else a) @ (b.T if flip_b else b) + (0 if bias is None else bias)


class Fields:
    def __init__(self, memory):
        vars(self).update({name: memory[name][0] for name in memory.dtype.names})


class Function(nn.Module):
    """f(x, *parameters) as a model."""

    def __init__(self, f, *shapes):
        self.f = f
        self.weights = [nn.Parameter(tg.rand(shape) + 0.5) for shape in shapes]

    def forward(self, x):
        return self.f(x, *self.weights)


def eager_step(model, optimizer, loss, x, y):
    optimizer.zero_grad()
    value = loss(model(Tensor(x)), Tensor(y))
    value.backward()
    optimizer.step()
    return value.item()


class Twins:
    """`model` is trained by a compiled step, and a copy of it eagerly."""

    def __init__(self, model, optimizer, loss, tolerance=1e-9):
        self.sides = [(model, optimizer), copy.deepcopy((model, optimizer))]
        self.loss, self.tolerance, self.seed = loss, tolerance, 0
        self.compiled = tg.compile(model, optimizer, loss)
        self.eager_steps = 0
        fallback = self.compiled._take_eagerly

        def counted(*arguments):
            self.eager_steps += 1
            return fallback(*arguments)

        self.compiled._take_eagerly = counted

    def both(self, change):
        for model, optimizer in self.sides:
            tg.manual_seed(self.seed)
            change(model, optimizer)

    def step(self, x, y, times=1):
        for _ in range(times):
            self.seed += 1
            tg.manual_seed(self.seed)
            found = self.compiled(x, y)
            tg.manual_seed(self.seed)
            expected = eager_step(*self.sides[1], self.loss, x, y)
            assert type(found) is float
            self.assert_close(found, expected)
            self.assert_same_weights()

    def assert_same_weights(self):
        found, expected = (model.state_dict() for model, _ in self.sides)
        assert list(found) == list(expected)
        for name in found:
            assert found[name].dtype == expected[name].dtype
            self.assert_close(found[name], expected[name])

    def assert_close(self, found, expected):
        np.testing.assert_allclose(found, expected, self.tolerance, self.tolerance, equal_nan=False)
