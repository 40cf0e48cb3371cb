import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu import Tensor, Value, nn
from tinygrad_edu.checks.layer_gradients import gradients_by_layer
from tinygrad_edu.nn import functional as F
from tinygrad_edu.nn.scalar import MLP

X, Y = np.random.default_rng(0).normal(size=(32, 16)), np.arange(32) % 3


def leaf(data, label=""):
    return Tensor(data, requires_grad=True, label=label)


def network(activation, depth, scale=1.0):
    layers = [layer for _ in range(depth) for layer in (nn.Linear(16, 16), activation())]
    model = nn.Sequential(*layers, nn.Linear(16, 3))
    for parameter in model.parameters():
        parameter.data *= scale
    return model


def only(root, kind, *words):
    [finding] = tg.diagnose(root)
    assert finding.kind == kind
    for word in words:
        assert word in str(finding)
    return finding


@pytest.mark.parametrize("make", [Value, leaf])
def test_the_first_nan_is_blamed_not_the_last(make):
    made = make(-1.0, label="x").log()
    assert only((made * 2).sqrt().tanh(), "non-finite", "log", "NaN", "x = -1").node is made


def test_the_earlier_of_two_sources_is_blamed():
    x = Value(-1.0)
    first, second = x.sqrt(), x.log()
    assert only(second + first, "non-finite").node is first


def test_a_nan_is_traced_to_the_overflow_behind_it():
    powers = leaf([1.0, 1000.0], "z").exp()
    finding = only((powers / powers.sum()).sum(), "non-finite", "at [1]", "z = 1000", "Later, div")
    assert finding.node is powers


@pytest.mark.parametrize(
    "discard",
    [
        lambda roots, logs: tg.where([False, True], roots, 0.0) + logs,
        lambda roots, logs: (roots + logs)[1],
        lambda roots, logs: tg.stack([roots, logs]).sum(0)[1],
    ],
)
def test_an_earlier_nan_that_was_discarded_is_not_blamed(discard):
    roots, logs = leaf([-1.0, 4.0]).sqrt(), leaf([1.0, -2.0]).log()
    assert only(discard(roots, logs).sum(), "non-finite", "-2").node is logs


def test_a_mask_is_not_blamed_for_a_real_fault():
    scores = leaf([[0.0, 800.0, 1.0]]).exp()
    loss = F.cross_entropy(scores.masked_fill([[True, False, False]], -np.inf), [2])
    assert only(loss, "non-finite").node is scores


def test_a_row_that_is_all_masked():
    weights = (leaf(np.ones((2, 2))) + np.array([[0, -np.inf], [-np.inf, -np.inf]])).softmax(1)
    assert only(weights.sum(), "non-finite", "[1, 0]", "whole row").node is weights


def test_data_that_already_held_nan():
    x = Tensor(X, label="pixels")
    x[3, 2] = np.nan
    loss = F.cross_entropy(network(nn.ReLU, 1)(x), Y)
    assert only(loss, "non-finite", "constant pixels", "[3, 2]").layer == "0 (Linear)"


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_parameter_that_already_held_it(bad):
    model = network(nn.ReLU, 1)
    model[2].weight.data[0, 1] = bad
    finding = only(F.cross_entropy(model(X), Y), "non-finite", "parameter 2.weight", "[0, 1]")
    assert finding.node is model[2].weight


def test_a_scalar_networks_input():
    only(MLP(2, [3, 1], "tanh")([1.0, np.nan]), "non-finite", "constant", "layers.0.neurons.0")


@pytest.mark.parametrize("make", [Value, leaf])
def test_the_backward_pass(make):
    root = (make(0.0, label="x") ** 2).sqrt()
    assert only(root + 1, "non-finite", "backward", "infinity", "reaches x").node is root


def test_finite_shares_whose_sum_overflows():
    x = Value(0.0, label="x")
    assert only(x * 1e308 + x * 1e308, "non-finite", "add up to infinity").node is x


