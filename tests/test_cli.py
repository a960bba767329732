"""The furrow command: its grammar, its messages, and how it finds or starts a daemon."""

import os
import random
import re
import shlex
import shutil
import signal
import socket
import subprocess

import pytest

from support import read_trace

COMMANDS = ("add-context create destroy enable-channel enable-event help list record snapshot "
            "start status stop version view").split()
STAMP = r"\d{8}-\d{6}"


def describe(tracer, session=None):
    return tracer.request("describe", **({"session": session} if session else {}))["summary"]


def sessions(tracer):
    return sorted(session["name"] for session in tracer.request("list")["sessions"])


# Grammar


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help_with_an_example_that_parses(sandbox, command):
    text = sandbox.furrow(command, "--help").stdout
    assert text.startswith(f"Usage: furrow {command} ")
    assert text == sandbox.furrow("help", command).stdout == sandbox.furrow(command, "-h").stdout
    assert f"\n  {command} " in sandbox.furrow("--help").stdout
    example = shlex.split(text.split("Example:\n")[1])
    assert example[:2] == ["furrow", command]
    result = sandbox.furrow("--no-sessiond", *example[1:], status=None)
    assert result.returncode == 0 or re.search("daemon|no session", result.stderr)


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
    ("create -o net://localhost", 1, "network output"),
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
    ("add-context -u", 1, "--type is missing"),
    ("destroy --all x", 1, "not both"),
    ("list --channel=c", 1, "needs the name of a session"),
    ("snapshot", 1, "ACTION is missing"),
    ("snapshot recrod", 2, "did you mean 'record'?"),
    ("record", 1, "COMMAND is missing"),
    ("rotate", 1, "'rotate' is not built yet"),
    ("snapshot add-output /tmp", 1, "'snapshot add-output' is not built yet"),
    ("--mi xml list", 1, "--mi is not built yet"),
    ("enable-event -uf 'a > 1' x", 1, "--filter is not built yet"),
    ("create --live=1000", 1, "--live is not built yet"),
    ("list -u", 1, "not built yet"),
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
        if command in COMMANDS:
            for option in debian_lttng.furrow(command, "--list-options").stdout.split():
                check(command, option)


def test_no_command_line_crashes_it(sandbox):
    words = ["--", "-", "", "-u", "-s", "-ua", "-=", "--=", "-:", "--s", "--no", "-o=", "a,b", ",",
             "--output=~/", "-c=x", "--subbuf-size", "99999999999999999999G", "%s%n", "\udcff",
             "-\udcff", "x" * 5000, "--" + "x" * 5000, "/x" * 3000, "record", "--help=1"]
    generator = random.Random(1)
    for _ in range(120):
        line = [generator.choice(COMMANDS), *generator.choices(words, k=generator.randrange(4))]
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


# The daemon


def test_only_create_starts_a_daemon(sandbox):
    assert "no available recording session" in sandbox.furrow("list").stdout
    for line in ("start", "stop", "status", "list a", "destroy -a", "enable-event -u -a",
                 "-n list", "--no-sessiond create"):
        assert "No session daemon" in sandbox.furrow(*line.split(), status=1).stderr
    assert not sandbox.daemon_pid()
    assert sandbox.furrow("create", "a").stderr == ""
    assert sessions(sandbox) == ["a"]


def test_racing_commands_share_one_new_daemon(sandbox):
    names = list("abcdef")
    racers = [sandbox.spawn("furrow", "create", name, stderr=subprocess.PIPE) for name in names]
    assert [(racer.communicate()[1], racer.returncode) for racer in racers] == [("", 0)] * 6
    assert sessions(sandbox) == names


def test_a_killed_daemon_is_replaced(tracer):
    tracer.stop_daemon(signal.SIGKILL)
    assert "No session daemon" in tracer.furrow("start", status=1).stderr
    tracer.furrow("create", "a")
    assert sessions(tracer) == ["a"]


def test_a_daemon_that_cannot_start_is_explained(sandbox, install):
    result = sandbox.furrow("create", env={"FURROW_RUNDIR": sandbox.home / "no/run"}, status=1)
    assert "did not start" in result.stderr and "No such file" in result.stderr
    alone = shutil.copy(install.bin / "furrow", sandbox.home)
    assert "cannot find furrowd" in sandbox.run(alone, "create", status=1).stderr


def test_a_long_run_directory_works(sandbox):
    sandbox.rundir.parent.joinpath("x" * 200).mkdir()
    sandbox.rundir.symlink_to(sandbox.rundir.parent / ("x" * 200) / "run")
    sandbox.env["FURROW_RUNDIR"] = sandbox.rundir.readlink()
    sandbox.furrow("create", "a")
    assert sessions(sandbox) == ["a"]


def test_a_frozen_daemon_is_reported_and_does_nothing_later(tracer):
    tracer.daemon.send_signal(signal.SIGSTOP)
    message = tracer.furrow("create", "a", status=1).stderr
    tracer.daemon.send_signal(signal.SIGCONT)
    assert f"(process {tracer.daemon.pid}) did not answer" in message
    assert sessions(tracer) == []


@pytest.mark.parametrize("reply, message", [
    (b"", "ended before it answered"),
    (b'{"version', "ended before it answered"),
    (b"[1]\n", "not a JSON object"),
    (b'{"error": {"code": "new", "message": "a\\u001bb"}, "warnings": [1, "w"]}\n',
     "Warning: w\nError: a\\x1bb\n"),
])
def test_a_broken_reply_is_an_error(sandbox, reply, message):
    sandbox.rundir.mkdir(0o700)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.settimeout(30)
        listener.bind(str(sandbox.rundir / "control"))
        listener.listen()
        client = sandbox.spawn("furrow", "status", stderr=subprocess.PIPE)
        with listener.accept()[0] as connection:
            connection.recv(4096)
            connection.sendall(reply)
    assert message in client.communicate()[1] and client.returncode == 1


# Sessions


def test_a_script_sees_the_lines_that_lttng_prints(debian_lttng, tracer):
    script = ["create s -o out", "enable-channel -u a,b", "enable-event -u -c a x:y,z",
              "enable-event -u -a -c b", "add-context -u -t vpid -t vtid",
              "add-context -u -c a -t procname", "start", "stop", "list s -d", "destroy",
              "destroy --all", "list"]
    for line in script:
        theirs, ours = (box.furrow(*line.split()).stdout.replace(str(box.home), "").splitlines()
                        for box in (debian_lttng, tracer))
        expected = [text for text in theirs if not text.startswith(("Waiting", "Destroying"))]
        assert ours[:len(expected)] == expected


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


def test_destroy_all_destroys_every_session(tracer):
    tracer.start_session("a")
    tracer.furrow("create", "b", "--snapshot")
    listing = tracer.furrow("list").stdout
    assert "a [active]" in listing and "b [inactive snapshot]" in listing
    assert tracer.furrow("destroy", "--all").stdout.count(" destroyed\n") == 2
    assert sessions(tracer) == []


def test_a_snapshot_goes_where_it_is_told(tracer, build):
    tracer.start_session(events="cli:tick", snapshot=True)
    tracer.run(build("cli_events.c"), 2)
    for words, start in (([], "trace/"), (["-n", "b", "there"], "there/b")):
        text = tracer.furrow("snapshot", "-s", "test", "record", *words).stdout
        assert text.startswith("Snapshot recorded successfully for session test\n")
        path = re.search("written at: (.*)", text)[1]
        assert path.startswith(f"{tracer.home}/{start}")
        assert read_trace(path).values("number") == [0, 1]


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
