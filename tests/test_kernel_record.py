"""`furrow record --kernel`: the scheduling and system calls of one command's family."""

import os
import re
import signal

from support import OTHER_UID, read_line, read_trace, wait_until
from support.kernel import needs_kernel
from support.processes import PATIENCE

# Each task names itself. The orphan goes on only once its parent has ended.
FAMILY = """
import os, threading
def report(role):
    os.write(1, f"{role} {os.getpid()} {threading.get_native_id()}\\n".encode())
    os.getpgid(0)
report("main")
thread = threading.Thread(target=report, args=["thread"])
thread.start()
thread.join()
go, done = os.pipe(), os.pipe()
if not os.fork():
    if not os.fork():
        os.read(go[0], 1)
        report("orphan")
        os._exit(0)
    report("child")
    os._exit(0)
os.wait()
os.close(done[1])
os.write(go[1], b".")
os.read(done[0], 1)
"""
# Fills the kernel's buffer of one CPU, and makes an orphan there, which waits for a second line.
LATE_ORPHAN = """
import os
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
os.write(1, b"\\n")
os.read(0, 1)
for _ in range(100_000):
    os.getppid()
go, done = os.pipe(), os.pipe()
if not os.fork():
    if not os.fork():
        os.read(go[0], 1)
        os.write(1, b"%d\\n" % os.getpid())
        os.read(0, 1)
        os.getpgid(0)
    os._exit(0)
os.wait()
os.close(done[1])
os.write(go[1], b".")
os.read(done[0], 1)
"""
# The kernel's names for its tracepoints, where strace has the manual's.
STRACE_NAMES = {"newfstat": "fstat", "newstat": "stat", "newlstat": "lstat", "newuname": "uname",
                "sendfile64": "sendfile"}


def record(sandbox, *words, **options):
    return sandbox.furrow("record", "--kernel", "-o", sandbox.output, *words, **options)


def calls(trace, site):
    return [event for event in trace.events if event.name.startswith(f"syscall_{site}_")]


@needs_kernel
def test_it_records_the_commands_family_and_no_other_process(sandbox):
    stranger = sandbox.spawn("sh", "-c", "while :; do sleep 0.01; done")
    result = record(sandbox, "--", "/usr/bin/python3", "-IS", "-c", FAMILY)
    assert "Warning" not in result.stderr
    lines = result.stdout.splitlines()
    ids = {role: (int(pid), int(tid)) for role, pid, tid in map(str.split, lines)}
    assert set(ids) == {"main", "thread", "child", "orphan"} and stranger.poll() is None
    main, tids = ids["main"][0], {tid for _, tid in ids.values()}

    trace = read_trace(sandbox.output)
    entries = calls(trace, "entry")
    assert trace.discarded == 0
    assert {(event.context["pid"], event.context["tid"]) for event in entries} == set(ids.values())
    assert len(trace.named("syscall_entry_getpgid")) == len(ids)
    assert [event.name for event in entries if event.name != "syscall_entry_read"][0] == (
        "syscall_entry_execve")

    switches = [(event["prev_tid"], event["next_tid"]) for event in trace.named("sched_switch")]
    assert all(tids & set(switch) for switch in switches)
    assert tids <= {tid for tid, _ in switches} and tids <= {tid for _, tid in switches}
    forks = trace.named("sched_process_fork")
    assert {(e["child_pid"], e["child_tid"]) for e in forks} == set(ids.values()) - {ids["main"]}

    assert trace.values("tid", "lttng_statedump_process_state") == [main]
    descriptors = trace.named("lttng_statedump_file_descriptor")
    assert {event["pid"] for event in descriptors} == {main}
    assert next(event for event in descriptors if event["fd"] == 1)["filename"].startswith("pipe:")


