"""The peers of a relay's live port: babeltrace, a bare client, and a scripted sender."""

import os
import struct
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from support.processes import PATIENCE, wait_until
from support.trace import READER_OPTIONS, parse_trace

CONNECT, LIST, ATTACH, NEXT_INDEX, GET_PACKET, GET_METADATA, NEW_STREAMS, CREATE, DETACH = range(
    1, 10)
OK, RETRY, CLOSED, UNKNOWN_STREAM, IDLE = range(1, 6)
BEGINNING, NEWEST = 1, 2
MS = 1_000_000
PACKET_HEADER = struct.Struct("=IIIQQIIQQI")


class Listing(NamedTuple):
    id: int
    timer: int
    viewers: int
    streams: int
    host: str
    name: str


class Index(NamedTuple):
    offset: int
    packet_bits: int
    content_bits: int
    begin: int
    end: int
    discarded: int
    stream_class: int
    status: int
    flags: int


def _text(value):
    return value.partition(b"\0")[0].decode() if isinstance(value, bytes) else value


class Peer:
    def __init__(self, relay, port):
        self.socket = relay.connect(port)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close()

    def read(self, size):
        data = b""
        while len(data) < size:
            if not (more := self.socket.recv(size - len(data))):
                raise ConnectionError("the relay hung up")
            data += more
        return data

    def unpack(self, layout):
        return tuple(map(_text, struct.unpack(layout, self.read(struct.calcsize(layout)))))


