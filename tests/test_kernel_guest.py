"""What only a machine of our own allows: the whole system, kprobes, and kernel-wide settings.

A boot is dear, so there is one test. Each scenario is a script for the guest, in the docstring of
the function that checks what it left. They run in order, and may leave things for the next.
"""

import re
import subprocess

import pytest

from support import read_trace
from support.guest import Guest

PRELUDE = """
T=/sys/kernel/tracing
until_true() { while ! eval "$1"; do sleep 0.05; done; }
start_daemon() { furrowd --daemonize; daemon=$(cat /dev/shm/furrow/daemon.pid); }
end_daemon() {
    daemon=$(cat /dev/shm/furrow/daemon.pid)
    kill -$1 $daemon
    until_true "! test -e /proc/$daemon/task || test \\"\\$(ls /proc/$daemon/task)\\" = $daemon &&
        ! grep -qs '^State:.[^Z]' /proc/$daemon/status"
}
refused() { name=$1; shift; if "$@" 2>$name; then exit 1; fi; }
ours() { ls $T/instances; cat $T/dynamic_events; }
top_level() {
    (cd $T; grep '' tracing_on current_tracer trace_clock buffer_size_kb buffer_percent set_event \\
        set_event_pid trace_options instances/other/tracing_on instances/other/set_event)
    grep -v '^#' $T/trace
}
"""


def whole_system(result):
    """
    test ! -e /lib/modules -a ! -e /usr/src -a ! -e $T/trace
    furrow record --kernel --system-wide --subbuf-size 256k -o trace -- \\
        sh -c 'echo $$ >pid; sleep 0.1; writer -n 5'
    cp /proc/mounts mounts
    """
    assert "tracefs" not in result.text("mounts")
    trace = read_trace(result.folder / "trace")
    switches = trace.named("sched_switch")
    assert {event["cpu_id"] for event in switches} == {0, 1}
    assert {0, int(result.text("pid"))} < {event["next_tid"] for event in switches}
    assert {"init", "kthreadd"} < set(trace.values("name", "lttng_statedump_process_state"))
    assert len(trace.named("test:tick")) == 5
    # This kernel's own events have no strings from user space.
    assert "/etc/ld.so.cache" in trace.values("filename", "syscall_entry_openat")
    assert "/bin/writer" in trace.values("filename", "syscall_entry_execve")


def another_tool_comes(result):
    """
    mount -t tracefs tracefs $T
    ours >left
    mkdir $T/instances/other
    echo 'p:other/open do_sys_openat2' >>$T/dynamic_events
    echo 1 >$T/instances/other/events/other/open/enable
    echo 0 >$T/instances/other/tracing_on
    echo 1 >$T/events/module/module_load/enable
    echo 64 >$T/buffer_size_kb
    echo counter >$T/trace_clock
    echo mark >$T/trace_marker
    top_level >/tmp/top_level
    ours >/tmp/others
    start_daemon
    """
    assert result.text("left") == ""


def without_privilege(result):
    """
    su nobody -c "export PATH=$PATH; furrow create -o /tmp/mine &&
        furrow enable-event -k sched_switch; status=\\$?
        kill \\$(cat /dev/shm/furrow-65534*/daemon.pid); test \\$status = 1" 2>message
    """
    assert "root" in result.text("message") or "CAP_SYS_ADMIN" in result.text("message")


def data_buffers_are_refused_at_once(result):
    """
    furrow create buffers -o trace
    refused message furrow enable-channel -k --subbuf-size 64k --syscall-buffers 64 data
    furrow enable-channel -k --subbuf-size 64k data
    furrow enable-event -k --syscall uname
    furrow start
    uname
    furrow destroy
    """
    assert "cannot record the data buffers" in result.text("message")
    assert read_trace(result.folder / "trace").named("syscall_entry_newuname")


def large_buffers_and_old_names(result):
    """
    # Emulation is too slow to fill a gigabyte, so the user channel is small.
    furrow create both -o trace
    furrow enable-channel -u --subbuf-size 256k --num-subbuf 8 user
    furrow enable-event -u -a -c user
    furrow add-context -u -t vpid -t ip -t procname -t vtid
    furrow enable-channel -k --subbuf-size 64M --num-subbuf 2 kernel
    furrow enable-event -k -c kernel --syscall --all
    furrow enable-event -k -c kernel \\
        lttng_statedump_process_state,mm_page_alloc,softirq_entry,sched_switch,net_dev_xmit
    furrow start
    cat $T/instances/furrow*/buffer_size_kb >size
    ping -c 1 127.0.0.1
    preload=$(printf 'liblttng-ust-%s.so ' fd fork dl cyg-profile libc-wrapper pthread-wrapper)
    libraries=$(dirname $(which furrow))/../lib/furrow/lttng/lib
    LD_LIBRARY_PATH=$libraries LD_PRELOAD=$preload abi_plain
    top_level >during
    furrow destroy
    cp /tmp/top_level before
    """
    assert 0 <= int(result.text("size")) - 2 * 64 * 1024 < 8
    assert result.text("during") == result.text("before")
    trace = read_trace(result.folder / "trace")
    names = [event.name for event in trace.events]
    assert {"lttng_statedump_process_state", "kmem_mm_page_alloc", "irq_softirq_entry",
            "sched_switch", "net_dev_xmit"} < set(names)
    start = next(i for i, event in enumerate(trace.events)
                 if event.name == "syscall_entry_execve" and "abi_plain" in event["filename"])
    for name in ("lttng_ust_cyg_profile:func_entry", "lttng_ust_libc:malloc"):
        assert start < names.index(name) < names.index("syscall_entry_exit_group", start)
    assert trace.discarded == 0


