"""A relay that belongs to one test."""

import os
import random
import signal
import socket
from contextlib import ExitStack
from pathlib import Path

from support.processes import PATIENCE, wait_until
from support.ticks import ROOMY

# Below the ports that the kernel hands out, so that no connection takes one during a restart.
PORTS = range(10000, 32000)


def reserve_port(stack):
    """A free loopback port, which no other test takes until `stack` closes."""
    while True:
        port = random.SystemRandom().choice(PORTS)
        claim = stack.enter_context(socket.socket(socket.AF_UNIX))
        try:
            claim.bind(f"\0furrow-test-port-{port}")
            socket.create_server(("127.0.0.1", port)).close()
        except OSError:
            continue
        return port


def start_streaming(sandbox, name, url, *options):
    """Creates and starts a session that sends test:* to a relay. `options` are those of create."""
    sandbox.furrow("create", name, f"--set-url={url}", *options)
    sandbox.furrow("enable-channel", "--userspace", *ROOMY, "channel0")
    sandbox.furrow("enable-event", "--userspace", "--channel=channel0", "test:*")
    sandbox.furrow("start")


class Relay:
    """furrow-relay in a Sandbox, on ports of its own, with `options` added.

    `url` is for --set-url, `live_url` for babeltrace2, and `output` is where the traces go.
    `ports` are those for control, data and live. `host` is as in a URL, such as "[::1]".
    """

    def __init__(self, sandbox, *options, host="127.0.0.1", program="furrow-relay", env=None):
        self.sandbox, self.options, self.program, self.env = sandbox, options, program, env
        self.host, self.process = host, None
        self._claims = ExitStack()
        self.ports = [reserve_port(self._claims) for _ in range(3)]
        self.url = f"net://{host}:{self.ports[0]}:{self.ports[1]}"
        self.live_url = f"net://{host}:{self.ports[2]}"
        self.output = sandbox.home / f"relay-{self.ports[0]}"
        self._log = sandbox.home / f"relay-{self.ports[0]}.log"

    @property
    def port_options(self):
        return [f"--{role}-port=tcp://{self.host}:{port}"
                for role, port in zip(("control", "data", "live"), self.ports)]

    @property
    def log(self):
        """All that it has printed, over all its runs. It runs with --verbose."""
        return self._log.read_text(errors="replace") if self._log.exists() else ""

    def start(self, *options):
        """Starts it, on the same ports each time, and waits until it listens."""
        earlier = self.log.count(": ready for ")
        with self._log.open("a") as log:
            self.process = self.sandbox.spawn(
                self.program, "--verbose", f"--output={self.output}", *self.port_options,
                *self.options, *options, stdout=log, stderr=log, env=self.env)

        def ready():
            assert self.process.poll() is None, f"the relay exited:\n{self.log}"
            return self.log.count(": ready for ") > earlier

        wait_until(ready, "the relay to listen")
        return self

    def terminate(self, number=signal.SIGTERM):
        """Ends it. Unless it is killed, it must exit with 0."""
        process, self.process = self.process, None
        process.send_signal(number)
        status = process.wait(PATIENCE)
        assert status == (-number if number == signal.SIGKILL else 0), (
            f"the relay exited with {status}:\n{self.log}")

    def kill(self):
        self.terminate(signal.SIGKILL)

    def connect(self, port=0):
        """A socket that is connected to one of `ports`, by its index."""
        return socket.create_connection((self.host.strip("[]"), self.ports[port]), PATIENCE)

    def folder(self, session):
        """Where it has put a session of this host."""
        found, = Path(self.output, os.uname().nodename).glob(f"{session}-[0-9]*")
        return found

    def close(self):
        with self._claims:
            if self.process:
                self.process.send_signal(signal.SIGCONT)
                self.terminate()
