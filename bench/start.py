"""The time that a tracer adds to a short program with 100 event classes, beside LTTng."""

from functools import partial
from pathlib import Path
from statistics import median

from harness import Bench, Figures, expect_events, numbers, run
from results import Table, middle, verdict, versus
from tracers import Tracer, rivals, running

CLASSES = 100
CASES = {"idle": "With no session", "recorded": "Recorded", "dump": "With the state dump too"}

HEADER = """
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER bench
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "classes.h"
#if !defined(CLASSES_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define CLASSES_H
#include <lttng/tracepoint.h>
{}
#endif
#include <lttng/tracepoint-event.h>
"""
CLASS = """
LTTNG_UST_TRACEPOINT_EVENT(bench, event{}, LTTNG_UST_TP_ARGS(int, id, const char *, name),
    LTTNG_UST_TP_FIELDS(lttng_ust_field_integer(int, id, id) lttng_ust_field_string(name, name)))
"""
PROGRAM = """
#ifdef LTTNG_API
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "classes.h"
#else
#define lttng_ust_tracepoint(...) (void)0
#endif

int main(int count, char **words)
{{
    {}
}}
"""


def write_source(directory: Path) -> Path:
    """Each class has a call site. With no argument, the program reaches one of them."""
    calls = (f"if (count == {index + 1}) lttng_ust_tracepoint(bench, event{index}, count, *words);"
             for index in range(CLASSES))
    (directory / "classes.h").write_text(HEADER.format("".join(map(CLASS.format, range(CLASSES)))))
    (directory / "classes.c").write_text(PROGRAM.format("\n".join(calls)))
    return directory / "classes.c"


def once(launcher: Path, bare: Path, starts: int, case: str, tracer: Tracer) -> Figures:
    with running(tracer) as on:
        if case != "idle":
            on.start_stream(buffers=4)
        if case == "dump":
            on.command("enable-event", "--userspace", "--channel=bench", "lttng_ust_statedump:*")
        on.work()  # From now on the rings exist, and the classes are known.
        spans = numbers(launcher, starts, bare, tracer.workload, env=on.env)
        if case != "idle":
            on.command("destroy")
            text = run("babeltrace2", on.output)
            for name in ["bench:event0:", *(["statedump:end:"] if case == "dump" else [])]:
                expect_events(f"{tracer.cli}, {name}", text.count(name), starts + 1)
    return {"bare": median(spans[0::2]) / 1e6,
            "added": (median(spans[1::2]) - median(spans[0::2])) / 1e6}


def measure(bench: Bench) -> list[Table]:
    source = write_source(bench.directory)
    tracers = rivals(bench, source)
    launch = partial(once, bench.build("launch", "launch.c"), bench.build("bare", source),
                     bench.size(50))
    table = Table("ms added to a run")
    for case, label in bench.chosen(CASES).items():
        theirs, ours = bench.in_turns(tracers, partial(launch, case)).values()
        table.rows[label] = (versus("LTTng", theirs["added"], ours["added"])
                             | verdict(median(ours["added"]), "< 1 ms")
                             | {"A run with no tracer": middle(ours["bare"])})
    return [table]
