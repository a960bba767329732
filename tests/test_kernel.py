"""Kernel events through rules, filters, contexts and trackers, for the tests' own processes."""

import os
import signal

import pytest

from support.kernel import ask, needs_kernel, run_tracked
from support.processes import status_of, wait_until
from support.trace import read_trace

pytestmark = needs_kernel

ENTRY = "syscall_entry_lseek"


class Seeker:
    """A running tests/programs/kernel_seeker.c."""

    def __init__(self, sandbox, program):
        self.process = sandbox.spawn(program)
        self.pid = self.seek(0, 0)

    def seek(self, first, end, who="main"):
        print(who, first, end, file=self.process.stdin, flush=True)
        return int(self.process.stdout.readline())


@pytest.fixture
def make_seeker(tracer, build):
    return lambda: Seeker(tracer, build("kernel_seeker.c"))


def create(tracer, seeker, *channel, snapshot=False):
    tracer.furrow("create", "test", f"--output={tracer.output}", *["--snapshot"] * snapshot)
    tracer.furrow("enable-channel", "-k", *channel, "channel0")
    tracer.furrow("track", "-k", f"--pid={seeker.pid}")


def enable_seeks(tracer, channel="channel0", **fields):
    ask(tracer, "enable-event", domain="kernel", type="syscall", pattern="lseek", channel=channel,
        syscall_site="entry", **fields)


def freeze(process):
    process.send_signal(signal.SIGSTOP)
    tids = os.listdir(f"/proc/{process.pid}/task")
    wait_until(lambda: all(status_of(tid)["State"].startswith("T") for tid in tids), "a stop")


def test_a_pid_means_all_threads_and_no_children(tracer, make_seeker, reader):
    seeker, stranger = make_seeker(), make_seeker()
    create(tracer, seeker)
    tracer.furrow("enable-event", "-k", "--syscall", "lseek")
    tracer.furrow("add-context", "-k", "-t", "pid", "-t", "tid", "-t", "procname", "-t", "ppid")
    tracer.furrow("start")
    seeker.seek(1, 2, "before")
    thread = seeker.seek(2, 3, "thread")
    seeker.seek(3, 4, "child")
    stranger.seek(4, 5)
    seeker.seek(5, 6, "after")
    trace = tracer.finish(reader=reader)

    pid = seeker.pid
    assert [(e["offset"], e["pid"], e["tid"], e["procname"]) for e in trace.named(ENTRY)] == [
        (1, pid, pid, "before"), (2, pid, thread, "before"), (5, pid, pid, "after")]
    assert set(trace.values("ppid")) == {os.getpid()}
    assert [event.name for event in trace.events] == [ENTRY, "syscall_exit_lseek"] * 3


def test_children_record_when_asked_for(tracer, make_seeker):
    seeker = make_seeker()
    tracer.furrow("create", "test", f"--output={tracer.output}")
    ask(tracer, "track", domain="kernel", attribute="pid", values=[seeker.pid], children=True)
    enable_seeks(tracer, channel=None)
    tracer.furrow("add-context", "-k", "-t", "pid")
    tracer.furrow("start")
    children = [seeker.seek(n, n + 1, "child") for n in range(20)]
    assert tracer.finish().values("pid") == children


def test_an_event_that_several_filters_accept_is_recorded_once(tracer, make_seeker):
    seeker = make_seeker()
    create(tracer, seeker)
    for expression in ("offset < 3", "offset >= 2 && offset < 5", "absent == 1",
                       '$ctx.procname == "cho*" && offset != 11', "$ctx.tid != $ctx.pid"):
        enable_seeks(tracer, filter=expression)
    tracer.furrow("start")
    seeker.seek(0, 8)
    seeker.seek(8, 10, "thread")
    seeker.seek(10, 13, "chosen")
    assert tracer.finish().values("offset") == [0, 1, 2, 3, 4, 8, 9, 10, 12]


def test_changes_while_active_hold_from_that_moment(tracer, make_seeker):
    one, other = make_seeker(), make_seeker()
    create(tracer, one)
    tracer.furrow("enable-event", "-k", "--syscall", "getppid")
    tracer.furrow("start")
    steps = [
        ("enable-event", "--syscall", "lseek"), ("track", f"--pid={other.pid}"),
        ("disable-event", "--syscall", "lseek"), ("enable-event", "--syscall", "lseek"),
        ("untrack", f"--pid={one.pid}"), ("untrack", f"--pid={other.pid}"),
        ("track", f"--pid={one.pid}")]
    one.seek(0, 1)
    for number, (command, *arguments) in enumerate(steps, 1):
        tracer.furrow(command, "-k", *arguments)
        one.seek(number, number + 1)
        other.seek(100 + number, 101 + number)
    assert tracer.finish().values("offset", ENTRY) == [1, 2, 102, 4, 104, 105, 7]


