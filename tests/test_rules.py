"""Channels, rules, contexts and tracking, through the control protocol."""

import fcntl
import os
import random
import struct

import pytest

from support import read_line, read_trace

ALL = {"app:req", "app:failure", "app:detail", "db:query"}
SMALL = {"subbuf_size": 4096, "num_subbuf": 2}


@pytest.fixture(scope="module")
def program(build):
    return build("rules_events.c")


class Session:
    def __init__(self, tracer, program):
        self.tracer, self.program = tracer, program
        self.ask("create", session="test", output=str(tracer.output))

    def ask(self, command, **fields):
        reply = self.tracer.request(command, **fields)
        assert "error" not in reply, reply
        return reply

    def refusal(self, command, **fields):
        """The error of a request, which must have changed nothing."""
        before = self.description()
        error = self.tracer.request(command, **fields)["error"]
        assert self.description() == before
        return error

    def description(self):
        return self.ask("list")["sessions"][0]

    def channel(self, index=0):
        return self.description()["channels"][index]

    def launch(self):
        process = self.tracer.spawn(self.program)
        assert read_line(process) == "ready"
        return process

    def finish(self):
        self.ask("destroy")
        return [e for e in read_trace(self.tracer.output).events if not e.name.startswith("lttng")]

    def record(self, rounds=1):
        self.ask("start")
        self.tracer.run(self.program, rounds)
        return self.finish()


def play(*processes):
    for process in processes:
        print(file=process.stdin, flush=True)
        assert read_line(process) == "done"


@pytest.fixture
def session(tracer, program):
    return Session(tracer, program)


def test_a_channel_keeps_every_setting(session):
    settings = {"overwrite": False, "buffers": "pid", "subbuf_size": 8192, "num_subbuf": 8,
                "switch_timer": 1000, "read_timer": 2000, "monitor_timer": 0,
                "blocking_timeout": -1, "tracefile_size": 10000, "tracefile_count": 3}
    (warning,) = session.ask("enable-channel", channel="all", **settings)["warnings"]
    assert "LTTNG_UST_ALLOW_BLOCKING" in warning
    assert session.channel() == settings | {"name": "all", "enabled": True, "contexts": [],
                                            "rules": []}


def test_channels_of_both_kinds_share_a_session_and_have_their_own_defaults(session):
    assert not session.ask("enable-channel", channel="user")["warnings"]
    assert not session.ask("enable-channel", channel="process", buffers="pid")["warnings"]
    assert [(c["buffers"], c["subbuf_size"], c["num_subbuf"], c["monitor_timer"])
            for c in session.description()["channels"]] == [
        ("uid", 1 << 20, 4, 1000000), ("pid", 256 << 10, 4, 1000000)]


def test_a_small_trace_file_size_is_rounded_up(session):
    (warning,) = session.ask("enable-channel", channel="c", tracefile_size=100)["warnings"]
    assert "4096" in warning and session.channel()["tracefile_size"] == 4096


def test_a_bad_request_names_its_cause_and_changes_nothing(session):
    for command, fields, code, words in [
        ("enable-channel", {"overwrite": True, "blocking_timeout": 5}, "usage", "--discard"),
        ("enable-channel", {"blocking_timeout": -2}, "usage", "blocking"),
        ("enable-channel", {"blocking_timeout": "inf"}, "usage", "blocking"),
        ("enable-channel", {"tracefile_count": 2}, "usage", "--tracefile-size"),
        ("enable-channel", {"buffers": "global"}, "usage", "buffers"),
        ("enable-channel", {"read_timer": 1 << 62}, "usage", "year"),
        ("disable-channel", {}, "no-channel", "'c'"),
        ("enable-event", {"pattern": "a:b", "exclusions": ["x"]}, "usage", "--exclude"),
        ("enable-event", {"pattern": "*", "exclusions": ["x", 1]}, "usage", "exclusions"),
        ("enable-event", {"pattern": "*", "exclusions": [""]}, "usage", "empty"),
        ("enable-event", {"pattern": "*", "level": 15}, "usage", "level"),
        ("enable-event", {"pattern": "*", "level_only": True}, "usage", "level"),
        ("enable-event", {"pattern": "*", "filter": "id >"}, "filter", "^"),
        ("disable-event", {"pattern": "*"}, "no-channel", "'c'"),
        ("add-context", {"channel": None, "contexts": ["vpid", "tid"]}, "no-context", "vtid"),
        ("add-context", {"contexts": ["vpid"]}, "no-channel", "'c'"),
        ("track", {"attribute": "pid", "all": True}, "usage", "vpid"),
        ("track", {"attribute": "vpid"}, "usage", "values"),
        ("track", {"attribute": "vuid", "values": [1, 1 << 32]}, "usage", "vuid"),
        ("untrack", {"attribute": "vpid", "values": [7]}, "not-tracked", "$ctx.vpid != 7"),
    ]:
        error = session.refusal(command, **({"channel": "c"} | fields))
        assert error["code"] == code and words in error["message"], (command, fields, error)


