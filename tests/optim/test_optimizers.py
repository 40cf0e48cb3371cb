import math
from functools import partial

import numpy as np
import pytest

import tinygrad_edu as tg
from tests.engine.kinds import close_to, each_kind, tracked
from tinygrad_edu import Value, nn, optim

OPTIMIZERS = [
    partial(optim.SGD, momentum=0.5, weight_decay=0.1),
    optim.Adam,
    optim.AdamW,
    partial(optim.RMSprop, alpha=0.5, momentum=0.5, centered=True),
]
each_optimizer = pytest.mark.parametrize(
    "make", OPTIMIZERS, ids=["SGD", "Adam", "AdamW", "RMSprop"]
)


def descend(optimizer, parameters, steps=1):
    """Take steps down Σ (p - 3)², and return the parameters' numbers."""
    for _ in range(steps):
        optimizer.zero_grad()
        sum(tg.sum((p - 3) ** 2) for p in parameters).backward()
        optimizer.step()
    return [np.array(p.data).tolist() for p in parameters]


@each_kind
@pytest.mark.parametrize(
    ("make", "distance"),
    [
        (optim.SGD, 2 + 4),
        (partial(optim.SGD, momentum=0.5), 2 + 5),
        (partial(optim.SGD, momentum=0.5, dampening=0.25), 2 + 4),
        (partial(optim.SGD, momentum=0.5, nesterov=True), 3 + 6.5),
        (partial(optim.SGD, weight_decay=0.5), 2 + 3.75),
        (partial(optim.Adam, betas=(0.5, 0.5), eps=0), 1 + (10 / 3) / 12**0.5),
        (partial(optim.Adam, betas=(0, 0), eps=4, weight_decay=12), 1 / 3 + 3 / 7),
        (partial(optim.AdamW, betas=(0, 0), eps=0, weight_decay=2), 0.5 + 1),
        (partial(optim.RMSprop, alpha=0.5, eps=0), 2 / 2**0.5 + 4 / 3),
        (partial(optim.RMSprop, alpha=0.5, eps=0, momentum=0.5), 3 / 2**0.5 + 4 / 3),
        (partial(optim.RMSprop, alpha=0.5, eps=0, centered=True), 2 + 4 / 2.75**0.5),
    ],
)
def test_two_steps_by_hand(node, make, distance):
    p = node(0.0)
    dtype, optimizer = p.dtype, make([p], lr=0.25)
    for slope in (2.0, 4.0):
        p.grad = slope
        optimizer.step()
    assert (p.item(), p.dtype) == (close_to(-0.25 * distance, p), dtype)
    assert p.grad == 4


@each_optimizer
def test_values_and_tensors_of_any_shape_move_alike(make):
    parameters = [Value(1.0), tracked(1.0), tracked(np.ones((2, 3)).T), tracked([1], np.float32)]
    value, *others = descend(make([*parameters, tracked([])], lr=0.1), parameters, 70)
    assert value == pytest.approx(3, abs=0.3)
    assert np.concatenate(others, axis=None) == pytest.approx(value, rel=1e-4)
    assert type(parameters[0].data) is float


@each_kind
@each_optimizer
def test_a_parameter_given_twice_takes_one_step(node, make):
    p, twin, alone = node(1.0), node(1.0), node(1.0)
    found = descend(make([p, twin, p], lr=0.1), [p, twin], 2)
    assert found == descend(make([alone], lr=0.1), [alone], 2) * 2


@each_optimizer
@pytest.mark.parametrize("frozen", [False, True])
def test_a_resting_parameter_and_its_state_are_untouched(make, frozen):
    p, busy, alone = tracked([1.0]), tracked([2.0]), tracked([1.0])
    optimizer = make([p, busy], lr=0.1)
    before, _ = descend(optimizer, [p, busy], 2)
    if frozen:
        p.requires_grad = False
        optimizer.step()  # p still has the gradient of the last step
        p.requires_grad = True
    else:
        descend(optimizer, [busy], 3)
    assert p.tolist() == before
    assert descend(optimizer, [p, busy], 2)[:1] == descend(make([alone], lr=0.1), [alone], 4)


@each_optimizer
@pytest.mark.parametrize(
    "change",
    [
        lambda model: model.load_state_dict({"weight": [[-5.0]], "bias": [-5.0]}),
        lambda model: model.to(np.float32).weight.data.fill(-5),
        lambda model: setattr(model.weight, "data", [[-5.0]]),
        lambda model: nn.init.constant_(model.weight, -5),
        tg.no_grad()(lambda model: model.weight.__isub__(model.weight + 5)),
    ],
)
def test_the_optimizer_goes_on_from_weights_that_were_changed(make, change):
    model = nn.Linear(1, 1)
    optimizer = make(model.parameters(), lr=0.01)
    descend(optimizer, model.parameters(), 2)
    change(model)
    dtype = model.weight.dtype
    descend(optimizer, model.parameters())
    assert -5 < model.weight.item() < -4.5
    assert model.weight.dtype == dtype


