"""Waiting for conditions, and looking at processes."""

import os
import select
import time
from pathlib import Path

# How long anything may take before it counts as hung. Generous, for sanitizers on a busy machine.
PATIENCE = 30


def wait_until(condition, what="the condition", seconds=PATIENCE):
    """Polls `condition` until it gives a true value, and returns that value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
        time.sleep(0.005)
    return value


def read_line(process, seconds=PATIENCE):
    """The next line that a process from Sandbox.spawn() prints, without its newline."""
    line = b""
    while not line.endswith(b"\n"):
        ready, _, _ = select.select([process.stdout], [], [], seconds)
        assert ready, f"waited {seconds} s for a line from {process.args}"
        byte = os.read(process.stdout.fileno(), 1)
        assert byte, f"{process.args} closed its output after {line!r}"
        line += byte
    return line[:-1].decode()


def status_of(pid):
    """/proc/PID/status as a dictionary of strings. `pid` may be "PID/task/TID"."""
    rows = (line.partition(":") for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return {name: value.strip() for name, _, value in rows}


def cpus():
    """The CPUs that the tests may run on."""
    return sorted(os.sched_getaffinity(0))
