"""What build systems, shells, man and systemd find in an install."""

import re
import shlex
import shutil
import signal
import socket
import subprocess

import pytest

from support import read_trace
from support.install import REPOSITORY
from support.ticks import spans

COMPLETIONS = {
    ("sna",): ["snapshot"],
    ("-q", "enable-ev"): ["enable-event"],
    ("--js",): ["--json"],
    ("--group", "tracing", "record", "--func"): ["--functions"],
    ("snapshot", "add"): ["add-output"],
    ("regenerate", "st"): ["statedump"],
    ("help", "doc"): ["doctor"],
    ("view", "sna"): [],
    ("record", "--", "ls", "--func"): [],
}
BASH = """. "$0/bash-completion/completions/furrow"
COMP_WORDS=(furrow "$@") COMP_CWORD=$#
_furrow
printf '%s\\n' "${COMPREPLY[@]}"
"""
# These two stand in for the completion system, which needs a terminal.
ZSH = """fpath=("$0/zsh/site-functions") words=(furrow "$@") CURRENT=$(($# + 1))
compadd() { shift; print -l -- ${(M)@:#$words[CURRENT]*} }
_files() { }
autoload _furrow
_furrow
"""


@pytest.mark.parametrize("system", ["cmake", "meson"])
def test_an_example_builds_against_the_install_and_is_recorded(sandbox, install, system):
    shutil.copytree(REPOSITORY / "examples", sandbox.home / "examples")
    flags = " ".join(install.sanitizer_flags())
    setup = {"cmake": ["-GNinja", "-B", "build", f"-DCMAKE_PREFIX_PATH={install.prefix}"],
             "meson": ["setup", f"--pkg-config-path={install.lib}/pkgconfig", "build"]}
    sandbox.run(system, *setup[system], f"examples/{system}",
                env={"CFLAGS": flags, "LDFLAGS": flags})
    sandbox.run("ninja", "-C", "build")
    sandbox.furrow("record", "-o", sandbox.output, "build/hello")
    assert read_trace(sandbox.output).values("text", "hello:greeting") == ["hello, world"]


@pytest.mark.parametrize("shell, script", [("bash", BASH), ("zsh", ZSH)], ids=["bash", "zsh"])
def test_a_shell_completes_commands_and_options(sandbox, install, shell, script):
    assert {words: sandbox.run(shell, "-c", script, install.prefix / "share", *words).stdout.split()
            for words in COMPLETIONS} == COMPLETIONS


def test_the_manual_has_every_command_and_option(sandbox, install):
    manual = install.prefix / "share/man"
    if not manual.exists():
        pytest.skip("the manual pages need lowdown")
    pages = {page.name: page.read_text() for page in manual.glob("man?/*")}
    assert {"furrow.1", "furrow.3", "furrow-crash.3", "FURROW_TRACE.3"} <= set(pages)
    helps = {f"furrow-{command}.1": ["furrow", command]
             for command in sandbox.furrow("--list-commands").stdout.split()}
    helps |= {"furrow.1": ["furrow"], "furrowd.8": ["furrowd"], "furrow-relay.8": ["furrow-relay"]}
    for page, command in helps.items():
        options = re.findall(r"--[a-z-]+", sandbox.run(*command, "--help").stdout)
        assert options and [name for name in options if name not in pages[page]] == [], page
    assert pages["furrow-record.1"].count("--num-subbuf") == 1
    named = {f"{name}.{section}" for text in pages.values()
             for name, section in re.findall(r"(furrow[a-z-]*)(?:\\f.)?\((\d)\)", text)}
    assert len(named) > 50 and named <= set(pages)
    lint = subprocess.run(["mandoc", "-Tlint", "-Wwarning", *manual.glob("man?/furrow[.d-]*")],
                          capture_output=True, text=True)
    assert (lint.stdout, lint.returncode) == ("", 0)


def test_the_units_signals_restart_the_daemon_without_ending_a_session(sandbox, install, writer):
    unit = (install.prefix / "lib/systemd/system/furrowd.service").read_text()
    settings = dict(re.findall(r"^(\w+)=(.*)", unit, re.MULTILINE))
    assert shlex.split(settings["ExecStart"]) == [str(install.bin / "furrowd")]
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind("")  # The kernel chooses an abstract name.
        manager.settimeout(60)

        def start():
            name = "@" + manager.getsockname()[1:].decode()
            daemon = sandbox.spawn("furrowd", env={"NOTIFY_SOCKET": name})
            assert manager.recv(100) == b"READY=1"
            sandbox.furrow("--no-sessiond", "list")
            return daemon

        daemon = start()
        sandbox.start_session()
        sandbox.run(writer)
        daemon.send_signal(signal.Signals[settings["RestartKillSignal"]])
        daemon.wait()
        start()
    assert spans(sandbox.finish()) == {0: range(1000)}


def test_recording_goes_on_when_a_service_manager_removes_the_rings(tracer, writer):
    """That is what RemoveIPC does each time that a service ends."""
    tracer.start_session()
    for turn in range(3):
        tracer.run(writer, "-w", turn)
        tracer.furrow("stop")  # The daemon has now seen the file.
        tracer.furrow("start")
        for rings in tracer.rundir.glob("sessions/*/*-u*"):
            rings.unlink()
    assert spans(tracer.finish()) == {turn: range(1000) for turn in range(3)}