@each_kind
def test_the_learning_rate_can_be_assigned(node):
    p = node(1.0)
    optimizer = optim.SGD([p], lr=0)
    descend(optimizer, [p])
    optimizer.lr = np.float64(0.25)
    descend(optimizer, [p])
    with pytest.raises(ValueError, match="learning rate"):
        optimizer.lr = -1
    assert (p.item(), optimizer.lr) == (2, 0.25)


def test_zero_grad():
    value, tensor, unused = parameters = [Value(1.0), tracked([1.0]), tracked([1.0])]
    optimizer = optim.SGD(iter(parameters))
    (value * tensor).backward()
    optimizer.zero_grad(set_to_none=False)
    assert (value.grad, tensor.grad, unused.grad) == (0, [0], None)
    optimizer.zero_grad()
    assert (value.grad, tensor.grad) == (0, None)


@each_kind
@each_optimizer
def test_a_state_dict_resumes_exactly(node, make):
    p = node(1.0)
    optimizer = make([p], lr=0.1)
    descend(optimizer, [p], 3)
    twin, saved = node(p.item()), optimizer.state_dict()
    wanted = descend(optimizer, [p], 3)
    resumed = make([twin], lr=9)
    resumed.load_state_dict(saved)
    assert descend(resumed, [twin], 3) == wanted


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (lambda: optim.SGD([tracked([1.0])]), "not those of SGD"),
        (lambda: optim.Adam([tracked([1.0]), tracked([1.0])]), "1 parameters.* has 2"),
        (lambda: optim.Adam([tracked([1.0, 2.0])]), r"shape \(1,\), not \(2,\)"),
    ],
)
def test_a_state_that_does_not_fit_changes_nothing(other, message):
    source, target = optim.Adam([tracked([1.0])], lr=0.5), other()
    descend(source, source.parameters)
    with pytest.raises(ValueError, match=message):
        target.load_state_dict(source.state_dict())
    assert target.state_dict() == other().state_dict()


@each_optimizer
@pytest.mark.parametrize(
    ("parameters", "options", "error", "message"),
    [
        ([], {}, ValueError, "no parameters"),
        (nn.ReLU().parameters(), {}, ValueError, "no parameters"),
        (nn.Linear(1, 1), {}, TypeError, r"model\.parameters\(\)"),
        (nn.Linear(1, 1).parameters, {}, TypeError, r"model\.parameters\(\)"),
        (tracked([1.0]), {}, TypeError, r"\[w\]"),
        ([np.ones(2)], {}, TypeError, "parameter 0 is a ndarray"),
        ([tracked([1.0]) * 0.1], {}, RuntimeError, "result of mul, not a leaf"),
        *[
            ([Value(1.0)], {"lr": lr}, ValueError, "learning rate")
            for lr in (-1, math.nan, math.inf)
        ],
        ([Value(1.0)], {"weight_decay": -1}, ValueError, "weight_decay"),
        ([Value(1.0)], {"maximize": True}, TypeError, "maximize"),
    ],
)
def test_mistakes_are_explained(make, parameters, options, error, message):
    with pytest.raises(error, match=message):
        make(parameters, **options)


@pytest.mark.parametrize(
    ("make", "options"),
    [
        (optim.SGD, {"nesterov": True}),
        (optim.SGD, {"momentum": -0.5}),
        (optim.Adam, {"betas": (0.9, 1.0)}),
        (optim.Adam, {"eps": math.nan}),
        (optim.RMSprop, {"alpha": 1.5}),
    ],
)
def test_a_bad_setting_is_named(make, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        make([Value(1.0)], **options)


@each_kind
def test_a_subclass_supplies_only_its_update(node):
    class Adagrad(optim.Optimizer):
        memory = ("total",)

        def update(self, p, g, state, lr, t):
            state["total"] += g * g
            return p - lr * g / np.sqrt(state["total"])

    p = node(1.0)
    descend(Adagrad([p], lr=1), [p], 2)
    assert p.item() == close_to(2 + 2 / 20**0.5, p)


@each_optimizer
@each_kind
def test_a_bookmark_can_be_returned_to_again_and_again(make, node):
    p = node(1.0)
    optimizer = make([p], lr=0.1)
    descend(optimizer, [p], 2)
    bookmark, weights, ends = optimizer.bookmark(), p.snapshot(), []
    for _ in range(3):
        descend(optimizer, [p], 3)
        ends.append(p.item())
        optimizer.lr = 0.5
        optimizer.return_to(bookmark)
        p.replace(weights)
    assert ends == [ends[0]] * 3
