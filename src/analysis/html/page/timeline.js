// Each thread's events and slices over time. Only the rows and the time in view are drawn.

class Timeline {
  static GUTTER = 170;
  static AXIS = 24;

  constructor() {
    const { tracks, hidden, kept, shift } = data.timeline;
    const button = (text, label, click) => make("button", { "aria-label": label, click }, text);

    this.tracks = tracks.map(unpackTrack).filter(track => track.cells.length || track.rows.length > 1)
      .sort((a, b) => a.pid - b.pid);
    this.length = Math.max(data.timeline.duration, 10);
    this.surface = new Surface("Timeline", () => this.paint());
    this.status = make("output");

    const section = addSection("timeline", "Timeline", this.status,
      searchBox("Filter threads", query => this.filter(query)),
      button("+", "Zoom in", () => this.zoom(0.5)), button("−", "Zoom out", () => this.zoom(2)),
      button("Reset", "Reset", () => this.show(0, this.length)));
    if (hidden || shift) {
      section.append(caveat(`Summarised: events are counted in steps of ${duration(2 ** shift)}.` + (!hidden ? "" :
        ` ${count(kept)} of the longest slices are drawn, and ${count(hidden)} others are grey.`) +
        " For more detail, make a report with --begin and --end."));
    }
    section.append(this.surface.element, make("p", { class: "hint" },
      "Drag to pan, Ctrl and the wheel to zoom, double-click to fit a slice. " +
      "Keys: + and − zoom, A and D pan, arrows select, Enter fits, Escape resets."));
    this.listenToPointer();
    this.surface.element.addEventListener("keydown", event => this.press(event));
    this.filter("");
    this.show(0, this.length);
  }

  /** Pixels for each nanosecond. */
  get scale() { return Math.max(this.surface.width - Timeline.GUTTER - 8, 1) / this.span; }

  /** @type {(time: number) => number} */
  x(time) { return clamp(Timeline.GUTTER + (time - this.start) * this.scale, Timeline.GUTTER, this.right); }

  /** @type {(x: number) => number} */
  time(x) { return this.start + (x - Timeline.GUTTER) / this.scale; }

  /** @param {string} query */
  filter(query) {
    this.rows = this.tracks.filter(track => track.label.toLowerCase().includes(query)).flatMap(track => track.rows);
    this.selected = null;
    this.surface.resize(Timeline.AXIS + ROW * this.rows.length + 4);
  }

  /** @type {(start: number, span: number) => void} */
  show(start, span) {
    this.span = clamp(span, 10, this.length);
    this.start = clamp(start, 0, this.length - this.span);
    this.status.textContent = `${duration(this.span)} from ${moment(this.start, this.span / 100)}`;
    this.surface.redraw();
  }

  /** @type {(factor: number, around?: number) => void} */
  zoom(factor, around = this.start + this.span / 2) {
    const span = clamp(this.span * factor, 10, this.length);
    this.show(around - (around - this.start) * span / this.span, span);
  }

  /** @param {Slice|Cell} item */
  fit({ start, end }) {
    const margin = Math.max((end - start) / 20, 50);
    this.show(start - margin, end - start + 2 * margin);
  }

  paint() {
    const { surface, rows } = this, { theme, top, height, width } = surface;
    const last = Math.min(rows.length, Math.ceil((top + height) / ROW));
    // Reading the panel's size for each of many slices would be slow.
    const scale = this.scale, right = width - 8, start = this.start;
    const x = time => clamp(Timeline.GUTTER + (time - start) * scale, Timeline.GUTTER, right);

    this.right = right;
    for (let at = Math.floor(top / ROW); at < last; at++) {
      const row = rows[at], y = Timeline.AXIS + at * ROW - top;
      if (row.kind < 0) {
        surface.fill(theme.line, 0, y, width, 1);
        surface.write(row.track.label, 4, y, Timeline.GUTTER - 4);
        this.paintEvents(row, y, x);
      } else {
        if (rows[at - 1].kind !== row.kind) surface.write(KINDS[row.kind], 16, y, Timeline.GUTTER - 16, theme.muted);
        this.paintSlices(row, y, x);
      }
      if (this.selected?.at === at) {
        const { item } = this.selected;
        surface.outline(x(item.start), y, x(item.end) - x(item.start));
      }
    }
    this.paintAxis();
    this.paintMarks();
  }

