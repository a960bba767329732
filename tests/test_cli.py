"""The furrow command: its grammar, its messages, and what it asks of a daemon."""

import json
import os
import pwd
import random
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from support import read_line, read_trace, wait_until

STAMP = r"\d{8}-\d{6}"


def describe(tracer, session=None):
    return tracer.request("describe", **({"session": session} if session else {}))["summary"]


def document(tracer, *words, status=0):
    """What a command with --json in `words` prints, which must be all that it prints."""
    result = tracer.furrow(*words, status=status)
    text, other = result.stdout, result.stderr
    if not text:
        text, other = other, text
    whole = json.loads(text)
    assert (other, text.count("\n")) == ("", 1), words
    assert bool(result.stdout) == (whole["command"] != "record")
    assert list(whole) == ["version", "command", "status", "results", "warnings", "errors"]
    assert (whole["version"], whole["status"]) == (1, result.returncode)
    return whole


@pytest.fixture
def commands(sandbox):
    names = sandbox.furrow("--list-commands").stdout.split()
    assert {"record", "create", "track", "help"} < set(names)
    return names


# Grammar


def test_every_command_has_help_with_an_example_that_parses(sandbox, commands):
    overview = sandbox.furrow("--help").stdout
    for command in commands:
        text = sandbox.furrow(command, "--help").stdout
        assert text.startswith(f"Usage: furrow {command} ") and "--json" in text
        assert text == sandbox.furrow("help", command).stdout
        assert text == sandbox.furrow(command, "-h").stdout
        assert f"\n  {command} " in overview
        example = shlex.split(text.split("Example:\n")[1])
        assert example[:2] == ["furrow", command]
        result = sandbox.furrow("--no-sessiond", *example[1:], status=None)
        assert result.returncode in (0, 1), result.stderr
        assert not re.search("is missing|furrow has no --|not both", result.stderr), command


def test_names_are_listed_for_completion(sandbox):
    assert sandbox.furrow("stop", "--list-options").stdout.split() == [
        "--no-wait", "-n", "--all", "-a", "--glob", "-g", "--json", "--list-options",
        "--help", "-h"]
    assert sandbox.furrow("snapshot", "--list-commands").stdout.split() == [
        "record", "add-output", "del-output", "list-output"]


def test_version_needs_no_daemon(sandbox):
    for words in (["version"], ["--version"], ["-V"], ["-n", "version"]):
        assert re.fullmatch(r"furrow version \d+\.\d+\.\d+\n", sandbox.furrow(*words).stdout)
    assert not sandbox.rundir.exists()


