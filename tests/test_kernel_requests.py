"""The daemon's requests about the kernel. Sessions follow only the tests' own processes."""

import grp
import json
import os
import shutil
import signal

import pytest
from support import OTHER_UID, read_line, read_trace
from support.kernel import ask, needs_kernel, run_tracked, spawn_tracked

GROUP = "daemon"  # Stands in for `tracing`, which need not exist.
GETPPID = {"type": "syscall", "pattern": "getppid"}


@pytest.fixture(scope="module")
def caller(build):
    return build("kernel_caller.c")


def kernel(tracer, command, **fields):
    return ask(tracer, command, domain="kernel", **fields)


def refusal(tracer, command, **fields):
    error = tracer.request(command, **({"domain": "kernel"} | fields))["error"]
    return f"{error['code']}: {error['message']}"


def create(tracer, **fields):
    ask(tracer, "create", session="test", output=str(tracer.output), **fields)


def described(tracer):
    return ask(tracer, "list")["sessions"][0]


def channels(tracer):
    return {(channel.get("domain", "user"), channel["name"]): channel
            for channel in described(tracer)["channels"]}


def enabled_rules(tracer):
    return [(rule["type"], rule["pattern"])
            for rule in channels(tracer)["kernel", "channel0"]["rules"] if rule["enabled"]]


@needs_kernel
def test_the_kernel_and_user_space_have_channels_and_trackers_of_their_own(tracer):
    create(tracer)
    kernel(tracer, "enable-channel", channel="only")
    assert "for user-space events" in tracer.request("disable-event", all=True)["error"]["message"]
    assert "use --kernel" in refusal(tracer, "disable-channel", domain=None, channel="only")
    assert ask(tracer, "enable-event", pattern="app:*")["channel"] == "channel0"
    assert kernel(tracer, "enable-event", pattern="sched_switch")["channel"] == "only"
    kernel(tracer, "enable-channel", channel="channel0", syscall_buffers=32)
    kernel(tracer, "add-context", contexts=["tid"])
    ask(tracer, "add-context", contexts=["vpid"])
    kernel(tracer, "track", attribute="uid", values=[5, 3])
    kernel(tracer, "track", attribute="pid", values=[os.getpid()], children=True)

    found = channels(tracer)
    assert {key: channel["contexts"] for key, channel in found.items()} == {
        ("kernel", "only"): ["tid"], ("kernel", "channel0"): ["tid"],
        ("user", "channel0"): ["vpid"]}
    assert found["kernel", "only"].items() >= {
        "buffers": "global", "subbuf_size": 1 << 20, "num_subbuf": 4, "read_timer": 200000,
        "overwrite": False, "syscall_buffers": 0}.items()
    assert found["kernel", "channel0"]["syscall_buffers"] == 32
    session = described(tracer)
    assert session["kernel_trackers"]["uid"] == [3, 5] and session["kernel_children"]
    assert set(session["tracked"].values()) == {"all"}
    assert b"sched_switch" not in (tracer.rundir / "state").read_bytes()
    kernel(tracer, "untrack", attribute="pid", all=True)
    assert not described(tracer)["kernel_children"]


@needs_kernel
def test_a_refusal_names_its_cause_and_changes_nothing(tracer, caller):
    create(tracer)
    before = described(tracer)
    probe = {"type": "userspace-probe", "pattern": "call"}
    for command, fields, expected in [
        ("enable-channel", {"channel": "c", "buffers": "pid"}, "--buffers-pid is not for"),
        ("enable-channel", {"channel": "c", "blocking_timeout": -1}, "--blocking-timeout is not"),
        ("enable-channel", {"channel": "c", "syscall_buffers": 1 << 40}, "--syscall-buffers is"),
        ("enable-channel", {"channel": "c", "syscall_buffers": 8, "domain": None}, "--kernel"),
        ("enable-channel", {"channel": "c", "subbuf_size": 1 << 40}, "no-memory"),
        ("enable-event", {"pattern": "sched_swatch"}, "no-event"),
        ("enable-event", {"pattern": "sched_*", "level": 3}, "--loglevel"),
        ("enable-event", {"pattern": "sched_*", "exclusions": ["sched_switch"]}, "--exclude"),
        ("enable-event", {"pattern": "sched_switch", "filter": "a =="}, "filter: "),
        ("enable-event", {"pattern": "sched_switch", "location": "here"}, "has no location"),
        ("enable-event", {"pattern": "x", "type": "kprobe"}, "not 'kprobe'"),
        ("enable-event", GETPPID | {"syscall_site": "both"}, "not 'both'"),
        ("enable-event", probe, "needs a location"),
        ("enable-event", probe | {"location": f"{caller}:absent"}, "absent"),
        ("enable-event", probe | {"pattern": "*", "location": f"{caller}:main"}, "no '*'"),
        ("add-context", {"contexts": ["pthread_id"]}, "pthread_id"),
        ("track", {"attribute": "tid", "values": [1]}, "pid, vpid, uid"),
        ("track", {"attribute": "uid", "values": [1], "children": True}, "'children'"),
        ("disable-event", {"all": True}, "no channel for kernel events"),
        ("start", {}, "takes no domain"),
    ]:
        assert expected in refusal(tracer, command, **fields)
        assert described(tracer) == before


