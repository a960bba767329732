"""The `lttng` program, beside Debian's, and `furrow lttng-env`."""

import json
import os
import re
import shlex
import shutil
import signal
from xml.etree import ElementTree

import pytest

from support import wait_until

# Each `save` names a folder: LTTng's default is in the account's real home.
SESSIONS = """
start
status
create -z
create --no-consumer
bogus
--mi json list
regenerate --list-commands
metadata --list-commands
create a -o HOME/a
create a
create a/b
create c --snapshot -o HOME/c
create d --no-output
start d
stop c
set-session a
start a b
enable-event x
enable-event -u
enable-channel -u
enable-channel -u ch --subbuf-size=8k
enable-channel -u ch
enable-event -u -c ch y
enable-event -u -c ch y,z
enable-event -u -c ch -a
enable-event -u -c ch -a
enable-event -u -c ch q -f 'a >'
enable-event -u -c new v
enable-event -u w
disable-event -u -c ch nope
disable-event -u -c nope y
disable-event -u -c ch y
disable-event -u -c ch -a
disable-channel -u nope
disable-channel -u new
add-context -u -t vpid
add-context -u -t vpid
add-context -u -t nope
add-context -u -t ip -c nope
track -u --vpid=1
track -u --vpid=1
untrack -u --vpid=7
enable-rotation --timer=100s
enable-rotation --timer=1s
disable-rotation --timer
disable-rotation --timer
start
start
-q start
rotate
regenerate metadata
clear
stop
stop
regenerate statedump
snapshot record
enable-event -u -a -s c
snapshot record -s c
start c
snapshot add-output -s c HOME/x
snapshot record -s c
snapshot del-output 1 -s c
snapshot del-output 1 -s c
snapshot record -s c
rotate c
stop c
save d -o HOME/saved
save d -o HOME/saved
save -f -o HOME/saved
destroy d
create e -o HOME/e
save e -o HOME/saved
destroy
load e -i HOME/saved/e.lttng
start
load zz -i HOME/saved
add-trigger --name t --condition event-rule-matches -t user --action notify
add-trigger --name t --condition event-rule-matches -t user -n x --action notify
remove-trigger zz
remove-trigger t
destroy a
"""

NO_SUCH_SESSION = """
create a --no-output
start zz
stop zz
destroy zz
list zz
clear zz
rotate zz
save zz -o HOME/saved
enable-event -u x,y -s zz
enable-event -u -a -s zz
enable-channel -u x -s zz
disable-event -u x -s zz
disable-channel -u x -s zz
add-context -u -t vpid -s zz
track -u --vpid=1 -s zz
snapshot record -s zz
regenerate metadata -s zz
set-session zz
"""

AGENTS = """
create a -o HOME/a
enable-event --loglevel=WARNING -p lg
enable-event -j -a --loglevel=FINE
enable-event -l lg
disable-event -p lg
disable-event -j -a
list -p
--mi xml enable-event -p other
--mi xml enable-event -l other
"""

MACHINE = """
list
version
create a -o HOME/a
create a
list a
enable-channel -u ch --subbuf-size=8k
enable-event -u -c ch 'e:*' --loglevel=INFO -f 'a < 1 && b == "]]>&amp;"'
enable-event -u -c ch y
enable-event -u -c ch y,z
disable-event -u -c ch y
add-context -u -t vpid -t vtid
track -u --vpid=1,2
untrack -u --vgid --all
enable-rotation --timer=100s --size=1G
list a
list a -d
status
disable-rotation --timer
start
start
rotate
regenerate statedump
metadata regenerate
clear
disable-event -u -c ch -a
disable-channel -u ch
stop
stop zz
create c --snapshot -o HOME/c
enable-event -u -a
start
snapshot list-output
snapshot del-output 1
snapshot add-output -n nm -m 100M HOME/x
snapshot record
stop
set-session a
list
destroy a
add-trigger --name t --condition event-rule-matches -t user -n a* -x ab -l INFO.. -f a>1 \
    --capture x --capture y[2] --capture $ctx.vpid --action notify \
    --action snapshot-session c -n nm --path HOME/x -m 1M --rate-policy once-after:2
list-triggers
remove-trigger t
list -u
destroy -a
create e -o HOME/e
save e -o HOME/saved
destroy
load e -i HOME/saved/e.lttng
"""

# What LTTng prints, or not, depending on how long it has to wait.
PROGRESS = (r"(Waiting for (clear|destruction) of|Destroying) session [^.]*\.+\n?"
            r"|(?<=availability)\.+|(?<=complete)\.+")

