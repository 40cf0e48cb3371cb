"""Recurrent networks and transformers: folding, heat maps, names, and arithmetic one can follow."""

import math
import re
from itertools import pairwise
from xml.etree import ElementTree

import numpy as np
import pytest

import tinygrad_edu as tg
from tests.viz.examples import (
    AWKWARD,
    boxes,
    lines,
    neuron,
    parts,
    scalar_network,
    tensor_network,
    tracked,
    visible,
    words,
)
from tinygrad_edu import Value, nn


def rnn(steps=8):
    weight, h, states = tg.randn(8, 8).requires_grad_(), tg.zeros(2, 8), []
    for x in tg.randn(steps, 2, 8):
        h = (x + h @ weight / 3).tanh()
        states.append(h)
    loss = (h**2).mean()
    tg.label(locals())
    return loss


def transformer(blocks=6):
    layers = [nn.TransformerEncoderLayer(8, 2, 16) for _ in range(blocks)]
    return nn.Sequential(nn.Linear(3, 8), *layers)(tg.randn(5, 2, 3)).square().mean()


def lstm():
    return nn.LSTM(3, 8)(tg.randn(30, 2, 3))[0].sum()


def variational_autoencoder():
    x = tg.rand(16, 64)
    h = nn.Linear(64, 32)(x).relu()
    mu, logvar = nn.Linear(32, 8)(h), nn.Linear(32, 8)(h)
    z = mu + tg.randn(16, 8) * (0.5 * logvar).exp()
    copy = nn.Linear(32, 64)(nn.Linear(8, 32)(z).relu()).sigmoid()
    divergence = -0.5 * (1 + logvar - mu**2 - logvar.exp()).sum()
    tg.label(mu=mu, logvar=logvar, z=z, divergence=divergence)
    return nn.BCELoss(reduction="sum")(copy, x) + divergence


def adversaries():
    def stack(layer, activation, widths):
        stages = ((layer(a, b, 4, 2, 1), nn.BatchNorm2d(b), activation()) for a, b in widths)
        return [part for stage in stages for part in stage]

    up = stack(nn.ConvTranspose2d, nn.ReLU, pairwise([8, 6, 5, 4, 3]))
    down = stack(nn.Conv2d, nn.LeakyReLU, pairwise([3, 4, 5, 6]))
    forger = nn.Sequential(*up, nn.ConvTranspose2d(3, 1, 4, 2, 1), nn.Tanh())
    judge = nn.Sequential(
        nn.Conv2d(1, 3, 4, 2, 1), nn.LeakyReLU(), *down, nn.Conv2d(6, 1, 2), nn.Sigmoid()
    )
    return nn.BCELoss()(judge(forger(tg.randn(4, 8, 1, 1))).view(-1, 1).squeeze(1), tg.ones(4))


@pytest.mark.parametrize(
    "graph", [rnn, lambda: rnn(100), transformer, lstm, variational_autoencoder, adversaries]
)
def test_it_fits_a_slide(graph):
    loss = graph()
    root = ElementTree.fromstring(tg.draw(loss).svg())
    assert int(root.get("width")) <= 1920
    assert int(root.get("height")) <= 1080
    assert len(lines(loss)) <= 24
    assert max(map(len, lines(loss))) <= 120


def test_the_ops_between_layers_share_a_box_that_gives_their_formula():
    loss = variational_autoencoder()
    assert boxes(tg.draw(loss))["z"][0] == "= mu + c ⊙ exp(0.5·logvar)"
    assert "divergence = -0.5·sum(1 + logvar − mu² − exp(logvar))" in str(tg.explain(loss))
    assert boxes(tg.draw(loss, depth=2))["z"][0] == "= mu + z.3"
    assert "∂z/∂mu = 1" in str(tg.explain(loss, depth=1))


def test_the_overview_gives_the_norms_of_values_and_gradients():
    model, x = nn.Sequential(*(nn.Linear(8, 8) for _ in range(12))), tracked(np.ones((2, 8)), "x")
    loss = model(x).sum()
    loss.backward()
    h = model[0](x)
    rates = [
        *tg.gradients(model[1:](h).sum(), [h]),
        np.append(*(p.grad for p in model[0].parameters())),
    ]
    [row] = [line for line in lines(loss) if "Linear 0" in line]
    sizes = [np.linalg.norm(each) for each in (h.data, *rates)]
    assert list(map(float, row.split()[-3:])) == pytest.approx(sizes, rel=1e-3)
    assert "tangent" in lines(loss, forward=x)[1]
    assert "Linear 0" in visible(tg.explain(loss).html())


def test_time_runs_as_a_text_does_and_the_weight_has_one_edge():
    picture = tg.draw(rnn())
    at = {words(box)[0]: box.find(".//{*}text").attrib for box in parts(picture, "node")}
    places = [(float(at[f"step {t}"]["y"]), float(at[f"step {t}"]["x"])) for t in range(1, 9)]
    for (y, x), (next_y, next_x) in pairwise(places):
        assert next_y > y + 80 or (next_x > x and abs(next_y - y) < 40)
    assert sum("also from weight" in box for box in boxes(picture).values()) == 7


