// The gallery of beat matrices, with one of them large.
import { Chart } from "./chart.js";
import { byId, html, load, player, svg } from "./dom.js";

/** @import {Axis} from "./chart.js" */
/** @import {Track} from "./tracks.js" */

// The matrix's shape and scales, which docs/audio.md defines.
const [bands, bins] = [24, 32];
const binOf = (/** @type {number} */ perMinute) => (bins * Math.log(perMinute / 15)) / Math.log(60);
const mel = (/** @type {number} */ hertz) => Math.log(1 + hertz / 700);
const bandOf = (/** @type {number} */ hertz) =>
  ((bands + 1) * (mel(hertz) - mel(30))) / (mel(8000) - mel(30)) - 0.5;

/** @type {Axis} */
const rates = {
  title: "Pulses a minute",
  from: 0,
  to: bins,
  ticks: [15, 30, 60, 120, 240, 480].map((rate) => [binOf(rate), `${rate}`]),
};
/** @type {Axis} */
const frequencies = {
  title: "Frequency (Hz)",
  from: 0,
  to: bands,
  ticks: [100, 500, 1000, 2000, 4000, 7000].map((hertz) => [bandOf(hertz), `${hertz}`]),
};

const mostShown = 12; // Of each genre.
const shades = [
  [14, 10, 40],
  [92, 24, 110],
  [190, 58, 80],
  [246, 142, 30],
  [252, 250, 180],
];

const chart = new Chart("matrix", 250);
const audio = player("track-player");
/** @type {Map<string, HTMLElement>} */
const rows = new Map();

/** Each cell's colour, from the matrix's weakest to its strongest. @param {Float32Array} matrix */
function colours(matrix) {
  const [low, high] = [Math.min(...matrix), Math.max(...matrix)];
  return [...matrix].map((value) => {
    const place = ((shades.length - 1) * (value - low)) / (high - low || 1);
    const n = Math.min(Math.floor(place), shades.length - 2);
    const mixed = shades[n].map((part, i) => part + (place - n) * (shades[n + 1][i] - part));
    return `rgb(${mixed.map(Math.round)})`;
  });
}

/** @param {string} name @param {Track} track */
function enlarge(name, track) {
  byId("matrix-name").textContent = name;
  chart.draw(`The beat matrix of ${name}`, rates, frequencies, (x, y) =>
    colours(track.matrix).map((fill, i) =>
      svg("rect", {
        x: x(i % bins),
        y: y(Math.floor(i / bins) + 1),
        width: x(1) - x(0),
        height: y(0) - y(1),
        fill,
      }),
    ),
  );
  byId("track-unplayable").hidden = true;
  load(audio, track.bytes);
}

export function clearMatrices() {
  rows.clear();
  byId("matrices").replaceChildren();
  byId("matrices-panel").hidden = true;
  audio.pause();
}

/** @param {string} genre @param {string} name @param {Track} track */
export function addMatrix(genre, name, track) {
  const isFirst = rows.size === 0;
  let row = rows.get(genre);
  if (!row) {
    rows.set(genre, (row = html("div", { class: "thumbnails" })));
    byId("matrices").append(html("p", { class: "name" }, genre), row);
  }
  if (row.children.length >= mostShown) return;

  const canvas = html("canvas", { width: bins, height: bands });
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  for (const [i, colour] of colours(track.matrix).entries()) {
    pen.fillStyle = colour;
    pen.fillRect(i % bins, bands - 1 - Math.floor(i / bins), 1, 1);
  }
  const title = `${genre}: ${name}`;
  const choice = html("input", { type: "radio", name: "track", "aria-label": title });
  choice.addEventListener("change", () => enlarge(title, track));
  row.append(html("label", { title }, choice, canvas));
  if (isFirst) {
    byId("matrices-panel").hidden = false;
    choice.checked = true;
    enlarge(title, track);
  }
}

export const matrixSize = bands * bins;

audio.addEventListener("error", () => (byId("track-unplayable").hidden = false));
