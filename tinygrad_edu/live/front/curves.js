// The training and test loss: as numbers, and as curves over the epochs.

import { element, refill, short } from "./dom.js";
import { stroke, surface, ticks, write } from "./paint.js";

const PARTS = ["Training", "Test"];

export function curvesView(root, state) {
  const canvas = root.querySelector(".curves canvas");

  const figure = ({ text, accuracy }, i) =>
    element(
      "p",
      { className: i ? "test" : "train" },
      element("small", {}, element("i"), `${PARTS[i]} loss`),
      element("b", {}, text),
      element("span", {}, accuracy === null ? "" : `${Math.floor(100 * accuracy + 1e-9)}% right`),
    );

  return (colours) => {
    const { losses, history } = state.frame;
    refill(root.querySelector(".losses"), losses, () => losses.map(figure));

    const { pen, width, height } = surface(canvas);
    const [left, right, top, bottom] = [46, width - 4, 7, height - 18];
    const values = history.flatMap((point) => point.slice(1)).filter((y) => y !== null);
    const [low, high] = [Math.min(0, ...values), Math.min(1e300, Math.max(1e-9, ...values))];
    const last = Math.max(history.at(-1)[0], 1);
    const across = (epoch) => left + (epoch / last) * (right - left);
    const up = (loss) => bottom - ((loss - low) / (high - low)) * (bottom - top);

    for (const loss of ticks(low, high, 3)) {
      pen.beginPath();
      pen.moveTo(left, up(loss));
      pen.lineTo(right, up(loss));
      stroke(pen, colours.line, 1);
      write(pen, short(loss), left - 4, up(loss), colours.faint, "right");
    }
    for (const epoch of ticks(0, last, 4).filter((x) => across(x) < right - 66)) {
      write(pen, epoch, across(epoch), bottom + 11, colours.faint);
    }
    write(pen, "epochs", right, bottom + 11, colours.faint, "right");
    for (const part of [2, 1]) {
      pen.beginPath();
      for (const point of history) {
        if (Number.isFinite(point[part])) pen.lineTo(across(point[0]), up(point[part]));
      }
      stroke(pen, part === 1 ? colours.ink : colours.classes[2], 2, part === 1 ? [] : [6, 3]);
    }
  };
}