# Defaults, which are furrow's own, and prose. LTTng's enable-channel also garbles the first two.
FREE_TEXT = {"overwrite_mode", "live_timer_interval", "subbuffer_size", "subbuffer_count",
             "description", "version"}


def lttng(box, line, **options):
    words = shlex.split(line.replace("HOME", str(box.home))) if isinstance(line, str) else line
    result = box.run("lttng", "--no-sessiond", *words, **options)
    # LTTng's daemon may refuse a request, and hang up, while its client is still sending.
    if box.debian and result.returncode == -signal.SIGPIPE:
        return lttng(box, line, **options)
    return result


def neutral(box, text):
    text = re.sub(r"archives/[-+\dT]+", "CHUNK", text.replace(str(box.home), "HOME"))
    text = re.sub(PROGRESS, "", text).replace("CHUNK\n\n", "CHUNK\n")
    return re.sub("(lttng config).*", r"\1", text)


def shape(element, free=False):
    """Children of one name may come in any order, as LTTng takes them from hash tables."""
    name = element.tag.split("}")[1]
    free = free or name in FREE_TEXT
    children = [shape(child, free) for child in element]
    return (name, "" if free else element.text or "",
            sorted(children) if len({child[0] for child in children}) == 1 else children)


def document(box, line, status=None):
    result = lttng(box, f"--mi xml {line}", status=status)
    root = ElementTree.fromstring(neutral(box, result.stdout))
    return result.returncode, root.attrib, shape(root)


def texts(result, name):
    return [element.text for element in ElementTree.fromstring(result.stdout).iterfind(name)]


@pytest.mark.parametrize("script", [SESSIONS, NO_SUCH_SESSION, AGENTS],
                         ids=["sessions", "no such session", "agents"])
def test_a_script_sees_lttngs_statuses_and_lines(debian_lttng, tracer, script):
    differences = []
    for line in script.strip().splitlines():
        theirs, ours = (lttng(box, line, status=None) for box in (debian_lttng, tracer))
        complaints = re.findall("(?m)^(?:Error|Warning):.*", neutral(debian_lttng, theirs.stderr))
        expected = theirs.returncode, neutral(debian_lttng, theirs.stdout), complaints
        said = neutral(tracer, ours.stderr).splitlines()
        found = ours.returncode, neutral(tracer, ours.stdout), [c for c in complaints if c in said]
        if found != expected:
            differences.append(f"{line}\n  {expected}\n  {found} {said}")
    assert not differences, "\n".join(differences)


def test_a_missing_daemon_gives_lttngs_statuses(make_sandbox):
    boxes = make_sandbox(debian=True), make_sandbox()
    if not shutil.which("lttng", path=os.defpath):
        pytest.skip("needs Debian's lttng-tools")
    for line in ("list", "start x", "destroy x", "destroy -a", "create x", "start", "status",
                 "enable-event -u x -s x", "--bogus"):
        theirs, ours = (lttng(box, line, status=None) for box in boxes)
        assert (ours.returncode, ours.stdout) == (theirs.returncode, theirs.stdout), line


def test_the_machine_interface_is_lttngs(debian_lttng, tracer):
    differences = []
    for line in MACHINE.strip().splitlines():
        theirs, ours = (document(box, line) for box in (debian_lttng, tracer))
        if ours != theirs:
            differences.append(f"{line}\n  {theirs[::2]}\n  {ours[::2]}")
    assert not differences, "\n".join(differences)


def test_the_machine_interface_lists_a_programs_events(tracer, writer):
    program = tracer.spawn(writer, "-n0", "-s1000")
    wait_until(lambda: "test:tick" in lttng(tracer, "list -u").stdout, "the program to be listed")
    result = lttng(tracer, "--mi xml list -u -f")
    assert texts(result, ".//{*}pid/{*}id") == [str(program.pid)]
    assert "test:tick" in texts(result, ".//{*}event/{*}name")
    assert "INTEGER" in texts(result, ".//{*}event_field/{*}type")


def test_users_text_stays_text_in_xml(tracer):
    lttng(tracer, ["create", "<a>&'\"é\uffff", "-o", "/tmp/]]>\x1b&#1;"])
    result = lttng(tracer, "--mi XML list")
    assert texts(result, ".//{*}session/{*}name") == ["<a>&'\"é\ufffd"]
    assert texts(result, ".//{*}path") == ["/tmp/]]>\\x1b&#1;"]