  /** @type {(items: {start: number}[], visit: (item: any) => void) => void} */
  eachInView(items, visit) {
    for (let at = indexAt(items, this.start); items[at]?.start <= this.start + this.span; at++)
      if (Math.max(items[at].end, items[at].until ?? 0) >= this.start) visit(items[at]);
  }

  /** @type {(row: Row, y: number, x: (time: number) => number) => void} */
  paintEvents(row, y, x) {
    const pixels = new Float64Array(this.right + 1);
    this.eachInView(row.items, cell => {
      const from = Math.floor(x(cell.start)), to = Math.floor(x(cell.end));
      for (let at = from; at <= to; at++) pixels[at] += cell.events / (to - from + 1);
    });
    const most = pixels.reduce((a, b) => Math.max(a, b), 0);
    this.surface.pen.fillStyle = this.surface.theme.accent;
    pixels.forEach((events, at) => {
      const height = 3 + (ROW - 8) * events / most;
      if (events) this.surface.pen.fillRect(at, y + ROW - 2 - height, 1, height);
    });
  }

  /** @type {(row: Row, y: number, x: (time: number) => number) => void} */
  paintSlices(row, y, x) {
    const { surface } = this;
    let painted = 0;
    // Of the many that may share a pixel, one is enough.
    const block = (from, to, colour) => {
      if (to <= painted) return;
      surface.fill(colour(), from, y, to - from > 4 ? to - from - 1 : Math.max(to - from, 1), ROW - 1);
      painted = Math.max(to, Math.floor(from) + 1);
    };

    this.eachInView(row.track.summaries, cell => {
      if (cell.depths[row.kind] > row.depth) block(x(cell.start), x(cell.until), () => surface.theme.summary);
    });
    painted = 0;
    this.eachInView(row.items, slice => {
      const from = x(slice.start), to = x(slice.end);
      block(from, to, () => surface.colour(slice.name));
      if (to - from > 24) surface.write(data.names[slice.name], from, y, to - from);
      if (slice.isUnbalanced && to - from > 12 && to < this.right) surface.fill(surface.theme.muted, to - 2, y, 2, ROW - 1);
    });
  }

  paintAxis() {
    const { surface } = this, { theme, width } = surface;
    const least = Math.max(120 / this.scale, 1), power = 10 ** Math.floor(Math.log10(least));
    const step = power * [1, 2, 5, 10].find(factor => power * factor >= least);

    surface.fill(theme.panel, 0, 0, width, Timeline.AXIS);
    surface.fill(theme.line, 0, Timeline.AXIS, width, 1);
    for (let tick = Math.ceil(this.start / step), left = 64; left-- && tick * step < this.start + this.span; tick++) {
      const x = Math.round(this.x(tick * step)), text = moment(tick * step, step);
      surface.fill(theme.line, x, 4, 1, Timeline.AXIS - 4);
      if (x + 8 + text.length * surface.letter < width) surface.write(text, x, 3, 200, theme.muted);
    }
  }

  paintMarks() {
    const { surface } = this, { theme, height, pen } = surface, end = this.start + this.span;
    const bands = new Path2D();

    for (const [from, to] of data.timeline.losses) {
      if (to < this.start || from > end) continue;
      const x = this.x(from), width = Math.max(this.x(to) - x, 2);
      surface.fill(theme.alarm, x, Timeline.AXIS - 3, width, 3);
      bands.rect(x, Timeline.AXIS, width, height);
    }
    pen.globalAlpha = 0.15;
    pen.fill(bands);
    pen.globalAlpha = 1;
    for (const [time] of data.timeline.crashes) {
      if (time < this.start || time > end) continue;
      const x = this.x(time), left = Math.min(x, surface.width - 48);
      surface.fill(theme.alarm, x - 1, 3, 2, height);
      surface.fill(theme.alarm, left, 3, 44, ROW);
      surface.write("crash", left, 3, 48, theme.panel);
    }
  }

