import re

import numpy as np
import pytest

import tinygrad_edu as tg
from tests.viz.examples import AWKWARD, awkward, neuron, nodes, scalar_network, tensor_network
from tinygrad_edu.cli.expression import evaluate, read_variables

NUMBER = re.compile(r"-?\d+\.?\d*(?:e-?\d+)?")

# The words of each part of the picture that can be seen, under its key.
ON_SCREEN = """() => Object.fromEntries([...document.querySelectorAll("[data-key]")]
  .filter((part) => getComputedStyle(part).visibility === "visible")
  .map((part) => [part.dataset.key, [...part.querySelectorAll("text")]])
  .map(([key, texts]) => [key, texts.map((text) => text.textContent).join(" ")]))"""


def numbers(text):
    return [float(x) for x in NUMBER.findall(text)]


def close_to(x):
    return pytest.approx(np.ravel(x).tolist(), rel=5e-3)  # matrices show three digits


def notebook(*outputs, style=""):
    cells = "".join(f"<section>{output}</section>" for output in outputs)
    return f'<!doctype html><meta charset="utf-8"><body style="{style}">{cells}'


def position(page):
    return [int(numbers(text)[0]) for text in page.locator("output").all_inner_texts()]


@pytest.mark.parametrize(
    "graph", [neuron, lambda: scalar_network()[1], lambda: tensor_network()[1]]
)
def test_the_numbers_on_screen_are_those_of_the_engine_at_every_step(graph, open_page):
    root = graph()
    page = open_page(tg.stepper(root).html())
    root.backward()
    order = nodes(root)
    ops = [node for node in order if node.op is not None]
    has_value, has_grad = {node for node in order if node.op is None}, set()

    def next_step():
        page.keyboard.press("ArrowRight")
        return page.locator(".tg-steps > li:visible")

    def check_the_picture():
        screen = page.evaluate(ON_SCREEN)
        for i, node in enumerate(order):
            assert (f"value-{i}" in screen) == (node in has_value)
            assert (f"grad-{i}" in screen) == (node in has_grad)
            if node in has_value:
                assert numbers(screen[f"value-{i}"]) == close_to(node.data)
            if node in has_grad:
                assert numbers(screen[f"grad-{i}"]) == close_to(node.grad)

    check_the_picture()
    for node in ops:
        assert numbers(next_step().locator("span").last.inner_text()) == close_to(node.data)
        has_value.add(node)
        check_the_picture()
    assert next_step().locator("b").inner_text() == "1"
    has_grad.add(root)
    for k in reversed(range(len(ops))):
        step = next_step()
        awaited = {source for earlier in ops[:k] for source in earlier.inputs}
        finished = [x for x in ops[k].inputs if x is not None and x not in awaited]
        answers = [numbers(text) for text in step.locator("b").all_inner_texts()]
        assert answers == [close_to(x.grad) for x in finished]
        assert (
            page.locator(".node.tg-now").get_attribute("data-key").split()[0]
            == f"box-{order_of(order, ops[k])}"
        )
        has_grad.update(finished)
        check_the_picture()
    assert has_grad == set(order)
    answers = [numbers(text) for text in next_step().locator("b").all_inner_texts()]
    assert answers == [close_to(x.grad) for x in order if x.op is None]


def order_of(order, node):
    return next(i for i, other in enumerate(order) if other is node)


def test_buttons_keys_and_slider(open_page):
    page = open_page(tg.stepper(neuron()).html())

    def button(name):
        return lambda: page.get_by_role("button", name=name).click()

    def key(name):
        return lambda: page.keyboard.press(name)

    for act, expected in [
        (key("ArrowLeft"), 1),
        (button("Next"), 2),
        (key("ArrowRight"), 3),
        (button("Back"), 2),
        (key("Enter"), 1),
        (button("Last step"), 7),
        (key("ArrowRight"), 7),
        (lambda: page.get_by_role("slider").fill("3"), 4),
        (key("ArrowRight"), 5),  # with the slider in focus, still one step
        (key("ArrowUp"), 6),
        (key("ArrowDown"), 5),
        (button("First step"), 1),
        (key("End"), 7),
        (key("Home"), 1),
    ]:
        act()
        assert position(page) == [expected]
        assert page.get_by_role("slider").input_value() == str(expected - 1)


def test_steppers_share_a_page_even_when_they_are_the_same(open_page):
    same = tg.stepper(neuron())._repr_html_()
    page = open_page(
        notebook(same, tg.draw(neuron()).svg(), same, tg.stepper(awkward())._repr_html_())
    )
    page.get_by_role("button", name="Next").nth(1).click()
    page.keyboard.press("ArrowRight")
    assert position(page) == [1, 3, 1]
    assert page.locator("section > svg .tg-later").count() == 0
    shown = page.locator(".tg-steps > li:visible").last.inner_text()
    assert [label for label in AWKWARD if f"{label} = 2" not in shown] == []


@pytest.mark.parametrize("ink", ["rgb(0, 0, 0)", "rgb(255, 255, 255)"])
def test_words_outside_the_boxes_take_the_colour_of_the_page(ink, open_page):
    page = open_page(notebook(tg.stepper(neuron())._repr_html_(), style=f"color: {ink}"))
    for selector, style in [
        (".edge text", "fill"),
        (".tg-steps span", "color"),
        ("button", "color"),
    ]:
        assert page.locator(selector).first.evaluate(f"e => getComputedStyle(e).{style}") == ink


