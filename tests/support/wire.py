"""The protocol of docs/relay-protocol.md: a sender, and a proxy that cuts connections."""

import os
import select
import socket
import struct
import threading
from contextlib import suppress

MAGIC = b"FURROWRL"
HEADER = struct.Struct("<IHHQ")
METADATA, PACKETS, MOVE, REMOVE, BEACON, SEAL, END = range(1, 8)
HELLO, ACCEPT, REFUSE, ACKNOWLEDGE, SYNC, KEEP_ALIVE, SKIP = range(0x100, 0x107)


def message(kind, data=b"", detail=0, value=0):
    return HEADER.pack(len(data), kind, detail, value) + data


def change(kind, path="", data=b"", value=0):
    return HEADER.pack(len(data), kind, len(path), value) + path.encode() + data


def hello(name="test", secret=None, oldest=0, flags=0, versions=(1, 1)):
    """The session's folder on the relay is host/NAME."""
    data = (secret or os.urandom(32)) + struct.pack("<4Q", oldest, 1 << 30, 0, flags)
    data += f"host\0{name}\0{name}\0\0".encode()
    return MAGIC + message(HELLO, data, *versions)


def block(stored, expanded=None):
    return struct.pack("<II", len(stored), len(stored) if expanded is None else expanded) + stored


def zstd_run(byte, count):
    """A zstd frame of one byte, repeated."""
    return (b"\x28\xb5\x2f\xfd\xa0" + struct.pack("<I", count)
            + (count << 3 | 3).to_bytes(3, "little") + byte)


class Peer:
    """A connection to a Relay, on which `greeting` has been sent."""

    def __init__(self, relay, greeting):
        self.socket = relay.connect()
        self.input = self.socket.makefile("rb")
        self.send = self.socket.sendall
        self.send(greeting)
        assert self.input.read(len(MAGIC)) == MAGIC

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.input.close()
        self.socket.close()

    def messages(self):
        """Yields (kind, value, data) until the relay hangs up."""
        with suppress(ConnectionResetError):
            while header := self.input.read(HEADER.size):
                size, kind, _, value = HEADER.unpack(header)
                yield kind, value, self.input.read(size)

    def position(self):
        kind, value, data = next(self.messages())
        assert kind == ACCEPT, data
        return value

    def refusal(self):
        return next(data for kind, _, data in self.messages() if kind == REFUSE).decode()

    def await_acknowledgement(self, position):
        for kind, value, data in self.messages():
            assert kind == ACKNOWLEDGE and value <= position, data
            if value == position:
                return
        raise AssertionError("the relay hung up")


class Proxy:
    """Passes connections on to a Relay, one at a time, and cuts each after some of its bytes.

    `allowances` gives how many of the sender's bytes each connection passes; when it runs out
    there is no limit. While `mute` is set, the relay's bytes are dropped. `passed` counts the
    sender's.
    """

    def __init__(self, relay, allowances=()):
        self.relay, self.allowances = relay, iter(allowances)
        self.cuts = self.passed = 0
        self.mute = False
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"net://127.0.0.1:{self._listener.getsockname()[1]}"
        self._stop, self._stopper = socket.socketpair()
        self._thread = threading.Thread(target=self._run)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stopper.close()
        self._thread.join()
        self._stop.close()
        self._listener.close()

    def _ready(self, *sockets):
        ready, _, _ = select.select([self._stop, *sockets], [], [])
        return None if self._stop in ready else ready[-1]

    def _run(self):
        while self._ready(self._listener):
            with (suppress(ConnectionError), self._listener.accept()[0] as sender,
                  self.relay.connect() as relay):
                self._pass(sender, relay, next(self.allowances, 1 << 62))

    def _pass(self, sender, relay, allowance):
        while (source := self._ready(sender, relay)) and (data := source.recv(1 << 16)):
            if source is relay:
                sender.sendall(b"" if self.mute else data)
                continue
            relay.sendall(data[:allowance])
            self.passed += min(len(data), allowance)
            allowance -= len(data)
            if allowance <= 0:
                self.cuts += 1
                return
