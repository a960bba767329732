"""Busy rings are drained by several threads with exact accounting, and loss shows where it was."""

import os
import signal
import struct
from contextlib import contextmanager
from pathlib import Path

import pytest
from support import cpus, read_trace, status_of, wait_until
from support.relay import start_streaming
from support.ticks import ROOMY, Puppet, spans
from support.trace import count_events
from test_faults import Plan

# Ticks take 40 bytes in a ring, so this is enough for a thread of its own and for two writes.
BUSY = 14000


@pytest.fixture
def plan(sandbox, build):
    return Plan(sandbox, build)


def two_writers(sandbox, writer, **options):
    if len(cpus()) < 2:
        pytest.skip("needs two CPUs")
    return [Puppet(sandbox, writer, "-i", "-w", index, "-c", cpus()[index], **options)
            for index in (0, 1)]


@contextmanager
def held(daemon):
    daemon.send_signal(signal.SIGSTOP)
    wait_until(lambda: all(status_of(task.name)["State"][0] == "T" for task in tasks(daemon)))
    yield
    daemon.send_signal(signal.SIGCONT)


def tasks(daemon):
    return list(Path(f"/proc/{daemon.pid}/task").iterdir())


def helpers(daemon):
    """The status of each thread that helps a recorder."""
    found = []
    for task in tasks(daemon):
        try:
            found.append(status_of(task.name))
        except (FileNotFoundError, ProcessLookupError):
            continue
    return [status for status in found if status["Name"] == "drain"]


def streams_of(sandbox):
    return sandbox.output / f"ust/uid/{os.geteuid()}/64-bit/channel0_"


def test_two_busy_rings_are_written_at_once_and_the_helper_then_ends(sandbox, plan, writer):
    sandbox.start_session(channel=ROOMY)
    programs = two_writers(sandbox, writer)
    programs[0].order(BUSY)
    sandbox.furrow("stop")
    sandbox.furrow("start")
    assert not helpers(sandbox.daemon)

    with held(sandbox.daemon):
        plan.set("hung", path=streams_of(sandbox))
        for program in programs:
            program.order(BUSY)
    wait_until(lambda: plan.strikes == 2, "two threads to be writing")
    assert len(helpers(sandbox.daemon)) == 1
    plan.clear()
    summary = sandbox.request("stop")["summary"]
    wait_until(lambda: not helpers(sandbox.daemon), "the helper to end")
    assert (summary["recorded"], summary["lost"]) == (3 * BUSY, 0)
    assert spans(sandbox.finish()) == {0: range(2 * BUSY), 1: range(BUSY)}


def test_a_daemon_with_one_cpu_has_no_helper(sandbox, writer):
    sandbox.start_daemon("taskset", "-c", cpus()[0], "furrowd")
    sandbox.start_session(channel=ROOMY)
    programs = two_writers(sandbox, writer)
    with held(sandbox.daemon):
        for program in programs:
            program.order(BUSY)
    assert sandbox.request("stop")["summary"]["recorded"] == 2 * BUSY
    assert not list(sandbox.rundir.glob("sessions/*/daemon/undo"))


@pytest.mark.parametrize("output", ["files", "relay"])
def test_each_event_is_there_once_after_kills_among_helpers(sandbox, plan, writer, output, request):
    relay = request.getfixturevalue("relay") if output == "relay" else None
    if relay:
        start_streaming(sandbox, "test", relay.url)
    else:
        sandbox.start_session(channel=(*ROOMY, "--tracefile-size=512k"))
    programs = two_writers(sandbox, writer)
    turns = range(1, 5)
    for turn in turns:
        # Until the new daemon has taken over, its own writes would use up the countdown.
        sandbox.furrow(*["rotate"] if turn == 3 else ["regenerate", "metadata"])
        with held(sandbox.daemon):
            for program in programs:
                program.order(2 * BUSY)
            plan.set("kill-midway", countdown=turn + 1)
        assert sandbox.daemon.wait(30) == -signal.SIGKILL
        plan.clear()
        plan.start_daemon()
    assert list(sandbox.rundir.glob("sessions/*/daemon/undo")), "no helper was ever used"
    summary = sandbox.request("stop")["summary"]
    sandbox.furrow("destroy")

    total = len(turns) * len(programs) * 2 * BUSY
    assert (summary["recorded"], summary["lost"]) == (total, 0)
    assert count_events(relay.folder("test") if relay else sandbox.output) == total


def packets(path):
    """For each packet of ticks: the count of discarded events, and the `seq` of each tick."""
    data, start = path.read_bytes(), 0
    while start < len(data):
        content, size, _, discarded = struct.unpack_from("=IIQQ", data, start + 28)
        at, seqs = start + 56, []
        while at < start + content // 8:
            at += 13 if data[at] == 255 else 4
            seqs.append(struct.unpack_from("=IQQ", data, at)[1])
            at += 20
        yield discarded, seqs
        start += size // 8


def test_loss_during_a_pass_is_shown_at_its_gap(sandbox, plan, writer):
    sandbox.start_session(channel=("--subbuf-size=256k", "--num-subbuf=4", "--tracefile-size=256k"))
    program = Puppet(sandbox, writer, "-i", "-c", cpus()[0])
    stream = f"{streams_of(sandbox)}{cpus()[0]}"
    with held(sandbox.daemon):
        plan.set("hung", path=f"{stream}_0")
        program.order(BUSY)
    wait_until(lambda: plan.strikes, "the pass to begin")
    program.order(2 * BUSY)
    plan.set("hung", path=f"{stream}_1")
    wait_until(lambda: plan.strikes, "the pass to have given some room back")
    program.order(1000)
    plan.clear()
    sandbox.furrow("stop")

    recorded = lost = 0
    for path in sorted(Path(stream).parent.glob("channel0_*")):
        earlier = lost
        for discarded, seqs in packets(path):
            lost = earlier + discarded
            assert seqs == list(range(recorded + lost, recorded + lost + len(seqs)))
            recorded += len(seqs)
    assert lost and recorded + lost == 3 * BUSY + 1000
    assert read_trace(sandbox.output).discarded == lost
