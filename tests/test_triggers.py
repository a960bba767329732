"""add-trigger, list-triggers, remove-trigger and watch."""

import grp
import json
import os
import re
import shlex
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support import OTHER_UID, cpus, read_line, read_trace, status_of, wait_until
from support.processes import PATIENCE
from support.ticks import Puppet, spans

GROUP = "daemon"  # Stands in for `tracing`, which need not exist.
ON = "--condition=event-rule-matches --type=user"
ON_TICK = f"{ON} --name=test:tick"


@pytest.fixture(scope="session")
def fields(build):
    return build("trigger_fields.c")


def furrow_as(uid):
    """The command, for this user or for a member of the tracing group."""
    if uid is None:
        return ["furrow"]
    return ["setpriv", f"--reuid={uid}", f"--regid={uid}",
            f"--groups={grp.getgrnam(GROUP).gr_gid}", "furrow"]


def add(tracer, line, name="t", uid=None, **options):
    return tracer.run(*furrow_as(uid), "add-trigger", f"--name={name}", *shlex.split(line),
                      **options)


def listed(tracer, uid=None):
    document = json.loads(tracer.run(*furrow_as(uid), "list-triggers", "--json").stdout)
    return {trigger["name"]: trigger for trigger in document["results"][0]["triggers"]}


def settled(tracer, name="t"):
    """The trigger, once its actions have caught up with the events so far."""
    def caught_up():
        trigger = next(t for t in tracer.request("list-triggers")["triggers"] if t["name"] == name)
        return not trigger["pending"] and trigger

    return wait_until(caught_up, "the trigger's actions")


def active(tracer, session="test"):
    return tracer.request("describe", session=session)["summary"]["active"]


class Watcher:
    def __init__(self, tracer, *arguments, uid=None):
        self.process = tracer.spawn(*furrow_as(uid), "watch", *arguments, stderr=subprocess.STDOUT)
        assert self.line().startswith("Watching ")

    def line(self):
        return read_line(self.process)

    def next(self):
        return json.loads(self.line())

    def rest(self, tracer):
        """Ends the daemon, and returns the firings that were not read yet."""
        tracer.stop_daemon()
        output, _ = self.process.communicate(timeout=PATIENCE)
        assert self.process.returncode == 0
        return [json.loads(line) for line in output.splitlines()]


# Events


def test_a_watcher_sees_an_event_while_the_program_runs(tracer, writer):
    program = Puppet(tracer, writer, "-i")
    assert add(tracer, f"{ON_TICK} --capture=seq --action=notify").stdout == "Added trigger `t`.\n"
    text, machine = Watcher(tracer), Watcher(tracer, "t", "--json")
    before = time.time_ns()
    program.order(1)
    assert re.fullmatch(r"\[[-\d]{10} [:\d]{8}\.\d{6}\] t: test:tick: seq = 0", text.line())
    firing = machine.next()
    assert before - 10**8 < firing.pop("time_ns") < time.time_ns() + 10**8
    assert firing == {"trigger": "t", "owner_uid": os.geteuid(), "firing": 1, "event": "test:tick",
                      "condition": "event-rule-matches", "captures": {"seq": 0}}


def test_every_shape_of_field_is_captured(tracer, fields):
    expected = {"small": -5, "huge": str(2**64 - 1), "half": 0.5, "endless": "inf", "color": 2,
                "text": "naïve", "pair": [-1, 300], "pair[1]": 300, "pair[2]": None,
                "list": [7, 8, 9], "list[2]": 9, "list[3]": None, "part": "abc", "absent": None,
                "small[0]": None, "$ctx.procname": Path(fields).name[:15], "vpid": None,
                "$ctx.vuid": os.geteuid()}
    captures = " ".join(f"--capture '{name}'" for name in [*expected, "$ctx.vpid"])
    add(tracer, f"{ON} --name=all:fields {captures} --action=notify")
    watcher = Watcher(tracer, "--json")
    program = tracer.spawn(fields, "naïve")
    assert watcher.next()["captures"] == expected | {"$ctx.vpid": program.pid}


