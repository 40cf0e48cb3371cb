// The words under the network: what `watch` finds, and the chain rule for one weight.

import { element, fillSelect, refill } from "./dom.js";
import { weightName } from "./network.js";

const IN_GENERAL = {
  about: "Pause, or click a sample and an edge, to read this with the numbers.",
  name: "∂J/∂w",
  value: "…",
  factors: [
    ["∂J/∂a", "from further on", "…"],
    ["∂a/∂z", "the slope", "…"],
    ["∂z/∂w", "its input", "…"],
  ],
  terms: [],
};

export function notesView(root, state, { pick }) {
  const sample = root.querySelector("[name=sample]");
  const weight = root.querySelector("[name=weight]");
  sample.oninput = () => sample.value && pick({ sample: Math.round(sample.valueAsNumber) - 1 });
  weight.onchange = () => pick({ weight: weight.value.split(",").map(Number) });

  function showFindings({ findings }) {
    const note = ([kind, ...sentences]) =>
      element("p", {}, element("b", {}, kind), sentences.join(" "));
    refill(root.querySelector(".findings"), findings, () => findings.map(note));
  }

  function showPicker({ scene, frame }) {
    const { pick } = frame;
    const names = frame.edges.flatMap((rows, layer) =>
      rows.flatMap((row, neuron) =>
        row
          .map((_, i) => [layer, neuron, i === row.length - 1 ? -1 : i])
          .map((w) => [w, weightName(w, frame.sizes)]),
      ),
    );
    weight.parentElement.hidden = !names.length;
    fillSelect(weight, Object.fromEntries(names), pick.weight);
    sample.max = scene.count;
    sample.value = pick.sample + 1;
  }

  function chainRule({ about, name, value, factors, terms }) {
    const given = element("p", { className: "given" }, about);
    if (!factors.length) return [given];
    const tile = ([title, formula, number], className = "") =>
      element(
        "div",
        { className },
        element("span", {}, title),
        element("small", {}, formula),
        element("b", {}, number),
      );
    const product = factors.flatMap((factor, i) => [i ? "×" : "=", tile(factor)]);
    const sum = terms.map(([title, upstream, local], i) =>
      element("span", { title }, `${i ? "+ " : ""}(${upstream})(${local})`),
    );
    const [first, , total] = factors[0];
    const onward = `${first} = Σ ∂J/∂z × w, over the next layer =`;
    return [
      element(
        "div",
        { className: "product" },
        tile([name, "the gradient", value], "result"),
        ...product,
      ),
      given,
      ...(sum.length
        ? [element("p", { className: "sum" }, onward, ...sum, element("b", {}, `= ${total}`))]
        : []),
    ];
  }

  let shown; // the picker is slow to fill, and changes only with the scene or the pick
  return () => {
    showFindings(state.frame);
    const picker = JSON.stringify([state.frame.version, state.frame.pick]);
    if (picker !== shown) showPicker(state);
    shown = picker;
    const reading = state.frame.reading ?? IN_GENERAL;
    refill(root.querySelector(".reading"), reading, () => chainRule(reading));
  };
}
