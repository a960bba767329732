"""The kernel domain in `furrow`, `lttng`, saved sessions and liblttng-ctl."""

import json
import os
import re
import shlex
import shutil
import signal
import socket
import threading
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support.kernel import needs_kernel, spawn_held
from support.processes import PATIENCE

SCHEMA = Path("/usr/share/xml/lttng/session.xsd")
SMALL = "--subbuf-size=64k --num-subbuf=4"
# Never started, and limited to this process even so. Each line is followed by what it prints.
BOTH_DOMAINS = [
    (f"track -k --vpid={os.getpid()}",
     f"Added {os.getpid()} to the virtual process ID tracker inclusion set"),
    ("track -k --uid=root", "Added root to the user ID tracker inclusion set"),
    ("untrack -k --pid --all", "Process ID tracking policy set to `exclude all`"),
    (f"enable-channel -u channel0 {SMALL}", "ust channel channel0 enabled for session s"),
    (f"enable-channel -k channel0 {SMALL} --overwrite --buffers-global --output=SPLICE",
     "kernel channel channel0 enabled for session s"),
    ("enable-event -u app:x", "ust event app:x created in channel channel0"),
    ("enable-event -k sched_switch,sched_process_*",
     "kernel event sched_switch created in channel channel0\n"
     "kernel event sched_process_* created in channel channel0"),
    ("enable-event -k --syscall openat -f 'ret < 0'",
     "Event openat: Filter 'ret < 0' successfully set"),
    ("enable-event -k --syscall -a", "All kernel system calls are enabled in channel channel0"),
    ("enable-event -k -a", "All kernel events are enabled in channel channel0"),
    ("disable-event -k --tracepoint *",
     "kernel * of type tracepoint disabled in channel channel0 for session s"),
    ("add-context -k -t PID -t procname", "kernel context pid added to all channels\n"
                                          "kernel context procname added to all channels"),
    (f"enable-channel -k data {SMALL} --syscall-buffers=64",
     "kernel channel data enabled for session s"),
    ("disable-channel -k data", "kernel channel data disabled for session s"),
]


def lttng(sandbox, line, **options):
    return sandbox.run("lttng", *shlex.split(line), **options)


def machine(sandbox, line):
    return ElementTree.fromstring(lttng(sandbox, f"--mi xml {line}").stdout)


def texts(element, path):
    return [found.text for found in element.iterfind(".//{*}" + path.replace("/", "/{*}"))]


def settings(sandbox):
    (session,) = sandbox.request("list")["sessions"]
    channels = sorted(session["channels"], key=lambda channel: channel.get("domain", ""))
    return channels, session["tracked"], session["kernel_trackers"], session["kernel_children"]


def save_and_load(sandbox):
    """The saved text, once the session that it makes is seen to be the same."""
    before = settings(sandbox)
    sandbox.furrow("save", "--force", "--output-path=saved")
    sandbox.furrow("destroy")
    sandbox.furrow("load", "--input-path=saved")
    assert settings(sandbox) == before
    path = sandbox.home / "saved/s.lttng"
    if SCHEMA.exists() and shutil.which("xmllint"):
        sandbox.run("xmllint", "--noout", "--schema", SCHEMA, path)
    return path.read_text()


@pytest.fixture
def both(tracer):
    tracer.furrow("create", "s", "--output", tracer.output)
    for line, said in BOTH_DOMAINS:
        assert lttng(tracer, line).stdout == said + "\n"
    return tracer


