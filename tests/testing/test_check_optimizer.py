import math
import re
from collections import defaultdict
from functools import partial

import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu import optim
from tinygrad_edu.testing import check_optimizer

ADAM = """
class Mine:
    def __init__(self, params, lr=0.001, betas=(0.9, 0.999), eps=1e-8, weight_decay=0):
        self.params, self.lr, self.betas, self.eps = params, lr, betas, eps
        self.decay, self.t = weight_decay, 0
        self.m, self.v = [0.0] * len(params), [0.0] * len(params)
    def zero_grad(self):
        for p in self.params: p.grad = None
    def step(self):
        b1, b2 = self.betas
        self.t += 1
        for i, p in enumerate(self.params):
            g = p.grad + self.decay * p.data
            m = self.m[i] = b1 * self.m[i] + (1 - b1) * g
            v = self.v[i] = b2 * self.v[i] + (1 - b2) * g * g
            m, v = m / (1 - b1**self.t), v / (1 - b2**self.t)
            p.data -= self.lr * m / (np.sqrt(v) + self.eps)
"""
MOMENTUM = """
class Mine:
    def __init__(self, params, lr, momentum=0.9):
        self.lr, self.momentum = lr, momentum
        self.velocity = {p: np.zeros(p.shape) for p in params}
    def step(self):
        with tg.no_grad():
            for p, v in self.velocity.items():
                v *= self.momentum
                v += p.grad
                p -= self.lr * v
"""
UPDATE = """
class Mine(optim.Optimizer):
    memory = ("v",)
    def update(self, p, g, state, lr, t):
        state["v"] = 0.99 * state["v"] + 0.01 * g**2
        return p - lr * g / (state["v"] ** 0.5 + 1e-8)
"""
REFERENCES = {ADAM: optim.Adam, MOMENTUM: optim.SGD, UPDATE: optim.RMSprop}


def built(source, right="", wrong=""):
    assert right in source
    names = {"np": np, "tg": tg, "optim": optim, "math": math, "kept": defaultdict(float)}
    exec(source.replace(right, wrong), names)
    return names["Mine"]


@pytest.mark.parametrize(
    ("kind", "reference", "covered"),
    [
        (built(ADAM), optim.Adam, "on Tensors, varying lr, betas, eps, weight_decay."),
        (built(ADAM, "np.sqrt", "math.sqrt"), optim.Adam, "on Values.*\nNot checked: Tensors"),
        (built(MOMENTUM), optim.SGD, "varying lr, momentum."),
        (partial(built(MOMENTUM), momentum=0.5), optim.SGD, r"varying lr\."),
        (built(MOMENTUM, "momentum", "beta"), partial(optim.SGD, momentum=0.9), "values of beta"),
        (built(UPDATE), optim.RMSprop, r"varying lr\."),
        (optim.SGD, optim.SGD, "nesterov"),
    ],
)
def test_a_right_optimizer_passes(kind, reference, covered):
    assert re.search(covered, str(check_optimizer(kind, reference=reference)))


SLIPS = [
    (ADAM, "p.data -=", "p.data +=", "sign is wrong"),
    (ADAM, "p.data -=", "p = p -", "Nothing moves"),
    (ADAM, "self.lr * m", "m", "not multiplied by lr"),
    (ADAM, "m / (1 - b1**self.t), v / (1 - b2**self.t)", "m, v", "bias correction"),
    (ADAM, "v / (1 - b2**self.t)", "v", "bias correction"),
    (ADAM, "self.t += 1", "self.t += 0", "count from t = 1"),
    (ADAM, "self.t += 1", "self.t = 1", "first step is right"),
    (ADAM, "g = p.grad", "self.t += i; g = p.grad", "t counts steps"),
    (ADAM, "self.m[i]", "self.m[0]", "state of its own"),
    (ADAM, "self.m[i]", "kept[i, p.shape]", "inherits the last one's state"),
    (ADAM, "np.sqrt(v) + self.eps", "np.sqrt(v + self.eps)", "eps is misplaced"),
    (ADAM, " + self.eps)", ")", "divides by zero"),
    (ADAM, " + self.decay * p.data", "", "how weight_decay is used"),
    (ADAM, "b1, b2 = self.betas", "b1, b2 = 0.9, 0.999", "how betas is used"),
    (ADAM, "np.sqrt(v)", "v", "formula of the update"),
    (ADAM, "* g * g", "* np.sum(g * g)", "right for single numbers"),
    (ADAM, "p.grad = None", "pass", "zero_grad leaves"),
    (MOMENTUM, "v += p.grad", "v += (1 - self.momentum) * p.grad", "should be a sum"),
    (MOMENTUM, "v *= self.momentum", "v = v * self.momentum", "state is not kept"),
    (UPDATE, "return p -", "p -", "must return the new parameters"),
]


@pytest.mark.parametrize(("source", "right", "wrong", "named"), SLIPS, ids=[x[3] for x in SLIPS])
def test_a_planted_slip_is_named_in_a_small_counterexample(source, right, wrong, named):
    with pytest.raises(AssertionError, match=named) as caught:
        check_optimizer(built(source, right, wrong), REFERENCES[source])
    assert len(str(caught.value).splitlines()[0]) < 140


def test_it_wants_classes():
    with pytest.raises(TypeError, match="needs classes"):
        check_optimizer(optim.SGD([tg.Value(1.0)]), optim.SGD)
