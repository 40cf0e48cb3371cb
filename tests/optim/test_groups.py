import copy
import pickle

import numpy as np
import pytest

import tinygrad_edu as tg
from tests.engine.kinds import each_kind, tracked
from tests.optim.test_optimizers import descend, each_optimizer
from tinygrad_edu import Value, optim


def grouped(make=optim.SGD, node=Value):
    a, b = node(1.0), node(1.0)
    return make([{"params": [a]}, {"params": b, "lr": 0.01, "weight_decay": 0.5}], lr=0.1)


@each_kind
@each_optimizer
def test_groups_move_as_separate_optimizers_do(node, make):
    both, a, b = grouped(make, node), node(1.0), node(1.0)
    apart = descend(make([a], lr=0.1), [a], 3) + descend(make([b], 0.01, weight_decay=0.5), [b], 3)
    assert descend(both, both.parameters, 3) == apart


def test_an_attribute_reads_the_first_group_and_sets_them_all():
    optimizer = grouped()
    descend(optimizer, optimizer.parameters)
    assert (optimizer.lr, optimizer.weight_decay) == (0.1, 0)
    optimizer.lr = 0.5
    optimizer.add_param_group({"params": [Value(0.0)]})
    assert [group["lr"] for group in optimizer.param_groups] == [0.5, 0.5, 0.1]


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_has_groups_of_its_own(duplicate):
    optimizer = grouped(optim.Adam)
    twin = duplicate(optimizer)
    twin.param_groups[0]["lr"] = np.float32(0.5)
    assert (optimizer.lr, twin.lr, type(twin.lr)) == (0.1, 0.5, float)


@pytest.mark.parametrize(
    ("note", "go_back"), [("bookmark", "return_to"), ("state_dict", "load_state_dict")]
)
def test_going_back_restores_the_same_dicts(note, go_back):
    optimizer = grouped()
    group, then = optimizer.param_groups[1], getattr(optimizer, note)()
    group.update(lr=9, momentum=0.9)
    getattr(optimizer, go_back)(then)
    assert group is optimizer.param_groups[1]
    assert (group["lr"], group["momentum"]) == (0.01, 0)


@pytest.mark.parametrize(
    ("mistake", "error", "message"),
    [
        (lambda o: o.add_param_group({"params": o.parameters[:1]}), ValueError, "another group"),
        (lambda o: o.add_param_group({"lr": 0.1}), TypeError, '"params"'),
        (lambda o: o.add_param_group({"params": [], "maximize": True}), TypeError, "maximize"),
        (lambda o: o.param_groups[1].update(momentum=-1), ValueError, "momentum"),
        (lambda o: o.load_state_dict(optim.SGD(o.parameters).state_dict()), ValueError, "groups"),
        (lambda o: optim.LBFGS(o.param_groups), ValueError, "one group"),
        (lambda o: optim.LBFGS(o.parameters).step(), TypeError, r"step\(closure\)"),
        (lambda o: optim.LBFGS(o.parameters).step(lambda: None), TypeError, "return the loss"),
        (lambda o: optim.LBFGS(o.parameters, line_search_fn="x"), ValueError, "line search"),
    ],
)
def test_a_mistake_is_explained_and_changes_nothing(mistake, error, message):
    optimizer = grouped()
    with pytest.raises(error, match=message):
        mistake(optimizer)
    assert optimizer.state_dict() == grouped().state_dict()


def test_a_subclass_declares_the_settings_that_groups_may_have():
    class Shrink(optim.Optimizer):
        def __init__(self, params):
            super().__init__(params, lr=0)
            self.factor = 0.5

        def update(self, p, g, state, lr, t):
            return p * self.factor

    class Declared(Shrink):
        factor = optim.Setting()

    a, b = Value(1.0), Value(1.0)
    groups = [{"params": a, "factor": 0.25}, {"params": b}]
    with pytest.raises(TypeError, match=r"factor = optim\.Setting\(\)"):
        descend(Shrink(groups), [a, b])
    assert descend(Declared(groups), [a, b]) == [0.25, 0.5]


@pytest.mark.filterwarnings("ignore:step.. changed nothing")
def test_a_callback_of_fit_may_add_a_group():
    model, scale = tg.nn.Linear(1, 1), tracked(1.0)
    optimizer = optim.SGD(model.parameters())

    def thaw(history):
        if history.epochs == 1:
            optimizer.add_param_group({"params": scale, "lr": 0.25})

    tg.fit(model, optimizer, [[0.0]], loss=lambda *_: scale * scale, epochs=3, callback=thaw)
    assert scale.item() == 0.25


def test_a_second_cosine_schedule_does_not_idle_at_zero():
    first = optim.CosineAnnealingLR(optimizer := grouped(), 1)
    first.step()
    with pytest.raises(ValueError, match=r"Set optimizer\.lr"):
        optim.CosineAnnealingLR(optimizer, 2)
    optimizer.lr = 1
    optim.CosineAnnealingLR(optimizer, 2).step()
    assert optimizer.lr == 0.5


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_lbfgs_finds_the_bottom_of_rosenbrocks_valley(dtype):
    x, y = tracked([-1.0], dtype), tracked(1.0, dtype)
    optimizer = optim.LBFGS([x, y], max_iter=200)

    def closure():
        optimizer.zero_grad()
        (loss := (1 - x) ** 2 + 10 * (y - x * x) ** 2).backward()
        return loss

    assert optimizer.step(closure).item() == 4
    assert tg.cat([x, y[None]]).tolist() == pytest.approx([1, 1], abs=1e-3)
    assert x.dtype == y.dtype == dtype
