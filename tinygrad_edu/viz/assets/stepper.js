// Starts every stepper on the page that has not been started. They share no ids and no state.
document.querySelectorAll(".tg-stepper:not(.tg-live)").forEach((root) => {
  const steps = [...root.querySelectorAll(".tg-steps > li")];
  const slider = root.querySelector("input");
  const frame = root.querySelector(".tg-graph");
  const buttons = root.querySelectorAll("[data-move]");
  const whole = root.querySelector("[aria-pressed]");
  const parts = [...frame.querySelectorAll("[data-key]")];
  const revealedAt = new Map(steps.flatMap((step, i) => step.dataset.reveals.split(" ").map((key) => [key, i])));
  const last = steps.length - 1;
  let current = 0;

  const destination = (key) => ({ ArrowLeft: current - 1, ArrowRight: current + 1, Home: 0, End: last })[key];
  const clamped = (i) => Math.max(0, Math.min(last, i));

  function show(wanted) {
    current = clamped(wanted);
    slider.value = current;
    root.querySelector("output").textContent = `step ${current + 1} of ${steps.length}`;
    steps.forEach((step, i) => step.classList.toggle("tg-now", i === current));
    buttons.forEach((button) => button.setAttribute("aria-disabled", clamped(destination(button.dataset.move)) === current));
    const pointedAt = steps[current].dataset.pointsAt.split(" ");
    for (const part of parts) {
      // A box or an edge has two keys: one for itself, and one for its gradient.
      const [own, gradient] = part.dataset.key.split(" ");
      part.classList.toggle("tg-later", revealedAt.get(own) > current);
      part.classList.toggle("tg-pending", revealedAt.get(gradient) > current);
      part.classList.toggle("tg-now", pointedAt.includes(own));
    }
    const box = frame.querySelector(".node.tg-now")?.getBoundingClientRect();
    const view = frame.getBoundingClientRect();
    if (box) frame.scrollBy((box.left + box.right - view.left - view.right) / 2, (box.top + box.bottom - view.top - view.bottom) / 2);
  }

  // Alone in its file, a stepper takes the keys without being clicked first.
  const alone = document.body.classList.contains("tg-page");
  (alone ? document : root).addEventListener("keydown", (event) => {
    if (destination(event.key) === undefined || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    event.stopPropagation();
    show(destination(event.key));
  });
  buttons.forEach((button) => button.addEventListener("click", () => show(destination(button.dataset.move))));
  slider.addEventListener("input", () => show(slider.valueAsNumber));

  // A picture that would be too small to read beside the arithmetic scrolls with the steps instead,
  // unless the whole of it is asked for. A page of its own may be a slide, so there it never shrinks.
  const { width, height } = frame.querySelector("svg").viewBox.baseVal;
  function resize(isWhole) {
    const least = `${(isWhole ? 0 : alone ? 1 : 0.8) * width}px`;
    root.style.setProperty("--tg-least", least);
    // A cell is narrow, so there the arithmetic goes under a picture that needs the room.
    root.style.setProperty("--tg-wanted", alone ? "26em" : `${0.8 * width}px`);
    root.style.setProperty("--tg-most", `clamp(${least}, ${(79 * width) / height}vh, ${(alone ? 1.7 : 1.1) * width}px)`);
    whole.setAttribute("aria-pressed", isWhole);
    show(current);
  }
  whole.addEventListener("click", () => resize(whole.getAttribute("aria-pressed") === "false"));

  root.tabIndex = 0;
  root.dataset.lmSuppressShortcuts = "true"; // or JupyterLab would take the keys for itself
  slider.max = last;
  root.classList.add("tg-live");
  resize(false);
});