@needs_kernel
def test_system_calls_agree_with_strace(sandbox):
    (sandbox.home / "tree/branch").mkdir(parents=True)
    (sandbox.home / "tree/branch/leaf").write_text("text\n" * 1000)
    # The same search path, since `record` adds to it.
    command = ["env", "-u", "LD_LIBRARY_PATH", "tar", "-cf", "-", "tree", "missing"]
    sandbox.run("strace", "-o", "log", *command, status=2)
    record(sandbox, "--no-crash-handler", "--", *command, status=2)

    lines = (sandbox.home / "log").read_text().splitlines()
    theirs = [match for line in lines if (match := re.match(r"(\w+)\((.*)\) += (.*)", line))]
    start = max(i for i, match in enumerate(theirs) if match[1] == "execve")
    theirs = theirs[start + 1:]
    trace = read_trace(sandbox.output)
    start = max(i for i, event in enumerate(trace.events) if event.name == "syscall_exit_execve")
    del trace.events[:start + 1]
    entries, exits = calls(trace, "entry"), calls(trace, "exit")

    names = [event.name.removeprefix("syscall_entry_") for event in entries]
    assert [STRACE_NAMES.get(name, name) for name in names] == [match[1] for match in theirs]
    assert len(names) > 50 and len(exits) == len(entries) - 1 and names[-1] == "exit_group"
    for match, entry, end in zip(theirs, entries, exits):
        assert end.name == entry.name.replace("entry", "exit", 1)
        assert (end["ret"] < 0) == match[3].startswith("-1 "), (match[0], end)
        if match[1] in ("openat", "close", "write", "getdents64") and end["ret"] >= 0:
            assert end["ret"] == int(match[3].split()[0]), (match[0], end)
        if match[1] == "openat" and isinstance(entry["filename"], str):
            assert f'"{entry["filename"]}"' in match[2]


@needs_kernel
def test_a_system_call_lies_between_the_events_around_it_every_time(sandbox, build):
    count = 100_000
    result = record(sandbox, "--", build("kernel_order.c"), count)
    assert " 0 lost" in result.stderr
    text = sandbox.run("babeltrace2", "--clock-cycles", "--no-delta", "--names=none",
                       sandbox.output).stdout
    names = re.findall(r"order:\w+|syscall_\w+_getppid", text)
    cycle = ["order:before", "syscall_entry_getppid", "syscall_exit_getppid", "order:after"]
    assert len(names) == 4 * count
    assert sum(names[i:i + 4] == cycle for i in range(0, len(names), 4)) == count

    assert 0 < stream_bytes(sandbox) <= 25 * 2 * count


@needs_kernel
def test_an_orphan_is_recorded_although_its_birth_was_lost(sandbox):
    recording = sandbox.spawn("furrow", "record", "--kernel", "--subbuf-size=64k",
                              "--num-subbuf=4", "-o", sandbox.output, "--",
                              "/usr/bin/python3", "-IS", "-c", LATE_ORPHAN)
    read_line(recording)
    daemon = daemon_of(recording.pid)
    os.kill(daemon, signal.SIGSTOP)
    try:
        print(file=recording.stdin, flush=True)
        orphan = int(read_line(recording))
    finally:
        os.kill(daemon, signal.SIGCONT)
    # Once the full buffers are on disk, the kernel has room again.
    wait_until(lambda: stream_bytes(sandbox) > 50_000, "the daemon to catch up")
    recording.communicate("\n", PATIENCE)

    trace = read_trace(sandbox.output)
    assert trace.discarded > 0 and not trace.named("sched_process_fork")
    assert [event.context["tid"] for event in trace.named("syscall_entry_getpgid")] == [orphan]


def stream_bytes(sandbox):
    paths = (sandbox.output / "kernel").rglob("channel0*")
    return sum(path.stat().st_size for path in paths if path.suffix != ".idx")


def daemon_of(pid):
    with open(f"/proc/{pid}/task/{pid}/children") as children:
        return next(int(child) for child in children.read().split()
                    if os.readlink(f"/proc/{child}/exe").endswith("/furrowd"))


@needs_kernel
def test_a_command_that_cannot_be_run_leaves_no_trace(sandbox):
    assert "cannot run 'absent'" in record(sandbox, "absent", status=127).stderr
    assert not sandbox.output.exists()


@needs_kernel
def test_without_privilege_it_names_what_is_needed_and_runs_nothing(make_sandbox):
    sandbox = make_sandbox(uid=OTHER_UID)
    result = record(sandbox, "echo", "ran", status=125)
    assert "needs root" in result.stderr and "sudo furrow record" in result.stderr
    assert not result.stdout and not sandbox.output.exists()


def test_system_wide_needs_kernel(sandbox):
    result = sandbox.furrow("record", "--system-wide", "echo", "ran", status=None)
    assert result.returncode and "add --kernel" in result.stderr and not result.stdout