@needs_kernel
def test_a_session_keeps_its_domains_apart(both):
    kernel, user = both.furrow("status").stdout.split("=== Domain: User space ===")
    for line in ("=== Domain: Linux kernel ===", "Process IDs:          none",
                 f"Virtual process IDs:  {os.getpid()}", "User IDs:             0",
                 "sched_switch (type: tracepoint) [enabled]", "* (type: tracepoint) [disabled]",
                 "openat (type:syscall) [enabled] [filter: 'ret < 0']", "Context:          pid",
                 "* (type:syscall) [enabled]", "- data: [disabled]", "Syscall buffers:  64",
                 "overwrite"):
        assert line in kernel and line not in user
    assert "app:x" in user and "app:x" not in kernel
    for option, shown, hidden in (("-k", "Linux", "User space"), ("-u", "User space", "Linux"),
                                  ("-cdata", "Linux", "User space")):
        listing = both.furrow("list", "s", option).stdout
        assert shown in listing and hidden not in listing
    assert both.furrow("list", "s", "-d").stdout.endswith("  - Kernel\n  - UST global\n")

    kernel, user = machine(both, "list s").iterfind(".//{*}domain")
    assert [child.text for child in kernel[:2]] == ["KERNEL", "GLOBAL"]
    assert texts(kernel, "channel/name") == ["channel0", "data"]
    assert texts(kernel, "event/type") == ["TRACEPOINT"] * 2 + ["SYSCALL"] * 2 + ["TRACEPOINT"]
    assert texts(kernel, "uid/type/id") == ["0"] and not texts(user, "id")
    assert texts(user, "event/name") == ["app:x"]
    lttng(both, "disable-channel -k channel0")
    assert texts(machine(both, "enable-channel -k channel0"), "overwrite_mode") == ["OVERWRITE"]

    for line, status, words in (
            ("enable-event -k -c channel0 sched_switch", 4,
             "Warning: Kernel event sched_switch already enabled (channel channel0, session s)"),
            ("enable-event -k -c channel0 sched_swatch", 43, "sched_swatch"),
            ("disable-event -k -c channel0 --syscall sched_switch", 29, "of type syscall : Event"),
            ("disable-channel -k nope", 4, "Channel nope: Kernel channel not found (session s)"),
            ("enable-channel -k channel0", 4, "Kernel channel already exists"),
            ("enable-event -k -c channel0 sched_wakeup --loglevel=INFO", 0, "loglevels are not"),
            ("track -k --uid=0", 0, "0 is already in the user ID inclusion set")):
        assert words in lttng(both, line, status=status).stderr, line


@needs_kernel
def test_the_kernel_domain_is_saved_and_loaded(both):
    both.request("track", domain="kernel", attribute="vpid", values=[os.getppid()], children=True)
    both.request("enable-event", domain="kernel", channel="data", type="syscall", pattern="read",
                 syscall_site="exit")
    text = save_and_load(both)
    assert settings(both)[3] and "<type>PID</type>" in text and "syscall_site" in text

    (both.home / "bad.lttng").write_text(text.replace("TRACEPOINT", "PROBE", 1))
    assert "lacks the <attributes>" in both.furrow("load", "-fi", "bad.lttng", status=1).stderr


@needs_kernel
def test_a_probe_in_a_program_is_listed_and_saved_by_its_absolute_path(tracer, build):
    if not Path("/sys/bus/event_source/devices/uprobe").exists():
        pytest.skip("needs a kernel with uprobes")
    program = shutil.copy(build("probe_target.c", package=None, flags=["-no-pie"]),
                          tracer.home / "target")
    tracer.furrow("create", "s", "--no-output")
    tracer.furrow("track", "-k", f"--vpid={os.getpid()}")
    tracer.furrow("enable-event", "-k", "--userspace-probe=./target:probed", "hit")
    assert f"<binary_path>{program}</binary_path>" in save_and_load(tracer)
    assert re.search(rf"hit \(type: userspace-probe\).*Binary path: +{program}\n.* probed\(\)",
                     tracer.furrow("status").stdout, re.DOTALL)


@needs_kernel
def test_what_the_kernel_offers_is_listed(tracer):
    assert "\n      sched_switch (" in tracer.furrow("list", "-k").stdout
    assert "\n      openat [" in tracer.furrow("list", "-k", "--syscall").stdout
    assert "sched_switch" in texts(machine(tracer, "list -k"), "domain/events/event/name")
    assert "openat" in texts(machine(tracer, "list -k --syscall"), "output/events/event/name")
    assert re.search(r"kernel tracing.* \d+ tracepoints and \d+ system calls",
                     tracer.furrow("doctor").stdout)

    tracer.furrow("create", "--no-output")
    contexts = tracer.furrow("add-context", "-k", "--list").stdout.split()
    refusal = tracer.furrow("add-context", "-k", "-t", "ip", status=1).stderr
    assert refusal.endswith(f"they have {', '.join(contexts)}\n")