def test_a_change_that_cannot_be_published_is_taken_back(session):
    state = session.tracer.rundir / "state"
    session.ask("enable-event", pattern="app:req")
    session.ask("enable-event", pattern="db:query")
    session.ask("disable-event", pattern="db:query")
    session.ask("enable-channel", channel="off", **SMALL)
    session.ask("disable-channel", channel="off")
    session.ask("track", attribute="vuid", values=[os.getuid()])
    state.unlink()
    state.mkdir()
    for command, fields in [
        ("enable-event", {"pattern": "app:*"}),
        ("enable-event", {"pattern": "db:query"}),
        ("enable-event", {"pattern": "app:*", "channel": "new"}),
        ("disable-event", {"all": True}),
        ("enable-channel", {"channel": "off"}),
        ("disable-channel", {"channel": "channel0"}),
        ("add-context", {"contexts": ["vpid", "vtid"]}),
        ("track", {"attribute": "vpid", "values": [1]}),
        ("untrack", {"attribute": "vuid", "all": True}),
    ]:
        assert session.refusal(command, **fields)["code"] == "system"
    state.rmdir()
    assert [event.name for event in session.record()] == ["app:req"]


@pytest.mark.parametrize("rule, names", [
    ({"exclusions": ["app:de*", "db:query"]}, {"app:req", "app:failure"}),
    ({"level": 6}, ALL - {"app:detail"}),
    ({"level": 6, "level_only": True}, {"app:req", "db:query"}),
    ({"filter": 'name == "a*"'}, {"app:req"}),
], ids=["exclusions", "level", "level-only", "filter"])
def test_a_rule_selects_its_events(session, rule, names):
    session.ask("enable-event", pattern="*", **rule)
    assert session.channel()["rules"] == [
        {"pattern": "*", "enabled": True, "exclusions": [], "filter": None, "level": None,
         "level_only": False} | rule]
    assert {event.name for event in session.record()} == names


def test_rules_that_differ_in_anything_are_different_and_record_an_event_once(session):
    variants = [{}, {"level": 6}, {"level": 6, "level_only": True}, {"filter": "id > 0"},
                {"filter": "id > 1"}, {"exclusions": ["a"]}, {"exclusions": ["a", "b"]}]
    for variant in variants:
        session.ask("enable-event", pattern="db:*", **variant)
    for variant in [*variants, {"exclusions": ["b", "a", "b"]}]:
        assert session.refusal("enable-event", pattern="db:*", **variant)["code"] == "rule-exists"
    assert [event["id"] for event in session.record(3)] == [0, 1, 2]


def test_disabling_takes_every_rule_of_that_name_and_enabling_brings_one_back(session):
    for rule in ({"filter": "id == 1"}, {}):
        session.ask("enable-event", pattern="app:req", **rule)
    assert not session.ask("disable-event", pattern="app:req")["warnings"]
    session.ask("enable-event", pattern="app:req", filter="id == 1")
    assert [rule["enabled"] for rule in session.channel()["rules"]] == [True, False]
    assert [event["id"] for event in session.record(3)] == [1]


def test_disabling_says_which_other_rule_still_records_the_event(session):
    session.ask("enable-event", pattern="app:*", exclusions=["app:detail"])
    error = session.refusal("disable-event", pattern="app:req")
    assert error["code"] == "no-rule" and "'app:*'" in error["message"]
    assert "still records" in error["message"] and "--exclude" in error["message"]
    session.ask("enable-event", pattern="app:req")
    (warning,) = session.ask("disable-event", pattern="app:req")["warnings"]
    assert "'app:*'" in warning and "still records" in warning
    session.ask("enable-event", pattern="app:detail")
    assert not session.ask("disable-event", pattern="app:detail")["warnings"]
    assert "mean 'app:req'" in session.refusal("disable-event", pattern="ap:req")["message"]


def test_rules_and_channels_go_off_and_on_while_a_program_runs(session):
    process = session.launch()
    session.ask("enable-channel", channel="only", **SMALL)
    session.ask("start")
    for command, fields in [
        ("enable-event", {"pattern": "app:req"}), ("disable-event", {"all": True}),
        ("enable-event", {"pattern": "app:req"}), ("disable-channel", {"channel": "only"}),
        ("enable-channel", {"channel": "only"}),
    ]:
        assert not session.ask(command, **fields)["warnings"]
        play(process)
    assert [event["id"] for event in session.finish()] == [0, 2, 4]


def test_a_disabled_channel_takes_no_new_settings_and_says_that_its_rules_wait(session):
    session.ask("enable-channel", channel="c", **SMALL)
    assert session.refusal("enable-channel", channel="c")["code"] == "channel-exists"
    session.ask("disable-channel", channel="c")
    assert session.refusal("enable-channel", channel="c", num_subbuf=8)["code"] == "channel-exists"
    (warning,) = session.ask("enable-event", pattern="*")["warnings"]
    assert "disabled" in warning