@needs_kernel
def test_rules_are_listed_checked_and_disabled_by_type(tracer, caller):
    assert {"name": "sched_switch", "type": "tracepoint"} in kernel(tracer, "list-events")["events"]
    assert {"name": "getppid", "type": "syscall"} in kernel(
        tracer, "list-events", syscalls=True)["events"]
    create(tracer)
    kernel(tracer, "enable-event", **GETPPID)
    assert "rule-exists" in refusal(tracer, "enable-event", **GETPPID)
    assert not kernel(tracer, "enable-event", type="syscall", pattern="openat",
                      filter='filename == "/x" && $ctx.procname == "y"')["warnings"]
    [warning] = kernel(tracer, "enable-event", pattern="sched_switch",
                       filter="next_tix == 1")["warnings"]
    assert "cannot apply to sched_switch" in warning and "next_tid" in warning
    assert "one of type syscall" in refusal(tracer, "disable-event", pattern="getppid",
                                            type="tracepoint")
    kernel(tracer, "disable-event", all=True, type="syscall")
    assert enabled_rules(tracer) == [("tracepoint", "sched_switch")]
    probe = {"type": "userspace-probe", "pattern": "call"}
    kernel(tracer, "enable-event", **probe, location=f"{caller}:main")
    assert "a probe named 'call'" in refusal(tracer, "enable-event", **probe,
                                             location=f"{caller}:call_kernel")
    kernel(tracer, "disable-event", pattern="sched_switch")
    assert enabled_rules(tracer) == [("userspace-probe", "call")]


@needs_kernel
def test_stop_explains_an_empty_kernel_channel_without_blaming_applications(tracer, caller):
    create(tracer)
    kernel(tracer, "enable-channel", channel="idle")
    kernel(tracer, "enable-event", channel="picky", **GETPPID, filter="ret == -7")
    kernel(tracer, "enable-event", channel="busy", **GETPPID)
    run_tracked(tracer, caller, input_text="3\n")
    reply = ask(tracer, "stop")
    assert [warning for warning in reply["warnings"] if "cannot apply" not in warning] == [
        "Kernel channel idle recorded nothing: it has no enabled rule; see 'furrow enable-event "
        "-k'.",
        "Kernel channel picky recorded nothing: none of its events happened in the processes that "
        "the session tracks by vpid, or the filter rejected them all."]
    assert reply["summary"]["recorded"] >= 6


@needs_kernel
def test_kernel_loss_is_named_with_the_option_to_raise(tracer, caller):
    create(tracer)
    kernel(tracer, "enable-channel", channel="small", subbuf_size=4096, num_subbuf=2)
    kernel(tracer, "enable-event", **GETPPID)
    process = spawn_tracked(tracer, caller)
    tracer.daemon.send_signal(signal.SIGSTOP)
    process.communicate("20000\n")
    tracer.daemon.send_signal(signal.SIGCONT)
    reply = ask(tracer, "stop")
    [warning] = reply["warnings"]
    assert warning.startswith(f"{reply['summary']['lost']} kernel events were discarded")
    assert "--subbuf-size (now 4k)" in warning.lower() and "blocking" not in warning


@needs_kernel
def test_the_next_daemon_goes_on_with_a_kernel_session(tracer, caller):
    create(tracer)
    kernel(tracer, "enable-channel", channel="channel0", syscall_buffers=16)
    kernel(tracer, "enable-event", **GETPPID, syscall_site="exit", filter="ret > 0")
    kernel(tracer, "enable-event", pattern="lttng_statedump_end")
    kernel(tracer, "add-context", contexts=["pid"])
    process = spawn_tracked(tracer, caller, children=True)
    assert read_line(process).strip() == "ready"
    before = described(tracer)
    ask(tracer, "clear")
    tracer.stop_daemon(signal.SIGKILL)
    tracer.start_daemon()
    assert described(tracer) == before
    process.communicate("5\n")
    recorded = ask(tracer, "describe")["summary"]["recorded"]
    ask(tracer, "regenerate", what="statedump")
    assert ask(tracer, "describe")["summary"]["recorded"] == recorded + 1
    calls = tracer.finish().named("syscall_exit_getppid")
    assert [event.context["pid"] for event in calls] == [process.pid] * 5


@needs_kernel
def test_an_adopted_session_loses_only_the_rules_that_cannot_go_on(tracer, caller):
    create(tracer)
    kernel(tracer, "enable-event", **GETPPID)
    kernel(tracer, "enable-event", type="userspace-probe", pattern="call",
           location=f"{caller}:main")
    [path] = tracer.rundir.glob("sessions/*/*/session.json")
    path.write_text(path.read_text().replace(":main", ":gone"))
    for options, cause, left in (((), "gone", [("syscall", "getppid")]),
                                 (("--no-kernel",), "--no-kernel", [])):
        tracer.stop_daemon(signal.SIGKILL)
        tracer.start_daemon("furrowd", *options)
        assert enabled_rules(tracer) == left
        [warning] = ask(tracer, "describe")["warnings"]
        assert warning.startswith("Rules were disabled") and cause in warning


