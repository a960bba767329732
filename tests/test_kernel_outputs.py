"""Kernel events take every way out that user events do, beside them and on the same clock."""

import os
import re
import shutil
import signal
import subprocess

import pytest
from support import READERS, wait_until
from support.kernel import ask, needs_kernel
from support.live import Viewer
from support.processes import PATIENCE
from support.ticks import Puppet
from support.trace import read_trace

pytestmark = needs_kernel

CALL = "syscall_entry_lseek"
_STEP = re.compile(r"(?:seq|offset) = (\d+)")


@pytest.fixture
def start(tracer, build):
    """Starts a session that follows one kernel_steps.c, and returns that program."""
    def start(*create, user=True, **channel):
        program = Puppet(tracer, build("kernel_steps.c"))
        tracer.furrow("create", "test", *(create or [f"--output={tracer.output}"]))
        settings = {"subbuf_size": 256 << 10, "num_subbuf": 8} | channel
        ask(tracer, "enable-channel", domain="kernel", channel="channel0", **settings)
        ask(tracer, "enable-event", domain="kernel", channel="channel0", type="syscall",
            pattern="lseek", syscall_site="entry")
        ask(tracer, "add-context", domain="kernel", contexts=["tid"])
        ask(tracer, "track", domain="kernel", attribute="vpid", values=[program.pid])
        if user:
            tracer.furrow("enable-event", "--userspace", "test:tick")
        tracer.furrow("start")
        return program

    return start


def steps(trace):
    return [(event.name, int(_STEP.search(event.text)[1])) for event in trace.events]


def both(*numbers):
    return [(name, number) for number in range(*numbers) for name in ("test:tick", CALL)]


def calls(*numbers):
    return [(CALL, number) for number in range(*numbers)]


def assert_holds(directory, expected):
    for reader in READERS:
        trace = read_trace(directory, reader)
        assert steps(trace) == expected, f"{reader} in {directory}"
        assert not trace.warnings


def names(directory):
    return sorted(path.name for path in directory.iterdir())


def chunks(directory):
    return sorted((directory / "archives").iterdir(), key=lambda path: path.name.split("-")[-1])


def test_the_trace_is_in_the_dialect_of_lttng_and_ends_at_stop(tracer, start):
    program = start()
    program.order(8000)  # More than the rings between the kernel and the trace hold.
    tracer.furrow("stop")
    program.order(10)
    assert names(tracer.output) == ["kernel", "ust"]
    assert_holds(tracer.output, both(8000))
    tracer.furrow("start")
    program.order(10)
    tracer.furrow("destroy")

    trace = read_trace(tracer.output / "kernel")
    assert steps(trace) == calls(8000) + calls(8010, 8020)
    assert set(trace.events[0].context) == {"cpu_id", "tid"}
    assert trace.events[0]["tid"] == program.pid
    kernel = (tracer.output / "kernel/metadata").read_text()
    system = os.uname()
    for key, value in {"domain": "kernel", "tracer_name": "lttng-modules", "sysname": "Linux",
                       "kernel_release": system.release, "kernel_version": system.version,
                       "hostname": system.nodename, "trace_name": "test"}.items():
        assert f'\t{key} = "{value}";\n' in kernel
    user, = tracer.output.glob("ust/**/metadata")
    assert re.search(r"\nclock {.*?};", user.read_text(), re.DOTALL)[0] in kernel


@pytest.mark.parametrize("user", [True, False], ids=["mixed", "kernel-only"])
@pytest.mark.parametrize("streamed", [False, True], ids=["local", "streamed"])
def test_rotation_and_clear_outlast_a_killed_daemon(tracer, make_relay, start, user, streamed):
    relay = make_relay().start() if streamed else None
    program = start(*[f"--set-url={relay.url}"] if streamed else [], user=user)
    program.order(100)
    tracer.furrow("rotate")
    program.order(100)
    tracer.furrow("status")
    program.order(100)
    tracer.furrow("clear")
    program.order(100)
    tracer.furrow("status")
    tracer.stop_daemon(signal.SIGKILL)
    program.order(100)
    tracer.start_daemon()
    program.order(100)
    tracer.furrow("destroy")

    output = relay.folder("test") if streamed else tracer.output
    assert set(names(output)) - {".furrow-session"} == {"archives"}
    for chunk, numbers in zip(chunks(output), [(0, 100), (300, 600)], strict=True):
        assert names(chunk) == ["kernel", "ust"][:1 + user]
        assert_holds(chunk, (both if user else calls)(*numbers))