@pytest.mark.parametrize("line, status, message", [
    ("", 1, "COMMAND is missing"),
    ("strat", 2, "did you mean 'start'?"),
    ("enable-events", 2, "did you mean 'enable-event'?"),
    ("xyzzy", 2, "see 'furrow --help'"),
    ("help craete", 2, "did you mean 'create'?"),
    ("--queit list", 2, "did you mean --quiet?"),
    ("list --quiet", 2, "--quiet goes before the command"),
    ("create --ouput=x", 2, "did you mean --output?"),
    ("create -z", 2, "unknown option -z"),
    ("create --output", 2, "--output needs a value"),
    ("create -o", 2, "--output needs a value"),
    ("create --output=", 1, "--output: the value is empty"),
    ("create --snapshot=yes", 2, "--snapshot takes no value"),
    ("create a b", 2, "unexpected argument 'b'"),
    ("create ../a", 1, "cannot hold '/'"),
    ("create -o ftp://localhost", 1, "not a local path"),
    ("enable-channel c", 1, "--userspace is missing"),
    ("enable-channel -u", 1, "CHANNEL is missing"),
    ("enable-channel -u ,", 1, "names nothing"),
    ("enable-channel -u c --buffers", 2, "could be --buffers-uid or"),
    ("enable-channel -u c --discard --overwrite", 1, "--discard or --overwrite, not both"),
    ("enable-channel -u c --subbuf-size=4Q", 1, "--subbuf-size: '4Q' is not a size"),
    ("enable-channel -u c --num-subbuf=-1", 1, "--num-subbuf: '-1' is not"),
    ("enable-channel -u c --switch-timer=soon", 1, "--switch-timer: 'soon' is not"),
    ("enable-event -u", 1, "PATTERN or --all is missing"),
    ("enable-event -u -a x", 1, "not both"),
    ("add-context -u", 1, "--type or --list is missing"),
    ("destroy --all x", 1, "not both"),
    ("list --channel=c", 1, "needs the name of a session"),
    ("snapshot", 1, "ACTION or --list-commands is missing"),
    ("snapshot recrod", 2, "did you mean 'record'?"),
    ("record", 1, "COMMAND is missing"),
    ("enable-channel -u c --buffers-uid --buffers-pid", 1, "not both"),
    ("enable-channel -u c --blocking-timeout=never", 1, "or give inf"),
    ("enable-channel -u c --output=splice", 1, "mmap, not 'splice'"),
    ("enable-event -u x --loglevel=warnign", 1, "did you mean 'WARNING'?"),
    ("enable-event -u x --loglevel=1 --loglevel-only=2", 1, "not both"),
    ("disable-event -u", 1, "PATTERN or --all-events is missing"),
    ("add-context -t vpid", 1, "--userspace is missing"),
    ("add-context -u -t vpid --list", 1, "not both"),
    ("create --no-output -o x", 1, "not both"),
    ("create --set-url=net://", 1, "names no host"),
    ("set-session", 1, "SESSION is missing"),
    ("list a --fields", 1, "leave out the session"),
    ("track -u", 1, "--vpid, --vuid or --vgid is missing"),
    ("track -u --vpid", 1, "--vpid needs values, or --all"),
    ("track -u --vpid=1 --all", 1, "not both"),
    ("track -u --vpid=init", 1, "'init' is not a process id"),
    ("track -u --vpid=99999999999999999999", 1, "too large a process id"),
    ("track -u --vuid=no-such-user", 1, "no user named 'no-such-user'"),
    ("untrack -u --vgid=no-such-group", 1, "no group named 'no-such-group'"),
    ("regenerate statedmp", 2, "did you mean 'statedump'?"),
    ("metadata statedump", 2, "did you mean 'regenerate'?"),
    ("enable-rotation", 1, "--timer or --size is missing"),
    ("disable-rotation --timer=1s", 2, "--timer takes no value"),
    ("snapshot add-output", 1, "DIR or URL is missing"),
    ("snapshot record net://", 1, "names no host"),
    ("snapshot del-output", 1, "number or name"),
    ("snapshot list-output -m 1M", 1, "takes only --session"),
    ("--mi xml list", 1, "no --mi; use --json or, for LTTng's XML, the lttng command"),
    ("list --mi=xml", 2, "no --mi; use --json"),
    ("-v list", 1, "no --verbose; --json shows"),
    ("create --no-consumer", 1, "use --no-output"),
    ("add-trigger --condition=event-rule-matches --type=python", 1, "with enable-event"),
    ("enable-event -k --syscall --tracepoint x", 1, "not both"),
    ("enable-event -u -p x", 1, "give --userspace or --python, not both"),
    ("enable-event --loglevel=WARN -p x", 1, "--python has CRITICAL, ERROR, WARNING"),
    ("enable-channel -u c --buffer-ownership=system", 1, "user or process, not 'system'"),
    ("stop --all --glob=a", 1, "not both"),
    ("create --live=1000 -o here", 1, "needs a relay"),
])
def test_a_bad_command_line_is_refused_with_its_cause(sandbox, line, status, message):
    assert message in sandbox.furrow(*shlex.split(line), status=status).stderr
    assert not sandbox.rundir.exists()


def test_every_command_and_option_of_lttng_is_built_or_refused_by_name(debian_lttng, sandbox):
    def check(*words):
        result = sandbox.furrow("-n", *words, status=None)
        assert "unknown" not in result.stderr and "could be" not in result.stderr, words

    for option in debian_lttng.furrow("--list-options").stdout.split():
        check(option)
    for command in debian_lttng.furrow("--list-commands").stdout.split():
        check(command)
        for option in debian_lttng.furrow(command, "--list-options", status=None).stdout.split():
            check(command, option)


