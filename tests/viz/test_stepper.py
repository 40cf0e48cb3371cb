"""What can be told from the file. tests/browser drives it."""

import re

import pytest

import tinygrad_edu as tg
from tests.viz.examples import awkward, neuron, scalar_network, tensor_network, visible


def test_the_file_stands_alone(tmp_path):
    tg.stepper(awkward()).save(tmp_path / "steps.html")
    html = (tmp_path / "steps.html").read_text(encoding="utf-8")
    assert set(re.findall(r"https?://[^\"]*", html)) == {"http://www.w3.org/2000/svg"}
    assert not re.search(r"\s(src|id)=|url\(|@import", html)
    assert html.count("</script>") == 1


def test_every_step_can_be_read_without_a_script():
    stepper = tg.stepper(neuron())
    text = visible(stepper._repr_html_())
    assert re.findall("Forward|Backward", text) == ["Forward"] * 3 + ["Backward"] * 3
    assert len(stepper) == 6
    assert "∂y/∂w₁ = ∂y/∂z × ∂z/∂w₁ = 0.7116 × 2 = 1.423" in text


@pytest.mark.parametrize("network", [scalar_network, tensor_network])
def test_every_gradient_and_slope_in_the_picture_is_revealed_by_one_step(network):
    html = tg.stepper(network()[1]).html()
    revealed = " ".join(re.findall(r'data-reveals="(.*?)"', html)).split()
    drawn = " ".join(re.findall(r'data-key="(.*?)"', html)).split()
    hidden_at_first = {key for key in drawn if key.startswith(("grad", "slope", "tint"))}
    assert hidden_at_first
    assert hidden_at_first <= set(revealed)
    assert len(revealed) == len(set(revealed))
