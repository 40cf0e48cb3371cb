"""One JupyterLab page, with a stored stepper that is not trusted and a new one that is."""

import nbformat
import pytest
from playwright.sync_api import expect

import tinygrad_edu as tg
from tests.viz.examples import tensor_network

CELL = """import tinygrad_edu as tg
x = tg.Value(3.0, "x")
tg.stepper(x * x.sin())"""


@pytest.fixture(scope="module")
def page(lab):
    stored = {"text/html": tg.stepper(tensor_network()[1])._repr_html_()}
    cell = nbformat.v4.new_code_cell(outputs=[nbformat.v4.new_output("display_data", stored)])
    page, errors = lab.open(lab.write("untrusted.ipynb", cell)), []
    page.on("pageerror", errors.append)
    lab.open(lab.write("trusted.ipynb", CELL, "1 + 1"), page)
    lab.run(page, 0)
    yield page
    page.close()
    assert errors == []


@pytest.fixture
def stepper(lab, page):
    stepper = lab.cell(lab.open("trusted.ipynb", page), 0).locator(".tg-stepper")
    stepper.get_by_role("slider").fill("0")
    return stepper


def test_the_untrusted_one_shows_its_graph_and_its_matrices(lab, page):
    output = lab.cell(lab.open("untrusted.ipynb", page), 0).locator(".jp-OutputArea-output")
    assert output.locator("script, style, button:visible").count() == 0
    assert output.locator("img:visible").evaluate("e => e.naturalWidth") > 1000
    assert output.locator("li:visible").count() == 11
    sheet = page.locator(".tg-stepper style")  # the other's, which reaches this one too
    sheet.evaluate("e => { e.disabled = true; }")
    # A box that is broken over two lines has two rectangles, and so its brackets come apart.
    matrices = output.locator("code:has(br)").evaluate_all(
        "all => all.map((e) => [e.getClientRects().length, getComputedStyle(e).borderLeftWidth])"
    )
    sheet.evaluate("e => { e.disabled = false; }")
    assert set(map(tuple, matrices)) == {(1, "2px")}


def test_the_trusted_one_works_beside_it(stepper):
    stepper.get_by_role("button", name="Next").click()
    expect(stepper.locator("output")).to_have_text("step 2 of 7")
    expect(stepper.locator(".node.tg-now")).to_contain_text("sin(x)")
    assert stepper.locator("svg").evaluate("e => e.getScreenCTM().a") > 0.9


@pytest.mark.parametrize("part", ["input", "svg", "li.tg-now"])
def test_the_stepper_keeps_the_arrows(part, lab, page, stepper):
    stepper.locator(part).click()
    for key, step in ("Home", 1), ("ArrowUp", 2), ("ArrowRight", 3), ("ArrowDown", 2), ("End", 7):
        page.keyboard.press(key)
        expect(stepper.locator("output")).to_have_text(f"step {step} of 7")
    expect(lab.cell(page, 0)).to_contain_class("jp-mod-active")


def test_enter_and_space_press_a_button(page, stepper):
    stepper.get_by_role("button", name="Next").focus()
    page.keyboard.press("Enter")
    page.keyboard.press("Space")
    expect(stepper.locator("output")).to_have_text("step 3 of 7")


@pytest.mark.parametrize("part", ["svg", "input"])
def test_the_notebook_keeps_the_other_keys(part, lab, page, stepper):
    prompt = lab.cell(page, 0).locator(".jp-InputPrompt")
    count = int(prompt.inner_text().strip("[]:"))
    stepper.locator(part).click()
    page.keyboard.press("Shift+Enter")
    expect(prompt).to_have_text(f"[{count + 1}]:")
    expect(lab.cell(page, 1)).to_contain_class("jp-mod-active")
    page.keyboard.press("ArrowUp")  # and the arrows too, once the stepper is left
    expect(lab.cell(page, 0)).to_contain_class("jp-mod-active")
    expect(stepper.locator("output")).to_have_text("step 1 of 7")
