// The samples over the regions, and what a click there does.

import { element, refill, short } from "./dom.js";
import {
  huesOf,
  mix,
  regionsPicture,
  signedPicture,
  stroke,
  surface,
  ticks,
  unpack,
  write,
} from "./paint.js";

const [EDGE, BOTTOM] = [2, 34]; // the room round the plane
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const CORNERS = [0, 4, 3, 4, 3]; // classes differ in shape too: ● ■ ▲ ◆ ▼
const GLYPHS = "●■▲◆▼";

const label = (x) => (Math.abs(x) < 1e7 ? String(x).replace("-", "−") : short(x));

export function planeView(root, state, { send, pick, redraw }) {
  const canvas = root.querySelector(".plane canvas");
  const tools = root.querySelector(".tools");
  const group = Math.random().toString(36); // radio buttons go by name, over the whole page
  let tool = "pick"; // or "remove", or the number of the class to add
  let box; // of the plane, within the canvas
  let cursor = [0.5, 0.5]; // the keyboard's, as shares of the box

  const onCanvas = ([u, v]) => {
    const [low, high] = state.scene.bounds;
    const [across, up] = [u, v].map((x, i) => (x - low[i]) / (high[i] - low[i]));
    return [box.x + across * box.width, box.y + (1 - up) * box.height];
  };

  function click(x, y) {
    const [low, high] = state.scene.bounds;
    const shares = [(x - box.x) / box.width, 1 - (y - box.y) / box.height];
    if (shares.some((share) => share < 0 || share > 1)) return;
    if (typeof tool === "number") {
      const place = shares.map((share, i) => low[i] + share * (high[i] - low[i]));
      return send("add", { place, label: tool });
    }
    let [sample, nearest] = [null, 24];
    for (const [row, ...place] of state.scene.points) {
      const [px, py] = onCanvas(place);
      const distance = Math.hypot(px - x, py - y);
      if (distance < nearest) [sample, nearest] = [row, distance];
    }
    if (sample !== null) tool === "pick" ? pick({ sample }) : send("remove", { sample });
  }

  const cursorPlace = () => [box.x + cursor[0] * box.width, box.y + cursor[1] * box.height];
  canvas.onclick = (event) => click(event.offsetX, event.offsetY);
  canvas.onfocus = canvas.onblur = redraw;
  canvas.onkeydown = (event) => {
    const move = ARROWS[event.key];
    if (move) cursor = cursor.map((x, i) => Math.min(1, Math.max(0, x + move[i] / 40)));
    else if (event.key === "Enter" || event.key === " ") click(...cursorPlace());
    else return;
    event.preventDefault();
    redraw();
  };

  function showTools({ classes, features }, colours) {
    const numbers = features.length > 1 ? ["low", "high"] : ["point"];
    const names = classes.length ? classes : numbers;
    const hues = classes.length || names.length === 1 ? colours.classes : colours.signs;
    if (tool >= names.length) tool = "pick";
    const choice = (value, title, ...words) => {
      const properties = { type: "radio", name: group, checked: tool === value, ariaLabel: title };
      const input = element("input", { ...properties, onchange: () => (tool = value) });
      return element("label", { title }, input, ...words);
    };
    const adder = (name, k) => {
      const glyph = element("b", {}, GLYPHS[classes.length ? k % 5 : 0]);
      glyph.style.color = hues[k];
      return choice(k, `Add ${name}`, "+", glyph, element("span", {}, name));
    };
    refill(tools, [names, colours], () => [
      choice("pick", "Pick a sample", "Pick"),
      ...names.map(adder),
      choice("remove", "Remove a sample", "Remove"),
    ]);
  }

  function showKey({ shading, classes, features }, colours) {
    const key = root.querySelector(".shading");
    refill(key, [shading, classes, colours], () => {
      const hues = classes.length ? colours.classes : colours.signs;
      const tint = (k, share) => `rgb(${mix(colours.card, hues[k], share)})`;
      const stops = classes.length
        ? [tint(0, 0.1), tint(0, 0.5)]
        : [tint(0, 0.6), colours.card, tint(1, 0.6)];
      const bar = element("i", { style: `background: linear-gradient(to right, ${stops})` });
      const scale = [`${shading.name} ${shading.ends[0]}`, bar, shading.ends[1]];
      const isCurve = !classes.length && features.length === 1;
      return [
        element("span", {}, "● training  ○ test"),
        element("span", { className: "scale" }, ...(isCurve ? [] : scale)),
      ];
    });
  }

  function drawRegions(pen, { frame, scene, pointed }, colours) {
    const side = 300;
    const maps = unpack(frame.regions);
    const neuron = pointed?.neuron && frame.neurons[pointed.neuron[0]];
    const map = neuron && unpack(neuron)[pointed.neuron[1]];
    let image;
    if (map) image = signedPicture(map, side, colours, 0.6, huesOf(pointed.neuron, state, colours));
    else if (maps.length > 1) image = regionsPicture(maps, side, colours, scene.shading.even);
    else if (!frame.curve) image = signedPicture(maps[0], side, colours, 0.6);
    if (image) pen.drawImage(image, box.x, box.y, box.width, box.height);
  }

  function drawCurve(pen, curve, colours) {
    pen.beginPath();
    curve.forEach((y, i) => {
      const height = Math.max(-1e4, Math.min(1e4, onCanvas([0, y])[1]));
      if (y !== null) pen.lineTo(box.x + (i / (curve.length - 1)) * box.width, height);
    });
    stroke(pen, colours.card, 6);
    stroke(pen, colours.classes[1], 3);
  }

  function drawPoints(pen, { scene, frame }, colours) {
    const radius = scene.points.length > 400 ? 2.8 : 4;
    const batch = new Set(frame.batch?.length < scene.trained ? frame.batch : []);
    for (const [row, u, v, target] of scene.points) {
      const [x, y] = onCanvas([u, v]);
      const isClass = scene.classes.length > 0;
      let colour = colours.classes[isClass ? target : 0];
      if (!isClass && !frame.curve) {
        const hue = colours.signs[Number(target > 0.5)];
        colour = `rgb(${mix(colours.card, hue, 0.15 + 1.7 * Math.abs(target - 0.5))})`;
      }
      const isTest = row >= scene.trained;
      marker(pen, x, y, isTest ? radius - 0.6 : radius, isClass ? target % 5 : 0);
      pen.fillStyle = isTest ? colours.card : colour;
      pen.fill();
      stroke(
        pen,
        isTest ? colour : isClass || frame.curve ? colours.card : colours.faint,
        isTest ? 1.6 : 0.8,
      );
      if (batch.has(row)) {
        marker(pen, x, y, radius + 3, 0);
        stroke(pen, colours.ink, 2);
      }
    }
    const picked = frame.reading && scene.points.find(([row]) => row === frame.pick.sample);
    if (picked) {
      marker(pen, ...onCanvas(picked.slice(1)), 9, 0);
      stroke(pen, colours.card, 5.5);
      stroke(pen, colours.picked, 3);
    }
  }

  function drawAxes(pen, { bounds: [low, high], axes }, colours) {
    pen.beginPath();
    pen.roundRect(box.x, box.y, box.width, box.height, 4);
    stroke(pen, colours.line, 1);
    const bottom = box.y + box.height;
    const widths = ticks(low[0], high[0], 6).map((u) => pen.measureText(label(u)).width);
    for (const u of ticks(low[0], high[0], Math.min(6, box.width / (Math.max(...widths) + 10))))
      write(pen, label(u), onCanvas([u, 0])[0], bottom + 10, colours.faint);
    for (const v of ticks(low[1], high[1], 6))
      write(pen, label(v), box.x - 4, onCanvas([0, v])[1], colours.faint, "right");
    write(pen, axes[0], box.x + box.width / 2, bottom + 26, colours.ink, "center", box.width);
    pen.rotate(-Math.PI / 2);
    const [x, y] = [-box.y - box.height / 2, box.x - box.left + 8];
    write(pen, axes[1], x, y, colours.ink, "center", box.height);
  }

  return (colours) => {
    showTools(state.scene, colours);
    showKey(state.scene, colours);
    const { pen, width, height } = surface(canvas);
    const [low, high] = state.scene.bounds;
    const labels = ticks(low[1], high[1], 6).map((v) => pen.measureText(label(v)).width);
    const left = 22 + Math.max(...labels);
    const side = Math.min(width - left - EDGE, height - EDGE - BOTTOM);
    if (side <= 0) return;
    box = { x: left + (width - left - EDGE - side) / 2, y: EDGE, width: side, height: side, left };
    pen.save();
    pen.beginPath();
    pen.roundRect(box.x, box.y, side, side, 4);
    pen.clip();
    drawRegions(pen, state, colours);
    drawPoints(pen, state, colours);
    if (state.frame.curve) drawCurve(pen, state.frame.curve, colours);
    if (canvas.matches(":focus-visible")) {
      marker(pen, ...cursorPlace(), 8, 3);
      stroke(pen, colours.ink, 2);
    }
    pen.restore();
    drawAxes(pen, state.scene, colours);
  };
}

function marker(pen, x, y, radius, shape) {
  pen.beginPath();
  const corners = CORNERS[shape];
  if (!corners) return pen.arc(x, y, radius, 0, 2 * Math.PI);
  const reach = radius * (corners === 3 ? 1.45 : 1.25);
  for (let i = 0; i < corners; i++) {
    const angle = (2 * Math.PI * (i + (shape === 1 || shape === 4 ? 0.5 : 0))) / corners;
    pen.lineTo(x + reach * Math.sin(angle), y - reach * Math.cos(angle));
  }
  pen.closePath();
}
