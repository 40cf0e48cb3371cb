"""Fifty steps of every optimizer and every schedule."""

import pytest
import torch

import tinygrad_edu as tg
from tests.pytorch.compare import assert_same, call, compare, normal, numbers, rows_of

STEPS = 50
ADAM = [call(), call(0.05, (0.5, 0.9), 1e-3, 0.1), call(lr=0.1, betas=(0.0, 0.0), eps=0.5)]

OPTIMIZERS = {
    "SGD": [
        call(),
        call(0.05, 0.9),
        call(0.05, 0.9, 0.3, 0.1),
        call(lr=0.05, dampening=0.5, weight_decay=0.1),
        call(lr=0.05, momentum=0.8, nesterov=True, weight_decay=0.1),
    ],
    "Adam": ADAM,
    "AdamW": ADAM,
    "RMSprop": [
        call(),
        call(0.01, 0.9, 1e-3, 0.1, 0.5, True),
        call(momentum=0.9),
        call(centered=True),
    ],
}

SCHEDULERS = {
    "StepLR": [call(20), call(1, 0.9), call(step_size=7, gamma=0.5)],
    "CosineAnnealingLR": [call(50), call(T_max=100, eta_min=0.01), call(7, 0.02), call(1)],
}


def bowl(x):
    return (x - 1) ** 2 + (3 * x).sin()


@pytest.mark.parametrize(**rows_of(OPTIMIZERS))
@pytest.mark.parametrize("set_to_none", [True, False])
def test_optimizer(name, arguments, options, set_to_none):
    def train(lib):
        shapes = [(3, 2), (), (4,), (2,), (2, 2)]
        parameters = [lib.tensor(normal(*shape), requires_grad=True) for shape in shapes]
        always, late, sometimes, _unused, frozen = parameters
        optimizer = getattr(lib.optim, name)(parameters, *arguments, **options)
        assert isinstance(optimizer, lib.optim.Optimizer)
        path = []
        for step in range(STEPS):
            optimizer.zero_grad(set_to_none)
            frozen.requires_grad = not 10 <= step < 20
            frozen.grad = None
            used = [always, frozen] + [late] * (step > 5) + [sometimes] * (step % 3 == 0)
            sum(bowl(p).sum() for p in used).backward()
            optimizer.step()
            if step == 30:
                always.data *= 0.5
                optimizer.load_state_dict(optimizer.state_dict())
            path.append([numbers(p.detach()) for p in parameters])
        return path

    compare(train)


@pytest.mark.parametrize(**rows_of(OPTIMIZERS))
def test_optimizer_on_values(name, arguments, options):
    values = [tg.Value(x) for x in normal(3)]
    tensor = torch.tensor(normal(3), requires_grad=True)
    ours = getattr(tg.optim, name)(values, *arguments, **options)
    theirs = getattr(torch.optim, name)([tensor], *arguments, **options)
    for _ in range(STEPS):
        for optimizer, parameters in ((ours, values), (theirs, tensor)):
            optimizer.zero_grad()
            sum(map(bowl, parameters)).backward()
            optimizer.step()
        assert_same([v.data for v in values], tensor)


@pytest.mark.parametrize(**rows_of(SCHEDULERS))
@pytest.mark.parametrize("set_by_hand", [False, True])
def test_scheduler(name, arguments, options, set_by_hand):
    def train(lib):
        w = lib.tensor(normal(3), requires_grad=True)
        optimizer = lib.optim.SGD([w], lr=0.1)
        scheduler = getattr(lib.optim.lr_scheduler, name)(optimizer, *arguments, **options)
        path = []
        for step in range(STEPS):
            optimizer.zero_grad()
            bowl(w).sum().backward()
            optimizer.step()
            if set_by_hand and step == 4:
                if lib is tg:
                    optimizer.lr = 0.05
                else:
                    optimizer.param_groups[0]["lr"] = 0.05
            scheduler.step()
            path.append([scheduler.last_epoch, scheduler.get_last_lr(), numbers(w)])
        return path

    compare(train)
