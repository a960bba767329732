"""What a call costs while several threads trace at once, beside LTTng."""

from functools import partial
from statistics import fmean, median

from harness import Bench, Figures
from results import Table, number, ratio, versus
from tracers import CALLS, Tracer, rivals, running

CASES = {"1": "1 thread", "2": "2 threads", "64": "64 threads"}


def once(bench: Bench, threads: int, tracer: Tracer) -> Figures:
    with running(tracer) as on:
        floor = median(on.work("clock", 1, 5, CALLS))
        on.start_flight_recorder()
        # One long round and its mean, so that preemption in mid-event is part of the figure.
        cost = fmean(on.work("ints", threads, 1, bench.size(64 * CALLS) // threads))
        on.snapshot()
    return {"cost": cost, "floor": floor}


def measure(bench: Bench) -> list[Table]:
    tracers = rivals(bench)
    table = Table("ns of CPU for a call")
    for threads, label in bench.chosen(CASES).items():
        theirs, ours = bench.in_turns(tracers, partial(once, bench, int(threads))).values()
        table.rows[label] = versus("LTTng", theirs["cost"], ours["cost"])
        table.rows[label]["Multiple of the floor"] = number(ratio(ours["cost"], ours["floor"]))
    return [table]
