"""How fast `furrow report` reads, beside babeltrace2's counter and on a very large trace."""

import json
import os
import re
from functools import partial
from pathlib import Path

from harness import Bench, BenchError, Figures, expect_events, run, timed
from results import Table, middle, number, versus

PROGRAM = """
#include <furrow.h>
#include <stdlib.h>

FURROW_EVENT(bench, pair, FURROW_INT(int, first), FURROW_INT(long, second));

static void leaf(void) { __asm__ volatile(""); }
static void branch(void) { leaf(); leaf(); leaf(); }

int main(int count, char **words)
{
    static void *blocks[4096];
    const int events = count > 2 ? atoi(words[2]) : 0;

    for (int i = 0; *words[1] == 't' && i < events; i++)
        FURROW_TRACE(bench, pair, i, i);
    for (int i = 0; *words[1] == 'f' && i < events; i += 8)
        branch();
    for (int i = 0; *words[1] == 'm' && i < events; i += 2) {
        free(blocks[i / 2 % 4096]);
        blocks[i / 2 % 4096] = malloc(i % 500);
    }
}
"""

CASES = {"tracepoints": "Tracepoints with two integers", "malloc": "`--malloc`",
         "functions": "`--functions`", "large": "Function calls"}


def record(bench: Bench, kind: str, events: int) -> Path:
    """The kind is `tracepoints`, or the name of an option of `furrow record`."""
    trace = bench.directory / kind
    if not trace.exists():
        program = bench.build_text("work", PROGRAM, "-O0", "-g", "-finstrument-functions",
                                   "-finstrument-functions-exclude-file-list=include/furrow")
        run(bench.furrow, "record", "-o", trace, *([] if kind == "tracepoints" else [f"--{kind}"]),
            program, kind, events)
    return trace


def multiply(trace: Path, large: Path, size: float, period_ns: int) -> int:
    """Links the streams into traces that follow each other, and says how many."""
    files = [path for path in trace.rglob("*") if path.is_file()]
    copies = int(size / sum(path.stat().st_size for path in files)) + 1
    for copy in range(copies):
        for path in files:
            target = large / f"{copy:06}" / path.relative_to(trace)
            target.parent.mkdir(parents=True, exist_ok=True)
            if path.name != "metadata":
                os.link(path, target)
                continue
            # With one UUID, the copies would be taken for the same packets.
            text = re.sub(r"\tuuid = .*\n", "", path.read_text(), count=1)
            target.write_text(re.sub(r"(?<=\toffset = )\d+",
                                     lambda offset: str(int(offset[0]) + copy * period_ns), text))
    return copies


def once(events: int, reader: tuple[list[object], str]) -> Figures:
    command, count = reader
    usage = timed(*command)
    if not re.search(count.format(events), usage.output):
        raise BenchError(f"{command[0]} did not find {events} events")
    return {"rate": events / usage.cpu_seconds / 1e6, "memory": usage.mebibytes}


def read_large(bench: Bench, trace: Path) -> Table:
    small, large = bench.report(trace)["trace"], bench.directory / "copies"
    gigabytes = 1 if bench.quick else 10
    copies = multiply(trace, large, gigabytes * 1e9, small["duration_ns"] + 10 * 10**9)
    usage = timed(bench.furrow, "report", "--json", large)
    events = json.loads(usage.output)["trace"]["events"]
    expect_events("the large trace", events, copies * small["events"])
    return Table("A large trace", {f"{gigabytes} GB of function calls": {
        "Millions of events": number(events / 1e6), "Seconds": number(usage.seconds),
        "Peak MiB": number(usage.mebibytes)}})


def measure(bench: Bench) -> list[Table]:
    table, size = Table("Millions of events for a second of CPU"), bench.size(2_000_000)
    for kind, label in bench.chosen(CASES).items():
        if kind == "large":
            return [table, read_large(bench, record(bench, "functions", size))]
        trace = record(bench, kind, size)
        readers: dict[str, tuple[list[object], str]] = {
            "babeltrace2": (["babeltrace2", trace, "-c", "sink.utils.counter", "-p", "step=+0"],
                            r"\b{} Event messages"),
            "furrow": ([bench.furrow, "report", "--json", trace], r'"events": {}\b')}
        theirs, ours = bench.in_turns(readers,
                                      partial(once, bench.count_many_events(trace))).values()
        table.rows[label] = (versus("babeltrace2", theirs["rate"], ours["rate"],
                                    more_is_better=True) | {"Peak MiB": middle(ours["memory"])})
    return [table]
