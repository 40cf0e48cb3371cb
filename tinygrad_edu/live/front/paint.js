// What the three pictures share: a sharp canvas, the theme's colours, and maps as pixels.

// Our pixels are made on the CPU, and a classroom's computer may have no GPU to send them to.
const ON_THE_CPU = { willReadFrequently: true };

export function palette(root) {
  const style = getComputedStyle(root);
  const read = (name) => style.getPropertyValue(`--${name}`).trim();
  const names = ["ink", "faint", "line", "card", "positive", "negative", "picked", "alarm"];
  const colours = Object.fromEntries(names.map((name) => [name, read(name)]));
  const signs = [colours.negative, colours.positive];
  return { ...colours, signs, classes: read("classes").split(" ") };
}

/** Clear the canvas, and give it a pixel for each of the screen's. */
export function surface(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const pen = canvas.getContext("2d", ON_THE_CPU);
  const [across, down] = [width, height].map((length) => Math.round(length * devicePixelRatio));
  if (canvas.width === across && canvas.height === down) pen.reset();
  else Object.assign(canvas, { width: across, height: down });
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "13px system-ui, sans-serif";
  pen.textBaseline = "middle";
  pen.lineJoin = "round";
  return { pen, width, height };
}

export function write(pen, text, x, y, colour, align = "center", widest = 1e4) {
  Object.assign(pen, { fillStyle: colour, textAlign: align });
  pen.fillText(text, x, y, widest);
}

export function stroke(pen, colour, width, dashes = []) {
  Object.assign(pen, { strokeStyle: colour, lineWidth: width });
  pen.setLineDash(dashes);
  pen.stroke();
}

/** About `count` round numbers from low to high. */
export function ticks(low, high, count) {
  const power = 10 ** Math.floor(Math.log10((high - low) / count));
  const step = power * [1, 2, 5, 10].find((n) => (high - low) / (n * power) <= count);
  const first = Math.ceil(low / step);
  const length = Math.floor(high / step) - first + 1;
  return Array.from({ length }, (_, i) => Number(((first + i) * step).toPrecision(12)));
}

const rgb = (hex) => [1, 3, 5].map((i) => parseInt(hex.slice(i, i + 2), 16));

/** The colour that is `share` of the way from one to the other. */
export function mix(from, to, share) {
  const [a, b] = [rgb(from), rgb(to)];
  return a.map((x, i) => Math.round(x + (b[i] - x) * share));
}

/** Python's maps: for each, rows × columns levels from 0 to 65535. */
export function unpack({ shape: [count, rows, columns], data }) {
  const bytes = atob(data);
  const levels = new Uint16Array(bytes.length / 2);
  for (let i = 0; i < levels.length; i++) {
    levels[i] = bytes.charCodeAt(2 * i) + 256 * bytes.charCodeAt(2 * i + 1);
  }
  const size = rows * columns;
  const part = (i) => levels.subarray(i * size, (i + 1) * size);
  return Array.from({ length: count }, (_, i) => ({ rows, columns, levels: part(i) }));
}

/** A map's levels at side × side places, between its own, from 0 to 1. */
function enlarged({ rows, columns, levels }, side) {
  const large = new Float32Array(side * side);
  const line = new Float32Array(columns);
  for (let y = 0; y < side; y++) {
    const v = ((y + 0.5) / side) * (rows - 1);
    const [upper, lower] = [Math.floor(v) * columns, Math.ceil(v) * columns];
    const down = v - Math.floor(v);
    for (let c = 0; c < columns; c++) {
      line[c] = (levels[upper + c] * (1 - down) + levels[lower + c] * down) / 65535;
    }
    for (let x = 0; x < side; x++) {
      const u = (x + 0.5) * ((columns - 1) / side);
      const left = Math.floor(u);
      large[y * side + x] = line[left] + (line[left + 1] - line[left]) * (u - left);
    }
  }
  return large;
}

const [SHADES, BANDS] = [48, 6];
const ramps = new Map();

/** SHADES + 1 pixels, from the card's colour towards a hue. */
function ramp(card, hue, palest, deepest) {
  const key = [card, hue, palest, deepest].join();
  if (!ramps.has(key)) {
    const shade = (i) => [...mix(card, hue, palest + ((deepest - palest) * i) / SHADES), 255];
    const bytes = Uint8Array.from(Array.from({ length: SHADES + 1 }, (_, i) => shade(i)).flat());
    ramps.set(key, new Uint32Array(bytes.buffer));
  }
  return ramps.get(key);
}

const sketches = new Map();

/** A canvas of these pixels, which lasts until the next picture of that size. */
function picture(side, pixels) {
  if (!sketches.has(side)) {
    sketches.set(side, new OffscreenCanvas(side, side).getContext("2d", ON_THE_CPU));
  }
  const pen = sketches.get(side);
  pen.putImageData(new ImageData(new Uint8ClampedArray(pixels.buffer), side), 0, 0);
  return pen.canvas;
}

/** A neuron's colours below and above zero. A score has those of the classes that it stands for. */
export function huesOf([column, neuron], { scene, frame }, colours) {
  if (column < frame.sizes.length - 1 || !scene.classes.length) return colours.signs;
  return frame.sizes[column] === 1 ? colours.classes : [colours.line, colours.classes[neuron]];
}

/** The first hue below the middle, and the second above it. */
export function signedPicture(map, side, colours, deepest, hues = colours.signs) {
  const levels = enlarged(map, side);
  const [below, above] = hues.map((x) => ramp(colours.card, x, 0, deepest));
  const pixels = new Uint32Array(side * side);
  for (let i = 0; i < pixels.length; i++) {
    const depth = Math.round(Math.abs(2 * levels[i] - 1) * SHADES);
    pixels[i] = (levels[i] < 0.5 ? below : above)[depth];
  }
  return picture(side, pixels);
}

/** Each place has the colour of the highest map, which is palest at the level `even`. */
export function regionsPicture(maps, side, colours, even) {
  const levels = maps.map((map) => enlarged(map, side));
  const hues = maps.map((_, k) => ramp(colours.card, colours.classes[k], 0.1, 0.5));
  const pixels = new Uint32Array(side * side);
  for (let i = 0; i < pixels.length; i++) {
    let best = 0;
    for (let k = 1; k < levels.length; k++) if (levels[k][i] > levels[best][i]) best = k;
    const band = Math.floor(((levels[best][i] - even) / (1 - even)) * BANDS);
    pixels[i] = hues[best][Math.max(0, band) * (SHADES / BANDS)];
  }
  return picture(side, pixels);
}
