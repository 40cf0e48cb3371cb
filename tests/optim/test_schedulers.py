import math

import pytest

from tinygrad_edu import Value, optim


def sgd():
    return optim.SGD([Value(0.0)], lr=1.0)


def rates(scheduler, epochs):
    found = []
    for _ in range(epochs):
        found += scheduler.get_last_lr()
        scheduler.step()
    return found


def test_step_lr():
    assert rates(optim.StepLR(sgd(), 2, gamma=0.5), 5) == [1, 1, 0.5, 0.5, 0.25]


@pytest.mark.parametrize("floor", [0, 0.2])
def test_cosine_annealing_goes_down_and_comes_back_up(floor):
    wanted = [floor + (1 - floor) * math.cos(math.pi * epoch / 10) ** 2 for epoch in range(30)]
    assert rates(optim.CosineAnnealingLR(sgd(), 5, floor), 30) == pytest.approx(wanted)


def test_a_schedule_goes_on_from_a_rate_set_by_hand():
    scheduler = optim.StepLR(sgd(), 1, gamma=0.5)
    scheduler.optimizer.lr = 8
    assert rates(scheduler, 3) == [8, 4, 2]


@pytest.mark.parametrize("kind", [optim.StepLR, optim.CosineAnnealingLR])
def test_a_state_dict_resumes_exactly(kind):
    first, second = kind(sgd(), 4), kind(sgd(), 9)
    rates(first, 3)
    second.optimizer.load_state_dict(first.optimizer.state_dict())
    second.load_state_dict(first.state_dict())
    assert rates(second, 6) == rates(first, 6)


@pytest.mark.parametrize(
    ("mistake", "error", "message"),
    [
        (lambda: optim.StepLR(sgd(), 0), ValueError, "step_size"),
        (lambda: optim.StepLR(sgd(), 1, gamma=-1), ValueError, "gamma"),
        (lambda: optim.CosineAnnealingLR(sgd(), 2.5), ValueError, "T_max"),
        (lambda: optim.ReduceLROnPlateau(sgd(), min_lr=[0, 0]), ValueError, "2 values for 1"),
        (lambda: optim.ReduceLROnPlateau(sgd(), "best"), ValueError, "mode"),
        (lambda: optim.LinearLR(sgd(), 0), ValueError, "start_factor"),
        (lambda: optim.OneCycleLR(sgd(), 1), ValueError, "total_steps"),
        (lambda: rates(optim.OneCycleLR(sgd(), 1, 5), 6), ValueError, "more than its 5"),
        (lambda: optim.OneCycleLR(optim.Adagrad([Value(0.0)]), 1, 5), ValueError, "no momentum"),
        (lambda: optim.StepLR([Value(0.0)], 1), TypeError, "needs an optimizer"),
        (lambda: optim.StepLR(sgd(), 1).load_state_dict({"T_max": 2}), ValueError, "StepLR"),
    ],
)
def test_mistakes_are_explained(mistake, error, message):
    with pytest.raises(error, match=message):
        mistake()


def test_a_whole_float_counts_as_a_number_of_epochs():
    assert rates(optim.StepLR(sgd(), 4 / 2, gamma=0.5), 3) == [1, 1, 0.5]