@needs_kernel
def test_commands_alone_record_a_process(tracer):
    process = spawn_held(tracer, "sh", "-c", "echo $PPID")
    tracer.furrow("create", "test", "--output", tracer.output)
    tracer.furrow("track", "--kernel", f"--vpid={process.pid}")
    tracer.furrow("enable-event", "--kernel", "--syscall", "getppid")
    tracer.furrow("start")
    process.send_signal(signal.SIGCONT)
    process.communicate("", PATIENCE)
    assert "2 events recorded, 0 lost" in tracer.furrow("stop").stdout
    assert tracer.finish().values("ret", "syscall_exit_getppid") == [os.getpid()]


def test_a_daemon_without_the_kernel_says_why(sandbox):
    sandbox.start_daemon("furrowd", "--no-kernel")
    assert re.match("Error: Unable to list kernel events: .*--no-kernel",
                    lttng(sandbox, "list -k", status=1).stderr)
    assert re.search("kernel tracing.*--no-kernel", sandbox.furrow("doctor", status=None).stdout)


class Recorder(threading.Thread):
    """Stands for a daemon. It keeps each request, and gives the same reply to all."""

    def __init__(self, sandbox, reply):
        super().__init__(daemon=True)
        self.reply, self.requests = reply, []
        self.listener = socket.socket(socket.AF_UNIX)
        self.path = sandbox.outside(sandbox.rundir) / "control"
        self.path.parent.mkdir(mode=0o700, exist_ok=True)
        self.listener.bind(str(self.path))
        self.listener.listen()
        self.start()

    def run(self):
        while True:
            try:
                connection, _ = self.listener.accept()
            except OSError:
                return
            with connection, connection.makefile("rw") as stream:
                for request in map(json.loads, stream):
                    if request["command"] != "version":
                        self.requests.append(request)
                    print(json.dumps(self.reply), file=stream, flush=True)

    def close(self):
        self.path.unlink()
        self.listener.shutdown(socket.SHUT_RDWR)
        self.join()
        self.listener.close()


@pytest.fixture
def recorder(sandbox):
    recorder = Recorder(sandbox, {"takes_kernel": True, "name": "t", "owner_uid": 0})
    yield recorder
    recorder.close()


def test_an_older_daemon_is_never_asked_about_the_kernel(sandbox, recorder):
    recorder.reply = {}
    for line in ("enable-channel -k c", "track -k --pid=1", "list -k",
                 "add-trigger --condition=event-rule-matches --type=kernel --action=notify"):
        assert "too old for the kernel" in sandbox.furrow(*line.split(), status=1).stderr
    assert not recorder.requests


# A real trigger would watch the whole system, and a real kprobe would change the whole kernel.
@pytest.mark.parametrize("options, listed, element", [
    ("-t kernel -n sched_*", "sched_* (type: kernel tracepoint)", "kernel_tracepoint"),
    ("-t syscall:exit -f ret<0", "* (type: kernel:syscall:exit, filter: ret<0)", "kernel_syscall"),
    ("-t Kernel:Kprobe -L vfs_read+0x4", "vfs_read_0x4 (type: kernel:kprobe, location: "
     "vfs_read+0x4)", "kernel_kprobe"),
    ("-t kernel:uprobe -L sdt:/bin/sh:a:b -E e", "e (type: kernel:uprobe, location type: SDT, "
     "location: /bin/sh:a:b)", "kernel_uprobe"),
])
def test_a_kernel_trigger_is_listed_as_it_was_added(sandbox, recorder, options, listed, element):
    line = f"add-trigger --condition=event-rule-matches {options} --action=notify"
    added = machine(sandbox, line)
    assert texts(added, f"event_rule/event_rule_{element}")
    assert recorder.requests[0]["condition"]["domain"] == "kernel"
    recorder.reply = {"triggers": recorder.requests[:1]}
    assert f"    rule: {listed}\n" in sandbox.furrow("list-triggers").stdout


