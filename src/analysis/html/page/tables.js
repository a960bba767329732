// The report's lists as tables that sort and filter, and the histograms of their rows.

/** @typedef {[string, string, ((value: number) => string)?]} Column Member, heading, format unless text. */

const NAME = ["name", "Name"], CALLS = ["calls", "Calls", count], TOTAL = ["total_ns", "Total", duration];
const PID = ["pid", "PID", String], LONGEST = ["max_ns", "Maximum", duration];
const LATENCIES = [["median_ns", "Median", duration], ["p99_ns", "99th percentile", duration], LONGEST];
const UNBALANCED = ["unbalanced", "Unbalanced", count];
const CALL_COLUMNS = [NAME, CALLS, ["self_ns", "Self", duration], TOTAL, ...LATENCIES, UNBALANCED];

/** Each is a section: its id, its title, the member that orders it, and its columns. */
const TABLES = [
  ["functions", "Functions", "self_ns", CALL_COLUMNS],
  ["spans", "Spans", "self_ns", CALL_COLUMNS],
  ["allocations", "Allocations never freed", "bytes", [["site", "Call site"], ["process", "Process"], PID,
    ["blocks", "Blocks", count], ["bytes", "Size", bytes], ["allocations", "Allocations", count]]],
  ["locks", "Lock waits", "total_ns", [NAME, CALLS, TOTAL, ...LATENCIES, UNBALANCED]],
  ["syscalls", "System calls", "total_ns",
    [NAME, CALLS, ["errors", "Errors", count], TOTAL, ...LATENCIES, UNBALANCED]],
  ["off_cpu", "Off the CPU", "total_ns", [NAME, PID, ["tid", "TID", String], ["switches", "Switches", count],
    TOTAL, ["preempted_ns", "Preempted", duration], ["sleeping_ns", "Sleeping", duration],
    ["blocked_ns", "Blocked", duration], LONGEST]],
  ["events", "Events", "count", [NAME, ["count", "Count", count], ["per_second", "Per second", count]]],
];

/** Each power of two is a column, or several are if there are few. @type {(row: Object) => HTMLElement} */
function histogram(row) {
  const octave = ns => Math.log2(Math.max(ns, 1));
  const low = Math.floor(octave(row.histogram[0][0])), high = Math.floor(octave(row.histogram.at(-1)[0])) + 1;
  const parts = [16, 8, 4, 2].find(each => each * (high - low) <= 48) ?? 1, calls = new Array((high - low) * parts).fill(0);
  const edge = column => 2 ** (low + Math.floor(column / parts)) * (1 + column % parts / parts);
  for (const [from, , number] of row.histogram)
    calls[Math.max(0, calls.findLastIndex((_, column) => edge(column) <= from))] += number;

  const most = Math.max(...calls);
  const columns = calls.map((number, column) => make("div", {
    // The slow calls are few, and are what one looks for, so none may vanish.
    style: `--share: ${number && Math.max(4, 100 * number / most)}%`,
    pointermove: event => showTooltip(
      `${plural(number, "call")}\n${duration(edge(column))} to ${duration(edge(column + 1))}`,
      event.clientX, event.clientY),
  }));
  return make("figure", { class: "panel", pointerleave: () => showTooltip(null) },
    make("figcaption", {}, row.name),
    make("div", { class: "hint" }, `${plural(row.calls, "call")}, median ${duration(row.median_ns ?? 0)}`),
    make("div", { class: "columns", role: "img", "aria-label": "Calls by duration" }, ...columns),
    make("div", { class: "axis hint" }, make("span", {}, duration(edge(0))),
      make("span", {}, duration(edge(calls.length)))));
}

/** @type {(id: string, title: string, main: string, columns: Column[]) => void} */
function addTable(id, title, main, columns) {
  const found = data.findings[id];
  if (!found) return;
  const rows = found.sites ?? found, all = found.sites_count ?? data.findings[`${id}_count`];
  const most = Math.max(1, ...rows.map(row => row[main]));
  const body = make("tbody"), histograms = make("div", { class: "histograms" });
  const more = make("button", { click: () => { shown *= 10; fill(); } });
  let order = main, sign = -1, query = "", shown = 20;

  columns = columns.filter(column => column !== UNBALANCED || rows.some(row => row.unbalanced));
  const headings = columns.map(([key, heading, format]) => make("th", { class: format ? "" : "text" },
    make("button", { click: () => {
      sign = order === key ? -sign : format ? -1 : 1;
      order = key;
      fill();
    } }, heading)));

  /** @type {(row: Object, column: Column) => HTMLElement} */
  function cell(row, [key, , format]) {
    if (!format) return make("td", { class: "text", title: row.module ?? "" }, row[key] ?? "");
    return make("td", key === main ? { class: "share", style: `--share: ${100 * row[key] / most}%` } : {},
      row[key] == null ? "" : format(row[key]));
  }

  function fill() {
    const chosen = rows.filter(row => row[columns[0][0]].toLowerCase().includes(query))
      .sort((a, b) => sign * ((a[order] > b[order]) - (a[order] < b[order])));
    columns.forEach(([key], at) => {
      headings[at].ariaSort = key !== order ? null : sign < 0 ? "descending" : "ascending";
    });
    body.replaceChildren(...chosen.slice(0, shown)
      .map(row => make("tr", {}, ...columns.map(column => cell(row, column)))));
    histograms.replaceChildren(...chosen.filter(row => row.calls > 1 && row.histogram?.length)
      .slice(0, 8).map(histogram));
    more.hidden = chosen.length <= shown;
    more.textContent = `Show more of the ${count(chosen.length)}`;
  }

  const section = addSection(id, title, searchBox("Filter", text => { query = text; fill(); }));
  if (found.sites) {
    section.append(make("p", {}, `${bytes(found.unfreed_bytes)} in ${plural(found.unfreed_blocks, "block")}, ` +
      `of ${bytes(found.bytes)} in ${plural(found.allocations, "allocation")}.`));
  }
  if (all) section.append(caveat(`These are the first ${count(rows.length)} of ${count(all)}. --json has them all.`));
  section.append(make("div", { class: "panel" },
    make("table", {}, make("thead", {}, make("tr", {}, ...headings)), body)), more, histograms);
  fill();
}