def kprobes_across_a_kill(result):
    """
    grep -m 2 -E ' (__x64_sys_sethostname|do_syscall_64)$' /proc/kallsyms >symbols
    address=0x$(grep sethostname symbols | cut -d' ' -f1)
    furrow create probes -o trace
    furrow enable-event -k --probe __x64_sys_sethostname by_symbol
    furrow enable-event -k --probe __x64_sys_sethostname+0x5 by_offset
    furrow enable-event -k --probe $address by_address
    furrow enable-event -k --function __x64_sys_sethostname call
    furrow enable-event -k irq_handler_entry,x86_irq_vectors_local_timer_entry
    furrow start
    refused inside furrow enable-event -k --probe __x64_sys_sethostname+1 inside
    refused words furrow enable-event -k --probe 'schedule x=%ax' words
    hostname one
    echo 'an interrupt, please' >/dev/console
    furrow stop
    furrow start
    end_daemon KILL
    hostname two
    start_daemon
    hostname three
    furrow destroy probes
    ours >left
    cp /tmp/others others
    """
    address = next(int(line.split()[0], 16) for line in result.text("symbols").splitlines()
                   if "sethostname" in line)
    trace = read_trace(result.folder / "trace")
    for name in ("by_symbol", "by_address", "call_entry", "call_return"):
        assert trace.values("ip", name) == [address] * 3, name
    assert trace.values("ip", "by_offset") == [address + 5] * 3
    assert trace.values("parent_ip", "call_entry") == trace.values("parent_ip", "call_return")
    assert "ttyS0" in trace.values("name", "irq_handler_entry")
    assert trace.named("x86_irq_vectors_local_timer_entry")
    assert "not an instruction boundary" in result.text("inside")
    assert "SYMBOL+OFFSET" in result.text("words")
    assert result.text("left") == result.text("others")


def a_trigger_takes_a_snapshot(result):
    """
    furrow create flight --snapshot -o snapshots
    furrow enable-event -k --syscall mkdir,sethostname
    furrow start
    furrow add-trigger --condition event-rule-matches --type kernel:kprobe \\
        --location __x64_sys_sethostname --event-name named --action snapshot-session flight
    mkdir /tmp/before
    hostname four
    until_true 'test -s snapshots/*/kernel/metadata'
    furrow stop
    """
    trace = read_trace(result.folder / "snapshots")
    assert "/tmp/before" in trace.values("pathname", "syscall_entry_mkdir")


def a_crash_under_yama(result):
    """
    echo 1 >/proc/sys/kernel/yama/ptrace_scope
    crash="FURROW_CRASH_TIMEOUT_MS=60000 crash_handler install idle_thread segv"
    refused allowed su nobody -c "$crash"
    echo 3 >/proc/sys/kernel/yama/ptrace_scope
    refused forbidden su nobody -c "$crash"
    """
    crashed, other = result.text("allowed").split("\nThread ")[1:]
    assert re.search(r"#0 \w+ segv\+\w+ at \S*crash_handler.c:\d+", crashed)
    assert re.search(r" run\+\w+ at \S*crash_handler.c:\d+", other)
    assert "Only addresses are shown" in result.text("forbidden")


def nothing_is_left(result):
    """
    ours >killed
    end_daemon KILL
    rm -r /dev/shm/furrow
    start_daemon
    ours >swept
    furrow create last -o trace
    furrow enable-event -k --function __x64_sys_sethostname call
    furrow start
    end_daemon TERM
    ours >ended
    top_level >after
    cp /tmp/others /tmp/top_level .
    dmesg >kernel_log
    """
    assert "furrow_" in result.text("killed")
    assert result.text("swept") == result.text("ended") == result.text("others")
    assert result.text("after") == result.text("top_level")
    assert "Call Trace" not in result.text("kernel_log")


SCENARIOS = [whole_system, another_tool_comes, without_privilege, data_buffers_are_refused_at_once,
             large_buffers_and_old_names, kprobes_across_a_kill, a_trigger_takes_a_snapshot,
             a_crash_under_yama, nothing_is_left]


@pytest.mark.timeout(900)
def test_debians_kernel_is_traced_without_a_module(install, build, writer, tmp_path):
    plain = build("abi_plain.c", package=None, flags=["-finstrument-functions"])
    crasher = build("crash_handler.c", package="furrow-crash")
    guest = Guest(install, tmp_path, programs=[writer, plain, crasher], memory="1536M")
    loaded_later = subprocess.check_output(["gcc", "-print-file-name=libresolv.so.2"], text=True)
    guest.add(loaded_later.strip())
    guest.play(SCENARIOS, PRELUDE)
