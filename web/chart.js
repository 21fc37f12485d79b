// A chart with two titled axes, which is drawn at the width that it has, so its text never shrinks.
import { byId, svg } from "./dom.js";

/**
 * @typedef {object} Axis
 * @property {string} title
 * @property {number} from
 * @property {number} to
 * @property {[number, string][]} [ticks] Values and their labels. By default, round numbers.
 * @property {(value: number) => string} [label] For those numbers.
 * @property {number} [step] The least distance between them.
 *
 * @typedef {(value: number) => number} Scale From a value to pixels.
 * @typedef {(x: Scale, y: Scale) => SVGElement[]} Marks
 */

const margin = { left: 58, right: 14, top: 8, bottom: 40 };

/** @param {Axis} axis @param {number} room The number of ticks that would fit. */
function ticksOf({ from, to, ticks, label = String, step: least = 0 }, room) {
  if (ticks) return ticks;
  const rough = Math.max((to - from) / Math.max(room, 2), least);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  /** @type {[number, string][]} */
  const found = [];
  for (let n = Math.ceil(from / step); n * step <= to; ++n)
    found.push([n * step, label(Number((n * step).toPrecision(6)))]);
  return found;
}

export class Chart {
  /** @param {string} id Of an empty element. @param {number} height */
  constructor(id, height) {
    this.root = byId(id);
    this.height = height;
    this.redraw = () => {};
    new ResizeObserver(() => this.redraw()).observe(this.root);
    this.root.style.height = `${height}px`;
  }

  /** @param {string} description @param {Axis} across @param {Axis} up @param {Marks} marks */
  draw(description, across, up, marks) {
    this.redraw = () => this.draw(description, across, up, marks);
    const [width, height] = [this.root.clientWidth, this.height];
    if (width === 0) return;
    const [left, right] = [margin.left, width - margin.right];
    const [top, bottom] = [margin.top, height - margin.bottom];
    /** @type {Scale} */
    const x = (value) =>
      left + ((right - left) * (value - across.from)) / (across.to - across.from);
    /** @type {Scale} */
    const y = (value) => bottom - ((bottom - top) * (value - up.from)) / (up.to - up.from);

    const turned = `translate(12 ${(top + bottom) / 2}) rotate(-90)`;
    const parts = [
      svg("text", { class: "title", x: (left + right) / 2, y: height - 4 }, across.title),
      svg("text", { class: "title", transform: turned }, up.title),
    ];
    for (const [value, label] of ticksOf(across, (right - left) / 60)) {
      parts.push(svg("path", { class: "rule", d: `M${x(value)} ${top}V${bottom + 4}` }));
      parts.push(svg("text", { x: x(value), y: bottom + 17 }, label));
    }
    for (const [value, label] of ticksOf(up, (bottom - top) / 35)) {
      parts.push(svg("path", { class: "rule", d: `M${left - 4} ${y(value)}H${right}` }));
      parts.push(svg("text", { class: "up", x: left - 7, y: y(value) + 4 }, label));
    }
    parts.push(...marks(x, y));
    parts.push(svg("path", { class: "axes", d: `M${left} ${top}V${bottom}H${right}` }));
    const attributes = { width, height, role: "img", "aria-label": description };
    this.root.replaceChildren(svg("svg", attributes, ...parts));
  }
}
