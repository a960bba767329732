#!/usr/bin/python3
"""Measures what recording adds to a system call, with furrow and with perf, back to back.

Times are nanoseconds of CPU for one getppid, whose entry and exit are both recorded. `added` is
what the caller pays. `with recorder` counts every process of the recording, less what a recording
of no calls costs. Only the workload is traced. Needs root.
"""

import argparse
import json
import os
import re
import resource
import shlex
import shutil
import statistics
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from compare import Figures
from tracers import SOURCES, BenchError, run

CALLS = 50_000  # In one round.
ISOLATED = "FURROW_BENCH_ISOLATED"


@dataclass
class Recorder:
    name: str
    words: list[str]  # They go before the workload's.
    reader: list[str]  # Prints a line for each event.
    pattern: str  # Of the lines for getppid.


def recorders(prefix: Path, output: Path) -> list[Recorder]:
    def perf(name: str, events: str, pattern: str) -> Recorder:
        data = str(output / "perf.data")
        return Recorder(name, ["perf", "record", "--quiet", "--no-buildid", "--no-bpf-event",
                               "--mmap-pages=32M", f"--output={data}", f"--event={events}", "--"],
                        ["perf", "script", f"--input={data}", "--fields=event,trace"], pattern)

    return [Recorder("furrow record --kernel",
                     [f"{prefix}/bin/furrow", "record", "--kernel", f"--output={output}", "--"],
                     ["babeltrace2", "--clock-cycles", "--names=none", str(output)], "_getppid:"),
            perf("perf record, raw_syscalls", "raw_syscalls:*", "raw_syscalls:"),
            perf("perf record, getppid alone", "syscalls:sys_*_getppid", "_getppid:")]


def children_time() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (usage.ru_utime + usage.ru_stime) * 1e9


def timed(words: list[str], workload: Path, rounds: int, output: Path) -> tuple[float, float]:
    """The median cost of a call to its caller, and the CPU time of all processes."""
    shutil.rmtree(output, ignore_errors=True)
    output.mkdir()
    before = children_time()
    costs = run(*words, workload, rounds, CALLS).split()
    return statistics.median(map(float, costs or ["0"])), children_time() - before


def measure(recorder: Recorder, workload: Path, rounds: int, output: Path) -> Figures:
    plain, _ = timed([], workload, rounds, output)
    _, idle = timed(recorder.words, workload, 0, output)
    cost, total = timed(recorder.words, workload, rounds, output)
    events = 2 * rounds * CALLS
    if (found := len(re.findall(recorder.pattern, run(*recorder.reader)))) < events:
        raise BenchError(f"{recorder.name}: the trace has {found} of {events} events")
    size = sum(path.stat().st_size for path in output.rglob("*")
               if path.is_file() and path.name != "metadata")
    return {"untraced": plain, "added": cost - plain,
            "with recorder": (total - idle) / (rounds * CALLS) - plain, "bytes": size / events}


def isolate() -> None:
    """Runs this program again with its own /dev/shm, and with tracefs where perf looks for it."""
    if ISOLATED not in os.environ:
        script = ("mount -t tmpfs tmpfs /dev/shm && { mountpoint -q /sys/kernel/tracing || "
                  'mount -t tracefs tracefs /sys/kernel/tracing; } && exec "$@"')
        os.execvpe("unshare", ["unshare", "--mount", "sh", "-c", script, "-", sys.executable,
                               *sys.argv], {**os.environ, ISOLATED: "1"})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path, help="where furrow is installed")
    parser.add_argument("--rounds", type=int, default=20,
                        help=f"how many rounds of {CALLS} calls (default: 20)")
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    if not (options.prefix / "bin/furrowd").exists():
        parser.error(f"furrow is not installed in {options.prefix}")
    if os.geteuid() or not shutil.which("perf"):
        parser.error("this needs root, and perf")

    isolate()
    with tempfile.TemporaryDirectory(prefix="furrow-bench-") as directory:
        workload, output = Path(directory, "syscalls"), Path(directory, "trace")
        run(*shlex.split(os.environ.get("CC", "cc")), "-O2", SOURCES / "syscalls.c", "-o", workload)
        results = {recorder.name: measure(recorder, workload, options.rounds, output)
                   for recorder in recorders(options.prefix.resolve(), output)}
    if options.json:
        print(json.dumps(results, indent=2))
        return
    width = max(map(len, results))
    print(" " * width + "".join(f"{column:>16}" for column in next(iter(results.values()))))
    for name, figures in results.items():
        print(name.ljust(width) + "".join(f"{figure:16.1f}" for figure in figures.values()))


if __name__ == "__main__":
    try:
        main()
    except BenchError as error:
        sys.exit(f"kernel.py: {error}")