def test_elements_picked_one_by_one():
    x = leaf([4.0, 0.0, 1.0], "x")
    only(sum(v.sqrt() for v in x), "non-finite", "sqrt", "backward", "reaches x")
    only(sum(v * 2 for v in (x - 2).log()[[0, 2, 2]]), "non-finite", "at [2]", "= -1")


def test_custom_ops():
    odd = tg.Op("odd", lambda x: np.log(x).sum(), lambda g, out, x: g * np.sqrt(x - 2))
    only(odd(leaf([3.0, -1.0])) * 2, "non-finite", "odd", "forward function", "[3, -1]")
    only(odd(leaf([3.0, 1.0])) * 2, "non-finite", "backward", "rules of odd")


@pytest.mark.parametrize("samples", [1, 32])
def test_a_dead_layer(samples):
    model = network(nn.ReLU, 2)
    model[2].bias.data[:] = -30
    loss = F.cross_entropy(model(X[:samples]), Y[:samples])
    assert only(loss, "dead", "16 of the 16", "learning rate").layer == "3 (ReLU)"


def test_a_few_dead_units_seen_one_sample_at_a_time():
    model = network(nn.ReLU, 1)
    model[0].bias.data[[2, 5]] = -10
    only(sum(F.cross_entropy(model(x), y) for x, y in zip(X, Y, strict=True)), "dead", "[2, 5]")


def test_one_relu_module_used_in_two_layers():
    relu, first, second = nn.ReLU(), nn.Linear(16, 16), nn.Linear(16, 16)
    second.bias.data[:] = -2
    only(relu(second(relu(first(X)))).sum(), "dead", "16 of the 16")


def test_dead_channels():
    model = nn.Sequential(nn.Conv2d(1, 4, 3), nn.ReLU())
    model[0].bias.data[1] = -20
    only(model(X.reshape(8, 1, 8, 8)).sum(), "dead", "1 of the 4", "[1]")
    only(model(X[None]).sum() + model(X[None, None, :, :5]).sum(), "dead", "1 of the 4")


def test_dead_scalar_neurons():
    model = MLP(2, [4, 1])
    for neuron in model.layers[0].neurons:
        neuron.b.data = -5.0
    only(sum((model(x) - 1) ** 2 for x in X[:4, :2]), "dead", "layers.0", "4 of the 4")


def test_a_relu_that_stops_every_gradient():
    only((Value(-2.0) * Value(3.0) + Value(1.0)).relu(), "dead", "-5")


@pytest.mark.parametrize("activation", [nn.Tanh, nn.Sigmoid])
def test_a_saturated_layer(activation):
    loss = F.cross_entropy(network(activation, 1, scale=40)(X), Y)
    assert only(loss, "saturated").layer == f"1 ({activation.__name__})"


def test_saturation_without_modules():
    only(((X @ leaf(X[:16] * 5)).tanh() @ leaf(X[0])).mean(), "saturated", "tanh")
    only(Value(-20.0).tanh(), "saturated", "-20")
    only(nn.RNN(16, 8)(X * 100)[0].sum(), "saturated", "RNN")


def test_an_output_is_saturated_only_if_it_is_stuck_at_the_wrong_end():
    only((Value(-10.0).sigmoid() - 1) ** 2, "saturated", "wrong end", "cross-entropy")
    assert not tg.diagnose((Value(10.0).sigmoid() - 1) ** 2 + 1)
    assert not tg.diagnose(-Value(-10.0).sigmoid().log())


def test_vanishing_gradients():
    assert only(F.cross_entropy(network(nn.Sigmoid, 8)(X), Y), "vanishing").layer == "0"
    only((network(nn.Tanh, 6, scale=0.01)(X) ** 2).mean(), "vanishing")
    only((MLP(2, [4] * 10 + [1], "sigmoid")([1, 2]) - 3) ** 2, "vanishing", "layers.0")


def test_a_penalty_does_not_hide_vanishing_gradients():
    model = network(nn.Sigmoid, 8)
    only(F.cross_entropy(model(X), Y) + sum((p * p).sum() for p in model.parameters()), "vanishing")