def test_a_rotation_that_was_killed_between_its_two_folders_is_finished(tracer, start):
    program = start()
    program.order(100)
    tracer.furrow("status")
    session, = names(tracer.rundir / "sessions")
    tracer.stop_daemon(signal.SIGKILL)
    staging = tracer.output / "archives" / f".chunk-{session}"
    staging.mkdir(parents=True)
    (tracer.output / "kernel").rename(staging / "kernel")
    program.order(100)
    tracer.start_daemon()
    tracer.furrow("destroy")

    assert names(tracer.output) == ["archives"]
    for chunk, numbers in zip(chunks(tracer.output), [(0, 100), (100, 200)], strict=True):
        assert_holds(chunk, both(*numbers))


def test_snapshots_hold_the_newest_events(tracer, start):
    program = start("--snapshot", f"--output={tracer.output}", subbuf_size=16 << 10, num_subbuf=4)

    def snapshot(name, *options):
        tracer.furrow("snapshot", "record", f"--name={name}", *options)
        found, = tracer.output.glob(f"{name}-*")
        return found

    program.order(100)
    assert_holds(snapshot("first"), both(100))
    tracer.furrow("clear")
    program.order(100)
    assert_holds(snapshot("cleared"), both(100, 200))
    os.sched_setaffinity(program.pid, [min(os.sched_getaffinity(0))])
    tracer.furrow("clear")
    program.order(10_000)
    kept = steps(read_trace(snapshot("wrapped") / "kernel"))
    assert 500 < len(kept) < 10_000 and kept == calls(10_200 - len(kept), 10_200)
    small = snapshot("small", "--max-size=32k")
    assert sum(path.stat().st_size for path in small.rglob("*") if path.is_file()) <= 32 << 10
    assert steps(read_trace(small))[-2:] == both(10_199, 10_200)


def test_live_viewers_merge_both_traces_across_a_killed_daemon(tracer, relay, start):
    program = start(f"--set-url={relay.url}", "--live=20000")
    viewers = [Viewer(relay, "test", reader) for reader in READERS]
    program.order(100)
    for viewer in viewers:
        viewer.await_events(200)
    tracer.furrow("rotate")
    tracer.stop_daemon(signal.SIGKILL)
    program.order(1000)
    tracer.start_daemon()
    tracer.furrow("destroy")
    for viewer in viewers:
        assert steps(viewer.finish()) == both(1100)


@pytest.mark.parametrize("create", [(), ("--no-output",)], ids=["output", "no-output"])
def test_a_tail_shows_both_as_they_happen(tracer, start, create):
    program = start(*create)
    shown = tracer.home / "shown"
    with shown.open("w") as file:
        tail = tracer.spawn("furrow", "tail", stdout=file, stderr=subprocess.PIPE)
    assert tail.stderr.readline().startswith("Following session ")
    program.order(500)
    wait_until(lambda: shown.read_text().count("\n") == 1000, "the tail to show all")
    tracer.furrow("destroy")
    assert tail.wait(PATIENCE) == 0
    for field in ("seq", "offset"):
        assert re.findall(rf"{field} = (\d+)", shown.read_text()) == list(map(str, range(500)))


def test_rings_that_nothing_drains_hold_up_no_command_and_count_their_loss(tracer, start):
    program = start("--no-output", user=False, subbuf_size=4096, num_subbuf=2)
    program.order(100_000)
    channel, = ask(tracer, "stop")["summary"]["channels"]
    assert (channel["subbuf_size"], channel["num_subbuf"]) == (4096, 2)
    assert channel["lost"] > 0
    tracer.furrow("clear")
    tracer.furrow("destroy")


def test_recover_rescues_the_kernel_trace_and_no_file_that_passes_for_it(tracer, start):
    rings = tracer.home / "rings"
    program = start("--snapshot", f"--output={tracer.output}", f"--shm-path={rings}")
    program.order(100)
    tracer.furrow("status")
    private, = rings.glob("*/daemon/*-u0")
    assert private.parent.stat().st_mode & 0o077 == 0
    shutil.copy(private, private.parent.parent / private.name)
    tracer.stop_daemon(signal.SIGKILL)
    try:
        assert "200 events" in tracer.furrow("recover", rings, "-o", "rescued").stdout
    finally:
        tracer.start_daemon()  # To remove the instance.
    assert names(tracer.home / "rescued") == ["kernel", "ust"]
    assert_holds(tracer.home / "rescued", both(100))
