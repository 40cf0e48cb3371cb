// The knobs. Each sends its new value to Python, and shows the value that Python sends back.

import { element, fillSelect, lowered, refill } from "./dom.js";

const upTo = (n) => Array.from({ length: n + 1 }, (_, i) => i);

// What the menus of numbers offer. A link or a notebook may give any other.
const NUMBERS = {
  points: [20, 50, 100, 200, 300, 500, 1000],
  noise: [0, 0.03, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.7, 1, 1.2, 2],
  classes: [2, 3, 4, 5, 6],
  seed: upTo(9),
  dropout: [0, 0.1, 0.2, 0.3, 0.5],
  rate: [0.00001, 0.0001, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 100],
  batch: { 0: "all", 1: 1, 4: 4, 8: 8, 16: 16, 32: 32, 64: 64, 128: 128 },
  strength: [0.0001, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1],
};
const TASKS = { classes: "classes", number: "a number" };

export function knobsView(root, state, { send }) {
  const select = (name) => root.querySelector(`select[name=${name}]`);
  const set = (knobs) => send("set", knobs);

  function bind(name, choices, value, change) {
    fillSelect(select(name), choices, value);
    select(name).onchange = (event) => change(event.target.value);
  }

  /** Tick boxes, for a knob that is a list. */
  function showTicks(name, pairs, chosen, least) {
    const parent = root.querySelector(`[data-ticks=${name}]`);
    const box = ([, title]) =>
      element(
        "label",
        { title },
        element("input", { type: "checkbox" }),
        element("span", {}, title),
      );
    refill(parent, pairs, () => pairs.map(box));
    const boxes = parent.querySelectorAll("input");
    boxes.forEach((input, i) => (input.checked = chosen.includes(pairs[i][0])));
    parent.onchange = () => {
      const ticked = pairs.filter((_, i) => boxes[i].checked).map(([value]) => value);
      set({ [name]: ticked.length < least ? chosen : ticked });
    };
  }

  /** A heading over each column of neurons, with − and + where its width can change. */
  function showWidths({ setup, has, limits }, sizes) {
    const heading = (size, column) => {
      const [isInput, isOutput] = [column === 0, column === sizes.length - 1];
      const what = isInput ? "input" : isOutput ? "output" : "neuron";
      const count = element(
        "span",
        {},
        element("b", {}, size),
        element("small", {}, ` ${what}${size === 1 ? "" : "s"}`),
      );
      if (isInput || !(isOutput ? has.scores : has.knobs)) return element("div", {}, count);
      const place = isOutput ? "outputs" : `neurons in layer ${column}`;
      const button = (sign, word, wanted) =>
        element("button", {
          textContent: sign,
          ariaLabel: `${word} ${place}`,
          disabled: wanted < 1 || wanted > (isOutput ? 2 : limits.units),
          onclick: () =>
            set(isOutput ? { scores: wanted } : { hidden: setup.hidden.with(column - 1, wanted) }),
        });
      return element(
        "div",
        {},
        button("−", "Fewer", size - 1),
        count,
        button("+", "More", size + 1),
      );
    };
    refill(root.querySelector(".widths"), [sizes, has], () => sizes.map(heading));
  }

  return () => {
    const { setup, choices, has, limits, columns, terms, features } = state.scene;
    for (const part of root.querySelectorAll("[data-needs]"))
      part.hidden = !has[part.dataset.needs];
    for (const [name, options] of Object.entries({ ...choices, ...NUMBERS, task: TASKS })) {
      const read = typeof setup[name] === "number" ? Number : String;
      bind(name, options, setup[name], (value) => set({ [name]: read(value) }));
    }
    root.querySelector(".lesson-text").textContent = state.scene.lesson;
    root.querySelector(".data-note").textContent = state.scene.note;
    select("strength").disabled = setup.penalty === "none";
    select("activation").disabled = select("dropout").disabled = !setup.hidden.length;

    const { hidden, axes, inputs } = setup;
    bind("depth", upTo(limits.layers), hidden.length, (depth) =>
      set({ hidden: upTo(Number(depth) - 1).map((i) => hidden[i] ?? hidden.at(-1) ?? 4) }),
    );
    ["across", "up"].forEach((name, i) =>
      bind(name, { ...features }, axes[i], (value) =>
        set({
          axes: Number(value) === axes[1 - i] ? axes.toReversed() : axes.with(i, Number(value)),
        }),
      ),
    );
    const symbol = (i) => (inputs.includes(i) ? `x${lowered(inputs.indexOf(i) + 1)} ` : "");
    const others = columns.filter(([i]) => i !== setup.target);
    showTicks(
      "inputs",
      others.map(([i, name]) => [i, symbol(i) + name]),
      inputs,
      1,
    );
    showTicks("terms", Object.entries(terms), setup.terms, 0);
    showWidths(state.scene, state.frame.sizes);
  };
}