def test_vanishing_gradients_without_modules():
    h, a = 0.5, X
    for _ in range(10):
        h, a = (Value(0.5) * h + Value(0.1)).sigmoid(), (a @ leaf(X[:16] / 8).T).sigmoid()
    only(h, "vanishing", "layer 1 ", "layer 10")
    only(a.mean(), "vanishing", "layer 1 ", "layer 10")


def test_exploding_gradients():
    only(F.cross_entropy(network(nn.ReLU, 8, scale=10)(X), Y), "exploding", "layer 0", "smaller")
    rnn = nn.RNN(16, 8, nonlinearity="relu")
    rnn.weight_hh_l0.data = 1.5 * np.eye(8)
    only(rnn(X)[1].sum(), "exploding", "early steps of layer RNN")


@pytest.mark.parametrize("combine", [lambda a, b: a - b, lambda a, b: b * a])
def test_a_column_with_a_vector(combine):
    loss = combine(nn.Linear(16, 1)(X), Tensor(Y, label="y")).mean()
    only(loss, "broadcast", "(32, 1)", "y of shape (32,)", "(32, 32)", "squeeze")


@pytest.mark.parametrize("target", [Y, np.eye(3)[Y]])
def test_softmax_into_cross_entropy(target):
    model = nn.Sequential(nn.Linear(16, 3), nn.Softmax())
    assert only(F.cross_entropy(model(X), target), "softmax", "Remove").layer == "1 (Softmax)"


def test_other_probabilities_given_as_scores():
    z = leaf(X[:, :3])
    only(sum(F.cross_entropy(row, 0) for row in z.softmax(1)), "softmax")
    only(F.cross_entropy(z.exp() / z.exp().sum(1, keepdim=True), Y), "softmax")
    only(F.nll_loss(z.softmax(1), Y), "softmax", "log_softmax")
    only(F.binary_cross_entropy_with_logits(z.sigmoid(), np.eye(3)[Y]), "sigmoid")


def test_the_result_is_a_readable_list():
    x = Value(-1.0, label="<b>x</b>")
    found = tg.diagnose(x.log())
    assert (len(found), bool(found), x.grad) == (1, True, 0.0)
    assert repr(found) == str(found) == str(found[0])
    assert "&lt;b&gt;x" in found._repr_html_()
    assert tg.diagnose(x) == []


def test_it_reads_the_forward_pass_as_it_ran():
    x = leaf([-1.0], "x")
    loss = x.log().sum()
    loss.backward()
    x.data[0] = 5.0
    only(loss, "non-finite", "x = -1")
    assert x.grad.tolist() == [-1.0]


def test_a_deep_graph():
    h = first = Value(-1.0).log()
    for _ in range(20_000):
        h = h + h
    assert only(h, "non-finite").node is first


def test_what_it_cannot_read():
    with pytest.raises(TypeError, match="Value or a Tensor"):
        tg.diagnose(3.0)
    with pytest.raises(tg.GraphError, match="no_grad"):
        tg.diagnose(Tensor(3.0))


def test_gradients_by_layer():
    model = network(nn.Tanh, 1)
    z = model(X)
    loss = F.cross_entropy(z, Y)
    first, last = gradients_by_layer(loss)
    assert model[0].weight.grad is None
    loss.backward()
    assert (first.name, last.name) == ("0", "2")
    assert first.norm == pytest.approx(np.linalg.norm(model[0].weight.grad))
    assert last.rms == pytest.approx(np.sqrt(np.mean(model[2].weight.grad ** 2)))
    assert last.delta == pytest.approx(np.linalg.norm(z.grad))


def test_gradients_by_layer_of_scalar_neurons():
    model = MLP(2, [3, 1], "tanh")
    loss = sum(model(x) ** 2 for x in X[:3, :2])
    loss.backward()
    first, last = gradients_by_layer(loss)
    assert (first.name, last.name) == ("layers.0", "layers.1")
    grads = [w.grad for neuron in model.layers[0].neurons for w in neuron.w]
    assert first.norm == pytest.approx(np.linalg.norm(grads))


def test_all_the_infinities_are_counted_and_not_only_those_that_reach_the_loss():
    z = tg.Tensor([800.0, 790.0, 0.0], requires_grad=True)
    assert "at [0] (2 of 3 elements)" in tg.diagnose(z.exp()[0])[0].message


