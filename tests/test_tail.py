"""`furrow tail`: a session's events as they happen, printed as babeltrace2 prints them."""

import json
import os
import pty
import re
import signal
import subprocess

import pytest

from support.processes import PATIENCE, read_line, wait_until
from support.ticks import ROOMY, TINY, Puppet


class Tail:
    """A `furrow tail` that has attached, and that writes to a file unless told otherwise."""

    def __init__(self, sandbox, *arguments, **options):
        self.path = sandbox.home / f"tail-{id(self)}"
        with self.path.open("w") as file:
            self.process = sandbox.spawn("furrow", "tail", *arguments,
                                         **({"stdout": file, "stderr": subprocess.PIPE} | options))
        assert self.process.stderr.readline().startswith("Following session ")

    @property
    def lines(self):
        return self.path.read_text().splitlines()

    def wait_for(self, count):
        wait_until(lambda: len(self.lines) >= count, f"{count} lines from the tail")

    def end(self, status=0):
        """Waits for it to exit, and returns what it said on standard error."""
        assert self.process.wait(PATIENCE) == status
        return self.process.stderr.read()


def seqs(lines):
    return [int(re.search(r"seq = (\d+)", line)[1]) for line in lines]


def total(pattern, text):
    return sum(map(int, re.findall(pattern, text)))


def without_deltas(lines):
    """An event that reached its ring late may be out of place, but must be there."""
    return sorted(re.sub(r" \(\+.*?\)", "", line, count=1) for line in lines)


def start_without_output(tracer, *channel):
    tracer.furrow("create", "quiet", "--no-output")
    tracer.furrow("enable-channel", "--userspace", *channel, "c")
    tracer.furrow("enable-event", "--userspace", "--channel=c", "test:*")
    tracer.furrow("start")


@pytest.mark.parametrize("buffers", ["--buffers-uid", "--buffers-pid"])
def test_tails_show_what_the_trace_holds(tracer, writer, write_path, buffers):
    tracer.furrow("create", "test", f"--output={tracer.output}")
    tails = [Tail(tracer), Tail(tracer, "test")]
    tracer.furrow("enable-channel", "--userspace", buffers, "c")
    tracer.furrow("enable-event", "--userspace", "--channel=c", "test:*")
    tracer.furrow("start")
    tracer.run(writer, "-n", 200, "-t", 3)
    tails[0].wait_for(600)
    tracer.furrow("rotate")
    tracer.furrow("add-context", "--userspace", "--type=vpid", "--type=procname")
    tracer.run(writer, "-n", 200, "-t", 3, "-w", 3)
    tracer.furrow("destroy")

    expected = tracer.run("babeltrace2", tracer.output).stdout.splitlines()
    assert len(expected) == 1200 and "procname" in expected[-1]
    for tail in tails:
        assert tail.end() == ""
        assert without_deltas(tail.lines) == without_deltas(expected)


def test_a_flight_recorder_keeps_what_tails_show_and_each_gets_its_past(tracer, writer):
    tracer.start_session(snapshot=True)
    tracer.run(writer, "-n", 300, "-t", 4, "-s", 1)
    puppet = Puppet(tracer, writer, "-i", "-w", 9)
    first = Tail(tracer)
    puppet.order(10)
    first.wait_for(1210)
    second = Tail(tracer)
    puppet.order(10)
    tracer.furrow("snapshot", "record")
    tracer.furrow("destroy")

    expected = tracer.run("babeltrace2", tracer.output).stdout.splitlines()
    assert len(expected) == 1220
    for tail in first, second:
        assert tail.end() == ""
        assert [line.split()[:2] for line in tail.lines] == [
            line.split()[:2] for line in expected]
        assert without_deltas(tail.lines) == without_deltas(expected)


def test_a_session_without_output_outlasts_its_rings_and_makes_no_files(tracer, writer):
    start_without_output(tracer, "--subbuf-size=4096", "--num-subbuf=4")
    puppet = Puppet(tracer, writer, "-i")
    puppet.order(100)
    tail = Tail(tracer)
    for rounds in range(1, 13):
        tail.wait_for(100 * rounds)
        puppet.order(100)
    tail.wait_for(1300)
    assert tracer.furrow("destroy").stderr == ""
    assert tail.end() == ""
    assert seqs(tail.lines) == list(range(1300))
    assert [path for path in tracer.home.rglob("*") if path.is_file()] == [tail.path]


