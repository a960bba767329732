#!/usr/bin/python3
"""Runs furrow's benchmarks, and rewrites their tables in docs/performance.md and its plot.

Needs root or user namespaces, to keep clear of daemons that are running. Traces go to $TMPDIR.
"""

import argparse
import os
import platform
import re
import resource
import subprocess
import sys
import tempfile
import textwrap
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

import calls
import crash
import functions
import kernel
import latency
import plot
import rate
import relay
import report
import ship
import start
import tail
import threads
import view
from harness import SOURCES, Bench, BenchError, run
from results import Table, find_part, read_part, replace_part

REPOSITORY = SOURCES.parent
ISOLATED = "FURROW_BENCH_PREFIX"  # Set once this program has namespaces of its own.


@dataclass
class Peer:
    name: str
    version: list[str]  # A command that prints it.
    packages: list[str]


BABELTRACE = Peer("babeltrace2", ["babeltrace2", "--version"], ["babeltrace2"])
LTTNG = Peer("LTTng", ["lttng", "--version"], ["lttng-tools", "liblttng-ust-dev", "babeltrace2"])
UFTRACE = Peer("uftrace", ["uftrace", "--version"], ["uftrace"])
PERF = Peer("perf", ["perf", "--version"], ["linux-perf"])
CLICKHOUSE = Peer("ClickHouse", ["dpkg-query", "--show", "clickhouse-server"],
                  ["clickhouse-server", "python3-pytest"])


@dataclass
class Benchmark:
    measure: Callable[[Bench], list[Table]]
    cases: Collection[str]
    peer: Peer | None
    turns: int  # Zero if it takes no turns.
    plotted_as: str = ""


BENCHMARKS = {
    "calls": Benchmark(calls.measure, calls.CASES, LTTNG, 5, "One call, beside LTTng"),
    "latency": Benchmark(latency.measure, latency.CASES, LTTNG, 5, "Percentiles of one call"),
    "threads": Benchmark(threads.measure, threads.CASES, LTTNG, 5, "Threads"),
    "rate": Benchmark(rate.measure, rate.CASES, LTTNG, 5, "Rate to disk with no loss"),
    "start": Benchmark(start.measure, start.CASES, LTTNG, 5, "A program's start"),
    "functions": Benchmark(functions.measure, (), UFTRACE, 5, "Function calls, beside uftrace"),
    "kernel": Benchmark(kernel.measure, (), PERF, 3),
    "tail": Benchmark(tail.measure, tail.CASES, None, 0),
    "report": Benchmark(report.measure, report.CASES, BABELTRACE, 3),
    "view": Benchmark(view.measure, view.CASES, BABELTRACE, 3),
    "ship": Benchmark(ship.measure, (), CLICKHOUSE, 0),
    "relay": Benchmark(relay.measure, relay.CASES, LTTNG, 3),
    "crash": Benchmark(crash.measure, crash.CASES, None, 7),
}


def parse_options() -> tuple[argparse.Namespace, dict[str, list[str]]]:
    """Also the chosen benchmarks, each with its chosen cases; none stands for all."""
    listing = "\n".join(f"  {name:10} {' '.join(each.cases)}" for name, each in BENCHMARKS.items())
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"benchmarks, cases:\n{listing}",
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="BENCHMARK[/CASE]", help="default: all")
    parser.add_argument("--prefix", type=Path,
                        help="where furrow is installed (default: build it, in build/bench)")
    parser.add_argument("--quick", action="store_true", help="one turn, and a fifth of the work")
    parser.add_argument("--turns", type=int, help="how often each contender is measured")
    where = parser.add_mutually_exclusive_group()
    where.add_argument("-n", "--dry-run", action="store_true",
                       help="only print; the default with --quick or a CASE")
    where.add_argument("--page", type=Path, help="rewrite this page, and the .svg of its name")
    options = parser.parse_intermixed_args()

    chosen: dict[str, list[str]] = {}
    for word in options.names or BENCHMARKS:
        name, _, case = word.partition("/")
        if name not in BENCHMARKS or case and case not in BENCHMARKS[name].cases:
            parser.error(f"there is no benchmark {word}; these are, with their cases:\n{listing}")
        chosen.setdefault(name, []).extend([case] if case else [])
    if options.turns is not None and options.turns < 1:
        parser.error("--turns must be at least 1")
    if options.prefix and not (options.prefix / "bin/furrowd").exists():
        parser.error(f"furrow is not installed in {options.prefix}")
    if not (options.page or options.dry_run or options.quick or any(chosen.values())):
        options.page = REPOSITORY / "docs/performance.md"
    return options, chosen


