"""The tracers that are compared: building the workload for each, and driving its daemon."""

import os
import shlex
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

SOURCES = Path(__file__).resolve().parent


class BenchError(Exception):
    """A measurement failed, or cannot be trusted."""


def run(*command: object, env: dict[str, str] | None = None) -> str:
    words = [str(word) for word in command]
    result = subprocess.run(words, env=env, capture_output=True, text=True)
    if result.returncode:
        raise BenchError(f"`{shlex.join(words)}` failed:\n{result.stderr}")
    return result.stdout


@dataclass
class Tracer:
    name: str
    workload: Path
    cli: list[str]
    daemon: list[str]
    env: dict[str, str] = field(default_factory=dict)


def build_tracers(prefix: Path, directory: Path) -> list[Tracer]:
    """The system's LTTng, then furrow with each API and LTTng's binary, on each write path."""
    def build(name: str, package: str, search: str, *flags: str) -> Path:
        found = run("pkg-config", "--cflags", "--libs", package,
                    env={"PATH": os.defpath, "PKG_CONFIG_PATH": search})
        # A disabled call is so brief that where its loop lies would decide the figure.
        run(*shlex.split(os.environ.get("CC", "cc")), "-O2", "-falign-loops=64",
            "-falign-jumps=64", f"-I{SOURCES}", *flags, SOURCES / "workload.c",
            "-o", directory / name, *shlex.split(found))
        return directory / name

    ours = f"{prefix}/lib/furrow/lttng/lib/pkgconfig:{prefix}/lib/pkgconfig"
    rpath = f"-Wl,-rpath,{prefix}/lib"
    tracers = [Tracer("LTTng", build("lttng", "lttng-ust", "", "-DLTTNG_API"),
                      ["lttng"], ["lttng-sessiond", "--no-kernel", "--group=root"])]
    workloads = {"LTTng API": build("compatible", "lttng-ust", ours, "-DLTTNG_API", rpath),
                 "native API": build("native", "furrow", ours, rpath),
                 "LTTng binary": tracers[0].workload}
    for suffix, rseq in ("", 1), (", no rseq", 0):
        env = {"GLIBC_TUNABLES": f"glibc.pthread.rseq={rseq}",
               "LD_LIBRARY_PATH": f"{prefix}/lib/furrow/lttng/lib"}
        tracers += [Tracer(f"furrow, {api}{suffix}", workload, [f"{prefix}/bin/furrow"],
                           [f"{prefix}/bin/furrowd"], env) for api, workload in workloads.items()]
    return tracers


def cpu_time(pid: int) -> int:
    """The nanoseconds that the threads of a process and of its descendants have run."""
    total = 0
    for thread in Path(f"/proc/{pid}/task").iterdir():
        total += int((thread / "schedstat").read_text().split()[0])
        total += sum(cpu_time(int(child)) for child in (thread / "children").read_text().split())
    return total


@dataclass
class Running:
    """A tracer with its daemon up."""

    tracer: Tracer
    env: dict[str, str]
    output: Path
    daemon_pid: int

    def command(self, *arguments: str) -> None:
        run(*self.tracer.cli, "--no-sessiond", *arguments, env=self.env)

    def answers(self) -> bool:
        try:
            self.command("list")
        except BenchError:
            return False
        return True


@contextmanager
def running(tracer: Tracer) -> Iterator[Running]:
    with tempfile.TemporaryDirectory(prefix="furrow-bench-") as home:
        env = {"PATH": os.defpath, "HOME": home} | tracer.env
        with subprocess.Popen(tracer.daemon, env=env, stdout=subprocess.DEVNULL,
                              stderr=subprocess.DEVNULL) as daemon:
            try:
                instance = Running(tracer, env, Path(home, "trace"), daemon.pid)
                deadline = time.monotonic() + 10
                while not instance.answers():
                    if daemon.poll() is not None or time.monotonic() > deadline:
                        raise BenchError(f"{tracer.daemon[0]} did not start")
                    time.sleep(0.01)
                yield instance
            finally:
                daemon.terminate()