  /** @type {(event: MouseEvent) => {item?: Slice|Cell, text: string}} */
  find(event) {
    const [x, y] = this.surface.locate(event), time = this.time(x), slack = 3 / this.scale;
    const row = y - this.surface.top >= Timeline.AXIS && this.rows[Math.floor((y - Timeline.AXIS) / ROW)];
    const covers = (start, end, by = slack) => time >= start - by && time <= end + by;
    const near = items => items.slice(indexAt(items, time), indexAt(items, time) + 2);

    if (x < Timeline.GUTTER) return { text: row ? row.track.label : "" };
    const item = row && (near(row.items).find(({ start, end }) => covers(start, end, 0)) ??
      near(row.items).find(({ start, end }) => covers(start, end)) ??
      near(row.track.summaries).find(cell => cell.depths[row.kind] > row.depth && covers(cell.start, cell.until)));
    const loss = data.timeline.losses.find(([start, end]) => covers(start, end));
    const crash = data.timeline.crashes.find(([at]) => covers(at, at));
    return { item, text: [
      item && describeItem(row, item), loss && `Lost here: ${describeLoss(loss[2], loss[3])}`,
      crash && `Crash in ${this.tracks.find(track => track.number === crash[1]).label}`,
    ].filter(Boolean).join("\n") };
  }

  listenToPointer() {
    const { canvas } = this.surface;
    let grip = null;

    canvas.addEventListener("pointerdown", event => {
      if (event.button) return;
      grip = { x: event.clientX, start: this.start };
      canvas.setPointerCapture(event.pointerId);
    });
    canvas.addEventListener("lostpointercapture", () => { grip = null; });
    canvas.addEventListener("pointermove", event => {
      if (grip) this.show(grip.start + (grip.x - event.clientX) / this.scale, this.span);
      showTooltip(grip ? null : this.find(event).text, event.clientX, event.clientY);
    });
    canvas.addEventListener("dblclick", event => {
      const { item } = this.find(event);
      if (item) this.fit(item);
    });
    canvas.addEventListener("wheel", event => {
      if (event.ctrlKey || event.metaKey)
        this.zoom(Math.exp(clamp(event.deltaY, -40, 40) / 100), this.time(this.surface.locate(event)[0]));
      else if (Math.abs(event.deltaX) > Math.abs(event.deltaY))
        this.show(this.start + event.deltaX / this.scale, this.span);
      else return;
      event.preventDefault();
    }, { passive: false });
  }

  /** Moves the selection by rows or along its row. @type {(down: number, along: number) => void} */
  select(down, along) {
    const old = this.selected;
    let at = old ? old.at + down : Math.floor(this.surface.top / ROW);
    while (this.rows[at]?.items.length === 0) at += down || 1;
    const row = this.rows[at];
    if (!row) return;

    const from = old?.at === at ? old.index : indexAt(row.items, old ? old.item.start : this.start);
    const index = clamp(from + (old ? along : 0), 0, row.items.length - 1), item = row.items[index];
    this.selected = { at, index, item };
    if (item.end < this.start || item.start > this.start + this.span) this.show(item.start - this.span / 2, this.span);
    this.surface.point(describeItem(row, item), this.x(item.start), Timeline.AXIS + at * ROW);
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const around = this.selected && clamp(this.selected.item.start, this.start, this.start + this.span);
    const zoom = factor => () => this.zoom(factor, around ?? undefined);
    const pan = part => () => this.show(this.start + part * this.span, this.span);
    const action = {
      "+": zoom(0.5), "=": zoom(0.5), w: zoom(0.5), "-": zoom(2), s: zoom(2), a: pan(-0.2), d: pan(0.2),
      arrowup: () => this.select(-1, 0), arrowdown: () => this.select(1, 0),
      arrowleft: () => this.select(0, -1), arrowright: () => this.select(0, 1),
      enter: () => this.selected && this.fit(this.selected.item),
      escape: () => { this.selected = null; this.show(0, this.length); },
    }[event.key.toLowerCase()];

    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    showTooltip(null);
    action();
  }
}
