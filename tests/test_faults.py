"""Every allocation and every write of a whole session goes wrong in its turn."""

import itertools
import mmap
import os
import re
import shutil
import signal
import struct
from collections import Counter

import pytest
from support import OTHER_UID, READERS, read_trace, status_of, wait_until
from support.ticks import alphabet

FAULTS = ["none", "no-memory", "no-space", "short-write", "kill", "kill-midway",
          "broken", "tearing", "hung"]
# The first batch fits the ring of 16 KiB, and the second overflows it.
BATCHES = ([0, 30, 4200, 700, 5], [3, *[1500] * 12, 9], [40, 2])
LENGTHS = list(itertools.chain(*BATCHES))
SEQS_PER_SESSION = 100
ALREADY_DONE = {"session-exists", "channel-exists", "rule-exists", "context-exists", "no-session",
                "cannot-rotate"}


class Plan:
    """Runs a sandbox's daemon under programs/fault_shim.c, and tells that what to do."""

    def __init__(self, sandbox, build):
        self.sandbox = sandbox
        sanitized = sandbox.install.sanitized
        shim = build("fault_shim.c", package=None, shared=True,
                     flags=["-fno-sanitize=all" if sanitized else "-DFAULT_ALLOCATIONS"])
        path = sandbox.home / "plan"
        path.write_bytes(bytes(4096))
        with path.open("r+b") as file:
            self.memory = mmap.mmap(file.fileno(), 0)
        self.env = {"LD_PRELOAD": shim, "FAULT_PLAN": path,
                    "ASAN_OPTIONS": sandbox.env["ASAN_OPTIONS"] + ":verify_asan_link_order=0"}
        self.start_daemon()

    def start_daemon(self):
        self.sandbox.start_daemon(env=self.env)

    def set(self, fault, countdown=0, path=""):
        self.memory[4:1036] = struct.pack("ii1024s", countdown, 0, str(path).encode())
        self.memory[0] = FAULTS.index(fault)

    def clear(self):
        self.memory[0] = 0

    @property
    def strikes(self):
        return struct.unpack_from("i", self.memory, 8)[0]


class Session:
    """One small session, which goes on whatever happens to the daemon."""

    def __init__(self, plan, program, number):
        self.plan, self.tracer, self.program, self.number = plan, plan.sandbox, program, number
        self.output = self.tracer.home / "traces" / f"n{number}"
        self.seq = number * SEQS_PER_SESSION
        self.killed = False

    def revive(self):
        assert self.tracer.daemon.wait(30) == -signal.SIGKILL, self.tracer.daemon_log
        assert not self.killed
        self.killed = True
        if self.output.exists():
            shutil.copytree(self.output, self.tracer.home / "as-killed" / self.output.name)
        self.plan.start_daemon()

    def ask(self, command, **fields):
        fields["session"] = self.output.name
        try:
            reply = self.tracer.request(command, **fields)
        except ConnectionError:
            if FAULTS[self.plan.memory[0]].startswith("kill"):
                self.revive()
                reply = self.tracer.request(command, **fields)
                if reply.get("error", {}).get("code") in ALREADY_DONE:
                    return reply
            else:  # Without memory for a connection, the refusal may come before the request.
                reply = {"error": {"code": "no-memory"}}
        if "error" in reply:
            assert self.plan.strikes, (self.number, command, reply)
            assert reply["error"]["code"] in ("no-memory", "system"), (self.number, command, reply)
            reply = self.tracer.request(command, **fields)
        assert "error" not in reply, (self.number, command, reply)
        return reply

    def write(self, lengths):
        """The daemon is held meanwhile, so that each session makes the same writes."""
        daemon = self.tracer.daemon
        daemon.send_signal(signal.SIGSTOP)
        wait_until(lambda: daemon.poll() or status_of(daemon.pid)["State"][0] == "T")
        self.tracer.run(self.program, self.seq, *lengths, timeout=None)
        daemon.send_signal(signal.SIGCONT)
        self.seq += len(lengths)

    def play(self):
        """Returns the summary's counts."""
        self.ask("create", output=str(self.output))
        self.ask("enable-channel", channel="c", subbuf_size=8192, num_subbuf=2)
        self.ask("enable-event", channel="c", pattern="test:*", filter="seq >= 0")
        self.ask("add-context", contexts=["vpid"])
        self.ask("start")
        self.write(BATCHES[0])
        self.ask("describe")
        self.write(BATCHES[1])
        self.ask("rotate")
        self.write(BATCHES[2])
        summary = self.ask("stop")["summary"]
        self.ask("destroy")
        assert self.ask("list")["sessions"] == []
        return summary["recorded"], summary["lost"]


def events_by_session(trace):
    """Fails on an event that is damaged or doubled."""
    found = [re.search(r'seq = (\d+), text = "(\w*)"', e.text).groups() for e in trace.events]
    for seq, text in found:
        assert text == alphabet(int(seq), LENGTHS[int(seq) % SEQS_PER_SESSION]), seq
    assert [seq for seq, count in Counter(seq for seq, _ in found).items() if count > 1] == []
    return Counter(int(seq) // SEQS_PER_SESSION for seq, _ in found)


def discards_by_session(trace):
    found = Counter()
    for count, number in re.findall(r"discarded (\d+) event.*/traces/n(\d+)/", trace.warnings):
        found[int(number)] += int(count)
    return found


@pytest.mark.parametrize("fault", FAULTS[1:6])
def test_a_session_accounts_for_every_event_wherever_the_fault_strikes(sandbox, build, fault):
    if sandbox.install.sanitized and fault != "short-write":
        pytest.skip("ASan owns the allocator, and is too slow to start for every write")
    plan, program = Plan(sandbox, build), build("fault_texts.c")
    counts = {}
    for number in itertools.count(1):
        plan.set(fault, countdown=number)
        counts[number] = Session(plan, program, number).play()
        assert sum(counts[number]) == len(LENGTHS), number
        if not plan.strikes:
            break
    plan.clear()
    assert number > 30 and all(counts[number]), "the shim or the overflow is not at work"
    assert not list((sandbox.rundir / "sessions").iterdir())

    # One run of a reader takes all the traces, since starting it costs more than a session.
    for reader in READERS:
        trace = read_trace(sandbox.home / "traces", reader)
        recorded = events_by_session(trace)
        assert {n: recorded[n] for n in counts} == {n: counts[n][0] for n in counts}
        if reader == "babeltrace2":
            lost = discards_by_session(trace)
            assert {n: lost[n] for n in counts} == {n: counts[n][1] for n in counts}
        if fault.startswith("kill"):
            assert events_by_session(read_trace(sandbox.home / "as-killed", reader))


def test_a_session_that_another_user_planted_is_not_adopted(tracer):
    if os.geteuid():
        pytest.skip("needs root, to give files to another user")
    tracer.start_session()
    tracer.stop_daemon(signal.SIGKILL)
    (private,) = tracer.rundir.glob("sessions/*/daemon")
    os.chown(private, OTHER_UID, OTHER_UID)
    tracer.start_daemon()
    assert tracer.request("list")["sessions"] == []