def test_a_tracked_task_is_seen_to_leave_and_to_get_its_cpu(tracer, make_seeker):
    seeker = make_seeker()
    create(tracer, seeker)
    tracer.furrow("enable-event", "-k", "sched_switch,sched_waking")
    tracer.furrow("start")
    for _ in range(5):
        wait_until(lambda: status_of(seeker.pid)["State"].startswith("S"), "it to sleep")
        seeker.seek(0, 0)
    trace = tracer.finish()

    sides = [(e["prev_tid"], e["next_tid"]) for e in trace.named("sched_switch")]
    assert all(seeker.pid in pair for pair in sides)
    assert all(side.count(seeker.pid) >= 4 for side in zip(*sides)) and sides
    assert trace.values("tid", "sched_waking").count(seeker.pid) >= 4


def test_an_unknown_context_is_refused_by_name(tracer, make_seeker):
    create(tracer, make_seeker())
    refusal = tracer.furrow("add-context", "-k", "-t", "nice", status=None)
    assert refusal.returncode and "nice" in refusal.stderr and "procname" in refusal.stderr


def test_what_the_kernel_drops_is_counted_exactly(tracer, make_seeker):
    seeker = make_seeker()
    os.sched_setaffinity(seeker.pid, [min(os.sched_getaffinity(0))])
    create(tracer, seeker, "--subbuf-size=16k", "--num-subbuf=2")
    enable_seeks(tracer)
    tracer.furrow("start")
    freeze(tracer.daemon)
    seeker.seek(0, 20000)
    tracer.daemon.send_signal(signal.SIGCONT)
    trace = tracer.finish()
    assert trace.discarded and trace.values("offset") == list(range(20000 - trace.discarded))


def test_the_next_daemon_accounts_for_every_event(tracer, make_seeker):
    seeker = make_seeker()
    create(tracer, seeker, "--subbuf-size=64k", "--num-subbuf=2")
    enable_seeks(tracer)
    tracer.furrow("start")
    for first in range(0, 20000, 10000):
        seeker.seek(first, first + 9900)
        tracer.stop_daemon(signal.SIGKILL)
        seeker.seek(first + 9900, first + 10000)
        tracer.start_daemon()
    trace = tracer.finish()

    offsets = trace.values("offset")
    assert offsets == sorted(set(offsets))
    assert len(offsets) + trace.discarded == 20000


def test_a_flight_recorder_has_the_last_events(tracer, make_seeker):
    seeker = make_seeker()
    os.sched_setaffinity(seeker.pid, [min(os.sched_getaffinity(0))])
    create(tracer, seeker, "--subbuf-size=16k", "--num-subbuf=4", snapshot=True)
    enable_seeks(tracer)
    tracer.furrow("start")
    seeker.seek(0, 10000)
    tracer.furrow("snapshot", "record")

    offsets = read_trace(tracer.output).values("offset")
    assert 1000 < len(offsets) < 10000 and offsets == list(range(10000 - len(offsets), 10000))


def test_large_buffers_and_old_names_merge_with_user_space(tracer, writer):
    tracer.furrow("create", "test", f"--output={tracer.output}")
    tracer.furrow("enable-event", "-u", "*")
    tracer.furrow("enable-channel", "-k", "--subbuf-size=64M", "--num-subbuf=2", "big")
    tracer.furrow("enable-event", "-k", "-c", "big", "--syscall", "--all")
    tracer.furrow("enable-event", "-k", "-c", "big", "lttng_statedump_process_state,"
                  "mm_page_alloc,softirq_entry,sched_switch,net_dev_xmit")
    process = run_tracked(tracer, writer, "-n", 10)
    trace = tracer.finish()

    names = [event.name for event in trace.events]
    ticks = [at for at, name in enumerate(names) if name.endswith(":tick")]
    assert len(ticks) == 10 and not trace.discarded
    assert names.index("syscall_entry_execve") < ticks[0]
    assert ticks[-1] < names.index("syscall_entry_exit_group")
    assert "sched_switch" in names and any(name.endswith("mm_page_alloc") for name in names)
    assert trace.values("tid", "lttng_statedump_process_state") == [process.pid]
