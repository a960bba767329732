"""Promise 2: a writer may die or stop at any instruction, and nobody else notices."""

import os
import random
import signal

from support import cpus, read_trace
from support.ticks import ROOMY, progress, spans

VICTIMS = 24


def victim(tracer, writer, identity, number):
    """Starts a writer that gets a signal in the middle of its work."""
    delay = random.Random(identity).randrange(10, 80)
    return tracer.spawn(writer, "-w", identity, "-c", cpus()[0], "-n", 0, "-k", int(number),
                        "-u", delay, "-p", f"progress{identity}")


def returned(tracer, identity):
    return progress(tracer.home / f"progress{identity}")


def freeze(tracer, writer, identity):
    process = victim(tracer, writer, identity, signal.SIGSTOP)
    assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1])
    return process


def assert_victims_are_whole(tracer, found):
    """The call that was cut short may have published its event, or not."""
    for identity in range(1, VICTIMS + 1):
        count = returned(tracer, identity)
        assert found[identity] in (range(count), range(count + 1))


def test_killed_writers_cost_nobody_an_event(tracer, writer, write_path):
    tracer.start_session(channel=ROOMY)
    for identity in range(1, VICTIMS + 1):
        assert victim(tracer, writer, identity, signal.SIGKILL).wait() == -signal.SIGKILL
    tracer.run(writer, "-c", cpus()[0])
    trace = tracer.finish()
    found = spans(trace)
    assert (found[0], trace.discarded) == (range(1000), 0)
    assert_victims_are_whole(tracer, found)


def test_stopped_writers_hold_up_no_writer_and_no_command(tracer, writer, write_path):
    tracer.start_session(channel=ROOMY)
    frozen = [freeze(tracer, writer, identity) for identity in range(1, VICTIMS + 1)]
    tracer.run(writer, "-c", cpus()[0])
    trace = tracer.finish()
    found = spans(trace)
    assert (found[0], trace.discarded) == (range(1000), 0)
    assert_victims_are_whole(tracer, found)

    # They wake up in the middle of a write to a session that is gone.
    for process in frozen:
        process.send_signal(signal.SIGCONT)
    assert [process.wait() for process in frozen] == [0] * VICTIMS


def test_a_stopped_writer_that_continues_loses_nothing(tracer, writer, write_path):
    tracer.start_session(channel=ROOMY)
    frozen = [freeze(tracer, writer, identity) for identity in range(1, 9)]
    tracer.run(writer, "-c", cpus()[0])
    for process in frozen:
        process.send_signal(signal.SIGCONT)
        assert process.wait() == 0
    assert spans(tracer.finish()) == {0: range(1000)} | {
        identity: range(returned(tracer, identity)) for identity in range(1, 9)}


def test_a_snapshot_is_whole_after_writers_died_and_stopped(tracer, writer, write_path):
    tracer.start_session(snapshot=True, channel=("--subbuf-size=16k", "--num-subbuf=4"))
    for identity in range(1, 9):
        victim(tracer, writer, identity, signal.SIGKILL).wait()
        freeze(tracer, writer, identity + 8)
    tracer.run(writer, "-c", cpus()[0], "-n", 500)
    tracer.furrow("snapshot", "record")
    assert spans(read_trace(tracer.output))[0] == range(500)
