"""furrowd as a process: its memory, its sleep, its end, and its socket."""

import json
import os
import random
import signal
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest
from support import NO_RSEQ, OTHER_UID, read_trace, status_of, wait_until
from support.ticks import ROOMY, TINY, Puppet, spans

MIB = 1 << 20


def memory(pid, row="VmRSS"):
    return int(status_of(pid)[row].split()[0]) * 1024


def mappings(pid):
    return len(Path(f"/proc/{pid}/maps").read_text().splitlines())


def stored_under(directory):
    return sum(path.lstat().st_blocks * 512 for path in directory.rglob("*"))


def times_scheduled(pid):
    threads = (status_of(f"{pid}/task/{tid}") for tid in os.listdir(f"/proc/{pid}/task"))
    return sum(int(thread["voluntary_ctxt_switches"]) + int(thread["nonvoluntary_ctxt_switches"])
               for thread in threads)


def test_its_memory_is_its_rings_plus_16_mib(tracer, install, writer, build, write_path):
    if install.sanitized:
        pytest.skip("sanitizers use memory of their own")
    tracer.start_session(channel=("--subbuf-size=8M", "--num-subbuf=2"))
    tracer.start_session("recorder", snapshot=True, channel=ROOMY)
    tracer.run(writer, "-t", 4, "-n", 500000)
    tracer.run(build("sizes.c"), *[4000000] * 4)
    tracer.furrow("snapshot", "record")
    assert tracer.request("stop", session="test")["summary"]["recorded"] > 100000
    assert memory(tracer.daemon.pid, "VmHWM") <= stored_under(tracer.rundir) + 16 * MIB
    assert memory(tracer.daemon.pid, "RssAnon") <= 16 * MIB


def test_sessions_come_and_go_under_a_busy_writer_and_leave_nothing(tracer, install, writer,
                                                                    write_path):
    def cycle(rounds):
        recorded = 0
        for _ in range(rounds):
            for command, fields in (
                    ("create", {"session": "s", "output": str(tracer.output), "snapshot": True}),
                    ("enable-channel", {"channel": "c", "subbuf_size": 65536, "num_subbuf": 4}),
                    ("enable-event", {"channel": "c", "pattern": "*"}),
                    ("start", {}), ("snapshot-record", {}), ("destroy", {})):
                reply = tracer.request(command, **fields)
                assert "error" not in reply
                recorded += reply.get("recorded", 0)
        assert recorded > 0

    def usage():
        counts = {"run directory": len(list(tracer.rundir.rglob("*")))}
        for name, pid in ("program", program.pid), ("daemon", tracer.daemon.pid):
            counts[f"{name}'s descriptors"] = len(os.listdir(f"/proc/{pid}/fd"))
            counts[f"{name}'s threads"] = int(status_of(pid)["Threads"])
            if not install.sanitized:  # Sanitizers hold on to freed memory.
                counts[f"{name}'s mappings"] = mappings(pid)
                counts[f"{name}'s memory, in 128 KiB"] = memory(pid) // (128 << 10)
        return counts

    program = Puppet(tracer, writer, "-n", 0, "-t", 2)
    cycle(10)
    before = usage()
    cycle(50)
    after = usage()
    program.end()
    assert {name: (before[name], after[name])
            for name in after if after[name] > before[name] + 12} == {}


def test_it_does_not_wake_while_no_session_is_active(tracer, writer):
    def sleeps_for_a_while():
        before = times_scheduled(tracer.daemon.pid), times_scheduled(program.pid)
        time.sleep(1.5)
        return before == (times_scheduled(tracer.daemon.pid), times_scheduled(program.pid))

    program = Puppet(tracer, writer, "-i")
    tracer.start_session()
    program.order(100)
    tracer.furrow("stop")
    time.sleep(0.05)
    wait_until(sleeps_for_a_while, "the daemon and the program to stay asleep", seconds=5)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT], ids=["TERM", "INT"])
def test_a_signal_makes_it_drain_everything_and_exit_0(tracer, writer, write_path, number):
    outputs = [tracer.start_session(name, channel=ROOMY) for name in ("one", "two")]
    tracer.daemon.send_signal(signal.SIGSTOP)
    tracer.run(writer, "-t", 2, "-n", 5000)
    tracer.stop_daemon(number)
    for output in outputs:
        assert spans(read_trace(output)) == {0: range(5000), 1: range(5000)}
    assert stored_under(tracer.rundir) < MIB


def test_it_exits_under_a_writer_that_never_pauses(tracer, writer, write_path):
    tracer.start_session(channel=TINY)
    program = Puppet(tracer, writer, "-n", 0, "-t", 2)
    wait_until(lambda: tracer.request("describe")["summary"]["recorded"], "the first events")
    tracer.stop_daemon()
    program.end()
    assert read_trace(tracer.output).events


def test_a_second_daemon_refuses_to_start(tracer):
    result = tracer.run("furrowd", status=None)
    assert result.returncode > 0 and "already" in result.stderr
    assert tracer.daemon_pid() == tracer.daemon.pid


