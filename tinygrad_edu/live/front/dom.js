// Making elements. Text always goes in as text, and never as markup.

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Replace an element's children, but only if `state` is new. The keyboard keeps its place. */
export function refill(parent, state, makeChildren) {
  const key = JSON.stringify(state);
  if (parent.state === key) return;
  parent.state = key;
  const controls = () => [...parent.querySelectorAll("button, input")];
  const place = controls().indexOf(document.activeElement);
  parent.replaceChildren(...makeChildren());
  controls()[place]?.focus();
}

/** `choices` is a list of values, or an object from values to their names. */
export function fillSelect(select, choices, value) {
  const pairs = Array.isArray(choices) ? choices.map((x) => [x, x]) : Object.entries(choices);
  if (!pairs.some(([x]) => String(x) === String(value))) pairs.push([value, value]);
  refill(select, pairs, () => pairs.map(([x, name]) => new Option(name, x)));
  select.value = value;
}

export const lowered = (n) => [...String(n)].map((digit) => "₀₁₂₃₄₅₆₇₈₉"[digit]).join("");
export const raised = (n) => [...String(n)].map((digit) => "⁰¹²³⁴⁵⁶⁷⁸⁹"[digit]).join("");

export function short(x) {
  if (x === null) return "not finite";
  const isExtreme = x !== 0 && (Math.abs(x) < 1e-4 || Math.abs(x) >= 1e6);
  const rounded = Number(x.toPrecision(3));
  return (isExtreme ? rounded.toExponential() : String(rounded)).replaceAll("-", "−");
}
