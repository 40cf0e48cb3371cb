import json
import os
import shutil
import subprocess
import sys
import time

import nbformat
import pytest
from playwright.sync_api import sync_playwright

NAMES = ("chromium", "chromium-browser", "google-chrome")
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]
LAB_OPTIONS = [
    "--no-browser",
    "--allow-root",
    "--ip=127.0.0.1",
    "--port=0",
    "--expose-app-in-browser",
    "--LabApp.news_url=None",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
    "--LanguageServerManager.autodetect=False",
]
LAB_SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "notebook-extension/tracker": {"windowingMode": "none"},  # every cell is in the page
}


@pytest.fixture(scope="session")
def browser():
    path = next(filter(None, map(shutil.which, NAMES)), None)
    if path is None:
        pytest.fail(f"these tests need one of {', '.join(NAMES)} on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=OFFLINE)


@pytest.fixture
def open_page(browser, tmp_path):
    """Open HTML from a file. A script error, or a request for anything else, fails the test."""
    pages, problems = [], []

    def open_page(html, width=1600, **options):
        path = tmp_path / f"{len(pages)}.html"
        path.write_text(html, encoding="utf-8")
        page = browser.new_page(viewport={"width": width, "height": 900}, offline=True, **options)
        pages.append(page)
        page.on("pageerror", problems.append)
        page.on("request", lambda r: r.url == path.as_uri() or problems.append(r.url))
        page.goto(path.as_uri())
        return page

    yield open_page
    for page in pages:
        page.close()
    assert problems == []


class Lab:
    """A running JupyterLab, whose files are in `folder`.

    page = lab.open(lab.write("sum.ipynb", "x = 1", "x + 1"))
    lab.run(page, 0)
    assert lab.run(page, 1).inner_text() == "2"
    """

    def __init__(self, browser, folder, server):
        self.browser, self.folder = browser, folder
        self.url, self.token = server["url"], server["token"]

    def write(self, name, *cells):
        """Make a notebook. A cell is its source, or an nbformat cell, whose output is untrusted."""
        cells = [nbformat.v4.new_code_cell(c) if isinstance(c, str) else c for c in cells]
        kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
        notebook = nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel})
        nbformat.write(notebook, self.folder / name)
        return name

    def open(self, name, page=None, width=1280, height=720, **options):
        """Open a notebook in a new page, or as one more tab of `page`. The caller closes it."""
        if page is None:
            page = self.browser.new_page(viewport={"width": width, "height": height}, **options)
            page.set_default_timeout(60_000)
            page.goto(f"{self.url}lab?reset&token={self.token}")
            page.wait_for_function("window.jupyterapp?.commands.hasCommand('docmanager:open')")
            page.evaluate("jupyterapp.restored.then(() => jupyterapp.shell.collapseLeft())")
        page.evaluate(
            """async (path) => {
              const panel = await jupyterapp.commands.execute("docmanager:open", { path });
              await Promise.all([panel.revealed, panel.sessionContext.ready]);
              await panel.sessionContext.session.kernel.info;
            }""",
            name,
        )
        page.wait_for_function("x => jupyterapp.shell.currentWidget.context?.path === x", arg=name)
        return page

    def cell(self, page, index):
        """A cell of the notebook that is in front."""
        front = page.evaluate("jupyterapp.shell.currentWidget.id")
        return page.locator(f'[id="{front}"] .jp-Cell').nth(index)

    def run(self, page, index):
        """Run a cell of the notebook in front, wait for it to end, and give its outputs."""
        self.cell(page, index).locator(".jp-InputPrompt").click()
        page.evaluate("jupyterapp.commands.execute('notebook:run-cell').then(() => {})")
        return self.cell(page, index).locator(".jp-OutputArea-output")


@pytest.fixture(scope="session")
def lab(browser, tmp_path_factory):
    """JupyterLab on 127.0.0.1, apart from the user's settings and their list of trusted files."""
    home, folder = tmp_path_factory.mktemp("jupyter"), tmp_path_factory.mktemp("notebooks")
    folders = ["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"]
    folders += ["JUPYTERLAB_SETTINGS_DIR", "JUPYTERLAB_WORKSPACES_DIR"]
    env = os.environ | {name: str(home / name) for name in folders}
    for plugin, settings in LAB_SETTINGS.items():
        path = home / "JUPYTERLAB_SETTINGS_DIR" / "@jupyterlab" / f"{plugin}.jupyterlab-settings"
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps(settings))
    command = [sys.executable, "-m", "jupyterlab", *LAB_OPTIONS]
    with (
        (home / "log").open("w") as log,
        subprocess.Popen(command, cwd=folder, env=env, stdout=log, stderr=log) as server,
    ):
        try:
            deadline = time.monotonic() + 120
            while "is running at" not in (said := (home / "log").read_text()):
                if server.poll() is not None or time.monotonic() > deadline:
                    pytest.fail(f"JupyterLab did not start:\n{said}")
                time.sleep(0.1)
            details = home / "JUPYTER_RUNTIME_DIR" / f"jpserver-{server.pid}.json"
            yield Lab(browser, folder, json.loads(details.read_text()))
        finally:
            server.terminate()  # it stops its kernels first
