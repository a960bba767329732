"""How the furrow command finds or starts a daemon, and copes with one that misbehaves."""

import fcntl
import shutil
import signal
import socket
import subprocess
import termios
from contextlib import contextmanager

import pytest

from support import OTHER_UID, wait_until


@contextmanager
def greeted_by_status(sandbox):
    """Stands in for the daemon, up to the first words of `furrow status`."""
    sandbox.rundir.mkdir(0o700)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.settimeout(30)
        listener.bind(str(sandbox.rundir / "control"))
        listener.listen()
        client = sandbox.spawn("furrow", "status", stderr=subprocess.PIPE)
        with listener.accept()[0] as connection:
            connection.recv(4096)
            yield client, connection


def test_a_user_talks_to_roots_daemon_only_if_its_socket_admits_them(make_sandbox):
    box = make_sandbox(shm_size="64m")
    user = {"uid": OTHER_UID, "env": {"FURROW_RUNDIR": None}}
    box.rundir = box.rundir.with_name("furrow")
    box.env["FURROW_RUNDIR"] = box.rundir
    box.furrow("version", **user)
    box.start_daemon("furrowd", "--group=root")
    member = ["setpriv", f"--reuid={OTHER_UID}", f"--regid={OTHER_UID}", "--groups=0", "furrow"]
    box.run(*member, "--group=ignored", "create", "a", "--no-output", env=user["env"])
    assert box.session_names() == ["a"]
    assert f"/dev/shm/furrow-{OTHER_UID}-" in box.furrow("-n", "list", status=1, **user).stderr
    chosen = {"FURROW_RUNDIR": "/dev/shm/chosen"}
    assert "/dev/shm/chosen" in box.run(*member, "-n", "list", status=1, env=chosen).stderr


def test_only_create_starts_a_daemon(sandbox):
    assert "no available recording session" in sandbox.furrow("list").stdout
    for line in ("start", "stop", "status", "list a", "destroy -a", "enable-event -u -a",
                 "-n list", "--no-sessiond create"):
        assert "No session daemon" in sandbox.furrow(*line.split(), status=1).stderr
    assert not sandbox.daemon_pid()
    assert sandbox.furrow("create", "a").stderr == ""
    assert sandbox.session_names() == ["a"]


def test_racing_commands_share_one_new_daemon(sandbox):
    names = list("abcdef")
    racers = [sandbox.spawn("furrow", "create", name, stderr=subprocess.PIPE) for name in names]
    assert [(racer.communicate()[1], racer.returncode) for racer in racers] == [("", 0)] * 6
    assert sandbox.session_names() == names


def test_a_killed_daemon_is_replaced(tracer):
    tracer.stop_daemon(signal.SIGKILL)
    assert "No session daemon" in tracer.furrow("start", status=1).stderr
    tracer.furrow("create", "a")
    assert tracer.session_names() == ["a"]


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
    assert sandbox.session_names() == ["a"]


def test_a_frozen_daemon_is_reported_and_does_nothing_later(tracer):
    tracer.daemon.send_signal(signal.SIGSTOP)
    message = tracer.furrow("create", "a", status=1).stderr
    tracer.daemon.send_signal(signal.SIGCONT)
    assert f"(process {tracer.daemon.pid}) did not answer" in message
    assert tracer.session_names() == []


@pytest.mark.parametrize("reply, message", [
    (b"", "ended before it answered"),
    (b'{"version', "ended before it answered"),
    (b"[1]\n", "not a JSON object"),
    (b'{"error": {"code": "new", "message": "a\\u001bb"}, "warnings": [1, "w"]}\n',
     "Warning: w\nError: a\\x1bb\n"),
])
def test_a_broken_reply_is_an_error(sandbox, reply, message):
    with greeted_by_status(sandbox) as (client, connection):
        connection.sendall(reply)
    assert message in client.communicate()[1] and client.returncode == 1


def test_a_refusal_is_heard_even_if_the_request_is_not(sandbox):
    with greeted_by_status(sandbox) as (client, connection):
        connection.shutdown(socket.SHUT_RD)
        connection.sendall(b"{}\n")
        wait_until(lambda: not any(fcntl.ioctl(connection, termios.TIOCOUTQ, bytes(4))),
                   "the greeting to be read")
        connection.sendall(b'{"error": {"code": "system", "message": "too many"}}\n')
    assert client.communicate()[1] == "Error: too many\n"
