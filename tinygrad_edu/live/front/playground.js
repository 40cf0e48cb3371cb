// The front end starts here. It sends messages to Python, and draws the frames that come back.

import { curvesView } from "./curves.js";
import { dialogActions } from "./dialog.js";
import { knobsView } from "./knobs.js";
import { networkView } from "./network.js";
import { notesView } from "./notes.js";
import { palette } from "./paint.js";
import { planeView } from "./plane.js";

const FRAME_TIME = 1000 / 30; // so that a quick machine does not learn too fast to watch

/**
 * The host's `ask(message, meanwhile)` promises a frame; both are JSON. It may train on for a while
 * first, and give those frames to `meanwhile`. `onLink` hears the link of each new set-up.
 */
export function mount(parent, markup, { ask, address, privacy, onLink }) {
  parent.innerHTML = markup;
  const root = parent.querySelector(".tg-playground");
  const part = (selector) => root.querySelector(selector);
  const state = {
    scene: null, // what changes only with the knobs
    frame: null, // what changes at every step
    edges: "weights",
    pick: { sample: 0, weight: [0, 0, 0] }, // as wished. The frame has the nearest that exists
    pointed: null, // the neuron or the weight under the pointer
    isPlaying: false,
  };

  async function request(name, values = {}) {
    const { frame, edges, pick, isPlaying } = state;
    const view = { version: frame?.version ?? 0, edges, pick, reading: !isPlaying };
    setWaiting(true);
    const answer = show(await ask(JSON.stringify({ do: name, with: values, view }), show));
    setWaiting(false);
    return answer;
  }

  let patience;
  function setWaiting(isWaiting) {
    clearTimeout(patience);
    part(".waiting").textContent = "";
    const complain = () => (part(".waiting").textContent = "Waiting for Python…");
    if (isWaiting) patience = setTimeout(complain, 1000);
  }

  function show(text) {
    const answer = JSON.parse(text);
    setWaiting(true); // more may be on the way
    if (answer.scene) state.scene = answer.scene;
    if (answer.version) state.frame = answer;
    if (answer.scene) onLink?.(answer.scene.link);
    if (answer.failure || answer.error) setPlaying(false);
    if (state.frame && (answer.scene || answer.error)) showKnobs(); // a refused knob turns back
    redraw();
    return answer;
  }

  /** A request whose error, if there is one, stays in the notes until the user's next move. */
  async function send(name, values) {
    const { error } = await request(name, values);
    if (error || name !== "train") showError(error);
  }
  const showError = (error) => (part(".notes .error").textContent = error ?? "");

  function setPlaying(isPlaying) {
    state.isPlaying = isPlaying;
    root.classList.toggle("playing", isPlaying);
    part(".play").ariaLabel = isPlaying ? "Pause" : "Play";
  }

  // One frame is asked for at a time, so a knob never waits behind more than one.
  let isLooping = false;
  async function play() {
    setPlaying(true);
    showError();
    if (isLooping) return;
    isLooping = true;
    while (state.isPlaying) {
      await Promise.all([send("train"), new Promise((resolve) => setTimeout(resolve, FRAME_TIME))]);
      if (document.hidden) await new Promise(requestAnimationFrame); // nobody is watching
    }
    isLooping = false;
  }

  function pause() {
    setPlaying(false);
    send("look");
  }

  function pick(what) {
    state.pick = { ...state.pick, ...what };
    pause();
  }

  let isDue = false;
  function redraw() {
    if (isDue || !state.frame) return;
    isDue = true;
    requestAnimationFrame(() => {
      isDue = false;
      const colours = palette(root);
      part(".epochs").textContent = Math.floor(state.frame.epochs).toLocaleString("en");
      part(".steps").textContent = state.frame.steps.toLocaleString("en");
      if (colours.ink) views.forEach((draw) => draw(colours)); // none, while out of the document
      root.dataset.version = state.frame.version;
    });
  }

  const hands = { send, request, pick, redraw, address };
  const showKnobs = knobsView(root, state, hands);
  const views = [notesView, planeView, networkView, curvesView].map((view) =>
    view(root, state, hands),
  );

  const file = part("[type=file]");
  file.onchange = () => {
    const [chosen] = file.files;
    const limit = state.scene.limits.bytes;
    if (chosen.size > limit) showError(`${chosen.name} is larger than ${limit / 1e6} MB.`);
    else {
      const reader = new FileReader();
      reader.onload = () => send("load", { name: chosen.name, text: reader.result });
      reader.onerror = () => showError(`${chosen.name} could not be read: ${reader.error.message}`);
      reader.readAsText(chosen);
    }
    file.value = ""; // so that the same file can be chosen again
  };
  part(".privacy").textContent = privacy;
  part("[name=edges]").onchange = (event) => {
    state.edges = event.target.value;
    send("look");
  };

  const dark = matchMedia("(prefers-color-scheme: dark)");
  const setTheme = (isDark) => {
    root.dataset.theme = isDark ? "dark" : "light";
    redraw();
  };
  const followTheme = () => {
    const lab = document.body.dataset.jpThemeLight;
    setTheme(lab ? lab === "false" : dark.matches);
  };
  dark.onchange = followTheme;
  new MutationObserver(followTheme).observe(document.body, {
    attributeFilter: ["data-jp-theme-light"],
  });
  followTheme();

  const actions = {
    ...dialogActions(root, state, hands),
    play: () => (state.isPlaying ? pause() : play()),
    step: () => send("step"),
    reset: () => send("reset"),
    load: () => file.click(),
    theme: () => setTheme(root.dataset.theme === "light"),
  };
  root.onclick = ({ target }) => {
    const action = target.closest("[data-action]")?.dataset.action;
    if (["step", "reset", "program", "stepper", "expression"].includes(action)) setPlaying(false);
    actions[action]?.();
  };
  const sizes = new ResizeObserver(redraw);
  root.querySelectorAll("canvas").forEach((canvas) => sizes.observe(canvas));

  return { send, ready: send("look") };
}
