"""What recording adds to a system call, beside perf. Only the workload is traced. Needs root."""

import os

from harness import Bench, BenchError, run
from recorders import Recorder, compare, tabulate
from results import Table

TRACEFS = "/sys/kernel/tracing"


def measure(bench: Bench) -> list[Table]:
    if not os.path.ismount(TRACEFS):  # perf looks there. The mount namespace is our own.
        try:
            run("mount", "-t", "tracefs", "tracefs", TRACEFS)
        except BenchError as error:
            raise BenchError(f"this needs root: {error}") from None
    output, program = bench.directory / "trace", bench.build("plain", "plain.c")

    def perf(events: str, entry: str, leaving: str) -> Recorder:
        def count() -> int:
            # perf now and then writes a few samples twice.
            lines = set(run("perf", "script", f"--input={output}/perf.data", "--ns",
                            "--fields=time,event,trace").splitlines())
            return min(sum(side in line for line in lines) for side in (entry, leaving))

        return Recorder(["perf", "record", "--quiet", "--no-buildid", "--no-bpf-event",
                         "--mmap-pages=32M", f"--output={output}/perf.data", f"--event={events}",
                         "--"], program, count)

    def ours() -> int:
        counts = {event["name"]: int(event["count"]) for event in bench.report(output)["events"]}
        return min(counts.get(f"syscall_{side}_getppid", 0) for side in ("entry", "exit"))

    number = run(program, "number", 0, 0).strip()
    recorders = {
        "furrow": Recorder([bench.furrow, "record", "--kernel", f"--output={output}", "--"],
                           program, ours),
        "perf on `raw_syscalls:*`": perf("raw_syscalls:*", f"NR {number} (", f"NR {number} ="),
        "perf on `getppid` alone": perf("syscalls:sys_*_getppid", "enter_getppid", "exit_getppid")}
    return [tabulate("perf", compare(bench, recorders, output, "getppid", 20_000))]