def test_no_command_line_crashes_it(sandbox, commands):
    words = ["--", "-", "", "-u", "-s", "-ua", "-=", "--=", "-:", "--s", "--no", "-o=", "a,b", ",",
             "--output=~/", "-c=x", "--subbuf-size", "99999999999999999999G", "%s%n", "\udcff",
             "-\udcff", "x" * 5000, "--" + "x" * 5000, "/x" * 3000, "record", "--help=1",
             "--json", "--vpid", "-p", "-a"]
    generator = random.Random(1)
    for _ in range(120):
        line = [generator.choice(commands), *generator.choices(words, k=generator.randrange(4))]
        assert sandbox.furrow("-n", *line, status=None).returncode in (0, 1, 2), line


def test_messages_use_the_name_it_was_called_by(sandbox, install):
    link = sandbox.home / "lttng"
    link.symlink_to(install.bin / "furrow")
    assert "see 'lttng start --help'" in sandbox.run(link, "start", "-z", status=2).stderr
    assert sandbox.run(link, "--help").stdout.startswith("Usage: lttng ")
    assert "Session a created." in sandbox.run(link, "create", "a").stdout


def test_text_from_outside_cannot_drive_the_terminal(tracer):
    result = tracer.furrow("create", "a", "-o", "é\x1b[2J\n\u009b\u202e")
    assert result.stdout.endswith("/é\\x1b[2J\\x0a\\xc2\\x9b\\xe2\\x80\\xae\n")
    assert "\x1b" not in tracer.furrow("list").stdout + tracer.furrow("status").stdout
    assert "\x1b" not in tracer.furrow("start", "\x1b[2J", status=1).stderr
    assert "\\xff' is not valid UTF-8" in tracer.furrow("create", "\udcff", status=1).stderr


def test_output_that_cannot_be_written_is_a_failure(sandbox):
    with open("/dev/full", "w") as full:
        assert "standard output" in sandbox.furrow("version", stdout=full, status=1).stderr


# JSON


def test_every_command_prints_one_document_however_it_ends(sandbox, commands):
    assert document(sandbox, "--json", "help")["results"][0]["commands"] == commands
    for command in commands:
        [usage] = document(sandbox, command, "--help", "--json")["results"]
        assert usage["name"] == command and {"json", "help"} <= {
            option["name"] for option in usage["options"]}
        refused = document(sandbox, command, "--xyzzy", "--json", status=2)
        assert [error["code"] for error in refused["errors"]] == ["syntax"]
        rest = shlex.split(usage["example"])[1:]
        before = document(sandbox, "-n", "--json", command, *rest, status=None)
        after = document(sandbox, "-n", command, "--json", *rest, status=None)
        assert before["command"] == after["command"] == command
        assert before["errors"] == after["errors"] and (before["results"] or before["errors"])
    for words in (["--json"], ["xyzzy", "--json"], ["--xyzzy", "--json"]):
        refused = document(sandbox, *words, status=None)
        assert refused["command"] is None and len(refused["errors"]) == 1


def test_a_document_holds_each_result_warning_and_error(tracer, build):
    assert document(tracer, "destroy", "--all", "--json")["results"] == []
    tracer.start_session(events="cli:tick")
    whole = document(tracer, "enable-event", "-u", "a:a,cli:tick,a:b", "--json", status=1)
    assert [(each["pattern"], each["channel"]) for each in whole["results"]] == [
        ("a:a", "channel0"), ("a:b", "channel0")]
    assert [error["code"] for error in whole["errors"]] == ["rule-exists"]
    assert document(tracer, "-q", "start", "--json")["warnings"] == [
        "Tracing already started for session test"]
    whole = document(tracer, "--json", "enable-channel", "-u", "c", "--num-subbuf=3")
    assert whole["warnings"] and "warnings" not in whole["results"][0]
    tracer.run(build("cli_events.c"), 3)
    assert document(tracer, "stop", "--json")["results"][0]["summary"]["recorded"] == 3
    assert document(tracer, "view", "--json")["results"] == [
        {"path": str(tracer.output), "viewer": "babeltrace2"}]


def test_a_document_holds_any_text(tracer):
    [error] = document(tracer, "--json", "start", "\udcff\x1b", status=1)["errors"]
    assert "\\xff" in error["message"]
    result = tracer.furrow("--json", "create", "a", "-o", "é\"\n\u009b")
    assert result.stdout.isascii()
    assert json.loads(result.stdout)["results"][0]["output"] == f"{tracer.home}/é\"\n\u009b"
    with open("/dev/full", "w") as full:
        assert "standard output" in tracer.furrow("--json", "list", stdout=full, status=1).stderr


