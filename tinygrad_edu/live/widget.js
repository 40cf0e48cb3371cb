// The notebook's side of the widget. anywidget takes one module, so the others come as text.

/** A URL for one of the front end's modules, whose own imports are made URLs in turn. */
function moduleUrl(name, files, urls) {
  if (!urls.has(name)) {
    const link = (_, other) => `from "${moduleUrl(other, files, urls)}"`;
    const source = files[name].replace(/from "\.\/(.+?)"/g, link);
    urls.set(name, URL.createObjectURL(new Blob([source], { type: "text/javascript" })));
  }
  return urls.get(name);
}

async function render({ model, el }) {
  const files = model.get("files");
  const urls = new Map();
  const { mount } = await import(moduleUrl("playground.js", files, urls));
  urls.forEach((url) => URL.revokeObjectURL(url));

  // Every view of the widget hears every answer, so each message has an id.
  const waiting = new Map();
  const hear = ({ id, frame, isLast }) => {
    waiting.get(id)?.(frame, isLast);
    if (isLast) waiting.delete(id);
  };
  model.on("msg:custom", hear);
  const ask = (text, meanwhile) =>
    new Promise((resolve) => {
      const id = Math.random().toString(36);
      waiting.set(id, (frame, isLast) => (isLast ? resolve : meanwhile)(frame));
      model.send({ id, text });
    });

  // JupyterLab takes the keys for itself, unless the very element that has the focus says not to.
  el.addEventListener("focusin", ({ target }) => (target.dataset.lmSuppressShortcuts = "true"));
  const address = "http://127.0.0.1:8000/"; // where `make playground` serves the page
  mount(el, files["playground.html"], { ask, address, privacy: "Only your kernel sees it." });
  return () => {
    model.off("msg:custom", hear);
    model.send({ id: "", text: '{"do": "look"}' }); // any message stops the training
  };
}

export default { render };
