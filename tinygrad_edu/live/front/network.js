// The network: a map for each neuron, and an edge for each weight or its gradient.

import { lowered, raised, short } from "./dom.js";
import { huesOf, signedPicture, stroke, surface, unpack, write } from "./paint.js";

const LABELS = 24; // more room on the left, for the inputs' names, as .widths has too

/** A weight is [layer, neuron, input], where the input -1 is the bias. Python names it alike. */
export function weightName([layer, neuron, input], sizes) {
  const place = `⁽${raised(layer + 1)}⁾${lowered(neuron + 1)}`;
  const comma = Math.max(sizes[layer], sizes[layer + 1]) > 9 ? "," : "";
  return input < 0 ? `b${place}` : `w${place}${comma}${lowered(input + 1)}`;
}

export function networkView(root, state, { pick, redraw }) {
  const canvas = root.querySelector(".network canvas");
  let columns = []; // the centres of each column's neurons
  let size; // of a neuron's map

  const ends = ([layer, neuron, input]) => {
    const [from, to] = [columns[layer]?.[input], columns[layer + 1]?.[neuron]];
    return from && to && [from.x + size / 2, from.y, to.x - size / 2, to.y];
  };
  const allWeights = () =>
    state.frame.edges.flatMap((rows, layer) =>
      rows.flatMap((row, neuron) => row.slice(0, -1).map((_, input) => [layer, neuron, input])),
    );
  const valueOf = ([layer, neuron, input]) => state.frame.edges[layer]?.[neuron]?.at(input);

  /** The neuron under the pointer, with its bias; or else the nearest edge. */
  function find({ offsetX: x, offsetY: y }) {
    for (const [column, centres] of columns.entries()) {
      const i = centres.findIndex(
        (c) => Math.max(Math.abs(c.x - x), Math.abs(c.y - y)) <= size / 2,
      );
      const hasBias = column > 0 && state.frame.edges.length > 0;
      if (i >= 0) return { neuron: [column, i], weight: hasBias ? [column - 1, i, -1] : null };
    }
    let [weight, nearest] = [null, 10];
    for (const candidate of allWeights()) {
      const [x0, y0, x1, y1] = ends(candidate);
      const t = (x - x0) / (x1 - x0);
      const distance = Math.abs(y0 + (y1 - y0) * t * t * (3 - 2 * t) - y); // the curve of `trace`
      if (t > 0 && t < 1 && distance < nearest) [weight, nearest] = [candidate, distance];
    }
    return weight && { weight };
  }

  canvas.onpointermove = canvas.onpointerleave = (event) => {
    state.pointed = event.type === "pointermove" ? find(event) : null;
    canvas.style.cursor = state.pointed?.weight ? "pointer" : "";
    redraw();
  };
  canvas.onclick = (event) => {
    const weight = find(event)?.weight;
    if (weight) pick({ weight });
  };

  function trace(pen, weight) {
    const [x0, y0, x1, y1] = ends(weight);
    pen.beginPath();
    pen.moveTo(x0, y0);
    pen.bezierCurveTo(x0 + (x1 - x0) / 3, y0, x1 - (x1 - x0) / 3, y1, x1, y1);
  }

  function square(pen, { x, y }, grown = 0) {
    pen.beginPath();
    pen.roundRect(
      x - size / 2 - grown,
      y - size / 2 - grown,
      size + 2 * grown,
      size + 2 * grown,
      5 + grown,
    );
  }

  function drawEdges(pen, colours) {
    const weights = allWeights();
    // Weights keep one scale, so that they are seen to grow. Gradients fill the scale as they fade.
    const largest = Math.max(...weights.map((weight) => Math.abs(valueOf(weight))));
    const top = Math.max(largest, state.edges === "weights" ? 1 : 1e-300);
    for (const weight of weights) {
      const value = valueOf(weight);
      const depth = Math.sqrt(Math.abs(value) / top);
      trace(pen, weight);
      pen.globalAlpha = value ? 0.2 + 0.7 * depth : 1;
      if (value === null) stroke(pen, colours.alarm, 2, [2, 3]);
      else if (value === 0) stroke(pen, colours.line, 1, [4, 4]);
      else stroke(pen, value > 0 ? colours.positive : colours.negative, 0.6 + 3.8 * depth ** 2);
    }
    pen.globalAlpha = 1;
    return largest;
  }

  function outline(pen, weight, colour, colours) {
    if (!weight || valueOf(weight) === undefined) return;
    if (weight[2] < 0) square(pen, columns[weight[0] + 1][weight[1]], 2);
    else if (ends(weight)) trace(pen, weight);
    else return;
    stroke(pen, colours.card, 6);
    stroke(pen, colour, 3);
  }

  function drawNeurons(pen, maps, colours) {
    maps.forEach((column, c) =>
      column.forEach((map, i) => {
        const { x, y } = columns[c][i];
        const image = signedPicture(map, 24, colours, 1, huesOf([c, i], state, colours));
        pen.save();
        square(pen, columns[c][i]);
        pen.clip();
        pen.drawImage(image, x - size / 2, y - size / 2, size, size);
        pen.restore();
        stroke(pen, colours.faint, 1);
        pen.font = "15px system-ui, sans-serif";
        if (c === 0)
          write(pen, state.scene.inputs[i] ?? "", x - size / 2 - 6, y, colours.ink, "right");
      }),
    );
  }

  function caption(largest) {
    const { frame, pointed, edges } = state;
    if (!frame.edges.length) return "Not a plain stack of layers: only its two ends are drawn";
    if (pointed?.weight && valueOf(pointed.weight) !== undefined) {
      const name = weightName(pointed.weight, frame.sizes);
      return `${edges === "weights" ? "" : "∂J/∂"}${name} = ${short(valueOf(pointed.weight))}`;
    }
    const isCut = frame.sizes.some((count, c) => count > columns[c].length);
    const cut = isCut ? `, among the first ${state.scene.limits.units} neurons of each layer` : "";
    return `up to ±${short(largest)}${cut}`;
  }

  return (colours) => {
    const { pen, width, height } = surface(canvas);
    const maps = state.frame.neurons.map(unpack);
    // Each column is under the middle of its heading, and the headings share the width equally.
    const gap = Math.min(height / Math.max(...maps.map((column) => column.length)), 76);
    size = Math.max(1, Math.min(gap - 4, 58, (0.45 * (width - LABELS)) / maps.length));
    columns = maps.map((column, c) =>
      column.map((_, i) => ({
        x: LABELS + ((c + 0.5) * (width - LABELS)) / maps.length,
        y: height / 2 + (i - (column.length - 1) / 2) * gap,
      })),
    );
    const largest = drawEdges(pen, colours);
    drawNeurons(pen, maps, colours);
    outline(pen, state.pointed?.weight, colours.ink, colours);
    if (state.frame.reading) outline(pen, state.frame.pick.weight, colours.picked, colours);
    root.querySelector(".pointed").textContent = caption(largest);
  };
}