def test_the_document_of_a_recording_stays_out_of_the_programs_output(sandbox):
    result = sandbox.furrow("record", "--json", "-o", "a", "sh", "-c", "echo $0; exit 3", "--json",
                            status=3)
    assert result.stdout == "--json\n"
    whole = json.loads(result.stderr)
    assert whole["status"] == 3 and whole["results"][0]["summary"]["lost"] == 0
    assert "{" not in sandbox.furrow("record", "-o", "b", "true", "--json").stderr


def test_watch_prints_an_object_on_each_line_as_it_comes(tracer):
    tracer.start_session()
    tracer.furrow("add-trigger", "--name=t", "--condition=session-rotation-completed",
                  "--session=test", "--action=notify")
    watcher = tracer.spawn("furrow", "watch", "--json", stderr=subprocess.PIPE)
    assert watcher.stderr.readline().startswith("Watching ")
    for _ in range(2):
        tracer.furrow("rotate")
        assert json.loads(read_line(watcher))["trigger"] == "t"


# Sessions


@pytest.mark.parametrize("script", [
    """create s -o out; enable-channel -u a,b; enable-event -u -c a x:y,z; enable-event -u -a -c b;
    add-context -u -t vpid -t vtid; add-context -u -c a -t procname; start; stop; destroy;
    destroy --all; list""",
    """create s --no-output; enable-event -u a:* -x a:b,a:c; enable-event -u b:* -x b:b -f x>1;
    enable-event -u -a -f x>1; enable-event -u -a -x z:z --loglevel=INFO; disable-event -u a:*;
    disable-event -u b:*; disable-event -u -a; disable-channel -u channel0;
    enable-channel -u channel0; track -u --vpid=1,2 --vuid=root; track -u --vgid 7; track -u -p 3;
    untrack -u --vpid=1; untrack -u --vgid --all; track -u --vpid --vuid -a; list -u""",
    """create s -U file://{home}/out; enable-event -u -a; enable-rotation --timer=100s --size=4M;
    disable-rotation --timer --size; start; regenerate statedump; regenerate metadata;
    metadata regenerate; clear; clear --all; set-session s; rotate -n""",
    """create s --snapshot -o out; snapshot list-output; snapshot del-output 1;
    snapshot list-output; snapshot add-output -m 1M -n big {home}/o; snapshot list-output;
    snapshot del-output big""",
], ids=["session", "selection", "rotation", "snapshot"])
def test_a_script_sees_the_lines_that_lttng_prints(debian_lttng, tracer, script):
    for line in script.split(";"):
        theirs, ours = (box.furrow(*line.format(home=box.home).split()).stdout
                        .replace(str(box.home), "").splitlines() for box in (debian_lttng, tracer))
        expected = [text for text in theirs
                    if not text.startswith(("Waiting", "Destroying", "Every channel"))]
        assert ours[:len(expected)] == expected, line


def test_a_listing_has_every_line_that_lttngs_has(debian_lttng, tracer):
    script = """create s -o out; enable-channel -u c --buffers-pid --subbuf-size=16k --num-subbuf=4
        --switch-timer=5000 --read-timer=2000 --monitor-timer=3000 --blocking-timeout=inf -C 4M -W 3
        --output=mmap; enable-event -u -c c a:* --loglevel=INFO; enable-event -u -c c b -f x>1;
        enable-event -u -c c d --loglevel-only=ERR; disable-event -u -c c d; track -u --vpid=2;
        untrack -u --vgid -a; enable-rotation --timer=100s --size=4M"""
    for box in (debian_lttng, tracer):
        for line in script.split(";"):
            box.furrow(*line.split())
    for words in (["status"], ["list", "s", "-d"], ["list"]):
        theirs, ours = (box.furrow(*words).stdout.replace(str(box.home), "").replace(
            "Use lttng", "Use furrow").splitlines() for box in (debian_lttng, tracer))
        assert [line for line in theirs if line not in ours] == []


