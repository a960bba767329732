"""The highest rate of events that reaches the disk with none lost, beside LTTng."""

import os
import shutil
from functools import partial
from statistics import median

from harness import Bench, BenchError, Figures, expect_events, warm_memory
from results import Table, versus
from tracers import Running, Tracer, rivals, running

CPUS = len(os.sched_getaffinity(0))
CASES = {"one": ("One writer", 1), "all": ("A writer for each CPU", CPUS)}
HALVINGS = 4


def trial(bench: Bench, on: Running, writers: int, rate: float) -> tuple[int, float, bool]:
    """The events written, their rate, and whether all were kept. A rate of zero is no limit."""
    shutil.rmtree(on.output, ignore_errors=True)
    on.start_stream()
    warm_memory()
    report = on.work("pace", writers, bench.size(1000), int(rate / writers))
    on.command("stop")
    lost = on.discarded()
    on.command("destroy")
    events = int(sum(report[0::2]))
    return events, events / max(report[1::2]), not lost


def search(bench: Bench, writers: int, tracer: Tracer) -> Figures:
    with running(tracer) as on:
        events, ceiling, whole = trial(bench, on, writers, 0)
        best, low, high = ceiling if whole else 0.0, 0.0, ceiling
        kept = on.output.with_name("best")
        if whole:
            on.output.rename(kept)
        for _ in range(0 if whole else HALVINGS):
            asked = (low + high) / 2
            written, reached, held = trial(bench, on, writers, asked)
            low, high = (asked, high) if held else (low, asked)
            if held and reached > best:
                best, events = reached, written
                shutil.rmtree(kept, ignore_errors=True)
                on.output.rename(kept)
        if not best:
            raise BenchError(f"{tracer.cli} lost events even at {high:,.0f} a second")
        expect_events(tracer.cli, bench.count_many_events(kept), events)
    return {"rate": best / 1e6, "unpaced": whole}


def measure(bench: Bench) -> list[Table]:
    tracers = rivals(bench)
    table = Table("Millions of events a second")
    for label, writers in bench.chosen(CASES).values():
        found = bench.in_turns(tracers, partial(search, bench, writers))
        table.rows[label] = versus("LTTng", found["LTTng"]["rate"], found["furrow"]["rate"], "≥ 3",
                                   more_is_better=True)
        for name, series in found.items():
            table.rows[label][f"{name}'s limit"] = "writer" if median(series["unpaced"]) else "loss"
    return [table]
