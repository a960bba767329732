#!/usr/bin/python3
"""Measures furrow-relay: its CPU beside the system's lttng-relayd, its memory, and its fairness.

Traces go to $TMPDIR. Needs root or user namespaces, to keep clear of daemons that are running.
"""

import argparse
import json
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from compare import CALLS, Figures, count_events, isolate
from tracers import BenchError, Running, Tracer, build_tracers, run, running

SENDERS = 100
BURST = 30_000  # Events for each of them: enough to fill the relay's buffers.
REPEATS = 3
LIVE_URL = "net://127.0.0.1"


@dataclass
class Setup:
    lttng: Tracer
    furrow: Tracer
    program: str
    rounds: int


@dataclass
class Relay:
    pid: int
    output: Path

    def cpu_time(self) -> int:
        """Nanoseconds, with those of threads that have ended: clock_getcpuclockid()'s clock."""
        return time.clock_gettime_ns(~self.pid << 3 | 2)

    def peak_memory(self) -> int:
        rows = Path(f"/proc/{self.pid}/status").read_text().splitlines()
        return next(int(row.split()[1]) for row in rows if row.startswith("VmHWM")) << 10

    def size(self) -> int:
        return sum(path.stat().st_size for path in self.output.rglob("bench[_,]*")
                   if path.suffix != ".idx")

    def expect(self, session: str, events: int) -> None:
        folder, = self.output.glob(f"*/{session}-*")
        if (found := count_events(folder)) != events:
            raise BenchError(f"the trace of {session} has {found} of {events} events")


