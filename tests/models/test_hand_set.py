import math

import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu import datasets, models


def test_a_gates_loss_is_its_share_of_mistakes():
    x, y = datasets.gate("xor")
    model = models.LogicGate("OR")
    assert model.loss(model(x), y).item() == 0.25


@pytest.mark.parametrize("f", [math.exp, np.exp, tg.exp])
def test_the_staircase_is_its_formula(f):
    x, edges = np.linspace(-1, 3, 17), np.array([0, 0.5, 1, 1.5, 2])
    steps = 1 / (1 + np.exp(-7 * (x[:, None] - edges[:-1] - 0.25)))
    model = models.Staircase(f, 0, 2, units=4, steepness=7)
    np.testing.assert_allclose(model.predict(x[:, None]), 1 + steps @ np.diff(np.exp(edges)))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: models.LogicGate("maybe"), "only for and, or"),
        (lambda: models.Staircase(abs, 1, 1), "low < high"),
        (lambda: models.Staircase(abs, 0, 1, units=0), "units"),
        (lambda: models.Staircase(abs, 0, 1, steepness=-1), "steepness"),
        (lambda: models.Staircase(tg.log, 0, 1), "not finite at 0"),
    ],
)
def test_bad_arguments(make, message):
    with pytest.raises(ValueError, match=message):
        make()
