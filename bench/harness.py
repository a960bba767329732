"""What the benchmarks share: building programs, running and timing them, and counting events."""

import json
import os
import re
import shlex
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, TypeVar

SOURCES = Path(__file__).resolve().parent
SYSTEM_LTTNG = "the system's lttng-ust"
WARM_BYTES = 3 << 30

Env = dict[str, str]
Figures = dict[str, float]
Series = dict[str, list[float]]  # Each figure, with its value in each turn.
T = TypeVar("T")


class BenchError(Exception):
    """A measurement failed, or cannot be trusted."""


def words(*command: object) -> list[str]:
    return [str(word) for word in command]


def run(*command: object, env: Env | None = None) -> str:
    result = subprocess.run(words(*command), env=env, capture_output=True, text=True)
    if result.returncode:
        raise BenchError(f"`{shlex.join(words(*command))}` failed:\n{result.stderr}")
    return result.stdout


def numbers(*command: object, env: Env | None = None) -> list[float]:
    return [float(word) for word in run(*command, env=env).split()]


@dataclass
class Usage:
    """Of a command and the processes that it waited for."""

    output: str
    seconds: float
    cpu_seconds: float
    mebibytes: float


def timed(*command: object, keep_output: bool = True) -> Usage:
    """Runs a command with its output in a pipe."""
    output, room = bytearray(), bytearray(1 << 20)
    with tempfile.TemporaryFile("w+") as errors:
        start = time.monotonic()
        # A child of this process would inherit its peak of memory; one of time(1) does not.
        with subprocess.Popen(words("time", "--format=\n%M", *command), stdout=subprocess.PIPE,
                              stderr=errors) as process:
            assert process.stdout
            while size := os.readv(process.stdout.fileno(), [room]):
                if keep_output:
                    output += room[:size]
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.monotonic() - start
            process.returncode = os.waitstatus_to_exitcode(status)
        errors.seek(0)
        message, _, peak = errors.read().rstrip().rpartition("\n")
    if process.returncode:
        raise BenchError(f"`{shlex.join(words(*command))}` failed:\n{message}")
    return Usage(output.decode(), seconds, usage.ru_utime + usage.ru_stime, int(peak) / 1024)


@contextmanager
def background(*command: object, **options: Any) -> Iterator[subprocess.Popen[str]]:
    """Its standard streams are pipes, unless the options of Popen say otherwise."""
    pipes: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(words(*command), text=True, **pipes | options) as process:
        try:
            yield process
        finally:
            process.terminate()


def read_line(pipe: IO[str] | None) -> str:
    if not pipe or not (line := pipe.readline()):
        raise BenchError("a program's output ended early")
    return line


def wait_for(what: str, condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 30
    while not condition():
        if time.monotonic() > deadline:
            raise BenchError(f"waited in vain for {what}")
        time.sleep(0.01)


def cpu_time(pid: int) -> int:
    """The nanoseconds that a process and its living descendants have run."""
    total = time.clock_gettime_ns(~pid << 3 | 2)  # The clock of clock_getcpuclockid().
    for thread in Path(f"/proc/{pid}/task").iterdir():
        try:
            total += sum(cpu_time(int(pid)) for pid in (thread / "children").read_text().split())
        except FileNotFoundError:  # It has just ended.
            pass
    return total


def warm_memory() -> None:
    """Fills the page cache and frees it again, just before a trace is written.

    A virtual machine may give free memory back to its host. The first write to such a page then
    takes several times as long, and a figure would depend on which pages the kernel picked.
    """
    block = bytes(1 << 20)
    free = os.sysconf("SC_AVPHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    with tempfile.TemporaryFile(buffering=0) as file:
        for _ in range(min(WARM_BYTES, free // 2) // len(block)):
            file.write(block)


def count_events(directory: Path) -> int:
    report = run("babeltrace2", directory, "--component=sink.utils.counter", "--params=step=+0")
    return sum(map(int, re.findall(r"(\d+) Event messages?", report)))


def expect_events(what: str, found: int, wanted: int) -> None:
    if found != wanted:
        raise BenchError(f"{what}: the trace has {found} events, not {wanted}")


def stream_bytes(directory: Path) -> int:
    """Of the channel `bench`."""
    return sum(path.stat().st_size for path in directory.rglob("bench[_,]*")
               if path.suffix != ".idx")


@dataclass
class Bench:
    """One benchmark's settings, and its scratch directory."""

    prefix: Path
    directory: Path
    quick: bool
    turns: int
    only: list[str] = field(default_factory=list)

    @property
    def furrow(self) -> Path:
        return self.prefix / "bin/furrow"

    def size(self, full: int) -> int:
        return max(1, full // 5) if self.quick else full

    def chosen(self, cases: Mapping[str, T]) -> dict[str, T]:
        return {name: case for name, case in cases.items() if not self.only or name in self.only}

    def build(self, name: str, source: Path | str, *flags: str, package: str = "") -> Path:
        """A source that is no absolute path is in bench/."""
        found = []
        if package == SYSTEM_LTTNG:
            found = shlex.split(run("pkg-config", "--cflags", "--libs", "lttng-ust",
                                    env={"PATH": os.defpath}))
        elif package:
            search = f"{self.prefix}/lib/furrow/lttng/lib/pkgconfig:{self.prefix}/lib/pkgconfig"
            found = shlex.split(run("pkg-config", "--cflags", "--libs", package,
                                    env={"PATH": os.defpath, "PKG_CONFIG_PATH": search}))
            found.append(f"-Wl,-rpath,{self.prefix}/lib")
        # A disabled call is so brief that where its loop lies would decide the figure.
        run(*shlex.split(os.environ.get("CC", "cc")), "-O2", "-pthread", "-falign-loops=64",
            "-falign-jumps=64", f"-I{SOURCES}", f"-I{self.directory}", SOURCES / source, *flags,
            "-o", self.directory / name, *found)
        return self.directory / name

    def build_text(self, name: str, text: str, *flags: str) -> Path:
        """A program that uses furrow."""
        source = self.directory / f"{name}.c"
        source.write_text(text)
        return self.build(name, source, *flags, package="furrow")

    def report(self, trace: Path) -> Any:
        return json.loads(run(self.furrow, "report", "--json", trace))

    def count_many_events(self, trace: Path) -> int:
        """For traces that babeltrace2 would take too long over."""
        return int(self.report(trace)["trace"]["events"])

    def in_turns(self, contenders: Mapping[str, T],
                 measure: Callable[[T], Figures]) -> dict[str, Series]:
        """Measures each in every turn, and reverses their order between turns to cancel drift."""
        results: dict[str, Series] = {name: {} for name in contenders}
        order = list(contenders)
        for _ in range(self.turns):
            for name in order:
                for figure, value in measure(contenders[name]).items():
                    results[name].setdefault(figure, []).append(value)
            order.reverse()
        return results
