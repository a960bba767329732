"""lttng-sessiond: the daemon, with the options and files of LTTng's."""

import os
import shutil
import signal
import sys
from pathlib import Path

import pytest

from support.processes import wait_until

PID_FILE = ".lttng/lttng-sessiond.pid"
AWAIT_SIGNAL = """
import signal, subprocess, sys
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
daemon = subprocess.Popen(["lttng-sessiond", "--sig-parent"])
assert signal.sigtimedwait([signal.SIGUSR1], 20).si_pid == daemon.pid
subprocess.run(["furrow", "--no-sessiond", "list"], check=True)
daemon.terminate()
sys.exit(daemon.wait())
"""


def sessions(sandbox):
    return {session["name"]: session["active"] for session in sandbox.request("list")["sessions"]}


def save(sandbox, folder, *names):
    """Leaves a file for each started session, and no daemon."""
    folder.mkdir(parents=True)
    sandbox.start_daemon()
    for name in names:
        sandbox.start_session(name)
        sandbox.furrow("save", name, f"--output-path={folder}")
    sandbox.stop_daemon()


def test_it_is_the_process_in_its_pid_file_until_it_ends(sandbox):
    daemon = sandbox.start_daemon("lttng-sessiond")
    assert int((sandbox.home / PID_FILE).read_text()) == daemon.pid == sandbox.daemon_pid()
    assert Path(f"/proc/{daemon.pid}/comm").read_text() == "lttng-sessiond\n"
    assert "already running" in sandbox.run("lttng-sessiond", status=1).stderr
    assert sandbox.run("lttng-sessiond", "--daemonize", "--quiet", status=1).stderr == ""
    assert int((sandbox.home / PID_FILE).read_text()) == daemon.pid
    sandbox.stop_daemon()
    assert not (sandbox.home / PID_FILE).exists() and sandbox.daemon_log == ""


@pytest.mark.parametrize("option, keeps_streams", [("--daemonize", False), ("--background", True)])
def test_it_is_ready_when_it_returns(sandbox, option, keeps_streams):
    log = sandbox.home / "log"
    with log.open("w") as file:
        sandbox.run("lttng-sessiond", option, "--pidfile=pid", "-vvv", stdout=file, stderr=file)
    pid = sandbox.daemon_pid()
    assert int((sandbox.home / "pid").read_text()) == pid == os.getsid(pid)
    assert os.readlink(f"/proc/{pid}/fd/2") == (str(log) if keeps_streams else "/dev/null")
    assert "ready" in log.read_text() and not (sandbox.home / PID_FILE).exists()
    os.kill(pid, signal.SIGTERM)
    wait_until(lambda: not (sandbox.home / "pid").exists(), "the pid file to go")


def test_the_parent_is_signalled_once_it_is_ready(sandbox):
    sandbox.run(sys.executable, "-c", AWAIT_SIGNAL)


def test_a_killed_daemons_pid_file_and_sessions_are_taken_over(sandbox):
    save(sandbox, sandbox.home / "saved", "one")
    sandbox.start_daemon("lttng-sessiond", "--load=saved")
    sandbox.stop_daemon(signal.SIGKILL)
    daemon = sandbox.start_daemon("lttng-sessiond", "--load=saved")
    assert int((sandbox.home / PID_FILE).read_text()) == daemon.pid
    assert sessions(sandbox) == {"one": True}


def test_the_pid_file_of_a_real_lttng_is_left_alone(debian_lttng, install):
    box = debian_lttng
    path = Path("/run/lttng/lttng-sessiond.pid")
    theirs = box.outside(path).read_text()
    ours = install.lttng / "bin/lttng-sessiond"
    assert "another daemon" in box.run(ours, f"--pidfile={path}", status=1).stderr
    daemon = box.spawn(ours, "--ready-fd=1", env={"FURROW_RUNDIR": None})
    assert daemon.stdout.read(1) == "\0"
    daemon.terminate()
    assert daemon.wait() == 0 and box.outside(path).read_text() == theirs


def test_roots_pid_file_is_in_the_systems_folder(make_sandbox):
    box = make_sandbox(shm_size="16m")
    daemon = box.spawn("lttng-sessiond", "--ready-fd=1", env={"FURROW_RUNDIR": None})
    assert daemon.stdout.read(1) == "\0"
    path = box.outside("/run/lttng/lttng-sessiond.pid")
    assert int(path.read_text()) == daemon.pid
    daemon.terminate()
    assert daemon.wait() == 0 and not path.exists()


