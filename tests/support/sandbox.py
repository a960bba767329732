"""A home, a run directory and a daemon that belong to one test."""

import json
import os
import re
import select
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from support.processes import PATIENCE, status_of, wait_until
from support.trace import read_trace

NO_RSEQ = {"GLIBC_TUNABLES": "glibc.pthread.rseq=0"}
OTHER_UID = 61234  # Needs no account.
# The leak checker says this in the child of any process with threads. It is not a finding.
FORK_NOTE = re.compile(r"==\d+==Running thread \d+ was not suspended\..*\n")


class Sandbox:
    """Runs commands apart from every other test and from the user's own tracing.

    shm_size  gives it a private /dev/shm of this size, such as "16m", and an empty /run.
    uid       runs everything as this user, which takes root.
    debian    drives Debian's LTTng instead of furrow, in private namespaces.

    `home` is also the working directory; `output` is a path in it that does not exist yet. `env`
    is the environment of every command, and may be changed. Where the needed privileges are
    lacking, the test is skipped.
    """

    def __init__(self, install, shm_size=None, uid=None, debian=False):
        self.install, self.uid, self.debian = install, uid, debian
        self.daemon = None
        self._enter = []
        self._root = Path("/")
        self._become(uid)
        with ExitStack() as self._cleanup:
            self.home = self._directory(None)
            self.output = self.home / "trace"
            self._reports = self._directory(None)
            self._reports.chmod(0o1777)
            if shm_size or debian:
                self._isolate(shm_size or "1g")
                self.rundir = Path("/dev/shm/run")
            else:
                # A container's small /dev/shm would make parallel tests compete for it.
                roomy = shutil.disk_usage("/dev/shm").free > 2 << 30
                self.rundir = self._directory("/dev/shm" if roomy else None) / "run"
            self._cleanup = self._cleanup.pop_all()
        options = f"log_path={self._reports}/report:halt_on_error=1:print_stacktrace=1"
        self.env = {
            "PATH": ("" if debian else f"{install.bin}:{install.lttng}/bin:") + os.defpath,
            "HOME": str(self.home), "LTTNG_HOME": str(self.home), "TMPDIR": str(self.home),
            "FURROW_RUNDIR": str(self.rundir), "LC_ALL": "C.UTF-8",
            "ASAN_OPTIONS": options, "UBSAN_OPTIONS": options,
        }

    def _directory(self, parent):
        path = Path(tempfile.mkdtemp(prefix="furrow-test-", dir=parent))
        self._cleanup.callback(shutil.rmtree, path)
        path.chmod(0o755)
        if self.uid:
            os.chown(path, self.uid, self.uid)
        return path

    def _isolate(self, shm_size):
        script = Path(__file__).with_name("namespace.py")
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        keeper = self._cleanup.enter_context(
            subprocess.Popen([sys.executable, "-I", script, shm_size], text=True, **pipes))
        if not keeper.stdout.readline():
            pytest.skip(f"needs private namespaces ({keeper.stderr.read().strip()})")
        self._root = Path(f"/proc/{keeper.pid}/root")
        self._enter = ["nsenter", f"--target={keeper.pid}", "--mount", "--net",
                       *(["--user", "--preserve-credentials"] if os.geteuid() else [])]

    @staticmethod
    def _become(uid):
        if uid is None:
            return []
        if os.geteuid():
            pytest.skip("needs root, to run as another user")
        return ["setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups"]

    def outside(self, path):
        """The name by which the test reaches a path inside a private /dev/shm."""
        return self._root / Path(path).relative_to("/")

    # Processes

    def spawn(self, *command, env=None, uid=None, **options):
        """Starts a process, which is killed with its group if it outlives the test.

        Its input and output are text pipes, unless `options` for Popen say otherwise. `env` adds
        to the environment, and a value of None takes a variable out.
        """
        words = [str(word) for word in command]
        if self._enter:
            words = ["env", f"--chdir={options.get('cwd', self.home)}", *words]
        words = [*self._enter, *self._become(self.uid if uid is None else uid), *words]
        merged = {k: str(v) for k, v in (self.env | (env or {})).items() if v is not None}
        defaults = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": self.home,
                    "text": True, "errors": "replace", "start_new_session": True}
        process = subprocess.Popen(words, env=merged, **(defaults | options))
        self._cleanup.callback(self._kill, process)
        return process

    @staticmethod
    def _kill(process):
        if process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.kill()
            process.wait()
        for pipe in filter(None, (process.stdin, process.stdout, process.stderr)):
            with suppress(BrokenPipeError):
                pipe.close()

    def run(self, *command, status=0, input="", timeout=PATIENCE, **options):
        """Runs a command to its end, and returns a CompletedProcess with text in it.

        Fails unless it exits with `status`; None accepts any. The rest is as for spawn().
        """
        process = self.spawn(*command, **({"stderr": subprocess.PIPE} | options))
        stdout, stderr = process.communicate(input, timeout)
        assert status in (None, process.returncode), (
            f"`{shlex.join(map(str, command))}` exited with {process.returncode}, not {status}\n"
            f"{(stdout or '')[-3000:]}{(stderr or '')[-3000:]}")
        return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)

    def furrow(self, *arguments, **options):
        """Runs `furrow` (in a Debian sandbox, `lttng --no-sessiond`) as run() does."""
        program = ["lttng", "--no-sessiond"] if self.debian else ["furrow"]
        return self.run(*program, *arguments, **options)

    # The daemon

    def start_daemon(self, *command, **options):
        """Starts `furrowd`, or this command, in the foreground, and waits until it answers."""
        default = ["lttng-sessiond", "--no-kernel"] if self.debian else ["furrowd"]
        with (self._reports / "daemon.log").open("a") as log:
            self.daemon = self.spawn(*(command or default), stdout=log, stderr=log, **options)

        def answers():
            assert self.daemon.poll() is None, f"the daemon exited:\n{self.daemon_log}"
            if self.debian:
                return self.furrow("list", status=None).returncode == 0
            return self.daemon_pid()

        wait_until(answers, "the daemon to answer")
        return self.daemon

    def stop_daemon(self, number=signal.SIGTERM):
        """Ends the daemon of start_daemon(). Unless it is killed, it must exit with 0."""
        daemon, self.daemon = self.daemon, None
        # A SIGCONT that arrives during the leak check at exit hangs it, so none may come late.
        stopped = daemon.poll() is None and status_of(daemon.pid)["State"].startswith("T")
        for each in (number, signal.SIGCONT) if stopped else (signal.SIGCONT, number):
            daemon.send_signal(each)
        status = daemon.wait(PATIENCE)
        assert status == (-number if number == signal.SIGKILL else 0), (
            f"the daemon exited with {status}:\n{self.daemon_log}")

    @property
    def daemon_log(self):
        return (self._reports / "daemon.log").read_text(errors="replace")

    def daemon_pid(self):
        """The pid of the daemon that answers in the run directory, or None."""
        try:
            return self.request("version")["pid"]
        except (FileNotFoundError, ConnectionError):
            return None

    def connect(self):
        """A socket that is connected to the daemon."""
        with ExitStack() as stack:
            connection = stack.enter_context(socket.socket(socket.AF_UNIX))
            connection.settimeout(PATIENCE)
            connection.connect(str(self.outside(self.rundir / "control")))
            stack.pop_all()
        return connection

    def request(self, command, **fields):
        """Sends a request of docs/protocol.md and returns the reply, even a refusal."""
        message = {"version": 1, "command": command, "home": str(self.home)} | fields
        with self.connect() as connection, connection.makefile("rb") as replies:
            connection.sendall(json.dumps(message).encode() + b"\n")
            if not (line := replies.readline()):
                raise ConnectionError("the daemon hung up")
        return json.loads(line)

    # Sessions

    def session_names(self):
        return sorted(session["name"] for session in self.request("list")["sessions"])

    def start_session(self, name=None, *, events="*", channel=(), contexts=(), snapshot=False):
        """Creates and starts a session through the CLI, and returns its output directory.

        That is `output` if there is no name. `channel` holds options of enable-channel. The
        default rule leaves out the library's own state dump.
        """
        output = self.home / name if name else self.output
        self.furrow("create", name or "test", f"--output={output}", *["--snapshot"] * snapshot)
        if channel:
            self.furrow("enable-channel", "--userspace", *channel, "channel0")
        self.furrow("enable-event", "--userspace", events, *["--channel=channel0"] * bool(channel),
                    *["--exclude=lttng_ust_statedump:*"] * (events == "*"))
        if contexts:
            self.furrow("add-context", "--userspace", *(f"--type={c}" for c in contexts))
        self.furrow("start")
        return output

    def finish(self, name=None, reader="babeltrace2"):
        """Stops and destroys a session of start_session(), and returns its trace."""
        self.furrow("stop", name or "test")
        self.furrow("destroy", name or "test")
        return read_trace(self.home / name if name else self.output, reader)

    def close(self):
        """Ends all that the test started. Fails if the daemon or a sanitizer had a complaint."""
        with self._cleanup:
            try:
                if self.daemon:
                    self.stop_daemon()
                elif not self.debian:
                    self._stop_daemon_started_on_demand()
            finally:
                reports = [path.read_text() for path in self._reports.glob("report.*")]
                reports = [text for text in reports if FORK_NOTE.sub("", text)]
                assert not reports, "\n".join(reports)

    def _stop_daemon_started_on_demand(self):
        with suppress(PermissionError, NotADirectoryError):
            if pid := self.daemon_pid():
                handle = os.pidfd_open(pid)
                signal.pidfd_send_signal(handle, signal.SIGTERM)
                ended, _, _ = select.select([handle], [], [], PATIENCE)
                if not ended:
                    signal.pidfd_send_signal(handle, signal.SIGKILL)
                os.close(handle)
                assert ended, "the daemon ignored SIGTERM"
