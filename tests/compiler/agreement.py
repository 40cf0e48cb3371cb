"""Training two copies of a model side by side, one of them compiled."""

import copy

import numpy as np

import tinygrad_edu as tg
from tinygrad_edu import Tensor, nn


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

    def __init__(self, model, optimizer, loss, tolerance=1e-9, frozen=False):
        self.sides = [(model, optimizer), copy.deepcopy((model, optimizer))]
        self.loss, self.tolerance, self.seed = loss, tolerance, 0
        self.compiled = tg.compile(model, optimizer, loss, frozen)

    @property
    def eager_steps(self):
        return self.compiled.eager_calls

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
