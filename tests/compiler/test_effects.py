"""What a compiled function does besides giving its result, checked or frozen."""

import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu import nn, optim
from tinygrad_edu.nn import functional as F


def moving_average(wrap):
    w, average = tg.ones(1, requires_grad=True), tg.zeros(1)
    f = wrap(lambda: setattr(average, "data", (average.data + w.data) / 2))
    for _ in range(5):
        f()
        w.data = w.data + 1
    return average.data


def target_network(wrap):
    a, b = nn.Linear(1, 1), nn.Linear(1, 1)
    f = wrap(lambda: b.load_state_dict(a.state_dict()))
    for i in range(5):
        a.bias.data = [i]
        f()
    return b.bias.data


def reseeding(wrap):
    f = wrap(lambda x: tg.manual_seed(1) and x + tg.randn(1))
    return [f(tg.zeros(1)).item() for _ in range(4)]


def descending(wrap, prepare):
    def train(lr):
        optimizer = prepare(lasting, lr)
        optimizer.zero_grad()
        (w * w).sum().backward()
        optimizer.step()

    w = tg.ones(1, requires_grad=True)
    lasting, f = optim.SGD([w], momentum=0.9), wrap(train)
    for lr in (0.1, 0.1, 0.1, 0.1, 0.001, 0.001, 0.1):
        f(lr)
    return w.data


def setting_the_rate(wrap):
    return descending(wrap, lambda optimizer, lr: setattr(optimizer, "lr", lr) or optimizer)


def new_optimizers(wrap):
    return descending(wrap, lambda old, lr: optim.SGD(old.parameters, lr, momentum=0.9))


def accumulating_before_a_failed_check(wrap):
    def last(y):
        F.cross_entropy(w.expand(2, 2), y).backward()
        optimizer.step()
        optimizer.zero_grad()

    w = tg.zeros(1, 2, requires_grad=True)
    optimizer = optim.SGD([w], lr=1)
    (100 * w).sum().backward()
    wrap(last)(tg.tensor([0, -100]))
    return [*w.data[0], w.grad is None]


def saliency(wrap):
    x = tg.ones(2)
    wrap(lambda x: (x.requires_grad_() ** 3).sum().backward())(x)
    return x.grad


def clipping_a_constant_gradient(wrap):
    def f(x):
        model(x).mean().backward()
        nn.utils.clip_grad_norm_(model.parameters(), 0.1)

    model = nn.Linear(2, 1)
    wrap(f)(np.ones((3, 2)))
    return model.bias.grad


def writing_nothing(wrap):
    empty = tg.zeros(0, 3)
    wrap(lambda: empty.__imul__(2))()
    return empty.shape


@pytest.mark.parametrize("frozen", [False, True])
@pytest.mark.parametrize(
    "story",
    [
        *(moving_average, target_network, reseeding, setting_the_rate, new_optimizers, saliency),
        *(accumulating_before_a_failed_check, clipping_a_constant_gradient, writing_nothing),
    ],
)
def test_effects(story, frozen):
    found = story(lambda f: tg.compile(f, frozen=frozen))
    tg.manual_seed(0)
    np.testing.assert_allclose(found, story(lambda f: f), rtol=1e-12)


def test_writes_to_arguments_that_could_not_be_made_rightly():
    a, t, w = np.zeros(4), tg.zeros(1), tg.ones(1, requires_grad=True)
    for arguments in [(a[:3], a[1:]), (t, t), (t, w)]:
        with pytest.raises(tg.CompileError, match="writes to an argument"):
            tg.compile(lambda x, y: x.__iadd__(y + 1) * y)(*arguments)
    assert not a.any()
    assert t.item() == 0
