"""Tracefs instances: exact loss, leaving the rest alone, and what outlives a daemon."""

import os
import platform
import shutil
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from support.kernel import ask, needs_kernel, spawn_tracked
from support.processes import read_line, status_of, wait_until
from support.sandbox import OTHER_UID

pytestmark = needs_kernel

SETTINGS = ("tracing_on", "trace_clock", "trace_options", "set_event", "set_event_pid",
            "buffer_percent", "buffer_size_kb", "current_tracer", "syscall_user_buf_size")


@pytest.fixture(scope="module")
def tracefs():
    """Tracefs, mounted where only this module looks."""
    script = 'mount -t tracefs tracefs "$0" 2>/dev/null; echo; exec cat'
    with subprocess.Popen(["unshare", "--mount", "sh", "-c", script, "/sys/kernel/tracing"],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as keeper:
        keeper.stdout.readline()
        yield Path(f"/proc/{keeper.pid}/root/sys/kernel/tracing")


@pytest.fixture
def flood(build):
    return build("kernel_flood.c", package=None)


def owner_of(sandbox):
    value = 0xcbf29ce484222325
    for byte in bytes(sandbox.rundir.resolve()):
        value = (value ^ byte) * 0x100000001b3 % 2**64
    return f"furrow_{value:016x}"


def instances_of(sandbox, tracefs):
    names = os.listdir(tracefs / "instances")
    return [tracefs / "instances" / name for name in names if name.startswith(owner_of(sandbox))]


def settings_of(directory):
    return {name: (directory / name).read_text() for name in SETTINGS
            if (directory / name).exists()}


def follow(sandbox, flood, *channel):
    sandbox.furrow("create", "test", f"--output={sandbox.output}")
    sandbox.furrow("enable-channel", "--kernel", *channel, "channel0")
    ask(sandbox, "enable-event", domain="kernel", type="syscall", pattern="getppid",
        channel="channel0")
    return spawn_tracked(sandbox, flood)


def make_calls(process, count):
    """Returns how many events that was."""
    print(count, file=process.stdin, flush=True)
    assert read_line(process).strip() == "done"
    return 2 * count


@contextmanager
def held(daemon):
    daemon.send_signal(signal.SIGSTOP)
    wait_until(lambda: status_of(daemon.pid)["State"].startswith("T"), "the daemon to stop")
    yield
    daemon.send_signal(signal.SIGCONT)


def test_every_event_of_a_flood_is_recorded_or_counted(tracer, flood):
    process = follow(tracer, flood, "--subbuf-size=4k", "--num-subbuf=2")
    made = make_calls(process, 10)
    with held(tracer.daemon):
        made += make_calls(process, 20000)
    made += make_calls(process, 20000)
    with held(tracer.daemon):  # No later event carries this loss into the trace.
        made += make_calls(process, 20000)
    trace = tracer.finish()
    assert trace.events and trace.discarded
    assert len(trace.events) + trace.discarded == made


def test_an_untracked_process_takes_no_room_in_the_kernel(tracer, flood):
    process = follow(tracer, flood, "--subbuf-size=4k", "--num-subbuf=2")
    tracker = {"domain": "kernel", "attribute": "vpid", "values": [process.pid]}
    made = make_calls(process, 3)
    ask(tracer, "untrack", **tracker)
    with held(tracer.daemon):
        make_calls(process, 20000)
    ask(tracer, "track", **tracker)
    made += make_calls(process, 5)
    trace = tracer.finish()
    assert (len(trace.events), trace.discarded) == (made, 0)


def test_a_session_changes_only_its_own_instance_and_takes_it_away(tracer, flood, tracefs):
    def mounts():
        lines = Path(f"/proc/{tracer.daemon.pid}/mountinfo").read_text().splitlines()
        return [line for line in lines if " - tracefs " in line]

    neighbour = tracefs / "instances" / f"neighbour_{os.getpid()}"
    neighbour.mkdir()
    try:
        before = settings_of(tracefs), settings_of(neighbour), mounts()
        make_calls(follow(tracer, flood), 1)
        assert len(instances_of(tracer, tracefs)) == 1
        assert (settings_of(tracefs), settings_of(neighbour), mounts()) == before
        tracer.stop_daemon()
        assert not instances_of(tracer, tracefs)
        assert (settings_of(tracefs), settings_of(neighbour)) == before[:2]
    finally:
        neighbour.rmdir()


def test_only_an_active_session_slows_system_calls(tracer, flood, tracefs):
    def hooked():
        [instance] = instances_of(tracer, tracefs)
        return "syscalls:" in (instance / "set_event").read_text()

    process = follow(tracer, flood)
    made = make_calls(process, 3)
    assert hooked()
    tracer.furrow("stop")
    assert not hooked()
    tracer.furrow("enable-event", "--kernel", "--syscall", "getpgid")
    assert not hooked()
    make_calls(process, 100)
    tracer.furrow("start")
    made += make_calls(process, 5)
    assert len(tracer.finish().events) == made


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86's breakpoint instruction")
def test_a_rule_that_the_kernel_refuses_leaves_no_instance_and_no_probe(tracer, flood, tracefs):
    process = tracer.spawn(flood)
    make_calls(process, 0)
    tracer.furrow("create", "test", f"--output={tracer.output}")
    tracer.furrow("track", "--kernel", f"--pid={process.pid}")
    refusal = tracer.furrow("enable-event", "--kernel", f"--userspace-probe={flood}:unprobeable",
                            "trap", status=None)
    assert refusal.returncode and "probe trap on the instruction" in refusal.stderr
    assert not instances_of(tracer, tracefs)
    assert owner_of(tracer) not in (tracefs / "dynamic_events").read_text()
    tracer.furrow("enable-event", "--kernel", "--syscall", "getppid")
    tracer.furrow("start")
    assert make_calls(process, 3) == len(tracer.finish().events)


def test_the_next_daemon_adopts_an_instance_and_removes_one_without_a_session(
        tracer, flood, tracefs):
    process = follow(tracer, flood)
    made = make_calls(process, 100)
    adopted = instances_of(tracer, tracefs)
    tracer.stop_daemon(signal.SIGKILL)
    made += make_calls(process, 1000)
    (tracefs / "instances" / f"{owner_of(tracer)}_dead").mkdir()
    tracer.start_daemon()
    wait_until(lambda: instances_of(tracer, tracefs) == adopted, "the sweep")
    made += make_calls(process, 100)
    trace = tracer.finish()
    assert len(trace.events) + trace.discarded == made
    assert len(trace.events) >= 2200
    assert not instances_of(tracer, tracefs)


def test_another_daemon_removes_an_instance_only_once_its_run_directory_has_gone(
        tracer, make_sandbox, flood, tracefs):
    follow(tracer, flood)
    tracer.stop_daemon(signal.SIGKILL)
    other = make_sandbox()
    other.start_daemon()
    other.stop_daemon()
    assert instances_of(tracer, tracefs)
    shutil.rmtree(tracer.rundir)
    other.start_daemon()
    wait_until(lambda: not instances_of(tracer, tracefs), "the sweep")


def test_an_instance_that_somebody_holds_open_is_emptied_and_removed_later(
        tracer, flood, tracefs):
    follow(tracer, flood)
    [instance] = instances_of(tracer, tracefs)
    with (instance / "trace_pipe").open():
        tracer.stop_daemon()
        assert (instance / "set_event").read_text() == ""
        assert (instance / "tracing_on").read_text() == "0\n"
    tracer.start_daemon()
    wait_until(lambda: not instances_of(tracer, tracefs), "the sweep")


@pytest.mark.parametrize("wrapper, uid, named", [
    ((), OTHER_UID, "root (CAP_SYS_ADMIN)"),
    (("unshare", "--pid", "--fork", "--kill-child", "--mount-proc"), None, "PID namespace"),
])
def test_a_daemon_that_cannot_trace_the_kernel_says_why(make_sandbox, wrapper, uid, named):
    sandbox = make_sandbox(uid=uid)
    sandbox.start_daemon(*wrapper, "furrowd")
    sandbox.furrow("create", "test", f"--output={sandbox.output}")
    refusal = sandbox.furrow("enable-event", "--kernel", "sched_switch", status=None)
    sandbox.stop_daemon(signal.SIGKILL if wrapper else signal.SIGTERM)
    assert refusal.returncode and named in refusal.stderr