def test_kernel_probes_keep_their_places_through_a_saved_file(sandbox, recorder):
    places = [("probe", "vfs_read+0x10"), ("function", "vfs_read"), ("probe", "0xffffffff81000010")]
    for kind, place in places:
        sandbox.furrow("enable-event", "-k", f"--{kind}={place}", "e")
    rules = [{**request, "enabled": True} for request in recorder.requests]
    channel = {"name": "c", "domain": "kernel", "enabled": True, "rules": rules}
    session = {"name": "s", "channels": [channel]}
    recorder.reply = {"takes_kernel": True, "sessions": [session], "summary": session}
    assert ("e (type: probe) [enabled]\n        offset: 0x10\n        symbol: vfs_read\n"
            in sandbox.furrow("status").stdout)
    assert texts(machine(sandbox, "list s"), "address") == [str(0xffffffff81000010)]
    sandbox.furrow("save", "--output-path=saved")
    recorder.reply, recorder.requests = {"takes_kernel": True}, []
    sandbox.furrow("load", "--input-path=saved")
    assert places == [(request["type"], request["location"]) for request in recorder.requests
                      if request["command"] == "enable-event"]

    path = sandbox.home / "saved/s.lttng"
    path.write_text(path.read_text().replace("MMAP", "SPLICE").replace(">PROBE<", ">ALL<", 1))
    recorder.requests = []
    sandbox.furrow("load", "--input-path=saved")
    assert [request["type"] for request in recorder.requests if "type" in request] == [
        "tracepoint", "syscall", "function", "probe"]


def test_options_of_the_wrong_domain_are_refused_before_any_request(sandbox, recorder):
    trigger = "add-trigger --action=notify --condition=event-rule-matches"
    for line, words in (
            ("enable-event -u --syscall x", "--syscall needs --kernel"),
            ("disable-event -u --probe x", "--probe needs --kernel"),
            ("enable-event -k -u x", "not both"),
            ("enable-event -k --syscall --probe=f x", "not both"),
            ("enable-event -k -a --probe=f", "needs a name"),
            ("enable-event -k -a -x y", "--exclude is not for the kernel"),
            ("enable-event -k --probe=f+ x", "SYMBOL+OFFSET"),
            ("enable-event -k --userspace-probe=sdt:sh:a x", "PROVIDER"),
            ("enable-event -k --userspace-probe=./none:f x", "cannot find the program"),
            ("enable-channel -k --buffers-pid c", "--buffers-global"),
            ("enable-channel -k --output=pipe c", "splice or mmap"),
            ("enable-channel -k --blocking-timeout=inf c", "never waits"),
            ("enable-channel -u --buffers-global c", "needs --kernel"),
            ("enable-channel -u --syscall-buffers=8 c", "needs --kernel"),
            ("track -u --gid=0", "user space has --vgid"),
            ("list -u --syscall", "needs --kernel"),
            (f"{trigger} -t kprobe", "needs --location"),
            (f"{trigger} -t kprobe -L f -n x", "--event-name"),
            (f"{trigger} -L f", "kernel:kprobe"),
            (f"{trigger} -t kernel -l INFO", "not for the kernel")):
        assert words in sandbox.furrow(*line.split(), status=1).stderr, line
    assert not recorder.requests


@needs_kernel
def test_the_library_sets_up_the_kernel_as_ros_2_does(tracer, build, install):
    program = build("ctl_kernel.c", package=None,
                    libs=install.flags("lttng-ctl", "--cflags", "--libs"))
    tracer.run(program)
    user, kernel = settings(tracer)[0]
    assert user["name"] == kernel["name"] and not user["rules"] and not user["contexts"]
    assert kernel["contexts"] == ["tid"] and kernel["subbuf_size"] == 32768
    assert [(rule["type"], rule["pattern"], rule["enabled"]) for rule in kernel["rules"]] == [
        ("tracepoint", "sched_switch", True), ("syscall", "openat", False),
        ("tracepoint", "*", True), ("syscall", "*", True)]
