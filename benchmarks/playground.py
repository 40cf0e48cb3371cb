"""The playground in headless Chromium, in both hosts: a 2-8-8-2 network on 200 points of circles.

It borrows the browser tests' Chromium and JupyterLab, and so runs under pytest. The clock is the
page's own, and stops when the page has drawn the answer.
"""

import statistics
import sys
from pathlib import Path
from typing import Any

import pytest

ROUNDS = 5
MEASURE = """async (root) => {
  const part = (selector) => root.querySelector(selector);
  const drawn = (condition) => new Promise((resolve) => {
    const observer = new MutationObserver(() => {
      if (!condition()) return;
      observer.disconnect();
      resolve(performance.now());
    });
    observer.observe(root, { attributeFilter: ["data-version"] }); // it is set at every redraw
  });
  const sleep = (time) => new Promise((resolve) => setTimeout(resolve, time));

  part("[data-action=reset]").click();
  await drawn(() => part(".steps").textContent === "0");
  let start = performance.now();
  part(".play").click();
  const learn = (await drawn(() => parseFloat(part(".train span").textContent) >= 98)) - start;

  const steps = new Set();
  start = performance.now();
  const isOver = () => performance.now() > start + 3000;
  const end = await drawn(() => steps.add(part(".steps").textContent) && isOver());

  const waits = {};
  for (const [name, ...values] of [["rate", "0.03", "0.01"], ["activation", "ReLU", "tanh"]]) {
    waits[name] = [];
    for (let i = 0; i < 10; i++) {
      await sleep(100 + 7 * i); // so that the knob is turned at each point of a frame
      const [knob, version] = [part(`[name=${name}]`), root.dataset.version];
      knob.value = values[i % 2];
      const turned = performance.now();
      knob.dispatchEvent(new Event("change"));
      waits[name].push((await drawn(() => root.dataset.version !== version)) - turned);
    }
  }
  part(".play").click();
  return { learn, redraws: (1000 * steps.size) / (end - start), ...waits };
}"""


def row(host: str, player: Any) -> str:
    with player.changing():
        player.press("More outputs")
    rounds = [player.root.evaluate(MEASURE) for _ in range(ROUNDS)]
    waits = [[wait for x in rounds for wait in x[knob]] for knob in ("rate", "activation")]
    cells = [f"{statistics.median(x):.0f}; {max(x):.0f}" for x in waits]
    cells.append(f"{statistics.median(x['redraws'] for x in rounds):.0f}")
    cells.append(f"{statistics.median(x['learn'] for x in rounds) / 1000:.1f}")
    player.page.close()
    return f"| {host} | {' | '.join(cells)} |"


def test_both_hosts(browser: Any, lab: Any, tmp_path: Path) -> None:
    from tests.browser.playground import Player, serving

    with serving(tmp_path) as address:
        page = browser.new_page(viewport={"width": 1280, "height": 720})
        page.goto(address)
        rows = [row("static page", Player(page))]
    page = lab.open(lab.write("play.ipynb", "import tinygrad_edu as tg\ntg.playground()"))
    rows.append(row("JupyterLab", Player(page, lab.run(page, 0))))
    print(f"\n{__doc__.splitlines()[0]}\n")
    print(
        "| Host | The rate answers (ms: median; worst) | A new activation answers "
        "| Redraws a second | Seconds to 98% right |\n|---|---:|---:|---:|---:|"
    )
    print("\n".join(rows))


if __name__ == "__main__":
    sys.exit(pytest.main([__file__, "-qs", "-p", "tests.browser.conftest"]))
