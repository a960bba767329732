// The call tree of all threads, with callers above what they call.

/**
 * @typedef {{name: number, text: string, calls: number, self: number, total: number, start: number,
 *   depth: number, parent: ?Frame, children: Frame[]}} Frame
 */

/** Functions and spans cover the same time, so each has a tree. @type {(kind: number) => Frame[]} */
function flameFrames(kind) {
  const root = { name: 0, text: "all", calls: 0, self: 0, total: 0, start: 0, depth: 0, parent: null, children: [] };
  const frames = new Map([[0, root]]);
  for (const [number, above, name, itsKind, calls, self, total] of data.flame.frames) {
    const parent = frames.get(above);
    if (itsKind !== kind || !parent || !total) continue;
    const frame = { name, text: data.names[name], calls, self, total, depth: parent.depth + 1, parent, children: [] };
    frames.set(number, frame);
    parent.children.push(frame);
    if (parent === root) root.total += total;
  }
  // Parents come first, so one pass places everything.
  for (const frame of frames.values()) {
    let start = frame.start;
    for (const child of frame.children.sort((a, b) => b.total - a.total)) {
      child.start = start;
      start += child.total;
    }
  }
  return [...frames.values()];
}

/** @type {(id: string, title: string, kind: number) => void} */
function addFlameGraph(id, title, kind) {
  const frames = flameFrames(kind), root = frames[0];
  if (!root.total) return;
  const surface = new Surface(title, paint), status = make("output");
  const percent = ns => `${(100 * ns / root.total).toFixed(1)}%`;
  const left = frame => Math.max(0, (frame.start - zoomed.start) / zoomed.total * surface.width);
  const width = frame => Math.min(1, frame.total / zoomed.total) * surface.width;
  let zoomed = root, selected = null, query = "", drawn = [];

  function paint() {
    const { theme, top, height } = surface;
    drawn = [zoomed];
    for (const frame of drawn)
      for (const child of frame.children) if (width(child) >= 0.5) drawn.push(child);
    for (let frame = zoomed.parent; frame; frame = frame.parent) drawn.push(frame);
    for (const frame of drawn) {
      const x = left(frame), y = frame.depth * ROW - top;
      if (y < -ROW || y > height) continue;
      const isPlain = query ? !frame.matches : frame === root || frame.depth < zoomed.depth;
      surface.fill(isPlain ? theme.line : surface.colour(frame.name), x, y, Math.max(width(frame) - 1, 0.5), ROW - 1);
      surface.write(frame.text, x, y, width(frame));
      if (frame === selected) surface.outline(x, y, width(frame));
    }
  }

  function update() {
    let matched = 0;
    for (const frame of frames.slice(1)) {
      frame.matches = frame.text.toLowerCase().includes(query);
      frame.isCounted = frame.matches || frame.parent.isCounted;
      if (frame.matches && !frame.parent.isCounted) matched += frame.total;
    }
    status.textContent = `${zoomed.text}: ${duration(zoomed.total)}${query && `, ${percent(matched)} of all matches`}`;
    surface.redraw();
  }

  /** @type {(frame: ?Frame) => void} */
  function zoom(frame) {
    zoomed = frame ?? zoomed;
    update();
  }

  /** @type {(frame: ?Frame) => ?string} */
  const describe = frame => frame && `${frame.text}\n${duration(frame.total)}, ${percent(frame.total)}` +
    (frame === root ? "" : `\n${duration(frame.self)} itself, ${plural(frame.calls, "call")}`);

  /** @type {(event: MouseEvent) => ?Frame} */
  function frameAt(event) {
    const [x, y] = surface.locate(event), depth = Math.floor(y / ROW);
    return drawn.find(frame => frame.depth === depth && x >= left(frame) && x < left(frame) + width(frame));
  }

  surface.canvas.addEventListener("click", event => zoom(frameAt(event)));
  surface.canvas.addEventListener("pointermove",
    event => showTooltip(describe(frameAt(event)), event.clientX, event.clientY));
  surface.element.addEventListener("keydown", event => {
    const from = selected ?? zoomed, siblings = from.parent?.children ?? [], at = siblings.indexOf(from);
    const moves = { ArrowUp: from.parent, ArrowDown: from.children[0], ArrowLeft: siblings[at - 1],
      ArrowRight: siblings[at + 1], Enter: from, Escape: root };
    if (!(event.key in moves) || event.altKey) return;
    event.preventDefault();
    selected = moves[event.key] ?? from;
    if (event.key === "Enter" || selected.depth <= zoomed.depth) zoom(selected);
    surface.point(describe(selected), left(selected), selected.depth * ROW);
  });

  const section = addSection(id, title, status, searchBox("Search", text => { query = text; update(); }),
    make("button", { click: () => { selected = null; zoom(root); } }, "Reset"));
  if (data.flame.least) section.append(caveat(`Summarised: paths under ${duration(data.flame.least)} are left out.`));
  section.append(surface.element,
    make("p", { class: "hint" }, "Click to zoom. Keys: arrows select, Enter zooms, Escape resets."));
  surface.resize(ROW * (1 + frames.reduce((deepest, frame) => Math.max(deepest, frame.depth), 0)));
  update();
}
