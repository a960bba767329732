"""The warnings beside a summary: they name each cause, and are quiet when all is well."""

import os
import signal

import pytest

from support import OTHER_UID, read_line, status_of, wait_until

SMALL = {"subbuf_size": 4096, "num_subbuf": 2}


@pytest.fixture(scope="module")
def program(build):
    return build("rules_events.c")


def ask(tracer, command, **fields):
    """The warnings of a request that must succeed."""
    reply = tracer.request(command, **fields)
    assert "error" not in reply, reply
    return reply["warnings"]


def start(tracer, *rules, channel=None, snapshot=False):
    ask(tracer, "create", session="test", output=str(tracer.output), snapshot=snapshot)
    if channel:
        ask(tracer, "enable-channel", channel="channel0", **channel)
    for rule in rules:
        ask(tracer, "enable-event", **({"pattern": rule} if isinstance(rule, str) else rule))
    ask(tracer, "start")


def launch(tracer, program, **options):
    process = tracer.spawn(program, **options)
    assert read_line(process) == "ready"
    return process


def wait_for_sweep(tracer):
    wait_until(lambda: not any((tracer.rundir / "processes").iterdir()), "the sweep")


def one(warnings, *words):
    """The only warning that has all these words."""
    found = [warning for warning in warnings if all(word in warning for word in words)]
    assert len(found) == 1, (words, warnings)
    return found[0]


@pytest.mark.parametrize("snapshot", [False, True], ids=["trace", "flight-recorder"])
def test_nothing_is_said_when_all_is_well(tracer, program, snapshot):
    start(tracer, "*", "app:never", {"pattern": "*", "filter": "$ctx.vpid > 0"},
          {"pattern": "db:*", "filter": "id > 3", "level": 6}, snapshot=snapshot)
    tracer.run(program, 1)
    assert ask(tracer, "describe") == []
    wait_for_sweep(tracer)
    assert ask(tracer, "stop") == []


@pytest.mark.parametrize("state", ["running", "swept"])
def test_a_rule_that_matched_nothing_gets_the_nearest_name(tracer, program, state):
    near = {"app:reqq": "app:req", "app": "app:req", "APP:REQ": "app:req", "req": "app:req",
            "ap:fail*": "app:failure", "app.detail": "app:detail", "postgres:query": "db:query"}
    start(tracer, *near, "unrelated:thing", "app:req", "db:off")
    ask(tracer, "disable-event", pattern="db:off")
    if state == "running":
        launch(tracer, program)
    else:
        tracer.run(program, 1)
        wait_for_sweep(tracer)
    warnings = [warning for warning in ask(tracer, "stop") if warning.startswith("The rule")]
    for pattern, name in near.items():
        one(warnings, f"rule '{pattern}' matched nothing", f"did you mean '{name}'")
    assert "'app:*'" in one(warnings, "rule 'app' ")
    assert "mean" not in one(warnings, "'unrelated:thing' matched nothing")
    assert len(warnings) == len(near) + 1


def test_a_rule_says_what_ruled_its_events_out(tracer, program):
    start(tracer, {"pattern": "app:detail", "level": 6},
          {"pattern": "app:req", "level": 3, "level_only": True},
          {"pattern": "db:*", "exclusions": ["*query"]}, "app:failure")
    tracer.run(program, 1)
    warnings = ask(tracer, "stop")
    one(warnings, "'app:detail'", "--loglevel=INFO", "is DEBUG")
    one(warnings, "'app:req'", "--loglevel-only=ERR", "is INFO")
    one(warnings, "'db:*'", "--exclude", "db:query")
    assert len(warnings) == 3


def test_tracking_is_blamed_only_for_what_it_ruled_out(tracer, program):
    process = launch(tracer, program)
    start(tracer, "app:never")
    ask(tracer, "track", attribute="vpid", values=[process.pid + 1])
    ask(tracer, "enable-event", pattern="db:query")
    warnings = ask(tracer, "stop")
    one(warnings, "'db:query'", "does not track")
    assert not any("app:never" in warning for warning in warnings)