def test_captured_text_stays_on_its_line_and_is_bounded(tracer, fields):
    add(tracer, f"{ON} --name=all:fields --capture=text --action=notify")
    text, machine = Watcher(tracer), Watcher(tracer, "--json")
    tracer.run(fields, "a\nb\x1b[2J")
    assert text.line().endswith(r'text = "a\nb\u001B[2J"')
    tracer.run(fields, "€" * 2000)
    assert "truncated" not in machine.next()
    long = machine.next()
    assert long["truncated"] and long["captures"]["text"] == "€" * (4096 // 3)


def test_a_rule_selects_by_name_exclusion_level_and_filter(tracer, fields):
    rules = {"all": ("--log-level=..", [1, 2, 3]),
             "least": ("--log-level=TRACE_WARNING..", [1, 2]),
             "exact": ("-l warning", [2]),
             "excluded": ("--exclude-name app:error -x 'app:w*'", [3]),
             "filtered": ("--filter 'code != 2'", [1, 3])}
    for name, (rule, _) in rules.items():
        add(tracer, f"{ON} --name 'app:*' {rule} --capture=code --action=notify", name)
    watcher = Watcher(tracer, "--json")
    tracer.run(fields)
    listed(tracer)
    firings = watcher.rest(tracer)
    for name, (_, codes) in rules.items():
        assert sorted(f["captures"]["code"] for f in firings if f["trigger"] == name) == codes


def test_a_snapshot_holds_the_event_that_caused_it(tracer, writer):
    tracer.start_session(snapshot=True)
    add(tracer, f"{ON_TICK} --filter='seq == 99' --action=snapshot-session test --name=why "
                "--url=file://elsewhere --action=notify")
    watcher = Watcher(tracer, "--json")
    Puppet(tracer, writer, "-i").order(100)
    watcher.next()
    [snapshot] = (tracer.home / "elsewhere").glob("why-*")
    assert spans(read_trace(snapshot)) == {0: range(100)}


def test_a_snapshot_keeps_to_its_size(tracer, writer):
    tracer.start_session(snapshot=True, channel=["--subbuf-size=4k", "--num-subbuf=256"])
    add(tracer, f"{ON_TICK} -f 'seq == 19999' --action=snapshot-session test --max-size=128k")
    tracer.run(writer, "-n", 20000, "-c", cpus()[0])
    settled(tracer)
    kept = spans(read_trace(tracer.output))[0]
    assert kept.start > 10000 and kept.stop == 20000


def test_events_start_stop_and_rotate_a_session(tracer, writer):
    tracer.start_session()
    tracer.furrow("stop")
    add(tracer, f"{ON_TICK} -f 'seq == 9' --action=start-session test --action=notify", "on")
    add(tracer, f"{ON_TICK} -f 'seq == 19' --action=stop-session test "
                "--action=rotate-session test --action=notify", "off")
    watcher, program = Watcher(tracer, "--json"), Puppet(tracer, writer, "-i")
    for name in ("on", "off"):
        program.order(10)
        assert watcher.next()["trigger"] == name
    program.order(10)
    [chunk] = (tracer.output / "archives").iterdir()
    assert spans(read_trace(chunk)) == {0: range(10, 20)}
    assert not active(tracer)


def test_rate_policies_count_every_firing(tracer, writer):
    tracer.start_session(snapshot=True)
    add(tracer, f"{ON_TICK} --action=notify --rate-policy=every:30 "
                "--action=notify --rate-policy=once-after:7 "
                "--action=snapshot-session test --rate-policy=every:25")
    watcher = Watcher(tracer, "--json")
    tracer.run(writer, "-n", 100)
    trigger = settled(tracer)
    assert (trigger["fired"], [a["done"] for a in trigger["actions"]]) == (100, [3, 1, 4])
    assert len(list(tracer.output.iterdir())) == 4
    assert [firing["firing"] for firing in watcher.rest(tracer)] == [7, 30, 60, 90]


@pytest.mark.parametrize("count, ends_active", [(3000, True), (3002, False), (3003, True)])
def test_a_flood_is_merged_and_ends_as_if_it_were_not(tracer, writer, count, ends_active):
    tracer.start_session(events="none")
    add(tracer, f"{ON_TICK} --action=stop-session test --rate-policy=every:2 "
                "--action=start-session test --rate-policy=every:3")
    tracer.run(writer, "-n", count)
    stops, starts = settled(tracer)["actions"]
    assert stops["done"] + stops["merged"] == count // 2 and stops["merged"]
    assert starts["done"] + starts["merged"] == count // 3
    assert active(tracer) == ends_active


def test_removal_waits_for_what_is_due_and_then_nothing_fires(tracer, writer):
    tracer.start_session(snapshot=True)
    add(tracer, f"{ON_TICK} --action=snapshot-session test")
    program = Puppet(tracer, writer, "-i")
    program.order(3)
    assert tracer.furrow("remove-trigger", "t").stdout == "Removed trigger `t`.\n"
    assert len(list(tracer.output.iterdir())) == 3
    add(tracer, f"{ON_TICK} --action=notify")
    program.order(1)
    assert settled(tracer)["fired"] == 1
    assert len(list(tracer.output.iterdir())) == 3


# Nothing fails silently


def test_a_failed_action_is_counted_and_the_next_one_runs(tracer, writer):
    result = add(tracer, f"{ON_TICK} --action=stop-session gone --action=notify")
    assert "no session named 'gone'" in result.stderr
    tracer.run(writer, "-n", 2)
    failing, following = settled(tracer)["actions"]
    assert (failing["failed"], following["done"]) == (2, 2)
    assert ("failed 2 times; the last: there is no session named 'gone'"
            in tracer.furrow("list-triggers").stdout)


def test_the_list_explains_a_rule_that_cannot_match(tracer, writer):
    add(tracer, f"{ON} --name=test:tikc --action=notify", "typo")
    add(tracer, f"{ON_TICK} --filter='sequence > 1' --action=notify", "field")
    tracer.run(writer, "-n", 3)
    warnings = tracer.furrow("list-triggers").stderr
    assert re.search(r"Trigger typo: .*did you mean 'test:tick'", warnings)
    assert re.search(r"Trigger field: .*cannot apply to test:tick", warnings)


def test_matching_events_that_were_lost_are_counted(tracer, writer):
    add(tracer, f"{ON_TICK} --action=notify")
    program = Puppet(tracer, writer, "-i")
    tracer.daemon.send_signal(signal.SIGSTOP)
    wait_until(lambda: status_of(tracer.daemon.pid)["State"].startswith("T"))
    program.order(100_000)
    tracer.daemon.send_signal(signal.SIGCONT)
    trigger = settled(tracer)
    assert trigger["lost"] and trigger["lost"] + trigger["fired"] == 100_000
    result = tracer.furrow("list-triggers")
    assert f"{trigger['lost']} matching events lost" in result.stdout
    assert "--subbuf-size" not in result.stderr


def test_a_watcher_that_does_not_read_stalls_nobody_and_is_told_what_it_missed(tracer, writer):
    add(tracer, f"{ON_TICK} --action=notify", "flood")
    add(tracer, f"{ON_TICK} --action=notify --rate-policy=once-after:30000", "last")
    stalled, prompt = Watcher(tracer, "--json", "flood"), Watcher(tracer, "--json", "last")
    program = Puppet(tracer, writer, "-i")
    for _ in range(6):
        program.order(5000)
        settled(tracer, "flood")
    assert prompt.next()["firing"] == 30000

    accounted = missed = 0
    while accounted < 30000:
        line = json.loads(stalled.process.stdout.readline())
        missed += line.get("missed", 0)
        accounted += line.get("missed", 1)
        assert line.get("firing", accounted) == accounted
    assert missed and accounted == 30000


def test_a_watcher_reports_a_killed_daemon(tracer):
    watcher = Watcher(tracer)
    tracer.stop_daemon(signal.SIGKILL)
    assert "daemon is gone" in watcher.line()
    assert watcher.process.wait(PATIENCE) == 1


def test_a_watcher_that_leaves_frees_its_place(tracer):
    for _ in range(40):
        def admitted():
            return tracer.request("watch") == {"watching": 0}

        wait_until(admitted, "a place for a watcher")


# Conditions about sessions


def test_rotations_are_announced_with_the_path_of_the_chunk(tracer, writer):
    tracer.start_session()
    add(tracer, "--condition=session-rotation-starts --session=test --action=notify", "began")
    add(tracer, "--condition=session-rotation-completed -s test --action=notify", "ended")
    add(tracer, "--condition=session-rotation-finished -s other --action=notify", "other")
    text, machine = Watcher(tracer, "ended"), Watcher(tracer, "--json")
    tracer.run(writer, "-n", 10)
    tracer.furrow("rotate")
    began, ended = machine.next(), machine.next()
    assert (began["trigger"], ended["trigger"], "path" in began) == ("began", "ended", False)
    assert spans(read_trace(ended["path"])) == {0: range(10)}
    assert text.line().endswith(f"session test: rotation 0 finished: {ended['path']}")
    assert listed(tracer)["other"]["fired"] == 0


def test_buffer_usage_fires_once_at_each_crossing(tracer, writer):
    tracer.start_session(snapshot=True,
                         channel=["--subbuf-size=16k", "--num-subbuf=4", "--monitor-timer=5ms"])
    watcher = Watcher(tracer, "--json")
    where = "--session=test --channel=channel0"
    add(tracer, f"--condition=buffer-usage-high {where} --threshold-ratio=50% --action=notify",
        "high")
    add(tracer, f"--condition=channel-buffer-usage-le {where} --threshold-size=4k --action=notify",
        "low")
    program = Puppet(tracer, writer, "-i", "-c", cpus()[0])
    for _ in range(2):
        low = watcher.next()
        assert low["trigger"] == "low" and low["used"] <= 4096
        program.order(1000)
        high = watcher.next()
        assert high["trigger"] == "high" and high["used"] * 2 >= high["capacity"] == 65536
        tracer.furrow("clear")


def test_consumed_size_fires_once_for_each_session_of_that_name(tracer, writer):
    add(tracer, "--condition=session-consumed-size-ge -s test --threshold-size=64k --action=notify")
    watcher = Watcher(tracer, "--json")
    for firing in (1, 2):
        tracer.start_session()
        tracer.run(writer, "-n", 10)
        tracer.furrow("status")
        assert listed(tracer)["t"]["fired"] == firing - 1
        tracer.run(writer, "-n", 20000)
        tracer.furrow("destroy")
        assert watcher.next()["consumed"] >= 65536
        assert listed(tracer)["t"]["fired"] == firing


# The commands


def test_the_list_has_all_that_lttng_shows(tracer, debian_lttng):
    lines = [f"{ON} --name='a:*' -x a:b --exclude-name a:c --filter 'x>1' --log-level=WARNING.. "
             "--capture x --capture '$ctx.vpid' --capture 'y[2]' --action notify "
             "--rate-policy=every:10 --action snapshot-session s --name n --max-size 1M "
             "--path /tmp/x --action stop-session s --rate-policy once-after:3",
             "--condition event-rule-matches -t user -l INFO --action rotate-session s --name z"]
    shown = []
    for sandbox in (tracer, debian_lttng):
        added = [sandbox.furrow("add-trigger", *shlex.split(line)).stdout for line in lines]
        shown.append([line for line in [*added, *sandbox.furrow("list-triggers").stdout.split("\n")]
                      if not re.match(r" *(errors|done|fired|owner uid):", line)])
    assert shown[0] == shown[1]


def test_a_trigger_is_no_session(tracer):
    tracer.start_session()
    add(tracer, f"{ON_TICK} --action=notify")
    assert tracer.session_names() == ["test"]
    assert tracer.request("describe")["session"] == "test"
    tracer.furrow("destroy", "--all")
    assert list(listed(tracer)) == ["t"]


def test_add_trigger_starts_a_daemon_and_takes_json_anywhere(sandbox):
    result = sandbox.furrow("add-trigger", *ON.split(), "--action", "stop-session", "s", "--json")
    assert json.loads(result.stdout)["results"][0]["name"] == "trigger0"


USAGE = "--condition=buffer-usage-high -s s -c c"
REFUSALS = [
    ("--action=notify", "--condition is missing"),
    (ON, "--action is missing"),
    (f"{ON} {ON} --action=notify", "--condition is given twice"),
    ("--condition=event-rule-match --action=notify", "did you mean event-rule-matches"),
    (f"{ON} --action=dance", "unknown action 'dance'"),
    (f"{ON} --action=stop-session", "needs the name of a session"),
    (f"{ON} --action=stop-session a b", "session is given twice"),
    (f"{ON} --action=stop-session a --rate-polcy=every:2", "did you mean --rate-policy"),
    (f"{ON} --action=notify s", "unexpected argument 's'"),
    (f"{ON} --action=notify --filter=x", "notify has no option --filter"),
    (f"--filter=x {ON} --action=notify", "--filter goes after"),
    (f"{ON} --action=notify --rate-policy=every:0", "every:N or once-after:N"),
    (f"{ON} --action=notify --rate-policy=every:2 --rate-policy=once-after:2", "given twice"),
    (f"{ON} --action=snapshot-session s --name=a/b", "cannot have '/'"),
    (f"{ON} --filter='a ==' --action=notify", "^"),
    (f"{ON} --log-level=..INFO --action=notify", "LEVEL.."),
    (f"{ON} --capture='a[' --action=notify", "cannot capture 'a['"),
    (f"{ON} --capture='$ctx.vpod' --action=notify", "did you mean 'vpid'"),
    (f"{ON} --capture='$app.a:b' --action=notify", "no application contexts"),
    ("--condition=event-rule-matches --type=kernel:kprobe --action=notify", "needs --location"),
    ("--condition=event-rule-matches --type=python --action=notify", "agents (python)"),
    (f"{USAGE} --action=notify", "--threshold-size or --threshold-ratio"),
    (f"{USAGE} --threshold-ratio=75 --action=notify", "from 0 to 1"),
    ("--condition=session-rotation-finished -s s --action=rotate-session s", "for ever"),
    (ON + " --action=notify" * 17, "1 to 16 actions"),
]


def test_a_bad_trigger_is_refused_with_the_cause_and_leaves_nothing(tracer):
    for line, cause in REFUSALS:
        result = add(tracer, line, status=None)
        assert result.returncode in (1, 2) and cause in result.stderr, line
    assert not listed(tracer)
    assert not list(tracer.rundir.glob("sessions/*"))


def test_a_malformed_request_is_refused(tracer):
    event, notify = {"type": "event-rule-matches", "pattern": "*"}, {"type": "notify"}
    for condition, action in [(None, notify), (3, notify), (event, None), (event, []),
                              (event | {"captures": [1]}, notify), (event | {"pattern": 1}, notify),
                              (event | {"session": "s"}, notify), (event, notify | {"every": 0}),
                              (event, {"type": "stop-session", "session": "0/t"})]:
        reply = tracer.request("add-trigger", condition=condition, actions=[action])
        assert reply["error"]["code"] == "usage", (condition, action)
    assert tracer.request("watch", names=[1])["error"]["code"] == "usage"


def test_names_are_checked(tracer):
    add(tracer, f"{ON} --action=stop-session s", "alarm")
    assert "already exists" in add(tracer, f"{ON} --action=notify", "alarm", status=1).stderr
    for command in ("remove-trigger", "watch"):
        assert "did you mean 'alarm'" in tracer.furrow(command, "alarn", status=1).stderr
    assert "no notify action" in tracer.furrow("watch", "alarm", status=1).stderr


# Users


@pytest.fixture
def shared(sandbox):
    """Root's daemon, which OTHER_UID may control."""
    if os.geteuid():
        pytest.skip("needs root, to run as another user")
    sandbox.start_daemon("furrowd", f"--group={GROUP}")
    return sandbox


def test_a_user_sees_and_removes_only_their_own_triggers(shared):
    add(shared, f"{ON_TICK} --action=notify", "roots")
    add(shared, f"--owner-uid={OTHER_UID} {ON_TICK} --action=notify", "theirs")
    assert list(listed(shared, uid=OTHER_UID)) == ["theirs"]
    assert list(listed(shared)) == ["roots", "theirs"]
    for command in (["remove-trigger", "roots"], ["remove-trigger", "--owner-uid=0", "roots"],
                    ["watch", "roots"], ["add-trigger", "--owner-uid=0", *ON.split(),
                                         "--action=notify"]):
        shared.run(*furrow_as(OTHER_UID), *command, status=1)
    assert f"--owner-uid={OTHER_UID}" in shared.furrow("remove-trigger", "theirs", status=1).stderr
    shared.furrow("remove-trigger", f"--owner-uid={OTHER_UID}", "theirs")
    assert list(listed(shared)) == ["roots"]


def test_a_users_trigger_reaches_only_their_own_sessions(shared, writer, make_sandbox):
    shared.start_session()
    output = make_sandbox(uid=OTHER_UID).output
    for command in (["create", "own", f"--output={output}"], ["enable-event", "-u", "-a"],
                    ["start"]):
        shared.run(*furrow_as(OTHER_UID), *command)
    add(shared, f"{ON_TICK} --action=notify", "roots")
    add(shared, f"{ON_TICK} --action=stop-session test", "stopper", uid=OTHER_UID)
    for session in ("test", "own"):
        add(shared, f"--condition=session-rotation-finished -s {session} --action=notify", session,
            uid=OTHER_UID)
    watcher = Watcher(shared, "--json", uid=OTHER_UID)
    shared.run(writer, "-n", 1, uid=OTHER_UID)
    assert settled(shared, "stopper")["actions"][0]["failed"] == 1 and active(shared)
    shared.furrow("rotate", "test")
    shared.furrow("rotate", "own")
    assert watcher.next()["session"] == "own"
    assert listed(shared)["test"]["fired"] == 0
    assert watcher.rest(shared) == []


def test_a_snapshot_that_could_not_be_written_is_foretold(tracer):
    tracer.furrow("create", "flight", "--snapshot", "--no-output")
    (tracer.home / "file").touch()
    line = f"{ON_TICK} --action=snapshot-session flight"
    assert "nowhere to put snapshots" in add(tracer, line, "a").stderr
    assert "file/below" in add(tracer, f"{line} --path=file/below", "b").stderr
    assert "at least 8k" in add(tracer, f"{line} --path=fine --max-size=100", "c").stderr
    assert add(tracer, f"{line} --path=fine", "d").stderr == ""