@pytest.mark.parametrize("activation", [tg.sigmoid, tg.tanh])
def test_only_a_network_with_sigmoids_is_told_to_replace_them(activation):
    h = tg.Value(1.0)
    for _ in range(6):
        h = activation(tg.Value(0.01) * (h + 0))
    [finding] = tg.diagnose(h)
    assert finding.kind == "vanishing"
    assert ("sigmoid" in finding.advice) == (activation is tg.sigmoid)


@pytest.mark.parametrize("activation", [nn.ReLU, nn.Tanh])
def test_a_deep_network_stalled_at_ln_k(activation):
    model = network(activation, 8)
    only(F.cross_entropy(model(X), Y), "vanishing", "ln 3 = 1.1", "kaiming")
    for layer in model[::2]:
        nn.init.kaiming_normal_(layer.weight)
    assert not tg.diagnose(F.cross_entropy(model(X), Y))


@pytest.mark.parametrize("activation", [nn.ReLU, nn.Tanh])
def test_a_network_spoilt_by_too_high_a_rate(activation):
    model = network(activation, 4)
    optimizer = tg.optim.Adam(model.parameters(), lr=3)
    for _ in range(10):
        optimizer.zero_grad()
        (loss := F.cross_entropy(model(X), Y)).backward()
        optimizer.step()
    assert tg.diagnose(loss)[0].kind == "diverging"


def test_identical_units_unless_their_gradients_differ():
    model = network(nn.Tanh, 1)
    nn.init.zeros_(model[0].weight)
    assert not tg.diagnose(F.cross_entropy(model(X), Y))
    nn.init.zeros_(model[2].weight)
    only(F.cross_entropy(model(X), Y), "symmetric", "16 units in layer 0", "all 0")
    only(((X @ leaf(np.ones((16, 4)) / 9)).tanh() @ leaf(np.ones(4))).mean(), "symmetric")


def test_layers_with_nothing_between_them():
    only(F.cross_entropy(network(nn.Identity, 1)(X), Y), "linear", "layer 0", "layer 2")
    only(((X @ leaf(X[:16]) + leaf(X[0])) @ leaf(X[:16, :3])).mean(), "linear")


def test_parameters_without_a_gradient():
    model = nn.Sequential(nn.Linear(16, 8), lambda h: h.detach().tanh(), nn.Linear(8, 3))
    only(F.cross_entropy(model(X), Y), "no-gradient", "0.weight, 0.bias")
    model[0].requires_grad_(False)
    assert not tg.diagnose(F.cross_entropy(model(X), Y))


def test_a_large_first_loss_is_blamed_on_the_weights_or_the_inputs():
    model = nn.Linear(16, 3)
    only(F.cross_entropy(model(X * np.geomspace(1, 1000, 16)), Y), "unscaled", "column 15")
    model.weight.data *= 40
    only(F.cross_entropy(model(X), Y), "overconfident", "ln 3")
    only(-model(X).softmax(1)[np.arange(32), Y].log().mean(), "overconfident", "ln 3")


def test_the_wrong_sign():
    z = nn.Linear(16, 3)(X)
    only(z.log_softmax(1)[np.arange(32), Y].mean(), "ascending")
    rewarded = z.log_softmax(1)[np.arange(32), Y] * X[:, 0]
    assert not tg.diagnose(rewarded.mean())


def test_the_wrong_axis():
    w = leaf(X[:3] / 9)
    only(F.nll_loss((X @ w.T).log_softmax(0), Y), "axis", "batch")
    assert not tg.diagnose(F.nll_loss((w @ X.T).log_softmax(0).T, Y))
    c = leaf(X[:3, :3]).exp()
    only((c / c.sum(1))[0, 1], "axis", "keepdim")
    assert not tg.diagnose((c / c.sum(1, keepdim=True))[0, 1])


def test_an_empty_diagnosis_says_what_was_looked_for():
    assert str(tg.diagnose(Value(1.0) * 2)).startswith("No problems found. Looked for: NaN")