def test_channels_and_contexts_can_be_added_to_a_running_session(session):
    process = session.launch()
    session.ask("enable-event", pattern="app:req")
    session.ask("start")
    play(process)
    session.ask("enable-channel", channel="late", **SMALL)
    session.ask("enable-event", pattern="db:query", channel="late")
    assert session.ask("add-context", contexts=["vpid"])["channels"] == ["channel0", "late"]
    assert session.refusal("add-context", contexts=["vpid"])["code"] == "context-exists"
    assert session.ask("add-context", contexts=["vtid"], channel="late")["channels"] == ["late"]
    (warning,) = session.ask("enable-channel", channel="later", **SMALL)["warnings"]
    assert "contexts" in warning
    play(process)
    assert [(e.name, e.context.get("vpid"), e.context.get("vtid")) for e in session.finish()] == [
        ("app:req", None, None), ("app:req", process.pid, None),
        ("db:query", process.pid, process.pid)]


def test_tracking_chooses_the_processes_that_record(session):
    first, second = session.launch(), session.launch()
    session.ask("enable-event", pattern="app:req")
    session.ask("add-context", contexts=["vpid"])
    session.ask("start")
    expected = []
    for number, (command, fields, recording) in enumerate([
        ("track", {"values": [first.pid]}, [first]),
        ("track", {"values": [second.pid]}, [first, second]),
        ("untrack", {"values": [first.pid]}, [second]),
        ("untrack", {"all": True}, []),
        ("track", {"all": True}, [first, second]),
        ("track", {"attribute": "vuid", "values": [os.getuid() + 1]}, []),
        ("track", {"attribute": "vuid", "values": [os.getuid()]}, [first, second]),
        ("untrack", {"attribute": "vgid", "all": True}, []),
    ]):
        session.ask(command, **({"attribute": "vpid"} | fields))
        play(first, second)
        expected += [(number, process.pid) for process in recording]
    assert session.description()["tracked"] == {
        "vpid": "all", "vuid": [os.getuid(), os.getuid() + 1], "vgid": []}
    assert [(event["id"], event["vpid"]) for event in session.finish()] == expected


def test_tracking_what_is_tracked_already_is_refused_or_mentioned(session):
    session.ask("track", attribute="vpid", values=[9, 3, 9])
    assert session.refusal("track", attribute="vpid", values=[3])["code"] == "already-tracked"
    assert session.refusal("untrack", attribute="vpid", values=[4])["code"] == "not-tracked"
    (warning,) = session.ask("track", attribute="vpid", values=[3, 5])["warnings"]
    assert "vpid 3" in warning and session.description()["tracked"]["vpid"] == [3, 5, 9]


def test_the_events_of_running_programs_are_listed(session):
    session.ask("enable-event", pattern="*")
    session.tracer.run(session.program, 1)
    running = {session.launch().pid for _ in range(2)}
    first, second = session.ask("list-events")["processes"]
    assert {first["pid"], second["pid"]} == running and first["events"] == second["events"]
    assert (first["name"], first["uid"]) == ("rules_events", os.getuid())
    events = {e["name"]: e for e in first["events"] if not e["name"].startswith("lttng")}
    assert set(events) == ALL | {"app:never"} and events["app:failure"]["level"] == 3
    assert [(f["name"], f["type"]) for name in ("app:req", "app:never")
            for f in events[name]["fields"]] == [
        ("id", "integer"), ("name", "string"), ("ratio", "float"), ("state", "enum"),
        ("pair", "array"), ("_list_length", "integer"), ("list", "sequence")]


def test_torn_and_damaged_process_files_harm_nothing(session):
    process = session.launch()
    (real,) = (session.tracer.rundir / "processes").iterdir()
    sound, rng = real.read_bytes(), random.Random(1)
    session.ask("enable-event", pattern="app:reqq")
    session.ask("enable-event", pattern="*", filter="id > 0")
    session.ask("start")
    with open(real.with_name("00000000000000aa"), "wb", buffering=0) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        for trial in range(200):
            data = bytearray(sound[:rng.randrange(512, len(sound))] if trial % 4 == 0 else sound)
            struct.pack_into("i", data, 16, 1)  # Its pid.
            for _ in range(rng.randrange(8) if len(data) > 512 else 0):
                data[rng.randrange(512, len(data))] = rng.choice([0, 255, rng.randrange(256)])
            file.truncate(0)
            os.pwrite(file.fileno(), data, 0)
            if trial % 50 == 1:
                file.truncate(1 << 40)
            listed = {p["pid"]: p for p in session.ask("list-events")["processes"]}
            assert set(listed) == {1, process.pid}
            assert ALL <= {event["name"] for event in listed[process.pid]["events"]}
            session.ask("describe")