def test_it_takes_every_command_and_option_of_lttng(debian_lttng, sandbox):
    def listed(box, *words):
        return set(lttng(box, words, status=None).stdout.split())

    commands = listed(debian_lttng, "--list-commands")
    assert listed(sandbox, "--list-commands") == commands
    assert listed(sandbox, "--list-options") == listed(debian_lttng, "--list-options")
    for command in commands:
        theirs, ours = (listed(box, command, "--list-options") for box in (debian_lttng, sandbox))
        for option in theirs - ours:
            result = lttng(sandbox, [command, option], status=None)
            assert "unknown option" not in result.stderr, (command, option)


def test_what_furrow_cannot_do_is_refused_by_name(sandbox):
    line = "add-trigger --condition=event-rule-matches --type=python --action=notify"
    assert "logging agents (python)" in lttng(sandbox, line, status=1).stderr


@pytest.mark.parametrize("command", ["stop", "destroy"])
def test_discarded_events_are_told_as_lttng_tells_them(tracer, writer, command):
    tracer.start_session(events="test:*", channel=["--subbuf-size=4k", "--num-subbuf=2"])
    tracer.run(writer, "-n200000")
    (count,) = re.findall(r"^Warning: (\d+) events were discarded, please refer to the doc",
                          lttng(tracer, command).stdout, re.M)
    assert 0 < int(count) < 200000


def test_create_starts_the_daemon_beside_it_or_the_one_named(sandbox):
    assert "No session daemon is available" in sandbox.run("lttng", "list", status=1).stderr
    missing = sandbox.run("lttng", "--sessiond-path=/no/daemon", "create", status=1)
    assert "/no/daemon" in missing.stderr
    assert sandbox.run("lttng", "create", "a").stdout.startswith("Spawning a session daemon\n")
    with open(f"/proc/{sandbox.daemon_pid()}/comm") as name:
        assert name.read().strip() == "lttng-sessiond"


@pytest.mark.parametrize("program", ["lttng", "furrow"])
def test_the_later_options_work(tracer, program):
    def active():
        return {s["name"] for s in tracer.request("list")["sessions"] if s["active"]}

    for name in ("a1", "a2", "b"):
        tracer.run(program, "create", name, "--no-output")
        tracer.run(program, "enable-channel", "-u", "c", "--buffer-ownership=process",
                   "--watchdog-timer=2000000")
    assert tracer.request("describe")["summary"]["channels"][0]["buffers"] == "pid"
    tracer.run(program, "start", "--glob", "a*")
    assert active() == {"a1", "a2"}
    tracer.run(program, "start", "--all")
    tracer.run(program, "stop", "--glob=*2")
    assert active() == {"a1", "b"}
    tracer.run(program, "stop", "-a")
    assert not active()
    tracer.run(program, "destroy", "-g", "a*")
    assert tracer.session_names() == ["b"]


def test_a_session_loaded_by_name_becomes_the_current_one(tracer):
    for line in ("create a", "enable-event -u -a", "save a", "destroy", "create b", "load a"):
        lttng(tracer, line)
    assert lttng(tracer, "start").stdout == "Tracing started for session a\n"


def test_verbose_adds_only_to_standard_error(tracer):
    result = lttng(tracer, "-vv --relayd-path=/none list")
    assert result.stdout == lttng(tracer, "list").stdout
    assert '"sessions"' in result.stderr


def test_lttng_env_follows_a_moved_installation_and_can_be_repeated(sandbox, install):
    prefix = sandbox.home / "it's $(a) `b`\n\\ c"
    tree = prefix / install.lttng.relative_to(install.prefix)
    (tree / "bin").mkdir(parents=True)
    (prefix / "bin").mkdir()
    furrow = shutil.copy(install.bin / "furrow", prefix / "bin")

    def environment(times):
        script = 'eval "$("$0" lttng-env)"; ' * times + "env -0"
        output = sandbox.run("sh", "-euc", script, furrow,
                             env={"CPATH": "/mine", "LIBRARY_PATH": ""})
        return dict(item.split("=", 1) for item in output.stdout.split("\0") if item)

    found, lib = environment(1), tree.parent.parent
    assert environment(2) == found
    assert found["PATH"] == f"{tree}/bin:{sandbox.env['PATH']}"
    assert found["LD_LIBRARY_PATH"] == found["LIBRARY_PATH"] == f"{tree}/lib:{lib}"
    assert found["PKG_CONFIG_PATH"] == f"{tree}/lib/pkgconfig:{lib}/pkgconfig"
    assert found["CPATH"] == f"{tree}/include:{prefix}/include:/mine"
    assert found["CMAKE_PREFIX_PATH"] == f"{tree}:{prefix}"
    variables = json.loads(sandbox.run(furrow, "lttng-env", "--json").stdout)["results"][0]
    assert variables["variables"]["PATH"] == found["PATH"]