def test_a_helper_that_was_not_preloaded_is_named(tracer, program):
    remedies = {"lttng_ust_cyg_profile*": "furrow record --functions",
                "lttng_ust_cyg_profile_fast:*": "libfurrow-functions-fast.so",
                "lttng_ust_libc:malloc": "furrow record --malloc",
                "lttng_ust_pthread:*": "furrow record --locks", "lttng_ust_dl:*": "-dl.so"}
    start(tracer, *remedies)
    tracer.run(program, 1)
    warnings = ask(tracer, "stop")
    for pattern, remedy in remedies.items():
        one(warnings, f"'{pattern}'", "not preloaded", remedy)


def test_a_filter_that_cannot_apply_is_explained_at_once_and_at_the_end(tracer, program):
    launch(tracer, program)
    ask(tracer, "create", session="test", output=str(tracer.output))
    (misspelt,) = ask(tracer, "enable-event", pattern="db:query", filter="idd > 3")
    assert "db:query" in misspelt and "'id'" in misspelt
    (mistyped,) = ask(tracer, "enable-event", pattern="app:req", filter="name > 3")
    assert "app:req" in mistyped and "string" in mistyped
    assert ask(tracer, "enable-event", pattern="app:req", filter="id > 3") == []
    many = ask(tracer, "enable-event", pattern="*", filter="absent")
    assert len(many) == 4 and "more events" in many[-1]
    ask(tracer, "start")
    assert {misspelt, mistyped, *many} <= set(ask(tracer, "stop"))


@pytest.mark.parametrize("rule, rounds, cause", [
    ("app:req", None, "no instrumented program ran"),
    ("app:req", 0, "but reached no matching tracepoint"),
    ({"pattern": "app:req", "filter": "id > 99"}, 5, "the filter rejected every event"),
    ("other:*", 5, "no rule could record"),
], ids=["no-program", "not-reached", "filtered", "no-match"])
def test_an_empty_trace_has_a_reason(tracer, program, rule, rounds, cause):
    start(tracer, rule)
    if rounds is not None:
        tracer.run(program, rounds)
    one(ask(tracer, "stop"), "recorded nothing", cause, "furrow doctor")


def test_a_session_without_enabled_rules_says_so(tracer):
    start(tracer, "*")
    ask(tracer, "disable-channel", channel="channel0")
    one(ask(tracer, "describe"), "nothing so far", "disabled channels")
    ask(tracer, "disable-event", all=True)
    one(ask(tracer, "stop"), "recorded nothing", "no enabled rule")


def test_the_librarys_own_events_do_not_make_a_rule_look_matched(tracer, program):
    start(tracer, {"pattern": "*", "exclusions": ["app:*", "db:*"]})
    tracer.run(program, 1)
    warnings = ask(tracer, "stop")
    one(warnings, "rule '*' matched nothing", "--exclude")
    one(warnings, "recorded nothing", "no rule could record")


def test_a_state_dump_alone_is_an_empty_trace_unless_it_is_all_that_was_asked_for(tracer, program):
    start(tracer, "lttng_ust_statedump:*")
    tracer.run(program, 0)
    assert ask(tracer, "describe") == []
    ask(tracer, "enable-event", pattern="app:*", channel="main")
    tracer.run(program, 0)
    one(ask(tracer, "stop"), "apart from descriptions", "reached no matching tracepoint")


def test_only_programs_that_ran_while_a_rule_was_active_count(tracer, program):
    start(tracer, "app:req")
    tracer.run(program, 1)
    ask(tracer, "enable-event", pattern="db:query")
    one(ask(tracer, "stop"), "'db:query' matched nothing")
    tracer.run(program, 1)
    one(ask(tracer, "describe"), "'db:query' matched nothing")
    ask(tracer, "start")
    tracer.run(program, 1)
    assert ask(tracer, "stop") == []


def test_a_program_whose_events_cannot_be_listed_is_not_taken_for_one_without(tracer, program):
    start(tracer, "app:req", "db:query")
    process = launch(tracer, program)
    (file,) = (tracer.rundir / "processes").iterdir()
    os.truncate(file, 512)
    process.communicate("\n")
    assert ask(tracer, "stop") == []


