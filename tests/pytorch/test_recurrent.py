import numpy as np
import pytest
import torch

import tinygrad_edu as tg
from tests.pytorch.test_convolution import assert_same
from tinygrad_edu import nn


@pytest.mark.parametrize("layers", [1, 3])
@pytest.mark.parametrize("nonlinearity", ["tanh", "relu"])
@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("batch_first", [True, False])
@pytest.mark.parametrize("shape", [(5, 2, 3), (1, 1, 3), (5, 3)])
@pytest.mark.parametrize("first_state", [True, False])
def test_rnn(layers, nonlinearity, bias, batch_first, shape, first_state):
    arguments = (3, 4, layers, nonlinearity, bias, batch_first)
    ours, theirs = nn.RNN(*arguments), torch.nn.RNN(*arguments).double()
    weights = ours.state_dict()
    assert list(weights) == list(theirs.state_dict())
    rng = np.random.default_rng(0)
    inputs = [rng.normal(size=shape)]
    shapes = [tuple(y.shape) for y in theirs(torch.tensor(inputs[0]))]
    assert [y.shape for y in ours(inputs[0])] == shapes
    inputs += [rng.normal(size=shapes[1])] * first_state

    def run_ours(*xs):
        vars(ours).update(zip(weights, xs, strict=False))
        return tg.cat([y.flatten() for y in ours(*xs[len(weights) :])])

    def run_theirs(*xs):
        named = dict(zip(weights, xs, strict=False))
        outputs = torch.func.functional_call(theirs, named, xs[len(weights) :])
        return torch.cat([y.flatten() for y in outputs])

    assert_same(run_ours, run_theirs, *weights.values(), *inputs)