def test_a_new_daemon_starts_where_one_was_killed(tracer, writer):
    tracer.start_session("old")
    tracer.stop_daemon(signal.SIGKILL)
    tracer.start_daemon()
    tracer.start_session()
    tracer.run(writer)
    assert spans(tracer.finish()) == {0: range(1000)}


@pytest.mark.parametrize("env", [{}, NO_RSEQ], ids=["rseq", "spare"])
def test_it_needs_no_privilege_and_no_configuration(make_sandbox, writer, env):
    sandbox = make_sandbox(shm_size="256m", uid=None if os.geteuid() else OTHER_UID)
    del sandbox.env["FURROW_RUNDIR"]
    sandbox.run(writer, "-n", 1)
    (rundir,) = sandbox.outside("/dev/shm").iterdir()
    sandbox.rundir = Path("/dev/shm", rundir.name)
    sandbox.start_session()
    sandbox.run(writer, env=env)
    sandbox.run(writer, "-w", 1, env={"LTTNG_HOME": sandbox.home / "another"})
    assert spans(sandbox.finish()) == {0: range(1000)}


def message(**fields):
    return json.dumps({"version": 1, "home": "/"} | fields).encode()


@pytest.mark.parametrize("line, code", [
    (b"hello", "usage"),
    (b"[]", "usage"),
    (b"\xff\xfe\x00", "usage"),
    (b"[" * 100000, "usage"),
    (message(), "usage"),
    (message(command=7), "usage"),
    (message(command="dance"), "unsupported"),
    (message(command="list", version=99), "unsupported"),
    (message(command="create", session=["a"], output="/dev/null/x"), "usage"),
    (message(command="create", session="../a", output="/dev/null/x"), "usage"),
    (message(command="create", session="a", output="relative"), "usage"),
    (message(command="enable-channel", session="test", channel="../c"), "usage"),
    (message(command="enable-channel", session="test", channel="c", subbuf_size=-1), "usage"),
    (message(command="enable-channel", session="test", channel="c", num_subbuf=2**62),
     "no-memory"),
    (message(command="enable-channel", session="test", channel="c", subbuf_size="1M"), "usage"),
    (message(command="enable-event", session="test"), "usage"),
    (message(command="add-context", session="test", contexts=[1]), "usage"),
], ids=lambda value: value if isinstance(value, str) else ascii(value[-40:]))
def test_a_bad_request_is_refused_and_changes_nothing(tracer, line, code):
    tracer.request("create", session="test", output=str(tracer.output))
    before = tracer.request("list")
    with tracer.connect() as connection, connection.makefile("rb") as replies:
        connection.sendall(line + b"\n")
        error = json.loads(replies.readline())["error"]
    assert error["code"] == code and error["message"]
    assert tracer.request("list") == before


def test_garbage_on_the_socket_disturbs_no_session(tracer, writer):
    chance = random.Random(1)
    request = message(command="list") + b"\n"
    tracer.start_session()
    for garbage in (*(chance.randbytes(chance.randrange(3000)) for _ in range(50)),
                    *(request[:length] for length in range(len(request) + 1)),
                    request * 1000, b"x" * (3 * MIB)):
        with tracer.connect() as connection, suppress(ConnectionError):
            connection.sendall(garbage)
    tracer.run(writer)
    assert spans(tracer.finish()) == {0: range(1000)}


def test_clients_that_stall_hold_up_nobody(tracer, install):
    with ExitStack() as stack:
        silent, halfway, deaf = (stack.enter_context(tracer.connect()) for _ in range(3))
        halfway.sendall(b'{"version": 1, ')
        deaf.settimeout(0.3)
        with suppress(TimeoutError, ConnectionError):
            deaf.sendall((message(command="version") + b"\n") * 500000)
        assert tracer.request("list")["sessions"] == []
        assert install.sanitized or memory(tracer.daemon.pid) < 16 * MIB
        tracer.stop_daemon()


@pytest.mark.parametrize("command", ["furrowd", "furrow create", "furrow record -- true"])
def test_an_old_kernel_is_refused_by_name(sandbox, command):
    old = ["setarch", "--uname-2.6"]
    release = sandbox.run(*old, "uname", "-r", status=None).stdout.strip()
    if not release.startswith("2.6"):
        pytest.skip("needs personality(2), to pose as an old kernel")
    result = sandbox.run(*old, *command.split(), status=None)
    assert result.returncode > 0
    assert release in result.stderr and "5.14" in result.stderr
    assert sandbox.daemon_pid() is None


def test_trying_an_output_makes_no_file_that_a_kill_could_leave(make_sandbox):
    tracer = make_sandbox(shm_size="64m")
    tracer.start_daemon()
    output = tracer.outside("/dev/shm/output")
    output.mkdir()
    os.utime(output, (0, 0))
    tracer.furrow("create", "test", "--snapshot", "--output=/dev/shm/output")
    assert output.stat().st_mtime == 0
