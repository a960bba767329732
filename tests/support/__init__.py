"""What the tests stand on. docs/testing.md gives the overview, and conftest.py the fixtures."""

from support.install import PROGRAMS, REPOSITORY, Builder, Install
from support.processes import cpus, read_line, status_of, wait_until
from support.sandbox import NO_RSEQ, OTHER_UID, Sandbox
from support.trace import READERS, Enum, Event, Trace, count_events, read_trace

__all__ = [
    "NO_RSEQ", "OTHER_UID", "PROGRAMS", "READERS", "REPOSITORY",
    "Builder", "Enum", "Event", "Install", "Sandbox", "Trace",
    "count_events", "cpus", "read_line", "read_trace", "status_of", "wait_until",
]
