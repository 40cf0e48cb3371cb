"""Using the playground as a person does, in either host. Nothing here waits on a clock."""

import threading
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect

from tinygrad_edu.live import site

PATIENCE = 120_000  # milliseconds, for a machine that is busy with other things
DOWNLOADS = Path(__file__).parents[2] / "build" / "downloads"


@contextmanager
def serving(root):
    """The address of the static page, which is built under a path that is not the server's root."""
    site.build(root / "any" / "path", DOWNLOADS)
    with site.server(root, 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/any/path/"
        server.shutdown()


def soon(check, *arguments):
    check(*arguments, timeout=PATIENCE)


class Player:
    def __init__(self, page, within=None):
        self.page, self.root = page, (within or page).locator(".tg-playground")
        page.set_default_timeout(PATIENCE)
        self.root.and_(page.locator("[data-version]")).wait_for()
        self.dialog = self.root.locator("dialog")
        self.stepper = self.root.frame_locator("iframe")

    def __getitem__(self, selector):
        return self.root.locator(selector)

    def until(self, condition):
        """Wait for a JavaScript condition on `root`, where `text(selector)` reads an element."""
        self.page.wait_for_function(
            f"""root => {{
              const text = (selector) => root.querySelector(selector)?.textContent ?? "";
              const number = (selector) => parseFloat(text(selector).replaceAll(",", ""));
              return {condition};
            }}""",
            arg=self.root.element_handle(),
        )

    def sees(self, selector, words):
        soon(expect(self[selector].first).to_contain_text, words)

    def number(self, selector):
        return float(self[selector].text_content().replace(",", "").replace("−", "-"))

    def press(self, name):
        self.root.get_by_role("button", name=name, exact=True).click()

    @contextmanager
    def changing(self):
        """What is done inside brings a new scene."""
        version = self.root.get_attribute("data-version")
        yield
        self.until(f"root.dataset.version > {version}")

    def choose(self, **knobs):
        for name, value in knobs.items():
            with self.changing():
                self[f"select[name={name}]"].select_option(str(value))

    def pause(self):
        self.press("Pause")
        self.sees(".given", "its loss is")

    def play_until(self, condition):
        self.press("Play")
        self.until(f"{condition} && text('.given').startsWith('Pause')")
        self.pause()

    def click(self, canvas, across, down):
        box = self[f"{canvas} canvas"].bounding_box()
        place = {"x": across * box["width"], "y": down * box["height"]}
        self[f"{canvas} canvas"].click(position=place)

    def colour(self, canvas, across, down):
        """(red, green, blue) at that share of a canvas."""
        read = """(c, [u, v]) =>
          [...c.getContext("2d").getImageData(u * c.width, v * c.height, 1, 1).data]"""
        return self[f"{canvas} canvas"].evaluate(read, [across, down])[:3]

    def load(self, name, content):
        with self.page.expect_file_chooser() as chooser:
            self.press("Load a CSV file…")
        chooser.value.set_files({"name": name, "mimeType": "text/csv", "buffer": content})

    def text_of(self, button):
        """The program, or the link."""
        self.press(button)
        soon(expect(self["textarea"]).not_to_have_value, "")
        text = self["textarea"].input_value()
        self.press("Close")
        return text
