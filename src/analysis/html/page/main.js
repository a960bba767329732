// Puts the page together, with what went wrong first.

function addOverview() {
  const { trace, loss, notes = [] } = data.findings, main = document.querySelector("main");
  // The folders that a session makes inside its output say nothing about which trace this is.
  const nameOf = path => path.replace(/\/(kernel|ust\/(uid|pid)\/.*)$/, "").split("/").findLast(Boolean) ?? path;
  const names = [...new Set(trace.paths.map(nameOf))];
  const title = names.slice(0, 3).join(", ") + (names.length > 3 ? " and others" : "");
  const isLossy = loss && (loss.events || loss.packets || loss.uncounted);
  const fact = (name, value, style = "") => make("div", { class: style }, make("dt", {}, name), make("dd", {}, value));

  document.title = `${title} – furrow report`;
  main.append(make("h1", { title: trace.paths.join("\n") }, title), make("dl", {},
    fact("Events", count(trace.events)), fact("Duration", duration(trace.duration_ns ?? 0)),
    fact("Threads", count(trace.threads ?? 0)),
    isLossy ? fact("Lost", (loss.uncounted && (loss.events || loss.packets) ? "more than " : "") +
      describeLoss(loss.events, loss.packets), "alarm") : fact("Lost", "nothing"),
    trace.overhead_ns ? fact("Tracer's cost, taken out", `${duration(trace.overhead_ns)} an event`) : "",
    trace.events ? fact("Began", `${new Date(trace.begin_ns / 1e6).toISOString().slice(0, 19).replace("T", " ")} UTC`) : ""),
  ...notes.map(caveat));
}

function addCrashes() {
  const { crashes, crashes_count: all } = data.findings;
  if (!crashes?.length) return;
  const section = addSection("crashes", "Crashes");
  if (all) section.append(caveat(`These are the first ${count(crashes.length)} of ${count(all)}.`));
  for (const crash of crashes) {
    section.append(make("p", { class: "alarm" },
      `${crash.process || "Process"} (PID ${crash.pid}, thread ${crash.tid}): ${crash.cause || crash.signal}`));
    if (crash.stack?.length) section.append(make("pre", {}, crash.stack.join("\n")));
  }
}

addOverview();
addCrashes();
if (data.timeline.tracks.length) new Timeline();
addFlameGraph("flame", "Flame graph", KINDS.indexOf("function"));
addFlameGraph("span-flame", "Flame graph of spans", KINDS.indexOf("span"));
for (const table of TABLES) addTable(...table);
