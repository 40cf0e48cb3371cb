"""The playground's uses, in both hosts. Each host starts once, since that is the slow part."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.playground import Player, serving, soon
from tests.live.talk import printed_losses
from tinygrad_edu.inspection.numbers import number
from tinygrad_edu.live.lessons import LESSONS
from tinygrad_edu.live.setup import Setup
from tinygrad_edu.plot import style

SLIDE, PHONE = {"width": 1280, "height": 720}, {"width": 390, "height": 844}
CLIPBOARD = ["clipboard-read", "clipboard-write"]
CELLS = [
    "import tinygrad_edu as tg\nplay = tg.playground()\nplay",
    "print(play.model.predict([[0, 0], [1, 0]]), tg.draw(play.model))",
    """import pandas as pd
iris = tg.datasets.iris()
frame = pd.DataFrame(iris.x, columns=list("abcd")).assign(kind=["xyz"[k] for k in iris.y])
class Mine(tg.nn.Linear):
    is_broken = False
    def forward(self, x):
        assert not self.is_broken, "out of order"
        return super().forward(x)
mine = Mine(4, 3)
own = tg.playground(frame, "kind", mine, rate=0.1)
own""",
    """x, y = iris.split()[0]
print(own.model is mine, 100 * (mine(x).data.argmax(1) == y).sum() // len(y))
mine.is_broken = True""",
    "spare = tg.playground()\nspare",
    "print(spare.session.run.steps)",
]


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("site")) as address:
        yield address


@pytest.fixture(scope="module")
def static(browser, address):
    with browser.new_context(viewport=SLIDE, permissions=CLIPBOARD) as context:
        requests = []
        context.on("request", lambda request: requests.append(request))
        page = context.new_page()
        page.goto(address)
        player = Player(page)
        player.requests = requests
        yield player
    assert [r.url for r in requests if not r.url.startswith((address, "blob:", "data:"))] == []


@pytest.fixture(scope="module")
def notebook(lab):
    page = lab.open(lab.write("playground.ipynb", *CELLS), height=1000)
    yield Player(page, lab.run(page, 0))
    page.close()


@pytest.fixture(params=["static", "notebook"])
def player(request):
    """A paused playground on the circles. A script error or a message of error fails the test."""
    player, errors = request.getfixturevalue(request.param), []
    player.dialog.evaluate("dialog => dialog.close()")
    if player[".play"].get_attribute("aria-label") == "Pause":
        player.pause()
    player.choose(lesson="xor-hidden", data="circles", depth=2)
    player[".tools input"].first.check()
    player.page.on("pageerror", note := lambda error: errors.append(error))
    yield player
    player.page.remove_listener("pageerror", note)
    assert errors == []
    assert player[".notes .error"].text_content() == ""


def assert_the_program_gives_the_losses(player):
    program = player.text_of("Python")
    for part, loss in zip((".train b", ".test b"), printed_losses(program), strict=True):
        soon(expect(player[part]).to_have_text, number(loss))
    return program


def test_it_learns_while_knobs_are_turned_and_the_program_gives_its_loss(player):
    player.choose(rate=0.03, dropout=0.1, init="Xavier", noise=0.05, activation="ReLU")
    with player.changing():
        player.press("More neurons in layer 1")
    player.press("Play")
    player.until("number('.epochs') >= 3")
    player.choose(batch=32, penalty="L2", optimizer="momentum")
    assert player.number(".epochs") >= 3
    player.until("number('.train span') >= 95")
    player.pause()
    red, _, blue = player.colour(".plane", 0.56, 0.45)
    assert red > blue + 20  # the inner circle
    red, _, blue = player.colour(".plane", 0.95, 0.05)
    assert blue > red + 20

    steps = player.number(".steps")
    player.press("Step")
    player.until(f"number('.steps') === {steps + 1}")
    assert "nn.Linear(in_features=2, out_features=5)" in assert_the_program_gives_the_losses(player)
    player.press("Reset")
    player.until("number('.steps') === 0")


def test_a_perceptron_fails_on_xor_until_it_is_given_the_feature(player):
    player.choose(lesson="xor")
    player.sees(".lesson-text", "No line separates")
    player.play_until("number('.epochs') >= 4")
    assert float(player[".train span"].text_content().partition("%")[0]) < 80
    with player.changing():
        player.root.get_by_role("checkbox", name="x₁x₂").check()
    player.play_until("number('.train span') === 100")
    assert_the_program_gives_the_losses(player)


def test_every_lesson_and_data_set_takes_a_step(player):
    for knobs in [*({"lesson": x} for x in LESSONS), {"data": "iris"}, {"data": "auto_mpg"}]:
        player.choose(**knobs)
        player.until("number('.steps') === 0")
        player.press("Step")
        player.until("number('.steps') === 1")
        assert player[".notes .error"].text_content() == ""
    assert_the_program_gives_the_losses(player)


def test_points_are_added_and_removed_by_mouse_and_by_keyboard(player):
    player.root.get_by_label("Add class 1").check()
    with player.changing():
        player.click(".plane", 0.95, 0.05)
    assert player.colour(".plane", 0.95, 0.05) == list(bytes.fromhex(style.COLORS[1][1:]))
    with player.changing():
        for key in "ArrowLeft", "ArrowUp", "Enter":
            player[".plane canvas"].press(key)
    corner, middle = Setup.from_link(player.text_of("Share")).added
    assert min(corner) >= 1
    assert -0.2 < middle[0] < middle[1] < 0.2

    player.root.get_by_label("Remove a sample").check()
    with player.changing():
        player.click(".plane", 0.95, 0.05)
    assert Setup.from_link(player.text_of("Share")).added == (middle,)
    player.play_until("number('.epochs') >= 1")
    assert_the_program_gives_the_losses(player)


def test_the_chain_rule_for_a_picked_sample_and_weight_opens_in_the_stepper(player):
    player.choose(depth=0)
    player.press("Play")
    player.click(".network", 0.52, 0.57)  # on the lower of the two edges. It pauses
    player.sees(".result span", "∂J/∂w⁽¹⁾₁₂")
    player.choose(depth=2)
    player["[name=weight]"].select_option(label="w⁽¹⁾₃₂")
    player.sees(".result span", "∂J/∂w⁽¹⁾₃₂")
    player.click(".plane", 0.56, 0.28)  # on the inner circle
    player.sees(".given", "class 1")
    result, *factors = [
        float(text.replace("−", "-")) for text in player[".product b"].all_text_contents()
    ]
    assert result == pytest.approx(factors[0] * factors[1] * factors[2], rel=2e-3)

    player.press("Stepper")
    player.stepper.get_by_label("Last step").click()
    last = player.stepper.locator("li.tg-now")
    soon(expect(last).to_contain_text, number(abs(result)))
    soon(expect(player.stepper.locator("svg").first).to_contain_text, "z⁽²⁾₄")
    player.press("Close")

    weights = player[".pointed"].text_content()
    player["[name=edges]"].select_option("gradients")
    soon(expect(player[".pointed"]).not_to_have_text, weights)
    player["[name=edges]"].select_option("weights")


def test_findings_appear_and_divergence_is_explained(player):
    player.choose(activation="none")
    player.press("Play")
    player.sees(".findings", "linear")
    player.choose(lesson="divergence")
    player.sees(".findings", "is too high")
    player.sees(".findings", "Training stopped")
    player.choose(rate=0.1)
    player.play_until("number('.epochs') >= 3")
    assert player.number(".train b") < 1


def test_an_expression_gets_its_graph_and_stepper(player):
    player.press("Expression")
    player["[name=expression]"].fill("a*b + sin(a)")
    player["[name=values]"].fill("a=0")
    player["[name=values]"].press("Enter")
    player.sees("dialog .error", "b has no value")
    player["[name=values]"].fill("a=0 b=41")
    player.press("Explain")
    player.sees("dialog pre", "∂J/∂a = 42")
    soon(expect(player.stepper.locator("svg").first).to_contain_text, "sin(a)")
    player.stepper.get_by_role("button", name="Next").click()
    soon(expect(player.stepper.locator("output")).to_contain_text, "step 2 of")


def test_a_csv_file_is_read_and_its_text_stays_text(player):
    name, label = "<img src=x onerror=alert(1)>", "<b>$cod$</b>"
    rows = [f"{i},5;{i * i % 7};{30 - i};{label if i < 12 else 'räy'}" for i in range(24)]
    lines = ["Catch;;;", "", f"{name};mass;depth;kind", *rows, ";;;", "3,5;;1;räy"]
    requests = len(getattr(player, "requests", []))
    player.load("huge.csv", b"1,2\n" * 250_001)
    player.sees(".notes .error", "huge.csv is larger than 1 MB")
    player.load("old.csv", "\r\n".join(lines).encode("cp1252"))
    player.sees(".notes .error", "not UTF-8")
    player.load("wide.txt", "\r\n".join(lines).replace(";", "\t").encode("utf-16"))
    player.sees("[name=data]", "wide.txt")
    player.sees(".tools", "räy")
    with player.changing():
        player.load("fish.csv", "\r\n".join(lines).encode("utf-8-sig"))
    player.sees(".data-note", "line 29 has a gap in the column 'mass'")
    player.sees(".tools", label)
    player.sees(".columns", name)
    assert player["img"].count() == 0
    with player.changing():
        player.root.get_by_role("checkbox", name="depth").check()
    player.choose(up=2)
    player.play_until("number('.train span') === 100")
    assert repr(name) in assert_the_program_gives_the_losses(player)
    player.choose(target=2)
    soon(expect(player["[name=task]"]).to_have_value, "number")
    assert len(getattr(player, "requests", [])) == requests


def test_a_shared_link_opens_the_same_set_up_on_a_phone(browser, address, static):
    static.choose(lesson="svm", rate=0.3)
    static.press("Share")
    static.press("Copy")
    static.sees("[data-action=copy]", "Copied")
    link = static.page.evaluate("navigator.clipboard.readText()")
    static.press("Close")
    assert link == static.page.url == f"{address}#lesson=svm&rate=0.3"

    with browser.new_context(viewport=PHONE, color_scheme="dark", has_touch=True) as context:
        page = context.new_page()
        page.goto(link)
        expect(page.get_by_role("progressbar")).to_be_visible()
        phone = Player(page)
        soon(expect(phone[".train b"]).to_have_text, static[".train b"].text_content())
        assert phone["[name=rate]"].input_value() == "0.3"
        assert phone.root.get_attribute("data-theme") == "dark"
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
        phone.root.get_by_role("button", name="Step", exact=True).tap()
        phone.until("number('.steps') === 1")

        page.evaluate("location.hash = 'hidden=[999]'")
        phone.sees(".notes .error", "hidden must be a whole number from 1 to 12")


def test_a_scores_map_has_the_colours_of_its_classes(static):
    static.choose(lesson="logistic")
    static.play_until("number('.epochs') >= 3")
    for canvas, across, down in (".plane", 0.95, 0.05), (".network", 0.79, 0.43):
        red, _, blue = static.colour(canvas, across, down)
        assert red > blue + 20


def test_it_fits_a_slide(static):
    static.choose(lesson="mlp")
    size = "[document.documentElement.scrollWidth, document.documentElement.scrollHeight]"
    assert static.page.evaluate(size) == list(SLIDE.values())
    static.choose(lesson="divergence")
    static.press("Play")
    static.sees(".findings", "Training stopped")
    assert static.page.evaluate(size) == list(SLIDE.values())
    rows = (f"{i % 7},{i / 9},species no {i % 10}" for i in range(50))
    static.load("ten.csv", "\n".join(["a,b,kind", *rows]).encode())
    static.sees(".tools", "species no 9")
    assert static.page.evaluate(size) == list(SLIDE.values())


def test_it_works_by_keyboard(player):
    keyboard = player.page.keyboard
    player.root.get_by_role("button", name="Reset").focus()
    for key in "Tab", "Tab", "Enter":
        keyboard.press(key)
    player.until("number('.steps') === 1")
    with player.changing():
        for key in "Tab", "Tab", "Tab", "ArrowDown":
            keyboard.press(key)
    assert player["[name=rate]"].input_value() == "0.03"
    player.root.get_by_role("button", name="More neurons in layer 2").focus()
    for width in 5, 6:  # the button is made anew each time, and keeps the focus
        keyboard.press("Space")
        player.sees(".widths div:nth-child(3)", f"{width} neurons")


@pytest.mark.parametrize("missing", ["pyodide.asm.wasm", "tinygrad_edu.zip", "worker.js"])
def test_a_page_that_cannot_start_says_so(browser, address, missing):
    with browser.new_context() as context:
        context.route(f"**/{missing}", lambda route: route.fulfill(status=404))
        page = context.new_page()
        page.goto(address)
        cause = missing.removesuffix(".js")
        soon(expect(page.locator("#starting")).to_contain_text, re.compile(f"cannot run.*{cause}"))


def test_other_cells_run_while_it_trains(lab, notebook):
    notebook.choose(lesson="xor-hidden", data="circles", rate=0.03)
    notebook.press("Play")
    notebook.until("number('.train span') >= 95")
    soon(expect(lab.run(notebook.page, 1)).to_contain_text, "[1 0] <")
    notebook.until(f"number('.steps') > {notebook.number('.steps')}")
    notebook.pause()


def test_a_users_frame_and_model_are_trained_and_its_error_is_shown(lab, notebook):
    own = Player(notebook.page, lab.run(notebook.page, 2))
    expect(own["[name=activation]"]).to_be_hidden()
    own.play_until("number('.train span') >= 95")
    shown = own[".train span"].text_content().partition("%")[0]
    soon(expect(lab.run(notebook.page, 3)).to_have_text, f"True {shown}")
    own.press("Play")
    own.sees(".notes .error", "AssertionError: out of order (in forward")
    expect(own[".play"]).to_have_attribute("aria-label", "Play")


def test_training_ends_with_the_output_that_shows_it(lab, notebook):
    spare = Player(notebook.page, lab.run(notebook.page, 4))
    spare.press("Play")
    spare.until("number('.epochs') >= 1")
    lab.cell(notebook.page, 4).locator(".jp-InputPrompt").click()
    notebook.page.evaluate("jupyterapp.commands.execute('notebook:clear-cell-output')")
    first, second = (int(lab.run(notebook.page, 5).inner_text()) for _ in range(2))
    assert first == second > 0