def test_a_session_records_and_counts_events(tracer, build):
    tracer.start_session(events="cli:tick", contexts=["VPID"])
    tracer.run(build("cli_events.c"), 3)
    assert tracer.furrow("stop").stdout.splitlines() == [
        "Tracing stopped for session test", "3 events recorded, 0 lost"]
    status = tracer.furrow("status").stdout
    assert status == tracer.furrow("list", "test").stdout
    for text in ("session test: [inactive]", "- channel0: [enabled]", "vpid",
                 "Recorded events:  3", "cli:tick (type: tracepoint) [enabled]"):
        assert text in status
    assert read_trace(tracer.output).values("number") == [0, 1, 2]


def test_default_names_hold_the_time(tracer):
    traces = re.escape(f"{tracer.home}/lttng-traces")
    assert re.fullmatch(rf"Session (auto-{STAMP}) created.\nTraces will be output to {traces}/\1\n",
                        tracer.furrow("create").stdout)
    assert re.search(rf"to {traces}/a-{STAMP}\n", tracer.furrow("create", "a").stdout)
    homeless = {"HOME": None, "LTTNG_HOME": None}
    assert "give --output" in tracer.furrow("create", "b", env=homeless, status=1).stderr


@pytest.mark.parametrize("words", [
    "-o out", "-oout", "-o=out", "--out ./out/", "--output=~/out", "--output=file://{home}//out",
    "-o ../{home.name}/out",
])
def test_paths_are_made_absolute(tracer, words):
    tracer.furrow("create", *words.format(home=tracer.home).split(), "a")
    assert describe(tracer)["output"] == f"{tracer.home}/out"


def test_a_home_or_a_scheme_never_becomes_the_name_of_a_folder(tracer):
    home, user = tracer.home, pwd.getpwuid(0)
    for place, meant in (("~", home), ("file://~/a", home / "a"), (f"FILE://{home}/b", home / "b"),
                         (f"file://localhost{home}/c", home / "c")):
        tracer.furrow("create", meant.name, f"--set-url={place}")
        assert describe(tracer)["output"] == str(meant)
    assert "not a local path" in tracer.furrow("create", "-U", "HTTP://host", status=1).stderr
    assert f"read {Path(user.pw_dir, 'no-such-file')}:" in tracer.furrow(
        "load", f"--input-path=~{user.pw_name}/no-such-file", status=1).stderr
    assert sorted(os.listdir(home)) == ["a", "b", "c"]


def test_channel_options_reach_the_daemon(tracer):
    tracer.furrow("create", "a")
    tracer.furrow("create", "b", "--snapshot")
    tracer.furrow("enable-channel", "x, y,", "-us", "a", "--overw", "--subbuf-size", "64KiB",
                  "--num-subbuf=8", "--switch-timer=0.2s", "--buffers-uid")
    tracer.furrow("enable-channel", "-u", "--discard", "z")
    keys = ("name", "overwrite", "subbuf_size", "num_subbuf", "switch_timer")
    assert [[channel[key] for key in keys] for channel in describe(tracer, "a")["channels"]] == [
        [name, True, 65536, 8, 200000] for name in "xy"]
    assert describe(tracer, "b")["channels"][0]["overwrite"] is False
    listing = tracer.furrow("list", "a", "-u", "-c", "y").stdout
    assert "- y:" in listing and "- x:" not in listing and "65536 bytes" in listing
    assert "no channel 'q'" in tracer.furrow("list", "a", "-cq", status=1).stderr


@pytest.mark.parametrize("option, key, value, spellings", [
    ("--tracefile-size", "tracefile_size", 4 << 20, ["4M", "4m", "4MiB", "4096k", "4 MB"]),
    ("--read-timer", "read_timer", 200000, ["200000", "200ms", "0.2s", "200 MS"]),
    ("--blocking-timeout", "blocking_timeout", 200000, ["200000", "200ms", ".2s"]),
    ("--blocking-timeout", "blocking_timeout", -1, ["inf", "INF", "-1"]),
])
def test_every_spelling_of_a_setting_gives_the_same(tracer, option, key, value, spellings):
    tracer.furrow("create", "a")
    for number, text in enumerate(spellings):
        tracer.furrow("enable-channel", "-u", f"c{number}", option, text)
    assert [channel[key] for channel in describe(tracer)["channels"]] == [value] * len(spellings)


