"""The percentiles of the time that single calls take, beside LTTng."""

from functools import partial
from statistics import median

from harness import Bench, Figures, expect_events
from results import Table, middle, versus
from tracers import CALLS, Tracer, rivals, running

RANKS = ("median", "99%", "99.9%")  # The workload prints these for each round.
CASES = {"memory": "In memory", "disk": "To disk"}


def settled(ranks: list[float]) -> Figures:
    """From the second half of the rounds, by when the writer has been round its ring."""
    late = ranks[len(ranks) // len(RANKS) // 2 * len(RANKS):]
    return {name: median(late[column::len(RANKS)]) for column, name in enumerate(RANKS)}


def once(bench: Bench, case: str, tracer: Tracer) -> Figures:
    rounds = bench.size(20)
    with running(tracer) as on:
        empty = settled(on.work("each-empty", 1, 2, CALLS))
        if case == "memory":
            on.start_flight_recorder()
            ranks = on.work("each", 1, rounds, CALLS)
            on.snapshot()
        else:
            on.start_stream()
            ranks = on.work("each", 1, rounds, CALLS)
            on.command("destroy")
            expect_events(tracer.cli, bench.count_many_events(on.output), rounds * CALLS)
    return (settled(ranks) | {"first": ranks[len(RANKS) - 1]}
            | {f"empty {name}": value for name, value in empty.items()})


def measure(bench: Bench) -> list[Table]:
    tracers = rivals(bench)
    table = Table("ns for one call")
    for case, label in bench.chosen(CASES).items():
        theirs, ours = bench.in_turns(tracers, partial(once, bench, case)).values()
        for rank in RANKS:
            table.rows[f"{label}, {rank}"] = (versus("LTTng", theirs[rank], ours[rank])
                                              | {"No call": middle(ours[f"empty {rank}"])})
        table.rows[f"{label}, 99.9% in a new ring"] = versus("LTTng", theirs["first"],
                                                             ours["first"])
    return [table]