def test_the_auto_folder_is_loaded_unless_load_names_something(sandbox, writer):
    auto = sandbox.home / ".lttng/sessions/auto"
    save(sandbox, auto, "one", "two")
    shutil.rmtree(sandbox.home / "one")
    (auto / "broken.lttng").write_text("<sessions")
    sandbox.start_daemon("lttng-sessiond")
    assert sessions(sandbox) == {"one": True, "two": True} and "broken.lttng" in sandbox.daemon_log
    sandbox.run(writer)
    assert len(sandbox.finish("one").events) == 1000
    sandbox.stop_daemon()
    sandbox.start_daemon("lttng-sessiond", "--load", auto / "two.lttng")
    assert sessions(sandbox) == {"two": True}


def test_what_only_looks_like_a_saved_file_is_passed_over(sandbox):
    saved = sandbox.home / "saved"
    save(sandbox, saved, "one")
    os.mkfifo(saved / "pipe.lttng")
    (saved / ".#one.lttng").symlink_to("user@host.41")
    (saved / "._one.lttng").write_bytes(b"\0\5\26\7")
    sandbox.start_daemon("lttng-sessiond", "--load=saved")
    assert sessions(sandbox) == {"one": True}
    sandbox.furrow("load", "--force", "--input-path=saved")
    (saved / "moved.lttng").symlink_to("nowhere")
    assert "moved.lttng" in sandbox.furrow("load", "--force", "--input-path=saved", status=1).stderr


def test_a_load_that_fails_leaves_nothing(sandbox):
    save(sandbox, sandbox.home / "saved", "one", "two")
    shutil.rmtree(sandbox.home / "two")
    (sandbox.home / "two").touch()
    assert "two" in sandbox.run("lttng-sessiond", "-d", "--load=saved", status=1).stderr
    assert sandbox.daemon_pid() is None and not (sandbox.home / PID_FILE).exists()
    sandbox.start_daemon()
    assert sessions(sandbox) == {}


def test_each_source_of_options_overrides_the_one_before(sandbox):
    (sandbox.home / ".lttng").mkdir()
    (sandbox.home / ".lttng/lttng.conf").write_text(
        "[relayd]\nport=1\n[sessiond]\n; why\ndaemonize=yes\nverbose=2\npidfile=first\n")
    (sandbox.home / "more").write_bytes(b"[sessiond]\r\n\r\ndaemonize = No\r\npidfile=second\r\n")
    daemon = sandbox.start_daemon("lttng-sessiond", "--config=more", "--pidfile=third",
                                  "--no-kernel", "--consumerd64-path=/none", "--kmod-probes=a")
    assert int((sandbox.home / "third").read_text()) == daemon.pid
    assert "run directory" in sandbox.daemon_log
    (sandbox.home / "more").write_text("[sessiond]\nquiet=perhaps\n")
    assert "more:2" in sandbox.run("lttng-sessiond", "-f", "more", status=1).stderr


def test_a_tilde_that_no_shell_expanded_is_the_home(sandbox):
    (sandbox.home / "file").write_text("[sessiond]\npidfile=~/pid\n")
    daemon = sandbox.start_daemon("lttng-sessiond", "--config=~/file")
    assert int((sandbox.home / "pid").read_text()) == daemon.pid


def test_a_file_of_options_takes_effect_or_is_remarked_on(sandbox):
    def start(text):
        (sandbox.home / "file").write_text(text)
        return sandbox.run("lttng-sessiond", "--config=file", "--pidfile=.", status=1).stderr

    for heading in ("[sessiond] # ours", "[ Sessiond ]", "\ufeff[sessiond];ours\r"):
        assert "file:2: there is no option 'frob'" in start(f"{heading}\nfrob=1\n")
    for text, remark in (("verbose=yes\n", "file:1: this is in no [SECTION]"),
                         ("[sesiond]\nverbose=yes\n", "no section [sessiond]"),
                         ("[sessiond]\rverbose=yes\r", "file:1: expected [SECTION]"),
                         ("[sessiond]\npidfile=pid # mine\n", "file:2: the '#' is part"),
                         ("[sessiond]\nconfig=other\n", "file:2: 'config' has no effect")):
        assert remark in start(text)


@pytest.mark.parametrize("option, cause", [
    ("--client-sock=x", "--client-sock"), ("-ax", "--apps-sock"), ("--frob", "--frob"),
    ("--load", "needs a value"), ("--load=missing", "missing"), ("--config=missing", "missing"),
    ("--pidfile=missing/pid", "missing/pid"), ("--pidfile=.", "not a regular file"),
    ("--config=/dev/zero", "expected text"), ("stray", "stray")])
def test_what_cannot_work_is_refused_by_name(sandbox, option, cause):
    assert cause in sandbox.run("lttng-sessiond", option, status=1).stderr


def test_it_describes_itself(sandbox):
    assert sandbox.run("lttng-sessiond", "--version").stdout.startswith("2.13.")
    assert "--sig-parent" in sandbox.run("lttng-sessiond", "--help").stdout
    assert "--kmod-probes" in sandbox.run("lttng-sessiond", "--list-options").stdout.split()
