// The static page's host: it starts Python in a worker, and keeps the set-up in the address.

import { mount } from "./front/playground.js";

export async function start(fail) {
  const starting = document.querySelector("#starting");
  const main = document.querySelector("main");
  const worker = new Worker(new URL("worker.js", import.meta.url), { type: "module" });
  const waiting = []; // the worker answers in order

  worker.onerror = (event) => fail(new Error(event.message ?? "its worker did not load"));
  worker.onmessage = ({ data: { frame, progress, doing, error } }) => {
    if (error) {
      worker.onmessage = null; // or a download that ends later would write over the message
      fail(new Error(error));
    } else if (frame) waiting.shift()(frame);
    else {
      starting.querySelector("progress").value = progress;
      starting.querySelector("p").textContent = doing;
    }
  };
  const ask = (message) =>
    new Promise((resolve) => {
      waiting.push(resolve);
      worker.postMessage(message);
    });

  const markup = await fetch(new URL("front/playground.html", import.meta.url));
  if (!markup.ok) throw new Error("playground.html is missing");
  const address = location.href.split("#")[0];
  const link = location.hash;
  const { send, ready } = mount(main, await markup.text(), {
    ask,
    address,
    privacy: "It stays in this browser.",
    onLink: (link) => history.replaceState(null, "", link ? `#${link}` : address),
  });
  await ready;
  if (link) await send("link", { link });
  onhashchange = () => send("link", { link: location.hash });
  [starting.hidden, main.hidden] = [true, false];
}
