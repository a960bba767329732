"""furrow-relay: its CPU beside lttng-relayd's, its memory, and its fairness."""

import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness import (Bench, Figures, background, count_events, cpu_time, expect_events, run,
                     stream_bytes, wait_for, warm_memory)
from results import Table, middle, number, versus
from tracers import CALLS, Running, Tracer, rivals, running

BURST = 30_000  # Events for each of many senders: enough to fill the relay's buffers.
URL = "net://127.0.0.1"

Way = tuple[Tracer, str, list[str], list[str]]  # The relay, options for both, and for `create`.


@dataclass
class Setup:
    bench: Bench
    lttng: Tracer
    furrow: Tracer
    program: str
    tls: list[str]


@dataclass
class Relay:
    pid: int
    output: Path

    def peak_memory(self) -> int:
        rows = Path(f"/proc/{self.pid}/status").read_text().splitlines()
        return next(int(row.split()[1]) for row in rows if row.startswith("VmHWM")) << 10

    def expect(self, session: str, events: int) -> None:
        folder, = self.output.glob(f"*/{session}-*")
        expect_events(session, count_events(folder), events)


@contextmanager
def relaying(program: str, *options: str) -> Iterator[Relay]:
    with tempfile.TemporaryDirectory(prefix="furrow-bench-") as home, background(
            program, f"--output={home}/traces", "--group=root", *options,
            env={"PATH": os.defpath, "HOME": home}, stderr=subprocess.DEVNULL) as process:
        wait_for(program, lambda: all(f":{port} " in run("ss", "-Hltn") for port in (5342, 5344)))
        yield Relay(process.pid, Path(home, "traces"))


def start(on: Running, name: str, *options: str, buffers: int = 16) -> None:
    on.start_stream(name, f"--set-url={URL}", *options, buffers=buffers,
                    channel=("--blocking-timeout=inf",))


def cpu(setup: Setup) -> Table:
    rounds = setup.bench.size(20)

    def once(way: Way) -> Figures:
        tracer, program, tls, more = way
        with relaying(program, *tls) as relay, running(tracer) as on:
            start(on, "s", *tls, *more)
            warm_memory()
            spent = -cpu_time(relay.pid)
            on.work("ints", 1, rounds, CALLS)
            on.command("stop")
            on.command("destroy")
            spent += cpu_time(relay.pid)
            relay.expect("s", rounds * CALLS)
            return {"ns": spent / stream_bytes(relay.output)}

    ways: dict[str, Way] = {"LTTng": (setup.lttng, "lttng-relayd", [], []),
                            "Plain": (setup.furrow, setup.program, [], []),
                            "furrow with TLS": (setup.furrow, setup.program, setup.tls, []),
                            "furrow with zstd": (setup.furrow, setup.program, [], ["--compress"])}
    found = setup.bench.in_turns(ways, once)
    theirs = found.pop("LTTng")["ns"]
    return Table("ns of the relay's CPU for a byte",
                 {way: versus("lttng-relayd", theirs, ours["ns"]) for way, ours in found.items()})


def memory(setup: Setup) -> Table:
    """Each session has a connection of its own, and all get the events of one program."""
    senders = setup.bench.size(100)
    table = Table(f"{senders} senders")
    ways: dict[str, tuple[list[str], list[str]]] = {
        "Plain": ([], []), "With TLS, zstd and `--live`": (setup.tls, ["--compress", "--live"])}
    for label, (tls, more) in ways.items():
        with relaying(setup.program, *tls) as relay, running(setup.furrow) as on:
            for sender in range(senders):
                start(on, f"s{sender}", *tls, *more, buffers=2)
            on.work("ints", 1, 1, BURST)
            on.command("destroy", "--all")
            wait_for("the spools", lambda: not any(on.output.parent.glob(".furrow/spool/*")))
            for sender in range(0, senders, 10):
                relay.expect(f"s{sender}", BURST)
            table.rows[label] = {"Peak MiB": number(relay.peak_memory() / 2**20)}
    return table


def apart(tracer: Tracer, name: str) -> Tracer:
    """With a run directory of its own, so that two daemons see only their own programs."""
    return tracer.with_env(FURROW_RUNDIR=f"/dev/shm/{name}")


def stall_a_viewer(on: Running, stack: ExitStack) -> None:
    def listing() -> str:
        return run("babeltrace2", "--input-format=lttng-live", URL)

    viewer = stack.enter_context(
        background("babeltrace2", "--input-format=lttng-live", listing().split()[0], env=on.env))
    wait_for("the viewer to attach", lambda: "1 client" in listing())
    on.work("ints", 1, 1, CALLS)
    wait_for("the viewer to fill its pipe",
             lambda: "pipe_write" in Path(f"/proc/{viewer.pid}/wchan").read_text())


def stall_a_sender(tracer: Tracer, relay: Relay, stack: ExitStack) -> None:
    other = stack.enter_context(running(apart(tracer, "other")))
    start(other, "stalled")
    before = stream_bytes(relay.output)
    stack.enter_context(background(tracer.workload, "ints", 1, 20, CALLS, env=other.env))
    wait_for("the other sender", lambda: stream_bytes(relay.output) > before)
    os.kill(other.daemon_pid, signal.SIGSTOP)
    stack.callback(os.kill, other.daemon_pid, signal.SIGCONT)


def stalls(setup: Setup) -> Table:
    rounds = setup.bench.size(5)

    def once(stalled: str) -> Figures:
        with (relaying(setup.program) as relay, running(apart(setup.furrow, "own")) as on,
              ExitStack() as stack):
            start(on, "s", "--live=100ms")
            if stalled == "viewer":
                stall_a_viewer(on, stack)
            if stalled == "sender":
                stall_a_sender(setup.furrow, relay, stack)
            began = time.monotonic()
            on.work("ints", 1, rounds, CALLS)
            on.command("stop")
            spent = time.monotonic() - began
            on.command("destroy")
            relay.expect("s", (rounds + (stalled == "viewer")) * CALLS)
        return {"ms": spent * 1000}

    found = setup.bench.in_turns({"Nobody": "", "A viewer of the same session": "viewer",
                                  "Another sender, in mid-stream": "sender"}, once)
    return Table("Who is stalled", {label: {"ms to deliver": middle(series["ms"])}
                                    for label, series in found.items()})


CASES = {"cpu": cpu, "memory": memory, "stalls": stalls}


def measure(bench: Bench) -> list[Table]:
    lttng, furrow = (tracer.with_env(LTTNG_UST_ALLOW_BLOCKING="1")
                     for tracer in rivals(bench).values())
    program, key = f"{bench.prefix}/bin/furrow-relay", bench.directory / "key"
    run(program, f"--make-key={key}")
    setup = Setup(bench, lttng, furrow, program, [f"--tls-key={key}"])
    return [case(setup) for case in bench.chosen(CASES).values()]
