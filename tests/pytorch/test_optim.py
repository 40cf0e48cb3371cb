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
    "Adagrad": [call(), call(0.3, 0.1, 0.2, 0.5, 1e-3)],
    "Adadelta": [call(), call(0.5, 0.7, 1e-3, 0.1)],
}

SCHEDULERS = {
    "StepLR": [call(20), call(1, 0.9), call(step_size=7, gamma=0.5)],
    "CosineAnnealingLR": [call(50), call(T_max=100, eta_min=0.01), call(7, 0.02), call(1)],
    "MultiStepLR": [call([30, 5]), call(milestones=[0, 3, 3], gamma=0.5)],
    "ExponentialLR": [call(gamma=0.9)],
    "LinearLR": [call(), call(1.0, 0.0, 40), call(start_factor=0.1, end_factor=0.5, total_iters=9)],
    "LambdaLR": [call(lambda t: 1 / (2 + t)), call(lr_lambda=[lambda t: 0.9**t, lambda t: t / 50])],
    "OneCycleLR": [
        call(0.1, 50),
        call([0.1, 0.02], None, 6, 10, 0.5, div_factor=5, final_div_factor=10),
        call(0.1, total_steps=55, base_momentum=[0.1, 0.2], max_momentum=0.5),
        call(max_lr=0.1, total_steps=50, cycle_momentum=False, pct_start=0.0),
    ],
    "ReduceLROnPlateau": [
        call(),
        call("max", 0.5, 1, 0.2, "abs", 2, [0.01, 0.001], 0.002),
        call(mode="max", patience=2, threshold=0.3, min_lr=1e-3),
        call(factor=0.7, patience=0, threshold=0.1),
    ],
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
@pytest.mark.parametrize("kind", ["SGD", "Adam"])
def test_scheduler(name, arguments, options, set_by_hand, kind):
    def train(lib):
        w, b = (lib.tensor(normal(n), requires_grad=True) for n in (3, 2))
        optimizer = getattr(lib.optim, kind)([{"params": w}, {"params": b, "lr": 0.03}], lr=0.1)
        scheduler = getattr(lib.optim.lr_scheduler, name)(optimizer, *arguments, **options)
        path = [scheduler.get_last_lr()]
        for step in range(STEPS):
            optimizer.zero_grad()
            (loss := bowl(w).sum() + bowl(b).sum() + 5).backward()
            optimizer.step()
            if set_by_hand and step == 4:
                optimizer.param_groups[0]["lr"] = 0.05
            scheduler.step(*[loss.item()] * (name == "ReduceLROnPlateau"))
            path.append([scheduler.last_epoch, scheduler.get_last_lr(), numbers(w), numbers(b)])
        return path

    compare(train)


@pytest.mark.parametrize(**rows_of(OPTIMIZERS))
def test_groups_and_a_closure(name, arguments, options):
    def train(lib):
        a, b, c = parameters = [lib.tensor(normal(n), requires_grad=True) for n in (2, 3, 4)]
        groups = [{"params": [a], "weight_decay": 0.3}, {"params": b, "lr": 0.02, "name": "b"}]
        optimizer = getattr(lib.optim, name)(groups, *arguments, **options)

        def closure():
            optimizer.zero_grad()
            (loss := sum(bowl(p).sum() for p in parameters)).backward()
            return loss

        path = []
        for step in range(20):
            with lib.no_grad():
                path.append([optimizer.step(closure).item(), *map(numbers, parameters)])
            if step == 5:
                optimizer.add_param_group({"params": [c], "lr": 0.01})
            if step == 10:
                optimizer.param_groups[1].update(lr=0.005, weight_decay=0.5)
        names = [k for k in ("lr", "weight_decay", "eps") if k in optimizer.defaults]
        settings = [optimizer.defaults, *optimizer.state_dict()["param_groups"]]
        return path, [[float(x[k]) for k in names] for x in settings], settings[2]["params"]

    compare(train)


@pytest.mark.parametrize(
    ("arguments", "options"),
    [
        call(),
        call(lr=0.8),
        call(0.3, 4, history_size=2),
        call(0.5, 10, 3),
        call(max_iter=1, lr=0.5),
        call(tolerance_grad=0.05),
        call(tolerance_change=0.01),
    ],
)
def test_lbfgs(arguments, options):
    def train(lib):
        w, b, unused = (lib.tensor(normal(*s), requires_grad=True) for s in [(4, 2), (), (2,)])
        optimizer, path = lib.optim.LBFGS([w, b, unused], *arguments, **options), []

        def closure():
            optimizer.zero_grad()
            error = lib.tensor(normal(9, 4)) @ w + b - lib.tensor(normal(9, 2))
            (loss := (error**2 + 0.1 * error**4).mean()).backward()
            path.append([numbers(p.detach()) for p in (w, b, unused)])
            return loss

        losses = [optimizer.step(closure).item() for _ in range(3)]
        optimizer.load_state_dict(optimizer.state_dict())
        return path, losses, [optimizer.step(closure).item() for _ in range(3)]

    compare(train)