def test_a_file_follows_the_theme_of_the_system(open_page):
    page = open_page(tg.stepper(neuron()).html(), color_scheme="dark")
    assert page.evaluate("getComputedStyle(document.body).color") == "rgb(255, 255, 255)"


def typed(expression, values):
    return lambda: evaluate(expression, read_variables(values.split()))


PENALISED = typed("(sigmoid(w*x + b) - y)**2 + 0.1*w**2", "w=0.5 x=2 b=-1 y=1")
FORKED = typed("x*y + sin(x)", "x=2 y=3")
SLIDE, PHONE = (1280, 720), (390, 844)

# Whether each of these parts is wholly to be seen, in the graph's frame and on the screen.
IN_VIEW = """(parts) => parts.map((part) => {
  const [a, b] = [part, part.closest(".tg-graph")].map((x) => x.getBoundingClientRect());
  return a.left >= b.left - 1 && a.right <= Math.min(b.right + 1, innerWidth)
    && a.top >= b.top - 1 && a.bottom <= Math.min(b.bottom + 1, innerHeight);
})"""


def opened_at(size, stepper, open_page):
    """The page is resized after it has opened, as when a phone is turned."""
    page = open_page(stepper.html())
    page.set_viewport_size({"width": size[0], "height": size[1]})
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    return page


def scale(page):
    return page.locator("svg").evaluate("e => e.getScreenCTM().a")


@pytest.mark.parametrize(("graph", "size"), [(PENALISED, SLIDE), (FORKED, PHONE), (neuron, SLIDE)])
def test_a_small_graph_is_seen_whole(graph, size, open_page):
    page = opened_at(size, tg.stepper(graph()), open_page)
    assert scale(page) > 0.9
    assert set(page.locator(".node").evaluate_all(IN_VIEW)) == {True}


@pytest.mark.parametrize(
    ("graph", "size"),
    [
        (PENALISED, PHONE),
        (lambda: scalar_network()[1], SLIDE),
        (lambda: tensor_network()[1], SLIDE),
        (lambda: tensor_network()[1], PHONE),
    ],
)
def test_a_large_graph_follows_the_step_and_the_page_never_scrolls(graph, size, open_page):
    stepper = tg.stepper(graph())
    page = opened_at(size, stepper, open_page)
    for _ in range(len(stepper) - 2):
        page.keyboard.press("ArrowRight")
        inputs = page.locator("li.tg-now").get_attribute("data-uses").split()
        wanted = [".node.tg-now", *(f"[data-key~={key}]" for key in inputs if graph is PENALISED)]
        assert set(page.locator(", ".join(wanted)).evaluate_all(IN_VIEW)) == {True}
        assert scale(page) > 0.64
        sides = "[document.documentElement.scrollWidth, document.documentElement.scrollHeight]"
        assert tuple(page.evaluate(sides)) == size
    page.get_by_role("button", name="Whole graph").click()
    assert set(page.locator(".node").evaluate_all(IN_VIEW)) == {True}


def test_a_stepper_that_lost_its_attributes_does_not_stop_the_next(open_page):
    whole = tg.stepper(neuron())._repr_html_()
    stripped = re.sub(r"<(script|style)>.*?</\1>| data-[\w-]+=\".*?\"", "", whole, flags=re.DOTALL)
    page = open_page(notebook(stripped, whole))
    page.get_by_role("button", name="Next").click()
    assert page.locator("output:visible").inner_text() == "step 2 of 7"


def test_nothing_is_wider_than_a_narrow_cell(open_page):
    loss = scalar_network()[1]
    outputs = tg.draw(loss).svg(), tg.explain(loss)._repr_html_(), tg.stepper(loss)._repr_html_()
    page = open_page(notebook(*outputs), width=600)
    assert page.evaluate("document.documentElement.scrollWidth") == 600


def test_without_scripts_the_picture_and_every_step_are_shown(open_page):
    page = open_page(tg.stepper(neuron()).html(), java_script_enabled=False)
    assert page.locator(".tg-steps > li:visible").count() == 7
    assert page.locator("img:visible").count() == 1
    assert page.locator("button:visible").count() == 0


def test_in_a_cell_the_arithmetic_goes_under_a_wide_graph(open_page):
    w = tg.Value(1.0, "w")
    page = open_page(notebook(tg.stepper((w - 2) ** 2 + (w * 3 - 5) ** 2)._repr_html_()), width=900)
    graph, steps = (page.locator(part).bounding_box() for part in ("svg", ".tg-steps"))
    assert graph["y"] + graph["height"] <= steps["y"]
    assert graph["x"] + graph["width"] <= 900


def test_forward_mode_reveals_one_tangent_at_each_step(open_page):
    x = tg.Value(3.0, "x")
    page = open_page(tg.stepper(5 * x**2, forward=x).html())
    for expected in ([], [1], [1, 6], [1, 6, 30]):
        screen = page.evaluate(ON_SCREEN)
        shown = [float(screen[key]) for key in sorted(screen) if key.startswith("tangent")]
        assert shown == expected
        page.keyboard.press("ArrowRight")
