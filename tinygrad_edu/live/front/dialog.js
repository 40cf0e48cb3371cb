// The window in front: the stepper, an expression, the program and the link.

import { element } from "./dom.js";

export function dialogActions(root, state, { request, address }) {
  const dialog = root.querySelector("dialog");
  const part = (selector) => dialog.querySelector(selector);
  const [form, stage, text, copy] = ["form", ".stage", "textarea", "[data-action=copy]"].map(part);

  function open(kind, title, about = "") {
    for (const x of dialog.querySelectorAll("[data-for]")) x.hidden = !x.dataset.for.includes(kind);
    dialog.className = kind;
    dialog.ariaLabel = part("h2").textContent = title;
    part(".about").textContent = about;
    part(".error").textContent = text.value = "";
    stage.replaceChildren();
    text.wrap = kind === "program" ? "off" : "soft";
    copy.textContent = "Copy";
    dialog.showModal();
  }

  async function show(name, values) {
    const answer = await request(name, values);
    part(".error").textContent = answer.error ?? "";
    part("pre").textContent = answer.text ?? "";
    const theme = `<style>:root { color-scheme: ${root.dataset.theme} }</style>`;
    const frame = { title: "The stepper", sandbox: "allow-scripts", srcdoc: answer.page + theme };
    stage.replaceChildren(answer.page ? element("iframe", frame) : "");
    text.value = answer.program ?? "";
  }

  const explain = () => show("expression", Object.fromEntries(new FormData(form)));
  form.onsubmit = form.onkeydown = (event) => {
    if (event.key && event.key !== "Enter") return; // in JupyterLab, Enter does not submit a form
    event.preventDefault();
    explain();
  };

  return {
    close: () => dialog.close(),
    expression() {
      open("expression", "The chain rule for an expression");
      explain();
    },
    stepper() {
      open("stepper", "From the weight to the loss, and back");
      show("stepper", state.frame.pick);
    },
    program() {
      open(
        "program",
        "This run, as a Python program",
        "It takes the same steps, and prints the same losses.",
      );
      show("program");
    },
    share() {
      const isYours = state.scene.setup.data === "yours";
      const holds = isYours
        ? "every knob, but none of your data"
        : "every knob, and the points that you added or removed";
      open(
        "share",
        "Share this set-up",
        `The link holds ${holds}. In a notebook, tg.playground(link=…) opens it.`,
      );
      text.value = `${address}#${state.scene.link}`;
    },
    async copy() {
      text.select();
      try {
        await navigator.clipboard.writeText(text.value);
        copy.textContent = "Copied";
      } catch {
        copy.textContent = "Press Ctrl+C or ⌘C"; // only a secure page may write to the clipboard
      }
    },
  };
}