class Client(Peer):
    """Speaks the live protocol. `streams` and `metadata` hold the ids that it has been told."""

    def __init__(self, relay, greet=True):
        super().__init__(relay, 2)
        self.streams, self.metadata = [], []
        if greet:
            assert self.ask(CONNECT, ">QIII", 0, 2, 4, 1, reply=">QIII")[1:3] == (2, 4)
            assert self.ask(CREATE, "", reply=">I") == (OK,)

    def ask(self, command, layout, *values, reply=""):
        payload = struct.pack(layout, *values)
        self.socket.sendall(struct.pack(">QII", len(payload), command, 0) + payload)
        return self.unpack(reply)

    def sessions(self):
        count, = self.ask(LIST, "", reply=">I")
        return [Listing(*self.unpack(">QIII64s255s")) for _ in range(count)]

    def _take_streams(self, status, count):
        for _ in range(count):
            stream, _, is_metadata, _, _ = self.unpack(">QQI4096s255s")
            (self.metadata if is_metadata else self.streams).append(stream)
        return status

    def attach(self, session, start=NEWEST):
        return self._take_streams(*self.ask(ATTACH, ">QQI", session, 0, start, reply=">II"))

    def new_streams(self, session):
        return self._take_streams(*self.ask(NEW_STREAMS, ">Q", session, reply=">II"))

    def get_metadata(self, stream):
        return self.read(self.ask(GET_METADATA, ">Q", stream, reply=">QI")[0])

    def index(self, stream):
        return Index(*self.ask(NEXT_INDEX, ">Q", stream, reply=">7QII"))

    def packet(self, stream, offset, size):
        """Its bytes, or None if the relay refuses."""
        status, size, _ = self.ask(GET_PACKET, ">QQI", stream, offset, size, reply=">III")
        return self.read(size) if status == OK else None

    def drain(self, stream):
        """The contents of the packets that a stream has now, and the status that follows them."""
        contents = []
        while (index := self.index(stream)).status == OK:
            packet = self.packet(stream, index.offset, index.packet_bits // 8)
            contents.append(packet[PACKET_HEADER.size:])
        return contents, index.status


def listed(relay, name):
    with Client(relay) as client:
        return next((each for each in client.sessions() if each.name == name), None)


class Viewer:
    """A stock reader that has attached to a session."""

    def __init__(self, relay, name, reader="babeltrace2"):
        before = wait_until(lambda: listed(relay, name), "the session to be listed")
        folder = Path(tempfile.mkdtemp(dir=relay.sandbox.home))
        self.reader, self._out, self._err = reader, folder / "out", folder / "err"
        with self._out.open("w") as out, self._err.open("w") as err:
            self.process = relay.sandbox.spawn(
                "stdbuf", "-oL", reader, "--input-format=lttng-live", *READER_OPTIONS,
                *["--retry-duration=5000"] * (reader == "babeltrace2"),
                f"{relay.live_url}/host/{before.host}/{name}", stdout=out, stderr=err)
        self._await(lambda: listed(relay, name).viewers > before.viewers, "to attach")

    def _await(self, condition, what):
        def holds():
            assert self.process.poll() is None, f"{self.reader}: {self._err.read_text()[-3000:]}"
            return condition()

        wait_until(holds, f"{self.reader} {what}")

    def await_events(self, count):
        self._await(lambda: self._out.read_bytes().count(b"\n") >= count, f"to print {count}")

    def finish(self):
        """Waits for it to end, with status 0, and returns the Trace that it printed."""
        status = self.process.wait(PATIENCE)
        return parse_trace(subprocess.CompletedProcess(
            (), status, self._out.read_bytes(), self._err.read_bytes()), self.reader)


METADATA = """/* CTF 1.8 */
typealias integer { size = 32; align = 8; } := u32;
typealias integer { size = 64; align = 8; } := u64;
trace {
    major = 1; minor = 8; byte_order = le;
    packet.header := struct { u32 magic; u32 stream_id; u32 stream_instance_id; };
};
env { tracer_name = "lttng-ust"; };
clock {
\tname = "monotonic";
\tuuid = "00000000-0000-4000-8000-000000000001";
\tfreq = 1000000000;
\toffset = %d;
};
typealias integer { size = 64; align = 8; map = clock.monotonic.value; } := time;
struct event_header { u32 id; time timestamp; };
struct packet_context {
    time timestamp_begin; time timestamp_end; u32 content_size; u32 packet_size;
    u64 packet_seq_num; u64 events_discarded; u32 cpu_id;
};
"""
STREAM_CLASS = """\
stream {
    id = %d; packet.context := struct packet_context; event.header := struct event_header;
};
"""
EVENT_CLASS = """
event { name = "%s"; id = %d; stream_id = %d; fields := struct { integer { size = 32; } n; }; };
"""


def event(time, kind=0):
    return struct.pack("=IQI", kind, time * MS, time)


class Script(Peer):
    """A sender whose every change the test dictates. Times are in ms, as is each event's `n`."""

    def __init__(self, relay, name, secret=None):
        super().__init__(relay, 0)
        self.secret, self.files = secret or os.urandom(32), {}
        hello = struct.pack("<32s4Q", self.secret, 0, 1 << 30, 1000, 0)
        hello += f"host\0{name}\0{name}-20260101-120000\0\0".encode()
        self.socket.sendall(b"FURROWRL" + struct.pack("<IHHQ", len(hello), 0x100, 1, 1) + hello)
        assert self.read(8) == b"FURROWRL"
        self.position = self._answer(0x101)

    def _answer(self, wanted):
        while True:
            size, kind, _, value = self.unpack("<IHHQ")
            data = self.read(size)
            assert kind != 0x102, data
            if kind == wanted:
                return value

    def _change(self, kind, path="", data=b"", value=0):
        change = struct.pack("<IHHQ", len(data), kind, len(path), value) + path.encode() + data
        self.socket.sendall(change)
        self.position += len(change)

    def metadata(self, trace, *classes, offset=1000, more=""):
        """`classes` has, for each stream class, the names of its events. `more` follows them."""
        text = METADATA % offset
        for number, names in enumerate(classes):
            text += STREAM_CLASS % number
            text += "".join(EVENT_CLASS % (name, i, number) for i, name in enumerate(names))
        self._change(1, trace, (text + more).encode())

    def packet(self, path, *times, kind=0, stream_class=0, discarded=0, anew=False):
        if anew or path not in self.files:
            self.files[path] = (self.position, 0, 0)
        instance, offset, sequence = self.files[path]
        events = b"".join(event(time, kind) for time in times)
        size = PACKET_HEADER.size + len(events)
        header = PACKET_HEADER.pack(0xc1fc1fc1, stream_class, instance, times[0] * MS,
                                    times[-1] * MS, size * 8, size * 8, sequence, discarded, 0)
        self._change(2, path, header + events, offset)
        self.files[path] = (instance, offset + size, sequence + 1)

    def move(self, folder, target):
        self._change(3, folder, target.encode())

    def remove(self, folder):
        self._change(4, folder)

    def beacon(self, time):
        self._change(5, value=time * MS)

    def seal(self, trace):
        self._change(6, trace)

    def end(self):
        self._change(7)
        self.sync()

    def sync(self):
        """Waits until the relay has applied everything."""
        self.socket.sendall(struct.pack("<IHHQ", 0, 0x104, 0, 0))
        while self._answer(0x103) < self.position:
            pass
