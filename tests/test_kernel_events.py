"""Kernel events have LTTng's names and fields, on the test's own processes."""

import os
import sys

import pytest

from support.kernel import ask, needs_kernel, run_tracked

pytestmark = needs_kernel

SECRET = b"correct horse battery staple"
PROGRAM = f"""
import os, socket, sys, threading, time
os.write(os.open(sys.argv[1], os.O_WRONLY | os.O_CREAT, 0o640), {SECRET!r})
os.uname()
try:
    os.rename(sys.argv[1] + ".missing", "nowhere")
except OSError:
    pass
thread = threading.Thread(target=time.sleep, args=[0.001])
thread.start()
thread.join()
child = os.fork()
if not child:
    os._exit(0)
os.waitpid(child, 0)
own = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
own.bind(("127.0.0.1", 0))
own.sendto(b"x", own.getsockname())
print(thread.native_id, child, os.nice(0))
"""


def record(tracer, tracepoints, calls, **channel):
    ask(tracer, "create", session="test", output=str(tracer.output))
    reply = tracer.request("enable-channel", domain="kernel", channel="channel0", **channel)
    if "syscall_user_buf_size" in str(reply.get("error")):
        pytest.skip("this kernel gives no data buffers")
    assert "error" not in reply
    for kind, patterns in ("tracepoint", tracepoints), ("syscall", calls):
        for pattern in patterns:
            ask(tracer, "enable-event", domain="kernel", type=kind, pattern=pattern)
    process = run_tracked(tracer, sys.executable, "-S", "-c", PROGRAM, tracer.home / "file",
                          children=True)
    return process, tracer.finish()


def test_tracepoints_have_the_fields_that_trace_compass_reads(tracer):
    process, trace = record(tracer, ["sched_switch", "sched_wak*", "sched_process_*",
                                     "softirq_*", "hrtimer_start", "mm_page_alloc",
                                     "net_dev_xmit"], [])
    thread, child, nice = map(int, process.output.split())
    pid = process.pid

    for name, fields in {
        "sched_switch": "prev_comm prev_tid prev_prio prev_state next_comm next_tid next_prio",
        "sched_waking": "comm tid prio target_cpu",
        "sched_wakeup_new": "comm tid prio target_cpu",
        "sched_process_exec": "filename tid old_tid",
        "sched_process_exit": "comm tid prio",
        "irq_softirq_raise": "vec",
        "timer_hrtimer_start": "hrtimer function expires softexpires",
        "kmem_mm_page_alloc": "order pfn",
        "net_dev_xmit": "skbaddr rc len name",
    }.items():
        assert trace.named(name), name
        assert set(fields.split()) <= set(trace.named(name)[0].fields), name
    assert [[event[field] for field in ("parent_tid", "parent_pid", "child_tid", "child_pid")]
            for event in trace.named("sched_process_fork")] == [[pid, pid, thread, pid],
                                                                [pid, pid, child, child]]
    leaving = [event for event in trace.named("sched_switch") if event["prev_tid"] == pid]
    assert {event["prev_prio"] for event in leaving} == {20 + nice}
    assert 1 in {event["prev_state"] for event in leaving}
    assert 256 not in trace.values("prev_state", "sched_switch")
    assert trace.values("filename", "sched_process_exec") == [sys.executable]
    assert "lo" in trace.values("name", "net_dev_xmit")


def test_system_calls_have_paths_but_no_data(tracer):
    _, trace = record(tracer, [], ["openat", "write", "rename*", "uname", "mmap"])

    [opened] = [event for event in trace.named("syscall_entry_openat") if event["mode"] == 0o640]
    assert opened["dfd"] == -100
    assert opened["flags"] == os.O_WRONLY | os.O_CREAT | os.O_CLOEXEC
    assert opened["filename"] == str(tracer.home / "file")
    entry, result = (event for event in trace.events if "rename" in event.name)
    assert entry["newname"] == "nowhere" and result.fields == {"ret": -2}
    assert trace.named("syscall_entry_newuname")
    assert -1 in trace.values("fd", "syscall_entry_mmap")
    written = trace.named("syscall_entry_write")[0]
    assert list(written.fields) == ["fd", "buf", "count"] and written["count"] == len(SECRET)
    for path in tracer.output.rglob("*"):
        assert path.is_dir() or SECRET[:8] not in path.read_bytes()


def test_data_is_recorded_as_far_as_asked(tracer):
    _, trace = record(tracer, [], ["write"], syscall_buffers=7)
    assert bytes(trace.values("buf_data", "syscall_entry_write")[0]) == SECRET[:7]


def test_a_name_that_the_kernel_lacks_gets_a_near_one(tracer):
    ask(tracer, "create", session="test", output=str(tracer.output))
    for kind, pattern, hint in [("tracepoint", "sched_swich", "'sched_switch'"),
                                ("tracepoint", "syscall_entry_read", "--syscall read"),
                                ("tracepoint", "sys_ente*", "no tracepoint"),
                                ("syscall", "opnat", "'openat'")]:
        reply = tracer.request("enable-event", domain="kernel", type=kind, pattern=pattern)
        assert hint in str(reply["error"])
    names = {event["name"] for event in ask(tracer, "list-events", domain="kernel")["events"]}
    assert {"irq_softirq_entry", "lttng_statedump_process_state", "block_rq_issue"} <= names
    assert "softirq_entry" not in names
