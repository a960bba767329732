"""A disk that fills, fails or hangs costs counted events of its own session, and nothing else."""

import pytest
from support import READERS, cpus, read_trace, wait_until
from support.ticks import ROOMY, TINY, Puppet, spans, ticks
from test_faults import Plan


def counts(tracer, name="test"):
    summary = tracer.request("describe", session=name)["summary"]
    return summary["recorded"], summary["lost"]


def check_resumed(output, emitted, recorded):
    for reader in READERS:
        trace = read_trace(output, reader)
        assert ticks(trace)[0][-100:] == list(range(emitted - 100, emitted))
        assert (len(trace.events), trace.discarded) == (recorded, emitted - recorded)
        assert trace.discarded


def test_recording_resumes_when_a_full_disk_has_space_again(make_sandbox, writer):
    tracer = make_sandbox(shm_size="64m")
    tracer.start_daemon()
    output, ballast = tracer.outside("/run/trace"), tracer.outside("/run/ballast")
    ballast.write_bytes(bytes((4 << 20) - (64 << 10)))
    tracer.furrow("create", "test", "--output=/run/trace")
    tracer.furrow("enable-channel", "-u", "c", "--subbuf-size=256k")
    tracer.furrow("enable-event", "-u", "test:*")
    tracer.furrow("start")
    program = Puppet(tracer, writer, "-i", "-c", cpus()[0])
    program.order(5000)
    assert sum(counts(tracer)) == 5000
    assert "No space left" in tracer.furrow("list").stderr
    tracer.run("babeltrace2", "/run/trace")

    ballast.unlink()
    program.order(100)
    assert "No space left" in tracer.furrow("stop").stderr
    assert "No space left" not in tracer.furrow("list").stderr
    tracer.run("cp", "-r", "/run/trace", tracer.output)
    assert output.exists()
    check_resumed(tracer.output, 5100, counts(tracer)[0])


@pytest.mark.parametrize("fault", ["broken", "tearing"])
def test_a_failing_disk_is_named_and_other_sessions_lose_nothing(sandbox, build, writer, fault):
    plan = Plan(sandbox, build)
    sandbox.start_session("other", channel=ROOMY)
    sandbox.start_session(channel=ROOMY)
    program = Puppet(sandbox, writer, "-i", "-c", cpus()[0])
    program.order(100)
    assert counts(sandbox) == (100, 0)
    plan.set(fault, path=sandbox.output)
    program.order(2000)
    for command in ("stop", "list"):
        assert "Input/output error" in sandbox.furrow(command).stderr
    assert sum(counts(sandbox)) == 2100
    if fault == "broken":
        assert spans(read_trace(sandbox.output)) == {0: range(100)}

    plan.clear()
    sandbox.furrow("start")
    program.order(100)
    check_resumed(sandbox.output, 2200, counts(sandbox)[0])
    assert spans(sandbox.finish("other")) == {0: range(2200)}


def test_a_hung_disk_is_named_and_holds_up_nothing_else(sandbox, build, writer):
    plan = Plan(sandbox, build)
    sandbox.start_session(channel=TINY)
    program = Puppet(sandbox, writer, "-i", "-c", cpus()[0])
    program.order(50)
    assert counts(sandbox) == (50, 0)
    plan.set("hung", path=sandbox.output)
    program.order(50)
    wait_until(lambda: plan.strikes)

    sandbox.start_session("other", channel=ROOMY)
    program.order(2000)
    assert spans(sandbox.finish("other")) == {0: range(100, 2100)}
    assert "not responded" in sandbox.furrow("stop", "test").stderr
    assert "not responded" in sandbox.furrow("list").stderr
    assert spans(read_trace(sandbox.output)) == {0: range(50)}

    plan.clear()
    wait_until(lambda: not sandbox.request("list")["warnings"])
    sandbox.furrow("start", "test")
    program.order(100)
    check_resumed(sandbox.output, 2200, counts(sandbox)[0])


def test_sigterm_ends_a_daemon_whose_disk_hangs(sandbox, build, writer):
    plan = Plan(sandbox, build)
    sandbox.start_session()
    sandbox.run(writer, "-n", 50)
    assert counts(sandbox) == (50, 0)
    plan.set("hung", path=sandbox.output)
    sandbox.run(writer, "-w", 1, "-n", 50)
    sandbox.stop_daemon()
    assert "not responded" in sandbox.daemon_log
    assert spans(read_trace(sandbox.output)) == {0: range(50)}
