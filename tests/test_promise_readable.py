"""Promise 4: a trace on disk always reads."""

import signal

from support import READERS, cpus, read_trace, wait_until
from support.ticks import ROOMY, Puppet, spans, ticks


def has_events(output):
    return any(output.rglob("metadata")) and read_trace(output).events


def test_a_trace_reads_while_it_is_recorded(tracer, writer, write_path):
    tracer.start_session(channel=(*ROOMY, "--switch-timer=2000"))
    program = Puppet(tracer, writer, "-n", 0, "-t", 2, "-s", 5000)
    wait_until(lambda: has_events(tracer.output), "the first events")
    counts = [sum(map(len, ticks(read_trace(tracer.output, reader)).values()))
              for reader in READERS * 4]
    written = map(int, program.end().split())
    assert counts == sorted(counts) and counts[0] < counts[-1]
    assert spans(tracer.finish()) == dict(enumerate(map(range, written)))


def test_a_trace_reads_after_the_daemon_is_killed(tracer, writer, reader):
    tracer.start_session(channel=(*ROOMY, "--switch-timer=1000"))
    program = Puppet(tracer, writer, "-n", 0, "-s", 200, "-c", cpus()[0])
    wait_until(lambda: has_events(tracer.output), "the first events")
    tracer.stop_daemon(signal.SIGKILL)
    program.end()
    assert spans(read_trace(tracer.output, reader))[0].start == 0


def test_a_trace_reads_on_a_full_disk_and_the_rest_is_counted(make_sandbox, writer, reader):
    sandbox = make_sandbox(shm_size="512m")  # Its /run holds 4 MiB.
    sandbox.start_daemon()
    sandbox.run("fallocate", "--length=3800K", "/run/ballast")
    sandbox.output = "/run/trace"
    sandbox.start_session()
    sandbox.run(writer, "-n", 30000)
    reply = sandbox.request("destroy")
    recorded = len(ticks(read_trace(sandbox.outside(sandbox.output), reader))[0])
    assert reply["summary"]["recorded"] == recorded
    assert reply["summary"]["channels"][0]["lost_by_cause"]["output"] == 30000 - recorded > 0
    assert "No space left" in " ".join(reply["warnings"])


def test_snapshots_under_a_running_writer_are_whole(tracer, writer, write_path):
    tracer.start_session(snapshot=True, channel=("--subbuf-size=16k", "--num-subbuf=4"))
    program = Puppet(tracer, writer, "-n", 0, "-t", 2, "-c", cpus()[-1])
    replies = [tracer.request("snapshot-record", name=f"n{number}") for number in range(16)]
    program.end()
    assert any(reply["recorded"] for reply in replies)
    for reply, reader in zip(replies, READERS * 8):
        found = ticks(read_trace(reply["path"], reader))
        assert sum(map(len, found.values())) == reply["recorded"]
