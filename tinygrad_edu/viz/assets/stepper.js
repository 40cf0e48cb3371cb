// Takes the steps, with buttons, keys and a slider. Steppers on one page share no ids and no state.
const start = (root) => {
  root.dataset.stepper = "live";
  root.tabIndex = 0;
  const alone = document.body.classList.contains("tg-page");
  const steps = [...root.querySelectorAll(".tg-steps > li")];
  const slider = root.querySelector("input");
  const buttons = root.querySelectorAll("[data-move]");
  const revealedAt = new Map(
    steps.flatMap((step, i) => step.dataset.reveals.split(" ").map((key) => [key, i])),
  );
  const last = steps.length - 1;
  let current = 0;
  const view = makeView(root, alone, () => steps[current]);

  const destination = (key) => {
    const [back, next] = [Math.max(current - 1, 0), Math.min(current + 1, last)];
    const arrows = { ArrowLeft: back, ArrowDown: back, ArrowRight: next, ArrowUp: next };
    return { ...arrows, Home: 0, End: last }[key];
  };

  const show = (wanted) => {
    slider.value = current = wanted;
    root.querySelector("output").textContent = `step ${current + 1} of ${steps.length}`;
    steps.forEach((step, i) => step.classList.toggle("tg-now", i === current));
    for (const button of buttons) {
      button.setAttribute("aria-disabled", destination(button.dataset.move) === current);
    }
    const pointedAt = steps[current].dataset.pointsAt.split(" ");
    for (const part of view.parts) {
      // A box or an edge has two keys: one for itself, and one for its gradient.
      const [own, gradient] = part.dataset.key.split(" ");
      part.classList.toggle("tg-later", revealedAt.get(own) > current);
      part.classList.toggle("tg-pending", revealedAt.get(gradient) > current);
      part.classList.toggle("tg-now", pointedAt.includes(own));
    }
    view.follow();
  };

  // The stepper takes its own keys, and leaves every other to the notebook.
  const takeKey = (event) => {
    if (event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
    if (!alone && !root.contains(event.target)) return;
    const isPress = ["Enter", " "].includes(event.key) && event.target.matches("button");
    if (isPress) event.target.click();
    else if (destination(event.key) !== undefined) show(destination(event.key));
    else return;
    event.preventDefault();
    event.stopPropagation();
  };
  // The window hears of a key before JupyterLab does. Alone in its file, no click is needed first.
  const listen = () => window.addEventListener("keydown", takeKey, true);
  if (alone) {
    listen();
  } else {
    root.addEventListener("focusin", listen);
    root.addEventListener("focusout", () => window.removeEventListener("keydown", takeKey, true));
  }
  for (const button of buttons) {
    button.addEventListener("click", () => show(destination(button.dataset.move)));
  }
  slider.addEventListener("input", () => show(slider.valueAsNumber));
  slider.max = last;
  show(0);
  view.arrange();
};

// An untrusted output has lost this attribute, with all the others that the script needs.
document.querySelectorAll("[data-stepper=waiting]").forEach(start);
