// Shares the screen between the graph and the arithmetic, and keeps each step's nodes in view.
const LEGIBLE = 0.72; // the least scale at which the whole graph is shown unasked
const CLOSE_UP = { least: 0.65, most: 0.9 }; // the scales at which a step is followed instead
const TEXT_WIDTH = 510; // pixels, for arithmetic that is beside the graph
const GAP = 12;

// An image's parts cannot be reached, so its SVG is put in its place.
const svgOf = (image) => {
  const bytes = Uint8Array.from(atob(image.src.split(",")[1]), (c) => c.charCodeAt(0));
  const text = new TextDecoder().decode(bytes);
  return new DOMParser().parseFromString(text, "image/svg+xml").documentElement;
};

const scaleToFit = (thing, room) => Math.min(room.width / thing.width, room.height / thing.height);

// The rectangle of the screen that holds all the parts.
const around = (parts) => {
  const boxes = parts.map((part) => part.getBoundingClientRect());
  const [left, top] = ["left", "top"].map((side) => Math.min(...boxes.map((b) => b[side])));
  const [right, bottom] = ["right", "bottom"].map((side) => Math.max(...boxes.map((b) => b[side])));
  return new DOMRect(left, top, right - left, bottom - top);
};

const makeView = (root, alone, currentStep) => {
  const [stage, frame, list] = [".tg-stage", ".tg-graph", ".tg-steps"].map((x) =>
    root.querySelector(x),
  );
  const wholeButton = root.querySelector("[aria-pressed]");
  const pictures = [...frame.querySelectorAll("img")].map(svgOf);
  let layout = null;
  let wantsWhole = false;

  const fitOf = (svg, room) => Math.min(scaleToFit(svg.viewBox.baseVal, room), alone ? 1.6 : 1.1);

  // Try the arithmetic under each picture and beside it. A later try must be clearly larger to win.
  const arrange = () => {
    const width = stage.clientWidth;
    if (!width) return; // in a hidden tab
    const above = stage.getBoundingClientRect().top - root.getBoundingClientRect().top;
    const height = Math.max(alone ? innerHeight - above - 3 * GAP : 0.8 * innerHeight - above, 300);
    stage.classList.remove("tg-beside");
    const tallest = Math.max(...[...list.children].map((step) => step.scrollHeight));
    const least = Math.min(tallest, 0.36 * height); // that the arithmetic gets
    const under = { width, height: height - GAP - least, isBeside: false };
    const beside = { width: width - GAP - TEXT_WIDTH, height, isBeside: true };
    const bestIn = (rooms) =>
      pictures
        .flatMap((svg) => rooms.map((room) => ({ svg, room, fit: fitOf(svg, room) })))
        .reduce((best, each) => (best.fit < 1 && each.fit > 1.15 * best.fit ? each : best));
    layout = bestIn([under, beside]);
    // If the graph has to scroll anyway, long arithmetic need not.
    if (layout.fit < LEGIBLE && tallest > least && beside.width > TEXT_WIDTH)
      layout = bestIn([beside]);
    const { svg, room, fit } = layout;
    const isWhole = (layout.isWhole = wantsWhole || fit >= LEGIBLE);
    const graphHeight = Math.min(
      room.height,
      svg.viewBox.baseVal.height * (isWhole ? fit : CLOSE_UP.most),
    );
    if (frame.firstChild !== svg) frame.replaceChildren(svg);
    frame.style.width = `${room.width}px`;
    frame.style.height = `${graphHeight}px`;
    frame.style.overflow = isWhole ? "hidden" : "auto";
    stage.classList.toggle("tg-beside", room.isBeside);
    stage.style.setProperty(
      "--tg-text",
      `${room.isBeside ? height : height - GAP - graphHeight}px`,
    );
    wholeButton.hidden = fit >= LEGIBLE;
    follow();
  };

  const zoom = (scale) =>
    (layout.svg.style.width = `${scale * layout.svg.viewBox.baseVal.width}px`);

  // Show the step's node with its edges and its inputs; or as much of that as can be read.
  const follow = () => {
    if (!layout) return;
    zoom(layout.isWhole ? layout.fit : 1);
    if (layout.isWhole) return;
    const all = (selector) => [...frame.querySelectorAll(selector)];
    const inputs = currentStep()
      .dataset.uses.split(" ")
      .flatMap((key) => all(`[data-key~="${key}"]`));
    const own = all(".tg-now").length ? all(".node.tg-now") : inputs.slice(0, 1);
    if (!own.length) return zoom(CLOSE_UP.most);
    const room = { width: frame.clientWidth - GAP, height: frame.clientHeight - GAP };
    const edges = all(".edge.tg-now");
    const isLegible = (parts) => scaleToFit(around(parts), room) >= CLOSE_UP.least;
    const parts =
      [
        [...own, ...edges, ...inputs],
        [...own, ...edges],
      ].find(isLegible) ?? own;
    zoom(Math.max(CLOSE_UP.least, Math.min(scaleToFit(around(parts), room), CLOSE_UP.most)));
    const [wanted, seen] = [around(parts), frame.getBoundingClientRect()];
    frame.scrollBy(
      wanted.x + wanted.width / 2 - seen.x - frame.clientWidth / 2,
      wanted.y + wanted.height / 2 - seen.y - frame.clientHeight / 2,
    );
  };

  wholeButton.addEventListener("click", () => {
    wantsWhole = !wantsWhole;
    wholeButton.setAttribute("aria-pressed", wantsWhole);
    arrange();
  });
  list.removeAttribute("style");
  // The controls are as wide as the stepper, and `arrange` does not change their size.
  new ResizeObserver(arrange).observe(root.querySelector(".tg-controls"));
  if (alone) window.addEventListener("resize", arrange);
  const parts = pictures.flatMap((svg) => [...svg.querySelectorAll("[data-key]")]);
  return { parts, arrange, follow };
};