def test_rule_options_reach_the_daemon(tracer):
    tracer.furrow("create", "a")
    for number, level in enumerate(["WARNING", "warning", "Trace_Warning", "4"]):
        tracer.furrow("enable-event", "-u", f"p{number}:*", "--loglevel-only", level,
                      "-x", f"p{number}:a, p{number}:b", "-x", f"p{number}:c", "-f", "a > 1")
    assert describe(tracer)["channels"][0]["rules"] == [
        {"pattern": f"p{number}:*", "enabled": True, "filter": "a > 1", "level": 4,
         "level_only": True, "exclusions": [f"p{number}:{name}" for name in "abc"]}
        for number in range(4)]
    assert "[enabled] [exclusions: p0:a,p0:b,p0:c] [filter: 'a > 1']" in tracer.furrow(
        "status").stdout


@pytest.mark.parametrize("expression", ["a > @", "a\t>\t@", 'a == "é" && @', "a > 1 &&\n  @"])
def test_a_filters_caret_is_under_the_mistake(tracer, expression):
    tracer.furrow("create", "a")
    text = tracer.furrow("enable-event", "-u", "x,y", "-f", expression, status=1).stderr
    lines = text.splitlines()
    [caret] = [number for number, line in enumerate(lines) if line.strip() == "^"]
    assert lines[caret - 1][lines[caret].index("^")] == "@", text


def test_users_and_groups_are_tracked_by_name_or_number(tracer):
    tracer.furrow("create", "a")
    tracer.furrow("track", "-u", "--vuid", "root, 7", "--vgid=root", "-p5", "--pid", "6")
    assert describe(tracer)["tracked"] == {"vpid": [5, 6], "vuid": [0, 7], "vgid": [0]}
    result = tracer.furrow("track", "-u", "--vuid=0,8")
    assert result.stderr.startswith("Warning: ") and result.stdout.startswith("Added 8 ")
    assert tracer.furrow("untrack", "-u", "--vuid=9,root").stderr.startswith("Warning: ")
    assert describe(tracer)["tracked"]["vuid"] == [7, 8]


def test_listed_contexts_can_be_added(tracer):
    names = tracer.furrow("add-context", "--list").stdout.split()
    assert {"vpid", "callstack", "perf:thread:task-clock"} < set(names)
    plain = [name for name in names if ":" not in name]
    tracer.furrow("create", "a")
    tracer.furrow("enable-event", "-u", "-a")
    tracer.furrow("add-context", "-u", "-t", ", ".join(plain))
    assert describe(tracer)["channels"][0]["contexts"] == plain


def test_the_events_of_running_programs_are_listed(tracer, build):
    program = tracer.spawn(build("cli_events.c"), 1 << 60)
    wait_until(lambda: "cli:tick" in tracer.furrow("list", "-u").stdout, "the program's events")
    text = tracer.furrow("list", "--userspace", "--fields").stdout
    assert f"PID: {program.pid} - Name: " in text
    assert re.search(r"cli:tick \(loglevel: TRACE_\w+ \(\d+\)\) \(type: tracepoint\)\n"
                     r" +field: number \(integer\)\n", text)
    assert "field:" not in tracer.furrow("list", "-u").stdout


def test_losses_are_reported_by_cause(tracer, build):
    tracer.start_session(events="cli:tick", channel=["--subbuf-size=4k", "--num-subbuf=2"])
    tracer.run(build("cli_events.c"), 200000)
    text = tracer.furrow("stop").stdout
    lost = describe(tracer)["lost"]
    assert text.splitlines()[1:] == [f"{200000 - lost} events recorded, {lost} lost",
                                     f"  Channel channel0 lost {lost}: the ring was full"]
    assert f"the ring was full: {lost}\n" in tracer.furrow("status").stdout


def test_rotate_and_destroy_name_their_chunks(tracer, build):
    tracer.start_session(events="cli:done")
    for count, command in ((1, "rotate"), (2, "destroy")):
        tracer.run(build("cli_events.c"), count)
        text = tracer.furrow(command).stdout
        path = re.match("Trace chunk archive for session test is now readable at (.*)", text)[1]
        assert read_trace(path).values("count") == [count]