def test_the_loss_of_the_session_is_told_exactly(tracer, writer):
    start_without_output(tracer, *TINY)
    tracer.run(writer, "-n", 5000)
    tail = Tail(tracer)
    tracer.run(writer, "-n", 5000)
    tracer.furrow("destroy")
    lost = total(r"session lost (\d+) event", tail.end())
    assert lost > 4000 and lost + len(tail.lines) == 10000


def test_a_tail_hears_of_what_was_overwritten_unseen(tracer, writer):
    tracer.start_session(snapshot=True, channel=TINY)
    puppet = Puppet(tracer, writer, "-i")
    tail = Tail(tracer)
    tracer.daemon.send_signal(signal.SIGSTOP)
    puppet.order(5000)
    tracer.daemon.send_signal(signal.SIGCONT)
    tracer.furrow("destroy")
    assert total(r"overwrote (\d+) sub-buffer", tail.end()) > 0
    assert seqs(tail.lines)[-1] == 4999


def test_a_stopped_tail_costs_the_trace_nothing_and_is_told_what_it_missed(tracer, writer):
    count = 500_000
    tracer.start_session(channel=(*ROOMY, "--blocking-timeout=inf"))
    tail = Tail(tracer)
    tail.process.send_signal(signal.SIGSTOP)
    tracer.run(writer, "-n", count, env={"LTTNG_UST_ALLOW_BLOCKING": 1})
    assert f"{count}" in tracer.furrow("stop").stdout.replace(",", "")
    tracer.furrow("destroy")
    tail.process.send_signal(signal.SIGCONT)
    said = tail.end()
    missed = total(r"Missed (\d+) event", said)
    assert "lost" not in said
    assert missed and missed + len(tail.lines) == count


def test_a_tail_ends_quietly_when_it_is_no_longer_wanted(tracer, writer):
    tracer.start_session()
    interrupted, piped = Tail(tracer), Tail(tracer, stdout=subprocess.PIPE)
    as_json = Tail(tracer, "--json", stdout=subprocess.PIPE)
    last = Tail(tracer)
    tracer.run(writer, "-n", 1)
    line = read_line(piped.process)
    assert json.loads(read_line(as_json.process))["text"] == line
    interrupted.process.send_signal(signal.SIGINT)
    piped.process.stdout.close()
    as_json.process.stdout.close()
    assert interrupted.end() == piped.end() == as_json.end() == ""

    tracer.run(writer, "-n", 1)
    tracer.stop_daemon()
    assert last.end() == "" and len(last.lines) == 2


def test_a_tail_fails_without_a_session_or_a_daemon(tracer):
    assert "no session named 'x'" in tracer.furrow("tail", "x", status=1).stderr
    tracer.start_session()
    tail = Tail(tracer)
    tracer.stop_daemon(signal.SIGKILL)
    assert "the session daemon is gone" in tail.end(status=1)


def test_control_characters_reach_a_terminal_as_text(tracer, writer):
    tracer.start_session(contexts=["procname"])
    hostile = tracer.home / "a\x1b[2J\x9bb"
    hostile.symlink_to(writer)
    screen, terminal = pty.openpty()
    with open(screen, "rb", buffering=0) as shown:
        Tail(tracer, stdout=terminal)
        os.close(terminal)
        tracer.run(hostile, "-n", 1)
        tracer.furrow("destroy")
        line = shown.readline().decode().rstrip("\r\n")
    assert "[2J" in line and line.isprintable()


def test_a_networked_session_shows_what_its_relay_gets(tracer, writer, relay):
    tracer.furrow("create", "test", "--live", f"--set-url={relay.url}")
    tracer.furrow("enable-event", "--userspace", "test:*")
    tracer.furrow("start")
    tail = Tail(tracer)
    tracer.run(writer, "-n", 500)
    tail.wait_for(500)
    tracer.furrow("destroy")
    assert tail.end() == ""
    received = tracer.run("babeltrace2", relay.output).stdout.splitlines()
    assert sorted(seqs(tail.lines)) == seqs(received) == list(range(500))