def test_a_session_that_was_stored_without_kernel_members_is_adopted(tracer):
    tracer.start_session()
    before = described(tracer)
    tracer.stop_daemon(signal.SIGKILL)
    [path] = tracer.rundir.glob("sessions/*/*/session.json")
    stored = json.loads(path.read_text())
    del stored["kernel_trackers"], stored["kernel_children"]
    path.write_text(json.dumps(stored))
    tracer.start_daemon()
    assert described(tracer) == before


@needs_kernel
def test_a_trigger_fires_on_a_kernel_event_with_its_captures(tracer, caller):
    # A trigger sees every process, so it probes a file that only this test runs.
    program = shutil.copy(caller, tracer.home)
    condition = {"type": "event-rule-matches", "domain": "kernel", "rule_type": "userspace-probe",
                 "pattern": "call", "location": f"{program}:call_kernel",
                 "captures": ["$ctx.procname", "$ctx.pid"]}
    actions = [{"type": "notify"}]
    assert "no-event" in refusal(tracer, "add-trigger", domain=None, actions=actions, condition={
        "type": "event-rule-matches", "domain": "kernel", "pattern": "sched_swatch"})
    ask(tracer, "add-trigger", name="probe", condition=condition, actions=actions)
    tracer.stop_daemon(signal.SIGKILL)
    tracer.start_daemon()
    with tracer.connect() as connection, connection.makefile("rb") as lines:
        connection.sendall(b'{"version": 1, "command": "watch"}\n')
        assert json.loads(lines.readline()) == {"watching": 1}
        process = tracer.spawn(program)
        assert read_line(process).strip() == "ready"
        print(1, file=process.stdin, flush=True)
        firing = json.loads(lines.readline())
    assert (firing["event"], firing["captures"]) == (
        "call", {"$ctx.procname": os.path.basename(program)[:15], "$ctx.pid": process.pid})
    reply = ask(tracer, "list-triggers")
    assert reply["triggers"][0]["condition"] == condition and not reply["warnings"]


@needs_kernel
def test_a_usage_trigger_tells_a_kernel_channel_from_its_namesake(tracer):
    create(tracer)
    kernel(tracer, "enable-channel", channel="channel0", monitor_timer=1000)
    kernel(tracer, "untrack", attribute="pid", all=True)
    condition = {"type": "channel-buffer-usage-le", "session": "test", "channel": "channel0",
                 "threshold_ratio": 0.5}
    for name, domain in (("user", None), ("kernel", "kernel")):
        reply = ask(tracer, "add-trigger", name=name, condition=condition | {"domain": domain},
                    actions=[{"type": "notify"}])
        assert bool(reply["warnings"]) == (name == "user")
    with tracer.connect() as connection, connection.makefile("rb") as lines:
        connection.sendall(b'{"version": 1, "command": "watch"}\n')
        lines.readline()
        ask(tracer, "start")
        assert json.loads(lines.readline())["trigger"] == "kernel"
    assert {trigger["name"]: trigger["fired"]
            for trigger in ask(tracer, "list-triggers")["triggers"]} == {"user": 0, "kernel": 1}


@needs_kernel
def test_a_member_of_the_group_may_trace_but_not_probe_what_they_cannot_read(sandbox, caller):
    sandbox.start_daemon("furrowd", f"--group={GROUP}")
    output = sandbox.home / "member"
    output.mkdir()
    os.chown(output, OTHER_UID, OTHER_UID)
    secret = shutil.copy(caller, sandbox.home)
    os.chmod(secret, 0o711)

    def as_member(*arguments, **options):
        return sandbox.run("setpriv", f"--reuid={OTHER_UID}", f"--regid={OTHER_UID}",
                           f"--groups={grp.getgrnam(GROUP).gr_gid}", "furrow", *arguments,
                           **options)

    as_member("create", "mine", f"--output={output}")
    assert "may not read" in as_member("enable-event", "-k", f"--userspace-probe={secret}:absent",
                                       "call", status=1).stderr
    as_member("enable-event", "-k", f"--userspace-probe={caller}:call_kernel", "call")
    run_tracked(sandbox, caller, session="mine", input_text="2\n")
    as_member("destroy")
    assert len(read_trace(output).named("call")) == 2
    assert {path.stat().st_uid for path in output.rglob("*")} == {OTHER_UID}


@needs_kernel
def test_a_users_own_daemon_names_what_is_needed(make_sandbox):
    sandbox = make_sandbox(uid=OTHER_UID)
    sandbox.start_daemon()
    sandbox.furrow("create", "mine", "--no-output")
    message = sandbox.furrow("enable-event", "-k", "sched_switch", status=1).stderr
    assert message.count("needs root") == 1 and "'tracing'" in message


def test_a_daemon_can_be_told_to_leave_the_kernel_alone(sandbox):
    sandbox.start_daemon("lttng-sessiond", "--no-kernel")
    assert refusal(sandbox, "list-events").endswith("it was started with --no-kernel")
