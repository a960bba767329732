#!/usr/bin/python3
"""Measures what an event costs with furrow and with the system's LTTng, back to back.

Times are nanoseconds of CPU for one call: the median of the rounds. Beside each of furrow's figures
is LTTng's divided by it. Needs root or user namespaces, to keep clear of daemons that are running.
"""

import argparse
import json
import os
import re
import statistics
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from tracers import BenchError, Running, Tracer, build_tracers, cpu_time, run, running

CALLS = 100_000  # In one round.
ISOLATED = "FURROW_BENCH_ISOLATED"

Figures = dict[str, float]


def cost(workload: Path, kind: str, rounds: int, env: dict[str, str], calls: int = CALLS) -> float:
    return statistics.median(map(float, run(workload, kind, rounds, calls, env=env).split()))


def count_events(directory: Path) -> int:
    report = run("babeltrace2", directory, "--component=sink.utils.counter", "--params=step=+0")
    return sum(map(int, re.findall(r"(\d+) Event messages?", report)))


def disabled(on: Running, rounds: int) -> Figures:
    # A round of the usual length would be too brief for the clock.
    return {"disabled": cost(on.tracer.workload, "ints", rounds, on.env, 100 * CALLS)}


def flight_recorder(name: str, kind: str, contexts: list[str], on: Running, rounds: int) -> Figures:
    on.command("create", "--snapshot", f"--output={on.output}")
    on.command("enable-event", "--userspace", "bench:*")
    for context in contexts:
        on.command("add-context", "--userspace", f"--type={context}")
    on.command("start")
    figure = cost(on.tracer.workload, kind, rounds, on.env)
    on.command("snapshot", "record")
    if (found := count_events(on.output)) < 1000:
        raise BenchError(f"{on.tracer.name}, {name}: the snapshot has only {found} events")
    return {name: figure}


def filtered(on: Running, rounds: int) -> Figures:
    on.command("create", "--snapshot", f"--output={on.output}")
    on.command("enable-event", "--userspace", "bench:*", "--filter=key == 7")
    on.command("start")
    figure = cost(on.tracer.workload, "ints", rounds, on.env)
    on.command("snapshot", "record")
    if (found := count_events(on.output)) != rounds:
        raise BenchError(f"{on.tracer.name}, filtered: {found} events passed, not {rounds}")
    return {"filtered": figure}


def disk(on: Running, rounds: int) -> Figures:
    on.command("create", f"--output={on.output}")
    on.command("enable-channel", "--userspace", "--subbuf-size=1M", "--num-subbuf=16", "bench")
    on.command("enable-event", "--userspace", "--channel=bench", "bench:*")
    on.command("start")
    daemon_time = -cpu_time(on.daemon_pid)
    figure = cost(on.tracer.workload, "ints", rounds, on.env)
    on.command("stop")
    daemon_time += cpu_time(on.daemon_pid)
    on.command("destroy")

    events = rounds * CALLS
    if (found := count_events(on.output)) != events:
        raise BenchError(f"{on.tracer.name}, disk: the trace has {found} of {events} events")
    streams = (path for path in on.output.rglob("bench[_,]*") if path.suffix != ".idx")
    return {"disk": figure, "disk+daemon": figure + daemon_time / events,
            "bytes": sum(path.stat().st_size for path in streams) / events}


CASES: dict[str, Callable[[Running, int], Figures]] = {
    "disabled": disabled,
    "ints": partial(flight_recorder, "ints", "ints", []),
    "text": partial(flight_recorder, "text", "text", []),
    "contexts": partial(flight_recorder, "contexts", "ints", ["vpid", "vtid", "procname"]),
    "filtered": filtered,
    "disk": disk,
}


def measure(tracers: list[Tracer], cases: list[str], rounds: int) -> dict[str, Figures]:
    results: dict[str, Figures] = {tracer.name: {} for tracer in tracers}
    for case in cases:
        for tracer in tracers:
            with running(tracer) as instance:
                results[tracer.name] |= CASES[case](instance, rounds)
    return results


def print_table(results: dict[str, Figures], floor: float) -> None:
    reference = results["LTTng"]
    width = max(map(len, results))
    print(" " * width + "".join(f"{column:>16}" for column in reference))
    for name, figures in results.items():
        cells = (f"{figure:.1f}" if figures is reference
                 else f"{figure:.1f} ({reference[column] / figure:.1f}x)"
                 for column, figure in figures.items())
        print(name.ljust(width) + "".join(f"{cell:>16}" for cell in cells))
    print(f"\nThe floor, one fenced read of the cycle counter, is {floor:.1f} ns.")


def isolate() -> None:
    """Runs this program again with its own network, /run and /dev/shm."""
    if ISOLATED not in os.environ:
        script = 'mount -t tmpfs tmpfs /run && mount -t tmpfs tmpfs /dev/shm && exec "$@"'
        os.execvpe("unshare", ["unshare", "--mount", "--net",
                               *(["--map-root-user"] if os.geteuid() else []),
                               "sh", "-c", script, "-", sys.executable, *sys.argv],
                   {**os.environ, ISOLATED: "1"})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path, help="where furrow is installed")
    parser.add_argument("cases", nargs="*", metavar="case",
                        help=f"any of {', '.join(CASES)} (default: all)")
    parser.add_argument("--rounds", type=int, default=20,
                        help=f"how many rounds of {CALLS} calls (default: 20)")
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")
    options = parser.parse_intermixed_args()
    if unknown := [case for case in options.cases if case not in CASES]:
        parser.error(f"there is no case {unknown[0]}; choose from {', '.join(CASES)}")
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    if not (options.prefix / "bin/furrowd").exists():
        parser.error(f"furrow is not installed in {options.prefix}")

    isolate()
    with tempfile.TemporaryDirectory(prefix="furrow-bench-") as directory:
        tracers = build_tracers(options.prefix.resolve(), Path(directory))
        results = measure(tracers, options.cases or list(CASES), options.rounds)
        floor = cost(tracers[-1].workload, "clock", options.rounds, {})
    if options.json:
        print(json.dumps({"floor": floor, "tracers": results}, indent=2))
    else:
        print_table(results, floor)


if __name__ == "__main__":
    try:
        main()
    except (BenchError, OSError) as error:
        sys.exit(f"{sys.argv[0]}: {error}")
