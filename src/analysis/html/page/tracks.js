// Unpacks the timeline's threads into rows. The first row of each shows its events.

/**
 * @typedef {{start: number, end: number, events: number, hidden: number, until: number, depths: number[]}} Cell
 * @typedef {{start: number, end: number, name: number, isUnbalanced: boolean}} Slice
 * @typedef {{label: string, number: number, cells: Cell[], summaries: Cell[], rows: Row[]}} Track
 * @typedef {{track: Track, kind: number, depth: number, items: (Slice|Cell)[]}} Row Of cells if `kind` is -1.
 */

/** Deeper calls than this have no row, unless one of them was kept. */
const MAX_SUMMARY_DEPTH = 64;

/** @type {(packed: number[]) => Cell[]} */
function unpackCells(packed) {
  const cells = [];
  for (let at = 0, start = 0; at < packed.length;) {
    start += packed[at++];
    const cell = { start, end: start + packed[at++], events: packed[at++], hidden: packed[at++] };
    if (cell.hidden) {
      cell.until = start + packed[at++];
      cell.depths = packed.slice(at, at += KINDS.length);
    }
    cells.push(cell);
  }
  return cells;
}

/** @type {(packed: number[]) => Slice[]} */
function unpackSlices(packed) {
  const slices = [];
  for (let at = 2, start = 0; at < packed.length; at += 3) {
    start += packed[at];
    slices.push({ start, end: start + packed[at + 1], name: packed[at + 2] >> 1, isUnbalanced: !!(packed[at + 2] & 1) });
  }
  return slices;
}

/** @type {(packed: Object, number: number) => Track} */
function unpackTrack(packed, number) {
  const cells = unpackCells(packed.cells), summaries = cells.filter(cell => cell.hidden);
  const label = packed.is_rest ? "later threads" :
    `${packed.name || (packed.is_guess ? "stream" : "thread")} ${packed.is_guess ? `#${number}` : packed.tid}`;
  const track = { label, number, pid: packed.is_rest ? Number.MAX_VALUE : packed.pid, cells, summaries, rows: [] };

  track.rows.push({ track, kind: -1, depth: 0, items: cells });
  KINDS.forEach((_, kind) => {
    const kept = new Map(packed.rows.filter(row => row[0] === kind).map(row => [row[1], unpackSlices(row)]));
    const deepest = summaries.reduce((depth, cell) => Math.max(depth, cell.depths[kind]), 0);
    for (let depth = 0; depth < Math.min(deepest, MAX_SUMMARY_DEPTH); depth++)
      if (!kept.has(depth)) kept.set(depth, []);
    for (const depth of [...kept.keys()].sort((a, b) => a - b))
      track.rows.push({ track, kind, depth, items: kept.get(depth) });
  });
  return track;
}

/** The index of the last item that starts at `time` or before, or else 0. @type {(items: {start: number}[], time: number) => number} */
function indexAt(items, time) {
  let low = 0;
  for (let high = items.length; high - low > 1;) {
    const middle = (low + high) >> 1;
    if (items[middle].start <= time) low = middle;
    else high = middle;
  }
  return low;
}

/** @type {(row: Row, item: Slice|Cell) => string} */
function describeItem(row, item) {
  const where = `at ${moment(item.start, 1)} in ${row.track.label}`, length = duration(item.end - item.start);
  if (item.name === undefined) {
    return `${plural(item.events, "event")}${item.end > item.start ? ` in ${length}` : ""}\n` +
      `${item.hidden ? `${plural(item.hidden, "short slice")}, summarised\n` : ""}${where}`;
  }
  return `${data.names[item.name]}\n${KINDS[row.kind]}, ${length}` +
    `${item.isUnbalanced ? " or more: its end was not seen" : ""}\n${where}`;
}

/** @type {(events: number, packets: number) => string} */
const describeLoss = (events, packets) =>
  [events && plural(events, "event"), packets && plural(packets, "packet")].filter(Boolean).join(" and ") ||
  "an unknown number of events";
