"""In a blocking channel a writer waits for room, but never for a daemon that is gone."""

import signal
from pathlib import Path

import pytest

from support import read_line, status_of, wait_until
from support.ticks import TINY, Puppet, spans, ticks

ALLOWED = {"FURROW_ALLOW_BLOCKING": 1}


def start(tracer, timeout="inf"):
    tracer.start_session(events="test:*", channel=[*TINY, f"--blocking-timeout={timeout}"])


def freeze(tracer):
    tracer.daemon.send_signal(signal.SIGSTOP)
    tasks = Path(f"/proc/{tracer.daemon.pid}/task")
    wait_until(lambda: all(status_of(f"{tracer.daemon.pid}/task/{task.name}")["State"][0] == "T"
                           for task in tasks.iterdir()), "the daemon to stop")


def flood_frozen_daemon(tracer, build, count, env):
    puppet = Puppet(tracer, build("block_writer.c"), count, env=env)
    freeze(tracer)
    print(file=puppet.process.stdin, flush=True)
    return puppet


def wait_for_slices(puppet, count):
    """Waits until it has gone to sleep this many more times."""
    def sleeps():
        assert puppet.process.poll() is None, "the writer did not wait"
        return int(status_of(puppet.pid)["voluntary_ctxt_switches"])

    goal = sleeps() + count
    wait_until(lambda: sleeps() >= goal, "the writer to block")


@pytest.mark.parametrize("variable", ["FURROW_ALLOW_BLOCKING", "LTTNG_UST_ALLOW_BLOCKING"])
def test_threads_lose_nothing_in_a_tiny_ring(tracer, writer, write_path, variable):
    start(tracer)
    tracer.run(writer, "-t", 3, "-n", 3000, env={variable: 1})
    trace = tracer.finish()
    assert spans(trace) == dict.fromkeys(range(3), range(3000)) and not trace.discarded


def test_a_writer_outwaits_a_stopped_daemon(tracer, build, write_path):
    start(tracer)
    puppet = flood_frozen_daemon(tracer, build, 2000, ALLOWED)
    wait_for_slices(puppet, 30)
    tracer.daemon.send_signal(signal.SIGCONT)
    assert puppet.end() == "finished\n"
    assert spans(tracer.finish()) == {0: range(2000)}


def test_a_blocked_writer_notices_a_dead_daemon_once(tracer, build, write_path):
    start(tracer)
    puppet = flood_frozen_daemon(tracer, build, 1_000_000, ALLOWED)
    wait_for_slices(puppet, 3)
    tracer.stop_daemon(signal.SIGKILL)
    assert puppet.end() == "finished\n"


def test_an_event_is_counted_when_its_timeout_ends(tracer, build, write_path):
    start(tracer, "200")
    puppet = flood_frozen_daemon(tracer, build, 600, ALLOWED)
    assert read_line(puppet.process) == "finished"
    tracer.daemon.send_signal(signal.SIGCONT)
    trace = tracer.finish()
    assert trace.discarded and len(ticks(trace)[0]) + trace.discarded == 600


def test_stop_frees_a_blocked_writer(tracer, writer):
    start(tracer)
    puppet = Puppet(tracer, writer, "-n", 0, env=ALLOWED)
    tracer.furrow("stop")
    puppet.end()
    assert all(span.start == 0 for span in spans(tracer.finish()).values())


def test_a_process_that_may_not_block_says_so_and_goes_on(tracer, build):
    start(tracer)
    puppet = flood_frozen_daemon(tracer, build, 2000, {})
    assert read_line(puppet.process) == "finished"
    tracer.daemon.send_signal(signal.SIGCONT)
    assert "FURROW_ALLOW_BLOCKING=1" in tracer.furrow("stop").stderr
    trace = tracer.finish()
    assert len(ticks(trace)[0]) + trace.discarded == 2000


def test_a_switch_may_be_turned_off_in_words(tracer, writer):
    start(tracer)
    env = {"FURROW_ALLOW_BLOCKING": "False", "FURROW_THREAD": "off"}
    program = Puppet(tracer, writer, "-i", env=env)
    assert status_of(program.pid)["Threads"] == "1"
    assert "does not wait for room" in tracer.furrow("stop").stderr
