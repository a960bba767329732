"""Traces that are written by hand, to hold what no tracer gives on demand, such as equal times."""

import struct
import uuid

PAGE = 4096
HEAD = struct.Struct("<III2Q2I2QI")
METADATA = """/* CTF 1.8 */
typealias integer { size = 8; align = 8; } := u8;
typealias integer { size = 32; align = 8; } := u32;
typealias integer { size = 64; align = 8; } := u64;
trace { major = 1; minor = 8; uuid = "%s"; byte_order = le;
    packet.header := struct { u32 magic; u32 stream_id; u32 stream_instance_id; }; };
clock { name = monotonic; freq = 1000000000; offset_s = 1700000000; absolute = true; };
typealias integer { size = 24; align = 1; map = clock.monotonic.value; } := t24;
typealias integer { size = 64; align = 8; map = clock.monotonic.value; } := t64;
"""
CLASS = """stream { id = NUMBER;
    packet.context := struct { t64 timestamp_begin; t64 timestamp_end; u32 content_size;
        u32 packet_size; u64 packet_seq_num; u64 events_discarded; u32 cpu_id; };
    event.header := struct { enum : u8 { compact = 0 ... 254, extended = 255 } id;
        variant <id> { struct { t24 timestamp; } compact;
                       struct { u32 id; t64 timestamp; } extended; } v; } align(8); };
event { name = "made:number"; id = 0; stream_id = NUMBER;
    fields := struct { integer { size = 16; align = 8; signed = true; } low; u64 serial; }; };
event { name = "made:text"; id = 1; stream_id = NUMBER; fields := struct { string text; }; };
"""


def make_folder(folder, number):
    """Folders of one number are chunks of one trace."""
    folder.mkdir(parents=True)
    (folder / "metadata").write_text(METADATA % uuid.UUID(int=number)
                                     + CLASS.replace("NUMBER", "0") + CLASS.replace("NUMBER", "1"))
    return folder


class Stream:
    def __init__(self, random, instance, stream_class=0, time=1000):
        self.random, self.instance, self.stream_class = random, instance, stream_class
        self.time, self.sequence, self.discarded = time, 0, 0

    def event(self, text=None):
        self.time += self.random.randrange(3)
        header = struct.pack("<I", bool(text) | self.time % 2**24 << 8)
        if text:
            return header + text + b"\0"
        return header + struct.pack("<hQ", self.random.randrange(-9, 9), 2**63 + self.time)

    def packet(self, count=200, texts=(), lost_events=0, lost_packets=0):
        begin = self.time = self.time + 1
        self.sequence += lost_packets
        self.discarded += lost_events
        body = b"".join(self.event(text) for text in [*[None] * count, *texts])
        content = HEAD.size + len(body)
        size = content + -content % PAGE
        head = HEAD.pack(0xc1fc1fc1, self.stream_class, self.instance, begin, self.time,
                         content * 8, size * 8, self.sequence, self.discarded, self.instance)
        self.sequence += 1
        return (head + body).ljust(size, b"\0")

    def packets(self, count):
        return b"".join(self.packet() for _ in range(count))