def test_many_calls_of_one_layer_share_a_box():
    table = nn.Embedding(5, 8)
    joined = tg.cat([table([i]) for i in range(5)], 1)
    assert "Embedding × 5" in boxes(tg.draw(joined.sum(), depth=1))


def test_depth_opens_the_blocks():
    loss = transformer(2)
    assert "softmax(" not in tg.draw(loss).svg() + str(tg.explain(loss))
    assert "depth=2" in tg.draw(loss).svg()
    assert "softmax(" in tg.draw(loss, depth=3).svg()
    assert "softmax(" in str(tg.explain(loss, depth=3))
    for show in (tg.draw, tg.explain):
        with pytest.raises(ValueError, match="depth must be"):
            show(loss, depth=-1)


def test_the_shares_of_folded_steps_add_up_to_the_gradient():
    w, h = Value(0.9, "w"), Value(1.0, "h")
    for _ in range(5):
        h = (w * h).tanh()
    said = str(tg.explain(h, depth=1))
    shares = re.findall(r"∂J/∂w via step \d = (\S+)", said)
    assert len(shares) == 5
    assert sum(map(float, shares)) == pytest.approx(tg.gradients(h, [w])[0], rel=1e-3)
    assert parts(tg.draw(h, depth=1), "cluster") == []
    assert "step 5(" in str(tg.explain(h, depth=1, forward=w))


def test_attention_shows_as_numbers_or_as_a_heat_map_with_its_mask():
    small = tracked(np.arange(9.0).reshape(1, 3, 3), "a")
    assert boxes(tg.draw(small.sum()))["a"][:11] == ["shape (1, 3, 3)", "value", *"012345678"]
    masked = tracked(np.ones((8, 8))).masked_fill(np.tri(8) == 0, -math.inf)
    svg = tg.draw(masked.softmax(-1)[:, 0].sum()).svg()
    assert svg.count('fill="#4b525c"') == 28
    assert "28 of -inf" in svg
    assert "the rest norm 6<" in svg


def test_the_legend_has_nan_only_if_the_picture_does():
    assert "NaN or inf" not in tg.draw(neuron()).svg() + tg.draw(nn.Linear(2, 2)).svg()
    assert "NaN or inf" in tg.draw(Value(0.0).sqrt()).svg()


def test_names_come_from_variables():
    said = str(tg.explain(rnn(), depth=2))
    assert not re.search(r"\bv\d", said)
    assert "states[7] = tanh(states[7].3)" in said
    own = Value(1.0, "mine")
    tg.label({"other": own})
    assert own.label == "mine"
    with pytest.raises(TypeError, match="locals"):
        tg.label([own])


def test_names_from_keys_are_text():
    values = {name: Value(2.0) for name in AWKWARD}
    total = sum(x**2 for x in values.values())
    tg.label(values)
    assert set(AWKWARD) <= boxes(tg.draw(total)).keys()
    assert all(name in visible(tg.explain(total).html()) for name in AWKWARD)


def test_each_weight_of_a_scalar_network_has_its_own_name():
    model, loss = scalar_network()
    names = set(re.findall(r"∂J/∂([wb]⁽\S+) =", visible(tg.stepper(loss).html())))
    assert len(names) == len(model.parameters())


def test_tanh_is_found_behind_a_batch_norm_written_by_hand():
    z = tg.randn(5, 2) @ tracked(np.eye(2)) + tracked([0.0, 1.0])
    a = (tracked([1.0, 2.0]) * (z - z.mean(0)) / z.std(0) + tracked([0.5, 0.5])).tanh()
    [layer] = tg.explain(a.sum()).layers
    assert layer.activation == "normalisation then tanh"
    np.testing.assert_array_equal(layer.a, a.data)


@pytest.mark.parametrize("x", [-5.0, 3.0, 9.0])
def test_a_calculator_confirms_the_slope_near_saturation(x):
    said = str(tg.explain(2 * Value(x).tanh()))
    y, slope = re.search(r"= 1 − \(?(-?[\d.]+)\)?² = (\S+)", said).groups()
    assert 1 - float(y) ** 2 == pytest.approx(float(slope), rel=3e-3)


def test_matrices_have_their_rows_under_each_other():
    assert "  M = [1  2]\n      [3 40]\n" in str(
        tg.explain(tracked([[1, 2], [3, 40.0]], "M").sum())
    )
    said = lines(tensor_network()[1])
    assert max(map(len, said[: said.index("Layer by layer")])) <= 100
    assert any(line.startswith("∂J/∂(0.weight) = [") for line in said)
    chances = tracked([0.123, 0.234, 0.345, 0.456, 0.567])
    assert max(map(len, lines(nn.BCELoss()(chances, np.ones(5))))) <= 100