def wait_for(what: str, condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 30
    while not condition():
        if time.monotonic() > deadline:
            raise BenchError(f"waited in vain for {what}")
        time.sleep(0.01)


@contextmanager
def background(*command: object, env: dict[str, str]) -> Iterator[subprocess.Popen[bytes]]:
    """Nothing reads the process's output."""
    with subprocess.Popen([str(word) for word in command], env=env, stdout=subprocess.PIPE,
                          stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def relaying(program: str, *options: str) -> Iterator[Relay]:
    with tempfile.TemporaryDirectory(prefix="furrow-bench-") as home, background(
            program, f"--output={home}/traces", "--group=root", *options,
            env={"PATH": os.defpath, "HOME": home}) as process:
        wait_for(program, lambda: all(f":{port} " in run("ss", "-Hltn") for port in (5342, 5344)))
        yield Relay(process.pid, Path(home, "traces"))


def start(on: Running, name: str, *options: str, buffers: int = 16) -> None:
    on.command("create", name, "--set-url=net://127.0.0.1", *options)
    on.command("enable-channel", "--userspace", "--subbuf-size=1M", f"--num-subbuf={buffers}",
               "--blocking-timeout=inf", "bench")
    on.command("enable-event", "--userspace", "--channel=bench", "bench:*")
    on.command("start")


def write(on: Running, rounds: int, calls: int = CALLS) -> None:
    run(on.tracer.workload, "ints", rounds, calls, env=on.env | {"LTTNG_UST_ALLOW_BLOCKING": "1"})


def cpu_per_byte(tracer: Tracer, program: str, rounds: int, tls: list[str], *more: str) -> float:
    with relaying(program, *tls) as relay, running(tracer) as on:
        start(on, "s", *tls, *more)
        spent = -relay.cpu_time()
        write(on, rounds)
        on.command("stop")
        on.command("destroy")
        spent += relay.cpu_time()
        relay.expect("s", rounds * CALLS)
        return spent / relay.size()


def cpu(setup: Setup) -> Figures:
    with tempfile.TemporaryDirectory(prefix="furrow-bench-") as folder:
        run(setup.program, f"--make-key={folder}/key")
        ours = (setup.furrow, setup.program, setup.rounds)
        runs = [{"lttng-relayd": cpu_per_byte(setup.lttng, "lttng-relayd", setup.rounds, []),
                 "furrow-relay": cpu_per_byte(*ours, []),
                 "furrow-relay, TLS": cpu_per_byte(*ours, [f"--tls-key={folder}/key"]),
                 "furrow-relay, zstd": cpu_per_byte(*ours, [], "--compress")}
                for _ in range(REPEATS)]
    return {f"{name}: ns of CPU a byte": statistics.median(each[name] for each in runs)
            for name in runs[0]}


def memory(setup: Setup) -> Figures:
    """Each session has a connection of its own, and all get the events of one program."""
    with tempfile.TemporaryDirectory(prefix="furrow-bench-") as folder:
        run(setup.program, f"--make-key={folder}/key")
        figures = {}
        ways: dict[str, tuple[list[str], list[str]]] = {
            "plain": ([], []),
            "TLS, zstd, live": ([f"--tls-key={folder}/key"], ["--compress", "--live"])}
        for name, (tls, more) in ways.items():
            with relaying(setup.program, *tls) as relay, running(setup.furrow) as on:
                for number in range(SENDERS):
                    start(on, f"s{number}", *tls, *more, buffers=2)
                write(on, 1, BURST)
                on.command("destroy", "--all")
                wait_for("the spools", lambda: not any(on.output.parent.glob(".furrow/spool/*")))
                for number in range(0, SENDERS, 10):
                    relay.expect(f"s{number}", BURST)
                figures[f"{SENDERS} senders, {name}: peak MiB"] = relay.peak_memory() / 2**20
    return figures


def delivery(on: Running, rounds: int) -> float:
    """Milliseconds from the first event until the relay has acknowledged the last."""
    began = time.monotonic()
    write(on, rounds)
    on.command("stop")
    spent = time.monotonic() - began
    on.command("start")
    return spent * 1000


def apart(tracer: Tracer, name: str) -> Tracer:
    """With a run directory of its own, so that two daemons see only their own programs."""
    return replace(tracer, env=tracer.env | {"FURROW_RUNDIR": f"/dev/shm/{name}"})


def stall_a_viewer(on: Running, stack: ExitStack) -> None:
    def listing() -> str:
        return run("babeltrace2", "--input-format=lttng-live", LIVE_URL)

    viewer = stack.enter_context(
        background("babeltrace2", "--input-format=lttng-live", listing().split()[0], env=on.env))
    wait_for("the viewer to attach", lambda: "1 client" in listing())
    write(on, 1)
    wait_for("the viewer to fill its pipe",
             lambda: "pipe_write" in Path(f"/proc/{viewer.pid}/wchan").read_text())


def stall_a_sender(tracer: Tracer, relay: Relay, stack: ExitStack) -> None:
    other = stack.enter_context(running(apart(tracer, "other")))
    start(other, "stalled")
    before = relay.size()
    stack.enter_context(background(tracer.workload, "ints", 20, CALLS, env=other.env))
    wait_for("the other sender", lambda: relay.size() > before)
    os.kill(other.daemon_pid, signal.SIGSTOP)
    stack.callback(os.kill, other.daemon_pid, signal.SIGCONT)


def stalls(setup: Setup) -> Figures:
    def measure(stalled: str) -> float:
        with (relaying(setup.program) as relay, running(apart(setup.furrow, "own")) as on,
              ExitStack() as stack):
            start(on, "s", "--live=100ms")
            if stalled == "a viewer":
                stall_a_viewer(on, stack)
            if stalled == "another sender":
                stall_a_sender(setup.furrow, relay, stack)
            spent = statistics.median(delivery(on, setup.rounds) for _ in range(REPEATS))
            on.command("destroy")
            relay.expect("s", (REPEATS * setup.rounds + (stalled == "a viewer")) * CALLS)
        return spent

    return {f"{stalled} stalled: ms to deliver": measure(stalled)
            for stalled in ("nobody", "a viewer", "another sender")}


CASES: dict[str, Callable[[Setup], Figures]] = {"cpu": cpu, "memory": memory, "stalls": stalls}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path, help="where furrow is installed")
    parser.add_argument("cases", nargs="*", metavar="case",
                        help=f"any of {', '.join(CASES)} (default: all)")
    parser.add_argument("--rounds", type=int, default=40,
                        help=f"how many rounds of {CALLS} events (default: 40)")
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")
    options = parser.parse_intermixed_args()
    prefix = options.prefix.resolve()
    if unknown := [case for case in options.cases if case not in CASES]:
        parser.error(f"there is no case {unknown[0]}; choose from {', '.join(CASES)}")
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    if not (prefix / "bin/furrow-relay").exists():
        parser.error(f"furrow-relay is not installed in {prefix}")

    isolate()
    run("ip", "link", "set", "lo", "up")
    figures: Figures = {}
    with tempfile.TemporaryDirectory(prefix="furrow-bench-") as directory:
        lttng, furrow, *_ = build_tracers(prefix, Path(directory))
        setup = Setup(lttng, furrow, f"{prefix}/bin/furrow-relay", options.rounds)
        for case in options.cases or CASES:
            figures |= CASES[case](setup)
    if options.json:
        print(json.dumps(figures, indent=2))
    else:
        for name, figure in figures.items():
            print(f"{name:<44}{figure:10.2f}")


if __name__ == "__main__":
    try:
        main()
    except (BenchError, OSError) as error:
        sys.exit(f"{sys.argv[0]}: {error}")
