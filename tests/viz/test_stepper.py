"""What can be told from the file. tests/browser drives it."""

import re

import pytest

import tinygrad_edu as tg
from tests.viz.examples import awkward, neuron, pictures, scalar_network, tensor_network, visible


def test_the_file_stands_alone(tmp_path):
    tg.stepper(awkward()).save(tmp_path / "steps.html")
    html = (tmp_path / "steps.html").read_text(encoding="utf-8")
    whole = html + "".join(pictures(html))
    assert set(re.findall(r"https?://[^\"]*", whole)) == {"http://www.w3.org/2000/svg"}
    assert not re.search(r'\s(src=(?!"data:)|id=)|url\(|@import', whole)
    assert html.count("</script>") == 1


def test_every_step_can_be_read_without_a_script():
    stepper = tg.stepper(neuron())
    text = visible(stepper._repr_html_())
    assert re.findall("Forward|Backward", text) == ["Forward"] * 3 + ["Backward"] * 3
    assert len(stepper) == 7
    assert "∂y/∂w₁ = ∂y/∂z × ∂z/∂w₁ = 0.7116 × 2 = 1.423" in text


def test_it_ends_on_the_gradients_with_a_name_for_each_weight():
    model, loss = scalar_network()
    last = visible(tg.stepper(loss).html()).rpartition("Gradients")[2]
    found = dict(re.findall(r"∂J/∂([wb]⁽\S+) = (-?[\d.e-]+)", last))
    assert len(found) == len(model.parameters())
    loss.backward()
    weight = model.layers[0].neurons[2].w[1]
    assert float(found["w⁽¹⁾₃₂"]) == pytest.approx(weight.grad, rel=1e-3)


@pytest.mark.parametrize("network", [scalar_network, tensor_network])
def test_every_gradient_and_slope_in_the_picture_is_revealed_by_one_step(network):
    html = tg.stepper(network()[1]).html()
    revealed = " ".join(re.findall(r'data-reveals="(.*?)"', html)).split()
    drawn = " ".join(re.findall(r'data-key="(.*?)"', "".join(pictures(html)))).split()
    hidden_at_first = {key for key in drawn if key.startswith(("grad", "slope", "tint"))}
    assert hidden_at_first
    assert hidden_at_first <= set(revealed)
    assert len(revealed) == len(set(revealed))
