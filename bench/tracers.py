"""The tracers that are compared: building a workload for each, and driving its daemon."""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from harness import (SYSTEM_LTTNG, Bench, BenchError, Env, background, count_events, numbers, run,
                     wait_for)

CALLS = 100_000  # In one round.


@dataclass
class Tracer:
    workload: Path
    cli: str
    daemon: list[str]
    env: Env = field(default_factory=dict)

    def with_env(self, **env: str) -> "Tracer":
        return replace(self, env=self.env | env)


def furrow_with(bench: Bench, workload: Path) -> Tracer:
    return Tracer(workload, str(bench.furrow), [f"{bench.prefix}/bin/furrowd"])


def native(bench: Bench, source: Path | str = "workload.c") -> Tracer:
    return furrow_with(bench, bench.build("native", source, package="furrow"))


def rivals(bench: Bench, source: Path | str = "workload.c") -> dict[str, Tracer]:
    """One source with LTTng's macros, built for each."""
    return {"LTTng": Tracer(bench.build("lttng", source, "-DLTTNG_API", package=SYSTEM_LTTNG),
                            "lttng", ["lttng-sessiond", "--no-kernel", "--group=root"]),
            "furrow": furrow_with(bench, bench.build("rebuilt", source, "-DLTTNG_API",
                                                     package="lttng-ust"))}


@dataclass
class Running:
    """A tracer with its daemon up."""

    tracer: Tracer
    env: Env
    output: Path
    daemon_pid: int

    def command(self, *arguments: str) -> str:
        return run(self.tracer.cli, "--no-sessiond", *arguments, env=self.env)

    def answers(self) -> bool:
        try:
            self.command("list")
        except BenchError:
            return False
        return True

    def work(self, *arguments: object) -> list[float]:
        return numbers(self.tracer.workload, *arguments, env=self.env)

    def start_flight_recorder(self, *rule: str, contexts: tuple[str, ...] = ()) -> None:
        self.command("create", "bench", "--snapshot", f"--output={self.output}")
        self.command("enable-event", "--userspace", "bench:*", *rule)
        for context in contexts:
            self.command("add-context", "--userspace", f"--type={context}")
        self.command("start")

    def snapshot(self, at_least: int = 1000) -> int:
        """The number of its events."""
        self.command("snapshot", "record")
        if (found := count_events(self.output)) < at_least:
            raise BenchError(f"{self.tracer.cli}: the snapshot has only {found} events")
        return found

    def start_stream(self, *create: str, buffers: int = 16, channel: tuple[str, ...] = ()) -> None:
        """To disk, unless there are other arguments for `create`. Each buffer has 1 MiB."""
        self.command("create", *create or ("bench", f"--output={self.output}"))
        self.command("enable-channel", "--userspace", "--subbuf-size=1M",
                     f"--num-subbuf={buffers}", *channel, "bench")
        self.command("enable-event", "--userspace", "--channel=bench", "bench:*")
        self.command("start")

    def discarded(self) -> int:
        counts = re.findall(r"Discarded events: +(\d+)", self.command("list", "bench"))
        if not counts:
            raise BenchError(f"{self.tracer.cli} does not say how many events it discarded")
        return sum(map(int, counts))


@contextmanager
def running(tracer: Tracer) -> Iterator[Running]:
    with tempfile.TemporaryDirectory(prefix="furrow-bench-") as home:
        env = {"PATH": os.defpath, "HOME": home} | tracer.env
        with background(*tracer.daemon, env=env, stdout=subprocess.DEVNULL,
                        stderr=subprocess.DEVNULL) as daemon:
            instance = Running(tracer, env, Path(home, "trace"), daemon.pid)
            wait_for(tracer.daemon[0], instance.answers)
            yield instance
