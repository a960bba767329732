"""What one call of a tracepoint costs, beside LTTng and beside the floor."""

from collections.abc import Callable
from functools import partial
from statistics import median

from harness import (Bench, Figures, Series, count_events, cpu_time, expect_events, stream_bytes,
                     warm_memory)
from results import Row, Table, middle, number, ratio, verdict, versus
from tracers import CALLS, Running, Tracer, furrow_with, native, rivals, running

NO_RSEQ = "Without rseq"

# Each figure's label and target. Two equal loops can differ by a few percent.
FIGURES = {"disabled": ("Disabled", "≥ 0.95"),
           "ints": ("Two integers", "≥ 10"),
           "text": ("An integer and a string", "≥ 10"),
           "contexts": ("Three contexts", "≥ 12"),
           "filtered": ("Rejected by a filter", "≥ 8"),
           "disk": ("To disk", ""),
           "total": ("To disk, with the daemon", "≥ 4"),
           "bytes": ("Bytes on disk", "≥ 1.05")}


def disabled(on: Running, rounds: int) -> Figures:
    # A round of the usual length would be too brief for the clock.
    return {"disabled": median(on.work("ints", 1, rounds, 50 * CALLS))}


def in_memory(name: str, kind: str, contexts: tuple[str, ...], on: Running, rounds: int) -> Figures:
    on.start_flight_recorder(contexts=contexts)
    cost = median(on.work(kind, 1, rounds, CALLS))
    on.snapshot()
    return {name: cost}


def filtered(on: Running, rounds: int) -> Figures:
    on.start_flight_recorder("--filter=key == 7")
    cost = median(on.work("ints", 1, rounds, CALLS))
    expect_events(on.tracer.cli, on.snapshot(at_least=1), rounds)
    return {"filtered": cost}


def disk(on: Running, rounds: int) -> Figures:
    on.start_stream()
    warm_memory()
    daemon_time = -cpu_time(on.daemon_pid)
    cost = median(on.work("ints", 1, rounds, CALLS))
    on.command("stop")
    daemon_time += cpu_time(on.daemon_pid)
    on.command("destroy")

    events = rounds * CALLS
    expect_events(on.tracer.cli, count_events(on.output), events)
    return {"disk": cost, "total": cost + daemon_time / events,
            "bytes": stream_bytes(on.output) / events}


Case = Callable[[Running, int], Figures]
CASES: dict[str, Case] = {
    "disabled": disabled,
    "ints": partial(in_memory, "ints", "ints", ()),
    "text": partial(in_memory, "text", "text", ()),
    "contexts": partial(in_memory, "contexts", "ints", ("vpid", "vtid", "procname")),
    "filtered": filtered,
    "disk": disk,
}


def tabulate(found: dict[str, Series], floors: Series) -> list[Table]:
    theirs, ours = found.pop("LTTng"), found.pop("furrow")
    main, floor = Table("ns of CPU for a call"), Table("ns of CPU")
    others = Table("ns of CPU for a call (ratio)")
    for name in ours:
        label, target = FIGURES[name]
        main.rows[label] = versus("LTTng", theirs[name], ours[name], target)
        others.rows[label] = {
            way: f"{middle(each[name])} ({number(ratio(theirs[name], each[name]))})"
            for way, each in found.items()}
        if name in ("ints", "text", "contexts", "disk"):
            multiple = ratio(ours[name], floors[name])
            row: Row = {"The floor": middle(floors[name]), "furrow": middle(ours[name]),
                        "Multiple": number(multiple),
                        "LTTng's multiple": number(ratio(theirs[name], floors[name]))}
            floor.rows[label] = row | verdict(multiple, "≤ 1.3" if name == "ints" else "")
    if "ints" in ours:
        main.rows["Two integers, without rseq"] = versus(
            "LTTng", theirs["ints"], found[NO_RSEQ]["ints"], "≥ 4")
        del others.rows["Two integers"][NO_RSEQ]
    return [main, floor, others]


def measure(bench: Bench) -> list[Table]:
    tracers = rivals(bench)
    tracers |= {"`<furrow.h>`": native(bench),
                "Not rebuilt": furrow_with(bench, tracers["LTTng"].workload).with_env(
                    LD_LIBRARY_PATH=f"{bench.prefix}/lib/furrow/lttng/lib"),
                NO_RSEQ: tracers["furrow"].with_env(GLIBC_TUNABLES="glibc.pthread.rseq=0")}
    found: dict[str, Series] = {name: {} for name in tracers}
    floors: Series = {}

    def once(name: str, tracer: Tracer) -> Figures:
        with running(tracer) as on:
            if tracer is tracers["furrow"]:
                floors.setdefault(name, []).append(median(on.work("clock", 1, 5, CALLS)))
            return CASES[name](on, bench.size(20))

    for name in bench.chosen(CASES):
        for tracer, series in bench.in_turns(tracers, partial(once, name)).items():
            found[tracer] |= series
    return tabulate(found, floors)