def test_a_session_without_output_has_nothing_to_view(tracer):
    assert tracer.furrow("create", "a", "--no-output").stdout == "Session a created.\n"
    assert "no output" in tracer.furrow("view", status=1).stderr
    assert not (tracer.home / "lttng-traces").exists()


def test_a_bad_item_fails_the_command_but_not_the_other_items(tracer):
    tracer.furrow("create", "a")
    tracer.furrow("enable-event", "-u", "x:b")
    result = tracer.furrow("enable-event", "-u", "x:a,x:b,x:c", status=1)
    assert result.stderr.count("Error:") == 1
    assert sorted(rule["pattern"] for rule in describe(tracer)["channels"][0]["rules"]) == [
        "x:a", "x:b", "x:c"]


def test_warnings_go_to_standard_error_unless_quiet(tracer):
    tracer.start_session()
    result = tracer.furrow("start")
    assert (result.stdout, result.stderr) == (
        "", "Warning: Tracing already started for session test\n")
    tracer.furrow("create", "b")
    assert "Warning: " in tracer.furrow("enable-channel", "-u", "c", "--num-subbuf=3").stderr
    result = tracer.furrow("-q", "enable-channel", "-u", "d", "--num-subbuf=3")
    assert (result.stdout, result.stderr) == ("", "")
    assert tracer.furrow("--quiet", "start", "none", status=1).stderr.startswith("Error: ")


def test_an_option_that_a_later_one_overrides_is_reported(tracer):
    assert tracer.furrow("create", "a", "-o", "out", "--output=./out").stderr == ""
    result = tracer.furrow("enable-event", "-u", "a:*", "-x", "a:b", "-x", "a:c", "-f", "low > 1",
                           "-f", "high < 9")
    assert result.stderr == "Warning: --filter is given more than once, and only the last counts.\n"
    assert describe(tracer)["channels"][0]["rules"][0]["filter"] == "high < 9"


def test_a_listing_of_a_logging_domain_leaves_other_channels_out(tracer):
    tracer.start_session()
    tracer.furrow("enable-event", "--python", "logger")
    listing = tracer.furrow("list", "test", "--python").stdout
    assert "- logger" in listing and "channel0" not in listing
    assert "Domain:" not in tracer.furrow("list", "test", "--jul").stdout


def test_destroy_all_destroys_every_session(tracer):
    tracer.start_session("a")
    tracer.furrow("create", "b", "--snapshot")
    listing = tracer.furrow("list").stdout
    assert "a [active]" in listing and "b [inactive snapshot]" in listing
    assert tracer.furrow("destroy", "--all").stdout.count(" destroyed\n") == 2
    assert tracer.session_names() == []


def test_a_snapshot_goes_where_it_is_told(tracer, build):
    tracer.start_session(events="cli:tick", snapshot=True)
    tracer.run(build("cli_events.c"), 2)
    for words, start in (([], "trace/"), (["-n", "b", "there"], "there/b")):
        text = tracer.furrow("snapshot", "-s", "test", "record", *words).stdout
        assert text.startswith("Snapshot recorded successfully for session test\n")
        path = re.search("written at: (.*)", text)[1]
        assert path.startswith(f"{tracer.home}/{start}")
        assert read_trace(path).values("number") == [0, 1]


def test_export_takes_a_path_in_the_home(tracer, writer):
    tracer.start_session()
    tracer.run(writer, "-n", 3)
    tracer.furrow("export", "--format=jsonl", "--output=~/events")
    assert (tracer.home / "events").read_text().count("test:tick") == 3


def test_view_takes_a_session_or_a_path(tracer, build):
    tracer.start_session(events="cli:done")
    tracer.run(build("cli_events.c"), 7)
    tracer.furrow("stop")
    for words in ([], ["test"], ["trace"], [tracer.output], ["-t", "trace"]):
        assert "count = 7" in tracer.furrow("view", *words).stdout
    assert tracer.furrow("view", "-e", "echo  a b").stdout == f"a b {tracer.output}\n"
    assert "--viewer" in tracer.furrow("view", "--viewer=absent", status=127).stderr
    assert "no session or trace named" in tracer.furrow("view", "absent", status=1).stderr
    tracer.stop_daemon()
    assert "count = 7" in tracer.furrow("view", os.path.basename(tracer.output)).stdout
