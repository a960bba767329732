"""The time from an event's timestamp until a reader of `furrow tail`'s pipe has its line."""

import json
import time

from harness import Bench, background, read_line
from results import Table, middle, number
from tracers import Tracer, furrow_with, running

PROGRAM = """
#include <furrow.h>
#include <stdlib.h>
#include <unistd.h>

FURROW_EVENT(bench, tick, FURROW_INT(int, seq));

int main(int count, char **words)
{
    for (int seq = 0; count > 1 && seq < atoi(words[1]); seq++) {
        FURROW_TRACE(bench, tick, seq);
        usleep(7000);
    }
}
"""

CASES = {"disk": ("To disk", "--output={}"), "memory": ("Flight recorder", "--snapshot"),
         "none": ("No output", "--no-output")}


def delays(tracer: Tracer, option: str, events: int) -> list[float]:
    """In milliseconds."""
    with running(tracer) as on:
        on.command("create", option.format(on.output))
        on.command("enable-event", "--userspace", "bench:tick")
        on.command("start")
        with background(tracer.cli, "tail", "--json", env=on.env) as tail:
            read_line(tail.stderr)
            with background(tracer.workload, events, env=on.env):
                arrivals = [(read_line(tail.stdout), time.time_ns()) for _ in range(events)]
    return [(now - json.loads(line)["time_ns"]) / 1e6 for line, now in arrivals]


def measure(bench: Bench) -> list[Table]:
    tracer = furrow_with(bench, bench.build_text("ticks", PROGRAM))
    table = Table("ms until the line")
    for label, option in bench.chosen(CASES).values():
        found = delays(tracer, option, bench.size(500))
        table.rows[label] = {"Median": middle(found), "Longest": number(max(found))}
    return [table]
