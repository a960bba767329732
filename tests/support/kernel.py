"""Kernel tracing on the machine that runs the tests, which may follow only a test's own processes.

    @needs_kernel
    def test_a_call_is_recorded(tracer):
        ask(tracer, "create", session="test", output=str(tracer.output))
        ask(tracer, "enable-event", domain="kernel", type="syscall", pattern="getppid")
        run_tracked(tracer, "sh", "-c", "echo $PPID")
        assert tracer.finish().values("ret", "syscall_exit_getppid") == [os.getpid()]
"""

import os
import signal
import subprocess

import pytest

from support.processes import PATIENCE, status_of, wait_until


def _can_trace():
    """Whether tracefs can be mounted, in a namespace that ends at once, and takes instances."""
    script = 'mount -t tracefs tracefs "$0" 2>/dev/null; test -w "$0/instances"'
    command = ["unshare", "--mount", "sh", "-c", script, "/sys/kernel/tracing"]
    return os.geteuid() == 0 and subprocess.run(command, capture_output=True).returncode == 0


needs_kernel = pytest.mark.skipif(not _can_trace(), reason="needs root and tracefs")


def ask(sandbox, command, **fields):
    """The reply to a request, which must not be a refusal."""
    reply = sandbox.request(command, **fields)
    assert "error" not in reply, f"{command} {fields}: {reply['error']}"
    return reply


def spawn_held(sandbox, *command, **options):
    """A process that has stopped itself just before it executes the command."""
    process = sandbox.spawn("sh", "-c", 'kill -STOP $$; exec "$@"', "sh", *command, **options)
    wait_until(lambda: status_of(process.pid)["State"].startswith("T"), "the process to stop")
    return process


def spawn_tracked(sandbox, *command, children=False, session=None, **options):
    """Tracks a new process in the kernel, starts the session if need be, and lets it run."""
    process = spawn_held(sandbox, *command, **options)
    ask(sandbox, "track", session=session, domain="kernel", attribute="vpid", values=[process.pid],
        children=children)
    ask(sandbox, "start", session=session)
    process.send_signal(signal.SIGCONT)
    return process


def run_tracked(sandbox, *command, input_text="", **options):
    """As spawn_tracked(), to a successful end. The process has its text in `output`."""
    process = spawn_tracked(sandbox, *command, **options)
    process.output, _ = process.communicate(input_text, PATIENCE)
    assert process.returncode == 0
    return process
