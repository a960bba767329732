// What every part of the page uses. Text from a trace goes only into text nodes and canvases.

/**
 * Times are nanoseconds from the timeline's beginning.
 * @typedef {Object} Data
 * @property {Object} findings The report's JSON. A list that was cut has a sibling NAME_count.
 * @property {Object<number, string>} names
 * @property {{least: number, frames: number[][]}} flame Each frame is
 *   [number, parent, name, kind, calls, self, total]. Those below `least` were left out.
 * @property {{duration: number, shift: number, kept: number, hidden: number, tracks: Object[],
 *   losses: number[][], crashes: number[][]}} timeline A loss is [start, end, events, packets], and
 *   a crash is [time, track]. tracks.js unpacks the tracks.
 */

/** @type {Data} */
const data = JSON.parse(document.getElementById("data").textContent);
const tooltip = document.getElementById("tooltip");
const darkScheme = matchMedia("(prefers-color-scheme: dark)");
const KINDS = ["function", "span", "system call", "off the CPU", "lock wait"];
const ROW = 18;

/** @type {(tag: string, attributes?: Object, ...children: (Node|string)[]) => HTMLElement} */
function make(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else element.setAttribute(name, value);
  }
  element.append(...children);
  return element;
}

/** @type {(id: string, title: string, ...controls: Node[]) => HTMLElement} */
function addSection(id, title, ...controls) {
  const section = make("section", { id },
    make("div", { class: "bar" }, make("h2", {}, title), ...controls));
  for (const sentence of data.findings.caveats?.[id] ?? []) section.append(caveat(sentence));
  document.querySelector("nav").append(make("a", { href: `#${id}` }, title));
  document.querySelector("main").append(section);
  return section;
}

/** @type {(sentence: string) => HTMLElement} */
const caveat = sentence => make("p", { class: "caveat" }, sentence);

/** @type {(label: string, change: (query: string) => void) => HTMLElement} */
const searchBox = (label, change) => make("input", {
  type: "search", placeholder: label, "aria-label": label,
  input: event => change(event.target.value.trim().toLowerCase()),
});

/** @type {(value: number, low: number, high: number) => number} */
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

/** @type {(value: number) => string} */
const count = value => value.toLocaleString("en-US", { maximumFractionDigits: value < 100 ? 1 : 0 });

/** @type {(value: number, noun: string) => string} */
const plural = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

/** @type {(value: number, step: number, units: string[]) => string} */
function scaled(value, step, units) {
  let unit = 0;
  for (; value >= step && unit < units.length - 1; unit++) value /= step;
  return `${value.toFixed(!unit || value >= 100 ? 0 : value >= 10 ? 1 : 2)} ${units[unit]}`;
}

/** @type {(ns: number) => string} */
const duration = ns => scaled(ns, 1000, ["ns", "µs", "ms", "s"]);

/** @type {(size: number) => string} */
const bytes = size => scaled(size, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);

/** A time, with the digits that tell it from one `step` later. @type {(ns: number, step: number) => string} */
function moment(ns, step) {
  if (!ns) return "0";
  const power = clamp(Math.floor(Math.log10(Math.max(ns, step)) / 3), 0, 3);
  const digits = clamp(3 * power - Math.floor(Math.log10(step)), 0, 9);
  return `${(ns / 1000 ** power).toFixed(digits)} ${["ns", "µs", "ms", "s"][power]}`;
}

/** Null hides it. @type {(text: ?string, x?: number, y?: number) => void} */
function showTooltip(text, x = 0, y = 0) {
  tooltip.hidden = !text;
  if (!text) return;
  tooltip.textContent = text;
  tooltip.style.left = "0";
  const { offsetWidth: width, offsetHeight: height } = tooltip;
  tooltip.style.left = `${clamp(x + 12, 0, innerWidth - width - 20)}px`;
  tooltip.style.top = `${y + 16 + height > innerHeight ? y - height - 8 : y + 16}px`;
}

/** A canvas that shows the visible part of a tall picture, in a panel that scrolls. */
class Surface {
  /** @param {string} label @param {() => void} paint */
  constructor(label, paint) {
    this.canvas = make("canvas");
    this.sheet = make("div", {}, this.canvas);
    this.element = make("div", {
      class: "panel surface", tabindex: 0, role: "application", "aria-label": label,
      scroll: () => this.redraw(), blur: () => showTooltip(null), pointerleave: () => showTooltip(null),
    }, this.sheet);
    this.pen = this.canvas.getContext("2d");
    this.paint = paint;
    new ResizeObserver(() => this.redraw()).observe(this.element);
    darkScheme.addEventListener("change", () => this.redraw());
  }

  get width() { return this.element.clientWidth; }
  get height() { return this.element.clientHeight; }
  get top() { return this.element.scrollTop; }

  /** @param {number} height Of the whole picture. */
  resize(height) {
    this.sheet.style.height = `${height}px`;
    this.canvas.style.height = `${Math.min(height, this.height)}px`;
    this.redraw();
  }

  redraw() {
    this.pending ||= requestAnimationFrame(() => {
      const style = getComputedStyle(this.element), { width, height } = this;
      this.pending = 0;
      this.theme = Object.fromEntries(["panel", "ink", "muted", "line", "accent", "alarm", "summary", "tone"]
        .map(name => [name, style.getPropertyValue(`--${name}`)]));
      this.canvas.style.height = `${height}px`;
      this.canvas.width = width * devicePixelRatio;
      this.canvas.height = height * devicePixelRatio;
      this.pen.scale(devicePixelRatio, devicePixelRatio);
      this.pen.font = "11px monospace";
      this.pen.textBaseline = "middle";
      this.letter = this.pen.measureText("m").width;
      this.paint();
    });
  }

  /** @param {MouseEvent} event @returns {number[]} Its place in the picture. */
  locate(event) {
    const box = this.canvas.getBoundingClientRect();
    return [event.clientX - box.left, event.clientY - box.top + this.top];
  }

  /** Scrolls to a row, and puts the tooltip there. @type {(text: string, x: number, y: number) => void} */
  point(text, x, y) {
    this.element.scrollTop = clamp(this.top, y + 2 * ROW - this.height, y - 2 * ROW);
    const box = this.element.getBoundingClientRect();
    showTooltip(text, box.left + x, box.top + y - this.top + 6);
    this.redraw();
  }

  /** The same for a name in every picture. @type {(name: number) => string} */
  colour(name) {
    const hues = [200, 28, 150, 262, 48, 178, 338, 95, 222, 12];
    return `hsl(${hues[name % hues.length]} ${this.theme.tone})`;
  }

  /** @type {(colour: string, x: number, y: number, width: number, height: number) => void} */
  fill(colour, x, y, width, height) {
    this.pen.fillStyle = colour;
    this.pen.fillRect(x, y, width, height);
  }

  /** As much as fits, in the row at `y`. @type {(text: string, x: number, y: number, width: number, colour?: string) => void} */
  write(text, x, y, width, colour = this.theme.ink) {
    const room = Math.floor((width - 8) / this.letter);
    if (room < 3) return;
    this.pen.fillStyle = colour;
    this.pen.fillText(text.length > room ? `${text.slice(0, room - 1)}…` : text, x + 4, y + ROW / 2, width - 6);
  }

  /** @type {(x: number, y: number, width: number) => void} */
  outline(x, y, width) {
    this.pen.strokeStyle = this.theme.ink;
    this.pen.strokeRect(x + 0.5, y + 0.5, Math.max(width - 1, 1), ROW - 2);
  }
}
