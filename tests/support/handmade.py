"""Traces made by hand, whose figures are exact, and the reports on them."""

import json
import struct

START = 1_700_000_000 * 10**9
METADATA = """/* CTF 1.8 */
typealias integer { size = 64; align = 8; signed = false; } := u64;
typealias integer { size = 64; align = 8; signed = true; } := s64;
trace { major = 1; minor = 8; byte_order = le; };
env { domain = "%s"; %s};
clock { name = monotonic; freq = 1000000000; offset = %d; };
typealias integer { size = 64; align = 8; map = clock.monotonic.value; } := stamp;
stream {
    packet.context := struct { stamp timestamp_begin; stamp timestamp_end; u64 content_size;
                               u64 packet_size; u64 events_discarded; };
    event.header := struct { u64 id; stamp timestamp; };
    event.context := struct { s64 _%spid; s64 _%stid; };
};
"""


def write_trace(folder, *packets, domain="ust", host=None):
    """A packet is (events lost so far, events), and an event is (time, name, pid, fields)."""
    classes, stream = {}, bytearray()
    for lost, events in packets:
        body = bytearray()
        for time, name, pid, fields in events:
            number = classes.setdefault((name, tuple(fields)), len(classes))
            body += struct.pack(f"<{4 + len(fields)}q", number, time, pid, pid, *fields.values())
        bits = 8 * (40 + len(body))
        stream += struct.pack("<5Q", events[0][0], events[-1][0], bits, bits, lost) + body
    virtual = "v" if domain == "ust" else ""
    text = METADATA % (domain, f'hostname = "{host}"; ' if host else "", START, virtual, virtual)
    for (name, fields), number in classes.items():
        members = "".join(f"s64 _{field}; " for field in fields)
        text += f'event {{ name = "{name}"; id = {number}; fields := struct {{ {members}}}; }};\n'
    folder.mkdir(parents=True)
    (folder / "metadata").write_bytes(text.encode(errors="surrogateescape"))
    (folder / "stream").write_bytes(stream)


def report(sandbox, *words, **options):
    return json.loads(sandbox.furrow("report", "--json", *words, **options).stdout)


def by_name(rows):
    return {row["name"]: row for row in rows}
