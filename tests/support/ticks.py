"""The other end of tests/programs/workload.h: giving orders, and checking the events."""

import re
import struct
from collections import defaultdict

from support.processes import PATIENCE, read_line

# A channel that holds 100,000 ticks from one CPU even if the daemon does not run.
ROOMY = ("--subbuf-size=1M", "--num-subbuf=8")
TINY = ("--subbuf-size=4096", "--num-subbuf=2")

_TICK = re.compile(r"writer = (\d+), seq = (\d+), seal = (\d+) }$")


def ticks(trace):
    """Each writer's `seq` values. Fails on a tick that is damaged, repeated or out of order."""
    found = defaultdict(list)
    for event in trace.named("test:tick"):
        writer, seq, seal = map(int, _TICK.search(event.text).groups())
        assert seal == ~(seq * 0x2545F4914F6CDD1D + writer) % 2**64, f"{event} is damaged"
        seqs = found[writer]
        assert not seqs or seqs[-1] < seq, f"{event} comes after seq {seqs[-1]}"
        seqs.append(seq)
    return dict(found)


def spans(trace):
    """Each writer's ticks as a range. Fails as ticks() does, and on a gap."""
    found = {}
    for writer, seqs in ticks(trace).items():
        found[writer] = range(seqs[0], seqs[-1] + 1)
        missing = len(found[writer]) - len(seqs)
        assert not missing, f"writer {writer} lacks {missing} of {found[writer]} in {trace}"
    return found


def alphabet(seq, length):
    """The text that sizes.c writes."""
    return ("abcdefghijklmnopqrstuvwxyz" * (length // 26 + 2))[seq % 26:][:length]


def progress(path, index=0):
    """How many calls of one thread have returned, from a program's progress file."""
    return struct.unpack_from("Q", path.read_bytes(), 8 * index)[0]


class Puppet:
    """A running program that has said "ready PID". `pid` may be that of a descendant."""

    def __init__(self, sandbox, *command, **options):
        self.process = sandbox.spawn(*command, **options)
        word, pid = read_line(self.process).split()
        assert word == "ready"
        self.pid = int(pid)

    def order(self, count):
        """Has it write this many events, and waits until it has."""
        print(count, file=self.process.stdin, flush=True)
        assert read_line(self.process) == "done"

    def end(self):
        """Closes its input, and returns the rest of its output. It must exit with 0."""
        output, _ = self.process.communicate(timeout=PATIENCE)
        assert self.process.returncode == 0
        return output
