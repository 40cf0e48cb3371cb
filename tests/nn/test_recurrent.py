import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu import nn
from tinygrad_edu.inspection import Inspection

rng = np.random.default_rng(0)


@pytest.mark.parametrize(("name", "f"), [("tanh", np.tanh), ("relu", lambda z: z * (z > 0))])
def test_it_follows_its_formula(name, f):
    rnn = nn.RNN(3, 4, 2, name)
    w, x, h0 = rnn.state_dict(), rng.normal(size=(5, 2, 3)), rng.normal(size=(2, 2, 4))
    states, last = rnn(x, h0)
    h = h0.copy()
    for t, below in enumerate(x):
        for k in range(2):
            z = below @ w[f"weight_ih_l{k}"].T + h[k] @ w[f"weight_hh_l{k}"].T
            below = h[k] = f(z + w[f"bias_ih_l{k}"] + w[f"bias_hh_l{k}"])
        np.testing.assert_allclose(states.data[t], below)
    np.testing.assert_allclose(last.data, h)


def test_every_layout_gives_the_same_states():
    rnn, x = nn.RNN(3, 4), rng.normal(size=(5, 2, 3))
    states, last = rnn(x)
    rnn.batch_first = True
    np.testing.assert_allclose(rnn(x.swapaxes(0, 1))[0].data, states.data.swapaxes(0, 1))
    np.testing.assert_allclose(rnn(x[:, 1].tolist())[0].data, states.data[:, 1])
    np.testing.assert_allclose(rnn(x[3:, 1], rnn(x[:3, 1])[1])[1].data, last.data[:, 1])


@pytest.mark.parametrize("nonlinearity", ["tanh", "relu"])
@pytest.mark.parametrize("batch", [(), (2,)])
def test_backpropagation_through_time_to_second_order(nonlinearity, batch):
    rnn = nn.RNN(2, 3, nonlinearity=nonlinearity, bias=False)

    def run(x, h0, w_ih, w_hh):
        vars(rnn).update(weight_ih_l0=w_ih, weight_hh_l0=w_hh)
        return rnn(x, h0)[0]

    shapes = [(4, *batch, 2), (1, *batch, 3), (3, 2), (3, 3)]
    assert tg.gradcheck(run, *[rng.normal(size=shape) / 2 for shape in shapes], order=2)


def test_the_graph_has_one_input_product_and_two_nodes_a_step():
    rnn = nn.RNN(1, 2)
    short, long = (Inspection(rnn(np.ones((steps, 1)))[0]).order for steps in (10, 2010))
    assert len(long) - len(short) == 2 * 2000
    assert sum(node.op is not None and node.op.name == "linear" for node in long) == 1


def test_float32_stays_float32():
    rnn = nn.RNN(1, 2, dtype=np.float32)
    states, _ = rnn([[1], [0]])
    states.sum().backward()
    assert states.dtype == rnn.weight_hh_l0.grad.dtype == np.float32


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: nn.RNN(1, 2, 0), "num_layers"),
        (lambda: nn.RNN(1, 2, nonlinearity="sigmoid"), "tanh"),
        (lambda: nn.LSTM(1, 2, proj_size=1), "proj_size"),
        (lambda: nn.LSTM(1, 2)([[1.0]], np.zeros((1, 2))), r"pair \(h, c\)"),
        (lambda: nn.RNN(1, 2)(np.ones((5, 3))), r"\(time, batch, 1\)"),
        (lambda: nn.RNN(1, 2)(np.ones((0, 3, 1))), "at least one time step"),
        (lambda: nn.RNN(1, 2)(np.ones((5, 3, 1)), np.ones((3, 2))), r"\(1, 3, 2\)"),
    ],
)
def test_bad_arguments(make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        make()
