#!/usr/bin/python3
"""Measures `furrow report` beside babeltrace2's counter, and then on a very large trace."""

import argparse
import json
import os
import pty
import re
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

PROGRAM = """
#include <furrow.h>
#include <stdlib.h>

FURROW_EVENT(bench, pair, FURROW_INT(int, first), FURROW_INT(long, second));

static void leaf(void) { __asm__ volatile(""); }
static void branch(void) { leaf(); leaf(); leaf(); }

int main(int count, char **words)
{
    static void *blocks[4096];
    const int events = count > 2 ? atoi(words[2]) : 0;

    for (int i = 0; *words[1] == 't' && i < events; i++)
        FURROW_TRACE(bench, pair, i, i);
    for (int i = 0; *words[1] == 'f' && i < events; i += 8)
        branch();
    for (int i = 0; *words[1] == 'm' && i < events; i += 2) {
        free(blocks[i / 2 % 4096]);
        blocks[i / 2 % 4096] = malloc(i % 500);
    }
}
"""

CASES: dict[str, list[str]] = {"tracepoints": [], "malloc": ["--malloc"],
                               "functions": ["--functions"]}


@dataclass
class Outcome:
    output: str
    terminal: bytes
    seconds: float
    cpu_seconds: float
    mebibytes: float


def measure(*command: str | Path) -> Outcome:
    """Runs it with a terminal for standard error."""
    ours, theirs = pty.openpty()
    shown = b""
    with tempfile.TemporaryFile("w+") as output, open(ours, "rb", buffering=0) as terminal:
        start = time.monotonic()
        process = subprocess.Popen(command, stdout=output, stderr=theirs,
                                   env=os.environ | {"TERM": "xterm"})
        os.close(theirs)
        try:
            while more := terminal.read(4096):
                shown += more
        except OSError:  # That is how a terminal ends.
            pass
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise SystemExit(f"{command[0]} failed: {shown.decode(errors='replace')}")
        output.seek(0)
        return Outcome(output.read(), shown, time.monotonic() - start,
                       usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def multiply(trace: Path, large: Path, size: float, period_ns: int) -> int:
    """Links the streams into traces that follow each other, and says how many."""
    files = [path for path in trace.rglob("*") if path.is_file()]
    copies = int(size / sum(path.stat().st_size for path in files)) + 1
    for copy in range(copies):
        for path in files:
            target = large / f"{copy:06}" / path.relative_to(trace)
            target.parent.mkdir(parents=True, exist_ok=True)
            if path.name != "metadata":
                os.link(path, target)
                continue
            # With one UUID, the copies would be taken for the same packets.
            text = re.sub(r"\tuuid = .*\n", "", path.read_text(), count=1)
            target.write_text(re.sub(r"(?<=\toffset = )\d+",
                                     lambda offset: str(int(offset[0]) + copy * period_ns), text))
    return copies


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path, help="where furrow is installed")
    parser.add_argument("--events", type=int, default=4_000_000, help="in each small trace")
    parser.add_argument("--gigabytes", type=float, default=30,
                        help="of the large trace, which takes no room on disk")
    arguments = parser.parse_args()
    prefix = arguments.prefix.resolve()
    furrow = prefix / "bin/furrow"

    with tempfile.TemporaryDirectory() as directory:
        home = Path(directory)
        subprocess.run(["cc", "-xc", "-", "-o", home / "work", "-g", "-finstrument-functions",
                        f"-I{prefix}/include", "-finstrument-functions-exclude-file-list=furrow",
                        f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-lfurrow"],
                       input=PROGRAM, text=True, check=True)
        print("Millions of events for a second of CPU")
        for case, options in CASES.items():
            trace = home / case
            measure(furrow, "record", "-o", trace, *options, home / "work", case,
                    str(arguments.events))
            ours = min((measure(furrow, "report", "--json", trace) for _ in range(3)),
                       key=lambda outcome: outcome.cpu_seconds)
            theirs = measure("babeltrace2", trace, "-c", "sink.utils.counter", "-p", "step=+0")
            small = json.loads(ours.output)["trace"]
            if not re.search(rf"\b{small['events']} Event messages", theirs.output):
                raise SystemExit(f"{case}: the two readers disagree on the count of events")
            print(f"{case:12} furrow report {small['events'] / ours.cpu_seconds / 1e6:5.1f} "
                  f"in {ours.mebibytes:.0f} MiB, "
                  f"babeltrace2's counter {small['events'] / theirs.cpu_seconds / 1e6:4.1f}")

        copies = multiply(trace, home / "large", arguments.gigabytes * 1e9,
                          small["duration_ns"] + 10 * 10**9)
        large = measure(furrow, "report", "--json", home / "large")
        events = json.loads(large.output)["trace"]["events"]
        print(f"{arguments.gigabytes:g} GB: {events / 1e6:.0f} million events in "
              f"{large.seconds:.0f} s ({large.cpu_seconds:.1f} s of CPU) and "
              f"{large.mebibytes:.0f} MiB, with {large.terminal.count(b'%')} updates of progress")
        if events != copies * small["events"]:
            raise SystemExit(f"expected {copies * small['events']} events")


if __name__ == "__main__":
    main()