@pytest.mark.parametrize("running", [False, True], ids=["ended", "running"])
def test_a_program_with_another_home_is_pointed_out(make_sandbox, program, running):
    tracer = make_sandbox(shm_size="64m", uid=OTHER_UID)
    tracer.start_daemon()
    start(tracer, "app:req")
    assert not any("Meanwhile" in warning for warning in ask(tracer, "describe"))
    process = launch(tracer, program, env={"FURROW_RUNDIR": None, "LTTNG_HOME": "/other"})
    if not running:
        process.communicate("\n")
    warning = one(ask(tracer, "stop"), "another home", f"/dev/shm/furrow-{OTHER_UID}-")
    assert (f"rules_events (pid {process.pid})" in warning) == running


def test_a_program_of_another_user_is_pointed_out(make_sandbox, program):
    tracer = make_sandbox(shm_size="64m", uid=OTHER_UID)
    tracer.start_daemon()
    start(tracer, "app:req")
    tracer.run(program, 1, uid=OTHER_UID + 1, env={"FURROW_RUNDIR": None})
    one(ask(tracer, "stop"), f"another user (uid {OTHER_UID + 1})")


@pytest.mark.parametrize("settings, advice", [
    ({}, ["--subbuf-size (now 4k)", "use --blocking-timeout", "channel of its own"]),
    ({"blocking_timeout": 1, "read_timer": 500000},
     ["raise --blocking-timeout", "LTTNG_UST_ALLOW_BLOCKING", "lower --read-timer"]),
], ids=["plain", "blocking"])
def test_loss_comes_with_the_options_that_would_help(tracer, program, settings, advice):
    start(tracer, "app:*", channel=SMALL | settings)
    tracer.daemon.send_signal(signal.SIGSTOP)
    tracer.run(program, 5000)
    tracer.daemon.send_signal(signal.SIGCONT)
    reply = tracer.request("stop")
    one(reply["warnings"], f"{reply['summary']['lost']} events were discarded", *advice)


def test_trace_files_that_were_removed_are_counted(tracer, program):
    start(tracer, "app:*", channel={"tracefile_size": 4096, "tracefile_count": 2})
    tracer.run(program, 5000)
    one(ask(tracer, "stop"), "files were removed", "--tracefile-count (now 2)")


def test_destroy_does_not_repeat_what_stop_has_said(tracer, program):
    start(tracer, "app:reqq")
    tracer.run(program, 1)
    said = ask(tracer, "stop")
    assert said and ask(tracer, "describe") == said
    assert ask(tracer, "destroy") == []
    start(tracer, "app:reqq")
    tracer.run(program, 1)
    assert ask(tracer, "destroy") == said


def test_the_commands_show_the_reason(tracer, program):
    tracer.start_session(events="app:reqq")
    tracer.run(program, 1)
    for command in (["status"], ["stop"], ["record", "--event=app:reqq", "--", program, 1]):
        assert "did you mean 'app:req'" in tracer.furrow(*command).stderr


def test_warnings_are_bounded_in_number(tracer, program):
    start(tracer, *(f"absent:rule{number}" for number in range(100)))
    tracer.run(program, 1)
    warnings = ask(tracer, "stop")
    assert len(warnings) == 66 and one(warnings, "36 more of the rules")


def test_memory_stays_flat_over_many_different_programs(tracer, program, install):
    if install.sanitized:
        pytest.skip("the sanitizer keeps freed memory")
    process = launch(tracer, program)
    (file,) = (tracer.rundir / "processes").iterdir()
    sound = file.read_bytes()
    process.communicate()
    start(tracer, "app:reqq", {"pattern": "*", "filter": "absent"})

    def memory_after(numbers):
        for number in numbers:
            file.with_name(f"{number:016x}").write_bytes(sound.replace(b"query", b"%05d" % number))
        wait_for_sweep(tracer)
        return int(status_of(tracer.daemon.pid)["RssAnon"].split()[0])

    before = memory_after(range(1, 1000))
    assert memory_after(range(1000, 6000)) - before < 128
    one(ask(tracer, "stop"), "did you mean 'app:req'")