def script(text: str, *arguments: str) -> None:
    if subprocess.call(["bash", "-euc", f". scripts/packages.sh; . scripts/build.sh; {text}", "-",
                        *arguments], cwd=REPOSITORY):
        raise BenchError("could not install what the benchmarks need")


def prepare(prefix: Path | None, peers: list[Peer]) -> None:
    """Installs what is missing, and runs this again with its own network, /run and /dev/shm."""
    script('install_packages gcc libc6-dev pkgconf iproute2 mount time util-linux "$@"',
           *sorted({package for peer in peers for package in peer.packages}))
    if not prefix:
        build = Path(os.environ.get("FURROW_BUILD", REPOSITORY / "build/bench")).resolve()
        prefix = build / "prefix"
        print(f"Building in {build}", file=sys.stderr)
        script('install_packages "${build_packages[@]}"; configure "$1" --prefix="$2"; '
               'quietly meson install -C "$1"', str(build), str(prefix))
    setup = ("mount -t tmpfs tmpfs /run && mount -t tmpfs tmpfs /dev/shm && "
             'ip link set lo up && exec "$@"')
    env = {name: value for name, value in os.environ.items()
           if not name.startswith(("FURROW_", "LTTNG_", "XDG_RUNTIME_DIR"))}
    os.execvpe("unshare", ["unshare", "--mount", "--net",
                           *(["--map-root-user"] if os.geteuid() else []),
                           "sh", "-c", setup, "-", sys.executable, *sys.argv],
               env | {ISOLATED: str(prefix.resolve())})


def machine() -> str:
    facts = dict(re.findall(r"(.+?): +(.+)", run("lscpu", env={"PATH": os.defpath})))
    clock = re.search(r"cpu MHz\s*: (\d+)", Path("/proc/cpuinfo").read_text())
    return (f"{rate.CPUS} {'virtual ' if 'Hypervisor vendor' in facts else ''}CPUs of "
            f"{facts.get('Model name', platform.machine())}"
            f"{f' at {int(clock[1]) / 1000:.2f} GHz' if clock else ''}, "
            f"Linux {'.'.join(platform.release().split('.')[:2])}")


def caption(name: str, bench: Bench) -> str:
    benchmark = BENCHMARKS[name]
    chosen = " ".join(f"{name}/{case}" for case in bench.only) or name
    text = f"By `bench/all.py {'--quick ' if bench.quick else ''}{chosen}` on {machine()}"
    if peer := benchmark.peer:
        version = re.search(r"\d+(\.\d+)+", run(*peer.version))
        text += f", with {peer.name} {version[0] if version else 'of an unknown version'}"
    if benchmark.turns and bench.turns > 1:
        text += f"; medians of {bench.turns} turns"
    return textwrap.fill(f"{text}.", 100, break_on_hyphens=False)


def rewrite(page: Path, name: str, part: str) -> None:
    text = replace_part(page.read_text(), name, part)
    page.write_text(text)
    if BENCHMARKS[name].plotted_as:
        page.with_suffix(".svg").write_text(plot.draw(
            {each.plotted_as: read_part(text, other) for other, each in BENCHMARKS.items()
             if each.plotted_as}))


def perform(name: str, cases: list[str], options: argparse.Namespace) -> None:
    benchmark = BENCHMARKS[name]
    with tempfile.TemporaryDirectory(prefix="furrow-bench-") as directory:
        bench = Bench(Path(os.environ[ISOLATED]), Path(directory), options.quick,
                      options.turns or (1 if options.quick else benchmark.turns), cases)
        tables = benchmark.measure(bench)
    part = "\n\n".join([*(table.markdown() for table in tables if table.rows),
                        caption(name, bench)])
    print(f"{part}\n", flush=True)
    if options.page:
        rewrite(options.page, name, part)


def main() -> None:
    options, chosen = parse_options()
    if options.page:  # Fails now, and not after minutes of work.
        for name, each in BENCHMARKS.items():
            if name in chosen or each.plotted_as:
                find_part(options.page.read_text(), name)
    if ISOLATED not in os.environ:
        prepare(options.prefix, [peer for name in chosen if (peer := BENCHMARKS[name].peer)])
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    failed = []
    for name, cases in chosen.items():
        began = time.monotonic()
        try:
            perform(name, cases, options)
        except (BenchError, OSError) as error:
            print(f"{name}: {error}", file=sys.stderr)
            failed.append(name)
        print(f"{name} took {time.monotonic() - began:.0f} s\n", file=sys.stderr)
    if failed:
        raise BenchError(f"these failed, and their tables are as they were: {' '.join(failed)}")


if __name__ == "__main__":
    try:
        main()
    except (BenchError, LookupError, OSError) as error:
        sys.exit(f"{sys.argv[0]}: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
